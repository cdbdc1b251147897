"""`karush forest`."""

from typing import Annotated, Any

from karush.cli import classic, options
from karush.cli.options import Test, TestSheet, Text, option
from karush.cli.running import working
from karush.cli.tree import MaxDepth, MinLeaf, finish

Trees = Annotated[int | None, option("--trees", "N", "How many trees. Default: 100.")]
Criterion = Annotated[Text, option("--criterion", "NAME", "gini (default), entropy or error.")]
MaxFeatures = Annotated[
    Text,
    option("--max-features", "N", "Columns tried at a node: sqrt (default), log2, all, a count or a share."),
]
Seed = Annotated[int | None, option("--seed", "N", "The same seed gives the same forest. Default: 0.")]
Jobs = Annotated[int | None, option("--jobs", "N", "Threads. Default: all cores.")]


@classic.with_options("target", *classic.COLUMNS, "positive", "scale", writes="save")
def forest(
    file: options.File,
    trees: Trees = None,
    criterion: Criterion = None,
    max_features: MaxFeatures = None,
    max_depth: MaxDepth = None,
    min_leaf: MinLeaf = None,
    seed: Seed = None,
    jobs: Jobs = None,
    test: Test = None,
    test_sheet: TestSheet = None,
    **shared: Any,
) -> None:
    """Grow a random forest, with its out-of-bag error and importances."""
    settings = {"trees": trees, "criterion": criterion, "max_depth": max_depth, "min_leaf": min_leaf}
    with working() as progress:
        progress(f"growing a forest on {file}")
        from karush.classic.trees.fitting import Fit
        from karush.classic.trees.settings import ForestSettings

        given = settings | {"seed": seed, "max_features": _columns_tried(max_features)}
        task = classic.task(file, "forest", ForestSettings, given, shared, test)
        fit = Fit.of(task, task.settings.model().set_params(n_jobs=jobs), test, test_sheet)
    finish(task, fit, shared)


def _columns_tried(text: str | None) -> str | float | None:
    if text is None or text[:1].isalpha():
        return text
    return int(text) if text.strip().isdecimal() else classic.share(text, "--max-features")
