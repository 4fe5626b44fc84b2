"""Consistency of a pairwise surrogate on a graph of preference weights."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import combinations, pairwise, permutations
from typing import Any

import numpy as np

from cvxssl.arithmetic.rational import rational
from cvxssl.arithmetic.summands import Vector, difference
from cvxssl.consistency.analysis import Analysis, analysis_of
from cvxssl.consistency.numbers import meant_array
from cvxssl.consistency.risk import Minimizers, Risk, atom_of
from cvxssl.errors import InputError
from cvxssl.model.losses import get_loss

MAX_ITEMS = 7


def analyze_ranking(preferences: Any, *, loss: Any = None) -> Analysis:
    """The minimisers of Σ w_ab·φ(f_a − f_b), the orders that they give, and the regret in pairwise disagreement.

    The disagreement of an order is the sum of w_ab over the pairs in which it puts b before a. It is in the units of
    the weights, which need not sum to 1.

    Parameters
    ----------
    preferences : ``{(a, b): weight}`` for "a is better than b", or a square matrix of w_ab, for at most 7 items.
        Scores are listed in the order in which the items first appear.
    loss : a name or a ``PiecewiseLoss``; None is quadratic
    """
    items, weights = _graph(preferences)
    phi, risk = get_loss("quadratic" if loss is None else loss), Risk([0] * len(items))
    for a, b in permutations(range(len(items)), 2):
        risk.add(rational(weights[a, b]), atom_of(phi), difference(a, b))
    risk.centre(len(items))
    minimizers = risk.minimizers()
    points = {tuple(items[a] for a in order): point for order, point in _orders(minimizers, ())}
    risks = {
        tuple(items[a] for a in order): sum((weights[b, a] for a, b in combinations(order, 2)), Fraction(0))
        for order in permutations(range(len(items)))
    }
    setting = f"pairwise surrogate, {phi.name} loss, items {', '.join(map(str, items))}; target pairwise disagreement"
    return analysis_of(minimizers, points, risks, setting)


def _orders(minimizers: Minimizers, top: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], Vector]]:
    """Every order that starts with ``top`` and that some minimiser allows, with that minimiser."""
    rest = [item for item in range(minimizers.size) if item not in top]
    for item in rest:
        start, below = (*top, item), [other for other in rest if other != item]
        point = minimizers.within([difference(a, b) for a, b in (*pairwise(start), *((item, b) for b in below))])
        if point is not None:
            yield from _orders(minimizers, start) if len(below) > 1 else [((*start, *below), point)]


def _graph(preferences: Any) -> tuple[list[Any], np.ndarray]:
    """The items, and the matrix of weights in Fractions."""
    if isinstance(preferences, Mapping):
        for pair in preferences:
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise InputError(f"A preference is a pair (better, worse), not {pair!r}.")
        items = list(dict.fromkeys(item for pair in preferences for item in pair))
        _check_size(len(items))
        preferences = [[preferences.get((a, b), 0) for b in items] for a in items]
    else:
        items = []
    weights = meant_array(preferences, "The preference weights")
    if weights.ndim != 2 or weights.shape[0] != weights.shape[1]:
        raise InputError(f"Preferences are {{(a, b): weight}} or a square matrix, not of the shape {weights.shape}.")
    _check_size(len(weights))
    if (weights < 0).any() or not weights.any() or weights.diagonal().any():
        raise InputError("Preference weights must be zero or more, not all zero, and between different items.")
    return items or list(range(len(weights))), weights


def _check_size(n_items: int) -> None:
    if not 2 <= n_items <= MAX_ITEMS:
        raise InputError(f"There are {n_items} items. Every order is tried, so there must be 2 to {MAX_ITEMS}.")
