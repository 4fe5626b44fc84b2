"""Preconditioning: a game becomes a program in whitened variables, and its solution is mapped back."""

from dataclasses import replace

import numpy as np
import scipy

from cvxssl.linear.candidate import Candidate
from cvxssl.linear.newton.equalities import ReducedKnowledge
from cvxssl.linear.newton.metric import Metric
from cvxssl.linear.newton.program import Program
from cvxssl.linear.newton.state import State, first_regularizer_slopes
from cvxssl.linear.newton.whitening import whiten
from cvxssl.model.game import LinearGame, Regularizer
from cvxssl.utils.matrices import RANK_TOLERANCE, Matrix, blocks, by_rows, is_sparse

#: In a converged solution, a term of the regularizer this near its kink, with its slope inside the jump, is on it.
_ON_KINK = 1e-8
#: Another solver's answer is good to about this much in the scores, so Newton's method starts with such smoothing.
_SOLVER_WIDTH = 1e-3
#: Up to so many inequalities of knowledge, Gᵀ is dense.
_FEW_INEQUALITIES = 8


class Scaled:
    """A game around a centre: w = centre + P·x, with the objective divided by ``unit``, a typical row weight.

    The centre is the baseline too, where the game has unlabeled rows.
    """

    def __init__(self, game: LinearGame, centre: np.ndarray) -> None:
        self.game = game
        self.centre = centre
        n_counted = int(np.count_nonzero(game.weight))
        self.unit = float(game.weight.sum() / n_counted) if n_counted else 1.0
        base = game.layout.float_local(game.X, centre)
        grams, self.P = whiten(game, _whitening_weights(game, base))
        # The matrix that takes the game's equalities to the program's.
        self._mixing = np.zeros((0, 0))
        self._knowledge = ReducedKnowledge(game.knowledge, game.row_costs.n_classes)
        knowledge = self._knowledge.polytope
        Gt = _knowledge_columns(game, knowledge.G) * knowledge.row_scale
        norms = np.sqrt(np.maximum((Gt * Gt).sum(0), 1))
        layout = replace(game.layout, n_features=grams.X.shape[1])
        mass = max(n_counted, 1)
        self.program = Program(
            layout,
            grams,
            game.labels,
            base,
            weight=game.weight if self.unit == 1 else game.weight / self.unit,
            offset=_offsets(game, base, self.unit),
            regularizer=self._regularizer(),
            mass=mass,
            unit=self.unit,
            Gt=by_rows(Gt),
            h=np.minimum(knowledge.h * knowledge.row_scale, abs(Gt).sum(0) + 1),  # past that it binds nothing
            knowledge_norms=norms,
            is_equality=self._knowledge.is_equality,
            metric=Metric.of(layout.size, mass, Gt, norms, self._knowledge.is_equality),
        )

    def _regularizer(self) -> Regularizer:
        given = self.game.regularizer
        constraints = self.game.layout.constraints
        C = given.C @ self.P
        shift = given.C @ self.centre + given.shift
        # Whitening can leave the equalities nearly parallel, so they are replaced by an orthonormal set.
        if constraints.are_equalities and not is_sparse(C):
            last = slice(-len(constraints), None)
            self._mixing = _orthonormalising(C[last])
            C[last] = self._mixing @ C[last]
            shift[last] = self._mixing @ shift[last]
        return Regularizer(C, shift, given.ridge / self.unit, given.left / self.unit, given.right / self.unit)

    def state(self, start: Candidate) -> State:
        """Another solver's answer, in these variables."""
        program = self.program
        multipliers = self._knowledge.reduced(start.multipliers) / (self._knowledge.polytope.row_scale * self.unit)
        x = np.append(self._scaled_step(start.w - self.centre), multipliers)
        terms, knots, _ = program.row_costs.kinks
        beyond = program.row_costs.float_arguments(program.local(x))[terms] - knots
        kinks = np.clip(beyond / _SOLVER_WIDTH + 0.5, 0, 1)
        return State(x, start.q.copy(), kinks, first_regularizer_slopes(program), _SOLVER_WIDTH)

    def _scaled_step(self, step: np.ndarray) -> np.ndarray:
        """The x with P·x = step."""
        if is_sparse(self.P):
            return step / self.P.diagonal()
        if self.program.layout.size < len(step):
            return self._with_scores(self.game.layout.float_local(self.game.X, step))
        sizes = np.maximum(np.abs(self.P).max(1, initial=0), 1e-300)
        return np.linalg.lstsq(self.P / sizes[:, None], step / sizes)[0]

    def _with_scores(self, local: np.ndarray) -> np.ndarray:
        """Where P leaves out dependent columns, x cannot give a solver's weights, but it can give their scores."""
        layout = self.program.layout
        n_scores = layout.row_costs.n_scores
        ones = np.full((self.program.n_rows, 1), float(bool(layout.biased)))
        fit = np.linalg.lstsq(np.hstack([self.program.X, ones]), local[:n_scores].T)[0]
        biases = fit[-1] if layout.fit_intercept else local[n_scores:, 0] - fit[-1, 0]
        return np.append(fit[:-1].T, biases)

    def candidate(self, state: State, converged: bool) -> Candidate:
        """A state in the user's units."""
        game = self.game
        step, multipliers = np.split(state.x, [self.program.layout.size])
        w = self.centre + self.P @ step
        regularizer_slopes = state.regularizer_slopes[: len(game.regularizer)].copy()
        if converged:
            w = self._on_kinks(w, regularizer_slopes)
        equalities = slice(len(regularizer_slopes) - len(self._mixing), None)
        regularizer_slopes[equalities] = regularizer_slopes[equalities] @ self._mixing
        return Candidate(
            game.layout.constraints.met_near(w),
            multipliers=self._knowledge.whole(multipliers * self._knowledge.polytope.row_scale * self.unit),
            q=state.q,
            slopes=self._slopes(state),
            regularizer_slopes=regularizer_slopes * self.unit,
            converged=converged,
            moved=float(np.linalg.norm(step)),
        )

    def _slopes(self, state: State) -> np.ndarray:
        """The subgradient (T, n) of each term."""
        program = self.program
        row_costs = program.row_costs
        local = program.local(state.x)
        slopes = np.empty((row_costs.n_terms, program.n_rows))
        for rows in blocks(program.n_rows):
            _, slopes[:, rows], _ = row_costs.expand(row_costs.float_arguments(local[:, rows]))
        for term, jump, taken in zip(row_costs.kinks.terms, row_costs.kinks.jumps, state.kinks, strict=True):
            slopes[term] += jump * taken
        return slopes

    def _on_kinks(self, w: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """The weights with exact zeros and ties, where the regularizer's slopes say that they have them."""
        constraints = self.game.layout.constraints
        regularizer = self.program.regularizer
        n_penalised = len(regularizer) - len(constraints)
        is_inside_jump = (regularizer.left < slopes) & (slopes < regularizer.right)
        is_tiny = np.abs(w[:n_penalised]) < _ON_KINK * self.program.regularizer_norms[:n_penalised]
        w[np.flatnonzero(is_tiny & is_inside_jump[:n_penalised])] = 0
        is_tight = np.abs(constraints.matrix @ w) < _ON_KINK * (1 + abs(constraints.matrix) @ np.abs(w))
        return constraints.tightened(w, np.flatnonzero(is_tight & is_inside_jump[n_penalised:]))


def _whitening_weights(game: LinearGame, local: np.ndarray) -> np.ndarray:
    """A labeled row with a huge score is far out on the loss's flat side. It must not set the scale for the others."""
    if game.n_unlabeled:
        return game.weight
    return game.weight / np.maximum(np.abs(local).max(0) / 100, 1) ** 4


def _knowledge_columns(game: LinearGame, G: Matrix) -> Matrix:
    """Gᵀ with one row for each place in an (O, n) array."""
    row_costs = game.row_costs
    n_inequalities, n_cells = G.shape
    if not G.nnz:
        return np.zeros((row_costs.n_options * game.n_rows, n_inequalities))
    # The labeled rows get a row of zeros, which stands last.
    of_labeled = np.full((row_costs.n_options, game.n_labeled), n_cells)
    of_unlabeled = np.arange(game.n_unlabeled) * row_costs.n_classes + row_costs.option_label[:, None]
    places = np.hstack([of_labeled, of_unlabeled]).ravel()
    if n_inequalities <= _FEW_INEQUALITIES:
        return np.vstack([G.T.toarray(), np.zeros(n_inequalities)])[places]
    return scipy.sparse.vstack([G.T, scipy.sparse.csr_array((1, n_inequalities))], format="csr")[places]


def _offsets(game: LinearGame, baseline_local: np.ndarray, unit: float) -> np.ndarray:
    """−weight_i·c_ik(w0) / unit for each option that a row may take, else −∞. R alone needs no baseline."""
    if not game.n_unlabeled:
        return np.where(game.allowed(), 0.0, -np.inf)
    row_costs = game.row_costs
    offset = np.empty((row_costs.n_options, game.n_rows))
    for rows in blocks(game.n_rows):
        costs = np.minimum(row_costs.float_costs(baseline_local[:, rows]), 1e150)
        offset[:, rows] = costs[row_costs.option_label] * -game.weight[rows]
    labeled = slice(game.n_labeled)
    offset[:, labeled][~game.allowed(labeled)] = -np.inf
    _keep_clear_of_ties(offset[:, game.n_labeled :], unit)
    offset /= unit
    return offset


def _keep_clear_of_ties(offset: np.ndarray, unit: float) -> None:
    """Keep an option with a huge cost clear of a tie, where the rounding of that cost would swallow the gain."""
    if offset.min() < -1e4 * unit:
        offset[offset < 1e4 * (offset.max(0) - unit)] *= 1 - 1e-10


def _orthonormalising(rows: np.ndarray) -> np.ndarray:
    """M for which the rows of M·rows are orthonormal, or zero."""
    sizes = np.linalg.norm(rows, axis=1)
    sizes = np.where(sizes > 0, sizes, 1)
    vectors, singular, _ = np.linalg.svd(rows / sizes[:, None])
    singular = np.append(singular, np.zeros(len(rows) - len(singular)))
    return (vectors / np.where(singular > RANK_TOLERANCE, singular, np.inf)).T / sizes
