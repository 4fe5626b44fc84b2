"""With no problem to try it on, a model is compared with a certificate by what it states."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from cvxssl.api.linear_model import LinearModel, details_of, link_of, named_classes
from cvxssl.api.model_parts import ModelParts, parts_of
from cvxssl.api.verification.documents import OTHER_WEIGHTS, claimed_model
from cvxssl.checker import require
from cvxssl.checker.reading import Document
from cvxssl.model.losses import named_loss
from cvxssl.model.responses import log_odds_of
from cvxssl.model.surrogates import get_surrogate
from cvxssl.utils.arguments import as_floats


def match_weights(certificate: Document, model: object) -> list[str]:
    """For the certificate of a built-in model. Returns the sentences that the verdict gains."""
    require(not isinstance(model, Mapping), "it is about a linear model, and not about a Game's variables")
    parts = parts_of(model, "model")
    problem = certificate["problem"]
    n_scores, n_features = parts.coef.shape
    intercept = parts.intercept
    if len(intercept) == 1:
        intercept = np.repeat(intercept, n_scores)
    weights = np.concatenate([parts.coef.ravel(), intercept, parts.thresholds]).tolist()
    require(n_features == problem["n_features"] and weights == claimed_model(certificate, True), OTHER_WEIGHTS)
    _require_classes(parts, problem)

    log_odds = None
    if isinstance(problem["surrogate"], str):
        surrogate = get_surrogate(problem["surrogate"])
        if isinstance(problem["loss"], str):
            log_odds = log_odds_of(surrogate, named_loss(problem["loss"]))
    else:  # a cost matrix
        surrogate = get_surrogate("all_threshold")
    if parts.linear is not None and not parts.is_bare:
        same_rule = get_surrogate(parts.linear.surrogate).predict is surrogate.predict
        require(same_rule, "the given model predicts by another rule than the certificate's surrogate")
    return [
        "It is about the weights of the given model. Without the data, the model's columns, its scaling and its own "
        "scores are not checked.",
        *match_predictions(certificate, model, log_odds),
    ]


def match_variables(certificate: Document, model: object) -> list[str]:
    """The same for that of a game in expressions, whose model is a list of variables."""
    problem = certificate["problem"]
    claimed = _claimed_variables(certificate)
    if not isinstance(model, Mapping):
        parts = parts_of(model, "model")
        _require_classes(parts, problem)
        model = _as_variables(parts, "intercept" in claimed)
    given = {}
    for name, value in model.items():
        array = as_floats(value, "The model")
        given[name] = (_long_axes(array.shape), array.ravel().tolist())
    require(given == claimed, OTHER_WEIGHTS)
    return [
        "It is about the values of the given model, by the certificate's own names for its variables. Without the "
        "problem, neither what those stand for nor the model's predictions and probabilities are checked."
    ]


def match_predictions(certificate: Document, model: object, log_odds: float | None) -> list[str]:
    """What is not known of a LinearModel's labels and probabilities. ``log_odds`` is that of the certificate's loss.

    A fit's model turns scores into probabilities as its loss does. An audit may judge a model by any loss.
    """
    if not isinstance(model, LinearModel):
        return []
    sentences = []
    if named_classes(model) is None:
        sentences.append("That model names no classes, so the labels that it predicts need not be the certificate's.")
    same_surrogate = model.surrogate == certificate["problem"].get("surrogate", model.surrogate)
    same_link = same_surrogate and details_of(model).log_odds == log_odds
    if link_of(model) is not None and not same_link:
        require(certificate["claim"]["kind"] != "fit", "the given model's probabilities are not those of its loss")
        sentences.append(
            "That model's probabilities come from another loss than the certificate's, and are not checked."
        )
    return sentences


def _claimed_variables(certificate: Document) -> dict[str, tuple[list[int], list[Fraction]]]:
    """The shape and the values of each variable."""
    listed = certificate["problem"]["variables"]
    vector = claimed_model(certificate, True)
    variables = {}
    places = set()
    for variable in listed:
        values = [vector[place] for place in variable["places"]]
        variables[variable["name"]] = (_long_axes(variable["shape"]), values)
        places.update(variable["places"])
    require(len(variables) == len(listed) and len(places) == len(vector), "its variables are ill listed")
    return variables


def _as_variables(parts: ModelParts, has_intercept: bool) -> dict[str, np.ndarray]:
    """Under the names that a Problem gives them."""
    variables = {"coef": parts.coef, "thresholds": parts.thresholds}
    if has_intercept or parts.intercept.any():
        variables["intercept"] = parts.intercept
    return {name: values for name, values in variables.items() if values.size}


def _long_axes(shape: Sequence[int]) -> list[int]:
    return [length for length in shape if length != 1]


def _require_classes(parts: ModelParts, problem: Document) -> None:
    if parts.classes is not None:
        require(list(map(str, parts.classes)) == problem["classes"], "its classes are not the given model's, in order")
