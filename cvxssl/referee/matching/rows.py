"""Reading a data file as the fit of a certificate did. The certificate supplies the loss, penalty and knowledge."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from cvxssl.api.linear_model import LinearModel, details_of
from cvxssl.api.problem import Problem, built_in_game
from cvxssl.api.verification.documents import fractions, invalid_because
from cvxssl.checker import Invalid
from cvxssl.checker.reading import Document
from cvxssl.errors import InputError, collected_warnings, warn
from cvxssl.learn.task import Settings, problem_on, standardized
from cvxssl.linear.proofs.certificate import fingerprint
from cvxssl.model.losses import PiecewiseLoss
from cvxssl.model.penalties import L1, L2
from cvxssl.model.surrogates import CostSensitive, get_surrogate
from cvxssl.tables.columns import Columns
from cvxssl.tables.files.dataset import Dataset
from cvxssl.tables.files.labels import as_typed

#: The keys of a certificate's problem that the file must supply.
_ROW_KEYS = ("labeled", "unlabeled", "labels", "labeled_weight", "unlabeled_weight")
#: The version of the certificates from which on a fit reads files as they are read here.
_FIRST_WITH_THIS_READER = 5


@dataclass(frozen=True)
class CertifiedRows:
    """A file's features, the same as the fit scaled them, and the problem on those."""

    unscaled: Dataset
    scaled: Dataset
    problem: Problem


def certified_rows(
    settings: Settings, certificate: Document, proved: str, columns: Columns, model: LinearModel | None = None
) -> CertifiedRows:
    """The file's rows, read and scaled so that they have the fingerprint that was ``proved``.

    ``columns`` may name the label and encode the features. A ``model`` has the scaling too.
    """
    stated = certificate["problem"]
    is_of_earlier_release = certificate["version"] < _FIRST_WITH_THIS_READER
    reasons = []
    for candidate in _candidate_settings(settings, is_of_earlier_release):
        try:
            with collected_warnings() as messages:
                data = _read(candidate, stated, columns)
        except Invalid as failure:
            reasons.append(str(failure))
            continue
        rows = _scaled_as_proved(data, stated, proved, model)
        if rows is not None:
            for message in messages:
                warn(message)
            return rows
        reasons.append(_other_rows(settings.data, model))
    if is_of_earlier_release:
        raise Invalid(f"{reasons[0]}. If an earlier release read this very file otherwise, solve again")
    raise Invalid(reasons[0])


def _other_rows(path: str, model: LinearModel | None) -> str:
    reason = f"its rows or labels are not those of {path}"
    if model is not None:
        reason += ", as the model scales them"
    return (
        f"{reason}. If the fit had --label, --ignore, --unlabeled, --unlabeled-file or a flag for reading a file, "
        "repeat them here"
    )


def _candidate_settings(settings: Settings, is_of_earlier_release: bool) -> Iterator[Settings]:
    """The ways in which a fit may have read the file. Earlier releases also took −1 or 0 for no label more often."""
    markers = [settings.unlabeled]
    if is_of_earlier_release:
        settings = replace(settings, trusts_marks=True)
        if settings.unlabeled is None:
            markers += ["-1", "0"]
    for marker in markers:
        yield replace(settings, unlabeled=marker, keeps_ids=False)
        yield replace(settings, unlabeled=marker, keeps_ids=True)


def _read(settings: Settings, stated: Document, columns: Columns) -> Dataset:
    """Other labels than the certificate's classes are a mismatch, but a file that cannot be opened is bad input."""
    is_ordinal = get_surrogate(_surrogate(stated)).is_ordinal
    label = settings.label or columns.source.get("label")
    try:
        settings = replace(settings, classes=list(map(as_typed, stated["classes"])), label=label)
        return settings.read(is_ordinal, columns.raw_names, columns.encoding)
    except InputError as error:
        if isinstance(error.__cause__, OSError):
            raise
        raise invalid_because("the data cannot be read with its classes and columns", error) from error


def _scaled_as_proved(data: Dataset, stated: Document, proved: str, model: LinearModel | None) -> CertifiedRows | None:
    if model is not None and list(map(str, model.classes.tolist())) == stated["classes"]:
        data = replace(data, labels=replace(data.labels, classes=model.classes))  # A file knows no types of labels.
    settings = {key: value for key, value in stated.items() if key not in _ROW_KEYS}
    for scaled in _candidate_scalings(data, model):
        problem = problem_on(scaled, **_problem_arguments(stated))
        if data.X.shape[1] == stated["n_features"] and fingerprint(built_in_game(problem), settings) == proved:
            return CertifiedRows(data, scaled, problem)
    return None


def _candidate_scalings(data: Dataset, model: LinearModel | None) -> Iterator[Dataset]:
    """The features that a fit of these rows may have had."""
    if model is None:
        yield data
        yield standardized(replace(data, X=copy(data.X)))  # The copy keeps the order in memory, and so of the sums.
        if isinstance(data.X, np.ndarray):  # Earlier releases had the other order if the unlabeled rows were svmlight.
            yield standardized(replace(data, X=np.array(data.X, order="C")))
    elif data.X.shape[1] == model.coef.shape[-1]:
        own = details_of(model).columns
        columns = replace(data.columns, center=own.center, scale=own.scale)
        yield Dataset(columns.transform(data.X), data.labels, columns)


def _problem_arguments(stated: Document) -> dict[str, Any]:
    """What decides the supervised fit, as arguments of ``Problem``."""
    loss = stated["loss"]
    if isinstance(loss, dict):
        loss = PiecewiseLoss(fractions(loss["knots"]), fractions(loss["coefficients"]))
    return {
        "loss": loss,
        "surrogate": _surrogate(stated),
        "penalty": L1(fractions(stated["l1"])) + L2(fractions(stated["l2"])),
        "fit_intercept": stated["fit_intercept"],
    }


def _surrogate(stated: Document) -> str | CostSensitive:
    surrogate = stated["surrogate"]
    if isinstance(surrogate, dict):
        return CostSensitive(fractions(surrogate["costs"]))
    return surrogate


@contextmanager
def rereadable(settings: Settings) -> Iterator[Settings]:
    """The same settings, with a private copy in place of each data file that can be read only once."""
    with TemporaryDirectory() as folder:
        data = _copy_of_pipe(settings.data, Path(folder, "data"))
        unlabeled = settings.unlabeled_file
        if unlabeled:
            unlabeled = _copy_of_pipe(unlabeled, Path(folder, "unlabeled"))
        yield replace(settings, data=data, unlabeled_file=unlabeled)


def _copy_of_pipe(path: str, folder: Path) -> str:
    """The path of a copy in this new folder, or ``path`` itself if it is no pipe."""
    folder.mkdir()
    if path == "-" and sys.stdin is not None:
        target = folder / "standard input"
        with target.open("wb") as stream:
            shutil.copyfileobj(sys.stdin.buffer, stream)
        return str(target)
    if Path(path).is_fifo():
        target = folder / Path(path).name
        target.write_bytes(Path(path).read_bytes())
        return str(target)
    return path
