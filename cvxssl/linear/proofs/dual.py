"""Lower bounds on min R_q by Fenchel duality, from any float slopes.

With y_it the slope of row i's term t times its mass m_it, and g = Σ y_it·∇z_it − Σ μ·∇constraint,

    min R_q ≥ Σ [y_it·c_t − m_it·atom*(y_it / m_it)] − Ω*(−g)

Along weights with no penalty g must be exactly 0, so a few slopes are repaired in rationals.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import scipy

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.linear import spanning
from cvxssl.arithmetic.rational import ONE, ZERO, Exact, exact_product, exact_sums, rational
from cvxssl.arithmetic.simplex import FeasibilityLP
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.proofs.bounds import spans
from cvxssl.model.game import LinearGame
from cvxssl.model.row_costs import combine
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.clock import Clock, OutOfTime
from cvxssl.utils.matrices import blocks, dense

#: Slopes are repaired if that costs no more than for so many linked weights. Past it, the bound may be wide.
MAX_FLAT = 512
#: The parts of the gradient's size by which slopes stay inside a penalty's bounded range; the finest is tried first,
#: and once more on the slopes that its repair gave.
_MARGINS = (1e-13, 1e-13, 3e-12, 1e-10, 1e-6)


@dataclass(frozen=True, eq=False)
class Dual:
    """The slopes y are ``slopes`` (T, n), but for those that ``repaired`` lists by (term, row)."""

    q: Responsibilities
    slopes: np.ndarray
    constraints: list[Any]
    repaired: dict[tuple[int, int], Any] = field(default_factory=dict)
    bound: float = -math.inf

    def floats(self) -> tuple[np.ndarray, np.ndarray]:
        """The slopes and the constraints' multipliers, rounded."""
        slopes = self.slopes.copy()
        for place, slope in self.repaired.items():
            slopes[place] = float(slope)
        return slopes, np.array(self.constraints, dtype=float)

    def enclosures(self, span: slice) -> list[Interval]:
        """The slopes of these rows, for each term."""
        inside = {(t, row - span.start): y for (t, row), y in self.repaired.items() if span.start <= row < span.stop}
        slopes = Interval.of(self.slopes[:, span])
        if inside:
            slopes, index = Interval(slopes.low.copy(), slopes.high.copy()), tuple(np.array(list(inside)).T)
            ends = Interval.of_rationals(list(inside.values()))
            slopes.low[index], slopes.high[index] = ends.low, ends.high
        return [slopes[t] for t in range(len(slopes))]


def dual_bound(game: LinearGame, q: Responsibilities, candidate: Candidate, clock: Clock) -> Dual:
    """The best bound that the candidate's slopes lead to. Slopes that cancel within each row always give one."""
    given_multipliers = candidate.constraint_multipliers(game)
    given_slopes, found = _float_slopes(game, q, candidate), []
    with suppress(OutOfTime):
        for features in _flat_choices(game, given_slopes):
            flat, slopes, multipliers = _Flat(game, features), given_slopes, given_multipliers
            for margin in _MARGINS if game.penalty.atom.slope_range[1] else (0,):
                factor = _shrinking(flat, slopes, multipliers, margin) if margin else 1.0
                dual = Dual(q, _in_range(game, q, slopes, factor), [rational(mu * factor) for mu in multipliers])
                if (repaired := _repaired(flat, dual, clock)) is not None:
                    found.append(replace(repaired, bound=_evaluate(game, repaired, flat.mask)))
                    if found[-1].bound > -math.inf:
                        break
                    slopes, multipliers = repaired.floats()  # The next repair then has only rounding to undo.
    if not game.penalty or not any(dual.bound > 0 for dual in found):
        dual = Dual(q, _cancelling(game, _in_range(game, q, given_slopes, 1.0)), [ZERO] * len(given_multipliers))
        found.append(replace(dual, bound=_evaluate(game, dual, np.ones(game.layout.size, dtype=bool))))
    return max(found, key=lambda dual: dual.bound)


def has_too_many_flat(game: LinearGame) -> bool:
    """Whether, for want of a penalty, only the slopes that cancel within each row give a bound."""
    return not game.penalty and _Flat(game, np.ones(game.layout.n_features, dtype=bool)).groups() is None


class _Group(NamedTuple):
    """Flat weights, by their index among those, and the terms whose slopes reach them and no others."""

    weights: np.ndarray
    terms: np.ndarray


class _Flat:
    """The weights along which g is made exactly 0: the biases, and the coefficients of these features."""

    def __init__(self, game: LinearGame, features: np.ndarray) -> None:
        self.game, self.features = game, np.flatnonzero(features)
        self.mask = np.append(np.tile(features, game.row_costs.n_scores), np.ones(len(game.layout.biased), dtype=bool))
        self.positions = np.flatnonzero(self.mask).tolist()
        self.layout = replace(game.layout, n_features=len(self.features))

    def rows(self, rows: Any) -> np.ndarray:
        return dense(self.game.X[rows][:, self.features])

    def groups(self) -> list[_Group] | None:
        """Parts that can be repaired one by one, such as the scores of one-vs-rest; None if that is too much work."""
        row_costs, size = self.game.row_costs, len(self.positions)
        reaches = row_costs.directions != 0
        if size <= MAX_FLAT:
            return [_Group(np.arange(size), np.ones(len(reaches), dtype=bool))]
        if row_costs.couples_terms or self.game.layout.constraints.matrix.shape[0]:
            return None
        count, group_of = scipy.sparse.csgraph.connected_components(reaches.T @ reaches)
        outputs = [*np.repeat(range(row_costs.n_scores), len(self.features)), *self.layout.biased]
        groups = [_Group(np.flatnonzero(group_of[outputs] == g), reaches @ (group_of == g)) for g in range(count)]
        return groups if sum(len(group.weights) ** 3 for group in groups) <= MAX_FLAT**3 else None

    def constraints(self) -> Iterator[tuple[int, dict[int, Any]]]:
        """The constraints on these weights, with their gradients."""
        A = self.game.layout.constraints.matrix
        for j in np.flatnonzero(abs(A) @ self.mask).tolist():
            row = dense(A[[j]])[0]
            yield j, {position: rational(row[position]) for position in np.flatnonzero(row).tolist()}


def _flat_choices(game: LinearGame, slopes: np.ndarray) -> Iterator[np.ndarray]:
    """The features without a penalty; then also those so large that the slopes' rounding outweighs their penalty."""
    yield np.full(game.layout.n_features, not game.penalty)
    if game.penalty:
        step = game.n_rows // 10_000 + 1
        rounding = 1e-13 * step * (np.abs(slopes[:, ::step]).sum(0) @ abs(game.X[::step]))
        large = rounding > game.penalty.negligible_slope
        if large.any():
            yield large


def _masses(game: LinearGame, q: Responsibilities) -> np.ndarray:
    mass = game.row_costs.masses(q.floats)
    if mass is q.grid and (game.weight == 1).all():
        return mass
    mass = mass * game.weight
    return np.multiply(mass, mass >= 1e-250, out=mass)


def _float_slopes(game: LinearGame, q: Responsibilities, candidate: Candidate) -> np.ndarray:
    row_costs, mass = game.row_costs, _masses(game, q)
    slopes = np.empty_like(mass)
    for t, atom in enumerate(row_costs.atoms):
        low, high = (None if end is None else float(end) for end in atom.slope_range)
        np.clip(candidate.slopes[t], -1e130 if low is None else low, high, out=slopes[t])
    for rows in blocks(game.n_rows):
        z = row_costs.float_arguments(game.layout.float_local(game.X[rows], candidate.w))
        slopes[:, rows] = row_costs.derivatives(z, mass[:, rows], slopes[:, rows], np.zeros(1))[0]
    return slopes if np.isfinite(slopes).all() else np.zeros_like(slopes)


def _in_range(game: LinearGame, q: Responsibilities, slopes: np.ndarray, factor: float) -> np.ndarray:
    """Slopes that are in range in spite of the masses' rounding. Every range holds 0, so shrinking does it."""
    slopes = slopes * (factor * (1 - (game.row_costs.n_options + 8) * 2.0**-52))
    slopes *= (slopes >= 1e-250) | (slopes <= -1e-250)
    if game.row_costs.couples_terms:
        # A row's slopes must sum to 0. On a grid they can, and the entry with most slack takes up the rest.
        grid = np.spacing(4 * game.weight)
        slopes = np.trunc(slopes / grid) * grid
        slopes[(slopes + _masses(game, q)).argmax(0), np.arange(game.n_rows)] -= slopes.sum(0)
    return slopes


def _cancelling(game: LinearGame, slopes: np.ndarray) -> np.ndarray:
    """The part of the slopes that cancels between terms of opposite directions. On wide data that is all of them."""
    directions, kept = game.row_costs.directions, np.zeros_like(slopes)
    for t, direction in enumerate(directions):
        opposite = np.flatnonzero((directions == -direction).all(1))
        if len(opposite) == 1 == (directions == direction).all(1).sum():
            own, other = slopes[t], slopes[opposite[0]]
            kept[t] = (np.sign(own) == np.sign(other)) * np.sign(own) * np.minimum(np.abs(own), np.abs(other))
    return kept


def _shrinking(flat: _Flat, slopes: np.ndarray, multipliers: np.ndarray, margin: float) -> float:
    """The factor that brings ‖g‖∞ within the penalty's steepest slope, with a margin for the repair's change."""
    game = flat.game
    layout, directions = game.layout, game.row_costs.directions.T
    gradient = layout.gather(game.X, directions @ slopes) - multipliers @ layout.constraints.matrix
    sizes = layout.gather(abs(game.X), np.abs(directions) @ np.abs(slopes))
    needed = (np.abs(gradient) + margin * sizes)[~flat.mask].max(initial=0)
    steepest = float(game.penalty.atom.slope_range[1] or 0)
    return steepest / needed if needed > steepest else 1.0


def _flat_gradient(flat: _Flat, dual: Dual) -> dict[int, Any]:
    """g at the flat positions, exactly."""
    game, row_costs = flat.game, flat.game.row_costs
    sums = Exact.of(np.zeros((len(dual.slopes), len(flat.features) + 1)))
    for span in blocks(game.n_rows, 8192 if len(flat.features) else 65536):
        slopes = dual.slopes[:, span]
        sums = sums + (
            exact_product(slopes, np.column_stack([flat.rows(span), np.ones(slopes.shape[1])]))
            if len(flat.features)
            else exact_sums(slopes)
        )
    local = [combine(column, [sums[t] for t in range(len(sums))]).rationals() for column in row_costs.directions.T]
    values = [x for part in local[: row_costs.n_scores] for x in part[:-1]] + [local[r][-1] for r in game.layout.biased]
    gradient = dict(zip(flat.positions, values, strict=True))
    for j, row in flat.constraints():
        for position, entry in row.items():
            gradient[position] -= dual.constraints[j] * entry
    return gradient


def _repaired(flat: _Flat, dual: Dual, clock: Clock) -> Dual | None:
    """The dual with g exactly 0 at the flat positions."""
    if (groups := flat.groups()) is None:
        return None
    gradient = _flat_gradient(flat, dual) if flat.positions else {}
    for group in groups:
        own = {flat.positions[j]: gradient[flat.positions[j]] for j in group.weights.tolist()}
        if (repaired := _repaired_group(flat, group, own, dual, clock)) is None:
            return None
        dual = repaired
    return dual


def _repaired_group(flat: _Flat, group: _Group, gradient: dict[int, Any], dual: Dual, clock: Clock) -> Dual | None:
    """``gradient`` is g at the group's positions."""
    game, row_costs, size = flat.game, flat.game.row_costs, len(gradient)
    if not any(gradient.values()):
        return dual

    def columns(entries: np.ndarray) -> np.ndarray:
        terms, rows = np.divmod(entries, game.n_rows)
        return flat.layout.lift(flat.rows(rows), row_costs.directions[terms].T).T[group.weights]

    near, far = _slack(game, dual)
    near[~group.terms] = 0
    chosen = spanning(near.ravel(), columns, size)
    for extra in (0, 4, 2000 // len(far)):
        entries = set(chosen.tolist())
        for t in np.flatnonzero(group.terms).tolist() if extra else ():
            entries.update((t * game.n_rows + np.argsort(-far[t] - 1e3 * near[t])[:extra]).tolist())
        if row_costs.couples_terms:  # a row's slopes move together
            entries = {entry % game.n_rows + t * game.n_rows for entry in entries for t in range(len(far))}
        lp, places, ordered = FeasibilityLP(), {}, np.array(sorted(entries), dtype=int)
        for entry, column in zip(ordered.tolist(), columns(ordered).T.tolist(), strict=True):
            t, row = divmod(entry, game.n_rows)
            equations: dict[Any, Any] = {j: rational(x) for j, x in zip(gradient, column, strict=True) if x}
            if row_costs.couples_terms:
                equations["row", row] = ONE
            places[lp.add(equations, *_bounds(game, dual, t, row))] = (t, row)
        owners = {}
        for j, normal in flat.constraints():
            low = None if game.layout.constraints.least_multiplier < 0 else -dual.constraints[j]
            owners[j] = lp.add({position: -entry for position, entry in normal.items()}, low, None)
        for position, value in gradient.items():
            lp.require(position, -value)
        moves = lp.solve(clock, max_pivots=20 + 2000 / size).moves
        if moves is not None:
            repaired = {places[v]: rational(dual.slopes[places[v]]) + moves[v] for v in moves.keys() & places.keys()}
            constraints = [mu + moves.get(owners.get(j, -1), ZERO) for j, mu in enumerate(dual.constraints)]
            return replace(dual, repaired=dual.repaired | repaired, constraints=constraints)
    return None


def _slack(game: LinearGame, dual: Dual) -> tuple[np.ndarray, np.ndarray]:
    """How far each slope can move both ways, and how far one way."""
    mass = _masses(game, dual.q)
    far = np.broadcast_to(game.weight, mass.shape) if game.row_costs.couples_terms else mass
    near = far.copy()
    for atom, terms in game.row_costs.groups:
        for end in atom.slope_range:
            if end is not None:
                slack = np.abs(mass[terms] * float(end) - dual.slopes[terms])
                near[terms] = np.minimum(near[terms], slack * (slack >= 1e-12 * mass[terms]))
    return near, far


def _bounds(game: LinearGame, dual: Dual, t: int, row: int) -> tuple[Any, Any]:
    """How far a slope may fall and rise, exactly."""
    row_costs, slope = game.row_costs, rational(dual.slopes[t, row])
    pairs = zip(row_costs.mix[:, t], dual.q.row(row), strict=True)
    mass = rational(game.weight[row]) * sum((rational(weight) * q_io for weight, q_io in pairs if weight), ZERO)
    if not (game.weight[row] if row_costs.couples_terms else mass):
        return ZERO, ZERO
    low, high = (None if end is None else mass * rational(end) - slope for end in row_costs.atoms[t].slope_range)
    return low, high


def _evaluate(game: LinearGame, dual: Dual, flat: np.ndarray) -> float:
    """The bound, for a dual whose slopes are in range and whose g is 0 at the flat positions."""
    layout, row_costs = game.layout, game.row_costs
    parts, gradient = [], Interval.of(np.zeros(layout.n_coef))
    for span in spans(game, long=True):
        q = [dual.q.enclosure[o, span] for o in range(row_costs.n_options)]
        parts += [values.sum() for values in row_costs.dual_values(dual.enclosures(span), q, game.weight[span])]
    if not flat.all():
        for span in spans(game):
            Xt, y = IntervalMatrix(game.X[span]).T, dual.enclosures(span)
            by_score = [Xt @ combine(column, y) for column in row_costs.directions.T[: row_costs.n_scores]]
            gradient = gradient + Interval.concatenate(by_score)
        pulled = IntervalMatrix(layout.constraints.matrix.T) @ Interval.of_rationals(dual.constraints)
        slopes, steepest = (
            (pulled[: layout.n_coef] - gradient)[~flat[: layout.n_coef]],
            game.penalty.atom.slope_range[1],
        )
        if steepest is not None and not (abs(slopes).high <= float(steepest)).all():
            return -math.inf
        parts.append(-game.penalty.atom.conjugate(slopes).sum())
    return Interval.concatenate(parts).sum().lower
