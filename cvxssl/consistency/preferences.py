"""Consistency of a pairwise surrogate on a graph of preference weights."""

from collections.abc import Hashable, Iterator, Mapping
from fractions import Fraction
from itertools import combinations, pairwise, permutations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cvxssl.arithmetic.rational import rational
from cvxssl.arithmetic.summands import Vector, difference
from cvxssl.consistency.analysis import Analysis, analysis_of
from cvxssl.consistency.minimizers import Minimizers
from cvxssl.consistency.numbers import meant_array
from cvxssl.consistency.risk import ConditionalRisk, built_in_atom
from cvxssl.errors import InputError
from cvxssl.expressions.loss import get_loss
from cvxssl.model.losses import Loss

MAX_ITEMS = 7

#: A weight for each pair (better, worse) of any items, or a square matrix of them.
Preferences = Mapping[tuple[Any, Any], float | Fraction] | ArrayLike
#: Positions of items, best first.
Order = tuple[int, ...]


def analyze_ranking(preferences: Preferences, *, loss: str | Loss | None = None) -> Analysis[tuple[Hashable, ...]]:
    """The minimisers of Σ w_ab·φ(f_a − f_b), the orders that they give, and the regret in pairwise disagreement.

    The disagreement of an order is the sum of w_ab over the pairs in which it puts b before a. It is in the units of
    the weights, which need not sum to 1.

    Parameters
    ----------
    preferences : ``{(a, b): weight}`` for "a is better than b", or a square matrix of w_ab, for at most 7 items.
        Scores are listed in the order in which the items first appear.
    loss : a name or a ``PiecewiseLoss``; None is quadratic

    Examples
    --------
    >>> answer = cvxssl.consistency.analyze_ranking({(1, 2): 2, (2, 3): 4, (3, 2): 3, (1, 3): 9, (3, 1): 6})
    >>> answer.predictions, answer.bayes
    (((1, 3, 2),), ((1, 2, 3),))
    """
    items, weights = _items_and_weights(preferences)
    phi = get_loss("quadratic" if loss is None else loss)
    risk = ConditionalRisk(start=[0] * len(items))
    for a, b in permutations(range(len(items)), 2):
        risk.add(rational(weights[a, b]), built_in_atom(phi), difference(a, b))
    risk.centre(len(items))
    minimizers = risk.minimizers()

    def named(order: Order) -> tuple[Hashable, ...]:
        return tuple(items[a] for a in order)

    points = {named(order): point for order, point in _orders(minimizers, top=())}
    risks = {named(order): _disagreement(weights, order) for order in permutations(range(len(items)))}
    setting = f"pairwise surrogate, {phi.name} loss, items {', '.join(map(str, items))}; target pairwise disagreement"
    return analysis_of(minimizers, points, risks, setting)


def _disagreement(weights: np.ndarray, order: Order) -> Fraction:
    return sum((weights[later, earlier] for earlier, later in combinations(order, 2)), Fraction(0))


def _orders(minimizers: Minimizers, top: Order) -> Iterator[tuple[Order, Vector]]:
    """Every order that starts with ``top`` and that some minimiser allows, with that minimiser."""
    rest = [item for item in range(minimizers.size) if item not in top]
    for item in rest:
        start = (*top, item)
        below = [other for other in rest if other != item]
        region = [difference(better, worse) for better, worse in pairwise(start)]
        region += [difference(item, other) for other in below]
        point = minimizers.within(region)
        if point is None:
            continue
        if len(below) > 1:
            yield from _orders(minimizers, start)
        else:
            yield (*start, *below), point


def _items_and_weights(preferences: Preferences) -> tuple[list[Hashable], np.ndarray]:
    """The items, and the matrix of weights in Fractions."""
    if not isinstance(preferences, Mapping):
        weights = _checked_weights(preferences)
        return list(range(len(weights))), weights
    for pair in preferences:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InputError(f"A preference is a pair (better, worse), not {pair!r}.")
    items = list(dict.fromkeys(item for pair in preferences for item in pair))
    _check_size(len(items))
    matrix = [[preferences.get((a, b), 0) for b in items] for a in items]
    return items, _checked_weights(matrix)


def _checked_weights(matrix: object) -> np.ndarray:
    weights = meant_array(matrix, "The preference weights")
    if weights.ndim != 2 or weights.shape[0] != weights.shape[1]:
        raise InputError(f"Preferences are {{(a, b): weight}} or a square matrix, not of the shape {weights.shape}.")
    _check_size(len(weights))
    if (weights < 0).any() or not weights.any() or weights.diagonal().any():
        raise InputError("Preference weights must be zero or more, not all zero, and between different items.")
    return weights


def _check_size(n_items: int) -> None:
    if not 2 <= n_items <= MAX_ITEMS:
        raise InputError(f"There are {n_items} items. Every order is tried, so there must be 2 to {MAX_ITEMS}.")
