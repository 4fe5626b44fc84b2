"""The engine of any convex model, whose proofs come from the graph of its expressions."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cvxpy as cp
import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.arithmetic.rational import Exact
from cvxssl.errors import InputError
from cvxssl.expressions import attempt
from cvxssl.expressions.certificate import ExpressionCertificateProblem, ExpressionProof
from cvxssl.expressions.game import ExpressionGame
from cvxssl.expressions.model import ConvexModel
from cvxssl.expressions.oracle import Oracle, past_limits
from cvxssl.expressions.pessimistic import PessimisticGame
from cvxssl.expressions.supervised import SupervisedFit
from cvxssl.model.atoms import Expression
from cvxssl.model.labelings import Labelings
from cvxssl.programs.pessimistic import supervised_program
from cvxssl.programs.solvers import Run, Solver
from cvxssl.solving.engine import Attempt, Engine
from cvxssl.solving.findings import Decision, Document, Fit, WorstCase
from cvxssl.solving.route import Options, Route
from cvxssl.solving.safety import NEGLIGIBLE
from cvxssl.utils.clock import Clock

#: Two supervised fits in floats, as from two machines, may differ by this part of each weight, or of its unit.
_SAME_FIT = 1e-6
#: A weight of more units than this is mostly an offset, which excuses only rounding.
_MOST_UNITS = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class ExpressionEngine(Engine):
    """``supervised_fit`` holds the model, and serves every knowledge and baseline. ``classes`` names the costs."""

    supervised_fit: SupervisedFit
    classes: list[object]

    @classmethod
    def of(cls, game: ExpressionGame, classes: list[object]) -> "ExpressionEngine":
        labelings = Labelings.free(game.n_rows, len(classes))
        return cls(labelings=labelings, supervised_fit=SupervisedFit(ConvexModel(game)), classes=classes)

    @property
    def model(self) -> ConvexModel:
        return self.supervised_fit.model

    @cached_property
    def pessimistic(self) -> PessimisticGame:
        """The game against the baseline."""
        return self._against(self.supplied)

    def _against(self, w: np.ndarray | None) -> PessimisticGame:
        """None stands for the supervised fit. That knows nothing of the costs, and may lie outside their domains."""
        if w is None:
            w = self.supervised()
            self.model.violation(w, "The baseline, which is the supervised fit,")
        return PessimisticGame(self.model, self.labelings, self.feasible, w)

    def route(self, options: Options) -> Route:
        if options.method == "newton":
            raise InputError(
                "The method 'newton' needs a built-in loss or a PiecewiseLoss, L1 and L2 penalties, and no constraints "
                "of your own. Leave it out, and CVXPY solves the program."
            )
        route = Route.chosen(options, program_size=0)
        if route.prove:
            _ = self.model.stated  # An atom with no rule is refused before any work.
        if route.exact:
            self._require_exact_mode(route)
        return route

    def _require_exact_mode(self, route: Route) -> None:
        if not route.refine or not route.prove:
            raise InputError(
                "Exact mode returns the exact optimum with its proof, so it takes no refine=False or prove=False."
            )
        excess = past_limits(self.model.stated)
        if excess:
            raise InputError(
                f"The model is too large for exact mode: it has {excess}. Without it, bounds are proved too."
            )

    def baseline(self) -> np.ndarray:
        return self.pessimistic.baseline

    def attempt(self, route: Route) -> Attempt:
        if route.prove:
            return attempt.ExpressionAttempt(self.pessimistic, self.supervised_fit, self.supplied is None, route)
        return attempt.Estimate(self.pessimistic, route)

    def decide(self, w: np.ndarray | None, route: Route) -> Decision:
        game = self._against(w)
        oracle = Oracle(game, self.supervised_fit if w is None else None, route)
        verdict = oracle.by_lp()
        proof = ExpressionProof(game, self.supervised_fit)
        lower = 0.0
        notes = []
        if verdict is None or not verdict.is_member:
            by_default = replace(route, solver=Solver(), is_asked_for=False)
            candidate = game.candidate(game.solved(by_default), by_default)
            verdict = verdict or oracle.verdict(candidate, is_optional=False)
            if not verdict.is_member:
                lower, bound = game.lower(candidate.q, candidate.guess, route.clock)
                proof = replace(proof, q=candidate.q, lower=bound)
                notes = attempt.why_no_lower_bound(self.model, lower, route)
        proof = replace(
            proof,
            better=verdict.better,
            multipliers=verdict.multipliers,
            location=verdict.location,
            membership=verdict.proof,
        )
        direction = None
        if verdict.better is not None:
            start = oracle.exact_baseline if isinstance(verdict.multipliers, Exact) else game.baseline
            direction = (Exact.of(verdict.better) - start).floats()
        return Decision(
            verdict.is_member,
            verdict.reason,
            responsibilities=verdict.q,
            direction=direction,
            gain_bound=max(-lower, 0.0) + 0.0,
            gain_baseline=None if verdict.is_member else game.baseline,
            proof=proof.of_membership,
            notes=notes,
        )

    def worst_case(self, w: np.ndarray) -> WorstCase:
        game = self.pessimistic
        violation = self.model.violation(w, "The model")
        is_same = np.array_equal(w, game.baseline)
        # Breaking a constraint must not decide the verdict, so the bounds hold for a feasible point beside w too.
        near = self.model.point_near(w, with_costs=True) if violation and not is_same else None
        box = Interval.of(w) if near is None else near.box.hull(Interval.of(w))
        change = self.model.stated.losses_over(box) - game.at_baseline
        with Clock(interruptible=False) as clock:
            worst, multipliers = game.worst_labeling(change, clock)
            q = game.valid(worst, clock)
        upper = 0.0 if is_same else change.worst_case(self.labelings, multipliers)
        _, baseline_costs = game.float_losses
        whole_loss = game.scale + np.abs(baseline_costs).max(1).sum()

        def reading_error(score_error: float) -> float:
            # Nothing limits the slopes of a user's loss, so this margin is wide.
            return (NEGLIGIBLE + 1e3 * score_error) * (whole_loss + game.unit * self.labelings.n_rows)

        has_error = self.supplied is None and not is_same
        return WorstCase(
            upper,
            multipliers,
            q,
            change.float_costs,
            loss_under=lambda q: change.expected(q.enclosure).lower,
            reading_error=reading_error,
            is_baseline=abs(upper) <= NEGLIGIBLE * whole_loss and np.allclose(w, game.baseline, NEGLIGIBLE, NEGLIGIBLE),
            violation=violation,
            anchor=None if near is None else near.feasible,
            baseline_error=attempt.baseline_error(self.supervised_fit) if has_error else 0.0,
        )

    def best_case(self, q: np.ndarray) -> float:
        game = self.pessimistic
        with Clock(interruptible=False) as clock:
            valid = game.valid(q, clock)
            lower, _ = game.lower(valid, game.best_response(valid, game.baseline, clock), clock, may_move=False)
        return lower

    def value_bound(self, fit: Fit) -> float:
        """A baseline that breaks the constraints by its rounding is no feasible model, but a point beside it is."""
        game = self.pessimistic
        if fit.upper < 0 or not fit.violation:
            return fit.upper
        near = self.model.point_near(fit.baseline, with_costs=True)
        if near is None:
            return math.inf
        change = self.model.stated.losses_over(near.box) - game.at_baseline
        return change.worst_case(self.labelings, np.zeros(len(self.labelings.knowledge)))

    @property
    def supervised_runs(self) -> list[Run]:
        return self.supervised_fit.runs

    def supervised(self) -> np.ndarray:
        return self.supervised_fit.w

    def supervised_excess(self, w: np.ndarray) -> float:
        with Clock(interruptible=False) as clock:
            return self.supervised_fit.excess(w, clock)

    def is_supervised_fit(self, w: np.ndarray) -> bool:
        own = self.supervised()
        units = self.model.units
        sizes = np.minimum(np.abs(own), _MOST_UNITS * units) + np.minimum(units, 1)
        return bool((np.abs(w - own) <= _SAME_FIT * sizes + 16 * np.spacing(np.abs(own))).all())

    def require_admissible(self, w: np.ndarray, name: str) -> None:
        self.model.violation(w, name)

    def risk(self, w: np.ndarray, q: np.ndarray | None = None) -> float:
        game = self.model.game if q is None else self.model.game.labeled_as(q)
        return game.float_risk(w)

    def costs(self, w: np.ndarray) -> np.ndarray:
        return self.model.game.float_costs(w)

    def minimizer(self, q: np.ndarray) -> np.ndarray:
        return SupervisedFit(ConvexModel(self.model.game.labeled_as(q))).w

    def to_cvxpy(self, which: str, variables: dict[str, Expression]) -> cp.Problem:
        game = self.model.game
        if which == "pessimistic":
            return self.pessimistic.program(game.with_variables(game.pessimistic, variables), self.classes).problem
        if which == "supervised":
            return supervised_program(game.with_variables(game.supervised, variables))
        return Oracle(self.pessimistic, None, Route()).lp().problem

    def certificate_problem(self, knowledge: list[Document]) -> ExpressionCertificateProblem:
        return ExpressionCertificateProblem(
            labelings=self.labelings,
            feasible=self.feasible,
            supplied=self.supplied,
            stated=self.model.stated,
            settings={"classes": [str(label) for label in self.classes], "knowledge": knowledge},
        )
