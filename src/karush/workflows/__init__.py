"""Solve, check and cross-check. These know solvers and models, but no model's maths."""
