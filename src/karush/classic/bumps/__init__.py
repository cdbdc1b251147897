"""Bump hunting with PRIM."""
