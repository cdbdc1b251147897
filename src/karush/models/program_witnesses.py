"""Why a program has no optimum.

Solvers only propose the rays here. Each is checked on the program's own coefficients.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import lsqr

from karush.models.feasible_points import denoised, feasible_point
from karush.models.program_certificate import violations
from karush.program.named import sense
from karush.program.standard import ConeForm
from karush.program.tangent import objective_at
from karush.records import Array, ConePoint, Conflict, Descent
from karush.structures import ConeProgram, Tools, rays
from karush.structures.residuals import (
    cone_residual,
    descent_residual,
    infeasibility_residual,
)
from karush.tolerances import NOISE, WITNESS

CONFLICT_REMEDY = "Loosen or drop one of the constraints that conflict."

MOST_SPARED = 30
"""A conflict of up to this many named constraints is tried without each of them in turn."""

_DEEPEST_NESTING = 4  # of functions such as log and sqrt, in an objective that improves ever more slowly
_CURVED_WITNESS = 1e-14  # stricter, since a miss of ε at a curved boundary hides a turn of √ε
_FAR, _ROUGHLY = 1e12, 1e-6  # how far along a ray the user's own expressions are tried, and to what share


def find_witness(form: ConeForm, failed: ConePoint | None, tools: Tools) -> Conflict | Descent | None:
    program = form.structure
    if (start := feasible_point(form, tools)) is not None:
        return _descent(form, start, tools)
    z = _farkas(program, tools)
    if z is None and failed is not None:
        z = _ray(program, failed.z, infeasibility_residual)
    return None if z is None else _conflict(form, _spared(form, z, tools))


def _ray(
    program: ConeProgram, proposal: Array, residual: Callable[[ConeProgram, Array], float]
) -> Array | None:
    """The sparsest version of the proposal that passes, since a solver leaves noise in place of zeros."""
    allowed = WITNESS if program.polyhedral else _CURVED_WITNESS
    return next((v for v in denoised(proposal) if residual(program, v) <= allowed), None)


# Infeasible programs


def _farkas(program: ConeProgram, tools: Tools) -> Array | None:
    z = rays.ray_of_elastic(program, tools.minimise(rays.elastic(program)).z)
    versions = (_ray(program, _projected(program, each), infeasibility_residual) for each in denoised(z))
    return next((each for each in versions if each is not None), None)


def _projected(program: ConeProgram, z: Array) -> Array:
    """z with the least relative change that makes Aᵀz = 0. Polishing leaves a ray on a cone's edge alone."""
    if program.polyhedral or not z.any():
        return z
    terms = program.magnitudes.AT @ abs(z)
    weights = 1 / np.where(terms > 0, terms, 1.0)
    M = sp.diags_array(weights) @ program.A.T @ sp.diags_array(z)
    return z * (1 - lsqr(M, M @ np.ones(len(z)), atol=NOISE, btol=NOISE)[0])


def _spared(form: ConeForm, z: Array, tools: Tools) -> Array:
    """A ray on fewer named constraints, until none can be left out."""
    involved = [part.span for part in form.rows.values() if z[part.span].any()]
    for spared in involved if 1 < len(involved) <= MOST_SPARED else ():
        if not z[spared].any():
            continue
        kept = np.arange(len(z)) >= form.m
        for span in involved:
            kept[span] = span != spared and z[span].any()
        if (smaller := _farkas(form.structure.only(kept), tools)) is not None:
            z = np.zeros(len(z))
            z[kept] = smaller
    return z


def _conflict(form: ConeForm, z: Array) -> Conflict:
    z = z / (abs(z[: form.m]).max(initial=0.0) or abs(z).max())
    names = tuple(name for name, part in form.rows.items() if z[part.span].any())
    return Conflict(
        ray=form.multipliers(z),
        constraints=names,
        excess=-float(form.structure.b @ z),
        residual=infeasibility_residual(form.structure, z),
        remedy=CONFLICT_REMEDY
        if names
        else "No point lies in the domains of all the functions. Look at the arguments of log and the like.",
    )


# Unbounded programs


def _descent(form: ConeForm, start: Array, tools: Tools) -> Descent | None:
    """A ray of steady descent, or else one that gives log t or √t the room to grow without bound."""
    recession = rays.recession(form.structure)
    kept = np.ones(len(recession.opened), dtype=bool)
    leads: list[Array] = []
    for _ in range(_DEEPEST_NESTING):
        directions = recession.program.only(kept)
        if (d := _steepest(directions, tools)) is not None:
            holds = _holds_far_along(form, start, [*leads, d][0])
            return _described(form, start, [*leads, d], descent_residual(directions, d)) if holds else None
        growth = np.flatnonzero(np.isin(np.flatnonzero(kept), recession.growth))
        if not len(growth) or (d := widest_direction(directions, growth, tools)) is None:
            return None
        grown = recession.growth[recession.program.A[recession.growth] @ d < -0.5]
        if not kept[grown].any():
            return None
        leads.append(d)
        kept &= ~np.isin(recession.opened, grown)
    return None


def _holds_far_along(form: ConeForm, start: Array, d: Array) -> bool:
    """The cone form may have lost a faint curvature, which the user's own expressions still have."""
    far = start + _FAR * max(abs(start).max(), 1.0) * d / (abs(d[: form.n]).max(initial=0.0) or 1.0)
    is_worse = objective_at(form, far) > objective_at(form, start) + _ROUGHLY * abs(form.structure.q) @ abs(
        far
    )
    return not is_worse and violations(form, far).max(initial=0.0) <= _ROUGHLY


def _steepest(directions: ConeProgram, tools: Tools) -> Array | None:
    return _ray(directions, tools.minimise(rays.steepest(directions)).x, descent_residual)


def widest_direction(directions: ConeProgram, growth: Array, tools: Tools) -> Array | None:
    """A checked direction that does not raise the objective, and takes some of the `growth` rows to 1."""

    def residual(program: ConeProgram, d: Array) -> float:
        level = program.q @ d <= WITNESS * (abs(program.q) @ abs(d))
        return cone_residual(program, d) if level and (program.A[growth] @ d).min() < -0.5 else np.inf

    return _ray(directions, tools.minimise(rays.widest(directions, growth)).x[: len(directions.q)], residual)


def descent_remedy(moving: list[str]) -> str:
    return f"A constraint may be missing, or point the wrong way: nothing stops {', '.join(moving[:8])}."


def _described(form: ConeForm, start: Array, steps: list[Array], residual: float) -> Descent:
    """Of several steps, each is taken far less far than the one before."""
    ray, *bends = (d / (abs(d[: form.n]).max(initial=0.0) or 1.0) for d in steps)
    moving = [name for name, part in form.columns.items() if ray[part.span].any()]
    descent = Descent(
        point=form.values(start),
        ray=form.values(ray),
        slope=sense(form.program) * float(form.structure.q @ ray),
        bends=(),
        residual=residual,
        infimum=-sense(form.program) * np.inf,
        remedy=descent_remedy(moving),
    )
    if not bends:
        return descent
    return replace(descent, slope=0.0, bends=tuple(form.values(d) for d in bends if d[: form.n].any()))
