"""Of several minimisers of a linear-quadratic risk, the one of least norm, in rationals.

The minimiser of R + δ·‖w‖² is never longer than that one, and tends to it as δ falls. For a δ far below all rounding it
shows the right face, on which the limit is a linear system. A second norm gets the weight δ².
"""

from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.rational import Exact
from cvxssl.expressions.exact.descent import Minimum, descend
from cvxssl.expressions.exact.point import ExactProgram
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.program import GraphProgram, labeled_program
from cvxssl.expressions.newton.refine import Refined, start_at
from cvxssl.utils.clock import Clock

_DELTA = 2.0**-256
#: The limit must be this near to that minimiser.
_NEAR = 2.0**-100


class Shortest(NamedTuple):
    """The nearest floats, and the exact minimum if its face was found."""

    w: np.ndarray
    minimum: Minimum | None


def exact_least_norm(guess: Refined, feasible: Exact, norms: list[np.ndarray], clock: Clock) -> Shortest | None:
    """None if R has no minimum."""
    flat = guess.point.flat
    plain = ExactProgram(flat.program, None, clock)
    if _is_one_quadratic(flat.program):
        minimum = descend(plain, guess, lambda: feasible, norms)
        return None if minimum is None else Shortest(minimum.x.floats(), minimum)

    ridge = sum(weights * _DELTA**power for power, weights in enumerate(norms, 1))
    ridged = ExactProgram(labeled_program(flat.program.stated, ridge=np.asarray(ridge)), None, clock)
    nearly = descend(ridged, guess, lambda: feasible)
    if nearly is None:
        return None
    w = nearly.x.floats()
    minimum = descend(plain, start_at(flat, w, guess.units, guess.slopes), lambda: nearly.x, norms)
    if minimum is None:
        return None
    if (np.abs((minimum.x - nearly.x).floats()) > _NEAR * (np.abs(w) + guess.units)).any():
        return Shortest(w, None)
    return Shortest(minimum.x.floats(), minimum)


def _is_one_quadratic(program: GraphProgram) -> bool:
    nodes = [program.graph.nodes[number] for number in program.numbers]
    has_knots = any(ATOMS[node.atom].knots(node.parameter) for node in nodes if node.atom in ATOMS)
    return not has_knots and not program.slope_sets
