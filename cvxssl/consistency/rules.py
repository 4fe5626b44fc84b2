"""Each rule of prediction as closed regions, so that a tie belongs to every label that it could go to."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from cvxssl.arithmetic.rational import ONE
from cvxssl.arithmetic.summands import Vector, coordinate, difference
from cvxssl.consistency.risk import Minimizers, Region
from cvxssl.model import surrogates

#: For each rule under which it is one polyhedron: the region of the label k among n.
REGIONS: dict[Any, Callable[[int, int], Region]] = {
    surrogates._by_sign: lambda k, n: [coordinate(0, 2 * k - 1)],
    surrogates._by_largest: lambda k, n: [difference(k, j) for j in range(n) if j != k],
    surrogates._by_thresholds: lambda k, n: [difference(0, k)] * (k > 0) + [difference(k + 1, 0)] * (k < n - 1),
    surrogates._by_rounding: lambda k, n: (
        [coordinate(0, 1, -k - ONE / 2)] * (k > 0) + [coordinate(0, -1, k + 3 * ONE / 2)] * (k < n - 1)
    ),
}


def predictions(rule: Any, minimizers: Minimizers, n: int) -> dict[int, Vector]:
    """Every label that some minimiser predicts with ties broken in some way, and such a minimiser."""
    regions = (
        _winning_regions(minimizers, n) if rule is surrogates._by_wins else {k: REGIONS[rule](k, n) for k in range(n)}
    )
    return {k: point for k, region in regions.items() if (point := minimizers.within(region)) is not None}


def _winning_regions(minimizers: Minimizers, n: int) -> dict[int, Region]:
    """For each label that can have the most wins, outcomes of the duels under which it has.

    No cost ties one duel's score to another's, so their outcomes combine freely. The label takes every duel that it
    can. Each other duel needs a winner who stays within that number of wins, which is a bipartite matching.
    """
    duels = [{a: coordinate(s), b: coordinate(s, -1)} for s, (a, b) in enumerate(combinations(range(n), 2))]
    duels = [{k: form for k, form in duel.items() if minimizers.within([form]) is not None} for duel in duels]
    regions: dict[int, Region] = {}
    for k in range(n):
        won, others = [duel[k] for duel in duels if k in duel], [duel for duel in duels if k not in duel]
        may_win = np.array([[j in duel for j in range(n)] for duel in others], dtype=bool).reshape(-1, n)
        places = maximum_bipartite_matching(sparse.csr_array(np.repeat(may_win, len(won), axis=1)), "column")
        if (places >= 0).all():
            regions[k] = won + [duel[place // len(won)] for duel, place in zip(others, places.tolist(), strict=True)]
    return regions
