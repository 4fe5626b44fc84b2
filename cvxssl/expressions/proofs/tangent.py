"""The chain rule, run backwards once at a centre, for the Lagrangian L = F + Σ λ·h. With d = w − centre,

    L(w) = L(centre) + g·d − slack + Σ gaps,    gap = mass·(f(u) − f(u0) − σ·(u − u0)) + its slack ≥ 0,

with a gap for each group of each atom f. Its mass is its adjoint, which by the DCP rules has its curvature's sign.
On a kink σ may be any slopes that never exceed f, and the slack is mass·(f(u0) − σ·u0).
"""

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.graph import ByNode
from cvxssl.expressions.newton.refine import Refined
from cvxssl.expressions.proofs.feasibility import FeasibleSet
from cvxssl.solving.findings import Document

#: A guess that is this near an atom's own slopes gives way to those.
_SAME_SLOPES = 1e-11


def objective_weights(feasible: FeasibleSet, q: Interval | None) -> list[tuple[int, Interval]]:
    """F as Σ weights·node: the risk or, for a q (K, U), R_q."""
    stated = feasible.stated
    weights = [(stated.risk, Interval.of(np.ones((1, 1))))]
    if q is not None:
        weights += [(cost, q[k][:, None]) for k, cost in enumerate(stated.costs)]
    return weights


def weighted_sum(weights: list[tuple[int, Interval]], values: ByNode) -> Interval:
    """At each point of the values."""
    return sum(((values[node] * weight).sum_over(0) for node, weight in weights), Interval.of(0.0))


class Tangent:
    """The multipliers and the slopes on kinks are the ``guess``'s, moved into their ranges.

    Attributes
    ----------
    value, gradient, slack : L(centre), g, and an upper bound on the slack
    slopes, is_listed, masses : for each atom, σ (groups, width), which groups have chosen theirs, and the adjoints
    """

    def __init__(self, feasible: FeasibleSet, q: Interval | None, centre: np.ndarray, guess: Refined) -> None:
        graph = feasible.graph
        self.feasible = feasible
        self.centre = centre
        self.values = graph.values(Interval.of(centre[:, None]), feasible.stated.roots(feasible.with_costs))
        self.multipliers = _multipliers(feasible, guess)
        self.objective = objective_weights(feasible, q)
        constraints = feasible.weighted(self.multipliers[:, None])

        self.slopes: dict[int, Interval] = {}
        self.is_listed: dict[int, np.ndarray] = {}
        passed = {}
        for number in graph.needed_for(node for node, _ in self.objective + constraints):
            node = graph.nodes[number]
            if node.atom != "linear":
                self._choose_slopes(number, guess.slopes.get(number))
                # Those of a constant are not needed, and may be infinite.
                is_constant = graph.attributes[node.args[0]].constant.reshape(node.size, node.width)
                passed[number] = self.slopes[number].where(~is_constant, 0.0)[:, :, None]
        adjoints = graph.adjoints(self.values, self.objective + constraints, passed)
        self.masses = {number: adjoints[number][:, 0] for number in passed}
        self.gradient = adjoints[0][:, 0]

        self.value = weighted_sum(self.objective + constraints, self.values).sum()
        self.slack = sum((self._slack_of(number) for number in passed), Interval.of(0.0)).upper

    def input_of(self, number: int) -> Interval:
        """u0 of an atom, (groups, width)."""
        graph = self.feasible.graph
        return graph.input_of(graph.nodes[number], self.values)[:, :, 0]

    def _choose_slopes(self, number: int, guess: np.ndarray | None) -> None:
        graph = self.feasible.graph
        node = graph.nodes[number]
        atom = ATOMS[node.atom]
        own = atom.slopes(graph.input_of(node, self.values), self.values[number], node.parameter)[:, :, 0]
        self.slopes[number] = own
        self.is_listed[number] = np.zeros(node.size, dtype=bool)
        if guess is None:
            return
        # A curved input needs a mass of its own sign, which a guess may miss by rounding.
        signs = graph.attributes[node.args[0]]
        if node.atom == "norm":
            guess = np.where((signs.nonneg & ~signs.affine).reshape(guess.shape), np.maximum(guess, 0), guess)
            guess = np.where((signs.nonpos & ~signs.affine).reshape(guess.shape), np.minimum(guess, 0), guess)
        valid = atom.valid_slopes(np.nan_to_num(guess), node.parameter)
        is_listed = (abs(own - valid).high.max(1) > _SAME_SLOPES) & ~graph.attributes[number].constant
        self.slopes[number] = own.where(~is_listed[:, None], valid)
        self.is_listed[number] = is_listed

    def _slack_of(self, number: int) -> Interval:
        is_listed = self.is_listed[number]
        if not is_listed.any():
            return Interval.of(0.0)
        along = (self.slopes[number][is_listed] * self.input_of(number)[is_listed]).sum_over(1)
        return ((self.values[number][is_listed, 0] - along) * self.masses[number][is_listed]).sum()

    def document(self) -> Document:
        entries = self.feasible.entries
        slopes = []
        for number, is_listed in self.is_listed.items():
            slopes += [[number, group, self.slopes[number].low[group]] for group in np.flatnonzero(is_listed)]
        return {
            "centre": self.centre,
            "multipliers": [[*entries[j], self.multipliers[j]] for j in np.flatnonzero(self.multipliers)],
            "slopes": slopes,
        }


def _multipliers(feasible: FeasibleSet, guess: Refined) -> np.ndarray:
    """λ for each entry: not negative on a convex inequality, and of any sign on an affine equality."""
    program = guess.point.flat.program
    parts = [guess.slopes.get(number, np.zeros(0)).ravel() for number in program.indicators]
    found = np.nan_to_num(np.concatenate([np.zeros(0), *parts]), posinf=0, neginf=0)
    return np.where(feasible.is_equality, found * feasible.is_affine, np.maximum(found, 0) * feasible.is_convex)
