"""A program in floats, with its linear nodes multiplied out. With z = (x, the atoms' values), it is

minimise  objective·z,   where  z[term.place] = atom(term.matrix·z + term.offset)  for each term in turn.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.atoms.base import AtomHessian, FloatExpansion
from cvxssl.expressions.graph.node import Node
from cvxssl.expressions.graph.program import INDICATOR, GraphProgram, SlopeSet
from cvxssl.utils.matrices import DENSE_WEIGHTS, Matrix, for_products

#: Up to so many entries, the Jacobian is a dense matrix.
_DENSE_ENTRIES = 1_000_000
#: matrix·z + offset.
Affine = tuple[Matrix, np.ndarray]


@dataclass(frozen=True, eq=False)
class FlatTerm:
    """An atom or an indicator, with its node's number."""

    number: int
    node: Node
    place: slice
    matrix: Matrix
    offset: np.ndarray
    slope_set: SlopeSet | None

    @cached_property
    def columns(self) -> slice:
        """The part of z that it reads."""
        indices = self.matrix.indices
        if not len(indices):
            return slice(0, 0)
        return slice(int(indices.min()), int(indices.max()) + 1)

    @cached_property
    def block(self) -> Matrix:
        """Those columns of the matrix."""
        matrix = self.matrix
        columns = self.columns
        parts = matrix.data, matrix.indices - columns.start, matrix.indptr
        return for_products(scipy.sparse.csr_array(parts, shape=(matrix.shape[0], columns.stop - columns.start)))

    @cached_property
    def transposed_block(self) -> Matrix:
        return self.block.T

    @cached_property
    def reads_single_entries(self) -> bool:
        """Whether each group is a function of at most one entry of z."""
        return self.node.width == 1 and bool(np.diff(self.matrix.indptr).max() <= 1)

    @property
    def is_euclidean_norm(self) -> bool:
        return self.node.atom == "norm" and self.node.parameter == 2

    @property
    def has_kinks(self) -> bool:
        return self.slope_set is not None or self.is_euclidean_norm

    def input_at(self, z: np.ndarray) -> np.ndarray:
        return (self.block @ z[self.columns] + self.offset).reshape(self.node.size, self.node.width)

    def smoothed(self, u: np.ndarray, previous: np.ndarray | None, mu: np.ndarray | None) -> FloatExpansion:
        """For an atom with kinks: max_σ σ·u − (μ/2)·‖σ − previous‖² over its slopes, with a μ for each group.

        An infinite μ holds the slopes at the previous ones.
        """
        if previous is None or mu is None:
            return ATOMS[self.node.atom].expand(u, self.node.parameter)
        if np.isinf(mu[0]):
            return FloatExpansion((previous * u).sum(1), previous, AtomHessian(np.zeros(u.shape)))
        v = previous + u / mu[:, None]
        if self.slope_set is None:  # The slopes of the Euclidean norm are the unit ball.
            length = np.linalg.norm(v, axis=1, keepdims=True)
            slopes = v / np.maximum(length, 1)
            second_derivative = 1 / (np.maximum(length, 1) * mu[:, None])
            curvature = AtomHessian(
                second_derivative * np.ones(u.shape), slopes * np.sqrt(second_derivative) * (length > 1)
            )
        else:
            slopes = self.slope_set.projected(v)
            is_inside = (self.slope_set.low < slopes) & (slopes < self.slope_set.high)
            curvature = AtomHessian(is_inside / mu[:, None])
            if self.slope_set.totals is not None:
                vector = is_inside / np.sqrt(np.maximum(is_inside.sum(1), 1) * mu)[:, None]
                curvature = curvature._replace(vector=vector)
        value = (slopes * u).sum(1) - mu / 2 * ((slopes - previous) ** 2).sum(1)
        return FloatExpansion(value, slopes, curvature)

    def value(self, u: np.ndarray) -> np.ndarray:
        """Without smoothing. An indicator counts as 0."""
        if self.node.atom == INDICATOR:
            return np.zeros(len(u))
        if self.is_euclidean_norm:
            return np.linalg.norm(u, axis=1)
        if self.slope_set is None:
            return ATOMS[self.node.atom].expand(u, self.node.parameter).value
        if self.slope_set.totals is None:
            return np.abs(u[:, 0])
        return -np.sort(-u, axis=1).cumsum(1)[np.arange(len(u)), self.slope_set.totals - 1]


class FlatProgram:
    """``baseline_costs`` (U, K) is c(w0), for the game.

    ``whole`` is a program with all of the same model's nodes. Those are not multiplied out again.
    """

    def __init__(
        self, program: GraphProgram, baseline_costs: np.ndarray | None = None, whole: "FlatProgram | None" = None
    ) -> None:
        nodes = program.graph.nodes
        self.program = program
        self.size = program.size
        with_places = [*program.free, *(number for number in program.numbers if not _is_affine(nodes[number]))]
        starts = np.cumsum([0, *(nodes[number].size for number in with_places)])
        self.n_entries = int(starts[-1])
        places = {number: slice(*starts[j : j + 2].tolist()) for j, number in enumerate(with_places)}
        self._places: dict[int, slice] = places
        self._whole = whole
        n_shared = 0 if whole is None else len(program.stated.graph.nodes)

        self._maps: dict[int, Affine] = {}
        if program.baseline_costs is not None and baseline_costs is not None:
            nothing = scipy.sparse.csr_array((baseline_costs.size, self.n_entries))
            self._maps[program.baseline_costs] = nothing, baseline_costs.ravel()
        self.terms: list[FlatTerm] = []
        for number in program.numbers:
            node = nodes[number]
            if number < n_shared and _is_affine(node):
                continue
            matrix, offset = self._joined(node.args)
            if node.atom == "linear":
                linear = node.parameter
                self._maps[number] = linear.matrix @ matrix, linear.matrix @ offset + linear.offset
            elif node.atom == "divide":
                self._maps[number] = scipy.sparse.diags_array(1 / node.parameter) @ matrix, offset / node.parameter
            elif node.atom == "nonneg":
                self._maps[number] = matrix, offset
            elif node.size:
                self.terms.append(
                    FlatTerm(number, node, places[number], matrix, offset, program.slope_sets.get(number))
                )
        self.objective: np.ndarray = self.map_of(program.root)[0].toarray()[0]

    def _entries(self, place: slice) -> Affine:
        size = place.stop - place.start
        parts = np.ones(size), np.arange(place.start, place.stop), np.arange(size + 1)
        return scipy.sparse.csr_array(parts, shape=(size, self.n_entries)), np.zeros(size)

    def _joined(self, numbers: tuple[int, ...]) -> Affine:
        if not numbers:
            return self._entries(slice(0, 0))
        if len(numbers) == 1:
            return self.map_of(numbers[0])
        matrices, offsets = zip(*map(self.map_of, numbers), strict=True)
        return scipy.sparse.vstack(matrices, format="csr"), np.concatenate(offsets)

    def entries_at(self, x: np.ndarray) -> np.ndarray:
        """z, without smoothing."""
        z = np.pad(x, (0, self.n_entries - self.size))
        for term in self.terms:
            z[term.place] = term.value(term.input_at(z))
        return z

    @cached_property
    def has_dense_jacobian(self) -> bool:
        """Whether the Jacobian of z is so small or so full that it is held as an array."""
        entries = self.n_entries * self.size
        is_full = self.size <= DENSE_WEIGHTS and entries <= 10 * sum(term.matrix.nnz for term in self.terms)
        return is_full or entries <= _DENSE_ENTRIES or self.size <= 200

    def map_of(self, number: int) -> Affine:
        """A node as a function of z."""
        if number not in self._maps:
            self._maps[number] = self._entries(self._places[number]) if number in self._places else self._shared(number)
        return self._maps[number]

    def _shared(self, number: int) -> Affine:
        assert self._whole is not None
        matrix, offset = self._whole.map_of(number)
        parts = matrix.data, self._own_columns[matrix.indices], matrix.indptr
        return scipy.sparse.csr_array(parts, shape=(len(offset), self.n_entries), copy=True), offset

    @cached_property
    def _own_columns(self) -> np.ndarray:
        """Where the entries of the whole program's z lie here, for the model's nodes that both have."""
        assert self._whole is not None
        columns = np.zeros(self._whole.n_entries, dtype=int)
        for number, place in self._places.items():
            if number < len(self.program.stated.graph.nodes):
                columns[self._whole._places[number]] = np.arange(place.start, place.stop)
        return columns

    def values_at(self, x: np.ndarray, numbers: list[int]) -> np.ndarray:
        """These nodes joined, without smoothing."""
        z = self.entries_at(x)
        return np.concatenate([matrix @ z + offset for matrix, offset in map(self.map_of, numbers)])

    @cached_property
    def units(self) -> np.ndarray:
        """For each entry of x, the step that moves the atoms' inputs by about 1; failing atoms, the constraints'."""
        squares = np.zeros((2, self.size))
        for term in self.terms:
            matrix = term.matrix
            is_of_x = matrix.indices < self.size
            columns = matrix.indices[is_of_x]
            counts = np.maximum(np.bincount(columns, minlength=self.size), 1)
            mean_squares = np.bincount(columns, matrix.data[is_of_x] ** 2, self.size) / counts
            kind = int(term.node.atom == INDICATOR)
            squares[kind] = np.maximum(squares[kind], mean_squares)
        chosen = np.where(squares[0] > 0, squares[0], squares[1])
        return 1 / np.sqrt(np.where((chosen > 0) & np.isfinite(chosen), chosen, 1))


def _is_affine(node: Node) -> bool:
    return node.atom in ("linear", "divide", "nonneg")
