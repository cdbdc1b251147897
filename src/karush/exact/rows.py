"""The part that each row plays, from exact scores f(xᵢ) of all rows that were read."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from karush.models.base import Model
from karush.program.rational import as_floats, as_fractions
from karush.records import Array, Findings

ZERO: Any = Fraction(0)
"""Adding it turns the integer zeros of idle rows into fractions."""


def margin_findings(model: Model, f: Array, alpha: Array, squared_norm: Fraction) -> Findings:
    data = model.data
    margins, alpha = data.signs.astype(int) * f, data.on_read(alpha) + ZERO
    slack, length = np.maximum(1 - margins, ZERO), math.sqrt(as_floats(squared_norm))
    cases = {"ignored": data.weights == 0, "on margin": margins == 1, "outside": margins > 1}
    role = _first_that_holds(cases | {"inside": margins >= 0}, "misclassified")
    return Findings(
        alpha=data.on_listed(alpha) + ZERO,
        slack=data.on_listed(slack) + ZERO,
        support=data.numbers[alpha > 0],
        on_margin=data.numbers[margins == 1],
        margin=1 / length if length else math.inf,
        columns=model.row_columns() | {"margin": margins, "slack": slack, "alpha": alpha, "role": role},
    )


def tube_findings(model: Model, f: Array, alpha: Array, epsilon: float) -> Findings:
    data = model.data
    beyond, alpha = abs(as_fractions(data.outcomes) - f) - as_fractions(epsilon), data.on_read(alpha) + ZERO
    slack = np.maximum(beyond, ZERO)
    cases = {"ignored": data.weights == 0, "on tube": beyond == 0, "inside": beyond < 0}
    columns = {"prediction": f, "slack": slack, "alpha": alpha, "role": _first_that_holds(cases, "outside")}
    return Findings(
        alpha=data.on_listed(alpha) + ZERO,
        slack=data.on_listed(slack) + ZERO,
        support=data.numbers[alpha != 0],
        on_margin=data.numbers[beyond == 0],
        columns=model.row_columns() | columns,
    )


def _first_that_holds(cases: dict[str, Array], otherwise: str) -> Array:
    return np.select(list(cases.values()), list(cases), otherwise).astype(object)
