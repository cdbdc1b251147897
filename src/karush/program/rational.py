"""Constants of a program that remember their exact value."""

from typing import Any

import cvxpy as cp
import numpy as np


class RationalConstant(cp.Constant):
    """To CVXPY an ordinary constant. Exact arithmetic reads `fractions`, an array of `Fraction` objects."""

    def __init__(self, fractions: Any, name: str | None = None) -> None:
        self.fractions = np.asarray(fractions, dtype=object)
        super().__init__(self.fractions.astype(float), name=name)
