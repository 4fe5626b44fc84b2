"""Exact answers from sums of products of the data, where each score is a least-squares fit by itself.

Under the quadratic loss with two classes or one-vs-rest, the label k costs ‖f − t_k‖² for a vector t_k of ±1. With X
the rows and a column of ones, Ω their weights, and W the weights with a column for each score, R_q has the gradient

    2·(XᵀΩX·W − XᵀΩq·T + l2·coef).

So the long fractions of w_sup meet only these small matrices, and never a row. That matters most for one-vs-rest. There
the scores' sum does not depend on q, so C has no interior, and only an exact q can prove a member.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from cvxssl.arithmetic.lifting import solve_regular
from cvxssl.arithmetic.linear import independent_columns, solve_any, spanning
from cvxssl.arithmetic.rational import ZERO, Exact, ExactMatrix, Rational, exact_product, rational
from cvxssl.linear.proofs.stationarity import Stationary
from cvxssl.model.game import LinearGame
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import blocks, dense

#: With no more rows than this, flint multiplies them faster than slices of floats do.
_MANY_ROWS = 100


def is_ridge(game: LinearGame) -> bool:
    """Whether the game has the form above, with no L1 penalty."""
    return game.row_costs.least_squares_targets is not None and not game.penalty.l1


def ridge_fit(game: LinearGame, clock: Clock) -> Exact | None:
    """The minimiser of R; None if it has several."""
    sums = _Sums.of(game, Responsibilities.of_labeled(game.labelings).grid, clock)
    matrix = sums.gram.rationals()
    if not game.penalty and len(independent_columns(matrix)) < len(matrix):
        return None
    if not game.weight.any():
        return None
    W = Exact.of(solve_regular(matrix, sums.targets.rationals(), clock))
    n_features = game.layout.n_features
    return Exact(np.append(W.numerators[:n_features].T, W.numerators[n_features:]), W.denominator)


def ridge_witness(game: LinearGame, w: Exact, q: Responsibilities, clock: Clock) -> Stationary | None:
    """Responsibilities near q under which w is exactly optimal, for a game without knowledge; None if none are found.

    Moving δ_i of row i from the label a to b changes XᵀΩq·T by (Σ weight_i·δ_i·x_i)·(t_b − t_a)ᵀ. The labels are
    joined by a tree, and each of its edges makes its part of the gradient 0 with about as many rows as features.
    """
    layout = game.layout
    n_scores = game.row_costs.n_scores
    sums = _Sums.of(game, q.grid, clock)
    by_score = w.numerators[: layout.n_coef].reshape(n_scores, -1).T
    if layout.fit_intercept:
        by_score = np.vstack([by_score, w.numerators[layout.n_coef :]])
    residual = ExactMatrix(sums.gram) @ Exact(by_score, w.denominator) - sums.targets

    slack = q.grid * (game.weight > 0)
    edges = _spanning_tree(slack)
    targets = _targets(game)
    steps = Exact.of(np.array([targets[b] - targets[a] for a, b in edges]).reshape(-1, n_scores)).rationals()
    amounts = _amounts_by_edge(steps, residual, clock)
    if amounts is None:
        return None
    exact: dict[int, list[Rational]] = {}
    for (a, b), amount in zip(edges, amounts, strict=True):
        rows = _spanning_rows(game, np.minimum(slack[a], slack[b]))
        weighted_rows = Exact.of(_design(game, rows)) * game.weight[rows, None]
        moves = solve_any(weighted_rows.rationals().T, amount, clock)
        if moves is None:
            return None
        for row, move in zip(rows.tolist(), moves, strict=True):
            moved = exact.setdefault(row, [rational(q_ik) for q_ik in q.grid[:, row]])
            moved[a] -= move
            moved[b] += move
    if any(q_ik < 0 for moved in exact.values() for q_ik in moved):
        return None
    return Stationary(Responsibilities(q.grid, exact), {}, [ZERO] * len(game.regularizer))


def _targets(game: LinearGame) -> np.ndarray:
    targets = game.row_costs.least_squares_targets
    assert targets is not None
    return targets


def _design(game: LinearGame, rows: slice | np.ndarray) -> np.ndarray:
    X = dense(game.X[rows])
    if game.layout.fit_intercept:
        return np.column_stack([X, np.ones(len(X))])
    return X


@dataclass(frozen=True)
class _Sums:
    """``gram`` is XᵀΩX with l2 added on the features' diagonal, and ``targets`` is XᵀΩq·T."""

    gram: Exact
    targets: Exact

    @classmethod
    def of(cls, game: LinearGame, q: np.ndarray, clock: Clock) -> "_Sums":
        """For responsibilities q (K, n) in floats."""
        width = game.layout.n_features + game.layout.fit_intercept
        ridge = np.zeros((width, width + len(q)))
        np.fill_diagonal(ridge[: game.layout.n_features], game.penalty.l2)
        total = Exact.of(ridge)
        for rows in blocks(game.n_rows, 8192):
            clock.check("summing in rationals")
            X = _design(game, rows)
            total = total + _weighted_product(X, game.weight[rows], np.hstack([X, q[:, rows].T]))
        return cls(total[:, :width], ExactMatrix(total[:, width:]) @ _targets(game))


def _weighted_product(A: np.ndarray, weight: np.ndarray, B: np.ndarray) -> Exact:
    """Aᵀ·diag(weight)·B. Many rows of one weight are multiplied in floats, which is far quicker."""
    usual = np.sort(weight)[len(weight) // 2]
    in_floats = weight == usual
    total = Exact.of(0)
    if in_floats.sum() > _MANY_ROWS:
        total = exact_product(A[in_floats].T, B[in_floats]) * rational(usual)
    else:
        in_floats[:] = False
    if in_floats.all():
        return total
    rest = ~in_floats
    return total + ExactMatrix(A[rest].T) @ Exact.of(B[rest]).weighted(weight[rest, None])


def _spanning_tree(slack: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of labels that share much responsibility, and join all labels that can be joined."""
    roots = np.sqrt(slack)
    shared = np.triu(roots @ roots.T, 1)
    tree = scipy.sparse.csgraph.minimum_spanning_tree(-shared).tocoo()
    return list(zip(tree.row.tolist(), tree.col.tolist(), strict=True))


def _amounts_by_edge(steps: np.ndarray, residual: Exact, clock: Clock) -> np.ndarray | None:
    """Vectors y_e with Σ_e y_e·steps_eᵀ = residual, as rows; None if there are none. The steps are independent."""
    scores = independent_columns(steps)
    if not scores:
        return None
    amounts = solve_regular(steps[:, scores].T, residual[:, scores].rationals().T, clock)
    if (ExactMatrix(amounts.T) @ steps - residual).sign().any():
        return None
    return amounts


def _spanning_rows(game: LinearGame, slack: np.ndarray) -> np.ndarray:
    """Rows with much slack whose features span as much as they can."""
    width = game.layout.n_features + game.layout.fit_intercept
    return spanning(slack * game.weight, lambda rows: _design(game, rows).T, width)[:width]
