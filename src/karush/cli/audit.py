"""`karush audit`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from karush.cli import options
from karush.cli.options import Text, option
from karush.cli.running import NOT_PROVEN, json_text, working

ModelFile = Annotated[
    Path,
    typer.Argument(
        metavar="MODEL", help="A model file that svm-train wrote.", show_default=False, readable=False
    ),
]
C = Annotated[Text, option("--C", "C", "svm-train's -c; inf for a hard margin. Default: inferred.")]
Epsilon = Annotated[Text, option("--epsilon", "E", "svm-train's -p. A regression needs it.")]
Tol = Annotated[float, typer.Option("--tol", metavar="T", help="The largest relative gap to accept.")]


def audit(
    model: ModelFile,
    file: options.File,
    cost: C = None,
    class_weight: options.ClassWeight = None,
    epsilon: Epsilon = None,
    target: options.Target = None,
    features: options.Features = None,
    drop: options.Drop = None,
    id: options.Id = None,
    categorical: options.Categorical = None,
    positive: options.Positive = None,
    weights: options.Weights = None,
    scale: options.Scale = None,
    missing: options.Missing = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    tol: Tol = 1e-6,
    time_limit: options.TimeLimit = None,
    json: options.Json = False,
) -> None:
    """Say how far a LIBSVM model is from the optimum.

    FILE holds the rows that it was trained on. Exits with 0 if the model is within --tol, 1 if it is not or
    that could not be decided, and 2 for bad input.
    """
    given = locals()
    with working() as progress:
        hard = (cost or "").strip().lower() in ("inf", "infinity")
        reading = options.problem_options(given | {"cost": None, "epsilon": None})
        C = math.inf if hard else None if cost is None else options.number(cost, "--C")
        tube = None if epsilon is None else options.number(epsilon, "--epsilon")
        progress(f"reading {model}")
        import karush
        from karush.data.numbered import NumberedRows
        from karush.files.libsvm_models import read_machine
        from karush.files.problem import reading_notes

        kind = "soft-margin" if read_machine(model).labels else "svr"
        progress(f"reading {file}")
        problem: Any = karush.load_problem(file, **reading | {"model": kind})
        data = problem.model.data
        written = data.origin.recipe["model"]
        result = karush.audit(
            model,
            NumberedRows(problem.X, data.numbers, len(data.listed_rows), origin=data.origin),
            problem.y,
            sample_weight=data.weights,
            C=written.get("C") if C is None else C,
            class_weight={} if "class_weights" in written else None,  # they are in the weights already
            epsilon=written.get("epsilon") if tube is None else tube,
            tol=tol,
            time_limit=time_limit,
            progress=progress,
        )
        result = replace(result, notes=(*reading_notes(problem), *result.notes))
        text = json_text(result.to_dict()) if json else str(result)
    print(text)
    if not result.optimal:
        raise typer.Exit(NOT_PROVEN)
