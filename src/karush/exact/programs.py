"""A linear or quadratic program in fractions, and its answer in the user's names."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from karush.budget import Budget
from karush.errors import InputError
from karush.exact import limits, verification
from karush.exact.answer import Answer
from karush.exact.quadratic import Proposal, farkas_ray, propose
from karush.models.general import GeneralProgram
from karush.models.program_findings import constraint_columns, price_reading
from karush.models.program_witnesses import CONFLICT_REMEDY, descent_remedy
from karush.program.given import given_multipliers, given_values
from karush.program.named import Program, all_constraints, constraint_function, sense
from karush.program.polynomial import named_size, rational_form
from karush.program.rational import as_floats
from karush.program.terms import Walk
from karush.records import Array, ConePoint, Conflict, ConstraintFinding, Descent, Evidence, Findings, Status

_WORTH_STARTING_FROM = 1e-6
"""A float answer further off than this may point at the wrong constraints, so a fresh one is made."""


class RationalProgram:
    """Making one raises `InputError` unless exact answers apply."""

    def __init__(self, program: Program) -> None:
        self.program, self.constraints = program, all_constraints(program)
        limits.require_readable(program)
        self.qp = rational_form(program)
        limits.require_small(self.qp)
        if not verification.is_semidefinite(self.qp.P):
            raise InputError(
                "In fractions the objective is not convex, though it is within rounding error: its matrix "
                "has a slightly negative eigenvalue. Write it with sum_squares, or give it exact entries."
            )

    def solve(self, start: tuple[Any, ...] | None, witness: Any, budget: Budget) -> Answer:
        """`start` holds values and multipliers from floats. Like their `witness`, it is only a hint."""
        qp, found = self.qp, self._proposal(start, witness, budget)
        x, z, d = found.x, found.z, found.direction
        if x is not None and z is not None and verification.is_optimal(qp, x, z):
            return self._optimum(x, z)
        if x is None and z is not None and verification.proves_infeasible(qp, z):
            return Answer(Status.INFEASIBLE, witness=self._conflict(z))
        if x is not None and d is not None and verification.proves_unbounded(qp, x, d):
            return Answer(Status.UNBOUNDED, witness=self._descent(x, d))
        return Answer(Status.UNCERTIFIED)

    def in_dual_form(self, answer: Answer, budget: Budget) -> Answer:
        """A derived dual may hold rounded numbers. Its own answer counts if it has the very same optimum."""
        with suppress(InputError):
            dual = RationalProgram(self.program.dual()).solve(None, None, budget)
            if dual.objective == answer.objective:
                return replace(answer, values=dual.values, multipliers=dual.multipliers)
        return replace(answer, values=answer.multipliers, multipliers={})

    def _proposal(self, start: tuple[Any, ...] | None, witness: Any, budget: Budget) -> Proposal:
        qp, guess = self.qp, None
        if isinstance(witness, Conflict):  # it has been cut down to few constraints
            involved = np.arange(len(qp.b)) >= named_size(qp.rows)
            for name in witness.constraints:
                involved[qp.rows[name]] = True
            if (z := farkas_ray(qp, np.flatnonzero(involved), budget)) is not None:
                return Proposal(z=z)
        if start and not qp.auxiliary:
            guess = ConePoint(_joined(qp.columns, start[0]), _joined(qp.rows, start[1]))
        return propose(qp, guess, budget)

    def _values(self, x: Array) -> dict[str, Any]:
        return _split(x, self.qp.columns, self.program.variables)

    def _multipliers(self, z: Array) -> dict[str, Any]:
        return _split(z, self.qp.rows, self.constraints)

    def _optimum(self, x: Array, z: Array) -> Answer:
        values, multipliers, sign = self._values(x), self._multipliers(z), sense(self.program)
        # A slack comes from the constraint itself, since an auxiliary variable may have room of its own.
        walk, constraints = Walk.at(self.program.variables, values), []
        for name, constraint in self.constraints.items():
            slack, (side, factor) = -walk(constraint_function(constraint)), price_reading(constraint)
            price = factor * sign * multipliers[name]
            constraints.append(ConstraintFinding(name, multipliers[name], slack, slack == 0, price, side))
        values |= {name: walk(expression)[()] for name, expression in self.program._eliminated.items()}
        findings = Findings(constraints=tuple(constraints), columns=constraint_columns(constraints))
        return Answer(
            Status.OPTIMAL, sign * verification.objective(self.qp, x), findings, values, multipliers
        )

    def _conflict(self, z: Array) -> Conflict:
        z = z / abs(z[: named_size(self.qp.rows)]).max()
        names = tuple(name for name, rows in self.qp.rows.items() if z[rows].any())
        return Conflict(self._multipliers(z), names, -(self.qp.b @ z), 0.0, CONFLICT_REMEDY)

    def _descent(self, x: Array, d: Array) -> Descent:
        d, sign = d / abs(d[: named_size(self.qp.columns)]).max(), sense(self.program)
        moving = [name for name, columns in self.qp.columns.items() if d[columns].any()]
        remedy = descent_remedy(moving)
        return Descent(
            self._values(x), self._values(d), sign * (self.qp.q @ d), (), 0.0, -sign * math.inf, remedy
        )


class RationalGeneral:
    """A user's own program."""

    def __init__(self, model: GeneralProgram) -> None:
        self.model, self.rational = model, RationalProgram(model.program)

    def solve(self, form: str, fit: Evidence | None, witness: Any, budget: Budget) -> Answer:
        point = fit.point if fit else None
        answer = self.rational.solve(usable_start(self.model, point, fit), witness, budget)
        if answer.status != Status.OPTIMAL:
            return answer
        answer = replace(answer, point=rounded_point(self.model, answer.values, answer.multipliers, point))
        return answer if form == "primal" else self.rational.in_dual_form(answer, budget)


def usable_start(model: GeneralProgram, point: Any, fit: Evidence | None) -> tuple[Any, ...] | None:
    return model.numbers(point) if fit and fit.certificate.holds(_WORTH_STARTING_FROM) else None


def rounded_point(
    model: GeneralProgram, values: Mapping[str, Any], multipliers: Mapping[str, Any], found: ConePoint | None
) -> ConePoint:
    """The point in the cone form, whose auxiliary entries stay as the float solver `found` them."""
    form, found = model.form, found or model.structure.origin()
    values, multipliers = (
        {name: np.nan_to_num(as_floats(value)) for name, value in named.items()}
        for named in (values, multipliers)
    )
    return ConePoint(given_values(form, values, found.x), given_multipliers(form, multipliers, found.z))


def _split(vector: Array, places: Mapping[str, slice], shaped: Mapping[str, Any]) -> dict[str, Any]:
    return {name: vector[place].reshape(shaped[name].shape, order="F")[()] for name, place in places.items()}


def _joined(places: Mapping[str, slice], named: Mapping[str, Any]) -> Array:
    return np.concatenate([np.zeros(0), *(np.ravel(named[name], order="F") for name in places)])
