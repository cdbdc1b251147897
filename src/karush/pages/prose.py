"""The terminal's lines as paragraphs and tables again, so that each finding is worded in one place."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from rich.cells import cell_len

from karush.report.layout import INDENT, WIDTH, Lines

_NUMBER = re.compile(r"[-+≈(]*(\d|inf)|-?$")
_WIDE = "\x00"  # stands for the second screen cell of a wide character; `printable` lets none in


@dataclass(frozen=True)
class Grid:
    """A small table that is shown whole. `numeric` says which columns are aligned right."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def numeric(self) -> list[bool]:
        return [all(map(_NUMBER.match, column)) for column in zip(*self.rows, strict=True)]


Blocks = list[str | Grid]


def blocks(*sections: Lines) -> Blocks:
    found: Blocks = []
    for lines in sections:
        for tabular, run in groupby(lines, _is_tabular):
            alike = list(run)
            found += [_grid(alike)] if tabular else sentences(alike)
    return found


def sentences(lines: Lines) -> list[str]:
    """A line continues the one before it if its first word had no room there."""
    paragraphs: list[str] = []
    before = ""
    for line in filter(str.strip, lines):
        if before and len(before) + 1 + len(line.split()[0]) > WIDTH:
            paragraphs[-1] += " " + line.strip()
        else:
            paragraphs.append(line.strip())
        before = line
    return paragraphs


def _is_tabular(line: str) -> bool:
    return line.startswith(INDENT) and "  " in line.strip()


def _grid(lines: Lines) -> Grid:
    """Columns end where every line has two blanks."""
    lines = ["".join(letter.ljust(cell_len(letter), _WIDE) for letter in line) for line in lines]
    width = max(map(len, lines))
    used = "".join(" #"[any(line[k : k + 1].strip() for line in lines)] for k in range(width))
    spans = [slice(*found.span()) for found in re.finditer("#+( #+)*", used)]
    first, *rest = (tuple(line[span].replace(_WIDE, "").strip() for span in spans) for line in lines)
    if rest and not any(_NUMBER.match(cell) for cell in first[1:] if cell):
        return Grid(first, rest)
    return Grid((), [first, *rest])
