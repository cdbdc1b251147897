"""One model at each C in turn. A warm start only proposes: the certificate is that of a cold solve."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from karush.budget import Budget
from karush.models.base import Model
from karush.records import Array, Attempt, Point, Status
from karush.solution import Solution
from karush.solvers.native.continuation import follower
from karush.workflows.assembly import composite_of, solution_of
from karush.workflows.options import AUTO, NATIVE
from karush.workflows.solving import is_small, labelled, solve
from karush.workflows.verdicts import Route, judged

_AN_INSTANT = 1e-9
_LONGEST_REST = 3  # steps


def sweep(model: Model, Cs: Array, tol: float, budget: Budget) -> Iterator[Solution]:
    """`Cs` must rise."""
    models = [model.priced(C) for C in Cs.tolist()]
    if not model.pairs:
        yield from _follow(models, tol, budget)
        return
    # Pair by pair, so that only one Gram matrix is held.
    by_pair = [
        list(_follow(list(alike), tol, labelled(budget, alike[0])))
        for alike in zip(*(each.pairs or () for each in models), strict=True)
    ]
    for each, pairs in zip(models, zip(*by_pair, strict=True), strict=True):
        yield composite_of(each, pairs)


def _follow(models: list[Model], tol: float, budget: Budget) -> Iterator[Solution]:
    warm = None if models[0].declared else follower(models[0].structure, budget)
    failures = rest = 0
    for model in models:
        C, here = model.C or 1.0, budget.labelled(f"C = {model.C:.4g}")
        here.report("solving")
        solution, started, rest = None, time.perf_counter(), rest - 1
        if warm and warm.known and rest < 0 and not budget.expired:
            point = warm.propose(model.structure, C, here)
            solution = verified(model, point, tol, here, time.perf_counter() - started) if point else None
            # Where warm starts keep failing, each one only adds to the cold solve. So they get rarer.
            failures = 0 if solution else failures + 1
            rest = min(failures - 1, _LONGEST_REST)
        solution = solution or cold(model, tol, here)
        if warm and solution.status == Status.OPTIMAL and solution._evidence:
            warm.accept(C, solution._evidence)
        yield solution


def verified(model: Model, point: Point, tol: float, budget: Budget, seconds: float = 0.0) -> Solution | None:
    """The solution at `point`, if its certificate holds."""
    with np.errstate(all="ignore"):
        evidence = model.certify(point)
        certificate = evidence.certificate
        if not certificate.holds(tol):
            return None
        objective, gap = certificate.primal_objective, certificate.gap
        attempt = Attempt(None, NATIVE, Status.UNCERTIFIED, "finished", objective, gap, seconds)
        route = judged(model, Route(attempt, evidence), tol, budget, None, search=False)
    return solution_of(model, [route], model.default_form, tol, budget)


def cold(model: Model, tol: float, budget: Budget) -> Solution:
    """By hand where there is a method for it, and else, or failing that, as `solve` would."""

    def by(solver: str) -> Solution:
        seconds = max(budget.remaining, _AN_INSTANT) if np.isfinite(budget.deadline) else None
        return solve(model, solver=solver, tol=tol, time_limit=seconds, progress=budget.report)

    if model.declared:
        return by(AUTO)
    first = by(NATIVE)
    if first.status != Status.UNCERTIFIED or budget.expired or not is_small(model):
        return first
    second = by(AUTO)
    return (
        first
        if second.status == Status.UNCERTIFIED
        else replace(second, attempts=first.attempts + second.attempts)
    )
