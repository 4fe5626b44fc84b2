"""Whether the labeled rows speak against the stated knowledge."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from cvxssl.model.facts import Fact
from cvxssl.model.game import LinearGame

_SIGNIFICANCE_LEVEL = 0.05


def doubts(facts: Sequence[Fact], game: LinearGame) -> Iterator[str]:
    """A sentence for each count over all unlabeled rows that the labeled rows reject."""
    has_weight = game.weight[: game.n_labeled] > 0
    labels = game.labels[: game.n_labeled][has_weight]
    if not len(labels) or not game.n_unlabeled:
        return
    for fact in facts:
        if not _counts_all_rows(fact, game.n_unlabeled):
            continue
        found = int(np.count_nonzero(labels == fact.record["label"]))
        p = p_value(found, len(labels), fact.record["low"], fact.record["high"], game.n_unlabeled)
        if p <= _SIGNIFICANCE_LEVEL:
            yield (
                f"The labeled rows contradict the knowledge that {fact.words}: {found} of their {len(labels)} have it "
                f"(Fisher's exact test, p = {p:.2g}). This matters only if they were drawn like the unlabeled rows. If "
                "so, check the label and the numbers, as false knowledge can do much harm."
            )


def _counts_all_rows(fact: Fact, n_unlabeled: int) -> bool:
    if fact.record["kind"] != "count":
        return False
    rows = fact.record["rows"]
    return rows is None or len(rows) == n_unlabeled


def p_value(found: int, n_labeled: int, low: int, high: int, n_unlabeled: int) -> float:
    """Fisher's exact test, as twice the smaller tail, for the count from low to high that fits the labeled rows best.

    If all rows were drawn alike, the labeled ones are a random subset, and ``found`` is hypergeometric.
    """
    n_rows = n_labeled + n_unlabeled
    too_few = scipy.stats.hypergeom.cdf(found, n_rows, found + low, n_labeled)
    too_many = scipy.stats.hypergeom.sf(found - 1, n_rows, found + high, n_labeled)
    return min(1.0, 2 * float(min(too_few, too_many)))
