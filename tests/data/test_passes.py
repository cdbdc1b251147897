"""However rows are cut into blocks, the results of the blocks add up to that of one block."""

from functools import reduce
from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from karush.data.passes import Few, Largest, Least, added, renumbered, stacked


@st.composite
def cut_values(draw):
    """Values with many ties, and the edges of blocks that are not empty."""
    values = draw(st.lists(st.sampled_from([-2.0, 0.0, 1.0, 3.0, np.inf]), min_size=2, max_size=30))
    return np.array(values), [0, *sorted(draw(st.sets(st.integers(1, len(values) - 1)))), len(values)]


def total(task, values, edges):
    return reduce(added, (renumbered(task(values[start:end]), start) for start, end in pairwise(edges)))


@given(cut_values())
def test_the_largest_is_the_first_of_its_ties(cut):
    assert total(Largest.of, *cut) == Largest(cut[0].max(), cut[0].argmax())


@pytest.mark.parametrize("row", range(4))
def test_a_nan_is_the_largest_wherever_it_lies(row):
    values = np.array([1.0, np.inf, 2.0, 3.0])
    values[row] = np.nan
    found = total(Largest.of, values, [0, 1, 3, 4])
    assert np.isnan(found.value) and found.row == row


def test_a_row_may_have_several_values():
    assert total(Largest.of, np.array([[1, 2], [3, 0], [0, 7]]), [0, 1, 3]) == Largest(7, 2)


@given(cut_values(), st.integers(1, 8), st.sampled_from([3, 10, np.inf]))
def test_the_least_do_not_depend_on_the_blocks(cut, count, most):
    values, edges = cut
    rows = total(lambda part: Least.of(part, count, most), values, edges).row
    assert list(rows) == list(Least.of(values, count, most).row) == sorted(rows)
    assert min(count, most, np.isfinite(values).sum()) <= len(rows) <= most
    assert np.isfinite(values[rows]).all()
    assert values[rows].max(initial=-np.inf) <= np.delete(values, rows).min(initial=np.inf)


@given(cut_values(), st.integers(0, 10))
def test_few_rows_are_all_kept_and_many_are_only_counted(cut, most):
    values, edges = cut
    found = total(lambda part: Few.of(np.flatnonzero(part > 0), part[part > 0], most), values, edges)
    rows = np.flatnonzero(values > 0)
    assert found.count == len(rows) and found.complete == (len(rows) <= most)
    if found.complete:
        assert list(found.row) == list(rows) and list(stacked(found.parts)) == list(values[rows])
    else:
        assert not len(found.row) and not found.parts


def test_tuples_are_added_entry_by_entry():
    def task(part):
        return part.sum(), [len(part)], None, (Largest.of(part),)

    assert total(task, np.array([1, 2, 5, 3]), [0, 1, 4]) == (11, [1, 3], None, (Largest(5, 2),))


def test_dense_and_sparse_blocks_stack():
    matrix = stacked([np.eye(2), sp.csr_array([[0.0, 3.0]])])
    assert matrix.toarray().tolist() == [[1, 0], [0, 1], [0, 3]]
