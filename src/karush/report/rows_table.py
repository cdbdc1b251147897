"""`solution.table()` as the columns that `--table` writes."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from karush.report.fractions import in_full
from karush.report.json import plain
from karush.report.tables import Columns, with_ids

if TYPE_CHECKING:
    from karush.solution import Solution


def solution_columns(solution: Solution) -> Columns:
    """An exact column comes twice: as the nearest floats, and as text under `<name>_fraction`."""
    columns, fractions = {}, {}
    for name, series in solution.table().reset_index().items():
        values = series.to_numpy()
        if values.dtype == object and any(isinstance(value, Fraction) for value in values):
            fractions[f"{name}_fraction"] = np.array([_fraction(value) for value in values], dtype=object)
            values = np.array(plain(values), dtype=float)
        elif values.dtype.kind == "f":
            values = values + 0.0  # −0 becomes 0
        columns[name] = values
    return _identified(columns | fractions, getattr(solution.model, "data", None))


def _fraction(value: Any) -> str | None:
    return in_full(Fraction(value)) if isinstance(value, Fraction | int) else None


def _identified(columns: Columns, data: Any) -> Columns:
    origin = getattr(data, "origin", None)
    if origin is None or origin.ids is None or "row" not in columns:
        return columns
    return with_ids(columns, origin.id_name, origin.ids[columns["row"]])
