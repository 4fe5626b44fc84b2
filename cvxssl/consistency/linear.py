"""Consistency within linear models: the surrogate's fit beside the fewest errors, from a mixed-integer program."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import optimize, sparse

from cvxssl.api.linear_model import LinearModel
from cvxssl.api.problem import Problem, built_in_game, data_of
from cvxssl.arithmetic.rational import approximate
from cvxssl.consistency.rules import REGIONS
from cvxssl.errors import InputError
from cvxssl.inputs import as_number
from cvxssl.model.game import Layout
from cvxssl.utils.matrices import dense

MAX_ROWS, MAX_WEIGHTS, MAX_WEIGHT_BOUND = 500, 200, 1e4
#: A program cannot state a strict inequality, so a row counts as right only if its scores clear every tie by this.
MARGIN = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class LinearComparison:
    """Two linear models, and the number of rows that each one's ``predict`` gets wrong.

    Attributes
    ----------
    surrogate_model, surrogate_errors : the supervised fit
    best_model, best_errors : the mixed-integer program's model, or the supervised fit if that is no worse
    weight_bound, margin : the program searched the models whose weights are at most ``weight_bound`` in size, on
        features scaled into [−1, 1], and counted a row as right if its scores clear every tie by ``margin``
    lower_bound : the solver's bound on the errors of those models, counted that way. It rests on floats.
    """

    surrogate_model: LinearModel
    surrogate_errors: int
    best_model: LinearModel
    best_errors: int
    weight_bound: float
    margin: float
    lower_bound: int
    _setting: str = field(kw_only=True)

    def __repr__(self) -> str:
        settled = self.best_errors <= self.lower_bound
        lines = [
            self._setting,
            f"Errors on these rows: {self.surrogate_errors} for the surrogate's fit, "
            f"and {self.best_errors} for the best linear model found.",
            f"The search covered weights of at most {self.weight_bound:g} in size, on features scaled into [-1, 1], "
            f"with a margin of {self.margin:g}.",
            "By the solver's bound, in floats, none of those gets more rows right by that margin. "
            "A model that passes nearer to some rows may make fewer errors."
            if settled
            else f"Not settled: by the solver's bound, one of those models may make as few as {self.lower_bound}.",
        ]
        return "\n".join(lines)


def compare_linear(
    X: Any,
    y: Any,
    *,
    surrogate: Any = None,
    loss: Any = None,
    penalty: Any = None,
    fit_intercept: bool = True,
    classes: Any = None,
    weight_bound: float = 100.0,
    time_limit: float = 60.0,
) -> LinearComparison:
    """The supervised fit beside the linear model, with the same rule of prediction, that makes the fewest errors.

    A consistent surrogate need not find that model: consistency is about scores that may be any function.

    Parameters
    ----------
    X, y : a small labeled sample, of at most 500 rows
    surrogate, loss, penalty, fit_intercept, classes : as for :class:`cvxssl.Problem`; one_vs_one is not supported
    weight_bound : the program's bound on each coefficient, intercept and threshold, for features scaled into [−1, 1]
    time_limit : seconds, after which the best model so far comes back
    """
    if not 1 <= as_number(weight_bound, "weight_bound") <= MAX_WEIGHT_BOUND:
        raise InputError(f"weight_bound must be from 1 to {MAX_WEIGHT_BOUND:g}, not {weight_bound}.")
    if time_limit != math.inf and as_number(time_limit, "time_limit") <= 0:
        raise InputError(f"time_limit must be positive, not {time_limit}.")
    problem = Problem(
        X, y, surrogate=surrogate, loss=loss, penalty=penalty, fit_intercept=fit_intercept, classes=classes
    )
    setup, game = data_of(problem), built_in_game(problem)
    if game.n_rows > MAX_ROWS or game.layout.size > MAX_WEIGHTS:
        raise InputError(
            f"There are {game.n_rows:,} rows and {game.layout.size:,} weights. "
            f"The mixed-integer program takes at most {MAX_ROWS} and {MAX_WEIGHTS}."
        )
    if setup.surrogate.predict not in REGIONS:
        raise InputError(f"The program cannot state how {setup.surrogate.name} predicts. Try one_vs_rest.")
    rows, layout = dense(game.X), game.layout
    centre = (rows.max(0) + rows.min(0)) / 2 * bool(layout.biased)
    scale = np.abs(rows - centre).max(0)
    scale[scale == 0] = 1
    models = [problem.supervised()]
    regions = [REGIONS[setup.surrogate.predict](k, len(problem.classes)) for k in game.labels.tolist()]
    w, lower_bound = _fewest_errors(layout, (rows - centre) / scale, regions, weight_bound, time_limit)
    if w is not None:
        coef, intercept, thresholds = layout.split(w)
        coef /= scale
        intercept -= coef @ centre
        thresholds[:] = np.maximum.accumulate(thresholds) + coef[0] @ centre
        models.append(setup.model(w))
    errors = [int((model.predict(rows) != problem.classes[game.labels]).sum()) for model in models]
    best = int(np.argmin(errors))
    numbers = float(weight_bound), MARGIN, lower_bound
    return LinearComparison(models[0], errors[0], models[best], errors[best], *numbers, _setting=setup.setting())


def _fewest_errors(layout: Layout, X: np.ndarray, regions: list[Any], bound: float, seconds: float) -> tuple[Any, int]:
    """min Σ e_i, where e_i = 1 frees row i from its region: the weights, if any were found, and a bound on the sum."""
    owners, forms = zip(*((i, form) for i, region in enumerate(regions) for form in region), strict=True)
    local = np.array(
        [
            [approximate(form.entries[r]) if r in form.entries else 0 for form in forms]
            for r in range(layout.biased.stop)
        ]
    )
    A, needed = layout.lift(X[list(owners)], local), MARGIN - np.array([approximate(form.constant) for form in forms])
    relief = sparse.csr_array((needed + bound * np.abs(A).sum(1), (range(len(forms)), owners)))
    constraints = [optimize.LinearConstraint(sparse.hstack([sparse.csr_array(A), relief]), needed)]
    if layout.row_costs.n_thresholds > 1:
        constraints.append(optimize.LinearConstraint(np.pad(layout.constraints.matrix, ((0, 0), (0, len(X)))), 0))
    is_error = np.arange(layout.size + len(X)) >= layout.size
    result = optimize.milp(
        is_error.astype(float),
        integrality=is_error,
        bounds=optimize.Bounds(np.where(is_error, 0, -bound), np.where(is_error, 1, bound)),
        constraints=constraints,
        options={"time_limit": seconds},
    )
    lower_bound = math.ceil(max(result.mip_dual_bound or 0, 0) - 1e-6)
    return None if result.x is None else result.x[: layout.size], lower_bound
