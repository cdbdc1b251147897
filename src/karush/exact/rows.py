"""The part that each row plays, from exact scores f(xᵢ) of all rows that were read."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from karush.models.base import Model
from karush.models.roles import margin_roles, margin_width, tube_roles
from karush.program.rational import as_floats, as_fractions
from karush.records import Array, Findings

ZERO: Any = Fraction(0)
"""Adding it turns the integer zeros of idle rows into fractions."""


def margin_findings(model: Model, f: Array, alpha: Array, squared_norm: Fraction) -> Findings:
    data = model.data
    margins, alpha = data.signs.astype(int) * f, data.on_read(alpha) + ZERO
    slack, role = np.maximum(1 - margins, ZERO), margin_roles(data.weights, margins)
    return Findings(
        alpha=data.on_listed(alpha) + ZERO,
        slack=data.on_listed(slack) + ZERO,
        support=data.numbers[alpha > 0],
        on_margin=data.numbers[margins == 1],
        margin=margin_width(float(as_floats(squared_norm)), alpha, margins[data.active]),
        columns=model.row_columns() | {"margin": margins, "slack": slack, "alpha": alpha, "role": role},
    )


def tube_findings(model: Model, f: Array, alpha: Array, epsilon: float) -> Findings:
    data = model.data
    beyond, alpha = abs(as_fractions(data.outcomes) - f) - as_fractions(epsilon), data.on_read(alpha) + ZERO
    slack = np.maximum(beyond, ZERO)
    columns = {"prediction": f, "slack": slack, "alpha": alpha, "role": tube_roles(data.weights, beyond)}
    return Findings(
        alpha=data.on_listed(alpha) + ZERO,
        slack=data.on_listed(slack) + ZERO,
        support=data.numbers[alpha != 0],
        on_margin=data.numbers[beyond == 0],
        columns=model.row_columns() | columns,
    )
