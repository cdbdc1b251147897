"""A linear or quadratic program in fractions, read from its expressions.

CVXPY's own matrices will not do: it has rounded every sum and product in them.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import Any

import cvxpy as cp
import numpy as np

from karush.errors import InputError
from karush.program.named import Program, all_constraints, constraint_function, sense
from karush.program.rational import product, zeros
from karush.program.terms import Sum, Walk, refusal
from karush.records import Array

MOST_COLUMNS, MOST_ROWS, MOST_ENTRIES = 500, 1000, 250_000
"""The matrices are dense. `MOST_ENTRIES` bounds each expression, constants included."""

_UNSUPPORTED = ("complex", "imag", "hermitian", "PSD", "NSD", "diag", "sparsity", "boolean", "integer")


@dataclass(frozen=True, eq=False)
class RationalQP:
    """min ½xᵀPx + q·x + r  s.t.  Ax ≤ b, with equality in `equations`. Dense arrays of `Fraction`."""

    P: Array
    q: Array
    r: Fraction
    A: Array
    b: Array
    equations: Array


@dataclass(frozen=True, eq=False)
class RationalForm(RationalQP):
    """A program with its names. A maximisation is negated, and Ax − b is the constraints' g.

    `columns` and `rows` place the variables and the constraints, each flattened in Fortran order;
    auxiliary ones follow. A row with an `infinite` bound reads 0 ≤ ±1.
    """

    columns: Mapping[str, slice]
    rows: Mapping[str, slice]
    infinite: Array

    @property
    def auxiliary(self) -> bool:
        """Whether there are columns or rows that the program does not name."""
        return self.A.shape != (named_size(self.rows), named_size(self.columns))


def named_size(places: Mapping[str, slice]) -> int:
    return max((place.stop for place in places.values()), default=0)


def rational_form(program: Program) -> RationalForm:
    """Raises `InputError` for any other kind of program, and past the size limits."""
    constraints = all_constraints(program)
    columns, rows = _places(program.variables), _places(constraints)
    _require_size(named_size(columns), named_size(rows))
    _require_small([program.objective.expr, *(a for c in constraints.values() for a in c.args)])
    walk = Walk(list(program.variables.values()))
    objective = Sum.of(walk(program.objective.expr).item() * sense(program))
    sides = [side for name, c in constraints.items() for side in _sides(walk, name, c)]
    sides += [(side, True) for x in program.variables.values() for side in _symmetry(walk, x)]
    sides += [(side, False) for side in walk.bounds]
    _require_size(walk.columns, len(sides))
    if walk.bounds and not program.problem.is_dcp():
        raise refusal(program.objective, "with its constraints is not convex by CVXPY's rules")

    equations = np.array([equation for _, equation in sides], dtype=bool)
    G = _matrix([side for side, _ in sides], walk.columns)
    infinite = np.array([abs(constant) == math.inf for constant in G[:, -1]], dtype=bool)
    for row in np.flatnonzero(infinite):
        G[row, :-1], G[row, -1] = Fraction(0), Fraction(1 if G[row, -1] > 0 else -1)
    _require_finite("a constraint", G)
    return RationalForm(*_expanded(objective, walk), G[:, :-1], -G[:, -1], equations, columns, rows, infinite)


def _places(named: Mapping[str, Any]) -> dict[str, slice]:
    ends = accumulate(int(part.size) for part in named.values())
    return {name: slice(end - part.size, end) for (name, part), end in zip(named.items(), ends, strict=True)}


def _require_size(columns: int, rows: int) -> None:
    if columns > MOST_COLUMNS or rows > MOST_ROWS:
        raise InputError(
            f"The program has {columns:,} variables and {rows:,} constraints. It is written in fractions "
            f"for at most {MOST_COLUMNS:,} and {MOST_ROWS:,}."
        )


def _require_small(pending: list[Any]) -> None:
    seen = set()
    while pending:
        if id(e := pending.pop()) not in seen:
            seen.add(id(e))
            if isinstance(e, cp.Problem):
                raise refusal("a part", "is itself a problem")
            pending += e.args
            if e.size > MOST_ENTRIES:
                raise refusal(f"a part of shape {e.shape}", f"is past the limit of {MOST_ENTRIES:,} entries")


def _require_finite(culprit: str, entries: Array) -> None:
    if not all(isinstance(entry, Fraction) for entry in entries.flat):
        raise refusal(culprit, "has an infinite coefficient")


def _sides(walk: Walk, name: str, constraint: Any) -> list[tuple[Sum, bool]]:
    """Each entry of g, and whether it must be 0 or only at most 0."""
    kinds = cp.constraints
    equation = isinstance(constraint, kinds.Equality | kinds.Zero)
    if not equation and not isinstance(constraint, kinds.Inequality | kinds.NonPos | kinds.NonNeg):
        raise refusal(f"the constraint {name!r}", f"is of the kind {type(constraint).__name__}")
    sides = [Sum.of(g) for g in walk(constraint_function(constraint)).ravel(order="F")]
    if any(side.quadratic for side in sides):
        raise refusal(f"the constraint {name!r}", "is not linear")
    return [(side, equation) for side in sides]


def _symmetry(walk: Walk, x: Any) -> list[Sum]:
    for attribute in _UNSUPPORTED:
        if x.attributes.get(attribute):
            raise refusal(f"the variable {x.name()}", f"is declared {attribute}")
    if not x.attributes["symmetric"]:
        return []
    return list((walk(x) + -walk(x).swapaxes(-1, -2))[..., *np.triu_indices(x.shape[-1], 1)].flat)


def _matrix(entries: Iterable[Sum], columns: int) -> Array:
    """One line for each entry: the coefficients of the columns, and then the constant."""
    entries = list(entries)
    matrix = zeros(len(entries), columns + 1)
    for line, entry in zip(matrix, entries, strict=True):
        line[-1] = entry.constant
        for symbol, coefficient in entry.terms.items():
            if symbol >= 0:
                line[symbol] = coefficient
    return matrix


def _expanded(objective: Sum, walk: Walk) -> tuple[Array, Array, Fraction]:
    """P, q and r. With z = (x, 1), the products add up to Σ cₖ(uₖ·z)(vₖ·z) = zᵀUᵀVz."""
    products = [(c, *walk.products[-symbol - 1]) for symbol, c in objective.terms.items() if symbol < 0]
    U = _matrix((Sum.of(u * c) for c, u, _ in products), walk.columns)
    V = _matrix((v for _, _, v in products), walk.columns)
    linear = _matrix([objective], walk.columns)
    _require_finite("the objective", np.vstack([U, V, linear]))
    H = product(U.T, V)
    H[-1] += linear[0]
    H = H + H.T
    return H[:-1, :-1], H[-1, :-1], H[-1, -1] / 2
