"""Which views a solution has."""

from __future__ import annotations

import importlib
import importlib.util
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from karush.pictures.style import BLUE
from karush.pictures.views import Drawn, Views

if TYPE_CHECKING:
    from karush.solution import Solution


def views(solution: Solution) -> Views:
    """All views of a solution, the main one first."""
    name = "karush.pictures." + ("program" if solution.rows is None else "objective")
    others = importlib.import_module(name).views(solution) if importlib.util.find_spec(name) else {}
    columns = solution._findings.columns
    if "margin" not in columns:
        return others

    def multipliers(ax: Axes) -> Drawn:
        points = np.column_stack([columns["margin"], columns["alpha"]]).astype(float)
        ax.scatter(*points.T, color=BLUE, rasterized=True)
        ax.set(xlabel="margin y·f(x)", ylabel="α")
        return Drawn("Each row's margin against its multiplier.", columns["row"], points)

    return {"alpha": multipliers, **others}
