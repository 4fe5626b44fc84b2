"""An iterate of the method of multipliers."""

from dataclasses import dataclass

import numpy as np

from cvxssl.linear.newton.program import HUGE, Program
from cvxssl.utils.matrices import blocks

_FIRST_WIDTH = 0.5


@dataclass(frozen=True, eq=False)
class State:
    """A point x = (w, ν) with its multipliers.

    Attributes
    ----------
    q : (O, n), the responsibilities
    kinks : (kinks, n), the part of each kink's jump that its term's slope includes, from 0 to 1
    regularizer_slopes : the slope of each term of the program's whole regularizer, without its ridge
    width : the width, in scores, to which ties and kinks are smoothed
    """

    x: np.ndarray
    q: np.ndarray
    kinks: np.ndarray
    regularizer_slopes: np.ndarray
    width: float

    @classmethod
    def cold(cls, program: Program) -> "State":
        """The centre, with a q inverse to the options' steepness: the one that balances a row, where any does."""
        row_costs = program.row_costs
        terms, knots, jumps = row_costs.kinks
        q = np.empty_like(program.offset)
        kinks = np.empty((len(terms), program.n_rows))
        for rows in blocks(program.n_rows):
            z = row_costs.float_arguments(program.base[:, rows])
            _, slopes, _ = row_costs.expand(z)
            if len(terms):
                kinks[:, rows] = np.clip(z[terms] - knots + 0.5, 0, 1)
                slopes = slopes + row_costs.per_term(jumps * kinks[:, rows])
            steepness = np.clip(row_costs.mixed(np.abs(slopes)), 1e-100, HUGE)
            shares = np.isfinite(program.offset[:, rows]) / steepness
            q[:, rows] = shares / shares.sum(0)
        return cls(np.zeros(program.size), q, kinks, first_regularizer_slopes(program), _FIRST_WIDTH)

    @classmethod
    def settled(cls, program: Program, x: np.ndarray, slopes: np.ndarray, width: float) -> "State":
        """The point x, where each row takes its best option alone, and each kink is taken wholly or not at all."""
        terms, knots, _ = program.row_costs.kinks
        q = np.empty_like(program.offset)
        kinks = np.empty((len(terms), program.n_rows))
        for rows in blocks(program.n_rows):
            z, differences = program.differences(x, rows)
            is_best = differences == differences.max(0)
            q[:, rows] = is_best / is_best.sum(0)
            kinks[:, rows] = z[terms] > knots
        return cls(x, q, kinks, slopes, width)


def first_regularizer_slopes(program: Program) -> np.ndarray:
    """No constraint on the weights binds, and all of the knowledge does."""
    return np.concatenate([np.zeros(len(program.regularizer)), program.h])
