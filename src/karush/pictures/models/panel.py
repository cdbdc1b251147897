"""What every view ends with: the rows, the frame, the title and the legend."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox, ScaledTranslation

from karush.pictures.models import marks
from karush.pictures.models.charts import Chart
from karush.pictures.models.scene import Scene
from karush.pictures.style import GREY, INK, as_text
from karush.pictures.views import Drawn
from karush.records import Status

_LEGEND_WIDTH, _ENTRY_WIDTH = 74, 6  # in letters: what fits under a panel, and an entry's symbol and gaps
_BELOW_LABEL, _LINE_HEIGHT = 0.45, 0.17  # in inches: from the axes down to the legend, and one line of it


class _Room(Artist):
    """Claims the room that the title, labels and legend would take if the axes filled their whole place.

    Axes with one scale shrink within it. A constrained layout counts what they leave as free, and so clips.
    """

    def get_window_extent(self, renderer: Any = None) -> Bbox:
        ax: Any = self.axes
        place = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
        parts = [part.get_tightbbox(renderer) for part in (ax.title, ax.yaxis, ax.get_legend()) if part]
        taken = Bbox.union([ax.bbox, *filter(None, parts)])
        left = ax.yaxis.get_tightbbox(renderer) or ax.bbox
        beyond = [[left.x0 - ax.bbox.x0, taken.y0 - ax.bbox.y0], [0, taken.y1 - ax.bbox.y1]]
        return Bbox(place.get_points() + beyond)


def finished(
    ax: Axes,
    scene: Scene,
    chart: Chart,
    title: str,
    caption: str,
    entries: Sequence[Any] = (),
    *,
    sized: bool = True,
) -> Drawn:
    """`entries` are the legend's, for what the view has drawn beneath the rows."""
    own, drawn = marks.scatter(ax, scene, chart, sized=sized)
    marks.count_repeats(ax, chart)
    chart.frame(ax)
    ax.tick_params(labelsize=8.5 if len(chart.lanes) < 15 else 7, color=GREY, length=3)
    ax.spines[:].set(color=GREY, linewidth=0.7)
    sentences, n = [caption, chart.note], scene.data.n
    title, subtitle = f"{title}{', ' * bool(chart.name)}{chart.name}", scene.model.title
    if scene.solution.status == Status.UNCERTIFIED:
        title = f"{title} (uncertified)"
        sentences.insert(
            0, "This point is uncertified: it is the best that was found, and may not be optimal."
        )
    if drawn < n:
        sentences.append(f"{drawn:,} of the {n:,} rows are drawn: a sample, and those that stand out.")
    ax.set_title(title, fontsize=10.5 if len(title) < 54 else 9.5, color=INK, pad=17)
    place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points", "ha": "center"}
    size = 8 if len(subtitle) < 68 else 7
    ax.annotate(as_text(subtitle, 82), (0.5, 1), (0, 5), fontsize=size, color=GREY, **place)
    remarks = [f"{drawn:,} of {n:,} rows drawn"] * (drawn < n)
    if sized and scene.amounts is not None and scene.amounts.any():
        amount = "weight" if scene.solution.witness else "α" if scene.data.classes else "|α|"
        remarks.append(f"larger marks have a larger {amount}")
    _legend(ax, [*own, *entries], "; ".join(remarks))
    if chart.equal:
        ax.add_artist(_Room()).set_clip_on(False)
    placed = np.isfinite(chart.points).all(axis=1)
    return Drawn(" ".join(filter(None, sentences)), scene.data.numbers[placed], chart.points[placed])


def _legend(ax: Axes, entries: list[Any], remark: str) -> None:
    """Under the axes, where it hides nothing, in as few lines as fit."""
    if not entries:
        return
    labels = [(entry[0] if isinstance(entry, tuple) else entry).get_label() for entry in entries]
    widths = np.array([len(label) + _ENTRY_WIDTH for label in labels])
    for lines in range(1 + (len(labels) > 3), len(labels) + 1):
        columns = -(-len(labels) // lines)
        if sum(part.max() for part in np.array_split(widths, columns)) <= _LEGEND_WIDTH:
            break
    below = ScaledTranslation(0, -_BELOW_LABEL, ax.figure.dpi_scale_trans)
    legend = ax.legend(
        entries,
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + below,
        ncols=columns,
        frameon=False,
        fontsize=8.5,
        title=remark,
        title_fontsize=8,
        handlelength=1.5,
        handletextpad=0.5,
        columnspacing=1.1,
        labelspacing=0.35,
        borderpad=0,
    )
    legend.get_title().set_color(GREY)
    _make_room(ax, (lines + bool(remark)) * _LINE_HEIGHT)


def _make_room(ax: Axes, inches: float) -> None:
    """In a figure that lays nothing out, as from a plain `subplots()`, the axes give way to their legend."""
    cell, figure = ax.get_subplotspec(), ax.figure.figure
    if cell is None or figure is not ax.figure or figure.get_layout_engine() is not None:
        return
    place = cell.get_position(figure)
    lift = min(inches / figure.get_figheight(), place.height / 2)
    ax.set_position((place.x0, place.y0 + lift, place.width, place.height - lift))
    ax.set_in_layout(True)  # which `set_position` turns off, and a later `tight_layout` needs
