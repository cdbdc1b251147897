"""`check` for a program: the user's values and multipliers, completed to a point of the cone form."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from karush.budget import Budget
from karush.checks import Check
from karush.errors import NoAnswerError
from karush.models.general import GeneralProgram
from karush.program.expressions import shown
from karush.program.given import given_multipliers, given_values
from karush.program.named import sense
from karush.program.standard import ConeForm
from karush.program.tangent import domain_margin, objective_at, sides_at
from karush.records import Array, Certificate, ConePoint, Status
from karush.solvers.tools import tools
from karush.structures import ConeProgram, Tools
from karush.structures.residuals import residuals
from karush.tolerances import NOISE
from karush.workflows.dual_function import least_lagrangian
from karush.workflows.solving import solve


def check_program(
    general: GeneralProgram,
    values: Mapping[str, Any],
    multipliers: Mapping[str, Any],
    tol: float,
    time_limit: Any,
) -> Check:
    """What is not given is borrowed from the optimum, since any optimal λ certifies any optimal x."""
    form, origin = general.form, general.structure.origin()
    given_values(form, values, origin.x)  # a malformed answer is refused before the solve
    given_multipliers(form, multipliers, origin.z)
    solution = solve(general, time_limit=time_limit)
    best = solution._evidence.point if solution._evidence and solution.status == Status.OPTIMAL else origin
    solvers = tools(Budget().within(time_limit))
    x, z = given_values(form, values, best.x), given_multipliers(form, multipliers, best.z)
    if values and not general.certify(ConePoint(x, best.z)).certificate.holds(tol):
        x = completed_values(form, values, solvers)
    if multipliers and form.auxiliary_rows:
        z = _completed_multipliers(form, ConePoint(x, z), solvers)
    certificate = general.certify(ConePoint(x, z)).certificate

    objective, notes = sense(form.program) * objective_at(form, x), []
    margin, condition = domain_margin(form, x)
    if margin < -NOISE * max(abs(x).max(), 1.0):
        certificate, objective = _outside_domain(certificate, -margin), np.nan
        notes.append(f"The point is outside the domain of a function, which needs {shown(condition)}.")
    if not values:
        objective = _dual_value(form, z)
    if failures := certificate.failures(tol):
        notes += _remarks(form, certificate, ConePoint(x, z), tol)
        if borrowed := [name for name in form.program.constraints if name not in multipliers]:
            which = "no multipliers" if not multipliers else f"no multiplier for {', '.join(borrowed[:8])}"
            notes.append(
                f"You gave {which}, so the conditions use {'0' if best is origin else 'the optimal ones'}."
            )
    if solution.witness:
        notes.append(f"No answer is optimal here ({solution.status}). {solution.witness.remedy}")
    elif best is origin:
        notes.append(f"The optimum to compare with could not be certified. {solution.advice}")
    optimum = None if best is origin else solution.objective
    is_zero = solution.certificate is None or solution.certificate.scale > abs(optimum or 0.0)
    return Check(
        optimal=not failures and not solution.witness,
        given=(*values, *["multipliers"] * bool(multipliers)),
        objective=objective,
        margin=None,
        certificate=certificate,
        failures=failures,
        status=solution.status,
        optimum=optimum,
        excess=abs(objective / optimum - 1) if optimum and not is_zero and np.isfinite(objective) else None,
        distance=None,
        notes=tuple(notes),
    )


def completed_values(form: ConeForm, values: Mapping[str, Any], solvers: Tools) -> Array:
    """The other variables at their best, and each auxiliary one at the value of its function."""
    whole = form.structure
    x, free = given_values(form, values, 0 * whole.q), np.ones(len(whole.q), dtype=bool)
    for name in values.keys() & form.columns.keys():
        free[form.columns[name].span] = False
    if not free.any():
        return x
    # A constraint on given variables alone is judged, not enforced. Its g is pushed down like the objective.
    kept = np.ones(len(whole.b), dtype=bool)
    for name, constraint in form.constraints.items():
        kept[form.rows[name].span] = any(variable.name() not in values for variable in constraint.variables())
    q = whole.q + whole.P @ x + whole.A.T @ ~kept
    rows = replace(whole, b=whole.b - whole.A @ x).only(kept)
    x[free] = solvers.minimise(
        ConeProgram(whole.P[free][:, free], q[free], 0.0, rows.A[:, free], rows.b, rows.cones)
    ).x
    return x


def _completed_multipliers(form: ConeForm, point: ConePoint, solvers: Tools) -> Array:
    """The auxiliary multipliers are those of the Lagrangian: at its least value, or else at the given x."""
    whole, m, n = form.structure, form.m, form.n
    relaxed = replace(whole.only(np.arange(len(whole.b)) >= m), q=whole.q + whole.A[:m].T @ point.z[:m])
    own = np.r_[point.x[:n], np.zeros(len(whole.q) - n)]
    at_x = ConeProgram(
        relaxed.P[n:, n:], relaxed.q[n:], 0.0, relaxed.A[:, n:], relaxed.b - relaxed.A @ own, relaxed.cones
    )
    candidates = [point.z] + [np.r_[point.z[:m], solvers.minimise(each).z] for each in (relaxed, at_x)]
    return min(candidates, key=lambda z: residuals(whole, ConePoint(point.x, z)).worst)


def _dual_value(form: ConeForm, z: Array) -> float:
    try:
        return sense(form.program) * least_lagrangian(form, z[: form.m])
    except NoAnswerError:
        return np.nan


def _outside_domain(certificate: Certificate, distance: float) -> Certificate:
    failed = replace(
        certificate["primal_feasibility"],
        formula="x is in the domain",
        residual=max(distance, 1.0),
        constraint=None,
    )
    return replace(
        certificate,
        conditions=tuple(failed if each.name == failed.name else each for each in certificate.conditions),
    )


def _remarks(form: ConeForm, certificate: Certificate, point: ConePoint, tol: float) -> list[str]:
    """The numbers of the constraints at which a condition fails."""
    g, places = sides_at(form, point.x), {each.constraint for each in certificate.failures(tol)}
    named = {name: part for name, part in form.rows.items() if part.cones and part.cones.polyhedral}
    involved = [
        (name, part) for name, part in named.items() if any(str(each).startswith(name) for each in places)
    ]
    labels = {
        label: k
        for name, part in involved
        for k in range(form.m)[part.span]
        if (label := part.label(name, k)) in places
    }
    return [
        f"At {label}, g(x) = {g[k] + 0:.10g} and the multiplier is {point.z[k] + 0:.10g}."
        for label, k in labels.items()
    ]
