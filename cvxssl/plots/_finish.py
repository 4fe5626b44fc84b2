"""The last step of a picture: its ticks, the names of its axes and its legend, measured so that they fit."""

import textwrap
from typing import Any

from cvxssl.plots._axes import Axes

#: Lines are never shorter than this, which keeps each of our formulas whole.
_SHORTEST_LINE = 20


def finish(ax: Axes, xlabel: str, ylabel: str, *, is_new: bool) -> Axes:
    """Put the legend below the axes, where it covers nothing. A figure that ``is_new`` grows to hold it."""
    if isinstance(ax.get_axes_locator(), _Room):  # of an earlier picture
        ax.set_axes_locator(None)
        ax.apply_aspect()
    figure, (width, height) = ax.figure, ax.bbox.size
    tallest = float("inf") if is_new else 0.45 * height
    _plain_numbers(ax)
    for axis, name, room in ((ax.xaxis, xlabel, width), (ax.yaxis, ylabel, height if is_new else height - tallest)):
        label = axis.set_label_text(name)
        label.set_text(_wrapped(name, room / max(*label.get_window_extent().size, 1)))
    legend = _legend(ax, tallest)
    if is_new:
        figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)
    elif figure.get_layout_engine() is None and ax.get_axes_locator() is None:
        ax.set_axes_locator(_Room(ax))
    return ax


class _Room:
    """Where no layout engine makes room, the axes give up some of theirs. A locator outlasts ``tight_layout``."""

    def __init__(self, ax: Axes) -> None:
        figure, reach = ax.figure, ax.get_tightbbox()
        others = [other.bbox for other in figure.axes]
        left = max([figure.bbox.x0, *(box.x1 for box in others if box.x1 <= ax.bbox.x0)])
        title = 0.3 * figure.dpi  # A panel below may get one.
        floor = max([figure.bbox.y0, *(box.y1 + title for box in others if box.y1 <= ax.bbox.y0)])
        self._ax, self._given_up = ax, ([left + 3, floor + 3] - reach.min).clip(0) / figure.bbox.size

    def __call__(self, ax: Axes, renderer: Any) -> Any:
        box = ax.get_position(original=True).frozen()
        box.p0 = box.p0 + self._given_up.clip(max=0.75 * box.size)
        return box

    def get_subplotspec(self) -> Any:
        return self._ax.get_subplotspec()


def _plain_numbers(ax: Axes) -> None:
    """Ticks without an offset or a common factor, and few enough that they stay apart."""
    from matplotlib.ticker import ScalarFormatter

    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            formatter.set_useOffset(False)
            formatter.set_powerlimits((-10, 13))  # Beyond these, nobody could count the zeros.
    widest, beside = (
        max((tick.get_window_extent().width for tick in ticks), default=0)
        for ticks in (ax.get_xticklabels(), ax.get_yticklabels())
    )
    width = ax.bbox.width - beside / 2  # Long numbers at the side will narrow the axes.
    if ax.get_xscale() == "linear" and widest * (len(ax.get_xticks()) - 1) > width:
        ax.locator_params("x", nbins=max(int(width / widest / 1.2), 1))


def _wrapped(text: str, share: float) -> str:
    """The text in lines of about this share of its longest."""
    if share >= 1:
        return text
    lines = text.replace(r"\$", "\0").split("\n")  # A dollar sign must keep its backslash.
    length = max(int(0.9 * share * max(map(len, lines))), _SHORTEST_LINE)
    return "\n".join(textwrap.fill(line, length) for line in lines).replace("\0", r"\$")


def _legend(ax: Axes, tallest: float) -> Any:
    """In as many columns as the axes' width allows, and in smaller type if it would be too tall."""
    from matplotlib.transforms import ScaledTranslation

    (handles, names), width = ax.get_legend_handles_labels(), ax.bbox.width
    drop = (ax.bbox.y0 - (ax.xaxis.get_tightbbox() or ax.bbox).y0) / ax.figure.dpi
    below = ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below, "borderaxespad": 0.2}

    def made(labels: list[str], ncols: int, size: str | None) -> Any:
        return ax.legend(handles, labels, ncols=ncols, fontsize=size, columnspacing=1.2, frameon=False, **place)

    for size in (None, "small", "x-small", "xx-small"):
        legend = made(names, 1, size)
        widths = [max(text.get_window_extent().width, 1) for text in legend.get_texts()]
        room = width - legend.get_window_extent().width + max(widths)
        labels, ncols = [_wrapped(name, room / each) for name, each in zip(names, widths, strict=True)], 1
        while ncols < len(labels) and made(labels, ncols + 1, size).get_window_extent().width <= width:
            ncols += 1
        legend = made(labels, ncols, size)
        if legend.get_window_extent().height <= tallest:
            break
    return legend
