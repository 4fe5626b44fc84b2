"""The game where one of a few proposed labelings is true. It has a single row, whose labels are the proposals."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from cvxssl.api.linear_model import LinearModel
from cvxssl.api.problem_data import ProblemData
from cvxssl.expressions.attempt import ExpressionAttempt
from cvxssl.expressions.engine import ExpressionEngine
from cvxssl.expressions.instance import Answer, ConvexInstance
from cvxssl.expressions.linear_models import expression_game
from cvxssl.linear.supervised import Supervised
from cvxssl.model.game import LinearGame
from cvxssl.solving import reports
from cvxssl.solving.findings import Fit
from cvxssl.solving.formulation import Formulation, Names
from cvxssl.solving.mistakes import mistakes_added
from cvxssl.solving.results import Solution
from cvxssl.solving.route import Options, Route
from cvxssl.solving.solve import solve
from cvxssl.utils.clock import Clock

#: Bounds within this part of 1 + |value| are left as they are.
_TIGHT = 1e-6


def solve_against(
    data: ProblemData, baseline: np.ndarray, proposals: dict[str, np.ndarray], options: Options
) -> Solution[LinearModel]:
    """``proposals`` has the classes' positions (U,) by each proposer's name, and ``baseline`` is the supervised fit."""
    positions = np.array(list(proposals.values()))
    game = expression_game(data.game, None).labeled_as_one_of(np.eye(len(data.classes))[positions])
    plain = ExpressionEngine.of(game, list(proposals))
    engine = ProposalEngine(
        labelings=plain.labelings,
        supplied=baseline,
        supervised_fit=plain.supervised_fit,
        classes=plain.classes,
        data=data,
        positions=positions,
    )
    return solve(Formulation(engine, _ProposalNames(data, list(proposals))), options)


@dataclass(frozen=True, eq=False)
class _ProposalNames(Names[LinearModel]):
    data: ProblemData
    proposers: list[str]

    @property
    def classes(self) -> np.ndarray:
        return self.data.classes

    def reporter(self) -> reports.Reporter:
        assumption = f"one of the proposals ({', '.join(self.proposers)}) gives every unlabeled row its true label"
        return replace(self.data.reporter(), assumption=assumption, gives_advice=False)

    def model(self, w: np.ndarray) -> LinearModel:
        return self.data.model(w)

    def predictions(self, w: np.ndarray) -> np.ndarray:
        return self.data.predictions(w)


@dataclass(frozen=True, eq=False, kw_only=True)
class ProposalEngine(ExpressionEngine):
    """``positions`` (T, U) has each proposal's classes."""

    data: ProblemData
    positions: np.ndarray

    @cached_property
    def instance(self) -> ConvexInstance:
        parts = self.labelings, self.supervised_fit, self.supplied, None
        if not self.data.is_built_in:
            return ConvexInstance(*parts)
        return ProposalInstance(*parts, self.data.game, np.eye(len(self.data.classes))[self.positions])

    def attempt(self, route: Route) -> ExpressionAttempt:
        return _ProposalAttempt(self.instance, route)

    def error_change(self, new: np.ndarray, old: np.ndarray, clock: Clock) -> tuple[int, int]:
        added = mistakes_added(new, old, self.positions)
        return int(added.min()), int(added.max())


class _ProposalAttempt(ExpressionAttempt):
    def conclude(self, keep: bool) -> Fit:
        """Where planes prove little, a built-in model's own dual does more. The adversary's weights are on a grid, so
        they mix the proposals into a q without rounding, and min D(·, q) is minus the baseline's excess in R_q."""
        fit = super().conclude(keep)
        if fit.upper - fit.lower <= _TIGHT * (1 - fit.upper) or not isinstance(self._instance, ProposalInstance):
            return fit
        excess = self._instance.mixed(fit.responsibilities[0]).excess(fit.baseline)
        notes = [note for note in fit.notes if note != reports.NO_PLANES or not np.isfinite(excess)]
        return replace(fit, uncertified_lower=min(-excess, fit.upper), notes=notes)


@dataclass(frozen=True, eq=False)
class ProposalInstance(ConvexInstance):
    """``rows`` is the built-in model with all its rows, and ``proposals`` has the shape (T, U, K)."""

    rows: LinearGame
    proposals: np.ndarray

    def mixed(self, weights: np.ndarray) -> Supervised:
        """The fit to this mix of the proposals."""
        q = np.tensordot(weights, self.proposals, 1)
        return Supervised(self.rows.labeled_as(q), list(range(q.shape[1])))

    def solved(self, against: np.ndarray, route: Route) -> Answer | None:
        """Conic solvers stall on a sum of many exponentials. The adversary's problem, max_λ min_w Σ λ_t·D(w, qᵗ), has
        only T unknowns, and its gradient is D at the fit to the mix."""
        answer = super().solved(against, route)
        if answer is not None and route.runs[-1].status == "optimal":
            return answer
        start, tried = self.values(against), list[Answer]()

        def differences(w: np.ndarray) -> np.ndarray:
            change = self.values(w) - start
            return np.nan_to_num(change.float_costs[0] + change.risk.midpoint()[0], nan=1e300)

        models = [] if answer is None else [(differences(answer.w).max(), answer.w)]  # by their worst cases

        def negated(weights: np.ndarray) -> tuple[float, np.ndarray]:
            weights = weights.clip(0) / weights.clip(0).sum()
            gradient = differences(w := self.mixed(weights).candidate.w)
            tried.append(Answer(w, weights[None], weights @ gradient))
            models.append((gradient.max(), w))
            return -tried[-1].value, -gradient

        size = len(self.proposals)
        simplex = {"bounds": [(0, 1)] * size, "constraints": scipy.optimize.LinearConstraint(np.ones(size), 1, 1)}
        scipy.optimize.minimize(negated, np.ones(size) / size, jac=True, method="SLSQP", tol=1e-13, **simplex)
        route.notes.append(reports.NEWTON_STEPPED_IN)
        return max(tried, key=lambda each: each.value)._replace(w=min(models, key=lambda pair: pair[0])[1])
