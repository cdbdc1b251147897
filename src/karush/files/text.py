"""A file as UTF-8 text, with no byte-order mark and with `\\n` for every kind of line end."""

import io
from collections.abc import Generator, Iterator
from itertools import chain
from pathlib import Path

from karush.errors import InputError
from karush.files.limits import MAX_LINE
from karush.files.streams import CHUNK, byte_stream, extension, shown, survey

_BINARIES = {".arrow", ".feather", ".mat", ".npy", ".npz", ".numbers", ".pkl", ".rda", ".rds", ".xlsb"}
_NOT_TEXT = "is not UTF-8 text. Save it as UTF-8 (in a spreadsheet program, as 'CSV UTF-8')"


def text_chunks(path: Path) -> Generator[str, None, None]:
    """The text in pieces of whole lines."""
    if extension(path) in _BINARIES:
        raise InputError(
            f"{shown(path)} is a binary file that karush does not read. Save it as CSV, .xlsx or Parquet."
        )
    lines = 0
    with byte_stream(path) as stream, io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
        try:
            while chunk := text.read(CHUNK):
                chunk += text.readline(MAX_LINE)
                _refuse_damage(path, chunk, lines)
                yield chunk
                lines += chunk.count("\n")
        except UnicodeDecodeError:
            raise InputError(
                f"{shown(path)} {_NOT_TEXT}; if it is compressed, a workbook or Parquet, "
                "give it the extension of its kind."
            ) from None


def text_lines(path: Path) -> Iterator[str]:
    survey(path, None)
    return lines_of(text_chunks(path))


def lines_of(chunks: Iterator[str]) -> Iterator[str]:
    return chain.from_iterable(map(io.StringIO, chunks))


def _refuse_damage(path: Path, chunk: str, lines: int) -> None:
    # A NUL is valid UTF-8, but only binary files and UTF-16 have them.
    if "\0" in chunk:
        line = lines + chunk.count("\n", 0, chunk.index("\0")) + 1
        raise InputError(f"{shown(path)} has a NUL character on line {line}, so it {_NOT_TEXT}.")
    last = chunk.rfind("\n", 0, -1) + 1
    if len(chunk) - last >= MAX_LINE:
        line = lines + chunk.count("\n", 0, last) + 1
        raise InputError(
            f"{shown(path)}, line {line} is above the limit of {MAX_LINE:,} characters. "
            "Each row needs a line of its own."
        )
