"""What is known of the unlabeled rows' labels, as Gq ≤ h. Nothing here depends on the model.

A labeling q has a row for each unlabeled row and a column for each of the n classes. G has a column for each entry of
q: that of q_ik is i·n + k. Each kind of statement has a reader, which gives its words and its rows of Gq ≤ h.
"""

from collections import Counter, defaultdict
from itertools import chain, pairwise
from typing import Any, NamedTuple

from . import limits
from .arithmetic import ONE, ZERO, Q, Vector, at_most, dot
from .limits import require, spend
from .reading import fields, index, indices, items, kind_of, nonnegative, number, read_simplex, show, vector

MOST_IN_WORDS = 10  # statements of one kind


class Inequality(NamedTuple):
    """Σ_j values_j·q[columns_j] ≤ bound."""

    columns: list[int]
    values: Vector
    bound: Q


class Statement(NamedTuple):
    words: str
    inequalities: list[Inequality]
    confidence: Q | None = None


class Multipliers(NamedTuple):
    by_inequality: Vector  # ν ≥ 0
    dual_term: Q  # h·ν
    by_label: list[Vector]  # Gᵀν, in the shape of q


def is_hard(labeling: list[Vector]) -> bool:
    return all(ONE in row for row in labeling)


def sum_at_most(columns: list[int], bound: Q) -> Inequality:
    return Inequality(columns, [ONE] * len(columns), bound)


def sum_at_least(columns: list[int], bound: Q) -> Inequality:
    return Inequality(columns, [-ONE] * len(columns), -bound)


def read_count(value: Any, size: int, names: list[str]) -> Statement:
    """low ≤ Σ_i q_ik ≤ high, over the listed rows or all."""
    _, label, low, high, rows, confidence = fields(value, "kind label low high rows confidence", "a count")
    label = index(label, len(names), "a count's label")
    low = number(low, "a count")
    high = number(high, "a count")
    if rows is None:
        rows = range(size)
        among = f"the {size} unlabeled rows"
    else:
        rows = indices(rows, None, size, "a count's rows")
        require(len(set(rows)) == len(rows), "a count lists a row twice")
        among = f"{len(rows)} listed unlabeled rows"
    words = f"between {show(low)} and {show(high)} of {among} have the label {names[label]}"
    if confidence is not None:
        confidence = number(confidence, "a confidence")
        require(ZERO <= confidence <= ONE, "a confidence is not from 0 to 1")
        words += f" (stated with confidence {show(confidence)})"
    columns = [i * len(names) + label for i in rows]
    return Statement(words, [sum_at_least(columns, low), sum_at_most(columns, high)], confidence)


def read_table(value: Any, size: int, names: list[str]) -> Statement:
    """low_gk ≤ Σ_i q_ik ≤ high_gk over the rows of the group g, for each g and then each k. A low of 0 gives no row."""
    _, groups, low, high = fields(value, "kind groups low high", "a table of counts")
    low = items(low, None, "a table's counts")
    high = items(high, len(low), "a table's counts")
    members: list[list[int]] = [[] for _ in low]
    for row, group in enumerate(items(groups, size, "a table's groups")):
        if group is not None:
            members[index(group, len(members), "a row's group")].append(row)
    inequalities = []
    for rows, least, most in zip(members, low, high, strict=True):
        least = vector(least, len(names), "a table's counts")
        most = vector(most, len(names), "a table's counts")
        for k in range(len(names)):
            columns = [i * len(names) + k for i in rows]
            if least[k]:
                inequalities.append(sum_at_least(columns, least[k]))
            inequalities.append(sum_at_most(columns, most[k]))
    words = f"the classes' counts in {len(members)} groups of unlabeled rows are as a table of the problem lists them"
    return Statement(words, inequalities)


def read_pair(value: Any, size: int, names: list[str]) -> Statement:
    """For each k: q_ik − q_jk ≤ 0 for the same label, and q_ik + q_jk ≤ 1 for different ones."""
    kind, rows = fields(value, "kind rows", "a pair")
    i, j = indices(rows, 2, size, "a pair's rows")
    n = len(names)
    pairs = [[i * n + k, j * n + k] for k in range(n)]
    if kind == "same":
        inequalities = [Inequality(columns, [ONE, -ONE], ZERO) for columns in pairs]
        return Statement(f"unlabeled rows {i} and {j} have the same label", inequalities)
    inequalities = [sum_at_most(columns, ONE) for columns in pairs]
    return Statement(f"unlabeled rows {i} and {j} have different labels", inequalities)


def read_candidates(value: Any, size: int, names: list[str]) -> Statement:
    """Σ_k q_ik ≤ 0, over the labels that are no candidates."""
    _, row, labels = fields(value, "kind row labels", "a list of candidates")
    row = index(row, size, "the candidates' row")
    labels = set(indices(labels, None, len(names), "the candidates"))
    listed = ", ".join(names[k] for k in sorted(labels))
    excluded = [row * len(names) + k for k in range(len(names)) if k not in labels]
    return Statement(f"unlabeled row {row} has one of the labels {listed}", [sum_at_most(excluded, ZERO)])


def read_errors(value: Any, size: int, names: list[str]) -> Statement:
    """Σ_i q[i, predicted_i] ≥ size − most."""
    _, predicted, most = fields(value, "kind predicted most", "a cap on errors")
    predicted = indices(predicted, size, len(names), "predicted")
    most = number(most, "a cap on errors")
    columns = [i * len(names) + k for i, k in enumerate(predicted)]
    words = f"at most {show(most)} of the {size} unlabeled rows differ from the predictions that the problem lists"
    return Statement(words, [sum_at_least(columns, Q(size) - most)])


def read_linear(value: Any, size: int, names: list[str]) -> Statement:
    _, rows = fields(value, "kind rows", "linear knowledge")
    inequalities = []
    for row in items(rows, None, "linear knowledge"):
        columns, values, bound = fields(row, "columns values bound", "an inequality")
        columns = indices(columns, None, size * len(names), "columns")
        require(all(a < b for a, b in pairwise(columns)), "columns must ascend")
        values = vector(values, len(columns), "values")
        inequalities.append(Inequality(columns, values, number(bound, "a bound")))
    return Statement(f"the labels meet {len(inequalities)} linear inequalities that the problem lists", inequalities)


READERS = {
    "count": read_count,
    "table": read_table,
    "same": read_pair,
    "different": read_pair,
    "candidates": read_candidates,
    "errors": read_errors,
    "linear": read_linear,
}


def summarise(statements: list[tuple[str, Statement]]) -> tuple[str, ...]:
    """The first statements of each kind in words, and the number of the others."""
    counts: Counter[str] = Counter()
    confidences: dict[str, Vector] = defaultdict(list)
    lines = []
    for kind, statement in statements:
        counts[kind] += 1
        if counts[kind] <= MOST_IN_WORDS:
            lines.append(statement.words)
        if statement.confidence is not None:
            confidences[kind].append(statement.confidence)
    for kind, count in counts.items():
        if count > MOST_IN_WORDS:
            words = f"{count - MOST_IN_WORDS} more statements of the kind '{kind}' hold, {count} in all"
            if confidences[kind]:
                words += f" (least confidence stated: {show(min(confidences[kind]))})"
            lines.append(words)
    return tuple(f"The guarantee rests on the stated knowledge that {words}." for words in lines)


class Knowledge:
    """Gq ≤ h, for a labeling q of ``size`` rows with the classes ``names``."""

    def __init__(self, value: Any, size: int, names: list[str]) -> None:
        self.size = size
        self.n_classes = len(names)
        self.inequalities: list[Inequality] = []
        statements = []
        entries = 0
        for listed in items(value, None, "the knowledge"):
            kind = kind_of(listed, READERS, "a statement")
            statement = READERS[kind](listed, size, names)
            entries += sum(len(inequality.columns) for inequality in statement.inequalities)
            require(entries <= limits.MAX_ENTRIES, "the knowledge has more entries than the limit")
            statements.append((kind, statement))
            self.inequalities += statement.inequalities
        spend(1500 * entries)
        self.assumptions = summarise(statements)

    def check_labeling(self, q: list[Vector], margins: Vector | None = None) -> None:
        """Gq ≤ h − margins."""
        flat = list(chain.from_iterable(q))
        for row, (columns, values, bound) in enumerate(self.inequalities):
            terms = [flat[j] * x for j, x in zip(columns, values, strict=True)]
            if margins:
                bound -= margins[row]
            require(at_most(terms, [bound]), "a labeling does not meet the knowledge")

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
        if not is_hard(q):
            sentences.append("No hard labeling is shown to meet the knowledge.")
        return sentences

    def read_multipliers(self, value: Any) -> Multipliers:
        if value is None:
            value = []
        nu = nonnegative(vector(value, len(self.inequalities), "multipliers"), "a multiplier")
        by_label = [[ZERO] * self.n_classes for _ in range(self.size)]
        for multiplier, inequality in zip(nu, self.inequalities, strict=True):
            if not multiplier:
                continue
            for column, x in zip(inequality.columns, inequality.values, strict=True):
                row, label = divmod(column, self.n_classes)
                by_label[row][label] += multiplier * x
        dual_term = dot(nu, [inequality.bound for inequality in self.inequalities])
        return Multipliers(nu, dual_term, by_label)
