"""The shape of every logistic regression: a smooth loss of linear scores, with or without ½‖w‖²."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from karush.data.rows import DenseRows, Rows, SparseRows, column_sizes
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
                return Identified(self)
        _, singular, V = scipy.linalg.svd(rows.triangle(columns) / scales, full_matrices=False)
        rank = int(np.sum(singular > RANK * singular[0]))
        V, singular = V[: max(rank, 1)], singular[: max(rank, 1)] if rank else np.ones(1)
        if isinstance(rows, SparseRows) and singular[-1] > _WELL_CONDITIONED * singular[0]:
            # Some of the columns span the rest, and they stay sparse.
            kept = np.sort(scipy.linalg.qr(V, mode="r", pivoting=True)[1][:rank])
            X = sp.hstack([rows.X, np.ones((rows.n, 1))], format="csr")[:, kept]
            independent: Rows = SparseRows(X.sorted_indices(), rows.scales[kept])
            change = V[:, kept] * scales[kept]
        else:
            change = np.diag(math.sqrt(rows.n) / singular)
            to_theta = np.vstack([V.T @ change / scales[:, None], np.zeros((1 - self.intercept, len(V)))])
            X = rows.scores(to_theta[:-1]) + to_theta[-1]
            independent = DenseRows(X, column_sizes(X))
        inner = SmoothLoss(independent, self.loss, penalised=False, intercept=False)
        return Identified(inner, V, change, rows.scales, collinear=rank < columns)


@dataclass(frozen=True, eq=False)
class Identified:
    """A problem with independent, well-conditioned columns, and the ways to and from the original θ.

    `row_space` is an orthonormal basis of the rows divided by `scales`, or `None` where the original
    columns serve. `change` turns the parameters of `problem` into coordinates in that basis.
    """

    problem: SmoothLoss
    row_space: Any = None
    change: Any = None
    scales: Any = None
    collinear: bool = False

    def original(self, theta: Array) -> Array:
        """Of the θ with these scores, the shortest on scaled columns."""
        if self.row_space is None:
            return theta
        scaled = np.zeros((len(self.scales), *theta.shape[1:]))
        scaled[: self.row_space.shape[1]] = self.row_space.T @ (self.change @ theta[:-1])
        return (scaled.T / self.scales).T

    def inner(self, theta: Array) -> Array:
        if self.row_space is None:
            return theta
        scaled = (theta.T * self.scales).T[: self.row_space.shape[1]]
        return np.concatenate([np.linalg.solve(self.change, self.row_space @ scaled), 0 * theta[-1:]])
