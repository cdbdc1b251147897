"""Principal pivoting for a monotone complementarity problem, in rational arithmetic.

Find z with w = Mz + c, where zᵢ ≥ 0, wᵢ ≥ 0 and zᵢwᵢ = 0, except that a free zᵢ has any sign and
wᵢ = 0. M + Mᵀ is positive semidefinite, and M has its zeros in symmetric places. A basis is the set of i
whose zᵢ is solved for; the others are 0.

From any basis, the values v are made feasible as v + t·d, and t is driven to 0. That takes few steps
from a good guess, but ties could make it cycle. Once a basis comes back, the least-index criss-cross
rule takes over, which is finite for these matrices.
"""

from __future__ import annotations

import random
from decimal import Decimal
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, nmod_mat

from karush.budget import Budget
from karush.records import Array

_ZERO: Any = fmpq(0)
_PRIME = 4611686018427387847

_FEW_UNDETERMINED = 10
"""Free variables that the guessed equations leave open start from 0, which leads to a vertex with short
fractions. Each may cost some pivots, so more of them than this start from their guess."""


class OutOfTime(Exception):
    """The budget ended before the last pivot."""


def complementary_solution(
    M: Array, c: Array, free: Array, likely: Array, guess: Array, budget: Budget
) -> Array | None:
    """z, or `None` if there is none. `likely` lists where wᵢ = 0 is expected, the surest first."""
    candidates = np.r_[np.flatnonzero(free), likely[~free[likely]]]
    start = candidates[independent_columns(M[np.ix_(candidates, candidates)])]
    # A free variable in the basis never leaves it. One outside is the difference of two signed ones.
    mirrored = np.setdiff1d(np.flatnonzero(free), start)
    origin = np.full(len(c), _ZERO, dtype=object)
    if len(mirrored) > _FEW_UNDETERMINED:
        origin[mirrored] = [fmpq(*Decimal(f"{value:.6g}").as_integer_ratio()) for value in guess[mirrored]]
        c = c + M[:, mirrored] @ origin[mirrored]
    M = np.hstack([M, -M[:, mirrored]])
    M, c = np.vstack([M, -M[mirrored]]), np.r_[c, -c[mirrored]]
    basis = np.isin(np.arange(len(c)), start)
    signed = ~(basis & np.r_[free, free[mirrored]])
    if (z := _pivot(_Tableau(M), c, basis, signed, budget)) is None:
        return None
    z[mirrored] -= z[len(free) :]
    return origin + z[: len(free)]


def independent_columns(matrix: Array) -> list[int]:
    """The first columns that span all, found modulo a large prime.

    A monotone matrix has the same null space as its transpose, so its principal part on them is regular.
    """
    entries = [v and int(v.numerator) * pow(int(v.denominator), -1, _PRIME) % _PRIME for v in matrix.flat]
    echelon, rank = nmod_mat(len(matrix), matrix.shape[1], [int(v) for v in entries], _PRIME).rref()
    columns, column = [], 0
    for row in range(rank):
        while not int(echelon[row, column]):
            column += 1
        columns.append(column)
    return columns


def _pivot(
    tableau: _Tableau, c: Array, basis: Array, signed: Array, budget: Budget, cycled: bool = False
) -> Array | None:
    v = tableau.values(basis, c)
    e = tableau.right_side(basis, _covering(v, signed))
    seen: set[bytes] = set()
    while len(negative := np.flatnonzero(signed & (v < 0))):
        if budget.expired:
            raise OutOfTime
        budget.report(f"exact pivot {len(seen) + 1}, {len(negative)} signs to mend")
        cycled |= basis.tobytes() in seen
        seen.add(basis.tobytes())
        d = tableau.values(basis, e)
        r = negative[0] if cycled else negative[np.argmax(-v[negative] / d[negative])]
        column = tableau.column(basis, r)
        if not column[r]:
            # Then row r of the tableau is minus this column, so only these can raise vᵣ.
            if not len(blocking := np.flatnonzero(signed & (column < 0))):
                return None
            room = 0 if cycled else v[blocking] - v[r] / d[r] * d[blocking]
            basis[blocking[np.argmin(room / -column[blocking])]] ^= True
        basis[r] ^= True
        v = tableau.values(basis, c)
    return np.where(basis, v, _ZERO)


def _covering(v: Array, signed: Array) -> Array:
    """d > 0 with few digits: about −v where that is positive, else far below |v|, and uneven against ties."""
    draws = random.Random(0)

    def entry(value: Any) -> Any:
        size = value.numerator.bit_length() - value.denominator.bit_length()
        return draws.randrange(2**15, 2**16) * fmpq(2) ** (size - (0 if value < 0 else 20))

    return np.where(signed, np.array([entry(value) for value in v], dtype=object), _ZERO)


class _Tableau:
    """Columns of the tableau, each from one linear system. Updating all of it would cost far more."""

    def __init__(self, M: Array) -> None:
        self.M, self.pattern, self._matrix = M, M.astype(bool), _matrix(M)

    def values(self, basis: Array, c: Array) -> Array:
        """zᵢ in the basis, and wᵢ outside it.

        A row with one entry, as from a bound, gives its zⱼ at once. Its own zᵢ occurs in row j only.
        """
        inside, z = np.flatnonzero(basis), np.full(len(c), _ZERO, dtype=object)
        pattern = self.pattern[:, basis]
        single = inside[pattern[inside].sum(axis=1) == 1]
        fixed = inside[np.nonzero(pattern[single])[1]]
        z[fixed] = -c[single] / self.M[single, fixed]
        if len(core := np.setdiff1d(inside, np.r_[single, fixed])):
            rest = c[core] + self._times(z)[core] if z.any() else c[core]
            z[core] = _matrix(self.M[np.ix_(core, core)]).solve(_matrix(-rest[:, None])).entries()
        w = self._times(z) + c
        # Where a pair of rows has one entry each, w is 0 already.
        z[single] -= w[fixed] / self.M[fixed, single]
        if len(single):
            w = self._times(z) + c
        return np.where(basis, z, w)

    def column(self, basis: Array, r: int) -> Array:
        """How the values change as the partner of the r-th rises from 0."""
        if not basis[r]:
            return self.values(basis, self.M[:, r])
        return self.values(basis, np.where(np.arange(len(basis)) == r, _ZERO - 1, _ZERO))

    def right_side(self, basis: Array, values: Array) -> Array:
        """The c that has these values."""
        return np.where(basis, _ZERO, values) - self._times(np.where(basis, values, _ZERO))

    def _times(self, z: Array) -> Array:
        return np.array((self._matrix * _matrix(z[:, None])).entries(), dtype=object)


def _matrix(entries: Array) -> Any:
    return fmpq_mat(len(entries), entries.shape[1], entries.ravel().tolist())
