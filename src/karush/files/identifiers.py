"""Columns that name the rows and do not describe them, and the limits on indicator columns."""

import re

import numpy as np

from karush.errors import InputError
from karush.records import Array
from karush.spelling import as_argument, quoted

MAX_LEVELS = 1000
"""Past this many levels, indicator columns are almost surely not what the user wanted."""

MAX_DECLARED_LEVELS = 50_000
"""For a column that was declared categorical: above the postal codes of a large country."""

MAX_INDICATORS = 200_000
"""In all columns together. They are stored sparsely, but each has a name and a line in the results."""

# Below these sizes, a column of all-different values can be a textbook example's real feature.
_IDENTIFIER_ROWS = 6
IDENTIFIER_LEVELS = 20

# id, patient_id, PassengerId, row.names, and what pandas calls an index that was saved twice.
_ID_NAME = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*|index|row[\W_]?(names?|id)?|unnamed: 0)|.*[a-z]I[dD]")


def identifier_notes(name: str, values: Array) -> list[str]:
    """Numbers that count the rows may be meant, so they get a note and no more."""
    rows = len(values)
    counts_rows = rows > IDENTIFIER_LEVELS and values[0] in (0, 1) and values[-1] < 2 * rows
    if counts_rows and np.all(np.diff(values) >= 1):
        return [f"The feature {name} looks like a row number. {_advice(name)}"]
    if _ID_NAME.fullmatch(name) and not (values % 1).any() and len(np.unique(values)) == rows > 2:
        return [f"The feature {name} looks like an identifier. {_advice(name)}"]
    return []


def refuse_many_levels(source: str, name: str, levels: list[str], rows: int, *, declared: bool) -> None:
    count = len(levels)
    found = f"{source}: the text column {quoted(name)} has {count:,} different values in {rows:,} rows"
    if count > MAX_DECLARED_LEVELS:
        raise InputError(f"{found}, and the limit is {MAX_DECLARED_LEVELS:,} levels. {_advice(name)}")
    scattered = count == rows >= _IDENTIFIER_ROWS or count > min(max(IDENTIFIER_LEVELS, rows / 2), MAX_LEVELS)
    if scattered and not declared:
        insist = f" If they are levels, say so with --categorical {as_argument(name)}." * (count < rows)
        raise InputError(
            f"{found} (such as {quoted(levels[0])}), so it looks like an identifier, not a feature. "
            f"{_advice(name)}{insist}"
        )


def refuse_many_indicators(source: str, levels: dict[str, list[str]]) -> None:
    count = sum(len(each) - 1 for each in levels.values())
    if count > MAX_INDICATORS:
        widest = max(levels, key=lambda name: len(levels[name]))
        raise InputError(
            f"{source}: the text columns would give {count:,} indicators, and the limit is "
            f"{MAX_INDICATORS:,}. Leave some out with --drop; {quoted(widest)} has the most levels."
        )


def _advice(name: str) -> str:
    return f"Use --id {as_argument(name)} to name the rows by it, or --drop {as_argument(name)}."
