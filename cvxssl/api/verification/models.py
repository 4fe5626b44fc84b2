"""With no problem to try it on, a model is compared with a certificate by what it states."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cvxssl.api.model_weights import stated_by
from cvxssl.api.verification.claims import OTHER_WEIGHTS, claimed_model, match_probabilities, unnamed_classes
from cvxssl.checker import require
from cvxssl.model.losses import named_loss
from cvxssl.model.responses import log_odds_of
from cvxssl.model.surrogates import get_surrogate
from cvxssl.utils.arguments import as_floats


def match_weights(certificate: dict[str, Any], model: Any) -> list[str]:
    """For the certificate of a built-in model."""
    require(not isinstance(model, Mapping), "it is about a linear model, and not about a Game's variables")
    stated = stated_by(model, "model")
    problem = certificate["problem"]
    intercept = np.broadcast_to(stated.intercept, len(stated.coef)) if len(stated.intercept) == 1 else stated.intercept
    weights = np.concatenate([stated.coef.ravel(), intercept, stated.thresholds]).tolist()
    same_shape = stated.coef.shape[1] == problem["n_features"]
    require(same_shape and weights == claimed_model(certificate, True), OTHER_WEIGHTS)
    _require_classes(stated.classes, problem)
    is_named = isinstance(problem["surrogate"], str)
    surrogate = get_surrogate(problem["surrogate"] if is_named else "all_threshold")
    if stated.linear is not None and stated.classes is not None:
        same_rule = get_surrogate(stated.linear.surrogate).predict is surrogate.predict
        require(same_rule, "the given model predicts by another rule than the certificate's surrogate")
    log_odds = None
    if is_named and isinstance(problem["loss"], str):
        log_odds = log_odds_of(surrogate, named_loss(problem["loss"]))
    return [
        "It is about the weights of the given model. Without the data, the model's columns, its scaling and its own "
        "scores are not checked.",
        *unnamed_classes(model),
        *match_probabilities(certificate, model, log_odds),
    ]


def match_variables(certificate: dict[str, Any], model: Any) -> list[str]:
    """For that of a game in expressions, whose model is a list of variables."""
    problem = certificate["problem"]
    claimed = claimed_model(certificate, True)
    variables = {
        each["name"]: (_axes(each["shape"]), [claimed[j] for j in each["places"]]) for each in problem["variables"]
    }
    placed = {j for each in problem["variables"] for j in each["places"]}
    require(len(variables) == len(problem["variables"]) and len(placed) == len(claimed), "its variables are ill listed")
    if not isinstance(model, Mapping):
        stated = stated_by(model, "model")
        _require_classes(stated.classes, problem)
        parts = {"coef": stated.coef, "intercept": stated.intercept, "thresholds": stated.thresholds}
        has_intercept = "intercept" in variables or stated.intercept.any()
        model = {name: part for name, part in parts.items() if part.size and (has_intercept or name != "intercept")}
    arrays = {name: as_floats(part, "The model") for name, part in model.items()}
    require({name: (_axes(x.shape), x.ravel().tolist()) for name, x in arrays.items()} == variables, OTHER_WEIGHTS)
    return [
        "It is about the values of the given model, by the certificate's own names for its variables. Without the "
        "problem, neither what those stand for nor the model's predictions and probabilities are checked."
    ]


def _axes(shape: Any) -> list[int]:
    return [n for n in shape if n != 1]


def _require_classes(classes: list[Any] | None, problem: dict[str, Any]) -> None:
    same = classes is None or list(map(str, classes)) == problem["classes"]
    require(same, "its classes are not the given model's, in order")
