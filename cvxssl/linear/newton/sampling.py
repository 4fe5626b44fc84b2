"""A first guess at the solution of a program with very many rows, from a sample of them.

Portnoy and Koenker (1997) do the same for quantile regression: the guess settles all rows but a band around the ties.
"""

from dataclasses import replace
from itertools import islice

import numpy as np

from cvxssl.linear.newton.iteration import rounds
from cvxssl.linear.newton.program import Program
from cvxssl.linear.newton.state import State
from cvxssl.model.game import UNLABELED
from cvxssl.utils.clock import Clock

#: The sample has so many rows for each weight, at least so many in all, and at most this share of all rows.
_ROWS_PER_WEIGHT = 500
_FEWEST = 5000
_MOST_SHARE = 0.125
_MOST_ROUNDS = 12
_GOLDEN_RATIO = 0.6180339887498949


def guessed(program: Program, clock: Clock) -> State | None:
    """The sample's solution, with each row on its best option there. None where a sample would not help."""
    size = max(_ROWS_PER_WEIGHT * program.size, _FEWEST)
    n_labeled = int(np.count_nonzero(program.labels != UNLABELED))
    if program.is_large or len(program.h) or size + n_labeled > _MOST_SHARE * program.n_rows:
        return None
    sample = _sample(program, n_labeled, size)
    for done in islice(rounds(sample, State.cold(sample), clock), _MOST_ROUNDS):
        state = done.state
        if done.error < 1e-2 * sample.distance(state.x):
            slopes = state.regularizer_slopes * program.mass / sample.mass
            return State.settled(program, state.x, slopes, state.width)
    return None


def _sample(program: Program, n_labeled: int, size: int) -> Program:
    """The labeled rows and some of the others, as a program whose objective is about a fraction of the whole one."""
    n_unlabeled = program.n_rows - n_labeled
    regularizer = program.regularizer
    # One row from each of equal stretches. Multiples of the golden ratio follow no period that the rows might have.
    starts = np.arange(size + 1) * n_unlabeled // size
    chosen = starts[:-1] + (np.arange(size) * _GOLDEN_RATIO % 1 * np.diff(starts)).astype(int)
    fraction = size / n_unlabeled
    sample = program.rows(np.append(np.arange(n_labeled), n_labeled + chosen))
    factor = np.repeat([fraction, 1], [n_labeled, size])
    return replace(
        sample,
        weight=sample.weight * factor,
        offset=sample.offset * factor,
        regularizer=replace(
            regularizer,
            ridge=regularizer.ridge * fraction,
            left=regularizer.left * fraction,
            right=regularizer.right * fraction,
        ),
        mass=program.mass * fraction,
        metric=program.metric.scaled(fraction),
    )
