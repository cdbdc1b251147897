"""The duality gap and the KKT conditions of a program.

A linear, quadratic or smooth program is judged in the user's own variables: ∇f + Σ λᵢ∇gᵢ = 0. At a kink, or
on the edge of a function's domain, no one gradient need pass that test, so the rest is judged through the
cone form. Either way, the objective and the constraints are also evaluated as the user wrote them.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from karush.data.space import probe
from karush.program.named import sense
from karush.program.standard import ConeForm, label_at
from karush.program.tangent import domain_margin, evaluated, is_smooth, tangent
from karush.records import Array, Certificate, Condition, ConePoint
from karush.structures.residuals import Residuals, column_sizes, residuals, row_sizes
from karush.tolerances import DEFAULT_TOL, NOISE

OWN_VARIABLES, CONE_FORM = "own variables", "cone form"

_NUDGE = 1e-8  # how an expression answers to this relative change of x tells the size of its terms


def certify(form: ConeForm, point: ConePoint) -> Certificate:
    found = residuals(form.structure, point)
    if not form.auxiliary_rows:
        return _certificate(form, _confirmed(form, point, found), OWN_VARIABLES)
    if is_smooth(form) and (own := _by_gradients(form, point)):
        # Multipliers that grow without bound show in the cone form's terms, where no gradient vanishes.
        own = replace(own, rounding=max(own.rounding, found.rounding * found.scale / (own.scale or 1.0)))
        on_edge = domain_margin(form, point.x)[0] <= DEFAULT_TOL * abs(point.x[: form.n]).max(initial=0.0)
        if own.worst <= DEFAULT_TOL or not on_edge:
            return _certificate(form, own, OWN_VARIABLES)
    return _certificate(form, _confirmed(form, point, found), CONE_FORM)


def _nudged(x: Array) -> Array:
    return x * (1 + _NUDGE * (4 * probe(len(x)) - 6))


def _by_gradients(form: ConeForm, point: ConePoint) -> Residuals | None:
    here, near = tangent(form, point.x), tangent(form, _nudged(point.x))
    if here is None or near is None:
        return None
    x, z = point.x[: form.n], point.z[: form.m]
    # Terms cancel inside a gradient too: those that the cone form spells out, and those that move with x.
    moved = abs(near.q - here.q + (near.A - here.A).T @ z) / _NUDGE
    return residuals(here, ConePoint(x, z), column_sizes(form.structure, point)[: form.n] + moved)


def _confirmed(form: ConeForm, point: ConePoint, found: Residuals) -> Residuals:
    """The residuals of the cone form, raised where the user's own expressions disagree with it."""
    (f, g), (f_near, g_near) = evaluated(form, point.x), evaluated(form, _nudged(point.x))
    # What is not finite lies outside a domain, and the cone form has measured by how much.
    moved = np.nan_to_num(abs(g_near - g), posinf=0.0) / _NUDGE
    violation = np.nan_to_num(
        np.where(form.structure.equations[: form.m], abs(g), np.maximum(g, 0)), posinf=0.0
    )
    sizes = row_sizes(form.structure, point.x)[: form.m] + moved
    feasibility = found.primal_feasibility.copy()
    feasibility[: form.m] = np.maximum(feasibility[: form.m], violation / np.where(sizes > 0, sizes, 1.0))
    if not np.isfinite(f) or abs(f - found.primal) <= NOISE * abs(f_near - f) / _NUDGE:
        return replace(found, primal_feasibility=feasibility)
    gap = found.gap + abs(f - found.primal) / (found.scale or 1.0)
    return replace(found, primal=f, gap=gap, primal_feasibility=feasibility)


def _certificate(form: ConeForm, found: Residuals, method: str) -> Certificate:
    def worst(name: str, formula: str) -> Condition:
        entries = getattr(found, name)
        if not entries.any():
            return Condition(name, formula, 0.0)
        position = int(np.argmax(entries))
        if name == "stationarity":
            return Condition(name, formula, float(entries[position]), column=label_at(form.columns, position))
        return Condition(name, formula, float(entries[position]), constraint=label_at(form.rows, position))

    sign, plain = sense(form.program), method == OWN_VARIABLES
    conditions = (
        Condition("gap", "(P − D)/P = 0", found.gap),
        worst(
            "stationarity", f"{'−' * (sign < 0)}∇f + Σλᵢ∇gᵢ = 0" if plain else "x minimises the Lagrangian"
        ),
        worst("primal_feasibility", "gᵢ(x) ≤ 0, or = 0 for an equation"),
        worst("dual_feasibility", "λᵢ ≥ 0 for an inequality" if plain else "each λᵢ is in its dual cone"),
        worst("complementary_slackness", "λᵢgᵢ(x) = 0"),
        Condition("rounding", "float64 resolves the gap", found.rounding),
    )
    return Certificate(
        sign * found.primal + 0.0,
        sign * found.dual + 0.0,
        conditions,
        floor=found.scale,
        maximised=sign < 0,
        method=method,
    )
