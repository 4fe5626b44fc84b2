"""The protocol's splits: repeated cross-validation, in which most training rows lose their labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from cvxssl.errors import InputError
from cvxssl.learn.checks import as_count
from cvxssl.utils.matrices import Matrix

MAX_SPLITS = 100_000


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
        cls, X: Matrix, y: np.ndarray, *, n_labeled: Any, n_unlabeled: Any, repeats: Any, folds: Any, seed: Any
    ) -> "Protocol":
        """Check the settings against the data; ``y`` holds positions among the classes."""
        repeats, folds = as_count(repeats, "repeats"), as_count(folds, "folds", 2)
        seed = as_count(seed, "seed", 0)
        if folds > len(y):
            raise InputError(f"There are {len(y)} labeled rows, too few for {folds} folds.")
        if repeats * folds > MAX_SPLITS:
            raise InputError(
                f"{repeats:,} repeats of {folds:,} folds are more than the limit of {MAX_SPLITS:,} splits."
            )
        n_classes, n_training = int(y.max()) + 1, len(y) - -(-len(y) // folds)
        wanted = max(_varying_columns(X) + 5, 20, n_classes) if n_labeled is None else as_count(n_labeled, "n_labeled")
        if wanted < n_classes:
            raise InputError(f"n_labeled is {wanted}, but each of the {n_classes} classes needs a labeled row.")
        if wanted >= n_training:
            origin = " (features + 5, and at least 20)" if n_labeled is None else ""
            raise InputError(
                f"A split has {n_training} training rows, so labeling {wanted}{origin} leaves none unlabeled. "
                "Label fewer, with n_labeled or --n-labeled."
            )
        return cls(wanted, _sizes(n_unlabeled, n_training - wanted), repeats, folds, seed)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return ((repeat, fold) for repeat in range(self.repeats) for fold in range(self.folds))

    def __len__(self) -> int:
        return self.repeats * self.folds

    def rows(self, y: np.ndarray, repeat: int, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The training rows, of which the first ``n_labeled`` hold every class, and the held-out rows."""
        shuffled = self._generator(repeat, 0).permutation(len(y))
        # Dealing the rows out class by class leaves every class of two or more rows in every training set.
        held_out = shuffled[np.argsort(y[shuffled], kind="stable")][fold :: self.folds]
        training = self._generator(repeat, 1, fold).permutation(np.setdiff1d(shuffled, held_out))
        firsts = np.unique(y[training], return_index=True)[1]
        return np.append(training[firsts], np.delete(training, firsts)), held_out

    def random_state(self, repeat: int, fold: int) -> int:
        """A seed for the estimators that have none."""
        return int(self._generator(repeat, 2, fold).integers(2**31))

    def _generator(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))


def counts(value: Any, name: str, least: int) -> list[int]:
    """One number or several, rising."""
    several = np.iterable(value) and not isinstance(value, str)
    if not (found := sorted({as_count(each, name, least) for each in (value if several else [value])})):
        raise InputError(f"{name} is empty. Give a number, or several.")
    return found


def _varying_columns(X: Matrix) -> int:
    spread = X.max(axis=0) != X.min(axis=0)
    return int(spread.nnz if sparse.issparse(spread) else spread.sum())


def _sizes(n_unlabeled: Any, available: int) -> tuple[int, ...]:
    if n_unlabeled is None:
        return (available,)
    if isinstance(n_unlabeled, str) and n_unlabeled == "curve":
        return (*(2**k for k in range(1, (available - 1).bit_length())), available)
    sizes = counts(n_unlabeled, "n_unlabeled", 0)
    if sizes[-1] > available:
        raise InputError(f"n_unlabeled asks for {sizes[-1]:,} rows, but a split has only {available:,} to spare.")
    return tuple(sizes)
