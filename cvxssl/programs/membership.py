"""The oracle's feasibility LP: is there a labeling under which w is optimal?"""

from typing import NamedTuple

import cvxpy as cp
import numpy as np

from cvxssl.model.atoms import Expression
from cvxssl.model.game import LinearGame, Regularizer
from cvxssl.programs.options import times

#: What is this near a kink or a tie is on it. The float baseline is no closer.
_NEAR = 1e-9


class MembershipLP(NamedTuple):
    """``q`` is None where no row is unlabeled."""

    problem: cp.Problem
    q: cp.Variable | None


def membership_lp(game: LinearGame, w: np.ndarray, column_scales: np.ndarray | None = None) -> MembershipLP:
    """Find q with 0 ∈ ∂R(w) + Σ_ik q_ik·∂c_ik(w).

    For two classes and a smooth loss that is the paper's ∇R(w) + Σ_i [q_i·φ′(s_i) − (1 − q_i)·φ′(−s_i)]·x_i = 0. Where
    a cost or the penalty has a kink at w, its subgradient is one more variable. Scales divide the columns' equations.

    In the program, ``mix`` takes responsibilities to terms, ``slopes`` is φ′, and ``directions`` takes terms to scores.
    For two classes, mix = I and directions = (−1, 1).
    """
    layout = game.layout
    row_costs = game.row_costs
    z = row_costs.float_arguments(layout.float_local(game.X, w))
    q = None
    constraints: list[cp.Constraint] = []
    by_label = cp.Constant(np.eye(row_costs.n_classes)[game.supervised.labels], name="labels")
    if game.n_unlabeled:
        q = cp.Variable((game.n_unlabeled, row_costs.n_classes), nonneg=True, name="q")
        by_label = cp.vstack([by_label, q])
        constraints.append((cp.sum(q, axis=1) == 1).set_label("simplex"))
        if len(game.knowledge):
            G = cp.Constant(game.knowledge.G, name="G")
            h = cp.Constant(game.knowledge.h, name="h")
            constraints.append((G @ cp.vec(q, order="C") <= h).set_label("knowledge"))
    mass = times(row_costs.mix.T, "mix", _by_option(game, z, by_label.T, constraints))
    slopes = _subgradients(game, z, mass, constraints)
    weight = cp.Constant(np.tile(game.weight, (len(z), 1)), name="weight")
    local = times(row_costs.directions.T, "directions", cp.multiply(weight, slopes))
    by_coef = cp.vec(local[: row_costs.n_scores] @ cp.Constant(game.X, name="X"), order="C")
    gradient = cp.hstack([by_coef, *(cp.sum(local[r], keepdims=True) for r in layout.biased)])
    if len(game.regularizer):
        gradient += _regularizer_subgradient(game.regularizer, w, constraints)
    if column_scales is not None:
        scales = np.append(np.tile(column_scales, row_costs.n_scores), np.ones(len(layout.biased)))
        gradient = cp.multiply(1 / scales, gradient)
    return MembershipLP(cp.Problem(cp.Minimize(0), [*constraints, (gradient == 0).set_label("stationary")]), q)


def _by_option(game: LinearGame, z: np.ndarray, by_label: Expression, constraints: list[cp.Constraint]) -> Expression:
    """A label that has several options divides its responsibility among the largest."""
    row_costs = game.row_costs
    if not row_costs.has_rival_options:
        return by_label
    by_option = cp.Variable((row_costs.n_options, game.n_rows), nonneg=True, name="options")
    not_largest = cp.Constant(~row_costs.largest_options(z, _NEAR) * 1.0, name="not_largest")
    constraints.append((times(row_costs.owners, "owners", by_option) == by_label).set_label("options"))
    constraints.append((cp.multiply(not_largest, by_option) == 0).set_label("largest options"))
    return by_option


def _subgradients(game: LinearGame, z: np.ndarray, mass: Expression, constraints: list[cp.Constraint]) -> Expression:
    """mass·φ′(z) for each term and row. On a kink it adds any part of mass·jump, which keeps the program linear."""
    row_costs = game.row_costs
    terms, knots, jumps = row_costs.kinks
    left = row_costs.expand(z)[1] + row_costs.per_term(jumps * (z[terms] > knots + _NEAR))
    slopes = cp.multiply(cp.Constant(left, name="slopes"), mass)
    common, _ = row_costs.derivatives(z, np.full(z.shape, 1 / len(z)), 0 * z, 0 * z)
    if common.any():  # the gradient of what all options have in common
        slopes += cp.Constant(common, name="common_slopes")
    on_kink = np.abs(z[terms] - knots) <= _NEAR
    if on_kink.any():
        taken = cp.Variable(on_kink.shape, nonneg=True, name="kinks")
        available = cp.multiply(cp.Constant(on_kink * 1.0, name="on_kink"), mass[terms])
        constraints.append((taken <= available).set_label("kinks"))
        slopes += times(np.eye(len(z))[:, terms] * jumps.T, "jumps", taken)
    return slopes


def _regularizer_subgradient(regularizer: Regularizer, w: np.ndarray, constraints: list[cp.Constraint]) -> Expression:
    """Any subgradient of the penalty, plus any normal of the constraints that are tight."""
    r = regularizer.C @ w
    low = np.where(r > _NEAR, regularizer.right, regularizer.left)
    high = np.where(r < -_NEAR, regularizer.left, regularizer.right)
    is_free = low < high
    gradient = cp.Constant(
        (2 * regularizer.ridge * r + np.where(is_free, 0, low)) @ regularizer.C, name="penalty_gradient"
    )
    if not is_free.any():
        return gradient
    slope = cp.Variable(int(is_free.sum()), name="penalty_slopes")
    for name, sign, ends in (("least", -1, low[is_free]), ("greatest", 1, high[is_free])):
        finite = np.flatnonzero(np.isfinite(ends))
        if len(finite):
            limit = cp.Constant(ends[finite], name=f"{name}_slopes")
            constraints.append((sign * (slope[finite] - limit) <= 0).set_label(f"{name} slopes"))
    return gradient + cp.Constant(regularizer.C[is_free].T, name="normals") @ slope
