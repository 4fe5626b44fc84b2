"""The engine of a linear model with a built-in loss and penalty, whose proofs are exact and scale."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cvxssl.errors import InputError, warn
from cvxssl.linear import audit
from cvxssl.linear.attempt import LinearAttempt
from cvxssl.linear.memory import require_memory
from cvxssl.linear.oracle import Oracle
from cvxssl.linear.proofs.certificate import LinearCertificateProblem
from cvxssl.linear.proofs.exact import past_limits
from cvxssl.linear.proofs.oracle import holds_by_theorem
from cvxssl.linear.routes import size_of
from cvxssl.linear.supervised import Supervised
from cvxssl.model.atoms import Expression
from cvxssl.model.game import LinearGame
from cvxssl.model.losses import Loss, record_of
from cvxssl.model.surrogates import Surrogate
from cvxssl.programs.solvers import Run
from cvxssl.solving.engine import Engine
from cvxssl.solving.findings import Decision, Document, WorstCase
from cvxssl.solving.route import Options, Route
from cvxssl.tables.columns import Columns

if TYPE_CHECKING:
    import cvxpy as cp

#: Two supervised fits in floats, as from two machines, may differ by this part in each score and in the penalty.
_SAME_FIT = 1e-7


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearEngine(Engine):
    """``supervised_fit`` holds the rows, and serves every knowledge and baseline. The rest names the model's parts."""

    supervised_fit: Supervised
    classes: list[object]
    loss: Loss | None
    surrogate: Surrogate
    columns: Columns

    fastest_method = "newton"

    @cached_property
    def game(self) -> LinearGame:
        """The rows with the knowledge."""
        return replace(self.supervised_fit.whole, stated_knowledge=self.labelings.knowledge)

    def route(self, options: Options) -> Route:
        route = Route.chosen(options, size_of(self.game))
        if route.exact:
            self._require_exact_mode(route)
        require_memory(self.game, route.method)
        return route

    def baseline(self) -> np.ndarray:
        return self.supervised() if self.supplied is None else self.supplied

    def prepare(self, route: Route) -> None:
        self.baseline()
        _ = self.supervised_fit.dual_start

    def attempt(self, route: Route) -> LinearAttempt:
        notes = []
        if self.supervised_fit.dependent_columns:
            notes.append(f"{self._dependence()} The fit leaves that direction out, so the lower bound may be wide.")
        oracle = Oracle(self.game, self.supervised_fit, self.feasible, self.supplied)
        return LinearAttempt(oracle, self.baseline(), route, notes)

    def prepare_oracle(self, route: Route) -> None:
        """A theorem holds for any w_sup, so an approximate fit will do, unless the user asks for the LP at w_sup."""
        if holds_by_theorem(self.game) and not route.is_asked_for:
            _ = self.supervised_fit.approximate
        else:
            self.supervised()

    def decide(self, w: np.ndarray | None, route: Route) -> Decision:
        if w is None:
            self._require_independent_columns("The oracle")
        return Oracle(self.game, self.supervised_fit, self.feasible, w).decision(route)

    def worst_case(self, w: np.ndarray) -> WorstCase:
        return audit.worst_case(self.game, self.baseline(), self.feasible, w)

    def best_case(self, q: np.ndarray) -> float:
        return audit.best_case(self.game, self.baseline(), self.feasible, q)

    @property
    def supervised_runs(self) -> list[Run]:
        return self.supervised_fit.runs

    def supervised(self) -> np.ndarray:
        fit = self.supervised_fit
        require_memory(fit.game)
        if fit.dependent_columns and not fit.has_warned:
            fit.has_warned = True
            consequence = "The fit leaves that direction out. It is still proved safe, but its lower bound may be wide."
            warn(f"{self._dependence()} {consequence} A penalty such as L2(1) or --alpha 1 avoids this.")
        return fit.candidate.w

    def supervised_excess(self, w: np.ndarray) -> float:
        return self.supervised_fit.excess(w)

    def is_supervised_fit(self, w: np.ndarray) -> bool:
        """A small supervised_excess would not do: where R is flat or tiny, weights far from the fit have one too."""
        game = self.game
        own = self.supervised()
        scores = np.abs(game.layout.float_local(game.X, own))
        change = np.abs(game.layout.float_local(game.X, w - own))
        same_scores = (change <= _SAME_FIT * (scores + np.median(scores[:, : game.n_labeled]))).all()
        penalty_change = abs(game.float_penalty(w) - game.float_penalty(own))
        return bool(same_scores and penalty_change <= _SAME_FIT * abs(self.risk(own)))

    def require_admissible(self, w: np.ndarray, name: str) -> None:
        """The surrogate's constraints must hold exactly."""
        layout = self.game.layout
        if not layout.constraints.hold(w):
            raise InputError(f"{name} must have {layout.constraints.rule} under the {self.surrogate.name} surrogate.")
        _, _, thresholds = layout.split(w)
        if self.surrogate.needs_every_level and not np.diff(thresholds).all():
            raise InputError(f"{name} has equal thresholds, so its {self.surrogate.name} loss is infinite.")

    def risk(self, w: np.ndarray, q: np.ndarray | None = None) -> float:
        rows = self.game.supervised if q is None else self.game.labeled_as(q)
        return rows.float_risk(w)

    def costs(self, w: np.ndarray) -> np.ndarray:
        return self.game.unlabeled.float_costs(w).T

    def minimizer(self, q: np.ndarray) -> np.ndarray:
        return Supervised(self.game.labeled_as(q), self.classes).candidate.w

    def to_cvxpy(self, which: str, variables: dict[str, Expression]) -> "cp.Problem":
        from cvxssl.programs import costs, membership, pessimistic

        weights = costs.WeightExpressions(**variables)
        if which == "pessimistic":
            return costs.pessimistic_program(self.game, weights, self.baseline(), self.classes).problem
        if which == "supervised":
            return pessimistic.supervised_program(costs.linear_costs(self.game.supervised, weights))
        return membership.membership_lp(self.game, self.baseline()).problem

    def certificate_problem(self, knowledge: list[Document]) -> LinearCertificateProblem:
        game = self.game
        settings = {
            "n_features": game.layout.n_features,
            "classes": [str(label) for label in self.classes],
            "loss": None if self.loss is None else record_of(self.loss),
            "surrogate": self.surrogate.record(),
            "l1": game.penalty.l1,
            "l2": game.penalty.l2,
            "fit_intercept": game.layout.fit_intercept,
            "knowledge": knowledge,
        }
        return LinearCertificateProblem(
            labelings=self.labelings, feasible=self.feasible, supplied=self.supplied, game=game, settings=settings
        )

    def _dependence(self) -> str:
        names = ", ".join(map(self.columns.name, self.supervised_fit.dependent_columns))
        return f"The columns {names} are linearly dependent to rounding, but not exactly."

    def _require_independent_columns(self, who: str) -> None:
        if self.supervised_fit.dependent_columns:
            raise InputError(
                f"{self._dependence()} {who} would fit that rounding, with huge coefficients. "
                "Add a penalty such as L2(1) or --alpha 1, or leave one of these columns out."
            )

    def _require_exact_mode(self, route: Route) -> None:
        if not route.refine:
            raise InputError("Exact mode returns the exact optimum, so it cannot keep the solver's weights unrefined.")
        excess = past_limits(self.game, with_knowledge=True)
        if excess and self.game.row_costs.is_rational:
            raise InputError(
                f"The problem is too large for exact mode: it has {excess}. Without it, bounds are proved too."
            )
        self._require_independent_columns("Exact mode")
