"""A comparison, for a terminal of 100 columns."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

from rich.cells import cell_len

from karush.report import comparison as words
from karush.report import layout
from karush.report.escaping import printable
from karush.report.layout import INDENT, Lines

if TYPE_CHECKING:
    from karush.comparison import Comparison

WIDTH = 100
_MOST_NOTES, _MOST_PROBLEMS = 14, 40


def comparison_text(comparison: Comparison) -> str:
    head = _wrapped(words.headline(comparison))
    if len(comparison.problems) == 1:
        head += _wrapped(words.reference(comparison.problems[0]))
    tables = [_table(table) for table in words.tables(comparison) if table.rows]
    notes = words.notes(comparison)
    shown = max(_MOST_NOTES, len(comparison.unread))
    remarks = [line for note in notes[:shown] for line in _wrapped(note, "", INDENT)]
    advice, overclaimers, *each = words.closing(comparison)
    details = [line for text in each for line in _wrapped(text, INDENT, INDENT * 2)]
    ending = [*_wrapped(advice), *_wrapped(overclaimers), *details]
    return layout.page(head, *tables, remarks + layout.omitted(len(notes) - shown, "note"), ending)


def _table(table: words.Table) -> Lines:
    rows = table.rows[:_MOST_PROBLEMS] if table.header[0] == "problem" else table.rows
    lines = layout.table([table.header, *rows], table.align)
    if max(map(cell_len, lines)) > WIDTH:
        widths = [max(map(cell_len, column)) for column in zip(table.header, *rows, strict=True)]
        lines = [
            " ".join(
                f"{text:{side}{width}}" for text, side, width in zip(row, table.align, widths, strict=True)
            )
            for row in (table.header, *rows)
        ]
    more = layout.omitted(len(table.rows) - len(rows), "problem")
    return [f"{table.title}:", *lines, *more, *_wrapped(table.key, INDENT, INDENT)]


def _wrapped(text: str, first: str = "", later: str = "") -> Lines:
    text = printable(text.replace("\n", " "))
    return textwrap.wrap(text, WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False)
