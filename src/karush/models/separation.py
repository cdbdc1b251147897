"""The witness that a likelihood has no maximum: a direction along which no margin falls and some rise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from karush.data.rows import column_sizes
from karush.models import logistic_certificate
from karush.models.cones import gain_size, shortest_direction, strict_direction, strict_rows
from karush.records import Array, Point
from karush.structures import SmoothLoss, Tools
from karush.tolerances import WITNESS

_MOST_EQUATIONS = 2000
_MOST_CONTRAST_ENTRIES = 5e7
_MOST_SHORTENED = 150  # parameters
_CHEAP_PRUNING = 2e7  # contrasts × parameters³ up to which columns are dropped one by one


@dataclass(frozen=True, eq=False)
class Escape:
    """Along `direction` the margins marked `beaten` grow without bound, and the loss tends to `infimum`."""

    direction: Array
    beaten: Array
    infimum: float


def find_escape(problem: SmoothLoss, failed: Point | None, tol: float, tools: Tools) -> Escape | None:
    loss, guess = problem.loss, None
    # A diverging iterate that has every row on its right side is itself a witness.
    if failed is not None and _holds(problem, problem.theta(failed), loss.rivals):
        guess = problem.theta(failed)
    entries = (problem.rows.entries + problem.rows.n) * problem.outputs**2
    if problem.parameters > _MOST_EQUATIONS or entries > _MOST_CONTRAST_ENTRIES:
        return None if guess is None else _escape(problem, guess, loss.rivals, tol, tools)

    X, ones = problem.rows.X, np.ones((problem.rows.n, int(problem.intercept)))
    G = loss.contrasts(sp.hstack([X, ones], format="csr") if sp.issparse(X) else np.hstack([X, ones]))
    strict = strict_rows(G, tools) if guess is None else np.ones(G.shape[0], dtype=bool)
    if strict is None or not strict.any():
        return None
    beaten = np.zeros_like(loss.rivals)
    beaten[loss.rivals] = strict
    if guess is None or G.shape[1] <= _MOST_SHORTENED:
        direction = _sparse_direction(problem, G, strict, beaten, tools)
        guess = guess if direction is None else direction
    return None if guess is None else _escape(problem, guess, beaten, tol, tools)


def _escape(problem: SmoothLoss, direction: Array, beaten: Array, tol: float, tools: Tools) -> Escape | None:
    """The infimum is the optimum of what is left. Its certificate proves that no more can be separated."""
    direction = direction / problem.loss.margins(problem.scores(direction))[beaten].min()
    loss, rows = problem.loss.without(beaten)
    if not len(rows):
        return Escape(direction, beaten, 0.0)
    rest = SmoothLoss(problem.rows.take(rows), loss, penalised=False, intercept=problem.intercept)
    certificate = logistic_certificate.certify(rest, tools.minimise(rest)).certificate
    return Escape(direction, beaten, certificate.primal_objective) if certificate.holds(tol) else None


def _holds(problem: SmoothLoss, direction: Array, beaten: Array) -> bool:
    gains = problem.loss.margins(problem.scores(direction))
    noise = WITNESS * float((abs(direction).T * problem.rows.scales).sum())
    return bool(gains[beaten].min() > noise and gains[problem.loss.rivals].min() >= -noise)


def _sparse_direction(
    problem: SmoothLoss, G: Any, strict: Array, beaten: Array, tools: Tools
) -> Array | None:
    """A checked direction; for a small problem, one from which no column can be dropped."""

    def within(kept: Array) -> Array | None:
        used = np.flatnonzero(np.repeat(kept, problem.outputs)[: problem.parameters])
        if not len(used):
            return None
        part, sizes = G[:, used], column_sizes(G[:, used])
        # The intercept is all but free, since it is no column to blame.
        weights = np.where(sizes > 0, sizes, 1.0) * np.where(used < problem.rows.d * problem.outputs, 1, 1e-3)
        for shortest in (True, False) if len(used) <= _MOST_SHORTENED else (False,):
            z = (
                shortest_direction(part, strict, weights, tools)
                if shortest
                else strict_direction(part, strict, tools)
            )
            if z is not None:
                z[abs(z) * sizes < WITNESS / len(z) * gain_size(part, z)] = 0.0
                direction = np.zeros(problem.shape)
                direction.flat[used] = z
                if _holds(problem, direction, beaten):
                    return direction
        return None

    kept = np.ones(problem.rows.d + 1, dtype=bool)
    best = within(kept)
    if best is None or G.shape[0] * G.shape[1] ** 3 > _CHEAP_PRUNING:
        return best
    influence = abs(best[:-1]).reshape(problem.rows.d, -1).sum(axis=1) * problem.rows.sizes
    for column in np.argsort(influence, kind="stable"):
        kept[column] = False
        if (direction := within(kept) if best[column].any() else best) is None:
            kept[column] = True
        else:
            best = direction
    return best
