"""The chain rule, run backwards once at a centre, for the Lagrangian L = F + Σ λ·h.

A group u of an atom f has an adjoint m, its mass, and passes m·σ to its input. σ is a subgradient of f at u0, the
group at the centre; or it is listed, and σ·u ≤ f(u) for all u. With g the adjoint of the scalars and d = w − centre,

    L(w) = L(centre) + g·d − Σ slack + Σ gap,    gap = m·(f(u) − f(u0) − σ·(u − u0)) + slack,

wherever the atoms are inside their domains. The slack is m·(f(u0) − σ·u0) for listed slopes, and otherwise 0. No gap is
negative, as each mass has the sign of its atom's curvature. The one exception is a quad_form with a negative shift.
"""

from typing import Any, NamedTuple

from .. import arithmetic
from ..limits import require, spend
from .atoms.base import Atom, Group
from .atoms.reductions import QuadForm
from .choices import read_multipliers, read_slopes
from .dcp import AFFINE, CONCAVE, CONVEX, has
from .evaluation import Evaluation, without_constants
from .game import Game
from .intervals import ZERO, Interval, add, dot, enclose, is_nonnegative, mul, neg, sub
from .objective import Objective


class Support(NamedTuple):
    """One group whose mass is not 0."""

    atom: Atom
    mass: Interval
    u: Group  # u0
    slopes: Group  # σ


class Tangent:
    """``value`` is L(centre), ``gradient`` is g, and ``slack`` is the sum of the slacks.

    ``supports`` is by node and group. ``indefinite`` lists those of them that are quad_forms with a negative shift.
    """

    def __init__(self, game: Game, objective: Objective, at: Evaluation, multipliers: Any, slopes: Any) -> None:
        self.game = game
        self.at = at
        self.multipliers = read_multipliers(game, multipliers, objective.supervised)
        self.listed = read_slopes(game, slopes)
        self.supports: dict[tuple[int, int], Support] = {}
        self.indefinite: list[tuple[int, int]] = []
        self.slack = ZERO

        self.weights = {k: list(row) for k, row in objective.weights.items()}
        for h, multiplier in self.multipliers.items():
            curvature = AFFINE if h.is_equality else CONVEX
            is_convex = has(game.attributes[h.node][h.entry], curvature)
            require(is_convex, "a constraint with a multiplier is not proved convex")
            if h.node not in self.weights:
                self.weights[h.node] = [ZERO] * game.graph.nodes[h.node].size
            row = self.weights[h.node]
            row[h.entry] = add(row[h.entry], enclose(multiplier))
        self.value = at.weighted_sum(self.weights)
        self.gradient = game.graph.backwards(self.weights, self.input_adjoint, add, ZERO)

    def input_adjoint(self, k: int, adjoint: list[Interval]) -> list[Interval]:
        node = self.game.graph.nodes[k]
        masses = without_constants(adjoint, self.game.attributes[k])
        if node.matrix:
            return self.at.slopes_by_input(node, masses)
        result = []
        for group, (atom, u) in enumerate(node.groups(node.joined(self.at.values))):
            mass = masses[group]
            if mass == ZERO:
                result += [ZERO] * node.width
                continue
            spend(300 * node.width)
            self.check_sign(k, group, atom, mass)
            slopes = self.slopes_of(k, group, mass, u)
            self.supports[k, group] = Support(atom, mass, u, slopes)
            result += [mul(mass, slope) for slope in slopes]
        return result

    def check_sign(self, k: int, group: int, atom: Atom, mass: Interval) -> None:
        curvature = atom.curvature
        if isinstance(atom, QuadForm) and atom.shift is not None and atom.shift.n < 0:
            self.indefinite.append((k, group))
            curvature = CONVEX
        lies_above = has(curvature, CONVEX) and is_nonnegative(mass)
        lies_below = has(curvature, CONCAVE) and is_nonnegative(neg(mass))
        has_sign = has(curvature, AFFINE) or lies_above or lies_below
        require(has_sign, f"a mass of node {k} is not proved to have the sign of its atom's curvature")

    def slopes_of(self, k: int, group: int, mass: Interval, u: Group) -> Group:
        """σ. Listed slopes add their slack."""
        atom = self.game.graph.nodes[k].atoms[group]
        if (k, group) not in self.listed:
            return atom.slopes(u)
        listed = self.listed[k, group]
        require(atom.is_above(listed, arithmetic.ONE), f"the listed slopes of node {k} are outside their range")
        slopes = [enclose(x) for x in listed]
        shortfall = sub(self.at.values[k][group], dot(slopes, u))
        self.slack = add(self.slack, mul(mass, shortfall))
        return slopes
