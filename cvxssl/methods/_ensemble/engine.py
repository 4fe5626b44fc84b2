"""The game of a built-in model against a few labelings, where Newton's method can step in for a solver."""

from dataclasses import dataclass

import numpy as np
import scipy

from cvxssl.expressions.instance import Answer, ConvexInstance
from cvxssl.linear.routes import Route
from cvxssl.linear.supervised import Supervised
from cvxssl.model.game import LinearGame
from cvxssl.solving import reports


@dataclass(frozen=True, eq=False)
class ProposalInstance(ConvexInstance):
    """``rows`` is the built-in model with all its rows, and ``labelings`` (T, U, K) are the proposals."""

    rows: LinearGame
    labelings: np.ndarray

    def mixed(self, weights: np.ndarray) -> Supervised:
        """The fit to this mix of the proposals."""
        q = np.tensordot(weights, self.labelings, 1)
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

        size = len(self.labelings)
        simplex = {"bounds": [(0, 1)] * size, "constraints": scipy.optimize.LinearConstraint(np.ones(size), 1, 1)}
        scipy.optimize.minimize(negated, np.ones(size) / size, jac=True, method="SLSQP", tol=1e-13, **simplex)
        route.notes.append(reports.NEWTON_STEPPED_IN)
        return max(tried, key=lambda each: each.value)._replace(w=min(models, key=lambda pair: pair[0])[1])
