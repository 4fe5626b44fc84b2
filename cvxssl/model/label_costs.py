"""What each surrogate costs under the label k of n, as options in the form of :mod:`cvxssl.model.row_costs`.

φ is the margin loss. It is None where a surrogate has its own, or where only the shape is asked for. f holds a row's
scores. With ordered levels there is one, and the local coordinates are f, θ_0, ..., θ_(n−2).
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.atoms import Atom, LogGap, Logistic
from cvxssl.model.losses import LOSSES, atom_of
from cvxssl.model.multinomial import Minus
from cvxssl.model.row_costs import Option, Term

LabelCosts = Callable[[Atom | None, int, int], list[Option]]

# Terms are equal only if they share their atom, so each of these exists once.
_LOGISTIC = Logistic()
_LOG_GAP = LogGap()
_MINUS = Minus()


def binary(phi: Atom | None, k: int, n: int) -> list[Option]:
    """φ(f) for the second class, and φ(−f) for the first."""
    return _sum([Term(phi, direction=(2 * k - 1,))])


def one_vs_rest(phi: Atom | None, k: int, n: int) -> list[Option]:
    """φ(f_k) + Σ_{j≠k} φ(−f_j)."""
    terms = [_term(phi, n, minus=j) for j in range(n)]
    terms[k] = _term(phi, n, plus=k)
    return _sum(terms)


def one_vs_one(phi: Atom | None, k: int, n: int) -> list[Option]:
    """Σ_{j≠k} φ(f_kj), with a score for each pair k < j, and f_jk = −f_kj."""
    place = {pair: s for s, pair in enumerate(combinations(range(n), 2))}
    return _sum(_term(phi, len(place), plus=place.get((k, j)), minus=place.get((j, k))) for j in _others(k, n))


def weston_watkins(phi: Atom | None, k: int, n: int) -> list[Option]:
    """Σ_{j≠k} φ(f_k − f_j)."""
    return _sum(_term(phi, n, plus=k, minus=j) for j in _others(k, n))


def crammer_singer(phi: Atom | None, k: int, n: int) -> list[Option]:
    """max_{j≠k} φ(f_k − f_j)."""
    return _largest(_term(phi, n, plus=k, minus=j) for j in _others(k, n))


def lee_lin_wahba(phi: Atom | None, k: int, n: int) -> list[Option]:
    """Σ_{j≠k} φ(−f_j), for scores that sum to 0."""
    return _sum(_term(phi, n, minus=j) for j in _others(k, n))


def multinomial(phi: Atom | None, k: int, n: int) -> list[Option]:
    """−f_k. The class ``Multinomial`` adds logsumexp(f) to every label's cost."""
    return _sum([_term(_MINUS, n, plus=k)])


def all_threshold(phi: Atom | None, k: int, n: int) -> list[Option]:
    """Σ_{j<k} φ(f − θ_j) + Σ_{j≥k} φ(θ_j − f)."""
    return [_threshold_terms(phi, k, n, weights=[1.0] * (n - 1))]


def immediate_threshold(phi: Atom | None, k: int, n: int) -> list[Option]:
    """φ(f − θ_(k−1)) + φ(θ_k − f)."""
    weights = [float(j in (k - 1, k)) for j in range(n - 1)]
    return [_threshold_terms(phi, k, n, weights)]


def cost_sensitive(matrix: Sequence[Sequence[float]], phi: Atom | None, k: int, n: int) -> list[Option]:
    """As ``all_threshold``, with term j weighted by |matrix[k][j + 1] − matrix[k][j]|."""
    if len(matrix) != n:
        raise InputError(f"The cost matrix has {len(matrix)} rows, but there are {n} levels.")
    return [_threshold_terms(phi, k, n, weights=np.abs(np.diff(matrix[k])))]


def cumulative_link(phi: Atom | None, k: int, n: int) -> list[Option]:
    """−ln[σ(θ_k − f) − σ(θ_(k−1) − f)].

    That is the logistic ``immediate_threshold`` cost, plus −ln(1 − e^−(θ_k − θ_(k−1))) for an inner level.
    """
    (option,) = immediate_threshold(_LOGISTIC, k, n)
    is_inner = 0 < k < n - 1
    gap = _term(_LOG_GAP, n, plus=k + 1, minus=k)
    return [[*option, (float(is_inner), gap)]]


def least_absolute_error(phi: Atom | None, k: int, n: int) -> list[Option]:
    """|k + 1 − f|, which is the absolute loss of f − k."""
    return _sum([Term(atom_of(LOSSES["absolute"]), direction=(1,), constant=-k)])


def _term(atom: Atom | None, size: int, plus: int | None = None, minus: int | None = None) -> Term:
    """atom(local[plus] − local[minus]), for so many local coordinates."""
    return Term(atom, direction=_direction(size, plus, minus))


@lru_cache(maxsize=1024)
def _direction(size: int, plus: int | None, minus: int | None) -> tuple[int, ...]:
    """Each of many labels asks for nearly the same ones."""
    return tuple((r == plus) - (r == minus) for r in range(size))


def _sum(terms: Iterable[Term]) -> list[Option]:
    return [[(1.0, term) for term in terms]]


def _largest(terms: Iterable[Term]) -> list[Option]:
    return [[(1.0, term)] for term in terms]


def _others(k: int, n: int) -> list[int]:
    return [j for j in range(n) if j != k]


def _threshold_terms(phi: Atom | None, k: int, n: int, weights: Iterable[float]) -> Option:
    """Σ_{j<k} weights[j]·φ(f − θ_j) + Σ_{j≥k} weights[j]·φ(θ_j − f)."""
    option = []
    for j, weight in enumerate(weights):
        if j < k:
            option.append((weight, _term(phi, n, plus=0, minus=j + 1)))
        else:
            option.append((weight, _term(phi, n, plus=j + 1, minus=0)))
    return option
