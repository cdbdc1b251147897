"""From a grid to examples: the choice of columns and rows, missing values, and scaling."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from karush.errors import InputError
from karush.files.columns import missing_cells, read_columns
from karush.files.examples import Examples, class_labels
from karush.files.grid import Grid
from karush.files.schema import DataSection
from karush.files.spelling import label_named, listed, position, quoted
from karush.records import Array

# Past this many levels, indicator columns are almost surely not what the user wanted.
MAX_LEVELS = 1000
# Below these sizes, a column of all-different values can be a textbook example's real feature.
_IDENTIFIER_ROWS = 6
_IDENTIFIER_LEVELS = 20


def table_examples(grid: Grid, data: DataSection, *, numeric: bool = False) -> Examples:
    """Only the columns in use are looked at, so a fault elsewhere in the table does no harm."""
    target, weights, features = _choose_columns(grid, data)
    used = [*features, target, *([] if weights is None else [weights])]
    total = len(grid.cells)
    numbers = _complete_rows(grid, used, drop=data.missing == "drop")
    notes = list(grid.notes)
    if len(numbers) < total:
        notes.append(f"Dropped {total - len(numbers):,} of {total:,} rows for missing values.")
        grid = grid.take(numbers)

    values, merged = read_columns(grid, used)
    notes += merged
    y, subject = values[target], f"{grid.source}: the target column {quoted(grid.names[target])}"
    if not numeric:
        other = "" if y.dtype == object else " To predict a quantity, use --model svr."
        remedy = f"Name the column of class labels with --target.{other}"
        y = class_labels(y, subject, remedy, guessed=data.target is None)
    elif y.dtype == object:
        raise InputError(f"{subject} holds text, and regression needs numbers. Name another with --target.")
    for column in features:
        notes += _identifier_notes(grid, column, values[column])
    if weights is not None:
        _refuse_bad_weights(grid, weights, values[weights])
    if data.target is None and grid.unit == "line":
        notes.append(
            f"The {'targets' if numeric else 'labels'} are in the last column, {grid.names[target]}."
        )
    notes += [] if numeric else _lone_label_notes(grid, y)

    kept = _rows_of_classes(y, data.classes, grid.source)
    columns = {grid.names[column]: values[column][kept] for column in features}
    if text := [name for name, column in columns.items() if column.dtype == object]:
        notes.append(f"Text columns, read as indicators: {listed(text)}.")
    unscaled = None
    if data.scale == "standard":
        unscaled = pd.DataFrame(columns)
        columns = {name: _standardised(column) for name, column in columns.items()}
        notes.append("Numeric columns are scaled to mean 0 and standard deviation 1.")
    row_weights = None if weights is None else values[weights][kept]
    return Examples(pd.DataFrame(columns), y[kept], row_weights, numbers[kept], total, tuple(notes), unscaled)


def _choose_columns(grid: Grid, data: DataSection) -> tuple[int, int | None, list[int]]:
    def find(name: str) -> int:
        return position(name, grid.names, "column", grid.source)

    weights = None if data.weights is None else find(data.weights)
    others = [column for column in range(len(grid.names)) if column != weights]
    if len(others) < 2:
        raise InputError(f"{grid.source} needs a column of labels and at least one of features.")
    target = others[-1] if data.target is None else find(data.target)
    if target == weights:
        raise InputError(f"The column {quoted(grid.names[target])} cannot be both target and weights.")

    if data.features is None:
        features = [column for column in others if column != target]
        for column in sorted(set(grid.unnamed) & set(features))[:1]:
            raise InputError(
                f"{grid.source}: {grid.names[column]} has values but no name in the header, as a saved row "
                "index does. Name it, remove it, or choose the columns with --features."
            )
        return target, weights, features

    features = [find(name) for name in data.features]
    if target in features:
        raise InputError(
            f"The column {quoted(grid.names[target])} is the target, so it cannot be a feature too. "
            "Take it out of --features, or name another with --target."
        )
    if len(set(features)) < len(features):
        repeated = next(column for column in features if features.count(column) > 1)
        raise InputError(f"The features name the column {quoted(grid.names[repeated])} more than once.")
    return target, weights, features


def _complete_rows(grid: Grid, used: list[int], *, drop: bool) -> Array:
    missing = np.column_stack([missing_cells(grid.cells[:, column]) for column in used])
    for index in np.flatnonzero(missing.all(axis=0))[:1]:
        raise InputError(
            f"{grid.source}: the column {quoted(grid.names[used[index]])} has no values. "
            "Choose the columns with --target and --features."
        )
    incomplete = missing.any(axis=1)
    if incomplete.all():
        raise InputError(
            f"{grid.source}: every row has a missing value, so no rows are left. "
            "Choose fuller columns with --features."
        )
    if incomplete.any() and not drop:
        row, count = int(incomplete.argmax()), int(incomplete.sum())
        column = used[missing[row].argmax()]
        cell = grid.cells[row, column]
        raise grid.fault(
            row,
            column,
            f"the value is missing ({quoted(cell) if cell else 'an empty cell'}). Fill it in, or use "
            f"--missing drop to leave out the {'row' if count == 1 else f'{count:,} rows with a gap'}.",
        )
    return np.flatnonzero(~incomplete)


def _identifier_notes(grid: Grid, column: int, values: Array) -> list[str]:
    """Refuse text that names the rows. Numbers that count them may be meant, so they get a note."""
    name, rows = grid.names[column], len(values)
    if values.dtype != object:
        counts_rows = rows > _IDENTIFIER_LEVELS and values[0] in (0, 1) and np.all(np.diff(values) >= 1)
        if counts_rows and values[-1] < 2 * rows:
            return [f"The feature {name} looks like a row number; --features can leave it out."]
        return []
    levels = len(set(values.tolist()))
    if levels == rows >= _IDENTIFIER_ROWS or levels > min(max(_IDENTIFIER_LEVELS, rows / 2), MAX_LEVELS):
        raise InputError(
            f"{grid.source}: the text column {quoted(name)} has {levels:,} different values in {rows:,} rows "
            f"(such as {quoted(values[0])}), so it looks like an identifier, not a feature. "
            "Choose the other columns with --features."
        )
    return []


def _lone_label_notes(grid: Grid, y: Array) -> list[str]:
    """A mistyped label makes a class of its own, and with it another problem."""
    _, first_rows, counts = np.unique(y, return_index=True, return_counts=True)
    lone = first_rows[counts == 1] if len(y) > _IDENTIFIER_LEVELS else []
    return [f"The class {quoted(y[row])} has one row only ({grid.place(row)}). Is it a typo?" for row in lone]


def _refuse_bad_weights(grid: Grid, column: int, weights: Array) -> None:
    bad = np.ones(len(weights), dtype=bool) if weights.dtype == object else weights < 0
    for row in np.flatnonzero(bad)[:1]:
        cell = quoted(grid.cells[row, column])
        raise grid.fault(row, column, f"a weight is a number that is zero or more, not {cell}.")


def _rows_of_classes(y: Array, wanted: Sequence[str | float] | None, source: str) -> Array:
    if wanted is None:
        return np.arange(len(y))
    labels = sorted(set(y.tolist()))
    chosen = {label_named(name, labels, source) for name in wanted}
    return np.flatnonzero([label in chosen for label in y.tolist()])


def _standardised(column: Array) -> Array:
    if column.dtype == object:
        return column
    # The mean of a constant column can be off by a rounding error, which dividing would blow up to ±1.
    if column.min() == column.max():
        return np.zeros_like(column)
    return (column - column.mean()) / column.std()
