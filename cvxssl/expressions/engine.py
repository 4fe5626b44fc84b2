"""The engine of any convex model, whose proofs come from the graph of its expressions."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cvxpy as cp
import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.errors import InputError
from cvxssl.expressions import attempt
from cvxssl.expressions.game import ExpressionGame
from cvxssl.expressions.instance import ConvexInstance
from cvxssl.expressions.model import ConvexModel
from cvxssl.expressions.proofs.certificate import ExpressionCertificateProblem, Verdict
from cvxssl.expressions.supervised import ConvexSupervised
from cvxssl.model.atoms import Expression
from cvxssl.model.labelings import Labelings
from cvxssl.programs.pessimistic import supervised_program
from cvxssl.programs.solvers import Run
from cvxssl.solving.engine import Attempt, Engine
from cvxssl.solving.findings import Decision, Document, Fit, WorstCase
from cvxssl.solving.route import Options, Route
from cvxssl.solving.safety import NEGLIGIBLE
from cvxssl.utils.clock import Clock

_BUILT_IN = "a built-in loss or a PiecewiseLoss, L1 and L2 penalties, and no constraints of your own"
#: Two supervised fits from a solver, as from two machines, may differ by this part in each weight.
_SAME_FIT = 1e-6


@dataclass(frozen=True, eq=False, kw_only=True)
class ExpressionEngine(Engine):
    """``supervised_fit`` holds the model, and serves every knowledge and baseline. ``classes`` names the costs."""

    supervised_fit: ConvexSupervised
    classes: list[object]

    @classmethod
    def of(cls, game: ExpressionGame, classes: list[object]) -> "ExpressionEngine":
        labelings = Labelings.free(game.n_rows, len(classes))
        return cls(labelings=labelings, supervised_fit=ConvexSupervised(ConvexModel(game)), classes=classes)

    @cached_property
    def instance(self) -> ConvexInstance:
        return ConvexInstance(self.labelings, self.supervised_fit, self.supplied, self.feasible)

    @property
    def game(self) -> ExpressionGame:
        return self.supervised_fit.game

    def route(self, options: Options) -> Route:
        if options.exact:
            raise InputError(
                f"exact=True does not apply: it needs {_BUILT_IN}. Other models have no rational optimum in general. "
                "Without it, both bounds are proved all the same."
            )
        if options.method == "newton":
            raise InputError(f"The method 'newton' needs {_BUILT_IN}. Leave it out, and CVXPY solves the program.")
        route = Route.chosen(options, program_size=0)
        if route.prove:
            _ = self.instance.model.statement  # An atom with no rule is refused before any work.
        return route

    def baseline(self) -> np.ndarray:
        return self.instance.baseline

    def prepare(self, route: Route) -> None:
        self.baseline()
        if route.prove:
            _ = self.supervised_fit.bound

    def attempt(self, route: Route) -> Attempt:
        if route.prove:
            return attempt.ExpressionAttempt(self.instance, route)
        return attempt.Estimate(self.instance, route)

    def decide(self, w: np.ndarray | None, route: Route) -> Decision:
        instance = self.instance
        of_model = w is not None
        floats = replace(instance, supplied=w).baseline
        proof, upper, centre = attempt.solved_against(instance, floats, not of_model, route)
        if proof.verdict.is_member:
            reason = attempt.reason_for(instance, proof.verdict, of_model)
            return Decision(True, reason, instance.witness(proof.verdict), None, 0.0, None, proof.of_membership)
        lower, bound = instance.lower(centre, proof.q, floats, route.clock)
        proof = replace(proof, lower=bound)
        if not of_model:
            proof = attempt.against_every_minimiser(instance, proof, route.clock)
        elif upper < 0:
            proof = replace(proof, verdict=Verdict(False))
        is_member = proof.verdict.is_member
        return Decision(
            is_member,
            attempt.reason_for(instance, proof.verdict, of_model),
            responsibilities=None,
            direction=proof.better.w - floats if is_member is False and proof.better is not None else None,
            gain_bound=max(-lower, 0.0),
            gain_baseline=floats,
            proof=proof.of_membership,
            notes=attempt.why_no_lower_bound(instance, lower, route),
        )

    def worst_case(self, w: np.ndarray) -> WorstCase:
        instance = self.instance
        baseline = instance.baseline
        start = instance.values(baseline)
        violation = instance.model.violation(w, "The model")
        is_same = np.array_equal(w, baseline)
        # Breaking a constraint must not decide the verdict, so the bounds hold for a feasible point beside w too.
        near = instance.model.point_near(w, with_costs=True) if violation and not is_same else None
        box = Interval.of(w) if near is None else near.box.hull(Interval.of(w))
        with Clock(interruptible=False) as clock:
            upper, multipliers, worst = instance.worst_case(box, start, clock)
            q = instance.responsibilities(worst, clock)
        if is_same:
            upper = 0.0
        change = instance.values(box) - start
        scale = instance.whole_loss

        def reading_error(score_error: float) -> float:
            # Nothing limits the slopes of a user's loss, so this margin is wide.
            return (NEGLIGIBLE + 1e3 * score_error) * (scale + instance.unit * self.labelings.n_rows)

        return WorstCase(
            upper,
            multipliers,
            q,
            change.float_costs,
            loss_under=lambda q: change.expected(q.enclosure).lower,
            reading_error=reading_error,
            is_baseline=abs(upper) <= NEGLIGIBLE * scale and np.allclose(w, baseline, NEGLIGIBLE, NEGLIGIBLE),
            violation=violation,
            anchor=None if near is None else near.anchor or near.w,
        )

    def best_case(self, q: np.ndarray) -> float:
        with Clock(interruptible=False) as clock:
            valid = self.instance.responsibilities(q, clock)
            response = self.minimizer(self.labelings.by_label(valid.floats))
            return self.instance.lower(response, valid, self.baseline(), clock)[0]

    def value_bound(self, fit: Fit) -> float:
        """A baseline that breaks the constraints by its rounding is no feasible model, but a point beside it is."""
        instance = self.instance
        if fit.upper < 0 or not fit.violation:
            return fit.upper
        near = instance.model.point_near(fit.baseline, with_costs=True)
        if near is None:
            return math.inf
        with Clock(interruptible=False) as clock:
            return instance.worst_case(near.box, instance.values(fit.baseline), clock)[0]

    @property
    def supervised_runs(self) -> list[Run]:
        return self.supervised_fit.runs

    def supervised(self) -> np.ndarray:
        return self.supervised_fit.w

    def supervised_excess(self, w: np.ndarray) -> float:
        return self.supervised_fit.excess(w)

    def is_supervised_fit(self, w: np.ndarray) -> bool:
        own = self.supervised()
        units = self.instance.model.statement.geometry.units
        return bool((np.abs(w - own) <= _SAME_FIT * (np.abs(own) + np.minimum(units, 1))).all())

    def require_admissible(self, w: np.ndarray, name: str) -> None:
        self.instance.model.violation(w, name)

    def risk(self, w: np.ndarray, q: np.ndarray | None = None) -> float:
        game = self.game if q is None else self.game.labeled_as(q)
        return game.float_risk(w)

    def costs(self, w: np.ndarray) -> np.ndarray:
        return self.game.float_costs(w)

    def minimizer(self, q: np.ndarray) -> np.ndarray:
        return ConvexSupervised(ConvexModel(self.game.labeled_as(q))).w

    def to_cvxpy(self, which: str, variables: dict[str, Expression]) -> cp.Problem:
        game = self.game
        if which == "pessimistic":
            costs = game.with_variables(game.pessimistic, variables)
            return self.instance.program(costs, self.baseline(), self.classes).problem
        if which == "supervised":
            return supervised_program(game.with_variables(game.supervised, variables))
        raise InputError(f"The membership LP needs {_BUILT_IN}. membership() decides without it.")

    def certificate_problem(self, knowledge: list[Document]) -> ExpressionCertificateProblem:
        return ExpressionCertificateProblem(
            labelings=self.labelings,
            feasible=self.feasible,
            supplied=self.supplied,
            statement=self.instance.model.statement,
            settings={"classes": [str(label) for label in self.classes], "knowledge": knowledge},
        )
