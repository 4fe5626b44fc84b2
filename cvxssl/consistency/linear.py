"""Consistency within linear models: the surrogate's fit beside the fewest errors, from a mixed-integer program."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy import optimize, sparse

from cvxssl.api.linear_model import LinearModel
from cvxssl.api.problem import Problem, built_in_game, data_of
from cvxssl.arithmetic.rational import approximate
from cvxssl.consistency.minimizers import Region
from cvxssl.consistency.rules import REGIONS
from cvxssl.errors import InputError
from cvxssl.model.game import LinearGame, WeightLayout
from cvxssl.model.losses import Loss
from cvxssl.model.penalties import Penalty
from cvxssl.model.surrogates import CostSensitive
from cvxssl.utils.arguments import as_number
from cvxssl.utils.matrices import dense

MAX_ROWS = 500
MAX_WEIGHTS = 200
MAX_WEIGHT_BOUND = 1e4
#: A program cannot state a strict inequality, so a row counts as right only if its scores clear every tie by this.
MARGIN = 0.1
#: The solver's bound on a count may exceed a whole number by this, and still mean it.
_BOUND_TOLERANCE = 1e-6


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
        lines = [
            self._setting,
            f"Errors on these rows: {self.surrogate_errors} for the surrogate's fit, "
            f"and {self.best_errors} for the best linear model found.",
            f"The search covered weights of at most {self.weight_bound:g} in size, on features scaled into [-1, 1], "
            f"with a margin of {self.margin:g}.",
        ]
        if self.best_errors <= self.lower_bound:
            lines.append(
                "By the solver's bound, in floats, none of those gets more rows right by that margin. "
                "A model that passes nearer to some rows may make fewer errors."
            )
        else:
            lines.append(
                f"Not settled: by the solver's bound, one of those models may make as few as {self.lower_bound}."
            )
        return "\n".join(lines)


def compare_linear(
    X: object,
    y: object,
    *,
    surrogate: str | CostSensitive | None = None,
    loss: str | Loss | None = None,
    penalty: Penalty | None = None,
    fit_intercept: bool = True,
    classes: Iterable[object] | None = None,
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

    Examples
    --------
    One far row misleads the logistic loss:

    >>> X = [[-3], [-2], [-1], [1], [2], [3], [40]]
    >>> answer = cvxssl.consistency.compare_linear(X, [0, 0, 0, 1, 1, 1, 0], loss="logistic")
    >>> answer.surrogate_errors, answer.best_errors
    (4, 1)
    """
    if not 1 <= as_number(weight_bound, "weight_bound") <= MAX_WEIGHT_BOUND:
        raise InputError(f"weight_bound must be from 1 to {MAX_WEIGHT_BOUND:g}, not {weight_bound}.")
    if time_limit != math.inf and as_number(time_limit, "time_limit") <= 0:
        raise InputError(f"time_limit must be positive, not {time_limit}.")
    problem = Problem(
        X, y, surrogate=surrogate, loss=loss, penalty=penalty, fit_intercept=fit_intercept, classes=classes
    )
    data = data_of(problem)
    game = built_in_game(problem)
    if game.n_rows > MAX_ROWS or game.layout.size > MAX_WEIGHTS:
        raise InputError(
            f"There are {game.n_rows:,} rows and {game.layout.size:,} weights. "
            f"The mixed-integer program takes at most {MAX_ROWS} and {MAX_WEIGHTS}."
        )
    if data.surrogate.predict not in REGIONS:
        raise InputError(f"The program cannot state how {data.surrogate.name} predicts. Try one_vs_rest.")

    def errors(model: LinearModel) -> int:
        return int((model.predict(dense(game.X)) != problem.classes[game.labels]).sum())

    supervised = problem.supervised()
    region_of = REGIONS[data.surrogate.predict]
    regions = [region_of(k, len(problem.classes)) for k in game.labels.tolist()]
    w, lower_bound = _best_weights(game, regions, weight_bound, time_limit)
    best = supervised
    if w is not None:
        best = min(supervised, data.model(w), key=errors)
    return LinearComparison(
        surrogate_model=supervised,
        surrogate_errors=errors(supervised),
        best_model=best,
        best_errors=errors(best),
        weight_bound=float(weight_bound),
        margin=MARGIN,
        lower_bound=lower_bound,
        _setting=data.setting(),
    )


def _best_weights(
    game: LinearGame, regions: list[Region], bound: float, seconds: float
) -> tuple[np.ndarray | None, int]:
    """As :func:`_fewest_errors` on features that are scaled into [−1, 1], with weights for the features as they are."""
    rows = dense(game.X)
    centre = np.zeros(rows.shape[1])
    if game.layout.biased:
        centre = (rows.max(0) + rows.min(0)) / 2
    scale = np.abs(rows - centre).max(0)
    scale[scale == 0] = 1
    w, lower_bound = _fewest_errors(game.layout, (rows - centre) / scale, regions, bound, seconds)
    if w is not None:
        coef, intercept, thresholds = game.layout.split(w)  # views, which change w
        coef /= scale
        intercept -= coef @ centre
        thresholds[:] = np.maximum.accumulate(thresholds) + coef[0] @ centre
    return w, lower_bound


def _fewest_errors(
    layout: WeightLayout, X: np.ndarray, regions: list[Region], bound: float, seconds: float
) -> tuple[np.ndarray | None, int]:
    """min Σ e_i over the weights w and e in {0, 1}ⁿ: the weights, if any were found, and a lower bound on the sum.

    Each form of row i's region gives a constraint a·w + M·e_i ≥ b. M = b + bound·‖a‖₁ is so large that every w
    meets it where e_i = 1.
    """
    n_rows = len(X)
    row_of_form, A, b = _region_inequalities(layout, X, regions)
    M = b + bound * np.abs(A).sum(1)
    by_errors = sparse.csr_array((M, (range(len(b)), row_of_form)))
    constraints = [optimize.LinearConstraint(sparse.hstack([sparse.csr_array(A), by_errors]), lb=b)]
    if layout.row_costs.n_thresholds > 1:  # They never fall.
        ordered = np.pad(layout.constraints.matrix, ((0, 0), (0, n_rows)))
        constraints.append(optimize.LinearConstraint(ordered, lb=0))
    is_error = np.arange(layout.size + n_rows) >= layout.size
    result = optimize.milp(
        is_error.astype(float),
        integrality=is_error,
        bounds=optimize.Bounds(np.where(is_error, 0, -bound), np.where(is_error, 1, bound)),
        constraints=constraints,
        options={"time_limit": seconds},
    )
    lower_bound = math.ceil(max(result.mip_dual_bound or 0, 0) - _BOUND_TOLERANCE)
    if result.x is None:
        return None, lower_bound
    return result.x[: layout.size], lower_bound


def _region_inequalities(
    layout: WeightLayout, X: np.ndarray, regions: list[Region]
) -> tuple[list[int], np.ndarray, np.ndarray]:
    """A·w ≥ b says that every row lies in its region by the margin. The list gives the row of each inequality."""
    row_of_form = [i for i, region in enumerate(regions) for _ in region]
    forms = [form for region in regions for form in region]
    local = np.zeros((layout.biased.stop, len(forms)))
    for column, form in enumerate(forms):
        for position, entry in form.entries.items():
            local[position, column] = approximate(entry)
    constants = np.array([approximate(form.constant) for form in forms])
    return row_of_form, layout.lift(X[row_of_form], local), MARGIN - constants
