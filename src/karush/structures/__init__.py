"""The few shapes of problem that the hand-written solvers take."""

from karush.structures.hinge import HingeLoss
from karush.structures.linear_program import LinearAnswer, LinearProgram, Tools
from karush.structures.smooth import SmoothLoss

Structure = HingeLoss | SmoothLoss

__all__ = ["HingeLoss", "LinearAnswer", "LinearProgram", "SmoothLoss", "Structure", "Tools"]
