"""Run foreign code in a forked process, where it can always be stopped.

ECOS has no time limit, the others check theirs only between iterations, and several swallow Ctrl-C or
print from C. In a child process none of that reaches the user, and a crash costs one attempt. Where
the system has no fork, the task runs in this process under the solver's own limits.
"""

import os
import signal
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import NoReturn, TypeVar

from karush.budget import Budget

T = TypeVar("T")

_HEARTBEAT = 0.5


def isolated(task: Callable[[], T], budget: Budget, grace: float) -> T:
    """Raises `TimeoutError` at `grace` seconds past the deadline, and `ChildProcessError` on a crash."""
    if not hasattr(os, "fork"):
        return task()
    receiver, sender = Pipe(duplex=False)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()  # Python warns of other threads, whose locks the child never takes
    if not child:
        _serve(task, sender)
    try:
        sender.close()
        patience, waited = budget.remaining + grace, 0.0
        while not receiver.poll(min(_HEARTBEAT, max(patience - waited, 0))):
            waited += _HEARTBEAT
            budget.report("solving")
            if waited >= patience:
                raise TimeoutError
        return receiver.recv()
    except EOFError:
        raise ChildProcessError("the solver crashed") from None
    finally:
        receiver.close()
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _serve(task: Callable[[], object], sender: Connection) -> NoReturn:
    try:
        silence = os.open(os.devnull, os.O_WRONLY)
        for stream in (1, 2):
            os.dup2(silence, stream)
        sender.send(task())
    finally:
        os._exit(0)
