"""The program's augmented Lagrangian: every max and every kink, smoothed around the multipliers of a state.

A max over v becomes max_q q·v − (μ/2)·‖q − q̄‖² over the simplex, where q̄ is the state's, and a kink likewise. The
maximisers are the next multipliers. Where they equal the state's, the smoothing changes nothing, so it need not vanish
for exact answers.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cvxssl.linear.newton.program import HUGE, Program
from cvxssl.linear.newton.state import State
from cvxssl.utils.matrices import blocks

#: Rows are evaluated in blocks that fit the processor's cache, of at most so many rows and so many terms.
_BLOCK_ROWS = 2**14
_BLOCK_TERMS = 2**17
#: The rounding of a sum, relative to the sizes of its parts.
_ROUNDING = 1e-14


class RowTerms(NamedTuple):
    """What the rows contribute at a point.

    Attributes
    ----------
    q, kinks : the maximising multipliers, as in :class:`State`
    slopes, curvature : (T, n), of the smoothed terms. The curvature includes their masses.
    gradient : (R, n), by the local coordinates
    """

    q: np.ndarray
    kinks: np.ndarray
    slopes: np.ndarray
    curvature: np.ndarray
    gradient: np.ndarray


class Progress(NamedTuple):
    """How far the multipliers move: as a gain of the dual objective, and as the largest violation, in scores.

    ``gap`` is what all violations cost together, which is about the distance between the primal and the dual objective.
    """

    gain: float
    violation: float
    gap: float


@dataclass(frozen=True, eq=False)
class SmoothedPoint:
    """The smoothed program at x. ``noise`` is about the rounding of ``value``.

    The last three have an entry for each term of the whole regularizer: its maximising multiplier, and its first and
    second derivative.
    """

    program: Program
    x: np.ndarray
    local: np.ndarray
    value: float
    noise: float
    rows: RowTerms
    regularizer_slopes: np.ndarray
    regularizer_gradient: np.ndarray
    regularizer_curvature: np.ndarray

    @cached_property
    def outside_gradient(self) -> np.ndarray:
        """The gradient of all but the rows' costs."""
        program = self.program
        n_terms = len(program.regularizer)
        by_weights = program.Ct @ self.regularizer_gradient[:n_terms]
        used = self.rows.q.ravel() @ program.Gt
        set_aside = program.set_aside
        if set_aside is not None:
            by_weights += set_aside.linear + set_aside.quadratic @ self.x[: program.layout.size]
            used += set_aside.used
        return np.concatenate([by_weights, self.regularizer_gradient[n_terms:] - used])

    @cached_property
    def gradient(self) -> np.ndarray:
        layout = self.program.layout
        gradient = self.outside_gradient.copy()
        gradient[: layout.size] += layout.gather(self.program.X, self.rows.gradient)
        return gradient

    def gradient_after(self, q_move: np.ndarray, kinks_move: np.ndarray, slopes_move: np.ndarray) -> np.ndarray:
        """The gradient at the same x, to first order in these moves of the multipliers."""
        program = self.program
        row_costs = program.row_costs
        rows = self.rows
        q = rows.q + q_move
        z = row_costs.float_arguments(self.local)
        by_term, _ = row_costs.derivatives(z, row_costs.masses(q) * program.weight, rows.slopes, np.zeros(1))
        if len(kinks_move):
            slope_change = row_costs.per_term(row_costs.kinks.jumps * kinks_move)
            by_term += row_costs.masses(rows.q) * program.weight * slope_change
        rows = rows._replace(q=q, gradient=row_costs.float_local_gradient(by_term))
        return replace(self, rows=rows, regularizer_gradient=self.regularizer_gradient + slopes_move).gradient


def project(centre: np.ndarray, differences: np.ndarray, mu: np.ndarray) -> np.ndarray:
    """argmax_q q·differences − ½·Σ μ·(q − centre)² over the simplex, for each column.

    Michelot's method: level the responsibilities that remain, and drop those that fall below 0. It works on their
    changes, so that a tiny one keeps its digits.
    """
    inverse_mu = 1 / mu
    if len(mu) == 1:
        leader_mu = mu
        differences = differences - differences.max(0)
    else:
        leader = (differences - mu).argmax(0)[None]
        leader_mu = np.take_along_axis(mu, leader, 0)
        differences = differences - np.take_along_axis(differences, leader, 0)
    np.maximum(differences, -1e300, out=differences)
    # The level of any set of options bounds the true one from below, and so rules others out. That of the centre's
    # options is seldom far off. The leader's q rises by at most 1.
    shares = (centre > 0) * inverse_mu
    least_level = np.fmax(np.einsum("on,on->n", differences, shares) / shares.sum(0), -leader_mu)
    kept = centre + (differences - least_level) * inverse_mu > 0
    q = kept.astype(float)

    # From here on, the arrays have only the rows that are still open.
    open_rows = np.arange(centre.shape[1])
    remaining = np.flatnonzero(kept.sum(0) > 1)
    while len(remaining):
        open_rows = open_rows[remaining]
        centre = centre.take(remaining, 1)
        inverse_mu = inverse_mu.take(remaining, 1)
        kept = kept.take(remaining, 1)
        differences = differences.take(remaining, 1) * kept
        level = (differences * inverse_mu - centre * ~kept).sum(0) / (inverse_mu * kept).sum(0)
        levelled = (centre + (differences - level) * inverse_mu) * kept
        q[:, open_rows] = np.where(kept.sum(0) > 1, levelled, kept)
        is_negative = levelled < 0
        kept &= ~is_negative
        remaining = np.flatnonzero(is_negative.any(0))
    return q


def _smooth_max(differences: np.ndarray, centre: np.ndarray, mu: np.ndarray) -> tuple[np.ndarray, float]:
    """The maximisers of :func:`project`, and the sum of the maxima."""
    if len(differences) == 2:  # each responsibility is found by itself, so that a tiny one keeps its digits
        step = (differences[1] - differences[0]) / (2 * mu[0])
        q = np.empty_like(centre)
        np.subtract(centre[0], step, out=q[0])
        np.add(centre[1], step, out=q[1])
        np.clip(q, 0, 1, out=q)
    else:
        q = project(centre, differences, mu)
    moved = q - centre
    return q, float(np.vdot(q, np.maximum(differences, -1e300)) - 0.5 * np.vdot(moved * mu, moved))


class Smoothed:
    """The program, smoothed around the multipliers of a state."""

    def __init__(self, program: Program, state: State) -> None:
        self.program = program
        self.state = state
        self.row_costs = program.row_costs
        self.row_mu = state.width * program.row_softness
        self.regularizer_mu = state.width * program.regularizer_softness

    def at(self, x: np.ndarray, local: np.ndarray) -> SmoothedPoint:
        """``local`` has the rows' local coordinates at x."""
        program = self.program
        value, size, rows = self._all_rows(x, local)

        # A term max(left·r, right·r) becomes max_s s·r − (μ/2)·(s − s̄)² over the slopes from left to right.
        regularizer = program.whole_regularizer
        r = program.regularizer_change(x) + regularizer.shift
        unclipped = self.state.regularizer_slopes + r / self.regularizer_mu
        slopes = np.minimum(np.maximum(unclipped, regularizer.left), regularizer.right)
        moved = slopes - self.state.regularizer_slopes
        terms = (regularizer.ridge * r + slopes) * r - 0.5 * self.regularizer_mu * moved**2
        value += terms.sum()
        size += np.abs(terms).sum()
        gradient = 2 * regularizer.ridge * r + slopes
        is_on_kink = (slopes == unclipped) & regularizer.kinked
        curvature = 2 * regularizer.ridge + is_on_kink / self.regularizer_mu

        set_aside = program.set_aside
        if set_aside is not None:
            w, multipliers = np.split(x, [program.layout.size])
            value += w @ (set_aside.linear + 0.5 * set_aside.quadratic @ w) - np.sum(set_aside.used * multipliers)
            size += np.abs(w) @ np.abs(set_aside.linear)
        return SmoothedPoint(program, x, local, value, _ROUNDING * size, rows, slopes, gradient, curvature)

    def _all_rows(self, x: np.ndarray, local: np.ndarray) -> tuple[float, float, RowTerms]:
        """The sum of the smoothed maxes, the sum of the sizes of their costs, and their derivatives."""
        program = self.program
        Gt_nu = np.broadcast_to(program.knowledge_terms(x, slice(None)), program.offset.shape)
        block_rows = min(_BLOCK_ROWS, _BLOCK_TERMS // self.row_costs.n_terms)
        if program.n_rows <= block_rows:
            return self._rows(slice(None), local, Gt_nu)
        value = size = 0.0
        for span in blocks(program.n_rows, block_rows):
            part_value, part_size, part = self._rows(span, local, Gt_nu)
            if not span.start:
                rows = RowTerms(*(np.empty((len(array), program.n_rows)) for array in part))
            for whole, array in zip(rows, part, strict=True):
                whole[:, span] = array
            value += part_value
            size += part_size
        return value, size, rows

    def _rows(self, span: slice, local: np.ndarray, Gt_nu: np.ndarray) -> tuple[float, float, RowTerms]:
        program = self.program
        row_costs = self.row_costs
        z = row_costs.float_arguments(local[:, span])
        values, slopes, curvature, taken = self._smoothed_terms(z, self.state.kinks[:, span])
        weight = program.weight[span]
        costs = row_costs.option_values(z, values) * weight
        differences = costs + program.offset[:, span]
        differences -= Gt_nu[:, span]
        q, value = _smooth_max(differences, self.state.q[:, span], self.row_mu[:, span])
        by_term, curvature = row_costs.derivatives(z, row_costs.masses(q) * weight, slopes, curvature)
        rows = RowTerms(q, taken, slopes, curvature, row_costs.float_local_gradient(by_term))
        return value, float(np.vdot(q, np.abs(costs))), rows

    def _smoothed_terms(
        self, z: np.ndarray, taken_before: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | float, np.ndarray]:
        """The terms' values, slopes and curvatures, and the part t of each kink's jump that is taken.

        A kink jump·max(z − knot, 0) becomes jump·max_t [t·(z − knot) − (width/2)·(t − t̄)²] over 0 ≤ t ≤ 1.
        """
        row_costs = self.row_costs
        width = self.state.width
        values, slopes, curvature = row_costs.expand(z)
        if not row_costs.is_rational and z.min(initial=0) < -300:
            values = np.minimum(values, HUGE)
            slopes = np.maximum(slopes, -HUGE)
            curvature = np.fmin(curvature, HUGE)
        terms, knots, jumps = row_costs.kinks
        if not len(terms):
            return values, slopes, curvature, taken_before
        beyond = z[terms] - knots
        unclipped = taken_before + beyond / width
        taken = np.minimum(np.maximum(unclipped, 0), 1)
        smoothing = jumps * (taken * beyond - np.maximum(beyond, 0) - 0.5 * width * (taken - taken_before) ** 2)
        values = values + row_costs.per_term(smoothing)
        slopes = slopes + row_costs.per_term(jumps * taken)
        curvature = curvature + row_costs.per_term((taken == unclipped) * (jumps / width))
        return values, slopes, curvature, taken

    def progress(self, point: SmoothedPoint) -> Progress:
        """A multiplier's move times its μ is how far the point violates that tie, kink or constraint."""
        program = self.program
        state = self.state
        moved = point.rows.q - state.q
        violations = moved * self.row_mu
        gain = np.vdot(violations, moved)
        violations = np.abs(violations)
        largest = (violations / program.steepness).max(initial=0)
        gap = violations.sum() / 2

        if len(state.kinks):
            terms, _, jumps = self.row_costs.kinks
            moved = point.rows.kinks - state.kinks
            violations = state.width * moved * self.row_costs.masses(point.rows.q)[terms]
            gain += np.vdot(violations * jumps, moved * program.weight)
            largest = max(largest, np.abs(violations).max(initial=0))
            gap += np.abs(violations * program.weight).sum()

        moved = point.regularizer_slopes - state.regularizer_slopes
        violations = moved * self.regularizer_mu
        gain += violations @ moved
        largest = max(largest, (np.abs(violations) / program.regularizer_norms).max(initial=0))
        gap += np.abs(violations) @ np.abs(point.regularizer_slopes)
        return Progress(float(gain), float(largest), float(gap))
