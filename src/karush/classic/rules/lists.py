"""A cell may hold a list of items: `a, b`, `{a,b}`, `['a', 'b']` or `A B`."""

import re
from collections.abc import Sequence

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
BRACKETED = re.compile(r"(?:frozenset\()?(\{.*\}|\[.*\]|\([^()]*\))\)?,?|set\(\)")


def mark_in(cells: Sequence[str], *, spaces: bool) -> str | None:
    """What stands between the items of these cells, or None if they are no lists."""
    counts = {mark: sum(mark in cell for cell in cells) for mark in ",;|"}
    best = max(counts, key=counts.__getitem__)
    if counts[best]:
        return best
    if 2 * sum(bool(BRACKETED.fullmatch(cell)) for cell in cells) > len(cells):
        return " "
    return " " if spaces and any(" " in cell for cell in cells) else None


def items_in(cell: str, mark: str) -> list[str]:
    """Brackets around the list and quotes around an item are no part of it."""
    if match := BRACKETED.fullmatch(cell):
        cell = (match[1] or "")[1:-1]
    m = re.escape(mark)
    found = re.findall(rf"""\s*(?:(['"])(.*?)\1\s*(?={m}|$)|([^{m}]+))""", cell)
    return [(quoted or bare).strip() for _, quoted, bare in found]


def between(mark: str) -> str:
    name = next((name for name, each in SEPARATORS.items() if each == mark), "colon")
    return f"with {name}s between its items"
