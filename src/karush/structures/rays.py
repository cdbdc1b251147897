"""The auxiliary programs whose optima are rays, or points deep inside the cones."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from karush.data.space import probe
from karush.records import Array
from karush.structures.cone_program import ConeProgram
from karush.structures.cones import Cones, Kind, joined


def linear(q: Array, *blocks: tuple[Any, Array, Any]) -> ConeProgram:
    """min q·x over blocks (A, b, cones) of rows. In place of `cones`, one polyhedral kind will do."""
    groups = [
        each
        for _, b, cones in blocks
        for each in ([Cones(cones, 0, len(b))] if isinstance(cones, Kind) else cones)
    ]
    A, b = sp.vstack([sp.csr_array(A) for A, _, _ in blocks]), np.concatenate([b for _, b, _ in blocks])
    return ConeProgram(sp.csr_array((len(q), len(q))), q, 0.0, sp.csr_array(A), b, joined(groups))


def inward(program: ConeProgram) -> Array:
    return np.concatenate([[], *(np.tile(cones.inward, cones.count) for cones in program.cones)])


def nearest_feasible(program: ConeProgram) -> ConeProgram:
    """min ½‖x‖² over the constraints."""
    n = len(program.q)
    return replace(program, P=sp.eye_array(n, format="csr"), q=np.zeros(n), r=0.0)


def elastic(program: ConeProgram) -> ConeProgram:
    """min t ≥ 0, with each constraint loosened by its own multiple of t. Each equation is two inequalities.

    If t stays positive, the multipliers are a Farkas ray. The multiples have no simple relation, so for a
    linear program that ray is a vertex: none of its constraints can be spared.
    """
    equations, others = program.equations, program.only(~program.equations)
    A = sp.vstack([others.A, program.A[equations], -program.A[equations], sp.csr_array((1, len(program.q)))])
    b = np.r_[others.b, program.b[equations], -program.b[equations], 0.0]
    split = linear(program.q, (A, b, (*others.cones, Cones(Kind.NONNEGATIVE, 0, len(b) - len(others.b)))))
    room = np.where(split.magnitudes.of_rows > 0, split.magnitudes.of_rows, 1.0) * probe(len(b))
    room = split.by_cone(room)
    return linear(np.append(0 * program.q, 1.0), (_beside(A, -room * inward(split)), b, split.cones))


def ray_of_elastic(program: ConeProgram, multipliers: Array) -> Array:
    z, others = np.empty(len(program.b)), int((~program.equations).sum())
    z[~program.equations] = multipliers[:others]
    z[program.equations] = np.subtract(*multipliers[others:-1].reshape(2, -1))
    return z


def deepest(program: ConeProgram) -> ConeProgram:
    """max t ≤ 1, with room of t to spare in every cone that is not polyhedral."""
    curved = ~program.equations & ~program.rows_of(Kind.NONNEGATIVE)
    t = np.append(0 * program.q, 1.0)
    A = _beside(program.A, inward(program) * curved)
    return linear(-t, (A, program.b, program.cones), (t[None], np.ones(1), Kind.NONNEGATIVE))


def _beside(A: Any, column: Array) -> Any:
    return sp.hstack([A, sp.csr_array(column[:, None])], format="csr")


@dataclass(frozen=True, eq=False)
class Recession:
    """The x of `program` are the directions that stay feasible for ever, and keep the objective linear.

    Most cones stand for a function such as u ≤ log t or u² ≤ t, and have one constant side. Along a line
    those allow t to grow and little else, which linear rows say exactly. `growth` lists the rows for such a
    t, and `opened` names for each row the t whose growth would make it no obstacle, or has −1.
    """

    program: ConeProgram
    growth: Array
    opened: Array


def recession(program: ConeProgram) -> Recession:
    flat = np.zeros(len(program.b), dtype=bool)
    sides = [side for cones in program.cones for side in _one_sided(program, cones, flat)]
    others, curved = program.only(~flat), program.P[np.diff(program.P.indptr) > 0]
    blocks = [(others.A, others.cones), (curved, Kind.ZERO)]
    opened, growth = [np.full(others.A.shape[0] + curved.shape[0], -1)], [np.zeros(0, dtype=int)]
    for grows, held, kind in sides:
        growth.append(sum(map(len, opened)) + np.arange(grows.shape[0]))
        blocks += [(grows, Kind.NONNEGATIVE), (held, kind)]
        opened += [growth[-1], np.repeat(growth[-1], held.shape[0] // grows.shape[0])]
    directions = linear(program.q, *((A, np.zeros(A.shape[0]), cones) for A, cones in blocks))
    return Recession(directions, np.concatenate(growth), np.concatenate(opened))


def _one_sided(program: ConeProgram, cones: Cones, flat: Array) -> list[tuple[Any, Any, Kind]]:
    """For the cones with a positive constant side: the rows of t, the rows of u, and what holds u back."""
    options: dict[Kind, list[Any]] = {  # the constant side, t, and the entries of u
        Kind.EXPONENTIAL: [((0, 1, 0), 2, slice(0, 1))],
        Kind.POWER: [((0, 1, 0), 0, slice(2, 3)), ((1, 0, 0), 1, slice(2, 3))],
        Kind.SECOND_ORDER: [((1, sign), 0, slice(2, None)) for sign in (1, -1) if cones.width > 2],
    }
    rows, A, found = cones.of(np.arange(len(flat))), program.A, []
    for weights, t, u in options.get(cones.kind, []):
        side: Any = sum(weight * A[rows[:, k]] for k, weight in enumerate(weights))
        level = cones.of(program.b)[:, : len(weights)] @ weights
        chosen = rows[(abs(side).sum(axis=1) == 0) & (level > 0) & ~flat[rows[:, 0]]]
        if len(chosen):
            flat[chosen] = True
            held, is_log = A[chosen[:, u].ravel()], cones.kind == Kind.EXPONENTIAL
            found.append((A[chosen[:, t]], -held, Kind.NONNEGATIVE if is_log else Kind.ZERO))
    return found


def steepest(directions: ConeProgram) -> ConeProgram:
    """min q·d over the directions with −1 ≤ d ≤ 1. A box can graze a curved cone, so there it adds ½‖d‖²."""
    if not directions.polyhedral:
        return replace(directions, P=sp.eye_array(len(directions.q), format="csr"))
    box = sp.vstack([sign * sp.eye_array(len(directions.q)) for sign in (1, -1)])
    rows = (directions.A, directions.b, directions.cones)
    return linear(directions.q, rows, (box, np.ones(box.shape[0]), Kind.NONNEGATIVE))


def widest(directions: ConeProgram, growth: Array) -> ConeProgram:
    """A direction with q·d ≤ 0 that has as many as it can of the rows in `growth` at 1 or more."""
    n, k = len(directions.q), len(growth)
    shares = sp.csr_array((np.ones(k), (growth, np.arange(k))), shape=(len(directions.b), k))
    own = sp.eye_array(k, n + k, k=n)
    return linear(
        np.r_[np.zeros(n), -np.ones(k)],
        (sp.hstack([directions.A, shares]), directions.b, directions.cones),
        (np.r_[directions.q, np.zeros(k)][None], np.zeros(1), Kind.NONNEGATIVE),
        (sp.vstack([own, -own]), np.r_[np.ones(k), np.zeros(k)], Kind.NONNEGATIVE),
    )
