"""CSV and TSV files, split into a grid: the separator, the title above the table, the header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from karush.errors import InputError
from karush.files.grid import TEXT, Grid, default_names, is_number
from karush.files.header import has_header
from karush.files.spelling import plain
from karush.files.text import text_lines
from karush.records import Array

EXTENSIONS = (".csv", ".tsv", ".tab")
# The comma comes after the tab and the semicolon, because next to them it is a decimal mark.
_SEPARATORS = "\t;,|"
_HEAD_LINES = 200
_BLOCK_CELLS = 200_000


class _Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if cell.strip()]

    def fits(self, width: int) -> bool:
        """Empty cells past the last column come from a trailing separator, and do no harm."""
        return len(self.cells) >= width and not "".join(self.cells[width:]).strip()


def read_grid(path: Path, *, header: bool | None = None, wanted: Sequence[str] = ()) -> Grid:
    """Read a table. With `header=None` the first row is judged, helped by the `wanted` column names."""
    lines = text_lines(path)
    first_lines = list(islice(lines, _HEAD_LINES))
    records = _records(path, chain(first_lines, lines), _separator(first_lines))
    head = list(islice(records, _HEAD_LINES))
    width = _width(path, head)
    start = next((index for index, record in enumerate(head) if _opens_table(record, width)), 0)
    cells, places = _stack(path, chain(head[start:], records), width)

    if header is None:
        header = has_header(cells, f"{path}, line {places[0]}", wanted)
    if not header:
        _refuse_damaged_rows(path, head[:start], cells[0])
    notes = (f"Skipped the text above line {places[0]} as a title.",) if start else ()
    if not header:
        return Grid(str(path), default_names(width), cells, places, notes=notes)

    given = [plain(cell) for cell in cells[0]]
    kept = [index for index in range(width) if given[index] or (cells[:, index] != "").any()]
    names = tuple(given[index] or f"column{index + 1}" for index in kept)
    unnamed = tuple(column for column, index in enumerate(kept) if not given[index])
    body = cells[1:] if len(kept) == width else cells[1:, kept]
    return Grid(str(path), names, body, places[1:], unnamed=unnamed, notes=notes)


def _separator(lines: list[str]) -> str:
    # Quoted text and padding hold separators that separate nothing.
    bare = re.sub(r"\"[^\"]*\"|'|(?<=[,;])[ \t]+(?=\S)", "", "".join(lines))
    rows = [row for row in bare.split("\n") if row.strip()]
    # A title or a ragged row spoils the counts that the sniffer compares, so narrow the sample.
    for sample in (rows, rows[len(rows) // 2 :], rows[-1:], rows[:1]):
        for candidate in _SEPARATORS:
            try:
                return csv.Sniffer().sniff("\n".join(sample), delimiters=candidate).delimiter
            except csv.Error:
                continue
    return ","


def _records(path: Path, lines: Iterable[str], separator: str) -> Iterator[_Record]:
    """The rows that hold anything, each with the line on which it starts."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            # An unclosed quote takes the rest of the file, with its last line end, for one cell.
            if cells and cells[-1].endswith("\n") and separator in cells[-1]:
                raise csv.Error("a cell runs to the end of the file")
            if any(map(str.strip, cells)):
                yield _Record(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Is a quotation mark left open?") from None


def _width(path: Path, head: list[_Record]) -> int:
    if not head:
        raise InputError(f"{path} is empty: it has no rows of data.")
    lengths = Counter(len(record.cells) for record in head)
    usual = max(lengths, key=lambda length: (lengths[length], length))
    width = max(record.filled[-1] + 1 for record in head if len(record.cells) == usual)
    if width < 2:
        raise InputError(
            f"{path} has only one column. A table needs features and labels, "
            "separated by commas, semicolons or tabs."
        )
    return width


def _opens_table(record: _Record, width: int) -> bool:
    """Titles and export details fill few of a row's cells, and do not start with a number."""
    first = record.cells[record.filled[0]].strip()
    return record.fits(width) and (len(record.filled) > width / 2 or is_number(first))


def _refuse_damaged_rows(path: Path, above: list[_Record], first_row: Array) -> None:
    """With no header to mark where the data starts, only a lone text that fits no column is a title."""
    width = len(first_row)
    for record in above:
        lone_text = record.filled == [0] and not is_number(record.cells[0].strip())
        if lone_text and (not record.fits(width) or is_number(first_row[0])):
            continue
        if not record.fits(width):
            raise _ragged(path, record, width)
        raise InputError(
            f"{path}, line {record.line} is mostly empty, and could be a title or a row of data. "
            "Remove it, or write NA in its gaps."
        )


def _stack(path: Path, records: Iterator[_Record], width: int) -> tuple[Array, Array]:
    blocks, places = [], []
    while block := list(islice(records, _BLOCK_CELLS // width + 1)):
        for record in block:
            if len(record.cells) != width and not record.fits(width):
                raise _ragged(path, record, width)
        blocks.append(np.strings.strip(np.array([record.cells[:width] for record in block], dtype=TEXT)))
        places.append(np.array([record.line for record in block]))
    return np.concatenate(blocks), np.concatenate(places)


def _ragged(path: Path, record: _Record, width: int) -> InputError:
    count = len(record.cells)
    return InputError(
        f"{path}, line {record.line}: {count} {'cell' if count == 1 else 'cells'}, but the table has {width} "
        "columns. Every row needs one cell for each column, and a cell that holds the separator "
        "(such as a decimal comma) needs quotation marks."
    )
