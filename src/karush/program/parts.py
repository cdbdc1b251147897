"""Where a named variable or constraint lies in the long vectors of a cone program, and in what order."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from karush.errors import InputError
from karush.program.named import constraint_function
from karush.records import Array
from karush.structures.cones import Cones, Kind


@dataclass(frozen=True, eq=False)
class Part:
    """The user's array has this `shape`. Its entries, column by column, are `spread` @ vector[`span`].

    `spread` has orthogonal columns, and is `None` for the identity. A constraint's part has `cones`.
    """

    span: slice
    shape: tuple[int, ...]
    spread: Any = None
    cones: Cones | None = None

    def read(self, vector: Array) -> Any:
        entries = vector[self.span] if self.spread is None else self.spread @ vector[self.span]
        return (entries + 0).reshape(self.shape, order="F") if self.shape else (entries + 0).item()

    def flattened(self, value: Any) -> Any:
        """The reverse of `read`, for an array or a CVXPY expression."""
        if isinstance(value, cp.Expression):
            entries = value if value.ndim == 1 else cp.vec(value, order="F")
        else:
            entries = np.ravel(value, order="F")
        if self.spread is None:
            return entries
        return (self.spread / self.spread.power(2).sum(axis=0)).T.tocsr() @ entries

    def label(self, name: str, position: int) -> str:
        """Such as `x[2, 0]`, for a position in the long vector."""
        entry = position - self.span.start
        if self.spread is not None:
            entry = self.spread[:, [entry]].nonzero()[0][0]
        index = np.unravel_index(entry, self.shape, order="F") if self.shape else ()
        return f"{name}[{', '.join(map(str, index))}]" if self.shape else f"{name}"


def variable_part(x: Any, start: int) -> Part:
    """A symmetric, diagonal or sparse variable has fewer numbers than entries."""
    entries = np.arange(x.size).reshape(x.shape, order="F")
    if any(x.attributes[kind] for kind in ("symmetric", "PSD", "NSD")) and x.ndim > 1:
        owners = np.minimum(entries, entries.swapaxes(-1, -2)).ravel(order="F")
        used = np.arange(x.size)
    elif x.attributes["diag"] or x.sparse_idx is not None:
        used = owners = entries.diagonal() if x.attributes["diag"] else entries[x.sparse_idx]
    else:
        return Part(slice(start, start + x.size), x.shape)
    distinct, columns = np.unique(owners, return_inverse=True)
    spread = sp.csr_array((np.ones(len(used)), (used, columns)), shape=(x.size, len(distinct)))
    return Part(slice(start, start + len(distinct)), x.shape, spread)


def constraint_part(constraint: Any, start: int) -> tuple[Part, Any]:
    """For a constraint with affine arguments: its part, and the expression g that has −g in the cone."""
    kinds = cp.constraints

    def part(kind: Kind, count: int, width: int, shape: Any, spread: Any = None, a: Any = None) -> Part:
        cones = Cones(kind, start, count, width, a)
        return Part(cones.rows, shape, spread, cones)

    if isinstance(constraint, kinds.Equality | kinds.Zero | kinds.Inequality | kinds.NonPos | kinds.NonNeg):
        g = constraint_function(constraint)
        kind = Kind.ZERO if isinstance(constraint, kinds.Equality | kinds.Zero) else Kind.NONNEGATIVE
        return part(kind, g.size, 1, g.shape), g
    if isinstance(constraint, kinds.PSD):
        shape = constraint.expr.shape
        count, width = math.prod(shape[:-2]), shape[-1] * (shape[-1] + 1) // 2
        return part(Kind.SEMIDEFINITE, count, width, shape, _unpacking(shape)), -constraint.expr

    count, exponents = constraint.num_cones(), None
    pieces = [cp.reshape(arg, (-1, 1), order="F") for arg in constraint.args]
    if isinstance(constraint, kinds.SOC):
        kind, X = Kind.SECOND_ORDER, constraint.args[1]
        pieces[1] = X if constraint.axis == 1 else cp.reshape(X, (-1, count), order="F").T
    elif isinstance(constraint, kinds.ExpCone):
        kind = Kind.EXPONENTIAL
    elif isinstance(constraint, kinds.PowCone3D):
        kind, exponents = Kind.POWER, np.ravel(constraint.alpha.value, order="F") * np.ones(count)
    else:
        raise InputError(
            f"The cone {type(constraint).__name__} is not supported here. Use rel_entr or geo_mean."
        )
    g = -cp.hstack(pieces)
    by_columns = np.arange(g.size).reshape(g.shape).ravel(order="F")
    spread = sp.eye_array(g.size, format="csr")[by_columns]
    return part(kind, count, g.shape[1], g.shape, spread, exponents), g


def _unpacking(shape: tuple[int, ...]) -> Any:
    """The matrix that does what `unpacked` does."""
    i, j = np.tril_indices(shape[-1])
    entries = np.arange(math.prod(shape)).reshape(shape, order="F").reshape(-1, *shape[-2:])
    rows = np.r_[entries[:, i, j].ravel(), entries[:, j, i].ravel()]
    halves = np.tile(np.where(i == j, 0.5, math.sqrt(0.5)), 2 * len(entries))
    return sp.csr_array((halves, (rows, np.tile(np.arange(len(rows) // 2), 2))))


def membership(cones: Cones, s: Any) -> Any:
    """The CVXPY constraint that s lies in the cones. It has one line for each, or is one symmetric matrix."""
    if cones.kind == Kind.ZERO:
        return -s == 0
    if cones.kind == Kind.NONNEGATIVE:
        return s >= 0
    if cones.kind == Kind.SEMIDEFINITE:
        return cp.constraints.PSD(s)
    if cones.kind == Kind.SECOND_ORDER:
        return cp.SOC(s[:, 0], s[:, 1:].T)
    if cones.kind == Kind.EXPONENTIAL:
        return cp.ExpCone(s[:, 0], s[:, 1], s[:, 2])
    return cp.PowCone3D(s[:, 0], s[:, 1], s[:, 2], cones.exponents)
