"""The numbers of one binary SVM, on its rows of positive weight: fractions if the solution is exact."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from karush.data.rows import dense
from karush.lessons.numbers import Numbers
from karush.lessons.rows import Letters
from karush.program.rational import as_fraction, product
from karush.records import Array

if TYPE_CHECKING:
    from karush.exact.data import RationalData
    from karush.solution import Solution


class Sheet:
    """`read` holds the whole model's data in fractions, and `numbers` the row numbers of that."""

    def __init__(self, solution: Solution, read: RationalData | None, numbers: Array) -> None:
        self.solution = solution
        self.model: Any = solution.model
        data = self.model.data
        self.s, self.soft = Letters.of(self.model), self.model.C is not None
        self.rows = data.numbers[data.active]
        self.read = read.take(np.searchsorted(numbers, self.rows)) if read and solution.exact else None
        self.y = self.model.y.astype(int).astype(object) if self.read else self.model.y
        self.w, self.b = solution.w, solution.b
        weights = getattr(solution.witness, "weights", None)
        self.n = Numbers.of(solution, solution.alpha, self.w, self.b, weights)

    @cached_property
    def X(self) -> Any:
        """Only where there is no kernel."""
        return self.read.X if self.read else self.model.X

    @cached_property
    def C(self) -> Array:
        return as_fraction(self.model.C) * self.read.weights if self.read else self.model.costs

    def gram(self, positions: Array) -> Array:
        if self.read:
            return self.read.K[np.ix_(positions, positions)]
        if not (space := self.model.embedding.space).explicit:
            return space.take(positions).gram()
        X = self.model.X[positions]  # the space's own rows are centred
        return dense(X @ X.T)

    @cached_property
    def alpha(self) -> Array:
        return self.model.data.gather(self.solution.alpha)

    @cached_property
    def xi(self) -> Array:
        return self.model.data.gather(self.solution.slack)

    @cached_property
    def mu(self) -> Array:
        return self.model.data.gather(self.solution.mu)

    @cached_property
    def roles(self) -> Array:
        return self.solution._findings.columns["role"][self.model.data.active]

    @cached_property
    def f(self) -> Array:
        """f(xᵢ). In floats it comes from the certificate's pass over the rows."""
        if self.read:
            by_kernel = self.w is None
            return (product(self.read.K, self.alpha * self.y) if by_kernel else self.X @ self.w) + self.b
        fit = self.solution._require_point()
        return fit.scores + fit.point.b

    @property
    def margins(self) -> Array:
        return self.y * self.f

    @cached_property
    def size(self) -> float:
        """Of the terms that are summed in f(x)."""
        return self.model.score_size(self.solution._require_point().point)

    @cached_property
    def squared_norm(self) -> Any:
        if self.read:
            return (self.alpha * self.y) @ (self.f - self.b) if self.w is None else self.w @ self.w
        fit = self.solution._require_point()
        return self.model.embedding.space.squared_norm(fit.point.w, fit.scores)
