"""The three ways to write a `Document`."""
