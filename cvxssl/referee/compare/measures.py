"""The losses and the errors of anybody's fitted classifier."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from cvxssl.api.linear_model import LinearModel
from cvxssl.model.losses import Loss
from cvxssl.utils.matrices import Matrix, blocks, dense

MEASURES = ("loss_given", "loss_held_out", "error_given", "error_held_out")
#: Scores count as those of coef if they agree to this share of their size, which allows for single precision.
_LINEAR = 1e-4
#: Unit vectors go to a model in blocks of so many rows.
_BLOCK_ROWS = 1024

FittedModel: TypeAlias = BaseEstimator | LinearModel


@dataclass(frozen=True)
class SplitRows:
    """Rows with their true labels, as positions among the classes."""

    X: Matrix
    y: np.ndarray

    def first(self, count: int) -> "SplitRows":
        return SplitRows(self.X[:count], self.y[:count])

    def labels(self, n_labeled: int) -> np.ndarray:
        """y as a method sees it."""
        return np.where(np.arange(len(self.y)) < n_labeled, self.y, -1)


def kind_of(measure: str) -> str:
    """Either "loss" or "error"."""
    return measure.split("_")[0]


def in_words(measure: str, loss: str) -> str:
    subject = "Error"
    if kind_of(measure) == "loss":
        subject = f"{loss.replace('_', ' ').capitalize()} loss"
    if measure.endswith("given"):
        return f"{subject} on the given rows"
    return f"{subject} on held-out rows"


def measures_of(
    model: FittedModel, given: SplitRows, held_out: SplitRows, loss: Loss, alpha: float
) -> dict[str, float]:
    """Means over rows. The loss on the given rows includes the penalty, as the guarantee does."""
    n_classes = int(given.y.max()) + 1
    return {
        "error_given": _error(model, given, n_classes),
        "loss_given": _loss(model, given, n_classes, loss, alpha),
        "error_held_out": _error(model, held_out, n_classes),
        "loss_held_out": _loss(model, held_out, n_classes, loss, alpha=0),
    }


def _error(model: FittedModel, rows: SplitRows, n_classes: int) -> float:
    predicted = np.asarray(model.predict(rows.X.copy()))
    if predicted.shape != rows.y.shape or not np.isin(predicted, range(n_classes)).all():
        raise ValueError(f"predict must return one of the labels 0 to {n_classes - 1} for each row.")
    return float(np.mean(predicted != rows.y))


def _loss(model: FittedModel, rows: SplitRows, n_classes: int, loss: Loss, alpha: float) -> float:
    """(Σ_i Σ_k φ(±f_ik) + alpha·‖coef‖²) / n, with + for the true class; NaN for a model without such scores f."""
    scores = _scores(model, rows, n_classes)
    if scores is None:
        return np.nan
    scored_classes = _class_order(model, n_classes)[-scores.shape[1] :]
    signs = np.where(rows.y[:, None] == scored_classes, 1.0, -1.0)
    total = loss.value(signs * scores).sum()
    if alpha:
        total += alpha * _squared_norm(model, rows.X, scores)
    return float(total) / len(rows.y)


def _scores(model: FittedModel, rows: SplitRows, n_classes: int) -> np.ndarray | None:
    """One column for two classes, else one for each class; None for a model that has no such scores."""
    if not hasattr(model, "decision_function"):
        return None
    scores = np.asarray(model.decision_function(rows.X.copy()), dtype=float).reshape(len(rows.y), -1)
    if not np.isfinite(scores).all():
        raise ValueError("decision_function returned a NaN or infinite score.")
    n_scores = 1 if n_classes == 2 else n_classes
    if scores.shape[1] != n_scores:
        return None
    return scores


def _class_order(model: FittedModel, n_classes: int) -> list[int]:
    """The classes that a model's scores stand for. Of two, the second has the positive score."""
    order = np.ravel(getattr(model, "classes_", ())).tolist()
    if len(order) == n_classes and set(order) == set(range(n_classes)):
        return order
    return list(range(n_classes))


def _squared_norm(model: FittedModel, X: Matrix, scores: np.ndarray) -> float:
    """‖coef‖² of the linear function that gives these scores, or NaN if none is found."""
    for find in (_stated_coef, _coef_from_scores):
        with suppress(Exception):  # It may have no coef_, or refuse rows unlike the data.
            coef = np.atleast_2d(find(model, X))
            if _gives_scores(coef, X, scores):
                return float(np.sum(coef**2))
    return np.nan


def _gives_scores(coef: np.ndarray, X: Matrix, scores: np.ndarray) -> bool:
    """Whether scores − X·coefᵀ is the same in every row."""
    if coef.shape != (scores.shape[1], X.shape[1]):
        return False
    intercepts = scores - X @ coef.T
    return np.ptp(intercepts, axis=0).max() <= _LINEAR * (1 + np.abs(scores).max())


def _stated_coef(model: FittedModel, X: Matrix) -> np.ndarray:
    if isinstance(model, LinearModel):
        return model.coef
    return dense(model.coef_)


def _coef_from_scores(model: FittedModel, X: Matrix) -> np.ndarray:
    """coef_j = f(e_j) − f(0), for the unit vectors e_j. So a pipeline, a search or any other wrapper has one too.

    Where the rows hardly vary, any slopes fit them. So these must also give f(2·e_j), and f of the first row.
    """
    n_features = X.shape[1]
    zero_and_units = sparse.eye_array(n_features + 1, n_features, k=-1, format="csr")
    points = sparse.vstack([zero_and_units, 2 * zero_and_units[1:]], format="csr")
    parts = []
    for span in blocks(points.shape[0], _BLOCK_ROWS):
        block = points[span] if sparse.issparse(X) else points[span].toarray()
        parts.append(model.decision_function(block))
    scores = np.concatenate(parts, dtype=float)
    slopes, doubled = np.split(scores[1:] - scores[0], 2)
    first_score = np.asarray(model.decision_function(X[:1].copy()))

    size = np.abs(scores).max()
    rounding = 1000 * np.finfo(np.result_type(first_score, np.float32)).eps * size
    is_straight = np.abs(doubled - 2 * slopes).max() <= _LINEAR * np.abs(doubled).max() + rounding
    reaches_rows = np.abs(first_score - X[:1] @ slopes - scores[0]).max() <= _LINEAR * (1 + size)
    if not (is_straight and reaches_rows):
        raise ValueError("The scores are not linear.")
    return slopes.T
