"""The problem that users state, and every question that they can ask of it."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from cvxssl.api.base import StatedModel, admissible_weights, quietly
from cvxssl.api.linear_model import LinearModel
from cvxssl.api.model_weights import read_model
from cvxssl.api.problem_data import ProblemData
from cvxssl.api.proposals import proposed_labeling, unknowns_of
from cvxssl.api.safe_labels import SafeLabels, safe_labels
from cvxssl.errors import InputError, warn
from cvxssl.expressions.frozen import Frozen
from cvxssl.expressions.loss import ExpressionLoss, function_of
from cvxssl.linear.engine import LinearEngine
from cvxssl.linear.supervised import Supervised
from cvxssl.model.atoms import Expression
from cvxssl.model.facts import Context, Fact
from cvxssl.model.game import LinearGame
from cvxssl.model.knowledge import as_statements, facts_of
from cvxssl.model.losses import Loss
from cvxssl.model.penalties import Penalty
from cvxssl.model.plausibility import doubts
from cvxssl.model.surrogates import CostSensitive
from cvxssl.solving.engine import Engine
from cvxssl.solving.formulation import Formulation, ModelWeights
from cvxssl.solving.results import ExactSolution, Solution
from cvxssl.solving.route import Options
from cvxssl.solving.safe_version import safe_version
from cvxssl.solving.solve import solve
from cvxssl.tables.columns import Columns

#: A user's function of CVXPY expressions.
Function = Callable[..., Any]


class Problem(StatedModel[LinearModel]):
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

    Examples
    --------
    >>> problem = cvxssl.Problem([[1], [-1]], [1, -1], [[3], [-2]], penalty=cvxssl.L2(1))
    >>> problem.solve().improved
    True
    """

    @quietly
    def __init__(
        self,
        X: object,
        y: object,
        X_unlabeled: object = None,
        *,
        loss: str | Loss | Function | None = None,
        penalty: Penalty | Function | None = None,
        constraints: Function | None = None,
        fit_intercept: bool = True,
        classes: Iterable[object] | None = None,
        surrogate: str | CostSensitive | None = None,
        knowledge: object = (),
        baseline: object = None,
        sample_weight: ArrayLike | None = None,
        unlabeled_weight: ArrayLike | None = None,
    ) -> None:
        settings = _frozen(loss, penalty, constraints)
        settings |= {"fit_intercept": fit_intercept, "surrogate": surrogate}
        own: dict[str, Any] = {
            "y": y,
            "classes": classes,
            "sample_weight": sample_weight,
            "unlabeled_weight": unlabeled_weight,
        }
        self._data = ProblemData.of(X, X_unlabeled, **settings, **own)
        self._stated = Formulation(_engine_for(self._data), self._data)
        self._arguments: dict[str, Any] = settings | copy.deepcopy(own)
        self._state(baseline, knowledge)

    def _state(self, baseline: object, knowledge: object) -> None:
        """All that depends on the baseline or the knowledge."""
        supplied = None if baseline is None else admissible_weights(self, baseline, "The baseline")
        kept = baseline if isinstance(baseline, LinearModel) else copy.deepcopy(baseline)  # It could be refitted.
        self._knowledge_as_given = as_statements(knowledge)
        self._arguments = self._arguments | {"baseline": kept, "knowledge": self._knowledge_as_given}
        stated = self._stated.restated(supplied, self._facts)
        self._stated = replace(stated, notes=list(doubts(stated.facts, self._data.game)))
        # A function of q could read other values next time, so the statement that it became is kept.
        self._arguments["knowledge"] = [fact.statement for fact in stated.facts]
        for doubt in self._stated.notes:
            warn(doubt)

    def _facts(self, formulation: Formulation[LinearModel, Engine]) -> list[Fact]:
        def baseline_predictions() -> np.ndarray:
            if formulation.supplied is not None and not formulation.supplied.follows_rule:
                raise InputError(
                    "the baseline names no classes, and its own predict follows another rule than the problem's. "
                    "Build it with the problem's classes= and surrogate="
                )
            return formulation.baseline_predictions()

        game = self._data.game
        row_numbers = self._data.row_numbers
        context = Context(self.classes.tolist(), game.n_unlabeled, baseline_predictions, game.n_labeled, row_numbers)
        return facts_of(self._arguments["knowledge"], context)

    @property
    def _formulation(self) -> Formulation[LinearModel, Engine]:
        return self._stated

    def _for_claims(self) -> Formulation[LinearModel, Engine]:
        for atom, _ in self._data.game.row_costs.groups:
            atom.require_entrywise()
        return self._stated

    def _weights(self, model: object, name: str = "The model") -> ModelWeights:
        return read_model(model, self._data, name)

    def _cvxpy_variables(self) -> dict[str, Expression]:
        from cvxssl.programs.costs import WeightExpressions

        return WeightExpressions.variables(self._data.game.layout).by_name

    def __getstate__(self) -> dict[str, Any]:
        """A function of q may not pickle."""
        return vars(self) | {"_knowledge_as_given": self._arguments["knowledge"]}

    def __repr__(self) -> str:
        return f"<Problem: {self._data.setting()}>"

    @quietly
    def replace(self, **arguments: Any) -> Self:
        """A new problem with these arguments of the constructor changed."""
        known = ["X", "X_unlabeled", *self._arguments]
        unknown = arguments.keys() - known
        if unknown:
            raise InputError(f"Problem has no argument {min(unknown)!r}. Choose from {', '.join(known)}.")
        merged = self._arguments | arguments
        if "knowledge" not in arguments and arguments.keys() & {"X_unlabeled", "y", "classes"}:
            merged["knowledge"] = self._knowledge_as_given  # A function is called again for another q.
        if arguments.keys() <= {"baseline", "knowledge"}:  # The rows and their supervised fit serve again.
            problem = object.__new__(type(self))
            vars(problem).update(vars(self))
            problem._state(merged["baseline"], merged["knowledge"])
        else:
            problem = type(self)(**self._data.tables() | merged)
        if "knowledge" not in arguments:
            problem._knowledge_as_given = self._knowledge_as_given
        return problem

    @quietly
    def solve(
        self,
        *,
        solver: str | None = None,
        exact: bool = False,
        method: str = "auto",
        time_limit: float | None = None,
        solver_params: Mapping[str, object] | None = None,
        refine: bool = True,
        verbose: bool = False,
        prove: bool = True,
    ) -> Solution[LinearModel, ExactSolution]:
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
        options = Options(solver, exact, method, time_limit, solver_params, refine, verbose, prove)
        return solve(self._for_claims(), options)

    @quietly
    def safe_labels(self) -> SafeLabels:
        """A class for each unlabeled row, proved to make fewer mistakes than the baseline; or else the baseline's.

        That takes knowledge, such as a ``ClassTable``. Each row counts once, whatever its weight.
        """
        return safe_labels(self._stated)

    @quietly
    def safe_version(self, proposal: object, keep: float = 0.1) -> Solution[LinearModel, ExactSolution]:
        """The best model for the proposal's labels among those that keep a part of the gain that ``solve`` proves.

        Parameters
        ----------
        proposal : a fitted classifier; or for the unlabeled rows, labels (U,) or probabilities (U, K)
        keep : that part, above 0 and below 1. Where no gain is proved, the baseline comes back.
        """
        return safe_version(self._for_claims(), proposed_labeling(proposal, self._data), keep, unknowns_of(self._data))

    @quietly
    def worst_case_expression(self, coef: Any, intercept: Any = None, thresholds: Any = None) -> tuple[Any, list[Any]]:
        """(expression, constraints) in the caller's own variables.

        Under the constraints, the least value of the expression is max_q D. So minimise it, or bound it from above.
        """
        import cvxpy as cp

        from cvxssl.programs.costs import WeightExpressions

        given = WeightExpressions.given(self._data.game.layout, coef=coef, intercept=intercept, thresholds=thresholds)
        # Like the scores, coef gets a variable of its own, to keep the caller's matrices out of the penalty's atoms.
        own = given._replace(coef=cp.Variable(given.coef.shape, name="model_coef"))
        program = self._stated.engine.to_cvxpy("pessimistic", own.by_name)
        return program.objective.expr, [*program.constraints, (own.coef == given.coef).set_label("coef")]


def data_of(problem: Problem) -> ProblemData:
    """Its rows and settings, for the package's own tools."""
    return problem._data


def built_in_game(problem: Problem) -> LinearGame:
    """For what reads the loss and the penalty from the game, and so must not get a model that has more."""
    engine = problem._stated.engine
    if not isinstance(engine, LinearEngine):
        raise InputError("This needs a built-in loss or a PiecewiseLoss, L1 and L2 penalties, and no constraints.")
    return engine.game


def annotate(
    problem: Problem, columns: Columns, guessed_marker: object = None, row_numbers: np.ndarray | None = None
) -> None:
    """Say how the features and labels came from a table, for reports and for the models that are returned.

    Knowledge that ``replace`` then adds calls the unlabeled rows by their ``row_numbers`` in that table.
    """
    problem._data = replace(problem._data, columns=columns, guessed_marker=guessed_marker, row_numbers=row_numbers)
    engine = problem._stated.engine
    if isinstance(engine, LinearEngine):
        engine = replace(engine, columns=columns)
    problem._stated = replace(problem._stated, engine=engine, names=problem._data)


def _frozen(loss: Any, penalty: Any, constraints: Any) -> dict[str, Any]:
    """These arguments, with their functions held to the parameters' present values, also for ``replace``."""
    function = function_of(loss) if isinstance(loss, ExpressionLoss) else loss
    if callable(function):
        loss = ExpressionLoss(Frozen.of(function))
    penalty = Penalty.of(penalty)
    return {
        "loss": loss,
        "penalty": replace(penalty, functions=tuple(map(Frozen.of, penalty.functions))),
        "constraints": Frozen.of(constraints) if callable(constraints) else constraints,
    }


def _engine_for(data: ProblemData) -> Engine:
    classes = data.classes.tolist()
    if data.is_built_in:
        return LinearEngine(
            labelings=data.game.labelings,
            supervised_fit=Supervised(data.game, classes),
            classes=classes,
            loss=data.loss,
            surrogate=data.surrogate,
            columns=data.columns,
        )
    from cvxssl.expressions.engine import ExpressionEngine  # Only these need CVXPY from the start.
    from cvxssl.expressions.linear_models import expression_game

    return ExpressionEngine.of(expression_game(data.game, data.constraints), classes)
