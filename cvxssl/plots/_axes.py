"""Where a picture is drawn. matplotlib is optional, so it loads only here."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from cvxssl.errors import CvxsslError, InputError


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


def check_picture(path: str) -> None:
    """Refuse now what :func:`save_picture` would refuse after the work."""
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"The name of a picture must end in .png, .svg or .pdf, and {path} does not.")
    pyplot()


def save_picture(draw: Callable[[Any], object], path: str) -> None:
    """Draw on new axes and save them. No window opens, so this needs no display."""
    figure = pyplot().Figure(layout="constrained")
    draw(figure.subplots())
    figure.savefig(path, dpi=150)
