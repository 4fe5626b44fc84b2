"""Is a valid certificate about the rows of a data file? It supplies the loss, the penalty and the knowledge itself."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from cvxssl.api.linear_model import LinearModel, details_of, link_of, load_model
from cvxssl.api.problem import Problem, built_in_game, data_of
from cvxssl.api.verification import Match
from cvxssl.api.verification.matching import adding, fractions, match_claim
from cvxssl.checker import Invalid, Verdict, require, states_expressions
from cvxssl.errors import InputError, collected_warnings, warn
from cvxssl.learn.task import Settings, problem_on, standardized
from cvxssl.linear.proofs.certificate import fingerprint
from cvxssl.model.losses import PiecewiseLoss
from cvxssl.model.penalties import L1, L2
from cvxssl.model.responses import log_odds_of
from cvxssl.model.surrogates import CostSensitive, get_surrogate, model_surrogate
from cvxssl.referee.audit.case import model_of
from cvxssl.referee.audit.reading import read_weights
from cvxssl.referee.audit.weights import Weights
from cvxssl.referee.matching.model_files import (
    require_own_fit,
    require_own_probabilities,
    require_same_features,
    rereadable,
)
from cvxssl.tables.columns import Columns
from cvxssl.tables.files.dataset import Dataset
from cvxssl.tables.files.labels import as_typed

_ROWS = ("labeled", "unlabeled", "labels", "labeled_weight", "unlabeled_weight")
#: The version of the certificates from which on a fit reads files as they are read here.
_FIRST_WITH_THIS_READER = 5


class _Rows(NamedTuple):
    """A file's features, the same as a fit scaled them, and the problem on those."""

    unscaled: Dataset
    scaled: Dataset
    problem: Problem


def file_matcher(settings: Settings, model_file: str | None, units: str | None, intercept_place: str | None) -> Match:
    """An audit's weights are read as ``cvxssl audit`` reads them. Any other certificate is tied to a model file."""

    def match(certificate: dict[str, Any], verdict: Verdict) -> Verdict:
        require(
            not states_expressions(certificate),
            "it states expressions, and not rows. Match it by verify(path, problem) in Python",
        )
        is_supplied = certificate["problem"]["baseline"] is not None
        require(not is_supplied, "its baseline was supplied, and is not the supervised fit of a data file")
        is_about_weights = model_file is not None and certificate["claim"]["kind"] == "audit"
        if (units or intercept_place) and not is_about_weights:
            raise InputError("--units and --intercept are for the --model of an audit's certificate.")
        with rereadable(settings) as files:
            if model_file is None:
                rows = _rows(files, certificate, verdict.fingerprint, Columns(), None)
                return match_claim(certificate, adding(verdict, _about(rows.scaled.columns)), rows.problem, None)
            if is_about_weights:
                return _match_weights(certificate, verdict, files, read_weights(model_file), units, intercept_place)
            return _match_model(certificate, verdict, files, load_model(model_file))

    return match


def _match_model(certificate: dict[str, Any], verdict: Verdict, settings: Settings, model: LinearModel) -> Verdict:
    columns = details_of(model).columns
    settings = settings.for_model(columns, settings.data)
    rows = _rows(settings, certificate, verdict.fingerprint, columns, model)
    verdict = match_claim(certificate, adding(verdict, _about(rows.scaled.columns)), rows.problem, model)
    require_same_features(model, settings, rows.unscaled, slice(None))
    require_own_probabilities(model)
    if certificate["claim"]["kind"] == "fit":
        require_own_fit(model, data_of(rows.problem), rows.unscaled)
    return verdict


def _match_weights(
    certificate: dict[str, Any],
    verdict: Verdict,
    settings: Settings,
    weights: Weights,
    units: str | None,
    intercept_place: str | None,
) -> Verdict:
    settings = replace(settings, label=settings.label or weights.stated.get("label_column"))
    scaling = weights.scaling or Columns()
    settings = settings.for_model(scaling, settings.data)
    columns = Columns(encoding=scaling.encoding)
    rows = _rows(settings, certificate, verdict.fingerprint, columns, None)
    setup = data_of(rows.problem)
    saved = weights.stated.get("model")
    try:
        model, notes = model_of(weights, rows.scaled, model_surrogate(setup.surrogate), units, intercept_place)
    except InputError as error:
        if saved is None or units or intercept_place:  # The flags may be at fault.
            raise
        raise Invalid(f"it cannot be about the given model: {str(error).rstrip('.')}") from error
    verdict = match_claim(certificate, adding(verdict, _about(rows.scaled.columns)), rows.problem, model)
    if saved is None:
        return adding(verdict, *notes)
    require_own_probabilities(saved)
    if (
        details_of(saved).columns.names or details_of(saved).columns.source
    ):  # Otherwise it is audited as numbers without names are.
        _, _, order = weights.matched(rows.scaled.columns, weights.table.shape, intercept_place)
        require_same_features(saved, settings, rows.unscaled, order)
    judged = (model.surrogate, log_odds_of(setup.surrogate, setup.loss))
    if link_of(saved) is not None and (saved.surrogate, details_of(saved).log_odds) != judged:
        notes.append("That model's probabilities come from another loss or surrogate than the certificate's.")
    return adding(verdict, *notes)


def _rows(
    settings: Settings, certificate: dict[str, Any], proved: str, columns: Columns, model: LinearModel | None
) -> _Rows:
    """The file's rows, read and scaled so that they have the fingerprint that was ``proved``."""
    stated = certificate["problem"]
    arguments = _arguments(stated)
    is_ordinal = get_surrogate(arguments["surrogate"]).is_ordinal
    rest = {key: stated[key] for key in stated if key not in _ROWS}
    is_former = certificate["version"] < _FIRST_WITH_THIS_READER
    failures = []
    for reading in _readings(settings, is_former):
        try:
            with collected_warnings() as messages:
                data = _read(reading, stated["classes"], is_ordinal, columns)
        except Invalid as failure:
            failures.append(str(failure))
            continue
        if model is not None and list(map(str, model.classes.tolist())) == stated["classes"]:
            data = replace(data, labels=replace(data.labels, classes=model.classes))  # a file knows no types of labels
        for scaled in _scalings(data, model):
            problem = problem_on(scaled, **arguments)
            if data.X.shape[1] == stated["n_features"] and fingerprint(built_in_game(problem), rest) == proved:
                for message in messages:
                    warn(message)
                return _Rows(data, scaled, problem)
        failures.append(
            f"its rows or labels are not those of {settings.data}{', as the model scales them' * bool(model)}. If the "
            "fit had --label, --ignore, --unlabeled, --unlabeled-file or a flag for reading a file, repeat them here"
        )
    if is_former:
        raise Invalid(f"{failures[0]}. If an earlier release read this very file otherwise, solve again")
    raise Invalid(failures[0])


def _readings(settings: Settings, is_former: bool) -> Iterator[Settings]:
    """The ways in which a fit may have read the file. Earlier releases also took −1 or 0 for no label more often."""
    markers = [settings.unlabeled]
    if is_former:
        settings = replace(settings, trusts_marks=True)
        if settings.unlabeled is None:
            markers += ["-1", "0"]
    for marker, keeps_ids in product(markers, (False, True)):
        yield replace(settings, unlabeled=marker, keeps_ids=keeps_ids)


def _about(columns: Columns) -> str:
    """The flags may come from the model or from a guess, so the verdict states them."""
    is_scaled = columns.scale is not None
    flags = [f"--{flag.replace('_', '-')} {value!r}" for flag, value in columns.source["flags"].items()]
    rows = "the rows of the data file"
    if flags:
        rows += f", read with {' '.join(flags)}"
    if not columns.notes:
        return f"It is about {rows}, {'scaled' if is_scaled else 'as they are'}."
    return "\n  ".join([f"It is about {rows}, after these changes{' and scaling' * is_scaled}:", *columns.notes])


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
            columns = replace(
                data.columns, center=details_of(model).columns.center, scale=details_of(model).columns.scale
            )
            yield Dataset(columns.transform(data.X), data.labels, columns)
        return
    yield data
    yield standardized(replace(data, X=copy(data.X)))  # The copy keeps the order in memory, and so of the sums.
    if isinstance(data.X, np.ndarray):  # Earlier releases had the other order if the unlabeled rows were svmlight.
        yield standardized(replace(data, X=np.array(data.X, order="C")))
