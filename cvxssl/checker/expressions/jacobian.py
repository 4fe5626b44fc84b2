"""Slopes of functions that depend on few entries of the nodes, and how far a listed Y is from inverting them."""

from collections import defaultdict

from ..arithmetic import Q
from ..limits import spend
from ..moves import Move
from .dcp import CONSTANT, has
from .evaluation import Evaluation
from .intervals import ONE, ZERO, Interval, absolute, add, dot, enclose, mul, sub, total
from .matrices import Matrix, over_one_denominator

Place = tuple[int, int]  # a node, and one of its entries
Combination = list[tuple[Place, Interval]]  # Σ factor·(the entry at that place)
Sparse = dict[int, Interval]  # a vector without its zeros


def combination_of(move: Move, costs: list[int]) -> Combination:
    """Σ_ik move_ik·c_ik."""
    result = []
    for i, row in move.items():
        result += [((k, i), enclose(change)) for k, change in zip(costs, row, strict=True) if change]
    return result


def value_of(z: Combination, at: Evaluation) -> Interval:
    at.evaluate({k for (k, _), _ in z})
    spend(100 * len(z))
    return total(mul(factor, at.values[k][entry]) for (k, entry), factor in z)


class Slopes:
    """The chain rule in reverse, on just the entries that a function depends on. It holds throughout the weights."""

    def __init__(self, at: Evaluation) -> None:
        self.at = at
        self.known: dict[Place, Combination] = {}

    def gradient(self, z: Combination) -> Sparse:
        """By the scalars. At kinks, it encloses all slopes."""
        adjoints: dict[int, Sparse] = defaultdict(dict)
        accumulate(adjoints, z)
        while any(adjoints):
            spend(100 + 10 * len(adjoints))
            k = max(adjoints)
            for entry, adjoint in adjoints.pop(k).items():
                terms = [(place, mul(adjoint, slope)) for place, slope in self.by_input(k, entry)]
                accumulate(adjoints, terms)
        return adjoints[0]

    def by_input(self, k: int, entry: int) -> Combination:
        """The slopes of one entry by the entries that it is made from."""
        if (k, entry) not in self.known:
            self.known[k, entry] = self.differentiate(k, entry)
        return self.known[k, entry]

    def differentiate(self, k: int, entry: int) -> Combination:
        at = self.at
        node = at.graph.nodes[k]
        if has(at.attributes[k][entry], CONSTANT):
            return []
        if node.matrix:
            row = node.matrix.enclosed_row(entry)
            return [(node.place_of(j), factor) for j, factor in row if j < node.inputs]
        places = node.places_of_group(entry)
        spend(500 * len(places))
        at.evaluate([k])
        slopes = node.atoms[entry].slopes([at.values[arg][j] for arg, j in places])
        return [(place, slope) for place, slope in zip(places, slopes, strict=True) if slope != ZERO]


def accumulate(adjoints: dict[int, Sparse], terms: Combination) -> None:
    spend(300 * len(terms))
    for (k, entry), term in terms:
        row = adjoints[k]
        row[entry] = add(row[entry], term) if entry in row else term


def inversion_errors(inverse: list[dict[int, Q]], jacobian: list[Sparse], radius: list[Interval]) -> list[Interval]:
    """|I − Y·J|·radius, from the rows of Y and J."""
    result = []
    for i, row in enumerate(product(inverse, jacobian)):
        row[i] = sub(row.get(i, ZERO), ONE)
        result.append(dot([absolute(x) for x in row.values()], [radius[k] for k in row]))
    return result


def product(inverse: list[dict[int, Q]], jacobian: list[Sparse]) -> list[Sparse]:
    """Y·J. Where rows of both have several entries, they multiply as matrices, which is quicker than term by term."""
    block = {}
    for i, row in enumerate(inverse):
        dense_part = {j: y for j, y in row.items() if len(jacobian[j]) > 1}
        if len(dense_part) > 1:
            block[i] = dense_part
    products = dict(zip(block, block_product(list(block.values()), jacobian), strict=True))

    result = []
    for i, row in enumerate(inverse):
        sums = products.get(i, {})
        for j, y in row.items():
            if j in block.get(i, ()):
                continue
            spend(300 * len(jacobian[j]))
            factor = enclose(y)
            for k, slope in jacobian[j].items():
                sums[k] = add(sums.get(k, ZERO), mul(factor, slope))
        result.append(sums)
    return result


def block_product(rows: list[dict[int, Q]], jacobian: list[Sparse]) -> list[Sparse]:
    """These rows of Y times J, one column at a time."""
    used = sorted(set().union(*rows))
    places = {j: place for place, j in enumerate(used)}
    numerators, denominator = over_one_denominator([list(row.values()) for row in rows])
    matrix = Matrix([[places[j] for j in row] for row in rows], numerators, denominator, len(used))
    result: list[Sparse] = [{} for _ in rows]
    for k in set().union(*(jacobian[j] for j in used)):
        spend(100 * (len(used) + len(rows)))
        column = matrix.times([jacobian[j].get(k, ZERO) for j in used])
        for row, x in zip(result, column, strict=True):
            row[k] = x
    return result
