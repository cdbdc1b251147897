"""Solvers propose numbers. None of them decides a status."""
