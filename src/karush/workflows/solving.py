"""`solve`: one certified answer, with a fallback."""

from collections.abc import Sequence
from dataclasses import replace

from karush.budget import DEFAULT_MEMORY, Budget, Progress
from karush.data.parallel import CORES, over_blocks, serial_blas
from karush.errors import InputError
from karush.models.base import Model
from karush.solution import Solution
from karush.tolerances import DEFAULT_TOL
from karush.workflows import options
from karush.workflows.assembly import composite_of, solution_of
from karush.workflows.options import AUTO, NATIVE
from karush.workflows.routes import take_route

CVXPY_FIRST_ROWS, CVXPY_FIRST_ENTRIES = 2000, 100_000
"""Up to this size `"auto"` starts with CVXPY. For one-vs-one, the pairs' sizes add up."""

_SMALL_PAIR = 3000  # rows
_AUTO_SOLVER, _AUTO_SECONDS = "clarabel", 10.0


def solve(
    model: Model,
    *,
    solver: str = AUTO,
    form: str | None = None,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
    exact: bool = False,
    memory_limit: float = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Solution:
    """Solve the model and certify the answer on its data.

    `solver` is `"auto"`, `"native"` or any installed CVXPY solver. `"auto"` starts small problems with
    CVXPY and falls back to the hand-written solver; a named solver is never replaced. `form` is the
    form that CVXPY gets, and whose numbers the solution shows. `time_limit` is in seconds, and
    `memory_limit` bounds the kernel values held, in bytes. `progress` is called with short messages.
    """
    if exact:
        raise InputError("Exact arithmetic is not available. Answers are polished to float64's last digits.")
    model, tol = options.checked_model(model), options.checked_tol(tol)
    solver, form = options.checked_solver(solver), options.checked_form(model, form)
    budget = options.make_budget(time_limit, progress, memory_limit)
    if solver == AUTO and not is_small(model):
        solver = NATIVE
    with serial_blas():
        if not model.pairs:
            return _solve(model, solver, form, tol, budget)
        return composite_of(model, _solve_pairs(model.pairs, solver, form, tol, budget))


def _solve_pairs(
    pairs: Sequence[Model], solver: str, form: str, tol: float, budget: Budget
) -> list[Solution]:
    """Small pairs are solved side by side. A large one keeps the cores busy by itself."""
    side_by_side = solver == NATIVE and max(pair.data.n for pair in pairs) <= _SMALL_PAIR
    if side_by_side:
        budget = replace(budget, memory=budget.memory / CORES)

    def one(part: slice) -> Solution:
        return _solve(pairs[part.start], solver, form, tol, labelled(budget, pairs[part.start]))

    return over_blocks(one, len(pairs), work=total_size(pairs)[1] * side_by_side, most=1)


def total_size(parts: Sequence[Model]) -> tuple[int, int]:
    sizes = [part.size for part in parts]
    return sum(rows for rows, _ in sizes), sum(entries for _, entries in sizes)


def is_small(model: Model) -> bool:
    rows, entries = total_size(model.pairs or [model])
    return rows <= CVXPY_FIRST_ROWS and entries <= CVXPY_FIRST_ENTRIES


def labelled(budget: Budget, pair: Model) -> Budget:
    return budget.labelled("{} against {}".format(*pair.classes))


def _solve(model: Model, solver: str, form: str, tol: float, budget: Budget) -> Solution:
    if solver != AUTO:
        routes = [take_route(model, solver, form, tol, budget)]
        if routes[0].attempt.claimed == "unsupported":
            raise InputError(
                f"The solver {solver} cannot take the {form} form of the {model.name}: "
                'it lacks a cone that the form needs. Use "clarabel", "scs" or "native".'
            )
    else:
        share = budget.within(min(budget.remaining / 2, _AUTO_SECONDS))
        routes = [take_route(model, _AUTO_SOLVER, form, tol, share)]
        if not routes[0].certified:
            routes.append(take_route(model, NATIVE, form, tol, budget))
    return solution_of(model, routes, form, tol, budget)
