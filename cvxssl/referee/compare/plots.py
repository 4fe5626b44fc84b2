"""The pictures of a comparison. All panels of the loss share one scale, and so do all of the error."""

import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cvxssl.plots._axes import Artist, Axes, Figure, literal, plain_ticks, pyplot
from cvxssl.plots._legend import legend_below
from cvxssl.referee.compare.entries import ALL_LABELS, SUPERVISED
from cvxssl.referee.compare.measures import MEASURES, in_words, kind_of

_REFERENCES = {SUPERVISED: {"color": "black", "linestyle": "--"}, ALL_LABELS: {"color": "0.5", "linestyle": ":"}}
_MARKERS = "os^vDPX"
_AXES = {"n_labeled": "Labeled rows", "n_unlabeled": "Unlabeled rows"}
#: Values that span more than this factor get a logarithmic scale.
_WIDE = 10
#: The characters in a line of a name, and in the titles of one row of panels.
_NAME_WIDTH = 24
_TITLES_WIDTH = 100


def curves(summary: pd.DataFrame, along: str, titles: dict[str, str], loss: str) -> Figure:
    """Each measure against a number of rows, with a band of one standard deviation over the repeats."""
    by_labeled = along == "n_unlabeled" and summary["n_labeled"].nunique() > 1
    styles = _styles(titles)
    lines = {}
    figure = pyplot().figure(layout="constrained")
    for ax, measure, table in _panels(figure, _parts(summary, by_labeled), loss, sharing="sharey", height=2.6):
        for name, rows in table.groupby("method", sort=False):
            lines[name] = _draw_curve(ax, rows, along, measure, styles[name])
            lines[name].set_label(_wrapped(titles[name]))
        if _is_wide(_of_its_kind(summary, measure)):
            ax.set_yscale("log")
        if _is_wide(table[along]):
            ax.set_xscale("log")
            plain_ticks(ax.xaxis)
        else:
            ax.locator_params("x", integer=True, nbins=5)
        if ax.get_subplotspec().is_last_row():
            ax.set_xlabel(_AXES[along])
    for ax in figure.axes:
        plain_ticks(ax.yaxis)
    legend_below(figure, [lines[name] for name in titles if name in lines])
    return figure


def _draw_curve(ax: Axes, rows: pd.DataFrame, along: str, measure: str, style: dict[str, str]) -> Artist:
    mean = rows[measure]
    spread = rows[f"{measure}_sd"]
    (line,) = ax.plot(rows[along], mean, markersize=4, **style)
    # A band that would reach 0 comes from outliers, and would flatten the curves.
    band = spread.where(spread < mean)
    ax.fill_between(rows[along], mean - band, mean + band, color=style["color"], alpha=0.1, linewidth=0)
    return line


def _is_wide(values: pd.Series) -> bool:
    return 0 < _WIDE * values.min() < values.max()


def changes(results: pd.DataFrame, titles: dict[str, str], loss: str) -> Figure:
    """A dot for each split's measure minus the supervised one, and a bar at the mean."""
    styles = _styles(titles)
    names = [name for name in titles if name != SUPERVISED]
    parts = _parts(results, by_labeled=False)
    figure = pyplot().figure(layout="constrained")
    for ax, measure, table in _panels(figure, parts, loss, sharing="sharex", height=1 + 0.36 * len(names)):
        for place, name in enumerate(names):
            values = table.loc[table["method"] == name, measure]
            heights = place + np.linspace(-0.25, 0.25, len(values))
            ax.scatter(values, heights, s=9, alpha=0.5, linewidth=0, color=styles[name]["color"])
            ax.plot([values.mean()] * 2, [place - 0.35, place + 0.35], color="black")
        ax.axvline(0, linewidth=1, **_REFERENCES[SUPERVISED])
        _scale_changes(ax, measure, _of_its_kind(results, measure).abs())
        ax.set_yticks(range(len(names)), [_wrapped(titles[name]) for name in names])
        ax.set_ylim(len(names) - 0.5, -0.5)
        ax.tick_params(labelleft=ax.get_subplotspec().is_first_col())
    for ax in figure.axes:
        plain_ticks(ax.xaxis)
    figure.supxlabel("Change from supervised, on each split: left of the dashed line is better", fontsize="medium")
    return figure


def _scale_changes(ax: Axes, measure: str, sizes: pd.Series) -> None:
    """Where some losses change far more than usual, the scale is linear only up to the usual size."""
    usual = sizes[sizes > 0].median()
    if kind_of(measure) == "loss" and sizes.max() > 3 * _WIDE * usual:
        ax.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(usual)))
        ax.locator_params("x", numticks=5)
    else:
        ax.locator_params("x", nbins=4)


def _parts(table: pd.DataFrame, by_labeled: bool) -> dict[str, pd.DataFrame]:
    """The parts that get their own panels, by their names."""
    names = []
    if "data" in table:
        names.append(table["data"])
    if by_labeled:
        names.append(table["n_labeled"].map("{:,} labeled".format))
    if not names:
        return {"": table}
    return {", ".join(key): part for key, part in table.groupby(names, sort=False)}


def _panels(
    figure: Figure, parts: dict[str, pd.DataFrame], loss: str, sharing: str, height: float
) -> Iterator[tuple[Axes, str, pd.DataFrame]]:
    """A row of four for each part, or a square for one alone. ``height`` is that of a row, in inches."""
    if len(parts) > 1:
        shape = (len(parts), len(MEASURES))
        width = 12
    else:
        shape = (2, 2)
        width = 9
    n_rows, n_columns = shape
    figure.set_size_inches(width, 1 + height * n_rows)
    first_of_kind: dict[str, Axes] = {}
    for name, part in parts.items():
        for measure in MEASURES:
            kind = kind_of(measure)
            ax = figure.add_subplot(n_rows, n_columns, len(figure.axes) + 1, **{sharing: first_of_kind.get(kind)})
            first_of_kind.setdefault(kind, ax)
            if len(figure.axes) <= len(MEASURES):
                title = textwrap.fill(in_words(measure, loss), _TITLES_WIDTH // n_columns, break_on_hyphens=False)
                ax.set_title(title, fontsize="medium")
            if ax.get_subplotspec().is_first_col():
                ax.set_ylabel(_wrapped(name))
            yield ax, measure, part


def _of_its_kind(table: pd.DataFrame, measure: str) -> pd.Series:
    """All losses, or all errors."""
    return pd.concat([table[other] for other in MEASURES if kind_of(other) == kind_of(measure)])


def _wrapped(name: str) -> str:
    return literal(textwrap.fill(name, _NAME_WIDTH, break_on_hyphens=False))


def _styles(titles: dict[str, str]) -> dict[str, dict[str, str]]:
    """Markers tell the methods apart in grey too, and past the ten colours."""
    styles = dict(_REFERENCES)
    methods = [name for name in titles if name not in _REFERENCES]
    for place, name in enumerate(methods):
        styles[name] = {"color": f"C{place}", "marker": _MARKERS[place % len(_MARKERS)]}
    return styles
