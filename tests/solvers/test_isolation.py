"""Tasks in forked processes."""

import os
import sys
from multiprocessing.connection import Connection

import pytest

from karush.solvers import isolation


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the tasks run in this process")
def test_the_tasks_of_a_child_that_dies_in_mid_message_are_done_again(monkeypatch):
    def half_a_message(connection, item):
        os.write(connection.fileno(), (100).to_bytes(4) + b"cut short")

    monkeypatch.setattr(isolation, "CORES", 2)
    monkeypatch.setattr(Connection, "send", half_a_message)
    assert isolation.side_by_side([lambda k=k: k * k for k in range(5)]) == [0, 1, 4, 9, 16]
