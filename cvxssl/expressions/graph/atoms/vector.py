"""The atoms of a group of entries."""

from fractions import Fraction

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.rational import Exact, ExactMatrix
from cvxssl.expressions.graph.atoms.base import (
    AtomHessian,
    Flags,
    FloatExpansion,
    GraphAtom,
    Growth,
    Parameter,
    ladder_for,
)
from cvxssl.expressions.graph.atoms.scalar import sigmoid, signed_power


def _against_leader(scores: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In these groups: each entry but the one of largest score, and that one beside it, by their flat positions."""
    width = scores.shape[1]
    leaders = np.repeat(groups * width + scores[groups].argmax(1), width)
    entries = (groups[:, None] * width + np.arange(width)).ravel()
    return entries[entries != leaders], leaders[entries != leaders]


def _flat(u: Interval) -> Interval:
    return u.each(np.ravel)


class SumLargest(GraphAtom):
    """The sum of the k largest entries, with a k for each group. Its slopes lie in [0, 1] and sum to k."""

    has_asymptote = False

    def counts(self, n_groups: int, parameter: Parameter) -> np.ndarray:
        return parameter

    def value(self, u: Interval, parameter: Parameter) -> Interval:
        is_counted = np.arange(u.low.shape[1]) < self.counts(len(u), parameter)[:, None]
        return u.each(lambda ends: np.where(is_counted[:, :, None], -np.sort(-ends, axis=1), 0)).sum_over(1)

    def slopes(self, u: Interval, value: Interval, parameter: Parameter) -> Interval:
        """An entry may count unless k others are surely above it, and surely counts if only k may be as large."""
        last = self.counts(len(u), parameter)[:, None, None] - 1
        least_counted = np.take_along_axis(-np.sort(-u.low, axis=1), last, 1)
        padded = np.concatenate([u.high, np.full_like(u.high[:, :1], -np.inf)], axis=1)
        largest_left_out = np.take_along_axis(-np.sort(-padded, axis=1), last + 1, 1)
        return Interval((u.low > largest_left_out) * 1.0, ~(u.high < least_counted) * 1.0)

    def sign(self, nonneg: np.ndarray, nonpos: np.ndarray) -> tuple[Flags, Flags]:
        return nonneg.all(1), nonpos.all(1)

    def degree(self, parameter: Parameter) -> int:
        return 1

    def valid_slopes(self, guess: np.ndarray, parameter: Parameter) -> np.ndarray:
        """They lie on a grid on which sums are exact. The entry with the most room for it takes up the rest."""
        counts = self.counts(len(guess), parameter)
        spacing = 2.0 ** (int(counts.max(initial=1)).bit_length() - 52)
        slopes = np.rint(guess.clip(0, 1) / spacing) * spacing
        rows = np.arange(len(guess))
        slopes[rows, np.minimum(slopes, 1 - slopes).argmax(1)] += counts - slopes.sum(1)
        is_valid = (slopes.min(1) >= 0) & (slopes.max(1) <= 1) & (slopes.sum(1) == counts)
        ranks = np.argsort(np.argsort(-guess, axis=1), axis=1)
        return np.where(is_valid[:, None], slopes, ranks < counts[:, None])

    def growth(self, u: Interval, slopes: Interval, is_chosen: np.ndarray, parameter: Parameter) -> Growth:
        """If the slopes of two entries can trade t either way, the gap is at least t·|u_k − u_l|."""
        rooms = np.minimum(slopes.low, (1 - slopes).low)
        entries, others = _against_leader(rooms, np.flatnonzero(is_chosen))
        has_room = rooms.ravel()[entries] > 0
        entries = entries[has_room]
        others = others[has_room]
        sizes = ladder_for(_flat(u)[entries])
        z = _flat(u)[entries] - _flat(u)[others]
        gaps = (sizes - abs(z)[:, None]) * rooms.ravel()[entries, None]
        return Growth(entries, others, sizes, gaps.low)


class Max(SumLargest):
    """The largest entry."""

    passes_shift = True

    def counts(self, n_groups: int, parameter: Parameter) -> np.ndarray:
        return np.ones(n_groups, dtype=int)

    def value(self, u: Interval, parameter: Parameter) -> Interval:
        return Interval(u.low.max(1), u.high.max(1))

    def slopes(self, u: Interval, value: Interval, parameter: Parameter) -> Interval:
        may_lead = u.high >= value.low[:, None]
        is_alone = may_lead.sum(1, keepdims=True) == 1
        return Interval((may_lead & is_alone) * 1.0, may_lead * 1.0)

    def sign(self, nonneg: np.ndarray, nonpos: np.ndarray) -> tuple[Flags, Flags]:
        return nonneg.any(1), nonpos.all(1)


class LogSumExp(GraphAtom):
    """ln Σ e^u, whose slopes p are the softmax."""

    passes_shift = True

    def value(self, u: Interval, parameter: Parameter) -> Interval:
        top = u.high.max(1)
        return (u - top[:, None]).exp().sum_over(1).log() + top

    def slopes(self, u: Interval, value: Interval, parameter: Parameter) -> Interval:
        return (u - value[:, None]).exp()

    def sign(self, nonneg: np.ndarray, nonpos: np.ndarray) -> tuple[Flags, Flags]:
        return nonneg.any(1), False

    def expand(self, u: np.ndarray, parameter: Parameter) -> FloatExpansion:
        top = u.max(1, keepdims=True)
        terms = np.exp(u - top)
        total = terms.sum(1, keepdims=True)
        p = terms / total
        return FloatExpansion((top + np.log(total))[:, 0], p, AtomHessian(p, p))

    def growth(self, u: Interval, slopes: Interval, is_chosen: np.ndarray, parameter: Parameter) -> Growth:
        """The gap is a relative entropy, and so at least p_k + p_l times that of these two entries alone."""
        entries, others = _against_leader(slopes.low, np.arange(len(u)))
        z = (_flat(u)[entries] - _flat(u)[others])[:, None]
        sizes = ladder_for(z[:, 0])
        share = (_flat(slopes)[entries] + _flat(slopes)[others])[:, None]
        here = sigmoid(z)
        sides = [((sigmoid(z + side * sizes / 2) - here) * side * share * (sizes / 2)).low for side in (1, -1)]
        return Growth(entries, others, sizes, np.minimum(*sides))


class Norm(GraphAtom):
    """‖u‖_p, for p > 1. Its slopes have a dual norm of at most 1."""

    def value(self, u: Interval, p: float) -> Interval:
        return abs(u).power(p).sum_over(1).power(1 / Fraction(p))

    def slopes(self, u: Interval, value: Interval, p: float) -> Interval:
        """No slope exceeds 1 in size, which is all that is known near 0."""
        slopes = signed_power(u * value.inverse()[:, None], p - 1).clip(-1, 1)
        return slopes.where(value.low[:, None] > 0, Interval(-1.0, 1.0))

    def monotone(self, nonneg: np.ndarray, nonpos: np.ndarray, parameter: Parameter) -> tuple[Flags, Flags]:
        return nonneg, nonpos

    def dual_norm(self, slopes: Interval, p: float) -> Interval:
        dual = Fraction(p) / (Fraction(p) - 1)
        return abs(slopes).power(dual).sum_over(1).power(1 / dual)

    def valid_slopes(self, guess: np.ndarray, p: float) -> np.ndarray:
        lengths = self.dual_norm(Interval.of(guess), p).high[:, None]
        return guess / np.maximum(lengths * (1 + 1e-14), 1)

    def growth(self, u: Interval, slopes: Interval, is_chosen: np.ndarray, p: float) -> Growth:
        """The gap is at least (1 − the slopes' dual norm)·|u_k|."""
        width = u.low.shape[1]
        entries = np.flatnonzero(np.repeat(is_chosen, width))
        z = _flat(u)[entries]
        sizes = ladder_for(z)
        rooms = np.maximum((1 - self.dual_norm(slopes, p)).low, 0)[entries // width, None]
        return Growth(entries, np.full(len(entries), -1), sizes, ((sizes - abs(z)[:, None]) * rooms).low)


class QuadOverLin(GraphAtom):
    """‖x‖² / y, where y > 0 is the last entry."""

    has_domain = True

    def value(self, u: Interval, parameter: Parameter) -> Interval:
        return u[:, :-1].square().sum_over(1) * u[:, -1].inverse()

    def slopes(self, u: Interval, value: Interval, parameter: Parameter) -> Interval:
        inverse = u[:, -1:].inverse()
        width = u.low.shape[1]
        is_last = np.arange(width)[:, None] == width - 1
        return (-value[:, None] * inverse).where(is_last, u * inverse * 2)

    def contains(self, u: Interval, parameter: Parameter) -> np.ndarray:
        return u.low[:, -1] > 0

    def monotone(self, nonneg: np.ndarray, nonpos: np.ndarray, parameter: Parameter) -> tuple[Flags, Flags]:
        is_last = np.arange(nonneg.shape[1]) == nonneg.shape[1] - 1
        return nonneg & ~is_last, nonpos | is_last


class RelativeEntropy(GraphAtom):
    """x·ln(x / y), on x ≥ 0 and y > 0."""

    has_domain = True

    def value(self, u: Interval, parameter: Parameter) -> Interval:
        return u[:, 0].xlogx() - u[:, 0] * u[:, 1].log()

    def slopes(self, u: Interval, value: Interval, parameter: Parameter) -> Interval:
        x = u[:, :1]
        y = u[:, 1:]
        return (x.log() - y.log() + 1).where(np.array([[True], [False]]), -x * y.inverse())

    def contains(self, u: Interval, parameter: Parameter) -> np.ndarray:
        return (u.low[:, 0] >= 0) & (u.low[:, 1] > 0)

    def monotone(self, nonneg: np.ndarray, nonpos: np.ndarray, parameter: Parameter) -> tuple[Flags, Flags]:
        return False, np.array([False, True])

    def sign(self, nonneg: np.ndarray, nonpos: np.ndarray) -> tuple[Flags, Flags]:
        return False, False

    def expand(self, u: np.ndarray, parameter: Parameter) -> FloatExpansion:
        x, y = np.where(u > 0, u, np.nan).T
        log = np.log(x / y)
        across = np.column_stack([np.ones(len(x)), -x / y])
        block = across[:, :, None] * across[:, None, :] / x[:, None, None]
        return FloatExpansion(x * log, np.column_stack([log + 1, -x / y]), AtomHessian(np.zeros(u.shape), block=block))


class GeometricMean(GraphAtom):
    """Π u_k^(n_k / Σ n), on u ≥ 0, for positive weights n."""

    has_domain = True

    def _exponents(self, weights: np.ndarray) -> Interval:
        return (Interval.of(weights) * Interval.of(weights).sum().inverse())[:, None]

    def value(self, u: Interval, weights: np.ndarray) -> Interval:
        logs = Interval(np.maximum(u.low, 1e-300), np.maximum(u.high, 1e-300)).log()
        mean = (logs * self._exponents(weights)).sum_over(1).exp()
        return Interval(np.where(u.low.min(1) > 1e-300, mean.low, 0), mean.high)

    def slopes(self, u: Interval, value: Interval, weights: np.ndarray) -> Interval:
        return value[:, None] * self._exponents(weights) * u.inverse()

    def contains(self, u: Interval, parameter: Parameter) -> np.ndarray:
        return u.low.min(1) >= 0

    def curvature(self, parameter: Parameter) -> int:
        return -1

    def expand(self, u: np.ndarray, weights: np.ndarray) -> FloatExpansion:
        exponents = weights / weights.sum()
        value = np.exp(np.log(np.where(u > 0, u, np.nan)) @ exponents)
        slopes = value[:, None] * exponents / u
        block = slopes[:, :, None] * slopes[:, None, :] / value[:, None, None]
        return FloatExpansion(value, slopes, AtomHessian(-slopes / u, block=block))


class QuadForm(GraphAtom):
    """uᵀPu, for one group. Its curvature and its sign count only where P is proved positive semidefinite."""

    has_asymptote = False

    def value(self, u: Interval, matrix: np.ndarray) -> Interval:
        return (u * (IntervalMatrix(matrix) @ u[0])[None]).sum_over(1)

    def slopes(self, u: Interval, value: Interval, matrix: np.ndarray) -> Interval:
        return (IntervalMatrix(matrix) @ u[0] + IntervalMatrix(matrix.T) @ u[0])[None]

    def monotone(self, nonneg: np.ndarray, nonpos: np.ndarray, matrix: np.ndarray) -> tuple[Flags, Flags]:
        has_no_negative = bool(matrix.min() >= 0)
        return has_no_negative and bool(nonneg.all()), has_no_negative and bool(nonpos.all())

    def degree(self, parameter: Parameter) -> int:
        return 2

    def expand(self, u: np.ndarray, matrix: np.ndarray) -> FloatExpansion:
        doubled = matrix + matrix.T
        slopes = u @ doubled
        return FloatExpansion((u * slopes).sum(1) / 2, slopes, AtomHessian(np.zeros(u.shape), block=doubled[None]))

    def exact(self, u: Exact, matrix: np.ndarray) -> tuple[Exact, Exact]:
        product = ExactMatrix(matrix) @ u[0]
        return (u[0] * product).sum()[None], (product + ExactMatrix(matrix.T) @ u[0])[None]

    def exact_hessian(self, u: Exact, matrix: np.ndarray) -> np.ndarray:
        return (Exact.of(matrix) + Exact.of(matrix.T)).rationals()[None]
