"""LIBSVM text: on each line a label, then `index:value` pairs with indices rising from 1."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from karush.errors import InputError
from karush.files.examples import Examples, class_labels
from karush.files.limits import MAX_INDEX
from karush.files.streams import shown, survey
from karush.files.text import text_chunks
from karush.records import Array
from karush.spelling import quoted

Block = tuple[Any, Array | None, Array]

_STARTS_WITH_PAIR = re.compile(r"[^\s:]*:")
_SEVERAL_LABELS = re.compile(r"[-+]?\d+(, ?[-+]?\d+)+\s+\S+:")
_EXAMPLE = "`1 3:0.5 7:2`"


def read_libsvm(path: Path, *, numeric: bool = False) -> Examples:
    source = shown(path)
    survey(path, ":")
    blocks, labels, _ = zip(*_blocks(path, labelled=True), strict=True)
    width = max(block.shape[1] for block in blocks)
    for block in blocks:
        block.resize(block.shape[0], width)
    X, y = sparse.vstack(blocks, format="csr"), np.concatenate(labels)
    if not X.nnz:
        raise InputError(f"{source} has labels but no features. A line of LIBSVM text reads {_EXAMPLE}.")
    if not numeric:
        remedy = "To predict a quantity, use `karush solve --model svr`."
        y = class_labels(y, f"{source}: the first field", remedy)
    return Examples(X, y, None, np.arange(len(y)), len(y))


def libsvm_blocks(path: Path) -> Iterator[Block]:
    """Sparse rows, their labels if the file has any, and their lines. Blocks differ in width."""
    survey(path, None)
    return _blocks(path, labelled=None)


def _blocks(path: Path, labelled: bool | None) -> Iterator[Block]:
    """With `labelled=None`, the first row decides whether all have a label or none."""
    start, empty = 1, True
    for chunk in text_chunks(path):
        texts = [line.partition("#")[0].strip() for line in chunk.split("\n")]
        numbers = start + np.flatnonzero(list(map(bool, texts)))
        start += len(texts) - 1
        if not (lines := list(filter(None, texts))):
            continue
        if labelled is None:
            labelled = not _STARTS_WITH_PAIR.match(lines[0])
        try:
            X, y = _parse(lines, labelled)
        except ValueError:
            row = _faulty(lines, labelled)
            problem = _explain(lines[row], labelled, piped=path.is_fifo())
            raise InputError(f"{shown(path)}, line {numbers[row]}: {quoted(lines[row])} {problem}") from None
        empty = False
        yield X, y if labelled else None, numbers
    if empty:
        raise InputError(f"{shown(path)} is empty: it has no rows of data.")


def _parse(lines: list[str], labelled: bool) -> tuple[Any, Array]:
    """Raises ValueError for any fault, each of which lies within one line."""
    from sklearn.datasets import load_svmlight_file

    text = "\n".join(lines) if labelled else "0 " + "\n0 ".join(lines)
    # Python reads "1_2" as twelve.
    if "_" in text:
        raise ValueError("not a number")
    try:
        X, y = load_svmlight_file(io.BytesIO(text.replace("−", "-").encode()), zero_based=False)
    except OverflowError:
        raise ValueError("index too large") from None
    if X.shape[1] > MAX_INDEX:
        raise ValueError("index too large")
    if not (np.isfinite(X.data).all() and np.isfinite(y).all()):
        raise ValueError("not finite")
    return X, y


def _faulty(lines: list[str], labelled: bool) -> int:
    """scikit-learn does not say where it stopped, so halve the lines until one is left."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        if _complaint(lines[low:middle], labelled):
            high = middle
        else:
            low = middle
    return low


def _complaint(lines: list[str], labelled: bool) -> str:
    try:
        _parse(lines, labelled)
    except ValueError as error:
        return str(error)
    return ""


def _explain(line: str, labelled: bool, *, piped: bool) -> str:
    complaint = _complaint([line], labelled)
    if _SEVERAL_LABELS.match(line):
        return "has several labels, or a decimal comma in its label. A row needs one number as its label."
    if labelled and _STARTS_WITH_PAIR.match(line):
        return f"has no label. Start the line with one: {_EXAMPLE}."
    if not labelled and not _STARTS_WITH_PAIR.match(line):
        return "starts with a label, but the first row has none. Give a label on every line, or on none."
    if "Invalid index" in complaint:
        return (
            "has an index below 1. LIBSVM text counts features from 1: add 1 to every index, "
            "or give scikit-learn's dump_svmlight_file zero_based=False."
        )
    if "sorted and unique" in complaint:
        return "has indices that repeat or are out of order. They must rise along the line."
    if "too large" in complaint:
        return f"has an index above the limit of {MAX_INDEX:,}."
    if "not finite" in complaint:
        return "holds NaN or infinity. Every value must be a finite number."
    remedy = (
        "pipe it to standard input, and give `-` as its name" if piped else "end its name in .csv or .tsv"
    )
    advice = "" if ":" in line and not piped else f" If the file is a table, {remedy}."
    return f"is not LIBSVM text, which is a numeric label and `index:value` pairs: {_EXAMPLE}.{advice}"
