"""One solve of any convex model."""

import math
import textwrap
from contextlib import suppress
from functools import cached_property

import numpy as np

from cvxssl.arithmetic.rational import Exact, fraction
from cvxssl.arithmetic.ties import NotRational
from cvxssl.expressions import notes
from cvxssl.expressions.audit import baseline_error
from cvxssl.expressions.certificate import ExpressionProof
from cvxssl.expressions.exact.descent import Minimum, descend
from cvxssl.expressions.exact.point import ExactProgram
from cvxssl.expressions.exact.stationarity import GraphSubgradients
from cvxssl.expressions.model import ConvexModel
from cvxssl.expressions.oracle import ExpressionOracle, ExpressionVerdict
from cvxssl.expressions.pessimistic import Answer, BoundedAnswer, PessimisticGame
from cvxssl.expressions.proofs.feasibility import Point
from cvxssl.expressions.supervised import SupervisedFit
from cvxssl.expressions.supervised_program import SupervisedProgram
from cvxssl.model.labelings import Labelings
from cvxssl.programs.labelings import worst_labeling
from cvxssl.solving import reports
from cvxssl.solving.findings import ExactOptimum, Fit
from cvxssl.solving.route import Route
from cvxssl.solving.safety import CLEAR, NEGLIGIBLE, baseline_notes, why_not_taken
from cvxssl.utils.clock import Clock, OutOfTime


class ExpressionAttempt:
    """An :class:`Attempt`, whose proofs come from the graph. Unless it ``is_own``, the baseline is supplied."""

    def __init__(self, game: PessimisticGame, supervised: SupervisedFit, route: Route, *, is_own: bool) -> None:
        self._game = game
        self._supervised = supervised
        self._is_own = is_own
        self._route = route
        self._oracle = ExpressionOracle(game, supervised if is_own else None, route)
        self._candidate = self._solved()
        self._optimum: Minimum | None = None
        if route.exact:
            with suppress(NotRational, OutOfTime):
                self._find_exact_optimum()
        self.gain = -self._candidate.upper
        self.scale = game.scale
        self.baseline_error = baseline_error(supervised) if is_own and self.gain > 0 else 0.0
        self.is_trusted = math.isfinite(self.baseline_error)

    def _solved(self) -> BoundedAnswer:
        game = self._game
        route = self._route
        member = self._oracle.by_theorem
        if member is None:
            return game.candidate(game.solved(route), route)
        if route.is_asked_for:
            game.solved(route)
        assert member.q is not None
        return game.at_member(member.q, self._oracle.slopes, route.clock)

    def _find_exact_optimum(self) -> None:
        """A member is its own optimum. Else the descent starts from the candidate, and its minimiser replaces that."""
        game = self._game
        oracle = self._oracle
        candidate = self._candidate
        program = game.graph_program
        clock = self._route.clock
        if candidate.upper > -CLEAR * game.scale:
            point = oracle.exact_point()
            if point is None:
                return
            result = oracle.exact_test(point, game.labelings.by_label(candidate.q.floats), candidate.slopes)
            if isinstance(result, GraphSubgradients):
                self._optimum = Minimum.at(point, result)
                self._verdict = oracle.as_member(result)
                return
        if not program.is_linear_quadratic or not program.is_convex:
            return
        if candidate.better is None or candidate.guess is None or oracle.exact_baseline is None:
            return
        start = Exact.concatenate([candidate.better.feasible, candidate.multipliers])
        self._optimum = descend(ExactProgram(program, oracle.exact_baseline, clock), candidate.guess, lambda: start)
        if self._optimum is not None:
            w, nu = np.split(self._optimum.x.floats(), [len(game.baseline)])
            answer = Answer(w, game.labelings.by_label(candidate.q.floats), nu)
            self._candidate = game.proved(answer, candidate.guess, clock)

    @cached_property
    def _verdict(self) -> ExpressionVerdict:
        return self._oracle.verdict(self._candidate, is_optional=not self._route.exact)

    def is_member(self) -> bool | None:
        """That some other model gains on the true w_sup would not show that the candidate does."""
        verdict = self._verdict
        if verdict.is_member is False and self._oracle.by_gain(self._candidate, self._oracle.location) is None:
            return None
        return verdict.is_member

    def conclude(self, keep: bool) -> Fit:
        game = self._game
        route = self._route
        candidate = self._candidate
        baseline = game.baseline
        lower, bound = game.lower(candidate.q, candidate.guess, route.clock)
        excess = self._supervised.excess(baseline, route.clock)
        if keep and candidate.better is not None:
            verdict = ExpressionVerdict(None)
            point = candidate.better
            upper = candidate.upper
        else:
            verdict = self._verdict
            point = Point(baseline, game.model.violation(baseline, "The baseline"))
            upper = 0.0
            if self.gain > NEGLIGIBLE * self.scale and not verdict.is_member:
                route.notes.append(notes.MAY_BE_ROUNDING.format(reports.down(self.gain)))
        if self._is_own:
            route.notes.extend(baseline_notes(excess, self.scale))

        location = verdict.location if verdict.is_member else None
        proof = ExpressionProof(
            game,
            self._supervised,
            better=point.feasible if upper < 0 else None,
            multipliers=candidate.multipliers * (upper < 0),
            q=candidate.q,
            lower=bound,
            location=location if self._optimum is None else self._oracle.exact_location,
            membership=verdict.proof,
            optimum=self._optimum,
        )
        return Fit(
            point.w,
            baseline,
            upper,
            min(lower, upper),
            excess,
            responsibilities=game.labelings.by_label(candidate.q.floats),
            proof=proof,
            is_member=bool(verdict.is_member),
            violation=point.violation,
            exact=self._in_fractions(),
            reason=None if upper < 0 else self._why_no_gain(verdict, lower),
            notes=_binding_domains(game.model, baseline, point.w) + why_no_lower_bound(game.model, lower, route),
        )

    def _why_no_gain(self, verdict: ExpressionVerdict, lower: float) -> str:
        if not verdict.is_member and not self._route.refine:
            return reports.NOT_REFINED
        if verdict.is_member is False:
            return why_not_taken(lower, self.scale)
        return verdict.reason

    def _in_fractions(self) -> ExactOptimum | None:
        optimum = self._optimum
        baseline = None if optimum is None else self._oracle.exact_baseline
        if optimum is None or baseline is None:
            return None
        q = Exact.of(optimum.proof.q).fractions()
        return ExactOptimum(fraction(optimum.value), optimum.x[: len(baseline)].fractions(), baseline.fractions(), q)


class Estimate:
    """An :class:`Attempt` that proves nothing. The baseline stands in unless the gain, in floats, is clear."""

    is_trusted = True

    def __init__(self, game: PessimisticGame, route: Route) -> None:
        answer = game.solved(route)
        self._game = game
        self._answer = answer if answer is not None and route.runs[-1].is_solved else None
        self.scale = game.scale
        self.baseline_error = CLEAR * self.scale
        self.gain = 0.0
        if self._answer is not None:
            expressions = game.model.game
            risk, costs = game.float_losses
            differences = expressions.float_costs(self._answer.w) - costs
            q, _ = worst_labeling(differences, game.labelings.knowledge, route.clock.extended())
            self.gain = risk - expressions.float_risk(self._answer.w) - (q * differences).sum()

    def is_member(self) -> None:
        return None

    def conclude(self, keep: bool) -> Fit:
        game = self._game
        w = game.baseline
        upper = 0.0
        value = -math.inf
        q = np.full(game.labelings.shape, math.nan)
        if self._answer is not None:
            value = self._answer.value
            q = self._answer.q
            if keep:
                w = self._answer.w
                upper = value
        violation, _ = game.model.game.most_broken(w, with_costs=True)
        binding = _binding_domains(game.model, game.baseline, w)
        return Fit(
            model=w,
            baseline=game.baseline,
            upper=upper,
            lower=min(value, 0.0),
            supervised_excess=math.inf,
            responsibilities=q,
            proof=None,
            violation=violation,
            notes=binding,
        )


class Unconverted:
    """An :class:`Attempt` for a model that there was no time to convert to a graph. It proves nothing."""

    gain = 0.0
    scale = 1.0
    baseline_error = math.inf
    is_trusted = False

    def __init__(self, program: SupervisedProgram, labelings: Labelings, route: Route) -> None:
        with route.finishing_supervised_fit(), Clock(interruptible=False) as clock:
            self._baseline = program.unscaled_solution(clock)
        self._q = np.full(labelings.shape, math.nan)

    def is_member(self) -> None:
        return None

    def conclude(self, keep: bool) -> Fit:
        return Fit(
            model=self._baseline,
            baseline=self._baseline,
            upper=0.0,
            lower=-math.inf,
            supervised_excess=math.inf,
            responsibilities=self._q,
            proof=None,
            violation=math.inf,
            reason=notes.NOT_CONVERTED,
            notes=[notes.BASELINE_NOT_REFINED],
            is_proved=False,
        )


def why_no_lower_bound(model: ConvexModel, lower: float, route: Route) -> list[str]:
    if route.clock.ran_out:
        return [reports.OUT_OF_TIME]
    if math.isfinite(lower):
        return []
    if route.met_unbounded:
        return [notes.UNBOUNDED]
    if not model.stated.are_convex(model.stated.objectives(with_costs=True)):
        return [f"No lower bound was proved. {notes.NOT_PROVED_CONVEX}"]
    return [notes.NO_LOWER_BOUND]


def _binding_domains(model: ConvexModel, *weights: np.ndarray) -> list[str]:
    atoms = dict.fromkeys(str(atom) for w in weights for atom in model.game.binding_atoms(w))
    return [notes.DOMAIN_BINDS.format(textwrap.shorten(atom, 80, placeholder=" ...")) for atom in list(atoms)[:3]]
