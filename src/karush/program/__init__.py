"""A CVXPY problem whose variables and constraints have names."""

from karush.program.named import Program

__all__ = ["Program"]
