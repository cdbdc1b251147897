"""The shape of every logistic regression: a smooth loss of linear scores, with or without ½‖w‖²."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.linalg

from karush.data.rows import DenseRows, Rows
from karush.records import Array, Point
from karush.structures.losses import Loss
from karush.tolerances import RANK

MOST_PARAMETERS = 2500
"""The Hessian is formed up to this many parameters."""

_WELL_CONDITIONED = 1e-4
"""Columns whose singular values spread no further than this lose at most 8 digits in a Hessian."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    theta: Array
    value: float
    alpha: Array
    gradient: Array


@dataclass(frozen=True, eq=False)
class SmoothLoss:
    """min loss(Xw + b), plus ½‖w‖² if `penalised`. The parameters θ are w with b as one more line."""

    rows: Rows
    loss: Loss
    penalised: bool
    intercept: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.rows.d + 1, *self.loss.shape)

    @property
    def outputs(self) -> int:
        return math.prod(self.loss.shape)

    @property
    def parameters(self) -> int:
        return (self.rows.d + self.intercept) * self.outputs

    def theta(self, point: Point) -> Array:
        return np.concatenate([point.w, np.broadcast_to(point.b, (1, *self.loss.shape))])

    def point(self, theta: Array, alpha: Array) -> Point:
        return Point(theta[:-1], theta[-1], alpha)

    def sample(self, rows: Array, factors: Array | float) -> SmoothLoss:
        """The problem in some of the rows, with their costs multiplied."""
        loss = self.loss.take(rows)
        return replace(self, rows=self.rows.take(rows), loss=replace(loss, costs=factors * loss.costs))

    def origin(self) -> Point:
        return self.point(np.zeros(self.shape), self.at(np.zeros(self.shape)).alpha)

    def scores(self, theta: Array) -> Array:
        scores = self.rows.scores(theta[:-1])
        scores += theta[-1]
        return scores

    def penalty(self, theta: Array) -> float:
        return float(np.vdot(theta[:-1], theta[:-1])) / 2 if self.penalised else 0.0

    def pull(self, alpha: Array) -> Array:
        """Σ βᵢ(xᵢ, 1), which is minus the gradient of the loss."""
        beta = self.loss.pull(alpha)
        return np.concatenate([self.rows.combine(beta), self.intercept * beta.sum(axis=0, keepdims=True)])

    def hessian_times(self, alpha: Array, direction: Array) -> Array:
        def of(rows: Rows, part: slice) -> Array:
            block = SmoothLoss(rows, self.loss.take(part), self.penalised, self.intercept)
            return block.pull(alpha[part] * block.loss.growth(alpha[part], block.scores(direction)))

        first, *others = self.rows.over_blocks(of, self.outputs)
        product = np.negative(sum(others, first), out=first)
        if self.penalised:
            product[:-1] += direction[:-1]
        return product

    def at(self, theta: Array) -> Evaluation:
        """The objective, α and the gradient, in one pass."""
        alpha = np.empty(self.loss.rivals.shape)

        def of(rows: Rows, part: slice) -> tuple[float, Array]:
            block = SmoothLoss(rows, self.loss.take(part), self.penalised, self.intercept)
            value, alpha[part] = block.loss.at(block.scores(theta))
            return value, block.pull(alpha[part])

        values, pulls = zip(*self.rows.over_blocks(of, self.outputs), strict=True)
        gradient = -sum(pulls[1:], pulls[0])
        if self.penalised:
            gradient[:-1] += theta[:-1]
        return Evaluation(theta, sum(values) + self.penalty(theta), alpha, gradient)

    def hessian(self, alpha: Array) -> Array:
        """For the first `parameters` entries of θ, flattened."""
        H = self.loss.hessian(self.rows, alpha)[: self.parameters, : self.parameters]
        if self.penalised:
            weights = np.arange(self.rows.d * self.outputs)
            H[weights, weights] += 1
        return H

    @cached_property
    def identified(self) -> Identified | None:
        """The unpenalised problem in the directions that the data determines; `None` if too large."""
        rows, columns = self.rows, self.rows.d + self.intercept
        if min(rows.n, columns) * self.outputs > MOST_PARAMETERS or min(rows.n, 4096) * columns > 1e8:
            return None
        scales = rows.scales[:columns]
        if columns <= rows.n:
            spread = scipy.linalg.eigvalsh(
                rows.moments(np.ones(rows.n))[:columns, :columns] / np.outer(scales, scales)
            )
            if spread[0] > _WELL_CONDITIONED**2 * spread[-1]:
                return Identified(self, None, np.empty((columns, 0)))
        _, singular, V = scipy.linalg.svd(rows.triangle(columns) / scales, full_matrices=False)
        rank = int(np.sum(singular > RANK * singular[0]))
        to_theta = np.zeros((rows.d + 1, max(rank, 1)))
        to_theta[:columns, :rank] = V[:rank].T / scales[:, None] / singular[:rank] * math.sqrt(rows.n)
        whitened = rows.scores(to_theta[:-1]) + to_theta[-1]
        problem = SmoothLoss(DenseRows(whitened, abs(whitened).max(axis=0)), self.loss, False, False)
        return Identified(problem, to_theta, V[:rank].T, rank < columns)


@dataclass(frozen=True, eq=False)
class Identified:
    """A problem with independent, well-conditioned columns, and the way back to the original θ.

    `to_theta` is `None` where the original columns serve. Otherwise the columns are orthogonal
    combinations of the original ones, and `row_space` spans the scaled rows.
    """

    problem: SmoothLoss
    to_theta: Array | None
    row_space: Array
    collinear: bool = False

    def original(self, theta: Array) -> Array:
        return theta if self.to_theta is None else self.to_theta @ theta[:-1]

    def matching(self, theta: Array, scores: Array) -> Array:
        """The parameters of `problem` that give the same `scores` as the original θ."""
        if self.to_theta is None:
            return theta
        return np.concatenate([self.problem.rows.combine(scores) / len(scores), 0 * theta[-1:]])
