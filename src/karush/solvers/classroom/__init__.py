"""The algorithms of the lectures, written to be read."""
