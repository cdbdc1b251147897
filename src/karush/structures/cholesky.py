"""Cholesky factors that tolerate matrices which are singular to rounding error."""

import numpy as np
from scipy.linalg import lapack

from karush.records import Array
from karush.tolerances import EPSILON


def cholesky(M: Array, ridge: float = 0.0) -> Array:
    """The upper factor of M + ridge·diag(M), with the ridge raised until there is one.

    A ridge in proportion to the diagonal leaves the result independent of how columns are scaled.
    """
    diagonal = M.diagonal()
    while True:
        shifted = M.copy()
        if ridge:
            np.fill_diagonal(shifted, np.where(diagonal > 0, diagonal * (1 + ridge), 1.0))
        R, failed = lapack.dpotrf(shifted.T, overwrite_a=True, clean=False)
        if not failed:
            return R
        ridge = max(100 * ridge, 16 * EPSILON)
        if ridge > 1:
            raise FloatingPointError("a linear system is not finite")


def solve(R: Array, right: Array) -> Array:
    """(RᵀR)⁻¹ right"""
    return lapack.dpotrs(R, right)[0]
