"""A convex model with its knowledge and its baseline: solving it, and proving bounds on what comes out."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.model import ConvexModel, solvers_after
from cvxssl.expressions.proofs.certificate import Verdict
from cvxssl.expressions.proofs.claims import Scores, losses_over
from cvxssl.expressions.proofs.planes import Bound
from cvxssl.expressions.supervised import ConvexSupervised
from cvxssl.model.labelings import Labelings
from cvxssl.programs.labelings import worst_labeling
from cvxssl.programs.pessimistic import Costs, SumOfMaxes, sum_of_maxes
from cvxssl.solving import reports
from cvxssl.solving.responsibilities import Responsibilities, repaired
from cvxssl.solving.route import Route
from cvxssl.solving.worst_case import Losses
from cvxssl.utils.clock import Clock, OutOfTime

#: The planes aim to bound the value to this part of unit + |R(w0)| + |value|.
_PRECISION = 1e-7


class Answer(NamedTuple):
    """A solver's weights, its q (U, K), its objective and its ν. Nothing here is proved."""

    w: np.ndarray
    q: np.ndarray
    value: float
    multipliers: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class ConvexInstance:
    """The fields are an engine's."""

    labelings: Labelings
    supervised: ConvexSupervised
    supplied: np.ndarray | None
    feasible: Responsibilities | None

    @property
    def model(self) -> ConvexModel:
        return self.supervised.model

    @cached_property
    def baseline(self) -> np.ndarray:
        if self.supplied is None:  # It knows nothing of the costs, and may lie outside their domains.
            self.model.violation(self.supervised.w, "The baseline, which is the supervised fit,")
        return self.supervised.w if self.supplied is None else self.supplied

    @cached_property
    def unit(self) -> float:
        return self.model.unit(self.baseline, with_costs=True)

    @cached_property
    def scale(self) -> float:
        return self.unit + abs(self.model.game.float_risk(self.baseline))

    @cached_property
    def whole_loss(self) -> float:
        """The scale, with each unlabeled row at the baseline's largest cost."""
        return self.scale + np.abs(self.values(self.baseline).float_costs).max(1).sum()

    def values(self, box: np.ndarray | Interval) -> Losses:
        return losses_over(self.model.statement, Interval.of(box))

    def program(self, costs: Costs, against: np.ndarray, classes: list, unit: float = 1.0) -> SumOfMaxes:
        baseline_risk = self.model.game.float_risk(against) / unit
        baseline_costs = self.model.game.float_costs(against) / unit
        return sum_of_maxes(costs.in_units_of(unit), baseline_risk, baseline_costs, self.labelings.knowledge, classes)

    def solved(self, against: np.ndarray, route: Route) -> Answer | None:
        """The sum of maxes. Unless the weights are to stay unrefined, other solvers step in where one fails."""
        game = self.model.game
        unit = self.model.unit(against, with_costs=True)
        found = None
        with suppress(OutOfTime):
            for solver in solvers_after(route.solver) if route.refine else [route.solver]:
                costs, _, weights = game.for_solver(game.pessimistic)
                program = self.program(costs, against, list(range(self.labelings.n_classes)), unit)
                run = route.run(program.problem, "pessimistic", weights, solver, unit)
                if run.model is not None and (run.is_solved or found is None):
                    q, nu = program.adversary() if game.n_rows else (np.zeros(self.labelings.shape), None)
                    found = Answer(
                        run.model, q, math.nan if run.value is None else run.value, None if nu is None else unit * nu
                    )
                if run.is_solved:
                    break
        if len(route.runs) > 1:
            route.notes.append(reports.STEPPED_IN.format(route.solver.name, route.runs[-1].solver))
        return found

    def worst_case(
        self, box: Interval, against: Losses, clock: Clock, guess: np.ndarray | None = None
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """An upper bound on max_q D over the box, the multipliers that prove it, and the worst q (U, K).

        The multipliers ``guess`` serve where the LP finds none in time.
        """
        change = self.values(box) - against
        q, multipliers = worst_labeling(change.float_costs, self.labelings.knowledge, clock.extended())
        multipliers = guess if guess is not None and clock.remaining <= 0 and not multipliers.any() else multipliers
        upper = change.worst_case(self.labelings, multipliers)
        return math.inf if math.isnan(upper) else upper, multipliers, q

    def responsibilities(self, q: np.ndarray, clock: Clock) -> Responsibilities:
        """Exactly valid ones: near these (U, K) or, failing that, any that meet the knowledge."""
        near = Responsibilities.of_labels(self.labelings, q)
        return repaired(self.labelings, near, self.feasible, clock)

    def lower(
        self, w: np.ndarray, q: Responsibilities, against: np.ndarray, clock: Clock
    ) -> tuple[float, Bound | None]:
        """A lower bound on min D(·, q), from planes around w, which should be near its minimiser."""
        level, start = (self.values(x).expected(q.enclosure).upper for x in (w, against))
        if not self.model.obstacle(with_costs=True) and math.isfinite(level):
            with suppress(OutOfTime):
                size = self.model.unit(against, with_costs=True) + abs(self.model.game.float_risk(against))
                precision = _PRECISION * (size + abs(level - start))
                bound = self.model.bundle(w, q.enclosure, clock).bound(w, level, precision)
                if bound is not None and math.isfinite(bound.value):
                    return (Interval.of(bound.value) - start).lower, bound
        return -math.inf, None

    def by_theorem(self, clock: Clock) -> Verdict:
        """Whether the paper's theorems, or Table 1 over the box of the minimisers, put the true w_sup in C."""
        statement = self.model.statement
        if not self.supervised.has_minimiser:
            return Verdict(None)
        if not self.labelings.n_rows:
            return Verdict(True)
        if len(self.labelings.knowledge) or (scores := Scores.of(statement)) is None:
            return Verdict(None)
        if scores.are_opposed:
            return Verdict(True, scores)
        location = (
            self.supervised.location(clock) if scores.balance(statement, Interval.of(self.supervised.w)) else None
        )
        return (
            Verdict(True, scores, location) if location and scores.balance(statement, location.box) else Verdict(None)
        )

    def witness(self, verdict: Verdict) -> np.ndarray:
        """The q (U, K) that goes with such a proof."""
        if (scores := verdict.scores) is None:
            return np.zeros(self.labelings.shape)
        return scores.balancing(self.model.statement, self.supervised.w)
