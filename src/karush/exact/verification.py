"""The optimality conditions and the rays of a QP, checked without a tolerance. It knows no solver."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from karush.program.polynomial import RationalQP
from karush.program.rational import product, to_flint
from karush.records import Array


def objective(qp: RationalQP, x: Array) -> Fraction:
    return _dot(x, product(qp.P, x) / 2 + qp.q) + qp.r


def is_optimal(qp: RationalQP, x: Array, z: Array) -> bool:
    """Px + q + Aᵀz = 0, Ax ≤ b, z ≥ 0 and zᵢ(Ax − b)ᵢ = 0. With a semidefinite P, that closes the gap."""
    g = product(qp.A, x) - qp.b
    stationary = not (product(qp.P, x) + qp.q + product(qp.A.T, z)).any()
    return stationary and _feasible(qp, g) and _signed(qp, z) and not ((z != 0) & (g != 0)).any()


def proves_infeasible(qp: RationalQP, z: Array) -> bool:
    """z ≥ 0, Aᵀz = 0 and b·z < 0: the constraints add up to 0 ≤ a negative number."""
    return _signed(qp, z) and not product(qp.A.T, z).any() and _dot(qp.b, z) < 0


def proves_unbounded(qp: RationalQP, x: Array, d: Array) -> bool:
    """x + td is feasible for all t ≥ 0, and Pd = 0 with q·d < 0."""
    feasible = _feasible(qp, product(qp.A, x) - qp.b) and _feasible(qp, product(qp.A, d))
    return feasible and not product(qp.P, d).any() and _dot(qp.q, d) < 0


def is_semidefinite(P: Array) -> bool:
    """A symmetric P has real eigenvalues, so none is negative if det(tI + P) has no negative coefficient."""
    if (P != P.T).any() or (P.diagonal() < 0).any():
        return False
    coupled = np.flatnonzero(P.astype(bool).sum(axis=1) > P.diagonal().astype(bool))
    return all(c >= 0 for c in (-to_flint(P[np.ix_(coupled, coupled)])).charpoly().coeffs())


def _feasible(qp: RationalQP, g: Array) -> bool:
    return bool((g <= 0).all() and not g[qp.equations].any())


def _signed(qp: RationalQP, z: Array) -> bool:
    return bool((z[~qp.equations] >= 0).all())


def _dot(u: Array, v: Array) -> Fraction:
    return product(u[None, :], v)[0]
