"""The cost of each label in one row: the largest of its options, each a weighted sum of terms."""

import sys
from collections.abc import Callable, Iterable
from itertools import chain, pairwise
from typing import Any, NamedTuple

from .. import limits
from ..arithmetic import ONE, Q, Span, exp, ln, total
from ..limits import require
from ..reading import fields, matrix, number, quote
from .losses import GAP, LOSSES, Atom, Piecewise, value_over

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


def pair_term(k: int, j: int, n: int) -> Term:
    a, b = sorted((k, j))
    score = a * (2 * n - a - 1) // 2 + b - a - 1
    return Term(plus=score) if k < j else Term(minus=score)


def threshold_term(k: int, j: int, atom: Atom | None = None) -> Term:
    return Term(0, 1 + j, atom=atom) if j < k else Term(1 + j, 0, atom=atom)


def neighbours(k: int, n: int, atom: Atom | None = None) -> list[Term]:
    return [threshold_term(k, j, atom) for j in (k - 1, k) if 0 <= j < n - 1]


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

    def combine(self, options: list[int], of_term: Callable[[int], Q]) -> dict[int, Q]:
        terms = {t: of_term(t) for t in {t for o in options for t, _ in self.options[o]}}
        return {o: total(weight * terms[t] for t, weight in self.options[o]) for o in options}

    def values(self, z: list[Span], options: list[int], up: bool) -> dict[int, Q]:
        return self.combine(options, lambda t: value_over(self.atoms[t], z[t], up))


class Softmax(Costs):
    """Option k is logsumexp(z) − z_k."""

    def __init__(self, by_label: list[Options], loss: Atom) -> None:
        super().__init__(by_label, loss)
        self.is_piecewise = False

    def values(self, z: list[Span], options: list[int], up: bool) -> dict[int, Q]:
        top = max(span[up] for span in z)
        logsumexp = top + ln(total(exp(span[up] - top, up) for span in z), up)
        return {k: logsumexp - z[k][not up] for k in options}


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
    "one_vs_one": Surrogate(lambda n: n * (n - 1) // 2, lambda k, n: add(pair_term(k, j, n) for j in others(k, n))),
    "weston_watkins": Surrogate(lambda n: n, lambda k, n: add(Term(k, j) for j in others(k, n))),
    "crammer_singer": Surrogate(lambda n: n, lambda k, n: [[(Term(k, j), ONE)] for j in others(k, n)]),
    "lee_lin_wahba": Surrogate(lambda n: n, lambda k, n: add(Term(minus=j) for j in others(k, n)), centred=True),
    "all_threshold": Surrogate(lambda n: 1, lambda k, n: add(threshold_term(k, j) for j in range(n - 1)), ordered=True),
    "immediate_threshold": Surrogate(lambda n: 1, lambda k, n: add(neighbours(k, n)), ordered=True),
    "cumulative_link": Surrogate(lambda n: 1, cumulative, ordered=True, takes_loss=False),
    "least_absolute_error": Surrogate(
        lambda n: 1, lambda k, n: add([Term(0, constant=-k, atom=LOSSES["absolute"])]), takes_loss=False
    ),
    "multinomial": Surrogate(lambda n: n, lambda k, n: add([Term(k)]), takes_loss=False, costs=Softmax),
}


def read_surrogate(value: Any, n_classes: int) -> Surrogate:
    if type(value) is str:
        require(value in SURROGATES, f"the surrogate {quote(value)} is unknown")
        require(value != "binary" or n_classes == 2, "the binary surrogate needs two classes")
        return SURROGATES[value]
    costs = matrix(fields(value, "costs", "the surrogate")[0], n_classes, n_classes, "costs", limits.MAX_SETTING_BITS)
    steps = [[abs(b - a) for a, b in pairwise(row)] for row in costs]
    require(max(chain(*steps)) <= number(sys.float_info.max, "costs"), "two costs differ by more than any double")
    weights = [[number(x.n / x.d, "costs") for x in row] for row in steps]
    return Surrogate(
        lambda n: 1, lambda k, n: [[(threshold_term(k, j), x) for j, x in enumerate(weights[k])]], ordered=True
    )
