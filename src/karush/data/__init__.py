"""Data as the models need it: encoded, labelled, mapped, and seen through a kernel or directly."""
