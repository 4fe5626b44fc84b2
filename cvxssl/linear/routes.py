"""The two routes to a float solution: the CVXPY program, which Newton's method refines, or Newton's method alone."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from cvxssl.linear.candidate import Candidate
from cvxssl.linear.newton import solve as newton
from cvxssl.model.game import LinearGame
from cvxssl.programs.solvers import Unsuited
from cvxssl.solving import reports
from cvxssl.solving.route import MODERATE_PROGRAM, Route
from cvxssl.utils.clock import OutOfTime

#: A named solver gets so many unlabeled rows of a larger program, and its answer is where Newton's method starts.
SAMPLE_ROWS = 1500


def size_of(game: LinearGame) -> int:
    """About the number of entries in the solver's matrix. A term's cone or kink counts as ten."""
    n_weights = game.X.size * game.row_costs.n_scores + game.layout.size
    return n_weights + game.n_rows * (1 + 10 * game.row_costs.n_terms) + 10 * game.knowledge.G.nnz


def best_candidate(route: Route, game: LinearGame, baseline: np.ndarray) -> Candidate:
    """The best solution against the baseline that this route finds."""
    start = None
    if route.method == "direct" or route.is_asked_for:
        start = _by_solver(route, game, baseline)
    if start is not None and not route.runs[-1].is_solved:
        start = None
    if route.runs and not route.clock.ran_out:
        if start is None:
            route.notes.append(reports.SOLVER_FAILED.format(route.solver.name))
        elif route.is_asked_for:
            route.notes.append(reports.REFINED)
    return refined(route, game, baseline, start)


def refined(route: Route, game: LinearGame, baseline: np.ndarray, start: Candidate | None) -> Candidate:
    """Newton's method, from a solver's answer if there is one. Where one start stalls, the other gets its turn."""
    found = _by_newton(route, game, baseline, start)
    if found.converged or route.clock.ran_out:
        return found
    if start is not None:
        return _better(game, baseline, found, _by_newton(route, game, baseline, None))
    if route.runs:
        return found
    return rescue(route, game, found, baseline)


def rescue(route: Route, game: LinearGame, stalled: Candidate, baseline: np.ndarray) -> Candidate:
    """Where Newton's method stalled by itself, the solver's answer may get it going."""
    if size_of(game) > MODERATE_PROGRAM:
        return stalled
    start = direct(route, game, baseline)
    if start is None:
        return stalled
    return _better(game, baseline, stalled, _by_newton(route, game, baseline, start))


def direct(route: Route, game: LinearGame, baseline: np.ndarray) -> Candidate | None:
    """The solver's own answer to the sum of maxes or, with no unlabeled row, to the supervised program."""
    from cvxssl.programs.costs import WeightExpressions, column_scales, linear_costs, pessimistic_program
    from cvxssl.programs.pessimistic import supervised_program

    weights = WeightExpressions.variables(game.layout, column_scales(game))
    try:
        if game.n_unlabeled:
            program = pessimistic_program(game, weights, baseline, range(game.row_costs.n_classes))
            run = route.run(program.problem, "pessimistic", weights.solved)
        else:
            run = route.run(supervised_program(linear_costs(game, weights)), "supervised", weights.solved)
    except OutOfTime:
        return None
    if run.model is None:
        return None
    q = None
    multipliers = np.zeros(0)
    if game.n_unlabeled:
        q, multipliers = program.adversary()
    w = game.layout.constraints.met_near(run.model)
    moved = float(np.abs(game.layout.float_local(game.X, w - baseline)).max(initial=0))
    return replace(Candidate.at(game, w, q), multipliers=multipliers, moved=moved)


def run_if_asked(route: Route, game: LinearGame, baseline: np.ndarray) -> None:
    """Where a theorem has the answer, run the solver only if the user wants to see it."""
    try:
        if route.is_asked_for:
            _by_solver(route, game, baseline)
    except Unsuited:
        route.notes.append(reports.SOLVER_NOT_NEEDED.format(route.solver.name))


def witness_by_lp(route: Route, game: LinearGame, w: np.ndarray) -> Candidate | None:
    """The membership LP's q for w, if the solver finds one."""
    from cvxssl.programs.costs import column_scales
    from cvxssl.programs.membership import membership_lp

    with suppress(OutOfTime):
        lp = membership_lp(game, w, column_scales(game))
        if route.run(lp.problem, "membership").is_solved and lp.q is not None:
            q = lp.q.value.clip(1e-300, 1)
            return Candidate.at(game, w, q / q.sum(1, keepdims=True))
    return None


def _by_solver(route: Route, game: LinearGame, baseline: np.ndarray) -> Candidate | None:
    """The solver's answer to the whole program or, off the direct route, to that of a sample of the rows."""
    if route.method == "direct":
        return direct(route, game, baseline)
    chosen = np.unique(np.linspace(game.n_labeled, game.n_rows, SAMPLE_ROWS, endpoint=False).astype(int))
    sample = game.rows(np.append(np.arange(game.n_labeled), chosen[chosen < game.n_rows]))
    sample.weight[game.n_labeled :] *= game.n_unlabeled / len(chosen)
    route.notes.append(reports.ON_A_SAMPLE.format(route.solver.name, sample.n_unlabeled))
    found = None
    with suppress(Unsuited):
        found = direct(route, sample, baseline)
    return None if found is None else Candidate.at(game, found.w)


def _by_newton(route: Route, game: LinearGame, baseline: np.ndarray, start: Candidate | None) -> Candidate:
    if start is not None and not game.float_worst_case(start.w, start.multipliers, baseline) < 0:
        start = replace(start, w=baseline, multipliers=0 * start.multipliers)  # as for every member of C
    return newton.solve(game, baseline, route.clock, start)


def _better(game: LinearGame, baseline: np.ndarray, first: Candidate, second: Candidate) -> Candidate:
    if second.converged:
        return second
    return min(first, second, key=lambda each: game.float_worst_case(each.w, each.multipliers, baseline))
