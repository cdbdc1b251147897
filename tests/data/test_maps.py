"""The polar, polynomial and distance feature maps."""

import numpy as np
import pandas as pd
import pytest
from peers import exactly
from samples import rings
from sklearn.preprocessing import PolynomialFeatures

import karush


def test_the_polar_angle_is_atan2_and_the_origin_maps_to_zero():
    mapped = karush.PolarMap()([[3, 4], [-1, 1], [-1, -1], [-2, -0.0], [0, 0], [-0.0, 0]])
    assert mapped[:, 0] == exactly([5, 2**0.5, 2**0.5, 2, 0, 0])
    assert mapped[:, 1] == exactly([np.arctan(4 / 3), 0.75 * np.pi, -0.75 * np.pi, np.pi, 0, 0])


def test_a_polynomial_map_gives_all_monomials_or_only_powers():
    X = np.random.default_rng(0).normal(size=(5, 3))
    assert karush.PolynomialMap(3)(X) == exactly(PolynomialFeatures(3, include_bias=False).fit_transform(X))
    assert karush.PolynomialMap(3, cross_terms=False)([[2, 3]]).tolist() == [[2, 3, 4, 9, 8, 27]]


def test_a_distance_map_has_one_bump_for_each_prototype():
    assert karush.DistanceMap([[0, 0], [1, 2]])([[1, 0]]) == exactly(np.exp([[-1, -4]]))
    assert karush.DistanceMap([[0, 0]], gamma=3)([[1, 1]]) == exactly(np.exp([[-6]]))


@pytest.mark.parametrize(
    "features",
    [karush.PolarMap(), karush.PolynomialMap(2), karush.DistanceMap([[0, 0], [2, 0]], 0.5)],
    ids=str,
)
@pytest.mark.parametrize(
    ("model", "options"),
    [(karush.HardMarginSVM, {}), (karush.SoftMarginSVM, {"C": 5}), (karush.LogisticRegression, {"C": 5})],
)
def test_a_model_with_a_map_is_the_model_on_the_mapped_rows(model, options, features):
    (X, y), new = rings(), rings(6, seed=1)[0]
    mapped = karush.solve(model(X, y, features=features, **options))
    plain = karush.solve(model(features(X), y, **options), solver="native")
    assert (*mapped.w, mapped.b) == exactly([*plain.w, plain.b])
    assert mapped.decision_function(new) == exactly(plain.decision_function(features(new)))


def test_the_entries_of_w_are_named_after_the_mapped_columns():
    X, y = rings()
    table = pd.DataFrame(X, columns=["u", "v"])
    for features, names in [
        (karush.PolarMap(), ("radius", "angle")),
        (karush.PolynomialMap(2), ("u", "v", "u^2", "u*v", "v^2")),
    ]:
        assert (
            karush.solve(karush.HardMarginSVM(table, y, features=features), solver="native").features == names
        )


def test_with_no_prototypes_the_training_rows_serve():
    X, y = rings(10)
    implied, given = (
        karush.solve(karush.HardMarginSVM(X, y, features=karush.DistanceMap(prototypes)), solver="native")
        for prototypes in (None, X)
    )
    assert implied.decision_function([[0, 1]]) == exactly(given.decision_function([[0, 1]]))
