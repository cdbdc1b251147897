"""Which method solves a hinge loss. The choice goes by the shape of the data."""

import numpy as np

from karush.budget import Budget
from karush.data.rows import SparseRows
from karush.records import Point
from karush.solvers.native.active_set import guessed, polished
from karush.solvers.native.smoothing import smoothed_optimum
from karush.solvers.native.systems import by_columns
from karush.solvers.native.working_set import solve_directly, solve_near
from karush.structures import HingeLoss

_FEW_ROWS = 1500  # the interior-point method takes all of them
_FEW_KERNEL_ROWS = 400  # the same on a Gram matrix, which spares small problems the compiler
_MANY_SPARSE_COLUMNS = 1000
_POLISH_WIDTH = 1e-2


def solve(problem: HingeLoss, budget: Budget) -> Point:
    space = problem.space
    if problem.hard and problem.contradiction is not None:
        return problem.origin()
    if isinstance(space, SparseRows) and space.n > _FEW_KERNEL_ROWS:
        if space.d > _MANY_SPARSE_COLUMNS or not by_columns(space):
            from karush.solvers.native.coordinate_descent import descend

            point, done = descend(problem, budget)
            if done or budget.expired:
                return point
    if by_columns(space):
        return _solve_tall(problem, budget) if space.n > _FEW_ROWS else solve_directly(problem, budget)
    if space.n <= min(_FEW_KERNEL_ROWS, budget.gram_rows):
        return solve_directly(problem, budget)

    from karush.solvers.native.decomposition import decompose

    return decompose(problem, budget)


def _solve_tall(problem: HingeLoss, budget: Budget) -> Point:
    if problem.hard:
        sample = np.random.default_rng(0).random(problem.n) < max(500, 4 * problem.space.d) / problem.n
        return solve_near(problem, problem.origin(), np.zeros(problem.n), sample, 1.0, budget)
    try:
        start, margins, width = smoothed_optimum(problem, budget)
    except FloatingPointError:
        return solve_directly(problem, budget)
    if budget.expired:
        return start
    return solve_near(problem, start, margins, abs(margins - 1) <= width, width / 4, budget)


def polish(problem: HingeLoss, point: Point, budget: Budget) -> Point:
    """Correct the guess that `point` suggests. Where α is missing, or too many rows tie for that to
    work, the interior-point method sorts out the rows near the margin."""
    margins = problem.margins(point.w, point.b)
    if not np.isfinite(margins).all():
        return point
    near = abs(margins - 1) <= _POLISH_WIDTH
    if np.isfinite(point.alpha).all():
        guess = guessed(problem, point, margins)
        if result := polished(problem, guess, budget, rounds=10):
            return result
        near |= (guess.alpha > 0) & (guess.alpha < problem.costs)
    start = Point(point.w, point.b, np.nan_to_num(point.alpha))
    if not problem.space.explicit:  # a kernel's w cannot be split between rows without α
        start = Point(point.w, point.b, np.zeros(problem.n))
        return solve_near(problem, start, margins, near | (margins < 1) & problem.hard, 1.0, budget)
    return solve_near(problem, start, margins, near, _POLISH_WIDTH, budget)
