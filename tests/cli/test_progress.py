import io
import threading

import pytest

from karush.cli import progress


class Stream(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.terminal = terminal
        self.saw_message = threading.Event()

    def isatty(self):
        return self.terminal

    def flush(self):
        if "step 3" in self.getvalue():
            self.saw_message.set()


@pytest.fixture
def slow_work(monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0.01)

    def slow_work(stream):
        with progress.ProgressLine(stream) as line:
            line.report("step 3")
            assert stream.saw_message.wait(10)
        return stream.getvalue()

    return slow_work


def test_quick_work_shows_nothing():
    stream = Stream(terminal=True)
    with progress.ProgressLine(stream) as line:
        line.report("step 3")
    assert stream.getvalue() == ""


def test_a_terminal_gets_one_line_that_is_erased(slow_work):
    written = slow_work(Stream(terminal=True))
    assert "\n" not in written
    assert written.split("\r")[-2].isspace()


def test_a_log_gets_plain_lines(slow_work):
    written = slow_work(Stream(terminal=False))
    assert written.endswith("step 3\n")
    assert "\r" not in written
