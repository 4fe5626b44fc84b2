"""The pictures of a benchmark run."""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from cvxssl.plots._axes import Axes, Figure, axes, literal, plain_ticks, pyplot

_WORDS = {"clarabel": "Clarabel", "ecos": "ECOS", "scs": "SCS", "projected_gradient": "Projected gradient"}
#: Relative figures below the first are rounding. Above the second, a diverging run leaves the picture.
_LEAST, _MOST = 1e-16, 1e6
#: In a legend: the characters of a name's line, those that its sample takes, and the inches of a row.
_NAME_WIDTH, _HANDLE_WIDTH, _ROW_INCHES = 44, 10, 0.2
_DASHES = ("-", "--", "-.", ":", (0, (4, 1, 1, 1, 1, 1)), (0, (6, 3)), (0, (1, 3)))
_GUIDE: dict[str, Any] = {"color": "0.25", "linewidth": 0.8, "linestyle": (0, (5, 3))}


def profile_plot(profile: pd.DataFrame, n_problems: int, tolerance: float, given: Axes) -> Axes:
    ax, styles = axes(given), _styles(profile)
    lines = [ax.step(profile.index, profile[name], where="post", linewidth=2, **styles[name])[0] for name in profile]
    ax.set(xscale="log", xlim=(1, profile.index[-1]), ylim=(-0.02, 1.02))
    plain_ticks(ax.xaxis)
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.set_xlabel("Time, as a multiple of the fastest solver's")
    ax.set_ylabel(f"Share of the {n_problems} problems solved" if n_problems > 1 else "Share solved, of one problem")
    ax.set_title(f"Proved safe, and within {_plain(tolerance)} of the optimum (relative)", fontsize="medium")
    ax.grid(alpha=0.3)
    options, inches = _legend(lines, 66)
    # The gap is in font sizes, so the legend clears the axis' label on axes of any height.
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=3.6, **options)
    if given is None:
        ax.figure.set_size_inches(6.4, 4.4 + inches)
    return ax


def history_plot(history: pd.DataFrame, problems: pd.DataFrame, solvers: Iterable[str], tolerance: float) -> Figure:
    """A row of panels for each measure, and a column for steps and for time. ``problems`` has the names as index."""
    figure, grid = pyplot().subplots(2, 2, sharex="col", sharey="row", layout="constrained")
    scales, styles, is_one = history["problem"].map(problems["scale"]), _styles(solvers), len(problems) == 1
    history = history.assign(
        suboptimality=(history["suboptimality"] / scales).clip(_LEAST, _MOST**3),
        worst_case=(history["worst_case"] / scales).clip(upper=_MOST**3),
    )
    lines = {}
    for measure, row in zip(("suboptimality", "worst_case"), grid, strict=True):
        for against, ax in zip(("step", "seconds"), row, strict=True):
            for name, part in history.groupby("solver", sort=False):
                runs = [run[[against, measure]].to_numpy(float).T for _, run in part.groupby("problem")]
                for run in runs if len(runs) > 1 else ():
                    ax.plot(*run, color=styles[name]["color"], linewidth=0.6, alpha=min(0.4, 1.4 / len(runs) ** 0.5))
                curve = _median(runs) if len(runs) > 1 else runs[0]
                ends = np.flatnonzero(np.isfinite(curve[1]))[-1:].tolist()
                lines[name] = ax.plot(*curve, linewidth=2, marker=".", markevery=ends, zorder=3, **styles[name])[0]
            ax.set_xscale("log")
            ax.grid(alpha=0.3)
    for near, safe in grid.T:
        guides = [near.axhline(tolerance, **_GUIDE | {"linestyle": ":"}, label="Tolerance")]
        guides += [safe.axhline(0, **_GUIDE, label="Baseline: safe at or below")]
    shown = pd.Series([tolerance, *history["suboptimality"].clip(upper=_MOST)])
    grid[0, 0].set(yscale="log", ylim=(shown.min() / 3, 3 * shown.max()), ylabel="Distance from the optimum")
    grid[1, 0].set(xlim=(0.85, 1.4 * max(history["step"].max(), 2)), xlabel="Step")
    grid[1, 0].set(ylabel="Worst case against the baseline")
    grid[1, 1].set(xlabel="The solver's own time, in seconds")
    gain = max(-(problems["upper"] / problems["scale"]).min(), -history["worst_case"].min(), tolerance)
    if (top := history["worst_case"].clip(upper=_MOST).max()) > 5 * gain:
        _linear_near_zero(grid[1, 0], float(f"{1.2 * gain:.1g}"), top)
    figure.align_ylabels()
    for axis in (grid[0, 0].yaxis, grid[1, 0].yaxis, grid[1, 0].xaxis, grid[1, 1].xaxis):
        plain_ticks(axis)
    for ax in grid[1]:  # Side by side, 10,000 and 100,000 would touch.
        if np.ptp(np.log10(ax.get_xlim())) > 5:
            ax.xaxis.get_major_locator().set_params(numticks=5)
    subject = _wrapped(problems.index[0], 70) if is_one else f"{len(problems)} problems (thin) and their median (thick)"
    figure.suptitle(f"Convergence on {subject}\nProven upper bounds, relative to the problem's scale", size="medium")
    options, inches = _legend([*lines.values(), *guides], 110)
    figure.legend(loc="outside lower center", **options)
    figure.set_size_inches(9, 6.2 + inches)
    return figure


def _linear_near_zero(ax: Axes, linear: float, top: float) -> None:
    """The gains keep a linear scale, however far above them some iterates lie."""
    ax.set_yscale("symlog", linthresh=linear, linscale=1 + np.log10(top / linear) / 4)
    powers = np.arange(np.ceil(np.log10(5 * linear)), np.log10(2 * top))
    stride = 1 + len(powers) // 5
    ax.set_yticks([-linear, 0, linear, *10 ** powers[stride - 1 :: stride]])
    ax.set(ylim=(-1.4 * linear, 2 * top), ylabel=f"{ax.get_ylabel()}\n(logarithmic above {_plain(linear)})")


def _plain(x: float) -> str:
    return f"{x:g}".replace("e-0", "e-").replace("-", "−")


def _median(runs: list[np.ndarray]) -> np.ndarray:
    """Of each run's latest figure. A run that has ended keeps its last, and one that has none yet counts as worst."""
    places = np.unique(np.concatenate([x for x, _ in runs]))
    latest = [np.append(np.inf, np.where(np.isnan(y), np.inf, y))[np.searchsorted(x, places, "right")] for x, y in runs]
    return np.array([places, np.median(latest, axis=0)])


def _wrapped(name: str, width: int) -> str:
    return literal(textwrap.fill(name, width))


def _styles(solvers: Iterable[str]) -> dict[str, dict[str, Any]]:
    """A solver looks the same in both pictures, and also differs from its neighbours in grey."""
    return {
        name: {
            "color": f"C{k}",
            "linestyle": _DASHES[k % len(_DASHES)],
            "label": _wrapped(_WORDS.get(name, name), _NAME_WIDTH),
        }
        for k, name in enumerate(solvers)
    }


def _legend(lines: list[Any], width: int) -> tuple[dict[str, Any], float]:
    """The options of a legend with as many columns as fit in so many characters, and about its height in inches."""
    labels = [line.get_label().splitlines() for line in lines]
    n_columns = max(1, width // (_HANDLE_WIDTH + max(len(row) for label in labels for row in label)))
    n_rows = max(sum(len(labels[k]) for k in column) for column in np.array_split(range(len(labels)), n_columns))
    return {"handles": lines, "ncols": n_columns, "frameon": False, "handlelength": 3.2}, _ROW_INCHES * n_rows
