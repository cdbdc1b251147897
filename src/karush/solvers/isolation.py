"""Run solvers in forked processes, where they can always be stopped.

ECOS has no time limit, the others check theirs only between iterations, and several swallow Ctrl-C or
print from C. In a child process none of that reaches the user, and a crash costs one attempt. Where
the system has no fork, the task runs in this process under the solver's own limits.
"""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.connection import Connection, Pipe
from typing import NoReturn, TypeVar

from karush.budget import Budget
from karush.data.parallel import CORES, one_thread

T = TypeVar("T")

_HEARTBEAT = 0.5


def isolated(task: Callable[[], T], budget: Budget, grace: float) -> T:
    """Raises `TimeoutError` at `grace` seconds past the deadline, and `ChildProcessError` on a crash."""
    if not hasattr(os, "fork"):
        return task()
    with _forked(task) as receiver:
        patience = budget.remaining + grace
        while not receiver.poll(min(_HEARTBEAT, patience)):
            budget.report("solving")
            if (patience := patience - _HEARTBEAT) <= 0:
                raise TimeoutError
        try:
            return receiver.recv()
        except EOFError:
            raise ChildProcessError("the solver crashed") from None


def side_by_side(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """Many short tasks, dealt out to one process for each core. Threads would queue for the interpreter."""

    def share(first: int) -> list[T]:
        with one_thread():
            return [task() for task in tasks[first::CORES]]

    if sys.platform != "linux":  # elsewhere the system's BLAS may not survive a fork
        return [task() for task in tasks]
    with ExitStack() as stack:
        receivers = [stack.enter_context(_forked(partial(share, first))) for first in range(1, CORES)]
        shares = [share(0)]
        for first, receiver in enumerate(receivers, start=1):
            try:
                shares.append(receiver.recv())
            except EOFError:  # done again here, where an error can be raised
                shares.append(share(first))
    return [shares[k % CORES][k // CORES] for k in range(len(tasks))]


@contextmanager
def _forked(task: Callable[[], object]) -> Iterator[Connection]:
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


def _serve(task: Callable[[], object], sender: Connection) -> NoReturn:
    try:
        gc.freeze()  # a collection would touch, and so copy, all of the parent's pages
        silence = os.open(os.devnull, os.O_WRONLY)
        for stream in (1, 2):
            os.dup2(silence, stream)
        sender.send(task())
    finally:
        os._exit(0)
