"""The game against one baseline: a solver's answer, its refinement, and proven bounds on both sides of the value."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions import notes
from cvxssl.expressions.game import multipliers_of
from cvxssl.expressions.graph.program import GraphProgram, labeled_program, pessimistic_program
from cvxssl.expressions.model import ConvexModel, solvers_after
from cvxssl.expressions.newton.flat import FlatProgram
from cvxssl.expressions.newton.refine import Refined, refine, start_at
from cvxssl.expressions.proofs.bounds import Bound, local_bound, planes_bound
from cvxssl.expressions.proofs.feasibility import Point
from cvxssl.expressions.proofs.steps import Steps, move_steps
from cvxssl.expressions.proofs.tangent import Tangent
from cvxssl.model.labelings import Labelings
from cvxssl.programs.labelings import worst_labeling
from cvxssl.programs.pessimistic import Costs, SumOfMaxes, sum_of_maxes
from cvxssl.solving import reports
from cvxssl.solving.moves import Moves
from cvxssl.solving.responsibilities import Responsibilities, repaired
from cvxssl.solving.route import Route
from cvxssl.solving.safety import scale_of
from cvxssl.solving.worst_case import Losses
from cvxssl.utils.clock import Clock, OutOfTime

#: In parts of the scale + |value|, planes aim at the first gap. They are tried if the local bound misses the second.
_PRECISION = 1e-7
_WIDE = 1e-5


class Answer(NamedTuple):
    """Weights, their q (U, K), their ν and their objective, from a solver or from Newton's method. None is proved."""

    w: np.ndarray
    q: np.ndarray
    nu: np.ndarray
    value: float = math.nan
    #: Of the first constraints, where a solver gave them.
    multipliers: Sequence[np.ndarray] = ()


class BoundedAnswer(NamedTuple):
    """max_q D(better, q) ≤ upper by these multipliers. Without feasible weights, that bound is ∞.

    ``q`` is exactly valid, and ``guess`` is near a minimiser of D(·, q), unless there was no time to find one.
    """

    better: Point | None
    upper: float
    multipliers: np.ndarray
    q: Responsibilities
    guess: Refined | None

    @property
    def slopes(self) -> dict[int, np.ndarray]:
        return {} if self.guess is None else self.guess.slopes


@dataclass(frozen=True, eq=False)
class PessimisticGame:
    """The model, with its knowledge and one baseline. ``feasible_labeling`` meets that knowledge."""

    model: ConvexModel
    labelings: Labelings
    feasible_labeling: Responsibilities | None
    baseline: np.ndarray

    @cached_property
    def unit(self) -> float:
        return self.model.unit(self.baseline, with_costs=True)

    @cached_property
    def scale(self) -> float:
        return scale_of(self.unit, self.model.float_risk, self.baseline)

    @cached_property
    def at_baseline(self) -> Losses:
        return self.model.stated.losses_over(Interval.of(self.baseline))

    @cached_property
    def float_losses(self) -> tuple[float, np.ndarray]:
        """R(w0) and c(w0)."""
        return self.model.float_losses(self.baseline)

    @cached_property
    def graph_program(self) -> GraphProgram:
        return pessimistic_program(self.model.stated, self.labelings.knowledge)

    def program(self, costs: Costs, classes: list[object], unit: float = 1.0) -> SumOfMaxes:
        risk, by_label = self.float_losses
        return sum_of_maxes(costs.in_units_of(unit), risk / unit, by_label / unit, self.labelings.knowledge, classes)

    def solved(self, route: Route) -> Answer | None:
        """The sum of maxes. Unless the weights are to stay unrefined, other solvers step in where one fails."""
        game = self.model.game
        found = None
        with suppress(OutOfTime):
            for solver in solvers_after(route.solver):
                route.clock.check("stating the program")
                if solver.steps_in:
                    route.notes.append(notes.STEPPED_IN.format(route.runs[-1].solver, solver.name))
                costs, _, weights = game.for_solver(game.pessimistic)
                program = self.program(costs, list(range(self.labelings.n_classes)), self.unit)
                run = route.run(program.problem, "pessimistic", weights, solver, self.unit)
                if run.model is not None and (run.is_solved or found is None):
                    found = self.at(run.model)._replace(value=math.nan if run.value is None else run.value)
                    found = found._replace(multipliers=multipliers_of(costs, game.stated, self.unit))
                    if game.n_rows:
                        q, nu = program.adversary()
                        found = found._replace(q=q, nu=self.unit * nu)
                if run.is_solved or not route.refine:
                    break
        return found

    def at(self, w: np.ndarray) -> Answer:
        """With a uniform q."""
        shape = self.labelings.shape
        return Answer(w, np.full(shape, 1 / shape[1]), np.zeros(len(self.labelings.knowledge)))

    def candidate(self, answer: Answer | None, route: Route) -> BoundedAnswer:
        """Newton's method refines the answer. Without one, it starts from the baseline."""
        clock = route.clock
        if answer is None and clock.remaining <= 0:
            start = self.at(self.baseline)
            return BoundedAnswer(None, math.inf, start.nu, self.feasible_labeling or self.valid(start.q, clock), None)
        if not route.refine:
            return self._as_it_is(answer, clock)
        if route.met_unbounded:
            return self.proved(answer, self._unrefined(answer or self.at(self.baseline)), clock)
        is_near = answer is not None and all(run.status == "optimal" for run in route.runs[-1:])
        guess = self.refined(answer or self.at(self.baseline), clock, is_near=is_near)
        nu = guess.x[len(self.baseline) :].clip(0)
        newtons = Answer(guess.w, self._q_in(guess), nu)
        if guess.converged:
            if not is_near:
                route.notes.append(reports.NEWTON_STEPPED_IN)
            return self.proved(newtons, guess, clock)
        candidates = [self.proved(each, guess, clock) for each in (newtons, answer) if each is not None]
        return min(candidates, key=lambda candidate: candidate.upper)

    def at_member(self, q: np.ndarray, slopes: dict[int, np.ndarray], clock: Clock) -> BoundedAnswer:
        """For a q under which the baseline is optimal, with a guess of the slopes on its kinks."""
        answer = self.at(self.baseline)._replace(q=q)
        guess = self.refined(answer, clock, slopes=slopes)
        return BoundedAnswer(None, math.inf, answer.nu, self.valid(self._q_in(guess), clock), guess)

    def refined(
        self, answer: Answer, clock: Clock, *, slopes: dict[int, np.ndarray] | None = None, is_near: bool = True
    ) -> Refined:
        start = self._unrefined(answer, slopes)
        with suppress(OutOfTime):
            return refine(self._flat, start.x, start.units, clock, start.slopes, is_near=is_near)
        return start

    @cached_property
    def _flat(self) -> FlatProgram:
        return FlatProgram(self.graph_program, self.float_losses[1], self.model.whole_program)

    def _unrefined(self, answer: Answer, slopes: dict[int, np.ndarray] | None = None) -> Refined:
        x = np.append(self.model.inside_domains(answer.w, with_costs=True), answer.nu)
        units = np.append(self.model.units, self.scale * self.labelings.knowledge.row_scale)
        assert self.graph_program.labels is not None
        guesses = self.graph_program.as_slopes(answer.multipliers) | (slopes or {})
        return start_at(self._flat, x, units, guesses | {self.graph_program.labels: answer.q})

    def _q_in(self, guess: Refined) -> np.ndarray:
        assert self.graph_program.labels is not None
        return guess.slopes.get(self.graph_program.labels, np.zeros(self.labelings.shape))

    def _as_it_is(self, answer: Answer | None, clock: Clock) -> BoundedAnswer:
        """Its weights and its q are each judged at their best: by the worst labeling, and by the best response."""
        start = answer or self.at(self.baseline)
        candidate = self.proved(answer, self._unrefined(start), clock)
        return candidate._replace(guess=self.best_response(candidate.q, start.w, clock))

    def proved(self, answer: Answer | None, guess: Refined, clock: Clock) -> BoundedAnswer:
        """Unless the guess has converged, the answer's ν gives way to that of the worst labeling."""
        start = answer or self.at(self.baseline)
        q = self.valid(start.q, clock)
        better = None if answer is None else self.model.point_near(answer.w, with_costs=True)
        if better is None:
            return BoundedAnswer(None, math.inf, 0 * start.nu, q, guess)
        change = self.model.stated.losses_over(better.box) - self.at_baseline
        multipliers = start.nu
        if not guess.converged:
            _, multipliers = self.worst_labeling(change, clock, start.nu)
        return BoundedAnswer(better, change.worst_case(self.labelings, multipliers), multipliers, q, guess)

    def worst_labeling(
        self, change: Losses, clock: Clock, guess: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """q (U, K) and its multipliers. The multipliers ``guess`` serve where the LP finds none in time."""
        q, multipliers = worst_labeling(change.float_costs, self.labelings.knowledge, clock.extended())
        if guess is not None and clock.remaining <= 0 and not multipliers.any():
            return q, guess
        return q, multipliers

    def valid(self, q: np.ndarray, clock: Clock) -> Responsibilities:
        """Exactly valid responsibilities: near these (U, K) or, failing that, any that meet the knowledge."""
        near = Responsibilities.of_labels(self.labelings, np.nan_to_num(q))
        return repaired(self.labelings, near, self.feasible_labeling, clock)

    def best_response(self, q: Responsibilities, start: np.ndarray, clock: Clock) -> Refined:
        """argmin R_q."""
        model = self.model
        flat = FlatProgram(labeled_program(model.stated, self.labelings.by_label(q.floats)))
        start = model.inside_domains(start, with_costs=True)
        with suppress(OutOfTime):
            return refine(flat, start, model.units, clock, is_near=False)
        return start_at(flat, start, model.units)

    def lower(
        self, q: Responsibilities, guess: Refined | None, clock: Clock, *, may_move: bool = True
    ) -> tuple[float, Bound | None]:
        """A lower bound on the value. Unless q ``may_move`` in the proof, it is one on min D(·, q) too."""
        if guess is None:
            return -math.inf, None
        feasible = self.model.feasible(with_costs=True)
        centre = Point(feasible.clipped(guess.w))
        at_baseline = self.at_baseline.expected(q.enclosure)
        at_centre = self.model.stated.losses_over(centre.box).expected(q.enclosure)
        size = self.scale + abs(at_centre - at_baseline).upper

        def moves_of_q(tangent: Tangent) -> Steps:
            at_q = Moves(self.labelings, q)
            moves = at_q.spanning(200 + 4 * len(self.baseline), clock.extended())
            return move_steps(tangent, moves, at_q.rooms(moves), self.baseline)

        bounds: list[Bound | None] = []
        with suppress(OutOfTime):
            bounds.append(
                local_bound(feasible, q.enclosure, centre, guess, clock.extended(), moves_of_q if may_move else None)
            )
        if not any(bound is not None and (at_centre - bound.value).lower <= _WIDE * size for bound in bounds):
            interior = self.model.interior(centre.w, with_costs=True)
            bounds.append(planes_bound(feasible, q.enclosure, centre, interior, _PRECISION * size, clock))
        best = max((bound for bound in bounds if bound is not None), key=lambda bound: bound.value, default=None)
        if best is None:
            return -math.inf, None
        return (best.value - at_baseline).lower, best
