"""Mehrotra's predictor-corrector method for a hinge loss.

With the margins m, the conditions are w = Σαyx, Σαy = 0 and m + ξ − s = 1, and the complementary
pairs are (α, s) and (μ, ξ), where μ = C − α. A hard margin has the first pair only. The pairs are
held as the lines of two arrays, x = (α, μ) and z = (s, ξ), so that one formula serves both.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from karush.budget import Budget
from karush.records import Array, Point
from karush.solvers.native.systems import System, by_columns, column_system, gram_system
from karush.structures import HingeLoss

_MOST_ITERATIONS = 150
_PATIENCE = 25  # iterations without a new best before the method counts as stalled
_TO_BOUNDARY = 0.995
_SIGNS = np.array([[1.0], [-1.0]])  # ∂x/∂α


@dataclass(frozen=True, eq=False)
class Iterate:
    """`error` estimates the relative gap. `leaving` marks the entries of x that are heading for zero."""

    point: Point
    error: float
    leaving: Array
    costs: Array

    def snapped(self) -> Point:
        """The point with those α on their bounds."""
        alpha = np.where(self.leaving[0], 0.0, np.minimum(self.point.alpha, self.costs))
        if len(self.leaving) > 1:
            alpha = np.where(self.leaving[1], self.costs, alpha)
        return Point(self.point.w, self.point.b, alpha)


def iterates(problem: HingeLoss, start: Point, width: float, budget: Budget) -> Iterator[Iterate]:
    """Follow the central path from the w and b of `start`, whose margins may be off by about `width`."""
    space = problem.space
    K = None if by_columns(space) else space.gram()
    w, b = start.w, start.b
    x, z = _centred(problem, problem.margins(w, b), width)
    signs = _SIGNS[: len(x)]
    # Aiming at xz = τC, not τ, makes a row of weight 2 behave as two rows.
    weights = np.ones(problem.n) if problem.hard else problem.costs
    total_weight = len(x) * weights.sum()
    infeasibility, best, stalled = 1.0, np.inf, 0

    for _ in range(_MOST_ITERATIONS):
        alpha = x[0]
        r_w = problem.weights(alpha) - w
        r_margin = 1 - problem.margins(w, b)
        r_balance = -problem.balance(alpha)
        ratio = z / x
        D = ratio.sum(axis=0)
        try:
            system = column_system(problem, D) if K is None else gram_system(problem, K, D)
        except FloatingPointError:
            return

        # Predictor: aim at xz = 0.
        dw, db, dx, dz = _direction(system, r_w, r_margin, r_balance, signs, z, ratio, 0.0)
        products = float(np.vdot(x, z))
        error = max(products / (problem.fixed_mass + alpha.sum()), infeasibility * width)
        if not np.isfinite(error + db):
            return
        shrinkage = dx / x
        # Δx/x + Δz/z = −1, and the factor that takes the larger part is the one that vanishes.
        yield Iterate(Point(w, b, alpha), error, shrinkage < -0.5, problem.costs)
        best, stalled = (error, 0) if error < 0.9 * best else (best, stalled + 1)
        if budget.expired or error < 1e-15 or (stalled > _PATIENCE and (not problem.hard or best < 1e-6)):
            return
        if problem.hard and _hulls_meet(problem, alpha, r_w + w):
            return

        # Corrector: aim at the centre that the predictor's progress allows, less its second-order term.
        length = 1 / max(1.0, -shrinkage.min(), 1 + shrinkage.max())
        second_order = dx * dz
        reached = (1 - length) * products + length**2 * second_order.sum()
        tau = max(reached / products, 0.0) ** 3 * products / total_weight
        if length < 0.1:  # the predictor says little about so short a step
            second_order *= length
        aim = (tau * weights - second_order) / x
        dw, db, dx, dz = _direction(system, r_w, r_margin, r_balance, signs, z, ratio, aim)
        length = min(1.0, _TO_BOUNDARY / max(-(dx / x).min(), -(dz / z).min(), 1e-300))
        w, b, x, z = w + length * dw, b + length * db, x + length * dx, z + length * dz
        infeasibility *= 1 - length


def _direction(
    system: System,
    r_w: Array,
    r_margin: Array,
    r_balance: float,
    signs: Array,
    z: Array,
    ratio: Array,
    aim: Array | float,
) -> tuple[Array, float, Array, Array]:
    """Solve with z + Δz = aim − (z/x)Δx."""
    if isinstance(aim, np.ndarray):
        r_margin = r_margin + signs[:, 0] @ aim
    dw, db, d_alpha = system(r_w, r_margin, r_balance)
    dx = signs * d_alpha
    return dw, db, dx, aim - z - ratio * dx


def _centred(problem: HingeLoss, margins: Array, width: float) -> tuple[Array, Array]:
    """x and z with equal weighted products, and for a soft margin with s − ξ = m − 1."""
    excess = margins - 1
    if problem.hard:
        s = np.maximum(excess, 0) + width
        lengths = problem.space.diagonal()
        return (width / s / (np.median(lengths) or lengths.max() or 1.0))[None, :], s[None, :]
    far = np.hypot(excess, 2 * width) + abs(excess)
    small, large = width + 2 * width**2 / far, width + far / 2
    z = np.where(excess > 0, [large, small], [small, large])
    return width * problem.costs / z, z


def _hulls_meet(problem: HingeLoss, alpha: Array, w: Array) -> bool:
    """Has α grown along a direction that leaves Σαyx at zero? Then the dual is unbounded."""
    mass = alpha.sum()
    return bool(mass * 1e-15 > 1 + problem.space.squared_norm(w)) or bool(
        problem.space.score_size(w) * 1e-16 > 1
        if problem.space.explicit
        else problem.margin_size(w, 0) > 1e15
    )
