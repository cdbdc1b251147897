"""All the cells of one problem."""

from __future__ import annotations

import importlib
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from karush.budget import Budget
from karush.comparison import Cell, Contest, Verdict
from karush.models.subject import Subject
from karush.records import Status, Trace
from karush.solution import Solution
from karush.solvers import native, outsiders
from karush.workflows.comparing import plan, running
from karush.workflows.comparing.measures import Measures, Reference
from karush.workflows.comparing.plan import Contestant, Rules
from karush.workflows.comparing.timing import Timed, timed
from karush.workflows.comparing.verdicts import Judge
from karush.workflows.options import AUTO, NATIVE
from karush.workflows.solving import solve
from karush.workflows.tracing import traced

_REFERENCE_SECONDS, _REFERENCE_FACTOR = 120.0, 10  # the second times the user's limit, if that is more
_SLOW_SHARE = 0.5  # of the time limit: a cell that took longer is not tried at a tighter tolerance
_SUMMED = ("objective", "support_extra", "support_missed")


def hold(name: str, model: Subject, rules: Rules, problems: int, budget: Budget) -> Contest:
    seconds = max(_REFERENCE_SECONDS, _REFERENCE_FACTOR * (rules.time_limit or 0))
    begun = time.perf_counter()
    solution = _reference(model, seconds, budget.labelled("reference"))
    limit = rules.seconds(model, problems, time.perf_counter() - begun)
    judges = [Judge(Reference(part), budget, seconds) for part in solution.pairs or [solution]]
    parts = [judge.model for judge in judges]
    everyone, left_out = plan.contestants(model, rules)
    cells: list[Cell] = []
    traces: list[Trace] = []
    unsupported, slow = [], []
    for who in everyone:
        _load(who)
        tols = list(dict.fromkeys(running.tolerance_taken(who.solver, tol) for tol in rules.tols))
        walk = None
        for tol in tols:
            share = budget.labelled(f"{who}" + (f", tol {tol:g}" if tol else ""))
            share.report("solving")
            result = timed(parts, who, tol, rules.repeats, limit, share)
            if result.runs[0].claimed == "unsupported":
                unsupported.append(who)
                break
            cells.append(_cell(name, who, tol, result, judges))
            walk = result.runs[0].walk or walk
            if tol != tols[-1] and (result.out_of_time or (cells[-1].seconds or 0) > _SLOW_SHARE * limit):
                slow.append(who)
                break
        if walk and problems == 1 and not model.pairs:
            traces.append(
                traced(model, walk, solution.objective if solution.status == Status.OPTIMAL else None)
            )
    if unsupported:
        left_out.append(f"{_listed(unsupported, everyone)}: made for simpler kinds of problem.")
    if slow:
        left_out.append(f"{_listed(slow, everyone)} at tighter tolerances: too slow at a looser one.")
    margins = [judge.reference.best and judge.reference.margin(judge.reference.best) for judge in judges]
    margin = None if None in margins else min(margins)  # type: ignore[type-var]
    return Contest(name, solution, tuple(cells), limit, margin, tuple(left_out), tuple(traces))


def _reference(model: Subject, seconds: float, budget: Budget) -> Solution:
    """The hand-written solver goes first, which also compiles its loops for the workers."""
    budget.report("solving")
    solvers = [NATIVE, AUTO] if native.takes((model.pairs or [model])[0].structure) else [AUTO]
    found, budget = [], budget.within(seconds)
    for solver in solvers:
        found.append(
            solve(model, solver=solver, time_limit=max(budget.remaining, 1e-3), progress=budget.report)
        )
        if found[-1].status != Status.UNCERTIFIED:
            return found[-1]
        if budget.expired:
            break
    return min(found, key=lambda each: each.certificate.worst if each.certificate else np.inf)


def _listed(some: Sequence[Contestant], everyone: Sequence[Contestant]) -> str:
    """A solver's forms are named only if it ran on others."""
    whole = {who.solver for who in some} - {who.solver for who in everyone if who not in some}
    return ", ".join(dict.fromkeys(who.solver if who.solver in whole else str(who) for who in some))


def _load(who: Contestant) -> None:
    if who.solver in outsiders.NAMES:
        for module in ("sklearn.linear_model", "sklearn.svm"):
            importlib.import_module(module)


def _cell(problem: str, who: Contestant, tol: float | None, result: Timed, judges: Sequence[Judge]) -> Cell:
    """Of a composite: the worst pair's claim and errors, and the sums of the objectives and the efforts."""
    runs = list(zip(result.runs, judges, strict=False))  # a run that failed stands for all
    measures = [
        Measures({}) if run.point is None else judge.reference.measure(run.point) for run, judge in runs
    ]
    verdicts = [
        (*judge.verdict(who, tol, run, found, result.out_of_time), run.claimed)
        for (run, judge), found in zip(runs, measures, strict=True)
    ]
    verdict, note, claimed = max(
        verdicts, key=lambda each: (list(Verdict).index(each[0]), each[2] != "optimal")
    )
    numbers: dict[str, Any] = {}
    for key in measures[0].numbers:
        values = [found.numbers.get(key) for found in measures]
        if None not in values:
            numbers[key] = (np.sum if key in _SUMMED else np.min if key == "margin" else np.max)(
                values
            ).item()
    counts = [run.iterations for run in result.runs if run.iterations is not None]
    if who.solver in outsiders.NAMES and not note:
        differences = outsiders.differences(who.solver, judges[0].model.structure)
        note = f"it {' and '.join(differences)}" * bool(differences)
    modelling, solving = result.modelling_seconds, result.solver_seconds
    return Cell(
        *(problem, who.solver, who.form, tol, claimed, verdict),
        **numbers,
        iterations=int(sum(counts)) if counts else None,
        modelling_seconds=modelling,
        solver_seconds=solving,
        seconds=None if modelling is None or solving is None else modelling + solving,
        repeats=result.repeats,
        note=note,
    )
