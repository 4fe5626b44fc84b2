"""The set of all minimisers of R, as linear constraints that one solution's multipliers give.

By complementary slackness, a term with a positive mass has the same slope at every minimiser. So its argument stays
on the atom's linear piece with that slope or, if there is none, where it is.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import permutations
from typing import NamedTuple

import numpy as np

from cvxssl.model.game import LinearGame
from cvxssl.model.piecewise import Piecewise

#: In place of a line: the term's argument cannot move.
PINNED = -1


class RowBound(NamedTuple):
    """direction·local + constant ≥ 0 on these rows; if the constant is None, direction·local stays as it is.

    The direction is an array of Python's integers or Fractions.
    """

    rows: np.ndarray
    direction: np.ndarray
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


def row_bounds(game: LinearGame, face: Face) -> Iterator[RowBound]:
    """The bounds on the labeled rows."""
    row_costs = game.row_costs
    has_weight = game.weight > 0
    if row_costs.couples_terms:  # The cost is strictly convex along these directions.
        for direction in row_costs.effective_directions:
            yield RowBound(np.flatnonzero(has_weight), _integers(direction), None)
        return
    if row_costs.has_rival_options:
        for options in row_costs.options_of:
            for own, rival in permutations(options, 2):
                yield from _rival_bounds(game, face, own, rival)
    has_mass = (row_costs.masses(face.support) > 0) & has_weight
    for t, atom in enumerate(row_costs.atoms):
        direction = _integers(row_costs.directions[t])
        yield RowBound(np.flatnonzero(has_mass[t] & (face.lines[t] == PINNED)), direction, None)
        for place, (_, low, high) in enumerate(atom.lines):
            rows = np.flatnonzero(has_mass[t] & (face.lines[t] == place))
            yield from _between(rows, direction, Fraction(row_costs.constants[t]), low, high)


def _integers(direction: np.ndarray) -> np.ndarray:
    """A direction has whole numbers. As Python's integers, they stay exact in products with Fractions."""
    return direction.astype(int).astype(object)


def _between(
    rows: np.ndarray, direction: np.ndarray, constant: Fraction, low: Fraction | None, high: Fraction | None
) -> Iterator[RowBound]:
    """low ≤ direction·local + constant ≤ high."""
    if low is not None:
        yield RowBound(rows, direction, constant - low)
    if high is not None:
        yield RowBound(rows, -direction, high - constant)


def _rival_bounds(game: LinearGame, face: Face, own: int, rival: int) -> Iterator[RowBound]:
    """Of two options of a label, with one term each, one that has a responsibility must stay the larger.

    That is linear for an atom that falls, is symmetric or is polyhedral. For a user's other atoms, rivals are held
    where they are, so the least norm is then taken over part of the minimisers only.
    """
    row_costs = game.row_costs
    atom = row_costs.atoms[0]
    term = row_costs.mix[own].argmax()
    ours = _integers(row_costs.directions[term])
    theirs = _integers(row_costs.directions[row_costs.mix[rival].argmax()])
    is_responsible = face.support[own] & (game.weight > 0)
    for place in [*range(len(atom.lines)), PINNED]:
        rows = np.flatnonzero(is_responsible & (face.lines[term] == place))
        if place != PINNED and atom.lines[place][0] == 0:  # The term is at its minimum, so the rival must be too.
            _, low, high = atom.lines[place]
            yield from _between(rows, theirs, Fraction(0), low, high)
        elif atom.is_polyhedral:
            yield from _below_line(rows, atom, place, ours, theirs)
        elif atom.is_decreasing:
            yield RowBound(rows, theirs - ours, Fraction(0))
        elif atom.is_rational and atom.is_symmetric:  # The rival lies between the term and its mirror image.
            is_falling = face.falling[term, rows]
            for sign, side in ((1, rows[is_falling]), (-1, rows[~is_falling])):
                yield RowBound(side, sign * (theirs - ours), Fraction(0))
                yield RowBound(side, -sign * (theirs + ours), 2 * sign * atom.minimiser)
        else:
            yield RowBound(rows, theirs, None)


def _below_line(
    rows: np.ndarray, atom: Piecewise, place: int, own: np.ndarray, rival: np.ndarray
) -> Iterator[RowBound]:
    """Each linear piece of the atom at the rival's argument is at most the term's own piece at its argument."""
    if place == PINNED:
        if len(atom.kinks) > 1:
            yield RowBound(rows, rival, None)
            return
        place = 0  # At the only kink, every line of the atom has the term's value.
    own_slope, _, _ = atom.lines[place]
    own_constant = next(constant for _, slope, constant in atom.pieces if slope == own_slope)
    for _, slope, constant in atom.pieces:
        yield RowBound(rows, own_slope * own - slope * rival, own_constant - constant)
