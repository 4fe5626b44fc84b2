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
from typing import Any

from cvxssl.cli.options import REPEATED, at_least_zero
from cvxssl.cli.paths import check_outputs
from cvxssl.errors import InputError
from cvxssl.utils.storage import saved_together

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
    problems = [entry for text in options.problems for entry in _entries(text)] or None
    pictures = {"--plot": options.plot, "--history-plot": options.history_plot}
    outputs = {"--csv": options.csv, "--history": options.history, **pictures}
    if options.list or options.export is not None:
        if options.solver or options.function or options.command or any(outputs.values()):
            raise InputError(f"--list and --export run no solver. Leave out the solvers, {', '.join(outputs)}.")
        return _list(problems, options.json) if options.list else _export(problems, options.export)
    commands = [(name, _words(line)) for name, line in options.command]
    sources = [place.rpartition(":")[0] for _, place in options.function]
    sources += [word for _, words in commands for word in words if os.path.isfile(word)]
    check_outputs(outputs, [*sources, *_problem_files(problems or [])])

    from cvxssl.cli.output import as_json
    from cvxssl.errors import warn
    from cvxssl.plots._axes import prepare_picture, save_picture
    from cvxssl.referee.bench.run import bench

    for path in filter(None, pictures.values()):
        prepare_picture(path)
    settings = {name: getattr(options, name) for name in ("time_limit", "tolerance", "repeats")}
    with _ending_solvers_too():
        report = bench(_solvers(options, commands), problems=problems, **settings)
    fields = {"solvers": report.solvers, "settings": report.settings, "environment": report.environment}
    tables = {"problems": report.problems, "results": report.results, "summary": report.summary().reset_index()}
    fields |= {name: table.to_dict("records") for name, table in (tables | {"history": report.history}).items()}
    profile = report.profile()
    fields["profile"] = {"ratios": profile.index.tolist(), "shares": profile.to_dict("list")}
    try:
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
    finally:
        print(as_json(fields) if options.json else report)
    return 0


def _entries(text: str) -> list[str]:
    """Commas separate patterns and folders, except in a folder's name that is not also a list of patterns."""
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


def _problem_files(entries: list[str]) -> list[str]:
    from cvxssl.referee.bench.folders import problem_folders
    from cvxssl.referee.bench.instance import FILES

    folders = [folder for entry in filter(os.path.isdir, entries) for folder in problem_folders(Path(entry))]
    return [str(folder / name) for folder in folders for name in FILES]


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
    except ValueError as error:
        raise InputError(f"The command {line!r} cannot be split into words: {error}.") from error


def _solvers(options: Namespace, commands: list[tuple[str, list[str]]]) -> dict[str, Any] | None:
    from cvxssl.referee.bench.entries import ENTRIES, is_installed

    for _, place in options.function:
        if ":" not in place:
            raise InputError(f"--function needs the file or module and the function, as in {place}:solve.")
    names = [name for word in options.solver for name in (filter(is_installed, ENTRIES) if word == "all" else [word])]
    solvers = [*options.function, *commands, *((name, name) for name in dict.fromkeys(names))]
    if len(dict(solvers)) < len(solvers):
        raise InputError("Two solvers have the same name. Give each its own.")
    return dict(solvers) or None


@contextmanager
def _ending_solvers_too() -> Iterator[None]:
    """Solvers have their own process groups, so a signal that ends us must unwind the stack to reach them."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if is_main and hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _export(problems: list[str] | None, folder: str) -> int:
    from cvxssl.referee.bench.reference import export
    from cvxssl.referee.bench.selection import select

    export(cases := select(problems), folder)
    print(f"Wrote {len(cases)} problem(s) to {folder}.", file=sys.stderr)
    return 0


def _list(problems: list[str] | None, as_object: bool) -> int:
    from cvxssl.cli.output import as_json
    from cvxssl.referee.bench.selection import select
    from cvxssl.referee.text import aligned

    facts = [case.describe() for case in select(problems)]
    rows = [[f"{cell:g}" if isinstance(cell, float) else str(cell or "-") for cell in row.values()] for row in facts]
    print(as_json({"problems": facts}) if as_object else "\n".join(aligned([list(facts[0]), *rows], range(4, 8))))
    return 0
