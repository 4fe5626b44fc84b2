"""The ties of a rational game, as linear equations for a step from a point.

Two options of a row are equal, a term's argument is on a knot, or a term of the regularizer is on its kink.
"""

from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.rational import ONE, ZERO, Exact, Rational, objects, rational, rational_zeros
from cvxssl.arithmetic.ties import Tie
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.proofs.exact_game import ExactGame, ExactPoint
from cvxssl.model.row_costs import combine_rows
from cvxssl.utils.matrices import dense

#: In a float solution, a smaller q counts as 0. A wrong guess costs steps, never a proof.
_NO_RESPONSIBILITY = 1e-11
#: And an argument this near a knot counts as on it.
_ON_KNOT = 1e-9


class _EqualOptions(NamedTuple):
    """In this row, an option equals the ``top`` one."""

    row: int
    option: int
    top: int

    def key(self, exact: ExactGame) -> Hashable:
        """Equal for the ties of duplicate rows, unless knowledge may tell those apart."""
        row = self.row if exact.n_multipliers else _features(exact, self.row)
        return "options", row, self.option, self.top

    def at(self, point: ExactPoint) -> Tie:
        exact = point.exact
        row, option, top = self
        local = point.option_gradient(row, option) - point.option_gradient(row, top)
        gap = (point.differences[top, row] - point.differences[option, row]).item()
        has_one_score = len(local) == 1 and exact.baseline is not None and not exact.n_multipliers
        if has_one_score and gap and local[0] and self._differ_in_curvature(point):
            # With no knowledge, they tie where the score is the baseline's.
            return Tie(exact.lift(row, [ONE]), exact.baseline_local[0].item(row) - point.local[0].item(row))

        scale = next((entry for entry in local if entry), ONE)
        gradient = exact.lift(row, [entry / scale for entry in local])
        for sign, each in ((-1, option), (1, top)):
            for j, entry in exact.knowledge_columns(row, each).items():
                position = exact.layout.size + j
                gradient[position] = gradient.get(position, ZERO) + sign * entry / scale
        return Tie(gradient, gap / scale)

    def _differ_in_curvature(self, point: ExactPoint) -> bool:
        mix = point.exact.row_costs.mix
        pairs = zip(mix[self.option] - mix[self.top], point.curvatures, strict=True)
        return bool(sum(rational(weight) * left.item(self.row) for weight, (left, _) in pairs))


class _OnKnot(NamedTuple):
    """In this row, a term's argument is on a knot."""

    row: int
    term: int
    knot: Rational

    def key(self, exact: ExactGame) -> Hashable:
        return "knot", _features(exact, self.row), self.term, self.knot

    def at(self, point: ExactPoint) -> Tie:
        direction = [rational(entry) for entry in point.exact.row_costs.directions[self.term]]
        target = rational(self.knot) - point.z[self.term].item(self.row)
        return Tie(point.exact.lift(self.row, direction), target)


def _features(exact: ExactGame, row: int) -> bytes:
    return dense(exact.game.X[[row]]).tobytes()


def regularizer_tie(point: ExactPoint, j: int) -> Tie:
    """r_j = 0."""
    return Tie(point.exact.regularizer_row(j), -point.r.item(j))


def ties_at(point: ExactPoint) -> list[Tie]:
    """Every tie that holds at the point."""
    exact = point.exact
    ties = [regularizer_tie(point, j) for j in np.flatnonzero(exact.kinked & (point.r_sign == 0)).tolist()]
    is_used = exact.used_terms(point.active)
    for t, atom in enumerate(exact.row_costs.atoms):
        for knot in atom.knots:
            rows = np.flatnonzero(is_used[t] & ((point.z[t] - knot).sign() == 0))
            ties += [_OnKnot(row, t, knot).at(point) for row in rows.tolist()]
    return ties + [pair.at(point) for pair in _equal_options(point, point.active, point.active.argmax(0))]


def guessed_ties(start: ExactPoint, guess: Candidate, q: np.ndarray) -> tuple[list[Tie], list[float]]:
    """The ties that a float solution with the responsibilities q suggests, and the slack of their multipliers.

    Those with most slack come first: they are the surest.
    """
    exact = start.exact
    support = q > _NO_RESPONSIBILITY
    ranked: list[tuple[float, _EqualOptions | _OnKnot]] = []
    for pair in _equal_options(start, support, q.argmax(0)):
        ranked.append((q[pair.option, pair.row], pair))
    ranked += _guessed_kinks(start, guess, support)
    ranked.sort(key=lambda entry: -entry[0])

    ties = []
    slacks = []
    for slack, tie in islice(_without_repeats(exact, ranked), 6 * exact.size + 50):
        ties.append(tie.at(start))
        slacks.append(slack)
    is_near_kink = np.abs(start.r.floats()) < _ON_KNOT * _regularizer_sizes(exact, guess)
    for j in np.flatnonzero(exact.kinked & is_near_kink).tolist():
        ties.append(regularizer_tie(start, j))
        slacks.append(1.0)
    return ties, slacks


def _guessed_kinks(start: ExactPoint, guess: Candidate, support: np.ndarray) -> Iterator[tuple[float, _OnKnot]]:
    is_used = start.exact.used_terms(support)
    for t, atom in enumerate(start.exact.row_costs.atoms):
        for knot, _ in atom.kinks:
            (left,), (right,) = atom.float_slopes(np.array([float(knot)]))
            is_near = np.abs((start.z[t] - knot).floats()) < _ON_KNOT
            for row in np.flatnonzero(is_used[t] & is_near).tolist():
                slack = min(guess.slopes[t, row] - left, right - guess.slopes[t, row])
                yield max(slack, 1e-6), _OnKnot(row, t, knot)


def _without_repeats(
    exact: ExactGame, ranked: list[tuple[float, _EqualOptions | _OnKnot]]
) -> Iterator[tuple[float, _EqualOptions | _OnKnot]]:
    seen = set()
    for slack, tie in ranked:
        key = tie.key(exact)
        if key not in seen:
            seen.add(key)
            yield slack, tie


def _regularizer_sizes(exact: ExactGame, guess: Candidate) -> np.ndarray:
    """The size against which the argument of each of the regularizer's terms counts as 0."""
    sizes = 1 + np.abs(exact.game.regularizer.C) @ np.abs(guess.w)
    if exact.game.penalty:  # The float solution has its zero coefficients exactly.
        sizes[: exact.layout.n_coef] = 1e-290
    return np.append(sizes, np.ones(exact.n_multipliers))


def _equal_options(point: ExactPoint, options: np.ndarray, top: np.ndarray) -> list[_EqualOptions]:
    """The marked options (O, n) beside their row's top one, without those whose ties would repeat each other.

    Where two options run parallel, as on the absolute loss's plateaus, the tie constrains ν alone.
    """
    exact = point.exact
    row_costs = exact.row_costs
    candidates = options & (np.arange(len(options))[:, None] != top)
    rows = np.flatnonzero(candidates.any(0))
    if not len(rows):
        return []
    slopes = [left[rows] for left in point.left]
    is_crossing = np.zeros(options.shape, dtype=bool)
    for direction in row_costs.directions.T:
        gradients = Exact.stack(combine_rows(row_costs.mix * direction, slopes))
        is_crossing[:, rows] |= (gradients - gradients[top[rows], np.arange(len(rows))]).sign() != 0
    is_crossing &= exact.game.weight > 0
    if not exact.n_multipliers:
        candidates &= is_crossing

    pairs: dict[Hashable, _EqualOptions] = {}
    for option, row in np.argwhere(candidates).tolist():
        pair = _EqualOptions(row, option, top[row])
        if is_crossing[option, row]:
            pairs[pair] = pair
        else:
            own = tuple(exact.knowledge_columns(row, option).items())
            of_top = tuple(exact.knowledge_columns(row, top[row]).items())
            pairs[own, of_top] = pair
    return list(pairs.values())


def gradient_matrix(ties: list[Tie], size: int) -> np.ndarray:
    matrix = rational_zeros((len(ties), size))
    for row, tie in zip(matrix, ties, strict=True):
        row[list(tie.gradient)] = objects(tie.gradient.values())
    return matrix
