"""Rows that remember where they stood in their file."""

from dataclasses import dataclass
from typing import Any

from karush.records import Array


@dataclass(frozen=True, eq=False)
class NumberedRows:
    """Passed as `X` where a reader dropped rows, so that results keep the file's row numbers."""

    X: Any
    numbers: Array
    total: int
