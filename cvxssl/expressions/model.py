"""A game in expressions, together with the graph that its proofs read."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.errors import InputError
from cvxssl.expressions.game import ExpressionGame
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.game_graph import ExpressionGraph
from cvxssl.expressions.graph.program import labeled_program
from cvxssl.expressions.graph.rules import NoRule
from cvxssl.expressions.newton.flat import FlatProgram
from cvxssl.expressions.proofs.feasibility import FeasibleSet, Point
from cvxssl.programs.solvers import Solver, installed
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import power_of_two

#: Floats cannot meet every equality, so weights that break a constraint by no more than this are still judged.
TOLERANCE = 1e-8


def solvers_after(first: Solver) -> Iterator[Solver]:
    """The solver, and those that step in where it fails."""
    yield first
    for name in ("CLARABEL", "ECOS", "SCS"):
        if name != first.name and name in installed():
            yield Solver(name, steps_in=True)


class ConvexModel:
    """``with_costs`` chooses the pessimistic program, whose feasible set the costs' domains may narrow."""

    def __init__(self, game: ExpressionGame) -> None:
        self.game = game
        self._stated: ExpressionGraph | None = None
        self._no_rule: NoRule | None = None
        self._feasible: dict[bool, FeasibleSet] = {}

    @property
    def stated(self) -> ExpressionGraph:
        if self._stated is None:
            with Clock(interruptible=False) as clock:
                return self.convert(clock)
        return self._stated

    def convert(self, clock: Clock) -> ExpressionGraph:
        """Raises ``NoRule`` for an atom that the graph lacks, or ``OutOfTime``."""
        if self._no_rule is not None:
            raise self._no_rule
        if self._stated is None:
            game = self.game
            risk, _, costs, constraints = game.stated
            try:
                self._stated = ExpressionGraph.of(game.variables, risk, costs, constraints, game.n_rows, clock)
            except NoRule as error:
                self._no_rule = error
                raise
        return self._stated

    @cached_property
    def has_rules(self) -> bool:
        """Whether anything can be proved."""
        with suppress(NoRule):
            return self.stated is not None
        return False

    @cached_property
    def supervised_program(self) -> FlatProgram:
        return FlatProgram(labeled_program(self.stated), whole=self.whole_program)

    @cached_property
    def whole_program(self) -> FlatProgram:
        """The risk plus all costs."""
        stated = self.stated
        return FlatProgram(labeled_program(stated, np.ones((stated.n_rows, len(stated.costs)))))

    @cached_property
    def units(self) -> np.ndarray:
        """For each scalar, the step that moves the atoms' inputs by about 1."""
        if not self.has_rules:
            return np.ones(self.game.layout.size)
        return self.whole_program.units

    @property
    def has_asymptote(self) -> bool:
        """Whether the risk might approach its least value without reaching it. Piecewise polynomials do not."""
        if not self.has_rules:
            return True
        graph = self.stated.graph
        below = graph.needed_for(self.stated.roots(with_costs=False))
        names = {graph.nodes[number].atom for number in below} - {"linear"}
        return any(ATOMS[name].has_asymptote for name in names)

    @property
    def has_linear_quadratic_risk(self) -> bool:
        """And a convex one, so that w_sup is rational."""
        program = self.supervised_program.program
        return program.is_linear_quadratic and program.is_convex

    def risk_at(self, w: np.ndarray) -> Interval:
        root = self.stated.risk
        return self.stated.graph.values(Interval.of(w[:, None]), [root])[root][0, 0]

    def float_losses(self, w: np.ndarray) -> tuple[float, np.ndarray]:
        """The risk and the costs (U, K). Outside a domain they may be NaN."""
        if self.has_rules:
            losses = self.stated.losses_over(Interval.of(w))
            return float(losses.risk.midpoint()[0]), losses.float_costs
        try:
            return self.game.float_risk(w), self.game.float_costs(w)
        except np.linalg.LinAlgError:  # CVXPY inverts the matrix of a matrix_frac.
            return math.nan, np.full((self.game.n_rows, len(self.game.stated.by_label)), math.nan)

    def float_risk(self, w: np.ndarray) -> float:
        if self.has_rules:
            return float(self.risk_at(w).midpoint()[0])
        risk, _ = self.float_losses(w)
        return risk

    def unit(self, w: np.ndarray, with_costs: bool) -> float:
        """A power of two, at most 1, that stands for 1 in every tolerance: how much the loss varies around w.

        It follows a factor on the whole loss, and ignores a constant that is added to it.
        """

        def losses(x: np.ndarray) -> np.ndarray:
            if self.has_rules:
                program = self.whole_program if with_costs else self.supervised_program
                return program.values_at(x, self.stated.objectives(with_costs))
            risk, costs = self.float_losses(x)
            return np.append(risk, costs if with_costs else [])

        steps = np.minimum(self.units, 1)
        signs = np.random.default_rng(0).choice([-1, 1], len(w))
        here = losses(w)
        largest = 0.0
        for probe in (w + steps, w + signs * steps, w - signs * steps, 0 * w, 2 * w):
            largest = max(largest, np.nan_to_num(np.abs(losses(probe) - here), posinf=0).sum())
            if largest >= 1:
                return 1.0
        return power_of_two(largest) if largest > 1e-300 else 1.0

    def feasible(self, with_costs: bool) -> FeasibleSet:
        if with_costs not in self._feasible:
            self._feasible[with_costs] = FeasibleSet(self.stated, with_costs, self.units)
        return self._feasible[with_costs]

    def interior(self, w: np.ndarray, with_costs: bool) -> Callable[[], np.ndarray | None]:
        """It gives a point near w that has slack in each inequality that allows it. That takes a solver's run."""

        @cache
        def point() -> np.ndarray | None:
            program, solved = self.game.interior_program(w, with_costs)
            return solved() if Solver().run(program, "interior").is_solved else None

        return point

    def point_near(self, w: np.ndarray, with_costs: bool) -> Point | None:
        return self.feasible(with_costs).point_near(w, self.interior(w, with_costs))

    def inside_domains(self, w: np.ndarray, with_costs: bool) -> np.ndarray:
        """A start for Newton's method near w, where no atom has an infinite slope; or else w."""
        program = self.whole_program if with_costs else self.supervised_program
        bounds = self.feasible(with_costs).bounds
        margin = np.minimum(1e-12 * self.units, (bounds.high - bounds.low) / 2)

        def starts() -> Iterator[np.ndarray]:
            yield w
            yield np.clip(w, bounds.low + margin, bounds.high - margin)
            target = self.interior(w, with_costs)()
            if target is not None:
                yield from (w + part * (target - w) for part in np.logspace(-8, 0, 5))

        return next((x for x in starts() if np.isfinite(program.entries_at(x)).all()), w)

    def violation(self, w: np.ndarray, name: str) -> float:
        """How far weights that claims are made about break the constraints; an error if that is more than rounding."""
        if self.has_rules and not self.feasible(with_costs=True).violation(w):
            return 0.0
        try:
            amount, part = self.game.most_broken(w, with_costs=True)
            if amount > TOLERANCE:
                raise InputError(f"{name} lies outside {part}, by {amount:.3g}.")
            is_finite = math.isfinite(self.game.float_risk(w) + self.game.float_costs(w).sum())
        except np.linalg.LinAlgError:
            is_finite = False
        if is_finite and self.has_rules:
            amount = self.feasible(with_costs=True).violation(w)
        if not is_finite or not math.isfinite(amount):
            raise InputError(
                f"{name} is not proved to have a finite risk and costs. It lies on the edge of an atom's domain, or "
                "its values overflow."
            )
        if self.has_rules:  # A constraint may be scaled down at will, so the distance counts too.
            near = self.point_near(w, with_costs=True)
            if near is None or np.abs(near.w - w).max() > TOLERANCE * (1 + 100 * np.abs(w).max()):
                raise InputError(f"{name} lies outside {part or 'the constraints'}, by more than rounding.")
        return amount
