"""The steps as HTML, for a page that brings the style sheet.

Maths is ordinary markup, not MathML: it needs no maths font, and a long formula wraps on a phone.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape

from karush.lessons.document import (
    Document,
    Equations,
    Heading,
    Matrix,
    Paragraph,
    Step,
    Table,
    starts_with_relation,
)
from karush.lessons.notation import TOKEN, rendered, unscripted

_MARKUP = {"⦅": "", "⦆": "", "*": "<sup>∗</sup>", "-": "−", "Σ": "<big>Σ</big>", "Π": "<big>Π</big>"}
_LONGEST_UNBROKEN = 20
_VARIABLE = re.compile("[A-Za-zα-ω]")


def render(document: Document) -> str:
    """Without the title, and with headings of the third rank."""
    return "\n".join(map(_block, document.steps))


def maths(formula: str) -> str:
    short = " short" * (len(formula) <= _LONGEST_UNBROKEN)
    return f'<span class="maths{short}">{_group(TOKEN.finditer(formula))}</span>'


def _block(step: Step) -> str:
    match step:
        case Heading(text):
            return f"<h3>{_prose(text)}</h3>"
        case Paragraph(text):
            return f"<p>{_prose(text)}</p>"
        case Table((headings, *rows)):
            head, body = _row(headings, step.numeric, "th"), (_row(row, step.numeric, "td") for row in rows)
            shown = f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"
        case Equations(lines):
            shown = _equations(lines)
        case Matrix(left, rows):
            shown = f'<div class="matrix">{maths(left)}<table>{"".join(map(_entries, rows))}</table></div>'
    return f'<div class="scrolls display">{shown}</div>'


def _row(cells: Sequence[str], numeric: list[bool], tag: str) -> str:
    sides = (' class="number"' * each for each in numeric)
    return (
        "<tr>"
        + "".join(f"<{tag}{s}>{_prose(c)}</{tag}>" for c, s in zip(cells, sides, strict=True))
        + "</tr>"
    )


def _entries(row: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<td>{entry and maths(entry)}</td>" for entry in row) + "</tr>"


def _equations(lines: Sequence[tuple[str, str, str]]) -> str:
    """A label stands apart from its formula, and the left side of a relation does not."""
    labelled = any(line[0] for line in lines) and not any(starts_with_relation(line[1]) for line in lines)
    rows = "".join(map(_entries, lines))
    return f'<table class="equations{" labelled" * labelled}" role="presentation">{rows}</table>'


def _prose(text: str) -> str:
    return rendered(text, escape, maths)


def _group(tokens: Iterator[re.Match[str]]) -> str:
    """Up to the brace that closes the group, or the end."""
    parts = []
    for token in tokens:
        if token[0] == "}":
            break
        parts.append(_typeset(token, tokens))
    return "".join(parts).replace("</i><i>", "")


def _typeset(token: re.Match[str], rest: Iterator[re.Match[str]]) -> str:
    def argument() -> str:
        following = next(rest, None)
        return _typeset(following, rest) if following else ""

    text = token[token.lastgroup or 0]
    match token.lastgroup, text:
        case "words" | "name" | "function", _:
            return escape(text)
        case "sub" | "sup" as tag, _:
            return f"<{tag}>{_group(TOKEN.finditer(unscripted(text)))}</{tag}>"
        case "bottom", _:
            return _fraction(token["top"], text, "small ")
        case "gap", _:
            return "&emsp;"
        case _, "{":
            return _group(rest)
        case _, "_":
            return f"<sub>{argument()}</sub>"
        case _, "^":
            return f"<sup>{argument()}</sup>"
        case _, "√":
            return f'√<span class="root">{argument()}</span>'
        case _, "÷":
            return _fraction(argument(), argument())
    return f"<i>{text}</i>" if _VARIABLE.match(text) else _MARKUP.get(text, escape(text))


def _fraction(top: str, bottom: str, size: str = "") -> str:
    """The slash is drawn as the bar, and is still there for a screen reader or for copying."""
    return f'<span class="{size}fraction"><span>{top}</span><span>/</span><span>{bottom}</span></span>'
