"""Data in memory as Dask collections, and the comparison of two solutions."""

from itertools import pairwise

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from peers import exactly

import karush

N = 120
UNEVEN = (50, 0, 3, 67)


def rows(n=N, d=3, seed=0):
    """X, and labels for it by kind. The rows are sorted by their score, so the end shards have one class."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d))
    X = X[np.argsort(X[:, 0] - X[:, 1])]
    score = X[:, 0] - X[:, 1]
    noisy = score + random.logistic(size=n)
    noisy[: n // 10], noisy[-n // 10 :] = -9, 9
    labels = {
        "noisy": (noisy > 0).astype(int),
        "clean": (score > 0.1).astype(int),
        "three": np.digitize(noisy, [-1, 1]),
        "three clean": np.digitize(score, [-1, 1]),
    }
    X[:, -1] += 5
    return X, labels


def chunked(array, lengths=UNEVEN):
    """`lengths` are those of the chunks, or one for all."""
    return da.from_array(array, chunks=(lengths, *array.shape[1:]), asarray=False)


def partitioned(table, lengths=UNEVEN):
    parts = [table.iloc[start:end] for start, end in pairwise(np.cumsum([0, *lengths]))]
    return dd.from_map(type(table).copy, parts, meta=table.iloc[:0])


def both(kind, X, y, lengths=UNEVEN, **options):
    """The solution on shards, and that in memory."""
    sharded = karush.solve(kind(chunked(X, lengths), chunked(y, lengths), **options))
    return sharded, in_memory(kind, X, y, **options)


def in_memory(kind, X, y, **options):
    return karush.solve(kind(X, y, **options), solver="native")


def assert_same_optimum(found, expected):
    assert found.status == expected.status == "optimal"
    assert found.objective == exactly(expected.objective)
    assert (found.classes, found.features) == (expected.classes, expected.features)
    for own, other in zip(found.pairs or [found], expected.pairs or [expected], strict=True):
        assert own.w == exactly(other.w)
        assert own.b == exactly(other.b)
        assert own.alpha.compute() == exactly(other.alpha)


def assert_same_table(found, expected):
    assert list(found.index) == list(expected.index) and list(found) == list(expected)
    for name, column in expected.items():
        wanted = exactly(column) if pd.api.types.is_float_dtype(column) else column.tolist()
        assert found[name].tolist() == wanted, name


class Computed:
    """A solution with its Dask arrays in memory, as the checks in `peers` want it."""

    def __init__(self, solution):
        self.solution = solution

    def __getattr__(self, name):
        value = getattr(self.solution, name)
        return value.compute() if isinstance(value, da.Array) else value
