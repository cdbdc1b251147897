"""Polishing: guess which rows bind, solve the KKT conditions as equations, and correct the guess.

The equations are solved by proximal steps from the given point. Where they have many solutions, that finds
one nearby, which keeps the signs and the moderate size that the given point has.
"""

from collections.abc import Iterator

import numpy as np

from karush.records import Array
from karush.solvers.native.quadratic.reduction import Reduced
from karush.tolerances import NOISE

_RIDGE = 1e-9
_HELD = 1e60  # a diagonal entry that keeps its unknown from moving
_REFINEMENTS = 20


def candidates(problem: Reduced, x: Array, z: Array, active: Array) -> Iterator[tuple[Array, Array]]:
    """A point for each guess, until one breaks no inequality."""
    signed, size = ~problem.equations, abs(problem.A)
    s = problem.b - problem.A @ x
    while True:
        active = _one_bound_each(problem, active, s)
        new_x, new_z = _on_face(problem, x, z, active)
        new_x, new_z = _snapped(new_x, x), _snapped(new_z, z)
        yield new_x, np.where(signed, np.maximum(new_z, 0), new_z)
        new_s = problem.b - problem.A @ new_x
        broken = ~active & (new_s < -NOISE * (abs(problem.b) + size @ abs(new_x)))
        wrong = broken | (signed & (new_z < 0))
        if not wrong.any():
            return
        before, after = np.where(active, z, s)[wrong].clip(0), np.where(active, new_z, new_s)[wrong]
        reach = before / (before - after)
        wrong[wrong] = reach <= 1e3 * reach.min() + 1e-9
        active = active ^ wrong


def _snapped(values: Array, start: Array) -> Array:
    return np.where(
        abs(values) <= NOISE * max(abs(values).max(initial=0.0), abs(start).max(initial=0.0)), 0, values
    )


def _one_bound_each(problem: Reduced, active: Array, s: Array) -> Array:
    """Of the active bounds on one variable, keep an equation or else the tightest."""
    k, active = problem.general, active | problem.equations
    rows = k + np.flatnonzero(active[k:])
    rows = rows[np.lexsort((s[rows] / abs(problem.slopes[rows - k]), ~problem.equations[rows]))]
    active[k:] = False
    active[rows[np.unique(problem.bounded[rows - k], return_index=True)[1]]] = True
    return active


def _on_face(problem: Reduced, x: Array, z: Array, active: Array) -> tuple[Array, Array]:
    """Px + q + Aᵀz = 0, with Ax = b in the active rows and z = 0 in the others."""
    n, k, saddle = len(x), problem.general, problem.saddle
    fixed, slopes = problem.bounded[active[k:]], problem.slopes[active[k:]]
    y, moving = np.concatenate([x, z[:k] * active[:k]]), np.concatenate([np.ones(n, dtype=bool), active[:k]])
    y[fixed], moving[fixed] = problem.b[k:][active[k:]] / slopes, False
    right, diagonal = np.concatenate([-problem.q, problem.b[:k]]), np.where(moving, _RIDGE, _HELD)
    diagonal[n:] *= -1
    inverse, last = saddle.factor(diagonal), np.inf
    for _ in range(_REFINEMENTS):
        step = inverse((right - saddle.K @ y) * moving) * moving
        y += step
        size = abs(step).max(initial=0.0)
        if not size < last / 2:
            break
        last = size
    z = np.concatenate([y[n:], np.zeros(len(z) - k)])
    z[k:][active[k:]] = (right - saddle.K @ y)[fixed] / slopes
    return y[:n], z
