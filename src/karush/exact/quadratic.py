"""A convex QP in fractions: its optimum, or a ray that shows why it has none."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import scipy.sparse as sp
from flint import fmpq

from karush.budget import Budget
from karush.exact.pivoting import OutOfTime, complementary_solution
from karush.program.polynomial import RationalQP
from karush.program.rational import as_floats, from_flint, zeros
from karush.records import Array, ConePoint, Status

_TIGHT = 1e-11
"""A guess meets a row if it misses by less than this share of its terms. A wrong call only costs pivots."""


@dataclass(frozen=True, eq=False)
class Proposal:
    """What the solver claims: an optimum (x, z), a Farkas ray z, or a feasible x and a `direction`."""

    x: Array | None = None
    z: Array | None = None
    direction: Array | None = None


def propose(qp: RationalQP, guess: ConePoint | None, budget: Budget) -> Proposal:
    """Exactly one of three searches succeeds. Floats only choose their order, and where each starts."""
    likely = Status.OPTIMAL
    if guess is None:
        likely, guess = _in_floats(qp, budget)
    for status in sorted((Status.OPTIMAL, Status.INFEASIBLE, Status.UNBOUNDED), key=lambda s: s != likely):
        if status == Status.OPTIMAL and (pair := optimum(qp, budget, guess)):
            return Proposal(pair.x, pair.z)
        if status == Status.INFEASIBLE and (z := farkas_ray(qp, np.arange(len(qp.b)), budget)) is not None:
            return Proposal(z=z)
        if status == Status.UNBOUNDED and (ray := optimum(_recession(qp), budget)):  # noqa: SIM102
            if pair := optimum(_least_slack(qp.A, qp.b, qp.equations), budget):
                return Proposal(x=pair.x, direction=ray.x)
    return Proposal()


def optimum(qp: RationalQP, budget: Budget, guess: ConePoint | None = None) -> ConePoint | None:
    """The KKT conditions as a complementarity problem: Px + Aᵀz + q = 0, and b − Ax ≥ 0 against z ≥ 0."""
    if budget.expired:
        raise OutOfTime
    n, m = len(qp.q), len(qp.b)
    guess = guess or _in_floats(qp, budget)[1]
    likely, near = n + _likely_rows(qp, guess), np.zeros(n + m)
    if guess and np.isfinite(guess.x).all():
        near[:n] = guess.x
    P, A, c = _numbers(qp.P), _numbers(qp.A), _numbers(np.r_[qp.q, qp.b])
    M = np.block([[P, A.T], [-A, np.full((m, m), fmpq(0), dtype=object)]])
    found = complementary_solution(M, c, np.r_[np.ones(n, dtype=bool), qp.equations], likely, near, budget)
    return None if found is None else ConePoint(from_flint(found[:n]), from_flint(found[n:]))


def farkas_ray(qp: RationalQP, rows: Array, budget: Budget) -> Array | None:
    """z on `rows` with Aᵀz = 0 and b·z = −1, and z ≥ 0 on the inequalities."""
    signs, z = -np.eye(len(rows), dtype=object)[~qp.equations[rows]], zeros(len(qp.b))
    if not (found := optimum(_cone_section(qp.A[rows].T, qp.b[rows], signs), budget)):
        return None
    z[rows] = found.x
    return z


def _numbers(values: Array) -> Array:
    zero = fmpq(0)
    entries = [fmpq(v.numerator, v.denominator) if v else zero for v in values.flat]
    return np.array(entries, dtype=object).reshape(values.shape)


def _least_slack(A: Array, b: Array, equations: Array) -> RationalQP:
    """A point of Ax ≤ b. The least total slack is finite, and leads the float solver to a vertex."""
    n = A.shape[1]
    return RationalQP(zeros(n, n), zeros(n) - A[~equations].sum(axis=0), Fraction(0), A, b, equations)


def _recession(qp: RationalQP) -> RationalQP:
    """Pd = 0 and q·d = −1, with Ad ≤ 0."""
    level = np.vstack([qp.P[qp.P.astype(bool).any(axis=1)], qp.A[qp.equations]])
    return _cone_section(level, qp.q, qp.A[~qp.equations])


def _cone_section(level: Array, falling: Array, below: Array) -> RationalQP:
    A = np.vstack([falling, level, below])
    b = zeros(len(A))
    b[0] = Fraction(-1)
    return _least_slack(A, b, np.arange(len(A)) <= len(level))


def _likely_rows(qp: RationalQP, guess: ConePoint | None) -> Array:
    """The rows whose slack is smaller than their multiplier, each on its own scale. Heaviest first."""
    if guess is None:
        return np.zeros(0, dtype=int)
    with np.errstate(all="ignore"):
        A, b = as_floats(qp.A), as_floats(qp.b)
        lengths = abs(A).max(axis=1, initial=0.0)
        slack, force = b - A @ guess.x, guess.z * lengths
        met = slack <= _TIGHT * (abs(A) @ abs(guess.x) + abs(b))
        reach = abs(guess.x).max(initial=0.0) or 1.0
        rows = np.flatnonzero(met | (slack / lengths / reach < force / abs(force).max(initial=0.0)))
    return rows[np.argsort(-force[rows], kind="stable")]


def _in_floats(qp: RationalQP, budget: Budget) -> tuple[Status, ConePoint | None]:
    """Clarabel's opinion, unchecked."""
    import clarabel

    order, equations = np.argsort(~qp.equations, kind="stable"), int(qp.equations.sum())
    P, q, A, b = map(as_floats, (qp.P, qp.q, qp.A[order], qp.b[order]))
    if not len(q) or not all(np.isfinite(part).all() for part in (P, q, A, b)):
        return Status.OPTIMAL, None
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.time_limit, settings.max_threads = False, budget.remaining, 1
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = _TIGHT
    cones = [clarabel.ZeroConeT(equations), clarabel.NonnegativeConeT(len(b) - equations)]
    found = clarabel.DefaultSolver(sp.csc_array(np.triu(P)), q, sp.csc_array(A), b, cones, settings).solve()
    if "Infeasible" in str(found.status):
        return Status.INFEASIBLE if "Primal" in str(found.status) else Status.UNBOUNDED, None
    return Status.OPTIMAL, ConePoint(np.array(found.x), np.array(found.z)[np.argsort(order)])
