"""Cross-validation for partly labeled rows."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from cvxssl.errors import InputError
from cvxssl.learn.checks import as_count
from cvxssl.learn.labels import label_codes
from cvxssl.tables.codes import LabelCodes
from cvxssl.tables.inputs import TableLike
from cvxssl.tables.labels import LabelRule, named_marker
from cvxssl.tables.messages import MARKER_ONLY
from cvxssl.utils.arguments import as_flag

_NO_FOLD = -1


class LabeledKFold(BaseCrossValidator):
    """Stratified folds that test on labeled rows only, and keep the unlabeled rows in every training fold.

    Each labeled row is tested once, so scorers never see a marker, and knowledge about all unlabeled rows stays true.
    With ``groups``, no group lies on both sides: a training fold also lacks the unlabeled rows of the tested groups.

    Parameters
    ----------
    n_splits : the number of folds, from 2 to the number of labeled rows
    shuffle, random_state : as in ``StratifiedKFold``
    unlabeled : the marker of an unlabeled row, beside the missing values. Give it the estimator's.

    Examples
    --------
    >>> y = ["a", "a", "b", "b", None]
    >>> for train, test in cvxssl.LabeledKFold(2).split(np.zeros((5, 1)), y):
    ...     print(train, test)
    [1 3 4] [0 2]
    [0 2 4] [1 3]
    """

    __metadata_request__split: ClassVar = {"groups": True}  # for scikit-learn's metadata routing

    def __init__(
        self,
        n_splits: int = 5,
        *,
        shuffle: bool = False,
        random_state: int | np.random.RandomState | None = None,
        unlabeled: object = "auto",
    ) -> None:
        self.n_splits: int = as_count(n_splits, "n_splits", 2)
        self.shuffle: bool = as_flag(shuffle, "shuffle")
        if random_state is not None and not shuffle:
            raise InputError("random_state has no effect without shuffle=True.")
        self.random_state = random_state
        self.unlabeled = unlabeled

    def get_n_splits(self, X: TableLike = None, y: object = None, groups: object = None) -> int:
        return self.n_splits

    def split(self, X: TableLike, y: object = None, groups: object = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The row numbers of each training fold and its test fold, in rising order."""
        rule = LabelRule(MARKER_ONLY, named_marker(self.unlabeled))
        column = label_codes(y)
        labels = rule.labeled(column)
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if n_rows != len(labels.codes):
            raise InputError(f"X has {n_rows} rows, but y has {len(labels.codes)} entries.")
        self._require_enough(labels)

        labeled = labels.codes >= 0
        if groups is None:
            folds = np.full(n_rows, _NO_FOLD)
            folds[labeled] = self._row_folds(labels.codes[labeled])
        else:
            folds = self._group_folds(labels.codes, _group_codes(groups, n_rows))
            for fold in range(self.n_splits):
                _require_same_reading(rule, column, labeled, folds != fold)
        # This method is no generator itself, so that bad input is an error at the call.
        return (_train_and_test(folds == fold, labeled) for fold in range(self.n_splits))

    def _require_enough(self, labels: LabelCodes) -> None:
        counts = labels.counts
        if counts.sum() < self.n_splits:
            raise InputError(f"n_splits={self.n_splits} is more than the {counts.sum()} labeled rows.")
        # With one class left beside the marker −1, an estimator would take the marker for the second class.
        if len(counts) < 2 or (len(counts) == 2 and counts.min() < 2):
            found = ", ".join(f"{count} of {label!r}" for label, count in zip(labels.values, counts, strict=True))
            raise InputError(f"A training fold would have only one class: the labeled rows are {found}.")

    def _group_folds(self, codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Each row's fold, or −1 if its group has no labeled row.

        From the largest down, each group joins the fold where it adds least to Σ (a fold's share of a class)².
        ``StratifiedGroupKFold`` refuses few labels, and can leave a fold empty.
        """
        labeled = codes >= 0
        counts = np.zeros((groups.max() + 1, codes.max() + 1))  # (groups, classes)
        np.add.at(counts, (groups[labeled], codes[labeled]), 1)
        tested = np.flatnonzero(counts.any(1))
        if len(tested) < self.n_splits:
            raise InputError(f"n_splits={self.n_splits} is more than the {len(tested)} group(s) with a labeled row.")
        if self.shuffle:
            tested = check_random_state(self.random_state).permutation(tested)
        largest_first = tested[np.argsort(-counts[tested].sum(1), kind="stable")]

        group_shares = counts / counts.sum(0)
        fold_shares = np.zeros((self.n_splits, counts.shape[1]))
        folds = np.full(len(counts), _NO_FOLD)
        for group in largest_first:
            growth = fold_shares @ group_shares[group]
            best = np.lexsort((fold_shares.sum(1), growth))[0]  # of equals, the smallest fold
            folds[group] = best
            fold_shares[best] += group_shares[group]

        for fold in range(self.n_splits):
            training_counts = counts[folds != fold].sum(0)
            if np.count_nonzero(training_counts) < 2:
                raise InputError("With whole groups, a training fold has only one class. Label rows of more groups.")
        return folds[groups]

    def _row_folds(self, codes: np.ndarray) -> np.ndarray:
        """Each labeled row's fold. The folds take turns, class by class.

        These are ``StratifiedKFold``'s, but that refuses or warns of small classes, which are common here.
        """
        random = check_random_state(self.random_state)
        folds = np.empty_like(codes)
        n_assigned = 0
        for code in dict.fromkeys(codes.tolist()):  # in the order of their first rows
            rows = np.flatnonzero(codes == code)
            turns = n_assigned + np.arange(len(rows))
            class_folds = np.sort(turns % self.n_splits)
            if self.shuffle:
                random.shuffle(class_folds)
            folds[rows] = class_folds
            n_assigned += len(rows)
        return folds


def _train_and_test(is_held_out: np.ndarray, labeled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out & labeled)


def _require_same_reading(rule: LabelRule, column: LabelCodes, labeled: np.ndarray, training: np.ndarray) -> None:
    """The estimator reads a training fold anew. Without the unlabeled rows, it could take a class for their marker."""
    fold = LabelCodes(column.values, column.codes[training])
    fold = fold.keeping(list(fold.counts > 0))
    if not np.array_equal(rule.labeled(fold).codes >= 0, labeled[training]):
        raise InputError("A training fold's labels have two readings. Pass unlabeled=, here and to the estimator.")


def _group_codes(groups: object, n_rows: int) -> np.ndarray:
    codes = LabelCodes.of(groups, "groups").codes
    if len(codes) != n_rows:
        raise InputError(f"X has {n_rows} rows, but groups has {len(codes)} entries. Unlabeled rows need one too.")
    if (codes < 0).any():
        raise InputError(f"groups is missing at row {np.argmax(codes < 0)}. Every row needs a group.")
    return codes
