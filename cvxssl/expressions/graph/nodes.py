"""Adding nodes to a graph, with no knowledge of CVXPY. Equal nodes become one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from cvxssl.arithmetic.rational import Exact
from cvxssl.errors import InputError
from cvxssl.expressions.graph.constants import as_quotients
from cvxssl.expressions.graph.graph import Graph
from cvxssl.expressions.graph.node import Linear, Node
from cvxssl.utils.matrices import Matrix


class NodeWriter:
    """Each method returns the number of a node of ``graph``. Node 0 holds the scalars of all variables."""

    def __init__(self, n_scalars: int) -> None:
        self.graph = Graph([Node("variables", (), n_scalars)])
        self._numbers: dict[tuple[Any, ...], int] = {}

    def _added(self, node: Node) -> int:
        """Equal nodes become one, so that the costs share their scores however often those were written."""
        parts = [node.parameter]
        if node.atom == "linear":
            matrix = node.parameter.matrix
            parts = [matrix.indptr, matrix.indices, matrix.data, node.parameter.offset]
        key = *node[:-1], *(np.asarray(part, dtype=float).tobytes() for part in parts)
        if key not in self._numbers:
            self._numbers[key] = len(self.graph.nodes)
            self.graph.nodes.append(node)
        return self._numbers[key]

    def size(self, *numbers: int) -> int:
        return sum(self.graph.nodes[number].size for number in numbers)

    def linear(self, args: Sequence[int], matrix: Matrix, offset: np.ndarray | float = 0.0) -> int:
        """matrix·u + offset, where u is the args joined."""
        parameter = Linear(matrix, np.zeros(matrix.shape[0]) + offset)
        return self._added(Node("linear", tuple(args), matrix.shape[0], 1, parameter))

    def constant(self, values: np.ndarray) -> int:
        return self.linear([], scipy.sparse.csr_array((len(values), 0)), values)

    def picked(
        self,
        args: Sequence[int],
        entries: np.ndarray,
        signs: np.ndarray | float = 1.0,
        offset: np.ndarray | float = 0.0,
    ) -> int:
        """These entries of the args joined, each times its sign."""
        entries = np.array(entries).ravel()
        size = self.size(*args)
        if len(args) == 1 and np.array_equal(entries, np.arange(size)) and np.all(signs == 1) and not np.any(offset):
            return args[0]
        return self.linear(args, selection(entries, size, signs), offset)

    def negated(self, arg: int) -> int:
        return self.picked([arg], np.arange(self.size(arg)), -1.0)

    def atom(self, name: str, arg: int, parameter: Any = None, width: int = 1) -> int:
        return self._added(Node(name, (arg,), self.size(arg) // width, width, parameter))

    def reduced(self, name: str, args: Sequence[int], groups: np.ndarray, parameter: Any = None) -> int:
        """An atom of each row of ``groups``, which lists entries of the args joined."""
        return self.atom(name, self.picked(args, groups), parameter, groups.shape[1])

    def summed(self, arg: int, groups: np.ndarray) -> int:
        return self.linear([arg], group_sums(groups, self.size(arg)))

    def divided(self, arg: int, divisors: np.ndarray) -> int:
        if not divisors.all():
            raise InputError("An expression divides by zero.")
        signed = self.picked([arg], np.arange(len(divisors)), np.sign(divisors))
        if (np.abs(divisors) == 1).all():
            return signed
        return self.atom("divide", signed, np.abs(divisors))

    def times_rationals(self, arg: int, factors: Exact) -> int:
        """arg·factors, entry by entry, for factors that need not be floats."""
        numerators, divisors = as_quotients(factors)
        matrix = scipy.sparse.hstack([scipy.sparse.diags_array(part) for part in numerators])
        return self.divided(self.linear([arg] * len(numerators), matrix), divisors)


def selection(entries: np.ndarray, size: int, factors: np.ndarray | float = 1.0) -> Matrix:
    """The matrix that picks these entries of a vector, each times its factor."""
    values = np.zeros(len(entries)) + factors
    return scipy.sparse.csr_array((values, entries, np.arange(len(entries) + 1)), shape=(len(entries), size), copy=True)


def group_sums(groups: np.ndarray, size: int) -> Matrix:
    """The matrix that adds up the entries of a vector that each row of ``groups`` lists."""
    starts = np.arange(len(groups) + 1) * groups.shape[1]
    return scipy.sparse.csr_array((np.ones(groups.size), groups.ravel(), starts), shape=(len(groups), size))
