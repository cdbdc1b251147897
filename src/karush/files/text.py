"""Opening a text file, compressed or not, with every failure in the user's terms."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from karush.errors import InputError

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SPREADSHEETS = {".xls", ".xlsb", ".xlsm", ".xlsx", ".numbers", ".ods"}
_BINARIES = {".arrow", ".feather", ".mat", ".npy", ".npz", ".parquet", ".pkl", ".rda", ".rds", ".zip"}
_NOT_TEXT = "is not UTF-8 text. Save it as UTF-8 (in a spreadsheet program, as 'CSV UTF-8')"


def extension(path: Path) -> str:
    """The extension in lower case, looking through that of a compressor."""
    if path.suffix.lower() in _DECOMPRESSORS:
        path = Path(path.stem)
    return path.suffix.lower()


@contextmanager
def text_stream(path: Path) -> Iterator[TextIO]:
    """The file as UTF-8 text, with no byte-order mark and with `\\n` for every kind of line end."""
    if extension(path) in _SPREADSHEETS:
        raise InputError(f"{path} is a spreadsheet. Save the sheet as 'CSV UTF-8' and give that file.")
    if extension(path) in _BINARIES:
        raise InputError(f"{path} is a binary file. karush reads CSV, TSV, LIBSVM text and problem files.")
    opener = _DECOMPRESSORS.get(path.suffix.lower(), open)
    try:
        with opener(path, "rt", encoding="utf-8-sig") as stream:
            yield stream
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Give one file.") from None
    except UnicodeDecodeError:
        raise InputError(
            f"{path} {_NOT_TEXT}; if it is compressed, end its name in .gz, .bz2 or .xz."
        ) from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}.") from None


def text_lines(path: Path) -> Iterator[str]:
    """The lines of the file, one at a time."""
    with text_stream(path) as stream:
        for number, line in enumerate(stream, start=1):
            # A NUL is valid UTF-8, but only binary files and UTF-16 have them.
            if "\0" in line:
                raise InputError(f"{path} has a NUL character on line {number}, so it {_NOT_TEXT}.")
            yield line
