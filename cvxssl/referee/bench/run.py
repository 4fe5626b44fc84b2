"""A benchmark for solvers of the pessimistic problem, in which every answer is judged with proof."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict

import pandas as pd

from cvxssl.errors import InputError
from cvxssl.learn.checks import as_count
from cvxssl.referee.bench.command_runner import CommandRunner
from cvxssl.referee.bench.entries import ENTRIES, is_installed
from cvxssl.referee.bench.environment import environment
from cvxssl.referee.bench.function_runner import FunctionRunner
from cvxssl.referee.bench.instance import Instance
from cvxssl.referee.bench.reference import Reference
from cvxssl.referee.bench.replies import Reply, Runner
from cvxssl.referee.bench.report import BenchReport, BenchSettings, history_frame
from cvxssl.referee.bench.selection import select
from cvxssl.referee.bench.verdicts import judge_iterates, judge_reply
from cvxssl.referee.text import is_name, progress_bar
from cvxssl.utils.arguments import as_number


def bench(
    solvers: object = None,
    *,
    problems: object = None,
    time_limit: float = 20.0,
    tolerance: float = 1e-6,
    repeats: int = 1,
    progress: bool | None = None,
) -> BenchReport:
    """Run solvers on problems whose optima have verified bounds, and audit every answer.

    An answer counts as solved if it is proved safe, and its worst case is proved to be at most
    ``tolerance``·(1 + |value| + |R(w0)|) above the optimum. A solver that fails is shown as such, and the run goes on.

    Parameters
    ----------
    solvers : a dict from names to solvers, or a list of solvers; by default, all shipped entries. A solver is

        - the name of a shipped entry: "cvxssl", "clarabel", "ecos", "scs" or "projected_gradient";
        - a function, or its place as "file.py:name" or "module:name". It runs in another process. It gets an object
          with ``X``, ``y``, ``X_unlabeled``, ``loss``, ``l1``, ``l2``, ``count``, ``baseline`` and ``name``; its
          ``extras`` name what else a problem of yours has, and ``problem()`` states all of it. The function
          returns ``(coef, intercept)``, or raises NotImplementedError to decline. If it yields its iterates instead,
          they are judged in ``history``, and the answer is what it returns, or else the last one;
        - in a dict, a command as a list of words. It exchanges files in a scratch folder.
    problems : by default, all shipped ones; else one of these, or a list of them:

        - a name, or a shell-style pattern of names, losses, "member", "non-member", "regular", "ill-conditioned" or
          "degenerate";
        - a dict from names to any two-class ``Problem``s, whose second class becomes +1;
        - a folder as ``cvxssl bench --export`` writes it, or one problem's folder in it. Text that matches a shipped
          problem is a pattern; a ``Path`` never is.
    time_limit : seconds for one answer. A solver that yields is stopped then, and its last iterate is its answer.
    repeats : runs of each solver on each problem. The first answer is judged, with the least time that gave it.
    progress : whether to show a bar on standard error; by default, where that is a terminal

    Returns
    -------
    A report that prints as text, with the data frames ``results``, ``problems`` and ``history``.

    Examples
    --------
    >>> problem = cvxssl.Problem([[-1], [1]], [-1, 1], [[4]], fit_intercept=False)
    >>> report = cvxssl.bench({"half": lambda instance: instance.baseline / 2}, problems={"tiny": problem})
    >>> report.results[["problem", "solver", "status"]]
      problem solver status
    0    tiny   half   safe
    """
    time_limit = as_number(time_limit, "time_limit")
    tolerance = as_number(tolerance, "tolerance")
    if time_limit <= 0 or tolerance <= 0:
        raise InputError("The time limit and the tolerance must be above zero.")
    settings = BenchSettings(time_limit=time_limit, tolerance=tolerance, repeats=as_count(repeats, "repeats"))
    cases = select(problems)
    with ExitStack() as stack:
        runners: dict[str, Runner] = {}
        for name, solver in _by_name(solvers).items():
            runner = _runner(name, solver, time_limit, stack)
            if runners:  # Only the first may wait in its process, so that no two solvers share the memory.
                runner.close()
            runners[name] = runner
        return _run(runners, [Reference(case) for case in cases], settings, progress)


def _run(
    runners: dict[str, Runner], references: list[Reference], settings: BenchSettings, progress: bool | None
) -> BenchReport:
    for runner in runners.values():
        for reference in references:
            runner.require_usable(reference.instance)

    facts = []
    results = []
    history: list[tuple[object, ...]] = []
    with progress_bar(len(references) * (1 + len(runners)), progress, description="Proving the bounds") as bar:
        for reference in references:
            reference.verify()
            facts.append(reference.facts())
            bar.update()
        # One solver after another, so that they share neither the cores nor the memory.
        for name, runner in runners.items():
            bar.set_description(name)
            with closing(runner):
                for reference in references:
                    reply = _best_of(settings["repeats"], runner, reference.instance, settings["time_limit"])
                    verdict = judge_reply(reference, reply, settings["tolerance"])
                    results.append({"problem": reference.name, "solver": name, **asdict(verdict)})
                    history += [(reference.name, name, *row) for row in judge_iterates(reference, reply, verdict)]
                    bar.update()
    return BenchReport(
        results=pd.DataFrame(results),
        problems=pd.DataFrame(facts),
        solvers={name: runner.description for name, runner in runners.items()},
        settings=settings,
        environment=environment(),
        history=history_frame(history),
    )


def _by_name(solvers: object) -> dict[str, object]:
    if solvers is None:
        return {name: name for name in ENTRIES if is_installed(name)}
    if isinstance(solvers, Mapping):
        named = dict(solvers)
    elif isinstance(solvers, list | tuple):
        named = _with_own_names(solvers)
    else:
        named = _with_own_names([solvers])
    if not named or not all(map(is_name, named)):
        raise InputError("There must be at least one solver, and each needs a name of printable text.")
    return named


def _with_own_names(solvers: Sequence[object]) -> dict[str, object]:
    names = []
    for solver in solvers:
        if isinstance(solver, str):
            names.append(solver)
        elif callable(solver):
            names.append(getattr(solver, "__name__", "function"))
        else:
            raise InputError("A list of solvers holds names and functions. Give a command a name: {'mine': [...]}.")
    if len(set(names)) < len(names):
        raise InputError(f"The solvers' names {names} repeat. Pass a dict from names to solvers.")
    return dict(zip(names, solvers, strict=True))


def _runner(name: str, solver: object, time_limit: float, stack: ExitStack) -> Runner:
    """Any process that this starts is ended with ``stack``."""
    if isinstance(solver, str) and solver.lower() in ENTRIES:
        entry = solver.lower()
        if not is_installed(entry):
            raise InputError(f"The solver {solver} is not installed here.")
        return FunctionRunner(name, ENTRIES[entry], f"shipped entry {entry}")
    if callable(solver) or (isinstance(solver, str) and ":" in solver):
        runner = stack.enter_context(closing(FunctionRunner(name, solver)))
        runner.require_loadable(time_limit)
        return runner
    if isinstance(solver, Sequence) and not isinstance(solver, str):
        return CommandRunner(name, solver)
    raise InputError(
        f"Unknown solver {solver!r}. The shipped ones are {', '.join(ENTRIES)}. "
        "Your own is a function, its place as in 'solver.py:solve', or a command as a list of words."
    )


def _best_of(repeats: int, runner: Runner, instance: Instance, time_limit: float) -> Reply:
    """The first answer, with the least time that gave it; or the first failure, if any run fails."""
    best = runner.run(instance, time_limit)
    if best.failure:
        return best
    for _ in range(repeats - 1):
        reply = runner.run(instance, time_limit)
        if reply.failure:
            return reply
        if reply.weights == best.weights and reply.seconds < best.seconds:
            best = reply
    return best
