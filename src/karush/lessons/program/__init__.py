"""The lesson on any convex program, in the user's own names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from karush.lessons import endings
from karush.lessons.document import Document
from karush.lessons.program import checks, dual, statement, witnesses
from karush.lessons.program.case import Case
from karush.records import Conflict, Descent, Status

if TYPE_CHECKING:
    from karush.solution import Solution


def teach(out: Document, solution: Solution) -> None:
    case = Case(solution)
    out.heading("The problem")
    statement.problem(out, case)
    work(out, case)


def work(out: Document, case: Case) -> None:
    """All that follows the statement of the problem."""
    statement.lagrangian(out, case)
    statement.conditions(out, case)
    objective, witness = dual.derive(out, case), case.solution.witness
    if case.solution.status == Status.OPTIMAL:
        checks.optimum(out, case, objective)
    elif isinstance(witness, Conflict):
        witnesses.conflict(out, case, witness)
    elif isinstance(witness, Descent):
        witnesses.descent(out, case, witness)
    elif not witness:
        endings.uncertified(out, case.solution)
