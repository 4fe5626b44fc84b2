"""Does a model file do with a data file what a certificate says? Its weights alone do not decide that."""

import numpy as np

from cvxssl.api.linear_model import LinearModel, details_of
from cvxssl.api.problem_data import ProblemData
from cvxssl.api.verification.documents import invalid_because
from cvxssl.checker import require
from cvxssl.errors import InputError, collected_warnings
from cvxssl.learn.task import Settings
from cvxssl.model.losses import named_loss
from cvxssl.model.responses import log_odds_of
from cvxssl.model.surrogates import get_surrogate, model_surrogate
from cvxssl.tables.files.dataset import Dataset, read_rows
from cvxssl.utils.matrices import Matrix, dense, is_sparse

#: Two means of a column, summed in different orders, agree to this part of its largest value.
_SAME_MEAN = 1e-12


def require_same_features(model: LinearModel, settings: Settings, data: Dataset, order: list[int] | slice) -> None:
    """``cvxssl predict`` must find the unscaled features of ``data`` in the files, at the model's places ``order``."""
    columns = details_of(model).columns
    files = [(settings.data, settings)]
    if settings.unlabeled_file is not None:
        files.append((settings.unlabeled_file, settings.for_unlabeled_file()))
    start = 0
    for path, options in files:
        try:
            with collected_warnings():  # They were given when the data were read.
                X, _ = read_rows(path, options, columns, model.coef.shape[-1])
        except InputError as error:
            raise invalid_because("the given model cannot predict the data", error) from error
        stop = start + X.shape[0]
        is_same = _are_equal(X[:, order], data.X[start:stop])
        require(is_same, f"the given model reads other features from {path} than it is about")
        start = stop

    theirs = columns.source
    ours = data.columns.source
    if "width" in theirs and "width" in ours:  # With no header, the label's place locates the features.
        require(theirs.get("label") == ours["label"], "the given model has another label column")


def _are_equal(X: Matrix, other: Matrix) -> bool:
    if is_sparse(X) and is_sparse(other):
        return X.shape == other.shape and (other != X).nnz == 0
    return np.array_equal(dense(X), dense(other))


def require_own_fit(model: LinearModel, problem: ProblemData, unscaled: Dataset) -> None:
    """The model of a fit has that fit's labels, surrogate and objective, and fills missing cells with its means."""
    labels = list(map(str, model.classes.tolist()))
    classes = list(map(str, problem.classes.tolist()))
    require(labels == classes, "the given model predicts other labels than its classes")
    require(model.surrogate == model_surrogate(problem.surrogate), "the given model states another surrogate")
    details = details_of(model)
    objective = problem.objective()
    require(details.objective.loss in (None, objective.loss), "the given model states another loss")
    require(details.objective.penalty in (None, objective.penalty), "the given model states another penalty")

    place = 0
    for column in details.columns.encoding or ():
        if column.fill is not None:
            cells = dense(unscaled.X[:, [place]])
            is_mean = abs(column.fill - cells.mean()) <= _SAME_MEAN * np.abs(cells).max()
            require(is_mean, f"the given model does not fill missing cells of {column.name!r} with the data's mean")
        place += len(column.features)


def require_own_probabilities(model: LinearModel) -> None:
    """An audit may judge a model by any loss, but its probabilities must be those of the loss that it states."""
    details = details_of(model)
    if details.objective.loss is None or details.objective.unstated:
        return
    log_odds = log_odds_of(get_surrogate(model.surrogate), named_loss(details.objective.loss))
    require(details.log_odds == log_odds, "the given model's probabilities are not those of its loss")
