"""Rows that remember more than their values."""

from dataclasses import dataclass
from typing import Any

from karush.records import Array


@dataclass(frozen=True, eq=False)
class NumberedRows:
    """Passed as `X` where a reader dropped rows, so that results keep the file's row numbers.

    Where it standardised the columns, cross-validation needs them `unscaled`.
    """

    X: Any
    numbers: Array
    total: int
    unscaled: Any = None


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """Passed as `X` to predict rows that are encoded already, like those of `Dataset.X`."""

    X: Any
