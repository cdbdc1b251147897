"""The solvers that a model is handed for its diagnoses."""

from dataclasses import replace
from functools import partial
from typing import Any

from karush.budget import Budget
from karush.solvers import cvxpy_adapter, native
from karush.structures import ConeProgram, Structure, Tools
from karush.structures.residuals import residuals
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
    from karush.solvers.refocusing import refocused

    assert isinstance(structure, ConeProgram)
    restated = Restated(structure)
    outcome = cvxpy_adapter.run(restated.program, CONE_SOLVERS[0], DEFAULT_TOL, budget)
    point = outcome.numbers and native.polish(structure, restated.point(outcome.numbers), budget)
    if outcome.claimed == "infeasible" or (point and residuals(structure, point).worst <= DEFAULT_TOL):
        return point or structure.origin()
    # z keeps its units here, so no cone may change them.
    other = refocused(
        structure, len(structure.b), point.x if point else None, CONE_SOLVERS[0], DEFAULT_TOL, budget
    )
    found = [each for each in (point, other) if each] or [structure.origin()]
    return min(found, key=lambda each: residuals(structure, each).worst)
