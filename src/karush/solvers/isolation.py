"""Run solvers in forked processes, where they can always be stopped.

ECOS has no time limit, the others check theirs only between iterations, and several swallow Ctrl-C or
print from C. In a child process none of that reaches the user, and a crash costs one attempt. Where
the system has no fork, the task runs in this process under the solver's own limits.
"""

import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn, TypeVar

from karush.budget import Budget
from karush.data.parallel import CORES, one_thread

T = TypeVar("T")

_HEARTBEAT = 0.5  # seconds between progress reports
_DIED = (EOFError, OSError)  # on reading from a child; the second if it died in the middle of a message


def isolated(task: Callable[[], T], budget: Budget, grace: float) -> T:
    """Raises `TimeoutError` at `grace` seconds past the deadline, and `ChildProcessError` on a crash."""
    if not hasattr(os, "fork"):
        return task()
    with _forked(lambda: [task()]) as receiver:
        return _received(receiver, budget.remaining + grace, budget)


def streamed(task: Callable[[], Iterable[T]], patience: float, budget: Budget) -> Iterator[T]:
    """What `task` yields in a child, with the same errors. Each item may take `patience` seconds."""
    if not hasattr(os, "fork"):
        yield from task()
        return
    with _forked(lambda: chain(task(), [None])) as receiver:
        while (item := _received(receiver, patience, budget)) is not None:
            yield item


def _received(receiver: Connection, patience: float, budget: Budget) -> Any:
    while not receiver.poll(min(_HEARTBEAT, patience)):
        budget.report("solving")
        if (patience := patience - _HEARTBEAT) <= 0:
            raise TimeoutError
    try:
        return receiver.recv()
    except _DIED:
        raise ChildProcessError("the solver crashed") from None


def side_by_side(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """Many short tasks, dealt out to one process for each core. Threads would queue for the interpreter."""

    def share(first: int) -> list[T]:
        with one_thread():
            return [task() for task in tasks[first::CORES]]

    def sent(first: int) -> list[list[T]]:
        return [share(first)]

    if sys.platform != "linux":  # elsewhere the system's BLAS may not survive a fork
        return [task() for task in tasks]
    if threading.current_thread() is not threading.main_thread():
        # Other threads are likely to be solving too, and a child would wait for ever for their locks.
        return [task() for task in tasks]
    with ExitStack() as stack:
        receivers = [stack.enter_context(_forked(partial(sent, first))) for first in range(1, CORES)]
        shares = [share(0)]
        for first, receiver in enumerate(receivers, start=1):
            try:
                shares.append(receiver.recv())
            except _DIED:  # done again here, where an error can be raised
                shares.append(share(first))
    return [shares[k % CORES][k // CORES] for k in range(len(tasks))]


@contextmanager
def _forked(task: Callable[[], Iterable[object]]) -> Iterator[Connection]:
    receiver, sender = Pipe(duplex=False)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()  # Python warns of other threads, whose locks the child never takes
    if not child:
        _serve(task, sender)
    try:
        sender.close()
        yield receiver
    finally:
        receiver.close()
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _serve(task: Callable[[], Iterable[object]], sender: Connection) -> NoReturn:
    try:
        gc.freeze()  # a collection would touch, and so copy, all of the parent's pages
        silence = os.open(os.devnull, os.O_WRONLY)
        for stream in (1, 2):
            os.dup2(silence, stream)
        for item in task():
            sender.send(item)
    finally:
        os._exit(0)
