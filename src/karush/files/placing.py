"""Which column of a new table is which of a fitted model's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from karush.errors import InputError
from karush.files.grid import Grid, default_names
from karush.files.spelling import folded, listed, position, quoted, suggestion
from karush.files.truth import Classes

_NUMBERED = re.compile(r"x[1-9]\d{0,8}")


@dataclass(frozen=True, eq=False)
class Places:
    """Positions in the new table. `notes` tells what was assumed."""

    features: list[int]
    target: int | None = None
    id: int | None = None
    trials: int | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Wanted:
    """The names of the training columns. `unused` ones were there, but are no features.

    The columns of an array or of LIBSVM text are `bare`: they had no names of their own.
    """

    features: tuple[str, ...]
    classes: Classes
    bare: bool = False
    target: str | None = None
    id: str | None = None
    trials: str | None = None
    unused: tuple[str, ...] = ()

    @cached_property
    def headerless(self) -> tuple[str, ...] | None:
        """The columns of the training table up to the last one in use, if it had no header."""
        names = [name for name in (*self.features, self.target, self.id, self.trials, *self.unused) if name]
        if self.bare or self.target is None or not all(map(_NUMBERED.fullmatch, names)):
            return None
        return default_names(max(int(name[1:]) for name in names))

    def places(self, grid: Grid, header: bool | None) -> Places:
        unnamed = grid.names == default_names(len(grid.names))
        if not unnamed and any(self._found(grid.names).values()):
            return self._by_name(grid)
        numbered = self.features in (default_names(len(self.features)), _counted(len(self.features)))
        if self.headerless:
            return self._as_in_training(grid, self.headerless, unnamed)
        if self.bare or (unnamed and (numbered or header is False)):
            return self._in_order(grid)
        if unnamed and not all(self._found(grid.names).values()):
            raise InputError(
                f"{grid.source} has no header, and the model's columns have names: {listed(self.features)}. "
                "Add the header, or give --no-header to take the columns in that order."
            )
        return self._by_name(grid)

    def _found(self, names: Sequence[str]) -> dict[str, bool]:
        keys = set(map(folded, names))
        return {name: folded(name) in keys for name in self.features}

    def _by_name(self, grid: Grid) -> Places:
        if absent := [name for name, found in self._found(grid.names).items() if not found]:
            spare = [name for name in grid.names if name not in {*self.features, self.target}]
            what = f"column {quoted(absent[0])}" if len(absent) == 1 else f"columns {listed(absent)}"
            raise InputError(
                f"{grid.source} lacks the {what}, which the model needs.{suggestion(absent[0], spare)} "
                f"It has {listed(grid.names)}."
            )
        places = self._named(grid.source, grid.names)
        taken = {*places.features, places.id, *grid.unnamed}
        spare_columns = [column for column in range(len(grid.names)) if column not in taken]
        if self.target is None and len(spare_columns) == 1 and self._holds_labels(grid, *spare_columns):
            note = f"The column {grid.names[spare_columns[0]]} is taken for the labels."
            return replace(places, target=spare_columns[0], notes=(note,))
        return places

    def _named(self, source: str, names: Sequence[str]) -> Places:
        exact, keys = {name: column for column, name in enumerate(names)}, set(map(folded, names))

        def find(name: str) -> int:
            return exact[name] if name in exact else position(name, names, "column", source)

        features = [find(name) for name in self.features]
        if len(set(features)) < len(features):
            twice = next(column for column in features if features.count(column) > 1)
            alike = [name for name in self.features if find(name) == twice]
            raise InputError(f"{source} has one column for {' and '.join(alike)}. The model needs each.")
        others = [find(name) if name and folded(name) in keys else None for name in self._optional]
        target, id, trials = (None if column in features else column for column in others)
        return Places(features, target, id, trials)

    @property
    def _optional(self) -> tuple[str | None, ...]:
        return self.target, self.id, self.trials

    def _as_in_training(self, grid: Grid, names: tuple[str, ...], unnamed: bool) -> Places:
        """The table is as wide as in training, or lacks the labels, or has the features only."""
        width, target = len(grid.names), names.index(self.target or "")
        notes = () if unnamed else (_BY_POSITION,)
        if width == len(names) or (width > len(names) and self._holds_labels(grid, target)):
            return replace(self._named(grid.source, names), notes=notes)
        for kept in (set(names) - {self.target}, set(self.features)):
            if width == len(kept):
                return replace(self._named(grid.source, [n for n in names if n in kept]), notes=notes)
        raise InputError(
            f"{grid.source} has {width:,} columns. The training table had no header, so its columns count "
            f"by position: give the same {len(names):,}, or {len(names) - 1:,} without the labels."
        )

    def _in_order(self, grid: Grid) -> Places:
        width, d = len(grid.names), len(self.features)
        notes = () if grid.names[:d] == self.features else (_BY_POSITION,)
        if width == d:
            return Places(list(range(d)), notes=notes)
        if width == d + 1 and not grid.unnamed and (not self.classes.labels or self._holds_labels(grid, d)):
            note = f"The last column is taken for the {'labels' if self.classes.labels else 'targets'}."
            return Places(list(range(d)), d, notes=(*notes, note))
        raise InputError(
            f"{grid.source} has {width:,} columns, and the model has {d:,}. Give those in their order, with "
            f"nothing after them but the labels; or name them {listed(self.features)} in a header."
        )

    def _holds_labels(self, grid: Grid, column: int) -> bool:
        cells = np.array(grid.texts(column), dtype=object)[~grid.missing(column)].tolist()
        return bool(self.classes.labels) and (not cells or self.classes.knows(cells))


_BY_POSITION = "The columns are taken by position, not by name."


def _counted(count: int) -> tuple[str, ...]:
    """How pandas names the columns of an array."""
    return tuple(map(str, range(count)))
