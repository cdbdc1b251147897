"""LIBSVM text: on each line a label, then `index:value` pairs with indices rising from 1."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from karush.errors import InputError
from karush.files.examples import Examples, class_labels
from karush.files.spelling import quoted
from karush.files.text import text_lines
from karush.records import Array

# Above the widest public LIBSVM set (55 million). Every column costs memory, whether it is used or not.
MAX_INDEX = 60_000_000


def read_libsvm(path: Path, *, numeric: bool = False) -> Examples:
    lines = [line.encode() for line in text_lines(path)]
    try:
        X, y = _parse(lines)
    except ValueError:
        raise _locate_fault(path, lines) from None
    if not len(y):
        raise InputError(f"{path} is empty: it has no rows of data.")
    if not X.nnz:
        raise InputError(f"{path} has labels but no features. A line of LIBSVM text reads `1 3:0.5 7:2`.")
    if not numeric:
        y = class_labels(y, f"{path}: the first field", "To predict a quantity, use --model svr.")
    return Examples(X, y, None, np.arange(len(y)), len(y))


def libsvm_blocks(path: Path) -> Iterator[tuple[Any, Array | None, Array]]:
    """Sparse rows, their labels if the file has any, and their lines. Blocks differ in width."""
    lines = [line.encode() for line in text_lines(path)]
    try:
        X, y = _parse(lines)
    except ValueError:
        raise _locate_fault(path, lines) from None
    yield X, y, np.flatnonzero([bool(line.partition(b"#")[0].strip()) for line in lines]) + 1


def _parse(lines: list[bytes]) -> tuple[Any, Array]:
    """Raises ValueError for any fault, each of which lies within one line."""
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(io.BytesIO(b"".join(lines)), zero_based=False)
    except OverflowError:
        raise ValueError("index too large") from None
    if X.shape[1] > MAX_INDEX:
        raise ValueError("index too large")
    if not (np.isfinite(X.data).all() and np.isfinite(y).all()):
        raise ValueError("not finite")
    return X, y


def _locate_fault(path: Path, lines: list[bytes]) -> InputError:
    """scikit-learn does not say where it stopped, so halve the file until one line is left."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        if _complaint(lines[low:middle]):
            high = middle
        else:
            low = middle
    line = lines[low].decode().strip()
    return InputError(f"{path}, line {low + 1}: {quoted(line)} {_explain(line, _complaint([lines[low]]))}")


def _complaint(lines: list[bytes]) -> str:
    try:
        _parse(lines)
    except ValueError as error:
        return str(error)
    return ""


def _explain(line: str, complaint: str) -> str:
    if "Invalid index" in complaint:
        return "has an index below 1. LIBSVM text counts features from 1."
    if "sorted and unique" in complaint:
        return "has indices that repeat or are out of order. They must rise along the line."
    if "too large" in complaint:
        return f"has an index above the limit of {MAX_INDEX:,}."
    if "not finite" in complaint:
        return "holds NaN or infinity. Every value must be a finite number."
    advice = "" if ":" in line else " If the file is a table, end its name in .csv or .tsv."
    return f"is not LIBSVM text, which is a numeric label and `index:value` pairs: `1 3:0.5 7:2`.{advice}"
