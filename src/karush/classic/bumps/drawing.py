"""The pictures of a fitted PRIM."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from karush.pictures.frame import legend_below
from karush.pictures.style import COLOURS, DASHES, GREY, INK, MARKERS, as_text
from karush.pictures.views import Drawn, Views

if TYPE_CHECKING:
    from karush.classic.bumps.prim import PRIM

_MOST_BOXES = 6  # more cannot be told apart
_MOST_TICKS = 8
_LETTERS_ACROSS, _LETTERS_BESIDE = 48, 14
_JITTER = 0.3


def views(prim: PRIM, response: str = "y") -> Views:
    found = {"trajectory": partial(_trajectories, prim, response)}
    return found | ({"boxes": partial(_boxes, prim, response)} if prim.boxes_ else {})


def _trajectories(prim: PRIM, response: str, ax: Axes) -> Drawn:
    for k, trajectory in enumerate(prim.trajectories_[:_MOST_BOXES]):
        box = prim.boxes_[k] if k < len(prim.boxes_) else None
        colour, label = (COLOURS[k], f"box {k}") if box else (GREY, "no box")
        ax.plot(trajectory.support, trajectory.mean, color=colour, ls=DASHES[k % len(DASHES)], lw=1.2)
        ax.plot([], [], color=colour, ls=DASHES[k % len(DASHES)], marker=MARKERS[k] * bool(box), label=label)
        if box:
            ax.plot(box.support, box.mean, MARKERS[k], color=colour, mec=INK, ms=8, zorder=3)
    ax.set(xscale="log", xlabel="support", ylabel=f"mean of {as_text(response)}", title="Peeling")
    ticks = [tick for tick in (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1) if tick >= ax.get_xlim()[0]]
    ax.set_xticks(ticks, [f"{100 * tick:g}%" for tick in ticks])
    ax.minorticks_off()
    legend_below(ax)
    return Drawn(
        "Peeling runs from right to left. A mark is the box after its sides were settled and pruned."
    )


def _boxes(prim: PRIM, response: str, ax: Axes) -> Drawn:
    shown, X, y = prim._sample
    names, levels = prim.columns_.names, prim.columns_.levels
    axes, jitter = [], np.random.default_rng(0).uniform(-_JITTER, _JITTER, X.shape)
    for j, x, noise, axis in zip(shown, X.T, jitter.T, (ax.xaxis, ax.yaxis), strict=False):
        axes.append(x + noise if levels[j] else x)
        axis.set_label_text(as_text(names[j]))
        if known := levels[j]:
            places = range(0, len(known), -(-len(known) // _MOST_TICKS))
            room = _LETTERS_ACROSS // len(places) if axis is ax.xaxis else _LETTERS_BESIDE
            axis.set_ticks(places, [as_text(known[place], room) for place in places], fontsize=8)
    if len(shown) == 1:
        axes.append(y)
        ax.set_ylabel(as_text(response))
    dots = ax.scatter(axes[0], axes[1], c=y, s=9, cmap="cividis_r", linewidths=0)
    ax.figure.colorbar(dots, ax=ax, label=as_text(response))
    limits = ax.get_xlim(), ax.get_ylim()
    for k, sides in enumerate(prim._sides[:_MOST_BOXES]):
        across, up = (_spans(sides, j, limit) for j, limit in zip((*shown, None), limits, strict=False))
        style: Any = {"fill": False, "ec": COLOURS[k], "ls": DASHES[k % len(DASHES)], "lw": 2}
        for left, right in across:
            for bottom, top in up:
                patch = ax.add_patch(Rectangle((left, bottom), right - left, top - bottom, **style))
        patch.set_label(f"box {k}")
    ax.set(xlim=limits[0], ylim=limits[1], title="Boxes")
    legend_below(ax)
    return Drawn("The boxes in the columns that matter most. Conditions on other columns do not show.")


def _spans(sides: Any, j: int | None, limits: tuple[float, float]) -> list[tuple[float, float]]:
    if (j, "levels") in sides:
        return [(level - _JITTER - 0.05, level + _JITTER + 0.05) for level in sides[j, "levels"]]
    inset = (limits[1] - limits[0]) / 100  # so that an open side is not hidden by the frame
    return [(sides.get((j, "low"), limits[0] + inset), sides.get((j, "high"), limits[1] - inset))]
