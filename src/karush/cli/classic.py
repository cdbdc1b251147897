"""What the commands of the classic methods share: their data options, and how they end.

@options.with_options("target", *classic.COLUMNS)
def tree(file: options.File, max_depth: … = None, json: …, report: …, plot: …, **shared: Any) -> None:
    with working() as progress:
        task = classic.task(file, "tree", Settings, settings, shared, report=report, plot=plot)
        examples = task.examples("classes")
        …
    classic.finish(task, classic.Outcome(…), json=json, report=report, plot=plot)
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from karush.cli import options, outputs
from karush.cli.running import json_text, working

if TYPE_CHECKING:
    from karush.classic.tasks import Task
    from karush.files.schema import Section
    from karush.pictures.views import Views
    from karush.report.layout import Lines

_S = TypeVar("_S", bound="Section")

COLUMNS = ("features", "drop", "id", "categorical", "missing", "header", "sheet")
"""The options that every method takes. Each adds `target`, `positive`, `weights` or `scale` as it can."""

_NOTES = 10


@dataclass(frozen=True, eq=False)
class Outcome:
    """`verdict` is one sentence, and `about` says what was fitted to what. `sections` follow in this order,
    and a page puts each under its key. `found` is the JSON. It and the `views` are made only if asked for.
    """

    verdict: str
    about: Sequence[str]
    notes: Sequence[str]
    sections: Mapping[str, Lines]
    found: Callable[[], dict[str, Any]]
    views: Callable[[], Views] = dict


def task(
    file: Path,
    method: str,
    section: type[_S],
    settings: Mapping[str, Any],
    shared: Mapping[str, Any],
    *more_inputs: Path | None,
    **written: Path | None,
) -> Task[_S]:
    """The task, once it is known that the `written` outputs can be written."""
    from karush.classic.tasks import load_task

    found = load_task(file, method, section, settings, options.problem_options(shared))
    outputs.require_outputs([*found.files, *filter(None, more_inputs)], **written)
    return found


def finish(task: Task[Any], outcome: Outcome, *, json: bool, report: Path | None, plot: Path | None) -> None:
    """Print the outcome, and write its page and its pictures."""
    from karush.report import layout, requested
    from karush.report.json import expected_object, plain

    with working():
        found = plain(outcome.found()) if json or task.expected else {}
        comparison = task.compared(found)
        closing = requested.comparison_lines(comparison)
        if json:
            found |= {"notes": list(dict.fromkeys([*outcome.notes, *found.get("notes", ())]))}
            found |= {"title": task.title} if task.title else {}
            text = json_text(found | ({"expected": expected_object(comparison)} if comparison else {}))
        else:
            head = layout.paragraph(outcome.verdict) + layout.items(outcome.about, _NOTES, "line")
            head += layout.items(outcome.notes, _NOTES, "note")
            about = requested.about_lines(task.title, task.description)
            text = layout.page(head, about, *outcome.sections.values(), closing)
    outputs.show(text)
    if report:
        from karush.pages.plain import page

        title = task.title or task.source.name
        outputs.write(report, lambda: page(title, task.description, outcome, closing))
    if plot:
        outputs.write_plot(plot, outcome.views())
