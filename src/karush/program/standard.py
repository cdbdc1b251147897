"""From a program to its cone form, and from that form's numbers back to the user's names.

CVXPY's reduction gives each nonlinear atom an auxiliary variable and cone. The user's own variables and
constraints come first in x and z, in their order, and the auxiliary ones follow.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.reductions.cone2cone.exact import PowNDConversion
from cvxpy.reductions.dcp2cone.dcp2cone import Dcp2Cone
from cvxpy.reductions.inverse_data import InverseData
from cvxpy.utilities.coeff_extractor import CoeffExtractor

from karush.errors import InputError
from karush.program.convexity import checked
from karush.program.expressions import rewritten
from karush.program.named import Program, all_constraints, assigned, sense
from karush.program.parts import Part, constraint_part, variable_part
from karush.records import Array
from karush.structures import ConeProgram
from karush.structures.cones import Kind, joined


@dataclass(frozen=True, eq=False)
class ConeForm:
    """`program` is the user's with its parameters' values, and `structure` its minimisation."""

    program: Program
    constraints: dict[str, Any]
    structure: ConeProgram
    columns: dict[str, Part]
    rows: dict[str, Part]
    auxiliary_rows: tuple[Part, ...]

    @property
    def n(self) -> int:
        """How many columns are the user's own."""
        return max((part.span.stop for part in self.columns.values()), default=0)

    @property
    def m(self) -> int:
        """How many rows are the user's own."""
        return max((part.span.stop for part in self.rows.values()), default=0)

    @property
    def has_cones(self) -> bool:
        """Is any of the user's constraints neither an equation nor an inequality?"""
        return not all(part.cones and part.cones.polyhedral for part in self.rows.values())

    def values(self, x: Array) -> dict[str, Any]:
        return {name: part.read(x) for name, part in self.columns.items()}

    def multipliers(self, z: Array) -> dict[str, Any]:
        return {name: part.read(z) for name, part in self.rows.items()}


def label_at(parts: Mapping[str, Part], position: int) -> str | None:
    """The user's name for a column or a row. An auxiliary one has none."""
    found = (part.label(name, position) for name, part in parts.items() if position < part.span.stop)
    return next(found, None)


def cone_form(program: Program) -> ConeForm:
    try:
        with assigned(program, None):  # the reduction computes with old values, and can fail on them
            return _cone_form(checked(program))
    except RecursionError:
        raise InputError("An expression is nested too deeply. Use vectors in place of a loop.") from None


def _cone_form(program: Program) -> ConeForm:
    constraints = all_constraints(program)
    objective, own, auxiliary = _reduced(program, list(constraints.values()))
    row_parts: list[Part] = []
    sides = []
    for constraint in (*own, *auxiliary):
        part, g = constraint_part(constraint, row_parts[-1].span.stop if row_parts else 0)
        row_parts.append(part)
        sides.append(g)

    # The extraction needs a column and a row to work on.
    variables = list(program.variables.values()) or [cp.Variable()]
    everything = cp.Problem(cp.Minimize(objective), [cp.Zero(g) for g in (*sides, *variables)])
    variables = list({x.id: x for x in (*variables, *everything.variables())}.values())
    column_parts: list[Part] = []
    for x in variables:
        column_parts.append(variable_part(x, column_parts[-1].span.stop if column_parts else 0))

    P, q, r, G, h = _coefficients(everything, objective, sides, variables)
    if any(part.spread is not None for part in column_parts):
        spread = _spreads(column_parts)
        P, q, G = spread.T @ P @ spread, spread.T @ q, G @ spread
    if any(part.spread is not None for part in row_parts):
        gather = _spreads(row_parts).T
        G, h = gather @ G, gather @ h
    cones = joined([part.cones for part in row_parts if part.cones])
    structure = ConeProgram(_tidy((P + P.T) / 2), q, r, _tidy(G), 0.0 - h, cones)
    # The reduction can turn a scalar into an array of one entry.
    rows = {
        name: replace(part, shape=constraint.shape) if part.spread is None else part
        for (name, constraint), part in zip(constraints.items(), row_parts, strict=False)
    }
    columns = dict(zip(program.variables, column_parts, strict=False))
    return ConeForm(
        program, constraints, _finite(structure, rows), columns, rows, tuple(row_parts[len(own) :])
    )


def _reduced(program: Program, constraints: list[Any]) -> tuple[Any, list[Any], list[Any]]:
    """A quadratic objective to minimise, the constraints with affine arguments, and the auxiliary ones."""
    objective = program.objective.expr if sense(program) > 0 else -program.objective.expr
    # Fresh copies, since one constraint object may stand under two names.
    copies = [type(c)(*(rewritten(arg, _evened) for arg in c.args), *c.get_data()[:-1]) for c in constraints]
    problem = cp.Problem(cp.Minimize(objective), copies)
    reduced, inverse = Dcp2Cone(quad_obj=True).apply(problem)
    by_id = {c.id: _in_three_dimensions(c) for c in reduced.constraints}
    own = [by_id.pop(inverse.cons_id_map[c.id]) for c in problem.constraints]
    known = {x.id for x in program.variables.values()}
    attributes = [c for x in reduced.variables() if x.id not in known for c in x.domain]
    return reduced.objective.expr, own, [*by_id.values(), *attributes]


def _evened(node: Any) -> Any:
    """quad_form with a diagonal near 1, since CVXPY drops the pivots that are small by comparison."""
    if not isinstance(node, QuadForm) or not node.args[1].is_constant() or node.args[0].ndim != 1:
        return node
    x, matrix = node.args
    P = matrix.value
    scales = np.exp2(np.round(np.log2(np.where(P.diagonal(), abs(P.diagonal()), 1.0)) / 2))
    even = sp.diags_array(1 / scales) @ P @ sp.diags_array(1 / scales)
    return QuadForm(cp.multiply(scales, x), type(matrix)(even))


def _in_three_dimensions(constraint: Any) -> Any:
    if isinstance(constraint, cp.PowConeND):
        return PowNDConversion.canonicalize(constraint, constraint.args)[0]
    return constraint


def _coefficients(
    problem: Any, objective: Any, sides: Sequence[Any], variables: Sequence[Any]
) -> tuple[Any, Array, float, Any, Array]:
    """P, q and r of the objective, and the G and h that give the sides as Gx + h."""
    layout = InverseData(problem)
    fast = problem._supports_cpp() and problem._max_ndim() <= 2
    extractor, n = CoeffExtractor(layout, None if fast else cp.SCIPY_CANON_BACKEND), layout.x_length
    order = np.concatenate([layout.var_offsets[x.id] + np.arange(x.size) for x in variables])
    place = np.append(np.argsort(order), n)

    def matrix(tensor: Any, height: int) -> Any:
        entries = sp.coo_array(tensor)
        columns, rows = np.divmod(entries.coords[0].astype(np.int64), height)
        return entries.data, rows, place[columns]

    P = sp.csr_array((n, n))
    if objective.is_affine():
        linear = extractor.affine(objective)
    else:
        halves, linear = extractor.quad_form(objective.copy())
        data, rows, columns = matrix(halves, n)
        P = sp.csr_array((2 * data, (place[rows], columns)), shape=(n, n))
    data, _, columns = matrix(linear, 1)
    q = np.bincount(columns, data, n + 1).astype(float)

    m = sum(g.size for g in sides)
    if not m:
        return P, q[:n], float(q[n]), sp.csr_array((0, n)), np.zeros(0)
    data, rows, columns = matrix(extractor.affine(list(sides)), m)
    own = columns < n
    G = sp.csr_array((data[own], (rows[own], columns[own])), shape=(m, n))
    return P, q[:n], float(q[n]), G, np.bincount(rows[~own], data[~own], m).astype(float)


def _spreads(parts: Sequence[Part]) -> Any:
    blocks = [sp.eye_array(p.span.stop - p.span.start) if p.spread is None else p.spread for p in parts]
    return sp.block_diag(blocks, format="csr")


def _tidy(matrix: Any) -> Any:
    matrix = sp.csr_array(matrix)
    matrix.eliminate_zeros()
    return matrix


def _finite(structure: ConeProgram, rows: Mapping[str, Part]) -> ConeProgram:
    """An infinite bound becomes 0·x ≤ 1. Any other number that is not finite is refused."""
    if not np.isfinite(np.r_[structure.P.data, structure.q, structure.r]).all():
        raise InputError("The objective holds a number that is NaN or infinite.")
    structure = structure.freed(structure.rows_of(Kind.NONNEGATIVE) & np.isposinf(structure.b))
    if not (finite := np.isfinite(structure.b + structure.A @ np.zeros(len(structure.q)))).all():
        name = label_at(rows, int(np.argmin(finite)))
        where = f"The constraint {name!r}" if name else "A function's argument"
        raise InputError(f"{where} holds a number that is NaN or infinite.")
    return structure
