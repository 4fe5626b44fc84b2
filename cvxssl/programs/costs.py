"""The risk and the labels' costs of a linear model, as CVXPY expressions."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.atoms import Expression
from cvxssl.model.game import LinearGame, WeightLayout
from cvxssl.model.row_costs import RowCosts, combine
from cvxssl.programs.pessimistic import Costs, SumOfMaxes, sum_of_maxes

#: CVXPY refuses infinite data, so a baseline's cost that overflows becomes this.
_LARGEST_COST = 1e150


class WeightExpressions(NamedTuple):
    """Affine expressions in the shapes of a LinearModel's parts; None for those that the model lacks."""

    coef: Expression
    intercept: Expression | None = None
    thresholds: Expression | None = None

    @classmethod
    def variables(cls, layout: WeightLayout, column_scales: np.ndarray | None = None) -> "WeightExpressions":
        """New variables. With scales, the solver's variable for coef is that of the columns divided by them."""
        parts = {name: cp.Variable(shape, name=name) for name, shape in _shapes(layout).items()}
        if column_scales is not None and (column_scales != 1).any():
            parts["coef"] = cp.multiply(np.broadcast_to(1 / column_scales, parts["coef"].shape), parts["coef"])
        return cls(**parts)

    @classmethod
    def given(cls, layout: WeightLayout, **given: object) -> "WeightExpressions":
        """The caller's expressions or values, checked."""
        parts = {}
        for name, shape in _shapes(layout).items():
            value = given.pop(name)
            if value is None:
                raise InputError(f"This problem's model has {name}, so pass an expression or a value for it.")
            part = value if isinstance(value, cp.Expression) else cp.Constant(value)
            if _squeezed(part.shape) != _squeezed(shape) or not part.is_affine():
                raise InputError(f"{name} must be affine and of the shape {shape}, but has the shape {part.shape}.")
            parts[name] = cp.reshape(part, shape, order="C")
        for name, value in given.items():
            if isinstance(value, cp.Expression) or np.any(np.asarray(value)):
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
        parts = []
        for part in self.by_name.values():
            parts.append(np.zeros(part.size) if part.value is None else np.ravel(part.value))
        w = np.concatenate(parts)
        if not np.isfinite(w).all():
            return None
        return w


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length > 1]


def _shapes(layout: WeightLayout) -> dict[str, tuple[int, ...]]:
    """Of the parts that the model has. With one score, coef is a vector and the intercept a scalar."""
    row_costs = layout.row_costs
    scores: tuple[int, ...] = ()
    if row_costs.n_scores > 1:
        scores = (row_costs.n_scores,)
    shapes = {"coef": (*scores, layout.n_features)}
    if layout.fit_intercept:
        shapes["intercept"] = scores
    if row_costs.n_thresholds:
        shapes["thresholds"] = (row_costs.n_thresholds,)
    return shapes


def column_scales(game: LinearGame) -> np.ndarray:
    """About each column's root mean square, the penalty's curvature included. Powers of two divide exactly."""
    total = game.weight.sum() or 1.0
    squares = (game.weight / total) @ (game.X * game.X) + game.penalty.typical_curvature(total)
    return 2.0 ** np.rint(np.log2(np.where(squares > 0, squares, 1)) / 2)


def pessimistic_program(
    game: LinearGame, weights: WeightExpressions, baseline: np.ndarray, classes: Sequence[object]
) -> SumOfMaxes:
    """The sum of maxes of a linear model against this baseline."""
    baseline_costs = np.minimum(game.unlabeled.float_costs(baseline).T, _LARGEST_COST)
    baseline_risk = game.supervised.float_risk(baseline)
    return sum_of_maxes(linear_costs(game, weights), baseline_risk, baseline_costs, game.knowledge, classes)


def linear_costs(game: LinearGame, weights: WeightExpressions, plain: bool = False) -> Costs:
    """R(w) = Σ_labeled c_i,y_i(w) + Ω(coef), and the costs c_k(w) of the unlabeled rows.

    ``plain`` is for the proofs: each label's cost stands whole, and the weights are the only variables.
    """
    labels = range(game.row_costs.n_classes)
    risk = game.penalty.expressions(weights.coef)
    constraints = _constraints(game.layout, weights)
    for k in labels:
        rows = np.flatnonzero((game.labels == k) & (game.weight > 0))
        if len(rows):
            labeled = _costs_of_rows(game.rows(rows), weights, [k], f"labeled_{k}", plain)
            summands = labeled.by_label if plain else labeled.common
            risk += [cp.sum(summand) for summand in summands]
            constraints += labeled.definitions
    if not game.n_unlabeled:
        return Costs(_total(risk), [], [cp.Constant(0.0)] * len(labels), constraints)
    unlabeled = _costs_of_rows(game.unlabeled, weights, labels, "unlabeled", plain)
    return Costs(_total(risk), unlabeled.common, unlabeled.by_label, constraints + unlabeled.definitions)


def _constraints(layout: WeightLayout, weights: WeightExpressions) -> list[cp.Constraint]:
    constraints = layout.constraints
    if not len(constraints):
        return []
    slack = cp.Constant(constraints.matrix, name="A") @ weights.vector
    constraint = slack == 0 if constraints.are_equalities else slack >= 0
    return [constraint.set_label(constraints.rule)]


class _CostsOfRows(NamedTuple):
    """A label costs the sum of ``common`` plus its entry of ``by_label``. ``definitions`` define the scores."""

    common: list[Expression]
    by_label: list[Expression]
    definitions: list[cp.Constraint]


def _costs_of_rows(
    rows: LinearGame, weights: WeightExpressions, labels: Sequence[int], name: str, plain: bool
) -> _CostsOfRows:
    row_costs = rows.row_costs
    local, definitions = _local_coordinates(rows, weights, name, plain)
    z = row_costs.arguments(local)
    options = np.flatnonzero(np.isin(row_costs.option_label, labels))
    common: list[Expression] = []
    if plain:
        own = _whole_costs(row_costs, z, options)
    else:
        common, own = _split_costs(row_costs, z, options)
    by_label = []
    for k in labels:
        by_label.append(_largest([own[o] for o in row_costs.options_of[k]]))
    if len(labels) == 1 and len(own) > 1 and not plain:
        common.append(by_label[0])
    if (rows.weight != 1).any():
        weight = cp.Constant(rows.weight, name=f"weight_{name}")
        common = [cp.multiply(weight, part) for part in common]
        by_label = [cp.multiply(weight, part) for part in by_label]
    return _CostsOfRows(common, by_label, definitions)


def _local_coordinates(
    rows: LinearGame, weights: WeightExpressions, name: str, plain: bool
) -> tuple[list[Expression], list[cp.Constraint]]:
    """The rows' scores f = X·coef + intercept, then the thresholds; and the constraints that define them.

    For a solver, the scores are a variable of their own. That states the data once however many terms there are, and
    keeps it out of the atoms, where CVXPY's bound propagation gives HiGHS a wrong problem.
    """
    row_costs = rows.row_costs
    scores = cp.Constant(rows.X, name=f"X_{name}") @ weights.coef.T
    if weights.intercept is not None and row_costs.n_scores == 1:
        scores += weights.intercept
    elif weights.intercept is not None:
        ones = cp.Constant(np.ones((rows.n_rows, 1)), name="ones")
        scores += ones @ cp.reshape(weights.intercept, (1, -1), order="C")

    definitions = []
    if not plain:
        f = cp.Variable(scores.shape, name=f"f_{name}")
        definitions.append((f == scores).set_label(f"scores {name}"))
        scores = f
    local = [scores]
    if row_costs.n_scores > 1:
        local = [scores[:, s] for s in range(row_costs.n_scores)]
    if weights.thresholds is not None:
        local += [cp.promote(weights.thresholds[j], (rows.n_rows,)) for j in range(row_costs.n_thresholds)]
    return local, definitions


def _whole_costs(row_costs: RowCosts, z: list[Expression], options: np.ndarray) -> dict[int, Expression]:
    values = [atom.expression(x) for atom, x in zip(row_costs.atoms, z, strict=True)]
    common = row_costs.common_expressions(z)
    return {o: _total([combine(row_costs.mix[o], values), *common]) for o in options.tolist()}


def _split_costs(
    row_costs: RowCosts, z: list[Expression], options: np.ndarray
) -> tuple[list[Expression], dict[int, Expression]]:
    """The summands that all of these options have, and what each costs besides."""
    mix = row_costs.mix[options]
    linear = np.zeros(mix.shape)
    if len(options) > 1:
        _fold_mirror_images(row_costs, mix, linear)
    values: list[Expression] = [None] * len(z)
    for t in np.flatnonzero(mix.any(0)):
        values[t] = row_costs.atoms[t].expression(z[t])
    coefficients = np.hstack([mix, linear])
    summands = values + z

    shared = coefficients.min(0)
    common = []
    if shared.any():
        common.append(combine(shared, summands))
    own = {}
    for o, rest in zip(options.tolist(), coefficients - shared, strict=True):
        own[o] = combine(rest, summands) if rest.any() else cp.Constant(0.0)
    return common + row_costs.common_expressions(z), own


def _fold_mirror_images(row_costs: RowCosts, mix: np.ndarray, linear: np.ndarray) -> None:
    """Where φ(−z) = φ(z) + k·z, move a term's weights in ``mix`` to its mirror image, and k·z to ``linear``.

    Then the quadratic loss gives a QP, and the logistic loss has one cone for each row, outside the max, which solvers
    find much easier.
    """
    arguments = np.column_stack([row_costs.directions, row_costs.constants])
    for t, atom in enumerate(row_costs.atoms):
        for earlier in np.flatnonzero((arguments[:t] == -arguments[t]).all(1)):
            if atom.mirror_slope is not None and row_costs.atoms[earlier] is atom:
                mix[:, earlier] += mix[:, t]
                linear[:, earlier] += float(atom.mirror_slope) * mix[:, t]
                mix[:, t] = 0


def _largest(parts: list[Expression]) -> Expression:
    if len(parts) == 1:
        return parts[0]
    return cp.maximum(*parts)


def _total(parts: list[Expression]) -> Expression:
    if not parts:
        return cp.Constant(0.0)
    return reduce(add, parts)
