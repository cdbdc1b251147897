"""Frozen records of what solvers propose and what the models find."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


class Status(StrEnum):
    """The verdict. Each value but `UNCERTIFIED` rests on evidence that was checked on the data."""

    OPTIMAL = "optimal"
    NOT_SEPARABLE = "not-separable"
    NO_FINITE_OPTIMUM = "no-finite-optimum"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    UNCERTIFIED = "uncertified"


@dataclass(frozen=True, eq=False)
class Point:
    """A proposed primal-dual pair, in the coordinates of the model's space."""

    w: Array
    b: Any
    alpha: Array


@dataclass(frozen=True, eq=False)
class ConePoint:
    """A proposed primal-dual pair of a cone program: the variables x, and a multiplier z for each row."""

    x: Array
    z: Array


@dataclass(frozen=True)
class Condition:
    """One optimality condition, how far it is from holding, and where it is furthest."""

    name: str
    formula: str
    residual: float
    row: int | None = None
    column: str | None = None


@dataclass(frozen=True)
class Certificate:
    """Bounds on the optimum from a feasible primal and a feasible dual point, and the KKT residuals.

    `conditions` are named `gap`, `stationarity`, `primal_feasibility`, `dual_feasibility`,
    `complementary_slackness` and `rounding`. The last is the share of the objective that float64
    cannot resolve: a smaller gap than that proves nothing.
    """

    primal_objective: float
    dual_objective: float
    conditions: tuple[Condition, ...]
    assumptions: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> Condition:
        return {condition.name: condition for condition in self.conditions}[name]

    @property
    def gap(self) -> float:
        return self["gap"].residual

    @property
    def stationarity(self) -> float:
        return self["stationarity"].residual

    @property
    def primal_feasibility(self) -> float:
        return self["primal_feasibility"].residual

    @property
    def dual_feasibility(self) -> float:
        return self["dual_feasibility"].residual

    @property
    def complementary_slackness(self) -> float:
        return self["complementary_slackness"].residual

    def failures(self, tol: float) -> tuple[Condition, ...]:
        # Written with `not`, so that a NaN fails.
        return tuple(condition for condition in self.conditions if not condition.residual <= tol)

    def holds(self, tol: float) -> bool:
        return not self.failures(tol)


@dataclass(frozen=True, eq=False)
class Evidence:
    """A point, its certificate, and the scores w·xᵢ from the certificate's pass over the data."""

    point: Point
    certificate: Certificate
    scores: Array


@dataclass(frozen=True, eq=False)
class Overlap:
    """Why no hard margin exists: `weights` pick the same `point` in both classes' convex hulls.

    `weights` has one entry for each input row, and `rows` lists those that are positive. With no
    intercept, they combine the yᵢxᵢ to zero instead. `point` is `None` in a kernel's feature space.
    """

    weights: Array
    rows: Array
    point: Array | None
    residual: float
    remedy: str

    status = Status.NOT_SEPARABLE
    infimum = math.inf  # over no feasible point


@dataclass(frozen=True, eq=False)
class Separation:
    """Why the likelihood has no maximum: along (`direction`, `intercept`) no row's loss ever rises.

    The loss of `rows` falls to zero, and the objective to `infimum`. `kind` is `"complete"` or
    `"quasi-complete"`, and `columns` names the features that the direction uses.
    """

    kind: str
    direction: Array
    intercept: Any
    rows: Array
    columns: tuple[str, ...]
    infimum: float
    remedy: str

    status = Status.NO_FINITE_OPTIMUM


Witness: TypeAlias = Overlap | Separation


@dataclass(frozen=True)
class Uniqueness:
    """Which parts of the optimum are unique; `None` where that was not decided."""

    w: bool | None = None
    b: bool | None = None
    alpha: bool | None = None
    notes: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> bool | None:
        return {"w": self.w, "b": self.b, "alpha": self.alpha}[name]

    @classmethod
    def of_all(cls, parts: Sequence[Uniqueness]) -> Uniqueness:
        def joint(name: str) -> bool | None:
            answers = {part[name] for part in parts}
            return False if False in answers else None if None in answers else True

        return cls(joint("w"), joint("b"), joint("alpha"))


@dataclass(frozen=True, eq=False)
class Findings:
    """A point in the user's terms: their columns, their row numbers. `None` where it does not apply."""

    w: Array | None = None
    b: Any = None
    b_interval: tuple[float, float] | None = None
    alpha: Array | None = None
    mu: Array | None = None
    slack: Array | None = None
    support: Array | None = None
    on_margin: Array | None = None
    margin: float | None = None
    columns: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class FormValues:
    """The numbers of one form, by the names of its variables and constraints."""

    objective: float
    values: Mapping[str, Any]
    multipliers: Mapping[str, Any]


@dataclass(frozen=True)
class Attempt:
    """One run of one solver on one form.

    `status` is the verdict of the certificate, and `claimed` the solver's own word. `objective` (on
    the scale of the primal) and `gap` belong to the solver's raw answer, before polishing.
    `form` is `None` for the hand-written solver, which works on primal and dual together.
    """

    form: str | None
    solver: str
    status: Status
    claimed: str
    objective: float | None
    gap: float | None
    seconds: float
    message: str = ""
