"""What a benchmark run found: verdicts, the performance profile, the iterates' history, and the machine."""

import math
import os
import platform
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info

from cvxssl import __version__
from cvxssl.errors import InputError
from cvxssl.plots._axes import Axes, Figure
from cvxssl.referee.bench.plots import history_plot, profile_plot
from cvxssl.referee.text import aligned
from cvxssl.solving.reports import down, up
from cvxssl.tables.files.labels import as_cell
from cvxssl.tables.writing import write_csv
from cvxssl.utils.arguments import as_floats
from cvxssl.utils.storage import PathLike, atomic_text

#: A time counts as at least this many seconds, so that ratios of times exist.
_TICK = 1e-9
_JUDGED = ("solved", "safe", "unsafe", "undecided")
#: Unsafe answers are counted by the size of their worst case: each word is for those up to its bound.
_SIZES = {"tiny": 1e-6, "small": 1e-3, "large": math.inf}
_HISTORY = {"problem": str, "solver": str, "step": int, "seconds": float, "worst_case": float, "suboptimality": float}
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
    history : a data frame with a row for each iterate that a solver yielded: ``problem``, ``solver``, ``step`` from 1,
        the solver's own ``seconds`` so far, ``worst_case`` and ``suboptimality``. Past step 100, it has one each time
        the steps have grown by a tenth, and the last.
    """

    results: pd.DataFrame
    problems: pd.DataFrame
    solvers: dict[str, str]
    settings: dict[str, Any]
    environment: dict[str, Any]
    history: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """For each solver: how its answers ended, and how unsafe the unsafe ones were.

        ``gains_solved`` counts the solved non-members. Returning the baseline solves every member.
        ``unsafe_tiny``, ``unsafe_small`` and ``unsafe_large`` count worst cases up to 1e-6, up to 1e-3 and above, and
        ``most_unsafe`` is the largest. With ``_relative``, each worst case is first divided by its problem's scale.
        """
        gains = self.problems.loc[self.problems["kind"] == "non-member", "problem"]
        rows, scales = {}, self.problems.set_index("problem")["scale"]
        for name, part in self.results.groupby("solver", sort=False):
            status, unsafe = part["status"], part[part["status"] == "unsafe"]
            amounts, relative = unsafe["worst_case"], unsafe["worst_case"] / scales[unsafe["problem"]].to_numpy()
            rows[name] = {
                **{word: int((status == word).sum()) for word in (*_JUDGED, "declined")},
                "failed": int((~status.isin([*_JUDGED, "declined"])).sum()),
                "gains_solved": int(((status == "solved") & part["problem"].isin(gains)).sum()),
                "most_unsafe": amounts.max(),
                "median_seconds": part.loc[status.isin(_JUDGED), "seconds"].median(),
                **{f"unsafe_{size}": count for size, count in _by_size(amounts).items()},
                **{f"unsafe_{size}_relative": count for size, count in _by_size(relative).items()},
                "most_unsafe_relative": relative.max(),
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
        profile = self.profile(np.append(ratios, 2 * ratios[-1]))
        return profile_plot(profile, len(self.problems), self.settings["tolerance"], ax)

    def plot_history(self, problem: str | None = None) -> Figure:
        """Draw the iterates' suboptimality and worst case against steps and against time, and return the new figure.

        It shows the problem of this name or, by default, all of them with each solver's median.
        """
        history = self.history if problem is None else self.history[self.history["problem"].isin([problem])]
        if history.empty:
            where = "" if problem is None else f" on a problem named {problem!r}"
            raise InputError(f"There is no history to draw, as no solver yielded an iterate{where}.")
        problems = self.problems.set_index("problem").loc[history["problem"].unique()]
        return history_plot(history, problems, self.solvers, self.settings["tolerance"])

    def to_csv(self, path: PathLike) -> None:
        """Write ``results``, with each problem's facts beside them."""
        _write(self.results.merge(self.problems, on="problem", how="left"), path)

    def history_to_csv(self, path: PathLike) -> None:
        """Write ``history``."""
        _write(self.history, path)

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
        parts = [textwrap.fill(rule, 110), self._answers(), self._summary(), self._sizes(), self._profile()]
        return "\n\n".join(filter(None, [*parts, self._setting()]))

    def _answers(self) -> str:
        rows, headings = [["", "solver", "status", "worst case", "from optimum", "seconds", ""]], {}
        for problem in self.problems.itertuples():
            bounds = f"optimum in [{down(problem.lower)}, {up(problem.upper)}]"
            if problem.upper - problem.lower > self.settings["tolerance"] * problem.scale:
                bounds += ", which is wider than the tolerance"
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

    def _sizes(self) -> str:
        rows = [["solver", "worst case", "up to 1e-6", "up to 1e-3", "larger", "largest"]]
        for name, row in self.summary().query("unsafe > 0").to_dict("index").items():
            for first, unit, end in ((name, "absolute", ""), ("", "relative", "_relative")):
                counts = (str(row[f"unsafe_{size}{end}"]) for size in _SIZES)
                rows.append([first, unit, *counts, _bound(row[f"most_unsafe{end}"])])
        title = "The unsafe answers by size, absolute and relative to 1 + |value| + R(w0)"
        return "\n".join([title, *aligned(rows, right=range(2, 6))]) if rows[1:] else ""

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


def history_frame(rows: list[tuple[Any, ...]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(_HISTORY)).astype(_HISTORY)


def _by_size(amounts: pd.Series) -> dict[str, int]:
    places = np.searchsorted(list(_SIZES.values()), amounts)
    return {size: int((places == k).sum()) for k, size in enumerate(_SIZES)}


def _write(table: pd.DataFrame, path: PathLike) -> None:
    with atomic_text(path) as stream:
        write_csv(stream, [table.columns])
        write_csv(stream, (["" if pd.isna(cell) else as_cell(cell) for cell in row] for row in table.to_numpy(object)))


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
