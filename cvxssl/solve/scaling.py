"""Preconditioning: a game becomes a program in whitened variables, and its solution is mapped back."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from cvxssl.model.game import Game, Layout, blocks, dense
from cvxssl.solve.program import DENSE_WEIGHTS, Program, Sides, State, knowledge_columns, offsets

#: Relative to the largest, a singular value of the scaled columns below this is taken for rounding.
RANK_TOLERANCE = 1e-13


@dataclass(frozen=True, eq=False)
class Candidate:
    """A float solution in the user's units. Nothing about it is proved.

    ``slopes`` (T, n) are the terms' subgradients, ``sides`` the slopes of the kinks of :class:`Sides`,
    and ``multipliers`` is ν. ``moved`` is about how far the scores are from the centre's.
    """

    w: np.ndarray
    multipliers: np.ndarray
    shares: np.ndarray
    slopes: np.ndarray
    sides: np.ndarray
    converged: bool
    moved: float = 0.0

    def constraint_multipliers(self, layout: Layout) -> np.ndarray:
        """μ for each constraint on the weights. Those are the last sides, and μ is minus their slope."""
        return -self.sides[len(self.sides) - layout.constraints.shape[0] :]


class Scaled:
    """A game around a centre: w = centre + P·x, with the objective divided by a typical row weight.

    The centre is the baseline too, where the game has unlabeled rows.
    """

    def __init__(self, game: Game, centre: np.ndarray, sides: Sides | None = None) -> None:
        self.game, self.centre = game, centre
        positive = game.weight[game.weight > 0]
        self.unit = float(positive.mean()) if len(positive) else 1.0
        base = game.layout.float_local(game.X, centre)
        # A labeled row with a huge score is far out on the loss's flat side. It must not set the scale for the others.
        emphasis = game.weight if game.n_unlabeled else game.weight / np.maximum(np.abs(base).max(0) / 100, 1) ** 4
        X, self.P = _whitened(game, emphasis)
        self.sides = sides = Sides.of(game) if sides is None else sides
        offset = offsets(game, base if game.n_unlabeled else None)
        _leave_room(offset[:, game.n_labeled :], self.unit)
        offset /= self.unit
        C, shift = sides.C @ self.P, sides.C @ centre + sides.shift
        # Whitening can leave the equalities nearly parallel, so they are replaced by an orthonormal set.
        self._mixing = np.zeros((0, 0))
        if game.template.sum_to_zero and not sparse.issparse(C):
            self._mixing = _orthonormalising(C[-game.layout.constraints.shape[0] :])
            for part in (C, shift):
                part[-len(self._mixing) :] = self._mixing @ part[-len(self._mixing) :]
        self.program = Program(
            replace(game.layout, n_features=X.shape[1]),
            X,
            game.labels,
            base,
            game.weight / self.unit,
            offset,
            Sides(
                C,
                shift,
                *(part / self.unit for part in (sides.ridge, sides.left, sides.right)),
            ),
            max(len(positive), 1),
        )
        self._row_scale = np.zeros(0)
        if len(game.knowledge):
            self._row_scale = game.knowledge.row_scale
            G, Gt = game.knowledge.G * self._row_scale[:, None], knowledge_columns(game) * self._row_scale
            self.program = replace(
                self.program,
                Gt=sparse.csr_array(Gt) if sparse.issparse(Gt) else Gt,
                h=np.minimum(game.knowledge.h * self._row_scale, abs(G).sum(1) + 1),  # past that it binds nothing
                knowledge_norms=np.sqrt(np.maximum((G * G).sum(1), 1)),
            )

    def candidate(self, state: State, converged: bool) -> Candidate:
        layout, program, template = self.game.layout, self.program, self.game.template
        w = self.centre + self.P @ state.x[: program.layout.size]
        slopes = state.sides[: len(self.sides.shift)].copy()
        mixed = slice(len(slopes) - len(self._mixing), None)
        slopes[mixed] = slopes[mixed] @ self._mixing
        if self.game.penalty.l1 and converged:
            coef, n = w[: layout.n_coef], layout.n_coef
            coef[(np.abs(slopes[:n]) < program.sides.right[:n]) & (np.abs(coef) < 1e-8 * program.side_norms[:n])] = 0
        if template.n_thresholds > 1 and converged:
            thresholds = layout.split(w)[2]
            for j in np.flatnonzero(slopes[1 - len(thresholds) :] < 0):
                if thresholds[j + 1] - thresholds[j] < 1e-8 * (1 + abs(thresholds[j])):
                    thresholds[j + 1] = thresholds[j]
        u = template.expand(template.float_arguments(program.local(state.x)))[1]
        for term, jump, taken in zip(template.kinks[0], template.kinks[2], state.kinks, strict=True):
            u[term] += jump * taken
        multipliers = np.maximum(state.x[program.layout.size :], 0) * self._row_scale * self.unit
        moved = float(np.linalg.norm(state.x[: program.layout.size]))
        return Candidate(layout.admitted(w), multipliers, state.shares, u, slopes * self.unit, converged, moved)


def triangle_of(matrix: np.ndarray) -> np.ndarray:
    """The R of a QR factorisation."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _orthonormalising(rows: np.ndarray) -> np.ndarray:
    """M for which the rows of M·rows are orthonormal, or zero."""
    sizes = np.linalg.norm(rows, axis=1)
    sizes = np.where(sizes > 0, sizes, 1)
    vectors, singular, _ = np.linalg.svd(rows / sizes[:, None])
    singular = np.append(singular, np.zeros(len(rows) - len(singular)))
    return (vectors / np.where(singular > RANK_TOLERANCE, singular, np.inf)).T / sizes


def _leave_room(offset: np.ndarray, unit: float) -> None:
    """Keep an option with a huge cost clear of a tie, where the rounding of that cost would swallow the gain."""
    if offset.size and offset.min() < -1e4 * unit:
        offset[offset < 1e4 * (offset.max(0) - unit)] *= 1 - 1e-10


def _whitened(game: Game, weight: np.ndarray) -> tuple[Any, Any]:
    """Features whose weighted second moments, the penalty's included, are about the identity; and the map P."""
    layout, X, total = game.layout, game.X, weight.sum() or 1.0
    n_scores, n_biases = layout.template.n_scores, len(layout.biased)
    share = weight / total
    ridge = min(game.penalty.l2 / total + min(game.penalty.l1 / total, 1e100) ** 2, 1e200)
    if not game.n_rows:
        return X, sparse.eye_array(layout.size, format="csr") if layout.size > DENSE_WEIGHTS else np.eye(layout.size)
    if layout.size > DENSE_WEIGHTS or (sparse.issparse(X) and X.shape[0] * X.shape[1] > max(2**21, 4 * X.nnz)):
        moments = share @ (X * X) + ridge
        scale = 1 / np.sqrt(np.where(moments > 0, moments, 1))
        P = sparse.diags_array(np.concatenate([np.tile(scale, n_scores), np.ones(n_biases)]), format="csr")
        scaled = sparse.csr_array(X * scale) if sparse.issparse(X) else X * scale
        return scaled, P if layout.size > DENSE_WEIGHTS else P.toarray()
    X = dense(X)
    mean = share @ X if n_biases else np.zeros(X.shape[1])
    transform = _whitening(X, share, mean, ridge)
    whitened = np.empty((len(X), transform.shape[1]), order="F")  # weighting the rows then runs along memory
    for rows in blocks(len(X), 2048):
        whitened.T[:, rows] = transform.T @ (X[rows] - mean).T
    P = np.zeros((layout.size, n_scores * transform.shape[1] + n_biases))
    P[layout.n_coef :, P.shape[1] - n_biases :] = np.eye(n_biases)
    for score in range(n_scores):
        columns = slice(score * transform.shape[1], (score + 1) * transform.shape[1])
        P[layout.coef(score), columns] = transform
        if layout.fit_intercept:
            P[layout.bias(score), columns] = -mean @ transform
        else:  # moving the score is moving the thresholds the other way
            P[layout.n_coef :, columns] = mean @ transform
    return whitened, P


def _whitening(X: np.ndarray, share: np.ndarray, mean: np.ndarray, ridge: float) -> np.ndarray:
    """T with Tᵀ·(covariance + ridge)·T = I, without the directions in which only rounding varies."""
    root = np.sqrt(share)[:, None]
    covariance = ridge * np.eye(X.shape[1])
    is_even = share.min() == share.max()
    for rows in blocks(len(X), 2048):
        part = X[rows] - mean if is_even else (X[rows] - mean) * root[rows]
        covariance += part.T @ part * (share[0] if is_even else 1)
    # Rounding is relative to the columns as given, so they are scaled before they are centred.
    size = np.sqrt(np.diag(covariance) + (0 if ridge else mean**2))
    size = np.where(size > 0, size, 1)
    values, vectors = np.linalg.eigh(covariance / size / size[:, None])
    if values[0] > 1e-9:
        return vectors / np.sqrt(values) / size[:, None]
    factor = np.diag(np.sqrt(ridge) / size)  # the covariance has lost the small directions; QR keeps them
    for rows in blocks(len(X), 4096):
        factor = triangle_of(np.vstack([factor, (X[rows] - mean) * root[rows] / size]))
    _, singular, vectors = np.linalg.svd(factor)
    if ridge or singular[0] <= RANK_TOLERANCE:
        singular = np.maximum(singular, 1e-8 if ridge else 1.0)
    kept = singular > RANK_TOLERANCE * max(singular[0], 1)
    return vectors[kept].T / singular[kept] / size[:, None]
