"""What a tree's structure shows without any point: exact affine forms, flat directions, and monotone costs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cvxssl.arithmetic.linear import pivoted
from cvxssl.arithmetic.rational import ONE, ZERO, Exact, ExactSparse, Rational, objects, rational
from cvxssl.arithmetic.summands import Form
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.graph import Node, Tree, joined

#: An eigenvalue of the columns' correlations below this suggests a flat direction, which is then tested exactly.
_FLAT = 1e-11
#: What an entry depends on, where that is not one entry of the scores.
_NOTHING, _SEVERAL = -1, -2


def affine_form(tree: Tree, number: int, entry: int) -> Form:
    """An entry that is affine, as an exact function of the scalars."""
    pending: dict[int, dict[int, Rational]] = defaultdict(lambda: defaultdict(lambda: ZERO))
    pending[number][entry], constant = ONE, ZERO
    while number := max(pending, default=0):
        node, inputs = tree.nodes[number], []
        for row, weight in pending.pop(number).items():
            if node.atom == "linear":
                matrix, constant = node.parameter.matrix, constant + weight * rational(node.parameter.offset[row])
                span = slice(*matrix.indptr[row : row + 2])
                inputs += [
                    (j, weight * rational(x))
                    for j, x in zip(matrix.indices[span].tolist(), matrix.data[span].tolist(), strict=True)
                ]
            else:
                inputs.append((row, weight / rational(node.parameter[row]) if node.atom == "divide" else weight))
        for arg, place in tree.pieces(node):
            for j, weight in inputs:
                if place.start <= j < place.stop:
                    pending[arg][j - place.start] += weight
    return Form({j: weight for j, weight in pending[0].items() if weight}, constant)


def _felt_changes(tree: Tree, roots: list[int], step: Any, join: Callable, linear: Callable) -> Iterator[Any]:
    """The changes along a step that must all be 0 for it to change no root: of the atoms' inputs, and of the roots."""
    changes = {0: step}
    for number in tree.needed_for(roots):
        node = tree.nodes[number]
        u = join([changes[arg] for arg in node.args] or [step[:0]])
        if node.atom in ("linear", "divide"):
            changes[number] = linear(node, u)
            continue
        first = u[np.arange(node.size) * node.width]
        changes[number] = first if ATOMS[node.atom].passes_shift else first * 0
        yield u - changes[number][np.repeat(np.arange(node.size), node.width)]
    yield from (changes[root] for root in roots)


def _in_floats(node: Node, u: np.ndarray) -> np.ndarray:
    return node.parameter.matrix @ u if node.atom == "linear" else u / node.parameter[:, None]


def _in_rationals(node: Node, u: Exact) -> Exact:
    if node.atom == "linear":
        return ExactSparse(node.parameter.matrix) @ u
    return u * Exact.of([1 / rational(divisor) for divisor in node.parameter.tolist()])


class Geometry(NamedTuple):
    """``units`` has the step of each scalar that moves the atoms' inputs by about 1. ``invariants`` are directions
    that provably change nothing, each 1 at the position under which it is listed and 0 at the others' positions."""

    units: np.ndarray
    invariants: dict[int, np.ndarray]


def geometry(tree: Tree, roots: Iterable[int]) -> Geometry:
    roots, size = list(roots), tree.n_scalars
    gram, squares = np.zeros((size, size)), np.zeros(size)
    for change in _felt_changes(tree, roots, np.eye(size), np.vstack, _in_floats):
        gram += (own := change.T @ change)
        squares = np.maximum(squares, own.diagonal() / np.maximum(np.count_nonzero(change, axis=0), 1))
    lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    values, vectors = np.linalg.eigh(np.nan_to_num(gram / lengths / lengths[:, None]))
    flat, invariants = vectors[:, values < _FLAT].T, {}
    positions = pivoted(flat)[0][: len(flat)]
    directions = np.linalg.solve(flat[:, positions], flat) / lengths * lengths[positions, None] if len(flat) else flat
    for position, floats in zip(positions.tolist(), directions, strict=True):
        if not np.isfinite(floats).all():  # The squares overflowed.
            continue
        direction = objects(rational(Fraction(x).limit_denominator(1024)) for x in floats)
        changes = _felt_changes(tree, roots, Exact.of(direction), Exact.concatenate, _in_rationals)
        if list(direction[positions]) == list(positions == position) and not any(c.sign().any() for c in changes):
            invariants[position] = direction
    return Geometry(1 / np.sqrt(np.where(squares > 0, squares, 1)), invariants)


class Dependence(NamedTuple):
    """For each entry: the one score that it depends on, and whether it is proved never to fall, or rise, in that."""

    score: np.ndarray
    rising: np.ndarray
    falling: np.ndarray

    @property
    def is_entrywise(self) -> bool:
        return bool(((self.score == _NOTHING) | (self.score == np.arange(len(self.score)))).all())


def dependence(tree: Tree, scores: int, root: int) -> Dependence:
    """How the root depends on the entries of the node ``scores``, which may have either sign."""
    size, facts = tree.nodes[scores].size, tree.facts_from(scores)
    found = {0: Dependence(np.full(tree.n_scalars, _SEVERAL), *np.zeros((2, tree.n_scalars), dtype=bool))}
    found[scores] = Dependence(np.arange(size), np.ones(size, dtype=bool), np.zeros(size, dtype=bool))
    for number in (number for number in tree.needed_for([root]) if number != scores):
        node = tree.nodes[number]
        score, rising, falling = (joined([found[arg][k] for arg in node.args]) for k in range(3))
        if node.atom == "linear":
            matrix = node.parameter.matrix.tocoo()
            rows, columns, keeps, turns = matrix.row, matrix.col, matrix.data > 0, matrix.data < 0
        else:
            signs = (joined([facts[arg][k] for arg in node.args]).reshape(-1, node.width) for k in range(2))
            monotone = ATOMS[node.atom].monotone(*signs, node.parameter)  # type: ignore[call-arg]
            keeps, turns = (np.broadcast_to(part, (node.size, node.width)).ravel() for part in monotone)
            rows, columns = np.arange(len(score)) // node.width, np.arange(len(score))
            score = score if ATOMS[node.atom].domain is None else np.full(len(score), _SEVERAL)
        varies = score[columns] != _NOTHING
        rows, columns, keeps, turns = (part[varies] for part in (rows, columns, keeps, turns))
        least, most = np.full(node.size, size), np.full(node.size, _NOTHING)
        np.minimum.at(least, rows, score[columns].astype(int))
        np.maximum.at(most, rows, score[columns].astype(int))
        up, down = rising[columns].astype(bool), falling[columns].astype(bool)
        holds = [np.bincount(rows, ~((keeps & a) | (turns & b)), node.size) == 0 for a, b in ((up, down), (down, up))]
        found[number] = Dependence(np.where((least == most) | (least == size), most, _SEVERAL), *holds)
    return found[root]
