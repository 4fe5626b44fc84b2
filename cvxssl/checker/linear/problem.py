"""The problem of a built-in model: the rows, a linear model, and its losses at given weights.

R(w) = Σ_i ω_i·(the cost of row i's label) + Σ_j (l1·|w_j| + l2·w_j²), over the labeled rows and the coefficients.
Each cost is made of terms, and the argument z of a term is affine in w, with the gradient ∇z.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from math import isqrt
from typing import Any, NamedTuple

from .. import limits
from ..arithmetic import ONE, ZERO, Q, Span, Vector, integers, most_bits, products, total
from ..interface import Losses, Wording
from ..knowledge import Knowledge
from ..limits import require, require_table, spend, spend_on_products
from ..reading import Document, canonical_json, fields, index, items, matrix, nonnegative, quote, show, vector
from .losses import GAP, Piecewise, read_loss, value_over
from .rows import read_rows
from .surrogates import NOTHING, read_surrogate

DATA_KEYS = "labeled unlabeled labels labeled_weight unlabeled_weight"
SETTING_KEYS = "n_features classes loss surrogate l1 l2 fit_intercept knowledge baseline"
ROOT_BITS = 64  # after the point, in the norm of a row

Gradient = list[tuple[int, Q]]  # of a constraint: positions, and the entries there


class Box(NamedTuple):
    """The weights w with |w − centre| ≤ radius."""

    centre: Vector
    radius: Vector | None = None  # None for a point
    ball: Q | None = None  # if given, the coefficients also lie within this Euclidean distance of the centre's


class Problem:
    """The data and the game. Rows count the labeled ones first.

    Weights are vectors of ``size`` positions: the coefficients of each score in turn, the intercepts, the thresholds.
    """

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
        fields(value, f"{DATA_KEYS} {SETTING_KEYS}", "the problem")
        self.read_sizes(value)
        self.read_costs(value)
        self.read_penalty(value)
        self.read_layout(value)
        self.knowledge = Knowledge(value["knowledge"], len(self.unlabeled), self.names)
        self.baseline: Vector | None = None
        if value["baseline"] is not None:
            self.baseline = self.weights(value["baseline"], "the supplied baseline")
        self.x, self.scale, self.labels, self.omega, packed = read_rows(value, self.n_features, self.n_classes)
        settings = {key: value[key] for key in SETTING_KEYS.split()}
        self.fingerprint = hashlib.sha256(canonical_json(settings) + packed).hexdigest()
        self.description = self.describe(value)

    def read_sizes(self, value: Document) -> None:
        n_labeled = len(items(value["labeled"], None, "labeled"))
        n_unlabeled = len(items(value["unlabeled"], None, "unlabeled"))
        self.rows = range(n_labeled + n_unlabeled)
        self.labeled = self.rows[:n_labeled]
        self.unlabeled = self.rows[n_labeled:]
        require(len(self.rows) <= limits.MAX_ROWS, f"there are more rows than the limit of {limits.MAX_ROWS}")
        self.n_features = index(value["n_features"], limits.MAX_CELLS + 1, "n_features")
        classes = items(value["classes"], None, "classes")
        most = limits.MAX_CLASSES
        require(2 <= len(classes) <= most, f"the number of classes is not from 2 to the limit of {most}")
        require(all(type(name) is str for name in classes), "a class is not a string")
        self.names = [quote(name) for name in classes]
        self.n_classes = len(classes)

    def read_costs(self, value: Document) -> None:
        self.surrogate = read_surrogate(value["surrogate"], self.n_classes)
        if self.surrogate.takes_loss:
            self.loss = read_loss(value["loss"])
        else:
            require(value["loss"] is None, "the surrogate takes no loss")
            self.loss = read_loss("logistic")  # No cost uses it.
        options = [self.surrogate.options(k, self.n_classes) for k in range(self.n_classes)]
        self.costs = self.surrogate.costs(options, self.loss)
        cells = len(self.rows) * max(self.n_features, len(self.costs.terms), len(self.costs.options))
        require(cells <= limits.MAX_CELLS, f"there are more cells than the limit of {limits.MAX_CELLS}")

    def read_penalty(self, value: Document) -> None:
        strengths = vector([value["l1"], value["l2"]], 2, "a penalty", limits.MAX_SETTING_BITS)
        self.l1, self.l2 = nonnegative(strengths, "a penalty")
        self.penalty = Piecewise([ZERO], [[self.l2, -self.l1, ZERO], [self.l2, self.l1, ZERO]])

    def read_layout(self, value: Document) -> None:
        self.intercept = value["fit_intercept"]
        require(type(self.intercept) is bool, "fit_intercept is not a boolean")
        require(not (self.intercept and self.surrogate.ordered), "a model with thresholds has no intercept")
        self.n_scores = self.surrogate.scores(self.n_classes)
        self.n_coef = self.n_scores * self.n_features
        self.first_threshold = self.n_coef
        if self.intercept:
            self.first_threshold += self.n_scores
        self.n_thresholds = self.n_classes - 1 if self.surrogate.ordered else 0
        self.size = self.first_threshold + self.n_thresholds

    def describe(self, value: Document) -> str:
        rows = f"{len(self.labeled)} labeled and {len(self.unlabeled)} unlabeled"
        if any(weight != ONE for weight in self.omega):
            rows += " weighted"
        costs = "cost-matrix surrogate"
        if type(value["surrogate"]) is str:
            costs = f"{value['surrogate']} surrogate"
        if type(value["loss"]) is str:
            costs += f", {value['loss']} loss"
        elif value["loss"] is not None:
            costs += ", piecewise loss"
        intercept = "with intercept" if self.intercept else "no intercept"
        return (
            f"Data: {rows} rows, {self.n_features} features, classes {', '.join(self.names)}; "
            f"{costs}, l1 = {show(self.l1)}, l2 = {show(self.l2)}, {intercept}."
        )

    def direction(self, value: Any, name: str) -> Vector:
        """Any vector in the shape of the weights."""
        coef, intercept, thresholds = fields(value, "coef intercept thresholds", name)
        coef = matrix(coef, self.n_scores, self.n_features, f"coef of {name}")
        intercept = vector(intercept, self.n_scores, f"intercept of {name}")
        if not self.intercept:
            require(not any(intercept), f"{name} has an intercept, but the problem has none")
            intercept = []
        thresholds = vector(thresholds, self.n_thresholds, f"thresholds of {name}")
        return [*chain.from_iterable(coef), *intercept, *thresholds]

    def weights(self, value: Any, name: str) -> Vector:
        """Weights that meet the constraints and have a finite loss."""
        weights = self.direction(value, name)
        slacks = self.slacks(weights)
        if self.surrogate.ordered:
            require(all(slack >= ZERO for slack in slacks), f"{name} breaks a constraint")
        else:
            require(not any(slacks), f"{name} breaks a constraint")
        if GAP in self.costs.atoms:
            require(all(slacks), f"{name} has equal thresholds, and so an infinite loss")
        return weights

    def read_point(self, value: Any, name: str) -> Box:
        return Box(self.weights(value, name))

    def check_domain(self, weights: Box) -> None:
        """Weights with an infinite loss are refused as they are read."""

    def meets(self, weights: Box, violation: Q = ZERO) -> bool:
        """Weights that break a constraint are refused as they are read."""
        return True

    def constraints(self) -> list[Gradient]:
        """The gradients g of the constraints: g·w ≥ 0 if the surrogate is ordered, else g·w = 0."""
        if self.surrogate.centred:
            # For each column, the weights of all scores sum to 0.
            by_score = [self.places(score) for score in range(self.n_scores)]
            return [[(position, ONE) for position, _ in column] for column in zip(*by_score, strict=True)]
        thresholds = range(self.first_threshold, self.size)
        return [[(below, -ONE), (above, ONE)] for below, above in pairwise(thresholds)]

    def slacks(self, weights: Vector) -> Vector:
        """g·weights for each constraint."""
        return [total(sign * weights[j] for j, sign in gradient) for gradient in self.constraints()]

    def places(self, output: int) -> list[tuple[int, int]]:
        """The positions of the weights in an output, each with the column of x that it multiplies."""
        ones = self.n_features  # the last column
        if output == NOTHING:
            return []
        if output >= self.n_scores:
            return [(self.first_threshold + output - self.n_scores, ones)]
        places = [(output * self.n_features + j, j) for j in range(self.n_features)]
        if self.intercept:
            places.append((self.n_coef + output, ones))
        return places

    def data(self, rows: Iterable[int], absolute: bool) -> list[list[int]]:
        """These rows of x, or of |x|."""
        if absolute:
            return [list(map(abs, self.x[i])) for i in rows]
        return [self.x[i] for i in rows]

    def changes(self, weights: Vector, rows: Sequence[int], absolute: bool = False) -> Iterator[Vector]:
        """∇z·weights for each term of each row, or |∇z|·weights."""
        terms = self.costs.terms
        spend(300 * len(rows) * (1 + len(terms)))
        by_score = [[weights[j] for j, _ in self.places(score)] for score in range(self.n_scores)]
        numerators, denominator = integers(by_score)
        bits = most_bits([[denominator], *numerators])
        require_table(len(rows) * self.n_classes * bits)
        spend_on_products(len(rows), bits, bits)  # ahead of the losses, so that too much is refused at once
        other_outputs = [*weights[self.first_threshold :], ZERO]
        for scores in products(self.data(rows, absolute), numerators, denominator * self.scale):
            outputs = scores + other_outputs
            if absolute:
                yield [outputs[term.plus] + outputs[term.minus] for term in terms]
            else:
                yield [outputs[term.plus] - outputs[term.minus] for term in terms]

    def score_change(self, i: int, ball: Q) -> Q:
        """At least ball·‖x_i‖₂: how far a score of row i can move while the coefficients stay in the ball."""
        spend(20 * self.n_features)
        square = sum(x * x for x in self.x[i][:-1]) << (2 * ROOT_BITS)
        if not square:
            return ZERO
        root = isqrt(square - 1) + 1  # rounded up
        return ball * Q(root, self.scale << ROOT_BITS)

    def radii(self, radius: Vector, ball: Q | None, rows: Sequence[int]) -> Iterator[Vector]:
        """How far the argument of each term in each row can be from that at a box's centre."""
        if ball is None:
            yield from self.changes(radius, rows, absolute=True)
            return
        scores = range(self.n_scores)
        scores_in_term = [Q([term.plus in scores, term.minus in scores].count(True)) for term in self.costs.terms]
        bias_radius = [ZERO] * self.n_coef + radius[self.n_coef :]
        for i, by_biases in zip(rows, self.changes(bias_radius, rows, absolute=True), strict=True):
            change = self.score_change(i, ball)
            yield [r + count * change for r, count in zip(by_biases, scores_in_term, strict=True)]

    def spans(self, box: Box, rows: Sequence[int]) -> Iterator[list[Span]]:
        """The range over the box of each term's argument in each row."""
        constants = [Q(term.constant) for term in self.costs.terms]
        radii = None
        if box.radius:
            radii = self.radii(box.radius, box.ball, rows)
        for i, change in zip(rows, self.changes(box.centre, rows), strict=True):
            z = [x + constant for x, constant in zip(change, constants, strict=True)]
            spans = [(x, x) for x in z]
            if radii is not None:
                spans = [(x - r, x + r) for x, r in zip(z, next(radii), strict=True)]
            if self.omega[i]:
                yield spans
            else:
                # A row of weight 0 counts for nothing, so it gets arguments at which every atom is finite.
                yield [(ONE, ONE)] * len(z)

    def label_costs(self, i: int, z: list[Span], labels: Sequence[int], up: bool) -> Vector:
        """Bounds on what these labels cost in row i, times ω_i."""
        if not self.omega[i]:
            return [ZERO] * len(labels)
        of_label = self.costs.of_label
        options = [o for k in labels for o in of_label[k]]
        values = self.costs.values(z, options, up)
        return [self.omega[i] * max(values[o] for o in of_label[k]) for k in labels]

    def risk(self, box: Box, up: bool) -> Q:
        """A bound on R throughout the box."""
        loss = ZERO
        for i, z in enumerate(self.spans(box, self.labeled)):
            (cost,) = self.label_costs(i, z, [self.labels[i]], up)
            loss += cost
        coef = box.centre[: self.n_coef]
        if box.radius is None:
            return loss + total(self.penalty.value(w, up) for w in coef)
        spans = [(w - r, w + r) for w, r in zip(coef, box.radius, strict=False)]
        return loss + total(value_over(self.penalty, span, up) for span in spans)

    def unlabeled_costs(self, box: Box, up: bool) -> Iterator[Vector]:
        """Bounds on c_ik throughout the box, row by row."""
        for i, z in zip(self.unlabeled, self.spans(box, self.unlabeled), strict=True):
            yield self.label_costs(i, z, range(self.n_classes), up)

    def losses(self, weights: Box, up: bool) -> Losses:
        return Losses(self.risk(weights, up), self.unlabeled_costs(weights, up))
