"""The program's augmented Lagrangian: every max and every kink, smoothed around the multipliers of a state.

A max becomes max_q q·v − (μ/2)·‖q − q̄‖² over the simplex, and a kink likewise. The maximisers are the next
multipliers. Where they equal the state's, the smoothing changes nothing, so it need not vanish for exact answers.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cvxssl.linear.newton.program import Program, State
from cvxssl.utils.matrices import blocks


class Rows(NamedTuple):
    """What the rows contribute at a point. ``gradient`` (R, n) is by the local coordinates, ``curvature`` by term."""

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
class Point:
    program: Program
    x: np.ndarray
    local: np.ndarray
    value: float
    noise: float
    rows: Rows
    regularizer_slopes: np.ndarray
    regularizer_gradient: np.ndarray
    regularizer_curvature: np.ndarray

    @cached_property
    def outside_gradient(self) -> np.ndarray:
        """The gradient of all but the rows' costs."""
        program, p = self.program, self.program.layout.size
        n_terms = len(program.regularizer.shift)
        gradient = np.concatenate(
            [program.Ct @ self.regularizer_gradient[:n_terms], self.regularizer_gradient[n_terms:]]
        )
        gradient[p:] -= self.rows.q.ravel() @ program.Gt + program.used
        if program.quadratic is not None:
            gradient[:p] += program.linear + program.quadratic @ self.x[:p]
        return gradient

    @cached_property
    def gradient(self) -> np.ndarray:
        gradient = self.outside_gradient.copy()
        gradient[: self.program.layout.size] += self.program.layout.gather(self.program.X, self.rows.gradient)
        return gradient


def project(centre: np.ndarray, differences: np.ndarray, mu: np.ndarray) -> np.ndarray:
    """argmax_q q·differences − ½·Σ μ·(q − centre)² over the simplex, for each column.

    Michelot's method: level the responsibilities that remain, and drop those that fall below 0. It works on their
    changes, so that a tiny one keeps its digits.
    """
    leader, inverse_mu = (differences - mu).argmax(0)[None], np.broadcast_to(1 / mu, centre.shape)
    differences = np.maximum(differences - np.take_along_axis(differences, leader, 0), -1e300)
    kept = centre + (differences + 1 / np.take_along_axis(inverse_mu, leader, 0)) * inverse_mu > 0
    q, open_rows = kept.astype(float), np.flatnonzero(kept.sum(0) > 1)
    centre, differences, inverse_mu, kept = (
        part.take(open_rows, 1) for part in (centre, differences, inverse_mu, kept)
    )
    differences *= kept
    while True:
        level = np.where(kept, differences * inverse_mu, -centre).sum(0) / (inverse_mu * kept).sum(0)
        levelled = (centre + (differences - level) * inverse_mu) * kept
        if not (falls := levelled < 0).any():
            q[:, open_rows] = np.where(kept.sum(0) > 1, levelled, kept)
            return q
        kept &= ~falls


class Smoothed:
    def __init__(self, program: Program, state: State) -> None:
        self.program, self.state, self.row_costs = program, state, program.layout.row_costs
        self.row_mu = state.width * program.row_softness
        self.regularizer_mu = state.width * program.regularizer_softness

    def at(self, x: np.ndarray, local: np.ndarray) -> Point:
        program, state, regularizer = self.program, self.state, self.program.whole_regularizer
        Gt_nu = np.broadcast_to(program.knowledge_terms(x, slice(None)), program.offset.shape)
        spans = list(blocks(program.n_rows, 32768 // len(self.row_costs.atoms))) or [slice(0)]
        if len(spans) == 1:
            value, noise, rows = self._rows(spans[0], local, Gt_nu)
        else:
            value = noise = 0.0
            for span in spans:
                part_value, part_noise, part = self._rows(span, local, Gt_nu)
                if not span.start:
                    rows = Rows(*(np.empty((len(array), program.n_rows)) for array in part))
                for whole, array in zip(rows, part, strict=True):
                    whole[:, span] = array
                value, noise = value + part_value, noise + part_noise
        r = program.regularizer_change(x) + regularizer.shift
        raised = state.regularizer_slopes + r / self.regularizer_mu
        slopes = np.minimum(np.maximum(raised, regularizer.left), regularizer.right)
        moved = slopes - state.regularizer_slopes
        parts = (regularizer.ridge * r + slopes) * r - 0.5 * self.regularizer_mu * moved**2
        value, noise = value + parts.sum(), noise + np.abs(parts).sum()
        if program.quadratic is not None:
            w = x[: program.layout.size]
            value += w @ (program.linear + 0.5 * program.quadratic @ w) - np.sum(program.used * x[len(w) :])
            noise += np.abs(w) @ np.abs(program.linear)
        curvature = (
            2 * regularizer.ridge + ((slopes == raised) & (regularizer.left < regularizer.right)) / self.regularizer_mu
        )
        return Point(
            program, x, local, value, 1e-14 * noise, rows, slopes, 2 * regularizer.ridge * r + slopes, curvature
        )

    def _rows(self, span: slice, local: np.ndarray, Gt_nu: np.ndarray) -> tuple[float, float, Rows]:
        program, row_costs, width = self.program, self.row_costs, self.state.width
        z = row_costs.float_arguments(local[:, span])
        values, slopes, curvature = row_costs.expand(z)
        # An overflow must not spoil options with q = 0.
        if not row_costs.is_rational and z.min(initial=0) < -300:
            values, slopes, curvature = np.minimum(values, 1e130), np.maximum(slopes, -1e130), np.fmin(curvature, 1e130)
        terms, knots, jumps = row_costs.kinks
        taken = before = self.state.kinks[:, span]
        if len(terms):
            beyond = z[terms] - knots
            raised = before + beyond / width
            taken = np.minimum(np.maximum(raised, 0), 1)
            excess = jumps * (taken * beyond - np.maximum(beyond, 0) - 0.5 * width * (taken - before) ** 2)
            values, slopes = values + row_costs.per_term(excess), slopes + row_costs.per_term(jumps * taken)
            curvature = curvature + row_costs.per_term((taken == raised) * (jumps / width))
        weight = program.weight[span]
        costs = row_costs.option_values(z, values) * weight
        differences = costs + program.offset[:, span]
        differences -= Gt_nu[:, span]
        q, value = self._smooth_max(differences, self.state.q[:, span], self.row_mu[:, span])
        pull, curvature = row_costs.derivatives(z, row_costs.masses(q) * weight, slopes, curvature)
        rows = Rows(q, taken, slopes, curvature, row_costs.directions.T @ pull)
        return value, float(np.vdot(q, np.abs(costs))), rows

    @staticmethod
    def _smooth_max(differences: np.ndarray, centre: np.ndarray, mu: np.ndarray) -> tuple[np.ndarray, float]:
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

    def progress(self, point: Point) -> Progress:
        program, state = self.program, self.state
        moved = point.rows.q - state.q
        pull = moved * self.row_mu
        gain, pull = np.vdot(pull, moved), np.abs(pull)
        worst, total = (pull / program.steepness).max(initial=0), pull.sum() / 2
        if len(state.kinks):
            terms, _, jumps = self.row_costs.kinks
            moved = point.rows.kinks - state.kinks
            felt = state.width * moved * self.row_costs.masses(point.rows.q)[terms]
            gain += np.vdot(felt * jumps, moved * program.weight)
            worst, total = max(worst, np.abs(felt).max(initial=0)), total + np.abs(felt * program.weight).sum()
        moved = point.regularizer_slopes - state.regularizer_slopes
        pull = moved * self.regularizer_mu
        worst = max(worst, (np.abs(pull) / program.regularizer_norms).max(initial=0))
        total += np.abs(pull) @ np.abs(point.regularizer_slopes)
        return Progress(float(gain + pull @ moved), float(worst), float(total))
