"""The problem of a game in expressions: its risk, costs and constraints, and their values at given weights."""

import copy
import hashlib
import math
from typing import Any, NamedTuple

from .. import limits
from ..arithmetic import ZERO, Q, Vector
from ..interface import Losses, Wording
from ..knowledge import Knowledge
from ..limits import require
from ..reading import canonical_json, fields, indices, items, quote, vector
from .evaluation import Evaluation
from .graph import Graph
from .semidefinite import check_factors

MAX_AXES = 64
MOST_NAMES_IN_WORDS = 32


class Constraint(NamedTuple):
    """Each entry of the node is 0, or at most 0."""

    node: int
    is_equality: bool


def check_variables(value: Any, size: int) -> None:
    for variable in items(value, None, "variables"):
        name, shape, places = fields(variable, "name shape places", "a variable")
        require(type(name) is str, "a variable's name is not a string")
        shape = indices(shape, None, limits.MAX_ENTRIES + 1, "a shape")
        require(len(shape) <= MAX_AXES, "a shape has too many axes")
        indices(places, math.prod(shape), size, "a variable's places")


class Game:
    """The weights are ``size`` scalars. The risk, each label's costs and each constraint are nodes of one graph.

    ``constraints`` bind every model. ``domains`` are those of the costs, so they do not bind the supervised fit.
    ``factors`` is the part of the proof that shows quadratic forms to be convex, on which ``attributes`` depend.
    """

    wording = Wording(
        loss="the one that the expressions state,",
        model="feasible model",
        least_risk="that of any feasible model",
        gain_baseline="the model listed as gain_baseline",
        upper_not_proved="the worst case of {name} is not proved to be at most the upper bound",
        baseline_cannot_gain="the model is the baseline, but the upper bound is not 0",
    )
    ties_are_safe = False

    def __init__(self, value: Any, factors: Any) -> None:
        fields(value, "size variables nodes risk costs constraints domains classes knowledge baseline", "the problem")
        self.graph = Graph(value["size"], value["nodes"])
        self.size = self.graph.size
        check_variables(value["variables"], self.size)
        self.risk = self.graph.output(value["risk"], "the risk")
        require(self.graph.nodes[self.risk].size == 1, "the risk is not one number")
        self.read_costs(value["classes"], value["costs"])
        self.read_constraints(value["constraints"], value["domains"])
        self.outputs = [self.risk, *self.costs, *(constraint.node for constraint in self.binding(False))]

        self.knowledge = Knowledge(value["knowledge"], self.n_rows, self.names)
        self.baseline: Vector | None = None
        if value["baseline"] is not None:
            self.baseline = self.point(value["baseline"], "the supplied baseline")
        stated = {key: part for key, part in value.items() if key != "variables"}
        self.fingerprint = hashlib.sha256(canonical_json(stated)).hexdigest()
        self.description = self.describe()

        check_factors(self.graph, factors)
        self.attributes = self.graph.attributes(self.outputs)
        self.points: dict[tuple[tuple[int, int], ...], Evaluation] = {}

    def read_costs(self, classes: Any, costs: Any) -> None:
        classes = items(classes, None, "classes")
        most = limits.MAX_COSTS
        require(1 <= len(classes) <= most, f"the number of classes is not from 1 to the limit of {most}")
        require(all(type(name) is str for name in classes), "a class is not a string")
        self.names = [quote(name) for name in classes]
        self.costs = [self.graph.output(k, "a cost") for k in items(costs, len(classes), "costs")]
        self.n_rows = self.graph.nodes[self.costs[0]].size
        require(all(self.graph.nodes[k].size == self.n_rows for k in self.costs), "the costs differ in size")
        require(self.n_rows <= limits.MAX_ROWS, f"there are more rows than the limit of {limits.MAX_ROWS}")
        require(self.n_rows * len(classes) <= limits.MAX_ENTRIES, "the costs have more entries than the limit")

    def read_constraints(self, constraints: Any, domains: Any) -> None:
        self.constraints: list[Constraint] = []
        for pair in items(constraints, None, "constraints"):
            node, is_equality = items(pair, 2, "a constraint")
            require(type(is_equality) is bool, "is_equality is not a boolean")
            self.constraints.append(Constraint(self.graph.output(node, "a constraint"), is_equality))
        self.domains: list[Constraint] = []
        for node in items(domains, None, "domains"):
            self.domains.append(Constraint(self.graph.output(node, "a domain"), is_equality=False))
        self.all_constraints = self.constraints + self.domains
        self.has_constraints = bool(self.constraints or self.domains)

    def describe(self) -> str:
        names = ", ".join(self.names[:MOST_NAMES_IN_WORDS])
        if len(self.names) > MOST_NAMES_IN_WORDS:
            names += f" and {len(self.names) - MOST_NAMES_IN_WORDS} more"
        count = sum(self.graph.nodes[constraint.node].size for constraint in self.binding(False))
        return (
            f"Game: stated by {len(self.graph.nodes) - 1} expressions in {self.size} scalars, with {count} "
            f"constraints, {self.n_rows} unlabeled rows and classes {names}."
        )

    def point(self, value: Any, name: str) -> Vector:
        return vector(value, self.size, name)

    def at(self, centre: Vector, name: str, radius: Vector | None = None, bits: int = limits.MAX_BITS) -> Evaluation:
        return Evaluation(self.graph, self.attributes, name, centre, radius, bits)

    def read_point(self, value: Any, name: str) -> Evaluation:
        """The baseline is often the model, an anchor and a centre too. Equal points share their nodes' values."""
        point = self.point(value, name)
        key = tuple((x.n, x.d) for x in point)
        if key not in self.points:
            self.points[key] = self.at(point, name)
        evaluation = copy.copy(self.points[key])
        evaluation.name = name
        return evaluation

    def exactly(self, point: Evaluation) -> Evaluation:
        """The same point, with the piecewise quadratic atoms in fractions too."""
        return Evaluation(self.graph, self.attributes, point.name, point.centre, degree=2)

    def box(self, centre: Vector, radius: Vector, supervised: bool) -> Evaluation:
        """It holds the feasible points within the radius. A variable may sit on the edge of its nonneg."""
        outputs = self.outputs
        if supervised:
            outputs = [self.risk, *(constraint.node for constraint in self.constraints)]
        clipped = {k for k in self.graph.below(outputs) if self.graph.nodes[k].name == "nonneg"}
        return Evaluation(self.graph, self.attributes, "the box", centre, radius, clipped=clipped)

    def check_domain(self, weights: Evaluation) -> None:
        weights.evaluate([self.risk, *self.costs])

    def binding(self, supervised: bool) -> list[Constraint]:
        """The constraints of the supervised fit, or those of the game."""
        if supervised:
            return self.constraints
        return self.all_constraints

    def meets(self, weights: Evaluation, violation: Q = ZERO, *, supervised: bool = False) -> bool:
        """Whether no entry of the constraints is broken by more than the violation."""
        for node, is_equality in self.binding(supervised):
            if any(x > violation for x in weights.bounds(node, True)):
                return False
            if is_equality and any(x < -violation for x in weights.bounds(node, False)):
                return False
        return True

    def feasible(self, value: Any, name: str, supervised: bool = False) -> Evaluation:
        point = self.read_point(value, name)
        self.check_feasible(point, supervised)
        return point

    def check_feasible(self, point: Evaluation, supervised: bool) -> None:
        """It has a finite loss and meets the constraints exactly."""
        if supervised:
            point.evaluate([self.risk])
        else:
            self.check_domain(point)
        require(self.meets(point, supervised=supervised), f"{point.name} is not proved to meet the constraints exactly")

    def exact_losses(self, point: Evaluation) -> Losses:
        point = self.exactly(point)
        point.check_exact([self.risk, *self.costs])
        return self.losses(point, True)

    def losses(self, weights: Evaluation, up: bool) -> Losses:
        (risk,) = weights.bounds(self.risk, up)
        by_label = [weights.bounds(k, up) for k in self.costs]
        by_row = (list(row) for row in zip(*by_label, strict=True))
        return Losses(risk, by_row)
