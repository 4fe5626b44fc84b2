"""The one form: a label costs the largest of its options, and an option is Σ weight · atom(a·scores + b)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from cvxssl.model.atoms import Atom, LogSumExp


class Term(NamedTuple):
    """atom(direction·local + constant). A row's *local* coordinates are its scores, then the thresholds."""

    atom: Atom | None  # None is the linear function −z
    direction: tuple[int, ...]
    constant: int = 0


Option = list[tuple[float, Term]]


def combine(coefficients: Iterable[float], arrays: Sequence[Any]) -> Any:
    """Σ coefficient·array in the arrays' own arithmetic, with no work for coefficients of 0 and ±1."""
    parts = [x if c == 1 else -x if c == -1 else x * float(c) for c, x in zip(coefficients, arrays, strict=True) if c]
    return reduce(lambda total, part: total + part, parts) if parts else arrays[0] * 0


@dataclass(frozen=True, eq=False)
class Template:
    """What one row costs under each label, apart from the row's features.

    Attributes
    ----------
    directions, constants : (T, R) and (T,); the terms' arguments are z = directions @ local + constants
    mix : (O, T); the options cost mix @ atoms(z), plus ``shared`` of all terms if there is one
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
    shared: LogSumExp | None = None
    sum_to_zero: bool = False

    @classmethod
    def of(cls, labels: Sequence[Sequence[Option]], n_scores: int, **extras: Any) -> "Template":
        """The template in which ``labels[k]`` lists the options of label k."""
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
            directions.shape[1] - n_scores,
            tuple(term.atom or _MINUS for term in terms),
            directions,
            np.array([term.constant for term in terms], dtype=float),
            mix,
            np.repeat(np.arange(len(labels)), [len(choices) for choices in labels]),
            **extras,
        )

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
    def groups(self) -> list[tuple[Any, Any]]:
        """Each distinct atom, with the index of its terms."""
        distinct = list(dict.fromkeys(self.atoms))
        if len(distinct) == 1:
            return [(distinct[0], slice(None))]
        return [(atom, np.flatnonzero([other is atom for other in self.atoms])) for atom in distinct]

    @cached_property
    def kinks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The term, the knot and the jump of each kink."""
        rows = [(t, knot, jump) for t, atom in enumerate(self.atoms) for knot, jump in atom.kinks]
        table = np.array(rows, dtype=float).reshape(-1, 3)
        return table[:, 0].astype(int), table[:, 1:2], table[:, 2:3]

    def per_term(self, per_kink: np.ndarray) -> np.ndarray:
        """Sums (T, n) over each term's kinks."""
        return per_kink if self._kink_owners is None else self._kink_owners @ per_kink

    @cached_property
    def _kink_owners(self) -> np.ndarray | None:
        terms = np.arange(len(self.atoms))
        return None if np.array_equal(self.kinks[0], terms) else (terms[:, None] == self.kinks[0]).astype(float)

    @cached_property
    def is_rational(self) -> bool:
        """Whether costs and their slopes are rational at rational weights."""
        return all(atom.is_rational for atom, _ in self.groups)

    @cached_property
    def is_balanced(self) -> bool:
        """Whether, at any scores, some share of the labels makes the row's gradient zero.

        Then w_sup is in C whatever the rows are: the paper's Theorems 1 and 2, and q = softmax for logsumexp.
        """
        return self.shared is not None or (self.is_mirrored and self.atoms[0].is_decreasing)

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
        return np.array([combine(weights, list(values)) for weights in self.mix])

    def masses(self, shares: np.ndarray) -> np.ndarray:
        """mixᵀ @ shares: how much of each term a mixture of options pays."""
        return shares if self._mix_is_identity else self.mix.T @ shares

    @cached_property
    def _mix_is_identity(self) -> bool:
        return np.array_equal(self.mix, np.eye(len(self.mix)))

    def float_arguments(self, local: np.ndarray) -> np.ndarray:
        """z (T, n) from local coordinates (R, n)."""
        z = self.directions * local if len(local) == 1 else self.directions @ local
        return z + self.constants[:, None] if self.constants.any() else z

    def expand(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray, Any]:
        """:meth:`Atom.expand` of every term."""
        if len(self.groups) == 1:
            return self.atoms[0].expand(z)
        value, slope, curvature = np.empty((3, *z.shape))
        for atom, terms in self.groups:
            value[terms], slope[terms], curvature[terms] = atom.expand(z[terms])
        return value, slope, curvature

    def float_costs(self, local: np.ndarray) -> np.ndarray:
        """The cost (K, n) of each label, in floats."""
        z = self.float_arguments(local)
        costs = self.mixed(self.expand(z)[0])
        if self.shared is not None:
            costs = costs + self.shared.expand(z)[0]
        return costs if self.n_options == self.n_classes else np.array([costs[o].max(0) for o in self.options_of])

    def arguments(self, local: Sequence[Any], *, linear: bool = False) -> list[Any]:
        """z in any arithmetic; with ``linear``, its change along a direction."""
        z = [combine(direction, local) for direction in self.directions]
        return z if linear else [x + int(c) if c else x for x, c in zip(z, self.constants, strict=True)]

    def option_costs(self, z: list[Any]) -> list[Any]:
        """The cost of each option, in rigorous arithmetic."""
        values = [atom.value(x) for atom, x in zip(self.atoms, z, strict=True)]
        common = 0 if self.shared is None else self.shared.value(z)
        return [combine(weights, values) + common for weights in self.mix]

    def by_label(self, per_option: list[Any]) -> list[Any]:
        """The largest value among each label's options, in rigorous arithmetic."""
        return [largest([per_option[o] for o in options]) for options in self.options_of]


def largest(arrays: Sequence[Any]) -> Any:
    """The entrywise maximum of rigorous arrays."""
    return reduce(lambda best, other: best.maximum(other), arrays)


class _Minus(Atom):
    """−z, which is bounded below only together with the logsumexp that it accompanies."""

    def expression(self, z: Any) -> Any:
        return -z

    def expand(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray, Any]:
        return -z, np.full(z.shape, -1.0), 0.0

    def value(self, z: Any) -> Any:
        return -z

    def slopes(self, z: Any) -> tuple[Any, Any]:
        return z * 0 - 1, z * 0 - 1

    def least_curvature(self, z: Any) -> np.ndarray:
        return np.zeros(len(z))

    def conjugate(self, u: Any) -> Any:
        return u * 0


_MINUS = _Minus()
