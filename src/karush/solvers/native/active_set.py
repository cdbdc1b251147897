"""Polishing: guess which α are on a bound, solve for the others exactly, and correct the guess."""

import numpy as np

from karush.budget import Budget
from karush.data.rows import Rows
from karush.records import Array, Point
from karush.solvers.native.systems import System, by_columns, column_system, gram_system, iterative_system
from karush.structures import HingeLoss
from karush.tolerances import EPSILON, NOISE, TIE

_PROXIMAL = 1e-11
"""The margin that it costs to move an α by its own size. It picks, among the solutions of a singular
system, the one nearest to the guess; refinement then removes its bias."""

_SUSPECT = 1e-8  # an α this close to a bound is tried on the bound, and stays there if the margins allow
_BOLD_ROUNDS = 12
_REFINEMENTS = 12


def polished(
    problem: HingeLoss, guess: Point, budget: Budget, *, rounds: int, iterative: bool = False
) -> Point | None:
    """The optimum with exact zeros, or `None` if `rounds` corrections of the guess do not reach it.

    At first, all rows that leave their bounds or violate their margins change sides at once. That is
    quick but can cycle, so later rounds stop at the first bound, as the textbook method does.
    """
    costs, w, b, alpha = problem.costs, guess.w, guess.b, guess.alpha.copy()
    free = (alpha > 0) & (alpha < costs)
    tried = np.zeros(problem.n, dtype=bool)
    for count in range(rounds):
        if budget.expired:
            break
        if problem.intercept and not free.any():
            w = problem.weights(alpha)
            free[_pivot_row(problem, alpha, problem.margins(w, b))] = True
        rows = np.flatnonzero(free)
        part, now = problem.restricted(rows, alpha), alpha[rows]
        scale = _alpha_scale(problem, alpha)[rows]
        try:
            target, consistent = _on_the_margin(part, part.point(w, b, now), scale, budget, iterative)
        except FloatingPointError:
            break
        room = np.minimum(target.alpha, part.costs - target.alpha) / scale
        outside = room < -TIE
        if outside.any() and (count >= _BOLD_ROUNDS or not consistent):
            alpha[rows], blocked = _until_a_bound(now, target.alpha, part.costs, outside)
            free[rows[blocked]] = False
            continue
        if not (consistent or outside.any()) and count > 2:
            break

        suspects = (room < _SUSPECT) & ~tried[rows]
        tried[rows[suspects & ~outside]] = True
        leaving = outside | suspects
        nearest = np.where(target.alpha < part.costs / 2, 0.0, part.costs)
        alpha[rows] = target.alpha
        w, b = problem.point(target.w, target.b, alpha).w, target.b
        excess = problem.margins(w, b) - 1
        at_bound = room < np.maximum(NOISE, 2 * EPSILON * alpha.sum() / scale)  # as Σαy = 0 rounds
        alpha[rows] = np.where(leaving | at_bound, nearest, target.alpha)
        violated = ~free & (np.where(alpha > 0, excess, -excess) > NOISE * problem.margin_size(w, b))
        if consistent and not (leaving.any() or violated.any()):
            return problem.point(_without_noise(problem, w, b, alpha), b, alpha)
        free[rows[leaving]] = False
        free |= violated
    return None


def guessed(problem: HingeLoss, point: Point, margins: Array) -> Point:
    """Put on a bound each α that is nearer to it than its margin is to 1."""
    alpha = np.clip(point.alpha, 0, problem.costs)
    alpha[alpha < (margins - 1) * _alpha_scale(problem, alpha)] = 0.0
    if not problem.hard:
        alpha = np.where(problem.costs - alpha < (1 - margins) * problem.costs, problem.costs, alpha)
    return Point(point.w, point.b, alpha)


def _without_noise(problem: HingeLoss, w: Array, b: float, alpha: Array) -> Array:
    """Zero for each wⱼ that neither the margins nor w = Σαyx can tell from zero."""
    if not isinstance(problem.space, Rows):
        return w
    sizes, mass = problem.space.sizes, problem.fixed_mass + alpha.sum()
    noise = (abs(w) * sizes <= EPSILON * problem.margin_size(w, b)) & (abs(w) <= EPSILON * mass * sizes)
    return np.where(noise, 0.0, w) if noise.sum() <= 16 or not w[~noise].any() else w


def _alpha_scale(problem: HingeLoss, alpha: Array) -> Array:
    """The size that each α can be expected to have."""
    largest = max(alpha.max(), problem.fixed_mass / problem.n) or 1 / (problem.space.diagonal().max() or 1.0)
    return np.minimum(problem.costs, largest)


def _pivot_row(problem: HingeLoss, alpha: Array, margins: Array) -> int:
    """With every α on a bound, the row that should set b: one that can restore Σαy = 0, if need be."""
    kinks = problem.y * (1 - margins)
    can_rise = (problem.y > 0) == (alpha == 0)
    if problem.balance(alpha) < 0 or can_rise.all():
        return int(np.argmax(np.where(can_rise, kinks, -np.inf)))
    return int(np.argmin(np.where(can_rise, np.inf, kinks)))


def _on_the_margin(
    part: HingeLoss, start: Point, scale: Array, budget: Budget, iterative: bool
) -> tuple[Point, bool]:
    """Solve the KKT system in which every row has margin 1, and say whether it has a solution."""
    w, b, alpha = start.w, start.b, start.alpha
    if not part.n:
        return Point(part.weights(alpha), b, alpha), True
    system = _system(part, _PROXIMAL / scale, budget, iterative)
    previous, residual = (np.inf, np.inf), 1 - part.margins(w, b)
    for count in range(_REFINEMENTS):
        r_w = part.weights(alpha) - w if part.space.explicit else 0.0
        dw, db, d_alpha = system(r_w, residual, -part.balance(alpha))
        w, b, alpha = w + dw, b + db, alpha + d_alpha
        residual = 1 - part.margins(w, b)
        error = abs(residual).max() / part.margin_size(w, b)
        if not np.isfinite(error):
            raise FloatingPointError
        moved = abs(d_alpha / scale).max()
        if (error < NOISE / 4 and moved < TIE) or (error > previous[0] / 2 and moved > previous[1] / 2):
            break
        if budget.expired or (count and error < NOISE / 4 and not by_columns(part.space)):
            break
        previous = error, moved
    # A singular system with no solution sends α far along its null space, and so inflates the size.
    size = min(part.margin_size(w, b), 100 * part.margin_size(start.w, start.b))
    return Point(w, b, alpha), bool(abs(residual).max() < TIE * size)


def _system(part: HingeLoss, D: Array, budget: Budget, iterative: bool) -> System:
    if by_columns(part.space):
        return column_system(part, D, careful=True)
    if iterative or part.n > budget.gram_rows:
        return iterative_system(part, D)
    return gram_system(part, part.space.gram(), D)


def _until_a_bound(now: Array, target: Array, costs: Array, outside: Array) -> tuple[Array, Array]:
    """Move towards `target` until the first α meets a bound. Also returns which ones did."""
    change = target - now
    bounds = np.where(change < 0, 0.0, costs)
    lengths = np.where(outside, (bounds - now) / change, np.inf)
    blocked = lengths <= lengths.min() * (1 + 1e-9)
    return np.where(blocked, bounds, np.clip(now + lengths.min() * change, 0, costs)), blocked
