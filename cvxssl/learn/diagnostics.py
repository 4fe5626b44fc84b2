"""Warnings that an estimator's fit may never, or too rarely, predict some class."""

import numpy as np

from cvxssl.api.linear_model import LinearModel, positions_of, scores_of
from cvxssl.errors import warn
from cvxssl.learn.base import FitRows
from cvxssl.model.losses import Loss


def warn_of_empty_classes(rows: FitRows) -> None:
    labels = rows.labels
    empty = np.delete(labels.classes, labels.codes[~labels.unlabeled]).tolist()
    if empty:
        warn(f"No labeled row has the label {' or '.join(map(repr, empty))}, so the model may never predict it.")


def warn_of_outer_levels(rows: FitRows, model: LinearModel, loss: Loss) -> None:
    """A loss that rises again is large for scores far on the right side of a threshold, so the fit avoids those."""
    labels = rows.labels
    n_levels = len(labels.classes)
    near, far = loss.value(np.array([1.0, 10.0]))
    if far <= near or n_levels < 3:
        return
    counted = np.flatnonzero(~labels.unlabeled & (rows.weights > 0))
    scores = scores_of(model, rows.X[counted])
    predicted = positions_of(model, scores)
    truth = labels.codes[counted]
    by_score = truth[np.argsort(scores.ravel())]
    outermost_first = {0: by_score, n_levels - 1: by_score[::-1]}
    for level, ordered in outermost_first.items():
        n_true = np.count_nonzero(truth == level)
        n_predicted = np.count_nonzero(predicted == level)
        is_mostly_missed = 2 * n_predicted < n_true
        # If the score does not set the level's rows apart, noise is the cause, and another loss would not help.
        is_set_apart = 2 * np.count_nonzero(ordered[:n_true] == level) > n_true
        if is_mostly_missed and is_set_apart:
            warn(
                f"{n_true} labeled row(s) have the level {labels.classes.tolist()[level]!r}, but it is predicted for "
                f"{n_predicted}: the {loss.name} loss holds scores back from the outer levels. Try loss='logistic'."
            )
            return
