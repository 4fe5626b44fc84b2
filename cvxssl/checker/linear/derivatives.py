"""Derivatives and conjugates of the costs of one row, by its terms' arguments. Safety needs none of them.

Responsibilities mix the options of the row. The mass of a term is its weight in that mixture.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from ..arithmetic import LONG_BITS, ONE, ZERO, Q, Span, Vector, dot, exp, total
from ..limits import require
from .losses import LOSSES, Atom, x_ln_x
from .surrogates import Costs, Softmax, Term

NO_MASS = "a term with no mass has a slope"


def slope_times(atom: Atom, span: Span, factor: Q, up: bool) -> Q:
    """A bound on factor × any subgradient in the span. At a point, the upper one is the derivative along factor."""
    if not factor:
        return ZERO
    needs_largest_slope = up == (factor > ZERO)
    return factor * atom.slope(span[needs_largest_slope], needs_largest_slope)


def is_subgradient(atom: Atom, z: Q, u: Q) -> bool:
    """For an atom whose slopes are exact."""
    return atom.slope(z, False) <= u <= atom.slope(z, True)


class FenchelGap(NamedTuple):
    """Up to a constant, mass·atom(z) − slope·z is never negative, and at most a row's part of the duality gap."""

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
        """Σ_o responsibility_o·(the weight of term t in option o), for each t."""
        masses = [ZERO] * len(self.costs.terms)
        for responsibility, option in zip(responsibilities, self.costs.options, strict=True):
            if responsibility:
                for t, weight in option:
                    masses[t] += responsibility * weight
        return masses

    def rates(self, z: list[Span], options: list[int], change: Vector) -> dict[int, Q]:
        """Upper bounds on the options' derivatives along a change of the arguments."""
        return self.costs.combine(options, lambda t: slope_times(self.costs.atoms[t], z[t], change[t], True))

    def slopes(self, z: list[Span], responsibilities: Vector, up: bool) -> Vector:
        """Bounds on the derivatives of Σ responsibility·option by each argument."""
        terms = zip(self.costs.atoms, z, self.masses(responsibilities), strict=True)
        return [slope_times(atom, span, mass, up) for atom, span, mass in terms]

    def curvatures(self, z: list[Span], option: int) -> Iterator[tuple[Term, Q]]:
        """Terms and numbers h, such that Σ h·∇z·∇zᵀ lies below the option's second derivative."""
        for t, weight in self.costs.options[option]:
            yield self.costs.terms[t], weight * self.costs.atoms[t].curvature(*z[t])

    def conjugates(self, responsibilities: Vector, weight: Q, slopes: Vector) -> Iterator[Q]:
        """Numbers whose sum is at least Σ y·∇z·w − weight·Σ responsibility·option, for all w. The slopes are y."""
        masses = [weight * mass for mass in self.masses(responsibilities)]
        for term, atom, mass, y in zip(self.costs.terms, self.costs.atoms, masses, slopes, strict=True):
            if not mass:
                require(not y, NO_MASS)
                continue
            value = mass * atom.conjugate(y / mass) - y * Q(term.constant)
            if value.d.bit_length() < LONG_BITS:
                value = value.reduced()
            yield value

    def gap(self, t: int, z: Vector, responsibilities: Vector, weight: Q, slopes: Vector) -> FenchelGap:
        mass = weight * self.masses(responsibilities)[t]
        return FenchelGap(self.costs.terms[t], self.costs.atoms[t], z[t], mass, slopes[t])

    def ignores(self, change: Vector) -> bool:
        """Whether this change of the arguments leaves every option as it is."""
        return not any(change)

    def largest(self, z: list[Span], label: int) -> list[int]:
        """The options of a label that can be its largest."""
        options = self.costs.of_label[label]
        if len(options) == 1:
            return options
        floor = max(self.costs.values(z, options, False).values())
        upper_bounds = self.costs.values(z, options, True)
        return [o for o in options if upper_bounds[o] >= floor]


class SoftmaxDerivatives(Derivatives):
    """Option k is logsumexp(z) − z_k. With p = softmax(z), its gradient is p − e_k."""

    def probabilities(self, z: list[Span], up: bool) -> Vector:
        """Bounds on p. Each entry rises with its own argument, and falls with the others."""
        top = max(high for _, high in z)
        as_own = [exp(span[up] - top, up) for span in z]
        as_other = [exp(span[not up] - top, not up) for span in z]
        all_as_others = total(as_other)
        return [(own / (own + all_as_others - other)).rounded(up) for own, other in zip(as_own, as_other, strict=True)]

    def rates(self, z: list[Span], options: list[int], change: Vector) -> dict[int, Q]:
        """Within its bounds and with the sum 1, p has the largest p·change where it favours the largest changes."""
        low = self.probabilities(z, False)
        high = self.probabilities(z, True)
        rate = dot(low, change)
        spare = ONE - total(low)
        for t in sorted(range(len(z)), key=lambda t: change[t], reverse=True):
            extra = min(spare, high[t] - low[t])
            rate += extra * change[t]
            spare -= extra
        return {k: rate - change[k] for k in options}

    def slopes(self, z: list[Span], responsibilities: Vector, up: bool) -> Vector:
        mass = total(responsibilities)  # never negative, and 0 for a move
        if not mass:
            return [-responsibility for responsibility in responsibilities]
        probabilities = self.probabilities(z, up)
        return [mass * p - responsibility for p, responsibility in zip(probabilities, responsibilities, strict=True)]

    def curvatures(self, z: list[Span], option: int) -> Iterator[tuple[Term, Q]]:
        """The second derivative is Σ_{a<b} p_a·p_b·∇(z_a − z_b)·∇(z_a − z_b)ᵀ."""
        p = self.probabilities(z, False)
        for a, b in combinations(range(len(p)), 2):
            yield Term(a, b), p[a] * p[b]

    def conjugates(self, responsibilities: Vector, weight: Q, slopes: Vector) -> Iterator[Q]:
        """The conjugate of logsumexp is Σ p·ln p on the simplex. Here p = responsibilities + slopes / weight."""
        if not weight:
            require(not any(slopes), NO_MASS)
            return
        require(not total(slopes), "the slopes of a multinomial row do not sum to 0")
        for responsibility, y in zip(responsibilities, slopes, strict=True):
            yield weight * x_ln_x(responsibility + y / weight, True)

    def gap(self, t: int, z: Vector, responsibilities: Vector, weight: Q, slopes: Vector) -> FenchelGap:
        """The row's gap is a relative entropy. It is at least that of the classes t and 0 alone, a logistic gap."""
        own = weight * responsibilities[t] + slopes[t]
        first = weight * responsibilities[0] + slopes[0]
        return FenchelGap(Term(t, 0), LOSSES["logistic"], z[t] - z[0], mass=own + first, slope=-first)

    def ignores(self, change: Vector) -> bool:
        return all(x == change[0] for x in change)


def derivatives_of(costs: Costs) -> Derivatives:
    if isinstance(costs, Softmax):
        return SoftmaxDerivatives(costs)
    return Derivatives(costs)
