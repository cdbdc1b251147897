"""A table as text cells that know where they came from."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from karush.errors import InputError
from karush.files.spelling import quoted
from karush.records import Array

# Variable-width strings take a quarter of the memory of Python's, and convert to floats in one call.
TEXT = np.dtypes.StringDType()
# "None" is absent on purpose: it is a common level of a text column.
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)
# The decimal comma, the minus sign of typeset text, and the marks of East Asian keyboards.
_MARKS = str.maketrans(",．−－", "..--")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    """True for a number with either decimal mark."""
    return _NUMBER.fullmatch(cell.translate(_MARKS)) is not None


def level(cell: str) -> str:
    """One spelling for each number, so that 2, 2.0 and 2,0 are one level."""
    return repr(as_float(cell) + 0.0).removesuffix(".0") if is_number(cell) else cell


def as_float(cell: str) -> float:
    return float(cell.translate(_MARKS))


@dataclass(frozen=True, eq=False)
class Grid:
    """`cells` has one line for each data row, and `places` says where each stands in `source`.

    `unnamed` lists the columns that a header left blank. `notes` says what the reader passed over.
    """

    source: str
    names: tuple[str, ...]
    cells: Array
    places: Array
    unit: str = "line"
    unnamed: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, count in Counter(self.names).items():
            if count > 1:
                raise InputError(f"{self.source} has {count} columns named {quoted(name)}. Rename them.")
        if not len(self.cells):
            raise InputError(f"{self.source} has no rows of data.")

    @classmethod
    def of_values(cls, source: str, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> Grid:
        """A grid of Python values. `str` of a float gives the same float back, so no digit is lost."""
        for number, row in enumerate(rows):
            if len(row) != len(names):
                raise InputError(
                    f"{source}, row {number}: {len(row)} values, but there are {len(names)} columns."
                )
        cells = np.array([[str(value).strip() for value in row] for row in rows], dtype=TEXT)
        return cls(source, tuple(names), cells, np.arange(len(rows)), unit="row")

    def __len__(self) -> int:
        return len(self.places)

    def cell(self, row: int, column: int) -> str:
        return str(self.cells[row, column])

    def texts(self, column: int) -> list[str]:
        """The cells of a column as they were written."""
        return list(self.cells[:, column].tolist())

    def missing(self, column: int) -> Array:
        """Which cells of a column stand for no value."""
        return np.isin(np.strings.lower(self.cells[:, column]), list(MISSING))

    def take(self, rows: Array) -> Grid:
        return replace(self, cells=self.cells[rows], places=self.places[rows])

    def place(self, row: int) -> str:
        return f"{self.unit} {self.places[row]}"

    def fault(self, row: int, column: int, problem: str) -> InputError:
        """An error about one cell."""
        return InputError(f"{self.source}, {self.place(row)}, column {quoted(self.names[column])}: {problem}")


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{number}" for number in range(1, count + 1))
