"""The one form: a label costs the largest of its options, and an option is Σ weight · atom(a·scores + b).

Shapes: there are n rows, K labels, O options, T terms and R local coordinates. Arrays have their rows last.
Under responsibilities q for the options, a term's *mass* is the weight that it has in Σ_o q_o·option_o.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
import scipy

from cvxssl.model.atoms import Atom, Expansion, Expression, Rigorous
from cvxssl.utils.matrices import Matrix

#: Up to so many entries in a row, a table is multiplied as it stands.
_NARROW = 32


class Term(NamedTuple):
    """atom(direction·local + constant). A row's *local* coordinates are its scores, then the thresholds."""

    atom: Atom | None  # None while only the shape is asked for
    direction: tuple[int, ...]
    constant: int = 0


Option = list[tuple[float, Term]]


class Kinks(NamedTuple):
    """For each kink of each term: that term, and as columns the knot and the jump of the slope there."""

    terms: np.ndarray
    knots: np.ndarray
    jumps: np.ndarray


#: An array of floats, of intervals or of rationals, or a CVXPY expression.
Summable = Any


def combine(coefficients: Iterable[float], arrays: Sequence[Summable]) -> Summable:
    """Σ coefficient·array in the arrays' own arithmetic, with no work for coefficients of 0 and ±1."""
    parts = []
    for coefficient, array in zip(coefficients, arrays, strict=True):
        if coefficient == 1:
            parts.append(array)
        elif coefficient == -1:
            parts.append(-array)
        elif coefficient:
            parts.append(array * float(coefficient))
    if not parts:
        return arrays[0] * 0
    return reduce(add, parts)


def combine_rows(matrix: np.ndarray, arrays: Sequence[Summable]) -> list[Summable]:
    """matrix @ arrays, in the arrays' own arithmetic.

    A wide matrix is halved, and rows that agree on a half share its sum. So the K options of one-vs-rest take about
    K·log K additions, not K², and no term is subtracted again, which an overflow would spoil.
    """
    if len(arrays) <= _NARROW:
        return [combine(row, arrays) for row in matrix]
    sums: dict[tuple[int, bytes], Summable] = {}

    def partial_sum(row: np.ndarray, start: int) -> Summable:
        used = np.flatnonzero(row)
        if len(used) <= 2:
            return combine(row[used], [arrays[start + t] for t in used.tolist()])
        key = (start, row.tobytes())
        if key not in sums:
            half = len(row) // 2
            halves = [(row[:half], start), (row[half:], start + half)]
            sums[key] = reduce(add, [partial_sum(part, first) for part, first in halves if part.any()])
        return sums[key]

    return [partial_sum(row, 0) if row.any() else arrays[0] * 0 for row in matrix]


@dataclass(frozen=True, eq=False)
class RowCosts:
    """What one row costs under each label, apart from the row's features.

    Attributes
    ----------
    directions, constants : (T, R) and (T,); the terms' arguments are z = directions @ local + constants
    mix : (O, T); the options cost mix @ atoms(z)
    option_label : (O,), ascending
    sum_to_zero : whether the scores are constrained to sum to zero
    """

    n_scores: int
    n_thresholds: int
    atoms: tuple[Any, ...]
    directions: np.ndarray
    constants: np.ndarray
    mix: np.ndarray
    option_label: np.ndarray
    sum_to_zero: bool = False

    #: Whether the atom is a function of all terms together that a common shift of them does not change.
    couples_terms = False

    @classmethod
    def of(cls, labels: Sequence[Sequence[Option]], n_scores: int, sum_to_zero: bool) -> "RowCosts":
        """The costs in which ``labels[k]`` lists the options of label k."""
        options = [option for choices in labels for option in choices]
        terms = list(dict.fromkeys(term for option in options for weight, term in option if weight))
        place = {term: t for t, term in enumerate(terms)}
        mix = np.zeros((len(options), len(terms)))
        for o, option in enumerate(options):
            for weight, term in option:
                if weight:
                    mix[o, place[term]] += weight
        directions = np.array([term.direction for term in terms], dtype=float)
        return cls(
            n_scores,
            n_thresholds=directions.shape[1] - n_scores,
            atoms=tuple(term.atom for term in terms),
            directions=directions,
            constants=np.array([term.constant for term in terms], dtype=float),
            mix=mix,
            option_label=np.repeat(np.arange(len(labels)), [len(choices) for choices in labels]),
            sum_to_zero=sum_to_zero,
        )

    @property
    def n_local(self) -> int:
        return self.n_scores + self.n_thresholds

    @property
    def n_terms(self) -> int:
        return len(self.atoms)

    @property
    def has_rival_options(self) -> bool:
        """Whether a label costs the largest of several options."""
        return self.n_options > self.n_classes

    @property
    def n_classes(self) -> int:
        return int(self.option_label[-1]) + 1

    @property
    def n_options(self) -> int:
        return len(self.mix)

    @cached_property
    def options_of(self) -> list[np.ndarray]:
        """The options of each label."""
        return [np.flatnonzero(self.option_label == k) for k in range(self.n_classes)]

    @cached_property
    def owners(self) -> np.ndarray:
        """(K, O), with a 1 where the option is the label's."""
        return np.eye(self.n_classes)[:, self.option_label]

    @cached_property
    def sparse_directions(self) -> Matrix:
        return scipy.sparse.csr_array(self.directions)

    @cached_property
    def distinct_mix(self) -> Matrix:
        """``mix`` less the weight that most options give each term, as a sparse matrix."""
        usual = np.quantile(self.mix, 0.5, axis=0, method="lower")
        return scipy.sparse.csr_array(self.mix - usual)

    @cached_property
    def has_diagonal_hessian(self) -> bool:
        """Whether each term depends on one local coordinate alone."""
        return not self.couples_terms and bool((np.count_nonzero(self.directions, axis=1) <= 1).all())

    @cached_property
    def least_squares_targets(self) -> np.ndarray | None:
        """The vectors t_k (K, S) of ±1, if each label k costs ‖f − t_k‖² at the scores f."""
        if self.n_thresholds or self.sum_to_zero or self.has_rival_options or not self.has_diagonal_hessian:
            return None
        is_quadratic = all(atom.is_rational and atom.pieces == ((1, -2, 1),) for atom, _ in self.groups)
        has_one_term_for_each_score = np.isin(self.mix, (0, 1)).all() and (self.mix @ self.directions**2 == 1).all()
        if not is_quadratic or not has_one_term_for_each_score or self.constants.any():
            return None
        return self.mix @ self.directions

    @property
    def effective_directions(self) -> np.ndarray:
        """The costs depend on the local coordinates only through their products with these."""
        return self.directions

    def margins(self, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For atoms that fall and rows that have these options: each row and direction along which its cost falls."""
        terms, rows = np.nonzero(self.mix.T @ allowed)
        return rows, self.directions[terms]

    def common_expressions(self, z: list[Expression]) -> list[Expression]:
        """What every option costs beside its terms, in CVXPY."""
        return []

    @cached_property
    def groups(self) -> list[tuple[Any, slice | np.ndarray]]:
        """Each distinct atom, with the index of its terms."""
        distinct = list(dict.fromkeys(self.atoms))
        if len(distinct) == 1:
            return [(distinct[0], slice(None))]
        return [(atom, np.flatnonzero([other is atom for other in self.atoms])) for atom in distinct]

    @cached_property
    def kinks(self) -> Kinks:
        rows = [(t, knot, jump) for t, atom in enumerate(self.atoms) for knot, jump in atom.kinks]
        table = np.array(rows, dtype=float).reshape(-1, 3)
        return Kinks(table[:, 0].astype(int), table[:, 1:2], table[:, 2:3])

    def per_term(self, per_kink: np.ndarray) -> np.ndarray:
        """Sums (T, n) over each term's kinks."""
        if self._kink_owners is None:
            return per_kink
        return self._kink_owners @ per_kink

    @cached_property
    def _kink_owners(self) -> np.ndarray | None:
        """A 1 where the kink is the term's; None if each term has exactly one."""
        terms = np.arange(self.n_terms)
        if np.array_equal(self.kinks.terms, terms):
            return None
        return (terms[:, None] == self.kinks.terms).astype(float)

    @cached_property
    def is_rational(self) -> bool:
        """Whether costs and their slopes are rational at rational weights."""
        return all(atom.is_rational for atom, _ in self.groups)

    @cached_property
    def is_balanced(self) -> bool:
        """Whether, at any scores, some responsibilities make the row's gradient zero.

        Then w_sup is in C whatever the rows are: the paper's Theorems 1 and 2.
        """
        return self.is_mirrored and self.atoms[0].is_decreasing

    @cached_property
    def is_mirrored(self) -> bool:
        """Whether this is the paper's setting: two labels that cost φ(−f) and φ(f)."""
        return self._mix_is_identity and self.directions.tolist() == [[-1], [1]] and not self.constants.any()

    def mixed(self, values: np.ndarray) -> np.ndarray:
        """mix @ values, in which an infinite term spoils only the options that use it."""
        if self._mix_is_identity:
            return values
        if np.isfinite(values).all():
            return self.mix @ values
        return np.array(combine_rows(self.mix, list(values)))

    def masses(self, q: np.ndarray) -> np.ndarray:
        """The terms' masses (T, n) under the responsibilities q (O, n): mixᵀ @ q."""
        if self._mix_is_identity:
            return q
        return self.mix.T @ q

    @cached_property
    def _mix_is_identity(self) -> bool:
        return np.array_equal(self.mix, np.eye(len(self.mix)))

    def float_arguments(self, local: np.ndarray) -> np.ndarray:
        """z (T, n) from local coordinates (R, n)."""
        z = self.float_argument_changes(local)
        if self._has_constants:
            z += self.constants[:, None]
        return z

    @cached_property
    def _has_constants(self) -> bool:
        return bool(self.constants.any())

    def float_argument_changes(self, local: np.ndarray) -> np.ndarray:
        if len(local) == 1:
            return self.directions * local
        if len(local) > _NARROW:
            return self.sparse_directions @ local
        return self.directions @ local

    def float_local_gradient(self, slopes: np.ndarray) -> np.ndarray:
        """The gradient (R, n) by the local coordinates, from that (T, n) by z."""
        if self.n_local > _NARROW:
            return self._sparse_directions_t @ slopes
        return self.directions.T @ slopes

    @cached_property
    def _sparse_directions_t(self) -> Matrix:
        return scipy.sparse.csr_array(self.directions.T)

    def expand(self, z: np.ndarray) -> Expansion:
        """:meth:`Atom.expand` of every term."""
        if len(self.groups) == 1:
            return self.atoms[0].expand(z)
        value, slope, curvature = np.empty((3, *z.shape))
        for atom, terms in self.groups:
            value[terms], slope[terms], curvature[terms] = atom.expand(z[terms])
        return value, slope, curvature

    def option_values(self, z: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The cost (O, n) of each option, from the values of its terms."""
        return self.mixed(values)

    def float_costs(self, local: np.ndarray) -> np.ndarray:
        """The cost (K, n) of each label, in floats."""
        z = self.float_arguments(local)
        values, _, _ = self.expand(z)
        return self._float_by_label(self.option_values(z, values))

    def _float_by_label(self, per_option: np.ndarray) -> np.ndarray:
        if not self.has_rival_options:
            return per_option
        return np.array([per_option[options].max(0) for options in self.options_of])

    def largest_options(self, z: np.ndarray, tolerance: float = 0.0) -> np.ndarray:
        """Which options (O, n) cost what their label does."""
        values, _, _ = self.expand(z)
        costs = self.mixed(values)
        label_costs = self._float_by_label(costs)[self.option_label]
        return ~(costs < label_costs - tolerance)

    def derivatives(
        self, z: np.ndarray, mass: np.ndarray, slopes: np.ndarray, curvatures: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient (T, n) of the expected cost by the terms' arguments, and its curvature.

        That curvature is what the next three methods take.
        """
        return mass * slopes, mass * curvatures

    def hessian_row(self, curvature: np.ndarray, r: int) -> np.ndarray:
        """Each row's second derivatives (R − r, n) by the local coordinate r and each from r on."""
        terms = np.flatnonzero(self.directions[:, r])
        if len(terms) < self.n_terms:
            curvature = curvature[terms]
        return (self.directions[terms, r:].T * self.directions[terms, r]) @ curvature

    def hessian_diagonal(self, curvature: np.ndarray) -> np.ndarray:
        """Each row's second derivative (R, n) by each local coordinate."""
        return (self._sparse_directions_t * self._sparse_directions_t) @ curvature

    def hessian_times(self, curvature: np.ndarray, change: np.ndarray) -> np.ndarray:
        """Each row's Hessian times a change (R, n) of its local coordinates."""
        return self.float_local_gradient(curvature * self.float_argument_changes(change))

    def balancing(self, z: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Where :attr:`is_balanced`, the responsibilities (O, n) that do it: the paper's Table 1."""
        q = 1 / np.clip(self.mixed(-slopes), 1e-150, 1e150)
        return np.where(q > 1e-140 * q.sum(0), q / q.sum(0), 0)

    def arguments(self, local: Sequence[Summable]) -> list[Summable]:
        """z in any arithmetic."""
        z = self.argument_changes(local)
        for t in np.flatnonzero(self.constants):
            z[t] = z[t] + int(self.constants[t])
        return z

    def argument_changes(self, local: Sequence[Summable]) -> list[Summable]:
        """The change of z for a change of the local coordinates."""
        return combine_rows(self.directions, local)

    def local_gradient(self, slopes: Sequence[Summable]) -> list[Summable]:
        """The gradient by the local coordinates, from that by z."""
        return combine_rows(self.directions.T, slopes)

    def option_costs(self, z: list[Rigorous]) -> list[Rigorous]:
        """The cost of each option. From here on, the arithmetic is rigorous."""
        values = [atom.value(x) for atom, x in zip(self.atoms, z, strict=True)]
        return combine_rows(self.mix, values)

    def by_label(self, per_option: list[Rigorous]) -> list[Rigorous]:
        """The largest value among each label's options."""
        return [largest([per_option[o] for o in options]) for options in self.options_of]

    def subgradients(self, z: list[Rigorous]) -> list[Rigorous]:
        return [atom.subgradients(x) for atom, x in zip(self.atoms, z, strict=True)]

    def option_rates(self, z: list[Rigorous], change: list[Rigorous]) -> list[Rigorous]:
        """The derivative of each option along a change of the arguments."""
        terms = [u * dz for u, dz in zip(self.subgradients(z), change, strict=True)]
        return combine_rows(self.mix, terms)

    def expected_slopes(self, z: list[Rigorous], q: list[Rigorous]) -> list[Rigorous]:
        """The derivative of Σ q·option by each argument."""
        masses = combine_rows(self.mix.T, q)
        return [u * mass for u, mass in zip(self.subgradients(z), masses, strict=True)]

    def least_curvatures(self, z: list[Rigorous], options: np.ndarray) -> list[tuple[np.ndarray, Rigorous]]:
        """Directions with curvatures, such that each row's option has a Hessian ≥ Σ curvature·direction²."""
        curvatures = [x.of(atom.least_curvature(x)) for atom, x in zip(self.atoms, z, strict=True)]
        return [(self.directions[t], curvature * self.mix[options, t]) for t, curvature in enumerate(curvatures)]

    def dual_values(self, y: list[Rigorous], q: list[Rigorous], weight: np.ndarray) -> list[Rigorous]:
        """The summands y·constant − mass·atom*(y / mass) of Fenchel's bound, for slopes y that are in range."""
        parts = []
        is_used = (self.masses(np.array([part.high > 0 for part in q])) > 0) & (weight > 0)
        masses = combine_rows(self.mix.T, q)
        for t, (atom, constant) in enumerate(zip(self.atoms, self.constants, strict=True)):
            rows = slice(None) if is_used[t].all() else np.flatnonzero(is_used[t])
            mass = masses[t][rows].weighted(weight[rows])
            slope = y[t][rows]
            # A mass too small to divide by has the slope 0, unless the repair moved it.
            is_nonzero = (slope.low != 0) | (slope.high != 0)
            u = (slope * mass.inverse()).where(is_nonzero, 0.0).clip(*atom.slope_range)
            parts.append(slope * int(constant) - mass * atom.conjugate(u))
        return parts


def largest(arrays: Sequence[Rigorous]) -> Rigorous:
    """The entrywise maximum."""
    return reduce(lambda best, other: best.maximum(other), arrays)
