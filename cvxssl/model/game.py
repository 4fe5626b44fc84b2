"""The game: rows, a template, a penalty and knowledge, with the weights as one flat vector."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import fsum
from typing import Any

import numpy as np
import scipy

from cvxssl.matrices import blocks, is_sparse
from cvxssl.model.penalties import Penalty
from cvxssl.model.template import Template

UNLABELED = -1


@dataclass(frozen=True, eq=False)
class Layout:
    """Where the weights lie in their vector: coef row by row, then the *biases*, which are intercepts or thresholds."""

    template: Template
    n_features: int
    fit_intercept: bool

    @cached_property
    def n_coef(self) -> int:
        return self.template.n_scores * self.n_features

    @cached_property
    def biased(self) -> range:
        """The local coordinates that have a bias."""
        return range(0 if self.fit_intercept else self.template.n_scores, self.template.directions.shape[1])

    @cached_property
    def size(self) -> int:
        return self.n_coef + len(self.biased)

    def coef(self, score: int) -> slice:
        return slice(score * self.n_features, (score + 1) * self.n_features)

    def bias(self, local: int) -> int:
        return self.n_coef + local - self.biased.start

    def split(self, w: Any) -> tuple[Any, Any, Any]:
        """coef (S, d), the intercepts (S,), which are zero if there are none, and the thresholds."""
        n_scores = self.template.n_scores
        intercept = w[self.n_coef : self.n_coef + n_scores] if self.fit_intercept else np.zeros(n_scores, w.dtype)
        return w[: self.n_coef].reshape(n_scores, -1), intercept, w[self.size - self.template.n_thresholds :]

    def float_local(self, X: Any, w: np.ndarray) -> np.ndarray:
        """The local coordinates (R, n) of the rows."""
        n_scores = self.template.n_scores
        local = np.ascontiguousarray((X @ w[: self.n_coef].reshape(n_scores, -1).T).T, dtype=float)
        if self.template.n_thresholds:
            local = np.vstack([local, np.zeros((self.template.n_thresholds, X.shape[0]))])
        local[self.biased.start :] += w[self.n_coef :, None]
        return local

    def local(self, X: Any, w: Any) -> list[Any]:
        """:meth:`float_local` in any arithmetic."""
        local = [X @ w[self.coef(s)] for s in range(self.template.n_scores)]
        local += [local[0] * 0] * self.template.n_thresholds
        return [x + w[self.bias(r) : self.bias(r) + 1] if r in self.biased else x for r, x in enumerate(local)]

    def gather(self, X: Any, local: np.ndarray) -> np.ndarray:
        """Σ_i of the gradients by w, from gradients (R, n) by the local coordinates."""
        coef = local[: self.template.n_scores] @ X
        return np.concatenate([coef.ravel(), local[self.biased.start :].sum(1)])

    def lift(self, X: Any, local: np.ndarray) -> Any:
        """Each row's gradient by w, (n, p), from gradients (R, n) by the local coordinates."""
        scores, biases = local[: self.template.n_scores], local[self.biased.start :].T
        if is_sparse(X):
            return scipy.sparse.hstack(
                [*(X * part[:, None] for part in scores), scipy.sparse.csr_array(biases)], format="csr"
            )
        return np.hstack([*(X * part[:, None] for part in scores), biases])

    @cached_property
    def constraints(self) -> Any:
        """The rows A of the constraints on w: A·w = 0 where scores sum to zero, else A·w ≥ 0 to order thresholds."""
        n_scores, n_thresholds = self.template.n_scores, self.template.n_thresholds
        if self.template.sum_to_zero:
            parts = [scipy.sparse.hstack([scipy.sparse.eye_array(self.n_features)] * n_scores)]
            return scipy.sparse.csr_array(
                scipy.sparse.block_diag(parts + [np.ones((1, n_scores))] * self.fit_intercept)
            )
        rows = np.zeros((max(n_thresholds - 1, 0), self.size))
        rows[:, self.size - n_thresholds :] = np.diff(np.eye(n_thresholds), axis=0)
        return rows

    def admits(self, w: np.ndarray) -> bool:
        """Whether floats meet the constraints exactly."""
        if not self.template.sum_to_zero:
            return bool((self.constraints @ w >= 0).all())
        coef, intercept, _ = self.split(w)
        return not any(fsum(column) for column in np.column_stack([coef, intercept]).T)

    def admitted(self, w: np.ndarray) -> np.ndarray:
        """Nearby floats that meet the constraints exactly."""
        if self.admits(w):
            return w
        w = w.copy()
        coef, intercept, thresholds = self.split(w)
        thresholds[:] = np.maximum.accumulate(thresholds)
        for part in (coef, intercept[:, None]) if self.template.sum_to_zero else ():
            # On a common grid, sums are exact.
            grid = np.spacing(2 * np.abs(part).sum(0))
            part[:] = np.rint(part / grid) * grid
            part[np.abs(part).argmax(0), np.arange(part.shape[1])] -= part.sum(0)
        return w


@dataclass(frozen=True, eq=False)
class Polytope:
    """G @ q.ravel() ≤ h, for the responsibilities q (U, K)."""

    G: Any
    h: np.ndarray

    def __len__(self) -> int:
        return len(self.h)

    @cached_property
    def row_scale(self) -> np.ndarray:
        """The factor that makes the largest entry of each row 1."""
        largest = abs(self.G).max(axis=1).toarray().ravel() if self.G.shape[1] else np.zeros(len(self))
        return 1 / np.where(largest > 1e-300, largest, 1)


NO_KNOWLEDGE = Polytope(None, np.zeros(0))


@dataclass(frozen=True, eq=False)
class LinearGame:
    """Ω(w) + Σ_i weight_i · max_k [c_ik(w) − c_ik(w0)] − Ω(w0), where a labeled row has only its own k.

    The labeled rows come first. The baseline w0 is not part of the game; with no unlabeled row it is a constant.
    """

    layout: Layout
    X: Any
    labels: np.ndarray
    weight: np.ndarray
    penalty: Penalty
    knowledge: Polytope = NO_KNOWLEDGE

    @property
    def template(self) -> Template:
        return self.layout.template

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

    def allowed(self, rows: Any = slice(None)) -> np.ndarray:
        """Which options (O, n) each row may take."""
        labels = self.labels[rows]
        return (self.template.option_label[:, None] == labels) | (labels == UNLABELED)

    def rows(self, rows: Any) -> "LinearGame":
        """The game of some rows, without knowledge."""
        return LinearGame(self.layout, self.X[rows], self.labels[rows], self.weight[rows], self.penalty)

    @cached_property
    def supervised(self) -> "LinearGame":
        """R: the labeled rows alone."""
        return self.rows(slice(self.n_labeled))

    @cached_property
    def unlabeled(self) -> "LinearGame":
        """The unlabeled rows alone, with the knowledge and no penalty."""
        return replace(self.rows(slice(self.n_labeled, None)), penalty=Penalty(), knowledge=self.knowledge)

    def labeled_as(self, q: np.ndarray) -> "LinearGame":
        """R_q: each unlabeled row becomes one labeled row for each label that has a share."""
        rows, labels = np.nonzero(q)
        source = np.concatenate([np.arange(self.n_labeled), self.n_labeled + rows])
        weight = self.weight[source] * np.concatenate([np.ones(self.n_labeled), q[rows, labels]])
        return LinearGame(self.layout, self.X[source], np.append(self.supervised.labels, labels), weight, self.penalty)

    def float_costs(self, w: np.ndarray) -> np.ndarray:
        """weight_i·c_ik(w), of the shape (K, n)."""
        costs = np.empty((self.template.n_classes, self.n_rows))
        for rows in blocks(self.n_rows):
            unweighted = self.template.float_costs(self.layout.float_local(self.X[rows], w))
            costs[:, rows] = np.where(self.weight[rows] > 0, unweighted, 0) * self.weight[rows]
        return costs

    def float_risk(self, w: np.ndarray) -> float:
        """Ω(w) + Σ_i weight_i·c_i,y_i(w), where every row is labeled."""
        coef = w[: self.layout.n_coef]
        penalty = self.penalty.l1 * np.abs(coef).sum() + self.penalty.l2 * (coef @ coef)
        return float(self.float_costs(w)[self.labels, np.arange(self.n_rows)].sum() + penalty)

    def responsibilities(self, shares: np.ndarray) -> np.ndarray:
        """q (U, K) from the shares (O, n) of the options."""
        unlabeled = shares[:, self.n_labeled :]
        return np.column_stack([unlabeled[options].sum(0) for options in self.template.options_of])
