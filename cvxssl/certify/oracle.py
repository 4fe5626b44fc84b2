"""Is a point in C? A proof either way, or undecided."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvxssl.arithmetic.interval import IntervalMatrix
from cvxssl.arithmetic.rational import Exact
from cvxssl.certify.bounds import spans
from cvxssl.certify.derivatives import arguments, descends, slope_ranges
from cvxssl.certify.exact import is_within_reach
from cvxssl.certify.exact_game import ExactGame, ExactPoint
from cvxssl.certify.location import Location
from cvxssl.certify.shares import Shares, within_knowledge
from cvxssl.certify.stationarity import Stationary, stationarity
from cvxssl.certify.witness import Interior, interior_witness
from cvxssl.clock import Clock, OutOfTime
from cvxssl.model.game import LinearGame
from cvxssl.model.penalties import Penalty
from cvxssl.newton.routes import solve_game
from cvxssl.newton.scaling import Candidate


@dataclass(frozen=True, eq=False)
class Direction:
    """A step of the weights along which the loss falls for every labeling, and the multipliers ν that show it."""

    step: Any
    multipliers: Any


@dataclass(frozen=True, eq=False)
class Verdict:
    """``proof`` is None for an undecided point, and for a member by a theorem, which needs no location either."""

    is_member: bool | None
    location: Location | None = None
    proof: Stationary | Interior | Direction | None = None


def holds_by_theorem(game: LinearGame) -> bool:
    """Whether w_sup is in C wherever it lies."""
    return not game.n_unlabeled or (game.template.is_balanced and not len(game.knowledge))


def balanced(game: LinearGame, supervised: Candidate) -> Candidate:
    """The solution of a game that :func:`holds_by_theorem`: w_sup, with the shares that balance each row."""
    template, n_labeled = game.template, game.n_labeled
    z = template.float_arguments(game.layout.float_local(game.X[n_labeled:], supervised.w))
    slopes = np.array([0.5 * sum(atom.float_slopes(x)) for atom, x in zip(template.atoms, z, strict=True)])
    if template.shared is not None:
        shares = template.shared.expand(z)[1]
    else:
        shares = 1 / np.clip(template.mixed(-slopes), 1e-150, 1e150)
        shares = np.where(shares > 1e-140 * shares.sum(0), shares / shares.sum(0), 0)
    return replace(
        supervised,
        multipliers=np.zeros(len(game.knowledge)),
        shares=np.hstack([supervised.shares, shares]),
        slopes=np.hstack([supervised.slopes, slopes]),
        moved=0.0,
    )


def valid_shares(game: LinearGame, candidate: Candidate, fallback: Shares | None, clock: Clock) -> Shares:
    """Shares near the candidate's that are exactly valid; failing that, the fallback, which meets the knowledge."""
    floats, labeled = np.fmax(candidate.shares, 0), slice(game.n_labeled)
    floats[:, labeled][~game.allowed(labeled)] = 0
    lost = np.flatnonzero(floats.max(0) == 0)
    floats[:, lost] = game.allowed(lost)
    delicate = np.zeros(0, dtype=int)
    if not game.template.is_rational and candidate.slopes.min() < -1e3:
        delicate = np.flatnonzero((candidate.slopes.min(0) < -1e3) & ((floats > 0).sum(0) > 1))[:100_000]
    shares = within_knowledge(game, Shares.near(floats, delicate), clock)[0] or fallback
    assert shares is not None
    return shares


def decide(game: LinearGame, location: Location, candidate: Candidate, shares: Shares, clock: Clock) -> Verdict:
    """The verdict, from a float solution of the game against the location's centre, and valid shares near its own."""
    step = candidate.w - location.centre
    step = game.layout.admitted(step) if game.template.sum_to_zero else step
    attempts: list[Callable[[], Any]] = [
        lambda: (
            Direction(step, candidate.multipliers)
            if descends(game, location.box, step, candidate.multipliers)
            else None
        ),
        lambda: interior_witness(game, location, shares, candidate),
    ]
    if candidate.moved < 1e-9:
        attempts.reverse()
    if location.point is not None and is_within_reach(game):
        attempts.append(lambda: exact_membership(game, location.point, candidate, clock))
    elif location.proof is not None and (game.penalty.l1 or len(game.template.kinks[0])) and candidate.moved < 1e-9:
        attempts.append(lambda: _without_labeled_rows(game, location, shares, clock))
    with suppress(OutOfTime):
        for attempt in attempts:
            if (proof := attempt()) is not None:
                return Verdict(not isinstance(proof, Direction), location, proof)
    return Verdict(None, location)


def exact_membership(game: LinearGame, point: Any, guess: Candidate, clock: Clock) -> Stationary | Direction:
    # At its own baseline every label of a row ties, so the subgradients of the game are those of all R_q.
    site = ExactPoint(ExactGame(game, point), Exact.concatenate([point, np.zeros(len(game.knowledge))]))
    result = stationarity(site, guess, clock)
    if isinstance(result, Stationary):
        return result
    result = result * (1 / abs(result[: game.layout.size]).rationals().max())
    return Direction(result[: game.layout.size], result[game.layout.size :])


def _without_labeled_rows(game: LinearGame, location: Location, fallback: Shares, clock: Clock) -> Interior | None:
    """A witness that does not lean on R's kinks, which the float solution is free to do."""
    alone = replace(game, weight=game.weight * (game.labels < 0), penalty=Penalty())
    candidate = solve_game(alone, location.centre, clock, rescue=False)
    return interior_witness(game, location, valid_shares(game, candidate, fallback, clock), candidate)


def short_cut(game: LinearGame, verdict: Verdict) -> str | None:
    """Which of the paper's sufficient conditions explains a verdict on w_sup: "inside", "outside" or "far"."""
    template, location = game.template, verdict.location
    if location is None or location.proof is None or len(game.knowledge) or not template.is_mirrored:
        return None
    inside = outside = True
    for span in spans(game.unlabeled):
        slopes = slope_ranges(game, arguments(game, IntervalMatrix(game.unlabeled.X[span]), location.box))
        inside &= all(bool((u.high <= 0).all()) for u in slopes)
        outside &= bool(((slopes[0].low > 0) | (slopes[1].low > 0)).all())
        if not (inside or outside):
            break
    if verdict.is_member:
        return "inside" if inside else None
    z = template.float_arguments(game.layout.float_local(game.supervised.X, location.centre))
    terms, knots, _ = template.kinks
    if (
        verdict.is_member is None
        or game.penalty.l1
        or (np.abs(z[terms] - knots) < 1e-6)[game.supervised.allowed()[terms]].any()
    ):
        return None
    atom = template.atoms[0]
    if outside:
        return "outside"
    scores = game.layout.float_local(game.unlabeled.X, location.centre)
    is_parabola = atom.is_rational and not atom.knots and atom.minimiser == 1
    return "far" if is_parabola and np.ptp(game.unlabeled.weight) == 0 and np.mean(scores**2) > 1 + 1e-6 else None
