"""`karush cluster`."""

from typing import Annotated, Any

import typer

from karush.cli import classic, options, outputs
from karush.cli.options import option
from karush.cli.running import working

Clusters = Annotated[int | None, typer.Option("--clusters", "-k", metavar="K", help="How many to find.")]
Method = Annotated[str | None, option("--method", "NAME", "kmeans (default) or kmedoids.")]
Metric = Annotated[
    str | None, option("--metric", "NAME", "k-medoids: euclidean (default), manhattan, cosine, precomputed…")
]
Seed = Annotated[int | None, option("--seed", "N", "k-means: for the random starts. Default: 0.")]
Restarts = Annotated[int | None, option("--restarts", "N", "k-means. Default: up to 40, while cheap.")]
Certify = Annotated[bool | None, typer.Option("--certify", help="Prove how far from optimal it can be.")]
TimeLimit = Annotated[
    float | None, option("--time-limit", "SECONDS", "For --certify: stop then, with a weaker bound.")
]
Target = Annotated[str | None, option("--target", "COLUMN", "Labels to set beside the clusters.")]


@options.with_options(*classic.COLUMNS, "scale")
def cluster(
    file: options.File,
    clusters: Clusters = None,
    method: Method = None,
    metric: Metric = None,
    seed: Seed = None,
    restarts: Restarts = None,
    certify: Certify = None,
    time_limit: TimeLimit = None,
    target: Target = None,
    json: options.Json = False,
    table: outputs.Table = None,
    report: outputs.Report = None,
    plot: outputs.Plot = None,
    **shared: Any,
) -> None:
    """Group the rows by k-means or k-medoids."""
    given = {"clusters": clusters, "method": method, "metric": metric}
    given |= {"seed": seed, "restarts": restarts, "certify": certify}
    with working() as progress:
        from karush.classic.clusters.settings import Settings, fit, read

        shared["target"] = target
        task = classic.task(file, "cluster", Settings, given, shared, table=table, report=report, plot=plot)
        fitted, examples = task.settings.estimator().set_params(time_limit=time_limit), read(task)
        progress("clustering and certifying" if fitted.certify else "clustering")
        outcome = _outcome(task, fitted, examples, fit(fitted, examples, task.data))
    classic.finish(task, outcome, json=json, report=report, plot=plot)
    if table:
        outputs.write(table, lambda: _table(fitted, examples, table.suffix))


def _outcome(task: Any, fitted: Any, examples: Any, notes: list[str]) -> classic.Outcome:
    from karush.classic.clusters import showing
    from karush.report.layout import counted

    def views() -> Any:
        from karush.classic.clusters import drawing

        return drawing.views(fitted)

    rows = examples.numbers
    sections, found = showing.sections(fitted, rows), showing.json_object(fitted, rows)
    if name := examples.origin.target:
        classes, counts = showing.label_counts(fitted, examples.y)
        sections["Labels"] = showing.label_lines(name, classes, counts)
        found["target"] = {"name": name, "classes": classes, "counts": counts}
    size = f"{counted(len(rows), 'row')} of {counted(fitted.n_features_in_, 'column')}"
    if task.settings.method == "kmeans":
        about = (
            f"k-means on {size}: the best of {counted(fitted.n_init_, 'start')}, seed {task.settings.seed}."
        )
    else:
        about = f"k-medoids (PAM, {fitted.metric}) on {size}: {counted(fitted.n_swaps_, 'swap')} after BUILD."
    notes += ["The centres and the objective are in scaled units."] * bool(task.data.scale)
    notes = [*examples.notes, *notes]
    return classic.Outcome(showing.verdict(fitted), [about], notes, sections, lambda: found, views)


def _table(fitted: Any, examples: Any, suffix: str) -> bytes:
    from karush.report.tables import table_bytes, with_ids

    origin = examples.origin
    columns = {"row": examples.numbers, "cluster": fitted.labels_}
    columns |= {"label": examples.y} if origin.target else {}
    if origin.ids is not None:
        columns = with_ids(columns, origin.id_name, origin.ids[examples.numbers])
    return table_bytes(columns, suffix)
