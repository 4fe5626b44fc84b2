"""Gradients and directional derivatives of the game, enclosed over a box of weights."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import TINY, Interval, IntervalMatrix
from cvxssl.linear.proofs.bounds import spans
from cvxssl.model.game import LinearGame
from cvxssl.model.row_costs import combine, largest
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
    layout, row_costs = game.layout, game.row_costs
    if ball is None:
        return row_costs.arguments(layout.local(X, box))
    local = layout.local(X, Interval.concatenate([Interval.of(ball.coef), box[layout.n_coef :]]))
    change = score_change(X.matrix, ball.radius)
    scores = [score + Interval(-change, change) for score in local[: row_costs.n_scores]]
    return row_costs.arguments(scores + local[row_costs.n_scores :])


def gradient(game: LinearGame, box: Interval, q: Responsibilities) -> Interval:
    """The gradient of the rows' costs at these responsibilities."""
    layout, row_costs, total = game.layout, game.row_costs, Interval.of(np.zeros(game.layout.size))
    for span in spans(game):
        X = IntervalMatrix(game.X[span])
        z, each = arguments(game, X, box), [q.enclosure[o, span] for o in range(row_costs.n_options)]
        pulls = row_costs.expected_slopes(z, each)
        local = [combine(column, pulls).weighted(game.weight[span]) for column in row_costs.directions.T]
        parts = [X.T @ part for part in local[: row_costs.n_scores]] + [local[r].sum() for r in layout.biased]
        total = total + Interval.concatenate(parts)
    return total


def descends(
    game: LinearGame, box: Interval, ball: Ball | None, direction: np.ndarray, multipliers: np.ndarray
) -> bool:
    """Whether, throughout the box and ball, the loss falls along the direction under every admissible labeling."""
    layout, step = game.layout, Interval.of(direction)
    if not layout.constraints.are_kept(direction, layout.constraints.tight(box.low, box.high)):
        return False
    rows = sum_of_maxes(game.labelings, _rates(game, box, ball, step), multipliers, Interval)
    return (rows + (game.penalty.atom.subgradients(box[: layout.n_coef]) * step[: layout.n_coef]).sum()).upper < 0


def _rates(
    game: LinearGame, box: Interval, ball: Ball | None, step: Interval
) -> Iterator[tuple[slice, list[Interval]]]:
    """Upper ends for each label's weighted derivative, block by block."""
    row_costs = game.row_costs
    for span in spans(game):
        X = IntervalMatrix(game.X[span])
        z, change = arguments(game, X, box, ball), row_costs.arguments(game.layout.local(X, step), linear=True)
        rates = row_costs.option_rates(z, change)
        if row_costs.n_options > row_costs.n_classes:  # an option that is surely not its label's largest does not count
            costs = row_costs.option_costs(z)
            floors = [largest([costs[o] for o in options]).low for options in row_costs.options_of]
            beaten = [cost.high < floors[label] for cost, label in zip(costs, row_costs.option_label, strict=True)]
            rates = [rate.where(~out, -1e300) for rate, out in zip(rates, beaten, strict=True)]
        yield span, [rate.weighted(game.weight[span]) for rate in row_costs.by_label(rates)]
