"""The pictures of a comparison. All panels of the loss share one scale, and so do all of the error."""

import textwrap
from collections.abc import Iterator
from itertools import cycle

import numpy as np
import pandas as pd

from cvxssl.plots._axes import Axes, Figure, literal, plain_ticks, pyplot
from cvxssl.referee.compare.entries import ALL_LABELS, SUPERVISED
from cvxssl.referee.compare.trial import MEASURES, in_words

_REFERENCES = {SUPERVISED: {"color": "black", "linestyle": "--"}, ALL_LABELS: {"color": "0.5", "linestyle": ":"}}
_AXES = {"n_labeled": "Labeled rows", "n_unlabeled": "Unlabeled rows"}
#: Values that span more than this factor get a logarithmic scale.
_WIDE = 10


def curves(summary: pd.DataFrame, along: str, titles: dict[str, str], loss: str) -> Figure:
    """Each measure against a number of rows, with a band of one standard deviation over the repeats."""
    several_labeled = along == "n_unlabeled" and summary["n_labeled"].nunique() > 1
    parts, styles, lines = _parts(summary, several_labeled), _styles(titles), {}
    figure = pyplot().figure(layout="constrained")
    for ax, measure, table in _panels(figure, parts, loss, "sharey", 2.6):
        for name, part in table.groupby("method", sort=False):
            mean, spread, style = part[measure], part[f"{measure}_sd"], styles[name]
            (lines[name],) = ax.plot(part[along], mean, markersize=4, **style)
            # A band that would reach 0 comes from outliers, and would flatten the curves.
            band = spread.where(spread < mean)
            ax.fill_between(part[along], mean - band, mean + band, color=style["color"], alpha=0.1, linewidth=0)
        sizes, values = table[along].unique(), _of_its_kind(summary, measure)
        if 0 < _WIDE * values.min() < values.max():
            ax.set_yscale("log")
        if 0 < _WIDE * sizes[0] < sizes[-1]:
            ax.set_xscale("log")
            plain_ticks(ax.xaxis)
        else:
            ax.locator_params("x", integer=True, nbins=5)
    for ax in figure.axes:
        plain_ticks(ax.yaxis)
    figure.supxlabel(_AXES[along], fontsize="medium")
    shown = {name: _wrapped(title) for name, title in titles.items() if name in lines}
    layout = {"loc": "outside upper center", "ncols": 5 if len(parts) > 1 else 4, "frameon": False}
    figure.legend([lines[name] for name in shown], shown.values(), **layout)
    return figure


def changes(results: pd.DataFrame, titles: dict[str, str], loss: str) -> Figure:
    """A dot for each split's measure minus the supervised one, and a bar at the mean."""
    styles, names = _styles(titles), [name for name in titles if name != SUPERVISED]
    figure = pyplot().figure(layout="constrained")
    for ax, measure, table in _panels(figure, _parts(results, False), loss, "sharex", 1 + 0.36 * len(names)):
        for place, name in enumerate(names):
            values = table.loc[table["method"] == name, measure]
            spread = place + np.linspace(-0.25, 0.25, len(values))
            ax.scatter(values, spread, s=9, alpha=0.5, linewidth=0, color=styles[name]["color"])
            ax.plot([values.mean()] * 2, [place - 0.35, place + 0.35], color="black")
        ax.axvline(0, linewidth=1, **_REFERENCES[SUPERVISED])
        sizes = _of_its_kind(results, measure).abs()
        if sizes.max() > 3 * _WIDE * (usual := sizes[sizes > 0].median()) and measure.startswith("loss"):
            ax.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(usual)))
            ax.locator_params("x", numticks=5)
        else:
            ax.locator_params("x", nbins=4)
        ax.set_yticks(range(len(names)), [_wrapped(titles[name]) for name in names])
        ax.set_ylim(len(names) - 0.5, -0.5)
        ax.tick_params(labelleft=ax.get_subplotspec().is_first_col())
    for ax in figure.axes:
        plain_ticks(ax.xaxis)
    figure.supxlabel("Change from supervised, on each split: left of the dashed line is better", fontsize="medium")
    return figure


def _parts(table: pd.DataFrame, by_labeled: bool) -> dict[str, pd.DataFrame]:
    """The parts that get their own panels, by their names."""
    names = [*[table.get("data")] * ("data" in table), *[table["n_labeled"].map("{:,} labeled".format)] * by_labeled]
    return {", ".join(key): part for key, part in table.groupby(names, sort=False)} if names else {"": table}


def _panels(
    figure: Figure, parts: dict[str, pd.DataFrame], loss: str, sharing: str, height: float
) -> Iterator[tuple[Axes, str, pd.DataFrame]]:
    """A row of four for each part, or a square for one alone."""
    shape = (len(parts), 4) if len(parts) > 1 else (2, 2)
    figure.set_size_inches(12 if len(parts) > 1 else 9, 1 + height * shape[0])
    firsts: dict[str, Axes] = {}
    for name, part in parts.items():
        for measure in MEASURES:
            kind = measure.partition("_")[0]
            ax = figure.add_subplot(*shape, len(figure.axes) + 1, **{sharing: firsts.get(kind)})
            firsts.setdefault(kind, ax)
            if len(figure.axes) <= len(MEASURES):
                ax.set_title(
                    textwrap.fill(in_words(measure, loss), 100 // shape[1], break_on_hyphens=False), fontsize="medium"
                )
            if ax.get_subplotspec().is_first_col():
                ax.set_ylabel(_wrapped(name))
            yield ax, measure, part


def _of_its_kind(table: pd.DataFrame, measure: str) -> pd.Series:
    """All losses, or all errors."""
    return pd.concat([table[other] for other in MEASURES if other.partition("_")[0] in measure])


def _wrapped(name: str) -> str:
    return literal(textwrap.fill(name, 24, break_on_hyphens=False))


def _styles(titles: dict[str, str]) -> dict[str, dict[str, str]]:
    """Markers tell the methods apart in grey too, and past the ten colours."""
    names = enumerate(zip((name for name in titles if name not in _REFERENCES), cycle("os^vDPX"), strict=False))
    return {name: {"color": f"C{place}", "marker": marker} for place, (name, marker) in names} | _REFERENCES
