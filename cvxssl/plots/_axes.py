"""Where a picture is drawn. matplotlib is optional, so it loads only here."""

from typing import Any

from cvxssl.errors import CvxsslError


def pyplot() -> Any:
    """``matplotlib.pyplot``, or an error that says how to get it."""
    try:
        from matplotlib import pyplot as module
    except ImportError as error:
        raise CvxsslError("Plots need matplotlib. Install it with: pip install matplotlib") from error
    return module


def axes(ax: Any = None) -> Any:
    """The given axes, or those of a new figure."""
    return pyplot().subplots(layout="constrained")[1] if ax is None else ax


def literal(text: object) -> str:
    """A user's text for a label: matplotlib would read a formula between dollar signs, and hide a leading _."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped
