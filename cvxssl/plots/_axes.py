"""Where a picture is drawn. matplotlib is optional, so it loads only here."""

import io
import re
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from cvxssl.errors import CvxsslError, InputError
from cvxssl.utils.storage import atomic_text

#: matplotlib's classes of these names, which cannot be imported where it is missing.
Artist: TypeAlias = Any
Axes: TypeAlias = Any
Axis: TypeAlias = Any
Bbox: TypeAlias = Any
Figure: TypeAlias = Any
Legend: TypeAlias = Any
SubplotSpec: TypeAlias = Any

#: A logarithmic axis that spans at most this factor has ticks at 1, 2 and 5 times the powers of ten.
_NARROW = 200


def pyplot() -> ModuleType:
    """``matplotlib.pyplot``, or an error that says how to get it."""
    try:
        from matplotlib import pyplot as module
    except ImportError as error:
        raise CvxsslError("Plots need matplotlib. Install it with: pip install matplotlib") from error
    return module


def axes(ax: Axes = None) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is None:
        _, ax = pyplot().subplots(layout="constrained")
    return ax


def literal(text: object) -> str:
    """A user's text for a label: matplotlib would read a formula between dollar signs, and hide a leading _."""
    escaped = str(text).replace("$", r"\$")
    if escaped.startswith("_"):
        return f" {escaped}"
    return escaped


def prepare_picture(path: str) -> None:
    """Refuse now what :func:`save_picture` would refuse after the work. No window will open after this."""
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"The name of a picture must end in .png, .svg or .pdf, and {path} does not.")
    pyplot().switch_backend("agg")


def save_picture(figure: Figure, path: str) -> None:
    """Save and close the figure. A failure leaves the file that was there."""
    picture = io.BytesIO()
    figure.savefig(picture, format=Path(path).suffix[1:].lower(), dpi=150)
    pyplot().close(figure)
    with atomic_text(path) as stream:
        stream.buffer.write(picture.getvalue())


def plain_ticks(axis: Axis) -> None:
    """Label an axis that is logarithmic or near 0 as 0.01, 1 and 1,000. Call it once the limits are set."""
    from matplotlib.ticker import LogLocator, NullFormatter

    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() == "log":
        multiples = (1, 2, 5) if high <= _NARROW * low else (1,)
        axis.set_major_locator(LogLocator(subs=multiples, numticks=9))
    axis.set_major_formatter(_tick_label)
    axis.set_minor_formatter(NullFormatter())


def _tick_label(x: float, position: int) -> str:
    short_exponent = re.sub(r"e\+?(-?)0*", r"e\1", f"{x:,g}")  # 1e+06 becomes 1e6
    return short_exponent.replace("-", "−")
