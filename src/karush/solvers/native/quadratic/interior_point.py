"""Mehrotra's predictor-corrector method on the homogeneous embedding of a quadratic program.

    Px + Aᵀz + qτ = 0,   Ax + s = bτ,   κ + q·x + b·z + xᵀPx/τ = 0,   s∘z = μ,   τκ = μ

Each iterate is divided by its τ. So it tends to the optimum if there is one, and otherwise runs off along a
ray while κ grows. A step is (u, v, w) + t·(x, z, s), where t is the change in τ. Only its first part moves
the divided iterate, and that part has small right-hand sides, so nothing large cancels near the end.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from karush.records import Array
from karush.solvers.native.quadratic.reduction import Reduced

_RIDGE = 1e-10  # keeps K quasi-definite; a step that it shortens is made up by the next
_TO_BOUNDARY = 0.99
_ACCURATE = 1e-6
_REFINEMENTS = 3


@dataclass(frozen=True)
class Iterate:
    """`error` is the largest of the residuals and the gap, each relative to its terms."""

    x: Array
    z: Array
    s: Array
    kappa: float
    error: float
    active: Array


def iterates(problem: Reduced, start: tuple[Array, Array, Array] | None = None) -> Iterator[Iterate]:
    """They end only when no step can be computed."""
    P, q, A, b = problem.P, problem.q, problem.A, problem.b
    signed = np.flatnonzero(~problem.equations)
    x, z, s = start or _start(problem, signed)
    kappa = float(s @ z) / len(signed) if len(signed) else 1.0
    active = problem.equations | (z > s)
    while True:
        Px, ATz, Ax = P @ x, problem.AT @ z, A @ x
        r_x, r_z = Px + q + ATz, Ax + s - b
        error = max(
            _largest(r_x) / (1 + _largest(Px) + _largest(ATz)),
            _largest(r_z / (1 + abs(b) + _largest(x))),
            float(s @ z) / (1 + abs(x @ Px / 2 + q @ x)),
        )
        yield Iterate(x, z, s, kappa, error, active)
        step = _step(problem, signed, np.append(z[signed], 1.0), np.append(s[signed], kappa), r_x, r_z)
        if step is None:
            return
        u, v, w = step
        active = problem.equations.copy()
        active[signed] = v[signed] / z[signed] > w[:-1] / s[signed]
        x, z, s, kappa = x + u, z + v, s.copy(), kappa + w[-1]
        s[signed] += w[:-1]


def _step(
    problem: Reduced, signed: Array, z: Array, s: Array, r_x: Array, r_z: Array
) -> tuple[Array, Array, Array] | None:
    """The changes in x, in z, and in s with κ. Here z ends with τ = 1, and s with κ."""
    D = np.zeros(len(r_z))
    D[signed] = s[:-1] / z[:-1]
    newton, products = _newton_system(problem, D), s * z
    total = products.sum()

    def solved(eta: float, c: Array) -> tuple[Array, Array]:
        right = -eta * r_z
        right[signed] += c[:-1] / z[:-1]
        return newton(-eta * r_x, right)

    u_t, v_t = solved(1, 2 * products)
    pivot = max(total - r_x @ u_t + r_z @ v_t, s[-1])

    def direction(eta: float, c: Array) -> tuple[Array, Array, float, Array, Array]:
        """Removes the share η of the residuals, and c of the products."""
        u, v = solved(eta, c)
        t = (eta * total - c.sum() + r_x @ u - r_z @ v) / pivot
        u, v = u + t * u_t, v + t * v_t
        dz = np.append(v[signed], 0.0) + t * z
        return u, v, t, dz, -(c + s * dz) / z

    def reach(dz: Array, ds: Array) -> float:
        return 1 / max(-(dz / z).min(), -(ds / s).min(), 1e-9)

    *_, dz, ds = direction(1, products)
    alpha = min(1, reach(dz, ds))
    sigma = (1 - alpha) ** 3
    u, v, t, dz, ds = direction(
        1 - sigma, products + dz * ds * (1 if alpha > 0.1 else alpha) - sigma * total / len(s)
    )
    alpha = min(1, _TO_BOUNDARY * reach(dz, ds))
    length = alpha / (1 + alpha * t)
    if not np.isfinite(length + u.sum() + v.sum()):
        return None
    return length * u, length * v, length * (ds - t * s)


def _newton_system(problem: Reduced, D: Array) -> Callable[[Array, Array], tuple[Array, Array]]:
    """Solves Pu + Aᵀv = f, Au − Dv = g. The bounds are eliminated first, into the diagonal."""
    n, k, saddle = len(problem.q), problem.general, problem.saddle
    weights = problem.slopes / (D[k:] + _RIDGE * problem.equations[k:])
    H = np.bincount(problem.bounded, weights * problem.slopes, n)
    diagonal = np.concatenate([H + _RIDGE, -D[:k] - _RIDGE])
    inverse = saddle.factor(diagonal)

    def solve(f: Array, g: Array) -> tuple[Array, Array]:
        right = np.concatenate([f + np.bincount(problem.bounded, weights * g[k:], n), g[:k]])
        y = inverse(right)
        y += inverse(right - saddle.K @ y - diagonal * y)
        return y[:n], np.concatenate([y[n:], weights * (y[problem.bounded] - g[k:] / problem.slopes)])

    return solve


def _start(problem: Reduced, signed: Array) -> tuple[Array, Array, Array]:
    """The least-squares point, moved inside the cone. A row that lies far off has little say in it."""
    b = problem.b
    D = np.where(problem.equations, 1e-6, np.maximum(b, 1) ** 2)
    x, z = _newton_system(problem, D)(-problem.q, b)
    s = np.where(problem.equations, 0, b - problem.A @ x)
    if len(signed):
        shift = max(1.0, -1.5 * s[signed].min())
        s[signed] += shift
        z[signed] = np.maximum(z[signed], 0) + shift * np.minimum(1, shift / s[signed] * 100)
    return x, z, s


def _largest(values: Array) -> float:
    return float(abs(values).max(initial=0.0))
