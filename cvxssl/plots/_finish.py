"""The last step of a picture: its ticks, the names of its axes and its legend, measured so that they fit."""

import math
from collections.abc import Iterable

import numpy as np

from cvxssl.plots._axes import Artist, Axes, Axis, Bbox, SubplotSpec
from cvxssl.plots._legend import legend_below, wrapped_to_share

#: In a user's figure, the legend takes at most this share of the axes' height.
_LEGEND_SHARE = 0.45
#: The axes give up at most this share of their width and of their height.
_MOST_GIVEN_UP = 0.75
#: The inches that are left for a title of the panel below, and the pixels that are left to any neighbour.
_TITLE_INCHES = 0.3
_GAP_PIXELS = 3
#: Beyond these powers of ten, nobody could count the zeros of a tick.
_PLAIN_POWERS = (-10, 13)
#: Ticks are at least this multiple of the widest one apart.
_TICK_SPACING = 1.2


def finish(ax: Axes, xlabel: str, ylabel: str, *, is_new: bool) -> Axes:
    """Name the axes, and put the legend below them. A figure that ``is_new`` grows to hold it."""
    if isinstance(ax.get_axes_locator(), _ShrunkPosition):  # of an earlier picture
        ax.set_axes_locator(None)
        ax.apply_aspect()
    figure = ax.figure
    width, height = ax.bbox.size
    tallest_legend = math.inf
    if not is_new:
        tallest_legend = _LEGEND_SHARE * height
        height -= tallest_legend
    _plain_numbers(ax)
    _set_name(ax.xaxis, xlabel, room=width)
    _set_name(ax.yaxis, ylabel, room=height)
    legend = legend_below(ax, tallest=tallest_legend)
    if is_new:
        figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)
    elif figure.get_layout_engine() is None and ax.get_axes_locator() is None:
        ax.set_axes_locator(_ShrunkPosition(ax))
    return ax


class _ShrunkPosition:
    """Where no layout engine makes room, the axes give up some of theirs. A locator outlasts ``tight_layout``."""

    def __init__(self, ax: Axes) -> None:
        figure = ax.figure
        panels = [other.bbox for other in figure.axes]
        edges_to_left = [box.x1 for box in panels if box.x1 <= ax.bbox.x0]
        edges_below = [box.y1 + _TITLE_INCHES * figure.dpi for box in panels if box.y1 <= ax.bbox.y0]
        left = max([figure.bbox.x0, *edges_to_left])
        bottom = max([figure.bbox.y0, *edges_below])
        overlap = np.array([left, bottom]) + _GAP_PIXELS - ax.get_tightbbox().min
        self._ax = ax
        self._given_up = overlap.clip(0) / figure.bbox.size

    def __call__(self, ax: Axes, renderer: object) -> Bbox:
        box = ax.get_position(original=True).frozen()
        box.p0 = box.p0 + self._given_up.clip(max=_MOST_GIVEN_UP * box.size)
        return box

    def get_subplotspec(self) -> SubplotSpec:
        """``tight_layout`` asks a locator for this."""
        return self._ax.get_subplotspec()


def _set_name(axis: Axis, name: str, room: float) -> None:
    """In several lines, if it is longer than so many pixels."""
    label = axis.set_label_text(name)
    length = max(*label.get_window_extent().size, 1)
    label.set_text(wrapped_to_share(name, room / length))


def _plain_numbers(ax: Axes) -> None:
    """Ticks without an offset or a common factor, and few enough that they stay apart."""
    from matplotlib.ticker import ScalarFormatter

    for axis in (ax.xaxis, ax.yaxis):
        formatter = axis.get_major_formatter()
        if isinstance(formatter, ScalarFormatter):
            formatter.set_useOffset(False)
            formatter.set_powerlimits(_PLAIN_POWERS)
    tick_width = _widest(ax.get_xticklabels())
    width = ax.bbox.width - _widest(ax.get_yticklabels()) / 2  # Long numbers at the side will narrow the axes.
    if ax.get_xscale() == "linear" and tick_width * (len(ax.get_xticks()) - 1) > width:
        ax.locator_params("x", nbins=max(int(width / tick_width / _TICK_SPACING), 1))


def _widest(texts: Iterable[Artist]) -> float:
    return max((text.get_window_extent().width for text in texts), default=0)
