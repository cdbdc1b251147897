"""Rows that remember more than their values."""

from dataclasses import dataclass
from typing import Any

from karush.data.origin import Origin
from karush.records import Array


@dataclass(frozen=True, eq=False)
class NumberedRows:
    """Passed as `X` by a reader, which may have dropped rows, so that results keep the file's row numbers.

    Where it scaled the columns, cross-validation needs them `unscaled`.
    """

    X: Any
    numbers: Array
    total: int
    unscaled: Any = None
    origin: Origin | None = None


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """Passed as `X` to predict rows that are encoded already, like those of `Dataset.X`."""

    X: Any
