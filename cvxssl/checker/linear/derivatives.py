"""Derivatives and conjugates of the costs, and gradients by the weights. Safety needs none of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from ..arithmetic import HALF, ONE, ZERO, Q, Span, Vector, cancel, dot, exp, integers, products, total
from ..limits import require
from ..reading import nonnegative, vector
from .losses import LOSSES, Atom, x_ln_x
from .problem import Problem
from .surrogates import NOTHING, Costs, Softmax, Term


def slope_times(atom: Atom, span: Span, factor: Q, up: bool) -> Q:
    """A bound on factor × any subgradient in the span. At a point, the upper one is the derivative along factor."""
    end = up == (factor > ZERO)
    return factor * atom.slope(span[end], end) if factor else ZERO


def is_subgradient(atom: Atom, z: Q, u: Q) -> bool:
    return atom.slope(z, False) <= u <= atom.slope(z, True)


def unit(k: int, size: int) -> Vector:
    return [ONE if j == k else ZERO for j in range(size)]


class Gap(NamedTuple):
    """Up to a constant, mass·atom(z) − slope·z is never negative, and at most a row's share of the duality gap."""

    term: Term
    atom: Atom
    z: Q
    mass: Q
    slope: Q


class Derivatives:
    """Of the options of one row, as functions of the spans z of its terms' arguments."""

    def __init__(self, costs: Costs) -> None:
        self.costs = costs

    def masses(self, responsibilities: Vector) -> Vector:
        masses = [ZERO] * len(self.costs.terms)
        for responsibility, option in zip(responsibilities, self.costs.options, strict=True):
            for t, weight in option if responsibility else ():
                masses[t] += responsibility * weight
        return masses

    def rates(self, z: list[Span], options: list[int], change: Vector) -> dict[int, Q]:
        """Upper bounds on the options' derivatives along a change of the arguments."""
        return self.costs.combine(options, lambda t: slope_times(self.costs.atoms[t], z[t], change[t], True))

    def slopes(self, z: list[Span], responsibilities: Vector, up: bool) -> Vector:
        """Bounds on the derivatives of Σ responsibility·option by each argument."""
        return [slope_times(*term, up) for term in zip(self.costs.atoms, z, self.masses(responsibilities), strict=True)]

    def curvatures(self, z: list[Span], option: int) -> Iterator[tuple[Term, Q]]:
        for t, weight in self.costs.options[option]:
            yield self.costs.terms[t], weight * self.costs.atoms[t].curvature(*z[t])

    def conjugates(self, responsibilities: Vector, weight: Q, slopes: Vector) -> Iterator[Q]:
        """Numbers whose sum is at least Σ y·∇z·w − weight·Σ responsibility·option, for all w."""
        masses = [weight * mass for mass in self.masses(responsibilities)]
        for term, atom, mass, y in zip(self.costs.terms, self.costs.atoms, masses, slopes, strict=True):
            if mass:
                value = mass * atom.conjugate(y / mass) - y * Q(term.constant)
                yield Q(*cancel(value.n, value.d)) if value.d.bit_length() < 2048 else value
            else:
                require(not y, "a term with no mass has a slope")

    def gap(self, t: int, z: Vector, responsibilities: Vector, weight: Q, slopes: Vector) -> Gap:
        return Gap(self.costs.terms[t], self.costs.atoms[t], z[t], weight * self.masses(responsibilities)[t], slopes[t])

    def ignores(self, change: Vector) -> bool:
        return not any(change)

    def largest(self, z: list[Span], label: int) -> list[int]:
        """The options of a label that can be its largest."""
        options = self.costs.of_label[label]
        if len(options) == 1:
            return options
        floor = max(self.costs.values(z, options, False).values())
        return [o for o, value in self.costs.values(z, options, True).items() if value >= floor]


class SoftmaxDerivatives(Derivatives):
    def probabilities(self, z: list[Span], up: bool) -> Vector:
        top = max(high for _, high in z)
        own, rival = ([exp(span[end] - top, end) for span in z] for end in (up, not up))
        rivals = total(rival)
        return [(a / (a + rivals - b)).rounded(up) for a, b in zip(own, rival, strict=True)]

    def rates(self, z: list[Span], options: list[int], change: Vector) -> dict[int, Q]:
        low, high = self.probabilities(z, False), self.probabilities(z, True)
        rate, spare = dot(low, change), ONE - total(low)
        for t in sorted(range(len(z)), key=change.__getitem__, reverse=True):
            extra = min(spare, high[t] - low[t])
            rate, spare = rate + extra * change[t], spare - extra
        return {k: rate - change[k] for k in options}

    def slopes(self, z: list[Span], responsibilities: Vector, up: bool) -> Vector:
        mass = total(responsibilities)  # never negative, and 0 for a move
        probabilities = self.probabilities(z, up) if mass else responsibilities
        return [mass * p - responsibility for p, responsibility in zip(probabilities, responsibilities, strict=True)]

    def curvatures(self, z: list[Span], option: int) -> Iterator[tuple[Term, Q]]:
        for (a, p), (b, q) in combinations(enumerate(self.probabilities(z, False)), 2):
            yield Term(a, b), p * q

    def conjugates(self, responsibilities: Vector, weight: Q, slopes: Vector) -> Iterator[Q]:
        require(weight or not any(slopes), "a term with no mass has a slope")
        require(not total(slopes), "the slopes of a multinomial row do not sum to 0")
        for responsibility, y in zip(responsibilities, slopes, strict=True) if weight else ():
            yield weight * x_ln_x(responsibility + y / weight, True)

    def gap(self, t: int, z: Vector, responsibilities: Vector, weight: Q, slopes: Vector) -> Gap:
        """The row's gap is a relative entropy. It is at least that of the classes t and 0 alone, a logistic gap."""
        own, first = (weight * responsibilities[k] + slopes[k] for k in (t, 0))
        return Gap(Term(t, 0), LOSSES["logistic"], z[t] - z[0], own + first, -first)

    def ignores(self, change: Vector) -> bool:
        return all(x == change[0] for x in change)


def derivatives_of(costs: Costs) -> Derivatives:
    return {Costs: Derivatives, Softmax: SoftmaxDerivatives}[type(costs)](costs)


def sum_gradients(problem: Problem, rows: Sequence[int], slopes: Iterable[Vector], absolute: bool = False) -> Vector:
    """Σ y·∇z over the rows and terms, or Σ y·|∇z|."""
    # Rows with long denominators are summed apart, so that they do not lengthen the others.
    groups: dict[tuple[int, int], dict[int, Q]] = defaultdict(dict)
    for i, row in zip(rows, slopes, strict=True):
        by_output: dict[int, Q] = defaultdict(lambda: ZERO)
        for term, y in zip(problem.costs.terms, row, strict=True):
            by_output[term.plus] += y
            by_output[term.minus] += y if absolute else -y
        for output, y in by_output.items():
            if y and output != NOTHING:
                groups[output, y.d // (y.d & -y.d)][i] = y
    gradient = [ZERO] * problem.size
    for (output, _), group in groups.items():
        numerators, d = integers([[Q(*cancel(y.n, y.d)) if len(group) < 4 else y for y in group.values()]])
        columns, places = list(zip(*problem.data(group, absolute), strict=True)), problem.places(output)
        sums = products(numerators, [columns[j] for _, j in places], d * problem.scale)[0]
        for (position, _), x in zip(places, sums, strict=True):
            gradient[position] += x
    return gradient


def enclose_gradient(
    problem: Problem, rows: Sequence[int], slopes: Iterable[tuple[Vector, Vector]]
) -> tuple[Vector, Vector]:
    """The centre and radius of Σ ω·y·∇z, for slopes y between two bounds."""
    centres, radii = [], []
    for i, (low, high) in zip(rows, slopes, strict=True):
        half = problem.omega[i] * HALF
        centres.append([half * (a + b) for a, b in zip(low, high, strict=True)])
        radii.append([half * (b - a) for a, b in zip(low, high, strict=True)])
    return sum_gradients(problem, rows, centres), sum_gradients(problem, rows, radii, absolute=True)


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
