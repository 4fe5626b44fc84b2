"""The game of any convex model that a user writes in CVXPY."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from cvxssl.api.model_weights import Reading
from cvxssl.errors import InputError
from cvxssl.expressions import dcp
from cvxssl.expressions.engine import ConvexAnswers
from cvxssl.expressions.game import ExpressionGame, with_domains
from cvxssl.expressions.substitution import Substitution
from cvxssl.expressions.variables import Variables
from cvxssl.inputs import as_flag, encode_labels
from cvxssl.model.game import LinearGame
from cvxssl.model.knowledge import Context, Fact, as_statements, facts_of
from cvxssl.programs.pessimistic import Costs
from cvxssl.solving.results import Audit, Membership, Solution
from cvxssl.utils.matrices import dense

_quietly = np.errstate(all="ignore")


@dataclass(frozen=True, eq=False)
class _Names:
    game: LinearGame
    classes: np.ndarray
    layout: Variables

    def heading(self) -> str:
        names = textwrap.shorten(", ".join(self.layout.places), 60, placeholder=" ...")
        setting = f"A game in {names} ({self.layout.size:,} scalars); {self.game.n_rows:,} unlabeled rows"
        return f"{setting}\nClasses: {', '.join(map(repr, self.classes.tolist()))}"

    def model(self, w: np.ndarray) -> dict[str, np.ndarray]:
        return self.layout.values(w)


class Game:
    """min_w  risk(w) − risk(w0) + max_q Σ q_ik·[costs_ik(w) − costs_ik(w0)], over the w that meet the constraints.

    Parameters
    ----------
    risk : a convex scalar expression: the labeled rows' cost and the penalty
    costs : what giving unlabeled row i the label k costs; a convex (U, K) expression, or a list of K of the shape (U,)
    constraints : convex ones. They bind the supervised fit and the pessimistic one alike.
    classes : the labels of the costs' columns; by default 0, 1, ...
    knowledge : statements about the unlabeled rows' labels. The guarantee then holds only if they are true.
    baseline : w0; by default the supervised fit, which minimises the risk

    A model, such as a baseline, is a dict from the variables' names to arrays. Each call reads the present values of
    the ``cvxpy.Parameter``s.
    """

    def __init__(
        self,
        risk: Any,
        costs: Any,
        constraints: Any = (),
        *,
        classes: Any = None,
        knowledge: Any = (),
        baseline: Any = None,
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
        n_rows, n_classes = self._costs.by_label[0].size, len(self._costs.by_label)
        self._names = _Names(
            LinearGame.of_labels(n_rows, n_classes), _classes(classes, n_classes), Variables.of(self._variables)
        )
        self._knowledge = as_statements(knowledge)
        self._supplied = None if baseline is None else self._names.layout.vector(baseline, "The baseline")
        self._last: tuple[list[Any], ConvexAnswers] | None = None
        if all(parameter.value is not None for parameter in self._parameters):
            self._answers  # noqa: B018 (a bad baseline or bad knowledge is an error now)

    @property
    @_quietly
    def _answers(self) -> ConvexAnswers:
        """For the parameters' present values."""
        values = [np.array(dense(parameter.value)) for parameter in self._parameters]
        if self._last is None or not all(map(np.array_equal, values, self._last[0])):
            copy = Substitution({})
            costs, variables = copy.costs(self._costs), list(map(copy, self._variables))
            programs = with_domains(costs, of_costs=True), with_domains(costs, of_costs=False)
            answers = ConvexAnswers(self._names, ExpressionGame(variables, self._names.game.n_rows, costs, *programs))
            if self._supplied is not None:
                answers.require_admissible(self._supplied, "The baseline")
            self._last = (
                values,
                answers.restated(None if self._supplied is None else Reading(self._supplied), self._facts),
            )
        return self._last[1]

    def _facts(self, answers: ConvexAnswers) -> list[Fact]:
        def cheapest() -> np.ndarray:
            return answers.predictions(answers.baseline())

        return facts_of(self._knowledge, Context(self.classes.tolist(), answers.game.n_rows, cheapest))

    def __repr__(self) -> str:
        return f"<Game: {self._names.heading().splitlines()[0].removeprefix('A game ')}>"

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of q's columns."""
        return self._names.classes

    @property
    def fingerprint(self) -> str:
        """A SHA-256 of the expressions and the settings, which ``verify`` computes from a certificate too."""
        return self._answers.stated.fingerprint

    @_quietly
    def solve(
        self,
        *,
        solver: str | None = None,
        solver_params: dict[str, Any] | None = None,
        time_limit: float | None = None,
        verbose: bool = False,
        prove: bool = True,
    ) -> Solution:
        """As ``Problem.solve``. The model is also left in each variable's ``value``."""
        options = {"solver": solver, "solver_params": solver_params, "time_limit": time_limit, "verbose": verbose}
        solution = self._answers.solve(False, as_flag(prove, "prove"), **options)
        for variable in self._variables:
            variable.save_value(solution.model[variable.name()].copy())
        return solution

    @_quietly
    def membership(self, model: Any = None, solver: str | None = None) -> Membership:
        """Is it in C? None asks about the true minimisers of the risk, and a model about exactly its floats."""
        return self._answers.membership(None if model is None else self._read(model), solver)

    @_quietly
    def audit(self, model: Any, responsibilities: Any = None) -> Audit:
        """Judge anybody's values of the variables against the baseline, and their q if they have one."""
        return self._answers.audit(self._read(model), responsibilities)

    @_quietly
    def to_cvxpy(self, which: str = "pessimistic") -> cp.Problem:
        """The "pessimistic" or the "supervised" program, in the game's own variables and with the parameters fixed."""
        return self._answers.to_cvxpy(which, {variable.name(): variable for variable in self._variables})

    def _read(self, model: Any, name: str = "The model") -> Reading:
        w = self._names.layout.vector(model, name)
        self._answers.require_admissible(w, name)
        return Reading(w)


def _columns(costs: Any) -> list[cp.Expression]:
    if isinstance(costs, cp.Expression) and costs.ndim == 2:
        costs = [costs[:, k] for k in range(dcp.convex(costs, "costs").shape[1])]
    if not isinstance(costs, list | tuple) or len(costs) < 2:
        found = (
            f"the shape {costs.shape}"
            if hasattr(costs, "shape")
            else f"{len(costs)}"
            if isinstance(costs, list | tuple)
            else type(costs).__name__
        )
        raise InputError(
            f"costs needs a column for each of at least two labels, as a (U, K) expression or a list of K, not {found}."
        )
    if (first := dcp.convex(costs[0], "costs[0]")).ndim != 1 or not first.size:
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
