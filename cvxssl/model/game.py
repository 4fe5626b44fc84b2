"""The game: rows, a template, a penalty and knowledge, with the weights as one flat vector."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from cvxssl.model.atoms import Rigorous
from cvxssl.model.constraints import Constraints, RisingThresholds, ZeroSum
from cvxssl.model.labelings import Labelings, Polytope
from cvxssl.model.penalties import Penalty
from cvxssl.model.row_costs import RowCosts
from cvxssl.utils.matrices import DENSE_WEIGHTS, Matrix, blocks, dense, is_sparse, power_of_two

UNLABELED = -1


@dataclass(frozen=True, eq=False)
class Layout:
    """Where the weights lie in their vector: coef row by row, then the *biases*, which are intercepts or thresholds."""

    row_costs: RowCosts
    n_features: int
    fit_intercept: bool

    @cached_property
    def n_coef(self) -> int:
        return self.row_costs.n_scores * self.n_features

    @cached_property
    def biased(self) -> range:
        """The local coordinates that have a bias."""
        return range(0 if self.fit_intercept else self.row_costs.n_scores, self.row_costs.directions.shape[1])

    @cached_property
    def size(self) -> int:
        return self.n_coef + len(self.biased)

    def coef(self, score: int) -> slice:
        return slice(score * self.n_features, (score + 1) * self.n_features)

    def bias(self, local: int) -> int:
        return self.n_coef + local - self.biased.start

    def split(self, w: Any) -> tuple[Any, Any, Any]:
        """coef (S, d), the intercepts (S,), which are zero if there are none, and the thresholds."""
        n_scores = self.row_costs.n_scores
        intercept = w[self.n_coef : self.n_coef + n_scores] if self.fit_intercept else np.zeros(n_scores, w.dtype)
        return w[: self.n_coef].reshape(n_scores, -1), intercept, w[self.size - self.row_costs.n_thresholds :]

    def float_local(self, X: Matrix, w: np.ndarray) -> np.ndarray:
        """The local coordinates (R, n) of the rows."""
        n_scores = self.row_costs.n_scores
        local = np.ascontiguousarray((X @ w[: self.n_coef].reshape(n_scores, -1).T).T, dtype=float)
        if self.row_costs.n_thresholds:
            local = np.vstack([local, np.zeros((self.row_costs.n_thresholds, X.shape[0]))])
        local[self.biased.start :] += w[self.n_coef :, None]
        return local

    def local(self, X: Matrix, w: Rigorous) -> list[Rigorous]:
        """:meth:`float_local` in any arithmetic."""
        local = [X @ w[self.coef(s)] for s in range(self.row_costs.n_scores)]
        local += [local[0] * 0] * self.row_costs.n_thresholds
        return [x + w[self.bias(r) : self.bias(r) + 1] if r in self.biased else x for r, x in enumerate(local)]

    def gather(self, X: Matrix, local: np.ndarray) -> np.ndarray:
        """Σ_i of the gradients by w, from gradients (R, n) by the local coordinates."""
        coef = local[: self.row_costs.n_scores] @ X
        return np.concatenate([coef.ravel(), local[self.biased.start :].sum(1)])

    def lift(self, X: Matrix, local: np.ndarray) -> Matrix:
        """Each row's gradient by w, (n, p), from gradients (R, n) by the local coordinates."""
        scores, biases = local[: self.row_costs.n_scores], local[self.biased.start :].T
        if is_sparse(X):
            return scipy.sparse.hstack(
                [*(X * part[:, None] for part in scores), scipy.sparse.csr_array(biases)], format="csr"
            )
        return np.hstack([*(X * part[:, None] for part in scores), biases])

    @cached_property
    def constraints(self) -> Constraints:
        if self.row_costs.sum_to_zero:
            return ZeroSum(self.row_costs.n_scores, self.n_features, self.fit_intercept)
        return RisingThresholds(self.size, self.row_costs.n_thresholds)


@dataclass(frozen=True, eq=False)
class Regularizer:
    """The penalty and the constraints in one form: Σ_j ridge_j·r_j² + max(left_j·r_j, right_j·r_j), r = C·w + shift.

    An infinite slope makes a term a constraint.
    """

    C: Matrix
    shift: np.ndarray
    ridge: np.ndarray
    left: np.ndarray
    right: np.ndarray

    def __len__(self) -> int:
        return len(self.ridge)

    @classmethod
    def of(cls, layout: Layout, penalty: Penalty) -> "Regularizer":
        """A term for each coefficient, if there is a penalty, then one for each constraint."""
        constraints = layout.constraints
        counts = [layout.n_coef if penalty else 0, constraints.matrix.shape[0]]
        if layout.size > DENSE_WEIGHTS:
            C = scipy.sparse.vstack([scipy.sparse.eye_array(counts[0], layout.size), constraints.matrix], format="csr")
        else:
            C = np.vstack([np.eye(counts[0], layout.size), dense(constraints.matrix)])
        table = [[penalty.l2, 0.0], [-penalty.l1, -np.inf], [penalty.l1, 0.0 - constraints.least_multiplier]]
        return cls(C, np.zeros(sum(counts)), *np.repeat(table, counts, axis=1))


@dataclass(frozen=True, eq=False)
class LinearGame:
    """Ω(w) + Σ_i weight_i · max_k [c_ik(w) − c_ik(w0)] − Ω(w0), where a labeled row has only its own k.

    The labeled rows come first. The baseline w0 is not part of the game; with no unlabeled row it is a constant.
    """

    layout: Layout
    X: Matrix
    labels: np.ndarray
    weight: np.ndarray
    penalty: Penalty
    stated_knowledge: Polytope | None = None
    #: For a program that has no rows, in place of the penalty and the surrogate's constraints.
    stated_regularizer: Regularizer | None = None

    @cached_property
    def knowledge(self) -> Polytope:
        return self.stated_knowledge or Polytope.whole(self.n_unlabeled * self.row_costs.n_classes)

    @cached_property
    def labelings(self) -> Labelings:
        return Labelings(self.labels[: self.n_labeled], self.n_unlabeled, self.row_costs.option_label, self.knowledge)

    @cached_property
    def regularizer(self) -> Regularizer:
        return self.stated_regularizer or Regularizer.of(self.layout, self.penalty)

    @property
    def has_kinks(self) -> bool:
        return bool(self.penalty.atom.kinks or len(self.row_costs.kinks[0]))

    @property
    def row_costs(self) -> RowCosts:
        return self.layout.row_costs

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @cached_property
    def n_labeled(self) -> int:
        return int(np.count_nonzero(self.labels != UNLABELED))

    @property
    def n_unlabeled(self) -> int:
        return self.n_rows - self.n_labeled

    @cached_property
    def largest_feature(self) -> float:
        """In size."""
        parts = [self.X] if is_sparse(self.X) else (self.X[rows] for rows in blocks(self.n_rows, 8192))
        return float(max(max(part.max(), -part.min()) for part in parts))

    @cached_property
    def unit(self) -> float:
        """A power of two, at most 1, that stands for 1 in tolerances: about what a mistake on a labeled row costs."""
        weights = self.weight[: self.n_labeled]
        margins = np.array([[-1.0, 0.5, 1.0, 3.0]])
        spread = max(np.ptp(np.nan_to_num(atom.expand(margins)[0], posinf=0)) for atom, _ in self.row_costs.groups)
        size = weights.max(initial=0) * spread * np.abs(self.row_costs.mix).max()
        return power_of_two(size) if 1e-300 < size < 0.5 else 1.0

    def allowed(self, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Which options (O, n) each row may take."""
        labels = self.labels[rows]
        return (self.row_costs.option_label[:, None] == labels) | (labels == UNLABELED)

    def rows(self, rows: slice | np.ndarray) -> "LinearGame":
        """The game of some rows, without knowledge."""
        return LinearGame(self.layout, self.X[rows], self.labels[rows], self.weight[rows], self.penalty)

    @cached_property
    def supervised(self) -> "LinearGame":
        """R: the labeled rows alone."""
        return self.rows(slice(self.n_labeled))

    @cached_property
    def unlabeled(self) -> "LinearGame":
        """The unlabeled rows alone, with the knowledge and no penalty."""
        return replace(self.rows(slice(self.n_labeled, None)), penalty=Penalty(), stated_knowledge=self.knowledge)

    def labeled_as(self, q: np.ndarray) -> "LinearGame":
        """R_q: each unlabeled row becomes one labeled row for each label with q_ik > 0."""
        rows, labels = np.nonzero(q)
        source = np.concatenate([np.arange(self.n_labeled), self.n_labeled + rows])
        weight = self.weight[source] * np.concatenate([np.ones(self.n_labeled), q[rows, labels]])
        return LinearGame(self.layout, self.X[source], np.append(self.supervised.labels, labels), weight, self.penalty)

    def float_costs(self, w: np.ndarray) -> np.ndarray:
        """weight_i·c_ik(w), of the shape (K, n)."""
        costs = np.empty((self.row_costs.n_classes, self.n_rows))
        for rows in blocks(self.n_rows):
            unweighted = self.row_costs.float_costs(self.layout.float_local(self.X[rows], w))
            costs[:, rows] = np.where(self.weight[rows] > 0, unweighted, 0) * self.weight[rows]
        return costs

    def float_penalty(self, w: np.ndarray) -> float:
        """Ω(w), whether or not w meets the constraints."""
        regularizer = self.regularizer
        r = regularizer.C @ w + regularizer.shift
        slopes = np.where(r > 0, regularizer.right, regularizer.left)
        return float((regularizer.ridge * r + np.where(np.isfinite(slopes), slopes, 0)) @ r)

    def float_risk(self, w: np.ndarray) -> float:
        """Ω(w) + Σ_i weight_i·c_i,y_i(w), where every row is labeled."""
        return float(self.float_costs(w)[self.labels, np.arange(self.n_rows)].sum() + self.float_penalty(w))

    def float_worst_case(self, w: np.ndarray, multipliers: np.ndarray, baseline: np.ndarray) -> float:
        """The sum of maxes; ∞ where it overflows."""
        differences = (self.unlabeled.float_costs(w) - self.unlabeled.float_costs(baseline)).T
        worst = (differences - (multipliers @ self.knowledge.G).reshape(differences.shape)).max(1).sum()
        value = self.supervised.float_risk(w) - self.supervised.float_risk(baseline) + multipliers @ self.knowledge.h
        return float(value + worst) if np.isfinite(value + worst) else np.inf
