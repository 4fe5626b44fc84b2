"""What a benchmark run found: verdicts, the performance profile, and the iterates' history."""

import math
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvxssl.errors import InputError
from cvxssl.plots._axes import Axes, Figure
from cvxssl.referee.bench import printing
from cvxssl.referee.bench.environment import Environment
from cvxssl.referee.bench.plots import history_plot, profile_plot
from cvxssl.referee.bench.tallies import tally
from cvxssl.tables.files.labels import as_cell
from cvxssl.tables.writing import write_csv
from cvxssl.utils.arguments import as_floats
from cvxssl.utils.storage import PathLike, atomic_text

#: A time counts as at least this many seconds, so that ratios of times exist.
_TICK = 1e-9
_HISTORY = {"problem": str, "solver": str, "step": int, "seconds": float, "worst_case": float, "suboptimality": float}


class BenchSettings(TypedDict):
    time_limit: float
    tolerance: float
    repeats: int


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
    settings: BenchSettings
    environment: Environment
    history: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """For each solver: how its answers ended, and how unsafe the unsafe ones were.

        ``gains_solved`` counts the solved non-members. Returning the baseline solves every member.
        ``unsafe_tiny``, ``unsafe_small`` and ``unsafe_large`` count worst cases up to 1e-6, up to 1e-3 and above, and
        ``most_unsafe`` is the largest. With ``_relative``, each worst case is first divided by its problem's scale.
        """
        problems = self.problems.set_index("problem")
        rows = {name: tally(results, problems) for name, results in self.results.groupby("solver", sort=False)}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("solver")

    def profile(self, ratios: ArrayLike = (1, 2, 4, 10, 100, math.inf)) -> pd.DataFrame:
        """The performance profile of Dolan and Moré, with a row for each ratio τ and a column for each solver.

        An entry is the share of all problems that the solver solved within τ times the time of the fastest one that
        solved it.
        """
        limits = np.atleast_1d(ratios)
        as_floats(np.where(limits == math.inf, 1, limits), "ratios")  # Each is a finite number, or infinity.
        taken = self._time_ratios()
        shares = [(taken <= limit).mean() for limit in limits]
        return pd.DataFrame(shares, index=pd.Index(limits, name="ratio"))

    def _time_ratios(self) -> pd.DataFrame:
        """Time over the best time, and NaN wherever the answer does not count as solved."""
        results = self.results
        seconds = results["seconds"].clip(lower=_TICK).where(results["status"] == "solved")
        times = results.assign(seconds=seconds).pivot(index="problem", columns="solver", values="seconds")
        times = times[list(self.solvers)]
        return times.div(times.min(axis=1), axis=0)

    def plot(self, ax: Axes = None) -> Axes:
        """Draw the performance profile on matplotlib axes, new ones by default, and return them."""
        taken = self._time_ratios().to_numpy().ravel()
        jumps = np.unique(np.append(taken[np.isfinite(taken)], 1))
        profile = self.profile(np.append(jumps, 2 * jumps[-1]))
        return profile_plot(profile, len(self.problems), self.settings["tolerance"], ax)

    def plot_history(self, problem: str | None = None) -> Figure:
        """Draw the iterates' suboptimality and worst case against steps and against time, and return the new figure.

        It shows the problem of this name or, by default, all of them with each solver's median.
        """
        history = self.history
        where = ""
        if problem is not None:
            history = history[history["problem"].isin([problem])]
            where = f" on a problem named {problem!r}"
        if history.empty:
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
        summary = self.summary()
        sections = [
            printing.rules(len(self.problems), **self.settings),
            printing.answers(self.results, self.problems, self.settings["tolerance"]),
            printing.counts(summary, self.problems),
            printing.unsafe_sizes(summary),
            printing.profile(self.profile(), summary),
            printing.setting(self.solvers, self.environment),
        ]
        return "\n\n".join(filter(None, sections))


def history_frame(rows: list[tuple[object, ...]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(_HISTORY)).astype(_HISTORY)


def _write(table: pd.DataFrame, path: PathLike) -> None:
    rows = table.to_numpy(object, na_value="")
    with atomic_text(path) as stream:
        write_csv(stream, [table.columns])
        write_csv(stream, (list(map(as_cell, row)) for row in rows))
