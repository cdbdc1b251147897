"""A quadratic program in the user's own variables, without the t = Fx − g of each sum of squares."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from karush.program.standard import ConeForm
from karush.records import ConePoint
from karush.structures import ConeProgram


def is_quadratic(form: ConeForm) -> bool:
    """Is every auxiliary variable fixed by an equation, and absent from the user's constraints?"""
    whole, m, n = form.structure, form.m, form.n
    as_many = len(whole.b) - m == len(whole.q) - n
    return whole.polyhedral and as_many and bool(whole.equations[m:].all()) and not whole.A[:m, n:].nnz


class Condensed:
    """The auxiliary equations Ex + Ft = e give (x, t) = Mx + c, which is put into the objective."""

    def __init__(self, form: ConeForm) -> None:
        self.whole, self.m, self.n = form.structure, form.m, form.n
        A, m, n = self.whole.A, self.m, self.n
        self.factors = splu(sp.csc_array(A[m:, n:]))
        self.M = np.vstack([np.eye(n), -self.factors.solve(A[m:, :n].toarray())])
        self.c = np.r_[np.zeros(n), self.factors.solve(self.whole.b[m:])]

    @cached_property
    def structure(self) -> ConeProgram:
        whole, M, c = self.whole, self.M, self.c
        own = whole.only(np.arange(len(whole.b)) < self.m)
        P, q = M.T @ (whole.P @ M), M.T @ (whole.P @ c + whole.q)
        return ConeProgram(
            sp.csr_array((P + P.T) / 2), q, whole.objective(c), own.A[:, : self.n], own.b, own.cones
        )

    def expanded(self, point: ConePoint) -> ConePoint:
        """With t, and with the multipliers that make the Lagrangian stationary in t."""
        x = self.M @ point.x + self.c
        slope = (self.whole.P @ x + self.whole.q)[self.n :]
        return ConePoint(x, np.r_[point.z, -self.factors.solve(slope, trans="T")])
