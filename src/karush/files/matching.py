"""New rows, from a file of any kind, in the encoded columns of a fitted model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from karush.data.encoding import LARGEST_VALUE, Encoder
from karush.errors import InputError
from karush.files.columns import grouping_notes, read_columns
from karush.files.grid import Grid, is_number, level
from karush.files.libsvm import libsvm_blocks
from karush.files.placing import Places, Wanted
from karush.files.reading import kind_of, read_grids
from karush.files.streams import shown
from karush.files.truth import UNSEEN, Classes, Levels, Truth
from karush.records import Array
from karush.spelling import listed, position, quoted, suggestion

if TYPE_CHECKING:
    from karush.data.origin import Origin

_DENSE_CELLS = 4_000_000
"""A block whose indicator columns would fill more cells than this stays sparse."""

_MOST_NAMED = 5
"""Unseen levels of one column that get a note each."""


class NoRowsLeft(InputError):
    """Every row of a file was dropped, which does no harm if it is one file of several."""


@dataclass(frozen=True, eq=False)
class Block:
    """Rows that are encoded but not scaled. `numbers` count the file's data rows from 0.

    `read` counts the dropped rows too. `ids` has the id column under its name, if there is one. Where
    LIBSVM text goes past the model's columns, `beyond` is each row's sum of squares there.
    """

    X: Any
    numbers: Array
    read: int
    truth: Truth | None = None
    ids: dict[str, Array] = field(default_factory=dict)
    beyond: Array | None = None
    notes: tuple[str, ...] = ()

    def pieces(self, size: int) -> Iterator[Block]:
        """The rows that were kept, at most `size` at a time."""
        for start in range(0, len(self.numbers), size):
            part = slice(start, start + size)
            yield Block(
                self.X[part],
                self.numbers[part],
                len(self.numbers[part]),
                self.truth and self.truth.between(start, start + size),
                {name: ids[part] for name, ids in self.ids.items()},
                None if self.beyond is None else self.beyond[part],
            )


def matched_rows(
    path: Path,
    encoder: Encoder,
    origin: Origin | None,
    classes: Sequence[Any],
    *,
    header: bool | None = None,
    sheet: str | None = None,
    missing: str = "error",
    target: str | None = None,
    id: str | None = None,
    labelled: bool = False,
    coded: bool = False,
) -> Iterator[Block]:
    """The file in blocks of bounded size. `target` and `id` name those columns anew.

    A `labelled` file must have labels, and a gap among them counts as a missing value. If `coded`, a text
    column holds the position of each level in place of indicators, and `UNSEEN` is noted and not refused.
    """
    if missing.lower() not in ("error", "drop"):
        raise InputError(f"--missing takes error or drop, not {quoted(missing)}.")
    kind, wanted = kind_of(path), _wanted(encoder, origin, tuple(classes))
    if kind == "problem":
        raise InputError(f"{shown(path)} is a problem file. Give a table or LIBSVM text.")
    if kind == "libsvm":
        blocks = _libsvm_rows(path, encoder, wanted, labelled)
        yield next(blocks)  # first, since it matters more that the file is absent or is no LIBSVM text
        if (header, sheet, target, id) != (None,) * 4:
            raise InputError(f"{shown(path)} is LIBSVM text, with no header, sheets or named columns.")
        yield from blocks
        return
    first, grids = _opened(path, wanted, encoder, header, sheet)
    places = _renamed(first, wanted, header, target=target, id=id)
    if labelled:
        _require_labels(first, wanted, places)
    reader = _TableRows(encoder, wanted.classes, places, missing.lower() == "drop", labelled, coded)
    start = kept = 0
    for grid in chain([first], grids):
        block = reader.block(grid, start)
        start, kept = start + block.read, kept + len(block.numbers)
        yield block
    if not kept:
        raise NoRowsLeft(f"{first.source}: every row has a missing value, so no rows are left.")


def _wanted(encoder: Encoder, origin: Origin | None, classes: tuple[Any, ...]) -> Wanted:
    bare = encoder.columns is None
    features = encoder.names if encoder.columns is None else tuple(map(str, encoder.columns))
    if origin is None:
        return Wanted(features, Classes(classes), bare)
    data = origin.recipe["data"]
    known = Classes(classes, origin.rest, data.get("classes"))
    return Wanted(
        features, known, bare, origin.target, origin.id_name, data.get("trials"), data.get("weights")
    )


def _opened(
    path: Path, wanted: Wanted, encoder: Encoder, header: bool | None, sheet: str | None
) -> tuple[Grid, Iterator[Grid]]:
    """A few rows say little about whether the first is a header. What the model knows says more."""

    def opened(header: bool | None) -> tuple[Grid, Iterator[Grid]]:
        grids = read_grids(path, header=header, sheet=sheet, wanted=wanted.features)
        return next(grids), grids

    if header is None and any(isinstance(name, str) and is_number(name) for name in encoder.columns or ()):
        return opened(True)
    if header is not None:
        return opened(header)
    if not wanted.headerless:
        first, grids = opened(None)
        # pandas heads the columns of an array with an empty cell and then 0, 1, 2, …
        cells = [first.cell(0, column) for column in range(len(first.names))]
        counted = first.names[0] == "x1" and cells[:3] == ["", "0", "1"]
        return opened(True) if counted else (first, grids)
    try:
        first, grids = opened(None)
    except InputError as error:
        try:
            return opened(False)
        except InputError:
            raise error from None
    levels = [Levels(known) for known in encoder.levels.values()]
    is_data = bool(levels) and all((each.codes(first.names) != UNSEEN).any() for each in levels)
    return opened(False) if is_data else (first, grids)


def _renamed(grid: Grid, wanted: Wanted, header: bool | None, **named: str | None) -> Places:
    given: dict[str, Any] = {
        role: position(name, grid.names, "column", grid.source) for role, name in named.items() if name
    }
    places = replace(wanted.places(grid, header, given.values()), **given)
    if places.target in places.features:
        raise InputError(f"The column {quoted(named['target'])} is a feature, so it cannot hold the labels.")
    return replace(places, target=None) if wanted.trials and places.trials is None else places


def _require_labels(grid: Grid, wanted: Wanted, places: Places) -> None:
    if places.target is None:
        names = " and ".join(quoted(name) for name in (wanted.target, wanted.trials) if name)
        where = f"in {names}" if names and not wanted.headerless else "where the training rows had them"
        raise InputError(
            f"{grid.source} has no labels to test against. They belong {where}. For rows without labels, "
            "use --save and then `karush predict`."
        )


@dataclass(frozen=True, eq=False)
class _TableRows:
    encoder: Encoder
    classes: Classes
    places: Places
    drop: bool
    labelled: bool
    coded: bool
    unseen: dict[str, list[str]] = field(default_factory=dict)

    def block(self, grid: Grid, start: int) -> Block:
        read, kept = len(grid), self._complete_rows(grid)
        notes = (*grid.notes, *self.places.notes)
        if not len(kept):
            return Block(None, kept, read, notes=notes)
        grid = grid.take(kept) if len(kept) < read else grid
        named = zip(self.places.features, self.encoder.columns or self.places.features, strict=True)
        notes += tuple(grouping_notes(grid, [j for j, name in named if name not in self.encoder.levels]))
        ids = {}
        if self.places.id is not None:
            ids[grid.names[self.places.id]] = np.array(grid.texts(self.places.id), dtype=object)
        X, truth = self._encoded(grid), self._truth(grid)
        return Block(X, start + kept, read, truth, ids, notes=(*notes, *self._unseen_notes()))

    @property
    def _outcomes(self) -> list[int]:
        return [column for column in (self.places.target, self.places.trials) if column is not None]

    def _complete_rows(self, grid: Grid) -> Array:
        used = self.places.features + self._outcomes * self.labelled
        missing = np.column_stack([grid.missing(column) for column in used])
        if missing.any() and not self.drop:
            row, index = np.argwhere(missing)[0]
            cell = grid.cell(row, used[index])
            raise grid.fault(
                row,
                used[index],
                f"the value is missing ({quoted(cell) if cell else 'an empty cell'}). Fill it in, or use "
                "--missing drop to leave out the rows with a gap.",
            )
        return np.flatnonzero(~missing.any(axis=1))

    def _encoded(self, grid: Grid) -> Any:
        features = self.places.features
        named = zip(features, self.encoder.columns or (), strict=False)
        levels = {column: self.encoder.levels[name] for column, name in named if name in self.encoder.levels}
        values = _numbers(grid, [column for column in features if column not in levels])
        if self.coded:
            values |= {column: self._codes(grid, column, known) for column, known in levels.items()}
        if self.coded or not levels:
            return np.column_stack([values[column] for column in features])
        parts = [
            _indicators(grid, column, levels[column]) if column in levels else values[column][:, None]
            for column in features
        ]
        X = sp.hstack([sp.csr_array(part) for part in parts], format="csr")
        return X.toarray() if X.shape[0] * X.shape[1] <= _DENSE_CELLS else X

    def _codes(self, grid: Grid, column: int, known: tuple[Any, ...]) -> Array:
        codes, name = _level_codes(grid, column, known), grid.names[column]
        cells = [grid.cell(row, column) for row in np.flatnonzero(codes == UNSEEN).tolist()]
        self.unseen[name] = list(dict.fromkeys(self.unseen.get(name, []) + cells))[: _MOST_NAMED + 1]
        return codes.astype(float)

    def _unseen_notes(self) -> Iterator[str]:
        for name, cells in self.unseen.items():
            for cell in cells[:_MOST_NAMED]:
                yield (
                    f"{quoted(cell)} in the column {quoted(name)} is a level that the model has not seen. "
                    "Such a row stops at a split on that column, and gets the majority there."
                )
            if len(cells) > _MOST_NAMED:
                yield f"The column {quoted(name)} has further levels that the model has not seen."

    def _truth(self, grid: Grid) -> Truth | None:
        """A row whose label is not known yet is predicted all the same."""
        target, trials = self.places.target, self.places.trials
        if target is None:
            return None
        rows = np.flatnonzero(~np.any([grid.missing(column) for column in self._outcomes], axis=0))
        if not len(rows):
            return None
        grid = grid.take(rows) if len(rows) < len(grid) else grid
        if self.classes.labels and trials is None:
            return self.classes.truth(rows, grid.texts(target))
        values = _numbers(grid, self._outcomes)
        if trials is None:
            return Truth(rows, values[target], np.ones(len(rows), dtype=np.int64))
        k, n = values[target], values[trials]
        for row in np.flatnonzero((k < 0) | (k > n) | (k % 1 != 0) | (n % 1 != 0) | (n > 2**53))[:1]:
            raise grid.fault(row, target, f"{k[row]:g} successes in {n[row]:g} trials are not possible.")
        return Truth.of_trials(rows, k, n)


def _numbers(grid: Grid, columns: list[int]) -> dict[int, Array]:
    """A DataFrame's column of booleans is one of numbers, which files spell as True and False."""
    values: dict[int, Array] = {}
    for column in columns:
        if grid.cell(0, column).lower() in ("true", "false"):
            codes = Levels((False, True)).codes(grid.texts(column))
            values |= {} if (codes == UNSEEN).any() else {column: codes.astype(float)}
    others = [column for column in columns if column not in values]
    values |= read_columns(grid, others, numeric=set(others))[0]
    for column in others:
        for row in np.flatnonzero(abs(values[column]) > LARGEST_VALUE)[:1]:
            raise grid.fault(row, column, f"{quoted(grid.cell(row, column))} is beyond ±{LARGEST_VALUE:g}.")
    return values


def _level_codes(grid: Grid, column: int, known: tuple[Any, ...]) -> Array:
    levels = Levels(known)
    if levels.distinct:
        read_columns(grid, [column], text=[column])  # as in training, `Aa` beside `AA` is refused
    return levels.codes(grid.texts(column))


def _indicators(grid: Grid, column: int, known: tuple[Any, ...]) -> Any:
    codes = _level_codes(grid, column, known)
    for row in np.flatnonzero(codes == UNSEEN)[:1]:
        cell = grid.cell(row, column)
        raise grid.fault(
            row,
            column,
            f"{quoted(cell)} is a level that the model has not seen."
            f"{suggestion(cell, list(map(str, known)))} It knows {listed(known)}.",
        )
    rows = np.flatnonzero(codes)
    return sp.csr_array((np.ones(len(rows)), (rows, codes[rows] - 1)), shape=(len(codes), len(known) - 1))


def _libsvm_rows(path: Path, encoder: Encoder, wanted: Wanted, labelled: bool) -> Iterator[Block]:
    d, start = encoder.width, 0
    notes = () if wanted.bare else (f"The indices 1 to {d:,} are taken for {listed(wanted.features)}.",)
    for X, y, lines in libsvm_blocks(path):
        if encoder.levels:
            raise InputError(f"{shown(path)} is LIBSVM text, but the model has text columns. Give a table.")
        if labelled and y is None:
            raise InputError(f"{shown(path)} has no labels to test against. They begin each line.")
        X, n, beyond = sp.csr_array(X), X.shape[0], None
        _refuse_entries(path, X, lines, abs(X.data) > LARGEST_VALUE, f"has a value beyond ±{LARGEST_VALUE:g}")
        if not wanted.bare:
            _refuse_entries(path, X, lines, X.indices >= d, f"is past the model's {d:,} columns")
        if (past := X.indices >= d).any():
            beyond = np.bincount(np.repeat(np.arange(n), np.diff(X.indptr)), past * X.data**2, n)
        X.resize((n, d))
        rows, truth = np.arange(n), None
        if y is not None and wanted.classes.labels:
            labels, codes = np.unique(y, return_inverse=True)
            cells = np.array([level(str(label)) for label in labels], dtype=object)[codes]
            truth = wanted.classes.truth(rows, cells.tolist())
        elif y is not None:
            truth = Truth(rows, y, np.ones(n, dtype=np.int64))
        yield Block(X, start + rows, n, truth, beyond=beyond, notes=notes)
        start += n


def _refuse_entries(path: Path, X: Any, lines: Array, bad: Array, problem: str) -> None:
    for entry in np.flatnonzero(bad)[:1]:
        line = lines[np.searchsorted(X.indptr, entry, side="right") - 1]
        raise InputError(f"{shown(path)}, line {line}: the index {X.indices[entry] + 1} {problem}.")
