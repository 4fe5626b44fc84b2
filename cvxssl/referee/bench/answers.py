"""A solver's answer, in any of its forms, as a vector in the order of the baseline's."""

from functools import lru_cache

import numpy as np

from cvxssl.api.model_weights import read_model
from cvxssl.api.problem import data_of
from cvxssl.api.problem_data import ProblemData
from cvxssl.referee.bench.instance import Instance, as_vector, intercept_span
from cvxssl.utils.matrices import dense

#: What :func:`read_answer` raises for an answer of the wrong form.
UNREADABLE = (TypeError, ValueError, OverflowError)


def read_answer(answer: object, instance: Instance) -> np.ndarray:
    """A copy, from an array, a pair (coef, intercept), a ``LinearModel`` or a fitted estimator."""
    if type(answer) is np.ndarray and answer.ndim == 1 and answer.dtype == float:  # quick, for long runs
        return from_numbers(answer.copy(), instance)
    if hasattr(answer, "coef_") and not np.isfinite(dense(answer.coef_)).all():
        return np.full(len(instance.baseline), np.nan)
    if hasattr(answer, "coef_") or hasattr(answer, "predict"):
        data = _problem_data(instance)
        weights = read_model(answer, data, "The answer", any_class_names=True)
        return as_vector(data.model(weights.w))
    if hasattr(answer, "coef") and hasattr(answer, "intercept"):
        return _from_pair(answer.coef, answer.intercept, instance)
    if isinstance(answer, tuple | list) and len(answer) == 2 and np.ndim(answer[0]) > 0:
        return _from_pair(answer[0], answer[1], instance)
    array = _real_array(answer)
    if array.squeeze().ndim > 1:
        raise ValueError(f"the answer has the shape {array.shape}; {_wanted(instance)}")
    return from_numbers(array.ravel(), instance)


def from_numbers(numbers: np.ndarray, instance: Instance) -> np.ndarray:
    """Where the model has no intercept, the numbers may leave it out, or have 0 in its place."""
    size = len(instance.baseline)
    span = intercept_span(instance)
    if not instance.fit_intercept and len(numbers) == size - instance.n_scores:
        return np.insert(numbers, span.start, np.zeros(instance.n_scores))
    if len(numbers) != size:
        raise ValueError(f"the answer has {len(numbers)} number(s); {_wanted(instance)}")
    if not instance.fit_intercept and (abs(numbers[span]) > 0).any():
        raise ValueError("the answer has an intercept, but the problem's models have none")
    return numbers


def _from_pair(coef: object, intercept: object, instance: Instance) -> np.ndarray:
    coefficients = _real_array(coef)
    intercepts = _real_array(intercept)
    coef_shape = np.empty((instance.n_scores, instance.X.shape[1])).squeeze().shape
    fits = coefficients.squeeze().shape == coef_shape and intercepts.size == instance.n_scores
    if not fits or coefficients.size + intercepts.size != len(instance.baseline):  # A pair has no threshold.
        raise ValueError(f"the answer has the shapes {coefficients.shape} and {intercepts.shape}; {_wanted(instance)}")
    return from_numbers(np.append(coefficients, intercepts), instance)


def _real_array(part: object) -> np.ndarray:
    array = np.asarray(part)
    if array.dtype.kind not in "iufO":
        raise TypeError(f"the answer holds {array.dtype.name}, not real numbers")
    return array.astype(float)


def _wanted(instance: Instance) -> str:
    span = intercept_span(instance)
    parts = [f"{span.start} coefficient(s)"]
    if instance.fit_intercept:
        parts.append(f"{instance.n_scores} intercept(s)")
    if len(instance.baseline) > span.stop:
        parts.append("a threshold")
    return f"wanted are {' and '.join(parts)}"


@lru_cache(maxsize=1)
def _problem_data(instance: Instance) -> ProblemData:
    return data_of(instance.problem())
