"""Cross-validation for partly labeled rows."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from cvxssl.errors import InputError
from cvxssl.learn.checks import as_count
from cvxssl.learn.labels import label_codes
from cvxssl.tables.codes import LabelCodes
from cvxssl.tables.labels import LabelRule, named_marker
from cvxssl.tables.messages import MARKER_ONLY
from cvxssl.utils.arguments import as_flag


class LabeledKFold(BaseCrossValidator):
    """Stratified folds that test on labeled rows only, and keep the unlabeled rows in every training fold.

    Each labeled row is tested once, so scorers never see a marker, and knowledge about all unlabeled rows stays true.
    With ``groups``, no group lies on both sides: a training fold also lacks the unlabeled rows of the tested groups.

    Parameters
    ----------
    n_splits : the number of folds, from 2 to the number of labeled rows
    shuffle, random_state : as in ``StratifiedKFold``
    unlabeled : the marker of an unlabeled row, beside the missing values. Give it the estimator's.
    """

    __metadata_request__split: ClassVar = {"groups": True}  # for scikit-learn's metadata routing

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
        rule = LabelRule(MARKER_ONLY, named_marker(self.unlabeled))
        column = label_codes(y)
        kept = rule.labeled(column)
        labels = kept.values
        codes = kept.codes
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
        if groups is None:
            folds = np.full(n_rows, -1)
            folds[labeled] = self._folds(codes[labeled])
        else:
            folds = self._group_folds(codes, _group_codes(groups, n_rows))
            for fold in range(self.n_splits):
                _require_same_reading(rule, column, labeled, folds != fold)
        held_out = (folds == fold for fold in range(self.n_splits))
        return ((np.flatnonzero(~rows), np.flatnonzero(rows & labeled)) for rows in held_out)

    def _group_folds(self, codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Each row's fold, or −1 if its group has no labeled row.

        From the largest down, each group joins the fold where it adds least to Σ (a fold's share of a class)².
        ``StratifiedGroupKFold`` refuses few labels, and can leave a fold empty.
        """
        labeled = codes >= 0
        counts = np.zeros((groups.max() + 1, codes.max() + 1))
        np.add.at(counts, (groups[labeled], codes[labeled]), 1)
        tested = np.flatnonzero(counts.any(1))
        if len(tested) < self.n_splits:
            raise InputError(f"n_splits={self.n_splits} is more than the {len(tested)} group(s) with a labeled row.")
        if self.shuffle:
            tested = check_random_state(self.random_state).permutation(tested)
        shares = counts / counts.sum(0)
        taken = np.zeros((self.n_splits, counts.shape[1]))
        folds = np.full(len(counts), -1)
        for group in tested[np.argsort(-counts[tested].sum(1), kind="stable")]:
            folds[group] = np.lexsort((taken.sum(1), taken @ shares[group]))[0]  # of equals, the smallest fold
            taken[folds[group]] += shares[group]
        for fold in range(self.n_splits):
            if np.count_nonzero(counts[folds != fold].sum(0)) < 2:
                raise InputError("With whole groups, a training fold has only one class. Label rows of more groups.")
        return folds[groups]

    def _folds(self, codes: np.ndarray) -> np.ndarray:
        """Deal the folds out, class by class.

        These are ``StratifiedKFold``'s, but that refuses or warns of small classes, which are common here.
        """
        random = check_random_state(self.random_state)
        folds = np.empty_like(codes)
        n_dealt = 0
        for code in dict.fromkeys(codes.tolist()):
            rows = np.flatnonzero(codes == code)
            dealt = np.sort((n_dealt + np.arange(len(rows))) % self.n_splits)
            if self.shuffle:
                random.shuffle(dealt)
            folds[rows] = dealt
            n_dealt += len(rows)
        return folds


def _require_same_reading(rule: LabelRule, column: LabelCodes, labeled: np.ndarray, training: np.ndarray) -> None:
    """The estimator reads a training fold anew. Without the unlabeled rows, it could take a class for their marker."""
    fold = LabelCodes(column.values, column.codes[training])
    fold = fold.keeping(list(fold.counts > 0))
    if not np.array_equal(rule.labeled(fold).codes >= 0, labeled[training]):
        raise InputError("A training fold's labels have two readings. Pass unlabeled=, here and to the estimator.")


def _group_codes(groups: Any, n_rows: int) -> np.ndarray:
    codes = LabelCodes.of(groups, "groups").codes
    if len(codes) != n_rows:
        raise InputError(f"X has {n_rows} rows, but groups has {len(codes)} entries. Unlabeled rows need one too.")
    if (codes < 0).any():
        raise InputError(f"groups is missing at row {np.argmax(codes < 0)}. Every row needs a group.")
    return codes
