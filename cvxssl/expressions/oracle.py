"""Is w_sup, or a given model, in C? The LP suggests the answer, and only a proof gives it.

A member has a theorem, a q that can absorb the error of the weights, or an exact q. A non-member has a feasible model
that gains under every labeling, since an LP can also be infeasible for want of a multiplier, as with w² ≤ 0.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.arithmetic.rational import Exact
from cvxssl.arithmetic.ties import NotRational
from cvxssl.errors import InputError
from cvxssl.expressions import notes
from cvxssl.expressions.exact.descent import moved
from cvxssl.expressions.exact.face import GraphFace
from cvxssl.expressions.exact.point import ExactProgram, GraphPoint, past_limits
from cvxssl.expressions.exact.stationarity import GraphSubgradients, stationarity
from cvxssl.expressions.membership_lp import membership_lp
from cvxssl.expressions.pessimistic import BoundedAnswer, PessimisticGame
from cvxssl.expressions.proofs import local, witness
from cvxssl.expressions.proofs.bounds import GraphLocation
from cvxssl.expressions.proofs.theorems import Scores
from cvxssl.expressions.supervised import SupervisedFit
from cvxssl.programs.membership import MembershipLP
from cvxssl.programs.solvers import Solver
from cvxssl.solving import reports
from cvxssl.solving.findings import Document
from cvxssl.solving.route import Route
from cvxssl.utils.clock import OutOfTime

#: Where exact arithmetic is optional, it gets so many steps, and only models of so many scalars.
_OPTIONAL_STEPS = 300
_OPTIONAL_SCALARS = 128


@dataclass(frozen=True, eq=False)
class ExpressionVerdict:
    """The oracle's answer; None for undecided.

    Attributes
    ----------
    location : where w_sup lies, if the proof needs that
    q, proof : for a member, a labeling (U, K) under which it is optimal, and that part of a certificate
    better, multipliers : for a non-member, feasible weights that gain on it, and the ν that proves it
    """

    is_member: bool | None
    reason: str = ""
    location: GraphLocation | None = None
    q: np.ndarray | None = None
    proof: Document | None = None
    better: np.ndarray | Exact | None = None
    multipliers: np.ndarray | Exact | None = None


class ExpressionOracle:
    """About the true w_sup if the ``supervised`` fit is given, and else about the floats of the game's baseline."""

    def __init__(self, game: PessimisticGame, supervised: SupervisedFit | None, route: Route) -> None:
        self.game = game
        self._supervised = supervised
        self._route = route
        self._stated = game.model.stated
        self._has_knowledge = bool(len(game.labelings.knowledge))

    @property
    def slopes(self) -> dict[int, np.ndarray]:
        """A guess of those on the risk's kinks, and of the multipliers."""
        return {} if self._supervised is None else self._supervised.refined.slopes

    @cached_property
    def by_theorem(self) -> ExpressionVerdict | None:
        """Whether the paper's theorems, or its Table 1 over the box of the minimisers, put the true w_sup in C."""
        stated = self._stated
        clock = self._route.clock
        if self._supervised is None or not self._supervised.has_minimiser(clock):
            return None
        if not stated.n_rows:
            return _by_scores("theorem", None, reports.NO_UNLABELED_ROW, np.zeros(self.game.labelings.shape))
        scores = None if self._has_knowledge else Scores.of(stated)
        if scores is None:
            return None
        w = self.game.baseline
        if scores.are_opposed:
            return _by_scores("theorem", scores.node, notes.COSTS_ARE_OPPOSED, scores.balancing(stated, w))
        location = self._supervised.location(clock) if scores.balance(stated, Interval.of(w)) else None
        if location is None or not scores.balance(stated, location.box):
            return None
        reason = reports.reason(True, of_model=False, has_knowledge=False, sufficient_condition="inside")
        return _by_scores("slopes", scores.node, reason, scores.balancing(stated, w), location)

    def lp(self, *, costs_alone: bool = False) -> MembershipLP:
        model = self.game.model
        knowledge = self.game.labelings.knowledge
        return membership_lp(model.whole_program, self.game.baseline, model.units, knowledge, costs_alone=costs_alone)

    def by_lp(self) -> ExpressionVerdict | None:
        """From the LP's solution, if it has one. Where a theorem answers, only a solver that was named runs."""
        if self.by_theorem is not None and not self._route.is_asked_for:
            return self.by_theorem
        try:
            lp = self.lp()
        except InputError:  # An infinite slope.
            return self.by_theorem
        with suppress(OutOfTime):
            is_solved = self._route.run(lp.problem, "membership").is_solved
            if self.by_theorem is None and is_solved and lp.q is not None and lp.q.value is not None:
                return self._near_member(lp.q.value, self.slopes, is_optional=False)
        return self.by_theorem

    def verdict(self, candidate: BoundedAnswer, *, is_optional: bool) -> ExpressionVerdict:
        """From a solution of the game. Where the answer ``is_optional``, exact arithmetic gets little time."""
        found = self.by_theorem
        with suppress(OutOfTime):
            found = found or self.by_gain(candidate, self.location)
            if found is None and candidate.upper < 0 and self._supervised is not None:
                with self._exact_work(is_optional):
                    found = self.by_gain(candidate, self.exact_location)
        with suppress(OutOfTime):
            q = self.game.labelings.by_label(candidate.q.floats)
            found = found or self._near_member(q, candidate.slopes, is_optional)
        return found or ExpressionVerdict(None, self._why_undecided(candidate))

    @cached_property
    def exact_baseline(self) -> Exact | None:
        if self._supervised is None:
            return Exact.of(self.game.baseline)
        minimum = self._supervised.exact(self._route.clock)
        return None if minimum is None else minimum.x

    @property
    def exact_location(self) -> GraphLocation | None:
        minimum = None if self._supervised is None else self._supervised.exact(self._route.clock)
        if minimum is None:
            return None
        parts = {"kind": "exact", "point": minimum.x, "stationary": minimum.proof.document()}
        return GraphLocation(minimum.x.interval(), {}, parts)

    def exact_point(self) -> GraphPoint | None:
        """The game at (w0, ν = 0), where all labels tie, if that is rational and feasible."""
        program = self.game.graph_program
        if not program.is_rational or not program.is_convex or self.exact_baseline is None:
            return None
        x = Exact.concatenate([self.exact_baseline, np.zeros(len(self.game.labelings.knowledge))])
        point = GraphPoint(ExactProgram(program, self.exact_baseline, self._route.clock), x)
        return point if point.is_feasible else None

    def exact_test(
        self, point: GraphPoint, q: np.ndarray, slopes: dict[int, np.ndarray]
    ) -> GraphSubgradients | np.ndarray:
        """The exact LP at that point, from a guess: its proof, or a direction of descent."""
        program = self.game.graph_program
        assert program.labels is not None
        return stationarity(GraphFace(point, slopes | {program.labels: q}))

    def as_member(self, proof: GraphSubgradients) -> ExpressionVerdict:
        document: Document = {"kind": "stationary", "stationary": proof.document()}
        return ExpressionVerdict(True, self._reason(True), self.exact_location, Exact.of(proof.q).floats(), document)

    @property
    def location(self) -> GraphLocation | None:
        return None if self._supervised is None else self._supervised.location(self._route.clock)

    def _box(self, location: GraphLocation | None) -> Interval | None:
        if self._supervised is None:
            return Interval.of(self.game.baseline)
        return None if location is None else location.box

    def _reason(self, is_member: bool) -> str:
        return reports.reason(is_member, self._supervised is None, self._has_knowledge)

    def by_gain(self, candidate: BoundedAnswer, location: GraphLocation | None) -> ExpressionVerdict | None:
        """Not in C, if the candidate gains on the whole box."""
        box = self._box(location)
        if box is None or candidate.better is None or not candidate.upper < 0:
            return None
        stated = self._stated
        clipped = [] if location is None else stated.signed_variables(with_costs=False)
        change = stated.losses_over(candidate.better.box) - stated.losses_over(box, clipped)
        if not change.worst_case(self.game.labelings, candidate.multipliers) < 0:
            return None
        return ExpressionVerdict(
            False, self._reason(False), location, better=candidate.better.feasible, multipliers=candidate.multipliers
        )

    def _near_member(self, q: np.ndarray, slopes: dict[int, np.ndarray], is_optional: bool) -> ExpressionVerdict | None:
        """Either answer, for weights that are optimal under q as far as floats tell."""
        self._route.clock.check("seeking a witness")
        found = self._by_interior(q)
        if found is None:
            with self._exact_work(is_optional):
                found = self._exactly(q, slopes)
        if found is None and self.location is not None:
            with suppress(InputError):
                lp = self.lp(costs_alone=True)
                clock = self._route.clock
                is_solved = Solver().run(lp.problem, "membership", clock.remaining, clock.extended()).is_solved
                if is_solved and lp.q is not None and lp.q.value is not None:
                    found = self._by_interior(lp.q.value)
        return found

    def _by_interior(self, q: np.ndarray) -> ExpressionVerdict | None:
        game = self.game
        clock = self._route.clock
        location = self.location
        box = self._box(location)
        of_model = self._supervised is None
        if box is None or (of_model and game.model.feasible(with_costs=True).violation(game.baseline)):
            return None
        valid = game.valid(q, clock)
        proof = witness.interior_witness(self._stated, game.labelings, valid, box, of_model, clock)
        if proof is None:
            return None
        return ExpressionVerdict(
            True, self._reason(True), location, game.labelings.by_label(valid.floats), proof.document()
        )

    @contextmanager
    def _exact_work(self, is_optional: bool) -> Iterator[None]:
        """Work in this block is cut short where the model is too large for it, or an optimum is not rational."""
        steps = _OPTIONAL_STEPS if is_optional else math.inf
        if past_limits(self._stated) or (is_optional and len(self.game.baseline) > _OPTIONAL_SCALARS):
            steps = 0
        with suppress(OutOfTime, NotRational), self._route.clock.allowance(steps):
            yield

    def _exactly(self, q: np.ndarray, slopes: dict[int, np.ndarray]) -> ExpressionVerdict | None:
        self._route.clock.tick("deciding in rationals")
        point = self.exact_point()
        if point is None:
            return None
        result = self.exact_test(point, q, slopes)
        if isinstance(result, GraphSubgradients):
            return self.as_member(result)
        better = moved(point, result) if self.game.graph_program.is_linear_quadratic else None
        if better is None:
            return None
        size = len(self.game.baseline)
        return ExpressionVerdict(
            False, self._reason(False), self.exact_location, better=better.x[:size], multipliers=better.x[size:]
        )

    def _why_undecided(self, candidate: BoundedAnswer) -> str:
        stated = self._stated
        supervised = self._supervised
        if self._route.clock.ran_out:
            return notes.OUT_OF_TIME
        if self._route.met_unbounded:
            return notes.NOT_SOLVED
        if supervised is None:
            if self.game.model.feasible(with_costs=True).violation(self.game.baseline):
                return notes.NOT_FEASIBLE
        elif self.location is None and stated.are_convex([stated.risk]):
            return (
                notes.NOT_UNIQUE if supervised.is_one_of_several else notes.NOT_LOCATED.format(local.MAX_DENSE_SCALARS)
            )
        elif self.location is not None and candidate.upper < 0:
            if supervised.is_one_of_several:
                return notes.NOT_UNIQUE
            return notes.GAIN_TOO_SMALL.format(reports.up(self.location.box.midpoint()[1].max(), 2))
        if not stated.are_convex(stated.objectives(with_costs=True)):
            return notes.NOT_PROVED_CONVEX
        return notes.NO_WITNESS.format(witness.MAX_SCALARS)


def _by_scores(
    kind: str, node: int | None, reason: str, q: np.ndarray, location: GraphLocation | None = None
) -> ExpressionVerdict:
    return ExpressionVerdict(True, reason, location, q, {"kind": kind, "scores": node})
