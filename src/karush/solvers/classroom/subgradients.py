"""Two ways down the hinge form, ½‖w‖² + Σ Cᵢ·max(0, 1 − yᵢ(w·xᵢ + b)). Each yields its iterates (w, b).

The objective has kinks, so a step may lead uphill and no line search applies. The steps shrink by rule.
"""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from karush.data.rows import Rows, dense
from karush.records import Array
from karush.structures import HingeLoss

SEED = 0
_DRAWN_CELLS = 100_000


def subgradient(problem: HingeLoss) -> Iterator[tuple[Array, float]]:
    """A subgradient is w − Σ Cᵢyᵢxᵢ, summed over the rows with yᵢf(xᵢ) < 1."""
    X, y, C = problem.space, problem.y, problem.costs
    w, b, L = np.zeros(X.d), 0.0, _stiffness(problem)
    for k in count(1):
        yield w, b
        beta = C * y * (problem.margins(w, b) < 1)
        eta = 1 / (k + L * math.sqrt(k) / BOLD[0])
        w = w - eta * (w - X.combine(beta))
        b = b + eta * beta.sum() * problem.intercept


def sgd(problem: HingeLoss) -> Iterator[tuple[Array, float]]:
    """The same with one random row, counted n times, in place of the sum."""
    w, b, L = np.zeros(problem.space.d), 0.0, _stiffness(problem)
    for k, (x, y, C) in enumerate(_shuffled(problem), start=1):
        yield w, b
        beta = problem.n * C * y if y * (w @ x + b) < 1 else 0.0
        eta = 1 / (k + L * math.sqrt(k) / BOLD[1])
        w = (1 - eta) * w + eta * beta * x
        b = b + eta * beta * problem.intercept


BOLD = [10, 10]


def _stiffness(problem: HingeLoss) -> float:
    """L = Σ Cᵢ‖(xᵢ, 1)‖². A step of 1/L moves a typical margin by at most 1."""
    return float(problem.costs @ (problem.space.diagonal() + problem.intercept))


def _shuffled(problem: HingeLoss) -> Iterator[tuple[Array, float, float]]:
    """The rows (xᵢ, yᵢ, Cᵢ) for ever, in a new order on each pass."""
    assert isinstance(problem.space, Rows)
    X, random = problem.space.X, np.random.default_rng(SEED)
    passes, blocks = max(1000 // problem.n, 1), min(problem.n * X.shape[1] // _DRAWN_CELLS + 1, problem.n)
    while True:
        order = random.permuted(np.tile(np.arange(problem.n), (passes, 1)), axis=1).ravel()
        for rows in np.array_split(order, blocks * passes if blocks > 1 else 1):
            yield from zip(
                dense(X[rows]), problem.y[rows].tolist(), problem.costs[rows].tolist(), strict=True
            )
