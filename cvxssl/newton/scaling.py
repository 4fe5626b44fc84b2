"""Preconditioning: a game becomes a program in whitened variables, and its solution is mapped back."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from cvxssl.matrices import blocks, is_sparse
from cvxssl.model.game import Layout, LinearGame
from cvxssl.newton.program import Program, Sides, State, knowledge_columns, offsets
from cvxssl.newton.whitening import RANK_TOLERANCE, whiten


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

    def __init__(self, game: LinearGame, centre: np.ndarray, sides: Sides | None = None) -> None:
        self.game, self.centre = game, centre
        n_counted = int(np.count_nonzero(game.weight))
        self.unit = float(game.weight.sum() / n_counted) if n_counted else 1.0
        base = game.layout.float_local(game.X, centre)
        # A labeled row with a huge score is far out on the loss's flat side. It must not set the scale for the others.
        emphasis = game.weight if game.n_unlabeled else game.weight / np.maximum(np.abs(base).max(0) / 100, 1) ** 4
        X, self.P = whiten(game, emphasis)
        self.sides = sides = Sides.of(game) if sides is None else sides
        offset = offsets(game, base if game.n_unlabeled else None)
        _leave_room(offset[:, game.n_labeled :], self.unit)
        offset /= self.unit
        C, shift = sides.C @ self.P, sides.C @ centre + sides.shift
        # Whitening can leave the equalities nearly parallel, so they are replaced by an orthonormal set.
        self._mixing = np.zeros((0, 0))
        if game.template.sum_to_zero and not is_sparse(C):
            self._mixing = _orthonormalising(C[-game.layout.constraints.shape[0] :])
            for part in (C, shift):
                part[-len(self._mixing) :] = self._mixing @ part[-len(self._mixing) :]
        self.program = Program(
            replace(game.layout, n_features=X.shape[1]),
            X,
            game.labels,
            base,
            game.weight if self.unit == 1 else game.weight / self.unit,
            offset,
            Sides(
                C,
                shift,
                *(part / self.unit for part in (sides.ridge, sides.left, sides.right)),
            ),
            max(n_counted, 1),
        )
        self._row_scale = np.zeros(0)
        if len(game.knowledge):
            self._row_scale = game.knowledge.row_scale
            G, Gt = game.knowledge.G * self._row_scale[:, None], knowledge_columns(game) * self._row_scale
            self.program = replace(
                self.program,
                Gt=scipy.sparse.csr_array(Gt) if is_sparse(Gt) else Gt,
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
        local, u = program.local(state.x), np.empty((len(template.atoms), program.n_rows))
        for rows in blocks(program.n_rows):
            u[:, rows] = template.expand(template.float_arguments(local[:, rows]))[1]
        for term, jump, taken in zip(template.kinks[0], template.kinks[2], state.kinks, strict=True):
            u[term] += jump * taken
        multipliers = np.maximum(state.x[program.layout.size :], 0) * self._row_scale * self.unit
        moved = float(np.linalg.norm(state.x[: program.layout.size]))
        return Candidate(layout.admitted(w), multipliers, state.shares, u, slopes * self.unit, converged, moved)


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
