"""Is a valid certificate about this problem, and about these weights?"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from cvxssl.checker import Invalid, number, require
from cvxssl.errors import InputError
from cvxssl.model.surrogates import get_surrogate
from cvxssl.model_reading import stated_by
from cvxssl.problem import Problem

#: Two supervised fits in floats, as from two machines, may differ by this part in each score and in the penalty.
_SAME_FIT = 1e-7
_OTHER_WEIGHTS = "it is about other weights than the given model's"


def matcher(problem: Any, model: Any) -> Callable[[dict[str, Any], str], list[str]]:
    if not isinstance(problem, Problem | None):
        raise InputError(f"problem must be a cvxssl.Problem, not {type(problem).__name__}.")
    if model is not None:
        stated_by(model, "model")

    def match(certificate: dict[str, Any], fingerprint: str) -> list[str]:
        if problem is None:
            return _match_model_alone(certificate, model)
        same = fingerprint == problem.fingerprint
        require(same, "it is about another problem: the rows, the labels, a setting or the supplied baseline differ")
        return ["It is about the given problem.", *match_claim(certificate, problem, model)]

    return match


def fractions(values: Any) -> list[Any]:
    """A certificate's numbers, in nested lists."""
    if isinstance(values, list):
        return [fractions(value) for value in values]
    return Fraction((x := number(values, "a number")).n, x.d)  # type: ignore[return-value]


def _vector(weights: dict[str, Any], has_intercept: bool) -> list[Fraction]:
    coef, intercept, thresholds = (fractions(weights[key]) for key in ("coef", "intercept", "thresholds"))
    return [x for row in coef for x in row] + intercept * has_intercept + thresholds


def _claimed_model(certificate: dict[str, Any], has_intercept: bool) -> list[Fraction]:
    weights = certificate["claim"]["model"]
    require(weights is not None, "it is about the exact supervised fit, and not about any model's weights")
    return _vector(weights, has_intercept)


def match_claim(certificate: dict[str, Any], problem: Problem, model: Any) -> list[str]:
    """For a problem that has the certificate's rows and costs: the claim must have its baseline, and this model."""
    claim, has_intercept, found = certificate["claim"], certificate["problem"]["fit_intercept"], []
    try:
        if "baseline" in claim and problem._supplied is None:
            baseline = np.array(_vector(claim["baseline"], has_intercept), dtype=float)
            require(_is_supervised_fit(problem, baseline), "its baseline is not the supervised fit of the given rows")
            found.append("Its baseline is the supervised fit that cvxssl finds for these rows, to rounding.")
        if model is not None:
            require(problem._read(model).w.tolist() == _claimed_model(certificate, has_intercept), _OTHER_WEIGHTS)
            found.append("It is about the weights of the given model.")
    except (InputError, OverflowError) as error:
        raise Invalid(f"it cannot be matched: {str(error).rstrip('.')}") from error
    return found


@np.errstate(all="ignore")
def _is_supervised_fit(problem: Problem, w: np.ndarray) -> bool:
    """A small supervised_excess would not do: where R is flat or tiny, weights far from the fit have one too."""
    game, fit = problem._game, problem._baseline()
    scores, change = (np.abs(game.layout.float_local(game.X, each)) for each in (fit, w - fit))
    same_penalty = abs(game.float_penalty(w) - game.float_penalty(fit)) <= _SAME_FIT * abs(
        game.supervised.float_risk(fit)
    )
    return same_penalty and bool((change <= _SAME_FIT * (scores + np.median(scores[:, : game.n_labeled]))).all())


def _match_model_alone(certificate: dict[str, Any], model: Any) -> list[str]:
    """With no rows to try it on, a model is compared by what it states."""
    stated, problem = stated_by(model, "model"), certificate["problem"]
    intercept = np.broadcast_to(stated.intercept, len(stated.coef)) if len(stated.intercept) == 1 else stated.intercept
    weights = np.concatenate([stated.coef.ravel(), intercept, stated.thresholds]).tolist()
    same_shape = stated.coef.shape[1] == problem["n_features"]
    require(same_shape and weights == _claimed_model(certificate, True), _OTHER_WEIGHTS)
    if stated.classes is not None:
        require(list(map(str, stated.classes)) == problem["classes"], "its classes are not the given model's, in order")
    if stated.linear is not None and stated.classes is not None:
        surrogate = problem["surrogate"] if isinstance(problem["surrogate"], str) else "all_threshold"
        same_rule = get_surrogate(stated.linear.surrogate).predict is get_surrogate(surrogate).predict
        require(same_rule, "the given model predicts by another rule than the certificate's surrogate")
    return [
        "It is about the weights of the given model. Without the data, the model's columns, its scaling and its own "
        "scores are not checked."
    ]
