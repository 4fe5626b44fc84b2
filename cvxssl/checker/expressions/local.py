"""A lower bound on F, and a box around its minimisers, from one tangent and some steps.

Let Φ = L + Σ room·|z|, with the sum over the steps that have a room. Φ is convex. At a feasible point it is at most F,
or with moves F(w) + max_q′ D(w, q′) − D(w, q). Let excess ≥ Φ(centre) − L(centre), and let S be the convex set where
Φ ≤ L(centre) + excess, within the domains and the steps' bounds. At a point of S in the box, each gap is at most

    ε = excess + slack + |g|·radius + deficit,

so each step whose least gap exceeds ε has moved by less than its size. With J the steps' slopes throughout the box,
and any Y, d = Y·J·d + (I − Y·J)·d. If |Y|·sizes + |I − Y·J|·radius < radius, S does not reach the box's boundary. It
holds the centre, so it lies inside, and min Φ ≥ L(centre) − slack − |g|·radius − deficit.

The deficit is how far the gaps of indefinite quad_forms can fall below 0 in the box. If all steps are quadratic, Φ need
not be convex: on the boundary of t ≥ 1 times the box, the gaps are at most t²·ε, so the steps at most t times their
sizes. J is constant, so S reaches none of those boundaries.
"""

from typing import Any

from .. import arithmetic
from ..arithmetic import Q
from ..limits import require
from ..reading import fields, index, items, nonnegative, number
from .atoms.reductions import QuadForm
from .dcp import AFFINE, has
from .evaluation import Evaluation
from .game import Game
from .intervals import ZERO, Interval, absolute, add, dot, enclose, larger, mul, square, sub, total
from .jacobian import Slopes, inversion_errors
from .objective import Objective, check_convex
from .steps import Step, StepReader
from .tangent import Tangent


class LocalProof:
    """Everything that does not depend on the excess is checked at once. ``baseline`` is None where F is the risk."""

    def __init__(
        self, game: Game, value: Any, objective: Objective, free: list[int], baseline: Evaluation | None
    ) -> None:
        keys = "kind centre radius multipliers slopes steps inverse"
        kind, centre, radius, multipliers, slopes, steps, inverse = fields(value, keys, "a local proof")
        require(kind == "local", "a local proof is of another kind")
        at = game.read_point(centre, "the centre")
        radius = nonnegative(game.point(radius, "the radius"), "a radius")
        has_radius = [i for i, r in enumerate(radius) if r]
        require(has_radius == free, "the radius is not 0 at exactly the invariants' positions")
        self.box = game.box(at.centre, radius, objective.supervised)
        radius = [enclose(r) for r in radius]

        tangent = Tangent(game, objective, at, multipliers, slopes)
        self.steps = StepReader(tangent, objective, baseline).read(steps)
        if not all(step.is_quadratic for step in self.steps):
            require(not tangent.indefinite, "a quad_form has a negative shift, but not all steps are quadratic")
            check_convex(game, objective)
        self.box.check_domains(tangent.weights)
        check_confinement(self.box, self.steps, inverse, free, [radius[i] for i in free])

        self.value = tangent.value  # L(centre)
        tilt = dot([absolute(slope) for slope in tangent.gradient], radius)
        self.shortfall = total([tangent.slack, tilt, deficit(tangent, self.box)])
        self.excess = total(step.excess for step in self.steps)

    def check_gaps(self, excess: Interval) -> None:
        _, epsilon = add(excess, self.shortfall)
        for step in self.steps:
            exceeds = step.least_gap is None or step.least_gap[0] > epsilon
            require(exceeds, "the gap of a step is not proved to exceed what the tangent leaves")

    def check_at_least(self, level: Interval, name: str) -> None:
        """min Φ ≥ level."""
        self.check_gaps(self.excess)
        least, _ = sub(self.value, self.shortfall)
        require(least >= level[1], f"the local proof does not prove {name}")

    def box_below(self, level: Interval) -> Evaluation:
        """Up to the invariants, it holds every feasible w with F(w) ≤ level."""
        self.check_gaps(larger(self.excess, sub(level, self.value)))
        return self.box


def deficit(tangent: Tangent, box: Evaluation) -> Interval:
    """Σ mass·|shift|·‖u − u0‖² over the box, for the quad_forms with a negative shift."""
    result = ZERO
    for k, group in tangent.indefinite:
        form, mass, centre, _ = tangent.supports[k, group]
        assert isinstance(form, QuadForm) and form.shift is not None
        node = box.graph.nodes[k]
        box.evaluate([k])
        squares = []
        for (arg, entry), u0 in zip(node.places_of_group(group), centre, strict=True):
            require(has(box.attributes[arg][entry], AFFINE), "a quad_form has a negative shift, and no affine input")
            squares.append(square(sub(box.values[arg][entry], u0)))
        result = add(result, mul(mul(mass, enclose(-form.shift)), total(squares)))
    return result


def read_inverse(value: Any, height: int, width: int) -> list[dict[int, Q]]:
    """Each row lists [column, number]."""
    rows = []
    for listed in items(value, height, "the inverse"):
        row: dict[int, Q] = {}
        for pair in items(listed, None, "a row of the inverse"):
            j, y = items(pair, 2, "an entry of the inverse")
            j = index(j, width, "a column of the inverse")
            row[j] = row.get(j, arithmetic.ZERO) + number(y, "the inverse")
        rows.append(row)
    return rows


def check_confinement(box: Evaluation, steps: list[Step], value: Any, free: list[int], radius: list[Interval]) -> None:
    """|Y|·sizes + |I − Y·J|·radius < radius, on the free positions."""
    inverse = read_inverse(value, len(free), len(steps))
    columns = {position: column for column, position in enumerate(free)}
    slopes = Slopes(box)
    jacobian = []
    for step in steps:
        gradient = slopes.gradient(step.z)
        jacobian.append({columns[i]: slope for i, slope in gradient.items() if i in columns})
    errors = inversion_errors(inverse, jacobian, radius)
    for row, error, (least_radius, _) in zip(inverse, errors, radius, strict=True):
        reach = dot([enclose(abs(y)) for y in row.values()], [steps[j].size for j in row])
        _, bound = add(reach, error)
        require(bound < least_radius, "the steps are not proved to confine the model")
