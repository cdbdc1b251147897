"""What kind of file a path is, and the table in it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from karush.files import delimited
from karush.files.grid import Grid
from karush.files.text import extension


def kind_of(path: Path) -> Literal["problem", "table", "libsvm"]:
    if extension(path) == ".toml":
        return "problem"
    return "table" if extension(path) in delimited.EXTENSIONS else "libsvm"


def read_grid(
    path: Path, *, header: bool | None = None, sheet: str | int | None = None, wanted: Sequence[str] = ()
) -> Grid:
    return delimited.read_grid(path, header=header, wanted=wanted)


def read_grids(
    path: Path, *, header: bool | None = None, sheet: str | int | None = None, wanted: Sequence[str] = ()
) -> Iterator[Grid]:
    yield read_grid(path, header=header, sheet=sheet, wanted=wanted)
