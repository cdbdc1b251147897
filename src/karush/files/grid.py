"""A table as columns of text or of numbers, whose cells know where they came from."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from karush.errors import InputError
from karush.records import Array
from karush.spelling import quoted

TEXT = pa.large_string()
# A spreadsheet's errors are gaps in a workbook, and so they are in the CSV saved from it.
_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
# "None" is absent on purpose: it is a common level of a text column.
MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", *_ERRORS})
THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE | re.ASCII)
_WHOLE = re.compile(r"([-+]?\d{1,100})(\.0*)?")
# The decimal comma, the minus sign of typeset text, and the characters of East Asian keyboards.
_MARKS = str.maketrans(",．−－＋０１２３４５６７８９", "..--+0123456789")
# White space, and the characters of no width that come with text copied from a web page.
_PADDING = (
    "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
)
_MISSING = pa.array(sorted(MISSING), TEXT)


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    """True for a number with either decimal mark."""
    return _NUMBER.fullmatch(cell.translate(_MARKS)) is not None


def is_word(cell: str) -> bool:
    return not (is_number(cell) or is_missing(cell))


def as_float(cell: str) -> float:
    return float(cell.translate(_MARKS))


def level(cell: str) -> str:
    """One spelling for each number, so that 2, 2.0 and 2,0 are one level. 2,000 could be two numbers."""
    if not is_number(cell) or THOUSANDS.fullmatch(cell) or math.isinf(as_float(cell)):
        return cell
    # A long code has more digits than a float.
    whole = _WHOLE.fullmatch(cell.translate(_MARKS))
    return str(int(whole[1])) if whole else written(as_float(cell))


def written(value: Any) -> str:
    """A value as a cell of text. `str` of a float gives the same float back, so no digit is lost."""
    if isinstance(value, float):
        return str(value + 0.0).removesuffix(".0")
    return "" if value is None else str(value).strip(_PADDING)


def text_column(cells: Sequence[str]) -> Any:
    return unpadded(pa.array(cells, TEXT))


def unpadded(cells: Any) -> Any:
    return pc.utf8_trim(cells, _PADDING)


@dataclass(frozen=True, eq=False)
class Grid:
    """`columns` are Arrow arrays, and `places` says where each data row stands in `source`.

    A column holds text without padding or nulls, or else numbers. Lists and records are not read: their
    column has Arrow's null type. `unnamed` lists the columns that a header left blank, as a saved row index
    is. `notes` says what the reader passed over, and `blanks` what an empty cell may have been.
    `categories` lists the columns that the file itself calls categorical. Where a line stands for several
    equal rows, `repeats` counts them.
    """

    source: str
    names: tuple[str, ...]
    columns: tuple[Any, ...]
    places: Array
    unit: str = "line"
    unnamed: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    blanks: str = ""
    categories: tuple[int, ...] = ()
    repeats: Array | None = None

    def __post_init__(self) -> None:
        for name, count in Counter(self.names).items():
            if count > 1:
                raise InputError(f"{self.source} has {count} columns named {quoted(name)}. Rename them.")
        if not len(self):
            raise InputError(f"{self.source} has no rows of data.")

    @classmethod
    def of_values(cls, source: str, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> Grid:
        """A grid of Python values."""
        for number, row in enumerate(rows):
            if len(row) != len(names):
                raise InputError(
                    f"{source}, row {number}: {len(row)} values, but there are {len(names)} columns."
                )
        columns = tuple(text_column(list(map(str, column))) for column in zip(*rows, strict=True))
        return cls(source, tuple(names), columns, np.arange(len(rows)), unit="row")

    @classmethod
    def stacked(cls, blocks: Sequence[Grid]) -> Grid:
        """One grid from the blocks of a file. A column that is text in one of them is text."""
        columns = []
        for parts in zip(*(block.columns for block in blocks), strict=True):
            if len({part.type for part in parts}) > 1:
                parts = tuple(part.cast(TEXT).fill_null("") for part in parts)
            columns.append(pa.chunked_array(parts))
        places = np.concatenate([block.places for block in blocks])
        notes = tuple(note for block in blocks for note in block.notes)
        return replace(blocks[0], columns=tuple(columns), places=places, notes=notes)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def rows(self) -> int:
        return len(self) if self.repeats is None else int(self.repeats.sum())

    def cell(self, row: int, column: int) -> str:
        return written(self.columns[column][int(row)].as_py())

    def texts(self, column: int) -> list[str]:
        """The cells of a column as they were written."""
        values = self.columns[column]
        return values.to_pylist() if values.type == TEXT else list(map(written, values.to_pylist()))

    def missing(self, column: int) -> Array:
        """Which cells of a column stand for no value."""
        values = self.columns[column]
        if values.type == TEXT:
            return np.array(pc.is_in(pc.ascii_lower(values), value_set=_MISSING))
        if pa.types.is_null(values.type):
            return np.zeros(len(self), dtype=bool)
        return np.array(values.is_null(nan_is_null=True))

    def take(self, rows: Array) -> Grid:
        chosen = pa.array(np.arange(len(self))[rows])
        columns = tuple(column.take(chosen) for column in self.columns)
        return replace(self, columns=columns, places=self.places[rows])

    def place(self, row: int) -> str:
        return f"{self.unit} {self.places[row]}"

    def where(self, row: int, column: int) -> str:
        return f"{self.source}, {self.place(row)}, column {quoted(self.names[column])}"

    def fault(self, row: int, column: int, problem: str) -> InputError:
        """An error about one cell."""
        blanks = "" if self.cell(row, column) else self.blanks
        return InputError(f"{self.where(row, column)}: {problem}{blanks}")


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{number}" for number in range(1, count + 1))
