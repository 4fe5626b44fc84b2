"""Check a cvxssl certificate: ``python checker.py FILE``, or ``cvxssl.verify(path)``.

This file is all that has to be trusted. It needs only the standard library, shares no code with the solvers, and
starts from the data. docs/certificates.md gives the format and the notation.

All arithmetic is on fractions. A function that takes ``up`` returns an upper bound if it is true and a lower bound if
not; for piecewise linear-quadratic losses both are the exact value.
"""

from __future__ import annotations

import hashlib
import json
import math
import re
import struct
import sys
import threading
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import lru_cache, reduce
from itertools import chain, combinations, pairwise
from operator import mul
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

MAX_BYTES = 256 * 2**20
MAX_ROWS = 100_000
MAX_CELLS = 2_000_000  # rows × features, rows × terms and rows × options
MAX_CLASSES = 32
MAX_KNOTS = 1_000
MAX_EXACT_WEIGHTS = 256
MAX_EXACT_ROWS = 20_000
MAX_EXACT_CELLS = 1_000_000  # rows × weights
MAX_BOX_WEIGHTS = 512
MAX_ENTRIES = 8_000_000  # of G; of the moves, as rows × terms; of the brackets in the file
MAX_BITS = 2**19  # of a numerator or denominator; results may be four times as long
MAX_SETTING_BITS = 4_096  # the same in a loss, a penalty or a cost matrix, whose numbers enter every row
MAX_TABLE_BITS = 2**33  # of a table of scores or other results
MAX_EXPONENT = 10_000
# Work on long numbers and matrices is counted in steps of a few nanoseconds. A longer file may take more of them.
BASE_STEPS, STEPS_PER_BYTE, MAX_STEPS = 2 * 10**9, 4_000, 10**11


class Invalid(Exception):
    """The certificate does not prove its claim."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Invalid(reason)


# Arithmetic

_budget = threading.local()


def spend(steps: float) -> None:
    _budget.steps = getattr(_budget, "steps", MAX_STEPS) - steps
    require(_budget.steps >= 0, "the proof takes more work than the limit for a file of this size")


def spend_on_products(count: int, bits: int, other_bits: int) -> None:
    require(bits + other_bits <= 4 * MAX_BITS, "a result is longer than the limit")
    spend(count * (max(bits, other_bits) / 30 + 6) * (min(bits, other_bits) / 30 + 1) ** 0.585)


def times(a: int, b: int) -> int:
    if a.bit_length() + b.bit_length() > 2048:
        spend_on_products(1, a.bit_length(), b.bit_length())
    return a * b


@lru_cache(maxsize=256)
def cancel(a: int, b: int) -> tuple[int, int]:
    """Divide both by their greatest common divisor."""
    divisor = math.gcd(a, b)
    size = max(a.bit_length(), b.bit_length())
    if size > 2048:
        spend(size * (min(a.bit_length(), b.bit_length()) - divisor.bit_length() + 64) / 2000)
        spend((size - divisor.bit_length()) * divisor.bit_length() / 2000)
    return a // divisor, b // divisor


# The same few long denominators meet in every row.
cached_times = lru_cache(maxsize=256)(times)


class Q:
    """The fraction n/d, with d > 0. Unlike ``Fraction`` it is not kept in lowest terms, which costs a long gcd."""

    __slots__ = ("d", "n")

    def __init__(self, n: int, d: int = 1) -> None:
        self.n, self.d = n, d

    def __add__(self, other: Q) -> Q:
        if not (self.n and other.n):
            return self if self.n else other
        if self.d == other.d:
            return Q(self.n + other.n, self.d)
        mine, theirs = cancel(self.d, other.d)
        return Q(times(self.n, theirs) + times(other.n, mine), cached_times(self.d, theirs))

    def __mul__(self, other: Q) -> Q:
        return Q(times(self.n, other.n), cached_times(self.d, other.d)) if self.n and other.n else ZERO

    def __truediv__(self, other: Q) -> Q:
        require(other.n > 0, "a divisor is not positive")
        return self * Q(other.d, other.n)

    def __neg__(self) -> Q:
        return Q(-self.n, self.d)

    def __sub__(self, other: Q) -> Q:
        return self + Q(-other.n, other.d)

    def __abs__(self) -> Q:
        return Q(abs(self.n), self.d)

    def __bool__(self) -> bool:
        return self.n != 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Q) and not self - other

    def __lt__(self, other: Q) -> bool:
        return (self - other).n < 0

    def __le__(self, other: Q) -> bool:
        return (self - other).n <= 0

    def rounded(self, up: bool) -> Q:
        """A bound with a power of two for its denominator, good to 140 bits."""
        if self.d.bit_count() == 1:
            return self
        shift = max(0, 140 + self.d.bit_length() - self.n.bit_length())
        if self.d.bit_length() > 2048:
            spend(self.d.bit_length() * (self.n.bit_length() + shift - self.d.bit_length()) / 2000)
        return Q(-((-self.n << shift) // self.d) if up else (self.n << shift) // self.d, 1 << shift)


ZERO, HALF, ONE, TWO, TINY = Q(0), Q(1, 2), Q(1), Q(2), Q(1, 2**66)
FITTED = Q(1, 10**5)  # Weights count as a fit if they miss the least R by at most this part of 1 + |R|.
Vector = list[Q]
Span = tuple[Q, Q]  # an interval, so that span[up] is its lower or upper end


def total(values: Iterable[Q]) -> Q:
    return sum(values, ZERO)


def dot(a: Iterable[Q], b: Iterable[Q]) -> Q:
    return total(x * y for x, y in zip(a, b, strict=True))


def at_most(left: Vector, right: Vector) -> bool:
    """Whether Σ left ≤ Σ right. Unrelated denominators are only brought together if rounding cannot decide it."""
    terms = right + [-x for x in left]
    if total(x.rounded(False) for x in terms) >= ZERO:
        return True
    return total(x.rounded(True) for x in terms) >= ZERO and total(terms) >= ZERO


def integers(matrix: Sequence[Vector]) -> tuple[list[list[int]], int]:
    """The numerators over one common denominator, and that denominator."""
    denominators = {x.d for row in matrix for x in row}
    common = reduce(lambda a, b: times(a, cancel(a, b)[1]), denominators, 1)
    require(sum(map(len, matrix)) * common.bit_length() <= MAX_TABLE_BITS, "a table is larger than the limit")
    factors = {d: cancel(common, d)[0] for d in denominators}
    return [[times(x.n, factors[x.d]) for x in row] for row in matrix], common


def products(a: Sequence[Sequence[int]], b: Sequence[Sequence[int]], denominator: int) -> list[Vector]:
    """A·Bᵀ / denominator."""
    bits = [max(map(int.bit_length, chain.from_iterable(matrix)), default=0) for matrix in (a, b)]
    require(len(a) * len(b) * sum(bits) <= MAX_TABLE_BITS, "a table is larger than the limit")
    spend_on_products(len(a) * sum(map(len, b)), *bits)
    return [[Q(sum(map(mul, x, y)), denominator) for y in b] for x in a]


def times_transpose(a: Sequence[Vector], b: Sequence[Vector]) -> list[Vector]:
    (left, d), (right, e) = integers(a), integers(b)
    return products(left, right, times(d, e))


CONTEXTS = [Context(40, way, MIN_EMIN, MAX_EMAX, traps=[]) for way in (ROUND_FLOOR, ROUND_CEILING)]


def decimal(x: Q, up: bool) -> Decimal:
    x = x.rounded(up)
    spend((x.n.bit_length() ** 2 + x.d.bit_length() ** 2) / 2000)
    return CONTEXTS[up].divide(x.n, x.d)


@lru_cache(maxsize=256)
def increasing(function: Callable[[Context, Decimal], Decimal], x: Decimal, up: bool) -> Q:
    """Decimal's exp and ln round to the nearest number, so its neighbours are bounds."""
    nearest = function(CONTEXTS[up], x)
    bound = CONTEXTS[up].next_plus(nearest) if up else CONTEXTS[up].next_minus(nearest)
    return Q(*bound.as_integer_ratio()).rounded(up)


def exp(x: Q, up: bool) -> Q:
    if abs(x) < TINY:
        return ONE + x + x * x if up else ONE + x
    limit = Q(MAX_EXPONENT)
    if x < -limit:
        return exp(-limit, up) if up else ZERO
    require(x <= limit or not up, "an exponent is larger than the limit")
    return increasing(Context.exp, decimal(min(x, limit), up), up)


def ln(x: Q, up: bool) -> Q:
    require(x > ZERO, "a logarithm is not finite")
    step = x - ONE
    if abs(step) < TINY:
        step = step.rounded(up)
        return step if up else step - step * step
    return increasing(Context.ln, decimal(x, up), up)


def x_ln_x(x: Q, up: bool) -> Q:
    require(x >= ZERO, "a slope is outside the domain of the conjugate")
    return x * ln(x, up) if x else ZERO


def sigmoid(z: Q, up: bool) -> Q:
    if z > ZERO:
        return ONE - sigmoid(-z, not up)
    odds = exp(z, up)
    return (odds / (ONE + odds)).rounded(up)


# Atoms


class Smooth(NamedTuple):
    """A convex function of one number."""

    value: Callable[[Q, bool], Q]
    slope: Callable[[Q, bool], Q]  # above the right derivative, or below the left one
    curvature: Callable[[Q, Q], Q]  # below the second derivative between two points
    conjugate: Callable[[Q], Q]  # from above
    never_rises: bool


class Piecewise:
    """a·z² + b·z + c between the knots, with the attributes of ``Smooth``."""

    def __init__(self, knots: Vector, pieces: list[Vector]) -> None:
        self.knots, self.pieces = knots, pieces
        self.left = [self.slope_on(i, z) for i, z in enumerate(knots)]
        self.right = [self.slope_on(i + 1, z) for i, z in enumerate(knots)]
        (first_a, first_b, _), (last_a, last_b, _) = pieces[0], pieces[-1]
        require(all(a < b for a, b in pairwise(knots)), "the knots do not ascend")
        require(all(self.value_on(i, z) == self.value_on(i + 1, z) for i, z in enumerate(knots)), "the loss jumps")
        require(all(a >= ZERO for a, _, _ in pieces), "a piece of the loss is concave")
        require(all(a <= b for a, b in zip(self.left, self.right, strict=True)), "a kink of the loss is concave")
        require((first_a or first_b <= ZERO) and (last_a or last_b >= ZERO), "the loss is not bounded below")
        self.never_rises = not last_a and not last_b

    def value_on(self, piece: int, z: Q) -> Q:
        a, b, c = self.pieces[piece]
        return (a * z + b) * z + c

    def slope_on(self, piece: int, z: Q) -> Q:
        a, b, _ = self.pieces[piece]
        return TWO * a * z + b

    def value(self, z: Q, up: bool) -> Q:
        return self.value_on(bisect_left(self.knots, z), z)

    def slope(self, z: Q, up: bool) -> Q:
        return self.slope_on((bisect_right if up else bisect_left)(self.knots, z), z)

    def curvature(self, low: Q, high: Q) -> Q:
        crossed = self.pieces[bisect_right(self.knots, low) : bisect_left(self.knots, high) + 1]
        spend(200 * len(crossed))
        return TWO * min((a for a, _, _ in crossed), default=ZERO)

    def conjugate(self, u: Q) -> Q:
        i = bisect_left(self.right, u)
        if i < len(self.knots) and self.left[i] <= u:
            return u * self.knots[i] - self.value_on(i, self.knots[i])
        a, b, c = self.pieces[i]
        require(a or u == b, "a slope is outside the domain of the conjugate")
        return (u - b) * (u - b) / (Q(4) * a) - c if a else -c


def piecewise(knots: list[int], *pieces: tuple[int, int, int]) -> Piecewise:
    return Piecewise([Q(z) for z in knots], [[Q(x) for x in piece] for piece in pieces])


def gap_odds(z: Q, up: bool) -> Q:
    """1 / (e^z − 1)."""
    require(z > ZERO, "the thresholds of a cumulative link do not strictly ascend")
    small = exp(-z, up)
    return (small / (ONE - small)).rounded(up)


Atom = Smooth | Piecewise
LOSSES: dict[str, Atom] = {
    "quadratic": piecewise([], (1, -2, 1)),
    "absolute": piecewise([1], (0, -1, 1), (0, 1, -1)),
    "huber": piecewise([0, 2], (0, -2, 1), (1, -2, 1), (0, 2, -3)),
    "hinge": piecewise([1], (0, -1, 1), (0, 0, 0)),
    "squared_hinge": piecewise([1], (1, -2, 1), (0, 0, 0)),
    "logistic": Smooth(
        value=lambda z, up: max(-z, ZERO) + ln(ONE + exp(-abs(z), up), up),
        slope=lambda z, up: -sigmoid(-z, not up),
        curvature=lambda low, high: min(sigmoid(z, False) * sigmoid(-z, False) for z in (low, high)),
        conjugate=lambda u: x_ln_x(-u, True) + x_ln_x(ONE + u, True),
        never_rises=True,
    ),
    "exponential": Smooth(
        value=lambda z, up: exp(-z, up),
        slope=lambda z, up: -exp(-z, not up),
        curvature=lambda low, high: exp(-high, False),
        conjugate=lambda u: x_ln_x(-u, True) + u,
        never_rises=True,
    ),
}
GAP = Smooth(  # −ln(1 − e^−z)
    value=lambda z, up: ln(ONE + gap_odds(z, up), up),
    slope=lambda z, up: -gap_odds(z, not up),
    curvature=lambda low, high: gap_odds(high, False) * (ONE + gap_odds(high, False)),
    conjugate=lambda u: x_ln_x(-u, True) - x_ln_x(ONE - u, False),
    never_rises=True,
)


def value_over(atom: Atom, span: Span, up: bool) -> Q:
    low, high = span
    if low is high:
        return atom.value(low, up)
    if up:
        return max(atom.value(low, up), atom.value(high, up))
    if atom.slope(high, True) <= ZERO:
        return atom.value(high, up)
    return atom.value(low, up) + min(atom.slope(low, False), ZERO) * (high - low)


def slope_times(atom: Atom, span: Span, factor: Q, up: bool) -> Q:
    """A bound on factor × any subgradient in the span. At a point, the upper one is the derivative along factor."""
    end = up == (factor > ZERO)
    return factor * atom.slope(span[end], end) if factor else ZERO


# Surrogates

NOTHING = -1  # A row's outputs are its scores, the thresholds, and last a zero.


class Term(NamedTuple):
    """atom(outputs[plus] − outputs[minus] + constant); the atom ``None`` is the problem's loss."""

    plus: int = NOTHING
    minus: int = NOTHING
    constant: int = 0
    atom: Atom | None = None


Options = list[list[tuple[Term, Q]]]


def add(terms: Iterable[Term]) -> Options:
    return [[(term, ONE) for term in terms]]


def others(k: int, n: int) -> list[int]:
    return [j for j in range(n) if j != k]


def duel(k: int, j: int, n: int) -> Term:
    a, b = sorted((k, j))
    score = a * (2 * n - a - 1) // 2 + b - a - 1
    return Term(plus=score) if k < j else Term(minus=score)


def side(k: int, j: int, atom: Atom | None = None) -> Term:
    return Term(0, 1 + j, atom=atom) if j < k else Term(1 + j, 0, atom=atom)


def neighbours(k: int, n: int, atom: Atom | None = None) -> list[Term]:
    return [side(k, j, atom) for j in (k - 1, k) if 0 <= j < n - 1]


def cumulative(k: int, n: int) -> Options:
    return add(neighbours(k, n, LOSSES["logistic"]) + ([Term(1 + k, k, atom=GAP)] if 0 < k < n - 1 else []))


class Costs:
    """The options of one row, as functions of the spans z of its terms' arguments."""

    def __init__(self, by_label: list[Options], loss: Atom) -> None:
        index: dict[Term, int] = {}
        self.options = [
            [(index.setdefault(term, len(index)), weight) for term, weight in option if weight]
            for option in chain.from_iterable(by_label)
        ]
        self.label_of = [k for k, options in enumerate(by_label) for _ in options]
        self.of_label = [[o for o, label in enumerate(self.label_of) if label == k] for k in range(len(by_label))]
        self.terms = list(index)
        self.atoms = [term.atom or loss for term in index]
        self.is_piecewise = all(isinstance(atom, Piecewise) for atom in self.atoms)

    def masses(self, shares: Vector) -> Vector:
        masses = [ZERO] * len(self.terms)
        for share, option in zip(shares, self.options, strict=True):
            for t, weight in option if share else ():
                masses[t] += share * weight
        return masses

    def combine(self, options: list[int], of_term: Callable[[int], Q]) -> dict[int, Q]:
        terms = {t: of_term(t) for t in {t for o in options for t, _ in self.options[o]}}
        return {o: total(weight * terms[t] for t, weight in self.options[o]) for o in options}

    def values(self, z: list[Span], options: list[int], up: bool) -> dict[int, Q]:
        return self.combine(options, lambda t: value_over(self.atoms[t], z[t], up))

    def rates(self, z: list[Span], options: list[int], change: Vector) -> dict[int, Q]:
        """Upper bounds on the options' derivatives along a change of the arguments."""
        return self.combine(options, lambda t: slope_times(self.atoms[t], z[t], change[t], True))

    def slopes(self, z: list[Span], shares: Vector, up: bool) -> Vector:
        """Bounds on the derivatives of Σ share·option by each argument."""
        return [slope_times(*term, up) for term in zip(self.atoms, z, self.masses(shares), strict=True)]

    def curvatures(self, z: list[Span], option: int) -> Iterator[tuple[Term, Q]]:
        for t, weight in self.options[option]:
            yield self.terms[t], weight * self.atoms[t].curvature(*z[t])

    def conjugates(self, shares: Vector, weight: Q, slopes: Vector) -> Iterator[Q]:
        """Numbers whose sum is at least Σ y·∇z·w − weight·Σ share·option, for all w."""
        for term, atom, share, y in zip(self.terms, self.atoms, self.masses(shares), slopes, strict=True):
            if mass := weight * share:
                value = mass * atom.conjugate(y / mass) - y * Q(term.constant)
                yield Q(*cancel(value.n, value.d)) if value.d.bit_length() < 2048 else value
            else:
                require(not y, "a term with no mass has a slope")

    def ignores(self, change: Vector) -> bool:
        return not any(change)

    def largest(self, z: list[Span], label: int) -> list[int]:
        """The options of a label that can be its largest."""
        options = self.of_label[label]
        if len(options) == 1:
            return options
        floor = max(self.values(z, options, False).values())
        return [o for o, value in self.values(z, options, True).items() if value >= floor]


class Softmax(Costs):
    """Option k is logsumexp(z) − z_k."""

    def __init__(self, by_label: list[Options], loss: Atom) -> None:
        super().__init__(by_label, loss)
        self.is_piecewise = False

    def probabilities(self, z: list[Span], up: bool) -> Vector:
        top = max(high for _, high in z)
        own, rival = ([exp(span[end] - top, end) for span in z] for end in (up, not up))
        rivals = total(rival)
        return [(a / (a + rivals - b)).rounded(up) for a, b in zip(own, rival, strict=True)]

    def values(self, z: list[Span], options: list[int], up: bool) -> dict[int, Q]:
        top = max(span[up] for span in z)
        logsumexp = top + ln(total(exp(span[up] - top, up) for span in z), up)
        return {k: logsumexp - z[k][not up] for k in options}

    def rates(self, z: list[Span], options: list[int], change: Vector) -> dict[int, Q]:
        low, high = self.probabilities(z, False), self.probabilities(z, True)
        rate, spare = dot(low, change), ONE - total(low)
        for t in sorted(range(len(z)), key=change.__getitem__, reverse=True):
            extra = min(spare, high[t] - low[t])
            rate, spare = rate + extra * change[t], spare - extra
        return {k: rate - change[k] for k in options}

    def slopes(self, z: list[Span], shares: Vector, up: bool) -> Vector:
        mass = total(shares)  # never negative, and 0 for a move
        probabilities = self.probabilities(z, up) if mass else shares
        return [mass * p - share for p, share in zip(probabilities, shares, strict=True)]

    def curvatures(self, z: list[Span], option: int) -> Iterator[tuple[Term, Q]]:
        for (a, p), (b, q) in combinations(enumerate(self.probabilities(z, False)), 2):
            yield Term(a, b), p * q

    def conjugates(self, shares: Vector, weight: Q, slopes: Vector) -> Iterator[Q]:
        require(weight or not any(slopes), "a term with no mass has a slope")
        require(not total(slopes), "the slopes of a multinomial row do not sum to 0")
        for share, y in zip(shares, slopes, strict=True) if weight else ():
            yield weight * x_ln_x(share + y / weight, True)

    def ignores(self, change: Vector) -> bool:
        return all(x == change[0] for x in change)


class Surrogate(NamedTuple):
    scores: Callable[[int], int]  # for n classes
    options: Callable[[int, int], Options]  # of label k among n
    ordered: bool = False  # has n − 1 thresholds
    centred: bool = False  # the scores sum to 0
    takes_loss: bool = True
    costs: type[Costs] = Costs


SURROGATES = {
    "binary": Surrogate(lambda n: 1, lambda k, n: add([Term(plus=0) if k else Term(minus=0)])),
    "one_vs_rest": Surrogate(lambda n: n, lambda k, n: add(Term(j) if j == k else Term(minus=j) for j in range(n))),
    "one_vs_one": Surrogate(lambda n: n * (n - 1) // 2, lambda k, n: add(duel(k, j, n) for j in others(k, n))),
    "weston_watkins": Surrogate(lambda n: n, lambda k, n: add(Term(k, j) for j in others(k, n))),
    "crammer_singer": Surrogate(lambda n: n, lambda k, n: [[(Term(k, j), ONE)] for j in others(k, n)]),
    "lee_lin_wahba": Surrogate(lambda n: n, lambda k, n: add(Term(minus=j) for j in others(k, n)), centred=True),
    "all_threshold": Surrogate(lambda n: 1, lambda k, n: add(side(k, j) for j in range(n - 1)), ordered=True),
    "immediate_threshold": Surrogate(lambda n: 1, lambda k, n: add(neighbours(k, n)), ordered=True),
    "cumulative_link": Surrogate(lambda n: 1, cumulative, ordered=True, takes_loss=False),
    "least_absolute_error": Surrogate(
        lambda n: 1, lambda k, n: add([Term(0, constant=-k, atom=LOSSES["absolute"])]), takes_loss=False
    ),
    "multinomial": Surrogate(lambda n: n, lambda k, n: add([Term(k)]), takes_loss=False, costs=Softmax),
}


# Reading


def quote(text: str) -> str:
    """Text from the file, in a form that cannot pass for a line of the report."""
    return ascii(text[:60]) + ("..." if len(text) > 60 else "")


def show(x: Q) -> str:
    n, d = cancel(x.n, x.d)
    if d == 1 and abs(n) < 10**16:
        return str(n)
    if x == Q(*(nearest := n / d if abs(n) < d << 1023 else 0.0).as_integer_ratio()):
        return repr(nearest)
    if max(abs(n), d) < 10**40:
        return f"{n}/{d}"
    return f"a fraction between {decimal(x, False)} and {decimal(x, True)}"


def as_float(x: Q, up: bool) -> float:
    """The nearest float on that side."""
    largest = Q(*sys.float_info.max.as_integer_ratio())
    near = max(-largest, min(x, largest))
    result = near.n / near.d
    rounded = Q(*result.as_integer_ratio())
    return result if (x <= rounded if up else rounded <= x) else math.nextafter(result, math.inf if up else -math.inf)


def fields(value: Any, keys: str, name: str) -> list[Any]:
    require(type(value) is dict, f"{name} is missing or not an object")
    for key in sorted(value.keys() ^ set(keys.split())):
        raise Invalid(f"{name} {'has the unknown' if key in value else 'lacks the'} key {quote(key)}")
    return [value[key] for key in keys.split()]


def kind_of(value: Any, kinds: Iterable[str], name: str) -> str:
    require(type(value) is dict and value.get("kind") in list(kinds), f"{name} is missing or of an unknown kind")
    return value["kind"]


def items(value: Any, length: int | None, name: str) -> list[Any]:
    if type(value) is not list or length not in (None, len(value)):
        raise Invalid(f"{name} is not a list" + ("" if length is None else f" of length {length}"))
    return value


def index(value: Any, size: int, name: str) -> int:
    if type(value) is not int or not 0 <= value < size:
        raise Invalid(f"{name} is not an integer from 0 to {size - 1}")
    return value


def indices(value: Any, length: int | None, size: int, name: str) -> list[int]:
    return [index(x, size, f"an entry of {name}") for x in items(value, length, name)]


def double(value: Any, name: str) -> float:
    if type(value) not in (int, float) or not abs(value) <= sys.float_info.max:
        raise Invalid(f"{name} holds something that is not a finite number")
    return float(value) + 0.0  # −0 becomes 0


def number(value: Any, name: str, bits: int = MAX_BITS) -> Q:
    if type(value) is not str:
        return Q(*double(value, name).as_integer_ratio())
    if not (match := re.fullmatch("(-?0x[0-9a-fA-F]+)/(0x[0-9a-fA-F]+)", value)):
        raise Invalid(f"{name} holds a string that is not a hexadecimal fraction")
    n, d = (int(part, 16) for part in match.groups())
    require(max(n.bit_length(), d.bit_length()) <= bits, f"{name} holds a number longer than the limit")
    require(d, f"{name} holds a fraction with the denominator 0")
    return Q(n, d)


def vector(value: Any, length: int | None, name: str, bits: int = MAX_BITS) -> Vector:
    return [number(x, name, bits) for x in items(value, length, name)]


def matrix(value: Any, height: int, width: int, name: str, bits: int = MAX_BITS) -> list[Vector]:
    return [vector(row, width, f"a row of {name}", bits) for row in items(value, height, name)]


def nonnegative(values: Vector, name: str) -> Vector:
    require(all(x.n >= 0 for x in values), f"{name} is negative")
    return values


def read_loss(value: Any) -> Atom:
    if type(value) is str:
        require(value in LOSSES, f"the loss {quote(value)} is unknown")
        return LOSSES[value]
    knots, pieces = fields(value, "knots coefficients", "the loss")
    require(len(items(knots, None, "knots")) <= MAX_KNOTS, "the loss has more knots than the limit")
    pieces = matrix(pieces, len(knots) + 1, 3, "coefficients", MAX_SETTING_BITS)
    return Piecewise(vector(knots, None, "knots", MAX_SETTING_BITS), pieces)


def read_surrogate(value: Any, n_classes: int) -> Surrogate:
    if type(value) is str:
        require(value in SURROGATES, f"the surrogate {quote(value)} is unknown")
        require(value != "binary" or n_classes == 2, "the binary surrogate needs two classes")
        return SURROGATES[value]
    costs = matrix(fields(value, "costs", "the surrogate")[0], n_classes, n_classes, "costs", MAX_SETTING_BITS)
    steps = [[abs(b - a) for a, b in pairwise(row)] for row in costs]
    require(max(chain(*steps)) <= number(sys.float_info.max, "costs"), "two costs differ by more than any double")
    weights = [[number(x.n / x.d, "costs") for x in row] for row in steps]
    return Surrogate(lambda n: 1, lambda k, n: [[(side(k, j), x) for j, x in enumerate(weights[k])]], ordered=True)


# Knowledge. Each reader returns a statement's words and its rows of Gq ≤ h.

Inequality = tuple[list[int], Vector, Q]  # columns, values and bound
Statement = tuple[str, list[Inequality]]


def uniform(columns: list[int], value: Q, bound: Q) -> Inequality:
    return columns, [value] * len(columns), bound


def read_count(value: Any, size: int, names: list[str]) -> Statement:
    _, k, low, high, rows, confidence = fields(value, "kind label low high rows confidence", "a count")
    k, low, high = index(k, len(names), "a count's label"), number(low, "a count"), number(high, "a count")
    among = f"the {size} unlabeled rows"
    if rows is not None:
        require(len(set(indices(rows, None, size, "a count's rows"))) == len(rows), "a count lists a row twice")
        among = f"{len(rows)} listed unlabeled rows"
    words = f"between {show(low)} and {show(high)} of {among} have the label {names[k]}"
    if confidence is not None:
        words += f" (stated with confidence {show(number(confidence, 'a confidence'))})"
    columns = [i * len(names) + k for i in (range(size) if rows is None else rows)]
    return words, [uniform(columns, -ONE, -low), uniform(columns, ONE, high)]


def read_pair(value: Any, size: int, names: list[str]) -> Statement:
    kind, rows = fields(value, "kind rows", "a pair")
    (i, j), n = indices(rows, 2, size, "a pair's rows"), len(names)
    words, values, bound = (
        ("the same label", [ONE, -ONE], ZERO) if kind == "same" else ("different labels", [ONE, ONE], ONE)
    )
    return f"unlabeled rows {i} and {j} have {words}", [([i * n + k, j * n + k], values, bound) for k in range(n)]


def read_candidates(value: Any, size: int, names: list[str]) -> Statement:
    _, i, labels = fields(value, "kind row labels", "a list of candidates")
    i, labels = index(i, size, "the candidates' row"), set(indices(labels, None, len(names), "the candidates"))
    words = f"unlabeled row {i} has one of the labels {', '.join(names[k] for k in sorted(labels))}"
    return words, [uniform([i * len(names) + k for k in range(len(names)) if k not in labels], ONE, ZERO)]


def read_errors(value: Any, size: int, names: list[str]) -> Statement:
    _, predicted, most = fields(value, "kind predicted most", "a cap on errors")
    columns = [i * len(names) + k for i, k in enumerate(indices(predicted, size, len(names), "predicted"))]
    most = number(most, "a cap on errors")
    words = f"at most {show(most)} of the {size} unlabeled rows differ from the predictions that the problem lists"
    return words, [uniform(columns, -ONE, most - Q(size))]


def read_linear(value: Any, size: int, names: list[str]) -> Statement:
    rows = []
    for row in items(fields(value, "kind rows", "linear knowledge")[1], None, "linear knowledge"):
        columns, values, bound = fields(row, "columns values bound", "an inequality")
        require(
            all(a < b for a, b in pairwise(indices(columns, None, size * len(names), "columns"))), "columns must ascend"
        )
        rows.append((columns, vector(values, len(columns), "values"), number(bound, "a bound")))
    return f"the labels meet {len(rows)} linear inequalities that the problem lists", rows


STATEMENTS = {
    "count": read_count,
    "same": read_pair,
    "different": read_pair,
    "candidates": read_candidates,
    "errors": read_errors,
    "linear": read_linear,
}


def summarise(statements: list[tuple[str, str]], confidences: list[Q]) -> tuple[str, ...]:
    """The first ten statements of each kind in words, and the number of the others."""
    seen: Counter[str] = Counter()
    lines = []
    for kind, words in statements:
        seen[kind] += 1
        if seen[kind] <= 10:
            lines.append(words)
    for kind, count in seen.items():
        if count > 10:
            least = f" (least confidence stated: {show(min(confidences))})" if kind == "count" and confidences else ""
            lines.append(f"{count - 10} more statements of the kind '{kind}' hold, {count} in all{least}")
    return tuple(f"The guarantee rests on the stated knowledge that {words}." for words in lines)


# The problem


class Box(NamedTuple):
    centre: Vector
    radius: Vector | None = None  # None for a point


class Problem:
    """The data and the game. Weights are vectors by position; rows count the labeled ones first."""

    def __init__(self, value: Any) -> None:
        data = "labeled unlabeled labels labeled_weight unlabeled_weight"
        settings = "n_features classes loss surrogate l1 l2 fit_intercept knowledge baseline"
        fields(value, f"{data} {settings}", "the problem")
        self.read_settings(value)
        self.read_knowledge(items(value["knowledge"], None, "the knowledge"))
        self.baseline = None if value["baseline"] is None else self.weights(value["baseline"], "the supplied baseline")
        rest = json.dumps({key: value[key] for key in settings.split()}, sort_keys=True, separators=(",", ":"))
        self.fingerprint = hashlib.sha256(rest.encode() + self.read_data(value)).hexdigest()

    def read_settings(self, value: dict[str, Any]) -> None:
        n_labeled, n_unlabeled = (len(items(value[key], None, key)) for key in ("labeled", "unlabeled"))
        self.rows = range(n_labeled + n_unlabeled)
        self.labeled, self.unlabeled = self.rows[:n_labeled], self.rows[n_labeled:]
        require(len(self.rows) <= MAX_ROWS, f"there are more rows than the limit of {MAX_ROWS}")
        self.d = index(value["n_features"], MAX_CELLS + 1, "n_features")
        classes = items(value["classes"], None, "classes")
        require(2 <= len(classes) <= MAX_CLASSES, f"the number of classes is not from 2 to the limit of {MAX_CLASSES}")
        require(all(type(name) is str for name in classes), "a class is not a string")
        self.names, self.n_classes = [quote(name) for name in classes], len(classes)

        self.surrogate = surrogate = read_surrogate(value["surrogate"], self.n_classes)
        require(surrogate.takes_loss or value["loss"] is None, "the surrogate takes no loss")
        self.loss = read_loss(value["loss"] if surrogate.takes_loss else "logistic")
        self.costs = surrogate.costs([surrogate.options(k, self.n_classes) for k in range(self.n_classes)], self.loss)
        width = max(self.d, len(self.costs.terms), len(self.costs.options))
        require(len(self.rows) * width <= MAX_CELLS, f"there are more cells than the limit of {MAX_CELLS}")

        self.l1, self.l2 = nonnegative(
            vector([value["l1"], value["l2"]], 2, "a penalty", MAX_SETTING_BITS), "a penalty"
        )
        self.penalty = Piecewise([ZERO], [[self.l2, -self.l1, ZERO], [self.l2, self.l1, ZERO]])
        self.intercept = value["fit_intercept"]
        require(type(self.intercept) is bool, "fit_intercept is not a boolean")
        require(not (self.intercept and surrogate.ordered), "a model with thresholds has no intercept")
        self.n_scores = surrogate.scores(self.n_classes)
        self.n_thresholds = self.n_classes - 1 if surrogate.ordered else 0
        self.n_coef = self.n_scores * self.d
        self.size = self.n_coef + self.n_scores * self.intercept + self.n_thresholds

    def read_data(self, value: dict[str, Any]) -> bytes:
        """Read the rows, labels and weights, and return their bytes for the fingerprint."""
        packed, rows, weights = [], [], []
        for key in ("labeled", "unlabeled"):
            part = [[double(x, key) for x in items(row, self.d, f"a row of {key}")] for row in value[key]]
            entries = {place: x for place, x in enumerate(chain.from_iterable(part)) if x}
            n = len(entries)
            packed.append(struct.pack(f"<{2 + n}q{n}d", len(part), n, *entries, *entries.values()))
            rows += part
            weights += [double(x, f"{key}_weight") for x in items(value[f"{key}_weight"], len(part), f"{key}_weight")]
        self.labels = indices(value["labels"], len(self.labeled), self.n_classes, "labels")
        self.omega = nonnegative(vector(weights, None, "a row's weight"), "a row's weight")
        # The rows are integers over one power of two, with a last column of ones.
        self.scale = max((x.as_integer_ratio()[1] for row in rows for x in row), default=1)
        self.x = [[n * (self.scale // d) for n, d in map(float.as_integer_ratio, [*row, 1.0])] for row in rows]
        return b"".join(packed) + struct.pack(f"<{len(self.labels)}q{len(weights)}d", *self.labels, *weights)

    def read_knowledge(self, knowledge: list[Any]) -> None:
        self.inequalities: list[Inequality] = []
        statements, entries = [], 0
        for statement in knowledge:
            kind = kind_of(statement, STATEMENTS, "a statement")
            words, rows = STATEMENTS[kind](statement, len(self.unlabeled), self.names)
            entries += sum(len(columns) for columns, _, _ in rows)
            require(entries <= MAX_ENTRIES, "the knowledge has more entries than the limit")
            statements.append((kind, words))
            self.inequalities += rows
        spend(1500 * entries)
        confidences = [number(s["confidence"], "a confidence") for s in knowledge if s.get("confidence") is not None]
        require(all(ZERO <= level <= ONE for level in confidences), "a confidence is not from 0 to 1")
        self.assumptions = summarise(statements, confidences)

    def direction(self, value: Any, name: str) -> Vector:
        coef, intercept, thresholds = fields(value, "coef intercept thresholds", name)
        weights = list(chain.from_iterable(matrix(coef, self.n_scores, self.d, f"coef of {name}")))
        intercept = vector(intercept, self.n_scores, f"intercept of {name}")
        require(self.intercept or not any(intercept), f"{name} has an intercept, but the problem has none")
        thresholds = vector(thresholds, self.n_thresholds, f"thresholds of {name}")
        return weights + (intercept if self.intercept else []) + thresholds

    def weights(self, value: Any, name: str) -> Vector:
        """Weights that meet the constraints and have a finite loss."""
        weights = self.direction(value, name)
        slacks = self.slacks(weights)
        require(all(x >= ZERO if self.surrogate.ordered else not x for x in slacks), f"{name} breaks a constraint")
        require(GAP not in self.costs.atoms or all(slacks), f"{name} has equal thresholds, and so an infinite loss")
        return weights

    def constraints(self) -> list[list[tuple[int, Q]]]:
        """The gradients of the constraints: inequalities if the surrogate is ordered, else equalities."""
        if self.surrogate.centred:
            places = zip(*(self.places(s) for s in range(self.n_scores)), strict=True)
            return [[(position, ONE) for position, _ in column] for column in places]
        return [[(a, -ONE), (b, ONE)] for a, b in pairwise(range(self.size - self.n_thresholds, self.size))]

    def slacks(self, weights: Vector) -> Vector:
        return [total(sign * weights[j] for j, sign in row) for row in self.constraints()]

    def places(self, output: int) -> list[tuple[int, int]]:
        """The positions of the weights in an output, each with the column that it multiplies."""
        if output == NOTHING:
            return []
        if output >= self.n_scores:
            return [(self.size - self.n_thresholds + output - self.n_scores, self.d)]
        return [(output * self.d + j, j) for j in range(self.d)] + [(self.n_coef + output, self.d)] * self.intercept

    def data(self, rows: Iterable[int], absolute: bool) -> list[list[int]]:
        return [list(map(abs, self.x[i])) if absolute else self.x[i] for i in rows]

    def changes(self, weights: Vector, rows: Sequence[int], absolute: bool = False) -> Iterator[Vector]:
        """∇z·weights for each term of each row, or |∇z|·weights."""
        spend(300 * len(rows) * (1 + len(self.costs.terms)))
        numerators, d = integers([[weights[j] for j, _ in self.places(s)] for s in range(self.n_scores)])
        rest = [*weights[self.size - self.n_thresholds :], ZERO]
        bits = max(map(int.bit_length, chain([d], *numerators)))
        require(len(rows) * self.n_classes * bits <= MAX_TABLE_BITS, "a table is larger than the limit")
        spend_on_products(len(rows), bits, bits)  # ahead of the losses, so that too much is refused at once
        for scores in products(self.data(rows, absolute), numerators, d * self.scale):
            f = scores + rest
            yield [f[t.plus] + f[t.minus] if absolute else f[t.plus] - f[t.minus] for t in self.costs.terms]

    def spans(self, box: Box, rows: Sequence[int]) -> Iterator[list[Span]]:
        """The range over the box of each term's argument in each row."""
        constants = [Q(term.constant) for term in self.costs.terms]
        radii = self.changes(box.radius, rows, absolute=True) if box.radius else None
        for i, change in zip(rows, self.changes(box.centre, rows), strict=True):
            z = [x + c for x, c in zip(change, constants, strict=True)]
            spans = [(x - r, x + r) for x, r in zip(z, next(radii), strict=True)] if radii else [(x, x) for x in z]
            yield spans if self.omega[i] else [(ONE, ONE)] * len(z)  # no weight makes any argument harmless

    def gradient(self, rows: Sequence[int], slopes: Iterable[Vector], absolute: bool = False) -> Vector:
        """Σ y·∇z over the rows and terms, or Σ y·|∇z|."""
        # Rows with long denominators are summed apart, so that they do not lengthen the others.
        groups: dict[tuple[int, int], dict[int, Q]] = defaultdict(dict)
        for i, row in zip(rows, slopes, strict=True):
            by_output: dict[int, Q] = defaultdict(lambda: ZERO)
            for term, y in zip(self.costs.terms, row, strict=True):
                by_output[term.plus] += y
                by_output[term.minus] += y if absolute else -y
            for output, y in by_output.items():
                if y and output != NOTHING:
                    groups[output, y.d // (y.d & -y.d)][i] = y
        gradient = [ZERO] * self.size
        for (output, _), group in groups.items():
            numerators, d = integers([[Q(*cancel(y.n, y.d)) if len(group) < 4 else y for y in group.values()]])
            columns, places = list(zip(*self.data(group, absolute), strict=True)), self.places(output)
            sums = products(numerators, [columns[j] for _, j in places], d * self.scale)[0]
            for (position, _), x in zip(places, sums, strict=True):
                gradient[position] += x
        return gradient

    def enclose(self, rows: Sequence[int], slopes: Iterable[tuple[Vector, Vector]]) -> tuple[Vector, Vector]:
        """The centre and radius of Σ ω·y·∇z, for slopes y between two bounds."""
        centres, radii = [], []
        for i, (low, high) in zip(rows, slopes, strict=True):
            half = self.omega[i] * HALF
            centres.append([half * (a + b) for a, b in zip(low, high, strict=True)])
            radii.append([half * (b - a) for a, b in zip(low, high, strict=True)])
        return self.gradient(rows, centres), self.gradient(rows, radii, absolute=True)

    def label_costs(self, i: int, z: list[Span], labels: Sequence[int], up: bool) -> Vector:
        """ω_i·c_ik for these labels."""
        if not self.omega[i]:
            return [ZERO] * len(labels)
        values = self.costs.values(z, [o for k in labels for o in self.costs.of_label[k]], up)
        return [self.omega[i] * max(values[o] for o in self.costs.of_label[k]) for k in labels]

    def risk(self, weights: Vector, up: bool) -> Q:
        """R(weights)."""
        spans = enumerate(self.spans(Box(weights), self.labeled))
        loss = total(self.label_costs(i, z, [self.labels[i]], up)[0] for i, z in spans)
        return loss + total(self.penalty.value(x, up) for x in weights[: self.n_coef])

    def unlabeled_costs(self, box: Box, up: bool) -> Iterator[Vector]:
        for i, z in zip(self.unlabeled, self.spans(box, self.unlabeled), strict=True):
            yield self.label_costs(i, z, range(self.n_classes), up)


# The parts of a proof


def check_knowledge(problem: Problem, q: list[Vector], margins: Vector | None = None) -> None:
    flat = list(chain.from_iterable(q))
    for r, (columns, values, bound) in enumerate(problem.inequalities):
        terms = [flat[j] * x for j, x in zip(columns, values, strict=True)]
        require(at_most(terms, [bound - margins[r] if margins else bound]), "a labeling does not meet the knowledge")


def read_simplex(value: Any, height: int, width: int, name: str) -> list[Vector]:
    rows = [nonnegative(row, f"an entry of {name}") for row in matrix(value, height, width, name)]
    require(all(total(row) == ONE for row in rows), f"a row of {name} does not sum to 1")
    return rows


def read_shares(problem: Problem, value: Any, rows: range) -> tuple[list[Vector], list[Vector]]:
    """The shares of these rows, and the q that they give."""
    costs = problem.costs
    shares = read_simplex(value, len(rows), len(costs.options), "shares")
    for label, row in zip(problem.labels, shares, strict=False):
        require(total(row[o] for o in costs.of_label[label]) == ONE, "a labeled row has a share on another label")
    q = [[total(row[o] for o in options) for options in costs.of_label] for row in shares[len(problem.labeled) :]]
    if rows is problem.rows:
        check_knowledge(problem, q)
    return shares, q


def read_multipliers(problem: Problem, value: Any) -> tuple[Vector, Q, list[Vector]]:
    """ν, h·ν and Gᵀν."""
    nu = nonnegative(vector([] if value is None else value, len(problem.inequalities), "multipliers"), "a multiplier")
    prices = [[ZERO] * problem.n_classes for _ in problem.unlabeled]
    for multiplier, (columns, values, _) in zip(nu, problem.inequalities, strict=True):
        for j, x in zip(columns, values, strict=True) if multiplier else ():
            prices[j // problem.n_classes][j % problem.n_classes] += multiplier * x
    return nu, dot(nu, [bound for _, _, bound in problem.inequalities]), prices


def add_constraints(problem: Problem, gradient: Vector, value: Any, weights: Vector | None = None) -> None:
    """Add the constraints' part to a gradient. At given weights, only tight constraints may take part."""
    constraints = problem.constraints()
    mu = vector(value, len(constraints), "constraints")
    if problem.surrogate.ordered:
        nonnegative(mu, "a constraint's multiplier")
    if weights is not None:
        require(not dot(mu, problem.slacks(weights)), "a constraint that is not tight has a multiplier")
    for multiplier, row in zip(mu, constraints, strict=True):
        for j, sign in row:
            gradient[j] -= multiplier * sign


def check_dual(problem: Problem, value: Any, rows: range) -> tuple[Vector, list[Vector]]:
    """Numbers whose sum is at least −min R_q, and q."""
    shares, slopes, constraints = fields(value, "shares slopes constraints", "a dual")
    shares, q = read_shares(problem, shares, rows)
    slopes = matrix(slopes, len(rows), len(problem.costs.terms), "slopes")
    gradient = problem.gradient(rows, slopes)
    add_constraints(problem, gradient, constraints)
    require(not any(gradient[problem.n_coef :]), "a dual's gradient is not 0 for an intercept or threshold")
    terms = [x for i in rows for x in problem.costs.conjugates(shares[i], problem.omega[i], slopes[i])]
    return terms + [problem.penalty.conjugate(-g) for g in gradient[: problem.n_coef]], q


def check_gain(problem: Problem, dual: Any, baseline: Box, bound: Q, name: str) -> None:
    """−value ≤ R_q(baseline) − min R_q ≤ bound. A box with a radius holds a minimiser of R, so R is no higher there."""
    terms, q = check_dual(problem, dual, problem.rows)
    terms.append(problem.risk(baseline.centre, True))
    for i, row, z in zip(problem.unlabeled, q, problem.spans(baseline, problem.unlabeled), strict=True):
        labels = [k for k, share in enumerate(row) if share]
        terms.append(dot([row[k] for k in labels], problem.label_costs(i, z, labels, True)))
    require(at_most(terms, [bound]), f"the dual does not prove {name}")


def check_stationary(problem: Problem, value: Any, weights: Vector, rows: range) -> list[Vector]:
    """The weights minimise R_q; returns q."""
    costs = problem.costs
    shares, listed, constraints = fields(value, "shares kinks constraints", "a stationary part")
    require(costs.is_piecewise, "a stationary part needs a piecewise linear-quadratic loss")
    fits = problem.size <= MAX_EXACT_WEIGHTS and len(rows) <= MAX_EXACT_ROWS
    require(fits and len(rows) * problem.size <= MAX_EXACT_CELLS, "an exact part is larger than the limit")
    shares, q = read_shares(problem, shares, rows)
    kinks: dict[int, dict[int, Q]] = defaultdict(dict)
    for kink in items(listed, None, "kinks"):
        i, t, u = items(kink, 3, "a kink")
        i, t = index(i, len(rows), "a kink's row"), index(t, len(costs.terms), "a kink's term")
        require(t not in kinks[i], "a kink is listed twice")
        kinks[i][t] = number(u, "a kink")

    def slopes() -> Iterator[Vector]:
        for i, z in enumerate(problem.spans(Box(weights), rows)):
            used = {o for o, share in enumerate(shares[i]) if share}
            largest = {o for k in {costs.label_of[o] for o in used} for o in costs.largest(z, k)}
            require(used <= largest, "an option that is not the largest of its label has a share")
            masses, row = costs.masses(shares[i]), costs.slopes(z, shares[i], False)
            for t, u in kinks[i].items():
                require(is_subgradient(costs.atoms[t], z[t][0], u), "a kink's number is not a subgradient")
                row[t] = masses[t] * u
            yield [problem.omega[i] * y for y in row]

    gradient = problem.gradient(rows, slopes())
    add_constraints(problem, gradient, constraints, weights)
    for j, g in enumerate(gradient):
        balanced = is_subgradient(problem.penalty, weights[j], -g) if j < problem.n_coef else not g
        require(balanced, "the weights are not stationary")
    return q


def is_subgradient(atom: Atom, z: Q, u: Q) -> bool:
    return atom.slope(z, False) <= u <= atom.slope(z, True)


def free_positions(problem: Problem, value: Any, rows: range, penalised: bool) -> list[int]:
    """Check the invariant directions, and return the positions that they leave."""
    require(problem.size <= MAX_BOX_WEIGHTS, "a box or interior part has more weights than the limit")
    pairs = [items(pair, 2, "an invariant") for pair in items(value, None, "invariant")]
    positions = [index(position, problem.size, "an invariant's position") for position, _ in pairs]
    require(len(set(positions)) == len(positions), "two invariants have the same position")
    for own, numbers in pairs:
        direction = vector(numbers, problem.size, "an invariant")
        unit = [ONE if j == own else ZERO for j in positions]
        require([direction[j] for j in positions] == unit, "an invariant is not 1 at its position and 0 at the others")
        require(not any(problem.slacks(direction)), "an invariant changes a constraint")
        if penalised and (problem.l1 or problem.l2):
            require(not any(direction[: problem.n_coef]), "an invariant changes the penalty")
        changes = problem.changes(direction, [i for i in rows if problem.omega[i]])
        require(all(map(problem.costs.ignores, changes)), "an invariant changes a term")
    return [j for j in range(problem.size) if j not in positions]


def hessian(problem: Problem, box: Box) -> list[Vector]:
    """A matrix below the second derivative of R throughout the box."""
    result = [[ZERO] * problem.size for _ in range(problem.size)]
    for j in range(problem.n_coef):
        result[j][j] = TWO * problem.l2
    by_term: dict[tuple[int, int], dict[int, Q]] = defaultdict(lambda: defaultdict(lambda: ZERO))
    for i, z in enumerate(problem.spans(box, problem.labeled)):
        option, *rivals = problem.costs.of_label[problem.labels[i]]
        for term, h in () if rivals else problem.costs.curvatures(z, option):
            spend(500)
            by_term[term.plus, term.minus][i] += problem.omega[i] * h
    for (plus, minus), group in by_term.items():
        (numerators,), d = integers([list(group.values())])
        places = [(*place, 1) for place in problem.places(plus)] + [(*place, -1) for place in problem.places(minus)]
        columns = [[sign * problem.x[i][j] for i in group] for _, j, sign in places]
        for (a, _, _), column in zip(places, columns, strict=True):
            sums = products([list(map(times, numerators, column))], columns, d * problem.scale**2)[0]
            for (b, _, _), x in zip(places, sums, strict=True):
                result[a][b] += x
    return result


def check_location(problem: Problem, value: Any) -> Box:
    """A point that minimises R, or a box that holds every minimiser up to the invariant directions."""
    if kind_of(value, ["exact", "box"], "the location") == "exact":
        _, weights, stationary = fields(value, "kind weights stationary", "the location")
        weights = problem.weights(weights, "the location")
        check_stationary(problem, stationary, weights, problem.labeled)
        return Box(weights)
    keys = "kind weights radius factor constraints invariant"
    _, weights, radius, factor, constraints, invariant = fields(value, keys, "the location")
    # The unlabeled rows count too: along an invariant, what is proved of the box must stay true.
    free = free_positions(problem, invariant, problem.rows, penalised=True)
    weights = problem.weights(weights, "the location")
    radius = nonnegative(vector(radius, problem.size, "radius"), "a radius")
    require([j for j, r in enumerate(radius) if r] == free, "the radius is not 0 at exactly the invariants' positions")
    factor = matrix(factor, len(free), len(free), "factor")

    costs, slopes, doubt = problem.costs, [], ZERO
    for i, z in enumerate(problem.spans(Box(weights), problem.labeled)):
        option, *rivals = options = costs.largest(z, problem.labels[i])
        if rivals:  # The chosen option may be below the largest, by at most the widths of their enclosures.
            low, high = (total(costs.values(z, options, up).values()) for up in (False, True))
            doubt += problem.omega[i] * (high - low)
        shares = [ONE if o == option else ZERO for o in range(len(costs.options))]
        left = costs.slopes(z, shares, False)
        slopes.append((left, left if costs.is_piecewise else costs.slopes(z, shares, True)))
    gradient, error = problem.enclose(problem.labeled, slopes)
    add_constraints(problem, gradient, constraints, weights)
    scaled = []
    for j in free:  # The least size that the penalty's subgradients leave, for the worst gradient in the enclosure.
        low, high = (problem.penalty.slope(weights[j], up) if j < problem.n_coef else ZERO for up in (False, True))
        scaled.append(radius[j] * max(gradient[j] + error[j] + low, error[j] - gradient[j] - high, ZERO))

    # On the ellipsoid ‖D⁻¹(w − weights)‖ = 1, R exceeds R(weights) by at least λ/2 − ‖Dg‖ − doubt.
    curvature, square = hessian(problem, Box(weights, radius)), times_transpose(factor, factor)
    need = Q(4) * dot(scaled, scaled)
    for a, i in enumerate(free):
        row = [radius[i] * curvature[i][j] * radius[j] - square[a][b] for b, j in enumerate(free)]
        margin = row[a] - total(map(abs, row[:a] + row[a + 1 :])) - TWO * doubt
        require(margin > ZERO and need < margin * margin, "the box is not proved to hold the minimiser")
    return Box(weights, radius)


def read_moves(problem: Problem, value: Any, count: int) -> list[dict[int, Vector]]:
    """For each move, the change of the shares in each row that it touches."""
    moves, entries = [], 0
    for listed in items(value, count, "moves"):
        move: dict[int, Vector] = defaultdict(lambda: [ZERO] * problem.n_classes)
        for entry in items(listed, None, "a move"):
            i, k, x = items(entry, 3, "an entry of a move")
            i, k = index(i, len(problem.unlabeled), "a move's row"), index(k, problem.n_classes, "a move's option")
            move[i][k] += number(x, "a move")
        require(not any(map(total, move.values())), "a move does not sum to 0 in a row")
        entries += len(move) * max(len(problem.costs.terms), problem.n_classes)
        require(entries <= MAX_ENTRIES, "the moves have more entries than the limit")
        moves.append(dict(move))
    return moves


def check_room(problem: Problem, q: list[Vector], moves: list[dict[int, Vector]], radius: Vector) -> None:
    """q + Σ δ·move is a labeling that meets the knowledge whenever |δ| ≤ radius."""
    room = list(chain.from_iterable(q))
    by_column: dict[int, list[tuple[int, Q]]] = defaultdict(list)
    for m, move in enumerate(moves):
        for i, row in move.items():
            for j, x in enumerate(row, i * problem.n_classes):
                room[j] -= abs(x) * radius[m]
                by_column[j].append((m, x))
    require(all(x >= ZERO for x in room), "the moves can make a share negative")
    margins = []
    for columns, values, _ in problem.inequalities:
        effects: dict[int, Q] = defaultdict(lambda: ZERO)
        for j, g in zip(columns, values, strict=True):
            spend(500 * len(by_column[j]))
            for m, x in by_column[j]:
                effects[m] += g * x
        margins.append(total(abs(x) * radius[m] for m, x in effects.items()))
    check_knowledge(problem, q, margins)


def check_interior(problem: Problem, value: Any, box: Box, minimises: bool) -> None:
    """δ ↦ δ − Y(r + Jδ) maps the box |δ| ≤ radius into its interior, so r + Jδ has a zero there."""
    keys = "kind shares moves constraints radius inverse penalty invariant"
    _, q, moves, held, radius, inverse, signs, invariant = fields(value, keys, "the membership")
    costs, first = problem.costs, len(problem.labeled)
    require(len(costs.options) == problem.n_classes, "an interior part needs one option for each label")
    rows = problem.unlabeled if minimises else problem.rows
    free = free_positions(problem, invariant, rows, penalised=not minimises)
    q = read_simplex(q, len(problem.unlabeled), problem.n_classes, "shares")
    constraints = problem.constraints()
    pairs = [items(pair, 2, "a held constraint") for pair in items(held, None, "constraints")]
    held = {index(j, len(constraints), "a constraint"): number(mu, "a constraint's multiplier") for j, mu in pairs}
    moves = read_moves(problem, moves, len(free) - len(held))
    radius = nonnegative(vector(radius, len(free), "radius"), "a radius")
    inverse = matrix(inverse, len(free), len(free), "inverse")
    check_room(problem, q, moves, radius)
    measured = problem.rows if held else rows
    spans = dict(zip(measured, problem.spans(box, measured), strict=True))

    def enclose(shares: dict[int, Vector]) -> tuple[Vector, Vector]:
        slopes = ((costs.slopes(spans[i], x, False), costs.slopes(spans[i], x, True)) for i, x in shares.items())
        return problem.enclose(list(shares), slopes)

    given = [[ONE if k == label else ZERO for k in range(problem.n_classes)] for label in problem.labels] + q
    residual, error = enclose({i: given[i] for i in rows})
    if minimises:
        require(signs is None, "an interior part about the supervised fit takes no penalty")
    else:
        signs = vector(signs, problem.size, "penalty")
        require(not any(signs[problem.n_coef :]), "an intercept or threshold has a penalty")
        for j, w in enumerate(box.centre[: problem.n_coef]):
            slope = problem.l1 * signs[j] + TWO * problem.l2 * w
            require(is_subgradient(problem.penalty, w, slope), "the penalty's number is not a subgradient")
            residual[j] += slope

    columns = []
    for move, r in zip(moves, radius[: len(moves)], strict=True):
        centre, spread = enclose({first + i: row for i, row in move.items()})
        columns.append([centre[j] for j in free])
        error = [e + r * x for e, x in zip(error, spread, strict=True)]
    own = enclose({i: given[i] for i in problem.labeled}) if held and minimises else None
    for (c, mu), r in zip(held.items(), radius[len(moves) :], strict=True):
        if problem.surrogate.ordered:
            # At a minimiser of R, the multiplier of a tie is minus the sum of R's slopes by the thresholds below it.
            below = slice(problem.size - problem.n_thresholds, constraints[c][1][0])
            least = ZERO if own is None else -total(own[0][below]) - total(own[1][below])
            require(least > ZERO if minimises else not problem.slacks(box.centre)[c], "a held constraint may be slack")
            require(r <= least + mu, "a held constraint's multiplier can be negative")
        gradient = dict(constraints[c])
        residual = [x - mu * gradient.get(j, ZERO) for j, x in enumerate(residual)]
        columns.append([-gradient.get(j, ZERO) for j in free])
    for a, (offset, *row) in enumerate(times_transpose(inverse, [[residual[j] for j in free], *columns])):
        row[a] -= ONE
        reach = abs(offset) + dot(map(abs, row), radius) + dot(map(abs, inverse[a]), [error[j] for j in free])
        require(reach < radius[a], "the moves are not proved to reach a zero of the gradient")


def check_direction(problem: Problem, multipliers: Any, box: Box, direction: Vector) -> None:
    """Throughout the box, R_q falls along the direction for every q."""
    costs, radius = problem.costs, box.radius or [ZERO] * problem.size
    for row, slack, rate in zip(
        problem.constraints(), problem.slacks(box.centre), problem.slacks(direction), strict=True
    ):
        loose = slack > total(radius[j] for j, _ in row)
        require(loose or rate >= ZERO if problem.surrogate.ordered else not rate, "the direction breaks a constraint")
    _, derivative, prices = read_multipliers(problem, multipliers)
    for w, r, v in zip(box.centre[: problem.n_coef], radius, direction, strict=False):
        derivative += slope_times(problem.penalty, (w - r, w + r), v, True)
    changes = problem.changes(direction, problem.rows)
    for i, (z, change) in enumerate(zip(problem.spans(box, problem.rows), changes, strict=True)):
        price = {problem.labels[i]: ZERO} if i in problem.labeled else dict(enumerate(prices[i - len(problem.labeled)]))
        rates = costs.rates(z, [o for k in price for o in costs.largest(z, k)], change)
        derivative += max(problem.omega[i] * rate - price[costs.label_of[o]] for o, rate in rates.items())
    require(derivative < ZERO, "the loss is not proved to fall along the direction")


def check_member(problem: Problem, value: Any, box: Box | None, minimises: bool) -> None:
    """The box, or with ``minimises`` the minimisers of R in it, belong to C. The theorem needs no box."""
    kind = kind_of(value, ["theorem", "stationary", "interior"], "the proof of a member")
    if kind == "theorem":
        fields(value, "kind", "the membership")
        require(minimises, "the theorem is only about minimisers of R")
        stuck = isinstance(problem.costs, Softmax) or (
            problem.surrogate is SURROGATES["binary"] and problem.loss.never_rises
        )
        require(not problem.unlabeled or (stuck and not problem.assumptions), "the theorem does not apply")
    elif box is None:
        raise Invalid("the proof needs a location")
    elif kind == "stationary":
        require(box.radius is None, "a stationary part is about a point, not a box")
        check_stationary(problem, fields(value, "kind stationary", "the membership")[1], box.centre, problem.rows)
    else:
        check_interior(problem, value, box, minimises)


# Claims. Each check returns the sentences that it has proved.


def minimiser(location: Box | None) -> str:
    if location is None:
        return "each minimiser of the supervised loss (none is proved to exist)"
    if location.radius is None:
        return "the minimiser of the supervised loss that the proof lists (there may be others)"
    return "each minimiser of the supervised loss (one exists)"


def member(subject: str) -> str:
    return f"Membership holds for {subject}: under some labeling no model has a lower loss, so none gains under all."


def check_upper(problem: Problem, multipliers: Any, model: Vector, baseline: Vector, upper: Q) -> None:
    require(upper <= ZERO, "the upper bound is above 0")
    worst = ZERO
    if model != baseline:
        _, worst, prices = read_multipliers(problem, multipliers)
        worst += problem.risk(model, True) - problem.risk(baseline, False)
        ours, theirs = problem.unlabeled_costs(Box(model), True), problem.unlabeled_costs(Box(baseline), False)
        for row in zip(ours, theirs, prices, strict=True):
            worst += max(a - b - price for a, b, price in zip(*row, strict=True))
    require(worst <= upper, "the worst case is not proved to be at most the upper bound")


def check_exact(problem: Problem, claim: Any, proof: Any, location: Box | None) -> str:
    value, model, baseline = fields(claim, "value model baseline", "the exact claim")
    stationary, multipliers = fields(proof, "stationary multipliers", "the exact proof")
    value = number(value, "the exact value")
    model, baseline = problem.weights(model, "the exact model"), problem.weights(baseline, "the exact baseline")
    if problem.baseline is None:
        require(location == Box(baseline), "the exact baseline is not that of an exact location")
    else:
        require(baseline == problem.baseline, "the exact baseline is not the supplied one")
    q = check_stationary(problem, stationary, model, problem.rows)

    # D(model, q) is the sum of maxes just when ν is on tight inequalities and q on the worst labels.
    nu, charge, prices = read_multipliers(problem, multipliers)
    flat = list(chain.from_iterable(q))
    for multiplier, (columns, values, bound) in zip(nu, problem.inequalities, strict=True):
        tight = not multiplier or dot([flat[j] for j in columns], values) == bound
        require(tight, "an inequality that is not tight has a multiplier")
    loss, baseline_loss = problem.risk(model, True), problem.risk(baseline, False)
    tables = problem.unlabeled_costs(Box(model), True), problem.unlabeled_costs(Box(baseline), False)
    for shares, ours, theirs, price in zip(q, *tables, prices, strict=True):
        k = next(k for k, share in enumerate(shares) if share)
        for j in others(k, problem.n_classes):
            rival, chosen = [ours[j], -ours[k], price[k], -price[j]], [theirs[j], -theirs[k]]
            worst = at_most(rival, chosen) and (not shares[j] or at_most(chosen, rival))
            require(worst, "the exact labeling is not the worst one for the exact model")
        loss, baseline_loss, charge = loss + ours[k], baseline_loss + theirs[k], charge - price[k]
    require(loss - baseline_loss + charge == value, "the exact value is not the worst case of the exact model")
    against = minimiser(location) if problem.baseline is None else "the supplied baseline"
    return f"Against {against}, the best worst case of any model is exactly {show(value)}; the exact model attains it."


def is_supervised(problem: Problem, claim: dict[str, Any]) -> bool:
    """Whether the claimed supervised_excess, once it is proved, is as small as that of a fit in floats."""
    if claim["supervised_excess"] is None:
        return False
    risk = problem.risk(problem.weights(claim["baseline"], "the baseline"), False)
    return number(claim["supervised_excess"], "supervised_excess") <= FITTED * (ONE + abs(risk))


def check_fit(problem: Problem, claim: dict[str, Any], proof: dict[str, Any], location: Box | None) -> Iterator[str]:
    model, baseline = problem.weights(claim["model"], "the model"), problem.weights(claim["baseline"], "the baseline")
    supplied = problem.baseline is not None
    require(not supplied or baseline == problem.baseline, "the baseline is not the supplied one")
    upper = number(claim["upper"], "upper")
    check_upper(problem, proof["multipliers"], model, baseline, upper)
    subject = "The model is safe" if is_supervised(problem, claim) else "The model is compared with that baseline alone"
    yield f"{subject}: under every labeling, its loss minus the baseline's is at most {show(upper)}."
    if model == baseline:
        yield "The model is the baseline."
    yield "The baseline is " + ("the one supplied with the problem." if supplied else "the one listed in the claim.")
    if claim["supervised_excess"] is None:
        yield "Nothing is proved about how near the baseline is to a supervised fit."
    else:
        excess = number(claim["supervised_excess"], "supervised_excess")
        terms, _ = check_dual(problem, proof["supervised"], problem.labeled)
        require(at_most([*terms, problem.risk(baseline, True)], [excess]), "the dual does not prove supervised_excess")
        yield f"The baseline's supervised loss exceeds the least possible by at most {show(excess)}."
    if claim["lower"] is not None:
        lower = number(claim["lower"], "lower")
        check_gain(problem, proof["lower"], Box(baseline), -lower, "the lower bound")
        yield f"Against the baseline, every model's worst case is at least {show(lower)}."
    if claim["is_member"] is not None:
        require(claim["is_member"] is True, "is_member of a fit is not true or null")
        require(model == baseline, "the model of a member is not the baseline")
        check_member(problem, proof["membership"], Box(baseline) if supplied else location, minimises=not supplied)
        yield member("the baseline" if supplied else minimiser(location))
    if claim["exact"] is not None:
        yield check_exact(problem, claim["exact"], proof["exact"], location)


def check_membership(
    problem: Problem, claim: dict[str, Any], proof: dict[str, Any], location: Box | None
) -> Iterator[str]:
    minimises, is_member = claim["model"] is None, claim["is_member"]
    box = location if minimises else Box(problem.weights(claim["model"], "the model"))
    subject = minimiser(location) if minimises else "the model listed in the claim"
    require(is_member is None or type(is_member) is bool, "is_member is not true, false or null")
    require(is_member is False or claim["direction"] is None, "only a non-member has a direction")
    if problem.baseline is not None and box != Box(problem.baseline):
        yield "Nothing is claimed about the baseline that was supplied with the problem."
    if is_member is None:
        yield "Membership is left undecided."
    elif is_member:
        check_member(problem, proof["membership"], box, minimises)
        yield member(subject)
    elif box is None:
        raise Invalid("the proof needs a location")
    else:
        kind_of(proof["membership"], ["direction"], "the proof of a non-member")
        _, multipliers = fields(proof["membership"], "kind multipliers", "the membership")
        check_direction(problem, multipliers, box, problem.direction(claim["direction"], "the direction"))
        yield f"Membership fails for {subject}: a small step along the direction lowers the loss under every labeling."

    if claim["gain_baseline"] is not None:
        other = Box(problem.weights(claim["gain_baseline"], "gain_baseline"))
        if other != box:  # What is proved of the member says nothing about other weights.
            box, subject, is_member = other, "the weights listed as gain_baseline", None
    if claim["gain_bound"] is not None:
        bound = number(claim["gain_bound"], "gain_bound")
        if not (is_member and bound >= ZERO):
            if box is None:
                raise Invalid("the proof needs a location")
            check_gain(problem, proof["lower"], box, bound, "gain_bound")
        yield f"Against {subject}, no model gains more than {show(bound)} under every labeling."


CLAIMS = {
    "fit": (
        check_fit,
        "kind model baseline upper lower supervised_excess is_member exact",
        "feasible location multipliers lower supervised membership exact",
    ),
    "membership": (
        check_membership,
        "kind model is_member direction gain_bound gain_baseline",
        "feasible location membership lower",
    ),
}


def describe(problem: Problem, value: dict[str, Any]) -> str:
    surrogate = value["surrogate"] if type(value["surrogate"]) is str else "cost-matrix"
    loss = "" if value["loss"] is None else f", {value['loss'] if type(value['loss']) is str else 'piecewise'} loss"
    weighted = "" if all(x == ONE for x in problem.omega) else " weighted"
    return (
        f"Data: {len(problem.labeled)} labeled and {len(problem.unlabeled)} unlabeled{weighted} rows, {problem.d} "
        f"features, classes {', '.join(problem.names)}; {surrogate} surrogate{loss}, l1 = {show(problem.l1)}, "
        f"l2 = {show(problem.l2)}, {'with' if problem.intercept else 'no'} intercept."
    )


# The file


@dataclass(frozen=True)
class Verdict:
    """What a certificate proves. An invalid one has only a reason.

    Attributes
    ----------
    valid : bool
        Whether every claim was proved; also the value of ``bool(verdict)``.
    reason : str
        Why, or why not.
    claim : str
        What was proved, about which data, one sentence to a line.
    assumptions : tuple of str
        The stated knowledge on which the guarantee rests.
    fingerprint : str
        Equal to ``Problem.fingerprint`` for the problem that the claim is about.
    upper, lower, supervised_excess : float or None
        The proven bounds, rounded outward; None where the file claims none.
    """

    valid: bool
    reason: str
    claim: str = ""
    assumptions: tuple[str, ...] = ()
    fingerprint: str = ""
    upper: float | None = None
    lower: float | None = None
    supervised_excess: float | None = None

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        if not self.valid:
            return f"Invalid certificate: {self.reason}."
        assumptions = self.assumptions or ("Nothing is assumed about the labels of the unlabeled rows.",)
        return "\n".join(["Valid certificate.", self.claim, *assumptions, f"Fingerprint: {self.fingerprint}"])


def parse(data: bytes) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        require(len(result := dict(pairs)) == len(pairs), "a key appears twice in one object")
        return result

    def integer(text: str) -> int:
        require(len(text) <= 310, "the file holds a number that is not finite")
        return int(text)

    def finite(text: str) -> float:
        require(math.isfinite(result := float(text)), "the file holds a number that is not finite")
        return result

    require(len(data) <= MAX_BYTES, f"the file is larger than the limit of {MAX_BYTES} bytes")
    few = data.count(b"[") + data.count(b"{") <= MAX_ENTRIES and data.count(b",") <= 3 * MAX_ENTRIES
    require(few, "the file has more values than the limit")
    try:
        text = data.decode("utf-8-sig")
        return json.loads(text, object_pairs_hook=unique, parse_int=integer, parse_float=finite, parse_constant=finite)
    except RecursionError:
        raise Invalid("the file is nested too deeply") from None
    except ValueError as error:
        raise Invalid(f"the file is not complete JSON in UTF-8 ({error})") from None


def check(certificate: Any) -> Verdict:
    require(type(certificate) is dict and certificate.get("format") == "cvxssl-certificate", "it is not a certificate")
    version = certificate.get("version")
    require(type(version) is int and version == 1, "the version is not 1, the only one that this checker knows")
    _, _, stated, claim, proof = fields(certificate, "format version problem claim proof", "the certificate")
    check_claim, claim_keys, proof_keys = CLAIMS[kind_of(claim, CLAIMS, "the claim")]
    fields(claim, claim_keys, "the claim")
    fields(proof, proof_keys, "the proof")
    problem = Problem(stated)
    if problem.assumptions or proof["feasible"] is not None:  # Anything would follow from impossible knowledge.
        check_knowledge(problem, read_simplex(proof["feasible"], len(problem.unlabeled), problem.n_classes, "feasible"))
    location = None if proof["location"] is None else check_location(problem, proof["location"])
    lines = [
        describe(problem, stated),
        *check_claim(problem, claim, proof, location),
        "Labelings are those of the unlabeled rows, soft ones included"
        + (", that meet the stated knowledge." if problem.assumptions else "."),
        "The loss is the penalised surrogate loss on the given rows: nothing is proved about accuracy or new rows.",
    ]
    if "baseline" in claim and not is_supervised(problem, claim):
        lines.insert(0, "The baseline is not shown to be the supervised fit, so the model may be worse than that fit.")
    sides = {"upper": True, "lower": False, "supervised_excess": True}
    bounds = {key: as_float(number(claim[key], key), up) for key, up in sides.items() if claim.get(key) is not None}
    return Verdict(True, "every claim is proved", "\n".join(lines), problem.assumptions, problem.fingerprint, **bounds)


def verify_bytes(data: bytes) -> Verdict:
    _budget.steps = min(BASE_STEPS + STEPS_PER_BYTE * len(data), MAX_STEPS)
    try:
        return check(parse(data))
    except Invalid as error:
        return Verdict(False, str(error))
    except Exception as error:  # Such as MemoryError. What was not checked is not proved.
        return Verdict(False, f"the checker failed with {type(error).__name__}")
    finally:
        del _budget.steps
        for cache in (cancel, cached_times, increasing):
            cache.cache_clear()


UNREADABLE = "the file cannot be read"


def load(path: str | PathLike[str]) -> bytes:
    try:
        file = Path(path)
        # Opening a pipe could wait for ever.
        require(file.is_file(), f"{UNREADABLE}: it is missing or not a regular file")
        require(file.stat().st_size <= MAX_BYTES, f"the file is larger than the limit of {MAX_BYTES} bytes")
        return file.read_bytes()
    except (OSError, TypeError, ValueError, MemoryError) as error:
        raise Invalid(f"{UNREADABLE}: {getattr(error, 'strerror', None) or type(error).__name__}") from None


def verify(path: str | PathLike[str]) -> Verdict:
    """Check the certificate in a file. Nothing is raised: whatever is wrong with it, the verdict gives the reason."""
    try:
        return verify_bytes(load(path))
    except Invalid as error:
        return Verdict(False, str(error))


def main(arguments: list[str]) -> int:
    """Print the verdict. The exit status is 0 if valid, 1 if invalid, 2 for bad usage or an unreadable file."""
    if len(arguments) != 1 or arguments[0] in ("-h", "--help"):
        print("usage: python checker.py CERTIFICATE", file=sys.stderr)
        return 2
    verdict = verify(arguments[0])
    print(verdict)
    return 0 if verdict else 2 if verdict.reason.startswith(UNREADABLE) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
