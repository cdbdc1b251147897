"""Loading a problem: a problem file, or a file of data with options."""

from __future__ import annotations

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from karush.errors import InputError
from karush.files.overrides import overridden, refuse_options
from karush.files.program_schema import ProgramFile, declares_program
from karush.files.schema import VERSION, DataSection, Expected, ProblemFile, validated
from karush.files.sources import read_examples
from karush.files.spelling import respelled
from karush.files.text import extension, text_lines
from karush.files.variants import varied
from karush.records import Array

if TYPE_CHECKING:
    from karush.models.base import Model
    from karush.program import Program

_TOP_KEYS = (*ProblemFile.model_fields, *ProgramFile.model_fields)
_NOT_COMPARED = "The options change the problem, so the file's expected answer is not compared."


@dataclass(frozen=True, eq=False)
class Problem:
    """A model or program ready to solve, with what its file says about it.

    `X` and `y` are the rows that the model was given, after any dropping and scaling; a program has
    none. `notes` says how the file was read.
    """

    model: Model | Program
    title: str
    description: str
    expected: Expected | None
    loss_matrix: Array | None
    X: Any
    y: Any
    notes: tuple[str, ...]


def reading_notes(problem: Problem) -> tuple[str, ...]:
    """Its notes, for a command that compares no expected answer anyway."""
    return tuple(note for note in problem.notes if note != _NOT_COMPARED)


def load_problem(path: str | os.PathLike[str], **options: Any) -> Problem:
    """Read a problem file (`.toml`), a table (`.csv`, `.tsv`, `.tab`) or else LIBSVM text.

    `options` are named like those of `karush solve` (`model="logistic"`, `C=10`, `features=["a", "b"]`)
    and override the file's values. If they change the problem, its expected answer no longer applies.
    """
    path = Path(path)
    written: ProblemFile | ProgramFile
    if extension(path) == ".toml":
        written, folder = _read_problem_file(path), path.parent
    else:
        written, folder = ProblemFile(version=VERSION, data=DataSection(path=str(path))), Path()
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(written, ProgramFile):
        refuse_options(given, str(path))
        return _program_problem(written, str(path))
    section, data, notes = overridden(written.model, written.data, given)
    examples = read_examples(data, str(path), folder, numeric=section.regresses)

    expected = written.expected
    # The loss matrix acts after the fit, so it changes nothing that can be expected.
    same_model = section.model_dump(exclude={"loss_matrix"}) == written.model.model_dump(
        exclude={"loss_matrix"}
    )
    if expected and not (same_model and data.model_dump() == written.data.model_dump()):
        expected = None
        notes.append(_NOT_COMPARED)

    # Imported last, so that a faulty file is reported without the wait for CVXPY.
    from karush.files.building import build_model, loss_matrix

    model, formula_notes = varied(build_model(section, examples), section, str(path))
    return Problem(
        model=model,
        title=written.title.strip(),
        description=written.description.strip(),
        expected=expected,
        loss_matrix=loss_matrix(section, model.classes),
        X=examples.X,
        y=examples.y,
        notes=(*examples.notes, *notes, *formula_notes),
    )


def _program_problem(written: ProgramFile, source: str) -> Problem:
    from karush.files.programs import build_program

    program, notes = build_program(written, source)
    title, description = written.title.strip(), written.description.strip()
    return Problem(program, title, description, written.expected, None, None, None, tuple(notes))


def _read_problem_file(path: Path) -> ProblemFile | ProgramFile:
    text = "".join(text_lines(path))
    try:
        keys = respelled(tomllib.loads(text), _TOP_KEYS)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(f"{path} has lists or tables that are nested too deeply.") from None
    except ValueError:
        raise InputError(f"{path} has a whole number with too many digits.") from None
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
    if not declares_program(keys):
        return validated(ProblemFile, keys, str(path))
    if "constants" in keys:
        # As the text that was typed, 0.1 stays one tenth.
        as_typed = tomllib.loads(text, parse_float=lambda typed: typed.replace("_", ""))
        keys["constants"] = respelled(as_typed, _TOP_KEYS)["constants"]
    return validated(ProgramFile, keys, str(path))
