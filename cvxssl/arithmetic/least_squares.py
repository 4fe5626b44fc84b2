"""Least squares under linear constraints, in rationals:

minimise ‖(start + x)[measured]‖²  subject to  equalities·x = 0  and  inequalities·x + slacks ≥ 0
"""

import numpy as np

from cvxssl.arithmetic.active_set import ActiveSet, face_step
from cvxssl.arithmetic.linear import independent_columns
from cvxssl.arithmetic.rational import ONE, ZERO, Exact, ExactMatrix, least_positive_ratio, objects, rational_zeros
from cvxssl.arithmetic.simplex import FeasibilityLP, LPResult
from cvxssl.utils.clock import Clock

#: At the guess, an inequality with a slack below this part of its terms is taken for tight. A wrong guess costs steps.
_TIGHT = 1e-9


def shortest_step(
    start: Exact,
    measured: np.ndarray,
    equalities: np.ndarray,
    inequalities: np.ndarray,
    slacks: Exact,
    guess: np.ndarray,
    clock: Clock,
) -> np.ndarray:
    """The x above, for slacks that are not negative. ``guess`` has floats near it."""
    program = _LeastSquares(start, measured, equalities, inequalities, slacks, clock)
    is_face_minimum = program.jump(guess)
    program.minimise(clock, is_face_minimum=is_face_minimum)
    return program.x


class _LeastSquares(ActiveSet[LPResult]):
    """Half of the objective above, starting from x = 0."""

    def __init__(
        self,
        start: Exact,
        measured: np.ndarray,
        equalities: np.ndarray,
        inequalities: np.ndarray,
        slacks: Exact,
        clock: Clock,
    ) -> None:
        self._start = start.rationals()
        self._measured = measured
        self._equalities = equalities
        self._inequalities = inequalities
        self._matrix = ExactMatrix(inequalities)
        self._slacks_at_zero = slacks
        self._clock = clock
        self._hessian = Exact.of(np.diag(measured * 1.0)).rationals()
        self._place(rational_zeros(len(start)))

    def _place(self, x: np.ndarray) -> None:
        self.x = x
        self._gradient = np.where(self._measured, self._start + x, ZERO)
        self._slacks = self._matrix @ x + self._slacks_at_zero

    def jump(self, guess: np.ndarray) -> bool:
        """Move to the minimum of the face that the guess lies on, if that is feasible."""
        rows = self._matrix.entries.floats()
        slacks = self._slacks.floats()
        sizes = np.abs(rows) @ (np.abs(guess) + np.abs(Exact.of(self._start).floats())) + slacks
        tight = rows @ guess + slacks <= _TIGHT * sizes
        ties = np.vstack([self._equalities, self._inequalities[tight]])
        targets = np.append(rational_zeros(len(self._equalities)), -self._slacks[tight].rationals())
        kept = independent_columns(ties.T)
        step, _ = face_step(self._gradient, self._hessian, ties[kept], targets[kept], self._clock)
        if step is None or ((self._matrix @ step + self._slacks).sign() < 0).any():
            return False
        self._place(step)
        return True

    def _tight_rows(self) -> np.ndarray:
        return self._inequalities[self._slacks.sign() == 0]

    def face(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ties = np.vstack([self._equalities, self._tight_rows()])
        return self._gradient, self._hessian, ties[independent_columns(ties.T)]

    def optimality(self) -> tuple[LPResult | None, np.ndarray | None]:
        """The gradient must be a combination of the tight rows, with no negative multiple of an inequality."""
        lp = FeasibilityLP()
        for row in self._equalities:
            lp.add(dict(enumerate(row)), None, None)
        for row in self._tight_rows():
            lp.add(dict(enumerate(row)), None, ZERO)
        for position, slope in enumerate(self._gradient):
            lp.require(position, -slope)
        result = lp.solve(self._clock)
        if result.farkas is None:
            return result, None
        return None, objects(result.farkas.get(position, ZERO) for position in range(len(self.x)))

    def advance(self, direction: np.ndarray) -> bool:
        measured = direction[self._measured]
        length = -ONE * (self._gradient @ direction) / (measured @ measured)
        to_next_tie = least_positive_ratio(-self._slacks, self._matrix @ direction)
        self._place(self.x + direction * min([length, *to_next_tie]))
        return True
