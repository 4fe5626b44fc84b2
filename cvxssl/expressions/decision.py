"""``membership`` for any convex model: the LP first, and the game itself where that proves no member."""

import math
from dataclasses import replace

from cvxssl.arithmetic.rational import Exact
from cvxssl.expressions.attempt import why_no_lower_bound
from cvxssl.expressions.certificate import ExpressionProof
from cvxssl.expressions.notes import NOT_CONVERTED
from cvxssl.expressions.oracle import ExpressionOracle
from cvxssl.expressions.pessimistic import PessimisticGame
from cvxssl.expressions.supervised import SupervisedFit
from cvxssl.programs.solvers import Solver
from cvxssl.solving.findings import Decision
from cvxssl.solving.route import Route


def decision(game: PessimisticGame, supervised: SupervisedFit, route: Route, *, is_own: bool) -> Decision:
    """About the true w_sup if the game's baseline ``is_own``, and else about the very floats of that baseline."""
    oracle = ExpressionOracle(game, supervised if is_own else None, route)
    verdict = oracle.by_lp()
    proof = ExpressionProof(game, supervised)
    gain_bound = 0.0
    notes = []
    if verdict is None or not verdict.is_member:
        by_default = replace(route, solver=Solver(), is_asked_for=False)  # A solver that was named is for the LP.
        candidate = game.candidate(game.solved(by_default), by_default)
        verdict = verdict or oracle.verdict(candidate, is_optional=False)
        if not verdict.is_member:
            lower, bound = game.lower(candidate.q, candidate.guess, route.clock)
            gain_bound = max(0.0, -lower)
            proof = replace(proof, q=candidate.q, lower=bound)
            notes = why_no_lower_bound(game.model, lower, route)
    proof = replace(
        proof,
        better=verdict.better,
        multipliers=verdict.multipliers,
        location=verdict.location,
        membership=verdict.proof,
    )

    direction = None
    if verdict.better is not None:
        is_exact = isinstance(verdict.multipliers, Exact)
        start = oracle.exact_baseline if is_exact else game.baseline
        direction = (Exact.of(verdict.better) - start).floats()
    return Decision(
        verdict.is_member,
        verdict.reason,
        responsibilities=verdict.q,
        direction=direction,
        gain_bound=gain_bound,
        gain_baseline=None if verdict.is_member else game.baseline,
        proof=proof.of_membership,
        notes=notes,
    )


def undecided(game: PessimisticGame, supervised: SupervisedFit) -> Decision:
    """For a model that there was no time to convert to a graph."""
    proof = ExpressionProof(game, supervised).of_membership
    return Decision(None, NOT_CONVERTED, None, direction=None, gain_bound=math.inf, gain_baseline=None, proof=proof)
