"""The exact minimiser of a rational game, by an active-set method that starts from a float solution.

It jumps to the minimiser on the face that the float solution suggests. From there it alternates: minimise on the
face of all ties that hold, stopping at each new one; then ask the LP of subgradients for a proof or a way down.
The objective falls from one face's minimum to the next, and there are finitely many faces.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from flint import fmpq

from cvxssl.arithmetic.linear import independent_columns, pivoted, solve_any
from cvxssl.arithmetic.rational import ONE, ZERO, Exact, approximate, objects, rational
from cvxssl.certify.exact_game import ExactGame, ExactPoint, best_of
from cvxssl.certify.shares import KnowledgeColumns
from cvxssl.certify.stationarity import Stationary, stationarity
from cvxssl.clock import Clock
from cvxssl.errors import SolverError
from cvxssl.matrices import dense
from cvxssl.model.template import combine
from cvxssl.newton.scaling import Candidate

_MAX_STEPS = 20_000
#: gradient·step = target holds a tie.
Tie = tuple[dict[int, Any], Any]


class NotRational(Exception):
    """Two options cross at an irrational point."""


def descend(
    exact: ExactGame, guess: Candidate, clock: Clock, feasible: Exact | None = None
) -> tuple[ExactPoint, Stationary]:
    """The minimiser and its proof. ``feasible`` meets the constraints, where the guess itself may not."""
    start = ExactPoint(exact, Exact.of(np.append(guess.w, guess.multipliers)))
    site, settled = _jump(start, guess)
    if site is None:
        site = start if feasible is None else ExactPoint(exact, feasible)
    for _ in range(_MAX_STEPS):
        clock.tick("descending in rationals")
        direction = None if settled else _face_step(site, site.active.argmax(0), _independent(site, _ties(site)))[0]
        if direction is None or not direction.sign().any():
            result = stationarity(site, guess, clock)
            if isinstance(result, Stationary):
                return site, result
            direction = result
        site, settled = ExactPoint(exact, (site.x + direction * _step_length(site, direction)).reduced()), False
    raise SolverError(f"Exact mode did not finish in {_MAX_STEPS} steps. Solve without it for proven bounds.")


def _jump(start: ExactPoint, guess: Candidate) -> tuple[ExactPoint | None, bool]:
    """The minimiser on the guessed face, if it meets the constraints; and whether the guess seems right."""
    exact, template = start.exact, start.exact.template
    shares = np.nan_to_num(guess.shares) * exact.allowed + 1e-300 * exact.allowed
    top, support = shares.argmax(0), shares > 1e-11
    knots = []
    for t, (atom, z, paid) in enumerate(zip(template.atoms, start.z, start.paid(support), strict=True)):
        for knot, _ in atom.kinks:
            knots += [(t, row, knot) for row in np.flatnonzero(paid & (np.abs((z - knot).floats()) < 1e-9)).tolist()]
    # Ties whose multipliers have most room come first: they are the surest.
    pairs = _distinct_pairs(start, support, top)
    columns = KnowledgeColumns(exact.game)
    ranked: list[tuple[float, Any]] = [(shares[o, row], (_option_tie, row, o, top[row], columns)) for row, o in pairs]
    for t, row, knot in knots:
        left, right = template.atoms[t].float_slopes(np.array([float(knot)]))
        room = min(guess.slopes[t, row] - left[0], right[0] - guess.slopes[t, row])
        ranked.append((max(room, 1e-6), (_knot_tie, row, t, knot)))
    ranked.sort(key=lambda entry: -entry[0])
    ranked = list(islice(_without_repeats(exact, ranked), 6 * exact.size + 50))
    close = np.abs(start.r.floats()) < 1e-9 * _side_sizes(exact, guess)
    ranked += [(1.0, (_side_tie, j)) for j in np.flatnonzero(exact.kinked & close).tolist()]
    ties, rooms = [make(start, *arguments) for _, (make, *arguments) in ranked], [room for room, _ in ranked]
    for _ in range(4):
        floats = np.array([[approximate(x) for x in _dense(exact, tie[0])] for tie in ties]).reshape(-1, exact.size)
        floats /= np.maximum(np.abs(floats).max(0, initial=0), 1e-300)
        floats /= np.maximum(np.abs(floats).max(1, keepdims=True), 1e-300)
        order, rank = pivoted(floats.T * np.clip(rooms, 1e-3, None), 1e-11)
        held = _independent(start, [ties[j] for j in order[:rank]])
        step, bounded = _face_step(start, top, held)
        if not bounded:
            step = _solved(*_system(exact, held))
        site = ExactPoint(exact, (start.x + step).reduced())
        broken = [j for j, slope in enumerate(site.side_slopes(site.side_sign)) if slope is None]
        if not broken:
            return site, bounded and bool(site.active[top, np.arange(len(top))].all())
        ties, rooms = ties + [_side_tie(start, j) for j in broken], rooms + [1e3] * len(broken)
    return None, False


def _without_repeats(exact: ExactGame, ranked: list[tuple[float, Any]]) -> Iterator[tuple[float, Any]]:
    """The guessed ties, without the copies that duplicate rows give."""
    seen = set()
    for room, (make, row, *rest) in ranked:
        key = (make, row if exact.n_prices and make is _option_tie else dense(exact.game.X[[row]]).tobytes(), *rest)
        if key not in seen:
            seen.add(key)
            yield room, (make, row, *rest)


def _side_sizes(exact: ExactGame, guess: Candidate) -> np.ndarray:
    """The size against which each side's argument counts as 0."""
    C = np.abs(exact.sides.C.entries.floats())
    single = np.count_nonzero(C, axis=1) == 1  # a coefficient: the float solution has its zeros exactly
    return np.append(
        np.where(single & (exact.game.penalty.l1 > 0), 1e-290, 1 + C @ np.abs(guess.w)), np.ones(exact.n_prices)
    )


def _option_tie(site: ExactPoint, row: int, option: int, top: int, columns: KnowledgeColumns) -> Tie:
    exact, mix = site.exact, site.exact.template.mix
    local = site.option_gradient(row, option) - site.option_gradient(row, top)
    gap = site.gains.item(top, row) - site.gains.item(option, row)
    if gap and len(local) == 1 and local[0] and exact.baseline is not None and not exact.n_prices:
        # With one score and no knowledge, options that differ in curvature tie where the score is the baseline's.
        bends = [rational(mix[option, t] - mix[top, t]) * pair[0].item(row) for t, pair in enumerate(site.curvatures)]
        if sum(bends):
            return exact.lift(row, [ONE]), exact.baseline_local[0].item(row) - site.local[0].item(row)
    scale = next((entry for entry in local if entry), ONE)
    gradient = exact.lift(row, [entry / scale for entry in local])
    for sign, o in ((-1, option), (1, top)):
        for j, entry in columns(row, o).items():
            gradient[exact.layout.size + j] = gradient.get(exact.layout.size + j, ZERO) + sign * entry / scale
    return gradient, gap / scale


def _knot_tie(site: ExactPoint, row: int, t: int, knot: Any) -> Tie:
    direction = [rational(entry) for entry in site.exact.template.directions[t]]
    return site.exact.lift(row, direction), rational(knot) - site.z[t].item(row)


def _side_tie(site: ExactPoint, j: int) -> Tie:
    return site.exact.side_row(j), -site.r.item(j)


def _ties(site: ExactPoint) -> list[Tie]:
    """Every tie that holds at the point."""
    exact, top, columns = site.exact, site.active.argmax(0), KnowledgeColumns(site.exact.game)
    ties = [_side_tie(site, j) for j in np.flatnonzero(exact.kinked & (site.side_sign == 0)).tolist()]
    for t, (atom, z, paid) in enumerate(zip(exact.template.atoms, site.z, site.paid(site.active), strict=True)):
        for knot in atom.knots:
            ties += [_knot_tie(site, row, t, knot) for row in np.flatnonzero(paid & ((z - knot).sign() == 0)).tolist()]
    return ties + [_option_tie(site, row, o, top[row], columns) for row, o in _distinct_pairs(site, site.active, top)]


def _distinct_pairs(site: ExactPoint, options: np.ndarray, top: np.ndarray) -> list[tuple[int, int]]:
    """The (row, option) that tie with the row's top one, without those whose ties would repeat each other.

    Where two options run parallel, as on the absolute loss's plateaus, the tie constrains ν alone.
    """
    exact, template, rows = site.exact, site.exact.template, np.arange(len(top))
    parts = np.zeros(options.shape, dtype=bool)
    for direction in template.directions.T:
        gradients = Exact.stack([combine(weights * direction, site.left) for weights in template.mix])
        parts |= ((gradients - gradients[top, rows]).sign() != 0) & (exact.game.weight > 0)
    columns, pairs = KnowledgeColumns(exact.game), {}
    for o, row in np.argwhere(
        options & (np.arange(len(options))[:, None] != top) & (parts | bool(exact.n_prices))
    ).tolist():
        key = (row, o) if parts[o, row] else (tuple(columns(row, o).items()), tuple(columns(row, top[row]).items()))
        pairs[key] = (row, o)
    return list(pairs.values())


def _dense(exact: ExactGame, gradient: dict[int, Any]) -> list[Any]:
    return [gradient.get(position, ZERO) for position in range(exact.size)]


def _system(exact: ExactGame, ties: list[Tie]) -> tuple[np.ndarray, np.ndarray]:
    matrix = objects((x for gradient, _ in ties for x in _dense(exact, gradient)), (len(ties), exact.size))
    return matrix, objects(target for _, target in ties)


def _independent(site: ExactPoint, ties: list[Tie]) -> list[Tie]:
    ties = [tie for tie in ties if any(tie[0].values())]
    return [ties[j] for j in independent_columns(_system(site.exact, ties)[0].T)]


def _solved(matrix: np.ndarray, targets: np.ndarray) -> Any:
    solution = solve_any(matrix, targets[:, None])
    return None if solution is None else Exact.of(solution[:, 0])


def _face_step(site: ExactPoint, top: np.ndarray, ties: list[Tie]) -> tuple[Exact, bool]:
    """The step to the local quadratic's minimum under the ties, and True; or a ray on which it falls, and False."""
    exact, template = site.exact, site.exact.template
    matrix, targets = _system(exact, ties)
    if len(ties) == exact.size:
        return _solved(matrix, targets) if any(targets) else site.x * 0, True
    masses = [Exact.of(weights[top]) * exact.weight for weights in template.mix.T]
    hard = (np.arange(template.n_options)[:, None] == top).astype(float)
    slopes = Exact.of([slope or ZERO for slope in site.side_slopes(site.side_sign)]) + exact.ridge * site.r * 2
    gradient = exact.gradient([m * u for m, u in zip(masses, site.left, strict=True)], hard, slopes).rationals()
    hessian = exact.hessian([m * pair[0] for m, pair in zip(masses, site.curvatures, strict=True)])
    corner = np.full((len(ties), len(ties)), ZERO, dtype=object)
    step = _solved(np.block([[hessian, matrix.T], [matrix, corner]]), np.concatenate([-gradient, targets]))
    if step is not None:
        return step[: exact.size], True
    ray = np.vstack([hessian, matrix, gradient])
    return _solved(ray, objects([ZERO] * (len(ray) - 1) + [-ONE])), False


def _least_ratio(distance: Exact, rate: Exact, among: Any = True) -> list[Any]:
    """The least positive distance / rate, as a list of one, or none."""
    ahead = (distance.sign() * rate.sign() > 0) & among
    best = None
    for a, b in zip(abs(distance.numerators[ahead]), abs(rate.numerators[ahead]), strict=True):
        if best is None or a * best[1] < best[0] * b:
            best = (a, b)
    return [] if best is None else [fmpq(best[0] * rate.denominator, best[1] * distance.denominator)]


def _step_length(site: ExactPoint, direction: Exact) -> Any:
    """The step along a descent direction to the minimum or, if that comes first, to the next knot or tie."""
    exact, template, rows = site.exact, site.exact.template, np.arange(site.exact.game.n_rows)
    change, rates = site.along(direction)
    bends = [b.where(dz.sign() > 0, a) * dz.square() for (a, b), dz in zip(site.curvatures, change, strict=True)]
    halves = exact.by_option([combine(weights, bends) for weights in template.mix], None) * fmpq(1, 2)
    lead = best_of(halves, best_of(rates, site.active)).argmax(0)
    side_change = exact.side_change(direction)
    slope = rates[lead, rows].sum().item() + site.side_derivative(direction)
    half = halves[lead, rows].sum().item() + (exact.ridge * side_change.square()).sum().item()
    stops = [-slope / (2 * half)] if half else []
    stops += _least_ratio(-site.r, side_change, exact.kinked)
    for atom, z, dz, paid in zip(template.atoms, site.z, change, site.paid(exact.allowed), strict=True):
        for knot in atom.knots:
            stops += _least_ratio(knot - z, dz, paid)
    if exact.allowed.sum() > len(rows):
        gap, first, second = (each - each[lead, rows] for each in (site.gains, rates, halves))
        curved = exact.allowed & (second.sign() != 0)
        stops += _least_ratio(-gap, first, exact.allowed & ~curved)
        stops += _curved_crossings(gap[curved], first[curved], second[curved], min(stops, default=None))
    if slope >= 0 or not stops:
        raise SolverError("Exact mode lost its way. Solve without it for proven bounds.")
    return min(stops)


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
