"""What is known of the unlabeled rows' labels, as Gq ≤ h. Nothing here depends on the model.

The reader of each kind of statement returns its words and its rows of Gq ≤ h.
"""

from collections import Counter
from itertools import chain, pairwise
from typing import Any

from . import limits
from .arithmetic import ONE, ZERO, Q, Vector, at_most, dot
from .limits import require, spend
from .reading import fields, index, indices, items, kind_of, nonnegative, number, read_simplex, show, vector

Inequality = tuple[list[int], Vector, Q]  # columns, values and bound
Statement = tuple[str, list[Inequality]]


def uniform(columns: list[int], value: Q, bound: Q) -> Inequality:
    return columns, [value] * len(columns), bound


def read_count(value: Any, size: int, names: list[str]) -> Statement:
    _, k, low, high, rows, confidence = fields(value, "kind label low high rows confidence", "a count")
    k, low, high = index(k, len(names), "a count's label"), number(low, "a count"), number(high, "a count")
    among = f"the {size} unlabeled rows"
    if rows is not None:
        require(len(set(indices(rows, None, size, "a count's rows"))) == len(rows), "a count lists a row twice")
        among = f"{len(rows)} listed unlabeled rows"
    words = f"between {show(low)} and {show(high)} of {among} have the label {names[k]}"
    if confidence is not None:
        words += f" (stated with confidence {show(number(confidence, 'a confidence'))})"
    columns = [i * len(names) + k for i in (range(size) if rows is None else rows)]
    return words, [uniform(columns, -ONE, -low), uniform(columns, ONE, high)]


def read_pair(value: Any, size: int, names: list[str]) -> Statement:
    kind, rows = fields(value, "kind rows", "a pair")
    (i, j), n = indices(rows, 2, size, "a pair's rows"), len(names)
    words, values, bound = (
        ("the same label", [ONE, -ONE], ZERO) if kind == "same" else ("different labels", [ONE, ONE], ONE)
    )
    return f"unlabeled rows {i} and {j} have {words}", [([i * n + k, j * n + k], values, bound) for k in range(n)]


def read_candidates(value: Any, size: int, names: list[str]) -> Statement:
    _, i, labels = fields(value, "kind row labels", "a list of candidates")
    i, labels = index(i, size, "the candidates' row"), set(indices(labels, None, len(names), "the candidates"))
    words = f"unlabeled row {i} has one of the labels {', '.join(names[k] for k in sorted(labels))}"
    return words, [uniform([i * len(names) + k for k in range(len(names)) if k not in labels], ONE, ZERO)]


def read_errors(value: Any, size: int, names: list[str]) -> Statement:
    _, predicted, most = fields(value, "kind predicted most", "a cap on errors")
    columns = [i * len(names) + k for i, k in enumerate(indices(predicted, size, len(names), "predicted"))]
    most = number(most, "a cap on errors")
    words = f"at most {show(most)} of the {size} unlabeled rows differ from the predictions that the problem lists"
    return words, [uniform(columns, -ONE, most - Q(size))]


def read_linear(value: Any, size: int, names: list[str]) -> Statement:
    rows = []
    for row in items(fields(value, "kind rows", "linear knowledge")[1], None, "linear knowledge"):
        columns, values, bound = fields(row, "columns values bound", "an inequality")
        require(
            all(a < b for a, b in pairwise(indices(columns, None, size * len(names), "columns"))), "columns must ascend"
        )
        rows.append((columns, vector(values, len(columns), "values"), number(bound, "a bound")))
    return f"the labels meet {len(rows)} linear inequalities that the problem lists", rows


STATEMENTS = {
    "count": read_count,
    "same": read_pair,
    "different": read_pair,
    "candidates": read_candidates,
    "errors": read_errors,
    "linear": read_linear,
}


def summarise(statements: list[tuple[str, str]], confidences: list[Q]) -> tuple[str, ...]:
    """The first ten statements of each kind in words, and the number of the others."""
    seen: Counter[str] = Counter()
    lines = []
    for kind, words in statements:
        seen[kind] += 1
        if seen[kind] <= 10:
            lines.append(words)
    for kind, count in seen.items():
        if count > 10:
            least = f" (least confidence stated: {show(min(confidences))})" if kind == "count" and confidences else ""
            lines.append(f"{count - 10} more statements of the kind '{kind}' hold, {count} in all{least}")
    return tuple(f"The guarantee rests on the stated knowledge that {words}." for words in lines)


class Knowledge:
    """Gq ≤ h, for a labeling q of ``size`` rows with the classes ``names``."""

    def __init__(self, value: Any, size: int, names: list[str]) -> None:
        self.size, self.n_classes = size, len(names)
        self.inequalities: list[Inequality] = []
        statements, entries = [], 0
        for statement in items(value, None, "the knowledge"):
            kind = kind_of(statement, STATEMENTS, "a statement")
            words, rows = STATEMENTS[kind](statement, size, names)
            entries += sum(len(columns) for columns, _, _ in rows)
            require(entries <= limits.MAX_ENTRIES, "the knowledge has more entries than the limit")
            statements.append((kind, words))
            self.inequalities += rows
        spend(1500 * entries)
        confidences = [number(s["confidence"], "a confidence") for s in value if s.get("confidence") is not None]
        require(all(ZERO <= level <= ONE for level in confidences), "a confidence is not from 0 to 1")
        self.assumptions = summarise(statements, confidences)

    def check_labeling(self, q: list[Vector], margins: Vector | None = None) -> None:
        flat = list(chain.from_iterable(q))
        for r, (columns, values, bound) in enumerate(self.inequalities):
            terms = [flat[j] * x for j, x in zip(columns, values, strict=True)]
            most = bound - margins[r] if margins else bound
            require(at_most(terms, [most]), "a labeling does not meet the knowledge")

    def check_feasible(self, value: Any) -> list[str]:
        """Some labeling meets the knowledge, since anything would follow if none did. Says which labelings count."""
        if not self.assumptions and value is None:
            return ["Labelings are those of the unlabeled rows, soft ones included."]
        q = read_simplex(value, self.size, self.n_classes, "feasible")
        self.check_labeling(q)
        sentences = [
            "Labelings are those of the unlabeled rows, soft ones included, that meet the stated knowledge. A soft one "
            "need not be a mixture of hard ones that meet it, and may be all that bars a gain."
        ]
        if not all(ONE in row for row in q):
            sentences.append("No hard labeling is shown to meet the knowledge.")
        return sentences

    def read_multipliers(self, value: Any) -> tuple[Vector, Q, list[Vector]]:
        """ν, h·ν, and Gᵀν as a multiplier for each label of each row."""
        nu = nonnegative(vector([] if value is None else value, len(self.inequalities), "multipliers"), "a multiplier")
        label_multipliers = [[ZERO] * self.n_classes for _ in range(self.size)]
        for multiplier, (columns, values, _) in zip(nu, self.inequalities, strict=True):
            for j, x in zip(columns, values, strict=True) if multiplier else ():
                label_multipliers[j // self.n_classes][j % self.n_classes] += multiplier * x
        return nu, dot(nu, [bound for _, _, bound in self.inequalities]), label_multipliers
