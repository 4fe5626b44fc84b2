"""What a benchmark run found: tables, the performance profile, and the machine that it ran on."""

import csv
import math
import os
import platform
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from importlib.metadata import PackageNotFoundError, version
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info

from cvxssl import __version__
from cvxssl.inputs import as_floats
from cvxssl.plots._axes import Axes, axes, literal
from cvxssl.referee.text import aligned
from cvxssl.storage import PathLike, atomic_text
from cvxssl.tables.files.labels import as_cell
from cvxssl.workflow.reports import down, up

#: A time counts as at least this many seconds, so that ratios of times exist.
_TICK = 1e-9
_JUDGED = ("solved", "safe", "unsafe", "undecided")
_PACKAGES = ("numpy", "scipy", "scikit-learn", "cvxpy", "clarabel", "ecos", "scs", "highspy", "python-flint")


@dataclass(frozen=True, eq=False, repr=False)
class BenchReport:
    """The verdicts of one run. It prints as a report.

    Attributes
    ----------
    results : a data frame with a row for each solver and problem. ``worst_case`` is a proven upper bound on max_q D,
        and ``suboptimality`` one on its distance from the optimum; both are NaN where there was nothing to judge.
    problems : a data frame with each problem's verified bounds, ``lower`` and ``upper``
    solvers, settings, environment : what ran, how, and on which hardware and versions
    """

    results: pd.DataFrame
    problems: pd.DataFrame
    solvers: dict[str, str]
    settings: dict[str, Any]
    environment: dict[str, Any]

    def summary(self) -> pd.DataFrame:
        """For each solver: how its answers ended, and the largest worst case among the unsafe ones.

        ``gains_solved`` counts the solved non-members. Returning the baseline solves every member.
        """
        gains = self.problems.loc[self.problems["kind"] == "non-member", "problem"]
        rows = {}
        for name, part in self.results.groupby("solver", sort=False):
            status = part["status"]
            rows[name] = {
                **{word: int((status == word).sum()) for word in (*_JUDGED, "declined")},
                "failed": int((~status.isin([*_JUDGED, "declined"])).sum()),
                "gains_solved": int(((status == "solved") & part["problem"].isin(gains)).sum()),
                "most_unsafe": part.loc[status == "unsafe", "worst_case"].max(),
                "median_seconds": part.loc[status.isin(_JUDGED), "seconds"].median(),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("solver")

    def profile(self, ratios: Any = (1, 2, 4, 10, 100, math.inf)) -> pd.DataFrame:
        """The performance profile of Dolan and Moré, with a row for each ratio τ and a column for each solver.

        An entry is the share of all problems that the solver solved within τ times the time of the fastest one that
        solved it.
        """
        limits = np.atleast_1d(ratios)
        as_floats(np.where(limits == math.inf, 1, limits), "ratios")
        taken = self._ratios()
        return pd.DataFrame([(taken <= limit).mean() for limit in limits], index=pd.Index(limits, name="ratio"))

    def _ratios(self) -> pd.DataFrame:
        """Time over the best time, and NaN wherever the answer does not count as solved."""
        results = self.results
        times = results.assign(seconds=results["seconds"].clip(lower=_TICK).where(results["status"] == "solved"))
        times = times.pivot(index="problem", columns="solver", values="seconds")[list(self.solvers)]
        return times.div(times.min(axis=1), axis=0)

    def plot(self, ax: Axes = None) -> Axes:
        """Draw the performance profile on matplotlib axes, new ones by default, and return them."""
        taken = self._ratios().to_numpy().ravel()
        ratios = np.unique(np.append(taken[np.isfinite(taken)], 1))
        profile, ax = self.profile(np.append(ratios, 2 * ratios[-1])), axes(ax)
        for name, dashes in zip(profile, cycle(["-", "--", "-.", ":"]), strict=False):
            ax.step(profile.index, profile[name], dashes, where="post", linewidth=2, label=literal(name))
        ax.set(xscale="log", xlim=(1, 2 * ratios[-1]), ylim=(-0.02, 1.02))
        ax.set_xlabel("Time, as a multiple of the fastest solver's")
        ax.set_ylabel(f"Share of the {len(self.problems)} problems solved")
        ax.set_title(f"Proved safe, and within {self.settings['tolerance']:g} of the optimum (relative)")
        ax.grid(alpha=0.3)
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=3, frameon=False)
        return ax

    def to_csv(self, path: PathLike) -> None:
        """Write ``results``, with each problem's facts beside them."""
        table = self.results.merge(self.problems, on="problem", how="left")
        with atomic_text(path) as stream:
            writer = csv.writer(stream, lineterminator="\n")
            writer.writerow(table.columns)
            writer.writerows(["" if pd.isna(cell) else as_cell(cell) for cell in row] for row in table.to_numpy(object))

    def __repr__(self) -> str:
        settings, n = self.settings, len(self.problems)
        rule = (
            f"{n} problem(s), each with verified bounds on its optimum. An answer is solved if it is proved safe and "
            f"its worst case is within {settings['tolerance']:g} × (1 + |value| + R(w0)) of the optimum; safe if only "
            "the first is proved; unsafe if some labeling makes it lose to the baseline. 'Worst case' and 'from "
            "optimum' are proven upper bounds. "
            f"Time limit {settings['time_limit']:g} s; {settings['repeats']} run(s) each. "
            "All of this concerns the surrogate loss on the given rows, not accuracy."
        )
        parts = [textwrap.fill(rule, 110), self._answers(), self._summary(), self._profile(), self._setting()]
        return "\n\n".join(parts)

    def _answers(self) -> str:
        rows, headings = [["", "solver", "status", "worst case", "from optimum", "seconds", ""]], {}
        for problem in self.problems.itertuples():
            bounds = f"optimum in [{down(problem.lower)}, {up(problem.upper)}]"
            headings[len(rows)] = f"{problem.problem} ({problem.kind}, {problem.trait}): {bounds}"
            for row in self.results[self.results["problem"] == problem.problem].itertuples():
                numbers = _bound(row.worst_case, 6), _bound(row.suboptimality), _seconds(row.seconds)
                rows.append(["", row.solver, row.status, *numbers, row.message])
        lines = aligned(rows, right=(3, 4, 5))
        return "\n".join(f"{headings[k]}\n{line}" if k in headings else line for k, line in enumerate(lines))

    def _summary(self) -> str:
        summary, n_gains = self.summary(), int((self.problems["kind"] == "non-member").sum())
        counts = [*_JUDGED, "declined", "failed"]
        rows = [["solver", *counts, "gains solved", "unsafe by up to", "median seconds"]]
        for name, row in summary.to_dict("index").items():
            numbers = f"{row['gains_solved']} of {n_gains}", _bound(row["most_unsafe"]), _seconds(row["median_seconds"])
            rows.append([name, *(str(row[word]) for word in counts), *numbers])
        return "\n".join(aligned(rows, right=range(1, len(rows[0]))))

    def _profile(self) -> str:
        profile = self.profile()
        rows = [["solver", *("any" if ratio == math.inf else f"{ratio:g}×" for ratio in profile.index)]]
        rows += [[name, *(f"{share:.0%}" for share in profile[name])] for name in profile]
        title = "Performance profile: the share of problems solved within a multiple of the fastest solver's time"
        return "\n".join([title, *aligned(rows, right=range(1, len(rows[0])))])

    def _setting(self) -> str:
        machine = self.environment
        memory = f", {machine['memory_bytes'] / 2**30:.0f} GiB" if machine["memory_bytes"] else ""
        versions = ", ".join(f"{name} {number}" for name, number in machine["versions"].items())
        return "\n".join(
            [
                *(f"{name}: {description}" for name, description in self.solvers.items()),
                f"Hardware: {machine['processor']}, {machine['cores']} core(s){memory}; {machine['system']}",
                f"BLAS: {', '.join(machine['blas']) or 'unknown'}",
                textwrap.fill(f"Versions: {versions}", 110, subsequent_indent="  ", break_on_hyphens=False),
            ]
        )


def _bound(x: float, digits: int = 2) -> str:
    """Rounded up, so that it stays an upper bound."""
    if math.isnan(x):
        return "-"
    return f"{float(Context(digits, ROUND_CEILING).create_decimal_from_float(x)) + 0.0:.{digits}g}"


def _seconds(x: float) -> str:
    return "-" if math.isnan(x) else f"{x:.4f}"


def environment() -> dict[str, Any]:
    """The hardware and the versions that a published timing needs."""
    processor, memory = platform.processor() or platform.machine(), None
    with suppress(OSError, IndexError):
        processor = Path("/proc/cpuinfo").read_text().split("model name")[1].splitlines()[0].strip(" \t:")
    with suppress(AttributeError, ValueError, OSError):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    versions = {"Python": platform.python_version(), "cvxssl": __version__}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    return {
        "processor": processor,
        "cores": os.cpu_count(),
        "memory_bytes": memory,
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "blas": sorted(
            {f"{pool['internal_api']} {pool['version']} ({pool['num_threads']} thread(s))" for pool in pools}
        ),
        "versions": versions,
    }
