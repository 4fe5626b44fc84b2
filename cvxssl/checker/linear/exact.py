"""The exact value of the game: a saddle point of a piecewise linear-quadratic loss."""

from itertools import chain
from typing import Any

from ..arithmetic import at_most, dot
from ..limits import require
from ..reading import fields, number, show
from .location import minimiser
from .problem import Box, Problem
from .stationary import check_stationary
from .surrogates import others


def check_exact(problem: Problem, claim: Any, proof: Any, location: Box | None) -> str:
    value, model, baseline = fields(claim, "value model baseline", "the exact claim")
    stationary, multipliers = fields(proof, "stationary multipliers", "the exact proof")
    value = number(value, "the exact value")
    model, baseline = problem.weights(model, "the exact model"), problem.weights(baseline, "the exact baseline")
    if problem.baseline is None:
        require(location == Box(baseline), "the exact baseline is not that of an exact location")
    else:
        require(baseline == problem.baseline, "the exact baseline is not the supplied one")
    q = check_stationary(problem, stationary, model, problem.rows)

    # D(model, q) is the sum of maxes just when ν is on tight inequalities and q on the worst labels.
    nu, dual_term, label_multipliers = problem.knowledge.read_multipliers(multipliers)
    flat = list(chain.from_iterable(q))
    for multiplier, (columns, values, bound) in zip(nu, problem.knowledge.inequalities, strict=True):
        tight = not multiplier or dot([flat[j] for j in columns], values) == bound
        require(tight, "an inequality that is not tight has a multiplier")
    loss, baseline_loss = problem.risk(Box(model), True), problem.risk(Box(baseline), False)
    tables = problem.unlabeled_costs(Box(model), True), problem.unlabeled_costs(Box(baseline), False)
    for q_row, ours, theirs, g_nu in zip(q, *tables, label_multipliers, strict=True):
        k = next(k for k, responsibility in enumerate(q_row) if responsibility)
        for j in others(k, problem.n_classes):
            rival, chosen = [ours[j], -ours[k], g_nu[k], -g_nu[j]], [theirs[j], -theirs[k]]
            worst = at_most(rival, chosen) and (not q_row[j] or at_most(chosen, rival))
            require(worst, "the exact labeling is not the worst one for the exact model")
        loss, baseline_loss, dual_term = loss + ours[k], baseline_loss + theirs[k], dual_term - g_nu[k]
    require(loss - baseline_loss + dual_term == value, "the exact value is not the worst case of the exact model")
    against = minimiser(location) if problem.baseline is None else "the supplied baseline"
    return f"Against {against}, the best worst case of any model is exactly {show(value)}; the exact model attains it."
