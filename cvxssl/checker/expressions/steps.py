"""Steps: functions z of the weights that cannot move far unless a gap of the tangent grows.

Wherever |z(w) − z(centre)| ≥ size, the step's gap is at least ``least_gap``. That of an input is the gap of its group.
A constraint or a move brings a gap of its own, room·|z|, which may be added to the Lagrangian.
"""

from typing import Any, NamedTuple

from .. import arithmetic
from ..arithmetic import Q, Vector
from ..limits import Invalid, require
from ..moves import Move, check_moves_are_labelings, read_move
from ..reading import fields, index, items, kind_of, number
from .choices import ConstraintEntry, read_entry
from .dcp import AFFINE, has
from .evaluation import Evaluation
from .intervals import NIL, ONE, ZERO, Interval, absolute, add, enclose, is_positive, mul, neg, sub
from .jacobian import Combination, Slopes, combination_of, value_of
from .objective import Objective
from .tangent import Tangent


class Step(NamedTuple):
    z: Combination
    size: Interval
    least_gap: Interval | None  # None where the constraints keep z within its size
    excess: Interval = ZERO  # room·|z(centre)|
    is_quadratic: bool = False  # z is affine, and t times the size takes t² times the gap


def read_positive(value: Any, name: str) -> Q:
    result = number(value, name)
    require(result.n > 0, f"{name} is not positive")
    return result


def penalised(z: Combination, z0: Interval, room: Q, size: Interval) -> Step:
    """The step whose gap is room·|z|."""
    least_gap = mul(enclose(room), sub(size, absolute(z0)))
    return Step(z, size, least_gap, excess=mul(enclose(room), absolute(z0)))


class StepReader:
    """Reads the steps of one proof. ``baseline`` is None where F is the risk."""

    def __init__(self, tangent: Tangent, objective: Objective, baseline: Evaluation | None) -> None:
        self.tangent = tangent
        self.game = tangent.game
        self.objective = objective
        self.baseline = baseline
        self.slopes = Slopes(tangent.at)
        self.held: set[ConstraintEntry] = set()
        self.moves: list[Move] = []
        self.rooms: Vector = []

    def read(self, value: Any) -> list[Step]:
        readers = {"input": self.input, "constraint": self.constraint, "move": self.move, "bounds": self.bounds}
        steps = []
        for listed in items(value, None, "steps"):
            kind = kind_of(listed, readers, "a step")
            size = read_positive(listed.get("size"), "a step's size")
            steps.append(readers[kind](listed, enclose(size)))
        if self.moves:
            assert self.objective.labeling is not None
            check_moves_are_labelings(self.game.knowledge, self.objective.labeling, self.moves, self.rooms)
        return steps

    def input(self, value: Any, size: Interval) -> Step:
        """z is an entry of an atom's input, or its difference from another entry of its group."""
        _, k, entry, other, _ = fields(value, "kind node entry other size", "a step")
        k = index(k, len(self.game.graph.nodes), "a step's node")
        node = self.game.graph.nodes[k]
        entry = index(entry, node.inputs, "a step's entry")
        group, first = divmod(entry, node.width)
        require((k, group) in self.tangent.supports, "a step's group has no mass")
        atom, mass, u, slopes = self.tangent.supports[k, group]
        arg, place = node.place_of(entry)
        z = [((arg, place), ONE)]
        if other is None:
            least_gap = mul(absolute(mass), atom.gap_of_entry(u, slopes, first, size))
            is_affine = has(self.game.attributes[arg][place], AFFINE)
            return Step(z, size, least_gap, is_quadratic=is_affine and atom.is_quadratic)

        other = index(other, node.inputs, "a step's other entry")
        other_group, second = divmod(other, node.width)
        require(other_group == group and second != first, "a step's entries are not two of one group")
        z.append((node.place_of(other), neg(ONE)))
        return Step(z, size, mul(absolute(mass), atom.gap_of_difference(u, slopes, first, second, size)))

    def constraint(self, value: Any, size: Interval) -> Step:
        """z = h. λ·h + room·|h| is convex, and at most 0 at every feasible point."""
        _, constraint, entry, room, _ = fields(value, "kind constraint entry room size", "a step")
        h = read_entry(self.game, constraint, entry, self.objective.supervised)
        require(h not in self.held, "an entry of a constraint has two steps")
        self.held.add(h)
        room = read_positive(room, "a step's room")
        if h.is_equality:
            require(self.is_affine(h), "the equality of a step is not proved affine")
        else:
            require(room <= self.tangent.multipliers.get(h, arithmetic.ZERO), "a step's room exceeds its multiplier")
        z = [((h.node, h.entry), ONE)]
        return penalised(z, value_of(z, self.tangent.at), room, size)

    def move(self, value: Any, size: Interval) -> Step:
        """z = Σ move·(c(w) − c(baseline)). One of the labelings q ± room·move adds room·|z| to D(w, q)."""
        _, move, room, _ = fields(value, "kind move room size", "a step")
        if self.baseline is None:
            raise Invalid("a proof about the risk has a move")
        move = read_move(self.game.knowledge, move)
        room = read_positive(room, "a step's room")
        self.moves.append(move)
        self.rooms.append(room)
        z = combination_of(move, self.game.costs)
        # A moved cost has q > 0, so it is convex if F is.
        z0 = sub(value_of(z, self.tangent.at), value_of(z, self.baseline))
        return penalised(z, z0, room, size)

    def bounds(self, value: Any, size: Interval) -> Step:
        """z is a scalar that two constraints keep within the size of the centre, which meets them."""
        _, position, constraints, _ = fields(value, "kind position constraints size", "a step")
        position = index(position, self.game.size, "a step's position")
        is_bounded_above = False
        is_bounded_below = False
        for pair in items(constraints, 2, "a step's constraints"):
            constraint, entry = items(pair, 2, "a step's constraint")
            h = read_entry(self.game, constraint, entry, self.objective.supervised)
            height, slope = self.line_of(h, position)
            is_bounded_above |= is_positive(add(height, mul(slope, size)))
            is_bounded_below |= is_positive(sub(height, mul(slope, size)))
        require(is_bounded_above and is_bounded_below, "the bounds are not proved to keep a scalar within its size")
        return Step([((0, position), ONE)], size, None)

    def line_of(self, h: ConstraintEntry, position: int) -> tuple[Interval, Interval]:
        """The value at the centre and the slope of an inequality that bounds this scalar."""
        require(not h.is_equality and self.is_affine(h), "a bound is not an affine inequality")
        z = [((h.node, h.entry), ONE)]
        height = value_of(z, self.tangent.at)
        require(height[1] <= NIL, "the centre is not proved to meet a bound")
        gradient = self.slopes.gradient(z)
        require(set(gradient) == {position}, "a bound does not depend on its scalar alone")
        return height, gradient[position]

    def is_affine(self, h: ConstraintEntry) -> bool:
        return has(self.game.attributes[h.node][h.entry], AFFINE)
