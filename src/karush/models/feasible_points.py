"""A checked feasible point of a program, and a strictly feasible one for Slater's condition."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from karush.program.standard import ConeForm
from karush.program.tangent import domain_margin, is_smooth, sides_at, tangent
from karush.records import Array, ConePoint
from karush.structures import Tools, rays
from karush.structures.residuals import residuals, row_terms
from karush.tolerances import DEFAULT_TOL, NOISE, TIE

_NOISE_LEVELS = (1e-4, 1e-8, 1e-12, 0.0)  # of the largest entry, from a rough solver's to none
_CLEARLY = 1e-6  # room that no rounding error in the linear constraints could have bought
_STEP = 1e-4  # the share of room to aim for; its square must stay below the room asked for
_BEYOND_DOUBT = 1e3  # times a solver's miss in the linear constraints, which could buy a little depth


def denoised(proposal: Array) -> Iterator[Array]:
    """Versions of the proposal, the sparsest first, since a solver leaves noise in place of zeros."""
    for share in _NOISE_LEVELS:
        yield np.where(abs(proposal) > share * abs(proposal).max(initial=0.0), proposal, 0.0)


def feasible_point(form: ConeForm, tools: Tools) -> Array | None:
    """Within tol will not do for curved constraints: exp(x) ≤ 0 is within any tol of holding."""
    program = form.structure
    for x in denoised(tools.minimise(rays.nearest_feasible(program)).x):
        if residuals(program, ConePoint(x, 0 * program.b)).primal_feasibility.max(initial=0) <= DEFAULT_TOL:
            holds = program.polyhedral or _holds_as_written(form, x, 0.0)
            return x if holds else strictly_feasible_point(form, None, tools)
    return None


def needs_interior(form: ConeForm) -> bool:
    """With linear constraints alone, and functions that are defined everywhere, multipliers always exist."""
    if form.structure.polyhedral:
        return False
    return form.has_cones or not _linear(form).all() or domain_margin(form, form.structure.q)[1] is not None


def strictly_feasible_point(form: ConeForm, hint: Array | None, tools: Tools) -> Array | None:
    """Slater's condition in its refined form: linear constraints need not hold strictly."""
    for near in _near(form, hint, tools) if hint is not None else ():
        if _holds_as_written(form, near, _CLEARLY):
            return near
    program = form.structure
    x = tools.minimise(rays.deepest(program)).x[:-1]
    s, sizes, slopes = program.b - program.A @ x, row_terms(program, x), program.magnitudes.of_rows
    misses = [
        k.outside(k.of(s / np.where(slopes > 0, slopes, 1.0))).max() for k in program.cones if k.polyhedral
    ]
    doubt = _BEYOND_DOUBT * max(misses, default=0.0) * slopes + NOISE * sizes
    is_deep = all(
        (k.depth(k.of(s)) > k.of(doubt).max(axis=1)).all() for k in program.cones if not k.polyhedral
    )
    return x if is_deep or _holds_as_written(form, x, _CLEARLY) else None


def _near(form: ConeForm, x: Array, tools: Tools) -> Iterator[Array]:
    """x, and a short step from it against the gradients of the curved constraints."""
    yield x
    if is_smooth(form) and (near := tangent(form, x)):
        own, inward = x[: form.n], _STEP * row_terms(form.structure, x)[: form.m] * ~_linear(form)
        step = tools.minimise(rays.nearest_feasible(replace(near, b=near.b - near.A @ own - inward))).x
        yield np.r_[own + step, x[form.n :]]


def _holds_as_written(form: ConeForm, x: Array, room: float) -> bool:
    """Do the user's own expressions hold, the curved ones and the domains with this share to spare?"""
    g, sizes = sides_at(form, x), row_terms(form.structure, x)[: form.m]
    curved = g < -room * sizes if room else g <= 0
    held = np.where(
        _linear(form), np.where(form.structure.equations[: form.m], abs(g), g) <= TIE * sizes, curved
    )
    inside = domain_margin(form, x)[0] > room * abs(x[: form.n]).max(initial=0.0)
    return bool(held.all() and inside and not form.has_cones)


def _linear(form: ConeForm) -> Array:
    """Which of the user's rows have no auxiliary variable."""
    return np.diff(form.structure.A[: form.m, form.n :].indptr) == 0
