"""Copies that share their data."""

from functools import cached_property
from typing import TypeVar

T = TypeVar("T")


def without_caches(original: T) -> T:
    """A shallow copy that has computed nothing yet."""
    kind = type(original)
    twin = object.__new__(kind)  # `copy` would go the way of pickling, which uses this function
    for name, value in vars(original).items():
        if not isinstance(getattr(kind, name, None), cached_property):
            vars(twin)[name] = value
    return twin


def forget_fit(estimator: object) -> None:
    """Drop scikit-learn's fitted attributes. If the next fit fails, the one before must not pass for it."""
    for name in [name for name in vars(estimator) if name.endswith("_") and not name.startswith("_")]:
        delattr(estimator, name)
