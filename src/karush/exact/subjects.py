"""Which exact method serves which model."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from karush.budget import Budget
from karush.errors import InputError
from karush.exact import limits
from karush.exact.answer import Answer
from karush.exact.data import rational_data
from karush.exact.declared import RationalDeclared
from karush.exact.programs import RationalGeneral
from karush.exact.svm import RationalSVM
from karush.models.declared import DeclaredModel
from karush.models.general import GeneralProgram
from karush.models.svm import SVM
from karush.records import Evidence


class Rational(Protocol):
    def solve(self, form: str, fit: Evidence | None, witness: Any, budget: Budget) -> Answer: ...


def rational_parts(model: Any) -> list[Rational]:
    """The problem in fractions, or each of its pairs. Raises `InputError` if it has no exact answer."""
    if isinstance(model, GeneralProgram):
        return [RationalGeneral(model)]
    if not isinstance(getattr(model, "base", model), SVM | DeclaredModel):
        raise InputError(
            f"The optimum of {model.name} is irrational, since its objective holds logarithms and "
            "exponentials. Exact answers are for SVMs and for linear and quadratic programs."
        )
    limits.require_at_most(len(model.classes), limits.MOST_CLASSES, "classes")
    read, method = rational_data(model), RationalDeclared if model.declared else RationalSVM
    return [
        method(part, read.take(np.searchsorted(model.data.numbers, part.data.numbers)))
        for part in model.pairs or [model]
    ]
