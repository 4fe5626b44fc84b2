"""Does a model file do with a data file what a certificate says? Its weights alone do not decide that."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cvxssl.api.linear_model import LinearModel, details_of
from cvxssl.api.problem_data import ProblemData
from cvxssl.checker import Invalid, require
from cvxssl.errors import InputError, collected_warnings
from cvxssl.learn.task import Settings
from cvxssl.model.losses import named_loss
from cvxssl.model.responses import log_odds_of
from cvxssl.model.surrogates import get_surrogate, model_surrogate
from cvxssl.tables.files.dataset import Dataset, read_rows
from cvxssl.utils.matrices import Matrix, dense, is_sparse

#: Two means of a column, summed in different orders, agree to this part of its largest value.
_SAME_MEAN = 1e-12


@contextmanager
def rereadable(settings: Settings) -> Iterator[Settings]:
    """The same settings, with a private copy in place of each data file that can be read only once."""
    with TemporaryDirectory() as folder:
        data = _copy_of_pipe(settings.data, Path(folder, "data"))
        unlabeled = settings.unlabeled_file and _copy_of_pipe(settings.unlabeled_file, Path(folder, "unlabeled"))
        yield replace(settings, data=data, unlabeled_file=unlabeled)


def _copy_of_pipe(path: str, folder: Path) -> str:
    is_standard_input = path == "-" and sys.stdin is not None
    if not (is_standard_input or Path(path).is_fifo()):
        return path
    folder.mkdir()
    copy = folder / ("standard input" if is_standard_input else Path(path).name)
    if is_standard_input:
        with copy.open("wb") as stream:
            shutil.copyfileobj(sys.stdin.buffer, stream)
    else:
        copy.write_bytes(Path(path).read_bytes())
    return str(copy)


def require_same_features(model: LinearModel, settings: Settings, data: Dataset, order: list[int] | slice) -> None:
    """``cvxssl predict`` must find the unscaled features of ``data`` in the files, at the model's places ``order``."""
    start = 0
    for path, options in ((settings.data, settings), (settings.unlabeled_file, settings.for_unlabeled_file())):
        if path is None:
            continue
        try:
            with collected_warnings():  # They were given when the data were read.
                X, _ = read_rows(path, options, details_of(model).columns, model.coef.shape[-1])
        except InputError as error:
            raise Invalid(f"the given model cannot predict the data: {str(error).rstrip('.')}") from error
        rows = data.X[start : start + X.shape[0]]
        require(_are_equal(X[:, order], rows), f"the given model reads other features from {path} than it is about")
        start += X.shape[0]
    source = details_of(model).columns.source
    if "width" in source and "width" in data.columns.source:  # With no header, the label's place locates the features.
        require(source.get("label") == data.columns.source["label"], "the given model has another label column")


def _are_equal(X: Matrix, other: Matrix) -> bool:
    if is_sparse(X) and is_sparse(other):
        return X.shape == other.shape and (other != X).nnz == 0
    return np.array_equal(dense(X), dense(other))


def require_own_fit(model: LinearModel, setup: ProblemData, data: Dataset) -> None:
    """The model of a fit has that fit's labels, probabilities, objective and fills. ``data`` is unscaled."""
    labels = list(map(str, model.classes.tolist()))
    require(labels == list(map(str, setup.classes.tolist())), "the given model predicts other labels than its classes")
    require(model.surrogate == model_surrogate(setup.surrogate), "the given model states another surrogate")
    stated = details_of(model).objective
    own = setup.objective()
    require(stated.loss in (None, own.loss), "the given model states another loss")
    require(stated.penalty in (None, own.penalty), "the given model states another penalty")

    place = 0
    for column in details_of(model).columns.encoding or ():
        if column.fill is not None:
            cells = dense(data.X[:, [place]])
            is_mean = abs(column.fill - cells.mean()) <= _SAME_MEAN * np.abs(cells).max()
            require(is_mean, f"the given model does not fill missing cells of {column.name!r} with the data's mean")
        place += len(column.features)


def require_own_probabilities(model: LinearModel) -> None:
    """An audit may judge a model by any loss, but its probabilities must be those of the loss that it states."""
    if details_of(model).objective.loss is None or details_of(model).objective.unstated:
        return
    log_odds = log_odds_of(get_surrogate(model.surrogate), named_loss(details_of(model).objective.loss))
    require(details_of(model).log_odds == log_odds, "the given model's probabilities are not those of its loss")
