"""Solve on the rows near a tie or kink, with the others as one quadratic; then check all.

A row's *clearance* is how far the scores can move before it leaves its option, or its side of a kink. The *reach* is
how far they are expected to move. Rows whose clearance exceeds the reach are set aside.
"""

import math
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from cvxssl.linear.newton import admm
from cvxssl.linear.newton.hessian import assemble
from cvxssl.linear.newton.iteration import rounds
from cvxssl.linear.newton.program import HUGE, Program, SetAside
from cvxssl.linear.newton.sampling import guessed
from cvxssl.linear.newton.state import State
from cvxssl.linear.newton.steps import ACCEPTABLE
from cvxssl.utils.clock import Clock, OutOfTime
from cvxssl.utils.matrices import blocks

#: Fewer rows than this are not worth setting aside.
SMALL = 1500
#: The reach is at first this multiple of how far the scores moved in the last round.
_CAUTION = 0.5
#: After a guess from a sample, this part of the rows is kept. The guess is wrong about a tenth as many.
_BAND = 0.07
#: After so many working sets that proved wrong, all rows are kept.
_MOST_TRIES = 30


def minimise(program: Program, state: State | None, clock: Clock) -> tuple[State, bool]:
    """The solution, and whether it converged.

    The state's arrays are overwritten. With no state it starts from a sample's solution where that settles most rows,
    else from the centre.
    """
    reach = None
    is_cold = False
    if state is None:
        state, reach = _first_guess(program, clock)
        is_cold = reach is None
    working_set = _WorkingSet(program, state, clock)
    try:
        if is_cold and working_set.approach():
            return working_set.state, True
        return working_set.solve(reach)
    except OutOfTime:
        return working_set.whole(), False


def _first_guess(program: Program, clock: Clock) -> tuple[State, float | None]:
    """A state and, if it comes from a sample, the reach within which it may be wrong about a row."""
    guess = guessed(program, clock)
    if guess is not None:
        reach = float(np.quantile(_sampled_clearance(program, guess), _BAND, method="lower"))
        if 1e-9 < reach < math.inf:  # else too many rows lie on a tie
            return replace(guess, width=0.1 * reach), reach
    return State.cold(program), None


class _WorkingSet:
    """A solve that sets rows aside.

    Attributes
    ----------
    kept : the rows of the program that ``state`` is about; None for all
    outer : a state with the multipliers of all rows
    anchor : the x at which rows were first set aside
    pinned : rows that were once set aside wrongly, and are kept from then on
    """

    def __init__(self, program: Program, state: State, clock: Clock) -> None:
        self.program = program
        self.clock = clock
        self.state = state
        self.outer = state
        self.kept: np.ndarray | None = None
        self.anchor = state.x
        self.caution = _CAUTION
        self.pinned = np.zeros(program.n_rows, dtype=bool)

    def whole(self) -> State:
        """Take all rows back."""
        if self.kept is not None:
            self.outer.q[:, self.kept] = self.state.q
            self.outer.kinks[:, self.kept] = self.state.kinks
            self.state = replace(self.state, q=self.outer.q, kinks=self.outer.kinks)
            self.kept = None
        return self.state

    def approach(self) -> bool:
        """Take the cheap steps of ADMM, as far as they go. Returns whether that is far enough."""
        error = math.inf
        for done in admm.steps(self.program, self.state, self.clock):
            error = done.error
            self.state = replace(done.state, width=min(max(error, 1e-3), 0.1))
        return error <= admm.TARGET

    def solve(self, reach: float | None) -> tuple[State, bool]:
        """The solution, and whether it converged. A ``reach`` says that the state is a guess from a sample."""
        program = self.program
        is_guess = reach is not None
        for _ in range(_MOST_TRIES):
            first_width = self.state.width
            error, first_reach = self._descend(reach)
            kept = self.kept
            state = self.whole()
            if kept is None:
                return state, error < ACCEPTABLE

            moved = program.distance(state.x - self.anchor)
            clearance = _clearance(program, state)
            is_wrong = clearance < -1e-12
            is_wrong[kept] = False
            n_wrong = np.count_nonzero(is_wrong)
            has_strayed = not math.isfinite(error)
            if not n_wrong and not has_strayed and (moved < 1e-7 or _expansion_is_exact(program)):
                return state, error < ACCEPTABLE
            if is_guess and (has_strayed or n_wrong > len(kept)):  # The sample misled.
                self.state = State.cold(program)
                reach = None
                is_guess = False
                continue

            violation = -clearance[is_wrong].min(initial=0)
            self.state = replace(state, width=min(max(violation, moved**2, 1e-6), first_width))
            self.pinned |= is_wrong
            if n_wrong:
                self.caution *= 2
            if has_strayed:
                reach = None
            elif n_wrong:
                reach = min(max(violation, 0.1 * moved), 2 * first_reach)
            else:
                reach = max(moved**2, 0.03 * moved)
        self.caution = math.inf
        error, _ = self._descend(None)
        return self.state, error < ACCEPTABLE

    def _descend(self, reach: float | None) -> tuple[float, float]:
        """Run rounds on ever fewer rows. Returns the error, or ∞ if the scores strayed; and the first reach."""
        program = self.program
        pinned = self.pinned
        first_reach = math.inf
        while True:
            if reach is not None:
                smaller = self._shrink(program, pinned, reach)
                if smaller is not program and math.isinf(first_reach):
                    first_reach = reach
                program = smaller
            error = math.inf
            for done in rounds(program, self.state, self.clock):
                self.state = done.state
                error = done.error
                if self.kept is not None and program.distance(self.state.x - self.anchor) > 10 * first_reach + 1e-3:
                    return math.inf, first_reach
                reach = self.caution * done.moved
                if error > ACCEPTABLE and self._is_worth_shrinking(program, reach):
                    break
            else:
                return error, first_reach
            if pinned.mean() >= 0.05:  # So many would keep the working set from shrinking further.
                pinned = np.zeros_like(pinned)

    def _is_worth_shrinking(self, program: Program, reach: float) -> bool:
        if program.is_large or program.n_rows <= SMALL or not math.isfinite(reach):
            return False
        return bool(np.mean(_sampled_clearance(program, self.state) <= reach) < 0.4)

    def _shrink(self, program: Program, pinned: np.ndarray, reach: float) -> Program:
        """The program on the rows within reach, if those are at most half of its own."""
        state = self.state
        kept = self.kept
        if kept is not None:
            pinned = pinned[kept]
        is_near = (_clearance(program, state) <= reach) | pinned
        rows = np.flatnonzero(is_near)
        if 2 * len(rows) > program.n_rows:
            return program
        self.outer = self.whole()
        if kept is None:
            self.anchor = state.x
            self.kept = rows
        else:
            self.kept = kept[rows]
        self.state = replace(state, q=state.q.take(rows, 1), kinks=state.kinks.take(rows, 1))
        return replace(program.rows(rows), set_aside=_set_aside(program, state, is_near))


def _expansion_is_exact(program: Program) -> bool:
    """Whether a row's cost is quadratic for as long as it keeps its option and its side of each kink."""
    return all(atom.is_rational and (atom.is_polyhedral or not atom.knots) for atom, _ in program.row_costs.groups)


def _sampled_clearance(program: Program, state: State) -> np.ndarray:
    """Of about a thousand rows."""
    odd_stride = program.n_rows // 1000 | 1
    return _clearance_of(program, state, slice(None, None, odd_stride))


def _clearance(program: Program, state: State) -> np.ndarray:
    clearance = np.empty(program.n_rows)
    for rows in blocks(program.n_rows):
        clearance[rows] = _clearance_of(program, state, rows)
    return clearance


def _clearance_of(program: Program, state: State, rows: slice) -> np.ndarray:
    """It is negative where a row has left what the state gives it, and 0 where the state has it on a tie or a kink."""
    row_costs = program.row_costs
    q = state.q[:, rows]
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
        side = (taken == 1).astype(float) - (taken == 0)
        to_kinks = np.where(row_costs.masses(q)[terms] > 0, (z[terms] - knots) * side, np.inf)
        clearance = np.minimum(clearance, to_kinks.min(0))
    return clearance / program.leverage[rows]


def _set_aside(program: Program, state: State, is_near: np.ndarray) -> SetAside:
    """The rows that are not near keep their multipliers, and enter by their second-order expansion at the state."""
    layout = program.layout
    row_costs = program.row_costs
    linear = np.zeros(layout.size)
    curvature = np.empty((row_costs.n_terms, program.n_rows))
    for span in blocks(program.n_rows):
        gradient, curvature[:, span] = _expansion(program, state, is_near, span)
        linear += gradient
    quadratic = assemble(layout, program.grams, partial(row_costs.hessian_row, curvature))
    linear -= quadratic @ state.x[: layout.size]
    used = (state.q * ~is_near).ravel() @ program.Gt
    earlier = program.set_aside
    if earlier is None:
        return SetAside(linear, quadratic, used)
    return SetAside(linear + earlier.linear, quadratic + earlier.quadratic, used + earlier.used)


def _expansion(program: Program, state: State, is_near: np.ndarray, span: slice) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the terms' curvature of those of these rows that are not near."""
    row_costs = program.row_costs
    z = row_costs.float_arguments(program.local(state.x)[:, span])
    _, slopes, curvature = row_costs.expand(z)
    if len(state.kinks):
        slopes = slopes + row_costs.per_term(row_costs.kinks.jumps * state.kinks[:, span])
    mass = row_costs.masses(state.q[:, span]) * (program.weight[span] * ~is_near[span])
    by_term, curvature = row_costs.derivatives(z, mass, np.maximum(slopes, -HUGE), np.minimum(curvature, HUGE))
    return program.layout.gather(program.X[span], row_costs.float_local_gradient(by_term)), curvature
