"""The feature maps in scikit-learn's pipelines."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import karush
from karush import DistanceMap, PolarMap, PolynomialMap
from karush.estimators import SVMClassifier

X = np.random.default_rng(0).normal(size=(40, 2))
y = np.hypot(*X.T) > 1


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("features", [PolynomialMap(), DistanceMap()], ids=repr)
def test_the_checks_pass_but_that_a_bad_parameter_is_refused_at_once(features):
    results = estimator_checks.check_estimator(features, on_fail=None, on_skip=None)
    failed = [each["check_name"] for each in results if each["status"] == "failed"]
    assert failed == ["check_do_not_raise_errors_in_init_or_set_params"]
    for check in (
        "dataframe_column_names_consistency",
        "get_feature_names_out_error",
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "set_output_transform",
        "set_output_transform_pandas",
        "set_output_transform_polars",
        "global_output_transform_pandas",
    ):
        getattr(estimator_checks, f"check_{check}")(type(features).__name__, features)


@pytest.mark.parametrize(
    "features",
    [PolarMap(), PolynomialMap(2), DistanceMap(), DistanceMap([[0, 0], [1, 1]])],
    ids=["polar", "poly", "distance", "prototypes"],
)
def test_a_step_of_a_pipeline_gives_the_model_of_features(features):
    pipeline = clone(make_pipeline(features, SVMClassifier(kernel="linear"))).fit(X, y)
    solution = karush.solve(karush.SoftMarginSVM(X, y, features=features), solver="native")
    assert pipeline.decision_function(X + 1) == pytest.approx(solution.decision_function(X + 1))


def test_a_search_finds_the_degree_of_a_circle():
    pipeline = make_pipeline(PolynomialMap(), SVMClassifier(kernel="linear", C=10))
    search = GridSearchCV(pipeline, {"polynomialmap__degree": [1, 2]}, cv=2).fit(X, y)
    assert search.best_estimator_[0] == PolynomialMap(2)


def test_the_names_reach_the_frame():
    table = pl.DataFrame({"u": X[:, 0], "v": X[:, 1]})
    mapped = clone(PolynomialMap(2).set_output(transform="polars")).fit_transform(table)
    assert mapped.columns == ["u", "v", "u^2", "u*v", "v^2"]
    columns = make_column_transformer((PolarMap(), ["u", "v"])).set_output(transform="pandas")
    assert list(columns.fit_transform(pd.DataFrame(X, columns=["u", "v"]))) == [
        "polarmap__radius",
        "polarmap__angle",
    ]


def test_a_model_keeps_the_map_as_it_was():
    prototypes = X[:3].copy()
    features = DistanceMap(prototypes)
    model = karush.SoftMarginSVM(X, y, features=features)
    solution, fitted = karush.solve(model, solver="native"), features.fit(X)
    before, mapped = solution.decision_function(X), fitted.transform(X)
    prototypes[:] = 0
    features.set_params(gamma=9)
    assert (solution.decision_function(X) == before).all()
    assert (fitted.transform(X) == mapped).all()
    assert (model.embedding.given_features(X) == mapped).all()  # what a path fits again in each fold


def test_maps_are_still_values():
    assert {PolynomialMap(2).fit(X), PolynomialMap(2), PolarMap()} == {PolynomialMap(), PolarMap()}
    assert repr(PolynomialMap(3)) == "PolynomialMap(degree=3, cross_terms=True)"


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: PolynomialMap(50).fit(np.ones((2, 100))), r"about 10\^40 columns"),
        (lambda: PolynomialMap().set_params(degree=0).fit(X), "degree must be"),
        (lambda: PolynomialMap().set_params(degree=0)(X), "degree must be"),
        (lambda: PolynomialMap().set_params(power=2), "'power'.*degree, cross_terms"),
        (lambda: PolarMap().fit(np.ones((2, 3))), "exactly 2 columns"),
    ],
    ids=["size", "fit", "call", "name", "domain"],
)
def test_what_cannot_be_mapped_is_refused(use, message):
    with pytest.raises(karush.InputError, match=message):
        use()


def test_a_solve_with_a_map_does_not_import_scikit_learn():
    code = """import sys, karush
model = karush.SoftMarginSVM([[0], [1], [2]], [0, 1, 0], features=karush.PolynomialMap(2))
print(karush.solve(model, solver="native").status, "sklearn" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["optimal", "False"]
