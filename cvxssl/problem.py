"""The problem that users state, and every question that they can ask of it."""

import copy
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.arithmetic.rational import Exact, fraction, objects
from cvxssl.certify.certificate import Certificate, FitProof, StatedProblem
from cvxssl.certify.exact import past_limits
from cvxssl.certify.oracle import Direction
from cvxssl.errors import InputError, SolverError
from cvxssl.linear_model import LinearModel
from cvxssl.model.game import LinearGame
from cvxssl.model.knowledge import Context, as_statements, facts_of
from cvxssl.model.losses import UNPROVABLE, ExpressionLoss
from cvxssl.model_reading import Reading, read_model
from cvxssl.problem_setup import Setup
from cvxssl.programs.solvers import Run
from cvxssl.results import Audit, ExactModel, ExactSolution, Membership, Solution
from cvxssl.tables.columns import Columns
from cvxssl.tables.terms import warn
from cvxssl.workflow import audit, oracle, reports
from cvxssl.workflow.fit import fit
from cvxssl.workflow.instance import Instance, with_knowledge
from cvxssl.workflow.routes import Route, size_of
from cvxssl.workflow.supervised import Supervised

#: An overflow ends as a wide bound, so NumPy's warning about it would tell the user nothing.
_quietly = np.errstate(all="ignore")
#: A solver's q may break the knowledge by this part of a statement's size, and is then repaired.
_KNOWLEDGE_TOLERANCE = 1e-6


class Problem:
    """min_w max_q D(w, q): the model that is best under the worst labeling of the unlabeled rows.

        R(w)    = Σ_labeled weight_i·c_i,y_i(w) + Ω(coef)
        D(w, q) = R(w) − R(w0) + Σ_unlabeled weight_i·Σ_k q_ik·[c_ik(w) − c_ik(w0)]

    Parameters
    ----------
    X, y : the labeled rows and their labels. Arrays, data frames and sparse matrices are copied.
    X_unlabeled : the unlabeled rows
    loss : a name or a loss object; None is quadratic, where the surrogate takes a loss
    penalty : ``L1(a)``, ``L2(a)``, their sum, or None
    fit_intercept : ignored by surrogates that have thresholds
    classes : the labels, in order; by default the sorted ones of ``y``. Of two, the second is +1.
    surrogate : a name, or ``CostSensitive(matrix)``; by default binary for two classes, else one_vs_rest
    knowledge : statements about the unlabeled rows' labels. The guarantee then holds only if they are true.
    baseline : w0; by default the supervised fit, else a LinearModel or a fitted linear scikit-learn estimator
    sample_weight, unlabeled_weight : a weight for each row, or one for all

    A ``q`` has the shape (U, K), with columns in the order of ``classes``; for two classes, (U,) is the
    share of the second.
    """

    @_quietly
    def __init__(
        self,
        X: Any,
        y: Any,
        X_unlabeled: Any = None,
        *,
        loss: Any = None,
        penalty: Any = None,
        fit_intercept: bool = True,
        classes: Any = None,
        surrogate: Any = None,
        knowledge: Any = (),
        baseline: Any = None,
        sample_weight: Any = None,
        unlabeled_weight: Any = None,
        _row_numbers: np.ndarray | None = None,
    ) -> None:
        settings = {"loss": loss, "penalty": penalty, "fit_intercept": fit_intercept, "surrogate": surrogate}
        own = {"y": y, "classes": classes, "sample_weight": sample_weight, "unlabeled_weight": unlabeled_weight}
        self._setup = Setup.of(X, X_unlabeled, **settings, **own)
        self._arguments: dict[str, Any] = settings | copy.deepcopy(own) | {"_row_numbers": _row_numbers}
        self._supervised = Supervised(self._setup.game, self.classes.tolist())
        self._has_warned = False
        self._state(baseline, knowledge)

    def _state(self, baseline: Any, knowledge: Any) -> None:
        """All that depends on the baseline or the knowledge."""
        self._baseline_reading = None if baseline is None else self._read(baseline, "The baseline")
        self._supplied = None if self._baseline_reading is None else self._baseline_reading.w
        kept = (
            baseline if isinstance(baseline, LinearModel) else copy.deepcopy(baseline)
        )  # an estimator can be refitted
        self._arguments = self._arguments | {"baseline": kept, "knowledge": as_statements(knowledge)}
        game, rows = self._setup.game, self._arguments["_row_numbers"]
        context = Context(self.classes.tolist(), game.n_unlabeled, self._baseline_predictions, game.n_labeled, rows)
        self._facts = facts_of(self._arguments["knowledge"], context)
        game, feasible = with_knowledge(game, self._facts)
        self._instance = Instance(game, self._supervised, self._supplied, feasible)
        self._stated = StatedProblem(game, self._setup.settings(self._facts), self._supplied, feasible)
        self._bounds: tuple[float, float] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A function of q may not pickle, but the statement that it became does."""
        return vars(self) | {"_arguments": self._arguments | {"knowledge": [fact.statement for fact in self._facts]}}

    @_quietly
    def replace(self, **arguments: Any) -> "Problem":
        """A new problem with these arguments of the constructor changed."""
        known = [name for name in ("X", "X_unlabeled", *self._arguments) if not name.startswith("_")]
        for name in arguments.keys() - known:
            raise InputError(f"Problem has no argument {name!r}. Choose from {', '.join(known)}.")
        if arguments.keys() <= {"baseline", "knowledge"}:  # The rows and their supervised fit serve again.
            problem, arguments = object.__new__(type(self)), self._arguments | arguments
            vars(problem).update(vars(self))
            problem._state(arguments["baseline"], arguments["knowledge"])
            return problem
        return type(self)(**self._setup.tables() | self._arguments | arguments)

    @property
    def _game(self) -> LinearGame:
        return self._instance.game

    def _annotate(self, columns: Columns, guessed_marker: Any = None) -> None:
        """Say how the features and labels came from a table, for reports and for the models that are returned."""
        self._setup = replace(self._setup, columns=columns, guessed_marker=guessed_marker)

    def _require_certifiable(self) -> None:
        """Refuse now what ``certificate.save`` would refuse after the work."""
        self._stated.require_small()

    def __repr__(self) -> str:
        return f"<Problem: {self._setup.setting()}>"

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of q's columns."""
        return self._setup.classes

    @property
    def fingerprint(self) -> str:
        """A SHA-256 of the data and the settings, which ``verify`` computes from a certificate too."""
        return self._stated.fingerprint

    @_quietly
    def supervised(self) -> LinearModel:
        """w_sup = argmin R. Of several, the one of least ‖coef‖₂, then of least intercepts or thresholds."""
        return self._setup.model(self._supervised_weights())

    @_quietly
    def risk(self, model: Any, q: Any = None) -> float:
        """R(model), the paper's Equation 1; with ``q``, Equation 2, which adds the unlabeled rows' expected cost."""
        game = self._game.supervised if q is None else self._game.labeled_as(self._setup.responsibilities(q))
        return game.float_risk(read_model(model, self._setup).w)

    @_quietly
    def difference(self, model: Any, q: Any) -> float:
        """D(model, q), in floats."""
        return self.risk(model, q) - self.risk(self._setup.model(self._baseline()), q)

    @_quietly
    def minimizer(self, q: Any) -> LinearModel:
        """argmin of Equation 2: the member of C that ``q`` gives."""
        self._require_provable()
        game = self._game.labeled_as(self._setup.responsibilities(q))
        return self._setup.model(Supervised(game, self.classes.tolist()).candidate.w)

    @_quietly
    def solve(
        self,
        *,
        solver: str | None = None,
        exact: bool = False,
        method: str = "auto",
        time_limit: float | None = None,
        solver_params: dict[str, Any] | None = None,
        refine: bool = True,
        verbose: bool = False,
    ) -> Solution:
        """The safe model with the largest proven gain, or the baseline if there is none.

        Parameters
        ----------
        solver : any solver that CVXPY has installed; by default Clarabel. One that is named always runs.
        exact : also find the rational optimum, where there is one
        method : "direct" solves the program of ``to_cvxpy``, and Newton's method refines the answer. "newton" uses
            that method alone. "auto" is direct on small problems.
        time_limit : seconds, after which the best model that is proved safe comes back. The supervised fit and
            the bounds are always finished.
        solver_params : settings for the solver, under its own names
        refine : with False, the solver's weights come back as they are if they have a proven gain
        verbose : let the solver print its log
        """
        self._require_provable()
        route = Route.chosen(size_of(self._game), method, solver, solver_params, refine, verbose, time_limit)
        if exact:
            self._require_exact_mode(route)
        self._baseline()
        with route.clock:
            proof, status, reason = fit(self._instance, route, exact)
        notes, rational = list(route.notes), self._exact_solution(proof)
        if self._supervised.dependent_columns:
            notes.append(f"{self._dependence()} The fit leaves that direction out, so the lower bound may be wide.")
        if rational is not None:
            notes.append(reports.exact_note(rational.value))
        elif exact and not route.clock.ran_out:
            notes.append(reports.NOT_RATIONAL)
            warn(reports.NOT_RATIONAL)
        runs, lines = self._runs(route)
        bounds, baseline = (proof.upper, proof.lower), self._setup.model(proof.baseline)
        return Solution(
            self._setup.model(proof.model) if status == "improved" else baseline,
            baseline,
            *bounds,
            proof.upper - proof.lower,
            status,
            self._game.by_label(proof.dual.q.floats),
            proof.supervised_excess,
            rational,
            Certificate(self._stated, proof),
            route.method,
            runs,
            _report=self._reporter.solution(status, *bounds, proof.supervised_excess, reason, [*lines, *notes]),
        )

    @_quietly
    def membership(self, model: Any = None, solver: str | None = None) -> Membership:
        """Is it in C? None asks about the true w_sup, and a model about exactly its floats.

        On small problems the LP of ``to_cvxpy("membership")`` is solved, unless a theorem decides. A named ``solver``
        always solves it.
        """
        self._require_provable()
        route = Route.chosen(size_of(self._game), solver=solver)
        if model is None:
            self._require_independent_columns("The oracle")
        reading = None if model is None else self._read(model)
        with route.clock:
            proof, q = oracle.membership(self._instance, None if reading is None else reading.w, route)
        verdict, direction = proof.verdict, None
        if isinstance(verdict.proof, Direction):
            step = verdict.proof.step
            direction = self._setup.model(step.floats() if isinstance(step, Exact) else step)
        reason, (runs, lines) = oracle.reason(self._instance, verdict, model is not None), self._runs(route)
        notes, is_located = lines + (reading.notes if reading else []), proof.gain_baseline is None
        report = self._reporter.membership(
            verdict.is_member, model is not None, reason, proof.gain_bound, is_located, notes
        )
        witness, certificate = self._game.by_label(q) if verdict.is_member else None, Certificate(self._stated, proof)
        return Membership(
            verdict.is_member, witness, direction, proof.gain_bound, reason, certificate, runs, _report=report
        )

    @_quietly
    def audit(self, model: Any, responsibilities: Any = None) -> Audit:
        """Judge anybody's weights against the baseline, and their q if they have one."""
        self._require_provable()
        reading, knowledge = self._read(model), self._game.knowledge
        q = None if responsibilities is None else self._setup.responsibilities(responsibilities)
        if (
            q is not None
            and (knowledge.G @ q.ravel() - knowledge.h > _KNOWLEDGE_TOLERANCE * abs(knowledge.G).sum(1)).any()
        ):
            raise InputError("The responsibilities do not meet the stated knowledge.")
        if self._bounds is None:
            solution = self.solve(method="newton")
            self._bounds = solution.lower, solution.upper
        errors = [
            each.score_error for each in (reading, self._baseline_reading) if each and each.score_error is not None
        ]
        (lower, upper), judged, adversary = (
            self._bounds,
            audit.judge(self._instance, reading.w, max(errors, default=None)),
            None,
        )
        if q is not None:
            reached = audit.value_of(self._instance, q)
            lower, adversary = max(lower, reached), audit.difference_up(min(upper, judged.worst_case), reached)
        worst, notes = judged.responsibilities, reading.notes + judged.notes
        labels = self.classes[worst.argmax(1)] if (worst.max(1) == 1).all() else None
        numbers = audit.difference_up(judged.worst_case, lower), self._supervised.excess(reading.w), adversary
        report = self._reporter.audit(judged.is_safe, judged.worst_case, *numbers, judged.is_baseline, notes)
        return Audit(judged.worst_case, judged.is_safe, worst, labels, *numbers, _report=report)

    @_quietly
    def to_cvxpy(self, which: str = "pessimistic") -> Any:
        """The "pessimistic" or the "supervised" program, or the "membership" LP, as a new ``cvxpy.Problem``.

        It is in the user's units. Its ``var_dict`` has the keys "coef", "intercept", "thresholds" and "q", as they
        apply. The dual values of the constraint "label NAME" are that class's column of q. The LP is at the float
        baseline. What a solver returns for these is not proved: ``audit`` it.
        """
        from cvxssl.programs import costs, membership, pessimistic

        game, weights = self._game, costs.Weights.variables(self._game.layout)
        if which == "pessimistic":
            return costs.pessimistic_program(game, weights, self._baseline(), self.classes.tolist()).problem
        if which == "supervised":
            return pessimistic.supervised_program(costs.linear_costs(game.supervised, weights))
        if which == "membership":
            self._require_provable()
            return membership.membership_lp(game, self._baseline()).problem
        raise InputError(f"Unknown program {which!r}. Choose 'pessimistic', 'supervised' or 'membership'.")

    @_quietly
    def worst_case_expression(self, coef: Any, intercept: Any = None, thresholds: Any = None) -> tuple[Any, list[Any]]:
        """(expression, constraints) in the caller's own variables.

        Under the constraints, the least value of the expression is max_q D. So minimise it, or bound it from above.
        """
        import cvxpy as cp

        from cvxssl.programs.costs import Weights, pessimistic_program

        given = Weights.given(self._game.layout, coef=coef, intercept=intercept, thresholds=thresholds)
        # Like the scores, coef gets a variable of its own, to keep the caller's matrices out of the penalty's atoms.
        own = given._replace(coef=cp.Variable(given.coef.shape, name="model_coef"))
        program = pessimistic_program(self._game, own, self._baseline(), self.classes.tolist()).problem
        return program.objective.expr, [*program.constraints, (own.coef == given.coef).set_label("coef")]

    def _baseline(self) -> np.ndarray:
        return self._supervised_weights() if self._supplied is None else self._supplied

    def _read(self, model: Any, name: str = "The model") -> Reading:
        """A model that claims are made about."""
        reading = read_model(model, self._setup, name)
        self._setup.require_admissible(reading.w, name)
        return reading

    def _baseline_predictions(self) -> np.ndarray:
        reading = self._baseline_reading
        if reading is not None and not reading.follows_rule:
            raise InputError(
                "the baseline names no classes, and its own predict follows another rule than the problem's. Build it "
                "with the problem's classes= and surrogate="
            )
        if reading is not None and reading.predicted is not None:
            return reading.predicted[self._setup.game.n_labeled :]
        model = self._setup.model(self._baseline())
        return model._positions(model._scores(self._setup.game.unlabeled.X))

    def _supervised_weights(self) -> np.ndarray:
        if isinstance(self._setup.loss, ExpressionLoss):
            return self._unproved_minimiser
        if self._supervised.dependent_columns and not self._has_warned:
            self._has_warned = True
            consequence = "The fit leaves that direction out. It is still proved safe, but its lower bound may be wide."
            warn(f"{self._dependence()} {consequence} A penalty such as L2(1) or --alpha 1 avoids this.")
        return self._supervised.candidate.w

    @cached_property
    def _unproved_minimiser(self) -> np.ndarray:
        route = Route()
        if (found := route.direct(self._setup.game.supervised, np.zeros(self._setup.game.layout.size))) is None:
            raise SolverError(f"The supervised program is {route.runs[0].status}. Add a penalty, or pass a baseline.")
        return found.w

    def _dependence(self) -> str:
        names = ", ".join(map(self._setup.columns.name, self._supervised.dependent_columns))
        return f"The columns {names} are linearly dependent to rounding, but not exactly."

    def _require_independent_columns(self, who: str) -> None:
        if self._supervised.dependent_columns:
            raise InputError(
                f"{self._dependence()} {who} would fit that rounding, with huge coefficients. "
                "Add a penalty such as L2(1) or --alpha 1, or leave one of these columns out."
            )

    def _require_exact_mode(self, route: Route) -> None:
        if not route.refine:
            raise InputError("Exact mode returns the exact optimum, so it cannot keep the solver's weights unrefined.")
        if self._game.template.is_rational and (excess := past_limits(self._game, with_knowledge=True)):
            raise InputError(
                f"The problem is too large for exact mode: it has {excess}. Without it, bounds are proved too."
            )
        self._require_independent_columns("Exact mode")

    def _require_provable(self) -> None:
        if isinstance(self._setup.loss, ExpressionLoss):
            raise InputError(UNPROVABLE)

    @property
    def _reporter(self) -> reports.Reporter:
        game, reading = self._game, self._baseline_reading
        setting, facts = f"{self._setup.setting()}\n{self._setup.labels()}", [fact.words for fact in self._facts]
        traits = game.n_unlabeled, bool(game.penalty), game.template.is_balanced
        return reports.Reporter(*traits, setting, facts, reading is not None, reading.notes if reading else [])

    def _runs(self, route: Route) -> tuple[list[Run], list[str]]:
        """The solvers' records with their weights as models, and their lines in a report."""
        runs = self._supervised.runs + route.runs
        lines = [reports.run_line(run, route.is_asked_for) for run in runs] + [reports.AS_THEY_ARE] * (not route.refine)
        return [run if run.model is None else replace(run, model=self._setup.model(run.model)) for run in runs], lines

    def _exact_solution(self, proof: FitProof) -> ExactSolution | None:
        if proof.exact is None or proof.exact_baseline is None:
            return None
        q = proof.exact.proof.q.by_label(self._game)
        return ExactSolution(
            *self._fractions(proof.exact.x[: self._game.layout.size]),
            fraction(proof.exact.value),
            ExactModel(*self._fractions(proof.exact_baseline.point)),
            objects((fraction(entry) for row in q for entry in row), (len(q), len(self.classes))),
        )

    def _fractions(self, w: Any) -> tuple[Any, Any, Any]:
        coef, intercept, thresholds = self._setup.shaped(objects(map(fraction, w.rationals())))
        return coef, intercept + Fraction(0), thresholds
