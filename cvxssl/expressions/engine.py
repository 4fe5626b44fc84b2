"""Answers for any convex model, whose proofs come from its expressions."""

import math
import textwrap
from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.api.model_weights import Reading
from cvxssl.errors import InputError
from cvxssl.expressions import attempt as fit
from cvxssl.expressions.game import ExpressionGame
from cvxssl.expressions.instance import ConvexInstance
from cvxssl.expressions.model import ConvexModel
from cvxssl.expressions.proofs.certificate import FitClaim, StatedGame, Verdict
from cvxssl.expressions.supervised import ConvexSupervised
from cvxssl.linear import memory as limits
from cvxssl.linear.proofs.certificate import Certificate
from cvxssl.linear.routes import Route
from cvxssl.model.game import LinearGame
from cvxssl.programs.pessimistic import supervised_program
from cvxssl.solving import reports
from cvxssl.solving.audit import Judgement
from cvxssl.solving.formulation import SAME_FIT, Answers, Names, unknown_program
from cvxssl.solving.results import Membership, Solution
from cvxssl.utils.clock import Clock

_BUILT_IN = "a built-in loss or a PiecewiseLoss, L1 and L2 penalties, and no constraints of your own"


class ConvexAnswers(Answers):
    setup: Names
    instance: ConvexInstance

    def __init__(self, setup: Names, game: ExpressionGame) -> None:
        rows = LinearGame.of_labels(game.n_rows, len(game.stated.by_label))
        super().__init__(setup, ConvexInstance(rows, ConvexSupervised(ConvexModel(game)), None, None))
        self.game = game

    @property
    def labels(self) -> list[str]:
        """The name of each cost."""
        return [str(label) for label in self.setup.classes.tolist()]

    @cached_property
    def stated(self) -> StatedGame:
        instance = self.instance
        settings = {
            "classes": self.labels,
            "knowledge": [fact.record for fact in self.facts],
            "baseline": instance.supplied,
        }
        return StatedGame(instance.model.statement, instance.game, settings, instance.feasible)

    def supervised(self) -> np.ndarray:
        return self.instance.supervised.w

    def baseline(self) -> np.ndarray:
        return self.instance.baseline

    def is_supervised_fit(self, w: np.ndarray) -> bool:
        """A solver's floats vary more from one machine to the next than those of Newton's method."""
        own, units = self.supervised(), self.instance.model.statement.geometry.units
        return bool((np.abs(w - own) <= 10 * SAME_FIT * (np.abs(own) + np.minimum(units, 1))).all())

    def require_admissible(self, w: np.ndarray, name: str) -> None:
        self.instance.model.violation(w, name)

    def risk(self, w: np.ndarray, q: np.ndarray | None) -> float:
        return (self.game if q is None else self.game.labeled_as(q)).float_risk(w)

    def _costs(self, w: np.ndarray) -> np.ndarray:
        return self.game.float_costs(w)

    def minimizer(self, q: np.ndarray) -> np.ndarray:
        return fit.minimizer(self.instance, q)

    def solve(self, exact: bool = False, prove: bool = True, **options: Any) -> Solution:
        """``options`` are those of ``Route.chosen``."""
        if exact:
            raise InputError(
                f"exact=True does not apply: it needs {_BUILT_IN}. Other models have no rational optimum in general. "
                "Without it, both bounds are proved all the same."
            )
        if options.get("method") == "newton":
            raise InputError(f"The method 'newton' needs {_BUILT_IN}. Leave it out, and CVXPY solves the program.")
        route = Route.chosen(0, **options)
        if not prove:
            return self._estimate(route)
        stated, instance = self.stated, self.instance
        with limits.supervised_fit(route):
            _ = self.baseline(), instance.supervised.bound
        with route.clock:
            claim, status = fit.fit(instance, route)
            lower = self._lower(claim)
        (runs, lines), bounds, evidence = self._runs(route), (claim.upper, lower), claim.evidence
        notes = [
            *lines,
            *route.notes,
            *reports.violation_notes(claim.violation),
            *self._binding_domains(claim.baseline, claim.model),
            *self._why_no_lower_bound(lower, route),
        ]
        reason = self._reason(evidence.verdict, False) if status == "no_gain_exists" else None
        baseline, is_feasible = self.setup.model(claim.baseline), status == "improved" or not claim.violation
        effect = self._effect(claim.model if status == "improved" else claim.baseline, claim.baseline, route.clock)
        return Solution(
            self.setup.model(claim.model) if status == "improved" else baseline,
            baseline,
            *bounds,
            claim.upper - lower,
            status,
            instance.game.by_label(evidence.q.floats),
            claim.supervised_excess,
            None,
            Certificate(stated, claim),
            route.method,
            runs,
            claim.violation,
            changed=effect.changed,
            error_change=effect.error_change,
            _report=self.reporter.solution(
                status, *bounds, claim.supervised_excess, reason, effect, notes, is_feasible
            ),
        )

    def _binding_domains(self, *models: np.ndarray) -> list[str]:
        atoms = dict.fromkeys(str(atom) for w in models for atom in self.game.binding_atoms(w))
        return [reports.DOMAIN_BINDS.format(textwrap.shorten(atom, 80, placeholder=" ...")) for atom in list(atoms)[:3]]

    def _lower(self, claim: FitClaim) -> float:
        """The best lower bound that is proved. A certificate holds the claim's."""
        return claim.lower

    def _estimate(self, route: Route) -> Solution:
        with limits.supervised_fit(route):
            baseline = self.baseline()
        with route.clock:
            w, q, value, _ = fit.estimate(self.instance, route)
        (runs, lines), is_improved = self._runs(route), w is not baseline
        bounds = value if is_improved else 0.0, min(value, 0.0)
        effect = self._effect(w, baseline, route.clock)
        return Solution(
            self.setup.model(w),
            self.setup.model(baseline),
            *bounds,
            bounds[0] - bounds[1],
            "improved" if is_improved else "no_gain_proved",
            q,
            math.inf,
            None,
            None,
            route.method,
            runs,
            self.game.most_broken(w, with_costs=True)[0],
            is_proved=False,
            changed=effect.changed,
            error_change=effect.error_change,
            _report=self.reporter.estimate(*bounds, [*lines, *route.notes, *self._binding_domains(baseline, w)]),
        )

    def membership(self, reading: Reading | None, solver: str | None) -> Membership:
        route, stated, of_model = Route.chosen(0, solver=solver), self.stated, reading is not None
        with route.clock:
            claim = fit.membership(self.instance, None if reading is None else reading.w, route)
        evidence, (runs, lines), direction = claim.evidence, self._runs(route), None
        is_member, reason = evidence.verdict.is_member, self._reason(evidence.verdict, of_model)
        if is_member is False and evidence.better is not None:
            direction = self.setup.model(evidence.better.w - claim.gain_baseline)
        notes = [
            *lines,
            *route.notes,
            *(reading.notes if reading else []),
            *self._why_no_lower_bound(-claim.gain_bound, route),
        ]
        report = self.reporter.membership(is_member, of_model, reason, claim.gain_bound, of_model, notes)
        witness, certificate = (
            self.instance.witness(evidence.verdict) if is_member else None,
            Certificate(stated, claim),
        )
        return Membership(is_member, witness, direction, claim.gain_bound, reason, certificate, runs, _report=report)

    def _reason(self, verdict: Verdict, of_model: bool) -> str:
        if verdict.is_member is None:
            return reports.NO_THEOREM_AND_NO_GAIN
        if verdict.is_member and not verdict.location:
            return reports.COSTS_ARE_OPPOSED if self.game.n_rows else reports.NO_UNLABELED_ROW
        return reports.reason(verdict.is_member, of_model, bool(self.facts), "inside" if verdict.is_member else None)

    def _why_no_lower_bound(self, lower: float, route: Route) -> list[str]:
        if route.clock.ran_out:
            return [reports.OUT_OF_TIME]
        if math.isfinite(lower):
            return []
        if any(run.status.startswith("unbounded") for run in route.runs):
            return [reports.UNBOUNDED]
        return [self.instance.model.obstacle(with_costs=True) or reports.NO_PLANES]

    def _value_bounds(self) -> tuple[Solution, float]:
        solution, instance = self.solve(), self.instance
        if solution.improved or not solution.violation:
            return solution, solution.upper
        if (near := instance.model.point_near(instance.baseline, with_costs=True)) is None:
            return solution, math.inf
        with Clock(interruptible=False) as clock:
            return solution, instance.worst_case(near.box, instance.values(instance.baseline), clock)[0]

    def _judge(self, w: np.ndarray, score_error: float | None) -> Judgement:
        return fit.judge(self.instance, w, score_error)

    def _value_of(self, q: np.ndarray) -> float:
        return fit.value_of(self.instance, q)

    def to_cvxpy(self, which: str, given: dict[str, Any]) -> Any:
        """``given`` has an expression for each of the model's variables."""
        game = self.game
        if which == "pessimistic":
            costs = game.with_variables(game.pessimistic, given)
            return self.instance.program(costs, self.baseline(), self.setup.classes.tolist()).problem
        if which == "supervised":
            return supervised_program(game.with_variables(game.supervised, given))
        if which == "membership":
            raise InputError(f"The membership LP needs {_BUILT_IN}. membership() decides without it.")
        raise unknown_program(which)
