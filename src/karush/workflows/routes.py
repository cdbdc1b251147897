"""One route to an answer: a solver proposes, polishing refines, and the model's certificate decides."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np

from karush.budget import Budget
from karush.models.subject import Subject
from karush.records import Attempt, Point, Status
from karush.solvers import classroom, cvxpy_adapter, native
from karush.tolerances import POLISH_REACH
from karush.workflows.options import NATIVE
from karush.workflows.teaching import classroom_route
from karush.workflows.verdicts import TOO_FAR, Route, finite, judged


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
        if solver in classroom.NAMES:
            return classroom_route(model, solver, tol, budget.labelled(solver))
        if solver == NATIVE:
            route = _by_hand(model, model.metered(budget).labelled(NATIVE))
        else:
            route = _by_cvxpy(model, solver, form, tol, budget.labelled(f"{form}, {solver}"), known)
        route = judged(model, route, tol, budget, known, search)
        if search and not route.certified and form == "primal" and not native.takes(model.structure):
            return _in_other_units(model, route, tol, budget)
        return route


def _in_other_units(model: Subject, route: Route, tol: float, budget: Budget) -> Route:
    """A cone program that has failed goes to the same solver again, rescaled."""
    from karush.solvers.refocusing import refocused

    if route.attempt.claimed in ("timeout", "unsupported"):
        return route
    started, general = time.perf_counter(), model.general
    x = general.form_table()["primal"].recover(route.raw).x if route.raw else None
    point = refocused(general.structure, general.form.m, x, route.attempt.solver, tol, budget)
    if point is None:
        return route
    seconds = route.attempt.seconds + time.perf_counter() - started
    attempt = replace(route.attempt, seconds=seconds, message="solved again in other units")
    again = judged(
        model, Route(attempt, model.certify(point), raw=route.raw), tol, budget, None, search=False
    )
    return again if again.certified else route


def _by_hand(model: Subject, budget: Budget) -> Route:
    if not native.takes(model.structure):
        return Route(Attempt(None, NATIVE, Status.UNCERTIFIED, "unsupported", None, None, 0.0))
    started = time.perf_counter()
    point = native.solve(model.structure, budget)
    if not model.in_memory:
        budget.report("certifying")
    evidence = model.certify(point)
    certificate, claimed = evidence.certificate, "timeout" if budget.expired else "finished"
    objective, seconds = finite(certificate.primal_objective), time.perf_counter() - started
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
    attempt = replace(attempt, objective=finite(form.to_primal(outcome.numbers.objective)))
    if known and known.witness:
        return Route(attempt, raw=outcome.numbers)

    point = form.recover(outcome.numbers)
    polished = model.certify(native.polish(model.structure, point, budget))
    primal_only = isinstance(point, Point) and bool(np.isnan(point.alpha).any())
    if primal_only:  # the form has no multipliers, so its w is judged by the best α
        point = Point(point.w, point.b, polished.point.alpha)
    raw = model.certify(point)
    attempt = replace(attempt, gap=finite(raw.certificate.gap))
    optimum = polished.certificate.primal_objective
    # A program's optimum may be 0, and CVXPY's solvers measure their errors against 1.
    reach = POLISH_REACH * max(polished.certificate.scale, model.declared)
    bounds = [raw.certificate.primal_objective] + [raw.certificate.dual_objective] * (not primal_only)
    if not polished.certificate.gap <= raw.certificate.gap and raw.certificate.gap > tol:
        polished = raw
    elif min(abs(bound - optimum) for bound in bounds) > reach:
        polished, attempt = raw, replace(attempt, message=TOO_FAR)
    return Route(attempt, polished, raw=outcome.numbers)
