"""The supervised fit in floats: whether R has a minimiser, and one of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import scipy

from cvxssl.errors import InputError
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.newton.scaling import Scaled
from cvxssl.linear.newton.solve import solve
from cvxssl.model.game import LinearGame, WeightLayout
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import Matrix

#: From a game, a solution on which Newton's method stalled, and its start, to a better one.
Rescue = Callable[[LinearGame, Candidate, np.ndarray], Candidate]
#: A converged fit with scores below this has not run off to infinity, along which they pass 30.
_MODERATE_SCORE = 6
#: A row with a larger score is an outlier that may have set the scale for the others.
_OUTLYING_SCORE = 1e3
_MOST_RESCALINGS = 8


def some_minimiser(game: LinearGame, classes: Sequence[object], clock: Clock, rescue: Rescue) -> Candidate:
    """A minimiser of R, for a game whose rows are all labeled."""
    n_thresholds = game.row_costs.n_thresholds
    start = np.zeros(game.layout.size)
    start[len(start) - n_thresholds :] = np.arange(n_thresholds)
    has_minimum = all(atom.has_minimum for atom, _ in game.row_costs.groups)
    if not has_minimum:
        _require_bounded_biases(game, classes)
    candidate = solve(game, start, clock)
    if not has_minimum and not game.penalty:
        _require_inseparable(game, candidate)
    elif not candidate.converged:
        candidate = rescue(game, candidate, start)
    return _past_outliers(game, candidate, clock)


def _largest_score(game: LinearGame, w: np.ndarray) -> float:
    return float(np.abs(game.layout.float_local(game.X, w)).max())


def _past_outliers(game: LinearGame, candidate: Candidate, clock: Clock) -> Candidate:
    """Outliers set the scale of the whitening. Once their scores show them, a new solve weighs them down."""
    for _ in range(_MOST_RESCALINGS):
        if not _largest_score(game, candidate.w) > _OUTLYING_SCORE:
            break
        again = solve(game, candidate.w, clock)
        if not game.float_risk(again.w) < game.float_risk(candidate.w) * (1 - 1e-12):
            break
        candidate = again
    return candidate


def _require_bounded_biases(game: LinearGame, classes: Sequence[object]) -> None:
    absent = [label for k, label in enumerate(classes) if not game.weight[game.labels == k].any()]
    if not absent:
        return
    counted = _counted_rows(game)
    _, first_rows = np.unique(counted.labels, return_index=True)
    one_of_each = counted.rows(first_rows)
    no_features = scipy.sparse.csr_array(one_of_each.X.shape)
    if _recession_direction(game.layout, no_features, one_of_each.allowed()) is not None:
        raise InputError(
            f"The supervised fit does not exist: no labeled row of positive weight has the class {absent[0]!r}, "
            "so this loss falls forever as that class is pushed away. Label such a row, or use a loss with a "
            "minimum, such as hinge."
        )


def _require_inseparable(game: LinearGame, candidate: Candidate) -> None:
    is_moderate = _largest_score(game, candidate.w) < _MODERATE_SCORE and game.weight.max() < 1e6 * game.weight.min()
    if candidate.converged and is_moderate:
        return
    if _is_separable(_counted_rows(game)):
        raise InputError(
            "The supervised fit does not exist: the labeled rows are separable, or within rounding of it, so this "
            "loss falls forever as the weights grow. Add a penalty, such as L2(1) or --alpha 1, or use a loss with "
            "a minimum, such as hinge."
        )


def _counted_rows(game: LinearGame) -> LinearGame:
    """The rows that have a weight, each with the weight 1."""
    counted = game.rows(np.flatnonzero(game.weight > 0))
    return replace(counted, weight=np.ones(counted.n_rows))


def _is_separable(game: LinearGame) -> bool:
    scaled = Scaled(game, np.zeros(game.layout.size))
    direction = _recession_direction(scaled.program.layout, scaled.program.X, game.allowed())
    if direction is None:
        return False
    # The LP's tolerance is absolute, and an outlier can push all other rows under it. So ask each row as it was given.
    rows, local = game.row_costs.margins(game.allowed())
    gradients = game.layout.lift(game.X[rows], local.T)
    step = scaled.P @ direction
    effects = abs(gradients).sum(0) * np.abs(step)
    step[effects < 1e-14 * effects.max()] = 0
    return bool((gradients @ step >= -1e-11 * (abs(gradients) @ np.abs(step))).all())


def _recession_direction(layout: WeightLayout, X: Matrix, allowed: np.ndarray) -> np.ndarray | None:
    """A direction v that raises no row's cost and lowers one, for atoms that fall strictly; None if there is none.

    The LP maximises Σ t subject to 0 ≤ t ≤ 1, t ≤ each margin's change along v, and the constraints on v.
    """
    row_costs = layout.row_costs
    rows, local = row_costs.margins(allowed)
    if not len(rows):
        return None
    margins = np.arange(len(rows))
    # A max of several terms falls only if all of them do, so those share their row's t.
    owners = rows if row_costs.has_rival_options else margins
    by_t = scipy.sparse.csr_array((np.ones(len(rows)), (margins, owners)))
    n_t = by_t.shape[1]
    inequalities = [scipy.sparse.hstack([-scipy.sparse.csr_array(layout.lift(X[rows], local.T)), by_t])]
    constraints = -scipy.sparse.csr_array(layout.constraints.matrix)
    constraints.resize((constraints.shape[0], layout.size + n_t))
    inequalities.append(constraints)
    if layout.constraints.are_equalities:
        inequalities.append(-constraints)
    matrix = scipy.sparse.vstack(inequalities)
    costs = np.append(np.zeros(layout.size), -np.ones(n_t))
    bounds = [(None, None)] * layout.size + [(0, 1)] * n_t
    result = scipy.optimize.linprog(costs, A_ub=matrix, b_ub=np.zeros(matrix.shape[0]), bounds=bounds)
    if result.status == 0 and result.fun < -0.5:
        return result.x[: layout.size]
    return None
