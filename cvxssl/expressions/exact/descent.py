"""The exact minimiser of a linear-quadratic program on a graph, from the face that a float solution suggests."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.active_set import ActiveSet, face_step
from cvxssl.arithmetic.linear import independent_columns, require_true_rank, solve_any
from cvxssl.arithmetic.rational import ONE, ZERO, Exact, Rational, rational_zeros
from cvxssl.arithmetic.ties import NotRational, Tie, independent_system, rational_root, well_conditioned
from cvxssl.expressions.exact.face import GraphFace, Pair, by_position
from cvxssl.expressions.exact.point import ExactProgram, GraphPoint, Line, Row
from cvxssl.expressions.exact.stationarity import GraphSubgradients, stationarity
from cvxssl.expressions.newton.refine import Refined

#: How often constraints that the guessed face's minimum breaks are added to its ties.
_MOST_JUMPS = 4
#: Of ties that depend on each other, those of higher priority are held: the slack of the multiplier, or else this.
_SURE = 1e3


class Minimum(NamedTuple):
    """A minimiser x, the value there, and the proof. In the game x is (w, ν), and the value leaves out R(w0)."""

    x: Exact
    value: Rational
    proof: GraphSubgradients

    @classmethod
    def at(cls, point: GraphPoint, proof: GraphSubgradients) -> "Minimum":
        exact = point.exact
        if exact.baseline is None:
            return cls(point.x, point.value, proof)
        return cls(point.x, point.value - exact.at_baseline[exact.program.stated.risk].item(0), proof)


def descend(
    exact: ExactProgram, guess: Refined, feasible: Callable[[], Exact], norms: Sequence[np.ndarray] = ()
) -> Minimum | None:
    """None if the program falls without end. On the guessed face, the minimiser has the least ``norms``.

    ``feasible`` gives a start, for the case that the minimum on that face breaks a constraint.
    """
    x = Exact.of(guess.x)
    vertex = GraphFace(GraphPoint(exact, x), guess.slopes, near=guess).vertex
    # The floats lie a rounding beside each kink. On the face, the pieces of its vertex hold on either side.
    point, is_face_minimum = _jump(GraphFace(GraphPoint(exact, x, vertex), guess.slopes, near=guess), norms)
    descent = _GraphDescent(point or GraphPoint(exact, feasible()), guess.slopes)
    proof = descent.minimise(exact.clock, is_face_minimum=is_face_minimum)
    return None if proof is None else Minimum.at(descent.point, proof)


def moved(point: GraphPoint, direction: np.ndarray) -> GraphPoint | None:
    """A better point along a direction of descent; None if the program falls without end."""
    descent = _GraphDescent(point, {})
    return descent.point if descent.advance(direction) else None


def _tie(row: Row, target: Rational) -> Tie:
    """A common factor, such as a slope, may have thousands of digits, and is taken out."""
    gradient = by_position(row)
    scale = next(iter(gradient.values()), ONE)
    return Tie({position: value / scale for position, value in gradient.items()}, target / scale)


def _is_curved(line: Line, pair: Pair) -> bool:
    return bool(line.difference(*pair).square.item())


def _pairs_with_mass(face: GraphFace) -> list[Pair]:
    """The ties that some choice among the others gives a mass."""
    everything = {number: is_sure | face.is_tied[number] for number, is_sure in face.is_sure.items()}
    masses = face.adjoints(everything, face.is_tight)
    pairs = []
    for number in face.is_tied:
        has_mass = masses[number].sign() != 0
        for group in face.tied_groups(number):
            if has_mass[group]:
                pairs += face.pairs(number, group)
    return pairs


class _GraphDescent(ActiveSet[GraphSubgradients]):
    def __init__(self, point: GraphPoint, slopes: dict[int, np.ndarray]) -> None:
        self._face = GraphFace(point, slopes)
        self._held: list[Pair] = []

    @property
    def point(self) -> GraphPoint:
        return self._face.point

    def face(self) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        face = self._face
        size = self.point.exact.program.size
        self._held = _pairs_with_mass(face)
        rows = [face.constraint_row(*entry) for entry in face.tight_entries()]
        rows += [face.pair_row(pair) for pair in self._held]
        ties, _ = independent_system([_tie(row, ZERO) for row in rows], size)
        if len(ties) == size:
            return None
        return *face.quadratic(), ties

    def optimality(self) -> tuple[GraphSubgradients | None, np.ndarray | None]:
        self._held = []
        result = stationarity(self._face)
        if isinstance(result, GraphSubgradients):
            return result, None
        return None, result

    def advance(self, direction: np.ndarray) -> bool:
        step = Exact.of(direction)
        line = Line(self.point, step)
        if any(_is_curved(line, pair) for pair in self._held):
            raise NotRational
        length = line.step_length()
        if length is None:
            return False
        point = GraphPoint(self.point.exact, (self.point.x + step * length).reduced())
        self._face = GraphFace(point, self._face.slopes)
        return True


def _jump(face: GraphFace, norms: Sequence[np.ndarray]) -> tuple[GraphPoint | None, bool]:
    """The minimiser on the guessed face, if it meets the constraints; and whether the guess holds there."""
    start = face.point
    exact = start.exact
    size = exact.program.size
    ties, priorities, curved = _guessed_ties(face)
    for _ in range(_MOST_JUMPS):
        matrix, targets = independent_system(well_conditioned(ties, priorities, size), size)
        step, is_bounded = _face_minimum(face, matrix, targets, norms)
        point = GraphPoint(exact, (start.x + Exact.of(step)).reduced())
        if point.is_feasible:
            if not all(point.splits[pair.number].is_tied[pair.group, pair.piece] for pair in curved):
                raise NotRational
            keeps_vertex = all(
                (is_sure | is_tied)[face.vertex[number]].all() for number, (is_sure, is_tied) in point.splits.items()
            )
            return point, is_bounded and keeps_vertex
        for number in exact.indicators:
            for entry in np.flatnonzero(point.broken(number)).tolist():
                ties.append(_tie(face.constraint_row(number, entry), -start.input_of(number).item(entry, 0)))
                priorities.append(_SURE)
    return None, False


def _guessed_ties(face: GraphFace) -> tuple[list[Tie], list[float], list[Pair]]:
    """The ties, their priorities, and the pairs whose pieces differ in curvature."""
    start = face.point
    exact = start.exact
    program = exact.program
    direction = Exact.of(np.random.default_rng(0).integers(1, 2**20, program.size))
    line = Line(start, direction)
    ties = []
    priorities = []
    curved = []
    for number, entry in face.tight_entries():
        ties.append(_tie(face.constraint_row(number, entry), -start.input_of(number).item(entry, 0)))
        is_equality = exact.graph.nodes[number].parameter
        priorities.append(_SURE if is_equality else float(face.slopes[number][entry, 0] > 0))
    for number in face.is_tied:
        for pair in (pair for group in face.tied_groups(number) for pair in face.pairs(number, group)):
            tie = _tie(face.pair_row(pair), -line.difference(*pair).value.item())
            share = face.shares[number][pair.group, pair.piece]
            if _is_curved(line, pair):
                tie = _linear_factor(face, pair, line, direction)
                curved.append(pair)
            ties.append(tie)
            priorities.append(min(share, 1 - share))
    return ties, priorities, curved


def _linear_factor(face: GraphFace, pair: Pair, line: Line, direction: Exact) -> Tie:
    """A difference of pieces may be a product of two affine functions, as a² − b² is, or any quadratic of one score
    that is 0 at the baseline. A line then meets the tie at a rational point, and the gradient there is its normal."""
    along = line.difference(*pair)
    a = along.square.item()
    b = along.linear.item()
    c = along.value.item()
    root = rational_root(b * b - 4 * a * c)
    if root is None:
        raise NotRational
    step = direction * min((root - b) / (2 * a), (-root - b) / (2 * a), key=abs)
    on_tie = face.at(GraphPoint(face.point.exact, face.point.x + step, face.vertex))
    normal = _tie(on_tie.pair_row(pair), ZERO).gradient
    return Tie(normal, sum((slope * step.item(position) for position, slope in normal.items()), ZERO))


def _face_minimum(
    face: GraphFace, ties: np.ndarray, targets: np.ndarray, norms: Sequence[np.ndarray]
) -> tuple[np.ndarray, bool]:
    """The step to it and True. Where there is none, some step that holds the ties, and False."""
    clock = face.point.exact.clock
    size = ties.shape[1]
    step = None
    is_bounded = True
    if len(ties) < size:
        gradient, hessian = face.quadratic()
        step, is_bounded = face_step(gradient, hessian, ties, targets, clock)
    if step is None or not is_bounded:
        step = solve_any(ties, targets, clock)
        require_true_rank(step is not None)
        assert step is not None
        return step, is_bounded

    fixed = np.vstack([ties, hessian])
    for weights in norms:
        fixed = fixed[independent_columns(fixed.T)]
        if len(fixed) == size:
            break
        norm = Exact.of(np.diag(weights)).rationals()
        at = face.point.x.rationals() + step
        shortening, _ = face_step(norm.diagonal() * at, norm, fixed, rational_zeros(len(fixed)), clock)
        step = step + shortening
        fixed = np.vstack([fixed, norm])
    return step, True
