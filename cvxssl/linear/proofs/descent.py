"""The exact minimiser of a rational game, by the active-set method, from the face that a float solution suggests."""

import numpy as np
from flint import fmpq

from cvxssl.arithmetic.active_set import ActiveSet, face_step
from cvxssl.arithmetic.linear import solve_any
from cvxssl.arithmetic.rational import ZERO, Exact, Rational, least_positive_ratio
from cvxssl.arithmetic.ties import first_stop, independent_system, well_conditioned
from cvxssl.errors import SolverError
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.proofs.exact_game import ExactGame, ExactPoint, best_of
from cvxssl.linear.proofs.stationarity import Stationary, stationarity
from cvxssl.linear.proofs.ties import guessed_ties, regularizer_tie, ties_at
from cvxssl.model.row_costs import combine_rows
from cvxssl.utils.clock import Clock

#: How often constraints that the guessed face's minimum breaks are added to its ties.
_MOST_JUMPS = 4
#: The slack with which those are ranked, so that they come first.
_SURE = 1e3


def descend(exact: ExactGame, guess: Candidate, clock: Clock) -> tuple[ExactPoint, Stationary]:
    """The minimiser and its proof, from a guess that meets the constraints."""
    start = ExactPoint(exact, Exact.of(np.append(guess.w, guess.multipliers)))
    point, is_face_minimum = _jump(start, guess, clock)
    descent = _Descent(point, guess, clock)
    proof = descent.minimise(clock, is_face_minimum=is_face_minimum)
    if proof is None:
        raise SolverError("Exact mode lost its way. Solve without it for proven bounds.")
    return descent.point, proof


class _Descent(ActiveSet[Stationary]):
    def __init__(self, point: ExactPoint, guess: Candidate, clock: Clock) -> None:
        self.point = point
        self._guess = guess
        self._clock = clock

    def face(self) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        point = self.point
        ties, _ = independent_system(ties_at(point), point.exact.size)
        if len(ties) == point.exact.size:
            return None
        gradient, hessian = _quadratic(point, point.active.argmax(0))
        return gradient, hessian, ties

    def optimality(self) -> tuple[Stationary | None, np.ndarray | None]:
        result = stationarity(self.point, self._guess, self._clock)
        if isinstance(result, Stationary):
            return result, None
        return None, result.rationals()

    def advance(self, direction: np.ndarray) -> bool:
        step = Exact.of(direction)
        length = _step_length(self.point, step)
        if length is None:
            return False
        self.point = ExactPoint(self.point.exact, (self.point.x + step * length).reduced())
        return True


def _jump(start: ExactPoint, guess: Candidate, clock: Clock) -> tuple[ExactPoint, bool]:
    """The minimiser on the guessed face if it meets the constraints, else the start; and whether the guess holds."""
    exact = start.exact
    q = (np.nan_to_num(guess.q) + 1e-300) * exact.allowed
    top = q.argmax(0)
    ties, slacks = guessed_ties(start, guess, q)
    for _ in range(_MOST_JUMPS):
        matrix, targets = independent_system(well_conditioned(ties, slacks, exact.size), exact.size)
        step = None
        is_bounded = True
        if len(matrix) < exact.size:
            gradient, hessian = _quadratic(start, top)
            step, is_bounded = face_step(gradient, hessian, matrix, targets, clock)
        if step is None or not is_bounded:
            step = solve_any(matrix, targets, clock)
        point = ExactPoint(exact, (start.x + Exact.of(step)).reduced())
        broken = [j for j, slope in enumerate(point.regularizer_slopes(point.r_sign)) if slope is None]
        if not broken:
            return point, is_bounded and bool(point.active[top, np.arange(len(top))].all())
        ties += [regularizer_tie(start, j) for j in broken]
        slacks += [_SURE] * len(broken)
    return start, False


def _quadratic(point: ExactPoint, top: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the Hessian, with each row on its option ``top``."""
    exact = point.exact
    row_costs = exact.row_costs
    masses = [Exact.of(weights[top]) * exact.weight for weights in row_costs.mix.T]
    by_term = [mass * slope for mass, slope in zip(masses, point.left, strict=True)]
    curvatures = [mass * left for mass, (left, _) in zip(masses, point.curvatures, strict=True)]
    q = (np.arange(row_costs.n_options)[:, None] == top).astype(float)
    slopes = [slope or ZERO for slope in point.regularizer_slopes(point.r_sign)]
    gradient = exact.gradient(by_term, q, point.regularizer_gradient(slopes))
    return gradient.rationals(), exact.hessian(curvatures)


def _step_length(point: ExactPoint, direction: Exact) -> Rational | None:
    """The step along a descent direction to the minimum or, if that comes first, to the next knot or tie.

    Until then, each option is difference + linear·t + square·t² at the length t.
    """
    exact = point.exact
    row_costs = exact.row_costs
    rows = np.arange(exact.game.n_rows)
    changes, linear = point.along(direction)
    second_derivatives = []
    for (left, right), change in zip(point.curvatures, changes, strict=True):
        second_derivatives.append(right.where(change.sign() > 0, left) * change.square())
    square = exact.by_option(combine_rows(row_costs.mix, second_derivatives), None) * fmpq(1, 2)
    leader = best_of(square, best_of(linear, point.active)).argmax(0)

    r_change = exact.regularizer_arguments(direction)
    total_linear = linear[leader, rows].sum().item() + point.regularizer_derivative(direction)
    total_square = square[leader, rows].sum().item() + (exact.ridge * r_change.square()).sum().item()
    stops = least_positive_ratio(-point.r, r_change, exact.kinked)
    if total_square:
        stops.append(-total_linear / (2 * total_square))
    is_used = exact.used_terms(exact.allowed)
    for t, atom in enumerate(row_costs.atoms):
        for knot in atom.knots:
            stops += least_positive_ratio(knot - point.z[t], changes[t], is_used[t])

    if total_linear >= 0:
        return None
    # Another option may overtake its row's leader.
    is_other = exact.allowed & (np.arange(row_costs.n_options)[:, None] != leader)
    gap, rate, bend = ((each - each[leader, rows])[is_other] for each in (point.differences, linear, square))
    return first_stop(stops, gap, rate, bend)
