"""A worked solution as a list of steps, before it has a format."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from rich.cells import cell_len

from karush.lessons.notation import broken, plain

COLUMNS = 80
INDENT = 4
_WIDEST_SIDE = 26  # of what stands left of the alignment, or of a remark


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Equations:
    """Each line has a left side, a right side and a remark."""

    lines: tuple[tuple[str, str, str], ...]


@dataclass(frozen=True)
class Table:
    """The cells are prose. The first row holds the headings."""

    rows: tuple[Sequence[str], ...]

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold maths, and are aligned right."""
        return [any(row[k].startswith("$") for row in self.rows[1:]) for k in range(len(self.rows[0]))]


@dataclass(frozen=True)
class Matrix:
    """`left` ends in a relation, and the entries are maths."""

    left: str
    rows: tuple[Sequence[str], ...]


Step: TypeAlias = Heading | Paragraph | Equations | Table | Matrix


@dataclass
class Document:
    title: str
    steps: list[Step] = field(default_factory=list)
    topic: str = ""

    def about(self, topic: str) -> Document:
        """The same document, with headings that name a part of the problem."""
        return Document(self.title, self.steps, f": {topic}")

    def heading(self, text: str) -> None:
        number = 1 + sum(isinstance(step, Heading) for step in self.steps)
        self.steps.append(Heading(f"{number}. {text}{self.topic}"))

    def say(self, *sentences: str) -> None:
        """One paragraph. Empty sentences are left out, here and in `show`."""
        if text := " ".join(filter(None, sentences)):
            self.steps.append(Paragraph(text))

    def show(self, *lines: str) -> None:
        """Displayed lines, each written `right`, `left & right` or `left & right & remark`."""
        cells = [_cells(line) for line in lines if line]
        if not cells:
            return
        left, remark = (max(cell_len(plain(line[k])) for line in cells) for k in (0, 2))
        if left > _WIDEST_SIDE:
            cells, left = [("", f"{one} {other}", note) for one, other, note in cells], 0
        room = COLUMNS - INDENT - left - 4 - (remark and min(remark, _WIDEST_SIDE + 12) + 3)
        laid = []
        for one, other, note in cells:
            first, *rest = broken(other, room)
            parts = [first, *(f"  {part}" for part in rest)]
            laid += [(one * (k == 0), part, note * (k == len(rest))) for k, part in enumerate(parts)]
        self.steps.append(Equations(tuple(laid)))

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        self.steps.append(Table((headings, *rows)))

    def columns(self, columns: Mapping[str, Sequence[str]]) -> None:
        self.table(list(columns), zip(*columns.values(), strict=True))

    def matrix(self, left: str, rows: Iterable[Sequence[str]]) -> None:
        self.steps.append(Matrix(left, tuple(rows)))


def _cells(line: str) -> tuple[str, str, str]:
    left, right, remark, *_ = (*(part.strip() for part in ("&" * ("&" not in line) + line).split("&")), "")
    return left, right, remark


def starts_with_relation(maths: str) -> bool:
    return maths[:1] in tuple("=≈≤≥<>∈⪰⇒↦")


def listed(items: Sequence[str], most: int = 10) -> str:
    """Such as `0, 2 and 5`."""
    if len(items) > most:
        return f"{', '.join(items[:most])} and {len(items) - most:,} more"
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
