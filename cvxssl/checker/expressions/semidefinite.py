"""Proofs that the matrix S of a quad_form, less a shift of its diagonal, is positive semidefinite."""

from typing import Any

from .. import limits
from ..arithmetic import ZERO, Vector, at_most, most_bits, products
from ..limits import DIGIT_BITS, require, spend, spend_on_products
from ..reading import index, items, matrix, number
from .atoms.reductions import QuadForm
from .dcp import CONVEX
from .graph import Graph
from .matrices import Matrix, over_one_denominator


def check_factors(graph: Graph, value: Any) -> None:
    """Give each listed form its shift. Each has a factor L of S − shift·I, or null to ask for elimination."""
    if value is None:
        return
    for listed in items(value, None, "factors"):
        require(type(listed) is list and len(listed) in (2, 3), "an entry of factors is not a list of length 2 or 3")
        k, factor = listed[:2]
        shift = ZERO
        if len(listed) == 3:
            shift = number(listed[2], "a shift", limits.MAX_SETTING_BITS)
        node = graph.nodes[index(k, len(graph.nodes), "the node of a factor")]
        require(node.name == "quad_form", "the node of a factor is not a quad_form")
        if not node.atoms:
            continue
        form = node.atoms[0]  # All groups share it.
        assert isinstance(form, QuadForm)
        require(form.shift is None, "a node has two factors")
        shifted = [[*row[:i], row[i] - shift, *row[i + 1 :]] for i, row in enumerate(form.entries)]
        if factor is None:
            is_semidefinite = eliminates(Matrix.dense(shifted, node.width))
        else:
            is_semidefinite = is_dominant(shifted, factor)
        require(is_semidefinite, f"the matrix of node {k} is not proved positive semidefinite")
        form.shift = shift
        if shift >= ZERO:
            form.curvature = CONVEX


def is_dominant(entries: list[Vector], factor: Any) -> bool:
    """Whether S − L·Lᵀ is diagonally dominant with a diagonal ≥ 0, and so semidefinite, as L·Lᵀ is."""
    width = len(entries)
    first_row = items(factor, width, "a factor")[0]
    rank = len(items(first_row, None, "a row of a factor"))
    numerators, denominator = over_one_denominator(matrix(factor, width, rank, "a factor", limits.MAX_SETTING_BITS))
    spend_on_products(1, denominator.bit_length(), denominator.bit_length())
    squared_denominator = denominator * denominator
    for i, row in enumerate(entries):
        (product,) = products([numerators[i]], numerators, squared_denominator)
        rest = [a - b for a, b in zip(row, product, strict=True)]
        off_diagonal = [abs(x) for j, x in enumerate(rest) if j != i]
        if not at_most(off_diagonal, [rest[i]]):
            return False
    return True


def eliminates(form: Matrix) -> bool:
    """Bareiss's elimination, whose divisions are exact: no pivot is negative, and a pivot of 0 has a row of zeros."""
    most = limits.MAX_ELIMINATION
    require(form.width <= most, f"a matrix to be eliminated is wider than the limit of {most}")
    rows = form.numerators
    previous_pivot = 1
    while rows:
        pivot, *top = rows[0]
        if pivot < 0 or (pivot == 0 and any(top)):
            return False
        if pivot == 0:
            rows = [row[1:] for row in rows[1:]]
            continue
        spend((len(rows) - 1) ** 2 * (most_bits(rows) / DIGIT_BITS + 6) ** 2)
        reduced = []
        for first, *rest in rows[1:]:
            reduced.append([(pivot * x - first * y) // previous_pivot for x, y in zip(rest, top, strict=True)])
        rows = reduced
        previous_pivot = pivot
    return True
