"""The nodes of the expressions. Each is a vector that refers only to earlier ones, so one pass in order does all."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, TypeVar

from .. import limits
from ..limits import require, spend
from ..reading import fields, index, indices, items, vector
from .atoms import ATOMS, Atom
from .dcp import POSITIVE_CONSTANT, VARIABLE, negated, of_composition, of_sum
from .matrices import Matrix, over_one_denominator

T = TypeVar("T")


@dataclass
class Node:
    """A linear node has a matrix, whose last column is the offset. Any other but node 0 has an atom."""

    name: str
    size: int
    args: list[int] = field(default_factory=list)
    inputs: int = 0
    width: int = 1
    depth: int = 0
    matrix: Matrix | None = None
    parameters: list[Any] = field(default_factory=list)

    @property
    def atom(self) -> Atom:
        return ATOMS[self.name]

    @property
    def is_restricted(self) -> bool:
        return self.name in ATOMS and self.atom.domain is not None and self.size > 0

    def joined(self, vectors: Mapping[int, list[T]]) -> list[T]:
        spend(100 * (10 + len(self.args) + self.inputs + self.size))
        return [x for arg in self.args for x in vectors[arg]]

    def groups(self, u: list[T]) -> Iterator[tuple[list[T], Any]]:
        return ((u[i * self.width : (i + 1) * self.width], p) for i, p in enumerate(self.parameters))


class Graph:
    def __init__(self, size: Any, nodes: Any) -> None:
        self.entries = 0
        self.size = index(size, limits.MAX_ENTRIES + 1, "size")
        self.count(self.size)
        nodes = items(nodes, None, "nodes")
        require(len(nodes) <= limits.MAX_NODES, f"there are more nodes than the limit of {limits.MAX_NODES}")
        self.nodes = [Node("x", self.size)]
        for value in nodes:
            self.nodes.append(self.read_node(value))

    def count(self, entries: int, steps: int = 1500) -> None:
        """A few bytes can name a long vector, so its memory is paid for as work before it is made."""
        self.entries += entries
        require(
            self.entries <= limits.MAX_ENTRIES,
            f"the expressions have more entries than the limit of {limits.MAX_ENTRIES}",
        )
        spend(steps * entries)

    def read_node(self, value: Any) -> Node:
        name, args, width, parameter = fields(value, "atom args width parameter", "a node")
        require(type(name) is str and (name == "linear" or name in ATOMS), "a node has an unknown atom")
        args = indices(args, None, len(self.nodes), "a node's args")
        depth = 1 + max((self.nodes[arg].depth for arg in args), default=0)
        require(depth <= limits.MAX_DEPTH, f"the expressions are deeper than the limit of {limits.MAX_DEPTH}")
        inputs = sum(self.nodes[arg].size for arg in args)
        require(inputs <= limits.MAX_ENTRIES, f"a node's input has more entries than the limit of {limits.MAX_ENTRIES}")
        spend(1000 * inputs)
        width = index(width, limits.MAX_ENTRIES + 1, "a node's width")
        least = None if name == "linear" else ATOMS[name].least_width
        require(width == 1 if least is None else width >= least, f"the width of {name} is wrong")
        if name == "linear":
            matrix = self.read_linear(parameter, inputs)
            return Node(name, len(matrix.columns), args, inputs, width, depth, matrix)
        require(inputs % width == 0, f"the width of {name} does not divide its input")
        size = inputs // width
        self.count(size)
        if type(parameter) is list:
            self.count(sum(len(row) for row in parameter if type(row) is list), 0)
        return Node(name, size, args, inputs, width, depth, parameters=ATOMS[name].read(parameter, width, size))

    def read_linear(self, value: Any, inputs: int) -> Matrix:
        starts, columns, values, offset = fields(value, "starts columns values offset", "a linear node")
        self.count(len(items(offset, None, "offset")))
        self.count(len(items(columns, None, "columns")), 0)
        starts = indices(starts, len(offset) + 1, len(columns) + 1, "starts")
        spans = list(pairwise(starts))
        whole = starts[0] == 0 and starts[-1] == len(columns) and all(a <= b for a, b in spans)
        require(whole, "starts must ascend from 0 to the number of columns")
        columns = indices(columns, None, inputs, "columns")
        values = vector(values, len(columns), "values", limits.MAX_SETTING_BITS)
        offset = vector(offset, None, "offset", limits.MAX_SETTING_BITS)
        rows = [
            [(j, x) for j, x in zip([*columns[a:b], inputs], [*values[a:b], last], strict=True) if x]
            for (a, b), last in zip(spans, offset, strict=True)
        ]
        numerators, denominator = over_one_denominator([[x for _, x in row] for row in rows])
        return Matrix([[j for j, _ in row] for row in rows], numerators, denominator, inputs + 1)

    def output(self, value: Any, name: str) -> int:
        """The number of a node that the problem uses. It is paid for each time that it is listed."""
        spend(1500 * (1 + self.nodes[index(value, len(self.nodes), name)].size))
        return value

    def below(self, outputs: Iterable[int], source: int = 0) -> list[int]:
        """The outputs and all that they depend on other than through the source, in order, without it or node 0."""
        found, waiting = {0, source}, list(outputs)
        while waiting:
            if (k := waiting.pop()) not in found:
                found.add(k)
                spend(100 + 20 * len(self.nodes[k].args))
                waiting += self.nodes[k].args
        return sorted(found - {0, source})

    def traits(self, outputs: Iterable[int], source: int = 0) -> dict[int, list[int]]:
        """The traits of each entry, as a function of the source's entries taken as variables of either sign."""
        result = {0: [0] * self.size, source: [VARIABLE] * self.nodes[source].size}
        for k in self.below(outputs, source):
            node = self.nodes[k]
            u = node.joined(result)
            if node.matrix:
                u.append(POSITIVE_CONSTANT)
                result[k] = [
                    of_sum(u[j] if a > 0 else negated(u[j]) for j, a in zip(*row, strict=True))
                    for row in zip(node.matrix.columns, node.matrix.numerators, strict=True)
                ]
            else:
                atom = node.atom
                result[k] = [
                    of_composition(atom.curvature(p), atom.sign(group, p), atom.monotonicity(group, p), group)
                    for group, p in node.groups(u)
                ]
        return result
