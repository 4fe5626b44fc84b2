"""Of all minimisers of R, the one of least ‖coef‖₂, then of least biases: in floats, or in rationals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cvxssl.linear.face import Face, RowBound, row_bounds
from cvxssl.model.game import LinearGame
from cvxssl.model.row_costs import Summable
from cvxssl.utils.matrices import Matrix


class FaceSteps(NamedTuple):
    """The steps of the ``free`` weights that stay among the minimisers:

        equalities·step = 0  and  inequalities·step + slacks ≥ 0

    These three come in blocks of rows. ``measured`` marks those of the free weights whose norm counts.
    """

    free: np.ndarray
    measured: np.ndarray
    equalities: list[Matrix]
    inequalities: list[Matrix]
    slacks: list[Summable]


class Arithmetic(NamedTuple):
    """Floats, or rationals.

    Attributes
    ----------
    entries : turns numbers into an array in this arithmetic
    operator : turns a matrix into one that multiplies weights
    shortest : the weights of least norm that some steps reach from given ones, or None if they reach no others
    """

    entries: Callable[[Matrix], Matrix]
    operator: Callable[[Matrix], Matrix]
    shortest: Callable[[Summable, FaceSteps], Summable | None]


def least_norm(game: LinearGame, face: Face, w: Summable, arithmetic: Arithmetic) -> Summable | None:
    """From the minimiser w, the one of least norm; None if w is the only one."""
    layout = game.layout
    minimisers = _Minimisers(game, face, arithmetic)
    is_bias = np.arange(layout.size) >= layout.n_coef
    is_free = np.ones(layout.size, dtype=bool)
    if game.penalty:
        is_free[: layout.n_coef] = ~minimisers.is_held[: layout.n_coef]

    shortest = None
    if is_free[: layout.n_coef].any():
        shortest = arithmetic.shortest(w, minimisers.steps(w, is_free, measured=~is_bias))
        if shortest is None:
            return None
        w = shortest
    if is_bias.any():
        with_least_biases = arithmetic.shortest(w, minimisers.steps(w, is_bias, measured=is_bias))
        if with_least_biases is not None:
            return with_least_biases
    return shortest


class _Minimisers:
    """The face's constraints. Each term r of the regularizer is held, or must keep the sign that its slope gives."""

    def __init__(self, game: LinearGame, face: Face, arithmetic: Arithmetic) -> None:
        self._game = game
        self._arithmetic = arithmetic
        self._X = arithmetic.operator(game.X)
        self._bounds = [bound for bound in row_bounds(game, face) if len(bound.rows)]
        self.is_held = (game.regularizer.ridge > 0) | ~(face.at_left | face.at_right)
        self._not_negative = ~self.is_held & face.at_right
        self._not_positive = ~self.is_held & face.at_left

    def steps(self, w: Summable, free: np.ndarray, measured: np.ndarray) -> FaceSteps:
        layout = self._game.layout
        steps = self._regularizer_steps(w, free, measured)
        local = layout.local(self._X, w)
        moves_only_biases = not free[: layout.n_coef].any()
        for bound in self._bounds:
            rows = bound.rows
            if moves_only_biases:  # Every row then has the same gradient, so only the tightest counts.
                rows = rows[:1]
            gradients = self._gradients(bound, rows)[:, free]
            if bound.constant is None:
                steps.equalities.append(gradients)
                continue
            slacks = self._slacks(bound, local)
            if moves_only_biases:
                slacks = slacks[[slacks.argmin()]]
            steps.inequalities.append(gradients)
            steps.slacks.append(slacks)
        return steps

    def _regularizer_steps(self, w: Summable, free: np.ndarray, measured: np.ndarray) -> FaceSteps:
        C = self._game.regularizer.C
        r = self._arithmetic.operator(C) @ w
        gradients = self._arithmetic.entries(C[:, free])
        return FaceSteps(
            free,
            measured[free],
            equalities=[gradients[self.is_held]],
            inequalities=[gradients[self._not_negative], -gradients[self._not_positive]],
            slacks=[r[self._not_negative], -r[self._not_positive]],
        )

    def _gradients(self, bound: RowBound, rows: np.ndarray) -> Matrix:
        """Of direction·local in these rows, by all weights."""
        entries = self._arithmetic.entries
        by_local = np.repeat(entries(bound.direction)[:, None], len(rows), axis=1)
        return self._game.layout.lift(entries(self._game.X[rows]), by_local)

    def _slacks(self, bound: RowBound, local: list[Summable]) -> Summable:
        *direction, constant = self._arithmetic.entries(np.array([*bound.direction, bound.constant]))
        parts = [x[bound.rows] * entry for x, entry in zip(local, direction, strict=True) if entry]
        return sum(parts, local[0][bound.rows] * 0) + constant
