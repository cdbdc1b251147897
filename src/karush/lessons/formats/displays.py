"""Displayed maths in TeX, which Markdown and LaTeX share. They differ in how a line ends."""

from karush.lessons.document import Equations, Matrix, starts_with_relation
from karush.lessons.notation import tex


def display(step: Equations | Matrix, newline: str) -> str:
    if isinstance(step, Matrix):
        rows = f" {newline}\n".join(" & ".join(map(tex, row)) for row in step.rows)
        # Not bmatrix, which holds ten columns at most and centres them.
        columns = "r" * len(step.rows[0])
        return f"{tex(step.left)} \\left[\\begin{{array}}{{{columns}}}\n{rows}\n\\end{{array}}\\right]"
    lines = f" {newline}\n".join(_line(*line) for line in step.lines)
    return f"\\begin{{aligned}}\n{lines}\n\\end{{aligned}}"


def _line(left: str, right: str, remark: str) -> str:
    """No line starts with a sign, which Markdown would take for a list."""
    gap = r"\quad" * bool(left and not starts_with_relation(right))
    start = "{}" * tex(left).startswith(("-", "[")) + tex(left) + gap
    # After \quad, a sign needs something on its left to be spaced as one between two terms.
    rest = tex(right).replace(r"\quad ", r"\quad {}", right.startswith("  "))
    return f"{start} & {rest}".strip() + (f" && {tex(remark)}" if remark else "")
