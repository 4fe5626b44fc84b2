"""Is a valid certificate about the rows of a data file? It supplies the loss, the penalty and the knowledge itself."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cvxssl.certify.certificate import fingerprint
from cvxssl.checker import Invalid, Verdict, require, states_expressions
from cvxssl.errors import InputError
from cvxssl.learn.task import Settings, problem_on, standardized
from cvxssl.linear_model import LinearModel, load_model
from cvxssl.matching import adding, fractions, match_claim
from cvxssl.model.losses import PiecewiseLoss
from cvxssl.model.penalties import L1, L2
from cvxssl.model.surrogates import CostSensitive, get_surrogate, model_surrogate
from cvxssl.problem import Problem
from cvxssl.referee.audit.case import model_of
from cvxssl.referee.audit.reading import read_weights
from cvxssl.tables.columns import Columns
from cvxssl.tables.files.dataset import Dataset
from cvxssl.tables.files.labels import as_typed
from cvxssl.verification import Match

_ROWS = ("labeled", "unlabeled", "labels", "labeled_weight", "unlabeled_weight")


def file_matcher(settings: Settings, model_file: str | None, units: str | None, intercept_place: str | None) -> Match:
    """An audit's weights are read as ``cvxssl audit`` reads them. Any other certificate is tied to a model file."""

    def match(certificate: dict[str, Any], verdict: Verdict) -> Verdict:
        stated, proved = certificate["problem"], verdict.fingerprint
        require(
            not states_expressions(certificate),
            "it states expressions, and not rows. Match it by verify(path, problem) in Python",
        )
        require(stated["baseline"] is None, "its baseline was supplied, and is not the supervised fit of a data file")
        if model_file is None or certificate["claim"]["kind"] != "audit":
            if units or intercept_place:
                raise InputError("--units and --intercept are for the --model of an audit's certificate.")
            model = None if model_file is None else load_model(model_file)
            data, problem = _rows(settings, stated, proved, Columns() if model is None else model._columns, model)
            return match_claim(certificate, adding(verdict, _about(data.columns)), problem, model)
        weights = read_weights(model_file)
        named = replace(settings, label=settings.label or weights.stated.get("label_column"))
        data, problem = _rows(named, stated, proved, Columns(encoding=(weights.scaling or Columns()).encoding), None)
        surrogate = model_surrogate(problem._setup.surrogate)
        model, notes = model_of(weights, data, surrogate, units, intercept_place)
        return adding(match_claim(certificate, adding(verdict, _about(data.columns)), problem, model), *notes)

    return match


def _rows(
    settings: Settings, stated: dict[str, Any], proved: str, columns: Columns, model: LinearModel | None
) -> tuple[Dataset, Problem]:
    """The file's rows, scaled so that they have the fingerprint that was ``proved``; and their problem."""
    arguments = _arguments(stated)
    data = _read(settings, stated["classes"], get_surrogate(arguments["surrogate"]).is_ordinal, columns)
    if model is not None and list(map(str, model.classes.tolist())) == stated["classes"]:
        data = replace(data, labels=replace(data.labels, classes=model.classes))  # a file knows no types of labels
    rest = {key: stated[key] for key in stated if key not in _ROWS}
    for scaled in _scalings(data, model):
        problem = problem_on(scaled, **arguments)
        if data.X.shape[1] == stated["n_features"] and fingerprint(problem._game, rest) == proved:
            return scaled, problem
    raise Invalid(
        f"its rows or labels are not those of {settings.data}{', as the model scales them' * bool(model)}. If the "
        "fit had --label, --ignore, --unlabeled or --unlabeled-file, repeat them here"
    )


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


def _read(settings: Settings, classes: list[str], is_ordinal: bool, columns: Columns) -> Dataset:
    """A model's columns name the label, and encode the features. Other labels than these are a mismatch."""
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
