"""The cost of each label in one row: the largest of its options, each a weighted sum of terms.

A row's outputs are its scores f, then the thresholds θ, and last a zero. φ is the problem's loss. The function of each
surrogate gives the options of label k among n.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

from .. import limits
from ..arithmetic import ONE, ZERO, Q, Span, Vector, exp, ln, total
from ..limits import require
from ..reading import fields, matrix, number, quote
from .losses import GAP, LOSSES, Atom, Piecewise, value_over

NOTHING = -1  # the output that is zero


class Term(NamedTuple):
    """atom(outputs[plus] − outputs[minus] + constant); the atom ``None`` is the problem's loss."""

    plus: int = NOTHING
    minus: int = NOTHING
    constant: int = 0
    atom: Atom | None = None


Option = list[tuple[Term, Q]]  # terms with their weights


def changed_weights(old: list[tuple[int, Q]], new: list[tuple[int, Q]]) -> list[tuple[int, Q]]:
    """The terms of the option new − old, by their numbers."""
    changes: dict[int, Q] = defaultdict(lambda: ZERO)
    for t, weight in new:
        changes[t] += weight
    for t, weight in old:
        changes[t] -= weight
    return [(t, change) for t, change in changes.items() if change]


class Costs:
    """The options of one row, as functions of the spans z of its terms' arguments.

    Terms are numbered by t, and the options of all labels together by o.
    """

    def __init__(self, by_label: list[list[Option]], loss: Atom) -> None:
        numbers: dict[Term, int] = {}
        self.options: list[list[tuple[int, Q]]] = []
        self.label_of: list[int] = []
        self.of_label: list[list[int]] = [[] for _ in by_label]
        for label, options in enumerate(by_label):
            for option in options:
                self.of_label[label].append(len(self.options))
                self.label_of.append(label)
                self.options.append([])
                for term, weight in option:
                    if weight:
                        t = numbers.setdefault(term, len(numbers))
                        self.options[-1].append((t, weight))
        self.changes = [changed_weights(last, option) for last, option in pairwise([[], *self.options])]
        self.terms = list(numbers)
        self.atoms = [term.atom or loss for term in self.terms]
        self.is_piecewise = all(isinstance(atom, Piecewise) for atom in self.atoms)

    def combine(self, options: list[int], of_term: Callable[[int], Q]) -> dict[int, Q]:
        """Σ_t weight_t·of_term(t), for each of these options.

        An option that differs from the one before it in few terms is found from that, so K options take O(K) steps.
        """
        value = cache(of_term)
        sums: dict[int, Q] = {}
        for o in options:
            if o - 1 in sums and len(self.changes[o]) < len(self.options[o]):
                sums[o] = sums[o - 1] + total(change * value(t) for t, change in self.changes[o])
            else:
                sums[o] = total(weight * value(t) for t, weight in self.options[o])
        return sums

    def values(self, z: list[Span], options: list[int], up: bool) -> dict[int, Q]:
        """Bounds on these options throughout the spans."""
        return self.combine(options, lambda t: value_over(self.atoms[t], z[t], up))


class Softmax(Costs):
    """Option k is logsumexp(z) − z_k."""

    def __init__(self, by_label: list[list[Option]], loss: Atom) -> None:
        super().__init__(by_label, loss)
        self.is_piecewise = False

    def values(self, z: list[Span], options: list[int], up: bool) -> dict[int, Q]:
        top = max(span[up] for span in z)
        logsumexp = top + ln(total(exp(span[up] - top, up) for span in z), up)
        return {k: logsumexp - z[k][not up] for k in options}


def sum_of(terms: Iterable[Term]) -> list[Option]:
    """The only option of a label that costs the sum of these terms."""
    return [[(term, ONE) for term in terms]]


def others(k: int, n: int) -> list[int]:
    return [j for j in range(n) if j != k]


def signed_term(score: int, is_positive: bool) -> Term:
    if is_positive:
        return Term(plus=score)
    return Term(minus=score)


def threshold_term(k: int, j: int, atom: Atom | None = None) -> Term:
    """Of f − θ_j for a threshold below label k, and of θ_j − f for one above it."""
    if j < k:
        return Term(plus=0, minus=1 + j, atom=atom)
    return Term(plus=1 + j, minus=0, atom=atom)


def adjacent_thresholds(k: int, n: int) -> list[int]:
    return [j for j in (k - 1, k) if 0 <= j < n - 1]


def binary(k: int, n: int) -> list[Option]:
    """φ(−f) for label 0, and φ(f) for label 1."""
    return sum_of([signed_term(0, k == 1)])


def one_vs_rest(k: int, n: int) -> list[Option]:
    """φ(f_k) + Σ_{j≠k} φ(−f_j)."""
    return sum_of(signed_term(j, j == k) for j in range(n))


def one_vs_one(k: int, n: int) -> list[Option]:
    """Σ_{j>k} φ(f_kj) + Σ_{j<k} φ(−f_jk), with the pairs a < b in lexicographic order."""
    terms = []
    for j in others(k, n):
        a, b = sorted((k, j))
        earlier_pairs = a * (2 * n - a - 1) // 2
        terms.append(signed_term(earlier_pairs + b - a - 1, k < j))
    return sum_of(terms)


def weston_watkins(k: int, n: int) -> list[Option]:
    """Σ_{j≠k} φ(f_k − f_j)."""
    return sum_of(Term(plus=k, minus=j) for j in others(k, n))


def crammer_singer(k: int, n: int) -> list[Option]:
    """max_{j≠k} φ(f_k − f_j)."""
    return [[(Term(plus=k, minus=j), ONE)] for j in others(k, n)]


def lee_lin_wahba(k: int, n: int) -> list[Option]:
    """Σ_{j≠k} φ(−f_j)."""
    return sum_of(Term(minus=j) for j in others(k, n))


def all_threshold(k: int, n: int) -> list[Option]:
    """Σ_{j<k} φ(f − θ_j) + Σ_{j≥k} φ(θ_j − f)."""
    return sum_of(threshold_term(k, j) for j in range(n - 1))


def weighted_thresholds(weights: list[Vector], k: int, n: int) -> list[Option]:
    """As ``all_threshold``, with the weight weights[k][j] on the term of θ_j."""
    return [[(threshold_term(k, j), weights[k][j]) for j in range(n - 1)]]


def immediate_threshold(k: int, n: int) -> list[Option]:
    """φ(f − θ_{k−1}) + φ(θ_k − f), as far as those thresholds exist."""
    return sum_of(threshold_term(k, j) for j in adjacent_thresholds(k, n))


def cumulative_link(k: int, n: int) -> list[Option]:
    """−ln(σ(θ_k − f) − σ(θ_{k−1} − f)): ``immediate_threshold`` with the logistic loss, plus GAP(θ_k − θ_{k−1})."""
    terms = [threshold_term(k, j, LOSSES["logistic"]) for j in adjacent_thresholds(k, n)]
    if 0 < k < n - 1:
        terms.append(Term(plus=1 + k, minus=k, atom=GAP))
    return sum_of(terms)


def least_absolute_error(k: int, n: int) -> list[Option]:
    """|f − (k + 1)|. The absolute loss is |1 − z|."""
    return sum_of([Term(plus=0, constant=-k, atom=LOSSES["absolute"])])


def multinomial(k: int, n: int) -> list[Option]:
    """logsumexp(f) − f_k, which ``Softmax`` computes from the arguments z = f."""
    return sum_of([Term(plus=k)])


def one_score(n: int) -> int:
    return 1


def one_per_class(n: int) -> int:
    return n


def one_per_pair(n: int) -> int:
    return n * (n - 1) // 2


class Surrogate(NamedTuple):
    options: Callable[[int, int], list[Option]]  # of label k among n
    scores: Callable[[int], int]  # their number, for n classes
    ordered: bool = False  # has n − 1 thresholds
    centred: bool = False  # the scores sum to 0
    takes_loss: bool = True
    costs: type[Costs] = Costs


SURROGATES = {
    "binary": Surrogate(binary, scores=one_score),
    "one_vs_rest": Surrogate(one_vs_rest, scores=one_per_class),
    "one_vs_one": Surrogate(one_vs_one, scores=one_per_pair),
    "weston_watkins": Surrogate(weston_watkins, scores=one_per_class),
    "crammer_singer": Surrogate(crammer_singer, scores=one_per_class),
    "lee_lin_wahba": Surrogate(lee_lin_wahba, scores=one_per_class, centred=True),
    "all_threshold": Surrogate(all_threshold, scores=one_score, ordered=True),
    "immediate_threshold": Surrogate(immediate_threshold, scores=one_score, ordered=True),
    "cumulative_link": Surrogate(cumulative_link, scores=one_score, ordered=True, takes_loss=False),
    "least_absolute_error": Surrogate(least_absolute_error, scores=one_score, takes_loss=False),
    "multinomial": Surrogate(multinomial, scores=one_per_class, takes_loss=False, costs=Softmax),
}


def read_surrogate(value: Any, n_classes: int) -> Surrogate:
    if type(value) is not str:
        return read_cost_matrix(value, n_classes)
    require(value in SURROGATES, f"the surrogate {quote(value)} is unknown")
    require(value != "binary" or n_classes == 2, "the binary surrogate needs two classes")
    return SURROGATES[value]


def read_cost_matrix(value: Any, n_classes: int) -> Surrogate:
    """The weight of θ_j for label k is the double nearest to |costs[k][j + 1] − costs[k][j]|."""
    (costs,) = fields(value, "costs", "the surrogate")
    steps = []
    for row in matrix(costs, n_classes, n_classes, "costs", limits.MAX_SETTING_BITS):
        steps.append([abs(b - a) for a, b in pairwise(row)])
    require(max(chain(*steps)) <= number(sys.float_info.max, "costs"), "two costs differ by more than any double")
    weights = [[number(x.n / x.d, "costs") for x in row] for row in steps]
    return Surrogate(partial(weighted_thresholds, weights), scores=one_score, ordered=True)
