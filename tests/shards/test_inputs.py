"""What may be passed as Dask data, and what is said about the rest."""

from itertools import count

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from peers import exactly
from shard_data import N, assert_same_optimum, chunked, in_memory, partitioned, rows

import karush
from karush import InputError, LogisticRegression
from karush.data.shards.sources import shards_of

pytestmark = pytest.mark.usefixtures("one_thread")

X, LABELS = rows()
Y = LABELS["noisy"]
WORDS = np.array(["no", "yes", "maybe"])
FRAME = pd.DataFrame(
    {
        "a": X[:, 0],
        "b": X[:, 1].astype("float32"),
        "count": np.arange(N) % 5,
        "flag": X[:, 2] > 5,
        "site": ["west"] * 50 + ["north", "east"] * 35,  # no shard has all levels
    }
)


def assert_as_in_memory(sharded_X, sharded_y, X, y):
    found = karush.solve(LogisticRegression(sharded_X, sharded_y, C=1))
    expected = in_memory(LogisticRegression, X, y, C=1)
    assert_same_optimum(found, expected)
    assert found.predict(sharded_X).compute().tolist() == expected.predict(X).tolist()


@pytest.mark.parametrize(
    "frame",
    [
        pytest.param(FRAME, id="text"),
        pytest.param(FRAME.convert_dtypes(), id="nullable"),
        pytest.param(FRAME.convert_dtypes(dtype_backend="pyarrow"), id="arrow"),
        pytest.param(
            FRAME.astype({"site": pd.CategoricalDtype(["west", "none", "east", "north"])}), id="category"
        ),
    ],
)
def test_a_frame_is_encoded_as_in_memory(frame):
    assert_as_in_memory(partitioned(frame), Y, frame, Y)


def test_unknown_categories_have_the_order_of_the_computed_frame():
    frame = partitioned(FRAME).astype({"site": "category"})
    assert LogisticRegression(frame, Y).feature_names == LogisticRegression(frame.compute(), Y).feature_names


@pytest.mark.parametrize(
    "y",
    [
        pytest.param(pd.Series(WORDS[LABELS["three"]]), id="text"),
        pytest.param(pd.Series(pd.Categorical(WORDS[Y], ["yes", "no", "never"])), id="category"),
        pytest.param(pd.Series(Y > 0, dtype="boolean"), id="nullable"),
        pytest.param(pd.DataFrame({"y": Y / 10}, dtype="float32"), id="one column"),
    ],
)
def test_labels_are_any_values_in_any_partitions(y):
    assert_as_in_memory(chunked(X), partitioned(y, (60, 60)), X, y)


KEPT = X[:, 2] > 4.5


@pytest.mark.parametrize(
    ("sharded_X", "sharded_y", "X", "y"),
    [
        pytest.param(chunked(X), Y.tolist(), X, Y, id="a list of labels"),
        pytest.param(da.from_array(X, (50, 2)), chunked(Y[:, None], 7), X, Y, id="chunks of columns"),
        pytest.param(
            chunked(X)[chunked(KEPT)], chunked(Y)[chunked(KEPT)], X[KEPT], Y[KEPT], id="unknown sizes"
        ),
        pytest.param(chunked(X)[chunked(KEPT)], Y[KEPT], X[KEPT], Y[KEPT], id="unknown sizes of X"),
        pytest.param(chunked(X[:, 0]), chunked(Y), X[:, 0], Y, id="flat"),
        pytest.param(chunked(X.astype("int8")), chunked(Y > 0), X.astype("int8"), Y > 0, id="integers"),
        pytest.param(chunked(X).map_blocks(sp.coo_array), Y, X, Y, id="sparse"),
    ],
)
def test_arrays_may_be_chunked_in_any_way(sharded_X, sharded_y, X, y):
    assert_as_in_memory(sharded_X, sharded_y, X, y)


@pytest.mark.parametrize("fill", [0, 1])
def test_blocks_may_come_from_the_package_sparse(fill):
    sparse = pytest.importorskip("sparse")
    thin = np.where(abs(X) > 0.6, X, fill)
    blocks = chunked(thin).map_blocks(sparse.COO.from_numpy, fill_value=fill, meta=thin[:0])
    assert_as_in_memory(blocks, Y, thin, Y)


def test_the_columns_of_a_shuffled_frame_stay_side_by_side():
    """On threads, each run of a shuffle leaves the rows of a partition in another order."""
    table = pd.DataFrame({"row": np.arange(N), "y": Y, "weight": np.arange(N), "key": np.arange(N) % 7})
    frame = dd.from_pandas(table, npartitions=8).shuffle("key")

    def matches(shard, *_):
        row = shard.X["row"].to_numpy()
        return np.count_nonzero((shard.y.to_numpy() == Y[row]) & (shard.weights.to_numpy() == row))

    with dask.config.set(scheduler="threads"):
        assert shards_of(frame[["row"]], frame["y"], frame["weight"]).survey(matches) == N


def test_arrays_that_would_be_shuffled_apart_are_refused():
    frame = dd.from_pandas(FRAME[["a", "count"]].assign(y=Y), npartitions=3).shuffle("count")
    with pytest.raises(InputError, match="X and y would each be shuffled on their own"):
        LogisticRegression(frame[["a"]].values, frame["y"].values)
    held = frame.persist()
    solution = karush.solve(LogisticRegression(held[["a"]].values, held["y"].values))
    assert solution.objective == exactly(in_memory(LogisticRegression, X[:, 0], Y).objective)


def test_rows_that_change_their_order_between_passes_are_refused():
    table, calls = pd.DataFrame({"a": X[:, 0], "y": Y}), count()
    frame = dd.from_map(lambda _: table.sample(frac=1, random_state=next(calls)), [0], meta=table[:0])
    with pytest.raises(InputError, match=r"differently each time.*persist\(\)"):
        karush.solve(LogisticRegression(frame[["a"]], frame["y"]))


def test_a_model_in_memory_predicts_dask_rows():
    solution = in_memory(LogisticRegression, X, Y)
    assert solution.predict_proba(chunked(X)) == exactly(solution.predict_proba(X))


# Bad input


def spoilt(values, place, value):
    values = np.array(values, dtype=object if value is None else float)
    values[place] = value
    return values


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        (spoilt(X, (100, 1), np.nan), Y, None, "missing value .* in row 100, column 'x2'"),
        (spoilt(X, (51, 2), np.inf), Y, None, "inf in row 51, column 'x3'"),
        (X, spoilt(Y, 99, np.nan), None, "label of row 99 is missing"),
        (X, Y, spoilt(Y, 98, -1), "Row 98 has the weight -1"),
        (X, Y, spoilt(Y, 98, np.nan), "entry 98 is nan"),
        (X, Y, Y, "Every row of class 0 has weight 0"),
        (X, Y, 0 * Y, "Every row has weight 0"),
        (X, 0 * Y, None, "All rows have the label 0"),
        (X, Y[1:], None, "X has 120 rows, but y has 119"),
        (X, X, None, "y must have one entry for each row"),
        (X, Y, X, "weights must have one entry for each row"),
        (X[:0], Y[:0], None, "no rows"),
    ],
)
def test_bad_arrays_are_refused_with_the_number_of_the_row(X, y, weights, message, monkeypatch):
    monkeypatch.setattr("karush.data.shards.table.BLOCK_ROWS", 30)
    with pytest.raises(InputError, match=message):
        LogisticRegression(chunked(X, 45), chunked(y, 50), weights=weights)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda part: part.drop(columns="a"), "partition 3 of X differ from those of partition 0.*lacks 'a'"),
        (lambda part: part.assign(count="many"), "'count' holds text in one and numbers in the other"),
        (
            lambda part: part.assign(a=part["a"].where(part.index != 60)),
            "partition 3 of X.*row 7, column 'a'",
        ),
        (lambda part: part.assign(site=None), "partition 3 of X.*missing value in row 0, column 'site'"),
        (lambda part: part[1:], "partition 3 of X: X has 66 rows, but y has 67"),
    ],
)
def test_a_bad_partition_is_named(change, message):
    frame = partitioned(FRAME).map_partitions(
        lambda part: change(part) if len(part) == 67 else part, meta=FRAME[:0], enforce_metadata=False
    )
    with pytest.raises(InputError, match=message):
        LogisticRegression(frame, partitioned(pd.Series(Y)))


def test_a_bad_row_to_predict_is_named(monkeypatch):
    monkeypatch.setattr("karush.data.shards.table.BLOCK_ROWS", 30)
    solution, bad = in_memory(LogisticRegression, X, Y), spoilt(X, (100, 1), np.nan)
    with pytest.raises(InputError, match="row 100, column 'x2'"):
        solution.predict(chunked(bad))
    with pytest.raises(InputError, match=r"partition 3 of X.*row 47, column 'x2'"):
        solution.predict(partitioned(pd.DataFrame(bad)))
    with pytest.raises(InputError, match="X has 1 columns, but the model was given 3"):
        solution.predict(chunked(X[:, 0], 3))
