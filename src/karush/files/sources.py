"""The examples that a [data] section stands for, wherever they are kept."""

from pathlib import Path

from karush.errors import InputError
from karush.files.delimited import EXTENSIONS, read_grid
from karush.files.examples import Examples
from karush.files.grid import Grid, default_names
from karush.files.libsvm import read_libsvm
from karush.files.schema import DataSection
from karush.files.table import table_examples
from karush.files.text import extension


def read_examples(data: DataSection, source: str, folder: Path, *, numeric: bool = False) -> Examples:
    """`source` names the problem file in messages, and `data.path` is relative to `folder`.

    A `numeric` target is a quantity to predict, and not classes.
    """
    if numeric and data.classes is not None:
        raise InputError(
            f"{source}: `data.classes` does not apply to regression, whose target has no classes."
        )
    if data.path is not None:
        return _file_examples(folder / data.path, data, numeric)
    if data.bundled is not None:
        return table_examples(_bundled_grid(data.bundled), data, numeric=numeric)
    rows = data.rows or []
    names = data.columns or (*default_names(len(rows[0]) - 1 if rows else 0), "y")
    return table_examples(Grid.of_values(source, names, rows), data, numeric=numeric)


def _file_examples(path: Path, data: DataSection, numeric: bool) -> Examples:
    if extension(path) in EXTENSIONS:
        wanted = [name for name in (data.target, data.weights, *(data.features or ())) if name]
        return table_examples(read_grid(path, header=data.header, wanted=wanted), data, numeric=numeric)
    # Read first: that the file is absent, or is a table under another name, matters more.
    examples = read_libsvm(path, numeric=numeric)
    for key in sorted(data.model_fields_set - {"path"}):
        raise InputError(f"{path} is LIBSVM text, and the option '{key}' applies only to tables.")
    return examples


def _bundled_grid(name: str) -> Grid:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    labels = bunch.target_names[bunch.target].tolist()
    rows = [[*row, label] for row, label in zip(bunch.data.tolist(), labels, strict=True)]
    return Grid.of_values(f"The bundled set {name}", [*map(str, bunch.feature_names), "class"], rows)
