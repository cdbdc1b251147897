"""Any installed CVXPY solver, behind one set of options."""

import math
import time
import warnings
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from karush.budget import Budget
from karush.program.named import Program, read_values
from karush.records import FormValues
from karush.solvers.isolation import isolated

_FIRST = ("clarabel", "ecos", "osqp", "scs")

_TOLERANCES = {
    "clarabel": ("tol_feas", "tol_gap_abs", "tol_gap_rel"),
    "ecos": ("abstol", "reltol", "feastol"),
    "osqp": ("eps_abs", "eps_rel"),
    "scs": ("eps_abs", "eps_rel"),
}
_TIME_LIMITS = {
    "clarabel": "time_limit",
    "highs": "time_limit",
    "osqp": "time_limit",
    "scs": "time_limit_secs",
}

_FIRST_ORDER_TOL = 1e-7
"""OSQP and SCS gain digits slowly, and polishing supplies those past this one."""

_GRACE = 0.3  # seconds for a solver that minds its time limit to hand back its last point


@dataclass(frozen=True)
class Outcome:
    """`claimed` is CVXPY's status, or `unsupported`, `timeout` or `error`."""

    claimed: str
    numbers: FormValues | None = None
    message: str = ""
    seconds: float = 0.0


@cache
def installed_solvers() -> tuple[str, ...]:
    import cvxpy as cp

    names = {name.lower() for name in cp.installed_solvers()}
    return (*(name for name in _FIRST if name in names), *sorted(names - set(_FIRST)))


def run(program: Program, solver: str, tol: float, budget: Budget) -> Outcome:
    started = time.perf_counter()

    def timed() -> Outcome:  # inside the child, so that the fork is not charged to the solver
        begun = time.perf_counter()
        return replace(_run(program, solver, tol, budget), seconds=time.perf_counter() - begun)

    try:
        if budget.expired:
            raise TimeoutError
        return isolated(timed, budget, _GRACE)
    except TimeoutError:
        return Outcome("timeout", None, "time ran out", time.perf_counter() - started)
    except ChildProcessError as error:
        return Outcome("error", None, str(error), time.perf_counter() - started)


def _run(program: Program, solver: str, tol: float, budget: Budget) -> Outcome:
    import cvxpy as cp

    # A fresh problem: CVXPY caches warm starts and options on the one that it solved before.
    fresh = Program(program.objective, program.constraints)
    with warnings.catch_warnings(action="ignore"):
        try:
            try:
                fresh.problem.get_problem_data(solver.upper())
            except cp.SolverError:
                return Outcome("unsupported")
            fresh.problem.solve(solver=solver.upper(), **_options(solver, tol, budget))
        except cp.SolverError:
            return Outcome("error", message="the solver reported a failure")
        except Exception as error:  # each solver raises types of its own
            return Outcome("error", message=f"{type(error).__name__}: {error}")
        # After "infeasible" or "unbounded", what CVXPY leaves in the multipliers is no point.
        has_point = fresh.problem.status in cp.settings.SOLUTION_PRESENT
        return Outcome(str(fresh.problem.status), read_values(fresh) if has_point else None)


def _options(solver: str, tol: float, budget: Budget) -> dict[str, Any]:
    accuracy = max(tol, _FIRST_ORDER_TOL if solver in ("osqp", "scs") else 1e-10)
    options: dict[str, Any] = dict.fromkeys(_TOLERANCES.get(solver, ()), min(accuracy, 1e-5))
    if solver in _TIME_LIMITS and math.isfinite(budget.deadline):
        options[_TIME_LIMITS[solver]] = max(budget.remaining, 1e-3)
    if (
        solver == "clarabel"
    ):  # a forked child would wait for ever on a thread pool that its parent had started
        options["max_threads"] = 1
    if solver == "osqp":
        options["max_iter"] = 50_000
    return options
