"""Do the weights that were read from a model give its own scores and predictions on the problem's rows?"""

import copy
from typing import NamedTuple

import numpy as np

from cvxssl.api.linear_model import LinearModel, positions_of, scores_of
from cvxssl.api.model_parts import ModelLike, ModelParts
from cvxssl.api.problem_data import ProblemData
from cvxssl.errors import InputError, collected_warnings
from cvxssl.tables.columns import Columns
from cvxssl.utils.matrices import blocks, dense

#: Scores that differ by up to this part of 1 + their size are the same model's: libsvm's sums lose that many digits.
_SAME_SCORE = 1e-6
#: Past this part, a verdict allows for the difference.
_LAST_DIGITS = 1e-12
#: The columns as they were given come back from the features only to this part of their centres.
_UNSCALING_ERROR = 2.0**-50
#: Rows go to the model in dense blocks of about this many cells, since not every estimator takes sparse ones.
_BLOCK_CELLS = 2**22

_OTHER_SCORES = "does not give the scores X @ coef_.T + intercept_ on the problem's rows, so those are not its weights."
_LOST_IN_ROUNDING = (
    "has other scores once its weights are converted to the problem's units and rounded, as happens where a column "
    "lies very far from 0. Subtract such a column's mean from the data."
)


class Scaling(NamedTuple):
    """feature = (column − center) / scale, with an entry for each column."""

    center: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, columns: Columns, n_columns: int) -> "Scaling":
        center = np.zeros(n_columns) if columns.center is None else columns.center
        scale = np.ones(n_columns) if columns.scale is None else columns.scale
        return cls(center, scale)

    def at(self, places: np.ndarray) -> "Scaling":
        return Scaling(self.center[places], self.scale[places])


def compare_responses(
    model: ModelLike, parts: ModelParts, places: np.ndarray, ours: LinearModel, data: ProblemData, name: str
) -> tuple[np.ndarray | None, float]:
    """Refuse the weights ``ours`` unless they do what ``model`` does, whose columns are the problem's ``places``.

    Returns
    -------
    predicted : the position of the model's own label for each row, if it predicts labels
    error : the largest error of a score beyond its last digits
    """
    game = data.game
    classes = parts.classes
    if classes is None:
        classes = data.classes.tolist()
    center, scale = Scaling.of(data.columns, game.layout.n_features).at(places)
    unscaling_error = _UNSCALING_ERROR * (np.abs(ours.coef[..., places] / scale) @ np.abs(center))

    predicted = []
    largest_error = 0.0
    for span in blocks(game.n_rows, _BLOCK_CELLS // game.layout.n_features + 1):
        features = dense(game.X[span])
        scores = scores_of(ours, features)
        sizes = 1 + np.abs(scores)
        try:
            own_scores, own_labels = _responses(model, parts, features[:, places] * scale + center, classes)
        except Exception as cause:  # This runs the user's code.
            raise InputError(f"{name} fails on the problem's rows, with {type(cause).__name__}: {cause}") from cause

        if own_scores is not None:
            if ours.thresholds is not None:  # Only the distance from the thresholds counts.
                own_scores = own_scores + (ours.thresholds[0] - parts.thresholds[0])
            error = _distances(own_scores, scores) - unscaling_error
            if (error > _SAME_SCORE * sizes).any():
                complaint = _OTHER_SCORES if parts.linear is None else _LOST_IN_ROUNDING
                raise InputError(f"{name} {complaint}")
            largest_error = error[error > _LAST_DIGITS * sizes].max(initial=largest_error)

        if own_labels is not None:
            positions = _positions_among(own_labels, classes)
            n_other = _count_unexplained(positions, ours, scores, _SAME_SCORE * sizes)
            if n_other:
                raise InputError(
                    f"{name} predicts by another rule than the {data.surrogate.name} surrogate's: with its weights, "
                    f"that rule gives another label to {n_other:,} of the rows. Use the surrogate that it is made for."
                )
            predicted.append(positions)
    if not predicted:
        return None, largest_error
    return np.concatenate(predicted), largest_error


def _responses(
    model: ModelLike, parts: ModelParts, rows: np.ndarray, classes: list[object]
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The model's own scores and labels for these rows, as far as it gives them."""
    scorer: ModelLike = parts.linear or model  # Our estimators turn their scores into one for each class.
    if getattr(scorer, "decision_function_shape", None) == "ovr":  # SVC would count votes in place of its scores.
        scorer = copy.copy(scorer)
        scorer.decision_function_shape = "ovo"
    if hasattr(model, "feature_names_in_"):
        import pandas as pd

        rows = pd.DataFrame(rows, columns=model.feature_names_in_)

    scores = None
    with collected_warnings(), np.errstate(all="ignore"):
        if hasattr(scorer, "decision_function"):
            scores = np.asarray(scorer.decision_function(rows), dtype=float)
        if parts.is_bare or not hasattr(model, "predict"):
            return scores, None
        predicted = np.asarray(model.predict(rows))
    are_labels = parts.classes is not None or set(predicted.ravel().tolist()) <= set(classes)
    if are_labels:
        return scores, predicted.ravel()
    if scores is None:  # A regressor predicts its scores.
        scores = predicted.astype(float)
    return scores, None


def _distances(own_scores: np.ndarray, scores: np.ndarray) -> np.ndarray:
    if own_scores.size != scores.size:
        return np.full(scores.shape, np.inf)
    return np.abs(own_scores.reshape(scores.shape) - scores)


def _positions_among(labels: np.ndarray, classes: list[object]) -> np.ndarray:
    """−1 stands for any other label."""
    place = {label: k for k, label in enumerate(classes)}
    return np.array([place.get(label, -1) for label in labels.tolist()])


def _count_unexplained(predicted: np.ndarray, ours: LinearModel, scores: np.ndarray, slack: np.ndarray) -> int:
    """The rows on which the prediction is not ours, nor would be if the scores were off by ``slack``."""
    n_scores = len(np.atleast_2d(ours.coef))
    all_up = np.ones((1, n_scores))
    one_up = 2 * np.eye(n_scores) - 1  # and the others down
    rows = np.flatnonzero(predicted != positions_of(ours, scores))
    for signs in np.vstack([all_up, -all_up, one_up, -one_up]):
        moved = scores[rows] + signs * slack[rows]
        rows = rows[predicted[rows] != positions_of(ours, moved)]
    return len(rows)
