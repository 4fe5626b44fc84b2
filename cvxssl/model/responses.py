"""A model's scores as scikit-learn wants them: one for each class, and probabilities where the surrogate has them.

Both are read off the structure of the surrogate's costs, so a new surrogate needs no entry here.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import scipy

from cvxssl.errors import InputError
from cvxssl.model.losses import Loss
from cvxssl.model.surrogates import SURROGATES, Surrogate, get_surrogate

#: A LinearModel, which is built on this module.
Model = Any
Link = Callable[[Model, np.ndarray], np.ndarray]


def class_scores(model: Model, scores: np.ndarray) -> np.ndarray:
    """(n, K) scores whose first largest is the model's prediction."""
    surrogate, n_classes = get_surrogate(model.surrogate), len(model.classes)
    if surrogate.is_ordinal:
        return np.cumsum(np.column_stack([np.zeros(len(scores)), _past_cuts(model, scores)]), axis=1)
    if scores.ndim == 1:
        return np.outer(scores, np.arange(2) == model._positions(np.ones(1)))
    if _scores_pairs(surrogate):
        first, second = np.triu_indices(n_classes, 1)
        winners = np.where(scores >= 0, first, second)
        return np.column_stack([(winners == k).sum(1) for k in range(n_classes)]).astype(float)
    return scores


def reordered_scores(model: Model, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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


def log_odds_of(surrogate: Surrogate, loss: Loss | None) -> float | None:
    """The factor that turns the loss's best score into log-odds, if it has one. A user's costs tilt the odds."""
    return loss._log_odds if loss is not None and surrogate in SURROGATES.values() else None


def probability_link(surrogate: Surrogate, log_odds: float | None, n_classes: int) -> Link | None:
    """The map from scores to the distribution for which they minimise the expected cost, if there is one.

    Where some labels pay φ(z) and others φ(−z), the best z of a loss with log-odds is the log of the odds between
    the two groups, over the loss's factor.
    """
    _, n_thresholds = surrogate.shape(n_classes)
    if surrogate.form.couples_terms:
        return partial(_from_odds, 1.0)
    if not surrogate.takes_loss:
        return partial(_from_cuts, 1.0) if n_thresholds else None
    if log_odds is None or (groups := _opposed_groups(surrogate, n_classes)) is None:
        return None
    if all(len(group) == n_classes for group in groups):
        link = _from_cuts if surrogate.is_ordinal else _from_odds if len(groups) == 1 else _from_rest
        return partial(link, log_odds)
    if all(len(group) == 2 for group in groups) and not _scores_pairs(surrogate):
        return partial(_from_odds, log_odds)
    return None


def score_names(model: Model) -> list[str]:
    """A heading for each of the model's scores. That of a pair of classes is positive for the first."""
    surrogate, classes = get_surrogate(model.surrogate), model.classes.tolist()
    if _scores_pairs(surrogate):
        return [f"score_{first}_vs_{second}" for first, second in combinations(classes, 2)]
    return ["score"] if model.coef.ndim == 1 else [f"score_{label}" for label in classes]


def _scores_pairs(surrogate: Surrogate) -> bool:
    """Whether there is a score for each pair of classes. Four classes are the fewest that have more pairs."""
    try:
        return surrogate.shape(4)[0] > 4
    except InputError:
        return False


def _opposed_groups(surrogate: Surrogate, n_classes: int) -> list[set[int]] | None:
    """For each z, the labels that pay φ(z) or φ(−z); None unless every cost is a plain sum of such opposed terms."""
    payers: dict[tuple[float, ...], set[int]] = defaultdict(set)
    for label in range(n_classes):
        option, *others = surrogate.options(None, label, n_classes)
        if others or any(weight not in (0, 1) for weight, _ in option):
            return None
        for direction in (term.direction for weight, term in option if weight):
            payers[direction].add(label)
    opposite = {direction: tuple(-entry for entry in direction) for direction in payers}
    if not set(opposite.values()) <= set(payers):
        return None
    return [payers[direction] | payers[other] for direction, other in opposite.items() if direction > other]


def _past_cuts(model: Model, scores: np.ndarray) -> np.ndarray:
    """f − θ_j. A model without thresholds rounds its score into 1..K."""
    return scores[:, None] - (np.arange(1, len(model.classes)) + 0.5 if model.thresholds is None else model.thresholds)


def _from_odds(factor: float, model: Model, scores: np.ndarray) -> np.ndarray:
    return scipy.special.softmax(factor * class_scores(model, scores), axis=1)


def _from_rest(factor: float, model: Model, scores: np.ndarray) -> np.ndarray:
    """Each class's probability against the rest, normalised."""
    return scipy.special.softmax(scipy.special.log_expit(factor * scores), axis=1)


def _from_cuts(factor: float, model: Model, scores: np.ndarray) -> np.ndarray:
    """σ(a) − σ(b) = σ(a)·σ(−b)·(1 − e^(b − a)) for neighbouring cuts, which keeps small probabilities accurate."""
    past = np.pad(factor * _past_cuts(model, scores), ((0, 0), (1, 1)), constant_values=(np.inf, -np.inf))
    return scipy.special.expit(past[:, :-1]) * scipy.special.expit(-past[:, 1:]) * np.abs(np.expm1(np.diff(past)))
