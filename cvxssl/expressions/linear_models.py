"""A linear model with the user's own loss, penalty or constraints, as a game in expressions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

from cvxssl.errors import InputError
from cvxssl.expressions import dcp
from cvxssl.expressions.game import ExpressionGame, with_domains
from cvxssl.expressions.substitution import Substitution
from cvxssl.model.atoms import Expression
from cvxssl.model.game import LinearGame
from cvxssl.programs.costs import WeightExpressions, column_scales, linear_costs
from cvxssl.programs.pessimistic import Costs
from cvxssl.utils.matrices import is_sparse

#: A column whose mean is so many standard deviations from 0 is centred for the solver.
_FAR_OFF = 2


def expression_game(game: LinearGame, constraints: Callable[..., Any] | None) -> ExpressionGame:
    """The user's penalties and constraints are called once, here."""
    weights = WeightExpressions.variables(game.layout)
    coef = weights.coef
    variables = list(weights.by_name.values())
    penalties = []
    for function in game.penalty.functions:
        penalties.append(dcp.convex(dcp.called(function, "The penalty", coef), "The penalty", ()))
    limits = []
    if constraints is not None:
        # The intercepts or the thresholds. A model that has neither gives an intercept of 0.
        bias = variables[1] if len(variables) > 1 else cp.Constant(np.zeros(coef.shape[:-1]), name="intercept")
        limits = dcp.constraint_list(dcp.called(constraints, "constraints", coef, bias))

    def completed(costs: Costs) -> Costs:
        return costs._replace(risk=sum(penalties, costs.risk), constraints=[*limits, *costs.constraints])

    stated = completed(linear_costs(game, weights, plain=True))
    parts = [stated.risk, *stated.by_label, *stated.constraints]
    others = dcp.variables_of([*variables, *parts])[len(variables) :]
    if others:
        raise InputError(
            f"The loss, the penalty or the constraints use a variable of their own, {others[0].name()}. "
            "A model with further variables is a cvxssl.Game."
        )
    pessimistic = with_domains(completed(linear_costs(game, weights)), of_costs=True)
    supervised = with_domains(completed(linear_costs(game.supervised, weights)), of_costs=False)
    copy = Substitution({variable.id: variable for variable in variables})
    return ExpressionGame(
        variables,
        game.n_unlabeled,
        stated=copy.costs(stated),
        pessimistic=copy.costs(pessimistic),
        supervised=copy.costs(supervised),
        centring=_centring(game),
        last_in_norm=("intercept", "thresholds"),
    )


def _centring(game: LinearGame) -> Callable[[dict[str, Expression]], dict[str, Expression]]:
    """A solver's variables are the weights of the columns (x − mean) / scale, where a bias can take up the mean."""
    means = np.zeros(game.layout.n_features)
    if game.layout.biased and not is_sparse(game.X):
        means = np.where(np.abs(game.X.mean(0)) > _FAR_OFF * game.X.std(0), game.X.mean(0), 0)
    scales = column_scales(replace(game, X=game.X - means) if means.any() else game)
    return partial(_uncentred, means, scales)


def _uncentred(means: np.ndarray, scales: np.ndarray, own: dict[str, Expression]) -> dict[str, Expression]:
    coef = cp.multiply(np.broadcast_to(1 / scales, own["coef"].shape), own["coef"])
    given = own | {"coef": coef}
    if means.any() and "intercept" in own:
        given["intercept"] = own["intercept"] - coef @ means
    elif means.any():
        given["thresholds"] = own["thresholds"] + coef @ means
    return given
