"""The hand-written solver for linear and quadratic programs."""

from karush.solvers.native.quadratic.search import polish, solve

__all__ = ["polish", "solve"]
