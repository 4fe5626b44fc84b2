"""The supervised fit: its floats, where the true w_sup lies, and how far any weights are from min R."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from cvxssl.arithmetic.ties import NotRational
from cvxssl.errors import InputError
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.newton.shortest import shortest_minimiser
from cvxssl.linear.newton.supervised import some_minimiser
from cvxssl.linear.proofs.bounds import Evaluator
from cvxssl.linear.proofs.dependence import dependent_to_rounding
from cvxssl.linear.proofs.dual import dual_bound
from cvxssl.linear.proofs.exact import ExactFit, exact_supervised, is_within_reach
from cvxssl.linear.proofs.location import Location, enclose
from cvxssl.linear.proofs.responsibilities import valid_responsibilities
from cvxssl.linear.proofs.slopes import Dual
from cvxssl.linear.proofs.sublevel import confine
from cvxssl.linear.routes import rescue
from cvxssl.model.game import LinearGame
from cvxssl.programs.solvers import Run
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.solving.route import Route
from cvxssl.utils.clock import Clock, OutOfTime

#: A ridge below this part of the features' squares is lost in their rounding, and does not pin the floats down.
_LEAST_RIDGE = 1e-9
#: Up to so many rows × weights², the exact minimiser takes a fraction of a second.
_CHEAP = 2e5
#: With more weights, a box from R's curvature takes about as long as the exact minimiser.
_FEW_WEIGHTS = 128


def optional_steps(game: LinearGame) -> float:
    """How many steps in rationals are worth a few seconds."""
    return 10 + 2e5 / (game.layout.size + 10) ** 2


class Supervised:
    """R's minimiser, in floats and as exactly as it can be had. Each is computed once, when it is first needed.

    Every route and every solver must be judged against the same floats. So they always come from Newton's method,
    and the supervised program is solved only where that stalls.
    """

    def __init__(self, game: LinearGame, classes: Sequence[object]) -> None:
        self.whole = game
        self.game = game.supervised
        self._classes = classes
        self.dependent_columns = dependent_to_rounding(game)
        self.runs: list[Run] = []
        self.has_warned = False
        self._optimum: ExactFit | None = None
        self._dual: Dual | None = None
        self._is_strongly_convex = game.penalty.l2 > _LEAST_RIDGE * game.largest_feature**2 * game.weight.max()

    @cached_property
    def _in_floats(self) -> tuple[Candidate, bool]:
        """The fit as floats alone find it, and whether they settle it."""
        game = self.game
        with Clock(interruptible=False) as clock:
            candidate = some_minimiser(game, self._classes, clock, partial(rescue, Route(clock=clock, runs=self.runs)))
            shortest = shortest_minimiser(game, candidate, clock)
        if shortest is not None:
            return replace(candidate, w=shortest), False
        return candidate, candidate.converged and self._is_strongly_convex and not game.has_kinks

    @cached_property
    def candidate(self) -> Candidate:
        """The fit that is the baseline."""
        candidate, is_settled = self._in_floats
        if is_settled:
            return candidate
        with Clock(interruptible=False) as clock:
            return self._rounded_from_exact(candidate, clock)

    @property
    def approximate(self) -> Candidate:
        """The fit before it is rounded from the exact minimiser, which can take longer than the fit itself."""
        candidate, _ = self._in_floats
        return candidate if candidate.converged else self.candidate

    def _rounded_from_exact(self, candidate: Candidate, clock: Clock) -> Candidate:
        """Where it is cheap, the exact minimiser puts the floats right on the kinks, and settles ties for good."""
        game = self.game
        optimum = None
        if game.n_rows * game.layout.size**2 < _CHEAP:
            with suppress(OutOfTime), clock.allowance(optional_steps(game)):
                optimum = self._exact(candidate, clock)
        if optimum is None:
            return candidate
        return replace(candidate, w=game.layout.constraints.met_near(optimum.w.floats()), converged=True)

    @property
    def is_trusted(self) -> bool:
        """Whether the floats are surely near w_sup, so that a clear gain over them is one over w_sup too."""
        return self.candidate.converged and self._is_strongly_convex

    def _exact(self, guess: Candidate, clock: Clock) -> ExactFit | None:
        if self._optimum is None and is_within_reach(self.game) and not self.dependent_columns:
            with suppress(NotRational):
                self._optimum = exact_supervised(self.game, guess, clock)
        return self._optimum

    def location_of(self, model: np.ndarray | None, clock: Clock) -> Location | None:
        """Of exactly these floats or, for None, of the true w_sup."""
        if model is None:
            return self.location(clock)
        return Location.of_model(model)

    def cheap_box(self) -> Location | None:
        """A box around w_sup, where that spares finding it exactly."""
        game = self.game
        if self._optimum is not None or not is_within_reach(game) or game.has_kinks or not self.is_trusted:
            return None
        if game.layout.size > _FEW_WEIGHTS:
            return None
        return enclose(self.whole, self.candidate.w, self.candidate.constraint_multipliers(game))

    def location(self, clock: Clock) -> Location | None:
        """Where the true w_sup is proved to lie."""
        optimum = self._exact(self.candidate, clock)
        if optimum is not None:
            return Location.of_exact_fit(optimum, self.candidate.w)
        if self.dependent_columns:
            return None
        w = self.candidate.w
        by_curvature = enclose(self.whole, w, self.candidate.constraint_multipliers(self.game))
        # The curvature's box is as small as R's gradient, which on a kink is not small at all.
        if not self.game.penalty.l2 or (by_curvature is not None and not self.game.has_kinks):
            return by_curvature
        dual = self.dual(clock)
        by_penalty = confine(self.game, w, dual, self.excess(w, dual), clock)
        boxes = [box for box in (by_curvature, by_penalty) if box is not None]
        return min(boxes, key=lambda box: box.radius, default=None)

    @cached_property
    def dual_start(self) -> Candidate:
        """The fit or, where R has only an infimum, slopes of 0."""
        with suppress(InputError):
            return self.candidate
        candidate = Candidate.at(self.game, np.zeros(self.game.layout.size))
        candidate.slopes[:] = 0
        return candidate

    def dual(self, clock: Clock) -> Dual:
        """A lower bound on min R. One that the clock cut short is not kept."""
        if self._dual is not None:
            return self._dual
        q = valid_responsibilities(self.game, self.dual_start, None, clock)
        dual = dual_bound(self.game, q, self.dual_start, clock)
        if not clock.ran_out:
            self._dual = dual
        return dual

    def excess(self, w: np.ndarray, dual: Dual | None = None) -> float:
        """An upper bound on R(w) − min R."""
        with Clock(interruptible=False) as clock:
            dual = dual or self.dual(clock)
        risk = Evaluator(self.game, w).baseline_risk(Responsibilities.of_labeled(self.game.labelings))
        return max((risk - dual.bound).upper, 0.0)
