"""The game as Newton's method sees it: in well-scaled variables, around a centre."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from cvxssl.linear.newton.preconditioner import Preconditioner
from cvxssl.linear.newton.whitening import Grams
from cvxssl.model.game import UNLABELED, Layout, LinearGame, Regularizer
from cvxssl.utils.matrices import DENSE_WEIGHTS, Matrix, blocks, is_sparse

#: Up to so many inequalities of knowledge, Gᵀ is dense.
_FEW_INEQUALITIES = 8


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise over x = (w, ν), with ν ≥ 0:

        regularizer(w) + linear·w + ½·wᵀ·quadratic·w + h·ν
        + Σ_i max_o [weight_i·cost_o(base_i + X_i·w) + (offset − Gᵀν)_oi]

    Arrays have their rows last. An option that a row may not take has the offset −∞. ``Gt`` is Gᵀ, with one
    row for each place in an (O, n) array. ``linear`` and ``quadratic`` stand for rows outside a working set,
    which also take ``used`` from h. ``mass`` is the total weight of all rows, those included.
    The game's objective is ``unit`` times this one.
    """

    layout: Layout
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
    used: Any = 0.0
    linear: Any = None
    quadratic: np.ndarray | None = None
    _last: list[np.ndarray] = field(default_factory=list, init=False)
    _last_hessian: list[np.ndarray] = field(default_factory=list, init=False)

    @property
    def X(self) -> Matrix:
        return self.grams.X

    @property
    def n_rows(self) -> int:
        return len(self.weight)

    @property
    def size(self) -> int:
        return self.layout.size + len(self.h)

    @property
    def is_large(self) -> bool:
        """Whether there are too many weights for dense matrices over them."""
        return is_sparse(self.regularizer.C) or self.layout.size > DENSE_WEIGHTS

    def rows(self, rows: np.ndarray) -> "Program":
        """The program without the other rows."""
        places = (rows + self.n_rows * np.arange(len(self.offset))[:, None]).ravel()
        return replace(
            self,
            grams=Grams(self.X[rows]),
            labels=self.labels[rows],
            base=self.base.take(rows, 1),
            weight=self.weight[rows],
            offset=self.offset.take(rows, 1),
            Gt=self.Gt[places],
        )

    def differences(self, x: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """The terms' arguments (T, n) of these rows, and what each option (O, n) is worth, but for what all pay."""
        row_costs = self.layout.row_costs
        z = row_costs.float_arguments(self.local(x)[:, rows])
        differences = (
            row_costs.mixed(np.minimum(row_costs.expand(z)[0], 1e130)) * self.weight[rows] + self.offset[:, rows]
        )
        return z, differences - self.knowledge_terms(x, rows)

    def local(self, x: np.ndarray) -> np.ndarray:
        """The rows' local coordinates (R, n). The last ones are kept, since they are asked for again and again."""
        if not self._last or not np.array_equal(self._last[0], x):
            self._last.clear()
            local = self.layout.float_local(self.X, x[: self.layout.size])
            self._last.extend([x.copy(), np.add(local, self.base, out=local)])
        return self._last[1]

    def knowledge_terms(self, x: np.ndarray, rows: slice) -> np.ndarray | float:
        """Gᵀν for these rows, of the shape (O, n)."""
        if not (multipliers := x[self.layout.size :]).any():
            return 0.0
        if rows.indices(self.n_rows) == (0, self.n_rows, 1):
            return (self.Gt @ multipliers).reshape(self.offset.shape)
        places = np.arange(*rows.indices(self.n_rows)) + self.n_rows * np.arange(len(self.offset))[:, None]
        return (self.Gt[places.ravel()] @ multipliers).reshape(places.shape)

    def regularizer_change(self, x: np.ndarray) -> np.ndarray:
        """The linear part of the regularizer's arguments. Each ν counts as one more term, with the slopes −∞ and h."""
        return np.concatenate([self.regularizer.C @ x[: self.layout.size], x[self.layout.size :]])

    @cached_property
    def Ct(self) -> Matrix:
        return self.regularizer.C.T

    def regularizer_hessian(self, curvature: np.ndarray) -> np.ndarray:
        """Cᵀ·diag(curvature)·C. The last one is kept, since a smooth penalty's never changes."""
        if not self._last_hessian or not np.array_equal(self._last_hessian[0], curvature):
            self._last_hessian[:] = curvature, (self.Ct * curvature) @ self.regularizer.C
        return self._last_hessian[1]

    @cached_property
    def whole_regularizer(self) -> Regularizer:
        """The regularizer's terms followed by those of ν. Its C is that of the weights alone."""
        regularizer, zeros = self.regularizer, np.zeros(len(self.h))
        pairs = (
            (regularizer.shift, zeros),
            (regularizer.ridge, zeros),
            (regularizer.left, zeros - np.inf),
            (regularizer.right, self.h),
        )
        return Regularizer(regularizer.C, *map(np.concatenate, pairs))

    @cached_property
    def regularizer_norms(self) -> np.ndarray:
        """How far each term's argument moves when scores move by about 1."""
        C = self.regularizer.C
        norms = np.concatenate([np.sqrt((C * C).sum(1)), 1 / self.knowledge_norms])
        return np.where(norms > 0, norms, 1.0)

    @cached_property
    def regularizer_softness(self) -> np.ndarray:
        """μ_j / width, so that a term on its kink curves about as much as all rows together."""
        return self.regularizer_norms**2 / np.repeat([self.mass, 1], [len(self.regularizer.shift), len(self.h)])

    @cached_property
    def metric(self) -> np.ndarray:
        """x·(metric·x) is about the weighted sum of the squared changes of the scores."""
        return np.concatenate([np.full(self.layout.size, self.mass), self.knowledge_norms**2])

    @cached_property
    def steepness(self) -> np.ndarray:
        """How fast each option parts from its row's cheapest as the scores move; at least 1 at an ordinary weight.

        The shape is (O, n), or (1, n) where one number serves a row.
        """
        row_costs = self.layout.row_costs
        spread = np.ones((1, 1))
        if (self.labels == UNLABELED).any() and any(atom.mirror_slope is None for atom, _ in row_costs.groups):
            slopes = np.maximum(row_costs.expand(row_costs.float_arguments(self.base))[1], -1e100)
            for direction in row_costs.directions.T:
                gradients = (row_costs.mix * direction) @ slopes
                cheapest = np.take_along_axis(gradients, self.offset.argmax(0)[None], 0) if len(gradients) > 2 else 0
                parting = np.abs(gradients - cheapest if len(gradients) > 2 else gradients[1] - gradients[0])
                spread = np.maximum(spread, parting * (self.labels == UNLABELED))
            if spread.max() < 16:
                spread = spread.max(0, keepdims=True)
        else:
            spread *= max(abs(float(atom.mirror_slope or 0)) for atom, _ in row_costs.groups) or 1
        if (self.weight == 1).all():
            return np.broadcast_to(spread, (len(spread), self.n_rows))
        return spread * np.where(self.weight > 0, self.weight, 1)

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

    @cached_property
    def row_softness(self) -> np.ndarray:
        """μ_i / width. A very steep option acts as a constraint, and gets a penalty of ordinary curvature."""
        return self.steepness * np.maximum(0.5, self.steepness / 16)


def knowledge_columns(game: LinearGame) -> Matrix:
    """Gᵀ with one row for each place in an (O, n) array."""
    row_costs, G = game.row_costs, game.knowledge.G
    if not G.nnz:
        return np.zeros((row_costs.n_options * game.n_rows, G.shape[0]))
    cells = np.arange(game.n_unlabeled) * row_costs.n_classes + row_costs.option_label[:, None]
    places = np.hstack([np.full((row_costs.n_options, game.n_labeled), G.shape[1]), cells]).ravel()
    if G.shape[0] <= _FEW_INEQUALITIES:
        return np.vstack([G.T.toarray(), np.zeros(G.shape[0])])[places]
    return scipy.sparse.vstack([G.T, scipy.sparse.csr_array((1, G.shape[0]))], format="csr")[places]


def offsets(game: LinearGame, local: np.ndarray | None) -> np.ndarray:
    """−weight_i·c_ik for each option that a row may take, else −∞; from the baseline's local coordinates."""
    if local is None:
        return np.where(game.allowed(), 0.0, -np.inf)
    row_costs, offset = game.row_costs, np.empty((game.row_costs.n_options, game.n_rows))
    for rows in blocks(game.n_rows):
        costs = np.minimum(row_costs.float_costs(local[:, rows]), 1e150)
        offset[:, rows] = costs[row_costs.option_label] * -game.weight[rows]
    offset[:, : game.n_labeled][~game.allowed(slice(game.n_labeled))] = -np.inf
    return offset


@dataclass(frozen=True, eq=False)
class State:
    """A point with its multipliers: the responsibilities (O, n), how much of each kink's jump is taken,
    and the regularizer's slopes. ``width`` is the width, in scores, to which ties and kinks are smoothed."""

    x: np.ndarray
    q: np.ndarray
    kinks: np.ndarray
    regularizer_slopes: np.ndarray
    width: float

    @classmethod
    def cold(cls, program: Program) -> "State":
        """The centre, with a q inverse to the options' steepness: the one that balances a row, where any does."""
        row_costs = program.layout.row_costs
        terms, knots, _ = row_costs.kinks
        q, kinks = np.empty_like(program.offset), np.empty((len(terms), program.n_rows))
        for rows in blocks(program.n_rows):
            z = row_costs.float_arguments(program.base[:, rows])
            slopes = row_costs.expand(z)[1]
            if len(terms):
                kinks[:, rows] = np.clip(z[terms] - knots + 0.5, 0, 1)
                slopes = slopes + row_costs.per_term(row_costs.kinks[2] * kinks[:, rows])
            ease = np.isfinite(program.offset[:, rows]) / np.clip(row_costs.mixed(np.abs(slopes)), 1e-100, 1e130)
            q[:, rows] = ease / ease.sum(0)
        slopes = np.concatenate([np.zeros(len(program.regularizer)), program.h])
        return cls(np.zeros(program.size), q, kinks, slopes, 0.5)

    @classmethod
    def settled(cls, program: Program, x: np.ndarray, slopes: np.ndarray, width: float) -> "State":
        """The point x, where each row takes its best option alone, and each kink is taken wholly or not at all."""
        terms, knots, _ = program.layout.row_costs.kinks
        q, kinks = np.empty_like(program.offset), np.empty((len(terms), program.n_rows))
        for rows in blocks(program.n_rows):
            z, differences = program.differences(x, rows)
            best = (differences == differences.max(0)).astype(float)
            q[:, rows], kinks[:, rows] = best / best.sum(0), z[terms] > knots
        return cls(x, q, kinks, slopes, width)
