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
class OracleVerdict:
    """``proof`` is None for an undecided point, and for a member by a theorem, which needs no location either."""

    is_member: bool | None
    location: Location | None = None
    proof: Stationary | Interior | Direction | None = None


def holds_by_theorem(game: LinearGame) -> bool:
    """Whether w_sup is in C wherever it lies."""
    return not game.n_unlabeled or (game.row_costs.is_balanced and not len(game.knowledge))


def balanced(game: LinearGame, supervised: Candidate) -> Candidate:
    """The solution of a game that :func:`holds_by_theorem`: w_sup, with the responsibilities that balance each row."""
    unlabeled = Candidate.at(game.unlabeled, supervised.w)
    z = game.row_costs.float_arguments(game.layout.float_local(game.unlabeled.X, supervised.w))
    return replace(
        supervised,
        multipliers=unlabeled.multipliers,
        q=np.hstack([supervised.q, game.row_costs.balancing(z, unlabeled.slopes)]),
        slopes=np.hstack([supervised.slopes, unlabeled.slopes]),
        moved=0.0,
    )


def direction_to(game: LinearGame, location: Location, candidate: Candidate) -> Direction | None:
    """The step from the location to the candidate, if the loss is proved to fall along it under every labeling."""
    step = game.layout.constraints.step_near(candidate.w - location.centre)
    if descends(game, location.box, location.ball, step, candidate.multipliers):
        return Direction(step, candidate.multipliers)
    return None


class _LocatedEvaluator(Evaluator):
    """Its baseline is a location, whose ball may confine the scores more than its box does."""

    def __init__(self, game: LinearGame, location: Location) -> None:
        super().__init__(game, location.box)
        self._ball = location.ball

    def costs(self, X: IntervalMatrix, w: Interval) -> list[Interval]:
        row_costs = self.game.row_costs
        return row_costs.by_label(row_costs.option_costs(arguments(self.game, X, w, self._ball)))


def risk_at(game: LinearGame, location: Location, q: Responsibilities) -> Interval:
    """R_q, throughout the location."""
    return _LocatedEvaluator(game, location).baseline_risk(q)


def exact_membership(game: LinearGame, w: Exact, guess: Candidate, clock: Clock) -> Stationary | Direction:
    """At its own baseline every label of a row ties, so the subgradients of the game there are those of all R_q."""
    point = ExactPoint(ExactGame(game, w, clock), Exact.concatenate([w, np.zeros(len(game.knowledge))]))
    result = stationarity(point, guess, clock)
    if isinstance(result, Stationary):
        return result
    size = game.layout.size
    direction = result * (1 / abs(result[:size]).rationals().max())
    return Direction(direction[:size], direction[size:])


def sufficient_condition(game: LinearGame, verdict: OracleVerdict) -> str | None:
    """Which of the paper's sufficient conditions explains a verdict on w_sup: "inside", "outside" or "far"."""
    location = verdict.location
    if location is None or location.proof is None or verdict.is_member is None:
        return None
    if len(game.knowledge) or not game.row_costs.is_mirrored:
        return None
    all_inside, all_outside = _sides_of_margin(game, location)
    if verdict.is_member:
        return "inside" if all_inside else None
    if not _is_smooth_at(game.supervised, location.centre):
        return None
    if all_outside:
        return "outside"
    return "far" if _has_far_scores(game.unlabeled, location.centre) else None


def _sides_of_margin(game: LinearGame, location: Location) -> tuple[bool, bool]:
    """Whether in every unlabeled row both labels' losses fall, and whether in every one a label's loss rises."""
    all_inside = all_outside = True
    for span in spans(game.unlabeled):
        z = arguments(game, IntervalMatrix(game.unlabeled.X[span]), location.box)
        first, second = game.row_costs.subgradients(z)
        all_inside &= bool(((first.high <= 0) & (second.high <= 0)).all())
        all_outside &= bool(((first.low > 0) | (second.low > 0)).all())
        if not (all_inside or all_outside):
            break
    return all_inside, all_outside


def _is_smooth_at(labeled: LinearGame, w: np.ndarray) -> bool:
    """Whether R has no kink near w."""
    z = labeled.row_costs.float_arguments(labeled.layout.float_local(labeled.X, w))
    terms, knots, _ = labeled.row_costs.kinks
    is_on_kink = (np.abs(z[terms] - knots) < _CLEAR) & labeled.allowed()[terms]
    return not labeled.penalty.atom.kinks and not is_on_kink.any()


def _has_far_scores(unlabeled: LinearGame, w: np.ndarray) -> bool:
    """For the quadratic loss and equal weights: whether ‖scores‖₂ > √U."""
    atom = unlabeled.row_costs.atoms[0]
    is_quadratic = atom.is_rational and not atom.knots and atom.minimiser == 1
    if not is_quadratic or np.ptp(unlabeled.weight):
        return False
    return bool(np.mean(unlabeled.layout.float_local(unlabeled.X, w) ** 2) > 1 + _CLEAR)
