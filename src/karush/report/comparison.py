"""A comparison's tables and sentences, made once for the terminal and the page. All of it is plain text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from karush.report import layout
from karush.report.layout import counted

if TYPE_CHECKING:
    from karush.comparison import Cell, Comparison, Contest, Standing

_MOST_LISTED = 6
_RESIDUALS = ("stationarity", "primal_feasibility", "dual_feasibility", "complementary_slackness")
_SHORT_CLAIMS = {
    "infeasible_or_unbounded": "no optimum",
    "no-finite-optimum": "no optimum",
    "user_limit": "limit",
    "iteration_limit": "limit",
}
_MEANINGS = {
    "met": "the error is within tol, or it rightly finds no optimum",
    "close": "within {allowance:g} × tol, as solvers measure it",
    "baseline": "it seeks no optimum",
    "excused": "right about a problem that differs from this one",
    "unjudged": "there is no certified reference",
    "stopped": "it stopped without claiming an answer",
    "timeout": "time ran out",
    "failed": "an error or a crash",
    "overclaimed": "its claim is false, even with {allowance:g} × tol allowed",
}


class Table(NamedTuple):
    """`align` has `<` or `>` for each column, and `key` explains the columns."""

    title: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    align: str
    key: str = ""


def headline(comparison: Comparison) -> str:
    what = (
        comparison.problems[0].name
        if len(comparison.problems) == 1
        else f"{len(comparison.problems)} problems"
    )
    solvers = len({cell.solver for cell in comparison.cells})
    return f"{counted(solvers, 'solver')} compared on {what}, in {counted(len(comparison.cells), 'cell')}"


def reference(problem: Contest) -> str:
    solution = problem.solution
    size = ", ".join(counted(count, noun) for noun, count in solution.model.extent.items())
    found = f"Reference: {solution.status}"
    if solution.certificate:
        gap = layout.residual(solution.certificate.gap)
        found += f", objective {layout.objective(solution.objective)}, gap {gap}"
    title = solution.model.title
    return f"{title[:1].upper()}{title[1:]}; {size}. {found}. One run may take {problem.time_limit:g} s."


def tables(comparison: Comparison) -> list[Table]:
    """The cells of a single problem, or the summaries of a suite."""
    if len(comparison.problems) == 1:
        return [cell_table(comparison)]
    return [problem_table(comparison), standing_table(comparison)]


def cell_table(comparison: Comparison) -> Table:
    """One line for each of `comparison.cells`, without the columns that are empty throughout."""
    cells = comparison.cells
    columns = {
        "problem": [cell.problem if len(comparison.problems) > 1 else "-" for cell in cells],
        "solver": [cell.solver for cell in cells],
        "form": [cell.form or "-" for cell in cells],
        "tol": [_small(cell.tol) for cell in cells],
        "claimed": [_claim(cell.claimed) for cell in cells],
        "verdict": [cell.verdict.upper() if cell.overclaimed else str(cell.verdict) for cell in cells],
        "gap": [_small(cell.gap) for cell in cells],
        "KKT": [_small(_largest(getattr(cell, name) for name in _RESIDUALS), cell.gap) for cell in cells],
        "dist": [_small(cell.distance) for cell in cells],
        "SVs": [_support(cell) for cell in cells],
        "iter": [_count(cell.iterations) for cell in cells],
        "model": [_milliseconds(cell.modelling_seconds) for cell in cells],
        "solve": [_milliseconds(cell.solver_seconds) for cell in cells],
    }
    align = dict(zip(columns, "<<<><<>>>>>>>", strict=True))
    columns = {name: texts for name, texts in columns.items() if set(texts) - {"-"}}
    meanings = {
        "gap": "the true relative gap",
        "KKT": "the largest residual",
        "dist": "from the reference solution",
        "SVs": "support vectors +wrongly included -missed",
        "model": "milliseconds to state the problem",
        "solve": "milliseconds in the solver",
    }
    key = [f"{name}: {text}" for name, text in meanings.items() if name in columns]
    seen = {str(cell.verdict) for cell in cells}
    words = [f"{word}: {text}" for word, text in _MEANINGS.items() if word in seen]
    text = " ".join(f"{'; '.join(part)}." for part in (key, words) if part).format(
        allowance=comparison.allowance
    )
    rows = list(zip(*columns.values(), strict=True))
    return Table(
        "Raw answers, before any polishing",
        tuple(columns),
        rows,
        "".join(map(align.__getitem__, columns)),
        text,
    )


def problem_table(comparison: Comparison) -> Table:
    rows: list[tuple[str, ...]] = []
    for problem in comparison.problems:
        solvers = [each for each in comparison.standings if problem.name in each.ratios]
        fastest = min(solvers, key=lambda each: each.ratios[problem.name]).name if solvers else "-"
        solved = f"{len(solvers)}/{len({cell.name for cell in problem.cells})}"
        over = _count(sum(cell.overclaimed for cell in problem.cells) or None)
        late = _count(sum(cell.verdict == "timeout" for cell in problem.cells) or None)
        rows.append((layout.name(problem.name), str(problem.solution.status), solved, fastest, over, late))
    key = f"solved: contestants with an error of {_small(comparison.goal)}, or that rightly found no optimum."
    header = ("problem", "reference", "solved", "fastest", "overclaims", "timeouts")
    return Table("Problems", header, rows, "<<><>>", key)


def standing_table(comparison: Comparison) -> Table:
    rows: list[tuple[str, ...]] = []
    for each in comparison.standings:
        errors = sorted(c.error for c in _last_cells(comparison, each) if c.error is not None)
        rows.append(
            (
                *(each.solver, each.form or "-", f"{each.solved}/{each.entered}"),
                "-" if each.ratio is None else f"{each.ratio:.1f}×",
                *((_small(errors[len(errors) // 2]), _small(errors[-1])) if errors else ("-", "-")),
                *(_count(each.overclaimed or None), _count(each.unfinished or None)),
            )
        )
    header = ("solver", "form", "solved", "time", "median error", "worst error", "overclaims", "unfinished")
    key = (
        "solved: of the problems that it takes; time: over the fastest contestant's, as a geometric mean of "
        "those solved; errors: at its tightest tol; unfinished: cells that stopped, timed out or failed."
    )
    return Table("Contestants, best first", header, rows, "<<>>>>>>", key)


def notes(comparison: Comparison) -> list[str]:
    """What a reader needs to be fair: other problems, failures, and what did not run."""
    single = len(comparison.problems) == 1
    lines = [f"Not read: {text}" for text in comparison.unread]
    remarks: dict[str, list[Cell]] = {}
    for cell in comparison.cells:
        # In a suite only the differences of the outsiders bear repeating, without their numbers.
        if cell.note and (single or cell.verdict == "excused"):
            remarks.setdefault(cell.note if single else cell.note.partition(";")[0], []).append(cell)
    lines += [f"{_who(cells, comparison)}: {note}." for note, cells in remarks.items()]
    lines += [line for problem in comparison.problems if (line := _margins(problem)) and single]
    if late := [cell for cell in comparison.cells if cell.verdict == "timeout" and single]:
        lines.append(f"Timed out after {comparison.problems[0].time_limit:g} s: {_who(late, comparison)}.")
    for problem in comparison.problems:
        if problem.solution.status == "uncertified":
            lines.append(f"{problem.name} has no certified reference. {problem.solution.advice}")
        where = "" if single else f" of {problem.name}"
        lines += [
            f"Left out{where}: {text}" for text in problem.left_out if single or "simpler kinds" not in text
        ]
    return lines


def closing(comparison: Comparison) -> list[str]:
    """Which solver to use, and which claimed more than it delivered."""
    return [_advice(comparison), *_overclaims(comparison)]


def _advice(comparison: Comparison) -> str:
    choice, goal, count = comparison.recommendation, _small(comparison.goal), len(comparison.problems)
    if choice is None:
        judged = [cell for cell in comparison.cells if cell.error is not None and cell.verdict != "baseline"]
        if not judged or not comparison.certified:
            return "No solver can be recommended: none gave an answer that could be confirmed."
        best = min(judged, key=lambda cell: cell.error or 0.0)
        return (
            f"No solver reached an error of {goal}. The closest was {best.name}, with {_small(best.error)}."
        )
    first, *others = (each for each in comparison.standings if each.solved)
    use = f"Use {choice.name}" + (f" with tol {_small(choice.tol)}" if choice.tol else "")
    second = next((each for each in others if each.solver != first.solver), None)
    if count > 1:
        text = (
            f"{use}: it solved {first.solved} of {count} problems, in {first.ratio:.1f} times the best time."
        )
        return text + (
            f" Next is {second.name}: {second.solved}, in {second.ratio:.1f} times." if second else ""
        )
    feat = (
        f"reach an error of {goal}"
        if comparison.problems[0].solution.status == "optimal"
        else "find no optimum"
    )
    text = f"{use}: the fastest to {feat}" + (" without overclaiming." if (first.ratio or 1) > 1 else ".")
    if second and second.ratio and first.ratio:
        text += f" Next is {second.name}, in {second.ratio / first.ratio:.1f} times its time."
    return text


def _overclaims(comparison: Comparison) -> list[str]:
    if not comparison.overclaimers:
        return ["No solver claimed more than it delivered."]
    lines = [f"Claimed more than they delivered: {', '.join(comparison.overclaimers)}."]
    totals = Counter(cell.solver for cell in comparison.cells)
    statuses = {problem.name: problem.solution.status for problem in comparison.problems}
    for solver in comparison.overclaimers:
        cells = [cell for cell in comparison.cells if cell.solver == solver and cell.overclaimed]
        worst = max(cells, key=lambda cell: (cell.error is None, (cell.error or 0) / (cell.tol or 1)))
        where = [f"on {worst.form}"] * bool(worst.form) + [f"for {worst.problem}"] * (len(statuses) > 1)
        truth = f"the verdict is {statuses[worst.problem]}"
        if worst.error is not None:
            truth = f"its error was {_small(worst.error)}" + f" at tol {_small(worst.tol)}" * bool(worst.tol)
        said = " ".join([f'said "{worst.claimed}"', *where])
        lines.append(f"{solver}, in {len(cells)} of {counted(totals[solver], 'cell')}: {said}, but {truth}.")
    return lines


def _margins(problem: Contest) -> str:
    for cell in problem.cells:
        if cell.verdict == "baseline" and cell.margin is not None:
            own = f"The {cell.solver}'s margin is {cell.margin:.4g}"
            best = "" if problem.margin is None else f", beside the SVM's {problem.margin:.4g}"
            wrong = min(cell.margin, problem.margin or 0.0) < 0
            return f"{own}{best}." + " A negative one is that of the worst misclassified row." * wrong
    return ""


def _who(cells: Sequence[Cell], comparison: Comparison) -> str:
    """A contestant's tolerance is named only if its other cells differ."""
    if len(comparison.problems) > 1:
        names = [cell.name for cell in cells]
    else:
        whole = Counter(cell.name for cell in comparison.cells)
        whole.subtract(cell.name for cell in cells)
        names = [cell.name + f" at {_small(cell.tol)}" * bool(whole[cell.name]) for cell in cells]
    names = list(dict.fromkeys(names))
    return ", ".join(names[:_MOST_LISTED]) + f" and {len(names) - _MOST_LISTED} more" * (
        len(names) > _MOST_LISTED
    )


def _last_cells(comparison: Comparison, standing: Standing) -> Iterable[Cell]:
    return {cell.problem: cell for cell in comparison.cells if cell.name == standing.name}.values()


def _claim(word: str) -> str:
    return "inaccurate" if word.endswith("_inaccurate") else _SHORT_CLAIMS.get(word, word)


def _small(value: float | None, needs: object = True) -> str:
    return (
        "-"
        if value is None or needs is None
        else layout.residual(value).replace("e-0", "e-").replace("e+0", "e")
    )


def _largest(values: Iterable[float | None]) -> float | None:
    return max((value for value in values if value is not None), default=None)


def _support(cell: Cell) -> str:
    if cell.support_extra is None:
        return "-"
    wrong = [f"+{cell.support_extra}"] * bool(cell.support_extra) + [f"-{cell.support_missed}"] * bool(
        cell.support_missed
    )
    return " ".join(wrong) or "ok"


def _count(value: int | None) -> str:
    return "-" if value is None else str(value) if value < 100_000 else f"{value // 1000}k"


def _milliseconds(seconds: float | None) -> str:
    return "-" if seconds is None else f"{1000 * seconds:.{int(seconds < 0.1)}f}"
