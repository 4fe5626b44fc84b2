"""The risk and the labels' costs of a linear model, as CVXPY expressions."""

from collections.abc import Sequence
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.atoms import Expression
from cvxssl.model.game import LinearGame, WeightLayout
from cvxssl.programs.options import ScoredRows, split_costs, stacked_costs, total, whole_costs
from cvxssl.programs.pessimistic import Costs, SumOfMaxes, sum_of_maxes

#: CVXPY refuses infinite data, so a baseline's cost that overflows becomes this.
_LARGEST_COST = 1e150
#: For the proofs, a labeled row's terms stand one by one up to so many classes. Certificates of the versions 2 to 4
#: refer to that form.
_FEW_CLASSES = 32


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
    row_costs = game.row_costs
    risk = game.penalty.expressions(weights.coef)
    constraints = _constraints(game.layout, weights)
    labeled = []
    for k in range(row_costs.n_classes):
        chosen = np.flatnonzero((game.labels == k) & (game.weight > 0))
        if len(chosen):
            labeled.append(_scored(game.rows(chosen), weights, f"labeled_{k}", plain))
    most_unstacked = _FEW_CLASSES if plain else 2
    if row_costs.n_classes > most_unstacked and not row_costs.has_rival_options:
        risk += stacked_costs(row_costs, labeled)
    else:
        risk += [cp.sum(summand) for rows in labeled for summand in _summands(rows, plain)]
    constraints += [definition for rows in labeled for definition in rows.definitions]
    if not game.n_unlabeled:
        return Costs(total(risk), [], [cp.Constant(0.0)] * row_costs.n_classes, constraints)

    rows = _scored(game.unlabeled, weights, "unlabeled", plain)
    common, by_option = _option_costs(rows, np.arange(row_costs.n_options), plain)
    by_label = [_largest([by_option[o] for o in options]) for options in row_costs.options_of]
    weighted = rows.weighted(common + by_label)
    return Costs(total(risk), weighted[: len(common)], weighted[len(common) :], constraints + rows.definitions)


def _constraints(layout: WeightLayout, weights: WeightExpressions) -> list[cp.Constraint]:
    constraints = layout.constraints
    if not len(constraints):
        return []
    slack = cp.Constant(constraints.matrix, name="A") @ weights.vector
    constraint = slack == 0 if constraints.are_equalities else slack >= 0
    return [constraint.set_label(constraints.rule)]


def _summands(rows: ScoredRows, plain: bool) -> list[Expression]:
    """Of what rows of one label cost."""
    options = rows.row_costs.options_of[rows.label]
    common, by_option = _option_costs(rows, options, plain)
    if len(options) == 1 and not plain:  # All of its cost is common.
        return rows.weighted(common)
    return rows.weighted([*common, _largest(by_option)])


def _option_costs(rows: ScoredRows, options: np.ndarray, plain: bool) -> tuple[list[Expression], list[Expression]]:
    if plain:
        return [], whole_costs(rows, options)
    return split_costs(rows, options)


def _scored(rows: LinearGame, weights: WeightExpressions, name: str, plain: bool) -> ScoredRows:
    """With the scores f = X·coef + intercept.

    For a solver, the scores are a variable of their own. That states the data once however many terms there are, and
    keeps it out of the atoms, where CVXPY's bound propagation gives HiGHS a wrong problem.
    """
    scores = cp.Constant(rows.X, name=f"X_{name}") @ weights.coef.T
    if weights.intercept is not None and rows.row_costs.n_scores == 1:
        scores += weights.intercept
    elif weights.intercept is not None:
        ones = cp.Constant(np.ones((rows.n_rows, 1)), name="ones")
        scores += ones @ cp.reshape(weights.intercept, (1, -1), order="C")
    if plain:
        return ScoredRows(rows, name, scores, weights.thresholds, [])
    f = cp.Variable(scores.shape, name=f"f_{name}")
    return ScoredRows(rows, name, f, weights.thresholds, [(f == scores).set_label(f"scores {name}")])


def _largest(parts: list[Expression]) -> Expression:
    if len(parts) == 1:
        return parts[0]
    return cp.maximum(*parts)
