"""The risk and the labels' costs of a linear model, as CVXPY expressions."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.atoms import Expression
from cvxssl.model.game import Layout, LinearGame, Regularizer
from cvxssl.model.row_costs import RowCosts, combine
from cvxssl.programs.pessimistic import Costs, SumOfMaxes, sum_of_maxes


class Weights(NamedTuple):
    """Affine expressions in the shapes of a LinearModel's parts; None for those that the model lacks."""

    coef: Expression
    intercept: Expression | None = None
    thresholds: Expression | None = None

    @classmethod
    def variables(cls, layout: Layout, column_scales: np.ndarray | None = None) -> "Weights":
        """New variables. With scales, the solver's variable for coef is that of the columns divided by them."""
        parts = {name: cp.Variable(shape, name=name) for name, shape in _shapes(layout).items()}
        if column_scales is not None and (column_scales != 1).any():
            parts["coef"] = cp.multiply(np.broadcast_to(1 / column_scales, parts["coef"].shape), parts["coef"])
        return cls(**parts)

    @classmethod
    def given(cls, layout: Layout, **given: Any) -> "Weights":
        """The caller's expressions or values, checked."""
        parts = {}
        for name, shape in _shapes(layout).items():
            if (part := given.pop(name)) is None:
                raise InputError(f"This problem's model has {name}, so pass an expression or a value for it.")
            part = part if isinstance(part, cp.Expression) else cp.Constant(part)
            if [n for n in part.shape if n > 1] != [n for n in shape if n > 1] or not part.is_affine():
                raise InputError(f"{name} must be affine and of the shape {shape}, but has the shape {part.shape}.")
            parts[name] = cp.reshape(part, shape, order="C")
        for name, part in given.items():
            if isinstance(part, cp.Expression) or np.any(part):
                raise InputError(f"This problem's model has no {name}, so leave it out.")
        return cls(**parts)

    @property
    def by_name(self) -> dict[str, Expression]:
        return {name: part for name, part in self._asdict().items() if part is not None}

    @property
    def vector(self) -> Expression:
        return cp.hstack([cp.vec(part, order="C") for part in self if part is not None])

    def solved(self) -> np.ndarray | None:
        """The vector that a solver left in the variables, if it is finite. A variable in no term is 0."""
        if self.coef.value is None:
            return None
        parts = [np.zeros(part.size) if part.value is None else part.value for part in self if part is not None]
        w = np.concatenate([np.ravel(part) for part in parts])
        return w if np.isfinite(w).all() else None


def _shapes(layout: Layout) -> dict[str, tuple[int, ...]]:
    row_costs = layout.row_costs
    scores = (row_costs.n_scores,) * (row_costs.n_scores > 1)
    shapes = {"coef": (*scores, layout.n_features)} | ({"intercept": scores} if layout.fit_intercept else {})
    return shapes | ({"thresholds": (row_costs.n_thresholds,)} if row_costs.n_thresholds else {})


def column_scales(game: LinearGame) -> np.ndarray:
    """About each column's root mean square, the penalty's curvature included. Powers of two divide exactly."""
    total = game.weight.sum() or 1.0
    squares = (game.weight / total) @ (game.X * game.X) + game.penalty.typical_curvature(total)
    return 2.0 ** np.rint(np.log2(np.where(squares > 0, squares, 1)) / 2)


def pessimistic_program(game: LinearGame, weights: Weights, baseline: np.ndarray, classes: Sequence[Any]) -> SumOfMaxes:
    """The sum of maxes of a linear model against this baseline."""
    baseline_costs = np.minimum(game.unlabeled.float_costs(baseline).T, 1e150)  # CVXPY refuses infinite data
    baseline_risk = game.supervised.float_risk(baseline)
    return sum_of_maxes(linear_costs(game, weights), baseline_risk, baseline_costs, game.knowledge, classes)


def linear_costs(game: LinearGame, weights: Weights, plain: bool = False) -> Costs:
    """R(w) = Σ_labeled c_i,y_i(w) + Ω(coef), and the costs c_k(w) of the unlabeled rows.

    ``plain`` is for the proofs: each label's cost stands whole, and the weights are the only variables.
    """
    if game.stated_regularizer is not None:
        return _least_norm_costs(game.stated_regularizer, weights.coef)
    row_costs, labels = game.row_costs, range(game.row_costs.n_classes)
    risk, constraints = game.penalty.expressions(weights.coef), _constraints(game.layout, weights)
    for k in labels:
        if len(rows := np.flatnonzero((game.labels == k) & (game.weight > 0))):
            common, own, definition = _row_costs(game.rows(rows), weights, [k], f"labeled_{k}", plain)
            risk += map(cp.sum, own if plain else common)
            constraints += definition
    common, by_label = [], [cp.Constant(0.0)] * row_costs.n_classes
    if game.n_unlabeled:
        common, by_label, definition = _row_costs(game.unlabeled, weights, labels, "unlabeled", plain)
        constraints += definition
    return Costs(_total(risk), common, by_label, constraints)


def _least_norm_costs(regularizer: Regularizer, x: Expression) -> Costs:
    """The program that finds the minimiser of least norm. It has squares and constraints, and no rows."""
    r = regularizer.C @ x + regularizer.shift
    constraints = [
        sign * r[np.isinf(ends)] <= 0
        for sign, ends in ((-1, regularizer.left), (1, regularizer.right))
        if np.isinf(ends).any()
    ]
    return Costs(cp.sum_squares(r[regularizer.ridge > 0]), [], [], constraints)


def _constraints(layout: Layout, weights: Weights) -> list[cp.Constraint]:
    constraints = layout.constraints
    if not constraints.matrix.shape[0]:
        return []
    slack = cp.Constant(constraints.matrix, name="A") @ weights.vector
    return [(slack == 0 if constraints.least_multiplier < 0 else slack >= 0).set_label(constraints.rule)]


def _row_costs(
    rows: LinearGame, weights: Weights, labels: Sequence[int], name: str, plain: bool
) -> tuple[list[Expression], list[Expression], list[cp.Constraint]]:
    """For these rows: the summands that all of the labels pay, what each pays besides, and the scores' definition."""
    row_costs = rows.row_costs
    local, definition = _scores(rows, weights, name, plain)
    z = row_costs.arguments(local)
    options = np.flatnonzero(np.isin(row_costs.option_label, labels))
    common, own = ([], _whole_costs(row_costs, z, options)) if plain else _option_costs(row_costs, z, options)
    by_label = [_largest([own[o] for o in row_costs.options_of[k]]) for k in labels]
    if len(labels) == 1 and len(own) > 1 and not plain:
        common.append(by_label[0])
    if (rows.weight != 1).any():
        weight = cp.Constant(rows.weight, name=f"weight_{name}")
        common, by_label = ([cp.multiply(weight, part) for part in parts] for parts in (common, by_label))
    return common, by_label, definition


def _scores(rows: LinearGame, weights: Weights, name: str, plain: bool) -> tuple[list[Expression], list[cp.Constraint]]:
    """The rows' scores f = X·coef + intercept, then the thresholds.

    For a solver, the scores are a variable of their own. That states the data once however many terms there are, and
    keeps it out of the atoms, where CVXPY's bound propagation gives HiGHS a wrong problem.
    """
    row_costs, n_rows = rows.row_costs, rows.n_rows
    scores = cp.Constant(rows.X, name=f"X_{name}") @ weights.coef.T
    if weights.intercept is not None and row_costs.n_scores == 1:
        scores += weights.intercept
    elif weights.intercept is not None:
        scores += cp.Constant(np.ones((n_rows, 1)), name="ones") @ cp.reshape(weights.intercept, (1, -1), order="C")
    f = scores if plain else cp.Variable(scores.shape, name=f"f_{name}")
    local = [f] if row_costs.n_scores == 1 else [f[:, s] for s in range(row_costs.n_scores)]
    thresholds: Expression = weights.thresholds
    local += [cp.promote(thresholds[j], (n_rows,)) for j in range(row_costs.n_thresholds)]
    return local, [] if plain else [(f == scores).set_label(f"scores {name}")]


def _whole_costs(row_costs: RowCosts, z: list[Expression], options: np.ndarray) -> dict[int, Expression]:
    values = [atom.expression(x) for atom, x in zip(row_costs.atoms, z, strict=True)]
    common = row_costs.common_expressions(z)
    return {o: _total([combine(row_costs.mix[o], values), *common]) for o in options.tolist()}


def _option_costs(
    row_costs: RowCosts, z: list[Expression], options: np.ndarray
) -> tuple[list[Expression], dict[int, Expression]]:
    """The summands that all of these options pay, and what each pays besides.

    Where φ(−z) = φ(z) + k·z, a term is written by its mirror image. Then the quadratic loss gives a QP, and the
    logistic loss has one cone for each row, outside the max, which solvers find much easier.
    """
    mix, linear = row_costs.mix[options], np.zeros((len(options), len(z)))
    arguments = np.column_stack([row_costs.directions, row_costs.constants])
    for t, atom in enumerate(row_costs.atoms if len(options) > 1 else ()):
        for earlier in np.flatnonzero((arguments[:t] == -arguments[t]).all(1)):
            if atom.mirror_slope is not None and row_costs.atoms[earlier] is atom:
                mix[:, earlier] += mix[:, t]
                linear[:, earlier] += float(atom.mirror_slope) * mix[:, t]
                mix[:, t] = 0
    values = [
        atom.expression(x) if used else None for atom, x, used in zip(row_costs.atoms, z, mix.any(0), strict=True)
    ]
    table, terms = np.hstack([mix, linear]), values + z
    shared = table.min(0)
    common = [combine(shared, terms)] if shared.any() else []
    own = [combine(row, terms) if row.any() else cp.Constant(0.0) for row in table - shared]
    return common + row_costs.common_expressions(z), dict(zip(options.tolist(), own, strict=True))


def _largest(parts: list[Expression]) -> Expression:
    return parts[0] if len(parts) == 1 else cp.maximum(*parts)


def _total(parts: list[Expression]) -> Expression:
    return reduce(add, parts) if parts else cp.Constant(0.0)
