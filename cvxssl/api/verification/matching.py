"""The ``Match`` for the problem and the model that a user passes to ``verify``."""

from collections.abc import Mapping
from functools import partial

from cvxssl.api.base import StatedModel
from cvxssl.api.model_parts import parts_of
from cvxssl.api.verification import Match
from cvxssl.api.verification.claims import match_claim
from cvxssl.api.verification.documents import adding
from cvxssl.api.verification.models import match_variables, match_weights
from cvxssl.api.verification.problems import match_problem
from cvxssl.checker import Verdict, states_expressions
from cvxssl.checker.reading import Document
from cvxssl.errors import InputError


def matcher(problem: object, model: object) -> Match:
    """An argument of a wrong kind is an error now, whatever the certificate is."""
    if isinstance(problem, StatedModel):
        return partial(_match_both, problem, model)
    if problem is not None:
        raise InputError(f"problem must be a cvxssl.Problem or a cvxssl.Game, not {type(problem).__name__}.")
    if not isinstance(model, Mapping):
        parts_of(model, "model")
    return partial(_match_model_alone, model)


def _match_both(problem: StatedModel, model: object, certificate: Document, verdict: Verdict) -> Verdict:
    certificate, verdict = match_problem(certificate, verdict, problem)
    return match_claim(certificate, verdict, problem, model)


def _match_model_alone(model: object, certificate: Document, verdict: Verdict) -> Verdict:
    if states_expressions(certificate):
        return adding(verdict, *match_variables(certificate, model))
    return adding(verdict, *match_weights(certificate, model))
