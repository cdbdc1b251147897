"""A comparison's raw numbers: as a DataFrame, as JSON and as CSV."""

from __future__ import annotations

import csv
import io
from typing import TYPE_CHECKING, Any

from karush.report.comparison import closing
from karush.report.escaping import inert
from karush.report.json import Json, plain

if TYPE_CHECKING:
    import pandas as pd

    from karush.comparison import Comparison, Contest

_TEXTS = ("problem", "solver", "form", "claimed", "verdict", "note")
_COUNTS = ("support_extra", "support_missed", "iterations", "repeats")
COLUMNS = (
    *("problem", "solver", "form", "tol", "claimed", "verdict", "overclaimed", "error", "objective", "gap"),
    *("stationarity", "primal_feasibility", "dual_feasibility", "complementary_slackness", "distance"),
    *("support_extra", "support_missed", "margin", "iterations"),
    *("modelling_seconds", "solver_seconds", "seconds", "repeats", "note"),
)


def frame(comparison: Comparison) -> pd.DataFrame:
    import pandas as pd

    kinds = {name: "Int64" if name in _COUNTS else float for name in COLUMNS if name not in _TEXTS}
    return pd.DataFrame(_lines(comparison), columns=COLUMNS).astype(kinds | {"overclaimed": bool})


def comparison_object(comparison: Comparison) -> Json:
    return plain(
        {
            "problems": [_problem(problem) for problem in comparison.problems],
            "cells": _lines(comparison),
            "standings": comparison.standings,
            "recommendation": comparison.recommendation,
            "by_kind": comparison.by_kind,
            "summary": closing(comparison),
        }
        | {
            name: getattr(comparison, name)
            for name in ("overclaimers", "tols", "allowance", "goal", "unread")
        }
    )


def csv_text(comparison: Comparison) -> str:
    text = io.StringIO()
    lines = csv.writer(text, lineterminator="\n")
    lines.writerow(COLUMNS)
    for line in _lines(comparison):
        lines.writerow(inert(value) if isinstance(value, str) else value for value in line.values())
    return text.getvalue()


def _lines(comparison: Comparison) -> list[dict[str, Any]]:
    return [
        {name: getattr(cell, name) for name in COLUMNS} | {"verdict": str(cell.verdict)}
        for cell in comparison.cells
    ]


def _problem(problem: Contest) -> Json:
    solution = problem.solution
    return {
        "name": problem.name,
        "model": solution.model.title,
        "status": solution.status,
        "objective": solution.objective,
        "gap": solution.certificate and solution.certificate.gap,
        "solver": solution.solver,
        "margin": problem.margin,
        "time_limit": problem.time_limit,
        "left_out": problem.left_out,
        "notes": problem.notes,
    }
