"""The problem that users state, and every question that they can ask of it."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from cvxssl.api.linear_model import LinearModel
from cvxssl.api.model_weights import Reading, read_model
from cvxssl.api.problem_data import Setup
from cvxssl.errors import InputError, warn
from cvxssl.expressions.frozen import Frozen
from cvxssl.expressions.loss import ExpressionLoss
from cvxssl.inputs import as_flag
from cvxssl.linear.engine import LinearAnswers
from cvxssl.model.game import LinearGame
from cvxssl.model.knowledge import Context, Fact, as_statements, facts_of
from cvxssl.model.penalties import Penalty
from cvxssl.solving.results import Audit, Membership, Solution
from cvxssl.tables.columns import Columns

#: An overflow ends as a wide bound, so NumPy's warning about it would tell the user nothing.
_quietly = np.errstate(all="ignore")


class Problem:
    """min_w max_q D(w, q): the model that is best under the worst labeling of the unlabeled rows.

        R(w)    = Σ_labeled weight_i·c_i,y_i(w) + Ω(coef)
        D(w, q) = R(w) − R(w0) + Σ_unlabeled weight_i·Σ_k q_ik·[c_ik(w) − c_ik(w0)]

    Parameters
    ----------
    X, y : the labeled rows and their labels. Arrays, data frames and sparse matrices are copied.
    X_unlabeled : the unlabeled rows
    loss : a name, a loss object or a function of the margins; None is quadratic, or logistic with thresholds
    penalty : ``L1(a)``, ``L2(a)``, a function from coef to a convex CVXPY scalar, their sum, or None
    constraints : a function from coef and the intercept, or the thresholds, to a list of convex CVXPY constraints
    fit_intercept : ignored by surrogates that have thresholds
    classes : the labels, in order; by default the sorted ones of ``y``. Of two, the second is +1.
    surrogate : a name, or ``CostSensitive(matrix)``; by default binary for two classes, else one_vs_rest
    knowledge : statements about the unlabeled rows' labels. The guarantee then holds only if they are true.
    baseline : w0; by default the supervised fit, else a LinearModel or a fitted linear scikit-learn estimator
    sample_weight, unlabeled_weight : a weight for each row, or one for all

    A ``q`` has the shape (U, K), with columns in the order of ``classes``; for two classes, (U,) is the
    responsibility of the second.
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
        constraints: Any = None,
        fit_intercept: bool = True,
        classes: Any = None,
        surrogate: Any = None,
        knowledge: Any = (),
        baseline: Any = None,
        sample_weight: Any = None,
        unlabeled_weight: Any = None,
        _row_numbers: np.ndarray | None = None,
    ) -> None:
        settings = _frozen(loss, penalty, constraints) | {"fit_intercept": fit_intercept, "surrogate": surrogate}
        own = {"y": y, "classes": classes, "sample_weight": sample_weight, "unlabeled_weight": unlabeled_weight}
        self._answers = _answers_for(Setup.of(X, X_unlabeled, **settings, **own))
        self._arguments: dict[str, Any] = settings | copy.deepcopy(own) | {"_row_numbers": _row_numbers}
        self._state(baseline, knowledge)

    def _state(self, baseline: Any, knowledge: Any) -> None:
        """All that depends on the baseline or the knowledge."""
        reading = None if baseline is None else self._read(baseline, "The baseline")
        kept = baseline if isinstance(baseline, LinearModel) else copy.deepcopy(baseline)  # It could be refitted.
        self._arguments = self._arguments | {"baseline": kept, "knowledge": as_statements(knowledge)}

        def facts(answers: Any) -> list[Fact]:
            game, rows = self._setup.game, self._arguments["_row_numbers"]
            context = Context(
                self.classes.tolist(), game.n_unlabeled, lambda: _predictions(answers), game.n_labeled, rows
            )
            return facts_of(self._arguments["knowledge"], context)

        self._answers = self._answers.restated(reading, facts)
        for doubt in self._answers.doubts:
            warn(doubt)

    def __getstate__(self) -> dict[str, Any]:
        """A function of q may not pickle, but the statement that it became does."""
        statements = [fact.statement for fact in self._answers.facts]
        return vars(self) | {"_arguments": self._arguments | {"knowledge": statements}}

    @_quietly
    def replace(self, **arguments: Any) -> "Problem":
        """A new problem with these arguments of the constructor changed."""
        known = [name for name in ("X", "X_unlabeled", *self._arguments) if not name.startswith("_")]
        if unknown := arguments.keys() - known:
            raise InputError(f"Problem has no argument {min(unknown)!r}. Choose from {', '.join(known)}.")
        if arguments.keys() <= {"baseline", "knowledge"}:  # The rows and their supervised fit serve again.
            problem, arguments = object.__new__(type(self)), self._arguments | arguments
            vars(problem).update(vars(self))
            problem._state(arguments["baseline"], arguments["knowledge"])
            return problem
        return type(self)(**self._setup.tables() | self._arguments | arguments)

    @property
    def _setup(self) -> Setup:
        return self._answers.setup

    @property
    def _claims(self) -> Any:
        """The answers, for questions about every labeling."""
        for atom, _ in self._setup.game.template.groups:
            atom.require_entrywise()
        return self._answers

    @property
    def _supplied(self) -> np.ndarray | None:
        return self._answers.instance.supplied

    @property
    def _game(self) -> LinearGame:
        """For what reads the loss and the penalty from it, and so must not get a model that has more."""
        if not self._setup.is_built_in:
            raise InputError("This needs a built-in loss or a PiecewiseLoss, L1 and L2 penalties, and no constraints.")
        return self._answers.instance.game

    def _annotate(self, columns: Columns, guessed_marker: Any = None) -> None:
        """Say how the features and labels came from a table, for reports and for the models that are returned."""
        self._answers.setup = replace(self._setup, columns=columns, guessed_marker=guessed_marker)

    def _require_certifiable(self) -> None:
        """Refuse now what ``certificate.save`` would refuse after the work."""
        self._answers.stated.require_small()

    def __repr__(self) -> str:
        return f"<Problem: {self._setup.setting()}>"

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of q's columns."""
        return self._setup.classes

    @property
    def fingerprint(self) -> str:
        """A SHA-256 of the data and the settings, which ``verify`` computes from a certificate too."""
        return self._answers.stated.fingerprint

    @_quietly
    def supervised(self) -> LinearModel:
        """w_sup = argmin R. Of several, the one of least ‖coef‖₂, then of least intercepts or thresholds.

        With a loss, a penalty or constraints of your own, it is some short one.
        """
        return self._setup.model(self._answers.supervised())

    @_quietly
    def risk(self, model: Any, q: Any = None) -> float:
        """R(model), the paper's Equation 1; with ``q``, Equation 2, which adds the unlabeled rows' expected cost."""
        return self._answers.risk(
            read_model(model, self._setup).w, None if q is None else self._answers.responsibilities(q)
        )

    @_quietly
    def difference(self, model: Any, q: Any) -> float:
        """D(model, q), in floats."""
        return self.risk(model, q) - self.risk(self._setup.model(self._baseline()), q)

    @_quietly
    def minimizer(self, q: Any) -> LinearModel:
        """argmin of Equation 2: the member of C that ``q`` gives."""
        return self._setup.model(self._answers.minimizer(self._answers.responsibilities(q)))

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
        prove: bool = True,
    ) -> Solution:
        """The safe model with the largest proven gain, or the baseline if there is none.

        Parameters
        ----------
        solver : any solver that CVXPY has installed; by default Clarabel. One that is named always runs.
        exact : also find the rational optimum, where there is one
        method : "direct" solves the program of ``to_cvxpy``, and Newton's method refines the answer. "newton" uses
            that method alone. "auto" is direct on small problems.
        time_limit : seconds for the whole call, after which the best model that is proved safe comes back. The
            lower bound may then be wide. Only the supervised fit is always finished.
        solver_params : settings for the solver, under its own names
        refine : with False, the solver's weights come back as they are if they have a proven gain
        verbose : let the solver print its log
        prove : with False, any CVXPY atom will do, and the answer is only an estimate. It saves no time for a
            built-in model.
        """
        options = {"solver": solver, "solver_params": solver_params, "refine": refine, "verbose": verbose}
        return self._claims.solve(exact, as_flag(prove, "prove"), method=method, time_limit=time_limit, **options)

    @_quietly
    def membership(self, model: Any = None, solver: str | None = None) -> Membership:
        """Is it in C? None asks about the true w_sup, and a model about exactly its floats.

        On small problems the LP of ``to_cvxpy("membership")`` is solved, unless a theorem decides. A named ``solver``
        always solves it.
        """
        return self._claims.membership(None if model is None else self._read(model), solver)

    @_quietly
    def audit(self, model: Any, responsibilities: Any = None) -> Audit:
        """Judge anybody's weights against the baseline, and their q if they have one."""
        return self._claims.audit(self._read(model), responsibilities)

    @_quietly
    def to_cvxpy(self, which: str = "pessimistic") -> Any:
        """The "pessimistic" or the "supervised" program, or the "membership" LP, as a new ``cvxpy.Problem``.

        It is in the user's units. Its ``var_dict`` has the keys "coef", "intercept", "thresholds" and "q", as they
        apply. The dual values of the constraint "label NAME" are that class's column of q. The LP is at the float
        baseline. What a solver returns for these is not proved: ``audit`` it.
        """
        from cvxssl.programs.costs import Weights

        return self._answers.to_cvxpy(which, Weights.variables(self._setup.game.layout).by_name)

    @_quietly
    def worst_case_expression(self, coef: Any, intercept: Any = None, thresholds: Any = None) -> tuple[Any, list[Any]]:
        """(expression, constraints) in the caller's own variables.

        Under the constraints, the least value of the expression is max_q D. So minimise it, or bound it from above.
        """
        import cvxpy as cp

        from cvxssl.programs.costs import Weights

        given = Weights.given(self._setup.game.layout, coef=coef, intercept=intercept, thresholds=thresholds)
        # Like the scores, coef gets a variable of its own, to keep the caller's matrices out of the penalty's atoms.
        own = given._replace(coef=cp.Variable(given.coef.shape, name="model_coef"))
        program = self._answers.to_cvxpy("pessimistic", own.by_name)
        return program.objective.expr, [*program.constraints, (own.coef == given.coef).set_label("coef")]

    def _baseline(self) -> np.ndarray:
        return self._answers.baseline()

    def _read(self, model: Any, name: str = "The model") -> Reading:
        """A model that claims are made about."""
        reading = read_model(model, self._setup, name)
        self._answers.require_admissible(reading.w, name)
        return reading


def _frozen(loss: Any, penalty: Any, constraints: Any) -> dict[str, Any]:
    """These arguments, with their functions held to the parameters' present values, also for ``replace``."""
    function = loss._function if isinstance(loss, ExpressionLoss) else loss
    if callable(function):
        loss = ExpressionLoss(Frozen.of(function))
    penalty = Penalty.of(penalty)
    return {
        "loss": loss,
        "penalty": replace(penalty, functions=tuple(map(Frozen.of, penalty.functions))),
        "constraints": Frozen.of(constraints) if callable(constraints) else constraints,
    }


def _answers_for(setup: Setup) -> Any:
    if setup.is_built_in:
        return LinearAnswers(setup)
    from cvxssl.expressions.engine import ConvexAnswers  # Only these need CVXPY from the start.
    from cvxssl.expressions.linear_models import expression_game

    return ConvexAnswers(setup, expression_game(setup.game, setup.constraints))


def _predictions(answers: Any) -> np.ndarray:
    """The baseline's, on the unlabeled rows."""
    reading, setup = answers.baseline_reading, answers.setup
    if reading is not None and not reading.follows_rule:
        raise InputError(
            "the baseline names no classes, and its own predict follows another rule than the problem's. Build it "
            "with the problem's classes= and surrogate="
        )
    if reading is not None and reading.predicted is not None:
        return reading.predicted[setup.game.n_labeled :]
    return answers.predictions(answers.baseline())
