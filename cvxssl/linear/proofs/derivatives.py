"""Gradients and directional derivatives of the game, enclosed over a box of weights."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import TINY, Interval, IntervalMatrix
from cvxssl.linear.proofs.bounds import spans
from cvxssl.model.game import LinearGame
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.solving.worst_case import sum_of_maxes
from cvxssl.utils.matrices import Matrix


class Ball(NamedTuple):
    """Coefficients within a Euclidean distance of these. With many features, that holds a score better than a box."""

    coef: np.ndarray
    radius: float


def score_change(X: Matrix, radius: float) -> np.ndarray:
    """At least radius·‖x‖₂ for each row. The last factor covers the rounding of the squares and of the root."""
    squares = IntervalMatrix(X * X) @ np.ones(X.shape[1]) + TINY
    return (Interval.of(np.sqrt(squares.high)) * radius * (1 + 1e-12)).high


def arguments(game: LinearGame, X: IntervalMatrix, box: Interval, ball: Ball | None = None) -> list[Interval]:
    """The terms' arguments over the box, or over its part that has the coefficients in the ball."""
    layout = game.layout
    row_costs = game.row_costs
    if ball is None:
        return row_costs.arguments(layout.local(X, box))
    local = layout.local(X, Interval.concatenate([Interval.of(ball.coef), box[layout.n_coef :]]))
    change = score_change(X.matrix, ball.radius)
    scores = [score + Interval(-change, change) for score in local[: row_costs.n_scores]]
    return row_costs.arguments(scores + local[row_costs.n_scores :])


def gradient(game: LinearGame, box: Interval, q: Responsibilities) -> Interval:
    """The gradient of the rows' costs at these responsibilities."""
    row_costs = game.row_costs
    total = Interval.of(np.zeros(game.layout.size))
    for span in spans(game):
        X = IntervalMatrix(game.X[span])
        by_option = [q.enclosure[o, span] for o in range(row_costs.n_options)]
        by_term = row_costs.expected_slopes(arguments(game, X, box), by_option)
        local = [part.weighted(game.weight[span]) for part in row_costs.local_gradient(by_term)]
        by_coef = [X.T @ part for part in local[: row_costs.n_scores]]
        by_biases = [local[r].sum() for r in game.layout.biased]
        total = total + Interval.concatenate(by_coef + by_biases)
    return total


def descends(
    game: LinearGame, box: Interval, ball: Ball | None, direction: np.ndarray, multipliers: np.ndarray
) -> bool:
    """Whether, throughout the box and ball, the loss falls along the direction under every admissible labeling."""
    constraints = game.layout.constraints
    if not constraints.are_kept(direction, constraints.tight(box.low, box.high)):
        return False
    step = Interval.of(direction)
    coef = slice(game.layout.n_coef)
    of_rows = sum_of_maxes(game.labelings, _rates(game, box, ball, step), multipliers, Interval)
    of_penalty = (game.penalty.atom.subgradients(box[coef]) * step[coef]).sum()
    return (of_rows + of_penalty).upper < 0


def _rates(
    game: LinearGame, box: Interval, ball: Ball | None, step: Interval
) -> Iterator[tuple[slice, list[Interval]]]:
    """Upper ends for each label's weighted derivative, block by block."""
    row_costs = game.row_costs
    for span in spans(game):
        X = IntervalMatrix(game.X[span])
        z = arguments(game, X, box, ball)
        rates = row_costs.option_rates(z, row_costs.argument_changes(game.layout.local(X, step)))
        if row_costs.has_rival_options:  # An option that is surely not its label's largest does not count.
            costs = row_costs.option_costs(z)
            label_costs = row_costs.by_label(costs)
            for option, label in enumerate(row_costs.option_label):
                is_beaten = costs[option].high < label_costs[label].low
                rates[option] = rates[option].where(~is_beaten, -1e300)
        yield span, [rate.weighted(game.weight[span]) for rate in row_costs.by_label(rates)]
