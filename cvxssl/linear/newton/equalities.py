"""Inequalities of knowledge that are equalities in disguise, such as those of ``SameLabel``.

If some inequalities add up to 0 ≤ 0 for every labeling, each of them is tight, and adding the same number to all of
their multipliers changes nothing. So one can be left out, and the other multipliers may have either sign. That spares
Newton's method from finding the signs, which along a chain of pairs it would do one link at a time.
"""

import numpy as np
import scipy

from cvxssl.model.labelings import Polytope

#: With no more inequalities than this, their signs take few steps.
_FEW = 200


class ReducedKnowledge:
    """The knowledge without one inequality of each such group.

    Attributes
    ----------
    polytope : the inequalities that are kept
    is_equality : for each of them, whether its multiplier is free
    """

    def __init__(self, knowledge: Polytope, n_classes: int) -> None:
        self._size = len(knowledge)
        self._group = np.arange(self._size)
        self._is_tight = np.zeros(self._size, dtype=bool)
        if self._size > _FEW and knowledge.G.nnz:
            self._group, self._is_tight = _tight_groups(knowledge, n_classes)
        _, self._first = np.unique(self._group, return_index=True)
        self._is_kept = np.ones(self._size, dtype=bool)
        self._is_kept[self._first] = ~self._is_tight[self._first]
        self.polytope = knowledge
        if not self._is_kept.all():
            self.polytope = Polytope(knowledge.G[self._is_kept], knowledge.h[self._is_kept])
        self.is_equality = self._is_tight[self._is_kept]

    def reduced(self, multipliers: np.ndarray) -> np.ndarray:
        """Multipliers of the same effect for the inequalities that are kept."""
        shift = multipliers[self._first][self._group] * self._is_tight
        return (multipliers - shift)[self._is_kept]

    def whole(self, reduced: np.ndarray) -> np.ndarray:
        """Multipliers ν ≥ 0 for all inequalities."""
        multipliers = np.zeros(self._size)
        multipliers[self._is_kept] = reduced
        least = np.zeros(len(self._first))
        np.minimum.at(least, self._group, multipliers)
        return np.maximum(multipliers - least[self._group] * self._is_tight, 0)


def _tight_groups(knowledge: Polytope, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """A group for the inequalities on each set of rows, and for each inequality whether its group adds up to 0 ≤ 0."""
    G = knowledge.G
    n_rows = G.shape[1] // n_classes
    row_sums = scipy.sparse.kron(scipy.sparse.eye_array(n_rows), np.ones((n_classes, 1)), format="csr")
    touched = abs(G) @ row_sums > 0
    hashes = touched @ np.random.default_rng(0).integers(2**40, size=n_rows)
    _, group, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    adding = scipy.sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
    sums = adding @ G
    # A sum is the same for all labelings if, within each row, all labels have the coefficient of the first.
    of_first_label = sums[:, ::n_classes]
    varies = abs(sums - of_first_label @ row_sums.T).sum(1) > 0
    is_tight = ~varies & (of_first_label.sum(1) == adding @ knowledge.h) & (sizes > 1)
    return group, is_tight[group]
