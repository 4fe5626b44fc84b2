"""The rules of disciplined convex programming, entry by entry."""

from typing import NamedTuple

import numpy as np

from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.node import Linear, Node


class DCPAttributes(NamedTuple):
    """What the rules prove of each entry of a node, wherever the atoms below it are inside their domains.

    ``linear`` says that it is an affine function with rational coefficients, and ``constant`` that no variable enters.
    """

    nonneg: np.ndarray
    nonpos: np.ndarray
    convex: np.ndarray
    concave: np.ndarray
    linear: np.ndarray
    constant: np.ndarray

    @classmethod
    def of_variables(cls, size: int) -> "DCPAttributes":
        no = np.zeros(size, dtype=bool)
        return cls(nonneg=no, nonpos=no, convex=~no, concave=~no, linear=~no, constant=no)

    @classmethod
    def joined(cls, parts: list["DCPAttributes"]) -> "DCPAttributes":
        if len(parts) == 1:
            return parts[0]
        return cls(*np.hstack([np.zeros((len(cls._fields), 0), dtype=bool), *parts]))

    @property
    def affine(self) -> np.ndarray:
        return self.convex & self.concave


def attributes_of(node: Node, given: DCPAttributes) -> DCPAttributes:
    """From those of its input."""
    if node.atom == "linear":
        return _of_linear(node.parameter, given)
    atom = ATOMS[node.atom]
    groups = DCPAttributes(*(part.reshape(-1, node.width) for part in given))
    rising, falling = atom.monotone(groups.nonneg, groups.nonpos, node.parameter)
    curvature = atom.curvature(node.parameter)
    nonneg, nonpos = atom.sign(groups.nonneg, groups.nonpos)
    keeps_convex = groups.affine | (rising & groups.convex) | (falling & groups.concave)
    keeps_concave = groups.affine | (rising & groups.concave) | (falling & groups.convex)
    constant = np.asarray(groups.constant.all(1))
    return DCPAttributes(
        nonneg=np.broadcast_to(nonneg, node.size),
        nonpos=np.broadcast_to(nonpos, node.size),
        convex=constant | (keeps_convex.all(1) & (curvature >= 0)),
        concave=constant | (keeps_concave.all(1) & (curvature <= 0)),
        linear=np.asarray(groups.linear.all(1) & (curvature == 0)),
        constant=constant,
    )


def _of_linear(linear: Linear, given: DCPAttributes) -> DCPAttributes:
    """A sum has an attribute if all of its terms have. A negative coefficient swaps the signs and the curvatures."""
    matrix = linear.matrix
    is_positive = matrix.data > 0

    def holds(if_positive: np.ndarray, if_negative: np.ndarray) -> np.ndarray:
        if if_positive.all() and if_negative.all():
            return np.ones(matrix.shape[0], dtype=bool)
        if not if_positive.any() and not if_negative.any():
            return matrix.indptr[1:] == matrix.indptr[:-1]
        by_term = np.where(is_positive, if_positive[matrix.indices], if_negative[matrix.indices])
        by_row = np.ones(matrix.shape[0], dtype=bool)
        by_row[linear.rows[~by_term]] = False
        return by_row

    return DCPAttributes(
        nonneg=holds(given.nonneg, given.nonpos) & (linear.offset >= 0),
        nonpos=holds(given.nonpos, given.nonneg) & (linear.offset <= 0),
        convex=holds(given.convex, given.concave),
        concave=holds(given.concave, given.convex),
        linear=holds(given.linear, given.linear),
        constant=holds(given.constant, given.constant),
    )
