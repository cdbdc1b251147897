"""The duality gap and the KKT conditions of an SVM.

    P = ½‖w‖² + Σ Cᵢξᵢ   at a feasible (w, b, ξ)
    D = Σ αᵢ − ½‖Σ αᵢyᵢxᵢ‖²   at a feasible α

and D ≤ optimum ≤ P. The residuals judge the point as it was given; P and D come from repaired copies.
"""

import math

import numpy as np

from karush.data.kernel_rows import InnerProducts
from karush.data.rows import Rows
from karush.models import conditions
from karush.records import Array, Certificate, Condition, Evidence, Point
from karush.structures import HingeLoss
from karush.tolerances import EPSILON, NOISE, TIE

_ROUNDING_REACH = 1e-9  # margins this close below 1 are taken for 1, and the point is scaled to match


def certify(problem: HingeLoss, point: Point) -> Evidence:
    space, y, C = problem.space, problem.y, problem.costs
    w, b, alpha = point.w, point.b, point.alpha
    scores = space.scores(w)
    margins = y * (scores + b)
    surplus, xi = np.maximum(margins - 1, 0), np.maximum(1 - margins, 0)
    norm, size, mass = space.squared_norm(w, scores), problem.margin_size(w, b), float(abs(alpha).sum())

    difference = w - problem.weights(alpha)
    feasible = _feasible_alpha(problem, alpha)
    v = w - difference if feasible is alpha and not space.explicit else problem.weights(feasible)
    norm_term = _squared_norm_near(problem, v, w, scores) / 2
    if isinstance(space, Rows) and (v - w) @ (v - w) > TIE * mass:
        room = np.minimum(feasible, C - feasible)
        finer = conditions.norm_term_with_more_digits(space, w, feasible * y, room, y, problem.intercept)
        norm_term = min(norm_term, finer)
    dual = max(float(feasible.sum()) - norm_term, 0.0)  # α = 0 is feasible too
    primal, stretch = _primal_bound(problem, margins, xi, norm, size)

    largest = abs(alpha).max() or 1.0
    # A margin's own scale is 1. A miss within its rounding error does not count.
    above, below = (np.where(part > 2 * NOISE * size, part, 0.0) for part in (surplus, xi))
    if problem.hard:
        shares, slackness = feasible * surplus, abs(alpha) / largest * (above + below)
        violations, out_of_bounds = below, -alpha / largest
    else:
        shares = feasible * surplus + (C - feasible) * xi
        slackness = abs(alpha) / np.minimum(C, largest) * above + abs(1 - alpha / C) * below
        violations, out_of_bounds = np.zeros(1), np.maximum(-alpha / largest, alpha / C - 1)
    margin_formula, bounds_formula, slackness_formula = _HARD_FORMULAS if problem.hard else _SOFT_FORMULAS
    gap = conditions.gap(primal, dual, shares)
    if problem.hard and math.isfinite(primal):  # a w that is too short has no small gap of its own
        gap = max(gap, conditions.gap(norm / 2, dual, shares), key=lambda condition: condition.residual)
    certificate = Certificate(
        primal,
        dual,
        (
            gap,
            _stationarity(problem, difference, w, mass),
            conditions.worst_row("primal_feasibility", margin_formula, violations),
            conditions.dual_feasibility(
                bounds_formula, out_of_bounds, abs(problem.balance(alpha)) / (mass or 1)
            ),
            conditions.worst_row("complementary_slackness", slackness_formula, slackness),
            conditions.rounding(size, mass, primal),
        ),
    )
    return Evidence(Point(stretch * w, stretch * b, alpha), certificate, stretch * scores)


_HARD_FORMULAS = "yᵢf(xᵢ) ≥ 1", "αᵢ ≥ 0", "αᵢ(yᵢf(xᵢ) − 1) = 0"
_SOFT_FORMULAS = "yᵢf(xᵢ) ≥ 1 − ξᵢ, ξᵢ ≥ 0", "0 ≤ αᵢ ≤ Cᵢ", "αᵢ(yᵢf(xᵢ) − 1 + ξᵢ) = μᵢξᵢ = 0"


def _feasible_alpha(problem: HingeLoss, alpha: Array) -> Array:
    """α clipped to its bounds, with the heavier class scaled down until Σαy = 0."""
    if alpha.min() < 0 or (alpha > problem.costs).any():
        alpha = np.clip(alpha, 0, problem.costs)
    imbalance = problem.balance(alpha)
    if abs(imbalance) <= 2 * EPSILON * alpha.sum():
        return alpha
    heavier = problem.y * imbalance > 0
    return np.where(heavier, alpha * (1 - abs(imbalance) / alpha[heavier].sum()), alpha)


def _primal_bound(
    problem: HingeLoss, margins: Array, xi: Array, norm: float, size: float
) -> tuple[float, float]:
    """P, and the factor on (w, b) that the reported point needs to reach it."""
    if problem.hard:
        least = margins.min()
        return float(norm / 2 / min(least, 1) ** 2) if least > 0 else math.inf, 1.0
    primal = norm / 2 + float(problem.costs @ xi)
    # At a large C, rounding alone leaves Cξ in the objective. Stretching (w, b) a little removes it.
    noise = NOISE * size
    doubtful = np.flatnonzero(abs(margins - 1 + _ROUNDING_REACH / 2) < _ROUNDING_REACH / 2 + noise)
    if not problem.costs[doubtful] @ (xi[doubtful] + EPSILON * size) > TIE * primal:
        return primal, 1.0
    stretch = (1 + noise / 4) / min(margins[doubtful].min(), 1.0)
    stretched = stretch**2 * norm / 2 + float(problem.costs @ np.maximum(1 - stretch * margins, 0))
    return (stretched, stretch) if stretched <= primal * (1 + TIE) else (primal, 1.0)


def _squared_norm_near(problem: HingeLoss, v: Array, w: Array, scores: Array) -> float:
    """‖v‖², which behind a kernel comes from the scores of w without another pass if v is close to w."""
    space = problem.space
    if not isinstance(space, InnerProducts):
        return space.squared_norm(v)
    change = v - w
    near = float((w + 2 * change) @ scores)
    bound = float(abs(change) @ space.lengths) ** 2
    return near + (bound if bound <= EPSILON * near else space.squared_norm(change))


def _stationarity(problem: HingeLoss, difference: Array, w: Array, mass: float) -> Condition:
    space, formula = problem.space, "w = Σαᵢyᵢxᵢ"
    if isinstance(space, Rows):
        return conditions.stationarity(formula, space, difference, w, mass)
    if not difference.any():
        return Condition("stationarity", formula, 0.0)
    assert isinstance(space, InnerProducts)
    residual = math.sqrt(space.squared_norm(difference)) / (mass * space.lengths.max() or 1.0)
    return Condition("stationarity", formula, residual, int(np.argmax(abs(difference))))
