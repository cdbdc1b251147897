"""`check` judges an answer given as (w, b), as α, or as both."""

import numpy as np
import pandas as pd
import pytest
from peers import exactly
from samples import FIVE_ON_A_LINE, THREE_POINTS, XOR, overlapping

import karush

HARD = karush.HardMarginSVM(*THREE_POINTS)
SOFT = karush.SoftMarginSVM(*FIVE_ON_A_LINE, C=0.5)


def failed(verdict):
    return {condition.name: condition for condition in verdict.failures}


@pytest.mark.parametrize("given", [("w", "b"), ("alpha",), ("b", "alpha"), ("w", "b", "alpha")])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("kind", "options"),
    [(karush.SoftMarginSVM, {}), (karush.LogisticRegression, {}), (karush.LogisticRegression, {"C": 2})],
)
def test_the_optimum_is_recognised_from_any_of_its_parts(kind, options, intercept, given):
    model = kind(*overlapping(), intercept=intercept, weights=np.resize([1, 0, 2], 40), **options)
    solution = karush.solve(model, solver="native")
    verdict = karush.check(model, **{name: getattr(solution, name) for name in given})
    assert (verdict.optimal, verdict.given, verdict.failures) == (True, given, ())
    assert (verdict.objective, verdict.excess, verdict.distance) == exactly([solution.objective, 0, 0])


def test_answers_derived_by_hand_are_optimal():
    assert karush.check(HARD, w=[0.5, 0.5], b=-2).optimal
    assert karush.check(HARD, alpha=[0.25, 0.25, 0]).optimal
    assert karush.check(SOFT, w=0.5, b=-1, alpha=[0, 0.25, 0.5, 0.25, 0.5]).optimal


def test_a_separating_line_that_is_not_the_best_is_measured():
    verdict = karush.check(HARD, w=[1, 0], b=-2)
    assert not verdict.optimal
    assert (verdict.objective, verdict.margin, verdict.optimum) == exactly([0.5, 1, 0.25])
    assert (verdict.excess, verdict.distance) == exactly([1, 0.5**0.5])
    assert "gap" in failed(verdict) and "primal_feasibility" not in failed(verdict)


def test_a_violated_margin_is_reported_at_its_row():
    verdict = karush.check(HARD, w=[0.5, 0.5], b=-2.5)
    assert failed(verdict)["primal_feasibility"].row == 1
    assert verdict.margin == exactly(0.5**0.5)


def test_alpha_out_of_its_bounds_is_reported_at_its_input_row():
    X, y = FIVE_ON_A_LINE
    model = karush.SoftMarginSVM([[9], *X], [1, *y], C=0.5, weights=[0, 1, 1, 1, 1, 1])
    assert failed(karush.check(model, alpha=[0, 0, 0.25, 0.6, 0.25, 0.6]))["dual_feasibility"].row in (3, 5)
    assert failed(karush.check(model, alpha=[0, -0.1, 0.35, 0.5, 0.25, 0.5]))["dual_feasibility"].row == 1


def test_a_positive_alpha_on_a_row_of_weight_zero_is_not_optimal():
    X, y = FIVE_ON_A_LINE
    model = karush.SoftMarginSVM([[9], *X], [1, *y], C=0.5, weights=[0, 1, 1, 1, 1, 1])
    try:
        optimal = karush.check(model, alpha=[7, 0, 0.25, 0.5, 0.25, 0.5]).optimal
    except karush.InputError:  # refusing it is as good: its bound is C₀ = 0
        optimal = False
    assert not optimal


def test_an_unbalanced_alpha_fails_the_equality():
    assert failed(karush.check(HARD, alpha=[0.25, 0.3, 0]))["dual_feasibility"].formula == "Σαᵢyᵢ = 0"


def test_alpha_on_a_row_outside_the_margin_fails_complementary_slackness():
    verdict = karush.check(HARD, w=[0.5, 0.5], b=-2, alpha=[0.25, 0.15, 0.1])
    assert failed(verdict)["complementary_slackness"].row == 2


def test_stationarity_names_the_column():
    model = karush.HardMarginSVM(pd.DataFrame(THREE_POINTS[0], columns=["u", "v"]), THREE_POINTS[1])
    assert (
        failed(karush.check(model, w=[0.5, 0.7], b=-2, alpha=[0.25, 0.25, 0]))["stationarity"].column == "v"
    )


def test_alpha_alone_is_given_its_dual_objective():
    verdict = karush.check(HARD, alpha=[0.1, 0.1, 0])
    assert (verdict.optimal, verdict.objective) == (False, exactly(0.2 - 0.08 / 2))


def test_the_classic_slips_are_wrong_and_get_a_note():
    for verdict in (karush.check(HARD, alpha=[0.5, 0.5, 0]), karush.check(HARD, w=[1, 1], b=-4)):
        assert not verdict.optimal
        assert verdict.notes


def test_every_optimum_is_accepted_where_there_are_many():
    interval = karush.SoftMarginSVM([[1], [3]], [0, 1], C=0.1)
    verdicts = [karush.check(interval, w=[0.2], b=b).optimal for b in (-1.21, -1.2, 0, 0.4, 0.41)]
    assert verdicts == [False, True, True, True, False]
    square = karush.HardMarginSVM([[-1, 0], [-1, 1], [1, 0], [1, 1]], [0, 0, 1, 1])
    assert karush.check(square, alpha=[0.5, 0, 0.5, 0]).optimal
    assert karush.check(square, alpha=[0.1, 0.4, 0.1, 0.4]).optimal


def test_a_rounded_answer_passes_only_a_looser_tol():
    model = karush.SoftMarginSVM(*overlapping())
    best = karush.solve(model, solver="native")
    rounded = {"w": best.w.round(4), "b": round(best.b, 4)}
    assert not karush.check(model, **rounded).optimal
    assert karush.check(model, **rounded, tol=1e-3).optimal


def test_no_answer_is_optimal_where_there_is_no_optimum():
    verdict = karush.check(karush.HardMarginSVM(*XOR), w=[1, 0], b=0)
    assert (verdict.optimal, verdict.status, verdict.optimum, verdict.margin) == (
        False,
        "not-separable",
        None,
        -1,
    )


@pytest.mark.parametrize(
    ("model", "answer", "message"),
    [
        (HARD, {"b": 1}, "nothing to check"),
        (HARD, {"w": [1], "b": 0}, "w needs 2 numbers, but has 1"),
        (HARD, {"alpha": [1, 1]}, "alpha needs 3 numbers"),
        (HARD, {"w": [1, np.nan], "b": 0}, "w must be finite"),
        (karush.HardMarginSVM(*XOR, intercept=False), {"w": [1, 1], "b": 1}, "no intercept"),
        (karush.HardMarginSVM(*XOR, kernel="rbf"), {"w": [1, 1]}, "Give alpha"),
        (karush.LogisticRegression(*XOR), {"w": [1, 1]}, "give b"),
    ],
)
def test_a_malformed_answer_is_refused(model, answer, message):
    with pytest.raises(karush.InputError, match=message):
        karush.check(model, **answer)


def test_an_optimal_alpha_is_accepted_although_its_w_cancels():
    random = np.random.default_rng(0)
    X, y = 1e4 * random.normal(size=(60, 3)), random.integers(2, size=60)
    model = karush.SoftMarginSVM(X, y, C=1000)
    alpha = karush.solve(model, solver="native").alpha
    assert karush.check(model, alpha=alpha).optimal
    assert not karush.check(model, alpha=0.999 * alpha).optimal


def test_a_w_that_is_too_short_has_a_gap_and_prints_a_report():
    model = karush.HardMarginSVM([[1, 1], [3, 1], [1, 3]], [-1, 1, 1])
    result = karush.check(model, w=[0.5, 0.5], b=-1.5)
    assert {failure.name for failure in result.failures} >= {"gap", "primal_feasibility"}
    assert str(result).startswith("Not optimal")
    assert "sides swapped" in str(karush.check(model, w=[-1, -1], b=3))
