"""A legend below some axes or a whole figure, where it covers nothing, measured so that it fits."""

import math
import textwrap
from collections.abc import Sequence

from cvxssl.plots._axes import Artist, Axes, Figure, Legend

#: Lines are never shorter than this, which keeps each of our formulas whole.
_SHORTEST_LINE = 20
#: They are tried in turn. None is the user's default.
_FONT_SIZES = (None, "small", "x-small", "xx-small")


def legend_below(
    parent: Axes | Figure, handles: Sequence[Artist] | None = None, tallest: float = math.inf, **style: object
) -> Legend:
    """In as many columns as the parent's width allows, and in smaller type if it would exceed ``tallest`` pixels.

    The entries are the handles' labels; by default, all that the axes have. A figure needs the constrained layout.
    """
    if handles is None:
        handles, _ = parent.get_legend_handles_labels()
    names = [handle.get_label() for handle in handles]
    options = {"columnspacing": 1.2, "frameon": False, **_place_below(parent), **style}
    width = parent.bbox.width

    def added(labels: list[str], n_columns: int, size: str | None) -> Legend:
        return parent.legend(handles, labels, ncols=n_columns, fontsize=size, **options)

    def measured(labels: list[str], n_columns: int, size: str | None) -> tuple[float, float, list[float]]:
        """The width and the height of such a legend, and the width of each label."""
        legend = added(labels, n_columns, size)
        box = legend.get_window_extent()
        label_widths = [max(text.get_window_extent().width, 1) for text in legend.get_texts()]
        legend.remove()
        return box.width, box.height, label_widths

    for size in _FONT_SIZES:
        column_width, _, name_widths = measured(names, 1, size)
        room = width - column_width + max(name_widths)
        labels = [wrapped_to_share(name, room / each) for name, each in zip(names, name_widths, strict=True)]
        n_columns = 1
        while n_columns < len(labels):
            wider, _, _ = measured(labels, n_columns + 1, size)
            if wider > width:
                break
            n_columns += 1
        _, height, _ = measured(labels, n_columns, size)
        if height <= tallest:
            break
    return added(labels, n_columns, size)


def wrapped_to_share(text: str, share: float) -> str:
    """The text in lines of about this share of its longest."""
    if share >= 1:
        return text
    lines = text.replace(r"\$", "\0").split("\n")  # A dollar sign must keep its backslash.
    length = max(int(0.9 * share * max(map(len, lines))), _SHORTEST_LINE)
    return "\n".join(textwrap.fill(line, length) for line in lines).replace("\0", r"\$")


def _place_below(parent: Axes | Figure) -> dict[str, object]:
    """The options that put a legend at the foot of a figure, or below the ticks and the name of the axes' x-axis."""
    from matplotlib.figure import FigureBase
    from matplotlib.transforms import ScaledTranslation

    if isinstance(parent, FigureBase):
        return {"loc": "outside lower center"}
    x_axis = parent.xaxis.get_tightbbox() or parent.bbox
    inches = (parent.bbox.y0 - x_axis.y0) / parent.figure.dpi
    below = parent.transAxes + ScaledTranslation(0, -inches, parent.figure.dpi_scale_trans)
    return {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below, "borderaxespad": 0.2}
