"""The KKT conditions as equations in x and v = s − z, and Newton's step for them."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from karush.records import Array, ConePoint
from karush.solvers.native.conic.linear import factor
from karush.solvers.native.conic.pairs import split
from karush.structures.cone_program import ConeProgram

REFINEMENTS = 2
NOISE = 1e-13  # in scaled units: what a few thousand roundings leave of an exact zero


class Iterate:
    """s and z are complementary by construction. What is left is Px + q + Aᵀz = 0 and Ax + s = b."""

    def __init__(self, program: ConeProgram, x: Array, v: Array) -> None:
        self.program, self.x, self.v = program, x, v
        self.pairs = [split(cones, cones.of(v)) for cones in program.cones]
        self.s = np.concatenate([pair.s.ravel() for pair in self.pairs])
        self.z = np.concatenate([pair.z.ravel() for pair in self.pairs])
        self.dual = program.P @ x + program.q + self.z @ program.A
        self.primal = program.A @ x - program.b + self.s
        self.error = float(np.hypot(np.linalg.norm(self.dual), np.linalg.norm(self.primal)))

    def moved(self, step: Array) -> Iterate:
        return Iterate(self.program, self.x + step[: len(self.x)], self.v + step[len(self.x) :])

    def step(self, delta: float, memory: float) -> Array:
        """(dx, dv) such that (P + δ)dx + Aᵀdz = −dual and A·dx + ds − δ·dz = −primal, along the tangent."""
        G, j, K = self._linearised
        n, free = len(self.x), K.shape[0] - len(self.x) - len(j)
        diagonal = np.r_[np.full(n, delta), -j - delta * (1 - j), np.full(free, 0.0)]
        K = sp.csr_array(K + sp.diags_array(diagonal))
        solve, right = factor(K, memory), -np.r_[self.dual, G @ self.primal, np.zeros(free)]
        answer = solve(right)
        for _ in range(REFINEMENTS):
            answer += solve(right - K @ answer)
        dx, dz = answer[:n], answer[n : n + len(j)] @ G
        return np.r_[dx, (delta - 1) * dz - self.primal - self.program.A @ dx]

    @cached_property
    def _linearised(self) -> tuple[sp.csr_array, Array, sp.csr_array]:
        """The rows of the tangent are weighted by √(1 − j), which makes the system symmetric."""
        tangents = [pair.tangent() for pair in self.pairs]
        j = np.concatenate([tangent.j for tangent in tangents])
        weights = sp.diags_array(np.sqrt(1 - j))
        G = weights @ sp.block_diag([tangent.G for tangent in tangents], format="csr")
        F = sp.block_diag([sp.csr_array((len(t.j), 0)) if t.F is None else t.F for t in tangents], "csr")
        B = G @ self.program.A
        return (
            G,
            j,
            sp.block_array([[self.program.P, B.T, None], [B, None, F], [None, F.T, None]], format="csr"),
        )

    def points(self) -> list[ConePoint]:
        """The point with its noise set to zero, and as it is."""
        A, b = self.program.A, self.program.b
        x, z = (np.where(abs(part) > NOISE, part, 0.0) for part in (self.x, self.z))
        curved = np.zeros(len(b), dtype=bool)
        for cones in self.program.cones:
            curved[cones.rows] = not cones.polyhedral
            if not cones.polyhedral:
                cones.of(z)[:] = cones.of(self.z) * cones.of(z).any(axis=1, keepdims=True)
        # A row that holds one variable gives it to the relative accuracy of s.
        single = np.diff(A.indptr) == 1
        for chosen in (~curved & (self.s == 0), curved & (b == 0)):
            rows = np.flatnonzero(single & chosen)
            x[A.indices[A.indptr[rows]]] = (b - self.s)[rows] / A.data[A.indptr[rows]] + 0.0
        return [ConePoint(x, z), ConePoint(self.x, self.z)]
