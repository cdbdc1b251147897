"""`karush solve`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from karush.cli import options, outputs
from karush.cli.running import NOT_PROVEN, json_text, working
from karush.errors import NoAnswerError

if TYPE_CHECKING:
    from karush.files.problem import Problem
    from karush.report.details import Details
    from karush.solution import Solution

Solver = Annotated[
    str | None,
    typer.Option(
        "--solver", metavar="NAME", help="auto, native, or a CVXPY solver such as osqp. Default: all."
    ),
]
Form = Annotated[
    str | None,
    typer.Option("--form", metavar="NAME", help="primal, dual, ...: show its values and multipliers."),
]
Exact = Annotated[
    bool, typer.Option("--exact", help="Give the answer in fractions, verified in rational arithmetic.")
]
AlphaRanges = Annotated[
    bool, typer.Option("--alpha-ranges", help="Show each alpha's least and greatest optimal value.")
]
Interpret = Annotated[
    bool,
    typer.Option("--interpret", help="Say what the multipliers mean: sensitivities, suspect rows, flips."),
]


@options.reads_a_problem
def solve(
    file: options.File,
    loss_matrix: options.LossMatrix = None,
    solver: Solver = None,
    form: Form = None,
    exact: Exact = False,
    alpha_ranges: AlphaRanges = False,
    interpret: Interpret = False,
    tol: options.Tol = 1e-9,
    time_limit: options.TimeLimit = None,
    json: options.Json = False,
    report: outputs.Report = None,
    plot: outputs.Plot = None,
    **shared: Any,
) -> None:
    """Solve a problem and certify the answer.

    Without --solver, every form goes to every solver and the answers are compared. Exits with 0 for a
    certified verdict, 1 if it is uncertified or the routes contradict each other, and 2 for bad input.
    """
    with working() as progress:
        given = options.problem_options(shared, loss_matrix)
        outputs.require_outputs([file], report=report, plot=plot)
        progress(f"reading {file}")
        import karush
        from karush.report import json as objects
        from karush.report import terminal

        problem = karush.load_problem(file, **given)
        progress("solving")
        chosen = None if form is None else form.lower()
        if solver is None:
            result = karush.cross_check(
                problem.model, form=chosen, tol=tol, time_limit=time_limit, exact=exact, progress=progress
            )
            solution = result.solution
        else:
            result = None
            solution = karush.solve(
                problem.model,
                solver=solver,
                form=chosen,
                tol=tol,
                time_limit=time_limit,
                exact=exact,
                progress=progress,
            )

        progress("preparing the report")
        details = _details(
            problem, solution, form=form is not None, alpha_ranges=alpha_ranges, interpret=interpret
        )
        if result is None:
            text = (
                json_text(objects.solution_object(solution, details))
                if json
                else terminal.solution_text(solution, details)
            )
        elif json:
            text = json_text(objects.cross_check_object(result, details))
        else:
            text = terminal.cross_check_text(result, details)
    print(text)
    if report:
        from karush.pages.solution import page

        outputs.write(
            report, lambda: page(result or solution, replace(details, title=details.title or file.name))
        )
    if plot:
        from karush.pictures.solutions import views

        outputs.write_plot(plot, views(solution))
    if solution.status == karush.Status.UNCERTIFIED or (result is not None and result.agree is False):
        raise typer.Exit(NOT_PROVEN)


def _details(
    problem: "Problem", solution: "Solution", *, form: bool, alpha_ranges: bool, interpret: bool
) -> "Details":
    from karush.files.expected import compare_expected
    from karush.records import Status
    from karush.report.decisions import tally_decisions
    from karush.report.details import Details

    notes = list(problem.notes)
    optimal = solution.status == Status.OPTIMAL
    ranges = decisions = interpretation = None
    if alpha_ranges and optimal:
        ranges = tuple(part.alpha_ranges() for part in solution.pairs or (solution,))
    elif alpha_ranges:
        notes.append("There are no ranges of α without a certified optimum.")
    if problem.loss_matrix is not None and optimal:
        decisions = tally_decisions(solution, problem.X, problem.y, problem.loss_matrix)
    elif problem.loss_matrix is not None:
        notes.append("The loss matrix is not applied without a certified optimum.")
    if interpret:
        try:
            interpretation = solution.interpret()
        except NoAnswerError as error:
            notes.append(str(error))
    comparison = None
    if problem.expected and solution.status != Status.UNCERTIFIED:
        comparison = compare_expected(problem.expected, solution)
    return Details(
        title=problem.title,
        description=problem.description,
        notes=tuple(notes),
        form=form,
        alpha_ranges=ranges,
        decisions=decisions,
        comparison=comparison,
        interpretation=interpretation,
    )
