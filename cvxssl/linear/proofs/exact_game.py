"""The game in rationals, and its local structure at a point: which options tie, and which terms sit on a kink."""

from functools import cached_property

import numpy as np

from cvxssl.arithmetic.elimination import Equation
from cvxssl.arithmetic.rational import (
    ONE,
    ZERO,
    Exact,
    ExactMatrix,
    ExactSparse,
    Rational,
    objects,
    rational,
    rational_zeros,
)
from cvxssl.linear.proofs.bounds import penalty_at
from cvxssl.model.game import LinearGame
from cvxssl.model.row_costs import combine, combine_rows
from cvxssl.solving.responsibilities import KnowledgeColumns
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import dense


def _slope(end: float) -> Rational | None:
    return rational(end) if np.isfinite(end) else None


class ExactGame:
    """A game with rational atoms, over x = (w, ν). Without a baseline, the costs are not shifted.

    The regularizer's terms are ridge·r² + max(left·r, right·r) with r = (C·w, ν): each ν has the slopes −∞ and h.
    A slope that is None is infinite.
    """

    def __init__(self, game: LinearGame, baseline: Exact | None, clock: Clock) -> None:
        self.game = game
        self.layout = game.layout
        self.row_costs = game.row_costs
        self.baseline = baseline
        self._clock = clock
        self.X = ExactMatrix(game.X)
        self.weight = Exact.of(game.weight)
        self.allowed = game.allowed()
        self.knowledge_columns = KnowledgeColumns(game.labelings)
        self.n_multipliers = len(game.knowledge)
        self.size = self.layout.size + self.n_multipliers

        regularizer = game.regularizer
        self._C = ExactSparse(regularizer.C)
        self._Ct = ExactSparse(regularizer.C.T)
        self.left = [_slope(end) for end in regularizer.left] + [None] * self.n_multipliers
        self.right = [_slope(end) for end in np.append(regularizer.right, game.knowledge.h)]
        self.ridge = Exact.of(np.append(regularizer.ridge, np.zeros(self.n_multipliers)))
        self.kinked = np.append(regularizer.kinked, np.ones(self.n_multipliers, dtype=bool))

    def check_time(self) -> None:
        """With long numbers, a pass over all rows can take a second."""
        self._clock.check("evaluating in rationals")

    @cached_property
    def baseline_local(self) -> list[Exact]:
        self.check_time()
        return self.layout.local(self.X, self.baseline)

    @cached_property
    def offsets(self) -> list[Exact | int]:
        """c_ik(w0), for each label."""
        if self.baseline is None:
            return [0] * self.row_costs.n_classes
        return self.row_costs.by_label(self.row_costs.option_costs(self.row_costs.arguments(self.baseline_local)))

    def used_terms(self, options: np.ndarray) -> np.ndarray:
        """The terms (T, n) that count in one of the marked options (O, n)."""
        return (self.row_costs.masses(options) > 0) & (self.game.weight > 0)

    @cached_property
    def _Gt(self) -> ExactSparse:
        return ExactSparse(self.game.knowledge.G.T)

    def by_option(self, costs: list[Exact], x: Exact | None) -> Exact:
        """weight·costs − Gᵀν, of the shape (O, n)."""
        self.check_time()
        weighted = Exact.stack(costs).weighted(self.game.weight)
        if x is None or not x[self.layout.size :].sign().any():
            return weighted
        n_classes = self.row_costs.n_classes
        Gt_nu = Exact.concatenate([np.zeros(self.game.n_labeled * n_classes), self._Gt @ x[self.layout.size :]])
        cells = np.arange(self.game.n_rows) * n_classes + self.row_costs.option_label[:, None]
        return weighted - Gt_nu[cells]

    def regularizer_arguments(self, x: Exact) -> Exact:
        """r, which is linear in x."""
        return Exact.concatenate([self._C @ x[: self.layout.size], x[self.layout.size :]])

    def regularizer_row(self, j: int) -> Equation:
        """The gradient of r_j."""
        regularizer = self.game.regularizer
        if j >= len(regularizer):
            return {self.layout.size + j - len(regularizer): ONE}
        row = regularizer.C[j]
        return {position: rational(row[position]) for position in np.flatnonzero(row).tolist()}

    def lift(self, row: int, local: list[Rational]) -> Equation:
        """A row's gradient by w, from its gradient by the local coordinates."""
        self.check_time()
        layout = self.layout
        features = dense(self.game.X[row : row + 1])[0]
        entries = [(j, rational(x)) for j, x in enumerate(features.tolist()) if x]
        gradient: Equation = {}
        for score in range(self.row_costs.n_scores):
            slope = local[score]
            if slope:
                start = layout.coef(score).start
                gradient |= {start + j: slope * x for j, x in entries}
        return gradient | {layout.bias(r): local[r] for r in layout.biased if local[r]}

    def gradient(self, by_term: list[Exact], q: np.ndarray, regularizer_slopes: Exact) -> Exact:
        """The gradient by x, from each term's slope times its mass, a float q (O, n), and the regularizer's slopes."""
        self.check_time()
        local = self.row_costs.local_gradient(by_term)
        by_coef = [self.X.T @ part for part in local[: self.row_costs.n_scores]]
        by_biases = [local[r].sum() for r in self.layout.biased]
        n_terms = len(self.game.regularizer)
        by_weights = Exact.concatenate(by_coef + by_biases) + self._Ct @ regularizer_slopes[:n_terms]
        if not self.n_multipliers:
            return by_weights
        used = ExactSparse(self.game.knowledge.G) @ self.game.labelings.by_label(q).ravel()
        return Exact.concatenate([by_weights, regularizer_slopes[n_terms:] - used])

    def hessian(self, curvatures: list[Exact]) -> np.ndarray:
        """The Hessian by x, from each term's second derivative times its mass."""
        directions = self.row_costs.directions
        hessian = rational_zeros((self.size, self.size))
        coef = np.arange(self.layout.n_coef)
        hessian[coef, coef] = 2 * rational(self.game.penalty.l2)
        for r in range(self.row_costs.n_local):
            for s in range(r + 1):
                both = directions[:, r] * directions[:, s]
                if both.any():
                    self._add_block(hessian, r, s, combine(both, curvatures))
        return hessian

    def _add_block(self, hessian: np.ndarray, r: int, s: int, curvature: Exact) -> None:
        """``curvature`` is each row's second derivative by the local coordinates r and s."""
        self.check_time()
        rows = np.flatnonzero(curvature.sign())
        if not len(rows):
            return
        design = Exact.concatenate([self.X.entries[rows], np.ones((len(rows), 1))])
        gram = (ExactMatrix(design).T @ (design * curvature[rows, None])).rationals()
        positions_r, columns_r = self._weights_of(r)
        positions_s, columns_s = self._weights_of(s)
        hessian[np.ix_(positions_r, positions_s)] += gram[np.ix_(columns_r, columns_s)]
        if r != s:
            hessian[np.ix_(positions_s, positions_r)] += gram[np.ix_(columns_s, columns_r)]

    def _weights_of(self, r: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions of a local coordinate's weights, and their columns in [X, 1]."""
        positions = np.flatnonzero(self.layout.local_of_weight == r)
        return positions, self.layout.column_of_weight[positions]


def best_of(values: Exact, among: np.ndarray) -> np.ndarray:
    """Which entries of each column are the largest among those marked."""
    first_marked = values.numerators[among.argmax(0), np.arange(among.shape[1])]
    marked = np.where(among, values.numerators, first_marked)
    return among & (marked == marked.max(0)).astype(bool)


class ExactPoint:
    """An exact game at the point x.

    Attributes
    ----------
    z, left, right : each term's argument, and its left and right derivative there
    r : the arguments of the regularizer's terms
    """

    def __init__(self, exact: ExactGame, x: Exact) -> None:
        exact.check_time()
        self.exact = exact
        self.x = x
        self.local = exact.layout.local(exact.X, x[: exact.layout.size])
        self.z = exact.row_costs.arguments(self.local)
        slopes = [atom.slopes(z) for atom, z in zip(exact.row_costs.atoms, self.z, strict=True)]
        self.left = [left for left, _ in slopes]
        self.right = [right for _, right in slopes]
        self.r = exact.regularizer_arguments(x)
        self.r_sign = self.r.sign()

    @cached_property
    def differences(self) -> Exact:
        """The entries weight·Δ − Gᵀν of each row's max, (O, n)."""
        exact = self.exact
        exact.check_time()
        pairs = zip(exact.row_costs.option_costs(self.z), exact.row_costs.option_label, strict=True)
        return exact.by_option([cost - exact.offsets[label] for cost, label in pairs], self.x)

    @cached_property
    def active(self) -> np.ndarray:
        """The options (O, n) that attain their row's max."""
        allowed = self.exact.allowed
        if self.exact.row_costs.has_rival_options and not self.exact.game.weight.all():
            allowed = allowed & self._largest_of_their_label()  # A weight of 0 would tie them all.
        if allowed.sum() == allowed.shape[1]:
            return allowed
        return best_of(self.differences, allowed)

    def _largest_of_their_label(self) -> np.ndarray:
        row_costs = self.exact.row_costs
        costs = row_costs.option_costs(self.z)
        largest = row_costs.by_label(costs)
        pairs = zip(costs, row_costs.option_label, strict=True)
        return np.array([(cost - largest[label]).sign() == 0 for cost, label in pairs])

    @cached_property
    def on_kink(self) -> np.ndarray:
        """The terms (T, n) of the active options whose slope can be chosen."""
        on_kink = self.exact.used_terms(self.active)
        for t, (left, right) in enumerate(zip(self.left, self.right, strict=True)):
            on_kink[t] &= left is not right and (right - left).sign() > 0
        return on_kink

    @cached_property
    def curvatures(self) -> list[tuple[Exact, Exact]]:
        """Each term's second derivative to the left and to the right."""
        return [atom.curvatures(z) for atom, z in zip(self.exact.row_costs.atoms, self.z, strict=True)]

    def option_gradient(self, row: int, option: int) -> np.ndarray:
        """The gradient of weight·cost by the local coordinates, with left derivatives."""
        row_costs = self.exact.row_costs
        weight = rational(self.exact.game.weight[row])
        gradient = rational_zeros(row_costs.n_local)
        for t in np.flatnonzero(row_costs.mix[option]):
            slope = weight * rational(row_costs.mix[option, t]) * self.left[t].item(row)
            gradient += objects(slope * int(entry) for entry in row_costs.directions[t])
        return gradient

    def regularizer_slopes(self, signs: np.ndarray) -> list[Rational]:
        """The slope of each regularizer term on the side that the sign gives; for the sign 0, the left one or 0."""
        slopes = []
        for sign, left, right in zip(signs, self.exact.left, self.exact.right, strict=True):
            if sign > 0:
                slopes.append(right)
            elif sign < 0:
                slopes.append(left)
            else:
                slopes.append(left or ZERO)
        return slopes

    def regularizer_gradient(self, slopes: list[Rational]) -> Exact:
        """The derivative of each term by its r, with these slopes at the kinks."""
        return self.exact.ridge * self.r * 2 + Exact.of(slopes)

    def value(self) -> Rational:
        """The objective, less Ω(w0)."""
        exact = self.exact
        of_rows = self.differences[self.active.argmax(0), np.arange(exact.game.n_rows)].sum()
        slopes = Exact.of(self.regularizer_slopes(self.r_sign))
        value = of_rows + ((exact.ridge * self.r + slopes) * self.r).sum()
        if exact.baseline is not None:
            value = value - penalty_at(exact.game, exact.baseline)
        return value.item()

    def along(self, direction: Exact) -> tuple[list[Exact], Exact]:
        """The change of each term's argument along a direction, and each option's one-sided derivative (O, n)."""
        exact = self.exact
        changes = exact.row_costs.argument_changes(exact.layout.local(exact.X, direction[: exact.layout.size]))
        rates = []
        for left, right, change in zip(self.left, self.right, changes, strict=True):
            rates.append(right.where(change.sign() > 0, left) * change)
        return changes, exact.by_option(combine_rows(exact.row_costs.mix, rates), direction)

    def regularizer_derivative(self, direction: Exact) -> Rational:
        """The regularizer's one-sided derivative along a direction; None if it leaves the constraints."""
        change = self.exact.regularizer_arguments(direction)
        slopes = self.regularizer_slopes(np.where(self.r_sign != 0, self.r_sign, change.sign()))
        if any(slope is None for slope in slopes):
            return None
        return (self.regularizer_gradient(slopes) * change).sum().item()
