"""Solve on the rows near a tie or kink, with the others as one quadratic; then check all."""

import math
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from cvxssl.linear.newton import admm
from cvxssl.linear.newton.hessian import assemble
from cvxssl.linear.newton.iteration import ACCEPTABLE, distance, rounds
from cvxssl.linear.newton.program import Program, State
from cvxssl.linear.newton.sampling import guessed
from cvxssl.utils.clock import Clock, OutOfTime
from cvxssl.utils.matrices import blocks

#: Fewer rows than this are not worth setting aside.
SMALL = 1500
#: Rows are set aside if they are this many times further from a tie than the scores moved in the last round.
_CAUTION = 0.5
#: After a guess from a sample, this part of the rows is kept. The guess is wrong about a tenth as many.
_BAND = 0.07


def minimise(program: Program, state: State | None, clock: Clock) -> tuple[State, bool]:
    """The solution, and whether it converged.

    The state's arrays are overwritten. With no state it starts from a sample's solution where that settles most rows,
    else from the centre.
    """
    is_given = state is not None
    state, reach = _first_guess(program, clock) if state is None else (state, None)
    working_set = _WorkingSet(program, state, clock)
    try:
        if not is_given and reach is None and working_set.approach():
            return working_set.state, True
        return working_set.solve(reach)
    except OutOfTime:
        return working_set.whole(), False


def _first_guess(program: Program, clock: Clock) -> tuple[State, float | None]:
    """A state and, if it comes from a sample, the reach within which it may be wrong about a row."""
    if (guess := guessed(program, clock)) is not None:
        reach = float(np.quantile(_sampled_clearance(program, guess), _BAND, method="lower"))
        if 1e-9 < reach < math.inf:  # else too many rows lie on a tie
            return replace(guess, width=0.1 * reach), reach
    return State.cold(program), None


class _WorkingSet:
    """``state`` is about the rows ``kept`` of the program; ``outer`` holds the multipliers of all rows."""

    def __init__(self, program: Program, state: State, clock: Clock) -> None:
        self.program, self.clock = program, clock
        self.state = self.outer = state
        self.kept: np.ndarray | None = None
        self.anchor, self.caution = state.x, _CAUTION

    def whole(self) -> State:
        if self.kept is not None:
            q, kinks = self.outer.q, self.outer.kinks
            q[:, self.kept], kinks[:, self.kept] = self.state.q, self.state.kinks
            self.state, self.kept = replace(self.state, q=q, kinks=kinks), None
        return self.state

    def approach(self) -> bool:
        """Take the cheap steps of ADMM, as far as they go. Returns whether that is far enough."""
        error = math.inf
        for done in admm.steps(self.program, self.state, self.clock):
            self.state, error = replace(done.state, width=min(max(done.error, 1e-3), 0.1)), done.error
        return error <= admm.TARGET

    def solve(self, reach: float | None) -> tuple[State, bool]:
        program, atoms = self.program, [atom for atom, _ in self.program.layout.row_costs.groups]
        model_is_exact = all(atom.is_rational and (atom.is_polyhedral or not atom.knots) for atom in atoms)
        pinned, is_guess = np.zeros(program.n_rows, dtype=bool), reach is not None
        for _ in range(30):
            start = self.state
            error, first_reach = self._descend(pinned, reach)
            if self.kept is None:
                return self.state, error < ACCEPTABLE
            set_aside = np.ones(program.n_rows, dtype=bool)
            set_aside[self.kept] = False
            state, moved = self.whole(), distance(program, self.state.x - self.anchor)
            clearance = _clearance(program, state)
            wrong = set_aside & (clearance < -1e-12)
            if not wrong.any() and (model_is_exact or moved < 1e-7) and math.isfinite(error):
                return state, error < ACCEPTABLE
            if is_guess and (wrong.sum() > (~set_aside).sum() or not math.isfinite(error)):  # The sample misled.
                self.state, reach, is_guess = State.cold(program), None, False
                continue
            violation = -clearance[wrong].min(initial=0)
            self.state = replace(state, width=min(max(violation, moved**2, 1e-6), start.width))
            if wrong.any():
                self.caution *= 2
                reach = min(max(violation, 0.1 * moved), 2 * first_reach) if math.isfinite(error) else None
            else:
                reach = max(moved**2, 0.03 * moved) if math.isfinite(error) else None
            pinned |= wrong
        self.caution = math.inf
        return self.state, self._descend(pinned, None)[0] < ACCEPTABLE

    def _descend(self, pinned: np.ndarray, reach: float | None) -> tuple[float, float]:
        """Run rounds on ever fewer rows. Returns the error, or ∞ if the scores strayed; and the first reach."""
        program, first_reach = self.program, math.inf
        shrinks = not program.is_large
        while True:
            if reach is not None and (part := self._shrink(program, pinned, reach)) is not program:
                first_reach = reach if math.isinf(first_reach) else first_reach
                program = part
            error = math.inf
            for done in rounds(program, self.state, self.clock):
                self.state, error = done.state, done.error
                if self.kept is not None and distance(program, self.state.x - self.anchor) > 10 * first_reach + 1e-3:
                    return math.inf, first_reach
                reach = self.caution * done.moved
                worthwhile = shrinks and program.n_rows > SMALL and error > ACCEPTABLE and math.isfinite(reach)
                if worthwhile and np.mean(_sampled_clearance(program, self.state) <= reach) < 0.4:
                    break
            else:
                return error, first_reach
            pinned = pinned if pinned.mean() < 0.05 else np.zeros_like(pinned)

    def _shrink(self, program: Program, pinned: np.ndarray, reach: float) -> Program:
        state = self.state
        near = (_clearance(program, state) <= reach) | (pinned if self.kept is None else pinned[self.kept])
        rows = np.flatnonzero(near)
        if 2 * len(rows) > program.n_rows:
            return program
        if self.kept is None:
            self.outer, self.kept, self.anchor = state, rows, state.x
        else:
            kept = self.kept
            self.outer, self.kept = self.whole(), kept[rows]
        self.state = replace(state, q=state.q.take(rows, 1), kinks=state.kinks.take(rows, 1))
        return _restricted(program, state, near)


def _sampled_clearance(program: Program, state: State) -> np.ndarray:
    return _clearance_of(program, state, slice(None, None, program.n_rows // 1000 | 1))


def _clearance(program: Program, state: State) -> np.ndarray:
    clearance = np.empty(program.n_rows)
    for rows in blocks(program.n_rows):
        clearance[rows] = _clearance_of(program, state, rows)
    return clearance


def _clearance_of(program: Program, state: State, rows: slice) -> np.ndarray:
    """How far the scores can move before a row leaves the option, and the side of each kink, that the state gives it.

    It is negative where the row has left them, and 0 where the state has it on a tie or a kink.
    """
    row_costs, q = program.layout.row_costs, state.q[:, rows]
    z, differences = program.differences(state.x, rows)
    chosen = q > 0
    if len(differences) == 2:
        lead = (differences[1] - differences[0]) * np.subtract(chosen[1], chosen[0], dtype=float)
    else:
        lead = np.where(chosen, differences, -np.inf).max(0) - np.where(chosen, -np.inf, differences).max(0)
        lead[chosen.sum(0) > 1] = 0
    clearance = lead / reduce(np.maximum, program.steepness[:, rows])
    terms, knots, _ = row_costs.kinks
    if len(terms):
        taken = state.kinks[:, rows]
        slack = (z[terms] - knots) * ((taken == 1).astype(float) - (taken == 0))
        clearance = np.minimum(clearance, np.where(row_costs.masses(q)[terms] > 0, slack, np.inf).min(0))
    return clearance / program.leverage[rows]


def _restricted(program: Program, state: State, near: np.ndarray) -> Program:
    """The program on the near rows. The others keep their multipliers, and enter by their second-order expansion."""
    p = program.layout.size
    layout, row_costs = program.layout, program.layout.row_costs
    linear, curvature = np.zeros(p), np.empty((len(row_costs.atoms), program.n_rows))
    for span in blocks(program.n_rows):
        gradient, curvature[:, span] = _expansion(program, state, near, span)
        linear += gradient
    quadratic = assemble(layout, program.grams, partial(row_costs.hessian_entry, curvature))
    linear -= quadratic @ state.x[:p]
    if program.quadratic is not None:
        linear, quadratic = linear + program.linear, quadratic + program.quadratic
    used = program.used + (state.q * ~near).ravel() @ program.Gt
    return replace(program.rows(np.flatnonzero(near)), linear=linear, quadratic=quadratic, used=used)


def _expansion(program: Program, state: State, near: np.ndarray, span: slice) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the terms' curvature of those of these rows that are not near."""
    layout, row_costs, X = program.layout, program.layout.row_costs, program.X[span]
    z, weight = row_costs.float_arguments(program.local(state.x)[:, span]), program.weight[span] * ~near[span]
    _, slopes, bend = row_costs.expand(z)
    if len(state.kinks):
        slopes = slopes + row_costs.per_term(row_costs.kinks[2] * state.kinks[:, span])
    mass = row_costs.masses(state.q[:, span]) * weight
    pull, curvature = row_costs.derivatives(z, mass, np.maximum(slopes, -1e130), np.minimum(bend, 1e130))
    return layout.gather(X, row_costs.directions.T @ pull), curvature
