"""The game in rationals, and its local structure at a point: which options tie, and which terms sit on a kink."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.arithmetic.rational import ZERO, Exact, ExactMatrix, ExactSparse, objects, rational
from cvxssl.linear.proofs.bounds import penalty_at
from cvxssl.model.game import LinearGame, Regularizer
from cvxssl.model.row_costs import combine
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import dense


@dataclass(frozen=True, eq=False)
class ExactRegularizer:
    """:class:`Regularizer` in rationals. A slope that is None is infinite."""

    C: ExactMatrix
    shift: Exact
    ridge: np.ndarray
    left: list[Any]
    right: list[Any]

    @classmethod
    def of(cls, regularizer: Regularizer) -> "ExactRegularizer":
        left, right = (
            [rational(x) if np.isfinite(x) else None for x in end] for end in (regularizer.left, regularizer.right)
        )
        return cls(ExactMatrix(regularizer.C), Exact.of(regularizer.shift), regularizer.ridge, left, right)


class ExactGame:
    """A game with rational atoms, over x = (w, ν). Each ν is a regularizer term with the slopes −∞ and h."""

    def __init__(
        self,
        game: LinearGame,
        baseline: Exact | None = None,
        regularizer: ExactRegularizer | None = None,
        clock: Clock | None = None,
    ) -> None:
        self._clock = clock
        self.game, self.layout, self.row_costs, self.baseline = game, game.layout, game.row_costs, baseline
        self.X, self.weight, self.allowed = ExactMatrix(game.X), Exact.of(game.weight), game.allowed()
        self.regularizer = ExactRegularizer.of(game.regularizer) if regularizer is None else regularizer
        self.n_multipliers = len(game.knowledge)
        self.size = self.layout.size + self.n_multipliers
        self.left = self.regularizer.left + [None] * self.n_multipliers
        self.right = self.regularizer.right + [rational(bound) for bound in game.knowledge.h]
        self.ridge = Exact.of(np.append(self.regularizer.ridge, np.zeros(self.n_multipliers)))
        self.kinked = np.array([a is None or a != b for a, b in zip(self.left, self.right, strict=True)], dtype=bool)
        self._Gt = ExactSparse(game.knowledge.G.T)

    def check_time(self) -> None:
        """With long numbers, a pass over all rows can take a second."""
        if self._clock is not None:
            self._clock.check("evaluating in rationals")

    @cached_property
    def baseline_local(self) -> list[Exact]:
        self.check_time()
        return self.layout.local(self.X, self.baseline)

    @cached_property
    def offsets(self) -> list[Any]:
        """c_ik(w0), for each label."""
        if self.baseline is None:
            return [0] * self.row_costs.n_classes
        return self.row_costs.by_label(self.row_costs.option_costs(self.row_costs.arguments(self.baseline_local)))

    def by_option(self, costs: list[Exact], x: Exact | None) -> Exact:
        """weight·costs − Gᵀν, of the shape (O, n)."""
        self.check_time()
        gains = Exact.stack(costs) * self.weight
        if x is None or not x[self.layout.size :].sign().any():
            return gains
        n_classes = self.row_costs.n_classes
        Gt_nu = Exact.concatenate([np.zeros(self.game.n_labeled * n_classes), self._Gt @ x[self.layout.size :]])
        return gains - Gt_nu[np.arange(self.game.n_rows) * n_classes + self.row_costs.option_label[:, None]]

    def regularizer_change(self, x: Exact) -> Exact:
        return Exact.concatenate([self.regularizer.C @ x[: self.layout.size], x[self.layout.size :]])

    def regularizer_row(self, j: int) -> dict[int, Any]:
        """The gradient of the argument of one of the regularizer's terms."""
        if j >= len(self.regularizer.ridge):
            return {self.layout.size + j - len(self.regularizer.ridge): rational(1)}
        return {position: entry for position, entry in enumerate(self.regularizer.C.entries[j].rationals()) if entry}

    def lift(self, row: int, local: list[Any]) -> dict[int, Any]:
        """A row's gradient by w, from its gradient by the local coordinates."""
        self.check_time()
        layout, features = self.layout, dense(self.game.X[row : row + 1])[0]
        entries = [(j, rational(x)) for j, x in enumerate(features.tolist()) if x]
        scores = [(layout.coef(s).start, local[s]) for s in range(self.row_costs.n_scores) if local[s]]
        gradient = {start + j: slope * x for start, slope in scores for j, x in entries}
        return gradient | {layout.bias(r): local[r] for r in layout.biased if local[r]}

    def gradient(self, pulls: list[Exact], q: np.ndarray, regularizer_slopes: Exact) -> Exact:
        """The gradient by x, from each term's slope times its mass, a float q (O, n), and the regularizer's slopes."""
        self.check_time()
        local = [combine(column, pulls) for column in self.row_costs.directions.T]
        by_score = [self.X.T @ part for part in local[: self.row_costs.n_scores]]
        n_terms = len(self.regularizer.ridge)
        by_w = Exact.concatenate(by_score + [local[r].sum() for r in self.layout.biased])
        by_w = by_w + self.regularizer.C.T @ regularizer_slopes[:n_terms]
        used = ExactSparse(self.game.knowledge.G) @ self.game.labelings.by_label(q).ravel()
        return Exact.concatenate([by_w, regularizer_slopes[n_terms:] - used])

    def hessian(self, curvatures: list[Exact]) -> np.ndarray:
        """The Hessian by x, from each term's second derivative times its mass."""
        layout, directions = self.layout, self.row_costs.directions
        hessian = np.full((self.size, self.size), ZERO, dtype=object)
        if self.regularizer.ridge.any():
            doubled = self.regularizer.C.entries * (2 * self.regularizer.ridge[:, None])
            hessian[: layout.size, : layout.size] = (self.regularizer.C.T @ doubled).rationals()
        for r in range(layout.biased.stop):
            for s in range(r + 1):
                self.check_time()
                weight = combine(directions[:, r] * directions[:, s], curvatures)
                rows = np.flatnonzero(weight.sign())
                if len(rows):
                    design = Exact.concatenate([self.X.entries[rows], np.ones((len(rows), 1))])
                    gram = (ExactMatrix(design).T @ (design * weight[rows, None])).rationals()
                    (a, columns_a), (b, columns_b) = self._block(r), self._block(s)
                    hessian[np.ix_(a, b)] += gram[np.ix_(columns_a, columns_b)]
                    if r != s:
                        hessian[np.ix_(b, a)] += gram[np.ix_(columns_b, columns_a)]
        return hessian

    def _block(self, r: int) -> tuple[list[int], list[int]]:
        """The positions of a local coordinate's weights, and their columns in [X, 1]."""
        layout = self.layout
        columns = list(range(layout.n_features)) if r < self.row_costs.n_scores else []
        positions = [layout.coef(r).start + j for j in columns]
        return ([*positions, layout.bias(r)], [*columns, -1]) if r in layout.biased else (positions, columns)


def best_of(values: Exact, among: np.ndarray) -> np.ndarray:
    """Which entries of each column are the largest among those marked."""
    marked = np.where(among, values.numerators, values.numerators[among.argmax(0), np.arange(among.shape[1])])
    return among & (marked == marked.max(0)).astype(bool)


class ExactPoint:
    """An exact game at the point x."""

    def __init__(self, exact: ExactGame, x: Exact) -> None:
        self.exact, self.x, row_costs = exact, x, exact.row_costs
        exact.check_time()
        self.local = exact.layout.local(exact.X, x[: exact.layout.size])
        self.z = row_costs.arguments(self.local)
        self.left, self.right = zip(
            *(atom.slopes(z) for atom, z in zip(row_costs.atoms, self.z, strict=True)), strict=True
        )
        self.r = exact.regularizer_change(x) + Exact.concatenate(
            [exact.regularizer.shift, np.zeros(exact.n_multipliers)]
        )
        self.r_sign = self.r.sign()

    @cached_property
    def gains(self) -> Exact:
        """weight·Δ − Gᵀν, of the shape (O, n)."""
        exact, row_costs = self.exact, self.exact.row_costs
        exact.check_time()
        pairs = zip(row_costs.option_costs(self.z), row_costs.option_label, strict=True)
        return exact.by_option([cost - exact.offsets[label] for cost, label in pairs], self.x)

    @cached_property
    def active(self) -> np.ndarray:
        """The options that attain their row's max."""
        allowed, row_costs = self.exact.allowed, self.exact.row_costs
        if row_costs.n_options > row_costs.n_classes and not self.exact.game.weight.all():  # no weight ties them all
            costs = row_costs.option_costs(self.z)
            largest = row_costs.by_label(costs)
            allowed = allowed & [
                (cost - largest[k]).sign() == 0 for cost, k in zip(costs, row_costs.option_label, strict=True)
            ]
        return allowed if allowed.sum() == allowed.shape[1] else best_of(self.gains, allowed)

    @cached_property
    def on_kink(self) -> np.ndarray:
        """The terms (T, n) whose slope can be chosen, and that an active option pays."""
        jumps = np.array([(right - left).sign() > 0 for left, right in zip(self.left, self.right, strict=True)])
        return jumps & self.paid(self.active)

    def paid(self, options: np.ndarray) -> np.ndarray:
        return (self.exact.row_costs.mix.T @ options > 0) & (self.exact.game.weight > 0)

    @cached_property
    def curvatures(self) -> list[tuple[Exact, Exact]]:
        """Each term's second derivative to the left and to the right."""
        return [atom.curvatures(z) for atom, z in zip(self.exact.row_costs.atoms, self.z, strict=True)]

    def option_gradient(self, row: int, option: int) -> np.ndarray:
        """The gradient of weight·cost by the local coordinates, with left derivatives."""
        row_costs, weight = self.exact.row_costs, rational(self.exact.game.weight[row])
        gradient = np.full(row_costs.directions.shape[1], ZERO, dtype=object)
        for t in np.flatnonzero(row_costs.mix[option]):
            slope = weight * rational(row_costs.mix[option, t]) * self.left[t].item(row)
            gradient += objects(slope * int(entry) for entry in row_costs.directions[t])
        return gradient

    def regularizer_slopes(self, signs: np.ndarray) -> list[Any]:
        """The slope of each regularizer term on the side that the sign gives; for the sign 0, the left one or 0."""
        exact = self.exact
        ends = zip(signs, exact.left, exact.right, strict=True)
        return [right if sign > 0 else left if sign < 0 else left or ZERO for sign, left, right in ends]

    def value(self) -> Any:
        """The objective, less Ω(w0)."""
        exact = self.exact
        rows = self.gains[self.active.argmax(0), np.arange(exact.game.n_rows)].sum()
        regularizer = ((exact.ridge * self.r + Exact.of(self.regularizer_slopes(self.r_sign))) * self.r).sum()
        return (rows + regularizer - (0 if exact.baseline is None else penalty_at(exact.game, exact.baseline))).item()

    def along(self, direction: Exact) -> tuple[list[Exact], Exact]:
        """The change of each term's argument along a direction, and each option's one-sided derivative (O, n)."""
        exact, row_costs = self.exact, self.exact.row_costs
        change = row_costs.arguments(exact.layout.local(exact.X, direction[: exact.layout.size]), linear=True)
        rates = [b.where(dz.sign() > 0, a) * dz for a, b, dz in zip(self.left, self.right, change, strict=True)]
        return change, exact.by_option([combine(weights, rates) for weights in row_costs.mix], direction)

    def regularizer_derivative(self, direction: Exact) -> Any:
        """The regularizer's one-sided derivative along a direction; None if it leaves the constraints."""
        change = self.exact.regularizer_change(direction)
        slopes = self.regularizer_slopes(np.where(self.r_sign != 0, self.r_sign, change.sign()))
        if any(slope is None for slope in slopes):
            return None
        return ((self.exact.ridge * self.r * 2 + Exact.of(slopes)) * change).sum().item()
