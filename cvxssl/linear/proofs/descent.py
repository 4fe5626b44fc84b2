"""The exact minimiser of a rational game, by the active-set method, from the face that a float solution suggests."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from flint import fmpq

from cvxssl.arithmetic.active_set import ActiveSet, face_step
from cvxssl.arithmetic.linear import independent_columns, pivoted, solve_any
from cvxssl.arithmetic.rational import ONE, ZERO, Exact, approximate, objects, rational
from cvxssl.errors import SolverError
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.proofs.exact_game import ExactGame, ExactPoint, best_of
from cvxssl.linear.proofs.stationarity import Stationary, stationarity
from cvxssl.model.row_costs import combine
from cvxssl.solving.responsibilities import KnowledgeColumns
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import dense

#: In the float solution, a q below the first counts as 0, and an argument within the second of a knot as on it.
#: A wrong guess costs steps, never a proof.
_NO_RESPONSIBILITY, _ON_KNOT = 1e-11, 1e-9
#: gradient·step = target holds a tie.
Tie = tuple[dict[int, Any], Any]


class NotRational(Exception):
    """Two options cross at an irrational point."""


def descend(
    exact: ExactGame, guess: Candidate, clock: Clock, feasible: Exact | None = None
) -> tuple[ExactPoint, Stationary]:
    """The minimiser and its proof. ``feasible`` meets the constraints, where the guess itself may not."""
    start = ExactPoint(exact, Exact.of(np.append(guess.w, guess.multipliers)))
    point, settled = _jump(start, guess, clock)
    if point is None:
        point = start if feasible is None else ExactPoint(exact, feasible)
    descent = _Descent(point, guess, clock)
    if (proof := descent.minimise(clock, is_face_minimum=settled)) is None:
        raise SolverError("Exact mode lost its way. Solve without it for proven bounds.")
    return descent.point, proof


class _Descent(ActiveSet):
    def __init__(self, point: ExactPoint, guess: Candidate, clock: Clock) -> None:
        self.point, self._guess, self._clock = point, guess, clock

    def face(self) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        point = self.point
        ties, _ = _system(point.exact, _independent(point, _ties(point)))
        return None if len(ties) == point.exact.size else (*_quadratic(point, point.active.argmax(0)), ties)

    def optimality(self) -> tuple[Stationary | None, np.ndarray | None]:
        result = stationarity(self.point, self._guess, self._clock)
        return (result, None) if isinstance(result, Stationary) else (None, result.rationals())

    def advance(self, direction: np.ndarray) -> bool:
        step = Exact.of(direction)
        if (length := _step_length(self.point, step)) is not None:
            self.point = ExactPoint(self.point.exact, (self.point.x + step * length).reduced())
        return length is not None


def _jump(start: ExactPoint, guess: Candidate, clock: Clock) -> tuple[ExactPoint | None, bool]:
    """The minimiser on the guessed face, if it meets the constraints; and whether the guess seems right."""
    exact, row_costs = start.exact, start.exact.row_costs
    q = np.nan_to_num(guess.q) * exact.allowed + 1e-300 * exact.allowed
    top, support = q.argmax(0), q > _NO_RESPONSIBILITY
    knots = []
    for t, (atom, z, paid) in enumerate(zip(row_costs.atoms, start.z, start.paid(support), strict=True)):
        for knot, _ in atom.kinks:
            knots += [
                (t, row, knot) for row in np.flatnonzero(paid & (np.abs((z - knot).floats()) < _ON_KNOT)).tolist()
            ]
    # Ties whose multipliers have most slack come first: they are the surest.
    pairs = _distinct_pairs(start, support, top)
    columns = KnowledgeColumns(exact.game.labelings)
    ranked: list[tuple[float, Any]] = [(q[o, row], (_option_tie, row, o, top[row], columns)) for row, o in pairs]
    for t, row, knot in knots:
        left, right = row_costs.atoms[t].float_slopes(np.array([float(knot)]))
        slack = min(guess.slopes[t, row] - left[0], right[0] - guess.slopes[t, row])
        ranked.append((max(slack, 1e-6), (_knot_tie, row, t, knot)))
    ranked.sort(key=lambda entry: -entry[0])
    ranked = list(islice(_without_repeats(exact, ranked), 6 * exact.size + 50))
    close = np.abs(start.r.floats()) < _ON_KNOT * _regularizer_sizes(exact, guess)
    ranked += [(1.0, (_regularizer_tie, j)) for j in np.flatnonzero(exact.kinked & close).tolist()]
    ties, slacks = [make(start, *arguments) for _, (make, *arguments) in ranked], [slack for slack, _ in ranked]
    for _ in range(4):
        floats = np.array([[approximate(x) for x in _dense(exact, tie[0])] for tie in ties]).reshape(-1, exact.size)
        floats /= np.maximum(np.abs(floats).max(0, initial=0), 1e-300)
        floats /= np.maximum(np.abs(floats).max(1, keepdims=True), 1e-300)
        order, rank = pivoted(floats.T * np.clip(slacks, 1e-3, None), 1e-11)
        held = _system(exact, _independent(start, [ties[j] for j in order[:rank]]))
        step, bounded = (None, True) if len(held[0]) == exact.size else face_step(*_quadratic(start, top), *held, clock)
        step = step if bounded and step is not None else solve_any(*held, clock)
        point = ExactPoint(exact, (start.x + Exact.of(step)).reduced())
        broken = [j for j, slope in enumerate(point.regularizer_slopes(point.r_sign)) if slope is None]
        if not broken:
            return point, bounded and bool(point.active[top, np.arange(len(top))].all())
        ties, slacks = ties + [_regularizer_tie(start, j) for j in broken], slacks + [1e3] * len(broken)
    return None, False


def _without_repeats(exact: ExactGame, ranked: list[tuple[float, Any]]) -> Iterator[tuple[float, Any]]:
    """The guessed ties, without the copies that duplicate rows give."""
    seen = set()
    for slack, (make, row, *rest) in ranked:
        key = (
            make,
            row if exact.n_multipliers and make is _option_tie else dense(exact.game.X[[row]]).tobytes(),
            *rest,
        )
        if key not in seen:
            seen.add(key)
            yield slack, (make, row, *rest)


def _regularizer_sizes(exact: ExactGame, guess: Candidate) -> np.ndarray:
    """The size against which the argument of each of the regularizer's terms counts as 0."""
    C = np.abs(exact.regularizer.C.entries.floats())
    single = np.count_nonzero(C, axis=1) == 1  # a coefficient: the float solution has its zeros exactly
    return np.append(
        np.where(single & bool(exact.game.penalty), 1e-290, 1 + C @ np.abs(guess.w)), np.ones(exact.n_multipliers)
    )


def _option_tie(point: ExactPoint, row: int, option: int, top: int, columns: KnowledgeColumns) -> Tie:
    exact, mix = point.exact, point.exact.row_costs.mix
    local = point.option_gradient(row, option) - point.option_gradient(row, top)
    gap = point.gains.item(top, row) - point.gains.item(option, row)
    if gap and len(local) == 1 and local[0] and exact.baseline is not None and not exact.n_multipliers:
        # With one score and no knowledge, options that differ in curvature tie where the score is the baseline's.
        bends = [rational(mix[option, t] - mix[top, t]) * pair[0].item(row) for t, pair in enumerate(point.curvatures)]
        if sum(bends):
            return exact.lift(row, [ONE]), exact.baseline_local[0].item(row) - point.local[0].item(row)
    scale = next((entry for entry in local if entry), ONE)
    gradient = exact.lift(row, [entry / scale for entry in local])
    for sign, o in ((-1, option), (1, top)):
        for j, entry in columns(row, o).items():
            gradient[exact.layout.size + j] = gradient.get(exact.layout.size + j, ZERO) + sign * entry / scale
    return gradient, gap / scale


def _knot_tie(point: ExactPoint, row: int, t: int, knot: Any) -> Tie:
    direction = [rational(entry) for entry in point.exact.row_costs.directions[t]]
    return point.exact.lift(row, direction), rational(knot) - point.z[t].item(row)


def _regularizer_tie(point: ExactPoint, j: int) -> Tie:
    return point.exact.regularizer_row(j), -point.r.item(j)


def _ties(point: ExactPoint) -> list[Tie]:
    """Every tie that holds at the point."""
    exact, top, columns = point.exact, point.active.argmax(0), KnowledgeColumns(point.exact.game.labelings)
    ties = [_regularizer_tie(point, j) for j in np.flatnonzero(exact.kinked & (point.r_sign == 0)).tolist()]
    for t, (atom, z, paid) in enumerate(zip(exact.row_costs.atoms, point.z, point.paid(point.active), strict=True)):
        for knot in atom.knots:
            ties += [_knot_tie(point, row, t, knot) for row in np.flatnonzero(paid & ((z - knot).sign() == 0)).tolist()]
    return ties + [
        _option_tie(point, row, o, top[row], columns) for row, o in _distinct_pairs(point, point.active, top)
    ]


def _distinct_pairs(point: ExactPoint, options: np.ndarray, top: np.ndarray) -> list[tuple[int, int]]:
    """The (row, option) that tie with the row's top one, without those whose ties would repeat each other.

    Where two options run parallel, as on the absolute loss's plateaus, the tie constrains ν alone.
    """
    exact, row_costs, rows = point.exact, point.exact.row_costs, np.arange(len(top))
    parts = np.zeros(options.shape, dtype=bool)
    for direction in row_costs.directions.T:
        gradients = Exact.stack([combine(weights * direction, point.left) for weights in row_costs.mix])
        parts |= ((gradients - gradients[top, rows]).sign() != 0) & (exact.game.weight > 0)
    columns, pairs = KnowledgeColumns(exact.game.labelings), {}
    for o, row in np.argwhere(
        options & (np.arange(len(options))[:, None] != top) & (parts | bool(exact.n_multipliers))
    ).tolist():
        key = (row, o) if parts[o, row] else (tuple(columns(row, o).items()), tuple(columns(row, top[row]).items()))
        pairs[key] = (row, o)
    return list(pairs.values())


def _dense(exact: ExactGame, gradient: dict[int, Any]) -> list[Any]:
    return [gradient.get(position, ZERO) for position in range(exact.size)]


def _system(exact: ExactGame, ties: list[Tie]) -> tuple[np.ndarray, np.ndarray]:
    matrix = objects((x for gradient, _ in ties for x in _dense(exact, gradient)), (len(ties), exact.size))
    return matrix, objects(target for _, target in ties)


def _independent(point: ExactPoint, ties: list[Tie]) -> list[Tie]:
    ties = [tie for tie in ties if any(tie[0].values())]
    return [ties[j] for j in independent_columns(_system(point.exact, ties)[0].T)]


def _quadratic(point: ExactPoint, top: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the Hessian, with each row on its option ``top``."""
    exact, row_costs = point.exact, point.exact.row_costs
    masses = [Exact.of(weights[top]) * exact.weight for weights in row_costs.mix.T]
    hard = (np.arange(row_costs.n_options)[:, None] == top).astype(float)
    slopes = Exact.of([slope or ZERO for slope in point.regularizer_slopes(point.r_sign)]) + exact.ridge * point.r * 2
    gradient = exact.gradient([m * u for m, u in zip(masses, point.left, strict=True)], hard, slopes).rationals()
    return gradient, exact.hessian([m * pair[0] for m, pair in zip(masses, point.curvatures, strict=True)])


def _least_ratio(distance: Exact, rate: Exact, among: Any = True) -> list[Any]:
    """The least positive distance / rate, as a list of one, or none."""
    ahead = (distance.sign() * rate.sign() > 0) & among
    best = None
    for a, b in zip(abs(distance.numerators[ahead]), abs(rate.numerators[ahead]), strict=True):
        if best is None or a * best[1] < best[0] * b:
            best = (a, b)
    return [] if best is None else [fmpq(best[0] * rate.denominator, best[1] * distance.denominator)]


def _step_length(point: ExactPoint, direction: Exact) -> Any:
    """The step along a descent direction to the minimum or, if that comes first, to the next knot or tie."""
    exact, row_costs, rows = point.exact, point.exact.row_costs, np.arange(point.exact.game.n_rows)
    change, rates = point.along(direction)
    bends = [b.where(dz.sign() > 0, a) * dz.square() for (a, b), dz in zip(point.curvatures, change, strict=True)]
    halves = exact.by_option([combine(weights, bends) for weights in row_costs.mix], None) * fmpq(1, 2)
    lead = best_of(halves, best_of(rates, point.active)).argmax(0)
    regularizer_change = exact.regularizer_change(direction)
    slope = rates[lead, rows].sum().item() + point.regularizer_derivative(direction)
    half = halves[lead, rows].sum().item() + (exact.ridge * regularizer_change.square()).sum().item()
    stops = [-slope / (2 * half)] if half else []
    stops += _least_ratio(-point.r, regularizer_change, exact.kinked)
    for atom, z, dz, paid in zip(row_costs.atoms, point.z, change, point.paid(exact.allowed), strict=True):
        for knot in atom.knots:
            stops += _least_ratio(knot - z, dz, paid)
    if exact.allowed.sum() > len(rows):
        gap, first, second = (each - each[lead, rows] for each in (point.gains, rates, halves))
        curved = exact.allowed & (second.sign() != 0)
        stops += _least_ratio(-gap, first, exact.allowed & ~curved)
        stops += _curved_crossings(gap[curved], first[curved], second[curved], min(stops, default=None))
    return min(stops) if stops and slope < 0 else None


def _curved_crossings(gap: Exact, first: Exact, second: Exact, limit: Any) -> list[Any]:
    """The steps up to the limit at which gap + first·t + second·t² rises through 0."""
    possible = (second.sign() < 0) & (first.sign() > 0)
    possible |= second.sign() > 0 if limit is None else (gap + (first + second * limit) * limit).sign() > 0
    roots, irrational = [], []
    for i in np.flatnonzero(possible).tolist():
        c, b, a = gap.item(i), first.item(i), second.item(i)
        if (square := b * b - 4 * a * c) > 0:
            root = fmpq(square.p.isqrt(), square.q.isqrt())
            if root * root != square:
                irrational.append((a, b, c))
            elif root != b:
                roots.append((root - b) / (2 * a))
    limit = min([*roots, *([] if limit is None else [limit])], default=None)
    for a, b, c in irrational:
        if limit is None or (a * limit + b) * limit + c > 0 or (a < 0 and -b / (2 * a) < limit):
            raise NotRational
    return roots
