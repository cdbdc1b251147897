"""The space that rows live in: all that solvers and certificates may ask of the data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from karush.records import Array


class Space(ABC):
    """n rows xᵢ with an inner product.

    In an `explicit` space a vector w is its d coordinates. In a kernel's space it is the n
    coefficients of w = Σ wᵢφ(xᵢ). Either way it is an array of length `d`.
    """

    n: int
    d: int
    explicit: bool

    @abstractmethod
    def scores(self, w: Array) -> Array:
        """w·xᵢ for each row."""

    def scores_of(self, rows: Array, w: Array) -> Array:
        return self.take(rows).scores(w)

    @abstractmethod
    def combine(self, beta: Array) -> Array:
        """The vector Σ βᵢxᵢ."""

    @abstractmethod
    def squared_norm(self, w: Array, scores: Array | None = None) -> float:
        """‖w‖². Passing the `scores` of w saves a kernel's space a pass."""

    @abstractmethod
    def score_size(self, w: Array) -> float:
        """The size of the terms that are summed in a score, which sets its rounding error."""

    @abstractmethod
    def take(self, rows: Array) -> Self:
        """The space of some of the rows."""

    @abstractmethod
    def gram(self) -> Array:
        """All n × n inner products."""

    @abstractmethod
    def diagonal(self) -> Array:
        """‖xᵢ‖² for each row."""

    @abstractmethod
    def fingerprints(self) -> Array:
        """A number for each row that equal rows share, and others almost surely do not."""

    @abstractmethod
    def coordinates(self) -> Any:
        """A matrix whose rows have these inner products: X itself, or a factor of the Gram matrix."""

    def rough(self) -> tuple[Self, float]:
        """A faster, less exact version of this space if there is one, and its error in an inner product."""
        return self, 0.0

    def from_coordinates(self, w: Array) -> Array:
        """The vector that has the coordinates `w`."""
        return w

    def to_coordinates(self, w: Array) -> Array:
        return w

    @property
    @abstractmethod
    def entries(self) -> int:
        """How many numbers a modelling tool would be given."""


def groups_of(fingerprints: Array, flags: Array) -> tuple[Array, Array]:
    """One row from each group with equal fingerprints and flags, and each row's group."""
    order = np.argsort(fingerprints)
    order = np.concatenate([order[flags[order]], order[~flags[order]]])
    opens = np.ones(len(order), dtype=bool)
    opens[1:] = (np.diff(fingerprints[order]) != 0) | np.diff(flags[order])
    group = np.empty(len(order), dtype=np.intp)
    group[order] = np.cumsum(opens) - 1
    return order[opens], group


def probe(size: int) -> Array:
    """Fixed numbers between 1 and 2 with no simple relation, to project rows on."""
    return 1.5 + np.sin(np.arange(1, size + 1) ** 1.5) / 2
