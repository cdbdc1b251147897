"""The columns of a grid as numbers or as text, refusing those that could be misread."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from karush.errors import InputError
from karush.files.grid import TEXT, THOUSANDS, Grid, as_float, is_number, level, written
from karush.records import Array
from karush.spelling import as_argument, folded, plain, quoted

# A column such as 0, 1, 2, 3+ is a set of levels: few whole numbers, and words that are no accident.
_CODED_LEVELS = 10
_DELIBERATE_REPEATS = 5
# Up to this many values that repeat may be levels that look like dates or amounts: titres, doses, 4-4-2.
_FEW_LEVELS = 20
# In codes this short, letter case often carries meaning: the letters a and A, the genotypes Aa and AA.
_CODE_LENGTH = 2
# Arrow goes on to the end of a column that it cannot convert, so it gets the first cells first.
_PROBED_CELLS = 100

_FORMATTED = re.compile(r"[-+−(]?[$€£¥]? ?[-+−]?\d[\d.,'’\s]*[%$€£¥)]?")
_WITH_UNIT = re.compile(r"[-+−]?\d+([.,]\d+)? ?[^\d\s]{1,6}")
_AMOUNT = re.compile(
    r"[-+−(]?(([A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|Rs\.?|kr\.?) ?)?"
    r"[-+−]?\d[\d.,'’\s]*[^\d\s]{0,6}|[A-Z]{3} [-−]?[\d.,'’]*\d[.,]\d\d"
)
_DIGITS = re.compile(r"[-+−()\d.,'’\s]")
_GAP_MARK = re.compile(r"[-–—−._*]+")
_NUMERIC_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ T].*)?|\d{1,2}:\d\d(:\d\d)?")
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    r"|(nov|dec)(ember)?)\.?"
)
_DAY = r"\d\d?(\.|st|nd|rd|th)?"
_DATE = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    r"(\d{1,4}(?P<mark>[-/.])\d{1,2}(?P=mark)\d{1,4}"
    r"|(19|20)\d\d[-/](0[1-9]|1[0-2])|(0?[1-9]|1[0-2])[-/](19|20)\d\d"
    rf"|({_DAY}|\d{{4}})[ /-]?{_MONTH}(,?[ /-]?\d{{2,4}})?"
    rf"|{_MONTH}[ /-]?({_DAY}([ ,/-] ?\d{{2,4}})?|\d{{4}}))"
    r"([ T,:].*)?|(\d+ days?,? )?\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?",
    re.IGNORECASE,
)

_CORRECT = "Correct it, or write NA there and use --missing drop."
_IF_LEVELS = "If the column holds levels, name it in --categorical."


class _Distinct:
    """A column as its different cells, which are all that needs judging, in the order of their first rows."""

    def __init__(self, grid: Grid, column: int) -> None:
        values = grid.columns[column]
        distinct = pc.unique(values)
        self.grid, self.column = grid, column
        self.cells = [written(value) for value in distinct.to_pylist()]
        self.codes = np.array(pc.index_in(values, value_set=distinct))
        self.counts: Counter[str] = Counter()
        for cell, count in zip(self.cells, np.bincount(self.codes, grid.repeats).tolist(), strict=True):
            self.counts[cell] += int(count)

    def row(self, cell: str) -> int:
        return int(np.argmax(self.codes == self.cells.index(cell)))

    def fault(self, cell: str, problem: str) -> InputError:
        return self.grid.fault(self.row(cell), self.column, f"{quoted(cell)} {problem}")


def read_columns(
    grid: Grid, columns: Sequence[int], *, text: Collection[int] = (), numeric: Collection[int] = ()
) -> tuple[dict[int, Array], list[str]]:
    """Each of `columns`, which have no missing cell, as floats or strings; and notes on what was merged.

    Those in `text` are levels whatever they look like, and those in `numeric` must be numbers.
    """
    values: dict[int, Array] = {}
    notes = []
    text, numeric = set(text), set(numeric)
    for column in columns:
        if pa.types.is_null(grid.columns[column].type):
            raise InputError(
                f"{grid.source}: the column {quoted(grid.names[column])} holds neither numbers nor text, but "
                "lists, records, durations or bytes. Leave it out with --drop."
            )
        if column not in text and (numbers := _floats(grid.columns[column])) is not None:
            values[column] = numbers
            continue
        found = _Distinct(grid, column)
        if column not in text:
            if all(map(is_number, found.cells)):
                values[column] = np.array([as_float(cell) for cell in found.cells])[found.codes]
                continue
            if column in numeric:
                word = next(cell for cell in found.cells if not is_number(cell))
                raise found.fault(word, "is not a number, and this column must hold numbers.")
            notes += _judge_formatted_numbers(found)
            _refuse_stray_words(found)
        spellings, merged = _spellings(found)
        values[column] = np.array([spellings[cell] for cell in found.cells], dtype=object)[found.codes]
        notes += merged

    floats = [column for column in columns if values[column].dtype != object]
    _refuse_unclear_commas(grid, [column for column in floats if grid.columns[column].type == TEXT])
    for column in floats:
        for row in np.flatnonzero(~np.isfinite(values[column]))[:1]:
            raise grid.fault(row, column, f"{quoted(grid.cell(row, column))} is not a finite number.")
    return values, notes + grouping_notes(grid, floats)


def grouping_notes(grid: Grid, columns: Sequence[int]) -> list[str]:
    """Beside 950, the point in 1.200 may well separate thousands."""

    def grouped(cells: Any) -> bool:
        return pc.all(pc.match_substring_regex(cells, r"^[-+]?(\d+|[1-9]\d{0,2}\.\d{3})$")).as_py()

    notes = []
    for column in columns:
        cells = grid.columns[column]
        if cells.type != TEXT or not 0 < pc.sum(pc.match_substring(cells, ".")).as_py() < len(cells):
            continue
        if grouped(cells[:_PROBED_CELLS]) and grouped(cells):
            notes.append(
                f"In column {grid.names[column]}, every point has three digits after it, and is read as a "
                "decimal mark. If it separates thousands, save the numbers without it."
            )
    return notes


def _floats(cells: Any) -> Array | None:
    """The column as floats, if Arrow can convert it with one decimal mark or the other."""
    if cells.type != TEXT:
        return np.array(cells.cast(pa.float64(), safe=False))
    for points in (lambda part: part, lambda part: pc.replace_substring(part, ",", ".")):
        try:
            if len(cells) > 10 * _PROBED_CELLS:
                points(cells[:_PROBED_CELLS]).cast(pa.float64())
            return np.array(points(cells).cast(pa.float64()))
        except pa.ArrowInvalid:
            continue
    return None


def _refuse_stray_words(found: _Distinct) -> None:
    counts = found.counts
    numbers = [cell for cell in counts if is_number(cell)]
    words = [cell for cell in counts if not is_number(cell)]
    # Such a mark is a gap however often it occurs, unless it is one of the signs -, 0 and +.
    marks = [word for word in words if _GAP_MARK.fullmatch(word) and "+" not in counts]
    if marks and 2 * sum(counts[n] for n in numbers) > counts.total() - sum(counts[m] for m in marks):
        raise found.fault(marks[0], f"is not a number, but stands among numbers. {_CORRECT} {_IF_LEVELS}")
    mostly_words = 2 * sum(counts[word] for word in words) > counts.total()
    coded = len(numbers) <= _CODED_LEVELS and all(number.lstrip("+-").isdecimal() for number in numbers)
    if coded and (mostly_words or min(counts[word] for word in words) >= _DELIBERATE_REPEATS):
        return
    if mostly_words:
        raise found.fault(numbers[0], f"is a number, but most of the column is text. {_IF_LEVELS}")
    raise found.fault(words[0], f"is not a number, but most of the column is. {_CORRECT} {_IF_LEVELS}")


def _judge_formatted_numbers(found: _Distinct) -> list[str]:
    """As text, each amount or date would become an indicator column of its own. A few get a note only."""
    cells = found.cells
    words = [cell for cell in cells if not is_number(cell)]
    # One cell such as "unknown" does not make levels of the dates or amounts around it.
    alike = [cell for cell in cells if _DATE.fullmatch(cell)]
    if 2 * len(alike) > len(cells):
        kind, certain = "a date or a time", all(map(_NUMERIC_DATE.fullmatch, cells))
        remedy = "Turn the column into numbers, let it name the rows with --id,"
    else:
        kind, remedy = "a number with a unit or with grouped digits", "Save the column as plain numbers,"
        certain = all(map(_FORMATTED.fullmatch, cells)) or (
            all(map(_WITH_UNIT.fullmatch, cells))
            and (len(cells) > _CODED_LEVELS or any(re.search(r"\d[.,]\d", cell) for cell in cells))
        )
        alike = words if certain else _of_one_unit(words)
        if not certain and 2 * len(alike) <= len(cells):
            return []
    if certain or len(cells) > _FEW_LEVELS or len(cells) == found.grid.rows:
        raise found.fault(
            alike[0],
            f"is {kind}. {remedy} leave it out with --drop, "
            "or make a level of each value with --categorical.",
        )
    name = found.grid.names[found.column]
    return [
        f"In column {name}, {quoted(alike[0])} looks like {kind}, but each value is read as a level. "
        f"If that is meant, say so with --categorical {as_argument(name)}."
    ]


def _of_one_unit(words: list[str]) -> list[str]:
    """The amounts in the commonest unit. Codes such as 1A and 2B have no unit in common."""
    units = defaultdict(list)
    for word in filter(_AMOUNT.fullmatch, words):
        units[_DIGITS.sub("", word).lower()].append(word)
    return max(units.values(), key=len, default=[])


def _spellings(found: _Distinct) -> tuple[dict[str, str], list[str]]:
    """Map each cell to the most frequent spelling of its level, and each number to its shortest."""
    # Beside words, digits are a code, and 01 is not 1.
    coded = not all(map(is_number, found.cells))
    names = {cell: cell if coded and cell.lstrip("+-").isdecimal() else level(cell) for cell in found.cells}
    levels = defaultdict(list)
    for cell, _ in found.counts.most_common():
        levels[folded(names[cell])].append(cell)
    spellings, notes = {}, []
    for key, (usual, *others) in levels.items():
        spellings.update(dict.fromkeys([usual, *others], plain(names[usual])))
        for other in others:
            if plain(other) == plain(usual):
                continue
            if len(key) <= _CODE_LENGTH and key != "no" and not is_number(key):
                place = found.grid.place(found.row(usual))
                raise found.fault(
                    other,
                    f"may or may not mean {quoted(usual)} ({place}). Spell them alike, or more differently.",
                )
            notes.append(
                f"Read {quoted(other)} as {quoted(usual)} in column {found.grid.names[found.column]}."
            )
    return spellings, notes


def _refuse_unclear_commas(grid: Grid, columns: list[int]) -> None:
    """A comma is a decimal mark if some number can mean nothing else, and no number has a point."""
    commas = _first_rows(grid, columns, ",")
    if not commas:
        return
    first, row = next(iter(commas.items()))
    example = quoted(grid.cell(row, first))
    for column, other in _first_rows(grid, columns, ".").items():
        raise grid.fault(
            row,
            first,
            f"{example} has a comma, but {quoted(grid.cell(other, column))} ({grid.place(other)}) has a "
            "point. Use one decimal mark, and no thousands separator.",
        )
    if all(THOUSANDS.fullmatch(cell) for column in commas for cell in grid.texts(column) if "," in cell):
        raise grid.fault(
            row,
            first,
            f"the comma in {example} could be a decimal mark or a thousands separator. "
            "Save the numbers with decimal points, and no thousands separator.",
        )


def _first_rows(grid: Grid, columns: list[int], mark: str) -> dict[int, int]:
    """For each column in which the mark occurs, the first row with it."""
    hits = {column: pc.match_substring(grid.columns[column], mark) for column in columns}
    return {column: int(np.argmax(hit)) for column, hit in hits.items() if pc.any(hit).as_py()}
