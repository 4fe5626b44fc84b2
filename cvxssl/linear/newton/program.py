"""The game as Newton's method sees it: in well-scaled variables, around a centre."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cvxssl.linear.newton.metric import Metric
from cvxssl.linear.newton.preconditioner import Preconditioner, suits_blocks
from cvxssl.linear.newton.whitening import Grams
from cvxssl.model.game import UNLABELED, Regularizer, WeightLayout
from cvxssl.model.row_costs import RowCosts
from cvxssl.utils.matrices import DENSE_WEIGHTS, Matrix, is_sparse

#: Values and slopes are cut off at this size, so that an overflow does not spoil the options with q = 0.
HUGE = 1e130
#: An option that is steeper than this acts as a constraint.
_VERY_STEEP = 16


class SetAside(NamedTuple):
    """What the rows outside a working set add to the objective: linear·w + ½·wᵀ·quadratic·w − used·ν."""

    linear: np.ndarray
    quadratic: np.ndarray
    used: np.ndarray


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise over x = (w, ν), with ν ≥ 0:

        regularizer(w) + h·ν + Σ_i max_o [weight_i·cost_o(base_i + X_i·w) + (offset − Gᵀν)_oi] + the rows set aside

    Attributes
    ----------
    base : (R, n), the local coordinates at the centre
    offset : (O, n); −∞ for an option that a row may not take
    mass : the total weight of all rows, those set aside included
    unit : the game's objective is this times the program's
    Gt : Gᵀ, with one row for each place in an (O, n) array
    knowledge_norms : the length of each of its columns
    is_equality : the inequalities that are known to be tight, whose ν may be negative too
    """

    layout: WeightLayout
    grams: Grams
    labels: np.ndarray
    base: np.ndarray
    weight: np.ndarray
    offset: np.ndarray
    regularizer: Regularizer
    mass: float
    unit: float
    Gt: Matrix
    h: np.ndarray
    knowledge_norms: np.ndarray
    is_equality: np.ndarray
    metric: Metric
    set_aside: SetAside | None = None
    #: The last argument and result of the two methods that keep them.
    _last_local: list[np.ndarray] = field(default_factory=list, init=False)
    _last_hessian: list[np.ndarray] = field(default_factory=list, init=False)

    @property
    def X(self) -> Matrix:
        return self.grams.X

    @property
    def row_costs(self) -> RowCosts:
        return self.layout.row_costs

    @property
    def n_rows(self) -> int:
        return len(self.weight)

    @property
    def size(self) -> int:
        return self.layout.size + len(self.h)

    @cached_property
    def is_large(self) -> bool:
        """Whether there are too many weights for dense matrices over them."""
        return is_sparse(self.regularizer.C) or self.layout.size > DENSE_WEIGHTS

    @cached_property
    def has_dear_steps(self) -> bool:
        """Whether it is large, and conjugate gradients have no preconditioner that copes with narrow smoothing."""
        return self.is_large and not suits_blocks(self.layout, self.n_rows)

    def _places(self, rows: np.ndarray) -> np.ndarray:
        """The rows of ``Gt`` that belong to these rows of the data, (O, len(rows))."""
        return rows + self.n_rows * np.arange(len(self.offset))[:, None]

    def rows(self, rows: np.ndarray) -> "Program":
        """The program without the other rows."""
        return replace(
            self,
            grams=Grams(self.X[rows]),
            labels=self.labels[rows],
            base=self.base.take(rows, 1),
            weight=self.weight[rows],
            offset=self.offset.take(rows, 1),
            Gt=self.Gt[self._places(rows).ravel()],
        )

    def differences(self, x: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """The terms' arguments (T, n) of these rows, and the entries (O, n) of their maxes, up to a common part."""
        z = self.row_costs.float_arguments(self.local(x)[:, rows])
        values, _, _ = self.row_costs.expand(z)
        costs = self.row_costs.mixed(np.minimum(values, HUGE)) * self.weight[rows]
        return z, costs + self.offset[:, rows] - self.knowledge_terms(x, rows)

    def local(self, x: np.ndarray) -> np.ndarray:
        """The rows' local coordinates (R, n). The last ones are kept, since they are asked for again and again."""
        if not self._last_local or not np.array_equal(self._last_local[0], x):
            self._last_local.clear()
            local = self.layout.float_local(self.X, x[: self.layout.size])
            local += self.base
            self._last_local.extend([x.copy(), local])
        return self._last_local[1]

    def knowledge_terms(self, x: np.ndarray, rows: slice) -> np.ndarray | float:
        """Gᵀν for these rows, of the shape (O, n)."""
        multipliers = x[self.layout.size :]
        if not multipliers.any():
            return 0.0
        if rows.indices(self.n_rows) == (0, self.n_rows, 1):
            return (self.Gt @ multipliers).reshape(self.offset.shape)
        places = self._places(np.arange(*rows.indices(self.n_rows)))
        return (self.Gt[places.ravel()] @ multipliers).reshape(places.shape)

    def regularizer_change(self, x: np.ndarray) -> np.ndarray:
        """The linear part of the arguments of :attr:`whole_regularizer`."""
        return np.concatenate([self.regularizer.C @ x[: self.layout.size], x[self.layout.size :]])

    @cached_property
    def Ct(self) -> Matrix:
        return self.regularizer.C.T

    def regularizer_hessian(self, curvature: np.ndarray) -> np.ndarray:
        """Cᵀ·diag(curvature)·C. The last one is kept, since a smooth penalty's never changes."""
        if not self._last_hessian or not np.array_equal(self._last_hessian[0], curvature):
            self._last_hessian[:] = [curvature, (self.Ct * curvature) @ self.regularizer.C]
        return self._last_hessian[1]

    @cached_property
    def whole_regularizer(self) -> Regularizer:
        """The regularizer's terms, then one for each ν, with the slopes −∞ and h. Its C is of the weights alone."""
        regularizer = self.regularizer
        zeros = np.zeros(len(self.h))
        return Regularizer(
            regularizer.C,
            shift=np.append(regularizer.shift, zeros),
            ridge=np.append(regularizer.ridge, zeros),
            left=np.append(regularizer.left, np.where(self.is_equality, self.h, -np.inf)),
            right=np.append(regularizer.right, self.h),
        )

    @cached_property
    def regularizer_norms(self) -> np.ndarray:
        """How far each term's argument moves when scores move by about 1."""
        C = self.regularizer.C
        norms = np.concatenate([np.sqrt((C * C).sum(1)), 1 / self.knowledge_norms])
        return np.where(norms > 0, norms, 1.0)

    @cached_property
    def regularizer_softness(self) -> np.ndarray:
        """μ_j / width, so that a term on its kink curves about as much as all rows together."""
        return self.regularizer_norms**2 / np.repeat([self.mass, 1], [len(self.regularizer), len(self.h)])

    def distance(self, change: np.ndarray) -> float:
        """The root mean square change of the scores, and of Gᵀν, that this change of x makes."""
        return float(np.sqrt(change @ self.metric.times(change) / self.mass))

    @cached_property
    def steepness(self) -> np.ndarray:
        """How fast each option parts from its row's cheapest as the scores move; at least 1 at an ordinary weight.

        The shape is (O, n), or (1, n) where one number serves a row.
        """
        mirror_slopes = [atom.mirror_slope for atom, _ in self.row_costs.groups]
        if None in mirror_slopes and (self.labels == UNLABELED).any():
            steepness = self._steepness_at_centre()
        else:  # φ(−z) − φ(z) is linear, so it is the same everywhere.
            largest = max(abs(float(slope or 0)) for slope in mirror_slopes)
            steepness = np.full((1, 1), largest or 1.0)
        if (self.weight == 1).all():
            return np.broadcast_to(steepness, (len(steepness), self.n_rows))
        return steepness * np.where(self.weight > 0, self.weight, 1)

    def _steepness_at_centre(self) -> np.ndarray:
        row_costs = self.row_costs
        _, slopes, _ = row_costs.expand(row_costs.float_arguments(self.base))
        slopes = np.maximum(slopes, -1e100)
        cheapest = self.offset.argmax(0)[None]
        is_unlabeled = self.labels == UNLABELED
        steepness = np.ones((1, 1))
        for direction in row_costs.directions.T:
            gradients = (row_costs.mix * direction) @ slopes
            if len(gradients) == 2:
                parting = gradients[1] - gradients[0]
            else:
                parting = gradients - np.take_along_axis(gradients, cheapest, 0)
            steepness = np.maximum(steepness, np.abs(parting) * is_unlabeled)
        if steepness.max() < _VERY_STEEP:
            return steepness.max(0, keepdims=True)
        return steepness

    @cached_property
    def row_softness(self) -> np.ndarray:
        """μ_i / width. A very steep option acts as a constraint, and gets a penalty of ordinary curvature."""
        return self.steepness * np.maximum(0.5, self.steepness / _VERY_STEEP)

    @cached_property
    def preconditioner(self) -> Preconditioner:
        return Preconditioner(self.X)

    @cached_property
    def squares(self) -> Matrix:
        return self.X * self.X

    @cached_property
    def leverage(self) -> np.ndarray:
        """How far each row's scores move when the typical row's move by 1."""
        squares = (self.X * self.X).sum(1) if is_sparse(self.X) else np.einsum("ij,ij->i", self.X, self.X)
        squares += 1
        squares /= self.X.shape[1] + 1
        return np.sqrt(squares, out=squares)
