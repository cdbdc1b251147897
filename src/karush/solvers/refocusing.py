"""Further tries at a cone program, each in the units that the last answer suggests.

CVXPY writes u² ≤ t as ‖(1 − t, 2u)‖ ≤ 1 + t. At t = 1e9 the 1 is lost in rounding, and every solver fails.
The same set is ‖(κ − t/κ, 2u)‖ ≤ κ + t/κ, which is harmless for a κ near √t.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from karush.budget import Budget
from karush.program.restated import Restated
from karush.records import Array, ConePoint
from karush.solvers import cvxpy_adapter, native
from karush.solvers.native.conic.scaling import scaled
from karush.structures import ConeProgram
from karush.structures.cone_program import Refocused, power_of_two
from karush.structures.cones import Kind
from karush.structures.residuals import residuals

_ROUNDS = 3
_MOST_STRETCH = 2.0**20  # in one round, since a side that is 0 at the optimum suggests no unit


def refocused(
    program: ConeProgram, own_rows: int, x: Array | None, solver: str, tol: float, budget: Budget
) -> Refocused | None:
    """The best answer, if any. The first `own_rows` rows stay as they are, and so do their multipliers."""
    best, least, x = None, np.inf, _guess(program) if x is None else x
    for _ in range(_ROUNDS):
        program = _balanced(program, own_rows, x)
        units = scaled(program, ConePoint(x, _natural_multipliers(program, x)))
        restated = Restated(units.program)
        if (found := cvxpy_adapter.run(restated.program, solver, tol, budget).numbers) is None:
            break
        raw = units.outward(restated.point(found))
        point = native.polish(program, raw, budget)
        # Rescaling would chase an optimum that is never attained. Polishing tells: it leaves such a point be.
        if (error := np.inf if point is raw else residuals(program, point).worst) < least:
            best, least = Refocused(point.x, point.z, program), error
        if error <= tol:
            break
        x = point.x
    return best


def _guess(program: ConeProgram) -> Array:
    """With no answer to go by: each variable as large as the bounds of its linear constraints."""
    linear = program.equations | program.rows_of(Kind.NONNEGATIVE) & ~program.endless
    entries, x = program.A[linear].tocoo(), np.ones(len(program.q))
    np.maximum.at(x, entries.col, abs(program.b[linear][entries.row] / entries.data))
    return x


def _natural_multipliers(program: ConeProgram, x: Array) -> Array:
    """The z at which each row weighs as much as the objective, so that scaling brings its terms to 1.

    With z = 0, nothing would enlarge a row whose terms are all below the solver's absolute tolerance.
    """
    sizes, x = program.magnitudes, abs(x)
    rows = program.by_cone(abs(program.b) + sizes.A @ x)
    return (x * (abs(program.q) + sizes.P @ x)).max(initial=0.0) / np.where(rows > 0, rows, np.inf)


def _balanced(program: ConeProgram, own_rows: int, x: Array) -> ConeProgram:
    """Each second-order cone says pq ≥ ‖u‖² of p = s₀ + s₁ and q = s₀ − s₁. Make p and q alike at x."""
    m = len(program.b)
    groups = [k for k in program.cones if k.kind == Kind.SECOND_ORDER and k.width > 2]
    first = np.concatenate([np.zeros(0, dtype=int), *(k.of(np.arange(m))[:, 0] for k in groups)])
    first = first[first >= own_rows]
    diagonal, beside = np.ones(m), np.zeros(m)
    diagonal[first + 1], beside[first] = -1.0, 1.0
    mix = sp.diags_array([diagonal, beside[:-1], beside[:-1]], offsets=[0, 1, -1], format="csr")
    A, b = mix @ program.A, mix @ program.b
    # Only where the sum or the difference has cancelled a term are p and q the user's own quantities.
    terms = (A != 0).sum(axis=1) + (b != 0)
    rotated = terms[first] + terms[first + 1] < 2 * (
        (program.A[first] != 0).sum(axis=1) + (program.b[first] != 0)
    )
    p, q = (abs(b - A @ x)[rows] for rows in (first, first + 1))
    ratio = np.clip(np.sqrt(np.nan_to_num(q / p, nan=1.0)), 1 / _MOST_STRETCH, _MOST_STRETCH)
    kappa = np.where(rotated, power_of_two(ratio), 1.0)
    stretch = np.ones(m)
    stretch[first], stretch[first + 1] = kappa / 2, 1 / kappa / 2
    back = mix @ sp.diags_array(stretch)
    return replace(program, A=sp.csr_array(back @ A), b=back @ b)
