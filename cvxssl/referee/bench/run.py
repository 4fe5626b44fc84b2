"""A benchmark for solvers of the pessimistic problem, in which every answer is judged with proof."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from cvxssl.errors import InputError
from cvxssl.learn.checks import as_count
from cvxssl.referee.bench.entries import ENTRIES, is_installed
from cvxssl.referee.bench.instance import as_model
from cvxssl.referee.bench.reference import Reference
from cvxssl.referee.bench.report import BenchReport, environment, history_frame
from cvxssl.referee.bench.runners import Attempt, Command, Function
from cvxssl.referee.bench.selection import select
from cvxssl.referee.text import is_name
from cvxssl.utils.arguments import as_number


def bench(
    solvers: Any = None,
    *,
    problems: Any = None,
    time_limit: float = 20.0,
    tolerance: float = 1e-6,
    repeats: int = 1,
    progress: bool | None = None,
) -> BenchReport:
    """Run solvers on problems whose optima have verified bounds, and audit every answer.

    An answer counts as solved if it is proved safe, and its worst case is proved to be at most
    ``tolerance``·(1 + |value| + R(w0)) above the optimum. A solver that fails is shown as such, and the run goes on.

    Parameters
    ----------
    solvers : a dict from names to solvers, or a list of solvers; by default, all shipped entries. A solver is

        - the name of a shipped entry: "cvxssl", "clarabel", "ecos", "scs" or "projected_gradient";
        - a function, or its place as "file.py:name" or "module:name". It runs in another process. It gets an object
          with ``X``, ``y``, ``X_unlabeled``, ``loss``, ``l1``, ``l2``, ``count``, ``baseline`` and ``name``, and
          returns ``(coef, intercept)``, or raises NotImplementedError to decline. If it yields its iterates instead,
          they are judged in ``history``, and the answer is what it returns, or else the last one;
        - in a dict, a command as a list of words. It exchanges files in a scratch folder.
    problems : by default, all shipped ones; else one of these, or a list of them:

        - a name, or a shell-style pattern of names, losses, "member", "non-member", "regular", "ill-conditioned" or
          "degenerate";
        - a dict from names to two-class ``Problem``s, whose second class becomes +1;
        - a folder as ``cvxssl bench --export`` writes it, or one problem's folder in it. Text that matches a shipped
          problem is a pattern; a ``Path`` never is.
    time_limit : seconds for one answer. A solver that yields is stopped then, and its last iterate is its answer.
    repeats : runs of each solver on each problem. The first answer is judged, with the least time that gave it.
    progress : whether to show a bar on standard error; by default, where that is a terminal
    """
    time_limit, tolerance = as_number(time_limit, "time_limit"), as_number(tolerance, "tolerance")
    if time_limit <= 0 or tolerance <= 0:
        raise InputError("The time limit and the tolerance must be above zero.")
    repeats = as_count(repeats, "repeats")
    cases = select(problems)
    runners = {name: _runner(name, solver, time_limit) for name, solver in _named(solvers).items()}
    references, facts, rows, history = [], [], [], list[tuple[Any, ...]]()
    hidden = None if progress is None else not progress
    with tqdm(desc="Proving the bounds", total=len(cases) * (1 + len(runners)), leave=False, disable=hidden) as bar:
        for case in cases:
            references.append(reference := Reference(case))
            reference.verify()
            facts.append(reference.facts())
            bar.update()
        # One solver after another, so that they share neither the cores nor the memory.
        for name, runner in runners.items():
            bar.set_description(name)
            with closing(runner):
                for reference in references:
                    attempt = _timed(runner, reference, time_limit, repeats)
                    verdict = _judge(reference, attempt, tolerance)
                    rows.append({"problem": reference.name, "solver": name} | verdict)
                    history += [(reference.name, name, *row) for row in _history(reference, attempt, verdict)]
                    bar.update()
    return BenchReport(
        pd.DataFrame(rows),
        pd.DataFrame(facts),
        {name: runner.description for name, runner in runners.items()},
        {"time_limit": time_limit, "tolerance": tolerance, "repeats": repeats},
        environment(),
        history_frame(history),
    )


def _named(solvers: Any) -> dict[str, Any]:
    if solvers is None:
        solvers = list(filter(is_installed, ENTRIES))
    if not isinstance(solvers, Mapping):
        listed = solvers if isinstance(solvers, list | tuple) else [solvers]
        if any(not (isinstance(solver, str) or callable(solver)) for solver in listed):
            raise InputError("A list of solvers holds names and functions. Give a command a name: {'mine': [...]}.")
        names = [solver if isinstance(solver, str) else getattr(solver, "__name__", "function") for solver in listed]
        if len(set(names)) < len(names):
            raise InputError(f"The solvers' names {names} repeat. Pass a dict from names to solvers.")
        solvers = dict(zip(names, listed, strict=True))
    if not solvers or not all(map(is_name, solvers)):
        raise InputError("There must be at least one solver, and each needs a name of printable text.")
    return dict(solvers)


def _runner(name: str, solver: Any, time_limit: float) -> Command | Function:
    if isinstance(solver, str) and solver.lower() in ENTRIES:
        if not is_installed(entry := solver.lower()):
            raise InputError(f"The solver {solver} is not installed here.")
        return Function(name, ENTRIES[entry], f"shipped entry {entry}")
    if callable(solver) or (isinstance(solver, str) and ":" in solver):
        function = Function(name, solver)
        function.check(time_limit)
        return function
    if isinstance(solver, Sequence) and not isinstance(solver, str):
        return Command(name, solver)
    raise InputError(
        f"Unknown solver {solver!r}. The shipped ones are {', '.join(ENTRIES)}. "
        "Your own is a function, its place as in 'solver.py:solve', or a command as a list of words."
    )


def _timed(runner: Command | Function, reference: Reference, time_limit: float, repeats: int) -> Attempt:
    """The first answer with the least time; or the first failure, if any run fails."""
    attempts = []
    for _ in range(repeats):
        attempts.append(runner.run(reference.instance, time_limit))
        if attempts[-1].failure:
            return attempts[-1]
    # A time counts only for the answer that is judged.
    same = [attempt for attempt in attempts[1:] if attempt.weights == attempts[0].weights]
    return min([attempts[0], *same], key=lambda attempt: attempt.seconds)


def _history(reference: Reference, attempt: Attempt, verdict: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    """The step, the seconds, the worst case and the suboptimality of each iterate that was kept."""
    for step, seconds, weights in attempt.iterates:
        if not np.isfinite(weights).all():
            yield step, seconds, np.nan, np.nan
        elif weights == attempt.weights:
            yield step, seconds, verdict["worst_case"], verdict["suboptimality"]
        else:
            yield step, seconds, *reference.bounds(np.array(weights))


def _judge(reference: Reference, attempt: Attempt, tolerance: float) -> dict[str, Any]:
    status, is_safe, worst_case, distance = attempt.failure, None, np.nan, np.nan
    if status is None and not np.isfinite(weights := np.array(attempt.weights)).all():
        status = "not finite"
    if status is None:
        audit = reference.problem.audit(as_model(weights))
        is_safe, worst_case, distance = audit.is_safe, audit.worst_case, audit.suboptimality
        status = {True: "safe", False: "unsafe", None: "undecided"}[is_safe]
        if is_safe and distance <= tolerance * reference.scale:
            status = "solved"
    return {
        "status": status,
        "is_safe": is_safe,
        "worst_case": worst_case,
        "suboptimality": distance,
        "relative_suboptimality": distance / reference.scale,
        "seconds": attempt.seconds,
        "message": "".join(c if c.isprintable() else " " for c in attempt.message[:300]),
    }
