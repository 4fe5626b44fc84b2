"""``cvxssl bench``."""

import os
import shlex
import signal
import sys
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cvxssl.cli.options import REPEATED
from cvxssl.cli.paths import check_outputs
from cvxssl.cli.values import at_least_zero
from cvxssl.errors import InputError, warn
from cvxssl.utils.storage import saved_together

if TYPE_CHECKING:
    from cvxssl.referee.bench.report import BenchReport

SUMMARY = "judge solvers of the pessimistic problem against verified bounds"
EXAMPLES = """\
With no solver named, all shipped entries run: cvxssl, clarabel, ecos, scs and projected_gradient.

A function gets an object with X, y (-1 or 1), X_unlabeled, loss, l1, l2, count and baseline, and returns
(coef, intercept); or it yields its iterates, and each one is judged. A command runs without a shell, in a folder
with problem.json, X.csv, y.csv, X_unlabeled.csv and baseline.csv, and writes the coefficients and then the intercept
to answer.txt. --export shows those files, and --problems takes such a folder with problems of your own. Write
./NAME for a folder that is named like a pattern.

examples:
  cvxssl bench --problems 'wdbc-*'
  cvxssl bench --function mine solver.py:solve --solver clarabel --csv results.csv --plot profile.png
  cvxssl bench --command mine 'Rscript solver.R' --problems quadratic
  cvxssl bench --solver projected_gradient --problems wine-quadratic --history steps.csv --history-plot steps.png
  cvxssl bench --export problems --problems 'wine-*'
  cvxssl bench --problems problems"""

#: The columns of --list that hold numbers.
_NUMBER_COLUMNS = range(4, 8)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("solvers (each may be repeated)").add_argument
    add("--solver", metavar="NAME", **REPEATED, help="a shipped entry, or 'all' for every one")
    add("--function", metavar=("NAME", "FILE:FUNCTION"), nargs=2, **REPEATED, help="yours, in a Python file or module")
    add("--command", metavar=("NAME", "COMMAND"), nargs=2, **REPEATED, help="yours, in any language; quote the command")
    add = parser.add_argument_group("run").add_argument
    add(
        "--problems",
        metavar="PATTERNS",
        **REPEATED,
        help="names, losses, kinds or traits, as in 'wdbc-*,degenerate'; or a folder",
    )
    add("--time-limit", metavar="SECONDS", type=at_least_zero, default=20.0, help="for one answer (default: 20)")
    add(
        "--tolerance",
        metavar="T",
        type=at_least_zero,
        default=1e-6,
        help="relative, to count as solved (default: 1e-6)",
    )
    add("--repeats", metavar="N", type=int, default=1, help="report the least time of N runs (default: 1)")
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one JSON object, not the report")
    add("--csv", metavar="FILE", help="save a row for each solver and problem")
    add("--plot", metavar="FILE", help="save the performance profile, as .png, .svg or .pdf")
    add("--history", metavar="FILE", help="save the proven figures of the iterates that solvers yield, as CSV")
    add("--history-plot", metavar="FILE", help="draw them against steps and time, as .png, .svg or .pdf")
    add = parser.add_argument_group("in place of a run").add_mutually_exclusive_group().add_argument
    add("--list", action="store_true", help="list the problems")
    add("--export", metavar="FOLDER", help="write each problem's files, bounds and certificate to a new folder")


def run(options: Namespace) -> int:
    problems = []
    for text in options.problems:
        problems += _patterns_and_folders(text)
    outputs = {
        "--csv": options.csv,
        "--history": options.history,
        "--plot": options.plot,
        "--history-plot": options.history_plot,
    }
    is_run = not options.list and options.export is None
    if is_run:
        _run_solvers(options, problems, outputs)
    elif options.solver or options.function or options.command or any(outputs.values()):
        raise InputError(f"--list and --export run no solver. Leave out the solvers, {', '.join(outputs)}.")
    elif options.list:
        _list(problems, options.json)
    else:
        _export(problems, options.export)
    return 0


def _run_solvers(options: Namespace, problems: list[str], outputs: dict[str, str | None]) -> None:
    commands = [(name, _words(line)) for name, line in options.command]
    inputs = [place.rpartition(":")[0] for _, place in options.function]
    for _, words in commands:
        inputs += filter(os.path.isfile, words)
    check_outputs(outputs, [*inputs, *_problem_files(problems)])

    from cvxssl.plots._axes import prepare_picture
    from cvxssl.referee.bench.run import bench

    for path in (options.plot, options.history_plot):
        if path:
            prepare_picture(path)
    with _ending_solvers_too():
        report = bench(
            _solvers(options, commands) or None,
            problems=problems or None,
            time_limit=options.time_limit,
            tolerance=options.tolerance,
            repeats=options.repeats,
        )
    try:
        _save(options, report)
    finally:  # A full disk must not cost the answer.
        print(_as_json(report) if options.json else report)


def _save(options: Namespace, report: "BenchReport") -> None:
    from cvxssl.plots._axes import save_picture

    with saved_together():
        if options.csv:
            report.to_csv(options.csv)
        if options.plot:
            save_picture(report.plot().figure, options.plot)
        if options.history:
            report.history_to_csv(options.history)
        if options.history_plot and report.history.empty:
            warn(f"No solver yielded an iterate, so {options.history_plot} is not drawn.")
        elif options.history_plot:
            save_picture(report.plot_history(), options.history_plot)


def _as_json(report: "BenchReport") -> str:
    from cvxssl.cli.output import as_json

    profile = report.profile()
    fields = {
        "solvers": report.solvers,
        "settings": report.settings,
        "environment": report.environment,
        "problems": report.problems.to_dict("records"),
        "results": report.results.to_dict("records"),
        "summary": report.summary().reset_index().to_dict("records"),
        "history": report.history.to_dict("records"),
        "profile": {"ratios": profile.index.tolist(), "shares": profile.to_dict("list")},
    }
    return as_json(fields)


def _patterns_and_folders(text: str) -> list[str]:
    """Commas separate them, except in a folder's name that is not also a list of patterns."""
    from cvxssl.referee.bench.folders import problem_folders
    from cvxssl.referee.bench.selection import ambiguous, matches

    words = [word.strip() for word in text.split(",")]
    if words == [text] or not os.path.isdir(text):
        return words
    if not all(map(matches, words)):
        return [os.path.join(os.curdir, text)]
    if problem_folders(Path(text)):
        raise ambiguous(text)
    return words


def _problem_files(problems: list[str]) -> list[str]:
    from cvxssl.referee.bench.folders import FILES, problem_folders

    files = []
    for path in filter(os.path.isdir, problems):
        for folder in problem_folders(Path(path)):
            files += [str(folder / name) for name in FILES]
    return files


def _words(line: str) -> list[str]:
    escaped = line
    if os.name == "nt":  # There a backslash is a part of a path.
        escaped = line.replace("\\", "\\\\")
    try:
        return shlex.split(escaped)
    except ValueError as error:
        raise InputError(f"The command {line!r} cannot be split into words: {error}.") from error


def _solvers(options: Namespace, commands: list[tuple[str, list[str]]]) -> dict[str, str | list[str]]:
    """By its name: the place of a function, the words of a command, or the name of a shipped entry."""
    from cvxssl.referee.bench.entries import ENTRIES, is_installed

    for _, place in options.function:
        if ":" not in place:
            raise InputError(f"--function needs the file or module and the function, as in {place}:solve.")
    shipped: dict[str, str] = {}
    for word in options.solver:
        if word == "all":
            shipped |= {name: name for name in ENTRIES if is_installed(name)}
        else:
            shipped[word] = word
    solvers = [*options.function, *commands, *shipped.items()]
    if len(dict(solvers)) < len(solvers):
        raise InputError("Two solvers have the same name. Give each its own.")
    return dict(solvers)


@contextmanager
def _ending_solvers_too() -> Iterator[None]:
    """Solvers have their own process groups, so a signal that ends us must unwind the stack to reach them."""
    numbers = _unhandled_signals()
    for number in numbers:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _unhandled_signals() -> list[signal.Signals]:
    """Those that would end us at once. Only the main thread can set a handler."""
    if threading.current_thread() is not threading.main_thread():
        return []
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    return [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]


def _export(problems: list[str], folder: str) -> None:
    from cvxssl.referee.bench.export import export
    from cvxssl.referee.bench.selection import select

    cases = select(problems or None)
    export(cases, folder)
    print(f"Wrote {len(cases)} problem(s) to {folder}.", file=sys.stderr)


def _list(problems: list[str], as_object: bool) -> None:
    from cvxssl.cli.output import as_json
    from cvxssl.referee.bench.selection import select
    from cvxssl.referee.text import aligned

    descriptions = [case.describe() for case in select(problems or None)]
    if as_object:
        print(as_json({"problems": descriptions}))
        return
    rows = [list(descriptions[0])]
    for description in descriptions:
        rows.append([_cell(value) for value in description.values()])
    print("\n".join(aligned(rows, _NUMBER_COLUMNS)))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return str(value or "-")
