"""How fast the classroom algorithms close the gap."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from karush.pictures.style import COLOURS, DASHES, FAINT, MARKERS, as_text
from karush.pictures.views import Drawn, Views
from karush.records import Trace
from karush.tolerances import EPSILON

_MOST_LEGEND_COLUMNS = 3


def views(traces: Sequence[Trace]) -> Views:
    if all(len(trace.iterations) == 1 for trace in traces):
        return {}
    return {"iterations": partial(_by_iterations, traces), "seconds": partial(_by_seconds, traces)}


def line_style(k: int) -> dict[str, Any]:
    """The look of the k-th trace, the same in every picture."""
    return {
        "color": COLOURS[k % len(COLOURS)],
        "linestyle": DASHES[k % len(DASHES)],
        "marker": MARKERS[k % len(MARKERS)],
        "linewidth": 1.4,
    }


def legend_below(ax: Axes) -> None:
    columns = min(len(ax.get_legend_handles_labels()[0]), _MOST_LEGEND_COLUMNS)
    drop = 0.3 + 0.17 * len(ax.get_xlabel().splitlines())  # inches, for the ticks and the label
    ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0.0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans),
        ncols=columns,
        frameon=False,
        fontsize="small",
        columnspacing=1.0,
        handletextpad=0.5,
    )


def _by_iterations(traces: Sequence[Trace], ax: Axes) -> Drawn:
    _draw(ax, traces, "iterations", "Gap against iterations")
    return Drawn(
        "How far each algorithm's objective is above the optimum, as a share of the objective, after each "
        "iteration. Each power of ten down is one more correct digit, and a marker shows where it stopped. "
        "Iterations differ in cost: one may look at a single row, and another at all of them."
    )


def _by_seconds(traces: Sequence[Trace], ax: Axes) -> Drawn:
    _draw(ax, traces, "seconds", "Gap against time")
    return Drawn(
        "The same gaps against each algorithm's own time, which leaves out the recording. At any moment "
        "the lowest line is the best answer to be had."
    )


def _draw(ax: Axes, traces: Sequence[Trace], along: str, title: str) -> None:
    for k, trace in enumerate(traces):
        # A log scale has no place for the start, at 0, nor for a gap that rounding has made 0.
        x, gaps = getattr(trace, along)[1:], np.maximum(trace.gaps[1:], EPSILON)
        ax.plot(x, gaps, markevery=[-1][: len(x)], markersize=6, label=as_text(trace.solver), **line_style(k))
    ax.set(xscale="log", yscale="log", xlabel=along, ylabel="relative gap", title=title)
    ax.grid(color=FAINT, linewidth=0.6)
    legend_below(ax)
