"""The pictures of a benchmark run."""

import textwrap
from collections.abc import Iterable

import numpy as np
import pandas as pd

from cvxssl.plots._axes import Artist, Axes, Figure, axes, literal, plain_ticks, pyplot
from cvxssl.plots._finish import finish
from cvxssl.plots._legend import legend_below

#: Keyword arguments of ``Axes.plot``.
LineStyle = dict[str, object]

_TITLES = {"clarabel": "Clarabel", "ecos": "ECOS", "scs": "SCS", "projected_gradient": "Projected gradient"}
#: Relative figures below this are rounding.
_LEAST = 1e-16
#: Above this, a diverging run leaves the picture.
_MOST = 1e6
#: Figures are cut off far outside the picture, since an infinite one would not be drawn.
_FAR_OUTSIDE = _MOST**3
#: The characters in a line of a solver's name, and of a problem's.
_NAME_WIDTH = 44
_TITLE_WIDTH = 70
_DASHES = ("-", "--", "-.", ":", (0, (4, 1, 1, 1, 1, 1)), (0, (6, 3)), (0, (1, 3)))
_GUIDE: LineStyle = {"color": "0.25", "linewidth": 0.8}


def profile_plot(profile: pd.DataFrame, n_problems: int, tolerance: float, given: Axes) -> Axes:
    ax = axes(given)
    for name, style in _styles(profile).items():
        ax.step(profile.index, profile[name], where="post", linewidth=2, **style)
    ax.set(xscale="log", xlim=(1, profile.index[-1]), ylim=(-0.02, 1.02))
    plain_ticks(ax.xaxis)
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.set_title(f"Proved safe, and within {_plain(tolerance)} of the optimum (relative)", fontsize="medium")
    ax.grid(alpha=0.3)
    ylabel = f"Share of the {n_problems} problems solved"
    if n_problems == 1:
        ylabel = "Share solved, of one problem"
    return finish(ax, "Time, as a multiple of the fastest solver's", ylabel, is_new=given is None)


def history_plot(history: pd.DataFrame, problems: pd.DataFrame, solvers: Iterable[str], tolerance: float) -> Figure:
    """A row of panels for each measure, and a column for steps and for time. ``problems`` has the names as index."""
    figure, grid = pyplot().subplots(2, 2, sharex="col", sharey="row", layout="constrained", figsize=(9, 6.2))
    scales = history["problem"].map(problems["scale"])
    history = history.assign(
        suboptimality=(history["suboptimality"] / scales).clip(_LEAST, _FAR_OUTSIDE),
        worst_case=(history["worst_case"] / scales).clip(upper=_FAR_OUTSIDE),
    )
    styles = _styles(solvers)
    for measure, row in zip(("suboptimality", "worst_case"), grid, strict=True):
        for against, ax in zip(("step", "seconds"), row, strict=True):
            lines = _draw_panel(ax, history, against, measure, styles)
    for upper, lower in grid.T:
        tolerance_line = upper.axhline(tolerance, linestyle=":", label="Tolerance", **_GUIDE)
        baseline_line = lower.axhline(0, linestyle=(0, (5, 3)), label="Baseline: safe at or below", **_GUIDE)
    _scale_panels(grid, history, problems, tolerance)
    figure.align_ylabels()

    subject = f"{len(problems)} problems (thin) and their median (thick)"
    if len(problems) == 1:
        subject = _wrapped(problems.index[0], _TITLE_WIDTH)
    figure.suptitle(f"Convergence on {subject}\nProven upper bounds, relative to the problem's scale", size="medium")
    legend = legend_below(figure, [*lines, tolerance_line, baseline_line], handlelength=3.2)
    figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)
    return figure


def _draw_panel(
    ax: Axes, history: pd.DataFrame, against: str, measure: str, styles: dict[str, LineStyle]
) -> list[Artist]:
    """Returns each solver's thick line: that of its one problem, or the median of several thin ones."""
    lines = []
    for name, own in history.groupby("solver", sort=False):
        runs = [run[[against, measure]].to_numpy(float).T for _, run in own.groupby("problem")]
        x, y = runs[0]
        if len(runs) > 1:
            opacity = min(0.4, 1.4 / len(runs) ** 0.5)
            for run in runs:
                ax.plot(*run, color=styles[name]["color"], linewidth=0.6, alpha=opacity)
            x, y = _median(runs)
        last = np.flatnonzero(np.isfinite(y))[-1:].tolist()
        lines += ax.plot(x, y, linewidth=2, marker=".", markevery=last, zorder=3, **styles[name])
    ax.set_xscale("log")
    ax.grid(alpha=0.3)
    return lines


def _median(runs: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Of each run's latest figure. A run that has ended keeps its last, and one that has none yet counts as worst."""
    places = np.unique(np.concatenate([x for x, _ in runs]))
    latest = []
    for x, y in runs:
        figures = np.append(np.inf, np.where(np.isnan(y), np.inf, y))
        latest.append(figures[np.searchsorted(x, places, "right")])
    return places, np.median(latest, axis=0)


def _scale_panels(grid: np.ndarray, history: pd.DataFrame, problems: pd.DataFrame, tolerance: float) -> None:
    distances = grid[0, 0]
    by_step, by_time = grid[1]
    shown = pd.Series([tolerance, *history["suboptimality"].clip(upper=_MOST)])
    distances.set(yscale="log", ylim=(shown.min() / 3, 3 * shown.max()), ylabel="Distance from the optimum")
    by_step.set(xlim=(0.85, 1.4 * max(history["step"].max(), 2)), xlabel="Step")
    by_step.set(ylabel="Worst case against the baseline")
    by_time.set(xlabel="The solver's own time, in seconds")

    best_value = (problems["upper"] / problems["scale"]).min()
    gain = max(-best_value, -history["worst_case"].min(), tolerance)
    top = history["worst_case"].clip(upper=_MOST).max()
    if top > 5 * gain:
        _linear_near_zero(by_step, float(f"{1.2 * gain:.1g}"), top)

    for axis in (distances.yaxis, by_step.yaxis, by_step.xaxis, by_time.xaxis):
        plain_ticks(axis)
    for ax in (by_step, by_time):
        n_decades = np.ptp(np.log10(ax.get_xlim()))
        if n_decades > 5:  # Side by side, 10,000 and 100,000 would touch.
            ax.xaxis.get_major_locator().set_params(numticks=5)


def _linear_near_zero(ax: Axes, linear: float, top: float) -> None:
    """The gains keep a linear scale, however far above them some iterates lie."""
    ax.set_yscale("symlog", linthresh=linear, linscale=1 + np.log10(top / linear) / 4)
    powers = np.arange(np.ceil(np.log10(5 * linear)), np.log10(2 * top))
    stride = 1 + len(powers) // 5
    ticks_above = 10 ** powers[stride - 1 :: stride]
    ax.set_yticks([-linear, 0, linear, *ticks_above])
    ax.set(ylim=(-1.4 * linear, 2 * top), ylabel=f"{ax.get_ylabel()}\n(logarithmic above {_plain(linear)})")


def _plain(x: float) -> str:
    return f"{x:g}".replace("e-0", "e-").replace("-", "−")


def _wrapped(name: str, width: int) -> str:
    return literal(textwrap.fill(name, width))


def _styles(solvers: Iterable[str]) -> dict[str, LineStyle]:
    """A solver looks the same in both pictures, and also differs from its neighbours in grey."""
    styles: dict[str, LineStyle] = {}
    for k, name in enumerate(solvers):
        label = _wrapped(_TITLES.get(name, name), _NAME_WIDTH)
        styles[name] = {"color": f"C{k}", "linestyle": _DASHES[k % len(_DASHES)], "label": label}
    return styles
