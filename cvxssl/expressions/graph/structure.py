"""What a graph's structure shows without any point: exact affine forms, and what each entry depends on."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.rational import ONE, ZERO, Rational, rational
from cvxssl.arithmetic.summands import Form
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.attributes import DCPAttributes
from cvxssl.expressions.graph.graph import Graph
from cvxssl.expressions.graph.node import Node

#: What an entry depends on, where that is not one source.
NOTHING = -1
SEVERAL = -2


def affine_form(graph: Graph, number: int, entry: int) -> Form:
    """An entry that is affine, as an exact function of the scalars."""
    pending: dict[int, dict[int, Rational]] = defaultdict(lambda: defaultdict(lambda: ZERO))
    pending[number][entry] = ONE
    constant = ZERO
    while max(pending, default=0):
        number = max(pending)
        node = graph.nodes[number]
        for row, weight in pending.pop(number).items():
            if node.atom == "linear":
                constant += weight * rational(node.parameter.offset[row])
            for position, slope in affine_row(node, row):
                arg, place = graph.source(node, position)
                pending[arg][place] += weight * slope
    return Form({position: weight for position, weight in pending[0].items() if weight}, constant)


def affine_row(node: Node, row: int) -> list[tuple[int, Rational]]:
    """For an affine node: the positions in its input that one entry reads, each with its slope."""
    if node.atom == "divide":
        return [(row, 1 / rational(node.parameter[row]))]
    if node.atom == "nonneg":
        return [(row, ONE)]
    matrix = node.parameter.matrix
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return list(zip(matrix.indices[span].tolist(), map(rational, matrix.data[span].tolist()), strict=True))


def only_source(rows: np.ndarray, sources: np.ndarray, n_rows: int) -> np.ndarray:
    """For terms that each have a row and a source: the source that a row's terms share, but for constants."""
    varies = sources != NOTHING
    least = np.full(n_rows, np.iinfo(int).max)
    most = np.full(n_rows, SEVERAL - 1)
    np.minimum.at(least, rows[varies], sources[varies])
    np.maximum.at(most, rows[varies], sources[varies])
    return np.select([least > most, least == most], [NOTHING, most], SEVERAL)


def _joined(parts: Iterable[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate([np.zeros(0, dtype=dtype), *parts])


def sole_scalars(graph: Graph) -> list[np.ndarray]:
    """For each entry of each node that is a·w_i + b: that i."""
    found = [np.arange(graph.n_scalars)]
    for node in graph.nodes[1:]:
        inputs = _joined((found[arg] for arg in node.args), int)
        if node.atom == "linear":
            found.append(only_source(node.parameter.rows, inputs[node.parameter.matrix.indices], node.size))
        elif node.atom in ("divide", "nonneg"):
            found.append(inputs)
        else:
            found.append(np.full(node.size, SEVERAL))
    return found


class Dependence(NamedTuple):
    """For each entry: the one score that it depends on, and whether it is proved never to fall, or rise, in that."""

    score: np.ndarray
    rising: np.ndarray
    falling: np.ndarray

    @property
    def is_entrywise(self) -> bool:
        return bool(((self.score == NOTHING) | (self.score == np.arange(len(self.score)))).all())


def dependence(graph: Graph, scores: int, roots: list[int], attributes: list[DCPAttributes]) -> list[Dependence]:
    """How each root depends on the entries of the node ``scores``. In the ``attributes`` those may have either sign."""
    size = graph.nodes[scores].size
    unknown = np.zeros(graph.n_scalars, dtype=bool)
    found = {0: Dependence(np.full(graph.n_scalars, SEVERAL), unknown, unknown)}
    found[scores] = Dependence(np.arange(size), np.ones(size, dtype=bool), np.zeros(size, dtype=bool))
    for number in graph.needed_for(roots):
        if number == scores:
            continue
        node = graph.nodes[number]
        inputs = Dependence(
            _joined((found[arg].score for arg in node.args), int),
            _joined((found[arg].rising for arg in node.args), bool),
            _joined((found[arg].falling for arg in node.args), bool),
        )
        found[number] = _through(node, inputs, DCPAttributes.joined([attributes[arg] for arg in node.args]))
    return [found[root] for root in roots]


def _through(node: Node, inputs: Dependence, signs: DCPAttributes) -> Dependence:
    """Each term has an entry of the node (its row) and one of the input (its column), and keeps or turns its trend."""
    scores = inputs.score
    if node.atom == "linear":
        rows = node.parameter.rows
        columns = node.parameter.matrix.indices
        keeps = node.parameter.matrix.data > 0
        turns = ~keeps
    else:
        atom = ATOMS[node.atom]
        shape = node.size, node.width
        columns = np.arange(len(scores))
        rows = columns // node.width
        rising, falling = atom.monotone(signs.nonneg.reshape(shape), signs.nonpos.reshape(shape), node.parameter)
        keeps = np.broadcast_to(rising, shape).ravel()
        turns = np.broadcast_to(falling, shape).ravel()
        if atom.has_domain:
            scores = np.full(len(scores), SEVERAL)

    def all_terms(holds: np.ndarray) -> np.ndarray:
        fails = ~holds & (scores[columns] != NOTHING)
        return np.bincount(rows[fails], minlength=node.size) == 0

    rises = inputs.rising[columns]
    falls = inputs.falling[columns]
    return Dependence(
        only_source(rows, scores[columns], node.size),
        rising=all_terms((keeps & rises) | (turns & falls)),
        falling=all_terms((keeps & falls) | (turns & rises)),
    )
