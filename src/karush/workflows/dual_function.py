"""`Program.dual_function`: g(λ), the least value of the Lagrangian f + Σλᵢgᵢ over all x."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from karush.budget import Budget
from karush.data.parallel import serial_blas
from karush.errors import InputError, NoAnswerError
from karush.models.program_witnesses import find_witness
from karush.program.given import given_multipliers
from karush.program.named import Program, sense
from karush.program.parts import constraint_part
from karush.program.standard import ConeForm, cone_form
from karush.records import Array, ConePoint, Descent
from karush.solvers.tools import tools
from karush.structures.residuals import column_terms, residuals
from karush.tolerances import DEFAULT_TOL, TIE

_APPROACHED = 1e-7
"""An infimum that no x attains has no certificate. It is accepted with an absolute error below this."""


def dual_function(program: Program, multipliers: Mapping[str, Any] | None, named: Mapping[str, Any]) -> float:
    if not isinstance(multipliers, Mapping | None):
        raise InputError('Give the multipliers by name, such as dual_function({"budget": 2}).')
    form, given = cone_form(program), {**(multipliers or {}), **named}
    if missing := [name for name in program.constraints if name not in given]:
        raise InputError(f"The constraint {missing[0]!r} has no multiplier. Give one for each constraint.")
    with serial_blas(), np.errstate(all="ignore"):
        return sense(program) * least_lagrangian(form, given_multipliers(form, given, np.zeros(form.m)))


def least_lagrangian(form: ConeForm, z: Array) -> float:
    """As a minimisation. Outside the dual cones it is −∞ by convention, so that it is always a bound."""
    whole, everything = form.structure, np.r_[z, np.zeros(len(form.structure.b) - form.m)]
    if not residuals(whole, ConePoint(0 * whole.q, everything)).dual_feasibility.max(initial=0.0) <= TIE:
        return -math.inf
    relaxed = cone_form(_lagrangian(form, z))
    # A slope that is the rounding error of its terms is 0, or no multipliers in floats would bound an LP.
    q, sizes = relaxed.structure.q.copy(), column_terms(whole, ConePoint(0 * whole.q, everything))
    for name, part in relaxed.columns.items():
        q[part.span] *= abs(q[part.span]) > TIE * sizes[form.columns[name].span]
    relaxed = replace(relaxed, structure=replace(relaxed.structure, q=q))

    solvers = tools(Budget())
    point = solvers.minimise(relaxed.structure)
    found = residuals(relaxed.structure, point)
    if found.worst <= DEFAULT_TOL:
        return found.dual
    if witness := find_witness(relaxed, point, solvers):
        return -math.inf if isinstance(witness, Descent) else math.inf
    feasible = found.primal_feasibility.max(initial=0.0) <= _APPROACHED
    if point.x.any() and feasible and found.gap * found.scale <= _APPROACHED * max(1.0, found.scale):
        return found.dual
    raise NoAnswerError("The Lagrangian could not be minimised at these multipliers. It may be badly scaled.")


def _lagrangian(form: ConeForm, z: Array) -> Program:
    """Attributes such as `nonneg=True` stay with their variables, as part of the domain."""
    terms = [sense(form.program) * form.program.objective.expr]
    for name, constraint in form.program.constraints.items():
        multiplier = np.asarray(form.rows[name].read(z))
        g = constraint_part(constraint, 0)[1]
        if not g.is_affine():
            multiplier = np.maximum(multiplier, 0)
        if multiplier.all():
            terms.append(cp.sum(cp.multiply(multiplier, g)))
        elif len(used := np.flatnonzero(multiplier)):  # 0·g is 0, also for an infinite bound
            terms.append(multiplier.ravel()[used] @ cp.vec(g, order="C")[used])
    return Program(cp.Minimize(sum(terms)))
