"""From a game to proved answers: the safety gate, the oracle's verdict and the audit."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.arithmetic.rational import ZERO, Exact
from cvxssl.certify.bounds import ExactJudge, Judge, QuickJudge
from cvxssl.certify.certificate import FitProof, MembershipProof
from cvxssl.certify.descent import NotRational
from cvxssl.certify.dual import Dual, dual_bound
from cvxssl.certify.exact import Optimum, exact_optimum, is_quadratic_program, is_within_reach
from cvxssl.certify.location import Location
from cvxssl.certify.oracle import Verdict, balanced, decide, exact_membership, holds_by_theorem, valid_shares
from cvxssl.certify.shares import Shares, within_knowledge
from cvxssl.certify.stationarity import Stationary
from cvxssl.clock import Clock, OutOfTime
from cvxssl.model.game import LinearGame
from cvxssl.newton.routes import solve_game
from cvxssl.newton.scaling import Candidate
from cvxssl.programs.backends import Backend
from cvxssl.programs.labelings import worst_labeling
from cvxssl.workflow.supervised import Supervised, optional_steps

#: In units of 1 + R(w0): a gain up to the first is rounding, and up to the second the oracle is asked about it.
NEGLIGIBLE, _SUSPICIOUS = 1e-9, 1e-4


@dataclass(frozen=True, eq=False)
class Judgement:
    """The worst case of some weights: a proven upper bound, whether it is safe, and the worst q."""

    worst_case: float
    is_safe: bool | None
    responsibilities: np.ndarray


class Prover:
    """Answers about one game. ``feasible`` meets the knowledge, and ``supplied`` is a user's own baseline."""

    def __init__(
        self, game: LinearGame, supervised: Supervised, supplied: np.ndarray | None, feasible: Shares | None
    ) -> None:
        self.game, self.supervised, self.supplied, self.feasible = game, supervised, supplied, feasible

    @property
    def baseline(self) -> np.ndarray:
        return self.supervised.candidate.w if self.supplied is None else self.supplied

    @property
    def scale(self) -> float:
        """1 + |R(w0)|, against which a gain counts as small or large."""
        return 1 + abs(self.game.supervised.float_risk(self.baseline))

    def _shares(self, candidate: Candidate) -> Shares:
        with Clock(interruptible=False) as clock:
            return valid_shares(self.game, candidate, self.feasible, clock)

    def _dual(self, candidate: Candidate, shares: Shares) -> Dual:
        with Clock(interruptible=False) as clock:
            return dual_bound(self.game, shares, candidate, clock)

    def _verdict(self, model: np.ndarray | None, candidate: Candidate, shares: Shares, clock: Clock) -> Verdict:
        if model is None and holds_by_theorem(self.game):
            return Verdict(None if self.supervised.dependent_columns else True)
        try:
            location = self.supervised.location(clock) if model is None else Location.of_model(model)
        except OutOfTime:
            return Verdict(None)
        return Verdict(None) if location is None else decide(self.game, location, candidate, shares, clock)

    def _candidate(
        self, model: np.ndarray | None, clock: Clock, backend: Backend | None = None, direct: bool = False
    ) -> Candidate:
        """A float solution against a model, or against w_sup."""
        if model is None and holds_by_theorem(self.game):
            return balanced(self.game, self.supervised.candidate)
        return solve_game(
            self.game, self.supervised.candidate.w if model is None else model, clock, backend, direct=direct
        )

    def fit(
        self, clock: Clock, backend: Backend | None = None, *, direct: bool = False, exact: bool = False
    ) -> tuple[FitProof, bool]:
        """The safe model with its proof, and whether the solver converged."""
        game, baseline = self.game, self.baseline
        candidate = self._candidate(self.supplied, clock, backend, direct)
        judge, shares = QuickJudge(game, baseline), self._shares(candidate)
        scale = self.scale
        optimum = located = None
        verdict: Verdict | None = None
        if exact:
            verdict = self._verdict(self.supplied, candidate, shares, clock)
            with suppress(NotRational, OutOfTime):
                # A minimiser need not be unique. Starting from our own floats makes it the same for all solvers.
                optimum, located = self._exact(
                    candidate if backend is None else self._candidate(self.supplied, clock), verdict, clock
                )
        if optimum is not None:
            x = optimum.x.floats()
            candidate = replace(candidate, w=game.layout.admitted(x[: len(baseline)]), multipliers=x[len(baseline) :])
        w, multipliers, upper = self._gate(judge, candidate, NEGLIGIBLE * scale)
        excess = self.supervised.excess(baseline)
        # The baseline's own error could account for such a gain. A user who supplies a baseline is told of it instead.
        in_doubt = self.supplied is None and not self.supervised.dependent_columns and not -upper > excess
        trusted = self.supplied is not None or (self.supervised.is_trusted and not in_doubt)
        is_clear = upper < -_SUSPICIOUS * scale
        if verdict is None and not (is_clear and trusted):
            with clock.allowance(optional_steps(game) * (1 if is_clear else 10)):
                verdict = self._verdict(self.supplied, candidate, shares, clock)
        verdict = verdict or Verdict(None)
        if verdict.is_member or (verdict.is_member is None and in_doubt):
            w, multipliers, upper = baseline, np.zeros(len(multipliers)), 0.0
        dual = self._dual(candidate, shares)
        lower = min((dual.bound - judge.baseline_risk(shares)).lower, upper)
        proof = FitProof(
            w, baseline, upper, multipliers, lower, dual, excess, self.supervised.dual, verdict, optimum, located
        )
        return proof, candidate.converged

    def _gate(self, judge: Judge, candidate: Candidate, negligible: float) -> tuple[np.ndarray, np.ndarray, float]:
        """Weights with a proven gain, their multipliers and bound; else the baseline, whose bound is exactly 0."""
        game, baseline = self.game, self.baseline
        best = (baseline, np.zeros(len(candidate.multipliers)), 0.0)
        if not game.n_unlabeled or not candidate.moved > 1e-14 or not np.isfinite(candidate.w).all():
            return best
        # An unfinished solution may overshoot. The worst case is convex and 0 at the baseline, so a part may gain.
        for part in (1.0,) if candidate.converged else (1.0, 0.5, 0.125):
            w = candidate.w if part == 1 else game.layout.admitted(baseline + part * (candidate.w - baseline))
            upper = judge.worst_case(w, part * candidate.multipliers).upper
            if upper < min(best[2], -negligible):
                best = (w, part * candidate.multipliers, upper)
            elif best[2] < 0:
                break
        return best

    def _exact(self, guess: Candidate, verdict: Verdict, clock: Clock) -> tuple[Optimum | None, Location | None]:
        game = self.game
        if not game.template.is_rational:
            return None, None
        located = self.supervised.location(clock) if self.supplied is None else Location.of_model(self.supplied)
        if located is None or located.point is None:
            return None, None
        if verdict.is_member:
            proof = (
                verdict.proof
                if isinstance(verdict.proof, Stationary)
                else exact_membership(game, located.point, guess, clock)
            )
            assert isinstance(proof, Stationary)
            return Optimum(Exact.concatenate([located.point, np.zeros(len(game.knowledge))]), ZERO, proof), located
        if not is_quadratic_program(game):
            return None, None
        return exact_optimum(game, located.point, guess, clock), located

    def membership(self, model: np.ndarray | None, clock: Clock) -> tuple[MembershipProof, np.ndarray]:
        """The oracle's answer with its proof, and the float shares that go with it."""
        candidate = self._candidate(model, clock)
        if model is None and holds_by_theorem(self.game):
            return MembershipProof(None, Verdict(True), 0.0, None, None), candidate.shares
        shares = self._shares(candidate)
        verdict = self._verdict(model, candidate, shares, clock)
        if verdict.is_member:
            return MembershipProof(model, verdict, 0.0, None, None), verdict.proof.shares.floats  # type: ignore[union-attr]
        dual, location = self._dual(candidate, shares), verdict.location
        against = None if location else self.supervised.candidate.w
        risk = Judge(self.game, location.box if location else against).baseline_risk(shares)
        return MembershipProof(model, verdict, max((risk - dual.bound).upper, 0.0), dual, against), shares.floats

    def judge(self, w: np.ndarray) -> Judgement:
        """The worst case of anybody's weights against the baseline."""
        game, baseline = self.game, self.baseline
        gains = (game.unlabeled.float_costs(w) - game.unlabeled.float_costs(baseline)).T
        q, multipliers = worst_labeling(gains, game.knowledge)
        with Clock(interruptible=False) as clock:
            shares = within_knowledge(game, Shares.of_labels(game, q), clock)[0] or self.feasible
        assert shares is not None
        if np.array_equal(w, baseline):
            return Judgement(0.0, True, game.responsibilities(shares.floats))
        if is_within_reach(game):
            exact = ExactJudge(game, baseline)
            if not len(game.knowledge):
                shares = Shares.of_labels(game, exact.worst_labels(w))
            upper, reached = exact.worst_case(w, multipliers).interval().upper, exact.difference(w, shares).item()
        else:
            judge = Judge(game, baseline)
            upper, reached = judge.worst_case(w, multipliers).upper, judge.difference(w, shares).lower
        return Judgement(
            upper, True if upper <= 0 else False if reached > 0 else None, game.responsibilities(shares.floats)
        )

    def value_of(self, q: np.ndarray) -> float:
        """A lower bound on min_w D(w, q), for a q that is first moved exactly into the simplex and the knowledge."""
        game = self.game
        with Clock(interruptible=False) as clock:
            shares = within_knowledge(game, Shares.of_labels(game, q), clock)[0]
            if shares is None:
                return -math.inf
            q = game.responsibilities(shares.floats)
            candidate = solve_game(game.labeled_as(q), self.baseline, clock)
        # The expanded game's rows are the labeled ones, then one for each label that has a share.
        rows, labels = np.nonzero(q)
        source = np.append(np.arange(game.n_labeled), game.n_labeled + rows)
        amounts = np.append(np.ones(game.n_labeled), q[rows, labels])
        masses = game.template.masses(candidate.shares) * amounts

        def merged(values: np.ndarray) -> np.ndarray:
            return np.array([np.bincount(source, part, game.n_rows) for part in values])

        slopes = merged(masses * candidate.slopes) / np.maximum(merged(masses), 1e-300)
        candidate = replace(candidate, shares=merged(candidate.shares * amounts), slopes=slopes)
        shares = self._shares(candidate)
        return (self._dual(candidate, shares).bound - Judge(game, self.baseline).baseline_risk(shares)).lower


def difference_up(a: float, b: float) -> float:
    """a − b, rounded up."""
    return 0.0 if a == b and math.isfinite(a) else (Interval.of(float(a)) - float(b)).upper
