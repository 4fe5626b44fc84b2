"""The game: rows, their costs, a penalty and knowledge, with the weights as one flat vector."""

from dataclasses import dataclass, replace
from functools import cached_property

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
class WeightLayout:
    """Where the weights lie in their vector: coef row by row, then the *biases*, which are intercepts or thresholds.

    A row's R *local coordinates* are its S scores x·coef + intercept, then the thresholds. There are p weights.
    """

    row_costs: RowCosts
    n_features: int
    fit_intercept: bool

    @cached_property
    def n_coef(self) -> int:
        return self.row_costs.n_scores * self.n_features

    @cached_property
    def biased(self) -> range:
        """The local coordinates that have a bias."""
        first = 0 if self.fit_intercept else self.row_costs.n_scores
        return range(first, self.row_costs.n_local)

    @cached_property
    def size(self) -> int:
        return self.n_coef + len(self.biased)

    def coef(self, score: int) -> slice:
        return slice(score * self.n_features, (score + 1) * self.n_features)

    def bias(self, local: int) -> int:
        return self.n_coef + local - self.biased.start

    @cached_property
    def local_of_weight(self) -> np.ndarray:
        """For each weight, the local coordinate that it enters."""
        of_coef = np.repeat(np.arange(self.row_costs.n_scores), self.n_features)
        of_biases = np.array(self.biased, dtype=int)
        return np.concatenate([of_coef, of_biases])

    @cached_property
    def column_of_weight(self) -> np.ndarray:
        """For each weight, the column of [X, 1] that it multiplies."""
        of_coef = np.tile(np.arange(self.n_features), self.row_costs.n_scores)
        of_biases = np.full(len(self.biased), self.n_features)
        return np.concatenate([of_coef, of_biases])

    def score_places(self) -> np.ndarray:
        """A row for each score, with the positions of its coefficients and of its intercept, if it has one."""
        n_scores = self.row_costs.n_scores
        places = np.arange(self.n_coef).reshape(n_scores, self.n_features)
        if self.fit_intercept:
            return np.column_stack([places, self.n_coef + np.arange(n_scores)])
        return places

    def split(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """coef (S, d), the intercepts (S,), which are zero if there are none, and the thresholds."""
        n_scores = self.row_costs.n_scores
        coef = w[: self.n_coef].reshape(n_scores, -1)
        intercept = np.zeros(n_scores, w.dtype)
        if self.fit_intercept:
            intercept = w[self.n_coef : self.n_coef + n_scores]
        return coef, intercept, w[self.size - self.row_costs.n_thresholds :]

    def float_local(self, X: Matrix, w: np.ndarray) -> np.ndarray:
        """The local coordinates (R, n) of the rows."""
        coef = w[: self.n_coef].reshape(self.row_costs.n_scores, -1)
        local = (X @ coef.T).T if is_sparse(X) else coef @ X.T
        local = np.ascontiguousarray(local, dtype=float)
        if self.row_costs.n_thresholds:
            local = np.vstack([local, np.zeros((self.row_costs.n_thresholds, X.shape[0]))])
        local[self.biased.start :] += w[self.n_coef :, None]
        return local

    def local(self, X: Matrix, w: Rigorous) -> list[Rigorous]:
        """:meth:`float_local` in any arithmetic."""
        local = [X @ w[self.coef(s)] for s in range(self.row_costs.n_scores)]
        local += [local[0] * 0] * self.row_costs.n_thresholds
        for r in self.biased:
            local[r] = local[r] + w[self.bias(r) : self.bias(r) + 1]
        return local

    def gather(self, X: Matrix, local: np.ndarray) -> np.ndarray:
        """Σ_i of the gradients by w, from gradients (R, n) by the local coordinates."""
        coef = local[: self.row_costs.n_scores] @ X
        return np.concatenate([coef.ravel(), local[self.biased.start :].sum(1)])

    def lift(self, X: Matrix, local: np.ndarray) -> Matrix:
        """Each row's gradient by w, (n, p), from gradients (R, n) by the local coordinates."""
        by_coef = [X * slopes[:, None] for slopes in local[: self.row_costs.n_scores]]
        by_biases = local[self.biased.start :].T
        if is_sparse(X):
            return scipy.sparse.hstack([*by_coef, scipy.sparse.csr_array(by_biases)], format="csr")
        return np.hstack([*by_coef, by_biases])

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

    @cached_property
    def kinked(self) -> np.ndarray:
        """Which terms have a kink at r = 0."""
        return self.left < self.right

    @classmethod
    def of(cls, layout: WeightLayout, penalty: Penalty) -> "Regularizer":
        """A term for each coefficient, if there is a penalty, then one for each constraint."""
        constraints = layout.constraints
        n_penalised = layout.n_coef if penalty else 0
        if layout.size > DENSE_WEIGHTS:
            coefficients = scipy.sparse.eye_array(n_penalised, layout.size)
            C = scipy.sparse.vstack([coefficients, constraints.matrix], format="csr")
        else:
            C = np.vstack([np.eye(n_penalised, layout.size), dense(constraints.matrix)])
        counts = [n_penalised, len(constraints)]
        return cls(
            C,
            shift=np.zeros(sum(counts)),
            ridge=np.repeat([penalty.l2, 0.0], counts),
            left=np.repeat([-penalty.l1, -np.inf], counts),
            right=np.repeat([penalty.l1, 0.0 - constraints.least_multiplier], counts),
        )


@dataclass(frozen=True, eq=False)
class LinearGame:
    """Ω(w) + Σ_i weight_i · max_k [c_ik(w) − c_ik(w0)] − Ω(w0), where a labeled row has only its own k.

    The labeled rows come first. The baseline w0 is not part of the game; with no unlabeled row it is a constant.
    """

    layout: WeightLayout
    X: Matrix
    labels: np.ndarray
    weight: np.ndarray
    penalty: Penalty
    stated_knowledge: Polytope | None = None

    @cached_property
    def knowledge(self) -> Polytope:
        return self.stated_knowledge or Polytope.whole(self.n_unlabeled * self.row_costs.n_classes)

    @cached_property
    def labelings(self) -> Labelings:
        return Labelings(self.labels[: self.n_labeled], self.n_unlabeled, self.row_costs.option_label, self.knowledge)

    @cached_property
    def regularizer(self) -> Regularizer:
        return Regularizer.of(self.layout, self.penalty)

    @property
    def has_kinks(self) -> bool:
        return bool(self.penalty.atom.kinks or len(self.row_costs.kinks.terms))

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
        parts = [self.X]
        if not is_sparse(self.X):
            parts = [self.X[rows] for rows in blocks(self.n_rows, 8192)]
        return float(max(max(part.max(), -part.min()) for part in parts))

    @cached_property
    def unit(self) -> float:
        """A power of two, at most 1, that stands for 1 in tolerances: about what a mistake on a labeled row costs."""
        weights = self.weight[: self.n_labeled]
        margins = np.array([[-1.0, 0.5, 1.0, 3.0]])
        spread = 0.0
        for atom, _ in self.row_costs.groups:
            values, _, _ = atom.expand(margins)
            spread = max(spread, np.ptp(np.nan_to_num(values, posinf=0)))
        size = weights.max(initial=0) * spread * np.abs(self.row_costs.mix).max()
        if 1e-300 < size < 0.5:
            return power_of_two(size)
        return 1.0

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
        differences = self.float_differences(w, baseline)
        Gt_nu = (multipliers @ self.knowledge.G).reshape(differences.shape)
        risk_change = self.supervised.float_risk(w) - self.supervised.float_risk(baseline)
        value = risk_change + multipliers @ self.knowledge.h + (differences - Gt_nu).max(1).sum()
        return float(value) if np.isfinite(value) else np.inf

    def float_differences(self, w: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        """weight_i·[c_ik(w) − c_ik(w0)] of the unlabeled rows, (U, K)."""
        return (self.unlabeled.float_costs(w) - self.unlabeled.float_costs(baseline)).T
