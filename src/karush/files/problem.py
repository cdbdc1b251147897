"""Loading a problem: a problem file, or a file of data with options."""

from __future__ import annotations

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from karush.errors import InputError
from karush.files.overrides import overridden
from karush.files.schema import VERSION, DataSection, Expected, ProblemFile, validated
from karush.files.sources import read_examples
from karush.files.text import extension, text_lines
from karush.records import Array

if TYPE_CHECKING:
    from karush.models.base import Model


@dataclass(frozen=True, eq=False)
class Problem:
    """A model ready to solve, with what its file says about it.

    `X` and `y` are the rows that the model was given, after any dropping and scaling. `notes` says how
    the file was read.
    """

    model: Model
    title: str
    description: str
    expected: Expected | None
    loss_matrix: Array | None
    X: Any
    y: Array
    notes: tuple[str, ...]


def load_problem(path: str | os.PathLike[str], **options: Any) -> Problem:
    """Read a problem file (`.toml`), a table (`.csv`, `.tsv`, `.tab`) or else LIBSVM text.

    `options` are named like those of `karush solve` (`model="logistic"`, `C=10`, `features=["a", "b"]`)
    and override the file's values. If they change the problem, its expected answer no longer applies.
    """
    path = Path(path)
    if extension(path) == ".toml":
        written, folder = _read_problem_file(path), path.parent
    else:
        written, folder = ProblemFile(version=VERSION, data=DataSection(path=str(path))), Path()
    given = {name: value for name, value in options.items() if value is not None}
    section, data, notes = overridden(written.model, written.data, given)
    examples = read_examples(data, str(path), folder)

    expected = written.expected
    # The loss matrix acts after the fit, so it changes nothing that can be expected.
    same_model = section.model_dump(exclude={"loss_matrix"}) == written.model.model_dump(
        exclude={"loss_matrix"}
    )
    if expected and not (same_model and data.model_dump() == written.data.model_dump()):
        expected = None
        notes.append("The options change the problem, so the file's expected answer is not compared.")

    # Imported last, so that a faulty file is reported without the wait for CVXPY.
    from karush.files.building import build_model, loss_matrix

    model = build_model(section, examples)
    return Problem(
        model=model,
        title=written.title.strip(),
        description=written.description.strip(),
        expected=expected,
        loss_matrix=loss_matrix(section, model.classes),
        X=examples.X,
        y=examples.y,
        notes=(*examples.notes, *notes),
    )


def _read_problem_file(path: Path) -> ProblemFile:
    try:
        keys = tomllib.loads("".join(text_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    # The version comes first: a newer file's unknown keys are not the user's mistake.
    version = keys.get("version")
    if version is None:
        raise InputError(f"{path} has no version. A problem file starts with the line `version = {VERSION}`.")
    if type(version) is not int or version < 1:
        raise InputError(f"{path}: `version` should be the whole number {VERSION}, not {version!r}.")
    if version > VERSION:
        raise InputError(
            f"{path} is a problem file of version {version}, and this karush reads up to version {VERSION}. "
            "Upgrade karush to open it."
        )
    return validated(ProblemFile, keys, str(path))
