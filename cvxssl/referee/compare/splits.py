"""The protocol's splits: repeated cross-validation, in which most training rows lose their labels."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

from cvxssl.errors import InputError
from cvxssl.learn.checks import as_count
from cvxssl.utils.matrices import Matrix

MAX_SPLITS = 100_000
#: By default, as in the papers, this many more rows than features keep their labels, and at least so many.
_SPARE_LABELS = 5
_LEAST_LABELS = 20
#: Each use of random numbers has a stream of its own.
_FOLD_STREAM = 0
_LABEL_STREAM = 1
_ESTIMATOR_STREAM = 2


@dataclass(frozen=True)
class Protocol:
    """``sizes`` are the numbers of unlabeled rows, rising. A split depends on the seed and its own numbers alone."""

    n_labeled: int
    sizes: tuple[int, ...]
    repeats: int
    folds: int
    seed: int

    @classmethod
    def of(
        cls,
        X: Matrix,
        y: np.ndarray,
        *,
        n_labeled: int | None,
        n_unlabeled: object,
        repeats: int,
        folds: int,
        seed: int,
    ) -> "Protocol":
        """Check the settings against the data; ``y`` holds positions among the classes."""
        repeats = as_count(repeats, "repeats")
        folds = as_count(folds, "folds", 2)
        seed = as_count(seed, "seed", 0)
        if folds > len(y):
            raise InputError(f"There are {len(y)} labeled rows, too few for {folds} folds.")
        if repeats * folds > MAX_SPLITS:
            raise InputError(
                f"{repeats:,} repeats of {folds:,} folds are more than the limit of {MAX_SPLITS:,} splits."
            )
        n_training = len(y) - math.ceil(len(y) / folds)
        n_labeled = _labeled_size(n_labeled, X, n_classes=int(y.max()) + 1, n_training=n_training)
        return cls(n_labeled, _unlabeled_sizes(n_unlabeled, n_training - n_labeled), repeats, folds, seed)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        """Each (repeat, fold)."""
        return product(range(self.repeats), range(self.folds))

    def __len__(self) -> int:
        return self.repeats * self.folds

    def rows(self, y: np.ndarray, repeat: int, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The training rows, of which the first ``n_labeled`` hold every class, and the held-out rows."""
        shuffled = self._generator(repeat, _FOLD_STREAM).permutation(len(y))
        # Dealing the rows out class by class leaves every class of two or more rows in every training set.
        by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
        held_out = by_class[fold :: self.folds]
        training = self._generator(repeat, _LABEL_STREAM, fold).permutation(np.setdiff1d(shuffled, held_out))
        _, first_of_class = np.unique(y[training], return_index=True)
        return np.append(training[first_of_class], np.delete(training, first_of_class)), held_out

    def random_state(self, repeat: int, fold: int) -> int:
        """A seed for the estimators that have none."""
        return int(self._generator(repeat, _ESTIMATOR_STREAM, fold).integers(2**31))

    def _generator(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))


def counts(value: object, name: str, least: int) -> list[int]:
    """One number or several, rising."""
    if isinstance(value, str) or not isinstance(value, Iterable) or not np.iterable(value):
        return [as_count(value, name, least)]
    found = sorted({as_count(each, name, least) for each in value})
    if not found:
        raise InputError(f"{name} is empty. Give a number, or several.")
    return found


def _labeled_size(given: int | None, X: Matrix, n_classes: int, n_training: int) -> int:
    if given is None:
        size = max(_n_varying_columns(X) + _SPARE_LABELS, _LEAST_LABELS, n_classes)
        origin = f" (features + {_SPARE_LABELS}, and at least {_LEAST_LABELS})"
    else:
        size = as_count(given, "n_labeled")
        origin = ""
    if size < n_classes:
        raise InputError(f"n_labeled is {size}, but each of the {n_classes} classes needs a labeled row.")
    if size >= n_training:
        raise InputError(
            f"A split has {n_training} training rows, so labeling {size}{origin} leaves none unlabeled. "
            "Label fewer, with n_labeled or --n-labeled."
        )
    return size


def _n_varying_columns(X: Matrix) -> int:
    varies = X.max(axis=0) != X.min(axis=0)
    if sparse.issparse(varies):
        return int(varies.nnz)
    return int(varies.sum())


def _unlabeled_sizes(n_unlabeled: object, available: int) -> tuple[int, ...]:
    if n_unlabeled is None:
        return (available,)
    if isinstance(n_unlabeled, str) and n_unlabeled == "curve":
        powers_below = [2**k for k in range(1, (available - 1).bit_length())]
        return (*powers_below, available)
    sizes = counts(n_unlabeled, "n_unlabeled", 0)
    if sizes[-1] > available:
        raise InputError(f"n_unlabeled asks for {sizes[-1]:,} rows, but a split has only {available:,} to spare.")
    return tuple(sizes)
