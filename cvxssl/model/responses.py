"""A model's scores as scikit-learn wants them: one for each class, and probabilities where the surrogate has them.

Both are read off the structure of the surrogate's costs, so a new surrogate needs no entry here.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Protocol

import numpy as np
import scipy

from cvxssl.model.losses import Loss, log_odds_factor
from cvxssl.model.prediction_rules import by_wins, rounding_thresholds, wins
from cvxssl.model.surrogates import SURROGATES, Surrogate, get_surrogate


class ScoringModel(Protocol):
    """What is read here of a ``LinearModel``, which is built on this module."""

    @property
    def coef(self) -> np.ndarray: ...

    @property
    def thresholds(self) -> np.ndarray | None: ...

    @property
    def classes(self) -> np.ndarray: ...

    @property
    def surrogate(self) -> str: ...


#: From a model and its scores to the probabilities (n, K).
Link = Callable[[ScoringModel, np.ndarray], np.ndarray]


def class_scores(model: ScoringModel, scores: np.ndarray) -> np.ndarray:
    """(n, K) scores whose first largest is the model's prediction."""
    surrogate = get_surrogate(model.surrogate)
    n_classes = len(model.classes)
    if surrogate.is_ordinal:  # Level k has the score Σ_{j<k} (f − θ_j).
        steps = np.column_stack([np.zeros(len(scores)), _past_thresholds(model, scores)])
        return np.cumsum(steps, axis=1)
    if scores.ndim == 1:  # The class of a positive score has that score, and the other has 0.
        positive_class = surrogate.predict(np.ones(1), None, n_classes)
        return np.outer(scores, np.arange(2) == positive_class)
    if _scores_pairs(surrogate):
        return wins(scores, n_classes)
    return scores


def reordered_scores(model: ScoringModel, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(places, signs): if the classes were listed as ``classes[order]``, the scores would be signs·scores[places].

    A score of ordered levels rises with the level, however those are listed.
    """
    surrogate = get_surrogate(model.surrogate)
    if surrogate.is_ordinal:
        return np.array([0]), np.array([1.0])
    if model.coef.ndim > 1 and not _scores_pairs(surrogate):
        return order, np.ones(len(order))
    # Each score is that of a pair of classes, and changes its sign if they change places.
    pairs = np.triu_indices(len(order), 1)
    place = np.zeros((len(order), len(order)), dtype=int)
    place[pairs] = np.arange(len(pairs[0]))
    first = order[pairs[0]]
    second = order[pairs[1]]
    return (place + place.T)[first, second], np.where(first < second, 1.0, -1.0)


def score_names(model: ScoringModel) -> list[str]:
    """A heading for each of the model's scores. That of a pair of classes is positive for the first."""
    classes = model.classes.tolist()
    if _scores_pairs(get_surrogate(model.surrogate)):
        return [f"score_{first}_vs_{second}" for first, second in combinations(classes, 2)]
    if model.coef.ndim == 1:
        return ["score"]
    return [f"score_{label}" for label in classes]


def log_odds_of(surrogate: Surrogate, loss: Loss | None) -> float | None:
    """The factor that turns the loss's best score into log-odds, if it has one. A user's costs change the odds."""
    if loss is None or surrogate not in SURROGATES.values():
        return None
    return log_odds_factor(loss)


def probability_link(surrogate: Surrogate, log_odds: float | None, n_classes: int) -> Link | None:
    """The map from scores to the distribution for which they minimise the expected cost, if there is one.

    Where some labels cost φ(z) and others φ(−z), the best z of a loss with log-odds is the log of the odds between
    the two groups, over the loss's factor.
    """
    _, n_thresholds = surrogate.shape(n_classes)
    if surrogate.form.couples_terms:  # the multinomial model
        return partial(_softmax, 1.0)
    if not surrogate.takes_loss:
        if n_thresholds:  # the cumulative link
            return partial(_between_thresholds, 1.0)
        return None
    if log_odds is None:
        return None
    groups = _opposed_groups(surrogate, n_classes)
    if groups is None:
        return None
    if all(len(group) == n_classes for group in groups):
        if surrogate.is_ordinal:
            return partial(_between_thresholds, log_odds)
        if len(groups) == 1:
            return partial(_softmax, log_odds)
        return partial(_against_rest, log_odds)
    if all(len(group) == 2 for group in groups) and not _scores_pairs(surrogate):
        return partial(_softmax, log_odds)
    return None


def _scores_pairs(surrogate: Surrogate) -> bool:
    """Whether there is a score for each pair of classes."""
    return surrogate.predict is by_wins


def _opposed_groups(surrogate: Surrogate, n_classes: int) -> list[set[int]] | None:
    """For each z, the labels whose cost has φ(z) or φ(−z); None unless every cost is a plain sum of such terms."""
    labels_with: dict[tuple[int, ...], set[int]] = defaultdict(set)
    for label in range(n_classes):
        options = surrogate.options(None, label, n_classes)
        if len(options) > 1:
            return None
        for weight, term in options[0]:
            if weight not in (0, 1):
                return None
            if weight:
                labels_with[term.direction].add(label)
    groups = []
    for direction, labels in labels_with.items():
        opposite = tuple(-entry for entry in direction)
        if opposite not in labels_with:
            return None
        if direction > opposite:  # each pair once
            groups.append(labels | labels_with[opposite])
    return groups


def _past_thresholds(model: ScoringModel, scores: np.ndarray) -> np.ndarray:
    """f − θ_j, (n, K − 1). A model without thresholds rounds its score into 1, ..., K."""
    if model.thresholds is None:
        return scores[:, None] - rounding_thresholds(len(model.classes))
    return scores[:, None] - model.thresholds


def _softmax(factor: float, model: ScoringModel, scores: np.ndarray) -> np.ndarray:
    return scipy.special.softmax(factor * class_scores(model, scores), axis=1)


def _against_rest(factor: float, model: ScoringModel, scores: np.ndarray) -> np.ndarray:
    """Each class's probability σ(factor·f_k) against the rest, normalised."""
    return scipy.special.softmax(scipy.special.log_expit(factor * scores), axis=1)


def _between_thresholds(factor: float, model: ScoringModel, scores: np.ndarray) -> np.ndarray:
    """σ(a) − σ(b), where a and b are factor·(f − θ) for the thresholds below and above a level.

    It is computed as σ(a)·σ(−b)·(1 − e^(b − a)), which keeps small probabilities accurate.
    """
    past = np.pad(factor * _past_thresholds(model, scores), ((0, 0), (1, 1)), constant_values=(np.inf, -np.inf))
    a = past[:, :-1]
    b = past[:, 1:]
    return scipy.special.expit(a) * scipy.special.expit(-b) * np.abs(np.expm1(b - a))
