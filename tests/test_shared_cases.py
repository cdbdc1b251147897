"""Published and reproduced answers on public data, read in place from ../shared/data."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file

import karush

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public data in ../shared/data is not here")


def reference(name):
    return json.loads((DATA / "reference.json").read_text(encoding="utf-8"))[name]


def table(name, **options):
    return pd.read_csv(DATA / "tables" / name, **options)


def libsvm(name):
    with (gzip.open if name.endswith(".gz") else open)(DATA / "libsvm" / name, "rb") as file:
        return load_svmlight_file(file)


@pytest.mark.parametrize("name", ["saheart_esl_table_4_2", "islr_default", "ucla_admissions", "challenger"])
def test_logistic_regression_gives_the_coefficients_of_statsmodels(name):
    case = reference(name)
    target, terms = case["model"].split(": ")[1].split(" ~ ")
    rows = table(case["file"], dtype={"rank": str}).dropna(subset=target)
    solution = karush.solve(
        karush.LogisticRegression(rows[terms.replace("C(rank)", "rank").split("+")], rows[target])
    )
    found = {feature.replace("=", ""): w for feature, w in zip(solution.features, solution.w, strict=True)}
    assert solution.status == "optimal"
    assert found | {"intercept": solution.b} == pytest.approx(case["reproduced"]["coef"], rel=1e-8)
    assert 2 * solution.objective == pytest.approx(case["reproduced"]["deviance"], rel=1e-10)


def test_the_endometrial_data_is_quasi_separated_by_one_column():
    rows = table("endometrial.csv")
    solution = karush.solve(karush.LogisticRegression(rows.drop(columns="HG"), rows.HG))
    assert (solution.separation, solution.witness.columns) == ("quasi-complete", ("NV",))
    assert list(solution.separated_rows) == list(np.flatnonzero(rows.NV))
    assert 2 * solution.objective == pytest.approx(
        reference("endometrial")["reproduced"]["deviance"], rel=1e-10
    )


@pytest.mark.parametrize(
    "name", ["heart_scale_linear", "heart_scale_rbf", "a1a_linear", "a1a_rbf", "svmguide1_raw"]
)
def test_svms_reach_the_objective_of_libsvm_run_to_convergence(name):
    case = reference(name)
    kernel, tight = case["gamma"] and karush.RBF(case["gamma"]), case["reproduced"]["tight_eps"]
    model = karush.SoftMarginSVM(*libsvm(case["file"].split(",")[0]), C=case["C"], kernel=kernel)
    solution = karush.solve(model, solver="native")
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(-tight["obj"], rel=1e-9)
    assert solution.b == pytest.approx(-tight["rho"], abs=1e-5)  # LIBSVM's kernel values are float32
    if name.startswith("heart"):  # the other sets repeat rows, whose α LIBSVM shares out arbitrarily
        assert (len(solution.support), np.sum(solution.mu == 0)) == (tight["nSV"], tight["nBSV"])


def test_a9a_has_the_stated_optimum():
    solution = karush.solve(karush.SoftMarginSVM(*libsvm("a9a.gz")))
    assert (solution.status, round(solution.objective, 6)) == ("optimal", 11433.387237)


def test_one_vs_one_on_the_khan_genes_makes_the_published_errors():
    train, test, published = (
        table("khan_train.csv.gz"),
        table("khan_test.csv"),
        reference("khan_linear")["published"],
    )
    solution = karush.solve(karush.SoftMarginSVM(train.drop(columns="tumor"), train.tumor, C=10))
    errors = [np.sum(solution.predict(rows) != rows.tumor) for rows in (train, test)]
    assert errors == [published["train_errors"], published["test_errors"]]


@pytest.mark.parametrize(
    "name", ["heart_scale", "mushrooms", "leu.gz", "sonar.csv", "ionosphere.csv", "banknote.csv"]
)
def test_separability_is_that_found_by_a_linear_program(name):
    if name.endswith(".csv"):
        rows = table(name, header=None)
        X, y = rows.iloc[:, :-1], rows.iloc[:, -1]
    else:
        X, y = libsvm(name)
    separable = reference("linearly_separable")["reproduced"]["verdict"][name]
    assert karush.solve(karush.HardMarginSVM(X, y)).status == ("optimal" if separable else "not-separable")
