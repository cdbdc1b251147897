"""From the rows of a text or a sheet to blocks of columns, past comments, empty rows and a footer."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, dropwhile
from typing import Any

import numpy as np

from karush.errors import InputError
from karush.files.grid import Grid, as_float, is_number, written
from karush.files.layout import TITLE_ROWS, Layout, Row, find_layout, ragged
from karush.spelling import folded, listed, quoted

# A row's line or number, and its cells: strings from a text, and any values from a sheet.
Record = tuple[int, list[Any]]

BLOCK_CELLS = 500_000
# A block costs a call for each column, so a very wide table gets more cells in one.
BLOCK_ROWS = 32
# Enough to see whether the first row's words come again below it.
_HEAD_CELLS = 30_000
_SUMS = {"total", "totals", "grand total", "sum"}
_MEANS = {"mean", "average"}
# A total may be rounded to three digits.
_TOTALS_TOLERANCE = 5e-3


def grids(
    source: str,
    unit: str,
    records: Iterator[Record],
    columns_of: Callable[[list[Any], int], list[Any]],
    header: bool | None,
    wanted: Sequence[str],
    *,
    row_names: bool = False,
) -> Iterator[Grid]:
    """`columns_of(cells, width)` makes Arrow columns of the cells of a block, given row after row.

    With `row_names`, the header may lack the cell above them.
    """
    head, rows = _head(records)
    layout = find_layout(source, unit, rows, header, wanted, row_names=row_names)
    start = layout.first_row.place
    notes = list(layout.notes)
    body = _data_rows(layout, chain(dropwhile(lambda record: record[0] < start, head), records), notes)
    blocks = _blocks(body, max(BLOCK_ROWS, BLOCK_CELLS // layout.width))
    for number, (cells, places, last) in enumerate(blocks):
        columns = columns_of(cells, layout.width)
        _refuse_outliers(layout, columns, places)
        kept = tuple(columns[index] for index in layout.kept)
        grid = Grid(source, layout.names, kept, np.array(places), unit, layout.unnamed)
        if last and number == 0:
            refuse_totals(grid)
        yield replace(grid, notes=tuple(notes))
        notes.clear()


def _head(records: Iterator[Record]) -> tuple[list[Record], list[Row]]:
    head, rows, count = [], [], 0
    for place, cells in records:
        if cells.count("") < len(cells) and (row := Row.of(place, list(map(written, cells)))).filled:
            head.append((place, cells))
            rows.append(row)
            count += len(cells)
            if count > _HEAD_CELLS and (len(rows) > TITLE_ROWS or count > BLOCK_CELLS) and len(rows) > 2:
                break
    return head, rows


def _data_rows(layout: Layout, records: Iterable[Record], notes: list[str]) -> Iterator[Record]:
    """The rows of data, each with `width` cells. What is passed over goes into `notes`."""
    width, header = layout.width, layout.header
    skipped: dict[str, list[int]] = {"a comment": [], "a repeated header": [], "a footer": []}
    held: list[Row] = []
    previous = 0
    for record in records:
        place, cells = record
        # Nearly every row passes this test, and so is not looked at cell by cell.
        if len(cells) == width > 1 and str(cells[-1]).strip() and cells != header and not held:
            previous = place
            yield record
            continue
        if cells.count("") == len(cells) or not (row := Row.of(place, list(map(written, cells)))).filled:
            continue
        if row.is_comment(width) and width > 1:
            skipped["a comment"].append(place)
        elif row.cells[:width] == header and width > 1:
            skipped["a repeated header"].append(place)
        elif len(held) < TITLE_ROWS and _may_be_footer(layout, row, apart=bool(held) or place > previous + 1):
            held.append(row)
        else:
            for each in (*held, row):
                if not each.fits(width):
                    raise ragged(layout.source, layout.unit, each, width)
                yield each.place, (cells if each is row else each.cells)[:width]
            held, previous = [], place
    skipped["a footer"] = [row.place for row in held]
    for what, places in skipped.items():
        if places:
            notes.append(f"Skipped {layout.unit}{'s' * (len(places) > 1)} {listed(places)} as {what}.")


def _may_be_footer(layout: Layout, row: Row, *, apart: bool) -> bool:
    """Words that could not be the start of a row of data: they stand apart, or under numbers."""
    if len(layout.kept) == 1 or not row.lone_word:
        return False
    above = layout.first_row.cells[row.filled[0] :][:1]
    return apart or not above or is_number(above[0])


def _blocks(rows: Iterator[Record], size: int) -> Iterator[tuple[list[Any], list[int], bool]]:
    """The cells and places of `size` rows at a time, and whether they are the last."""
    cells: list[Any] = []
    places: list[int] = []
    for place, row in rows:
        if len(places) == size:
            yield cells, places, False
            cells, places = [], []
        cells += row
        places.append(place)
    yield cells, places, True


def _refuse_outliers(layout: Layout, columns: list[Any], places: list[int]) -> None:
    for index in set(range(layout.width)).difference(layout.kept):
        for place, value in zip(places, columns[index].to_pylist(), strict=True):
            if written(value):
                raise InputError(
                    f"{layout.source}, {layout.unit} {place}: {quoted(value)} stands in column {index + 1}, "
                    "which has no name and is empty above. Name the column, or remove the value."
                )


def refuse_totals(grid: Grid) -> None:
    """Refuse a last row that says it holds the sums or means of the whole `grid` above it, and does."""
    word = grid.cell(-1, 0)
    kind = folded(word).rstrip(":")
    if kind not in _SUMS | _MEANS or grid.texts(0).count(word) > 1:
        return
    agree = []
    for column in range(1, len(grid.names)):
        *above, last = grid.texts(column)
        numbers = [as_float(cell) for cell in above if is_number(cell)]
        if is_number(last) and len(numbers) > 1 and any(numbers):
            total = sum(numbers) / (len(numbers) if kind in _MEANS else 1)
            agree.append(math.isclose(as_float(last), total, rel_tol=_TOTALS_TOLERANCE))
    # Beside sums there may be a rate or a mean. A single mean is easily met by chance.
    if agree and (all(agree) if kind in _MEANS else 2 * sum(agree) >= len(agree)):
        raise grid.fault(-1, 0, f"{quoted(word)} starts a row of totals, which is no data. Remove the row.")
