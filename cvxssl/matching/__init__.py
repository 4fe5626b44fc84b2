"""Is a valid certificate about this problem, and about these weights?"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from cvxssl.checker import VERDICTS, Invalid, Verdict, number, require, states_expressions
from cvxssl.errors import InputError, SolverError
from cvxssl.inputs import as_floats
from cvxssl.linear_model import LinearModel
from cvxssl.model.surrogates import get_surrogate
from cvxssl.model_reading import Reading, stated_by
from cvxssl.problem import Problem

_OTHER_WEIGHTS = "it is about other weights than the given model's"
_ROUNDING_DECIDES = (
    "Whether the model is safe is left undecided. What follows is proved of the listed floats, but their rounding, "
    "or the baseline's, could decide the verdict."
)


def matcher(problem: Any, model: Any) -> Callable[[dict[str, Any], Verdict], Verdict]:
    if not isinstance(problem, Problem | None):
        from cvxssl.game import Game  # it loads CVXPY

        if not isinstance(problem, Game):
            raise InputError(f"problem must be a cvxssl.Problem or a cvxssl.Game, not {type(problem).__name__}.")
    if not isinstance(model, Mapping | None):
        stated_by(model, "model")

    def match(certificate: dict[str, Any], verdict: Verdict) -> Verdict:
        if problem is None:
            match_model = _match_variables if states_expressions(certificate) else _match_weights
            return adding(verdict, *match_model(certificate, model))
        same = verdict.fingerprint == problem.fingerprint
        require(same, "it is about another problem: the rows, the labels, a setting or the supplied baseline differ")
        return match_claim(certificate, adding(verdict, "It is about the given problem."), problem, model)

    return match


def adding(verdict: Verdict, *sentences: str) -> Verdict:
    return replace(verdict, claim="\n".join([verdict.claim, *sentences]))


def fractions(values: Any) -> list[Any]:
    """A certificate's numbers, in nested lists."""
    if isinstance(values, list):
        return [fractions(value) for value in values]
    return Fraction((x := number(values, "a number")).n, x.d)  # type: ignore[return-value]


def _vector(weights: Any, has_intercept: bool) -> list[Fraction]:
    """Format version 2 states a vector, and the others its parts."""
    if isinstance(weights, list):
        return fractions(weights)
    coef, intercept, thresholds = (fractions(weights[key]) for key in ("coef", "intercept", "thresholds"))
    return [x for row in coef for x in row] + intercept * has_intercept + thresholds


def _claimed_model(certificate: dict[str, Any], has_intercept: bool) -> list[Fraction]:
    weights = certificate["claim"]["model"]
    require(weights is not None, "it is about the exact supervised fit, and not about any model's weights")
    return _vector(weights, has_intercept)


@np.errstate(all="ignore")
def match_claim(certificate: dict[str, Any], verdict: Verdict, problem: Any, model: Any) -> Verdict:
    """For a problem that has the certificate's rows and costs: the claim must have its baseline, and this model."""
    claim, has_intercept, found = certificate["claim"], certificate["problem"].get("fit_intercept"), []
    try:
        if "baseline" in claim and problem._supplied is None:
            baseline = np.array(_vector(claim["baseline"], has_intercept), dtype=float)
            is_fit = problem._answers.is_supervised_fit(baseline)
            require(is_fit, "its baseline is not the supervised fit of the given rows")
            found.append("Its baseline is the supervised fit that cvxssl finds for these rows, to rounding.")
        reading = None if model is None else problem._read(model)
        if reading is not None:
            require(reading.w.tolist() == _claimed_model(certificate, has_intercept), _OTHER_WEIGHTS)
            found += ["It is about the weights of the given model.", *reading.notes, *_unnamed_classes(model)]
        if claim.get("is_safe") is not None and _rounding_decides(claim, has_intercept, problem._answers, reading):
            proved = [line for line in verdict.claim.split("\n") if line not in VERDICTS.values()]
            verdict = replace(verdict, claim="\n".join([_ROUNDING_DECIDES, *proved]), is_safe=None)
    except (InputError, SolverError, OverflowError) as error:
        raise Invalid(f"it cannot be matched: {str(error).rstrip('.')}") from error
    return adding(verdict, *found)


def _rounding_decides(claim: dict[str, Any], has_intercept: bool, answers: Any, reading: Reading | None) -> bool:
    """An audit's floats are matched only to rounding. Unless they are the very ones, our own audit must agree."""
    error = answers.score_error(reading)
    if error is None and _vector(claim["baseline"], has_intercept) == answers.baseline().tolist():
        return False
    w = np.array(_vector(claim["model"], has_intercept), dtype=float)
    return answers._judge(w, error).is_safe is not claim["is_safe"]


def _match_variables(certificate: dict[str, Any], model: Any) -> list[str]:
    """The same for format version 2, whose model is a list of variables."""
    problem, claimed = certificate["problem"], _claimed_model(certificate, True)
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
    require({name: (_axes(x.shape), x.ravel().tolist()) for name, x in arrays.items()} == variables, _OTHER_WEIGHTS)
    return [
        "It is about the values of the given model, by the certificate's own names for its variables. Without the "
        "problem, neither what those stand for nor the rule of prediction is checked."
    ]


def _axes(shape: Any) -> list[int]:
    return [n for n in shape if n != 1]


def _require_classes(classes: list[Any] | None, problem: dict[str, Any]) -> None:
    same = classes is None or list(map(str, classes)) == problem["classes"]
    require(same, "its classes are not the given model's, in order")


def _match_weights(certificate: dict[str, Any], model: Any) -> list[str]:
    """With no rows to try it on, a model is compared by what it states."""
    require(not isinstance(model, Mapping), "it is about a linear model, and not about a Game's variables")
    stated, problem = stated_by(model, "model"), certificate["problem"]
    intercept = np.broadcast_to(stated.intercept, len(stated.coef)) if len(stated.intercept) == 1 else stated.intercept
    weights = np.concatenate([stated.coef.ravel(), intercept, stated.thresholds]).tolist()
    same_shape = stated.coef.shape[1] == problem["n_features"]
    require(same_shape and weights == _claimed_model(certificate, True), _OTHER_WEIGHTS)
    _require_classes(stated.classes, problem)
    if stated.linear is not None and stated.classes is not None:
        surrogate = problem["surrogate"] if isinstance(problem["surrogate"], str) else "all_threshold"
        same_rule = get_surrogate(stated.linear.surrogate).predict is get_surrogate(surrogate).predict
        require(same_rule, "the given model predicts by another rule than the certificate's surrogate")
    return [
        "It is about the weights of the given model. Without the data, the model's columns, its scaling and its own "
        "scores are not checked.",
        *_unnamed_classes(model),
    ]


def _unnamed_classes(model: Any) -> list[str]:
    is_bare = isinstance(model, LinearModel) and not model._has_classes
    return ["That model names no classes, so the labels that it predicts need not be the certificate's."] * is_bare
