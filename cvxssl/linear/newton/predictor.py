"""The first step of a round: to where the minimiser goes as long as the same ties and kinks hold.

A multiplier moves by violation / μ. At the last round's point the violations are unchanged, so under a narrower
smoothing many multipliers would overshoot to their bounds. Newton's method would have to find each of those ties again.
"""

from dataclasses import replace

import numpy as np

from cvxssl.linear.newton.smoothing import Smoothed, SmoothedPoint
from cvxssl.linear.newton.state import State


def on_same_ties(point: SmoothedPoint, before: State, after: Smoothed) -> tuple[SmoothedPoint, np.ndarray]:
    """The curvature and the gradient that the last round's point has in the next round, if no multiplier meets a bound.

    Each free multiplier repeats its last move, times the ratio of the widths. The others stay.
    """
    program = point.program
    row_costs = program.row_costs
    regularizer = program.whole_regularizer
    rows = point.rows
    ratio = before.width / after.state.width

    is_used = rows.q > 0
    q_move = (rows.q - before.q) * is_used
    shares = is_used / after.row_mu
    q_move -= shares * (q_move.sum(0) / shares.sum(0))

    is_on_kink = (rows.kinks > 0) & (rows.kinks < 1)
    kinks_move = (rows.kinks - before.kinks) * is_on_kink
    if is_on_kink.any():
        stiffening = row_costs.per_term(is_on_kink * row_costs.kinks.jumps) * (ratio - 1) / before.width
        rows = rows._replace(curvature=rows.curvature + row_costs.masses(rows.q) * program.weight * stiffening)

    is_free = (regularizer.left < point.regularizer_slopes) & (point.regularizer_slopes < regularizer.right)
    slopes_move = (point.regularizer_slopes - before.regularizer_slopes) * is_free
    regularizer_curvature = 2 * regularizer.ridge + is_free / after.regularizer_mu

    gradient = point.gradient_after(ratio * q_move, ratio * kinks_move, ratio * slopes_move)
    return replace(point, rows=rows, regularizer_curvature=regularizer_curvature), gradient
