"""One cell's runs, in a worker process of its own.

The first run pays for the fork, whose pages are copied as they are touched, and is not counted. A run that
takes a good part of the time limit is not repeated: it stands alone, and that cost is lost in it. For its
sake, modules are imported and loops compiled before the fork.

No thread survives a fork, and few solvers use more than one. So every contestant runs on one thread.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from karush.budget import Budget
from karush.data.parallel import one_thread
from karush.models.subject import Subject
from karush.solvers.isolation import streamed
from karush.workflows.comparing import running
from karush.workflows.comparing.plan import Contestant
from karush.workflows.comparing.running import Run

_GRACE_SECONDS, _GRACE_SHARE = 0.25, 0.1  # for a solver that minds the limit to hand back its last point
_REPEATING_SHARE = 0.5  # of the time limit: no repeat starts that would end after it
_NO_ANSWER = ("unsupported", "error")


@dataclass(frozen=True, eq=False)
class Timed:
    """One run for each part of the problem, and the median times of `repeats` such rounds."""

    runs: Sequence[Run]
    modelling_seconds: float | None = None
    solver_seconds: float | None = None
    repeats: int = 0
    out_of_time: bool = False


def timed(
    parts: Sequence[Subject], who: Contestant, tol: float | None, repeats: int, limit: float, budget: Budget
) -> Timed:
    rounds: list[tuple[list[Run], bool]] = []
    patience = limit * (1 + _GRACE_SHARE) + _GRACE_SECONDS
    try:
        for each in streamed(lambda: _rounds(parts, who, tol, repeats, limit), patience, budget):
            rounds.append(each)
    except TimeoutError:
        if not rounds:
            return Timed([Run("timeout")], out_of_time=True)
    except ChildProcessError as error:
        return Timed([Run("crashed", message=str(error))])
    runs, out_of_time = rounds[-1]
    if runs[-1].claimed in (*_NO_ANSWER, "timeout") and runs[-1].point is None:
        return Timed(runs[-1:], out_of_time=out_of_time)
    counted = [each for each, _ in rounds[1:] or rounds]
    modelling = median(sum(run.modelling_seconds for run in each) for each in counted)
    solving = median(sum(run.solver_seconds for run in each) for each in counted)
    return Timed(runs, modelling, solving, len(counted), out_of_time)


def _rounds(
    parts: Sequence[Subject], who: Contestant, tol: float | None, repeats: int, limit: float
) -> Iterator[tuple[list[Run], bool]]:
    started = time.perf_counter()
    for _ in range(1 + repeats):
        begun, budget = time.perf_counter(), Budget().within(limit)
        runs = _round(parts, who, tol, budget)
        yield runs, budget.expired
        now = time.perf_counter()
        if runs[-1].claimed in _NO_ANSWER or (now - started) + (now - begun) > _REPEATING_SHARE * limit:
            return


def _round(parts: Sequence[Subject], who: Contestant, tol: float | None, budget: Budget) -> list[Run]:
    runs: list[Run] = []
    for part in parts:
        if runs and budget.expired:
            return [Run("timeout")]
        try:
            with one_thread():
                runs.append(running.run(part, who, tol, budget))
        except Exception as error:  # each solver raises types of its own
            runs.append(Run("error", message=f"{type(error).__name__}: {error}"))
        if runs[-1].claimed in _NO_ANSWER:
            break
    return runs
