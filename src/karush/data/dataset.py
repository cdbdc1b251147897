"""Validated rows with their labels, weights and row numbers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from karush.data.arguments import numbers
from karush.data.encoding import Encoder, row_numbers
from karush.data.numbered import NumberedRows
from karush.data.origin import Origin
from karush.data.rows import picked
from karush.data.shards import is_sharded
from karush.data.shards.lazy import needs_memory
from karush.errors import InputError
from karush.records import Array

MOST_CLASSES = 200
"""More distinct labels than this are taken for a measurement or an identifier."""


@dataclass(frozen=True, eq=False)
class WeightProduct:
    """Passed as `weights` for a weight of each row times one of its class: a dict, or "balanced"."""

    by_row: Array
    by_class: Any


@dataclass(frozen=True, eq=False)
class Dataset:
    """`codes` index `classes`, and `numbers` are input row numbers. Results follow `listed_rows`.

    Three sets of rows nest: the listed ones, those that were read (n of them), and of those the
    `active` ones, whose weight is positive. Models see the active rows only.

    For regression there are `targets`, and no classes. `unscaled` and `balanced` tell what was fitted to all
    rows, and must be fitted again in a fold: the columns before a file scaled them, and weights by class
    size. Where the weights are a product, `factors` has those by row and by class. Data that was read from
    a file has an `origin`, whose positive class comes second even against the sorted order.
    """

    X: Any
    codes: Array
    classes: tuple[Any, ...]
    weights: Array
    numbers: Array
    listed_rows: Array
    encoder: Encoder
    targets: Array | None = None
    unscaled: Any = None
    balanced: bool = False
    factors: tuple[Array, Array] | None = None
    origin: Origin | None = None

    in_memory = True

    @classmethod
    def of_targets(cls, X: Any, y: Any, weights: Any = None) -> Dataset:
        require_in_memory(X)
        if isinstance(weights, str | Mapping):
            raise InputError("Regression has no classes to weigh. Give one weight for each row.")
        targets = numbers("The target y", y)
        data = cls.of(X, np.zeros(targets.shape), weights)
        return replace(data, classes=(), targets=targets.ravel().copy())

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any = None) -> Dataset:
        require_in_memory(X)
        encoder, matrix = Encoder.fit(X)
        n = matrix.shape[0]
        if n == 0:
            raise InputError("The data has no rows.")
        if matrix.shape[1] == 0:
            raise InputError("The data has no feature columns (a text column with one level gives none).")
        positions, total = row_numbers(X, n)
        classes, codes = encode_labels(flat_labels(y), positions)
        origin = X.origin if isinstance(X, NumberedRows) else None
        if origin and origin.positive is not None and classes[0] == origin.positive:
            classes, codes = classes[::-1], 1 - codes
        factors = _factors(weights, classes, codes, positions) if isinstance(weights, WeightProduct) else None
        row_weights = _row_weights(np.multiply(*factors) if factors else weights, classes, codes, positions)
        listed = positions if total == n else np.arange(total)
        unscaled = encoder.transform(X.unscaled) if _was_scaled(X) else None
        balanced = isinstance(weights.by_class if factors else weights, str)
        data = cls(matrix, codes, classes, row_weights, positions, listed, encoder, None, unscaled, balanced)
        return replace(data, factors=factors, origin=origin)

    @property
    def n(self) -> int:
        return len(self.codes)

    @property
    def d(self) -> int:
        return int(self.X.shape[1])

    @cached_property
    def active(self) -> Array | slice:
        return slice(None) if self.weights.all() else np.flatnonzero(self.weights)

    @cached_property
    def signs(self) -> Array:
        """yᵢ = ±1, for two classes."""
        return 2.0 * self.codes - 1.0

    @property
    def outcomes(self) -> Array:
        """The yᵢ of the formulas: the signs, or the targets."""
        return self.signs if self.targets is None else self.targets

    def labels(self, codes: Array) -> Array:
        return np.array(self.classes, dtype=object if None in self.classes else None)[codes]

    def pair(self, first: int, second: int) -> tuple[Dataset, Array]:
        """The rows of two classes as a data set of their own, and their positions in this one."""
        rows = np.flatnonzero((self.codes == first) | (self.codes == second))
        return replace(
            self,
            X=picked(self.X, rows),
            codes=(self.codes[rows] == second).astype(np.intp),
            classes=(self.classes[first], self.classes[second]),
            weights=self.weights[rows],
            numbers=self.numbers[rows],
            listed_rows=self.numbers[rows],
            unscaled=None,
            factors=None,
        ), rows

    def without(self, rows: Array) -> Dataset:
        """With weight 0 for `rows`, so that nothing is fitted to them."""
        weights = self.weights.copy()
        weights[rows] = 0.0
        if self.balanced:
            kept = np.flatnonzero(weights)
            weights[kept] = _row_weights("balanced", self.classes, self.codes[kept], kept)
            weights *= self.factors[0] if self.factors else 1.0
        return replace(self, weights=weights, factors=None)

    def misses(self, predictions: Array, rows: Array | slice) -> Array:
        """For each of `rows`, whether its prediction is wrong, or for regression by how much."""
        if self.targets is None:
            return predictions != self.labels(self.codes[rows])
        return predictions - self.targets[rows]

    def error(self, misses: Array, rows: Array | slice) -> float:
        """The weighted share of wrong predictions, or the root mean squared error."""
        mean = float(np.average(np.square(misses, dtype=float), weights=self.weights[rows]))
        return mean if self.targets is None else mean**0.5

    def on_read(self, values: Array) -> Array:
        """Values of the active rows, with zeros for the other rows that were read."""
        return _scattered(values, self.active, self.n)

    def on_listed(self, values: Array) -> Array:
        """Values of the rows that were read, with zeros for the rows that were dropped."""
        return _scattered(values, self.numbers, len(self.listed_rows))

    def spread(self, values: Array) -> Array:
        """Values of the active rows, one for each listed row."""
        return self.on_listed(self.on_read(values))

    def gather(self, values: Array) -> Array:
        """The reverse of `spread`."""
        return (values if len(values) == self.n else values[self.numbers])[self.active]

    def number(self, row: Any) -> Any:
        """The input row number of active rows."""
        return self.numbers[self.active][row]

    def class_sizes(self) -> tuple[Array, Array]:
        """For each class, the rows that were read and the active ones."""
        read = np.bincount(self.codes, minlength=len(self.classes))
        return read, np.bincount(self.codes[self.active], minlength=len(read)) if not isinstance(
            self.active, slice
        ) else read

    def require_every_class(self) -> None:
        read, active = self.class_sizes()
        if active.all():
            return
        if np.count_nonzero(read) == 1:
            raise InputError(
                f"All rows have the label {self.classes[int(np.argmax(read))]!r}. With an intercept, "
                "two classes are needed: check the target, or leave the intercept out."
            )
        raise InputError(f"Every row of class {self.classes[int(np.argmin(active))]!r} has weight 0.")


def require_in_memory(X: Any) -> None:
    if is_sharded(X):
        raise needs_memory("Any model but logistic regression on labels and the hard- and soft-margin SVM")


def _was_scaled(X: Any) -> bool:
    return isinstance(X, NumberedRows) and X.unscaled is not None


def _scattered(values: Array, places: Array | slice, size: int) -> Array:
    if len(values) == size:
        return values
    out = np.zeros((size, *values.shape[1:]), dtype=values.dtype)
    out[places] = values
    return out


def label_array(y: Any) -> Array:
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and not isinstance(y, np.ndarray):
        labels = np.asarray(y, dtype=object)  # NumPy would turn a NaN among words into "nan"
    return labels


def sorted_labels(labels: Array, positions: Array) -> tuple[Array, Array]:
    """The distinct labels, and each row's position among them."""
    import pandas as pd

    if (missing := pd.isna(labels)).any():
        raise InputError(f"The label of row {positions[np.argmax(missing)]} is missing (NaN).")
    try:
        return np.unique(labels, return_inverse=True)
    except TypeError:
        raise InputError(
            "The labels cannot be sorted, since they mix types such as numbers and text."
        ) from None


def flat_labels(y: Any) -> Array:
    labels = label_array(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise InputError(f"y must hold one label for each row, but its shape is {labels.shape}.")
    return labels


def encode_labels(labels: Array, positions: Array) -> tuple[tuple[Any, ...], Array]:
    if len(labels) != len(positions):
        raise InputError(f"X has {len(positions)} rows, but y has {len(labels)} labels.")
    if labels.dtype.kind in "biuf":
        low, high = labels.min(), labels.max()
        upper = labels == high
        if low < high and (upper | (labels == low)).all():  # the usual case, without a sort
            return (low.item(), high.item()), upper.astype(np.intp)

    values, codes = sorted_labels(labels, positions)
    classes = tuple(value.item() if isinstance(value, np.generic) else value for value in values)
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"y has {len(classes)} different values, and the limit is {MOST_CLASSES} classes. "
            "Is it a measurement or an identifier, and not a class?"
        )
    return _with_absent_class(classes[0], codes) if len(classes) == 1 else (classes, codes)


def _with_absent_class(label: Any, codes: Array) -> tuple[tuple[Any, ...], Array]:
    """A lone label is the negative class if it is −1, 0 or False, and else the positive one."""
    if isinstance(label, bool):
        return (False, True), codes + label
    if isinstance(label, Real) and label in (-1, 0):
        return (label, 1), codes
    return (-1 if label == 1 else None, label), codes + 1


def _factors(
    product: WeightProduct, classes: tuple[Any, ...], codes: Array, positions: Array
) -> tuple[Array, Array]:
    """A row of weight 0 is as good as absent, so it does not count for the size of its class."""
    by_row = _row_weights(product.by_row, classes, codes, positions)
    kept, by_class = np.flatnonzero(by_row), np.zeros(len(codes))
    by_class[kept] = _row_weights(product.by_class, classes, codes[kept], positions[kept])
    return by_row, by_class


def _row_weights(weights: Any, classes: tuple[Any, ...], codes: Array, positions: Array) -> Array:
    if weights is None:
        return np.ones(len(codes))
    if isinstance(weights, str | Mapping):
        weights = class_weights(weights, classes, np.bincount(codes, minlength=len(classes)))[codes]
    weights = checked_weights(weights, positions)
    if not weights.any():
        raise InputError("Every row has weight 0.")
    return weights


def class_weights(weights: str | Mapping[Any, Any], classes: tuple[Any, ...], counts: Array) -> Array:
    """The weight of each class, which has `counts` rows."""
    if isinstance(weights, str):
        if weights.lower() != "balanced":
            raise InputError(f'weights must be numbers, a dict by class, or "balanced", not {weights!r}.')
        return counts.sum() / (np.count_nonzero(counts) * np.maximum(counts, 1))
    if unknown := [label for label in weights if label not in classes]:
        raise InputError(f"weights names the class {unknown[0]!r}, but the classes are {list(classes)}.")
    return numbers("weights", [weights.get(label, 1.0) for label in classes], (len(classes),))


def checked_weights(weights: Any, positions: Any, noun: str = "Row") -> Array:
    """`positions` name the rows, or whatever else is weighed."""
    weights = numbers("weights", weights, (len(positions),), positions)
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise InputError(
            f"{noun} {positions[row]} has the weight {weights[row]:g}. Weights cannot be negative."
        )
    if (extreme := (weights > 0) & ((weights < 1e-30) | (weights > 1e30))).any():
        row = int(np.argmax(extreme))
        raise InputError(f"{noun} {positions[row]} has the weight {weights[row]:g}. Use 0, or 1e-30 to 1e30.")
    return weights
