"""The margin losses."""

from collections.abc import Iterable
from itertools import cycle

import numpy as np

from cvxssl.expressions.loss import LossLike, get_loss
from cvxssl.model.losses import LOSSES, Loss
from cvxssl.plots._axes import Axes, axes, literal
from cvxssl.plots._finish import finish

_WORDS = {"squared_hinge": "squared hinge", "huber": "Huber"}
_LEAST_MARGIN = -2
_GREATEST_MARGIN = 3.5
#: Several losses coincide on one side of the margin, and unlike dashes keep each in sight.
_DASHES = [(0, (5, 2)), (0, (1, 1.5)), (0, (6, 2, 1, 2))]


def losses(ax: Axes = None, *, which: str | Iterable[LossLike] | None = None) -> Axes:
    """Draw φ(a) against the margin a, beside the 0-1 loss, and return the axes. Losses that rise again are dashed.

    Parameters
    ----------
    ax : matplotlib axes; by default, those of a new figure
    which : names, loss objects or functions of the margins; by default, all losses that have names

    Examples
    --------
    >>> ax = cvxssl.plots.losses(which=["hinge", "quadratic"])
    >>> [line.get_label() for line in ax.lines]
    ['0-1 loss', 'hinge', 'quadratic']
    """
    if which is None:
        which = LOSSES
    elif isinstance(which, str):
        which = [which]
    chosen = [get_loss(loss) for loss in which]
    is_new = ax is None
    ax = axes(ax)

    ax.plot([_LEAST_MARGIN, 0, 0, _GREATEST_MARGIN], [1, 1, 0, 0], color="0.6", linewidth=1, label="0-1 loss")
    margins = np.linspace(_LEAST_MARGIN, _GREATEST_MARGIN, 551)
    dashes = cycle(_DASHES)
    for loss, label in zip(chosen, _labels(chosen), strict=True):
        if loss.is_decreasing:
            ax.plot(margins, loss.value(margins), label=label, linewidth=1.5)
        else:
            ax.plot(margins, loss.value(margins), label=label, linewidth=2.2, linestyle=next(dashes), zorder=3)
    ax.set(xlim=(_LEAST_MARGIN, _GREATEST_MARGIN), ylim=(-0.1, 4.5))
    return finish(ax, "Margin: label × score", "Loss", is_new=is_new)


def _labels(chosen: list[Loss]) -> list[str]:
    """The losses' names, with numbers where several have the same."""
    names = [literal(_WORDS.get(loss.name, loss.name)) for loss in chosen]
    labels = []
    for place, name in enumerate(names):
        if names.count(name) > 1:
            name += f" {names[: place + 1].count(name)}"
        labels.append(name)
    return labels
