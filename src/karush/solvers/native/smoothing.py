"""Newton's method on a smoothed hinge, which finds the rows near the margin in a few passes.

Within ±h of margin 1 the hinge is replaced by a parabola, so that α = C·clip(½ + (1 − m)/2h, 0, 1).
Only the rows in that zone enter the Hessian.
"""

from dataclasses import replace

import numpy as np

from karush.budget import Budget
from karush.data.rows import Rows
from karush.records import Array, Point
from karush.structures import HingeLoss
from karush.structures.cholesky import cholesky, solve
from karush.tolerances import EPSILON

_WIDTHS: tuple[float, ...] = (1.5, 0.3, 0.06)  # the first has every row in the zone at w = 0
_MOST_STEPS = 40
_SETTLED = 0.05  # of h: the root-mean-square change of the margins in the zone that ends a stage
_SAMPLE_STEP = 8
_ROWS_PER_COLUMN = 30


def smoothed_optimum(problem: HingeLoss, budget: Budget) -> tuple[Point, Array, float]:
    """An approximate optimum, its margins, and the half-width h of the last zone."""
    w, b, widths = np.zeros(problem.space.d), 0.0, _WIDTHS
    if problem.n > _SAMPLE_STEP * max(_ROWS_PER_COLUMN * problem.space.d, 1000):
        rows = np.sort(np.random.default_rng(0).integers(problem.n, size=problem.n // _SAMPLE_STEP))
        costs = _SAMPLE_STEP * problem.costs[rows]
        sample = replace(problem, space=problem.space.take(rows), y=problem.y[rows], costs=costs)
        start = smoothed_optimum(sample, budget)[0]
        w, b, widths = start.w, start.b, _WIDTHS[-1:]
    margins = problem.margins(w, b)
    for h in widths:
        budget.report(f"smoothed hinge, width {h:g}")
        w, b, margins = _newton(problem, w, b, margins, h, budget)
    return Point(w, b, problem.costs * _share(margins, widths[-1])), margins, widths[-1]


def _share(margins: Array, h: float) -> Array:
    """α/C"""
    share = margins * (-0.5 / h)
    share += 0.5 + 0.5 / h
    return np.clip(share, 0, 1, out=share)


def _newton(
    problem: HingeLoss, w: Array, b: float, margins: Array, h: float, budget: Budget
) -> tuple[Array, float, Array]:
    rows, d = problem.space, problem.space.d
    assert isinstance(rows, Rows)
    size = d + problem.intercept
    # A column with no row in the zone has next to no curvature, and Newton would throw its weight far
    # away. So each column gets a share of one row's curvature, which fades while full steps succeed.
    one_row, damping = problem.costs.mean() * rows.sizes**2 / (2 * h), 0.3
    for _ in range(_MOST_STEPS):
        if budget.expired:
            break
        share = _share(margins, h)
        alpha = problem.costs * share
        zone = (share > 0) & (share < 1)
        H = rows.moments(zone * problem.costs)[:size, :size] / (2 * h)
        H[np.arange(d), np.arange(d)] += 1 + damping * one_row
        descent = np.append(problem.weights(alpha) - w, problem.balance(alpha))[:size]
        step = solve(cholesky(H, 16 * EPSILON), descent)
        dw, db = step[:d], float(step[d]) if problem.intercept else 0.0
        change = rows.scores(dw)
        change += db
        change *= problem.y
        decrement = float(descent @ step)
        if not decrement > 0:
            break
        length = _line_search(problem, margins, change, h, alpha, decrement, float(dw @ dw))
        w, b = w + length * dw, b + length * db
        margins += length * change
        damping *= 0.3 if length > 0.7 else 1 if length > 0.3 else 3
        # The decrement is about Σ C·Δm²/2h over the zone.
        if decrement < _SETTLED**2 * h / 2 * (problem.costs @ zone):
            break
    return w, b, margins


def _line_search(
    problem: HingeLoss,
    margins: Array,
    change: Array,
    h: float,
    alpha: Array,
    decrement: float,
    curvature: float,
) -> float:
    """A step at which the slope, a rising piecewise linear function, has lost nine tenths of its size."""
    weighted = problem.costs * change
    constant = float(alpha @ change) - decrement
    low, high, slope_low, slope_high, length = 0.0, np.inf, -decrement, np.inf, 1.0
    for count in range(40):
        slope = constant + length * curvature - float(weighted @ _share(margins + length * change, h))
        if abs(slope) < 0.1 * decrement:
            return length
        if slope < 0:
            low, slope_low = length, slope
        else:
            high, slope_high = length, slope
        if np.isinf(high):
            length *= 2
        else:
            fraction = slope_low / (slope_low - slope_high)
            length = low + (high - low) * (fraction if count < 2 else min(max(fraction, 0.2), 0.5))
    return low
