"""Baskets from a file, or from the rows of a problem file."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from karush.classic.rules.baskets import Baskets, coded, respelled
from karush.classic.rules.judging import ID_NAME, SAMPLED_ROWS, judged, names_items
from karush.classic.rules.tables import from_long, from_table
from karush.errors import InputError
from karush.files import reading
from karush.files.delimited import split_text
from karush.files.grid import Grid, default_names, written
from karush.files.schema import DataSection
from karush.files.spelling import folded, listed, position
from karush.files.streams import extension, shown
from karush.report.layout import counted

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
_COMMENT = re.compile(r"#(\s|#|$)|@[A-Z]|```")
_SERIAL = re.compile(r"(\D*)\d+")

Rows = list[list[str]]


def read_baskets(
    data: DataSection, folder: Path, layout: str | None, separator: str | None = None, item: str | None = None
) -> Baskets:
    """With no `layout` the first rows are judged. `item` and `data.id` name the columns of the long form."""
    layout = layout or (
        "long" if item else "table" if data.features or data.drop or data.categorical else None
    )
    if data.rows is not None:
        rows = [list(map(written, row)) for row in data.rows]
        if layout == "baskets" or not (layout or data.columns):
            return _from_rows("The problem file", rows, False, "Each row lists a basket.", [])
        grid = Grid.of_values(
            "The problem file", data.columns or default_names(len(rows[0]) if rows else 0), rows
        )
        return _from_grid(grid, data, layout or judged(rows[:SAMPLED_ROWS], grid.names), item)
    if data.path is None:
        raise InputError("The bundled sets hold measurements, not baskets. Give `rows` or a `path`.")
    path, notes = folder / data.path, list[str]()
    cells, sentence = _cells(path, data, separator, notes)
    filled = _filled(cells, notes)
    sample = list(islice(filled, SAMPLED_ROWS))
    if not sample:
        raise InputError(f"{shown(path)} is empty: it has no baskets.")
    stripped = [list(map(written, row)) for row in sample]
    layout = layout or judged(stripped)
    if layout == "baskets":
        if data.id is not None:
            raise InputError(f"--id names a column, but {shown(path)} is read as baskets. See --layout.")
        return _from_rows(shown(path), [*sample, *filled], data.header, sentence, notes)
    header = data.header
    if header is None and layout == "long" and len(stripped[0]) == 2 and not (item or data.id):
        header = (
            not re.search(r"\d", stripped[0][0]) and [row[0] for row in stripped].count(stripped[0][0]) == 1
        )
    wanted = [name for name in (data.id, item, *(data.features or ())) if name]
    try:
        grid = reading.read_grid(path, header=header, sheet=data.sheet, wanted=wanted)
    except InputError as error:
        raise InputError(f"{error} If each line is a basket, give --layout baskets.") from None
    return _from_grid(grid, data, layout, item)


def _cells(
    path: Path, data: DataSection, separator: str | None, notes: list[str]
) -> tuple[Iterator[list[str]], str]:
    """The rows as they stand, and a sentence on how they are split."""
    suffix = extension(path)
    if suffix in reading.WORKBOOKS:
        from karush.files.sheets import sheet_records

        _, note, records = sheet_records(path, data.sheet)
        notes.append(note)
        return (list(map(written, cells)) for _, cells in records), "Each row lists a basket."
    if suffix in reading.PARQUET or data.sheet is not None:
        grid = reading.read_grid(path, sheet=data.sheet)
        rows = zip(*map(grid.texts, range(len(grid.names))), strict=True)
        return map(list, chain([grid.names], rows)), "Each row lists a basket."
    mark, _, records = split_text(
        path, (lambda _: SEPARATORS[separator]) if separator else _separator, whole=True
    )
    name = next((name for name, each in SEPARATORS.items() if each == mark), "colon")
    sentence = f"Each line is a basket, with {name}s between its items."
    return (cells for _, cells in records), sentence


def _separator(text: str) -> str:
    """The mark that most lines have, outside quotes and padding. Names hold spaces, so those come last."""
    bare = re.sub(r"[ \t]*([,;])[ \t]*", r"\1", re.sub(r'"[^"]*"', "q", text))
    lines = [line.strip() for line in bare.split("\n") if not _COMMENT.match(line)]
    counts = {mark: sum(mark in line for line in lines) for mark in SEPARATORS.values()}
    best = max("\t;,|", key=counts.__getitem__)
    # A few marks among lines of spaced items belong to a title or to a name.
    return best if 10 * counts[best] >= counts[" "] else " "


def _filled(rows: Iterator[list[str]], notes: list[str]) -> Iterator[list[str]]:
    comments = 0
    for row in rows:
        if row and _COMMENT.match(row[0]):
            comments += 1
        elif any(map(written, row)):
            yield row
    notes += [f"Skipped {counted(comments, 'comment line')}."] * bool(comments)


def _from_rows(source: str, rows: Rows, header: bool | None, sentence: str, notes: list[str]) -> Baskets:
    top = [written(cell) for cell in rows[0] if written(cell)] if rows else []
    if header is None:
        header = names_items(top) and _stands_alone(rows)
        if not header and len(rows) > 2 and _stands_alone(rows):
            notes.append(f"The first basket ({listed(top)}) shares no item. If it is a title, give --header.")
    if header:
        notes.append(f"Skipped the header: {listed(top)}.")
        rows = rows[1:]
    if not any(rows):
        raise InputError(f"{source} has no baskets.")
    if all(rows) and _starts_with_ids(rows, named=header and bool(ID_NAME.fullmatch(top[0]))):
        notes.append(f"The first cell of each row, such as {rows[0][0]}, names the basket and is no item.")
        rows = [row[1:] for row in rows]
    values, codes, owners = coded(rows)
    names, merged = respelled(values, np.bincount(codes))
    gaps = {written(value) for value, name in zip(values, names, strict=True) if name is None} - {""}
    merged += [f"Read {listed(sorted(gaps))} as no item."] * bool(gaps)
    return Baskets.of_names(names, codes, owners, len(rows)).read_as("baskets", sentence, notes + merged)


def _stands_alone(rows: Rows) -> bool:
    first = set(map(folded, rows[0])) - {""}
    return all(first.isdisjoint(map(folded, row)) for row in rows[1:])


def _starts_with_ids(rows: Rows, *, named: bool) -> bool:
    """Ids are numbered alike, occur once, and do not look like the items."""
    ids = {row[0] for row in rows}
    if len(ids) < len(rows) or named:
        return named and len(ids) == len(rows)
    prefixes = Counter(match and match[1] for match in map(_SERIAL.fullmatch, ids))
    others = (_SERIAL.fullmatch(cell.strip()) for row in rows for cell in row[1:])
    alike = len(prefixes) == 1 and None not in prefixes and len(rows) > 2 and min(map(len, rows)) > 1
    return alike and not any(match and match[1] in prefixes for match in others)


def _from_grid(grid: Grid, data: DataSection, layout: str, item: str | None) -> Baskets:
    def named(names: list[str] | None) -> list[str]:
        return [grid.names[position(name, grid.names, "column", grid.source)] for name in names or ()]

    frame = pd.DataFrame({name: grid.texts(j) for j, name in enumerate(grid.names) if j not in grid.unnamed})
    ids, items = named([data.id] if data.id else None), named([item] if item else None)
    out = {*named(data.drop), *ids, *items}
    rest = [name for name in named(data.features) or frame.columns if name not in out and name in frame]
    notes = list(grid.notes)
    if layout == "table":
        baskets = from_table(
            frame[rest], [*named(data.categorical), *(grid.names[j] for j in grid.categories)]
        )
        for name in rest:
            if ID_NAME.fullmatch(name) and not frame[name].is_unique:
                notes.append(f"If the rows of one {name} are one basket, give --id and --item.")
    elif len(ids) + len(items) + len(rest) == 2 or (ids and items):
        baskets = from_long(frame[(ids or rest)[0]], frame[(items or rest)[-1]])
    else:
        raise InputError(
            f"{grid.source} has {listed(grid.names)}. Name the basket with --id, and the --item."
        )
    return baskets.read_as(baskets.layout, baskets.reading, notes)
