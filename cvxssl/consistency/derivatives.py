"""The one-sided derivatives at 0 of a graph in one variable, by the chain rule.

Numbers stay rational for as long as they can, so that ties and cancellations are exact. Beyond that they are Arb's
balls, which enclose the true number. A comparison of balls is True only if it holds for all of their points.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from flint import arb, fmpq

from cvxssl.arithmetic.rational import ONE, ZERO, Rational, rational
from cvxssl.expressions.graph.graph import Graph
from cvxssl.expressions.graph.node import Node

#: One of flint's ``fmpq`` or ``arb``, for which there are no type stubs.
Number = Any

#: Beyond these exponents, of a power and of a ball's centre, a rational would be needlessly long.
_LARGEST_EXACT_POWER = 64
_LARGEST_EXACT_EXPONENT = 4096


class Undecided(Exception):
    """The derivatives are not known well enough. The message gives the cause."""


class OneSided(NamedTuple):
    """A function of a at a = 0: its value, its derivative from the left, and the derivative's jump.

    The jump is kept in place of the derivative from the right, so that it stays exactly 0 where slopes are balls.
    """

    value: Number
    slope: Number = ZERO
    jump: Number = ZERO


def expansion_at_zero(graph: Graph, root: int) -> OneSided:
    """Of a node with one entry, in a graph whose node 0 is the one variable."""
    entries = {0: [OneSided(ZERO, ONE)]}
    for number in graph.needed_for([root]):
        node = graph.nodes[number]
        inputs = [entry for arg in node.args for entry in entries[arg]]
        entries[number] = _node_entries(node, inputs)
    (found,) = entries[root]
    return found


def _node_entries(node: Node, inputs: list[OneSided]) -> list[OneSided]:
    if node.atom == "linear":
        return [_linear_entry(node, row, inputs) for row in range(node.size)]
    if node.atom == "divide":
        return [_times(1 / rational(divisor), u) for divisor, u in zip(node.parameter.tolist(), inputs, strict=True)]
    if node.atom not in _RULES:
        raise Undecided(f"there is no rule for the derivatives of {node.atom}")
    parameters = []
    if node.parameter is not None:
        parameters.append(rational(float(node.parameter)))
    groups = [inputs[start : start + node.width] for start in range(0, len(inputs), node.width)]
    return [_RULES[node.atom](*parameters, *group) for group in groups]


def _linear_entry(node: Node, row: int, inputs: list[OneSided]) -> OneSided:
    matrix = node.parameter.matrix
    terms = [OneSided(rational(node.parameter.offset[row]))]
    for place in range(matrix.indptr[row], matrix.indptr[row + 1]):
        terms.append(_times(rational(matrix.data[place]), inputs[matrix.indices[place]]))
    return _sum(terms)


def _rational_if_exact(x: Number) -> Number:
    """A ball of radius 0, such as e^0, as a rational."""
    if not isinstance(x, arb) or not x.is_exact() or not x.is_finite():
        return x
    mantissa, exponent = x.man_exp()
    if abs(exponent) > _LARGEST_EXACT_EXPONENT:
        return x
    return mantissa * fmpq(2) ** int(exponent)


def _chained(u: OneSided, value: Number, derivative: Number) -> OneSided:
    """f(u), for an f that has this value and this derivative at u's value."""
    derivative = _rational_if_exact(derivative)
    parts = value, derivative * u.slope, derivative * u.jump
    return OneSided(*map(_rational_if_exact, parts))


def _times(factor: Rational, u: OneSided) -> OneSided:
    return _chained(u, factor * u.value, factor)


def _sum(terms: Sequence[OneSided]) -> OneSided:
    return OneSided(
        value=sum((term.value for term in terms), ZERO),
        slope=sum((term.slope for term in terms), ZERO),
        jump=sum((term.jump for term in terms), ZERO),
    )


def _largest(numbers: Iterable[Number]) -> Number:
    def larger(a: Number, b: Number) -> Number:
        if a >= b:
            return a
        if b >= a:
            return b
        return arb(a).max(arb(b))

    return reduce(larger, numbers)


def _max(*entries: OneSided) -> OneSided:
    """Among entries that tie for the largest value, the least slope holds on the left, the greatest on the right."""
    leaders = [u for u in entries if not any(other.value > u.value for other in entries)]
    if len(leaders) == 1:
        return leaders[0]
    value = leaders[0].value
    if not all(u.value == value for u in leaders):
        raise Undecided("it may have a kink at 0, or just beside it")
    left = -_largest(-u.slope for u in leaders)
    right = _largest(u.slope + u.jump for u in leaders)
    return OneSided(value, left, right - left)


def _abs(u: OneSided) -> OneSided:
    return _max(u, _times(-ONE, u))


def _power(p: Rational, u: OneSided) -> OneSided:
    """u^p, for u > 0."""
    if not u.value > 0:
        raise Undecided("the base of a power may be 0")
    if p.q == 1 and abs(p) <= _LARGEST_EXACT_POWER:
        value = u.value ** int(p)
    else:
        value = _rational_if_exact((arb(u.value).log() * p).exp())
    return _chained(u, value, p * value / u.value)


def _abs_power(p: Rational, u: OneSided) -> OneSided:
    """|u|^p, for p ≥ 1."""
    if p == 1:
        return _abs(u)
    if u.value == 0:
        return OneSided(ZERO)
    return _power(p, _abs(u))


def _huber(limit: Rational, u: OneSided) -> OneSided:
    """c·(2u − c), where c is u clipped to ±limit. Its derivative is 2c."""
    at_most_limit = -_largest([-u.value, -limit])
    clipped = _largest([at_most_limit, -limit])
    return _chained(u, clipped * (2 * u.value - clipped), 2 * clipped)


def _exp(u: OneSided) -> OneSided:
    value = arb(u.value).exp()
    return _chained(u, value, value)


def _log(u: OneSided) -> OneSided:
    if not u.value > 0:
        raise Undecided("the argument of a logarithm may be 0")
    return _chained(u, arb(u.value).log(), 1 / u.value)


def _log_sum_exp(*entries: OneSided) -> OneSided:
    """ln Σ e^u."""
    return _log(_sum([_exp(u) for u in entries]))


def _logistic(u: OneSided) -> OneSided:
    """ln(1 + e^u)."""
    return _log_sum_exp(OneSided(ZERO), u)


def _norm(p: Rational, *entries: OneSided) -> OneSided:
    """(Σ |u|^p)^(1/p), for p > 1. Where all entries are 0, it rises to each side by the norm of their slopes there."""
    if not all(u.value == 0 for u in entries):
        return _power(1 / p, _sum([_abs_power(p, u) for u in entries]))
    left = -_norm_of_numbers(p, [u.slope for u in entries])
    right = _norm_of_numbers(p, [u.slope + u.jump for u in entries])
    return OneSided(ZERO, left, right - left)


def _norm_of_numbers(p: Rational, numbers: list[Number]) -> Number:
    if all(number == 0 for number in numbers):
        return ZERO
    return _norm(p, *map(OneSided, numbers)).value


#: Each takes the node's parameter, if it has one, and then the entries of one group.
_RULES: dict[str, Callable[..., OneSided]] = {
    "abs_power": _abs_power,
    "exp": _exp,
    "huber": _huber,
    "log": _log,
    "log_sum_exp": _log_sum_exp,
    "logistic": _logistic,
    "max": _max,
    "norm": _norm,
    "power": _power,
}
