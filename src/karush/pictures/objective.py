"""The objective as a landscape, and the iterates over it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from karush.pictures.views import Views
from karush.records import Trace

if TYPE_CHECKING:
    from karush.solution import Solution


def views(solution: Solution, traces: Sequence[Trace] = ()) -> Views:
    return {}
