"""The rows of the shipped problems, from seeded generators and from scikit-learn's bundled data."""

from collections.abc import Callable

import numpy as np
from numpy.random import RandomState

#: All rows and their labels ±1.
LabeledRows = tuple[np.ndarray, np.ndarray]
#: From a generator and a number of rows. NumPy promises never to change the streams of RandomState.
Source = Callable[[RandomState, int], LabeledRows]


def gaussian(rng: RandomState, n: int, *, d: int = 10, shift: float = 3.0) -> LabeledRows:
    """Two classes of d standard normal features, of which the first has the mean ±shift."""
    y = np.resize([-1.0, 1.0], n)
    X = rng.standard_normal((n, d))
    X[:, 0] += shift * y
    return X, y


def heavy_tails(rng: RandomState, n: int) -> LabeledRows:
    """Student's t. The classes are even in the first 16 rows, and four to one after them."""
    even = np.resize([-1.0, 1.0], 16)
    uneven = np.resize([-1.0, 1.0, 1.0, 1.0, 1.0], n - 16)
    y = np.append(even, uneven)
    X = rng.standard_normal((n, 5)) / np.sqrt(rng.chisquare(3, (n, 1)) / 3)
    X[:, 0] += y
    return X, y


def badly_scaled(rng: RandomState, n: int) -> LabeledRows:
    """The column that separates the classes is the smallest, ten orders of magnitude below the largest."""
    X, y = gaussian(rng, n, d=6)
    return X * [1e-7, 1e-5, 1e-3, 1e-1, 1e1, 1e3], y


def collinear(rng: RandomState, n: int) -> LabeledRows:
    """Each column is the second one, plus a ten-thousandth of its own."""
    X, y = gaussian(rng, n, d=6)
    return X[:, 1:2] + np.array([1e-4, 0, 1e-4, 1e-4, 1e-4, 1e-4]) * X, y


def off_centre(rng: RandomState, n: int) -> LabeledRows:
    X, y = gaussian(rng, n, d=5)
    return X + 1e4, y


def grid(rng: RandomState, n: int) -> LabeledRows:
    """Few distinct values, so that duplicate rows, ties and rows on a kink are the rule."""
    X, y = gaussian(rng, n, d=3, shift=1.5)
    return np.round(X), y


def rank_deficient(rng: RandomState, n: int) -> LabeledRows:
    """A repeated column, one of zeros and one that repeats the intercept."""
    X, y = gaussian(rng, n, d=4)
    return np.column_stack([X, X[:, 0], np.zeros(n), np.ones(n)]), y


def bundled(rng: RandomState, n: int, *, name: str, positive: list[int], standardize: bool = True) -> LabeledRows:
    """A sample of ``sklearn.datasets.load_NAME``, in which the ``positive`` classes become +1."""
    from sklearn import datasets

    load = getattr(datasets, f"load_{name}")
    X, target = load(return_X_y=True)
    if standardize:
        deviations = X.std(0)
        X = (X - X.mean(0)) / np.where(deviations > 0, deviations, 1)
    y = np.where(np.isin(target, positive), 1.0, -1.0)
    chosen = rng.permutation(len(X))[:n]
    return X[chosen], y[chosen]
