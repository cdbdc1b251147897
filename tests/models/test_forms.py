"""Every form, by every solver, gives the same answer, and shows its own numbers under their names."""

import cvxpy as cp
import numpy as np
import pytest
from peers import assert_logistic_optimum, assert_softmax_optimum, assert_svm_optimum, exactly, roughly
from samples import (
    CONE_SOLVERS,
    FIVE_ON_A_LINE,
    QP_SOLVERS,
    THREE_POINTS,
    overlapping,
    rings,
    separable,
    three_classes,
)
from sklearn.metrics.pairwise import rbf_kernel

import karush

ROOT_2 = 2**0.5

# The values and the multipliers of each form, derived from the answers in `samples`.
HARD_FORMS = {
    "primal": ({"w": [0.5, 0.5], "b": -2}, {"margin": [0.25, 0.25, 0]}),
    "canonical": ({"w": [0.5, 0.5], "b": -2}, {"margin": [0.5, 0.5, 0]}),
    "max-min": (
        {"w": [1 / ROOT_2, 1 / ROOT_2], "b": -2 * ROOT_2, "rho": ROOT_2},
        {"margin": [0.5, 0.5, 0], "norm": ROOT_2},
    ),
    "dual": ({"alpha": [0.25, 0.25, 0]}, {"balance": -2, "lower": [0, 0, 0.5]}),
}
ALPHA, MU, XI = [0, 0.25, 0.5, 0.25, 0.5], [0.5, 0.25, 0, 0.25, 0], [0, 0, 1, 0, 1.5]
SOFT_FORMS = {
    "primal": ({"w": [0.5], "b": -1, "xi": XI}, {"margin": ALPHA, "slack": MU}),
    "hinge": ({"w": [0.5], "b": -1}, {}),
    "dual": ({"alpha": ALPHA}, {"balance": -1, "lower": [0.5, 0, 0, 0, 0], "upper": XI}),
}


def assert_named(found, expected, close=exactly):
    assert set(found) == set(expected)
    for name, value in expected.items():
        assert np.shape(found[name]) == np.shape(value), name
        assert found[name] == close(value), name


@pytest.mark.parametrize("solver", [*QP_SOLVERS, "native"])
@pytest.mark.parametrize("form", HARD_FORMS)
def test_hard_margin_forms_give_the_answer_derived_by_hand(form, solver):
    model = karush.HardMarginSVM(*THREE_POINTS)
    if (form, solver) == ("max-min", "osqp"):
        with pytest.raises(karush.InputError, match="osqp cannot take the max-min form"):
            karush.solve(model, form=form, solver=solver)
        return
    solution = karush.solve(model, form=form, solver=solver)
    assert (solution.status, solution.form, solution.solver) == ("optimal", form, solver)
    assert (solution.objective, solution.b, solution.margin) == exactly([0.25, -2, ROOT_2])
    assert solution.w == exactly([0.5, 0.5])
    assert solution.alpha == exactly([0.25, 0.25, 0])
    assert list(solution.support) == [0, 1]
    assert solution.attempts[0].objective == roughly(0.25)
    assert_named(solution.values, HARD_FORMS[form][0])
    assert_named(solution.multipliers, HARD_FORMS[form][1])


@pytest.mark.parametrize("solver", [*QP_SOLVERS, "native"])
@pytest.mark.parametrize("form", SOFT_FORMS)
def test_soft_margin_forms_give_the_answer_derived_by_hand(form, solver):
    solution = karush.solve(karush.SoftMarginSVM(*FIVE_ON_A_LINE, C=0.5), form=form, solver=solver)
    assert (solution.status, solution.form, solution.solver) == ("optimal", form, solver)
    assert (solution.objective, *solution.w, solution.b) == exactly([1.375, 0.5, -1])
    assert np.array([solution.alpha, solution.mu, solution.slack]) == exactly([ALPHA, MU, XI])
    assert solution.attempts[0].objective == roughly(1.375)
    assert_named(solution.values, SOFT_FORMS[form][0])
    assert_named(solution.multipliers, SOFT_FORMS[form][1])


@pytest.mark.parametrize("solver", CONE_SOLVERS)
@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("C", [None, 2.0])
def test_logistic_and_softmax_forms_reach_a_zero_gradient(C, form, solver):
    X, y = overlapping(20)
    solution = karush.solve(karush.LogisticRegression(X, y, C=C), form=form, solver=solver)
    assert_logistic_optimum(solution, X, y, C)
    X, y = three_classes(24)
    for reference in (None, 2):
        model = karush.LogisticRegression(X, y, C=C, reference=reference)
        assert_softmax_optimum(karush.solve(model, form=form, solver=solver), X, y, C, reference=reference)


@pytest.mark.parametrize("solver", QP_SOLVERS)
@pytest.mark.parametrize("form", SOFT_FORMS)
def test_every_form_works_behind_a_kernel(form, solver):
    X, y = rings(20, noise=0.4)
    solution = karush.solve(karush.SoftMarginSVM(X, y, C=3, kernel=karush.RBF(1)), form=form, solver=solver)
    assert_svm_optimum(solution, X, y, 3, gram=rbf_kernel(X, gamma=1))


def models(intercept):
    weights, options = np.linspace(0.5, 2, 24), {"intercept": intercept}
    noisy, classes = (overlapping(27)[0][:24], overlapping(27)[1][:24]), three_classes(24)
    return {
        "hard": karush.HardMarginSVM(*separable(12), **options),
        "hard rbf": karush.HardMarginSVM(*rings(10), kernel=karush.RBF(1), **options),
        "soft": karush.SoftMarginSVM(*noisy, C=2, weights=weights, **options),
        "soft rbf": karush.SoftMarginSVM(*noisy, C=2, kernel=karush.RBF(2), **options),
        "logistic": karush.LogisticRegression(*noisy, weights=weights, **options),
        "logistic C": karush.LogisticRegression(*noisy, C=2, weights=weights, **options),
        "softmax": karush.LogisticRegression(*classes, reference=1, weights=weights, **options),
        "softmax C": karush.LogisticRegression(*classes, C=2, reference=1, **options),
        "symmetric softmax C": karush.LogisticRegression(*classes, C=2, weights=weights, **options),
    }


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("name", "form"), [(name, form) for name, model in models(True).items() for form in model.forms]
)
def test_the_numbers_shown_are_those_that_plain_cvxpy_finds(name, form, intercept):
    model = models(intercept)[name]
    solution, program = karush.solve(model, form=form, solver="native"), model.forms[form]
    assert type(program.problem) is cp.Problem
    program.problem.solve(solver="SCS", eps_abs=1e-9, eps_rel=1e-9)
    values = {key: variable.value for key, variable in program.variables.items()}
    multipliers = {key: constraint.dual_value for key, constraint in program.constraints.items()}
    if name == "symmetric softmax C" and intercept:  # a common shift of the intercepts changes nothing
        if form == "primal":
            values["b"] = values["b"] - values["b"].mean()
        else:
            shift = multipliers["balance"].mean()
            multipliers["balance"] = multipliers["balance"] - shift
            multipliers["simplex"] = multipliers["simplex"] - shift * 2 * np.linspace(0.5, 2, 24)
    assert_named(solution.values, values, roughly)
    assert_named(solution.multipliers, multipliers, roughly)
    own = {"canonical": 2 * solution.objective, "max-min": solution.margin}.get(form, solution.objective)
    assert program.problem.value == pytest.approx(own, rel=1e-6)


def test_each_model_lists_its_forms():
    assert list(karush.HardMarginSVM(*THREE_POINTS).forms) == ["primal", "canonical", "max-min", "dual"]
    assert list(karush.SoftMarginSVM(*THREE_POINTS).forms) == ["primal", "hinge", "dual"]
    assert list(karush.LogisticRegression(*THREE_POINTS).forms) == ["primal", "dual"]
    with pytest.raises(KeyError, match="the forms are primal, dual"):
        karush.LogisticRegression(*THREE_POINTS).forms["hinge"]


@pytest.mark.isolated
def test_a_form_is_declared_once_and_a_solve_leaves_the_users_values_in_it():
    model = karush.HardMarginSVM(*THREE_POINTS)
    model.forms["primal"].variables["w"].value = np.array([7.0, 7.0])
    assert karush.cross_check(model).agree
    assert list(model.forms["primal"].variables["w"].value) == [7, 7]


def test_the_kernel_primal_is_written_on_a_factor_of_the_gram_matrix():
    X, y = rings(12)
    model = karush.HardMarginSVM(X, y, kernel=karush.RBF(1))
    solution = karush.solve(model, form="primal")
    assert exactly(rbf_kernel(X, gamma=1)) == model.X @ model.X.T
    assert model.X @ solution.values["w"] + solution.b == exactly(solution.decision_function(X))
    assert solution.w is None
