"""A game in expressions, together with the tree that its proofs read."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.errors import InputError
from cvxssl.expressions.game import ExpressionGame
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.convert import NoRule
from cvxssl.expressions.graph.game_graph import Statement
from cvxssl.expressions.proofs.bundle import Bundle
from cvxssl.expressions.proofs.feasibility import FeasibleSet, Point
from cvxssl.expressions.proofs.planes import MAX_SCALARS
from cvxssl.programs.solvers import Solver, installed
from cvxssl.solving import reports
from cvxssl.utils.clock import Clock

#: Floats cannot meet every equality, so weights that break a constraint by no more than this are still judged.
TOLERANCE = 1e-8


def solvers_after(first: Solver) -> Iterator[Solver]:
    """The solver, and those that step in where it fails."""
    yield first
    others = (name for name in ("CLARABEL", "ECOS", "SCS") if name != first.name and name in installed())
    yield from (Solver(name, steps_in=True) for name in others)


class ConvexModel:
    """``with_costs`` chooses the feasible set of the pessimistic program, which the costs' domains may narrow."""

    def __init__(self, game: ExpressionGame) -> None:
        self.game = game
        self._feasible: dict[bool, FeasibleSet] = {}

    @cached_property
    def statement(self) -> Statement:
        stated = self.game.stated
        return Statement.of(self.game.variables, stated.risk, stated.by_label, stated.constraints, self.game.n_rows)

    @cached_property
    def has_rules(self) -> bool:
        """Whether anything can be proved."""
        with suppress(NoRule):
            return self.statement is not None
        return False

    @property
    def has_asymptote(self) -> bool:
        """Whether the risk might approach its least value without reaching it. Piecewise polynomials do not."""
        if not self.has_rules:
            return True
        tree, roots = self.statement.tree, self.statement.roots(with_costs=False)
        atoms = {tree.nodes[number].atom for number in tree.needed_for(roots)} - {"linear"}
        return any(ATOMS[name].has_asymptote for name in atoms)

    def obstacle(self, with_costs: bool) -> str | None:
        """Why tangent planes of the risk, or of the risk and the costs, cannot be used; None if they can."""
        if self.game.layout.size > MAX_SCALARS:
            return reports.TOO_MANY_SCALARS.format(MAX_SCALARS)
        facts, roots = self.statement.tree.facts, [self.statement.risk, *self.statement.costs * with_costs]
        return None if all(facts[root].convex.all() for root in roots) else reports.NOT_PROVED_CONVEX

    def unit(self, w: np.ndarray, with_costs: bool) -> float:
        """What stands for 1 in tolerances on the risk, or on the risk and the costs."""
        steps = np.ones(len(w))
        if self.has_rules and len(w) <= MAX_SCALARS:
            steps = np.minimum(self.statement.geometry.units, 1)
        return self.game.risk_unit(w, steps, with_costs)

    def feasible(self, with_costs: bool) -> FeasibleSet:
        if with_costs not in self._feasible:
            self._feasible[with_costs] = FeasibleSet(self.statement, with_costs)
        return self._feasible[with_costs]

    def _interior(self, w: np.ndarray, with_costs: bool) -> Callable[[], np.ndarray | None]:
        @cache
        def point() -> np.ndarray | None:
            program, solved = self.game.interior_program(w, with_costs)
            return solved() if Solver().run(program, "interior").is_solved else None

        return point

    def point_near(self, w: np.ndarray, with_costs: bool) -> Point | None:
        return self.feasible(with_costs).point_near(w, self._interior(w, with_costs))

    def bundle(self, w: np.ndarray, q: Interval | None, clock: Clock) -> Bundle:
        """For planes around w: of the risk, or for a q (K, U) of R_q."""
        statement, with_costs = self.statement, q is not None
        objective = [(statement.risk, Interval.of(np.ones((1, 1))))]
        objective += [] if q is None else [(cost, q[k][:, None]) for k, cost in enumerate(statement.costs)]
        return Bundle(self.feasible(with_costs), objective, self._interior(w, with_costs), clock)

    def violation(self, w: np.ndarray, name: str) -> float:
        """How far weights that claims are made about break the constraints; an error if that is more than rounding."""
        try:
            amount, part = self.game.most_broken(w, with_costs=True)
            if amount > TOLERANCE:
                raise InputError(f"{name} lies outside {part}, by {amount:.3g}.")
            total = self.game.float_risk(w) + self.game.float_costs(w).sum()
        except np.linalg.LinAlgError:  # CVXPY inverts the matrix of a matrix_frac.
            amount, part, total = 0.0, "", math.inf
        amount = self.feasible(with_costs=True).violation(w) if self.has_rules else amount
        if not math.isfinite(amount + total):
            raise InputError(
                f"{name} is not proved to have a finite risk and costs. It lies on the edge of an atom's domain, or "
                "its values overflow."
            )
        if amount and self.has_rules:  # A constraint may be scaled down at will, so the distance counts too.
            near = self.point_near(w, with_costs=True)
            if near is None or np.abs(near.w - w).max() > TOLERANCE * (1 + 100 * np.abs(w).max()):
                raise InputError(f"{name} lies outside {part or 'the constraints'}, by more than rounding.")
        return amount
