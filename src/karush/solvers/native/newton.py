"""Damped Newton for a smooth loss, run until rounding error stops it.

A factored Hessian is kept for as long as BFGS corrections make it converge quickly. With many rows
the start comes from a sample of them, and with many parameters conjugate gradients find the step.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from karush.budget import Budget
from karush.data.rows import DenseRows
from karush.records import Array, Point
from karush.structures import SmoothLoss
from karush.structures.cholesky import cholesky
from karush.structures.cholesky import solve as solve_factored
from karush.structures.smooth import MOST_PARAMETERS
from karush.tolerances import EPSILON, NOISE

Inverse = Callable[[Array], Array]

_MOST_STEPS = 300
_CONVERGED = 1e-27  # the decrement, relative to the objective: θ is then good to 13 digits
_FLAT = 1e-15  # below this the objective no longer shows progress
_SAMPLE_STEP, _SAMPLE_STEPS = 8, 20
_ROWS_PER_PARAMETER = 15
_CG_STEPS = 500
_JACOBI_SHARE = 0.01


def solve(problem: SmoothLoss, budget: Budget, start: Point | None = None) -> Point:
    theta = None if start is None else problem.theta(start)
    identified = None if problem.penalised else problem.identified
    if problem.penalised and isinstance(problem.rows, DenseRows) and (span := problem.rows.span()):
        rows, basis = span  # the penalty keeps w in the span of the rows
        point = solve(replace(problem, rows=rows), budget, start and replace(start, w=basis.T @ start.w))
        return replace(point, w=basis @ point.w)
    if identified is None:
        return problem.point(*_minimise(problem, theta, budget, _CONVERGED))
    if theta is not None:
        theta = identified.matching(theta, problem.scores(theta))
    theta, alpha = _minimise(identified.problem, theta, budget, _CONVERGED)
    return problem.point(identified.original(theta), alpha)


def _minimise(
    problem: SmoothLoss, theta: Array | None, budget: Budget, goal: float, steps: int = _MOST_STEPS
) -> tuple[Array, Array]:
    loss = problem.loss
    theta = _first_guess(problem, budget) if theta is None else theta
    scores = problem.scores(theta)
    value, alpha = loss.at(scores)
    value += problem.penalty(theta)
    gradient = problem.gradient(theta, alpha)
    direct = problem.parameters <= min(MOST_PARAMETERS, 4 * problem.rows.n * problem.outputs + 100)
    inverse: Inverse | None = None
    history: list[tuple[Array, Array]] = []
    decrement, futile = np.inf, 0

    for count in range(steps):
        if (
            budget.expired
            or not np.isfinite(value)
            or (decrement < _FLAT * value and _is_noise(problem, gradient, alpha))
        ):
            break
        previous = decrement
        if inverse and direct:
            step = -_corrected(inverse, history, gradient)
            decrement = -float(np.vdot(gradient, step))
        fresh = not (inverse and direct) or _worth_a_hessian(problem, decrement, previous, goal * value)
        if fresh:
            history.clear()
            forcing = min(0.1, max((previous / value) ** 0.5, (goal * value / previous) ** 0.5, 1e-8))
            try:
                inverse = _factored(problem, alpha) if direct else _iterative(problem, alpha, forcing, budget)
            except FloatingPointError:
                break
            step = -inverse(gradient)
            decrement = -float(np.vdot(gradient, step))
        budget.report(f"Newton step {count + 1}, gap {decrement / value / 2:.0e}")
        futile += fresh and previous / 4 < decrement < _FLAT * value
        if not decrement > goal * value or futile > 1:
            break

        if (found := _line_search(problem, theta, step, scores, value, decrement)) is None:
            break
        length, scores, value, alpha = found
        theta = theta + length * step
        if not problem.penalised and value < 0.1 * loss.costs.min():
            break  # every row is on its right side, so there is no optimum
        new_gradient = problem.gradient(theta, alpha)
        history.append((length * step, new_gradient - gradient))
        gradient = new_gradient
    return theta, alpha


def _line_search(
    problem: SmoothLoss, theta: Array, step: Array, scores: Array, value: float, decrement: float
) -> tuple[float, Array, float, Array] | None:
    """A step length that lowers the objective, with the scores, the objective and α there."""
    change = problem.scores(step)

    def at(length: float) -> tuple[float, Array, float, Array]:
        moved = scores + (change if length == 1 else length * change)
        loss, alpha = problem.loss.at(moved)
        return length, moved, loss + problem.penalty(theta + length * step), alpha

    best = at(1.0)
    # A quadratic falls by half the decrement. An exponential tail falls by more, and can go further.
    if value - best[2] > max(0.58 * decrement, 1e-6 * value):
        while best[0] < 8 and (longer := at(2 * best[0]))[2] < best[2]:
            best = longer
    while not best[2] <= value - 1e-4 * best[0] * decrement + 64 * NOISE * value:
        if best[0] < 1e-30:
            return None
        best = at(best[0] / 4)
    return best


def _is_noise(problem: SmoothLoss, gradient: Array, alpha: Array) -> bool:
    return bool((EPSILON * alpha.sum() * problem.rows.scales >= abs(gradient).T).all())


def _worth_a_hessian(problem: SmoothLoss, decrement: float, previous: float, target: float) -> bool:
    """Would the steps that are left at this rate cost more than a new Hessian and the steps after it?"""
    if decrement <= target:
        return False
    if not decrement < previous / 2:
        return True
    # In units of one step's passes. A matrix product does about eight multiplications in the time of one.
    width, sparse = problem.rows.entries / problem.rows.n + 1, not isinstance(problem.rows, DenseRows)
    products = (width * problem.outputs) ** 2 / (
        2 if sparse else 8
    ) + problem.parameters**3 / 24 / problem.rows.n
    price = 0.5 + products / (2 * width + 12 * problem.outputs)
    digits = math.log10(decrement / target)
    # From far away, a new Hessian is soon outdated too.
    after = digits / max(-math.log10(decrement / target * _CONVERGED) * 0.8, 1.0)
    return digits / math.log10(previous / decrement) > price + after


def _first_guess(problem: SmoothLoss, budget: Budget) -> Array:
    n = problem.rows.n
    theta = np.zeros(problem.shape)
    if not problem.penalised or n < _SAMPLE_STEP * max(_ROWS_PER_PARAMETER * problem.rows.d, 500):
        return theta
    rows = np.sort(np.random.default_rng(0).integers(n, size=n // _SAMPLE_STEP))
    # With the costs as they are, the sample is penalised more. That keeps rare columns from overfitting.
    sample = replace(problem, rows=problem.rows.take(rows), loss=problem.loss.take(rows, 2.0))
    guess = _minimise(sample, None, budget, 1e-3, _SAMPLE_STEPS)[0]
    # A sample that misses a rare class, or happens to be separable, points far away from the optimum.
    promised = sample.loss.at(sample.scores(guess))[0] / sample.loss.costs.sum()
    return (
        guess
        if problem.loss.at(problem.scores(guess))[0] < 2 * promised * problem.loss.costs.sum()
        else theta
    )


def _factored(problem: SmoothLoss, alpha: Array) -> Inverse:
    R, size = cholesky(problem.hessian(alpha), 4 * EPSILON), problem.parameters

    def inverse(gradient: Array) -> Array:
        step = np.zeros(gradient.size)
        step[:size] = solve_factored(R, gradient.ravel()[:size])
        return step.reshape(gradient.shape)

    return inverse


def _corrected(inverse: Inverse, history: list[tuple[Array, Array]], gradient: Array) -> Array:
    """The two-loop recursion of BFGS, over the steps s and gradient changes u since the factorisation."""
    pairs = [(s, u, curvature) for s, u in history if (curvature := np.vdot(s, u)) > 0]
    weights = []
    for s, u, curvature in reversed(pairs):
        weights.append(np.vdot(s, gradient) / curvature)
        gradient = gradient - weights[-1] * u
    step = inverse(gradient)
    for s, u, curvature in pairs:
        step += (weights.pop() - np.vdot(u, step) / curvature) * s
    return step


def _iterative(problem: SmoothLoss, alpha: Array, forcing: float, budget: Budget) -> Inverse:
    """Conjugate gradients, preconditioned by the diagonal, until the residual has shrunk by `forcing`."""
    loss = problem.loss
    curvature = loss.curvature(alpha)
    diagonal = np.concatenate([problem.rows.squares.combine(curvature), curvature.sum(axis=0, keepdims=True)])
    if problem.penalised:
        # The penalty alone sets most eigenvalues to exactly 1. Only columns far above that are scaled.
        diagonal[:-1] = 1 + diagonal[:-1] * _JACOBI_SHARE
        diagonal[-1] *= _JACOBI_SHARE
    diagonal[diagonal <= 0] = 1.0

    def times(direction: Array) -> Array:
        return problem.gradient(direction, alpha * loss.growth(alpha, problem.scores(direction)))

    def inverse(gradient: Array) -> Array:
        step, residual = np.zeros_like(gradient), gradient.copy()
        direction = residual / diagonal
        first = size = np.vdot(residual, direction)
        for _ in range(_CG_STEPS):
            if not size > forcing**2 * first or budget.expired:
                break
            image = times(direction)
            length = size / np.vdot(direction, image)
            step += length * direction
            residual -= length * image
            scaled = residual / diagonal
            previous, size = size, np.vdot(residual, scaled)
            direction = scaled + size / previous * direction
        return step

    return inverse
