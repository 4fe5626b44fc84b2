"""A conditional risk as a small convex program, from which all its minimisers follow."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from cvxssl.arithmetic.rational import ONE, ZERO, Rational, rational
from cvxssl.arithmetic.summands import (
    LINEAR,
    NOT_NEGATIVE,
    VANISHING,
    Curve,
    Form,
    Limit,
    Summand,
    coordinate,
    difference,
    minimise,
    some_point,
)
from cvxssl.consistency.minimizers import Minimizers
from cvxssl.consistency.smooth import RiskTerm, newton
from cvxssl.errors import InputError
from cvxssl.model.atoms import Atom, Exponential
from cvxssl.model.losses import Loss, atom_of
from cvxssl.model.multinomial import Minus
from cvxssl.model.piecewise import Piecewise, piece_value
from cvxssl.model.row_costs import Option, Term
from cvxssl.model.surrogates import Surrogate

_EXPONENTIAL = Exponential()
_SMALLEST_SHARE = ONE / 10**100
#: With a smooth loss, scores are tied if they agree to at least so many decimal places. Newton's method finds more.
_LEAST_DIGITS = 40
_SPARE_DIGITS = 5


def built_in_atom(loss: Loss) -> Atom:
    atom = atom_of(loss)
    if not atom.is_built_in:
        raise InputError("This check takes a built-in loss or a PiecewiseLoss, and not an ExpressionLoss.")
    return atom


class ConditionalRisk:
    """Σ mass·atom(form) plus a linear form, under linear constraints that ``start`` meets.

    The first ``size`` variables are the user's. Further ones state a largest value, or a logsumexp.
    """

    def __init__(self, start: Sequence[int]) -> None:
        self.size = len(start)
        self.start = [rational(entry) for entry in start]
        self.terms: list[RiskTerm] = []
        self.constraints: list[Summand] = []
        self.linear = Form({})

    @classmethod
    def of(cls, surrogate: Surrogate, loss: Loss | None, p: Sequence[Fraction]) -> "ConditionalRisk":
        """Σ_k p_k·c_k, as a function of the scores and then the thresholds."""
        n_scores, n_thresholds = surrogate.shape(len(p))
        phi = None if loss is None else built_in_atom(loss)
        costs = [surrogate.options(phi, k, len(p)) for k in range(len(p))]
        terms = _distinct_terms(costs)

        risk = cls(start=[0] * n_scores + list(range(n_thresholds)))
        risk._add_expected_cost(costs, p)
        if surrogate.form.couples_terms:
            risk._add_log_sum_exp(terms)
        for j in range(n_scores, risk.size - 1):  # The thresholds never fall.
            risk.constraints.append((NOT_NEGATIVE, difference(j + 1, j)))
        # Where only differences count, centring the scores loses nothing and makes the minimisers' ranges finite.
        only_differences_count = surrogate.form.couples_terms or not any(sum(term.direction) for term in terms)
        if surrogate.sum_to_zero or only_differences_count:
            risk.centre(n_scores)
        return risk

    def centre(self, n_scores: int) -> None:
        """Require that the scores sum to 0."""
        self.constraints.append((VANISHING, Form(dict.fromkeys(range(n_scores), ONE))))

    def add(self, mass: Rational, atom: Atom | None, form: Form) -> None:
        """Add mass·atom(form)."""
        assert atom is not None
        if isinstance(atom, Minus):
            self.linear = self.linear.plus(form, -mass)
        elif mass:
            self.terms.append(RiskTerm(mass, atom, form))

    def minimizers(self) -> Minimizers:
        if all(term.atom.is_rational for term in self.terms):
            return self._exact_minimizers()
        return self._smooth_minimizers()

    def _add_expected_cost(self, costs: list[list[Option]], p: Sequence[Fraction]) -> None:
        """``costs[k]`` lists the options of label k. Where there are several, each is one term."""
        masses = dict.fromkeys(_distinct_terms(costs), ZERO)
        for share, options in zip(map(rational, p), costs, strict=True):
            if len(options) == 1:
                for weight, term in options[0]:
                    masses[term] = masses.get(term, ZERO) + share * rational(weight)
            elif share:
                self._add_largest(share, [term for ((_, term),) in options])
        for term, mass in masses.items():
            self.add(mass, term.atom, _argument(term))

    def _add_log_sum_exp(self, terms: list[Term]) -> None:
        """logsumexp(z) = min_s s − 1 + Σ_t e^−(s − z_t)."""
        s = self._new_variable(ZERO)
        self.linear = self.linear.plus(s)
        for term in terms:
            self.add(ONE, _EXPONENTIAL, s.plus(_argument(term), -ONE))

    def _add_largest(self, mass: Rational, terms: list[Term]) -> None:
        """Add mass·max_t φ(z_t), in a form whose constraints are linear."""
        atom = terms[0].atom
        arguments = [_argument(term) for term in terms]
        if atom is not None and atom.is_decreasing:  # φ(min_t z_t)
            self.add(mass, atom, self._least(arguments))
            return
        assert isinstance(atom, Piecewise)
        if atom.is_polyhedral:  # −min of −(b·z_t + c), over all t and all pieces
            lines = [Form({}, -rational(c)).plus(z, -rational(b)) for _, b, c in atom.pieces for z in arguments]
            self.add(mass, Minus(), self._least(lines))
            return
        m = _mirror_constant(atom)
        if m is None:
            raise InputError(
                "The largest of several values of this loss can be least at an irrational point, where ties cannot "
                "be decided exactly. Use a loss that never rises, is piecewise linear, or is symmetric."
            )
        # φ(min_t min(z_t, m − z_t))
        mirrored = [Form({}, rational(m)).plus(z, -ONE) for z in arguments]
        self.add(mass, atom, self._least(arguments + mirrored))

    def _new_variable(self, start: Rational) -> Form:
        self.start.append(start)
        return coordinate(len(self.start) - 1)

    def _least(self, forms: list[Form]) -> Form:
        """A new variable that is at most each of the forms."""
        least = self._new_variable(min(form.at(self.start) for form in forms))
        self.constraints += [(NOT_NEGATIVE, form.plus(least, -ONE)) for form in forms]
        return least

    def _exact_minimizers(self) -> Minimizers:
        """Subgradients that cancel at one minimiser are subgradients at every other, and nowhere else."""
        summands = [(_curve(term), term.form) for term in self.terms]
        summands += [(LINEAR, self.linear), *self.constraints]
        found = minimise(summands, self.start)
        assert found is not None  # Every loss is bounded below.
        point, subgradients = found
        limits = []
        for (curve, form), subgradient in zip(summands, subgradients, strict=True):
            low, high = curve.level(form.at(point), subgradient)
            if low is not None or high is not None:
                limits.append((form, low, high))
        return Minimizers(self.size, point, limits, escaping=[], tolerance=ZERO)

    def _smooth_minimizers(self) -> Minimizers:
        """Each atom falls strictly and is strictly convex, so its argument either escapes or has one best value."""
        digits = self._digits_of_a_tie()
        limits: list[Limit] = [(form, *curve.level(ZERO, ZERO)) for curve, form in self.constraints]
        escaping = self._escaping_terms(limits)
        staying = [term for t, term in enumerate(self.terms) if t not in escaping]
        point = newton(staying, [(LINEAR, self.linear), *self.constraints], self.start, digits + _SPARE_DIGITS)
        for form in [self.linear, *(term.form for term in staying)]:
            limits.append((form, form.at(point), form.at(point)))
        escaping_forms = [self.terms[t].form for t in escaping]
        return Minimizers(self.size, point, limits, escaping_forms, tolerance=ONE / 10**digits)

    def _digits_of_a_tie(self) -> int:
        """A near tie can be as close as the masses' fractions are long, so the digits grow with them."""
        masses = [term.mass for term in self.terms] + [abs(entry) for entry in self.linear.entries.values()]
        largest = max(masses)
        if min(masses) < _SMALLEST_SHARE * largest:
            raise InputError("With a smooth loss, a probability or weight is 0 or at least 1e-100 of the largest.")
        bits = max((mass / largest).height_bits() for mass in masses)
        return _LEAST_DIGITS + bits * 2 // 3

    def _escaping_terms(self, constraints: list[Limit]) -> set[int]:
        """The terms whose arguments can grow without end while no part of the risk rises."""
        changes = [Form(term.form.entries) for term in self.terms]
        cone = [*constraints, (self.linear, ZERO, ZERO)]
        cone += [(change, ZERO, None) for change in changes]
        escaping: set[int] = set()
        while True:  # Look for a ray of the cone on which one of the other arguments grows.
            others = Form({})
            for t in set(range(len(changes))) - escaping:
                others = others.plus(changes[t])
            if not others.entries:
                return escaping
            ray = some_point([*cone, (others, ONE, None)], [ZERO] * len(self.start))
            if ray is None:
                return escaping
            escaping |= {t for t, change in enumerate(changes) if change.at(ray)}


def _distinct_terms(costs: list[list[Option]]) -> list[Term]:
    """Those that have a weight in some option of some label."""
    options = [option for of_label in costs for option in of_label]
    return list(dict.fromkeys(term for option in options for weight, term in option if weight))


def _argument(term: Term) -> Form:
    entries = {j: rational(entry) for j, entry in enumerate(term.direction) if entry}
    return Form(entries, rational(term.constant))


def _curve(term: RiskTerm) -> Curve:
    """mass·atom, by the derivative 2·a·z + b of each piece."""
    assert isinstance(term.atom, Piecewise)
    knots = [rational(knot) for knot in term.atom.knots]
    pieces = [(2 * term.mass * rational(a), term.mass * rational(b)) for a, b, _ in term.atom.pieces]
    return Curve(knots, pieces)


def _mirror_constant(atom: Piecewise) -> Fraction | None:
    """The m for which φ(m − z) = φ(z), if there is one. It is the sum of the least and the greatest minimiser."""
    m = 2 * atom.minimiser
    for slope, low, high in atom.lines:
        if slope == 0:
            if low is None or high is None:
                return None
            m = low + high

    def value(z: Fraction) -> Fraction:
        n_knots_before = sum(knot < z for knot in atom.knots)
        return piece_value(atom.pieces[n_knots_before], z)

    # Three points settle each quadratic piece.
    ends = sorted({atom.minimiser, *atom.knots, *(m - knot for knot in atom.knots)})
    ends = [ends[0] - 1, *ends, ends[-1] + 1]
    middles = [(a + b) / 2 for a, b in pairwise(ends)]
    if all(value(z) == value(m - z) for z in ends + middles):
        return m
    return None
