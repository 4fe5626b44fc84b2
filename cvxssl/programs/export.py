"""The three programs in the user's own units, for people who work in CVXPY."""

from typing import Any

import cvxpy as cp
import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.game import Layout, LinearGame
from cvxssl.newton.program import Program, Sides, knowledge_columns, offsets
from cvxssl.programs.dcp import Formulation, formulate

#: In the membership LP, what is this near a kink or a tie is on it. The float baseline is no closer.
_NEAR = 1e-9


def variables(layout: Layout) -> dict[str, Any]:
    """The weights as named variables, in the shapes of a LinearModel's."""
    template = layout.template
    scores = (template.n_scores,) * (template.n_scores > 1)
    shapes = {"coef": (*scores, layout.n_features)} | ({"intercept": scores} if layout.fit_intercept else {})
    shapes |= {"thresholds": (template.n_thresholds,)} if template.n_thresholds else {}
    return {name: cp.Variable(shape, name=name) for name, shape in shapes.items()}


def flattened(layout: Layout, given: dict[str, Any]) -> Any:
    """The vector of weights from the caller's expressions."""
    parts = []
    for name, variable in variables(layout).items():
        part = given.pop(name, None)
        if part is None:
            raise InputError(f"This problem's model has {name}, so pass an expression or a value for it.")
        part = part if isinstance(part, cp.Expression) else cp.Constant(part)
        if [n for n in part.shape if n > 1] != [n for n in variable.shape if n > 1] or not part.is_affine():
            raise InputError(
                f"{name} must be affine and of the shape {variable.shape}, but has the shape {part.shape}."
            )
        parts.append(cp.vec(part, order="C"))
    for name, part in given.items():
        if isinstance(part, cp.Expression) or np.any(part):
            raise InputError(f"This problem's model has no {name}, so leave it out.")
    return cp.hstack(parts)


def sum_of_maxes(game: LinearGame, baseline: np.ndarray | None, w: Any) -> Formulation:
    """The worst case of D against the baseline; with no baseline, R."""
    layout, known = game.layout, {}
    if len(game.knowledge):
        known = {"Gt": knowledge_columns(game), "h": game.knowledge.h}
    offset = offsets(game, None if baseline is None else layout.float_local(game.X, baseline))
    base = np.zeros((layout.biased.stop, game.n_rows))
    program = Program(layout, game.X, game.labels, base, game.weight, offset, Sides.of(game), game.n_rows, **known)
    formulation = formulate(program, w)
    constant = 0.0 if baseline is None else game.rows(slice(0)).float_risk(baseline)
    return Formulation(formulation.objective - constant, formulation.constraints, [], formulation.multipliers)


def membership_lp(game: LinearGame, w: np.ndarray) -> cp.Problem:
    """Find q, and subgradients at the kinks, with 0 ∈ ∂R(w) + Σ q_ik·∂c_ik(w)."""
    layout, template, n_labeled = game.layout, game.template, game.n_labeled
    z = template.float_arguments(layout.float_local(game.X, w))
    values, slopes, _ = template.expand(z)
    terms, knots, jumps = template.kinks
    if len(terms):
        slopes = slopes + template.per_term(jumps * (z[terms] > knots + _NEAR))
    constraints, hard = [], np.eye(template.n_classes)[game.supervised.labels]
    shares: Any = cp.Constant(hard.T)
    if game.n_unlabeled:
        q = cp.Variable((game.n_unlabeled, template.n_classes), nonneg=True, name="q")
        constraints.append(cp.sum(q, axis=1) == 1)
        if len(game.knowledge):
            constraints.append(game.knowledge.G @ cp.vec(q, order="C") <= game.knowledge.h)
        shares = cp.vstack([hard, q]).T if n_labeled else q.T
    if template.n_options > template.n_classes:
        costs, owners = template.mixed(values), np.eye(template.n_classes)[:, template.option_label]
        largest = np.array([costs[options].max(0) for options in template.options_of])[template.option_label]
        by_label, shares = shares, cp.Variable(costs.shape, nonneg=True, name="options")
        constraints += [owners @ shares == by_label, cp.multiply(costs < largest - _NEAR, shares) == 0]
    mass = template.mix.T @ shares
    pulls = cp.multiply(slopes, mass)
    if template.shared is not None:
        pulls = pulls + template.shared.expand(z)[1]
    on_kink = np.abs(z[terms] - knots) <= _NEAR
    if on_kink.any():
        taken = cp.Variable(on_kink.shape, nonneg=True, name="kinks")
        constraints.append(taken <= cp.multiply(on_kink, mass[terms]))
        pulls = pulls + (np.eye(len(z))[:, terms] * jumps.T) @ taken
    local = template.directions.T @ cp.multiply(np.tile(game.weight, (len(z), 1)), pulls)
    parts = [game.X.T @ local[s] for s in range(template.n_scores)] + [
        cp.sum(local[r], keepdims=True) for r in layout.biased
    ]
    gradient, sides = cp.hstack(parts), Sides.of(game)
    if len(sides.shift):
        r = sides.C @ w
        slope = cp.Variable(len(r), name="sides")
        low, high = np.where(r > _NEAR, sides.right, sides.left), np.where(r < -_NEAR, sides.left, sides.right)
        constraints += [slope[j] >= low[j] for j in [np.flatnonzero(np.isfinite(low))] if len(j)]
        constraints += [slope[j] <= high[j] for j in [np.flatnonzero(np.isfinite(high))] if len(j)]
        gradient = gradient + sides.C.T @ (slope + 2 * sides.ridge * r)
    return cp.Problem(cp.Minimize(0), [*constraints, gradient == 0])
