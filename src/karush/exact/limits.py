"""What exact arithmetic accepts. A pivot solves a linear system whose fractions grow with its size."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from karush.errors import InputError
from karush.program.named import Program
from karush.program.polynomial import RationalQP
from karush.records import Array

MOST_VARIABLES, MOST_CONSTRAINTS = 200, 400
"""Of a program, counting the auxiliary ones of piecewise-linear terms."""

MOST_ROWS, MOST_COLUMNS, MOST_CLASSES = 300, 200, 10
"""Of an SVM, the columns counted after any map."""

MOST_NUMBERS = 40_000
"""Of the data, zeros not counted. Reading it in fractions comes before the count of digits."""

MOST_DIGITS = 12_000
"""Of a determinant that a pivot may meet, by Hadamard's bound."""


def require_at_most(count: float, most: int, things: str) -> None:
    if count > most:
        raise InputError(
            f"Exact answers are limited to {most:,} {things}, and this problem has {round(count):,}. "
            "Solve it in floats, where the answer is certified too."
        )


def require_short_fractions(estimate: float) -> None:
    if estimate > MOST_DIGITS:
        raise InputError(
            f"The fractions of this problem could reach {round(estimate):,} digits, and exact answers are "
            f"limited to {MOST_DIGITS:,}. Give the data with fewer digits, or solve it in floats."
        )


def require_readable(program: Program) -> None:
    """What can be counted before anything is turned into fractions."""
    require_at_most(sum(x.size for x in program.variables.values()), MOST_VARIABLES, "variables")
    require_at_most(sum(c.size for c in program.constraints.values()), MOST_CONSTRAINTS, "constraints")
    require_few_numbers(*(constant.value for constant in program.problem.constants()))


def require_few_numbers(*arrays: Any) -> None:
    count = sum(array.nnz if sp.issparse(array) else np.count_nonzero(array) for array in arrays)
    require_at_most(int(count), MOST_NUMBERS, "non-zero numbers")


def require_small(qp: RationalQP) -> None:
    """A basis holds at most one constraint for each variable, as a row and again as a column."""
    require_at_most(len(qp.q), MOST_VARIABLES, "variables")
    require_at_most(len(qp.b), MOST_CONSTRAINTS, "constraints")
    longest = sorted(map(digits, np.column_stack([qp.A, qp.b])), reverse=True)[: len(qp.q)]
    require_short_fractions(sum(map(digits, np.column_stack([qp.P, qp.q]))) + 2 * sum(longest))


def digits(values: Array) -> float:
    """The length of the longest of these fractions, once they have a common denominator."""
    common = math.lcm(*{value.denominator for value in values.flat})
    return math.log10(common * max(1, math.ceil(abs(values).max(initial=0))))
