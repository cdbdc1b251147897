"""Warm starts along C."""

from typing import Any

from karush.budget import Budget
from karush.solvers import native


class Follower:
    def propose(self, problem: Any, C: float, budget: Budget) -> Any:
        return native.solve(problem, budget)

    def accept(self, C: float, evidence: Any) -> None:
        pass


def follower(structure: Any, budget: Budget) -> Follower:
    return Follower()
