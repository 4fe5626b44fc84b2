"""Directions along which no loss changes. Each fixes one position, so that a box can bound the others."""

from typing import Any

from .. import limits
from ..arithmetic import unit
from ..limits import require
from ..reading import index, items, vector
from .derivatives import derivatives_of
from .problem import Problem


def free_positions(problem: Problem, value: Any, rows: range, penalised: bool) -> list[int]:
    """The positions that the invariants leave. Each must keep these rows' costs, and the penalty if it counts."""
    require(problem.size <= limits.MAX_BOX_WEIGHTS, "a box or interior part has more weights than the limit")
    pairs = [items(pair, 2, "an invariant") for pair in items(value, None, "invariant")]
    positions = [index(position, problem.size, "an invariant's position") for position, _ in pairs]
    require(len(set(positions)) == len(positions), "two invariants have the same position")
    derivatives = derivatives_of(problem.costs)
    weighted_rows = [i for i in rows if problem.omega[i]]
    for place, (_, listed) in enumerate(pairs):
        direction = vector(listed, problem.size, "an invariant")
        is_unit = [direction[j] for j in positions] == unit(place, len(positions))
        require(is_unit, "an invariant is not 1 at its position and 0 at the others")
        require(not any(problem.slacks(direction)), "an invariant changes a constraint")
        if penalised and (problem.l1 or problem.l2):
            require(not any(direction[: problem.n_coef]), "an invariant changes the penalty")
        for change in problem.changes(direction, weighted_rows):
            require(derivatives.ignores(change), "an invariant changes a term")
    return [j for j in range(problem.size) if j not in positions]
