"""Is a point in C? A proof either way, or undecided."""

from dataclasses import dataclass, replace

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.rational import Exact
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.proofs.bounds import Evaluator, spans
from cvxssl.linear.proofs.derivatives import arguments, descends
from cvxssl.linear.proofs.exact_game import ExactGame, ExactPoint
from cvxssl.linear.proofs.location import Location
from cvxssl.linear.proofs.stationarity import Stationary, stationarity
from cvxssl.linear.proofs.witness import Interior
from cvxssl.model.game import LinearGame
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.clock import Clock

#: Only the wording of a report rests on this: so near a kink or a bound, the paper's conditions are not cited.
_CLEAR = 1e-6


@dataclass(frozen=True, eq=False)
class Direction:
    """A step of the weights along which the loss falls for every labeling, and the multipliers ν that show it."""

    step: np.ndarray | Exact
    multipliers: np.ndarray | Exact


@dataclass(frozen=True, eq=False)
class Verdict:
    """``proof`` is None for an undecided point, and for a member by a theorem, which needs no location either."""

    is_member: bool | None
    location: Location | None = None
    proof: Stationary | Interior | Direction | None = None


def holds_by_theorem(game: LinearGame) -> bool:
    """Whether w_sup is in C wherever it lies."""
    return not game.n_unlabeled or (game.row_costs.is_balanced and not len(game.knowledge))


def balanced(game: LinearGame, supervised: Candidate) -> Candidate:
    """The solution of a game that :func:`holds_by_theorem`: w_sup, with the responsibilities that balance each row."""
    row_costs, rest = game.row_costs, Candidate.at(game.unlabeled, supervised.w)
    z = row_costs.float_arguments(game.layout.float_local(game.unlabeled.X, supervised.w))
    q = np.hstack([supervised.q, row_costs.balancing(z, rest.slopes)])
    return replace(
        supervised, multipliers=rest.multipliers, q=q, slopes=np.hstack([supervised.slopes, rest.slopes]), moved=0.0
    )


def direction_to(game: LinearGame, location: Location, candidate: Candidate) -> Direction | None:
    """The step from the location to the candidate, if the loss is proved to fall along it under every labeling."""
    step = game.layout.constraints.step_near(candidate.w - location.centre)
    is_proved = descends(game, location.box, location.ball, step, candidate.multipliers)
    return Direction(step, candidate.multipliers) if is_proved else None


def risk_at(game: LinearGame, location: Location, q: Responsibilities) -> Interval:
    """R_q, throughout the location."""

    class Located(Evaluator):
        def costs(self, X: IntervalMatrix, w: Interval) -> list[Interval]:
            return game.row_costs.by_label(game.row_costs.option_costs(arguments(game, X, w, location.ball)))

    return Located(game, location.box).baseline_risk(q)


def exact_membership(game: LinearGame, w: Exact, guess: Candidate, clock: Clock) -> Stationary | Direction:
    # At its own baseline every label of a row ties, so the subgradients of the game are those of all R_q.
    point = ExactPoint(ExactGame(game, w), Exact.concatenate([w, np.zeros(len(game.knowledge))]))
    result = stationarity(point, guess, clock)
    if isinstance(result, Stationary):
        return result
    result = result * (1 / abs(result[: game.layout.size]).rationals().max())
    return Direction(result[: game.layout.size], result[game.layout.size :])


def sufficient_condition(game: LinearGame, verdict: Verdict) -> str | None:
    """Which of the paper's sufficient conditions explains a verdict on w_sup: "inside", "outside" or "far"."""
    row_costs, location = game.row_costs, verdict.location
    if location is None or location.proof is None or len(game.knowledge) or not row_costs.is_mirrored:
        return None
    inside = outside = True
    for span in spans(game.unlabeled):
        slopes = row_costs.subgradients(arguments(game, IntervalMatrix(game.unlabeled.X[span]), location.box))
        inside &= all(bool((u.high <= 0).all()) for u in slopes)
        outside &= bool(((slopes[0].low > 0) | (slopes[1].low > 0)).all())
        if not (inside or outside):
            break
    if verdict.is_member:
        return "inside" if inside else None
    z = row_costs.float_arguments(game.layout.float_local(game.supervised.X, location.centre))
    terms, knots, _ = row_costs.kinks
    if (
        verdict.is_member is None
        or game.penalty.atom.kinks
        or (np.abs(z[terms] - knots) < _CLEAR)[game.supervised.allowed()[terms]].any()
    ):
        return None
    atom = row_costs.atoms[0]
    if outside:
        return "outside"
    scores = game.layout.float_local(game.unlabeled.X, location.centre)
    is_parabola = atom.is_rational and not atom.knots and atom.minimiser == 1
    return "far" if is_parabola and np.ptp(game.unlabeled.weight) == 0 and np.mean(scores**2) > 1 + _CLEAR else None
