"""Cross-validation for partly labeled rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator, StratifiedKFold
from sklearn.utils import check_random_state

from cvxssl.errors import InputError, warn
from cvxssl.inputs import as_flag
from cvxssl.learn.checks import as_count
from cvxssl.learn.labels import entries_of
from cvxssl.tables.labels import Reader, named_marker
from cvxssl.tables.terms import MARKER_ONLY


class LabeledKFold(BaseCrossValidator):
    """Stratified folds that test on labeled rows only, and keep the unlabeled rows in every training fold.

    Each labeled row is tested once, so scorers never see a marker, and knowledge about all unlabeled rows stays true.

    Parameters
    ----------
    n_splits : the number of folds, from 2 to the number of labeled rows
    shuffle, random_state : as in ``StratifiedKFold``
    unlabeled : the marker of an unlabeled row, beside the missing values. Give it the estimator's.
    """

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = False, random_state: Any = None, unlabeled: Any = "auto"
    ) -> None:
        self.n_splits: int = as_count(n_splits, "n_splits", 2)
        self.shuffle: bool = as_flag(shuffle, "shuffle")
        if random_state is not None and not shuffle:
            raise InputError("random_state has no effect without shuffle=True.")
        self.random_state: Any = random_state
        self.unlabeled: Any = unlabeled

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The row numbers of each training fold and its test fold, in rising order."""
        if groups is not None:
            warn("LabeledKFold ignores groups.")
        reader, entries = Reader(MARKER_ONLY, named_marker(self.unlabeled), expects_unlabeled=False), entries_of(y)
        marker = reader.marker(entries)
        reader.warn_of_doubts(entries, marker)
        kept = entries.without(marker)
        labels, codes = kept.values, kept.codes
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if n_rows != len(codes):
            raise InputError(f"X has {n_rows} rows, but y has {len(codes)} entries.")
        labeled = codes >= 0
        if labeled.sum() < self.n_splits:
            raise InputError(f"n_splits={self.n_splits} is more than the {labeled.sum()} labeled rows.")
        counts = np.bincount(codes[labeled])
        # With one class left beside the marker −1, an estimator would take the marker for the second class.
        if len(counts) < 2 or (len(counts) == 2 and counts.min() < 2):
            found = ", ".join(f"{count} of {label!r}" for label, count in zip(labels, counts, strict=True))
            raise InputError(f"A training fold would have only one class: the labeled rows are {found}.")
        folds = np.full(n_rows, -1)
        folds[labeled] = self._folds(codes[labeled])
        return ((np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(self.n_splits))

    def _folds(self, codes: np.ndarray) -> np.ndarray:
        folds = np.empty_like(codes)
        if np.bincount(codes).max() >= self.n_splits:
            stratified = StratifiedKFold(self.n_splits, shuffle=self.shuffle, random_state=self.random_state)
            for fold, (_, test) in enumerate(stratified.split(codes, codes)):
                folds[test] = fold
            return folds
        # StratifiedKFold refuses so few labels, which are common here. Deal them out, class by class.
        within = (
            check_random_state(self.random_state).permutation(len(codes)) if self.shuffle else np.arange(len(codes))
        )
        folds[np.lexsort((within, codes))] = np.arange(len(codes)) % self.n_splits
        return folds
