"""The solvers that a model is handed for its diagnoses."""

from dataclasses import replace
from functools import partial
from typing import Any

from karush.budget import Budget
from karush.solvers import cvxpy_adapter, native
from karush.structures import ConeProgram, Structure, Tools
from karush.tolerances import DEFAULT_TOL

CONE_SOLVERS = ("clarabel", "ecos", "scs")
"""Those that take cones other than the linear ones, in the order in which they are tried."""


def tools(budget: Budget) -> Tools:
    return replace(native.tools(budget), minimise=partial(_minimise, budget=budget))


def _minimise(structure: Structure, budget: Budget) -> Any:
    """A proposal, by hand where that is possible."""
    if native.takes(structure):
        return native.solve(structure, budget)
    from karush.program.restated import Restated

    assert isinstance(structure, ConeProgram)
    restated = Restated(structure)
    for solver in (name for name in CONE_SOLVERS if name in cvxpy_adapter.installed_solvers()):
        outcome = cvxpy_adapter.run(restated.program, solver, DEFAULT_TOL, budget)
        if outcome.numbers:
            return native.polish(structure, restated.point(outcome.numbers), budget)
        if outcome.claimed in ("infeasible", "unbounded"):
            break
    return structure.origin()
