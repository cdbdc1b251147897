"""Semismooth Newton steps from a solver's answer."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from karush.budget import Budget
from karush.records import ConePoint
from karush.solvers.native.conic.equations import Iterate
from karush.solvers.native.conic.scaling import scaled
from karush.structures.cone_program import ConeProgram
from karush.structures.cones import Kind
from karush.structures.residuals import residuals

STEPS = 30
SEMIDEFINITE_ENTRIES = 3240**2  # of the dense blocks, width² each: one matrix of order 80


def polish(program: ConeProgram, point: ConePoint, budget: Budget) -> ConePoint:
    """The nearby solution of the KKT conditions to rounding error, or else `point` itself."""
    entries = sum(k.count * k.width**2 for k in program.cones if k.kind == Kind.SEMIDEFINITE)
    if entries > SEMIDEFINITE_ENTRIES or not program.cones or not np.isfinite(np.r_[point.x, point.z]).all():
        return point
    with np.errstate(all="ignore"):
        try:
            units = scaled(program, point)
            start = units.inward(point)
            s = units.program.b - units.program.A @ start.x
            last = _converge(Iterate(units.program, start.x, s * ~program.equations - start.z), budget)
        except (MemoryError, RuntimeError, np.linalg.LinAlgError):
            return point
        candidates = [*map(units.outward, last.points()), point]
        return min(candidates, key=lambda p: max(replace(residuals(program, p), rounding=0).worst, 1e-12))


def _converge(current: Iterate, budget: Budget) -> Iterate:
    best, damping = current, 1.0
    for _ in range(STEPS):
        if budget.expired:
            break
        delta = float(np.clip(damping * current.error, 1e-11, 1e-4))
        step = current.step(delta, budget.memory)
        for length in 0.25 ** np.arange(6):
            trial = current.moved(length * step)
            if trial.error < 10 * current.error:
                break
        damping *= 0.1 if length == 1 else 10
        if trial.error < 1e-13 and trial.error > current.error / 2:
            return trial
        current = trial
        best = min(best, current, key=lambda iterate: iterate.error)
    return best
