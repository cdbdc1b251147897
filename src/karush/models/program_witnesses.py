"""Why a program has no optimum, and whether it has a strictly feasible point.

Solvers only propose the rays and points here. Each is checked on the program's own coefficients.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from karush.program.named import sense
from karush.program.standard import ConeForm
from karush.records import Array, ConePoint, Conflict, Descent
from karush.structures import ConeProgram, Tools, rays
from karush.structures.residuals import (
    cone_residual,
    descent_residual,
    infeasibility_residual,
    residuals,
    row_sizes,
)
from karush.tolerances import DEFAULT_TOL, NOISE, WITNESS

MOST_SPARED = 30
"""A conflict of up to this many named constraints is tried without each of them in turn."""

_DEEPEST_NESTING = 4  # of functions such as log and sqrt, in an objective that improves ever more slowly
_BEYOND_DOUBT = 1e3  # times the miss in the linear constraints, which could buy a little depth


def find_witness(form: ConeForm, failed: ConePoint | None, tools: Tools) -> Conflict | Descent | None:
    program = form.structure
    nearest = tools.minimise(rays.nearest_feasible(program)).x
    start = _first(
        nearest, lambda x: residuals(program, ConePoint(x, 0 * program.b)).primal_feasibility.max(initial=0)
    )
    if start is not None:
        return _descent(form, start, tools)
    z = _farkas(program, tools)
    if z is None and failed is not None:
        z = _first(failed.z, lambda z: infeasibility_residual(program, z))
    return None if z is None else _conflict(form, _spared(form, z, tools))


def strictly_feasible(program: ConeProgram, tools: Tools) -> bool:
    """Slater's condition in its refined form: linear constraints need not hold strictly."""
    x = tools.minimise(rays.deepest(program)).x[:-1]
    s, sizes, slopes = program.b - program.A @ x, row_sizes(program, x), program.magnitudes.of_rows
    linear, curved = (
        [cones for cones in program.cones if cones.polyhedral == flag] for flag in (True, False)
    )
    misses = [k.outside(k.of(s / np.where(slopes > 0, slopes, 1.0))).max() for k in linear]
    doubt = _BEYOND_DOUBT * max(misses, default=0.0) * slopes + NOISE * sizes
    return all((k.depth(k.of(s)) > k.of(doubt).max(axis=1)).all() for k in curved)


def _first(proposal: Array, residual: Callable[[Array], float]) -> Array | None:
    """The sparsest version of the proposal that passes, since a solver leaves noise in place of zeros."""
    return next((v for v in _versions(proposal) if residual(v) <= DEFAULT_TOL), None)


def _versions(proposal: Array) -> Iterator[Array]:
    for share in (1e-4, 1e-8, 1e-12, 0.0):
        yield np.where(abs(proposal) > share * abs(proposal).max(initial=0.0), proposal, 0.0)


# Infeasible programs


def _farkas(program: ConeProgram, tools: Tools) -> Array | None:
    z = rays.ray_of_elastic(program, tools.minimise(rays.elastic(program)).z)
    return _first(z, lambda z: infeasibility_residual(program, z))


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
        remedy="Loosen or drop one of the constraints that conflict."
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
            return _described(form, start, [*leads, d], descent_residual(directions, d))
        growth = np.flatnonzero(np.isin(np.flatnonzero(kept), recession.growth))
        if not len(growth) or (d := _widest(directions, growth, tools)) is None:
            return None
        grown = recession.growth[recession.program.A[recession.growth] @ d < -0.5]
        if not kept[grown].any():
            return None
        leads.append(d)
        kept &= ~np.isin(recession.opened, grown)
    return None


def _steepest(directions: ConeProgram, tools: Tools) -> Array | None:
    return _first(tools.minimise(rays.steepest(directions)).x, lambda d: descent_residual(directions, d))


def _widest(directions: ConeProgram, growth: Array, tools: Tools) -> Array | None:
    q = directions.q
    level = (
        d
        for d in _versions(tools.minimise(rays.widest(directions, growth)).x[: len(q)])
        if q @ d <= WITNESS * (abs(q) @ abs(d))
    )
    return next(
        (
            d
            for d in level
            if cone_residual(directions, d) <= WITNESS and (directions.A[growth] @ d).min() < -0.5
        ),
        None,
    )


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
        remedy=f"A constraint may be missing, or point the wrong way: nothing stops {', '.join(moving[:8])}.",
    )
    if not bends:
        return descent
    return replace(descent, slope=0.0, bends=tuple(form.values(d) for d in bends if d[: form.n].any()))
