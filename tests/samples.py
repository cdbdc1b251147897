"""Seeded data for the tests, with labels ±1."""

from importlib.util import find_spec

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import strategies as st

HAS_ECOS = find_spec("ecos") is not None
needs_ecos = pytest.mark.skipif(not HAS_ECOS, reason="ECOS is not installed")

CONE_SOLVERS = ["clarabel", pytest.param("ecos", marks=needs_ecos), "scs"]
QP_SOLVERS = [*CONE_SOLVERS, "osqp"]

THREE_POINTS = np.array([[1.0, 1.0], [3.0, 3.0], [4.0, 3.0]]), np.array([-1, 1, 1])
"""The nearest pair is (1, 1) and (3, 3), so w = (½, ½), b = −2, α = (¼, ¼, 0) and ½‖w‖² = ¼."""

FIVE_ON_A_LINE = np.array([[-1.0], [0.0], [2.0], [4.0], [3.0]]), np.array([-1, -1, 1, 1, -1])
"""For C = ½: w = ½, b = −1 puts rows 1 and 3 on the margin, and leaves ξ₂ = 1 and ξ₄ = 1½. So
α₂ = α₄ = ½, and Σαy = 0 with Σαyx = ½ give α₁ = α₃ = ¼. The objective is ⅛ + ½·2½ = 1⅜."""

XOR = np.array([[1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]]), np.array([-1, -1, 1, 1])

seeds = st.integers(0, 2**32 - 1)


def overlapping(n=40, d=2, seed=0):
    """Noisy labels. The first d + 1 rows come again with the other label, so nothing separates them."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d)) + 0.5
    y = np.where(X[:, 0] - X[:, -1] / 2 + 0.8 * random.normal(size=n) > 0, 1, -1)
    if n > 4 * d:
        X[-d - 1 :], y[-d - 1 :] = X[: d + 1], -y[: d + 1]
    return X, y


def separable(n=30, d=2, seed=0, gap=0.3):
    """Separable with and without an intercept."""
    random = np.random.default_rng(seed)
    X, normal = random.normal(size=(n, d)), np.full(d, d**-0.5)
    y = np.resize([1, -1], n)
    return X + np.outer(y * (abs(X @ normal) + gap) - X @ normal, normal), y


def rings(n=40, seed=0, noise=0.1):
    """The negative class lies at radius 1, and the positive one at radius 2."""
    random = np.random.default_rng(seed)
    y, angle = np.resize([1, -1], n), random.uniform(-np.pi, np.pi, n)
    radius = 1.5 + y / 2 + noise * random.normal(size=n)
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), y


def three_classes(n=60, d=2, seed=0):
    random = np.random.default_rng(seed)
    y = np.resize([0, 1, 2], n)
    return random.normal(size=(n, d)) + np.eye(3, d)[y], y


def sparse(n, d, per_row, seed=0):
    """Like a bag of words: few, positive entries, and a noisy linear rule."""
    random = np.random.default_rng(seed)
    places = np.repeat(np.arange(n), per_row), random.integers(d, size=n * per_row)
    X = sp.csr_array((random.uniform(0.2, 1, n * per_row), places), shape=(n, d))
    scores = X @ random.normal(size=d)
    return X, np.where(scores + 0.5 * scores.std() * random.normal(size=n) > 0.2, 1, -1)


@st.composite
def grids(draw, most_rows=9):
    """Rows on a small integer grid, where ties, repeats and degenerate optima are the rule."""
    random = np.random.default_rng(draw(seeds))
    n, d = draw(st.integers(3, most_rows)), draw(st.integers(1, 3))
    y = np.r_[-1, 1, random.choice([-1, 1], n - 2)]
    return random.integers(-2, 3, size=(n, d)).astype(float), y
