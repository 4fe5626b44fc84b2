"""Of all minimisers of R, the one of least norm, in floats."""

from functools import partial
from typing import NamedTuple

import numpy as np
import scipy

from cvxssl.errors import warn
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.face import PINNED, Face
from cvxssl.linear.least_norm import Arithmetic, FaceSteps, least_norm
from cvxssl.linear.newton.least_squares import constrained_least_squares
from cvxssl.model.game import LinearGame
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import DENSE_WEIGHTS, RANK_TOLERANCE, Matrix, dense, triangle_of

#: Multipliers this near a bound count as on it.
_TOLERANCE = 1e-8


def shortest_minimiser(game: LinearGame, candidate: Candidate, clock: Clock) -> np.ndarray | None:
    """None if the candidate is the only minimiser."""
    floats = Arithmetic(entries=_floats, operator=_floats, shortest=partial(_shortest_weights, game, clock))
    return least_norm(game, _face(game, candidate), candidate.w, floats)


def _floats(numbers: Matrix) -> Matrix:
    return numbers.astype(float, copy=False)


def _face(game: LinearGame, candidate: Candidate) -> Face:
    lines = np.full(candidate.slopes.shape, PINNED)
    for t, atom in enumerate(game.row_costs.atoms):
        for place, (slope, _, _) in enumerate(atom.lines):
            lines[t, np.abs(candidate.slopes[t] - float(slope)) <= _TOLERANCE] = place
    regularizer = game.regularizer
    steepest = regularizer.right[np.isfinite(regularizer.right)].max(initial=0)
    near = _TOLERANCE * (steepest or game.weight.mean())
    return Face(
        support=candidate.q > _TOLERANCE,
        lines=lines,
        falling=candidate.slopes < 0,
        at_left=candidate.regularizer_slopes <= regularizer.left + near,
        at_right=candidate.regularizer_slopes >= regularizer.right - near,
    )


class _LeastNorm(NamedTuple):
    """Minimise ‖(w + step)[measured]‖ subject to equalities·step = 0 and inequalities·step + slacks ≥ 0."""

    w: np.ndarray
    measured: np.ndarray
    equalities: Matrix
    inequalities: Matrix
    slacks: np.ndarray


def _shortest_weights(game: LinearGame, clock: Clock, w: np.ndarray, steps: FaceSteps) -> np.ndarray | None:
    free = w[steps.free]
    equalities = [block[np.flatnonzero(abs(block).sum(1))] for block in steps.equalities]
    slacks = np.maximum(np.concatenate(steps.slacks), 0)
    if len(free) > DENSE_WEIGHTS:
        program = _LeastNorm(free, steps.measured, _sparse_stack(equalities), _sparse_stack(steps.inequalities), slacks)
        step: np.ndarray | None = _step_of_many(program, clock)
    else:
        program = _LeastNorm(free, steps.measured, _dense_stack(equalities), _dense_stack(steps.inequalities), slacks)
        step = _step_of_few(program, clock)
    if step is None:
        return None
    moved = w.copy()
    moved[steps.free] += step
    return game.layout.constraints.met_near(moved)


def _sparse_stack(parts: list[Matrix]) -> Matrix:
    return scipy.sparse.vstack([scipy.sparse.csr_array(part) for part in parts], format="csr")


def _dense_stack(parts: list[Matrix]) -> np.ndarray:
    return np.vstack([dense(part) for part in parts])


def _step_of_few(program: _LeastNorm, clock: Clock) -> np.ndarray | None:
    """Within the null space of the equalities. None if that leaves no step."""
    w, measured, equalities, inequalities, slacks = program
    basis = _null_basis(equalities, inequalities)
    if basis is None:
        return None
    step = basis @ np.linalg.lstsq(basis[measured], -w[measured], rcond=1e-13)[0]
    if (inequalities @ step >= -slacks - 1e-13).all():
        return step
    no_equalities = np.zeros((0, basis.shape[1]))
    return basis @ _solved(basis[measured], w[measured], no_equalities, inequalities @ basis, slacks, clock)


def _null_basis(equalities: np.ndarray, inequalities: np.ndarray) -> np.ndarray | None:
    """Orthonormal columns. The rank is decided with each weight's column of both matrices scaled to the length 1."""
    sizes = np.sqrt((equalities**2).sum(0) + (inequalities**2).sum(0))
    sizes = np.where(sizes > 0, sizes, 1)
    triangle = np.zeros((1, len(sizes)))
    if len(equalities):
        triangle = triangle_of(equalities / sizes)
    _, singular, vectors = np.linalg.svd(triangle)
    rank = np.count_nonzero(singular > 10 * RANK_TOLERANCE * singular[0])
    basis = vectors[rank:].T
    if not basis.size:
        return None
    basis = np.where(np.abs(basis) > 1e-14, basis, 0) / sizes[:, None]
    return basis @ np.linalg.pinv(triangle_of(basis), rcond=1e-200)


def _step_of_many(program: _LeastNorm, clock: Clock) -> np.ndarray:
    """Whatever is orthogonal to all constraints only adds length. So if they are few, solve within their span."""
    w, measured, equalities, inequalities, slacks = program
    normals = scipy.sparse.vstack([equalities, inequalities], format="csr")[:, measured]
    unmeasured = np.flatnonzero(~measured)
    if normals.shape[0] + len(unmeasured) > DENSE_WEIGHTS:
        selection = scipy.sparse.eye_array(len(w), format="csr")[measured]
        return _solved(selection, w[measured], equalities, inequalities, slacks, clock)

    columns = np.unique(normals.indices)
    used = np.flatnonzero(measured)[columns]
    span = scipy.linalg.orth(normals[:, columns].toarray().T)
    rank = span.shape[1]

    def in_span(matrix: Matrix) -> np.ndarray:
        return np.hstack([matrix[:, used] @ span, matrix[:, unmeasured].toarray()])

    coordinates = np.append(w[used] @ span, w[unmeasured])
    if len(coordinates):
        is_measured = np.arange(len(coordinates)) < rank
        small = _LeastNorm(coordinates, is_measured, in_span(equalities), in_span(inequalities), slacks)
        step = _step_of_few(small, clock)
        if step is not None:
            coordinates = coordinates + step
    found = np.zeros(len(w))
    found[used] = span @ coordinates[:rank]
    found[unmeasured] = coordinates[rank:]
    return found - w


def _solved(
    A: Matrix, b: np.ndarray, equalities: Matrix, inequalities: Matrix, slacks: np.ndarray, clock: Clock
) -> np.ndarray:
    x = constrained_least_squares(A, b, equalities, inequalities, slacks, clock)
    if x is None:
        warn("R has several minimisers, and the one of least norm was not found; another is used.")
        return np.zeros(A.shape[1])
    return x
