"""Kernel functions, written so that a tile of the Gram matrix is one matrix product and one function."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any, Literal, Self

import numpy as np
import scipy.sparse as sp

from karush.data import arguments
from karush.data.maps import monomials
from karush.data.rows import dense
from karush.errors import InputError
from karush.records import Array

Gamma = float | Literal["scale"]

MOST_EXPLICIT_FEATURES = 200
"""A polynomial kernel with no more features than this is solved on the features themselves. Its Gram
matrix would square their condition number."""

_CANCELLATION = 1e3
"""Past this γ‖x‖², expanding ‖x − z‖² into products loses three digits, so differences are taken."""


class Evaluator(ABC):
    """Tiles of one kernel, in three steps so that the first two are not repeated for each tile."""

    semidefinite = False
    definite = False

    def left(self, X: Any) -> Any:
        return X

    def right(self, left: Any) -> Any:
        return left

    @abstractmethod
    def tile(self, left: Any, right: Any) -> Array: ...

    def diagonal(self, left: Any) -> Array:
        blocks = (left[start : start + 64] for start in range(0, left.shape[0], 64))
        return np.concatenate([self.tile(block, self.right(block)).diagonal() for block in blocks])


class Kernel(ABC):
    gamma: Gamma

    def __post_init__(self) -> None:
        if self.gamma != "scale":
            arguments.positive('gamma (a number, or "scale")', self.gamma)

    def __call__(self, X: Any, Z: Any) -> Array:
        """k(xᵢ, zⱼ) for all rows of X and Z. `"scale"` is taken from Z."""
        X, Z = (A if sp.issparse(A) else np.atleast_2d(np.asarray(A, dtype=float)) for A in (X, Z))
        evaluator = self._fitted(Z)._evaluator(Z)
        return evaluator.tile(evaluator.left(X), evaluator.right(evaluator.left(Z)))

    def _fitted(self, X: Any) -> Self:
        """With `"scale"` replaced by 1/(columns × variance of all entries), as in scikit-learn."""
        if self.gamma != "scale":
            return self
        variance = X.multiply(X).mean() - X.mean() ** 2 if sp.issparse(X) else X.var()
        return replace(self, gamma=1 / (X.shape[1] * variance) if variance > 0 else 1.0)  # type: ignore[type-var]

    @abstractmethod
    def _evaluator(self, X: Any) -> Evaluator: ...

    def _features(self, d: int) -> Callable[[Any], Array] | None:
        """The feature map itself, where it is small."""
        return None

    @property
    def _gamma_text(self) -> str:
        return f"γ = {self.gamma}" if self.gamma == "scale" else f"γ = {self.gamma:.4g}"


@dataclass(frozen=True)
class RBF(Kernel):
    """exp(−γ‖x − z‖²)"""

    gamma: Gamma = "scale"

    def _evaluator(self, X: Any) -> Evaluator:
        gamma = float(self.gamma)
        if sp.issparse(X):
            return _Gaussian(gamma, None)
        centre = X.mean(axis=0)
        if gamma * _squared_norms(X - centre).max() > _CANCELLATION:
            return _GaussianByDifferences(gamma)
        return _Gaussian(gamma, centre)

    def __str__(self) -> str:
        return f"RBF kernel ({self._gamma_text})"


@dataclass(frozen=True)
class Polynomial(Kernel):
    """(γ x·z + coef0)^degree"""

    degree: int = 3
    gamma: Gamma = "scale"
    coef0: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        arguments.count("degree", self.degree)
        arguments.finite("coef0", self.coef0)

    def _evaluator(self, X: Any) -> Evaluator:
        def power(products: Array) -> Array:
            return products**self.degree

        return _OfProduct(float(self.gamma), self.coef0, power, semidefinite=self.coef0 >= 0)

    def _features(self, d: int) -> Callable[[Any], Array] | None:
        """By the multinomial theorem, the weighted monomials of (√γ x, √coef0)."""
        width = d + (self.coef0 > 0)
        if self.coef0 < 0 or math.comb(width + self.degree - 1, width - 1) > MOST_EXPLICIT_FEATURES:
            return None
        if self.degree > MOST_EXPLICIT_FEATURES:
            return None
        terms = list(combinations_with_replacement(range(width), self.degree))
        arrangements = [
            math.factorial(self.degree) / math.prod(map(math.factorial, Counter(term).values()))
            for term in terms
        ]
        factors = np.append(np.full(d, float(self.gamma)), self.coef0)
        with np.errstate(over="ignore"):
            weights = np.sqrt(arrangements * monomials(factors[None, :], terms)[0])

        def features(X: Any) -> Array:
            with np.errstate(over="ignore", invalid="ignore"):
                return monomials(np.column_stack([dense(X), np.ones(X.shape[0])]), terms) * weights

        return features

    def __str__(self) -> str:
        return f"polynomial kernel (degree {self.degree}, {self._gamma_text}, coef0 = {self.coef0:g})"


@dataclass(frozen=True)
class Sigmoid(Kernel):
    """tanh(γ x·z + coef0). It is often indefinite, and is then refused."""

    gamma: Gamma = "scale"
    coef0: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        arguments.finite("coef0", self.coef0)

    def _evaluator(self, X: Any) -> Evaluator:
        return _OfProduct(float(self.gamma), self.coef0, np.tanh, semidefinite=False)

    def __str__(self) -> str:
        return f"sigmoid kernel ({self._gamma_text}, coef0 = {self.coef0:g})"


class _Gaussian(Evaluator):
    """−γ‖x − z‖² = (√(2γ)x, −γ‖x‖², 1)·(√(2γ)z, 1, −γ‖z‖²)"""

    semidefinite = definite = True

    def __init__(self, gamma: float, centre: Array | None) -> None:
        self.gamma, self.centre = gamma, centre

    def left(self, X: Any) -> Any:
        X = X if self.centre is None else dense(X) - self.centre
        parts = [
            math.sqrt(2 * self.gamma) * X,
            -self.gamma * _squared_norms(X)[:, None],
            np.ones((X.shape[0], 1)),
        ]
        return sp.csr_array(sp.hstack(parts)) if sp.issparse(X) else np.hstack(parts)

    def right(self, left: Any) -> Any:
        d = left.shape[1] - 2
        return left[:, np.r_[:d, d + 1, d]]

    def tile(self, left: Any, right: Any) -> Array:
        exponents = dense(left @ right.T)
        return np.exp(exponents, out=exponents)

    def diagonal(self, left: Any) -> Array:
        return np.ones(left.shape[0])


class _GaussianByDifferences(Evaluator):
    semidefinite = definite = True

    def __init__(self, gamma: float) -> None:
        self.gamma = gamma

    def tile(self, left: Any, right: Any) -> Array:
        from scipy.spatial.distance import cdist

        return np.exp(-self.gamma * cdist(dense(left), dense(right), "sqeuclidean"))


@dataclass(frozen=True)
class _OfProduct(Evaluator):
    gamma: float
    coef0: float
    link: Callable[[Array], Array]
    semidefinite: bool = False

    def right(self, left: Any) -> Any:
        return self.gamma * left

    def tile(self, left: Any, right: Any) -> Array:
        with np.errstate(over="ignore"):
            return self.link(dense(left @ right.T) + self.coef0)


class FunctionEvaluator(Evaluator):
    """A user's k(X, Z) on two matrices, as in scikit-learn, or k(x, z) on two rows."""

    def __init__(self, function: Callable[..., Any], X: Any) -> None:
        self.function = function
        # Two row counts that differ from each other and from d, so that only a true k(X, Z) fits.
        sizes = [size for size in (2, 3, 4) if size != X.shape[1]][:2]
        first, second = (dense(X[np.arange(size) % X.shape[0]]) for size in sizes)
        try:
            self.on_matrices = np.shape(function(first, second)) == tuple(sizes)
        except (ValueError, TypeError, IndexError):
            self.on_matrices = False
        if not self.on_matrices:
            try:
                float(function(first[0], second[0]))
            except (ValueError, TypeError, IndexError) as error:
                raise InputError(
                    "A kernel function must turn two matrices into the matrix of k(xᵢ, zⱼ), "
                    f"or two rows into one number. This one did neither: {error}"
                ) from error

    def tile(self, left: Any, right: Any) -> Array:
        X, Z = dense(left), dense(right)
        values = self.function(X, Z) if self.on_matrices else [[self.function(x, z) for z in Z] for x in X]
        return np.asarray(values, dtype=float)


def _squared_norms(X: Any) -> Array:
    return np.ravel(X.multiply(X).sum(axis=1)) if sp.issparse(X) else np.einsum("ij,ij->i", X, X)
