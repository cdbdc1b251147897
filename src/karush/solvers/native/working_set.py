"""Solve on the rows near the margin, check all the others, and repeat with those that object."""

from collections.abc import Iterator

import numpy as np

from karush.budget import Budget
from karush.records import Array, Point
from karush.solvers.native.active_set import polished
from karush.solvers.native.interior_point import iterates
from karush.solvers.native.systems import by_columns
from karush.structures import HingeLoss
from karush.tolerances import NOISE

_FIRST_CHECK = 1e-3  # an iterate this good shows whether the working set is right
_FIRST_POLISH = 1e-7
_LEAST_GROWTH = 300


def solve_directly(problem: HingeLoss, budget: Budget) -> tuple[Point, bool]:
    """The interior-point method on all rows: the slowest route and the most robust."""
    everything = np.ones(problem.n, dtype=bool)
    return solve_near(problem, problem.origin(), np.zeros(problem.n), everything, 1.0, budget)


def solve_near(
    problem: HingeLoss, start: Point, margins: Array, working: Array, width: float, budget: Budget
) -> tuple[Point, bool]:
    """Begin with the `working` rows; the `margins` of `start` are good to about `width`.

    Returns a point, and whether it is the polished optimum.
    """
    working = working.copy()
    if not working.any():
        working[_least(abs(margins - 1), _LEAST_GROWTH)] = True
    alpha = np.zeros(problem.n) if problem.hard else np.where(margins < 1, problem.costs, 0.0)
    point, error = start, np.inf
    while True:
        rows = _balanced(problem, working, alpha, margins)
        whole = len(rows) == problem.n
        merged = (problem if whole else problem.restricted(rows, alpha)).merged()
        part = merged.problem
        if not by_columns(part.space) and part.n > budget.gram_rows:
            return point, False
        first = part.point(start.w, start.b, merged.summed(start.alpha[rows]))
        for proposal, error in _proposals(part, first, width, budget, early=not whole):
            budget.report(f"{len(rows):,} working rows, gap {error:.0e}")
            alpha[rows] = merged.shared(proposal.alpha)
            point = problem.point(proposal.w, proposal.b, alpha.copy())
            if whole:
                continue
            moved = problem.margins(point.w, point.b)
            excess = np.where(alpha > 0, moved - 1, 1 - moved)
            excess[rows] = -np.inf
            if excess.max() > max(NOISE * problem.margin_size(point.w, point.b), 10 * error):
                break
        else:
            return point, error == 0
        if budget.expired:
            return point, False
        working[_newcomers(problem, excess, margins, moved, max(len(rows) // 2, _LEAST_GROWTH))] = True


def _proposals(
    problem: HingeLoss, start: Point, width: float, budget: Budget, *, early: bool
) -> Iterator[tuple[Point, float]]:
    """Better and better points with their errors; the last is polished, unless that fails."""
    check, polish, best = _FIRST_CHECK * width if early else 0.0, _FIRST_POLISH, None
    last = None
    for last in iterates(problem, start, width, budget):
        if best is None or last.error < best.error:
            best = last
        if last.error < polish:
            if point := polished(problem, last.snapped(), budget, rounds=5):
                yield point, 0.0
                return
            polish = last.error / 30
        elif last.error < check:
            yield last.point, last.error
            check = 0.0
        else:
            budget.report(f"{problem.n:,} working rows, gap {last.error:.0e}")
    if best is None or last is None:
        return
    if best.error > _FIRST_CHECK:  # with a hard margin, α is diverging along the rows that conflict
        yield (last if problem.hard else best).point, np.inf
    elif point := polished(problem, best.snapped(), budget, rounds=100):
        yield point, 0.0
    else:
        yield best.snapped() if best.error < _FIRST_POLISH else best.point, best.error


def _balanced(problem: HingeLoss, working: Array, alpha: Array, margins: Array) -> Array:
    """The working rows, with more of the nearest until they can make Σαy = 0 inside their bounds."""
    while problem.intercept and not working.all():
        rows = np.flatnonzero(working)
        y, costs = problem.y[rows], problem.costs[rows]
        needed = float(alpha[rows] @ y) - problem.balance(alpha)
        low, high = -costs[y < 0].sum(), costs[y > 0].sum()
        spare = 0.0 if problem.hard else 0.01 * min(-low, high)
        if low + spare < needed < high - spare:
            break
        # Whichever end is short, these rows extend it: they are at 0 on one side, or at C on the other.
        helpful = ~working & (((problem.y > 0) == (alpha == 0)) == (needed > (low + high) / 2 or not high))
        distances = np.where(helpful if helpful.any() else ~working, abs(margins - 1), np.inf)
        working[_least(distances, max(len(rows) // 4, 20))] = True
    return np.flatnonzero(working)


def _newcomers(problem: HingeLoss, excess: Array, margins: Array, moved: Array, most: int) -> Array:
    """The rows that cross the margin first on the way from the start, and those that nearly do."""
    if problem.hard:
        return _least(np.where(excess > -0.1, -excess, np.inf), most)
    crossing = abs(margins - 1) / (abs(moved - margins) + 1e-300)
    violated = excess > 0
    near = np.isfinite(excess) & (crossing < 2)
    return _least(np.where(violated, np.minimum(crossing, 1), np.where(near, 1 + crossing, np.inf)), most)


def _least(values: Array, count: int) -> Array:
    """The positions of the `count` least finite values, and of any that tie with them."""
    finite = np.flatnonzero(np.isfinite(values))
    if len(finite) <= count:
        return finite
    return finite[values[finite] <= np.partition(values[finite], count)[count]]
