"""Proofs that the matrix S of a quad_form is positive semidefinite."""

from typing import Any

from .. import limits
from ..arithmetic import Vector, at_most, products
from ..limits import require, spend, spend_on_products
from ..reading import index, items, matrix
from .graph import Graph
from .matrices import Matrix, over_one_denominator


def is_dominant(entries: list[Vector], factor: Any) -> bool:
    """Whether S − LL' is diagonally dominant with a diagonal ≥ 0, and so semidefinite, as LL' is."""
    width = len(entries)
    columns = len(items(items(factor, width, "a factor")[0], None, "a row of a factor"))
    rows, d = over_one_denominator(matrix(factor, width, columns, "a factor", limits.MAX_SETTING_BITS))
    spend_on_products(1, d.bit_length(), d.bit_length())
    square = d * d
    for i, row in enumerate(entries):
        rest = [a - b for a, b in zip(row, products([rows[i]], rows, square)[0], strict=True)]
        if not at_most([abs(x) for j, x in enumerate(rest) if j != i], [rest[i]]):
            return False
    return True


def eliminates(form: Matrix) -> bool:
    """Bareiss's elimination: no pivot is negative, and a pivot of 0 has a row of zeros."""
    most = limits.MAX_ELIMINATION
    require(form.width <= most, f"a matrix to be eliminated is wider than the limit of {most}")
    rows, previous = form.numerators, 1
    while rows:
        (pivot, *top), *rows = rows
        if pivot < 0 or (pivot == 0 and any(top)):
            return False
        if pivot == 0:
            rows = [row[1:] for row in rows]
            continue
        bits = max(x.bit_length() for row in [[pivot, *top], *rows] for x in row)
        spend(len(rows) ** 2 * (bits / 30 + 6) ** 2)
        rows = [[(pivot * x - row[0] * y) // previous for x, y in zip(row[1:], top, strict=True)] for row in rows]
        previous = pivot
    return True


def check_factors(graph: Graph, value: Any) -> None:
    """Mark the listed forms as semidefinite."""
    for pair in items([] if value is None else value, None, "factors"):
        k, factor = items(pair, 2, "an entry of factors")
        node = graph.nodes[index(k, len(graph.nodes), "the node of a factor")]
        require(node.name == "quad_form", "the node of a factor is not a quad_form")
        for form in node.parameters[:1]:  # All groups share it.
            require(not form.is_semidefinite, "a node has two factors")
            proved = eliminates(form.matrix) if factor is None else is_dominant(form.entries, factor)
            require(proved, f"the matrix of node {k} is not proved positive semidefinite")
            form.is_semidefinite = True
