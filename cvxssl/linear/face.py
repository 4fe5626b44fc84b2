"""The set of all minimisers of R, as linear constraints that one solution's multipliers give.

A term that is paid must keep its slope: it stays on the line that has this slope, or else where it is.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import permutations
from typing import NamedTuple

import numpy as np

from cvxssl.model.game import LinearGame
from cvxssl.model.piecewise import Piecewise

PINNED = -1


class Bound(NamedTuple):
    """direction·local + constant ≥ 0 on these rows; if the constant is None, direction·local stays as it is."""

    rows: np.ndarray
    direction: list[Fraction]
    constant: Fraction | None


class Face(NamedTuple):
    """What the multipliers of one minimiser say.

    Attributes
    ----------
    support : (O, n), the options that have a responsibility
    lines : (T, n), the place among its atom's ``lines`` of the line that has each term's slope, or PINNED
    falling : (T, n), the terms whose slope is negative
    at_left, at_right : the regularizer's terms whose slope is at that end of its range
    """

    support: np.ndarray
    lines: np.ndarray
    falling: np.ndarray
    at_left: np.ndarray
    at_right: np.ndarray


def row_bounds(game: LinearGame, face: Face) -> Iterator[Bound]:
    """The bounds on the labeled rows."""
    support, lines, falling = face[:3]
    row_costs, weighed = game.row_costs, game.weight > 0
    directions = [np.array([Fraction(x) for x in row]) for row in row_costs.directions]
    if row_costs.couples_terms:
        yield from (
            Bound(np.flatnonzero(weighed), list(map(Fraction, row)), None) for row in row_costs.effective_directions
        )
        return
    paid = (row_costs.mix.T @ support > 0) & weighed
    if row_costs.n_options > row_costs.n_classes:
        yield from _rival_bounds(game, support & weighed, lines, falling, directions)
    for t, (atom, direction) in enumerate(zip(row_costs.atoms, directions, strict=True)):
        yield Bound(np.flatnonzero(paid[t] & (lines[t] == PINNED)), list(direction), None)
        for place, (_, low, high) in enumerate(atom.lines):
            yield from _between(
                np.flatnonzero(paid[t] & (lines[t] == place)), direction, row_costs.constants[t], low, high
            )


def _between(rows: np.ndarray, direction: np.ndarray, constant: float, *ends: Fraction | None) -> Iterator[Bound]:
    for sign, end in zip((1, -1), ends, strict=True):
        if end is not None:
            yield Bound(rows, list(sign * direction), sign * (Fraction(constant) - end))


def _rival_bounds(
    game: LinearGame, support: np.ndarray, lines: np.ndarray, falling: np.ndarray, directions: list[np.ndarray]
) -> Iterator[Bound]:
    """Where a label has several options, of one term each, those with a responsibility must stay the largest.

    That is linear for an atom that falls, is symmetric or is polyhedral. For a user's other atoms, rivals are held
    where they are, so the least norm is then taken over part of the minimisers only.
    """
    row_costs = game.row_costs
    term, atom = row_costs.mix.argmax(1), row_costs.atoms[0]
    is_symmetric = atom.is_rational and atom.is_symmetric
    for own, rival in (pair for options in row_costs.options_of for pair in permutations(options, 2)):
        ours, theirs = directions[term[own]], directions[term[rival]]
        for place, (slope, low, high) in [*enumerate(atom.lines), (PINNED, (None, None, None))]:
            rows = np.flatnonzero(support[own] & (lines[term[own]] == place))
            if slope == 0:
                yield from _between(rows, theirs, 0, low, high)
            elif atom.is_polyhedral:
                yield from _below_line(rows, atom, place, ours, theirs)
            elif atom.is_decreasing:
                yield Bound(rows, list(theirs - ours), Fraction(0))
            elif is_symmetric:  # the rival lies between the term and its mirror image
                for sign, side in ((1, falling[term[own], rows]), (-1, ~falling[term[own], rows])):
                    yield Bound(rows[side], list(sign * (theirs - ours)), Fraction(0))
                    yield Bound(rows[side], list(-sign * (theirs + ours)), 2 * sign * atom.minimiser)
            else:
                yield Bound(rows, list(theirs), None)


def _below_line(rows: np.ndarray, atom: Piecewise, place: int, own: np.ndarray, rival: np.ndarray) -> Iterator[Bound]:
    if place == PINNED and len(atom.kinks) > 1:
        yield Bound(rows, list(rival), None)
        return
    # At the only kink, every line of the atom has the term's value.
    line = next(piece for piece in atom.pieces if piece[1] == atom.lines[max(place, 0)][0])
    for piece in atom.pieces:
        yield Bound(rows, list(line[1] * own - piece[1] * rival), line[2] - piece[2])
