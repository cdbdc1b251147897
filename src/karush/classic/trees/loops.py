"""Loops that Python runs on textbook input, and Numba on anything larger, with the same results."""

from collections.abc import Callable
from threading import Lock
from typing import Any

_WORTH_COMPILING = 50_000
"""Values visited. Python needs about as long for these as Numba does to load."""

# The loops allocate nothing, so they need no reference counts, which would cost more than a small node.
# There is no fastmath: ties must fall alike, compiled or not.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_LOCK = Lock()


class Loop:
    """A function, and the plain functions that it calls."""

    def __init__(self, function: Callable[..., Any], *helpers: Callable[..., Any]) -> None:
        self._function, self._helpers = function, helpers
        self._compiled: Callable[..., Any] | None = None
        self._work = 0.0

    def suited_to(self, work: float) -> Callable[..., Any]:
        """The work adds up over calls, so that many small fits are compiled too."""
        self._work += work
        if self._work < _WORTH_COMPILING:
            return self._function
        with _LOCK:
            self._compiled = self._compiled or self._compile()
        return self._compiled

    def _compile(self) -> Callable[..., Any]:
        import numba
        from numba.extending import register_jitable

        for helper in self._helpers:
            register_jitable(**_OPTIONS)(helper)
        try:
            return numba.njit(cache=True, nogil=True, **_OPTIONS)(self._function)
        except RuntimeError:  # no place for the cache is writable
            return numba.njit(nogil=True, **_OPTIONS)(self._function)
