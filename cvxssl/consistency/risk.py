"""A conditional risk as a small convex program, and the set of all its minimisers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any

from flint import fmpq_mat

from cvxssl.arithmetic.rational import ONE, ZERO, approximate, fraction, rational
from cvxssl.arithmetic.summands import (
    LINEAR,
    NOT_NEGATIVE,
    VANISHING,
    Curve,
    Form,
    Limit,
    Summand,
    Vector,
    coordinate,
    difference,
    minimise,
    some_point,
)
from cvxssl.consistency.smooth import Charge, newton
from cvxssl.errors import InputError
from cvxssl.expressions.loss import ExpressionLoss
from cvxssl.model.atoms import Exponential
from cvxssl.model.losses import Loss
from cvxssl.model.multinomial import Minus
from cvxssl.model.piecewise import piece_value
from cvxssl.model.row_costs import Term
from cvxssl.model.surrogates import Surrogate

#: The forms that are not negative where a prediction is made, ties included.
Region = Sequence[Form]
_EXPONENTIAL = Exponential()
_SMALLEST_SHARE = ONE / 10**100


def atom_of(loss: Loss) -> Any:
    if isinstance(loss, ExpressionLoss):
        raise InputError("This check takes a built-in loss or a PiecewiseLoss, and not an ExpressionLoss.")
    return loss._atom


def curve_of(atom: Any, mass: Any = ONE) -> Curve:
    """mass·atom, for a piecewise linear-quadratic atom."""
    pieces = [(2 * mass * rational(a), mass * rational(b)) for a, b, _ in atom.pieces]
    return Curve([rational(knot) for knot in atom.knots], pieces)


@dataclass(frozen=True, eq=False)
class Minimizers:
    """The points within ``limits``, of which ``point`` is one. Its first ``size`` coordinates are the user's.

    If the risk only approaches its infimum, it does so as the ``escaping`` forms grow without end. ``tolerance`` is 0
    where everything is exact.
    """

    size: int
    point: Vector
    limits: list[Limit]
    escaping: list[Form]
    tolerance: Any

    @cached_property
    def _is_single(self) -> bool:
        """Whether the equations among the limits already leave no other point."""
        pinned = [form.entries for form, low, high in self.limits if low == high]
        matrix = [[entries.get(j, ZERO) for j in range(len(self.point))] for entries in pinned]
        return bool(matrix) and fmpq_mat(matrix).rank() == len(self.point)

    def within(self, region: Region) -> Vector | None:
        """A minimiser in the region, or the start of a ray in it on which the risk tends to its infimum; else None."""
        if self._is_single:
            return self.point if all(form.at(self.point) >= -self.tolerance for form in region) else None
        point = some_point([*self.limits, *((form, -self.tolerance, None) for form in region)], self.point)
        if point is None or not self.escaping:
            return point
        cone = [(Form(form.entries), ZERO, None if high is None else ZERO) for form, _, high in self.limits]
        cone += [(Form(form.entries), ZERO, None) for form in region]
        cone += [(Form(form.entries), ONE, None) for form in self.escaping]
        return None if some_point(cone, [ZERO] * len(point)) is None else point

    def shown(self, point: Vector) -> tuple[Any, ...] | None:
        """A minimiser as Fractions, or as floats where it is not exact; None if there is no minimiser."""
        return None if self.escaping else tuple(map(self._number, point[: self.size]))

    def _number(self, x: Any) -> Any:
        return fraction(x) if not self.tolerance else approximate(x) if abs(x) > self.tolerance else 0.0

    def ranges(self) -> tuple[tuple[Any, Any], ...] | None:
        """The least and the greatest value of each coordinate."""
        if self.escaping:
            return None
        if self._is_single:
            return tuple((x, x) for x in map(self._number, self.point[: self.size]))
        walls = [(NOT_NEGATIVE, Form({}, -low).plus(form)) for form, low, _ in self.limits if low is not None]
        walls += [(NOT_NEGATIVE, Form({}, high).plus(form, -ONE)) for form, _, high in self.limits if high is not None]

        def end(j: int, sign: int) -> Any:
            found = minimise([(LINEAR, coordinate(j, sign)), *walls], self.point)
            return -sign * math.inf if found is None else self._number(found[0][j])

        return tuple((end(j, 1), end(j, -1)) for j in range(self.size))


class Risk:
    """Σ mass·atom(form) plus a linear form, under linear constraints that ``start`` meets."""

    def __init__(self, start: Sequence[int]) -> None:
        self.size, self.start = len(start), [rational(entry) for entry in start]
        self.charges: list[Charge] = []
        self.constraints: list[Summand] = []
        self.linear = Form({})

    @classmethod
    def conditional(cls, surrogate: Surrogate, loss: Loss | None, p: Sequence[Fraction]) -> "Risk":
        """Σ_k p_k·c_k, as a function of the scores and then the thresholds."""
        n_scores, n_thresholds = surrogate.shape(len(p))
        risk = cls([0] * n_scores + list(range(n_thresholds)))
        labels = [surrogate.options(loss and atom_of(loss), k, len(p)) for k in range(len(p))]
        terms = dict.fromkeys(term for options in labels for option in options for weight, term in option if weight)
        masses = dict.fromkeys(terms, ZERO)
        for share, options in zip(map(rational, p), labels, strict=True):
            if len(options) == 1:
                for weight, term in options[0]:
                    masses[term] = masses.get(term, ZERO) + share * rational(weight)
            elif share:
                risk._add_largest(share, [term for ((_, term),) in options])
        for term, mass in masses.items():
            risk.add(mass, term.atom, _form(term))
        if surrogate.form.couples_terms:  # logsumexp(z) = min_s s − 1 + Σ_t e^−(s − z_t)
            s = risk._variable(ZERO)
            risk.linear = risk.linear.plus(s)
            risk.charges += [(ONE, _EXPONENTIAL, s.plus(_form(term), -ONE)) for term in terms]
        risk.constraints += [(NOT_NEGATIVE, difference(j + 1, j)) for j in range(n_scores, risk.size - 1)]
        # Where only differences count, centring the scores loses nothing and makes the minimisers' ranges finite.
        if surrogate.sum_to_zero or surrogate.form.couples_terms or not any(sum(term.direction) for term in terms):
            risk.centre(n_scores)
        return risk

    def centre(self, n_scores: int) -> None:
        self.constraints.append((VANISHING, Form(dict.fromkeys(range(n_scores), ONE))))

    def add(self, mass: Any, atom: Any, form: Form) -> None:
        """Add mass·atom(form), where the atom None is −z too."""
        if isinstance(atom, Minus | None):
            self.linear = self.linear.plus(form, -mass)
        elif mass:
            self.charges.append((mass, atom, form))

    def _variable(self, start: Any) -> Form:
        self.start.append(start)
        return coordinate(len(self.start) - 1)

    def _least(self, forms: list[Form]) -> Form:
        """A new variable that is at most each of the forms."""
        least = self._variable(min(form.at(self.start) for form in forms))
        self.constraints += [(NOT_NEGATIVE, form.plus(least, -ONE)) for form in forms]
        return least

    def _add_largest(self, mass: Any, terms: list[Term]) -> None:
        """Add mass·max_t φ(z_t), in a form whose constraints are linear."""
        atom: Any = terms[0].atom
        forms = [_form(term) for term in terms]
        if atom.is_decreasing:
            self.add(mass, atom, self._least(forms))
        elif atom.is_polyhedral:
            lines = [Form({}, -rational(c)).plus(form, -rational(b)) for _, b, c in atom.pieces for form in forms]
            self.add(mass, None, self._least(lines))
        elif (twice := _mirror(atom)) is not None:
            self.add(mass, atom, self._least(forms + [Form({}, rational(twice)).plus(form, -ONE) for form in forms]))
        else:
            raise InputError(
                "The largest of several values of this loss can be least at an irrational point, where ties cannot "
                "be decided exactly. Use a loss that never rises, is piecewise linear, or is symmetric."
            )

    def minimizers(self) -> Minimizers:
        return self._exact() if all(atom.is_rational for _, atom, _ in self.charges) else self._smooth()

    def _exact(self) -> Minimizers:
        """Subgradients that cancel at one minimiser are subgradients at every other, and nowhere else."""
        summands = [(curve_of(atom, mass), form) for mass, atom, form in self.charges]
        summands += [(LINEAR, self.linear), *self.constraints]
        point, slopes = minimise(summands, self.start)  # type: ignore[misc]
        limits = [(form, *curve.level(form.at(point), u)) for (curve, form), u in zip(summands, slopes, strict=True)]
        return Minimizers(self.size, point, [limit for limit in limits if limit[1:] != (None, None)], [], ZERO)

    def _smooth(self) -> Minimizers:
        """Each atom falls strictly and is strictly convex, so its argument either escapes or has one best value."""
        masses = [mass for mass, _, _ in self.charges] + [abs(entry) for entry in self.linear.entries.values()]
        if min(masses) < _SMALLEST_SHARE * max(masses):
            raise InputError("With a smooth loss, a probability or weight is 0 or at least 1e-100 of the largest.")
        walls: list[Limit] = [(form, *curve.level(ZERO, ZERO)) for curve, form in self.constraints]
        escapes = self._escapes(walls)
        staying = [charge for t, charge in enumerate(self.charges) if t not in escapes]
        # A near tie can be as close as the weights are long, so the digits grow with them.
        digits = 40 + max((mass / max(masses)).height_bits() for mass in masses) * 2 // 3
        point = newton(staying, [(LINEAR, self.linear), *self.constraints], self.start, digits + 5)
        pinned = [self.linear, *(form for _, _, form in staying)]
        limits = walls + [(form, form.at(point), form.at(point)) for form in pinned]
        return Minimizers(self.size, point, limits, [self.charges[t][2] for t in escapes], ONE / 10**digits)

    def _escapes(self, walls: list[Limit]) -> set[int]:
        """The charges whose arguments can grow without end while no part of the risk rises."""
        forms, found = [Form(form.entries) for _, _, form in self.charges], set[int]()
        cone = [*walls, (self.linear, ZERO, ZERO), *((form, ZERO, None) for form in forms)]
        while True:
            total = Form({})
            for t in set(range(len(forms))) - found:
                total = total.plus(forms[t])
            ray = some_point([*cone, (total, ONE, None)], [ZERO] * len(self.start)) if total.entries else None
            if ray is None:
                return found
            found |= {t for t, form in enumerate(forms) if form.at(ray)}


def _form(term: Term) -> Form:
    return Form({j: rational(entry) for j, entry in enumerate(term.direction) if entry}, rational(term.constant))


def _mirror(atom: Any) -> Fraction | None:
    """The c for which φ(c − z) = φ(z), if there is one."""
    flat = next(((low, high) for slope, low, high in atom.lines if not slope), (atom.minimiser, atom.minimiser))
    if None in flat:
        return None
    twice = flat[0] + flat[1]

    def value(z: Fraction) -> Fraction:
        return piece_value(atom.pieces[sum(knot < z for knot in atom.knots)], z)

    # Three points settle each quadratic piece.
    ends = sorted({atom.minimiser, *atom.knots, *(twice - knot for knot in atom.knots)})
    ends = [ends[0] - 1, *ends, ends[-1] + 1]
    probes = ends + [(a + b) / 2 for a, b in pairwise(ends)]
    return twice if all(value(z) == value(twice - z) for z in probes) else None
