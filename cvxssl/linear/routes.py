"""The two routes to a float solution: the CVXPY program, which Newton's method refines, or Newton's method alone."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.inputs import as_flag, as_number
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.newton import solve as newton
from cvxssl.model.game import LinearGame
from cvxssl.programs.solvers import Run, Solver, Unsuited
from cvxssl.solving import reports
from cvxssl.utils.clock import Clock, OutOfTime

#: Limits on :func:`size_of` a program: for the default route, and for a solver that is named or has to step in.
#: 1,000 rows of 30 features and two classes have the size 51,000, and take Clarabel up to half a second.
SMALL, MODERATE = 100_000, 1_000_000
#: A named solver gets so many unlabeled rows of a larger program, and its answer is where Newton's method starts.
SAMPLE_ROWS = 1500


def size_of(game: LinearGame) -> int:
    """About the number of entries in the solver's matrix. A term's cone or kink counts as ten."""
    n_weights = game.X.size * game.template.n_scores + game.layout.size
    return n_weights + game.n_rows * (1 + 10 * len(game.template.atoms)) + 10 * game.knowledge.G.nnz


@dataclass(frozen=True, eq=False)
class Route:
    """How a call gets its float solution. ``runs`` and ``notes`` collect what happened, for the result and its report.

    ``is_asked_for`` says that the user wants to see the solver run, so it does even where a theorem has the answer.
    """

    method: str = "newton"
    solver: Solver = field(default_factory=Solver)
    refine: bool = True
    is_asked_for: bool = False
    clock: Clock = field(default_factory=Clock)
    runs: list[Run] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def chosen(
        cls,
        size: int,
        method: Any = "auto",
        solver: Any = None,
        solver_params: Any = None,
        refine: Any = True,
        verbose: Any = False,
        time_limit: Any = None,
    ) -> "Route":
        """From the user's arguments, for a program of this size."""
        if method not in ("auto", "direct", "newton"):
            raise InputError(f"Unknown method {method!r}. Choose 'auto', 'direct' or 'newton'.")
        if time_limit is not None and time_limit != math.inf and as_number(time_limit, "time_limit") < 0:
            raise InputError(f"time_limit must not be negative, but is {time_limit}.")
        refine, verbose = as_flag(refine, "refine"), as_flag(verbose, "verbose")
        is_named = solver is not None or solver_params is not None
        if method == "newton" and is_named:
            raise InputError(
                "The method 'newton' runs no solver. Leave out the solver and its settings, or the method."
            )
        is_asked_for = is_named or method == "direct" or (method == "auto" and not refine)
        if method == "auto":
            method = "direct" if size <= (MODERATE if is_named else SMALL) or not refine else "newton"
        if method == "direct":
            import_module("cvxpy")  # before the clock starts: a short time limit is meant for solving
        named = Solver.named(solver, solver_params, verbose)
        return cls(method, named, refine or method == "newton", is_asked_for, Clock(time_limit))

    def run(
        self, problem: Any, program: str, solved: Any = None, solver: Solver | None = None, unit: float = 1.0
    ) -> Run:
        """Run our solver or another, and keep the record. ``solved`` then gives the weights that it found.

        The program's objective is the user's divided by ``unit``.
        """
        solver = solver or self.solver
        self.clock.tick(f"{solver.name} on the {program} program")
        # A solver that nobody asked for leaves half of the time to the steps after it.
        seconds = self.clock.remaining / (1 if self.is_asked_for else 2)
        run = solver.run(problem, program, seconds, waiting := self.clock.extended()).times(unit)
        self.runs.append(run if waiting.ran_out else replace(run, model=solved and solved()))
        return self.runs[-1]

    def solve(self, game: LinearGame, baseline: np.ndarray) -> Candidate:
        """The best solution against the baseline that this route finds."""
        if self.method == "direct":
            start = self.direct(game, baseline)
        else:
            start = self._from_sample(game, baseline) if self.is_asked_for else None
        start = start if start is None or self.runs[-1].is_solved else None
        if self.runs and not self.clock.ran_out and (start is None or self.is_asked_for):
            self.notes.append(reports.SOLVER_FAILED.format(self.solver.name) if start is None else reports.REFINED)
        return self.finish(game, baseline, start)

    def finish(self, game: LinearGame, baseline: np.ndarray, start: Candidate | None) -> Candidate:
        """Newton's method, from a solver's answer if there is one. Where one start stalls, the other gets its turn."""
        found = self._newton(game, baseline, start)
        if found.converged or self.clock.ran_out:
            return found
        if start is not None:
            return _better(game, baseline, found, self._newton(game, baseline, None))
        return found if self.runs else self.rescue(game, found, baseline)

    def rescue(self, game: LinearGame, stalled: Candidate, baseline: np.ndarray) -> Candidate:
        """Where Newton's method stalled by itself, the solver's answer may get it going."""
        if size_of(game) > MODERATE or (start := self.direct(game, baseline)) is None:
            return stalled
        return _better(game, baseline, stalled, self._newton(game, baseline, start))

    def _newton(self, game: LinearGame, baseline: np.ndarray, start: Candidate | None) -> Candidate:
        if start is not None and not game.float_worst_case(start.w, start.multipliers, baseline) < 0:
            start = replace(start, w=baseline, multipliers=0 * start.multipliers)  # as for every member of C
        return newton.solve(game, baseline, self.clock, start)

    def direct(self, game: LinearGame, baseline: np.ndarray) -> Candidate | None:
        """The solver's own answer to the sum of maxes or, with no unlabeled row, to the supervised program."""
        from cvxssl.programs.costs import Weights, column_scales, linear_costs, pessimistic_program
        from cvxssl.programs.pessimistic import supervised_program

        weights, q, multipliers = Weights.variables(game.layout, column_scales(game)), None, np.zeros(0)
        try:
            if game.n_unlabeled:
                program = pessimistic_program(game, weights, baseline, range(game.template.n_classes))
                run = self.run(program.problem, "pessimistic", weights.solved)
            else:
                run = self.run(supervised_program(linear_costs(game, weights)), "supervised", weights.solved)
        except OutOfTime:
            return None
        if run.model is None:
            return None
        if game.n_unlabeled:
            q, multipliers = program.adversary()
        w = game.layout.constraints.met_near(run.model)
        moved = float(np.abs(game.layout.float_local(game.X, w - baseline)).max(initial=0))
        return replace(Candidate.at(game, w, q), multipliers=multipliers, moved=moved)

    def _from_sample(self, game: LinearGame, baseline: np.ndarray) -> Candidate | None:
        chosen = np.unique(np.linspace(game.n_labeled, game.n_rows, SAMPLE_ROWS, endpoint=False).astype(int))
        sample = game.rows(np.append(np.arange(game.n_labeled), chosen[chosen < game.n_rows]))
        sample.weight[game.n_labeled :] *= game.n_unlabeled / len(chosen)
        self.notes.append(reports.ON_A_SAMPLE.format(self.solver.name, sample.n_unlabeled))
        with suppress(Unsuited):
            if (found := self.direct(sample, baseline)) is not None:
                return Candidate.at(game, found.w)
        return None

    def run_if_asked(self, game: LinearGame, baseline: np.ndarray) -> None:
        """Where a theorem has the answer, run the solver only if the user wants to see it."""
        try:
            if self.is_asked_for:
                (self.direct if self.method == "direct" else self._from_sample)(game, baseline)
        except Unsuited:
            self.notes.append(reports.SOLVER_NOT_NEEDED.format(self.solver.name))

    def membership(self, game: LinearGame, w: np.ndarray) -> Candidate | None:
        """The LP's witness for w, if the solver finds one."""
        from cvxssl.programs.costs import column_scales
        from cvxssl.programs.membership import membership_lp

        with suppress(OutOfTime):
            lp = membership_lp(game, w, column_scales(game))
            if self.run(lp.problem, "membership").is_solved and lp.q is not None:
                q = lp.q.value.clip(1e-300, 1)
                return Candidate.at(game, w, q / q.sum(1, keepdims=True))
        return None


def _better(game: LinearGame, baseline: np.ndarray, first: Candidate, second: Candidate) -> Candidate:
    if second.converged:
        return second
    return min(first, second, key=lambda each: game.float_worst_case(each.w, each.multipliers, baseline))
