"""Is a valid certificate about the rows of a data file? It supplies the loss, the penalty and the knowledge itself."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cvxssl.certify.certificate import fingerprint
from cvxssl.checker import Invalid, require
from cvxssl.cli.files.dataset import Dataset, read_dataset
from cvxssl.cli.files.labels import LabelRule
from cvxssl.cli.scaling import standardize
from cvxssl.errors import InputError
from cvxssl.inputs import label_array
from cvxssl.linear_model import LinearModel
from cvxssl.matching import fractions, match_claim
from cvxssl.model.losses import PiecewiseLoss
from cvxssl.model.penalties import L1, L2
from cvxssl.model.surrogates import CostSensitive, get_surrogate
from cvxssl.problem import Problem
from cvxssl.tables.columns import Columns
from cvxssl.verification import Match

_ROWS = ("labeled", "unlabeled", "labels", "labeled_weight", "unlabeled_weight")


def file_matcher(options: Namespace, model: LinearModel | None) -> Match:
    def match(certificate: dict[str, Any], proved: str) -> list[str]:
        stated = certificate["problem"]
        require(stated["baseline"] is None, "its baseline was supplied, and is not the supervised fit of a data file")
        settings = _settings(stated)
        data = _read(options, stated["classes"], get_surrogate(settings["surrogate"]).is_ordinal, model)
        is_labeled, rest = data.positions >= 0, {key: stated[key] for key in stated if key not in _ROWS}
        labels = label_array(data.classes)[data.positions[is_labeled]]
        for X, columns in _scalings(data, model):
            problem = Problem(X[is_labeled], labels, X[~is_labeled], classes=data.classes, **settings)
            if X.shape[1] == stated["n_features"] and fingerprint(problem._game, rest) == proved:
                problem._annotate(columns)
                scaling = "as they are" if columns.scale is None else "scaled"
                return [f"It is about the rows of the data file, {scaling}.", *match_claim(certificate, problem, model)]
        raise Invalid(
            f"its rows or labels are not those of {options.data}{', as the model scales them' * bool(model)}. If the "
            "fit had --label, --ignore, --unlabeled or --unlabeled-file, repeat them here"
        )

    return match


def _settings(stated: dict[str, Any]) -> dict[str, Any]:
    """What decides the supervised fit, as arguments of Problem."""
    loss, surrogate, (l1, l2) = stated["loss"], stated["surrogate"], fractions([stated["l1"], stated["l2"]])
    if isinstance(loss, dict):
        loss = PiecewiseLoss(fractions(loss["knots"]), fractions(loss["coefficients"]))
    if isinstance(surrogate, dict):
        surrogate = CostSensitive(fractions(surrogate["costs"]))
    return {"loss": loss, "surrogate": surrogate, "penalty": L1(l1) + L2(l2), "fit_intercept": stated["fit_intercept"]}


def _read(options: Namespace, classes: list[str], is_ordinal: bool, model: LinearModel | None) -> Dataset:
    """A model names the label and the features. Labels that do not fit the certificate's are a mismatch."""
    columns = Columns() if model is None else model._columns
    try:
        return read_dataset(
            options.data,
            LabelRule(options.unlabeled, classes, is_ordinal),
            label=options.label or columns.source.get("label"),
            ignore=options.ignore,
            unlabeled_path=options.unlabeled_file,
            features=columns.names,
        )
    except InputError as error:
        if isinstance(error.__cause__, OSError):
            raise
        raise Invalid(f"the data cannot be read with its classes and columns: {str(error).rstrip('.')}") from error


def _scalings(data: Dataset, model: LinearModel | None) -> Iterator[tuple[Any, Columns]]:
    """The features that a fit of these rows may have had."""
    if model is not None:
        if data.X.shape[1] == model.coef.shape[-1]:
            columns = replace(data.columns, center=model._columns.center, scale=model._columns.scale)
            yield columns.transform(data.X), columns
        return
    yield data.X, data.columns
    yield standardize(data.X, data.columns)
