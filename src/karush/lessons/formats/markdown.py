"""Markdown with maths between dollars, as both GitHub and Jupyter read it."""

import re

from karush.lessons.document import Document, Heading, Paragraph, Step, Table
from karush.lessons.formats.displays import display
from karush.lessons.notation import rendered, tex

# MathJax reads the page after Markdown has removed backslashes, so its delimiters are set apart in spans.
_REPLACED = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": r"<span>\$</span>", "\\": "<span>&#92;</span>"}
_SPECIAL = re.compile(r"[&<>$\\`*\[\]|#~@]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|:(?=//)|(?<=www)\.")


def render(document: Document) -> str:
    return "\n\n".join([f"# {_prose(document.title)}", *map(_block, document.steps)]) + "\n"


def _block(step: Step) -> str:
    match step:
        case Heading(text):
            return f"## {_prose(text)}"
        case Paragraph(text):
            return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", _prose(text))  # which would open a list
        case Table(rows):
            cells = [list(map(_prose, row)) for row in rows]
            cells.insert(1, ["--:" if numeric else ":--" for numeric in step.numeric])
            return "\n".join(f"| {' | '.join(row)} |" for row in cells)
    return "$$\n" + _guarded(display(step, r"\cr")) + "\n$$"


def _prose(text: str) -> str:
    return rendered(text, _escaped, lambda maths: f"${_guarded(tex(maths)).strip()}$")


def _escaped(text: str) -> str:
    return _SPECIAL.sub(lambda found: _REPLACED.get(found[0], "\\" + found[0]), text)


def _guarded(maths: str) -> str:
    """GitHub looks for tags and emphasis before it looks for maths."""
    return re.sub(r"(?<![A-Za-z0-9])_", " _ ", maths.replace("<", r"\lt ").replace(">", r"\gt "))
