"""Each rule of prediction as closed regions, so that a tie belongs to every label that it could go to."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from cvxssl.arithmetic.rational import ONE
from cvxssl.arithmetic.summands import Form, Vector, coordinate, difference
from cvxssl.consistency.minimizers import Minimizers, Region
from cvxssl.model.prediction_rules import PredictionRule, by_largest, by_rounding, by_sign, by_thresholds, by_wins


def _sign_region(k: int, n: int) -> Region:
    """f ≥ 0 for the second class, and f ≤ 0 for the first."""
    return [coordinate(0, 2 * k - 1)]


def _largest_region(k: int, n: int) -> Region:
    """f_k ≥ f_j for every j."""
    return [difference(k, j) for j in range(n) if j != k]


def _thresholds_region(k: int, n: int) -> Region:
    """θ_(k−1) ≤ f ≤ θ_k, where f is the coordinate 0 and θ_j the coordinate j + 1."""
    region = []
    if k > 0:
        region.append(difference(0, k))
    if k < n - 1:
        region.append(difference(k + 1, 0))
    return region


def _rounding_region(k: int, n: int) -> Region:
    """k + 1/2 ≤ f ≤ k + 3/2."""
    region = []
    if k > 0:
        region.append(coordinate(0, 1, -k - ONE / 2))
    if k < n - 1:
        region.append(coordinate(0, -1, k + 3 * ONE / 2))
    return region


#: For each rule under which it is one polyhedron: the region of the label k among n.
REGIONS: dict[PredictionRule, Callable[[int, int], Region]] = {
    by_sign: _sign_region,
    by_largest: _largest_region,
    by_thresholds: _thresholds_region,
    by_rounding: _rounding_region,
}


def predictions(rule: PredictionRule, minimizers: Minimizers, n: int) -> dict[int, Vector]:
    """Every label that some minimiser predicts with ties broken in some way, and such a minimiser."""
    points = {k: minimizers.within(region) for k, region in _regions(rule, minimizers, n).items()}
    return {k: point for k, point in points.items() if point is not None}


def _regions(rule: PredictionRule, minimizers: Minimizers, n: int) -> dict[int, Region]:
    if rule is by_wins:
        return _winning_regions(minimizers, n)
    return {k: REGIONS[rule](k, n) for k in range(n)}


def _winning_regions(minimizers: Minimizers, n: int) -> dict[int, Region]:
    """For each label that can have the most wins, outcomes of the pairs under which it has.

    No cost ties one pair's score to another's, so their outcomes combine freely. The label wins every pair that it
    can. Each other pair needs a winner who stays within that number of wins, which is a bipartite matching.
    """
    pairs = _possible_winners(minimizers, n)
    regions: dict[int, Region] = {}
    for k in range(n):
        won = [winners[k] for winners in pairs if k in winners]
        others = [winners for winners in pairs if k not in winners]
        may_win = np.array([[j in winners for j in range(n)] for winners in others], dtype=bool).reshape(-1, n)
        slots = np.repeat(may_win, len(won), axis=1)  # Each label has a column for each win that it may have.
        matched = maximum_bipartite_matching(sparse.csr_array(slots), "column").tolist()
        if all(slot >= 0 for slot in matched):
            regions[k] = won + [winners[slot // len(won)] for winners, slot in zip(others, matched, strict=True)]
    return regions


def _possible_winners(minimizers: Minimizers, n: int) -> list[dict[int, Form]]:
    """For each pair, the labels that win it at some minimiser, each with the form that is then not negative."""
    pairs = []
    for score, (first, second) in enumerate(combinations(range(n), 2)):
        outcomes = {first: coordinate(score), second: coordinate(score, -1)}
        pairs.append({k: form for k, form in outcomes.items() if minimizers.within([form]) is not None})
    return pairs
