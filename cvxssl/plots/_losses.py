"""The margin losses."""

from itertools import cycle
from typing import Any

import numpy as np

from cvxssl.model.losses import LOSSES, get_loss
from cvxssl.plots._axes import Axes, axes


def losses(ax: Axes = None, *, which: Any = None) -> Axes:
    """Draw φ(a) against the margin a, beside the 0-1 loss, and return the axes.

    ``which`` lists names or loss objects; by default, all that have names. Losses that rise again are dashed.
    """
    chosen = [get_loss(loss) for loss in (LOSSES if which is None else [which] if isinstance(which, str) else which)]
    ax, margins = axes(ax), np.linspace(-2, 3.5, 551)
    ax.plot([-2, 0, 0, 3.5], [1, 1, 0, 0], color="0.6", linewidth=1, label="0-1 loss")
    # Several losses coincide on one side of the margin, and unlike dashes keep each in sight.
    dashes = cycle([(0, (5, 2)), (0, (1, 1.5)), (0, (6, 2, 1, 2))])
    for loss in chosen:
        style = {"linewidth": 1.5} if loss.is_decreasing else {"linestyle": next(dashes), "linewidth": 2.2, "zorder": 3}
        ax.plot(margins, loss.value(margins), label=loss.name, **style)
    ax.set(xlim=(-2, 3.5), ylim=(-0.1, 4.5), xlabel="Margin: label × score", ylabel="Loss")
    ax.legend(loc="upper center", bbox_to_anchor=(0.56, 1), frameon=False)
    return ax
