import gzip

import numpy as np
import pytest

from karush.errors import InputError
from karush.files.schema import DataSection
from karush.files.sources import read_examples

CLEAN = "+1 1:0.1 3:2\n-1 2:-1.5\n-1\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="data", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_examples(DataSection(path=name, **options), "", tmp_path)

    return read


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (CLEAN, "data"),
        ("\ufeff" + CLEAN.replace("\n", " \r\n\r\n"), "data.txt"),
        ("# a comment\n" + CLEAN.replace(" ", "\t"), "data.t"),
        (gzip.compress(CLEAN.encode(), mtime=0), "data.GZ"),
    ],
)
def test_indices_count_from_one_and_labels_are_integers(read, content, name):
    examples = read(content, name)
    assert examples.X.toarray().tolist() == [[0.1, 0, 2], [0, -1.5, 0], [0, 0, 0]]
    assert examples.y.tolist() == [1, -1, -1]
    assert examples.y.dtype == np.int64


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 0:1", "counts features from 1"),
        ("1 3:1 2:1", "out of order"),
        ("1 2:nan", "NaN"),
        ("1 2:1,5", "not LIBSVM text"),
        ("yes 1:2", "numeric label"),
        ("1,2,3", r"end its name in \.csv"),
        ("1 99999999999:1", "above the limit"),
        ("1 2000000000:1", "above the limit"),
    ],
)
def test_a_faulty_line_is_named(read, line, cause):
    with pytest.raises(InputError, match=f"line 8: .*{cause}"):
        read(f"{CLEAN}\n{CLEAN}{line}\n{CLEAN}")


@pytest.mark.parametrize(
    ("content", "cause"),
    [("\n", "empty"), ("1\n-1\n", "no features"), ("0.1 1:1\n0.2 1:2\n0.7 1:3\n", "continuous")],
)
def test_a_file_that_is_no_classification_problem_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_options_for_tables_are_refused_rather_than_ignored(read):
    with pytest.raises(InputError, match="'target' applies only to tables"):
        read(CLEAN, target="y")
