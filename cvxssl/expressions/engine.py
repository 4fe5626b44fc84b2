"""The engine of any convex model, whose proofs come from the graph of its expressions."""

from dataclasses import dataclass, replace
from functools import cached_property

import cvxpy as cp
import numpy as np

from cvxssl.errors import InputError
from cvxssl.expressions import attempt, audit, notes
from cvxssl.expressions.certificate import ExpressionCertificateProblem
from cvxssl.expressions.decision import decision, undecided
from cvxssl.expressions.exact.point import past_limits
from cvxssl.expressions.game import ExpressionGame
from cvxssl.expressions.graph.rules import NoRule
from cvxssl.expressions.model import ConvexModel
from cvxssl.expressions.oracle import ExpressionOracle
from cvxssl.expressions.pessimistic import PessimisticGame
from cvxssl.expressions.supervised import SupervisedFit
from cvxssl.expressions.supervised_program import SupervisedProgram
from cvxssl.model.atoms import Expression
from cvxssl.model.labelings import Labelings
from cvxssl.programs.pessimistic import supervised_program
from cvxssl.programs.solvers import Run
from cvxssl.solving.engine import Attempt, Engine
from cvxssl.solving.findings import Decision, Document, Fit, WorstCase
from cvxssl.solving.route import Options, Route
from cvxssl.utils.clock import Clock, OutOfTime


@dataclass(frozen=True, eq=False, kw_only=True)
class ExpressionEngine(Engine):
    """``supervised_fit`` holds the model, and serves every knowledge and baseline. ``classes`` names the costs."""

    supervised_fit: SupervisedFit
    classes: list[object]

    @classmethod
    def of(cls, game: ExpressionGame, classes: list[object]) -> "ExpressionEngine":
        labelings = Labelings.free(game.n_rows, len(classes))
        return cls(labelings=labelings, supervised_fit=_fit_of(game), classes=classes)

    @property
    def model(self) -> ConvexModel:
        return self.supervised_fit.model

    @cached_property
    def pessimistic(self) -> PessimisticGame:
        """The game against the baseline."""
        return self._against(self.supplied)

    def _against(self, w: np.ndarray | None) -> PessimisticGame:
        """None stands for the supervised fit. That knows nothing of the costs, and may lie outside their domains."""
        if w is None:
            w = self.supervised()
            self.require_admissible(w, "The baseline, which is the supervised fit,")
        return PessimisticGame(self.model, self.labelings, self.feasible, w)

    def route(self, options: Options) -> Route:
        if options.method == "newton":
            raise InputError(
                "The method 'newton' needs a built-in loss or a PiecewiseLoss, L1 and L2 penalties, and no constraints "
                "of your own. Leave it out, and CVXPY solves the program."
            )
        route = Route.chosen(options, program_size=0)
        if route.exact and not (route.refine and route.prove):
            raise InputError(
                "Exact mode returns the exact optimum with its proof, so it takes no refine=False or prove=False."
            )
        try:
            with route.clock:
                stated = self.model.convert(route.clock.extended())
        except OutOfTime:
            return route
        except NoRule:  # It is refused before any work.
            if route.prove:
                raise
            return route
        limit = past_limits(stated) if route.exact else None
        if limit:
            raise InputError(
                f"The model is too large for exact mode: it has {limit}. Without it, bounds are proved too."
            )
        return route

    def baseline(self) -> np.ndarray:
        return self.pessimistic.baseline

    def prepare(self, route: Route) -> None:
        if self.supplied is None and not route.clock.ran_out:
            self.supervised_fit.run_solver()

    def prepare_oracle(self, route: Route) -> None:
        if not route.clock.ran_out:
            self.supervised_fit.run_solver()

    def attempt(self, route: Route) -> Attempt:
        if route.clock.ran_out:  # while the expressions were converted
            assert self.supplied is None  # The check of a supplied baseline has converted them.
            return attempt.Unconverted(self.supervised_fit.program, self.labelings, route)
        is_own = self.supplied is None
        engine = self._in_time(route) if is_own else self
        if route.prove:
            return attempt.ExpressionAttempt(engine.pessimistic, engine.supervised_fit, route, is_own=is_own)
        return attempt.Estimate(engine.pessimistic, route)

    def decide(self, w: np.ndarray | None, route: Route) -> Decision:
        if route.clock.ran_out:  # while the expressions were converted
            game = PessimisticGame(self.model, self.labelings, self.feasible, np.zeros(self.model.game.layout.size))
            return undecided(game, self.supervised_fit)
        is_own = w is None
        engine = self._in_time(route) if is_own else self
        return decision(engine._against(w), engine.supervised_fit, route, is_own=is_own)

    def _in_time(self, route: Route) -> "ExpressionEngine":
        """With as good a supervised fit as the time limit allows. An unrefined one serves this call alone."""
        fit = self.supervised_fit.within(route.clock)
        if fit is self.supervised_fit:
            return self
        route.notes.append(notes.BASELINE_NOT_REFINED)
        return replace(self, supervised_fit=fit)

    def worst_case(self, w: np.ndarray) -> WorstCase:
        return audit.worst_case(self.pessimistic, self.supervised_fit if self.supplied is None else None, w)

    def best_case(self, q: np.ndarray) -> float:
        return audit.best_case(self.pessimistic, q)

    def value_bound(self, fit: Fit) -> float:
        return audit.value_bound(self.pessimistic, fit)

    @property
    def supervised_runs(self) -> list[Run]:
        return self.supervised_fit.program.runs

    def supervised(self) -> np.ndarray:
        self.supervised_fit.require_shortest()
        return self.supervised_fit.w

    def supervised_excess(self, w: np.ndarray) -> float:
        with Clock(interruptible=False) as clock:
            return self.supervised_fit.excess(w, clock)

    def is_supervised_fit(self, w: np.ndarray) -> bool:
        self.supervised_fit.require_shortest()
        return self.supervised_fit.is_near(w)

    def require_admissible(self, w: np.ndarray, name: str) -> None:
        self.model.violation(w, name)

    def risk(self, w: np.ndarray, q: np.ndarray | None = None) -> float:
        game = self.model.game if q is None else self.model.game.labeled_as(q)
        return game.float_risk(w)

    def costs(self, w: np.ndarray) -> np.ndarray:
        return self.model.game.float_costs(w)

    def minimizer(self, q: np.ndarray) -> np.ndarray:
        return _fit_of(self.model.game.labeled_as(q)).w

    def to_cvxpy(self, which: str, variables: dict[str, Expression]) -> cp.Problem:
        game = self.model.game
        if which == "pessimistic":
            return self.pessimistic.program(game.with_variables(game.pessimistic, variables), self.classes).problem
        if which == "supervised":
            return supervised_program(game.with_variables(game.supervised, variables))
        return ExpressionOracle(self.pessimistic, None, Route()).lp().problem

    def certificate_problem(self, knowledge: list[Document]) -> ExpressionCertificateProblem:
        return ExpressionCertificateProblem(
            labelings=self.labelings,
            feasible=self.feasible,
            supplied=self.supplied,
            model=self.model,
            settings={"classes": [str(label) for label in self.classes], "knowledge": knowledge},
        )


def _fit_of(game: ExpressionGame) -> SupervisedFit:
    return SupervisedFit(SupervisedProgram(ConvexModel(game)))
