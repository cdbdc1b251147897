"""Baskets from a file, or from the rows of a problem file."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from karush.classic.rules.baskets import Baskets, coded, respelled
from karush.classic.rules.judging import ID_NAME, SAMPLED_ROWS, judged, names_items
from karush.classic.rules.lists import BRACKETED, SEPARATORS, between, items_in, mark_in
from karush.classic.rules.tables import from_long, from_table
from karush.errors import InputError
from karush.files import reading
from karush.files.delimited import split_text
from karush.files.grid import Grid, default_names, level, written
from karush.files.schema import DataSection
from karush.files.spelling import folded, listed, position
from karush.files.streams import extension, shown
from karush.report.layout import counted

_COMMENT = re.compile(r"#(\s|#|$)|@[A-Z]|```")
_SERIAL = re.compile(r"(\D*)\d+")
# The id in `T1: a, b` or `T1 {a, b}`.
_LABEL = re.compile(r"^((?:[^\W\d]+ ?)?\d+|(?i:t?id))(?: ?:(?!\d)\s*| +(?=[\[{]))")
# No text holds this separator, so each line is one cell.
_WHOLE_LINE = "\x1f"

Rows = list[list[str]]


def read_baskets(
    data: DataSection, folder: Path, layout: str | None, separator: str | None = None, item: str | None = None
) -> Baskets:
    """With no `layout` the first rows are judged. `item` and `data.id` name the columns of the long form."""
    layout = layout or (
        "long" if item else "table" if data.features or data.drop or data.categorical else None
    )
    mark = SEPARATORS[separator] if separator else None
    if data.rows is not None:
        rows = [list(map(written, row)) for row in data.rows]
        if layout == "baskets" or not (layout or data.columns):
            return _from_rows("The problem file", rows, False, "Each row lists a basket.", [])
        grid = Grid.of_values(
            "The problem file", data.columns or default_names(len(rows[0]) if rows else 0), rows
        )
        return _from_grid(grid, data, layout or judged(rows[:SAMPLED_ROWS], grid.names), item, mark)
    if data.path is None:
        raise InputError("The bundled sets hold measurements, not baskets. Give `rows` or a `path`.")
    path, notes = folder / data.path, list[str]()
    cells, outer = _cells(path, data, mark, notes)
    blanks: list[list[str]] = []
    filled = _filled(cells, notes, blanks)
    sample = list(islice(filled, SAMPLED_ROWS))
    if not sample:
        raise InputError(f"{shown(path)} is empty: it has no baskets.")
    stripped = [list(map(written, row)) for row in sample]
    if layout in (None, "baskets") and data.id is None and _may_list(stripped):
        sample += filled
        if baskets := _from_lists(shown(path), sample, data.header, mark, notes, whole=outer == _WHOLE_LINE):
            return baskets
    header = data.header
    if header is not False and _is_indexed(stripped[0]):
        header, body = True, [list(map(level, row[1:])) for row in stripped[1:]]
        layout = layout or judged(body or stripped, stripped[0][1:])
        if layout == "baskets":
            # pandas writes 2 as 2.0 in a column with gaps.
            filled = (list(map(level, row)) for row in chain(sample, filled))
            sample = []
    layout = layout or judged(stripped)
    if layout == "baskets":
        if data.id is not None:
            raise InputError(f"--id names a column, but {shown(path)} is read as baskets. See --layout.")
        sentence = (
            f"Each line is a basket, {between(outer)}."
            if outer and outer != _WHOLE_LINE
            else "Each row lists a basket."
        )
        return _from_rows(shown(path), [*sample, *filled], header, sentence, notes)
    if header is None and layout == "long" and len(stripped[0]) == 2 and not (item or data.id):
        header = (
            not re.search(r"\d", stripped[0][0]) and [row[0] for row in stripped].count(stripped[0][0]) == 1
        )
    wanted = [name for name in (data.id, item, *(data.features or ())) if name]
    try:
        grid = reading.read_grid(path, header=header, sheet=data.sheet, wanted=wanted)
    except InputError as error:
        raise InputError(f"{error} If each line is a basket, give --layout baskets.") from None
    if layout == "table":
        deque(filled, maxlen=0)  # finds the rest of the blanks
    return _from_grid(grid, data, layout, item, mark, len(blanks))


def _cells(
    path: Path, data: DataSection, given: str | None, notes: list[str]
) -> tuple[Iterator[list[str]], str | None]:
    """The rows as they stand, and the mark at which lines were split, if any."""
    suffix = extension(path)
    if suffix in reading.WORKBOOKS:
        from karush.files.sheets import sheet_records

        _, note, records = sheet_records(path, data.sheet)
        notes.append(note)
        return (list(map(written, cells)) for _, cells in records), None
    if suffix in reading.PARQUET or data.sheet is not None:
        grid = reading.read_grid(path, sheet=data.sheet)
        rows = zip(*map(grid.texts, range(len(grid.names))), strict=True)
        return map(list, chain([grid.names], rows)), None
    mark, _, records = split_text(path, lambda text: _separator(text, given), whole=True)
    if mark == _WHOLE_LINE:
        return ([_LABEL.sub("", cells[0])] for _, cells in records), mark
    return (cells for _, cells in records), mark


def _separator(text: str, given: str | None) -> str:
    """The mark that most lines have, outside quotes and padding. Names hold spaces, so those come last."""
    bare = re.sub(r'"[^"]*"', lambda match: '""' if re.search("[,;|]", match[0]) else "q", text)
    bare = re.sub(r"[ \t]*([,;])[ \t]*", r"\1", bare)
    lines = [line.strip() for line in bare.split("\n") if line.strip() and not _COMMENT.match(line)]
    plain = [line for line in lines if line != '""' and not BRACKETED.fullmatch(line)]
    counts = {mark: sum(mark in line for line in plain) for mark in SEPARATORS.values()}
    counts[_WHOLE_LINE] = len(lines) - len(plain)
    best = max("\t;,|" + _WHOLE_LINE, key=counts.__getitem__)
    labels = {match[1] for match in map(_LABEL.match, lines) if match}
    if len(labels) > max(1, len(lines) - 2) and (_LABEL.match(lines[0]) or best not in lines[0]):
        return _WHOLE_LINE
    # A few marks among lines of spaced items belong to a title or to a name.
    if 10 * counts[best] < counts[" "]:
        return given or " "
    # Beside a column of ids, the given mark is the one within the lists.
    cells = [line.split(best) for line in lines[:SAMPLED_ROWS]]
    return best if not given or best == _WHOLE_LINE or (_may_list(cells) and counts[best]) else given


def _filled(rows: Iterator[list[str]], notes: list[str], blanks: Rows) -> Iterator[list[str]]:
    """Rows of nothing but separators go into `blanks`, from the header on."""
    comments, started = 0, False
    for row in rows:
        if row and _COMMENT.match(row[0]):
            comments += 1
        elif any(map(written, row)):
            started = started or sum(map(bool, row)) > 1
            yield row
        elif started and len(row) > 1:
            blanks.append([])
    notes += [f"Skipped {counted(comments, 'comment line')}."] * bool(comments)


def _is_indexed(top: list[str]) -> bool:
    """The header `,0,1,2` of pandas, above an index and columns without names."""
    return len(top) > 1 and top == ["", *map(str, range(len(top) - 1))]


def _names_ids(cell: str) -> bool:
    return not cell or bool(ID_NAME.fullmatch(cell))


def _heads_lists(top: list[str]) -> bool:
    return _names_ids(top[0]) or (names_items(top) and not names_items(top[:1]))


def _may_list(rows: Rows) -> bool:
    """Whether the rows have one cell each, or an id that occurs once and a cell."""
    widths, ids = set(map(len, rows)), [row[0] for row in rows]
    if widths != {2}:
        return widths == {1}
    return len(set(ids)) == len(ids) > 1 and (_heads_lists(rows[0]) or all(map(_SERIAL.fullmatch, ids[1:])))


def _from_lists(
    source: str, rows: Rows, header: bool | None, mark: str | None, notes: list[str], *, whole: bool
) -> Baskets | None:
    """None unless the last cell of each row lists its items. `whole` lines have been split at nothing."""
    top, cells = rows[0], [written(row[-1]) for row in rows]
    with_ids = len(top) == 2
    headed = with_ids and not _SERIAL.fullmatch(top[0])
    # In any other table of two columns, spaces belong to the values.
    spaces = whole or (with_ids and (not headed or _heads_lists(top)))
    mark = mark or mark_in(cells[headed:], spaces=spaces)
    if (
        not mark
        or not _may_list(rows)
        or (with_ids and not any(mark in cell or BRACKETED.fullmatch(cell) for cell in cells))
    ):
        return None
    header = headed if with_ids and header is None else header
    lists = {cell: items_in(cell, mark) for cell in set(cells)}
    baskets = [lists[cell] for cell in cells]
    if header or (header is None and (names_items(top) or top == ["0"]) and _stands_alone(baskets)):
        notes.append(f"Skipped the header: {listed(list(filter(None, top)))}.")
        header, baskets = False, baskets[1:]
    sentence = f"Each row is {'an id and ' * with_ids}a basket, {between(mark)}."
    return _from_rows(source, baskets, None if header is None else False, sentence, notes, ids=not with_ids)


def _from_rows(
    source: str, rows: Rows, header: bool | None, sentence: str, notes: list[str], *, ids: bool = True
) -> Baskets:
    """With `ids`, the first cell of each row may turn out to be one."""
    top = [written(cell) for cell in rows[0] if written(cell)] if rows else []
    if header is None:
        numbered = top == list(map(str, range(len(top)))) and set(map(len, rows)) == {len(top)}
        header = (names_items(top) or (numbered and not all(map(all, rows)))) and _stands_alone(rows)
        if not header and len(rows) > 2 and _stands_alone(rows):
            notes.append(f"The first basket ({listed(top)}) shares no item. If it is a title, give --header.")
    named = bool(header and top) and _names_ids(written(rows[0][0]))
    if header:
        notes.append(f"Skipped the header: {listed(top)}.")
        rows = rows[1:]
    if not any(rows):
        raise InputError(f"{source} has no baskets.")
    if ids and all(rows) and _starts_with_ids(rows, named=named):
        notes.append(f"The first cell of each row, such as {rows[0][0]}, names the basket and is no item.")
        rows = [row[1:] for row in rows]
    values, codes, owners = coded(rows)
    names, merged = respelled(values, np.bincount(codes))
    gaps = {written(value) for value, name in zip(values, names, strict=True) if name is None} - {""}
    merged += [f"Read {listed(sorted(gaps))} as no item."] * bool(gaps)
    for name in [name for name in names if name and re.fullmatch(r"[\[{][^\]}]*", name)][:1]:
        merged.append(f"The item {name} opens a bracket. If it starts a list, put the list in double quotes.")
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


def _from_grid(
    grid: Grid, data: DataSection, layout: str, item: str | None, mark: str | None, blanks: int = 0
) -> Baskets:
    def named(names: list[str] | None) -> list[str]:
        return [grid.names[position(name, grid.names, "column", grid.source)] for name in names or ()]

    frame = pd.DataFrame({name: grid.texts(j) for j, name in enumerate(grid.names) if j not in grid.unnamed})
    ids, items = named([data.id] if data.id else None), named([item] if item else None)
    out = {*named(data.drop), *ids, *items}
    rest = [name for name in named(data.features) or frame.columns if name not in out and name in frame]
    notes = list(grid.notes)
    if layout == "table":
        if blanks:
            # Where a gap is the only way to say no, a row of gaps is an empty basket.
            kept = len({cell for j in range(len(grid.names)) for cell in grid.texts(j)} - {""}) == 1
            frame = frame.reindex(range(len(frame) + blanks * kept), fill_value="")
            what = "Counted {} among the baskets." if kept else "Skipped {}."
            notes.append(what.format(f"{counted(blanks, 'row')} of empty cells"))
        baskets = from_table(
            frame[rest], [*named(data.categorical), *(grid.names[j] for j in grid.categories)]
        )
        for name in rest:
            if ID_NAME.fullmatch(name) and not frame[name].is_unique:
                notes.append(f"If the rows of one {name} are one basket, give --id and --item.")
    elif len(ids) + len(items) + len(rest) == 2 or (ids and items):
        baskets = from_long(frame[(ids or rest)[0]], frame[(items or rest)[-1]], mark)
    else:
        raise InputError(
            f"{grid.source} has {listed(grid.names)}. Name the basket with --id, and the --item."
        )
    return baskets.read_as(baskets.layout, baskets.reading, notes)
