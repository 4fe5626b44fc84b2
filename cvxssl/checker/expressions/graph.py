"""The nodes of the expressions. Each is a vector that refers only to earlier ones, so one pass in order does all."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, TypeVar

from .. import limits
from ..limits import require, spend
from ..reading import fields, index, indices, items, vector
from .atoms import ATOMS
from .atoms.base import Atom
from .dcp import POSITIVE_CONSTANT, UNKNOWN, VARIABLE, DCPAttributes, negated, of_composition, of_sum
from .matrices import Matrix, over_one_denominator

T = TypeVar("T")
STEPS_PER_ENTRY = 1500


@dataclass
class Node:
    """A vector of ``size`` entries. Its input u joins the vectors of the nodes ``args``, and has ``inputs`` entries.

    Node 0 is the weights x. A linear node is matrix·(u, 1). Any other has an atom for each group of ``width`` inputs.
    """

    name: str
    size: int
    args: list[int] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [0])  # of each of the args in the input, and then its end
    width: int = 1
    depth: int = 0
    matrix: Matrix | None = None
    atoms: list[Atom] = field(default_factory=list)

    @property
    def inputs(self) -> int:
        return self.starts[-1]

    @property
    def is_restricted(self) -> bool:
        """Whether it is defined only for some inputs. The atoms of one node agree on that."""
        return bool(self.atoms) and self.atoms[0].is_restricted

    def is_exact(self, max_degree: int) -> bool:
        """Whether it is piecewise polynomial, of at most that degree."""
        if not self.atoms:
            return True
        degree = self.atoms[0].degree
        return degree is not None and degree <= max_degree

    def place_of(self, j: int) -> tuple[int, int]:
        """The node and the entry from which entry j of the input comes."""
        part = bisect_right(self.starts, j) - 1
        return self.args[part], j - self.starts[part]

    def places_of_group(self, group: int) -> list[tuple[int, int]]:
        return [self.place_of(j) for j in range(group * self.width, (group + 1) * self.width)]

    def joined(self, vectors: Mapping[int, list[T]]) -> list[T]:
        """The input, from the vectors of earlier nodes."""
        self.spend_on_pass()
        return [x for arg in self.args for x in vectors[arg]]

    def groups(self, u: list[T]) -> Iterator[tuple[Atom, list[T]]]:
        """For each entry, its atom and its part of the input."""
        for i, atom in enumerate(self.atoms):
            yield atom, u[i * self.width : (i + 1) * self.width]

    def spend_on_pass(self) -> None:
        spend(100 * (10 + len(self.args) + self.inputs + self.size))

    def exact_bits(self, input_bits: int) -> int:
        """A bound on the memory for an exact input and value, from the ``length`` of the input."""
        if self.matrix:
            input_bits += self.matrix.bits
        return (self.inputs + self.size) * input_bits

    def attributes(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        """The DCP attributes of its entries, from those of its input."""
        result = []
        if self.matrix:
            u = [*u, POSITIVE_CONSTANT]
            minus_u = [negated(known) for known in u]
            for columns, row in zip(self.matrix.columns, self.matrix.numerators, strict=True):
                terms = {u[j] if a > 0 else minus_u[j] for j, a in zip(columns, row, strict=True)}
                result.append(of_sum(terms))
        else:
            for atom, group in self.groups(u):
                result.append(of_composition(atom.curvature, atom.sign(group), atom.monotonicity(group), group))
        return result


class Graph:
    def __init__(self, size: Any, nodes: Any) -> None:
        self.entries = 0
        self.size = index(size, limits.MAX_ENTRIES + 1, "size")
        self.count_vector(self.size)
        nodes = items(nodes, None, "nodes")
        require(len(nodes) <= limits.MAX_NODES, f"there are more nodes than the limit of {limits.MAX_NODES}")
        self.nodes = [Node("x", self.size)]
        for value in nodes:
            self.nodes.append(self.read_node(value))

    def count(self, entries: int) -> None:
        self.entries += entries
        most = limits.MAX_ENTRIES
        require(self.entries <= most, f"the expressions have more entries than the limit of {most}")

    def count_vector(self, size: int) -> None:
        """A few bytes can name a long vector, so its memory is counted as work before it is made."""
        self.count(size)
        spend(STEPS_PER_ENTRY * size)

    def read_node(self, value: Any) -> Node:
        name, args, width, parameter = fields(value, "atom args width parameter", "a node")
        require(type(name) is str and (name == "linear" or name in ATOMS), "a node has an unknown atom")
        args = indices(args, None, len(self.nodes), "a node's args")
        depth = 1 + max((self.nodes[arg].depth for arg in args), default=0)
        require(depth <= limits.MAX_DEPTH, f"the expressions are deeper than the limit of {limits.MAX_DEPTH}")
        starts = [0, *accumulate(self.nodes[arg].size for arg in args)]
        inputs = starts[-1]
        require(inputs <= limits.MAX_ENTRIES, f"a node's input has more entries than the limit of {limits.MAX_ENTRIES}")
        spend(1000 * inputs)
        width = index(width, limits.MAX_ENTRIES + 1, "a node's width")
        if name == "linear":
            require(width == 1, "the width of linear is wrong")
            matrix = self.read_linear(parameter, inputs)
            return Node(name, len(matrix.columns), args, starts, width, depth, matrix=matrix)
        atoms = self.read_atoms(name, parameter, width, inputs)
        return Node(name, len(atoms), args, starts, width, depth, atoms=atoms)

    def read_atoms(self, name: str, parameter: Any, width: int, inputs: int) -> list[Atom]:
        least = ATOMS[name].least_width
        if least is None:
            require(width == 1, f"the width of {name} is wrong")
        else:
            require(width >= least, f"the width of {name} is wrong")
        require(inputs % width == 0, f"the width of {name} does not divide its input")
        size = inputs // width
        self.count_vector(size)
        if type(parameter) is list:
            self.count(sum(len(row) for row in parameter if type(row) is list))
        return ATOMS[name].for_groups(parameter, width, size)

    def read_linear(self, value: Any, inputs: int) -> Matrix:
        """A matrix in compressed sparse rows, and an offset that becomes its last column. Zeros are left out."""
        starts, columns, values, offset = fields(value, "starts columns values offset", "a linear node")
        self.count_vector(len(items(offset, None, "offset")))
        self.count(len(items(columns, None, "columns")))
        starts = indices(starts, len(offset) + 1, len(columns) + 1, "starts")
        ascends = starts[0] == 0 and starts[-1] == len(columns) and all(a <= b for a, b in pairwise(starts))
        require(ascends, "starts must ascend from 0 to the number of columns")
        columns = indices(columns, None, inputs, "columns")
        values = vector(values, len(columns), "values", limits.MAX_SETTING_BITS)
        offset = vector(offset, None, "offset", limits.MAX_SETTING_BITS)
        columns_by_row = []
        values_by_row = []
        for (start, stop), constant in zip(pairwise(starts), offset, strict=True):
            row_columns = [*columns[start:stop], inputs]
            row_values = [*values[start:stop], constant]
            columns_by_row.append([j for j, x in zip(row_columns, row_values, strict=True) if x.n])
            values_by_row.append([x for x in row_values if x.n])
        numerators, denominator = over_one_denominator(values_by_row)
        return Matrix(columns_by_row, numerators, denominator, inputs + 1)

    def output(self, value: Any, name: str) -> int:
        """The number of a node that the problem uses. It counts as work each time that it is listed."""
        k = index(value, len(self.nodes), name)
        spend(STEPS_PER_ENTRY * (1 + self.nodes[k].size))
        return k

    def below(self, outputs: Iterable[int], source: int = 0) -> list[int]:
        """The outputs and all that they depend on other than through the source, in order, without it or node 0."""
        found = {0, source}
        waiting = list(outputs)
        while waiting:
            k = waiting.pop()
            if k not in found:
                found.add(k)
                spend(100 + 20 * len(self.nodes[k].args))
                waiting += self.nodes[k].args
        return sorted(found - {0, source})

    def backwards(
        self,
        weights: Mapping[int, list[T]],
        input_adjoint: Callable[[int, list[T]], list[T]],
        add: Callable[[T, T], T],
        zero: T,
        source: int = 0,
    ) -> list[T]:
        """The chain rule in reverse: the adjoint of the source, for the sum Σ_k weights[k]·(node k).

        The adjoint of a node is the slope of the sum by that node's entries. ``input_adjoint`` takes the number and
        the adjoint of a node to the adjoint of its input.
        """
        adjoints = dict(weights)
        for k in reversed(self.below(weights, source)):
            node = self.nodes[k]
            node.spend_on_pass()
            by_input = input_adjoint(k, adjoints.pop(k))
            for arg, (start, stop) in zip(node.args, pairwise(node.starts), strict=True):
                part = by_input[start:stop]
                if arg in adjoints:
                    part = list(map(add, adjoints[arg], part))
                adjoints[arg] = part
        return adjoints.get(source, [zero] * self.nodes[source].size)

    def attributes(self, outputs: Iterable[int], source: int = 0) -> dict[int, list[DCPAttributes]]:
        """The DCP attributes of each entry, as a function of the source's entries taken as variables of either sign."""
        result = {0: [UNKNOWN] * self.size}
        result[source] = [VARIABLE] * self.nodes[source].size
        for k in self.below(outputs, source):
            node = self.nodes[k]
            result[k] = node.attributes(node.joined(result))
        return result
