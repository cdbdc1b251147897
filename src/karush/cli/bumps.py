"""`karush bumps`."""

from typing import Annotated, Any

import typer

from karush.cli import classic, options, outputs
from karush.cli.options import option
from karush.cli.running import working

Share = float | None


@options.with_options("target", "positive", *classic.COLUMNS)
def bumps(
    file: options.File,
    alpha: Annotated[Share, option("--alpha", "A", "The share of a box to peel off. Default: 0.05.")] = None,
    paste_alpha: Annotated[Share, option("--paste-alpha", "A", "The share to paste. Default: 0.05.")] = None,
    min_support: Annotated[
        Share, option("--min-support", "S", "The least share of all rows in a box. Default: 0.02.")
    ] = None,
    boxes: Annotated[int | None, option("--boxes", "N", "The most boxes to find. Default: 5.")] = None,
    significance: Annotated[
        Share, option("--significance", "P", "The level of the tests against chance. Default: 0.05.")
    ] = None,
    low: Annotated[bool | None, typer.Option("--low/--high", help="The mean to seek. Default: high.")] = None,
    table: outputs.Table = None,
    json: options.Json = False,
    report: outputs.Report = None,
    plot: outputs.Plot = None,
    **shared: Any,
) -> None:
    """Find boxes in which the target is high, by PRIM."""
    with working() as progress:
        from karush.classic.bumps import showing
        from karush.classic.bumps.prim import PRIM
        from karush.classic.bumps.settings import Settings, response
        from karush.report.layout import counted
        from karush.report.tables import table_bytes, with_ids

        given = {"alpha": alpha, "paste_alpha": paste_alpha, "min_support": min_support, "boxes": boxes}
        given |= {"significance": significance, "low": low}
        task = classic.task(file, "bumps", Settings, given, shared, table=table, report=report, plot=plot)
        examples = task.examples("response")
        y, name = response(examples)
        progress("peeling")
        settings = task.settings.model_dump()
        prim = PRIM(max_boxes=settings.pop("boxes"), **settings).fit(examples.X, y)

    def views() -> Any:
        from karush.classic.bumps import drawing

        return drawing.views(prim, name)

    def rows() -> Any:
        X, origin = examples.X, examples.origin
        found = {"row": examples.numbers, "response": y, "box": prim.apply(X), "mean": prim.predict(X)}
        if origin.id_name and origin.ids is not None:
            return with_ids(found, origin.id_name, origin.ids[examples.numbers])
        return found

    size = f"{counted(len(y), 'row')} × {counted(prim.n_features_in_, 'column')}"
    kind = "mean" if y is examples.y else "share"
    outcome = classic.Outcome(
        showing.verdict(prim, examples.numbers),
        [f"PRIM on {size}, for the {kind} of {name}"],
        examples.notes,
        {"Boxes": showing.box_lines(prim)},
        lambda: {"response": name, "low": prim.low} | showing.found(prim, examples.numbers),
        views,
    )
    classic.finish(task, outcome, json=json, report=report, plot=plot)
    if table:
        outputs.write(table, lambda: table_bytes(rows(), table.suffix))
