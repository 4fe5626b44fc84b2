"""One solve of a built-in model: a float solution, its bounds, and the exact optimum where it is asked for."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from cvxssl.arithmetic.rational import ZERO, Exact, fraction, objects
from cvxssl.arithmetic.ties import NotRational
from cvxssl.linear import routes
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.newton import solve as newton
from cvxssl.linear.oracle import Oracle
from cvxssl.linear.proofs.bounds import Evaluator
from cvxssl.linear.proofs.certificate import LinearFitProof
from cvxssl.linear.proofs.dual import dual_bound, has_too_many_flat
from cvxssl.linear.proofs.exact import Optimum, exact_optimum, is_quadratic_program
from cvxssl.linear.proofs.flat import MAX_FLAT
from cvxssl.linear.proofs.location import Location
from cvxssl.linear.proofs.oracle import OracleVerdict, balanced, exact_membership
from cvxssl.linear.proofs.responsibilities import valid_responsibilities
from cvxssl.linear.proofs.ridge import is_ridge
from cvxssl.linear.proofs.stationarity import Stationary
from cvxssl.linear.response import best_response
from cvxssl.linear.supervised import optional_steps
from cvxssl.programs.labelings import worst_labeling
from cvxssl.solving import reports
from cvxssl.solving.findings import ExactOptimum, Fit
from cvxssl.solving.route import Route
from cvxssl.solving.safety import CLEAR, IN_DOUBT, baseline_notes, scale_of, why_not_taken
from cvxssl.utils.clock import OutOfTime

#: Scores this near the baseline's are the baseline.
_SAME_SCORES = 1e-14
#: An unfinished solution may overshoot. The worst case is convex and 0 at the baseline, so a part of its step may gain.
_SHORTER_STEPS = (0.5, 0.125)


class LinearAttempt:
    """An :class:`Attempt` against the baseline, which is the oracle's model or else the supervised fit."""

    def __init__(self, oracle: Oracle, baseline: np.ndarray, route: Route, notes: list[str]) -> None:
        game = oracle.game
        supervised = oracle.supervised
        self._oracle = oracle
        self._game = game
        self._baseline = baseline
        self._route = route
        self._notes = notes
        self._least_risk = supervised.dual(route.clock.extended())  # first, since the safety rule needs it
        self._evaluator = Evaluator(game, baseline)

        offered, self._candidate = self._candidates()
        self._q = valid_responsibilities(game, self._candidate, oracle.feasible, route.clock)
        self._optimum: Optimum | None = None
        self._exact_baseline: Location | None = None
        if route.exact:
            self._find_exact_optimum()
        if self._optimum is not None:
            w, multipliers = np.split(self._optimum.x.floats(), [len(baseline)])
            offered = replace(self._candidate, w=game.layout.constraints.met_near(w), multipliers=multipliers)
        self._w, self._multipliers, upper = self._proved(offered)

        self._excess = supervised.excess(baseline, self._least_risk)
        self._is_own = oracle.model is None
        self.gain = -upper
        self.scale = scale_of(game.unit, game.supervised.float_risk, baseline)
        # A user who supplies a baseline, or dependent columns, is told of its error instead.
        self.baseline_error = self._excess if self._is_own and not supervised.dependent_columns else 0.0
        self.is_trusted = not self._is_own or supervised.is_trusted

    def is_member(self) -> bool | None:
        return self._verdict.is_member

    def conclude(self, keep: bool) -> Fit:
        game = self._game
        route = self._route
        if keep:
            verdict = OracleVerdict(None)
            w = self._w
            multipliers = self._multipliers
            upper = -self.gain
        else:
            verdict = self._verdict
            w = self._baseline
            multipliers = np.zeros(len(game.knowledge))
            upper = 0.0
        dual = dual_bound(game, self._q, self._candidate, route.clock.extended())
        lower = min((dual.bound - self._evaluator.baseline_risk(self._q)).lower, upper)

        if route.clock.ran_out:
            route.notes.append(reports.OUT_OF_TIME)
        elif route.refine and not self._candidate.converged:
            route.notes.append(reports.NOT_CONVERGED)
        if self._is_own:
            route.notes.extend(baseline_notes(self._excess, self.scale))
        reason = None if keep else self._why_no_gain(verdict, lower)
        if not upper - lower <= IN_DOUBT * (self.scale - upper) and has_too_many_flat(game):
            route.notes.append(reports.TOO_MANY_FLAT.format(game.layout.size, MAX_FLAT))
        proof = LinearFitProof(game, multipliers, dual, self._least_risk, verdict, self._optimum, self._exact_baseline)
        return Fit(
            w,
            self._baseline,
            upper,
            lower,
            self._excess,
            responsibilities=game.labelings.by_label(dual.q.floats),
            proof=proof,
            is_member=bool(verdict.is_member),
            exact=self._in_fractions(),
            reason=reason,
            notes=self._notes,
        )

    @cached_property
    def _verdict(self) -> OracleVerdict:
        steps = np.inf
        if not self._route.exact:
            steps = optional_steps(self._game)
            if self.gain <= CLEAR * self.scale:  # A clear gain needs no second opinion, so it gets little time.
                steps *= 10
        with self._route.clock.allowance(steps):
            return self._oracle.verdict(self._candidate, self._q, self._route.clock)

    def _candidates(self) -> tuple[Candidate | None, Candidate]:
        """The weights that go to the proof, and the solution from which the lower bound and the oracle start."""
        game = self._game
        route = self._route
        baseline = self._baseline
        if self._oracle.by_theorem:
            routes.run_if_asked(route, game, baseline)
            return None, balanced(game, self._oracle.supervised.candidate)
        if route.refine:
            candidate = routes.best_candidate(route, game, baseline)
            return candidate, candidate
        offered = routes.direct(route, game, baseline)
        if offered is None:
            return None, Candidate.at(game, baseline)
        # Its weights and its q are each judged at their best: by the worst labeling, and by the best response.
        differences = game.float_differences(offered.w, baseline)
        _, multipliers = worst_labeling(differences, game.knowledge, route.clock.extended())
        offered = replace(offered, multipliers=multipliers)
        q = valid_responsibilities(game, offered, self._oracle.feasible, route.clock)
        response = best_response(game, baseline, game.labelings.by_label(q.floats), route.clock)
        return offered, replace(response, multipliers=multipliers)

    def _proved(self, candidate: Candidate | None) -> tuple[np.ndarray, np.ndarray, float]:
        """Weights, their multipliers and a proven bound on their worst case: the candidate's, or the baseline's."""
        game = self._game
        baseline = self._baseline
        best = baseline, np.zeros(len(game.knowledge))
        least = 0.0
        has_moved = candidate is not None and candidate.moved > _SAME_SCORES and np.isfinite(candidate.w).all()
        is_its_own_optimum = not game.n_unlabeled and self._oracle.model is None
        if candidate is None or not has_moved or is_its_own_optimum:
            return *best, least
        trials = [(candidate.w, candidate.multipliers)]
        if self._route.refine and not candidate.converged:
            for part in _SHORTER_STEPS:
                w = game.layout.constraints.met_near(baseline + part * (candidate.w - baseline))
                trials.append((w, part * candidate.multipliers))
        for trial in trials:
            upper = self._evaluator.worst_case(*trial).upper
            if upper < least:
                best = trial
                least = upper
            elif least < 0:
                break
        return *best, least

    def _find_exact_optimum(self) -> None:
        """The rational optimum and the exact baseline, where there are such."""
        game = self._game
        clock = self._route.clock
        verdict = self._verdict
        if not game.row_costs.is_rational:
            return
        with suppress(NotRational, OutOfTime):
            location = self._oracle.supervised.location_of(self._oracle.model, clock)
            if location is None or location.point is None:
                return
            if verdict.is_member:
                proof = verdict.proof
                if not isinstance(proof, Stationary):
                    proof = exact_membership(game, location.point, self._candidate, clock)
                assert isinstance(proof, Stationary)
                self._optimum = Optimum(Exact.concatenate([location.point, np.zeros(len(game.knowledge))]), ZERO, proof)
            elif is_quadratic_program(game):
                self._optimum = exact_optimum(game, location.point, self._guess_of_optimum(), clock)
            else:
                return
            self._exact_baseline = location

    def _guess_of_optimum(self) -> Candidate:
        """Of several minimisers, the descent from Newton's own floats finds the same one whichever solver ran."""
        game = self._game
        has_one_minimiser = is_ridge(game) and game.penalty.l2 > 0
        if has_one_minimiser or not self._route.runs:
            return self._candidate
        return newton.solve(game, self._baseline, self._route.clock)

    def _in_fractions(self) -> ExactOptimum | None:
        if self._optimum is None or self._exact_baseline is None or self._exact_baseline.point is None:
            return None
        labelings = self._game.labelings
        q = self._optimum.proof.q.by_label(labelings)
        return ExactOptimum(
            fraction(self._optimum.value),
            self._optimum.x[: self._game.layout.size].fractions(),
            self._exact_baseline.point.fractions(),
            objects((fraction(entry) for row in q for entry in row), labelings.shape),
        )

    def _why_no_gain(self, verdict: OracleVerdict, lower: float) -> str | None:
        if not verdict.is_member:
            if not self._game.n_unlabeled:
                return "No row is unlabeled."
            if not self._route.refine:
                return reports.NOT_REFINED
        if verdict.is_member is False:
            return why_not_taken(lower, self.scale)
        has_named_cause = set(self._route.notes) - {reports.REFINED} or self._oracle.supervised.dependent_columns
        if verdict.is_member is None and has_named_cause:
            return None
        return self._oracle.reason(verdict)
