"""Is a valid certificate about this problem, and about these weights?"""

from collections.abc import Callable, Mapping
from typing import Any

from cvxssl.api.model_weights import stated_by
from cvxssl.api.problem import Problem
from cvxssl.api.verification.claims import adding, fractions, match_claim
from cvxssl.api.verification.models import match_variables, match_weights
from cvxssl.api.verification.problems import match_problem
from cvxssl.checker import Verdict, states_expressions
from cvxssl.errors import InputError

__all__ = ["adding", "fractions", "match_claim", "matcher"]


def matcher(problem: Any, model: Any) -> Callable[[dict[str, Any], Verdict], Verdict]:
    if not isinstance(problem, Problem | None):
        from cvxssl.api.game import Game  # it loads CVXPY

        if not isinstance(problem, Game):
            raise InputError(f"problem must be a cvxssl.Problem or a cvxssl.Game, not {type(problem).__name__}.")
    if problem is None and not isinstance(model, Mapping):
        stated_by(model, "model")

    def match(certificate: dict[str, Any], verdict: Verdict) -> Verdict:
        if problem is None:
            match_model = match_variables if states_expressions(certificate) else match_weights
            return adding(verdict, *match_model(certificate, model))
        certificate, verdict = match_problem(certificate, verdict, problem)
        return match_claim(certificate, verdict, problem, model)

    return match
