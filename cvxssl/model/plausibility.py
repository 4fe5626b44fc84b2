"""Whether the labeled rows speak against the stated knowledge."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from cvxssl.model.game import LinearGame
from cvxssl.model.knowledge import Fact

_LEVEL = 0.05


def doubts(facts: Sequence[Fact], game: LinearGame) -> Iterator[str]:
    """A sentence for each count over all unlabeled rows that the labeled rows reject."""
    labels = game.labels[: game.n_labeled][game.weight[: game.n_labeled] > 0]
    for fact in facts if len(labels) and game.n_unlabeled else ():
        record = fact.record
        if record["kind"] != "count" or not (record["rows"] is None or len(record["rows"]) == game.n_unlabeled):
            continue
        found = int(np.count_nonzero(labels == record["label"]))
        if (p := p_value(found, len(labels), record["low"], record["high"], game.n_unlabeled)) <= _LEVEL:
            yield (
                f"The labeled rows contradict the knowledge that {fact.words}: {found} of their {len(labels)} have it "
                f"(Fisher's exact test, p = {p:.2g}). This matters only if they were drawn like the unlabeled rows. If "
                "so, check the label and the numbers, as false knowledge can do much harm."
            )


def p_value(found: int, n_labeled: int, low: int, high: int, n_unlabeled: int) -> float:
    """Fisher's exact test, as twice the smaller tail, for the count from low to high that fits the labeled rows best.

    If all rows were drawn alike, the labeled ones are a random subset, and ``found`` is hypergeometric.
    """
    n_rows, hypergeom = n_labeled + n_unlabeled, scipy.stats.hypergeom
    too_few = hypergeom.cdf(found, n_rows, found + low, n_labeled)
    too_many = hypergeom.sf(found - 1, n_rows, found + high, n_labeled)
    return min(1.0, 2 * float(min(too_few, too_many)))
