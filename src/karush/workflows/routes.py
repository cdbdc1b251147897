"""One route to an answer: a solver proposes, polishing refines, and the model's certificate decides."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from karush.budget import Budget
from karush.models.subject import Subject
from karush.records import Attempt, Evidence, FormValues, Point, Status, Witness
from karush.solvers import cvxpy_adapter, native
from karush.solvers.tools import tools
from karush.tolerances import POLISH_REACH
from karush.workflows.options import NATIVE

_AS_GOOD_AS_INFINITE = 1e10  # the objective that a max-min margin of about 1e-5 stands for


@dataclass(frozen=True, eq=False)
class Route:
    """`raw` holds the form's own numbers, as the solver returned them."""

    attempt: Attempt
    evidence: Evidence | None = None
    witness: Witness | None = None
    raw: FormValues | None = None

    @property
    def certified(self) -> bool:
        return self.attempt.status != Status.UNCERTIFIED

    @property
    def gap(self) -> float:
        """A program's points are not made feasible first, so there every residual counts."""
        if self.evidence is None:
            return math.inf
        certificate = self.evidence.certificate
        gap = certificate.worst if certificate.method else certificate.gap
        return math.inf if math.isnan(gap) else gap


def take_route(
    model: Subject,
    solver: str,
    form: str,
    tol: float,
    budget: Budget,
    known: Route | None = None,
    *,
    search: bool = True,
) -> Route:
    """`known` is a route that has a verdict already, which spares this one the search for a witness.

    Without `search`, a failure is left at that: an earlier route has looked for its cause.
    """
    with np.errstate(all="ignore"):  # a failed solver's numbers may overflow, and then fail the certificate
        if solver == NATIVE:
            route = _by_hand(model, budget.labelled(NATIVE))
        else:
            route = _by_cvxpy(model, solver, form, tol, budget.labelled(f"{form}, {solver}"), known)
        route = _judged(model, route, tol, budget, known, search)
        if route.certified or solver == NATIVE or form != "primal" or native.takes(model.structure):
            return route
        return route if not search else _in_other_units(model, route, tol, budget)


def _in_other_units(model: Subject, route: Route, tol: float, budget: Budget) -> Route:
    """A cone program that has failed goes to the same solver again, rescaled."""
    from karush.solvers.refocusing import refocused

    if route.attempt.claimed in ("timeout", "unsupported"):
        return route
    started, general = time.perf_counter(), model.general
    x = general.form_table()["primal"].recover(route.raw).x if route.raw else None
    point = refocused(general.structure, general.form.m, x, route.attempt.solver, tol, budget)
    if point is None or not (evidence := model.certify(point)).certificate.holds(tol):
        return route
    seconds = route.attempt.seconds + time.perf_counter() - started
    attempt = replace(
        route.attempt, status=Status.OPTIMAL, seconds=seconds, message="solved again in other units"
    )
    return Route(attempt, evidence, raw=route.raw)


def _by_hand(model: Subject, budget: Budget) -> Route:
    if not native.takes(model.structure):
        return Route(Attempt(None, NATIVE, Status.UNCERTIFIED, "unsupported", None, None, 0.0))
    started = time.perf_counter()
    evidence = model.certify(native.solve(model.structure, budget))
    certificate, claimed = evidence.certificate, "timeout" if budget.expired else "finished"
    objective, seconds = _finite(certificate.primal_objective), time.perf_counter() - started
    return Route(
        Attempt(None, NATIVE, Status.UNCERTIFIED, claimed, objective, certificate.gap, seconds), evidence
    )


def _by_cvxpy(
    model: Subject, solver: str, name: str, tol: float, budget: Budget, known: Route | None
) -> Route:
    form = model.form_table()[name]
    program = form.pose() if form.pose else model.forms[name]
    budget.report("solving")
    outcome = cvxpy_adapter.run(program, solver, tol, budget)
    attempt = Attempt(
        name, solver, Status.UNCERTIFIED, outcome.claimed, None, None, outcome.seconds, outcome.message
    )
    if outcome.numbers is None:
        return Route(attempt)
    attempt = replace(attempt, objective=_finite(form.to_primal(outcome.numbers.objective)))
    if known and known.witness:
        return Route(attempt, raw=outcome.numbers)

    point = form.recover(outcome.numbers)
    polished = model.certify(native.polish(model.structure, point, budget))
    primal_only = isinstance(point, Point) and bool(np.isnan(point.alpha).any())
    if primal_only:  # the form has no multipliers, so its w is judged by the best α
        point = Point(point.w, point.b, polished.point.alpha)
    raw = model.certify(point)
    attempt = replace(attempt, gap=_finite(raw.certificate.gap))
    optimum = polished.certificate.primal_objective
    # A program's optimum may be 0, and CVXPY's solvers measure their errors against 1.
    reach = POLISH_REACH * max(polished.certificate.scale, model.declared)
    bounds = [raw.certificate.primal_objective] + [raw.certificate.dual_objective] * (not primal_only)
    if not polished.certificate.gap <= raw.certificate.gap and raw.certificate.gap > tol:
        polished = raw
    elif min(abs(bound - optimum) for bound in bounds) > reach:
        polished, attempt = raw, replace(attempt, message="its answer is too far from the optimum to polish")
    return Route(attempt, polished, raw=outcome.numbers)


def _judged(
    model: Subject, route: Route, tol: float, budget: Budget, known: Route | None, search: bool
) -> Route:
    attempt, evidence = route.attempt, route.evidence
    passes, witness = evidence is not None and evidence.certificate.holds(tol), None
    if known:
        witness = known.witness if known.witness and (passes or _bears_out(route, known.witness)) else None
    elif evidence and passes:
        witness = model.diagnose(evidence.point, tol, tools(budget)) if _is_far_out(evidence, tol) else None
    elif search and attempt.claimed not in ("timeout", "unsupported"):
        witness = model.diagnose(evidence.point if evidence else None, tol, tools(budget))
    if evidence and passes and not (witness and _is_far_out(evidence, tol)):
        settled = model.settle(evidence, tools(budget))
        evidence = settled if settled.certificate.holds(tol) else evidence
        return replace(route, attempt=replace(attempt, status=Status.OPTIMAL), evidence=evidence)
    if witness:
        if attempt.solver == NATIVE:
            attempt = replace(attempt, objective=_finite(witness.infimum), gap=None)
        return Route(replace(attempt, status=witness.status, message=""), witness=witness, raw=route.raw)
    return replace(route, attempt=replace(attempt, message=attempt.message or _shortfall(route, tol)))


def _is_far_out(evidence: Evidence, tol: float) -> bool:
    """Does the gap pass only beside terms that dwarf the objective? Far along a ray, any point's does."""
    certificate = evidence.certificate
    error = (certificate.gap + certificate["rounding"].residual) * certificate.scale
    return certificate.method is not None and error > tol * max(abs(certificate.primal_objective), 1.0)


def _bears_out(route: Route, witness: Witness) -> bool:
    """Does the solver's own answer point to the verdict that another route has proved?"""
    objective = route.attempt.objective
    if math.isfinite(witness.infimum):
        return objective is not None and abs(objective - witness.infimum) <= POLISH_REACH * max(
            witness.infimum, 1
        )
    if route.raw is None:
        return route.attempt.claimed.startswith(("infeasible", "unbounded"))
    return objective is None or objective > _AS_GOOD_AS_INFINITE


def _shortfall(route: Route, tol: float) -> str:
    if route.attempt.claimed == "timeout":
        return "time ran out"
    if route.evidence is None:
        claimed = route.attempt.claimed
        if claimed.startswith("optimal"):
            return "it claims an optimum, but there is none" if route.raw else "its numbers are not finite"
        if claimed == "user_limit":
            return "it stopped at its limit on iterations or time"
        return f"it says {claimed}, which no witness confirms"
    failure = route.evidence.certificate.failures(tol)[0]
    return f"{failure.name.replace('_', ' ')} {failure.residual:.1e} exceeds tol"


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
