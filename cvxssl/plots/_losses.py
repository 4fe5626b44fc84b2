"""The margin losses."""

from itertools import cycle
from typing import Any

import numpy as np

from cvxssl.expressions.loss import get_loss
from cvxssl.model.losses import LOSSES
from cvxssl.plots._axes import Axes, axes, literal
from cvxssl.plots._finish import finish

_WORDS = {"squared_hinge": "squared hinge", "huber": "Huber"}


def losses(ax: Axes = None, *, which: Any = None) -> Axes:
    """Draw φ(a) against the margin a, beside the 0-1 loss, and return the axes.

    ``which`` lists names or loss objects; by default, all that have names. Losses that rise again are dashed.
    """
    chosen = [get_loss(loss) for loss in (LOSSES if which is None else [which] if isinstance(which, str) else which)]
    is_new, ax, margins = ax is None, axes(ax), np.linspace(-2, 3.5, 551)
    ax.plot([-2, 0, 0, 3.5], [1, 1, 0, 0], color="0.6", linewidth=1, label="0-1 loss")
    # Several losses coincide on one side of the margin, and unlike dashes keep each in sight.
    dashes = cycle([(0, (5, 2)), (0, (1, 1.5)), (0, (6, 2, 1, 2))])
    names = [literal(_WORDS.get(loss.name, loss.name)) for loss in chosen]
    for place, (loss, name) in enumerate(zip(chosen, names, strict=True), 1):
        number = f" {names[:place].count(name)}" if names.count(name) > 1 else ""
        style = {"linewidth": 1.5} if loss.is_decreasing else {"linestyle": next(dashes), "linewidth": 2.2, "zorder": 3}
        ax.plot(margins, loss.value(margins), label=name + number, **style)
    ax.set(xlim=(-2, 3.5), ylim=(-0.1, 4.5))
    return finish(ax, "Margin: label × score", "Loss", is_new=is_new)
