"""Reading the numbers of a certificate that the checker found valid, and adding to its verdict."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

from cvxssl.checker import Invalid, Verdict, number, require
from cvxssl.checker.reading import Document

SOLVE_AGAIN = "For a certificate of this problem, solve again"
OTHER_WEIGHTS = "it is about other weights than the given model's"


def adding(verdict: Verdict, *sentences: str) -> Verdict:
    return replace(verdict, claim="\n".join([verdict.claim, *sentences]))


def invalid_because(reason: str, error: Exception) -> Invalid:
    """A verdict's reason has no full stop."""
    return Invalid(f"{reason}: {str(error).rstrip('.')}")


def fractions(values: object) -> Any:
    """A certificate's number as a Fraction, or its numbers in nested lists."""
    if isinstance(values, list):
        return [fractions(value) for value in values]
    value = number(values, "a number")
    return Fraction(value.n, value.d)


def listed_vector(weights: Document | list[object], has_intercept: bool) -> list[Fraction]:
    """A game in expressions lists a vector, and a built-in model its parts."""
    if isinstance(weights, list):
        return fractions(weights)
    vector = []
    for row in weights["coef"]:
        vector += fractions(row)
    if has_intercept:
        vector += fractions(weights["intercept"])
    return vector + fractions(weights["thresholds"])


def claimed_model(certificate: Document, has_intercept: bool) -> list[Fraction]:
    weights = certificate["claim"]["model"]
    require(weights is not None, "it is about the exact supervised fit, and not about any model's weights")
    return listed_vector(weights, has_intercept)
