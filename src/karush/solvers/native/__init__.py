"""The hand-written solver. Its tools are NumPy, SciPy's linear algebra and Numba."""

from contextlib import AbstractContextManager
from functools import partial

import numpy as np

from karush.budget import Budget
from karush.records import Point
from karush.solvers.native import hinge, newton
from karush.solvers.native.simplex import simplex
from karush.structures import HingeLoss, Structure, Tools


def solve(structure: Structure, budget: Budget) -> Point:
    """The optimum to rounding error, or the best point reached."""
    with _quiet():
        if isinstance(structure, HingeLoss):
            return hinge.solve(structure, budget)
        return newton.solve(structure, budget)


def polish(structure: Structure, point: Point, budget: Budget) -> Point:
    """The same, from a point that is nearly optimal."""
    with _quiet():
        if isinstance(structure, HingeLoss):
            return hinge.polish(structure, point, budget)
        return newton.solve(structure, budget, start=point)


def tools(budget: Budget) -> Tools:
    return Tools(partial(simplex, budget=budget), partial(solve, budget=budget))


def _quiet() -> AbstractContextManager[object]:
    """Iterates may overflow on a problem with no optimum. The certificate deals with the result."""
    return np.errstate(all="ignore")
