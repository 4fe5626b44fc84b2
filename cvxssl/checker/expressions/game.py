"""The problem of a game in expressions: its risk, costs and constraints, and the worst case of a model."""

import hashlib
import json
import math
from collections.abc import Iterator
from typing import Any

from .. import limits
from ..arithmetic import ZERO, Q, Vector, at_most
from ..knowledge import Knowledge
from ..limits import require
from ..reading import fields, indices, items, quote, vector
from .evaluation import Evaluation
from .graph import Graph
from .semidefinite import check_factors


def check_variables(value: Any, size: int) -> None:
    for variable in items(value, None, "variables"):
        name, shape, places = fields(variable, "name shape places", "a variable")
        require(type(name) is str, "a variable's name is not a string")
        require(len(indices(shape, None, limits.MAX_ENTRIES + 1, "a shape")) <= 64, "a shape has too many axes")
        indices(places, math.prod(shape), size, "a variable's places")


class Game:
    def __init__(self, value: Any) -> None:
        fields(value, "size variables nodes risk costs constraints domains classes knowledge baseline", "the problem")
        self.graph = graph = Graph(value["size"], value["nodes"])
        self.size = graph.size
        check_variables(value["variables"], self.size)
        self.risk = graph.output(value["risk"], "the risk")
        require(graph.nodes[self.risk].size == 1, "the risk is not one number")

        classes, most = items(value["classes"], None, "classes"), limits.MAX_COSTS
        require(1 <= len(classes) <= most, f"the number of classes is not from 1 to the limit of {most}")
        require(all(type(name) is str for name in classes), "a class is not a string")
        self.names = [quote(name) for name in classes]
        self.costs = [graph.output(k, "a cost") for k in items(value["costs"], len(classes), "costs")]
        self.n_rows = graph.nodes[self.costs[0]].size
        require(all(graph.nodes[k].size == self.n_rows for k in self.costs), "the costs differ in size")
        require(self.n_rows <= limits.MAX_ROWS, f"there are more rows than the limit of {limits.MAX_ROWS}")
        require(self.n_rows * len(classes) <= limits.MAX_ENTRIES, "the costs have more entries than the limit")

        pairs = [items(pair, 2, "a constraint") for pair in items(value["constraints"], None, "constraints")]
        require(all(type(is_equality) is bool for _, is_equality in pairs), "is_equality is not a boolean")
        self.constraints = [(graph.output(k, "a constraint"), is_equality) for k, is_equality in pairs]
        self.domains = [(graph.output(k, "a domain"), False) for k in items(value["domains"], None, "domains")]
        self.outputs = [self.risk, *self.costs, *(k for k, _ in self.constraints + self.domains)]

        self.knowledge = Knowledge(value["knowledge"], self.n_rows, self.names)
        self.baseline = None if value["baseline"] is None else self.point(value["baseline"], "the supplied baseline")
        stated = {key: part for key, part in value.items() if key != "variables"}
        self.fingerprint = hashlib.sha256(
            json.dumps(stated, sort_keys=True, separators=(",", ":")).encode()
        ).hexdigest()

    def analyse(self, factors: Any) -> None:
        """Find each entry's traits. Those of a quad_form depend on the proof."""
        check_factors(self.graph, factors)
        self.traits = self.graph.traits(self.outputs)

    def describe(self) -> str:
        names = ", ".join(self.names[:32]) + (f" and {len(self.names) - 32} more" if len(self.names) > 32 else "")
        count = sum(self.graph.nodes[k].size for k, _ in self.constraints + self.domains)
        return (
            f"Game: stated by {len(self.graph.nodes) - 1} expressions in {self.size} scalars, with {count} "
            f"constraints, {self.n_rows} unlabeled rows and classes {names}."
        )

    def point(self, value: Any, name: str) -> Vector:
        return vector(value, self.size, name)

    def at(self, centre: Vector, name: str, radius: Vector | None = None, bits: int = limits.MAX_BITS) -> Evaluation:
        return Evaluation(self.graph, self.traits, name, centre, radius, bits)

    def binding(self, supervised: bool) -> list[tuple[int, bool]]:
        return self.constraints if supervised else self.constraints + self.domains

    def meets(self, at: Evaluation, supervised: bool, violation: Q = ZERO) -> bool:
        """Whether no entry of the constraints is broken by more than the violation."""
        return all(
            all(x <= violation for x in at.bounds(k, True))
            and not (is_equality and any(x < -violation for x in at.bounds(k, False)))
            for k, is_equality in self.binding(supervised)
        )

    def feasible(self, value: Any, name: str, supervised: bool = False) -> Evaluation:
        at = self.at(self.point(value, name), name)
        at.reach([self.risk] if supervised else [self.risk, *self.costs])
        require(self.meets(at, supervised), f"{name} is not proved to meet the constraints exactly")
        return at

    def costs_by_row(self, at: Evaluation, up: bool) -> Iterator[Vector]:
        return map(list, zip(*(at.bounds(k, up) for k in self.costs), strict=True))

    def worst_case(self, multipliers: Any, model: Evaluation, baseline: Evaluation) -> Vector:
        """Terms whose sum is at least max_q D: h·ν + risk(model) − risk(baseline) + Σ_i max_k (d_ik − (Gᵀν)_ik)."""
        _, dual_term, label_multipliers = self.knowledge.read_multipliers(multipliers)
        terms = [dual_term, model.bounds(self.risk, True)[0], -baseline.bounds(self.risk, False)[0]]
        rows = zip(self.costs_by_row(model, True), self.costs_by_row(baseline, False), label_multipliers, strict=True)
        return terms + [max(a - b - multiplier for a, b, multiplier in zip(*row, strict=True)) for row in rows]

    def check_upper(self, multipliers: Any, model: Evaluation, baseline: Evaluation, upper: Q) -> None:
        proved = at_most(self.worst_case(multipliers, model, baseline), [upper])
        require(proved, f"the worst case of {model.name} is not proved to be at most the upper bound")
