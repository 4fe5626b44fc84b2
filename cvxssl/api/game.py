"""The game of any convex model that a user writes in CVXPY."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from cvxssl.api.base import StatedModel, quietly
from cvxssl.errors import InputError
from cvxssl.expressions import dcp
from cvxssl.expressions.engine import ExpressionEngine
from cvxssl.expressions.game import ExpressionGame, with_domains
from cvxssl.expressions.substitution import Substitution
from cvxssl.expressions.variables import Variables
from cvxssl.model.atoms import Expression
from cvxssl.model.facts import Context, Fact
from cvxssl.model.knowledge import as_statements, facts_of
from cvxssl.programs.pessimistic import Costs
from cvxssl.solving.engine import Engine
from cvxssl.solving.findings import ExactOptimum
from cvxssl.solving.formulation import Formulation, ModelWeights, Names
from cvxssl.solving.reports import Reporter
from cvxssl.solving.results import ExactGameSolution, Solution
from cvxssl.solving.route import Options
from cvxssl.solving.solve import solve
from cvxssl.tables.inputs import encode_labels
from cvxssl.utils.matrices import dense

#: A game's model: an array for the name of each variable.
Values = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class _GameNames(Names[Values]):
    n_rows: int
    labels: np.ndarray
    layout: Variables

    @property
    def classes(self) -> np.ndarray:
        return self.labels

    def setting(self) -> str:
        names = textwrap.shorten(", ".join(self.layout.places), 60, placeholder=" ...")
        return f"in {names} ({self.layout.size:,} scalars); {self.n_rows:,} unlabeled rows"

    def reporter(self) -> Reporter:
        heading = f"A game {self.setting()}\nClasses: {', '.join(map(repr, self.classes.tolist()))}"
        return Reporter(heading, self.n_rows, self.n_rows)

    def model(self, w: np.ndarray) -> Values:
        return self.layout.values(w)

    def predictions(self, w: np.ndarray) -> None:
        return None

    def exact_solution(self, optimum: ExactOptimum) -> ExactGameSolution:
        model = self.layout.values(optimum.model)
        baseline = self.layout.values(optimum.baseline)
        return ExactGameSolution(optimum.value, model, baseline, optimum.responsibilities)


class Game(StatedModel[Values]):
    """min_w  risk(w) − risk(w0) + max_q Σ q_ik·[costs_ik(w) − costs_ik(w0)], over the w that meet the constraints.

    Parameters
    ----------
    risk : a convex scalar expression: the labeled rows' cost and the penalty
    costs : what giving unlabeled row i the label k costs; a convex (U, K) expression, or a list of K of the shape (U,)
    constraints : convex ones. They bind the supervised fit and the pessimistic one alike.
    classes : the labels of the costs' columns; by default 0, 1, ...
    knowledge : statements about the unlabeled rows' labels. The guarantee then holds only if they are true.
    baseline : w0; by default the supervised fit, which minimises the risk. Of several, it is the one of least norm.

    A model, such as a baseline, is a dict from the variables' names to arrays. Each call reads the present values of
    the ``cvxpy.Parameter``s.

    Examples
    --------
    >>> w = cp.Variable(1, name="w")
    >>> game = cvxssl.Game(cp.sum_squares(w), [cp.square(w - 1), cp.square(w - 2)])
    >>> round(game.solve().guaranteed_gain, 6)
    0.5
    """

    def __init__(
        self,
        risk: Expression,
        costs: Expression | Sequence[Expression],
        constraints: cp.Constraint | Iterable[cp.Constraint] | None = (),
        *,
        classes: Iterable[object] | None = None,
        knowledge: object = (),
        baseline: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        self._costs = Costs(
            dcp.convex(risk, "The risk", ()),
            [],
            _columns(costs),
            dcp.constraint_list(() if constraints is None else constraints),
        )
        parts = [self._costs.risk, *self._costs.by_label, *self._costs.constraints]
        self._variables = dcp.variables_of(parts)
        if not self._variables:
            raise InputError("The risk and the costs have no variable.")
        self._parameters = list({each.id: each for part in parts for each in part.parameters()}.values())
        labels = _classes(classes, len(self._costs.by_label))
        self._names = _GameNames(self._costs.by_label[0].size, labels, Variables.of(self._variables))
        self._knowledge = as_statements(knowledge)
        self._supplied = None if baseline is None else self._weights(baseline, "The baseline")
        self._stated: Formulation[Values, Engine] | None = None
        self._stated_for: list[np.ndarray] = []
        if all(parameter.value is not None for parameter in self._parameters):
            _ = self._formulation  # A bad baseline or bad knowledge is an error now.

    @property
    def _formulation(self) -> Formulation[Values, Engine]:
        """For the parameters' present values."""
        values = [np.array(dense(parameter.value)) for parameter in self._parameters]
        if self._stated is None or not all(map(np.array_equal, values, self._stated_for)):
            self._stated = self._formulated()
            self._stated_for = values
        return self._stated

    @quietly
    def _formulated(self) -> Formulation[Values, Engine]:
        copy = Substitution({})
        stated = copy.costs(self._costs)
        game = ExpressionGame(
            list(map(copy, self._variables)),
            self._names.n_rows,
            stated,
            pessimistic=with_domains(stated, of_costs=True),
            supervised=with_domains(stated, of_costs=False),
        )
        engine: Engine = ExpressionEngine.of(game, self.classes.tolist())
        if self._supplied is not None:
            engine.require_admissible(self._supplied.w, "The baseline")
        return Formulation(engine, self._names).restated(self._supplied, self._facts)

    def _facts(self, formulation: Formulation[Values, Engine]) -> list[Fact]:
        context = Context(self.classes.tolist(), self._names.n_rows, formulation.baseline_predictions)
        return facts_of(self._knowledge, context)

    def _weights(self, model: object, name: str = "The model") -> ModelWeights:
        return ModelWeights(self._names.layout.vector(model, name))

    def _cvxpy_variables(self) -> dict[str, Expression]:
        return {variable.name(): variable for variable in self._variables}

    def __repr__(self) -> str:
        return f"<Game: {self._names.setting()}>"

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of q's columns."""
        return self._names.classes

    @quietly
    def solve(
        self,
        *,
        solver: str | None = None,
        exact: bool = False,
        solver_params: Mapping[str, object] | None = None,
        time_limit: float | None = None,
        verbose: bool = False,
        prove: bool = True,
    ) -> Solution[Values, ExactGameSolution]:
        """As ``Problem.solve``. The model is also left in each variable's ``value``."""
        options = Options(
            solver, exact, time_limit=time_limit, solver_params=solver_params, verbose=verbose, prove=prove
        )
        solution = solve(self._formulation, options)
        for variable in self._variables:
            variable.save_value(solution.model[variable.name()].copy())
        return solution


def _columns(costs: Any) -> list[cp.Expression]:
    if isinstance(costs, cp.Expression) and costs.ndim == 2:
        costs = [costs[:, k] for k in range(dcp.convex(costs, "costs").shape[1])]
    if not isinstance(costs, list | tuple) or len(costs) < 2:
        found = type(costs).__name__
        if hasattr(costs, "shape"):
            found = f"the shape {costs.shape}"
        elif isinstance(costs, list | tuple):
            found = str(len(costs))
        raise InputError(
            f"costs needs a column for each of at least two labels, as a (U, K) expression or a list of K, not {found}."
        )
    first = dcp.convex(costs[0], "costs[0]")
    if first.ndim != 1 or not first.size:
        raise InputError(
            f"costs[0] must be a vector with an entry for each unlabeled row, but has the shape {first.shape}."
        )
    return [dcp.convex(cost, f"costs[{k}]", first.shape) for k, cost in enumerate(costs)]


def _classes(classes: Any, n_classes: int) -> np.ndarray:
    if not isinstance(classes, Iterable | None):
        raise InputError(f"classes must list the labels of the costs' {n_classes} columns, not be {classes!r}.")
    listed = list(range(n_classes) if classes is None else classes)
    if len(listed) != n_classes:
        raise InputError(f"There are {len(listed)} classes, but the costs have {n_classes} columns.")
    labels = encode_labels(listed, listed)[0]
    labels.flags.writeable = False
    return labels
