"""Preconditioning: a game becomes a program in whitened variables, and its solution is mapped back."""

from dataclasses import replace

import numpy as np

from cvxssl.linear.candidate import Candidate
from cvxssl.linear.newton.program import Program, State, knowledge_columns, offsets
from cvxssl.linear.newton.whitening import whiten
from cvxssl.model.game import LinearGame, Regularizer
from cvxssl.utils.matrices import RANK_TOLERANCE, blocks, by_rows, is_sparse

#: In a converged solution, a term of the regularizer this near its kink, with its slope inside the jump, is on it.
_ON_KINK = 1e-8
#: Another solver's answer is good to about this much in the scores, so Newton's method starts with such smoothing.
_SOLVER_WIDTH = 1e-3


class Scaled:
    """A game around a centre: w = centre + P·x, with the objective divided by a typical row weight.

    The centre is the baseline too, where the game has unlabeled rows.
    """

    def __init__(self, game: LinearGame, centre: np.ndarray) -> None:
        self.game, self.centre = game, centre
        n_counted = int(np.count_nonzero(game.weight))
        self.unit = float(game.weight.sum() / n_counted) if n_counted else 1.0
        base = game.layout.float_local(game.X, centre)
        # A labeled row with a huge score is far out on the loss's flat side. It must not set the scale for the others.
        emphasis = game.weight if game.n_unlabeled else game.weight / np.maximum(np.abs(base).max(0) / 100, 1) ** 4
        grams, self.P = whiten(game, emphasis)
        regularizer, knowledge = game.regularizer, game.knowledge
        offset = offsets(game, base if game.n_unlabeled else None)
        _keep_clear_of_ties(offset[:, game.n_labeled :], self.unit)
        offset /= self.unit
        C, shift = regularizer.C @ self.P, regularizer.C @ centre + regularizer.shift
        # Whitening can leave the equalities nearly parallel, so they are replaced by an orthonormal set.
        self._mixing, n_constraints = np.zeros((0, 0)), game.layout.constraints.matrix.shape[0]
        if game.layout.constraints.least_multiplier < 0 and not is_sparse(C):
            self._mixing = _orthonormalising(C[-n_constraints:])
            for part in (C, shift):
                part[-n_constraints:] = self._mixing @ part[-n_constraints:]
        slopes = (part / self.unit for part in (regularizer.ridge, regularizer.left, regularizer.right))
        Gt = knowledge_columns(game) * knowledge.row_scale
        self.program = Program(
            replace(game.layout, n_features=grams.X.shape[1]),
            grams,
            game.labels,
            base,
            game.weight if self.unit == 1 else game.weight / self.unit,
            offset,
            Regularizer(C, shift, *slopes),
            mass=max(n_counted, 1),
            unit=self.unit,
            Gt=by_rows(Gt),
            h=np.minimum(knowledge.h * knowledge.row_scale, abs(Gt).sum(0) + 1),  # past that it binds nothing
            knowledge_norms=np.sqrt(np.maximum((Gt * Gt).sum(0), 1)),
        )

    def state(self, start: Candidate) -> State:
        """Another solver's answer, in these variables."""
        program, step = self.program, start.w - self.centre
        if is_sparse(self.P):
            x = step / self.P.diagonal()
        elif program.layout.size == len(step):
            sizes = np.maximum(np.abs(self.P).max(1, initial=0), 1e-300)
            x = np.linalg.lstsq(self.P / sizes[:, None], step / sizes)[0]
        else:
            x = self._with_scores(self.game.layout.float_local(self.game.X, step))
        x = np.append(x, start.multipliers / (self.game.knowledge.row_scale * self.unit))
        terms, knots, _ = program.layout.row_costs.kinks
        beyond = program.layout.row_costs.float_arguments(program.local(x))[terms] - knots
        kinks, slopes = np.clip(beyond / _SOLVER_WIDTH + 0.5, 0, 1), State.cold(program).regularizer_slopes
        return State(x, start.q.copy(), kinks, slopes, _SOLVER_WIDTH)

    def _with_scores(self, local: np.ndarray) -> np.ndarray:
        """Where P leaves out dependent columns, x cannot give a solver's weights, but it can give their scores."""
        layout, n_scores = self.program.layout, self.program.layout.row_costs.n_scores
        ones = np.full((self.program.n_rows, 1), float(bool(layout.biased)))
        fit = np.linalg.lstsq(np.hstack([self.program.X, ones]), local[:n_scores].T)[0]
        biases = fit[-1] if layout.fit_intercept else local[n_scores:, 0] - fit[-1, 0]
        return np.append(fit[:-1].T, biases)

    def candidate(self, state: State, converged: bool) -> Candidate:
        layout, program, row_costs = self.game.layout, self.program, self.game.row_costs
        w = self.centre + self.P @ state.x[: program.layout.size]
        slopes = state.regularizer_slopes[: len(program.regularizer)].copy()
        w = self._on_kinks(w, slopes) if converged else w
        mixed = slice(len(slopes) - len(self._mixing), None)
        slopes[mixed] = slopes[mixed] @ self._mixing
        local, u = program.local(state.x), np.empty((len(row_costs.atoms), program.n_rows))
        for rows in blocks(program.n_rows):
            u[:, rows] = row_costs.expand(row_costs.float_arguments(local[:, rows]))[1]
        for term, jump, taken in zip(row_costs.kinks[0], row_costs.kinks[2], state.kinks, strict=True):
            u[term] += jump * taken
        multipliers = np.maximum(state.x[program.layout.size :], 0) * self.game.knowledge.row_scale * self.unit
        moved = float(np.linalg.norm(state.x[: program.layout.size]))
        return Candidate(layout.constraints.met_near(w), multipliers, state.q, u, slopes * self.unit, converged, moved)

    def _on_kinks(self, w: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """The weights with exact zeros and ties, where the regularizer's slopes say that they have them."""
        layout, scaled = self.game.layout, self.program.regularizer
        n_penalised = layout.n_coef if self.game.penalty else 0
        inside, r = (scaled.left < slopes) & (slopes < scaled.right), np.abs(self.game.regularizer.C @ w)
        w[np.flatnonzero((inside & (r < _ON_KINK * self.program.regularizer_norms[: len(r)]))[:n_penalised])] = 0
        matrix = layout.constraints.matrix
        is_tight = np.abs(matrix @ w) < _ON_KINK * (1 + abs(matrix) @ np.abs(w))
        return layout.constraints.tightened(w, np.flatnonzero(is_tight & inside[len(r) - len(is_tight) :]))


def _orthonormalising(rows: np.ndarray) -> np.ndarray:
    """M for which the rows of M·rows are orthonormal, or zero."""
    sizes = np.linalg.norm(rows, axis=1)
    sizes = np.where(sizes > 0, sizes, 1)
    vectors, singular, _ = np.linalg.svd(rows / sizes[:, None])
    singular = np.append(singular, np.zeros(len(rows) - len(singular)))
    return (vectors / np.where(singular > RANK_TOLERANCE, singular, np.inf)).T / sizes


def _keep_clear_of_ties(offset: np.ndarray, unit: float) -> None:
    """Keep an option with a huge cost clear of a tie, where the rounding of that cost would swallow the gain."""
    if offset.size and offset.min() < -1e4 * unit:
        offset[offset < 1e4 * (offset.max(0) - unit)] *= 1 - 1e-10
