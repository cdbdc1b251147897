"""What is printed and drawn of a tree is true, and can be read."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from karush.classic import DecisionTree
from karush.classic.trees.drawing import views


def drawn(tree):
    ax = tree.plot(Figure(figsize=(4.4, 4.6)).add_axes((0, 0, 1, 0.9)), view="tree")
    ax.figure.draw_without_rendering()
    return ax.texts


@pytest.mark.parametrize(
    ("a", "b", "shown"),
    [
        (2001, 2002, "2001.5"),
        (1700000000001, 1700000000002, "1700000000001.5"),
        (0.1, 0.2, "0.15"),
        (1 + 2**-52, 1 + 2**-51, "1.0000000000000002"),
    ],
)
def test_a_shown_threshold_separates_the_rows(a, b, shown):
    tree = DecisionTree().fit([[a], [b]], ["no", "yes"])
    assert f"≤ {shown}:" in tree.explain()
    assert f"≤ {shown} →" in tree.text()
    assert f"≤ {shown}" in [text.get_text() for text in drawn(tree)]


def test_a_wide_split_keeps_its_largest_level_and_its_boxes_apart():
    levels = [*"ABCDEFGHI", *"Z" * 20]
    tree = DecisionTree().fit(pd.DataFrame({"g": levels}), ["management " + level for level in levels])
    texts = drawn(tree)
    assert "Z" in [text.get_text() for text in texts]
    boxes = [text.get_bbox_patch().get_window_extent() for text in texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


@pytest.mark.parametrize("classes", [8, 9])
def test_regions_need_a_colour_for_each_class(classes):
    tree = DecisionTree().fit(np.arange(36).reshape(18, 2), np.arange(18) % classes)
    assert ("regions" in views(tree)) == (classes == 8)
