"""Which class some scores predict, as its position among the classes. A tie goes to the earlier class.

Each rule takes the scores, (n,) or (n, n_scores), the thresholds if the model has any, and the number of classes.
"""

from collections.abc import Callable

import numpy as np

PredictionRule = Callable[[np.ndarray, np.ndarray | None, int], np.ndarray]


def by_sign(scores: np.ndarray, thresholds: np.ndarray | None, n_classes: int) -> np.ndarray:
    return (scores > 0).astype(int)


def by_largest(scores: np.ndarray, thresholds: np.ndarray | None, n_classes: int) -> np.ndarray:
    return scores.argmax(1)


def by_wins(scores: np.ndarray, thresholds: np.ndarray | None, n_classes: int) -> np.ndarray:
    return wins(scores, n_classes).argmax(1)


def by_thresholds(scores: np.ndarray, thresholds: np.ndarray | None, n_classes: int) -> np.ndarray:
    assert thresholds is not None
    return (scores[:, None] > thresholds).sum(1)


def by_rounding(scores: np.ndarray, thresholds: np.ndarray | None, n_classes: int) -> np.ndarray:
    return by_thresholds(scores, rounding_thresholds(n_classes), n_classes)


def wins(scores: np.ndarray, n_classes: int) -> np.ndarray:
    """How many of its pairs each class wins, (n, K). The score of the pair j < k is at least 0 where j wins."""
    first, second = np.triu_indices(n_classes, 1)
    one_hot = np.eye(n_classes)
    first_wins = scores.reshape(len(scores), len(first)) >= 0
    return first_wins @ one_hot[first] + ~first_wins @ one_hot[second]


def rounding_thresholds(n_classes: int) -> np.ndarray:
    """1.5, 2.5, ..., by which a score is rounded into 1, ..., K."""
    return np.arange(1, n_classes) + 0.5
