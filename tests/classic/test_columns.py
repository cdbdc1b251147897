"""The classic classifiers misread no column, level or label in silence."""

import numpy as np
import pandas as pd
import pytest

import karush
from karush.classic import LDA, DecisionTree
from karush.errors import InputError

X, y = pd.DataFrame([[0, 5], [1, 4], [4, 1], [5, 1]], columns=[1, 0]), list("aabb")


@pytest.mark.parametrize("kind", [DecisionTree, LDA])
@pytest.mark.parametrize("labels", [[0, 1], [1, 2]], ids=str)
def test_integer_column_labels_must_match(kind, labels):
    model = kind().fit(X, y)
    assert model.predict(X).tolist() == model.predict(X.to_numpy()).tolist() == y
    with pytest.raises(InputError, match="same order"):
        model.predict(X.set_axis(labels, axis=1))


def test_a_saved_tree_finds_integer_columns_by_label(tmp_path):
    DecisionTree().fit(X, y).save(tmp_path / "m")
    assert karush.load(tmp_path / "m").predict(X[[0, 1]]).tolist() == y


@pytest.mark.parametrize("kind", [DecisionTree, LDA])
@pytest.mark.parametrize(
    ("labels", "cause"), [(["a", np.nan], "row 1"), (["a", None], "row 1"), ([1, "1"], "mix")]
)
def test_missing_and_mixed_labels_are_refused(kind, labels, cause):
    with pytest.raises(InputError, match=cause):
        kind().fit([[1], [2]], labels)


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_priors_are_aligned_by_class(kind):
    assert LDA(kind({"b": 0.9, "a": 0.1})).fit(X, y).priors_ == pytest.approx([0.1, 0.9])
    with pytest.raises(InputError, match="the classes are"):
        LDA(kind({"b": 0.9, "c": 0.1})).fit(X, y)


def test_an_unseen_level_brings_a_warning(tmp_path):
    tree = DecisionTree().fit(pd.DataFrame({"sex": list("FFMM")}), y)
    tree.save(tmp_path / "m")
    for model in (tree, karush.load(tmp_path / "m")):
        with pytest.warns(UserWarning, match="'sex'.*'m'") as caught:
            model.predict(pd.DataFrame({"sex": ["F", "m"]}))
        assert caught[0].filename == __file__


def test_a_tree_refuses_the_values_that_its_saved_form_would():
    with pytest.raises(InputError, match=r"row 1.*1e\+100"):
        DecisionTree().fit([[0], [-1e101]], [0, 1])
