"""Saved models: one JSON object, which docs/saved.md describes key by key."""

from karush.files.saved.writing import saved_bytes

__all__ = ["saved_bytes"]
