"""A linear model with the user's own loss, penalty or constraints, as a game in expressions."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

from cvxssl.errors import InputError, warn
from cvxssl.model.game import LinearGame
from cvxssl.programs import dcp
from cvxssl.programs.costs import Weights, column_scales, linear_costs
from cvxssl.programs.expression_game import ExpressionGame
from cvxssl.programs.pessimistic import Costs
from cvxssl.programs.substitution import Substitution


def expression_game(game: LinearGame, constraints: Callable[..., Any] | None) -> ExpressionGame:
    """The user's penalties and constraints are called once, here."""
    weights = Weights.variables(game.layout)
    coef, variables = weights.coef, list(weights.by_name.values())
    second = variables[1] if variables[1:] else cp.Constant(np.zeros(coef.shape[:-1]), name="intercept")
    penalties = [dcp.convex(dcp.called(f, "The penalty", coef), "The penalty", ()) for f in game.penalty.functions]
    limits = [] if constraints is None else dcp.constraint_list(dcp.called(constraints, "constraints", coef, second))

    def completed(costs: Costs) -> Costs:
        return costs._replace(risk=sum(penalties, costs.risk), constraints=[*limits, *costs.constraints])

    stated = completed(linear_costs(game, weights, plain=True))
    parts = [stated.risk, *stated.by_label, *stated.constraints]
    for variable in dcp.variables_of([*variables, *parts])[len(variables) :]:
        raise InputError(
            f"The loss, the penalty or the constraints use a variable of their own, {variable.name()}. "
            "A model with further variables is a cvxssl.Game."
        )
    fixed = Substitution({variable.id: variable for variable in variables})
    pessimistic, supervised = (fixed.costs(completed(linear_costs(rows, weights))) for rows in (game, game.supervised))
    if names := sorted({parameter.name() for part in parts for parameter in part.parameters()}):
        warn(
            f"A Problem is immutable, so it has fixed the present values of the parameters {', '.join(names)}. "
            "To change them, state a new Problem, or a cvxssl.Game."
        )
    scales = {"coef": np.broadcast_to(column_scales(game), coef.shape)}
    return ExpressionGame(variables, game.n_unlabeled, fixed.costs(stated), pessimistic, supervised, scales)
