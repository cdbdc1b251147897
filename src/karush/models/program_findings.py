"""What a solution says about each constraint: its slack, whether it binds, and its shadow price."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.linalg

from karush.program.named import sense
from karush.program.standard import ConeForm
from karush.program.tangent import sides_at
from karush.records import Array, ConePoint, ConstraintFinding, entry_names
from karush.structures import Tools, rays
from karush.structures.cones import Kind
from karush.structures.residuals import row_terms
from karush.tolerances import RANK, TIE

MOST_RANKED = 500
"""With more binding rows or columns than this, whether the multipliers are unique is not decided."""

_MOVES = 1e-9  # an entry of an orthonormal basis below this is taken for zero


def constraint_findings(form: ConeForm, point: ConePoint, accuracy: float) -> tuple[ConstraintFinding, ...]:
    """A constraint binds if its slack is within `accuracy` of its terms."""
    program, found = form.structure, []
    s, g = program.b - program.A @ point.x, sides_at(form, point.x)
    near = max(accuracy, TIE) * row_terms(program, point.x)
    for name, part in form.rows.items():
        cones, multiplier = part.cones, part.read(point.z)
        assert cones is not None
        if not cones.polyhedral:
            depth = cones.depth(cones.of(s))
            binding = depth <= cones.of(near).max(axis=1)
            found.append(
                ConstraintFinding(name, multiplier, _shaped(np.where(binding, 0.0, depth)), _shaped(binding))
            )
            continue
        slack, tight = np.zeros(form.m), np.zeros(form.m, dtype=bool)
        slack[part.span] = np.where(np.isnan(g[part.span]), s[part.span], -g[part.span])
        tight[part.span] = abs(slack[part.span]) <= near[part.span]
        slack[tight] = 0.0
        side, sign = price_reading(form.constraints[name])
        binding = np.asarray(part.read(tight), dtype=bool)[()]
        price = sign * sense(form.program) * multiplier + 0.0
        found.append(
            ConstraintFinding(
                name, multiplier, part.read(slack), binding if part.shape else bool(binding), price, side
            )
        )
    return tuple(found)


def price_reading(constraint: Any) -> tuple[str, int]:
    """The side that is priced, and the sign that makes the multiplier its price in a minimisation.

    It is the side without variables. CVXPY does not record whether a <= b or b >= a was written, so failing
    that it is the greater side, or in an equation the right one.
    """
    if len(constraint.args) == 1:
        return "constant side", 1 if isinstance(constraint, cp.NonNeg) else -1
    left, right = (not side.variables() for side in constraint.args)
    if left or right:
        return "constant side", -1 if right else 1
    return "right side" if isinstance(constraint, cp.constraints.Equality) else "greater side", -1


def _shaped(values: Array) -> Any:
    return values.item() if len(values) == 1 else values


def constraint_columns(constraints: Iterable[ConstraintFinding]) -> dict[str, Array]:
    """One line for each entry of a constraint. A cone has one line, and the size of its multiplier."""
    lines: list[tuple[Any, ...]] = []
    for each in constraints:
        multipliers, prices = each.multiplier, each.shadow_price
        if prices is None:
            multipliers = np.linalg.norm(np.reshape(multipliers, (np.size(each.slack), -1)), axis=1)
            prices = np.full(len(multipliers), np.nan)
        columns = map(np.ravel, (each.slack, each.binding, multipliers, prices))
        lines += zip(entry_names(each.name, np.shape(each.slack)), *columns, strict=True)
    headings = ("constraint", "slack", "binding", "multiplier", "shadow_price")
    return {heading: np.array([line[k] for line in lines]) for k, heading in enumerate(headings)}


def entry_columns(index: str, **tables: Mapping[str, Any]) -> dict[str, Array]:
    """Arrays by name as a table, with one line for each entry and one column for each of `tables`."""
    first = next(iter(tables.values()))
    names = [entry for name, value in first.items() for entry in entry_names(name, np.shape(value))]
    columns = {
        key: np.array([v for each in table.values() for v in np.ravel(each)]) for key, table in tables.items()
    }
    return {index: np.array(names), **columns}


def multipliers_unique(form: ConeForm, point: ConePoint, tools: Tools) -> bool | None:
    """Is there no change v of the user's multipliers with Aᵀv = 0, on binding rows, that keeps z + v ≥ 0?"""
    program = form.structure
    tight = program.equations | (abs(program.b - program.A @ point.x) <= TIE * row_terms(program, point.x))
    if not program.polyhedral or max(tight.sum(), len(program.q)) > MOST_RANKED:
        return None
    A = program.A[tight].toarray()
    for axis in (1, 0):
        sizes = abs(A).max(axis=axis, keepdims=True, initial=0.0)
        A /= np.where(sizes > 0, sizes, 1.0)
    own, idle = np.flatnonzero(tight) < form.m, (~program.equations & (point.z <= 0))[tight]
    if abs(scipy.linalg.null_space(A[~idle].T, RANK)[own[~idle]]).max(initial=0.0) > _MOVES:
        return False
    moves = scipy.linalg.null_space(A.T, RANK)
    moves[abs(moves) < _MOVES] = 0.0
    if not moves[idle].any():
        return True
    # A multiplier at 0 can only rise.
    rising = rays.linear(np.zeros(moves.shape[1]), (-moves[idle], np.zeros(idle.sum()), Kind.NONNEGATIVE))
    v = moves @ tools.minimise(rays.widest(rising, np.arange(idle.sum()))).x[: moves.shape[1]]
    return not (v[idle].max() > 0.5 and abs(v[own]).max(initial=0.0) > _MOVES)
