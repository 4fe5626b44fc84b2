"""Answers for a linear model with a built-in loss and penalty, whose proofs are exact and scale."""

from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.api.model_weights import Reading
from cvxssl.api.problem_data import Setup
from cvxssl.arithmetic.rational import Exact, fraction, objects
from cvxssl.errors import InputError, warn
from cvxssl.linear import audit, oracle
from cvxssl.linear import memory as limits
from cvxssl.linear.attempt import fit
from cvxssl.linear.instance import Instance
from cvxssl.linear.proofs.certificate import Certificate, FitProof, StatedProblem
from cvxssl.linear.proofs.exact import past_limits
from cvxssl.linear.proofs.oracle import Direction
from cvxssl.linear.routes import Route, size_of
from cvxssl.linear.supervised import Supervised
from cvxssl.solving import reports
from cvxssl.solving.audit import Judgement
from cvxssl.solving.formulation import SAME_FIT, Answers, unknown_program
from cvxssl.solving.results import ExactModel, ExactSolution, Membership, Solution


class LinearAnswers(Answers):
    setup: Setup
    instance: Instance

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, Instance(setup.game, Supervised(setup.game, setup.classes.tolist()), None, None))
        self._has_warned = False

    @cached_property
    def stated(self) -> StatedProblem:
        instance = self.instance
        return StatedProblem(instance.game, self.setup.settings(self.facts), instance.supplied, instance.feasible)

    def supervised(self) -> np.ndarray:
        limits.require_memory(self.instance.supervised.game)
        if self.instance.supervised.dependent_columns and not self._has_warned:
            self._has_warned = True
            consequence = "The fit leaves that direction out. It is still proved safe, but its lower bound may be wide."
            warn(f"{self._dependence()} {consequence} A penalty such as L2(1) or --alpha 1 avoids this.")
        return self.instance.supervised.candidate.w

    def baseline(self) -> np.ndarray:
        return self.supervised() if self.instance.supplied is None else self.instance.supplied

    def is_supervised_fit(self, w: np.ndarray) -> bool:
        """A small supervised_excess would not do: where R is flat or tiny, weights far from the fit have one too."""
        game, own = self.setup.game, self.supervised()
        scores, change = (np.abs(game.layout.float_local(game.X, each)) for each in (own, w - own))
        penalty_change = abs(game.float_penalty(w) - game.float_penalty(own))
        same_scores = (change <= SAME_FIT * (scores + np.median(scores[:, : game.n_labeled]))).all()
        return bool(same_scores and penalty_change <= SAME_FIT * abs(game.supervised.float_risk(own)))

    def require_admissible(self, w: np.ndarray, name: str) -> None:
        """Weights that claims are made about must meet the surrogate's constraints exactly."""
        layout, surrogate = self.setup.game.layout, self.setup.surrogate
        if not layout.constraints.hold(w):
            raise InputError(f"{name} must have {layout.constraints.rule} under the {surrogate.name} surrogate.")
        if surrogate.needs_every_level and not np.diff(layout.split(w)[2]).all():
            raise InputError(f"{name} has equal thresholds, so its {surrogate.name} loss is infinite.")

    def risk(self, w: np.ndarray, q: np.ndarray | None) -> float:
        return (self.setup.game.supervised if q is None else self.setup.game.labeled_as(q)).float_risk(w)

    def _costs(self, w: np.ndarray) -> np.ndarray:
        return self.setup.game.unlabeled.float_costs(w).T

    def minimizer(self, q: np.ndarray) -> np.ndarray:
        return Supervised(self.setup.game.labeled_as(q), self.setup.classes.tolist()).candidate.w

    def solve(self, exact: bool = False, prove: bool = True, **options: Any) -> Solution:
        """``options`` are those of ``Route.chosen``."""
        game = self.instance.game
        route = Route.chosen(size_of(game), **options)
        if exact:
            self._require_exact_mode(route)
        limits.require_memory(game, route.method)
        with limits.supervised_fit(route):
            _ = self.baseline(), self.instance.supervised.dual_start
        with route.clock:
            proof, status, reason = fit(self.instance, route, exact)
        notes, rational = list(route.notes), self._exact_solution(proof)
        if self.instance.supervised.dependent_columns:
            notes.append(f"{self._dependence()} The fit leaves that direction out, so the lower bound may be wide.")
        if rational is not None:
            notes.append(reports.exact_note(rational.value))
        elif exact and route.clock.ran_out:
            notes.append(limits.EXACT_NOT_REACHED)
        elif exact:
            notes.append(reports.NOT_RATIONAL)
            warn(reports.NOT_RATIONAL)
        runs, lines = self._runs(route)
        bounds, baseline = (proof.upper, proof.lower), self.setup.model(proof.baseline)
        effect = self._effect(proof.model, proof.baseline, route.clock)
        report = self.reporter.solution(status, *bounds, proof.supervised_excess, reason, effect, [*lines, *notes])
        return Solution(
            self.setup.model(proof.model) if status == "improved" else baseline,
            baseline,
            *bounds,
            proof.upper - proof.lower,
            status,
            game.by_label(proof.dual.q.floats),
            proof.supervised_excess,
            rational,
            Certificate(self.stated, proof) if prove else None,
            route.method,
            runs,
            is_proved=prove,
            changed=effect.changed,
            error_change=effect.error_change,
            _report=report if prove else self.reporter.estimate(*bounds, [*lines, *notes]),
        )

    def membership(self, reading: Reading | None, solver: str | None) -> Membership:
        instance, of_model = self.instance, reading is not None
        route = Route.chosen(size_of(instance.game), solver=solver)
        limits.require_memory(instance.game, route.method)
        if not of_model:
            self._require_independent_columns("The oracle")
        with route.clock:
            proof, q = oracle.membership(instance, None if reading is None else reading.w, route)
        verdict, direction = proof.verdict, None
        if isinstance(verdict.proof, Direction):
            step = verdict.proof.step
            direction = self.setup.model(step.floats() if isinstance(step, Exact) else step)
        reason, (runs, lines) = oracle.reason(instance, verdict, of_model), self._runs(route)
        notes, is_located = lines + (reading.notes if reading else []), proof.gain_baseline is None
        report = self.reporter.membership(verdict.is_member, of_model, reason, proof.gain_bound, is_located, notes)
        witness, certificate = instance.game.by_label(q) if verdict.is_member else None, Certificate(self.stated, proof)
        return Membership(
            verdict.is_member, witness, direction, proof.gain_bound, reason, certificate, runs, _report=report
        )

    def _value_bounds(self) -> tuple[Solution, float]:
        solution = self.solve(method="newton")
        return solution, solution.upper

    def _judge(self, w: np.ndarray, score_error: float | None) -> Judgement:
        return audit.judge(self.instance, w, score_error)

    def _value_of(self, q: np.ndarray) -> float:
        return audit.value_of(self.instance, q)

    def to_cvxpy(self, which: str, given: dict[str, Any]) -> Any:
        """``given`` has an expression for each of the model's variables."""
        from cvxssl.programs import costs, membership, pessimistic

        game, weights = self.instance.game, costs.Weights(**given)
        if which == "pessimistic":
            return costs.pessimistic_program(game, weights, self.baseline(), self.setup.classes.tolist()).problem
        if which == "supervised":
            return pessimistic.supervised_program(costs.linear_costs(game.supervised, weights))
        if which == "membership":
            return membership.membership_lp(game, self.baseline()).problem
        raise unknown_program(which)

    def _dependence(self) -> str:
        names = ", ".join(map(self.setup.columns.name, self.instance.supervised.dependent_columns))
        return f"The columns {names} are linearly dependent to rounding, but not exactly."

    def _require_independent_columns(self, who: str) -> None:
        if self.instance.supervised.dependent_columns:
            raise InputError(
                f"{self._dependence()} {who} would fit that rounding, with huge coefficients. "
                "Add a penalty such as L2(1) or --alpha 1, or leave one of these columns out."
            )

    def _require_exact_mode(self, route: Route) -> None:
        if not route.refine:
            raise InputError("Exact mode returns the exact optimum, so it cannot keep the solver's weights unrefined.")
        if self.instance.game.template.is_rational and (excess := past_limits(self.instance.game, with_knowledge=True)):
            raise InputError(
                f"The problem is too large for exact mode: it has {excess}. Without it, bounds are proved too."
            )
        self._require_independent_columns("Exact mode")

    def _exact_solution(self, proof: FitProof) -> ExactSolution | None:
        if proof.exact is None or proof.exact_baseline is None:
            return None
        q = proof.exact.proof.q.by_label(self.instance.game)
        return ExactSolution(
            *self._fractions(proof.exact.x[: self.instance.game.layout.size]),
            fraction(proof.exact.value),
            ExactModel(*self._fractions(proof.exact_baseline.point)),
            objects((fraction(entry) for row in q for entry in row), (len(q), len(self.setup.classes))),
        )

    def _fractions(self, w: Any) -> tuple[Any, Any, Any]:
        coef, intercept, thresholds = self.setup.shaped(objects(map(fraction, w.rationals())))
        return coef, intercept + Fraction(0), thresholds
