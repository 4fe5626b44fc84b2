"""Of all minimisers of R, the one of least ‖coef‖₂, then of least biases: in floats, or in rationals."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy

from cvxssl.linear.face import Face, row_bounds
from cvxssl.model.game import Layout, LinearGame, Regularizer
from cvxssl.model.losses import named_loss
from cvxssl.model.penalties import Penalty
from cvxssl.model.surrogates import get_surrogate
from cvxssl.utils.matrices import Matrix, is_sparse


class Steps(NamedTuple):
    """The steps of the ``free`` weights that stay among the minimisers: pinned·step = 0, and limits·step ≥ −slacks.

    The last three come in blocks of rows. ``measured`` marks those of the free weights whose norm counts.
    """

    free: np.ndarray
    measured: np.ndarray
    pinned: list[Matrix]
    limits: list[Matrix]
    slacks: list[Any]


def least_norm(
    game: LinearGame,
    face: Face,
    w: Any,
    shortest: Callable[[Any, Steps], Any],
    entries: Callable[[Matrix], Matrix],
    operator: Callable[[Matrix], Any],
) -> Any:
    """From the minimiser w, the one of least norm; None if w is the only one.

    ``shortest`` gives the weights of least norm that some steps reach, or None if they reach no others. ``entries``
    turns numbers into an array in the arithmetic of w, and ``operator`` a matrix into one that multiplies w.
    """
    layout, C = game.layout, game.regularizer.C
    held = (game.regularizer.ridge > 0) | ~(face.at_left | face.at_right)
    rising, falling = ~held & face.at_right, ~held & face.at_left
    bounds = [bound for bound in row_bounds(game, face) if len(bound.rows)]
    biases = np.arange(layout.size) >= layout.n_coef
    loose = ~held[: layout.n_coef] if game.penalty else np.ones(layout.n_coef, dtype=bool)
    stages = [(np.append(loose, biases[layout.n_coef :]), ~biases)] * bool(loose.any())
    stages += [(biases, biases)] * bool(biases.any())
    X, result = operator(game.X), None
    for free, measured in stages:
        local, r, terms = layout.local(X, w), operator(C) @ w, entries(C[:, free])
        steps = Steps(free, measured[free], [terms[held]], [terms[rising], -terms[falling]], [r[rising], -r[falling]])
        for rows, fractions, constant in bounds:
            direction, (offset,) = entries(np.array(fractions)), entries(np.array([constant or 0]))
            slack = (sum(x * entry for x, entry in zip(local, direction, strict=True)) + offset)[rows]
            if free is biases:  # every row then has the same gradient
                rows, slack = rows[:1], slack[[slack.argmin()]]
            gradients = layout.lift(entries(game.X[rows]), np.repeat(direction[:, None], len(rows), axis=1))[:, free]
            if constant is None:
                steps.pinned.append(gradients)
            else:
                steps.limits.append(gradients)
                steps.slacks.append(slack)
        if (moved := shortest(w, steps)) is not None:
            result = w = moved
        elif free is not biases:
            break
    return result


def least_squares_game(A: Matrix, b: np.ndarray, pinned: Matrix, limits: Matrix, slacks: np.ndarray) -> LinearGame:
    """min ‖A·x + b‖² with pinned·x = 0 and limits·x ≥ −slacks, as a game that has a regularizer and no rows."""
    counts, size = [len(b), pinned.shape[0], len(slacks)], A.shape[1]
    regularizer = Regularizer(
        scipy.sparse.vstack([A, pinned, limits], format="csr") if is_sparse(A) else np.vstack([A, pinned, limits]),
        np.concatenate([b, np.zeros(counts[1]), slacks]),
        *(np.repeat(each, counts) for each in ([1.0, 0, 0], [0, -np.inf, -np.inf], [0, np.inf, 0])),
    )
    layout = Layout(get_surrogate("binary").row_costs(named_loss("quadratic"), 2), size, fit_intercept=False)
    rows = np.zeros((0, size)), np.zeros(0, dtype=int), np.zeros(0)
    return LinearGame(layout, *rows, Penalty(), stated_regularizer=regularizer)
