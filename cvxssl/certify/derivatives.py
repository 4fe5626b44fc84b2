"""Gradients and directional derivatives of the game, enclosed over a box of weights."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.certify.bounds import Judge, spans, weighted
from cvxssl.certify.shares import Shares
from cvxssl.model.game import LinearGame
from cvxssl.model.template import combine, largest


def arguments(game: LinearGame, X: IntervalMatrix, box: Interval) -> list[Interval]:
    return game.template.arguments(game.layout.local(X, box))


def slope_ranges(game: LinearGame, z: list[Interval]) -> list[Interval]:
    """Every subgradient that each term has in its interval."""
    pairs = (atom.slopes(x) for atom, x in zip(game.template.atoms, z, strict=True))
    return [left if left is right else left.hull(right) for left, right in pairs]


def gradient(game: LinearGame, box: Interval, shares: Shares) -> Interval:
    """The gradient of the rows' costs at these shares."""
    layout, template, total = game.layout, game.template, Interval.of(np.zeros(game.layout.size))
    for span in spans(game):
        X = IntervalMatrix(game.X[span])
        z, each = arguments(game, X, box), [shares.enclosure[o, span] for o in range(template.n_options)]
        pulls = [u * combine(weights, each) for u, weights in zip(slope_ranges(game, z), template.mix.T, strict=True)]
        if template.shared is not None:
            pulls = [pull + p for pull, p in zip(pulls, template.shared.gradient(z), strict=True)]
        local = [weighted(combine(column, pulls), game.weight[span]) for column in template.directions.T]
        parts = [X.T @ part for part in local[: template.n_scores]] + [local[r].sum() for r in layout.biased]
        total = total + Interval.concatenate(parts)
    return total


def penalty_slopes(game: LinearGame, box: Interval) -> Interval:
    """Every subgradient of Ω by the coefficients, in the box."""
    coef = box[: game.layout.n_coef]
    signs = Interval(np.where(coef.low > 0, 1.0, -1.0), np.where(coef.high < 0, -1.0, 1.0))
    return coef * 2 * game.penalty.l2 + signs * game.penalty.l1


def descends(game: LinearGame, box: Interval, direction: np.ndarray, multipliers: np.ndarray) -> bool:
    """Whether, throughout the box, the loss falls along the direction under every admissible labeling."""
    layout, step = game.layout, Interval.of(direction)
    if game.template.n_thresholds > 1:
        thresholds = slice(layout.size - game.template.n_thresholds, None)
        may_tie = box.low[thresholds][1:] <= box.high[thresholds][:-1]
        if (may_tie & (np.diff(direction[thresholds]) < 0)).any():
            return False
    elif not layout.admits(direction):
        return False
    rows = Judge(game, box).priced(_rates(game, box, step), multipliers)
    return (rows + (penalty_slopes(game, box) * step[: layout.n_coef]).sum()).upper < 0


def _rates(game: LinearGame, box: Interval, step: Interval) -> Iterator[tuple[slice, list[Any]]]:
    """Upper ends for each label's weighted derivative, block by block."""
    template = game.template
    for span in spans(game):
        X = IntervalMatrix(game.X[span])
        z, change = arguments(game, X, box), template.arguments(game.layout.local(X, step), linear=True)
        terms = [u * dz for u, dz in zip(slope_ranges(game, z), change, strict=True)]
        common: Any = 0
        if template.shared is not None:
            common = sum(p * dz for p, dz in zip(template.shared.gradient(z), change, strict=True))
        rates = [combine(weights, terms) + common for weights in template.mix]
        if template.n_options > template.n_classes:  # an option that is surely not its label's largest does not count
            costs = template.option_costs(z)
            floors = [largest([costs[o] for o in options]).low for options in template.options_of]
            beaten = [cost.high < floors[label] for cost, label in zip(costs, template.option_label, strict=True)]
            rates = [rate.where(~out, -1e300) for rate, out in zip(rates, beaten, strict=True)]
        yield span, [weighted(rate, game.weight[span]) for rate in template.by_label(rates)]
