"""Run the interior-point method, and try to finish from its iterates: with an optimum, or with a ray."""

from itertools import islice

import numpy as np

from karush.budget import Budget
from karush.records import Array, ConePoint
from karush.solvers.native.quadratic import active_set, rays
from karush.solvers.native.quadratic.interior_point import Iterate, iterates
from karush.solvers.native.quadratic.reduction import Reduced
from karush.structures.cone_program import ConeProgram
from karush.structures.residuals import descent_residual, infeasibility_residual, residuals

_EXACT = 1e-11
_ITERATIONS = 150


class _Best:
    def __init__(self, program: ConeProgram, point: ConePoint) -> None:
        self.program, self.point, self.error = program, point, np.inf

    def offer(self, point: ConePoint, error: float | None = None) -> bool:
        error = residuals(self.program, point).worst if error is None else error
        if error <= self.error and np.isfinite(point.x).all() and np.isfinite(point.z).all():
            self.point, self.error = point, error
        return self.error <= _EXACT


def solve(program: ConeProgram, budget: Budget) -> ConePoint:
    with np.errstate(all="ignore"):
        best = _Best(program, program.origin())
        empty = program.magnitudes.of_rows == 0
        false = empty & np.where(program.equations, program.b != 0, program.b < 0)
        if false.any():
            return ConePoint(best.point.x, -np.sign(program.b) * (np.arange(len(false)) == false.argmax()))
        _search(Reduced(program, ~empty & (program.equations | (program.b < 1e19))), best, budget)
        return best.point


def polish(program: ConeProgram, point: ConePoint, budget: Budget) -> ConePoint:
    with np.errstate(all="ignore"):
        best = _Best(program, point)
        best.offer(point)
        problem = Reduced(
            program, (program.magnitudes.of_rows > 0) & (program.equations | (program.b < 1e19))
        )
        x, z = problem.entered(point)
        s = problem.b - problem.A @ x
        if not _finish(problem, x, z, z > s, best, budget, 6):
            s = np.where(problem.equations, 0, np.maximum(s, 1e-3))
            _search(problem, best, budget, (x, np.where(problem.equations, z, np.maximum(z, 1e-3)), s))
        return best.point


def _finish(
    problem: Reduced, x: Array, z: Array, active: Array, best: _Best, budget: Budget, rounds: int
) -> bool:
    for candidate in islice(active_set.candidates(problem, x, z, active), rounds):
        if best.offer(problem.restored(*candidate)):
            return True
        budget.report(f"polishing: {residuals(best.program, problem.restored(*candidate)).worst:.1e}")
        if budget.expired:
            break
    return False


def _search(
    problem: Reduced, best: _Best, budget: Budget, start: tuple[Array, Array, Array] | None = None
) -> None:
    due = 1e-7
    for count, at in enumerate(islice(iterates(problem, start), _ITERATIONS)):
        budget.report(
            f"interior point, iteration {count}: error {at.error:.1e} k {at.kappa:.1e} x {abs(at.x).max():.1e} z {abs(at.z).max(initial=0):.1e}"
        )
        if budget.expired:
            break
        if at.error < due:
            due = at.error / 30
            if _finish(problem, at.x, at.z, at.active, best, budget, 3):
                return
            best.offer(problem.restored(at.x, at.z))
            if at.error < 1e-18:
                break
        if at.kappa > 1e3 and _ray(problem, at, best):
            return
    best.offer(problem.restored(at.x, at.z))


def _ray(problem: Reduced, at: Iterate, best: _Best) -> bool:
    x, z = at.x, at.z
    if abs(problem.AT @ z).max(initial=0.0) < -1e-4 * (problem.b @ z):
        ray = problem.restored(0 * x, rays.farkas(problem, z, at.active))
        if (error := infeasibility_residual(best.program, ray.z)) < 1e-9:
            return best.offer(ray, 0 * error)
    if max(abs(problem.P @ x).max(), abs(problem.A @ x + at.s).max(initial=0.0)) < -1e-4 * (problem.q @ x):
        ray = problem.restored(rays.descent(problem, x, at.active), 0 * z)
        if (error := descent_residual(best.program, ray.x)) < 1e-9:
            return best.offer(ray, 0 * error)
    return False
