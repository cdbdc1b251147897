"""The columns of a grid as numbers or as text, refusing those that could be misread."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from karush.files.grid import MISSING, Grid, as_float, is_missing, is_number, level
from karush.files.spelling import folded, plain, quoted
from karush.records import Array

# A column such as 0, 1, 2, 3+ is a set of levels: few whole numbers, and words that are no accident.
_CODED_LEVELS = 10
_DELIBERATE_REPEATS = 5
# In codes this short, letter case often carries meaning: the letters a and A, the genotypes Aa and AA.
_CODE_LENGTH = 2

_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_FORMATTED = re.compile(r"[-+−(]?[$€£¥]? ?[-+−]?\d[\d.,'’\s]*[%$€£¥)]?")
_WITH_UNIT = re.compile(r"[-+−]?\d+([.,]\d+)? ?[^\d\s]{1,6}")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ T].*)?|\d{1,2}:\d\d(:\d\d)?")


def missing_cells(cells: Array) -> Array:
    """Which cells of one column stand for no value."""
    missing = np.zeros(len(cells), dtype=bool)
    short = np.flatnonzero(np.strings.str_len(cells) <= max(map(len, MISSING)))
    values = cells[short].tolist()
    marks = {value for value in set(values) if is_missing(value)}
    if marks:
        missing[short] = [value in marks for value in values]
    return missing


def read_columns(
    grid: Grid, columns: Sequence[int], *, text: Collection[int] = (), numeric: Collection[int] = ()
) -> tuple[dict[int, Array], list[str]]:
    """Each of `columns`, which have no missing cell, as floats or strings; and notes on what was merged."""
    values: dict[int, Array] = {}
    with_commas, notes = [], []
    for column in columns:
        if column in text:
            cells = [level(cell) for cell in grid.texts(column)]
            spellings, merged = _spellings(grid, column, cells, Counter(cells))
            values[column] = np.array([spellings[cell] for cell in cells], dtype=object)
            notes += merged
            continue
        numbers = _floats(grid.cells[:, column])
        if numbers is not None:
            values[column] = numbers
            continue
        cells = grid.cells[:, column].tolist()
        counts = Counter(cells)
        if all(map(is_number, counts)):
            values[column] = np.array([as_float(cell) for cell in cells])
            with_commas += [column] if any("," in cell for cell in counts) else []
            continue
        if column in numeric:
            row = next(row for row, cell in enumerate(cells) if not is_number(cell))
            raise grid.fault(row, column, f"{quoted(cells[row])} is not a number.")
        _refuse_stray_words(grid, column, cells, counts)
        _refuse_formatted_numbers(grid, column, cells, counts)
        spellings, merged = _spellings(grid, column, cells, counts)
        values[column] = np.array([spellings[cell] for cell in cells], dtype=object)
        notes += merged

    numeric = [column for column in columns if values[column].dtype != object]
    if with_commas:
        _refuse_unclear_commas(grid, with_commas, numeric)
    for column in numeric:
        for row in np.flatnonzero(~np.isfinite(values[column]))[:1]:
            raise grid.fault(row, column, f"{quoted(grid.cells[row, column])} is not a finite number.")
    return values, notes


def _floats(cells: Array) -> Array | None:
    try:
        numbers = cells.astype(np.float64)
    except ValueError:
        return None
    # Python reads the code "1_2" as twelve.
    return None if (np.strings.find(cells, "_") >= 0).any() else numbers


def _refuse_stray_words(grid: Grid, column: int, cells: list[str], counts: Counter[str]) -> None:
    numbers = {cell for cell in counts if is_number(cell)}
    words = counts.keys() - numbers
    mostly_words = 2 * sum(counts[word] for word in words) > len(cells)
    coded = len(numbers) <= _CODED_LEVELS and all(number.lstrip("+-").isdecimal() for number in numbers)
    if coded and (mostly_words or min(counts[word] for word in words) >= _DELIBERATE_REPEATS):
        return
    row = next(row for row, cell in enumerate(cells) if cell in (numbers if mostly_words else words))
    if mostly_words:
        raise grid.fault(row, column, f"{quoted(cells[row])} is a number, but most of the column is text.")
    raise grid.fault(
        row,
        column,
        f"{quoted(cells[row])} is not a number, but most of the column is. "
        "Correct it, or write NA there and use --missing drop.",
    )


def _refuse_formatted_numbers(grid: Grid, column: int, cells: list[str], counts: Counter[str]) -> None:
    """As text, each amount or date would become an indicator column of its own."""
    row = next(row for row, cell in enumerate(cells) if not is_number(cell))
    if all(map(_DATE.fullmatch, counts)):
        problem = "is a date or a time. Turn the column into numbers"
    elif all(map(_FORMATTED.fullmatch, counts)) or (
        all(map(_WITH_UNIT.fullmatch, counts))
        and (len(counts) > _CODED_LEVELS or any(re.search(r"\d[.,]\d", cell) for cell in counts))
    ):
        problem = "is a number with a unit or with grouped digits. Save the column as plain numbers"
    else:
        return
    raise grid.fault(row, column, f"{quoted(cells[row])} {problem}, or leave it out with --features.")


def _spellings(
    grid: Grid, column: int, cells: list[str], counts: Counter[str]
) -> tuple[dict[str, str], list[str]]:
    """Map each cell to the most frequent spelling of its level."""
    levels = defaultdict(list)
    for cell, _ in counts.most_common():
        levels[folded(cell)].append(cell)
    spellings, notes = {}, []
    for key, (usual, *others) in levels.items():
        spellings.update(dict.fromkeys([usual, *others], plain(usual)))
        for other in others:
            if plain(other) == plain(usual):
                continue
            if len(key) <= _CODE_LENGTH and key != "no":
                raise grid.fault(
                    cells.index(other),
                    column,
                    f"{quoted(other)} may or may not mean {quoted(usual)} "
                    f"({grid.place(cells.index(usual))}). Spell them alike, or more differently.",
                )
            notes.append(f"Read {quoted(other)} as {quoted(usual)} in column {grid.names[column]}.")
    return spellings, notes


def _refuse_unclear_commas(grid: Grid, with_commas: list[int], numeric: list[int]) -> None:
    """A comma is a decimal mark if some number can mean nothing else, and no number has a point."""
    first = with_commas[0]
    row = int(np.argmax(np.strings.find(grid.cells[:, first], ",") >= 0))
    example = quoted(grid.cells[row, first])
    for column in numeric:
        for other in np.flatnonzero(np.strings.find(grid.cells[:, column], ".") >= 0)[:1]:
            raise grid.fault(
                row,
                first,
                f"{example} has a comma, but {quoted(grid.cells[other, column])} ({grid.place(other)}) has a "
                "point. Use one decimal mark, and no thousands separator.",
            )
    cells = (cell for column in with_commas for cell in grid.cells[:, column].tolist())
    if all(_THOUSANDS.fullmatch(cell) for cell in cells if "," in cell):
        raise grid.fault(
            row,
            first,
            f"the comma in {example} could be a decimal mark or a thousands separator. "
            "Save the numbers with decimal points, and no thousands separator.",
        )
