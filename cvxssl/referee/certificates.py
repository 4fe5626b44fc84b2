"""Is a valid certificate about the rows of a data file? It supplies the loss, the penalty and the knowledge itself."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cvxssl.certify.certificate import fingerprint
from cvxssl.checker import Invalid, require
from cvxssl.errors import InputError
from cvxssl.learn.task import Settings, problem_on, standardized
from cvxssl.linear_model import LinearModel
from cvxssl.matching import fractions, match_claim
from cvxssl.model.losses import PiecewiseLoss
from cvxssl.model.penalties import L1, L2
from cvxssl.model.surrogates import CostSensitive, get_surrogate
from cvxssl.tables.columns import Columns
from cvxssl.tables.files.dataset import Dataset
from cvxssl.tables.files.labels import as_typed
from cvxssl.verification import Match

_ROWS = ("labeled", "unlabeled", "labels", "labeled_weight", "unlabeled_weight")


def file_matcher(settings: Settings, model: LinearModel | None) -> Match:
    def match(certificate: dict[str, Any], proved: str) -> list[str]:
        stated = certificate["problem"]
        require(
            certificate["version"] != 2,
            "it states expressions, and not rows. Match it by verify(path, problem) in Python",
        )
        require(stated["baseline"] is None, "its baseline was supplied, and is not the supervised fit of a data file")
        arguments = _arguments(stated)
        data = _read(settings, stated["classes"], get_surrogate(arguments["surrogate"]).is_ordinal, model)
        if model is not None and list(map(str, model.classes.tolist())) == stated["classes"]:
            data = replace(data, labels=replace(data.labels, classes=model.classes))  # a file knows no types of labels
        rest = {key: stated[key] for key in stated if key not in _ROWS}
        for scaled in _scalings(data, model):
            problem = problem_on(scaled, **arguments)
            if data.X.shape[1] == stated["n_features"] and fingerprint(problem._game, rest) == proved:
                return [_about(scaled.columns), *match_claim(certificate, problem, model)]
        raise Invalid(
            f"its rows or labels are not those of {settings.data}{', as the model scales them' * bool(model)}. If the "
            "fit had --label, --ignore, --unlabeled or --unlabeled-file, repeat them here"
        )

    return match


def _about(columns: Columns) -> str:
    if not columns.notes:
        return f"It is about the rows of the data file, {'as they are' if columns.scale is None else 'scaled'}."
    opening = (
        f"It is about the rows of the data file, after these changes{' and scaling' * (columns.scale is not None)}:"
    )
    return "\n  ".join([opening, *columns.notes])


def _arguments(stated: dict[str, Any]) -> dict[str, Any]:
    """What decides the supervised fit, as arguments of Problem."""
    loss, surrogate, (l1, l2) = stated["loss"], stated["surrogate"], fractions([stated["l1"], stated["l2"]])
    if isinstance(loss, dict):
        loss = PiecewiseLoss(fractions(loss["knots"]), fractions(loss["coefficients"]))
    if isinstance(surrogate, dict):
        surrogate = CostSensitive(fractions(surrogate["costs"]))
    return {"loss": loss, "surrogate": surrogate, "penalty": L1(l1) + L2(l2), "fit_intercept": stated["fit_intercept"]}


def _read(settings: Settings, classes: list[str], is_ordinal: bool, model: LinearModel | None) -> Dataset:
    """A model names the label, and encodes the columns. Labels that do not fit the certificate's are a mismatch."""
    columns = Columns() if model is None else model._columns
    label = settings.label or columns.source.get("label")
    try:
        settings = replace(settings, classes=list(map(as_typed, classes)), label=label)
        return settings.read(is_ordinal, columns.raw_names, columns.encoding)
    except InputError as error:
        if isinstance(error.__cause__, OSError):
            raise
        raise Invalid(f"the data cannot be read with its classes and columns: {str(error).rstrip('.')}") from error


def _scalings(data: Dataset, model: LinearModel | None) -> Iterator[Dataset]:
    """The features that a fit of these rows may have had."""
    if model is not None:
        if data.X.shape[1] == model.coef.shape[-1]:
            columns = replace(data.columns, center=model._columns.center, scale=model._columns.scale)
            yield Dataset(columns.transform(data.X), data.labels, columns)
        return
    yield data
    yield standardized(data)
