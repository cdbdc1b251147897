"""The dual of a large kernel or wide problem, a working set at a time.

Only the working set's Gram matrix is held. Rows that press hard against a bound are set aside until
the rest has converged. The last digits come from polishing the rows near the margin.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from karush.budget import Budget
from karush.data.kernel_rows import GramRows
from karush.data.space import Space
from karush.records import Array, Point
from karush.solvers.native.active_set import polished
from karush.solvers.native.loops import pair_steps, single_steps
from karush.solvers.native.working_set import solve_directly
from karush.structures import HingeLoss
from karush.tolerances import NOISE

_WORKING_ROWS = 1024
_WHOLE_GRAM = 2500  # so few rows are all one working set
_ROUGH = 3e-3  # the violation at which the rows near the margin can be told from the rest
_NEAR = 0.03
_PATIENCE = 60  # rounds without a new least violation before the method counts as stalled


@dataclass
class _Dual:
    """β = αy between `low` and `high`, and g = y − Kβ. At the optimum g = b where β is free."""

    beta: Array
    low: Array
    high: Array
    g: Array
    intercept: bool

    @classmethod
    def at(cls, problem: HingeLoss, alpha: Array, scores: Array | float) -> _Dual:
        y, costs = problem.y, problem.costs
        return cls(
            alpha * y,
            np.where(y > 0, 0.0, -costs),
            np.where(y > 0, costs, 0.0),
            y - scores,
            problem.intercept,
        )

    def take(self, rows: Array) -> _Dual:
        return _Dual(self.beta[rows], self.low[rows], self.high[rows], self.g[rows], self.intercept)

    def sides(self) -> tuple[Array, Array]:
        """g where β can rise, and g where it can fall."""
        return np.where(self.beta < self.high, self.g, -np.inf), np.where(
            self.beta > self.low, self.g, np.inf
        )

    def extremes(self) -> tuple[float, float]:
        """Optimal when the first is at most the second; b lies between them."""
        up, down = self.sides()
        return (up.max(), down.min()) if self.intercept else (max(up.max(), 0.0), min(down.min(), 0.0))

    @property
    def violation(self) -> float:
        top, bottom = self.extremes()
        return float(top - bottom)

    @property
    def free(self) -> Array:
        return (self.beta > self.low) & (self.beta < self.high)

    @property
    def b(self) -> float:
        if not self.intercept:
            return 0.0
        return float(
            np.mean(
                self.g[self.free] if self.free.any() else np.nan_to_num(self.extremes(), posinf=0, neginf=0)
            )
        )

    def improve(self, K: Array, tol: float, most: int) -> None:
        (pair_steps if self.intercept else single_steps)(K, self.beta, self.low, self.high, self.g, tol, most)


def decompose(problem: HingeLoss, budget: Budget) -> Point:
    space, y = problem.space, problem.y
    dual = _Dual.at(problem, np.zeros(problem.n), 0.0)
    if problem.n <= min(_WHOLE_GRAM, budget.gram_rows):
        point = _solve_part(problem, dual, budget)
        return Point(problem.weights(point.alpha), point.b, point.alpha)

    tol, near = _ROUGH, np.zeros(problem.n, dtype=bool)
    while True:
        converged = _converge(space, dual, tol, budget)
        b, alpha = dual.b, abs(dual.beta)
        near |= dual.free | (y * (dual.g - b) * np.where(alpha > 0, -1, 1) > -_NEAR)
        if budget.expired or (not converged and near.sum() > budget.gram_rows):
            return Point(problem.weights(alpha), b, alpha)
        rows = np.flatnonzero(near)
        budget.report(f"polishing {len(rows):,} rows near the margin")
        part = _restricted(problem, rows, alpha)
        point = _solve_part(part, dual.take(rows), budget)
        change = np.zeros(problem.n)
        change[rows] = point.alpha * part.y - dual.beta[rows]
        alpha[rows] = point.alpha
        dual.beta[rows] = point.alpha * part.y
        far = np.flatnonzero(~near)
        dual.g -= space.scores(space.combine(change))
        result = Point(problem.weights(alpha), point.b, alpha)
        excess = y[far] * (dual.g[far] - point.b) * np.where(alpha[far] > 0, -1, 1)
        noise = NOISE * problem.margin_size(result.w, result.b)
        solved = dual.take(rows).violation < tol
        if solved and excess.max(initial=0.0) <= noise and len(rows) <= budget.gram_rows:
            return result
        if len(rows) > budget.gram_rows:
            if dual.violation < 1e-10 or (tol := tol / 30) < 1e-13:
                return result
        elif not solved:
            return result
        near[far[excess > 0]] = True


def _restricted(problem: HingeLoss, rows: Array, alpha: Array) -> HingeLoss:
    """As `problem.restricted`, but with the fixed rows as scores in any space."""
    part = problem.restricted(rows, alpha)
    if not part.space.explicit:
        return part
    return replace(part, fixed_w=0.0, fixed_scores=part.space.scores(part.fixed_w))


def _solve_part(problem: HingeLoss, dual: _Dual, budget: Budget) -> Point:
    """SMO and polishing on a stored Gram matrix, or failing that the interior-point method."""
    if problem.n > budget.gram_rows:
        guess = Point(problem.weights(abs(dual.beta)), dual.b, abs(dual.beta))
        return polished(problem, guess, budget, rounds=4) or guess
    K = problem.space.gram()
    problem = replace(problem, space=GramRows(K))
    dual.g = problem.y - problem.fixed_scores - K @ dual.beta
    for tol in (1e-4, 1e-6):
        # As many steps as cost about one factorisation of K.
        dual.improve(K, tol, problem.n * max(problem.n // 30, 20))
        guess = Point(dual.beta.copy(), dual.b, abs(dual.beta))
        if budget.expired:
            return guess
        if dual.violation < 100 * tol and (point := polished(problem, guess, budget, rounds=10)):
            return point
    return solve_directly(problem, budget)


def _converge(space: Space, dual: _Dual, tol: float, budget: Budget) -> bool:
    """Bring the violation of all rows below `tol`; false if that stalls."""
    while dual.violation > tol:
        rows, part, part_space = np.arange(space.n), dual.take(np.arange(space.n)), space
        before, aside = dual.beta.copy(), []
        # Rows set aside too early show only afterwards, so the first stretch is a short one.
        goal = tol if dual.violation < 1 else max(tol, 0.1)
        working, least, stalled = np.empty(0, dtype=np.intp), np.inf, 0
        while (violation := part.violation) > goal and stalled <= _PATIENCE and not budget.expired:
            least, stalled = (violation, 0) if violation < 0.97 * least else (least, stalled + 1)
            budget.report(f"{len(rows):,} active rows, violation {violation:.0e}")
            keep = _unsettled(part)
            if len(rows) > _WORKING_ROWS and keep.sum() < 0.85 * len(rows):
                dual.beta[rows], dual.g[rows] = part.beta, part.g
                aside.append((rows[~keep], dual.beta.copy()))
                working = (np.cumsum(keep) - 1)[working[keep[working]]]
                kept = np.flatnonzero(keep)
                rows, part, part_space = rows[kept], part.take(kept), part_space.take(kept)
            working = _working_set(part, working, min(_WORKING_ROWS, budget.gram_rows))
            inner = part.take(working)
            inner.improve(part_space.take(working).gram(), max(goal / 2, violation / 10), 50 * len(working))
            change = np.zeros(len(rows))
            change[working] = inner.beta - part.beta[working]
            part.beta[working] = inner.beta
            part.g -= part_space.scores(part_space.combine(change))
        dual.beta[rows], dual.g[rows] = part.beta, part.g
        if budget.expired:
            return False
        for stale, then in aside:
            dual.g[stale] -= _scores_of(space, dual.beta - then, stale)
        if stalled > _PATIENCE or np.array_equal(before, dual.beta):
            return False
    return True


def _scores_of(space: Space, beta: Array, rows: Array) -> Array:
    return space.scores(space.combine(beta))[rows] if space.explicit else space.scores(beta, rows)  # type: ignore[call-arg]


def _unsettled(dual: _Dual) -> Array:
    """The rows that could be part of a violating pair."""
    (up, down), (top, bottom) = dual.sides(), dual.extremes()
    return (up >= bottom) | (down <= top)


def _working_set(dual: _Dual, previous: Array, size: int) -> Array:
    """The worst rows on each side, and the free rows of the last set, which stops them zigzagging."""
    if len(dual.beta) <= size:
        return np.arange(len(dual.beta))
    kept = previous[dual.free[previous]]
    if len(kept) > size // 2:
        kept = np.random.default_rng(len(kept)).choice(kept, size // 2, replace=False)
    up, down = dual.sides()
    half = (size - len(kept)) // 2
    worst = np.argpartition(-up, half)[:half], np.argpartition(down, half)[:half]
    return np.unique(np.concatenate([kept, *worst]))
