"""Warm starts along a rising C. A follower proposes each optimum from those that were accepted before it."""

from karush.budget import Budget
from karush.solvers.native.continuation.following import Follower
from karush.solvers.native.continuation.hinge import hinge_follower
from karush.solvers.native.continuation.smooth import SmoothFollower
from karush.structures import HingeLoss, SmoothLoss, Structure

__all__ = ["Follower", "follower"]


def follower(structure: Structure, budget: Budget) -> Follower | None:
    """`None` where there is no warm method."""
    if isinstance(structure, HingeLoss):
        return hinge_follower(structure, budget)
    return SmoothFollower() if isinstance(structure, SmoothLoss) else None
