"""The problem of a built-in model: the rows, a linear model, and its losses at given weights."""

import hashlib
import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from math import isqrt
from typing import Any, NamedTuple

from .. import limits
from ..arithmetic import ONE, ZERO, Q, Span, Vector, integers, products, total
from ..interface import Losses, Wording
from ..knowledge import Knowledge
from ..limits import require, require_table, spend, spend_on_products
from ..reading import double, fields, index, indices, items, matrix, nonnegative, quote, show, vector
from .losses import GAP, Piecewise, read_loss, value_over
from .surrogates import NOTHING, read_surrogate


class Box(NamedTuple):
    centre: Vector
    radius: Vector | None = None  # None for a point
    ball: Q | None = None  # if given, the coefficients also lie within this Euclidean distance of the centre's


class Problem:
    """The data and the game. Weights are vectors by position; rows count the labeled ones first."""

    wording = Wording(
        loss="the penalised surrogate loss",
        model="model",
        least_risk="the least possible",
        gain_baseline="the weights listed as gain_baseline",
        upper_not_proved="the worst case is not proved to be at most the upper bound",
        baseline_cannot_gain="the worst case is not proved to be at most the upper bound",
    )
    has_constraints = False  # Weights that break those of the surrogate are refused as they are read.
    ties_are_safe = True

    def __init__(self, value: Any) -> None:
        data = "labeled unlabeled labels labeled_weight unlabeled_weight"
        settings = "n_features classes loss surrogate l1 l2 fit_intercept knowledge baseline"
        fields(value, f"{data} {settings}", "the problem")
        self.read_settings(value)
        self.knowledge = Knowledge(value["knowledge"], len(self.unlabeled), self.names)
        self.baseline: Vector | None = (
            None if value["baseline"] is None else self.weights(value["baseline"], "the supplied baseline")
        )
        rest = json.dumps({key: value[key] for key in settings.split()}, sort_keys=True, separators=(",", ":"))
        self.fingerprint = hashlib.sha256(rest.encode() + self.read_data(value)).hexdigest()
        self.description = self.describe(value)

    def read_settings(self, value: dict[str, Any]) -> None:
        n_labeled, n_unlabeled = (len(items(value[key], None, key)) for key in ("labeled", "unlabeled"))
        self.rows = range(n_labeled + n_unlabeled)
        self.labeled, self.unlabeled = self.rows[:n_labeled], self.rows[n_labeled:]
        require(len(self.rows) <= limits.MAX_ROWS, f"there are more rows than the limit of {limits.MAX_ROWS}")
        self.d = index(value["n_features"], limits.MAX_CELLS + 1, "n_features")
        classes = items(value["classes"], None, "classes")
        require(
            2 <= len(classes) <= limits.MAX_CLASSES,
            f"the number of classes is not from 2 to the limit of {limits.MAX_CLASSES}",
        )
        require(all(type(name) is str for name in classes), "a class is not a string")
        self.names, self.n_classes = [quote(name) for name in classes], len(classes)

        self.surrogate = surrogate = read_surrogate(value["surrogate"], self.n_classes)
        require(surrogate.takes_loss or value["loss"] is None, "the surrogate takes no loss")
        self.loss = read_loss(value["loss"] if surrogate.takes_loss else "logistic")
        self.costs = surrogate.costs([surrogate.options(k, self.n_classes) for k in range(self.n_classes)], self.loss)
        width = max(self.d, len(self.costs.terms), len(self.costs.options))
        require(
            len(self.rows) * width <= limits.MAX_CELLS, f"there are more cells than the limit of {limits.MAX_CELLS}"
        )

        self.l1, self.l2 = nonnegative(
            vector([value["l1"], value["l2"]], 2, "a penalty", limits.MAX_SETTING_BITS), "a penalty"
        )
        self.penalty = Piecewise([ZERO], [[self.l2, -self.l1, ZERO], [self.l2, self.l1, ZERO]])
        self.intercept = value["fit_intercept"]
        require(type(self.intercept) is bool, "fit_intercept is not a boolean")
        require(not (self.intercept and surrogate.ordered), "a model with thresholds has no intercept")
        self.n_scores = surrogate.scores(self.n_classes)
        self.n_thresholds = self.n_classes - 1 if surrogate.ordered else 0
        self.n_coef = self.n_scores * self.d
        self.size = self.n_coef + self.n_scores * self.intercept + self.n_thresholds

    def read_data(self, value: dict[str, Any]) -> bytes:
        """Read the rows, labels and weights, and return their bytes for the fingerprint."""
        packed, rows, weights = [], [], []
        for key in ("labeled", "unlabeled"):
            part = [[double(x, key) for x in items(row, self.d, f"a row of {key}")] for row in value[key]]
            entries = {place: x for place, x in enumerate(chain.from_iterable(part)) if x}
            n = len(entries)
            packed.append(struct.pack(f"<{2 + n}q{n}d", len(part), n, *entries, *entries.values()))
            rows += part
            weights += [double(x, f"{key}_weight") for x in items(value[f"{key}_weight"], len(part), f"{key}_weight")]
        self.labels = indices(value["labels"], len(self.labeled), self.n_classes, "labels")
        self.omega = nonnegative(vector(weights, None, "a row's weight"), "a row's weight")
        # The rows are integers over one power of two, with a last column of ones.
        self.scale = max((x.as_integer_ratio()[1] for row in rows for x in row), default=1)
        self.x = [[n * (self.scale // d) for n, d in map(float.as_integer_ratio, [*row, 1.0])] for row in rows]
        return b"".join(packed) + struct.pack(f"<{len(self.labels)}q{len(weights)}d", *self.labels, *weights)

    def describe(self, value: dict[str, Any]) -> str:
        surrogate = value["surrogate"] if type(value["surrogate"]) is str else "cost-matrix"
        loss = "" if value["loss"] is None else f", {value['loss'] if type(value['loss']) is str else 'piecewise'} loss"
        weighted = "" if all(x == ONE for x in self.omega) else " weighted"
        return (
            f"Data: {len(self.labeled)} labeled and {len(self.unlabeled)} unlabeled{weighted} rows, {self.d} "
            f"features, classes {', '.join(self.names)}; {surrogate} surrogate{loss}, l1 = {show(self.l1)}, "
            f"l2 = {show(self.l2)}, {'with' if self.intercept else 'no'} intercept."
        )

    def direction(self, value: Any, name: str) -> Vector:
        coef, intercept, thresholds = fields(value, "coef intercept thresholds", name)
        weights = list(chain.from_iterable(matrix(coef, self.n_scores, self.d, f"coef of {name}")))
        intercept = vector(intercept, self.n_scores, f"intercept of {name}")
        require(self.intercept or not any(intercept), f"{name} has an intercept, but the problem has none")
        thresholds = vector(thresholds, self.n_thresholds, f"thresholds of {name}")
        return weights + (intercept if self.intercept else []) + thresholds

    def weights(self, value: Any, name: str) -> Vector:
        """Weights that meet the constraints and have a finite loss."""
        weights = self.direction(value, name)
        slacks = self.slacks(weights)
        require(all(x >= ZERO if self.surrogate.ordered else not x for x in slacks), f"{name} breaks a constraint")
        require(GAP not in self.costs.atoms or all(slacks), f"{name} has equal thresholds, and so an infinite loss")
        return weights

    def read_point(self, value: Any, name: str) -> Box:
        return Box(self.weights(value, name))

    def check_domain(self, weights: Box) -> None:
        """Weights with an infinite loss are refused as they are read."""

    def meets(self, weights: Box, violation: Q = ZERO) -> bool:
        return True

    def losses(self, weights: Box, up: bool) -> Losses:
        return Losses(self.risk(weights, up), self.unlabeled_costs(weights, up))

    def constraints(self) -> list[list[tuple[int, Q]]]:
        """The gradients of the constraints: inequalities if the surrogate is ordered, else equalities."""
        if self.surrogate.centred:
            places = zip(*(self.places(s) for s in range(self.n_scores)), strict=True)
            return [[(position, ONE) for position, _ in column] for column in places]
        return [[(a, -ONE), (b, ONE)] for a, b in pairwise(range(self.size - self.n_thresholds, self.size))]

    def slacks(self, weights: Vector) -> Vector:
        return [total(sign * weights[j] for j, sign in row) for row in self.constraints()]

    def places(self, output: int) -> list[tuple[int, int]]:
        """The positions of the weights in an output, each with the column that it multiplies."""
        if output == NOTHING:
            return []
        if output >= self.n_scores:
            return [(self.size - self.n_thresholds + output - self.n_scores, self.d)]
        return [(output * self.d + j, j) for j in range(self.d)] + [(self.n_coef + output, self.d)] * self.intercept

    def data(self, rows: Iterable[int], absolute: bool) -> list[list[int]]:
        return [list(map(abs, self.x[i])) if absolute else self.x[i] for i in rows]

    def changes(self, weights: Vector, rows: Sequence[int], absolute: bool = False) -> Iterator[Vector]:
        """∇z·weights for each term of each row, or |∇z|·weights."""
        spend(300 * len(rows) * (1 + len(self.costs.terms)))
        numerators, d = integers([[weights[j] for j, _ in self.places(s)] for s in range(self.n_scores)])
        rest = [*weights[self.size - self.n_thresholds :], ZERO]
        bits = max(map(int.bit_length, chain([d], *numerators)))
        require_table(len(rows) * self.n_classes * bits)
        spend_on_products(len(rows), bits, bits)  # ahead of the losses, so that too much is refused at once
        for scores in products(self.data(rows, absolute), numerators, d * self.scale):
            f = scores + rest
            yield [f[t.plus] + f[t.minus] if absolute else f[t.plus] - f[t.minus] for t in self.costs.terms]

    def score_change(self, i: int, ball: Q) -> Q:
        """At least ball·‖x_i‖₂."""
        spend(20 * self.d)
        square = sum(x * x for x in self.x[i][:-1]) << 128
        return ball * Q(isqrt(square - 1) + 1 if square else 0, self.scale << 64)

    def radii(self, radius: Vector, ball: Q | None, rows: Sequence[int]) -> Iterator[Vector]:
        """How far the argument of each term in each row can be from that at a box's centre."""
        if ball is None:
            yield from self.changes(radius, rows, absolute=True)
            return
        scores = [Q(sum(0 <= output < self.n_scores for output in (t.plus, t.minus))) for t in self.costs.terms]
        biases = [ZERO] * self.n_coef + radius[self.n_coef :]
        for i, by_biases in zip(rows, self.changes(biases, rows, absolute=True), strict=True):
            change = self.score_change(i, ball)
            yield [r + n * change for r, n in zip(by_biases, scores, strict=True)]

    def spans(self, box: Box, rows: Sequence[int]) -> Iterator[list[Span]]:
        """The range over the box of each term's argument in each row."""
        constants = [Q(term.constant) for term in self.costs.terms]
        radii = self.radii(box.radius, box.ball, rows) if box.radius else None
        for i, change in zip(rows, self.changes(box.centre, rows), strict=True):
            z = [x + c for x, c in zip(change, constants, strict=True)]
            spans = [(x - r, x + r) for x, r in zip(z, next(radii), strict=True)] if radii else [(x, x) for x in z]
            yield spans if self.omega[i] else [(ONE, ONE)] * len(z)  # no weight makes any argument harmless

    def label_costs(self, i: int, z: list[Span], labels: Sequence[int], up: bool) -> Vector:
        """ω_i·c_ik for these labels."""
        if not self.omega[i]:
            return [ZERO] * len(labels)
        values = self.costs.values(z, [o for k in labels for o in self.costs.of_label[k]], up)
        return [self.omega[i] * max(values[o] for o in self.costs.of_label[k]) for k in labels]

    def risk(self, box: Box, up: bool) -> Q:
        """A bound on R throughout the box."""
        spans = enumerate(self.spans(box, self.labeled))
        loss = total(self.label_costs(i, z, [self.labels[i]], up)[0] for i, z in spans)
        coef = box.centre[: self.n_coef]
        if box.radius is None:
            return loss + total(self.penalty.value(x, up) for x in coef)
        ranges = [(x - r, x + r) for x, r in zip(coef, box.radius, strict=False)]
        return loss + total(value_over(self.penalty, span, up) for span in ranges)

    def unlabeled_costs(self, box: Box, up: bool) -> Iterator[Vector]:
        for i, z in zip(self.unlabeled, self.spans(box, self.unlabeled), strict=True):
            yield self.label_costs(i, z, range(self.n_classes), up)
