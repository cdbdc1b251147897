"""The hand-written solver on the Maros–Mészáros quadratic programs, against CVXPY with Clarabel."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import cvxpy as cp
import numpy as np
from races import race
from resources import Figure
from scipy import io, sparse

import karush

_TOL = 1e-8
_AGREEMENT = 1e-7  # the recorded optima are good to 1e-8
_INFINITE = 1e19


def _read(path: Path) -> dict[str, Any]:
    """min ½xᵀPx + q·x + r  s.t.  l ≤ Ax ≤ u"""
    stored = io.loadmat(path)
    matrices = {name: sparse.csr_array(stored[name], dtype=float) for name in "PA"}
    return matrices | {name: np.ravel(stored[name]).astype(float) for name in "qrlu"}


def _declared(data: dict[str, Any]) -> tuple[cp.Minimize, dict[str, cp.Constraint]]:
    """Declared afresh for each run, so that both sides compile it."""
    A, lower, upper = data["A"], data["l"], data["u"]
    x = cp.Variable(A.shape[1], name="x")
    equal = lower == upper
    above, below = ~equal & (lower > -_INFINITE), ~equal & (upper < _INFINITE)
    constraints = {}
    if equal.any():
        constraints["equal"] = A[equal] @ x == upper[equal]
    if above.any():
        constraints["lower"] = A[above] @ x >= lower[above]
    if below.any():
        constraints["upper"] = A[below] @ x <= upper[below]
    return cp.Minimize(
        cp.quad_form(x, cp.psd_wrap(data["P"])) / 2 + data["q"] @ x + data["r"][0]
    ), constraints


def _ours(data: dict[str, Any]) -> karush.Solution:
    return karush.solve(karush.Program(*_declared(data)), solver="native", tol=_TOL)


def _peer(data: dict[str, Any]) -> None:
    objective, constraints = _declared(data)
    cp.Problem(objective, list(constraints.values())).solve(solver="CLARABEL")


def programs(folder: Path) -> Iterator[Figure]:
    """Prints a table of its own, with a line for each program."""
    optima = json.loads((folder / "qp" / "optima.json").read_text())
    print("\n| Program | Status | Off the optimum | karush, s | Clarabel, s | karush / Clarabel |")
    print("|---|---|--:|--:|--:|--:|")
    ratios, missed = {}, []
    for name, optimum in optima.items():
        data = _read(folder / "qp" / f"{name}.mat")
        (seconds, solution), (peer_seconds, _) = race(partial(_ours, data), partial(_peer, data))
        off = np.inf if solution.objective is None else abs(solution.objective / optimum - 1)
        ratios[name] = seconds / peer_seconds
        if solution.status != "optimal" or off > _AGREEMENT:
            missed.append(name)
        cells = name, solution.status, f"{off:.0e}", f"{seconds:.3f}", f"{peer_seconds:.3f}"
        print(f"| {' | '.join(cells)} | {ratios[name]:.1f} |", flush=True)
    certified = f"{len(optima) - len(missed)} of {len(optima)} certified at tol={_TOL:g}"
    yield Figure("programs not certified", len(missed), 2, "; ".join([certified, *missed]))
    slowest = max(ratios, key=ratios.__getitem__)
    detail = f"geometric mean; the worst is {slowest}, at {ratios[slowest]:.1f}"
    yield Figure("programs: time / CVXPY with Clarabel", geometric_mean(ratios.values()), 5, detail)
