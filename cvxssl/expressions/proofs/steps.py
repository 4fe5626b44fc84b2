"""Functions z of the weights that cannot move far unless some gap of a tangent grows. The proof calls them steps."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.atoms.base import LADDER, Growth, ladder_for
from cvxssl.expressions.newton.refine import Refined
from cvxssl.expressions.proofs.combinations import Combinations
from cvxssl.expressions.proofs.tangent import Tangent
from cvxssl.solving.findings import Document
from cvxssl.solving.moves import Move, move_document

#: An equality's room, in parts of a multiplier's usual size. More would magnify the rounding of the centre.
_EQUALITY_ROOM = 1e-6


class Steps(NamedTuple):
    """Where z_j has moved by ``sizes[j, r]`` or more, its gap is at least ``gaps[j, r]``.

    Attributes
    ----------
    excess : what each adds to the objective at the centre, by its term room·|z|
    record : describes one of them for the certificate
    """

    z: Combinations
    sizes: np.ndarray
    gaps: np.ndarray
    excess: np.ndarray
    record: Callable[[int], Document]

    @classmethod
    def joined(cls, parts: list["Steps"]) -> "Steps":
        starts = np.cumsum([0, *(part.z.size for part in parts)])

        def record(j: int) -> Document:
            place = int(np.searchsorted(starts, j, side="right")) - 1
            return parts[place].record(j - int(starts[place]))

        return cls(
            Combinations.joined([part.z for part in parts]),
            np.vstack([part.sizes for part in parts]),
            np.vstack([part.gaps for part in parts]),
            np.concatenate([part.excess for part in parts]),
            record,
        )

    @property
    def is_bounds(self) -> np.ndarray:
        """Those that need no gap, as the constraints keep them within their sizes."""
        return self.gaps[:, 0] == np.inf

    def sizes_for(self, epsilon: float, among: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The least size whose gap is above epsilon; ∞ if there is none."""
        return np.where(self.gaps[among] > epsilon, self.sizes[among], np.inf).min(1)


def atom_steps(tangent: Tangent, *, only_quadratic: bool) -> Iterator[Steps]:
    """Entries of the atoms' inputs. ``only_quadratic`` keeps those whose gap is a quadratic of an affine function."""
    graph = tangent.feasible.graph
    for number, slopes in tangent.slopes.items():
        node = graph.nodes[number]
        is_quadratic = node.atom == "quad_form" or (node.atom == "abs_power" and node.parameter == 2)
        if only_quadratic and not (is_quadratic and graph.attributes[node.args[0]].affine.all()):
            continue
        u = tangent.input_of(number)
        if node.atom == "quad_form":
            growth = _quadratic_growth(u, graph.eigenvalues[number].shift) if number in graph.eigenvalues else None
        else:
            growth = ATOMS[node.atom].growth(u, slopes, tangent.is_listed[number], node.parameter)
        if growth is not None and len(growth.entries):
            yield _input_steps(tangent, number, growth)


def _quadratic_growth(u: Interval, shift: float) -> Growth | None:
    """The gap of uᵀSu is at least shift·‖u − u0‖², where S ⪰ shift·I."""
    if shift <= 0:
        return None
    sizes = ladder_for(u[0])
    return Growth(np.arange(len(sizes)), np.full(len(sizes), -1), sizes, (Interval.of(sizes).square() * shift).low)


def _input_steps(tangent: Tangent, number: int, growth: Growth) -> Steps:
    node = tangent.feasible.graph.nodes[number]
    masses = abs(tangent.masses[number]).low[growth.entries // node.width]
    gaps = (Interval.of(np.nan_to_num(growth.gaps, posinf=1e300).clip(0)) * masses[:, None]).low

    def record(j: int) -> Document:
        other = growth.others[j] if growth.others[j] >= 0 else None
        return {"kind": "input", "node": number, "entry": growth.entries[j], "other": other}

    z = Combinations.of_entries(node.args[0], growth.entries, growth.others)
    return Steps(z, growth.sizes, np.nan_to_num(gaps, posinf=1e300), np.zeros(z.size), record)


def _penalised(
    z: Combinations, z0: Interval, rooms: np.ndarray, scales: Interval, record: Callable[[int], Document]
) -> Steps:
    """For terms room·|z| that may be added to the objective. ``scales`` has the size of what each z is made of."""
    sizes = ladder_for(scales)
    gaps = ((sizes - abs(z0)[:, None]) * rooms[:, None]).low
    return Steps(z, sizes, np.nan_to_num(gaps, posinf=1e300), (abs(z0) * rooms).high, record)


def constraint_steps(tangent: Tangent, guess: Refined) -> Steps:
    """λ·h + room·|h| ≤ 0 wherever h ≤ 0, if room ≤ λ. For an equality, any room will do."""
    feasible = tangent.feasible
    indicators = guess.point.flat.program.indicators
    lengths = np.concatenate([np.zeros(0), *(guess.lengths.get(number, np.zeros(0)) for number in indicators)])
    rooms = np.where(
        feasible.is_equality, feasible.is_affine * _EQUALITY_ROOM * guess.scale / lengths, tangent.multipliers
    )
    chosen = np.flatnonzero((rooms > 0) & np.isfinite(rooms))
    constraints, entries = np.array(feasible.entries, dtype=int).reshape(-1, 2)[chosen].T

    def record(j: int) -> Document:
        return {"kind": "constraint", "constraint": constraints[j], "entry": entries[j], "room": rooms[chosen[j]]}

    z = Combinations.of_entries(np.array(feasible.nodes, dtype=int)[constraints], entries)
    z0 = feasible.stacked(tangent.values)[chosen, 0]
    return _penalised(z, z0, rooms[chosen], Interval.of(lengths[chosen]), record)


def move_steps(tangent: Tangent, moves: list[Move], rooms: np.ndarray, baseline: np.ndarray) -> Steps:
    """The adversary may go either way along a move, and so adds room·|z|, where z is the move's change of D."""
    stated = tangent.feasible.stated
    z = Combinations.of_moves(stated, moves)
    at_baseline = z.at(stated.graph.values(Interval.of(baseline[:, None]), stated.costs))[:, 0]

    def record(j: int) -> Document:
        return {"kind": "move", "move": move_document(moves[j]), "room": rooms[j]}

    return _penalised(z, z.at(tangent.values)[:, 0] - at_baseline, rooms, at_baseline, record)


def bounds_steps(tangent: Tangent) -> Steps:
    """The scalars that have a bound on both sides."""
    feasible = tangent.feasible
    bounds = feasible.bounds
    centre = tangent.centre
    positions = np.flatnonzero((bounds.entries >= 0).all(0) & (bounds.low <= centre) & (centre <= bounds.high))
    # The floats of the bounds are rounded inwards.
    reach = np.maximum(centre - bounds.low, bounds.high - centre) * 1.01 + 1e-15 * np.abs(centre) + 1e-200
    sizes = np.repeat(reach[positions, None], len(LADDER), axis=1)

    def record(j: int) -> Document:
        entries = [feasible.entries[entry] for entry in bounds.entries[:, positions[j]]]
        return {"kind": "bounds", "position": positions[j], "constraints": entries}

    z = Combinations.of_entries(0, positions)
    return Steps(z, sizes, np.full(sizes.shape, np.inf), np.zeros(z.size), record)
