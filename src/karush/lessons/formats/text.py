"""For a terminal: Unicode maths in 80 columns."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from karush.lessons.document import (
    COLUMNS,
    INDENT,
    Document,
    Equations,
    Heading,
    Matrix,
    Paragraph,
    Step,
    Table,
    starts_with_relation,
)
from karush.lessons.notation import plain, rendered

_TIE = "\x00"  # a space inside a formula, which wrapping avoids; `quoted` lets no such character in
_LONGEST_TIED = 40


def render(document: Document) -> str:
    blocks = [_underlined(document.title, "="), *map(_lines, document.steps)]
    return "\n\n".join("\n".join(part.rstrip() for line in b for part in _cut(line)) for b in blocks)


def _lines(step: Step) -> list[str]:
    match step:
        case Heading(text):
            return _underlined(text, "-")
        case Paragraph(text):
            return _wrapped(text)
        case Equations(lines):
            return _equations(lines)
        case Table(rows):
            return _table([[rendered(cell, str, plain) for cell in row] for row in rows], step.numeric)
        case Matrix(left, rows):
            return _matrix(plain(left), [[plain(entry) for entry in row] for row in rows])


def _underlined(text: str, rule: str) -> list[str]:
    lines = _wrapped(text)
    return [*lines, rule * min(COLUMNS, max(map(cell_len, lines)))]


def _wrapped(prose: str) -> list[str]:
    def tied(maths: str) -> str:
        text = plain(maths)
        return text.replace(" ", _TIE) if len(text) <= _LONGEST_TIED else text

    lines = [""]
    for piece in (each.replace(_TIE, " ") for each in rendered(prose, str, tied).split()):
        if lines[-1] and cell_len(lines[-1]) + 1 + cell_len(piece) > COLUMNS:
            lines.append("")
        lines[-1] += " " * bool(lines[-1]) + piece
    return lines


def _cut(line: str) -> Iterator[str]:
    """The last resort, for a word or a formula with no place to break."""
    while cell_len(line := line.rstrip()) > COLUMNS:
        end = next(k for k in range(COLUMNS, 0, -1) if cell_len(line[:k]) <= COLUMNS)
        yield line[:end]
        line = line[end:]
    yield line


def _padded(text: str, room: int, right: bool) -> str:
    gap = " " * (room - cell_len(text))
    return gap + text if right else text + gap


def _equations(lines: Sequence[Sequence[str]]) -> list[str]:
    cells = [[plain(cell) for cell in line] for line in lines]
    left, right = (max(cell_len(line[k]) for line in cells) for k in (0, 1))
    gap = " " if any(starts_with_relation(line[1]) for line in cells) else "  "
    return [
        " " * INDENT
        + _padded(one, left, True)
        + gap * bool(left)
        + _padded(other, right, False)
        + "   "
        + note
        for one, other, note in cells
    ]


def _table(rows: list[list[str]], numeric: list[bool]) -> list[str]:
    """A table that is too wide continues below, with its first column again."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * room for room in widths])
    groups = [[0]]
    for k in range(1, len(widths)):
        if len(groups[-1]) > 1 and sum(widths[j] + 2 for j in (*groups[-1], k)) > COLUMNS:
            groups.append([0])
        groups[-1].append(k)
    lines = []
    for group in groups:
        lines += [
            "",
            *("".join("  " + _padded(row[k], widths[k], numeric[k]) for k in group) for row in rows),
        ]
    return lines[1:]


def _matrix(left: str, rows: list[list[str]]) -> list[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    sides = ["[]"] if len(rows) == 1 else ["⎡⎤", *["⎢⎥"] * (len(rows) - 2), "⎣⎦"]
    lines = [
        f"{side[0]} {'  '.join(map(str.rjust, row, widths))} {side[1]}"
        for row, side in zip(rows, sides, strict=True)
    ]
    if cell_len(lines[0]) > COLUMNS and (half := len(widths) // 2):
        first, rest = [row[:half] for row in rows], [row[half:] for row in rows]
        return [*_matrix(left, first), "", *_matrix("continued to the right:", rest)]
    if INDENT + cell_len(left) + 1 + cell_len(lines[0]) > COLUMNS:
        return [" " * INDENT + left, *lines]
    middle = (len(rows) - 1) // 2
    return [
        f"{' ' * INDENT}{_padded(left * (k == middle), cell_len(left), False)} {line}"
        for k, line in enumerate(lines)
    ]
