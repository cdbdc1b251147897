"""Copies that share their data."""

from copy import copy
from functools import cached_property
from typing import TypeVar

T = TypeVar("T")


def without_caches(original: T) -> T:
    """A shallow copy that has computed nothing yet."""
    twin = copy(original)
    for name in list(vars(twin)):
        if isinstance(getattr(type(twin), name, None), cached_property):
            del vars(twin)[name]
    return twin
