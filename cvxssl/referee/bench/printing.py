"""The sections of a benchmark's printed report."""

import math
import textwrap

import pandas as pd

from cvxssl.referee.bench.environment import Environment
from cvxssl.referee.bench.tallies import SIZES
from cvxssl.referee.bench.verdicts import JUDGED
from cvxssl.referee.text import aligned
from cvxssl.solving.reports import down, up

_LINE_WIDTH = 110


def rules(n_problems: int, time_limit: float, tolerance: float, repeats: int) -> str:
    text = (
        f"{n_problems} problem(s), each with verified bounds on its optimum. An answer is solved if it is proved safe "
        f"and its worst case is within {tolerance:g} × (1 + |value| + |R(w0)|) of the optimum; safe if only "
        "the first is proved; unsafe if some labeling makes it lose to the baseline. 'Worst case' and 'from "
        f"optimum' are proven upper bounds. Time limit {time_limit:g} s; {repeats} run(s) each. "
        "All of this concerns the surrogate loss on the given rows, not accuracy."
    )
    return textwrap.fill(text, _LINE_WIDTH)


def answers(results: pd.DataFrame, problems: pd.DataFrame, tolerance: float) -> str:
    """A heading for each problem, and below it a line for each solver. All those lines share their columns."""
    rows = [["", "solver", "status", "worst case", "from optimum", "seconds", ""]]
    for result in results.itertuples():
        figures = [_upper_bound(result.worst_case, 6), _upper_bound(result.suboptimality), _seconds(result.seconds)]
        rows.append(["", result.solver, result.status, *figures, result.message])
    header, *body = aligned(rows, right=(3, 4, 5))
    lines_of_results = pd.Series(body, index=results["problem"])
    lines = [header]
    for _, problem in problems.iterrows():
        lines.append(_heading(problem, tolerance))
        lines += lines_of_results[lines_of_results.index == problem["problem"]].tolist()
    return "\n".join(lines)


def _heading(problem: pd.Series, tolerance: float) -> str:
    traits = ", ".join(filter(None, problem[["kind", "trait", "extras"]]))
    heading = f"{problem['problem']} ({traits}): optimum in [{down(problem['lower'])}, {up(problem['upper'])}]"
    if problem["upper"] - problem["lower"] > tolerance * problem["scale"]:
        heading += ", which is wider than the tolerance"
    return heading


def counts(summary: pd.DataFrame, problems: pd.DataFrame) -> str:
    n_gains = int((problems["kind"] == "non-member").sum())
    columns = [*JUDGED, "declined", "failed"]
    if summary["not_applicable"].any():
        columns.append("not_applicable")
    headings = [column.replace("_", " ") for column in columns]
    rows = [["solver", *headings, "gains solved", "unsafe by up to", "median seconds"]]
    for name, tally in summary.to_dict("index").items():
        row = [name, *(str(tally[column]) for column in columns)]
        row.append(f"{tally['gains_solved']} of {n_gains}")
        row.append(_upper_bound(tally["most_unsafe"]))
        row.append(_seconds(tally["median_seconds"]))
        rows.append(row)
    return "\n".join(aligned(rows, right=range(1, len(rows[0]))))


def unsafe_sizes(summary: pd.DataFrame) -> str:
    """Empty if no answer is unsafe."""
    unsafe = summary[summary["unsafe"] > 0]
    if unsafe.empty:
        return ""
    rows = [["solver", "worst case", "up to 1e-6", "up to 1e-3", "larger", "largest"]]
    for name, tally in unsafe.to_dict("index").items():
        rows.append([name, "absolute", *_size_cells(tally, suffix="")])
        rows.append(["", "relative", *_size_cells(tally, suffix="_relative")])
    title = "The unsafe answers by size, absolute and relative to 1 + |value| + |R(w0)|"
    return "\n".join([title, *aligned(rows, right=range(2, 6))])


def _size_cells(tally: dict[str, float], suffix: str) -> list[str]:
    cells = [str(tally[f"unsafe_{size}{suffix}"]) for size in SIZES]
    return [*cells, _upper_bound(tally[f"most_unsafe{suffix}"])]


def profile(shares: pd.DataFrame, summary: pd.DataFrame) -> str:
    rows = [["solver", *map(_ratio, shares.index)]]
    for name in shares:
        rows.append([name, *(f"{share:.0%}" for share in shares[name])])
    lines = ["Performance profile: the share of problems solved within a multiple of the fastest solver's time"]
    lines += aligned(rows, right=range(1, len(rows[0])))
    for name, count in summary["not_applicable"].items():
        if count:
            lines.append(f"{name} is not applicable to {count} of the problems that these shares are of.")
    return "\n".join(lines)


def setting(solvers: dict[str, str], machine: Environment) -> str:
    lines = [f"{name}: {description}" for name, description in solvers.items()]
    memory = f"{machine['memory_bytes'] / 2**30:.0f} GiB"
    lines.append(f"Hardware: {machine['processor']}, {machine['cores']} core(s), {memory}; {machine['system']}")
    lines.append(f"BLAS: {', '.join(machine['blas']) or 'unknown'}")
    versions = ", ".join(f"{name} {number}" for name, number in machine["versions"].items())
    lines.append(textwrap.fill(f"Versions: {versions}", _LINE_WIDTH, subsequent_indent="  ", break_on_hyphens=False))
    return "\n".join(lines)


def _ratio(ratio: float) -> str:
    if ratio == math.inf:
        return "any"
    return f"{ratio:g}×"


def _upper_bound(x: float, digits: int = 2) -> str:
    if math.isnan(x):
        return "-"
    return up(x, digits)


def _seconds(x: float) -> str:
    if math.isnan(x):
        return "-"
    return f"{x:.4f}"
