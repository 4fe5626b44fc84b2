"""The supervised fit of any convex model: its floats, where the true minimisers lie, and a lower bound on min R."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import cvxpy as cp
import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.errors import InputError, SolverError
from cvxssl.expressions.model import ConvexModel, solvers_after
from cvxssl.expressions.proofs.feasibility import Point
from cvxssl.expressions.proofs.location import Location, locate
from cvxssl.expressions.proofs.planes import Bound
from cvxssl.expressions.substitution import Substitution
from cvxssl.expressions.variables import is_symmetric
from cvxssl.programs.labelings import least_conflict
from cvxssl.programs.pessimistic import Costs, supervised_program
from cvxssl.programs.solvers import Run, Solver
from cvxssl.utils.clock import Clock, OutOfTime

_TIGHT = Solver(params={"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12})
#: The planes aim to bound min R to this part of the risk's unit + |R|.
_PRECISION = 1e-10
_MARGIN = 10
#: Two or three suffice, unless R is as flat at its minimum as a fourth power.
_NEWTON_STEPS = 60
#: The ridges along whose minimisers one sees whether R has a minimiser itself.
_RIDGES = (1e-3, 1e-5, 1e-7, 1e-9)
#: Where R falls without bound, weaker ones would take the weights out of a solver's range.
_STRONG_RIDGES = (1e1, 1e-1, 1e-3)
#: A direction shows that R has no minimum if R stays down for so many steps along it.
_STEPS_ALONG = 2.0 ** np.arange(11)
#: A ray from a solver's answers may break the constraints by this part of the weights' size.
_RAY_TOLERANCE = 1e-5
_NO_MINIMUM = "The supervised fit has no minimum: the risk {}. Add a penalty or a constraint, or supply a baseline."


class ConvexSupervised:
    """Every solver must be judged against the same floats, so these come from Clarabel, whichever is named."""

    def __init__(self, model: ConvexModel) -> None:
        self.model, self.game = model, model.game
        self.runs: list[Run] = []
        self._location: Location | None = None
        self._unit = 1.0
        #: An estimate of how far each of the floats is from a minimiser: by how far Newton's method moved it.
        self.error = np.zeros(self.game.layout.size)

    @property
    def w(self) -> np.ndarray:
        return self.point.w

    @property
    def point(self) -> Point:
        return self._fit[0]

    @cached_property
    def bound(self) -> Bound | None:
        """Its box holds every minimiser. None where none is found, as when R is flat in some direction."""
        try:
            return self._fit[1]
        except (InputError, SolverError):  # A supplied baseline needs no supervised fit.
            return None

    def location(self, clock: Clock) -> Location | None:
        """Where every minimiser is proved to lie, if that is found in time."""
        if self._location is None and self.bound is not None:
            with suppress(OutOfTime):
                self._location = locate(self.bound, clock.extended())
        return self._location

    @property
    def has_minimiser(self) -> bool:
        """Whether that is proved. Without one, a theorem on all minimisers says nothing of the baseline."""
        statement = self.model.statement
        is_bounded = bool(statement.tree.facts[statement.risk].nonneg.all())
        return self.bound is not None or (is_bounded and not self.model.has_asymptote)

    def excess(self, w: np.ndarray) -> float:
        """An upper bound on R(w) − min R."""
        return math.inf if self.bound is None else max((self._risk(Interval.of(w)) - self.bound.value).upper, 0.0)

    def _risk(self, box: Interval) -> Interval:
        root = self.model.statement.risk
        return self.model.statement.tree.values(box[:, None], [root])[root][0, 0]

    @cached_property
    def _fit(self) -> tuple[Point, Bound | None]:
        solutions = self._solutions()
        self._unit = self.model.unit(solutions[-1], with_costs=False)
        if self._unit < 1:
            solutions += self._solutions()
        point = self._best(solutions)
        self.error = _MARGIN * np.abs(point.w - solutions[-1])
        if (bound := self._bounded(point)) is None or bound.radius.max() > 1 + np.abs(point.w).max():
            point = self._shortest(point, is_confined=bound is not None)
            bound = self._bounded(point)
        return point, bound

    def _solved(self, solver: Solver, ridge: float = 0.0) -> tuple[Run, np.ndarray | None]:
        costs, variables, solved = self.game.for_solver(self.game.supervised)
        costs = costs.in_units_of(self._unit)
        risk = costs.risk + ridge * sum(map(cp.sum_squares, variables)) if ridge else costs.risk
        run = solver.run(supervised_program(costs._replace(risk=risk)), "supervised")
        return run.times(self._unit), solved() if run.is_solved else None

    def _solutions(self) -> list[np.ndarray]:
        """A solver's error alone would buy a small gain, so it is asked again, for all the digits that it can give."""
        for solver in solvers_after(Solver()):
            run, w = self._solved(solver)
            if run.status.startswith("infeasible"):
                raise InputError(self._conflict())
            if run.status.startswith("unbounded") and self._falls_along(self._ridge_path(_STRONG_RIDGES)):
                raise InputError(_NO_MINIMUM.format("falls without bound"))
            if w is not None:
                self.runs[:] = [replace(run, model=w)]
                return [w, *filter(lambda x: x is not None, [self._solved(_TIGHT)[1]])]  # type: ignore[list-item]
        raise SolverError("No solver solved the supervised program. Rescale the data, or add a penalty.")

    def _best(self, solutions: list[np.ndarray]) -> Point:
        """Of feasible points near these, and of Newton steps from there, the one of least risk."""
        if not self.model.has_rules:
            return Point(solutions[-1], self.game.most_broken(solutions[-1], with_costs=False)[0])
        points = [point for w in solutions if (point := self.model.point_near(w, with_costs=False))]
        if not points:
            raise SolverError(
                "No point was found that provably meets the constraints. If several inequalities together force an "
                "equality, state that equality."
            )
        best = min(reversed(points), key=lambda point: self._risk(point.box).upper)
        for _ in range(0 if self.model.obstacle(with_costs=False) else _NEWTON_STEPS):
            polished = self.model.point_near(self.model.bundle(best.w, None, Clock()).polished(best.w), False)
            # So near the minimum, rounding hides whether the risk fell. It must not be seen to rise.
            if polished is None or not self._risk(polished.box).lower <= self._risk(best.box).upper:
                break
            best, step = polished, (polished.w - best.w) / self.model.statement.geometry.units
            if np.abs(step).max() < _PRECISION:
                break
        return best

    def _bounded(self, point: Point) -> Bound | None:
        if not self.model.has_rules or self.model.obstacle(with_costs=False):
            return None
        level = self._risk(point.box).upper
        with Clock(interruptible=False) as clock:
            return self.model.bundle(point.w, None, clock).bound(point.w, level, _PRECISION * (self._unit + abs(level)))

    def _shortest(self, point: Point, is_confined: bool) -> Point:
        """Where R may be flat, a vanishing ridge chooses among its minimisers, or shows that it has none."""
        path = self._ridge_path(_RIDGES)
        risk, least = self.game.float_risk, self.game.float_risk(point.w)
        rounding = _PRECISION * (self._unit + abs(least))
        if len(path) >= 3 and not is_confined and self.model.has_asymptote:
            # Near a minimiser the risk settles faster than the ridge shrinks, and along an asymptote more slowly.
            earlier, last = -np.diff([risk(w) for w in path[-3:]])
            if last > max(rounding, earlier * _RIDGES[1] / _RIDGES[0]) and self._falls_along(path):
                raise InputError(
                    _NO_MINIMUM.format("keeps falling as the weights grow, as on labeled rows that are separable")
                )
        # The larger the ridge, the more sharply a solver finds its minimiser.
        points = (self.model.point_near(w, with_costs=False) for w in path if self.model.has_rules)
        return next((each for each in points if each is not None and risk(each.w) <= least + rounding), point)

    def _ridge_path(self, ridges: tuple[float, ...]) -> list[np.ndarray]:
        return [w for w in map(self._ridged, ridges) if w is not None]

    def _falls_along(self, path: list[np.ndarray]) -> bool:
        """Whether R fell in the last step of the path, and stays below where it was on the ray that continues it."""
        if len(path) < 2:
            return False
        before, last = path[-2:]
        level = self.game.float_risk(before)
        for steps in (0.0, *_STEPS_ALONG):
            w = last + steps * (last - before)
            is_feasible = self.game.most_broken(w, with_costs=False)[0] <= _RAY_TOLERANCE * (1 + np.abs(w).max())
            if not (is_feasible and self.game.float_risk(w) < level):
                return False
        return True

    def _ridged(self, ridge: float) -> np.ndarray | None:
        w = self._solved(_TIGHT, ridge)[1]
        return self._solved(Solver(), ridge)[1] if w is None else w

    def _conflict(self) -> str:
        """The variables lose their attributes here, so that those can be left out and blamed like any constraint."""
        bare = Substitution({v.id: cp.Variable(v.shape, symmetric=is_symmetric(v)) for v in self.game.variables})
        limits = [(name, bare(each)) for name, each in self.game.limits(with_costs=False) if bare(each).is_dcp()]

        def contradicts(chosen: list[int]) -> bool:
            costs = Costs(cp.Constant(0.0), [], [], [limits[j][1] for j in chosen])
            return Solver().run(supervised_program(costs), "supervised").status.startswith("infeasible")

        if not contradicts(everything := list(range(len(limits)))):
            return "The solver found no weights that meet the constraints. If there are some, rescale the data."
        blamed = dict.fromkeys(limits[j][0] for j in sorted(least_conflict(contradicts, [], everything)))
        return f"No weights meet the constraints. The solver found this conflict: {'; '.join(blamed)}."
