"""Logistic regression with no penalty against dask-glm, on the same Dask data and to the same objective."""

import time
import warnings
from functools import partial
from glob import glob
from itertools import product
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from dask.callbacks import Callback
from dask_glm import algorithms
from races import race

import karush

TARGET, SAME_OBJECTIVE = 3, 1e-9
STEPS = {"newton": (2, 3, 4, 5, 6, 8), "lbfgs": (10, 13, 16, 20, 25, 32, 40, 50, 64, 80), "admm": (2, 4, 8)}
DEFAULTS = [[{"method": method}] for method in STEPS]
# For someone who knows the optimum, and stops dask-glm as soon as it gets there.
HINDSIGHT = [
    [{"method": method, "max_iter": steps, "normalize": normalize} for steps in STEPS[method]]
    for method, normalize in product(STEPS, (False, True))
]


def certified(model: Any) -> float:
    solution = karush.solve(model)
    if solution.status != "optimal":
        raise RuntimeError(f"{solution!r} was expected to be optimal")
    return solution.objective


def ours(X: Any, y: Any) -> float:
    return certified(karush.LogisticRegression(X, y))


def ours_from_files(pattern: str) -> float:
    return certified(karush.load_problem(pattern, target="y", model="logistic").model)


def theirs(X: Any, y: Any, method: str, **options: Any) -> np.ndarray:
    """X has a column of ones already."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return getattr(algorithms, method)(X, y, lamduh=0.0, **options)


def tried(X: Any, y: Any, optimum: float, settings: dict[str, Any], limit: float) -> tuple[float, float]:
    """The seconds, and how far the objective is above the optimum. Past `limit` seconds both are infinite."""
    started = time.perf_counter()

    def watch(*task: Any) -> None:
        if time.perf_counter() - started > limit:
            raise TimeoutError

    try:
        with Callback(pretask=watch):
            scores = X @ theirs(X, y, **settings)
    except TimeoutError:
        return np.inf, np.inf
    seconds = time.perf_counter() - started
    return seconds, (da.logaddexp(0, scores) - y * scores).sum().compute() / optimum - 1


def quickest(X: Any, y: Any, optimum: float, series: list[list[dict[str, Any]]]) -> dict[str, Any]:
    """Of the settings that reach the objective. Each series gets slower, so it ends at its first success."""
    best, least = {}, np.inf
    for each in series:
        for settings in each:
            seconds, error = tried(X, y, optimum, settings, least)
            if error <= SAME_OBJECTIVE and seconds < least:
                best, least = settings, seconds
            if error <= SAME_OBJECTIVE or seconds > least:
                break
    return best


def with_ones(frame: pd.DataFrame) -> np.ndarray:
    return frame.drop(columns="y").assign(one=1.0).to_numpy()


def from_files(paths: list[str]) -> tuple[da.Array, da.Array]:
    """X with its column of ones, and y. Each file is read once for both."""
    frames = [(dask.delayed(pd.read_parquet)(path), pq.read_metadata(path)) for path in paths]
    X = [da.from_delayed(dask.delayed(with_ones)(f), (m.num_rows, m.num_columns), float) for f, m in frames]
    y = [da.from_delayed(f["y"].to_numpy(float), (m.num_rows,), float) for f, m in frames]
    return da.concatenate(X), da.concatenate(y)


def races(pattern: str) -> bool:
    X, y = from_files(sorted(glob(pattern)))
    # Each side gets the order in memory that suits it: ours by rows, and dask-glm's by columns.
    held_X, held_ones, held_y = dask.persist(X[:, :-1].map_blocks(np.ascontiguousarray), X, y)
    optimum = ours(held_X, held_y)
    default, hindsight = (quickest(held_ones, held_y, optimum, series) for series in (DEFAULTS, HINDSIGHT))
    cases = {
        "Parquet files": (partial(ours_from_files, pattern), X, y),
        "Dask arrays in memory": (partial(ours, held_X, held_y), held_ones, held_y),
    }
    print(f"\n{len(held_y):,} rows. Best at its defaults: {default}. Best in hindsight: {hindsight}.\n")
    print("| Data | karush, s | dask-glm, s | Ratio | Target | Met | In hindsight, s | Ratio |")
    print("|---|--:|--:|--:|--:|---|--:|--:|")
    met = True
    for name, (solve, *data) in cases.items():
        times = race(solve, partial(theirs, *data, **default), partial(theirs, *data, **hindsight))
        own, peer, tuned = (seconds for seconds, _ in times)
        met &= peer / own >= TARGET
        verdict = "yes" if peer / own >= TARGET else "NO"
        cells = f"{own:.2f} | {peer:.2f} | {peer / own:.1f} | {TARGET} | {verdict}"
        print(f"| {name} | {cells} | {tuned:.2f} | {tuned / own:.1f} |", flush=True)
    return met
