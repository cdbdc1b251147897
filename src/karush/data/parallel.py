"""Threads over blocks of rows.

Threaded BLAS gains little on many small calls and is far slower when other work shares the cores. So
BLAS runs on one thread, and the blocks are spread over the cores instead.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from threading import current_thread
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_WORKER = "karush-block"
_WORTH_A_THREAD = 300_000  # multiplications; waking a thread costs about as much


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy's BLAS must be loaded to be found)

    return ThreadpoolController()


def serial_blas() -> AbstractContextManager[Any]:
    return _libraries().limit(limits=1, user_api="blas")


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES, thread_name_prefix=_WORKER)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


def over_blocks(task: Callable[[slice], T], n: int, *, work: float, most: int = 1 << 62) -> list[T]:
    """`task` on consecutive slices of range(n), each of at most `most` rows. `work` is for all rows."""
    threaded = CORES > 1 and work > _WORTH_A_THREAD and not current_thread().name.startswith(_WORKER)
    size = max(1, min(most, -(-n // CORES) if threaded else n))
    blocks = [slice(start, min(start + size, n)) for start in range(0, max(n, 1), size)]
    if not threaded or len(blocks) == 1:
        return [task(block) for block in blocks]
    if len(blocks) <= CORES:
        others = [_pool().submit(task, block) for block in blocks[1:]]
        return [task(blocks[0]), *(future.result() for future in others)]
    return list(_pool().map(task, blocks))
