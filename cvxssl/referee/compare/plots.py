"""The pictures of a comparison."""

import numpy as np
import pandas as pd

from cvxssl.plots._axes import Axes, Figure, literal, pyplot
from cvxssl.referee.compare.entries import ALL_LABELS, SUPERVISED

_TITLES = {
    "loss_given": "{} loss on the given rows",
    "loss_held_out": "{} loss on held-out rows",
    "error_given": "Error on the given rows",
    "error_held_out": "Error on held-out rows",
}
_REFERENCES = {SUPERVISED: {"color": "black", "linestyle": "--"}, ALL_LABELS: {"color": "0.5", "linestyle": ":"}}


def curves(summary: pd.DataFrame, loss: str) -> Figure:
    """Each measure against the number of unlabeled rows, with a band of one standard deviation over the repeats."""
    figure, panels = _panels(loss, sharex=True)
    sizes, styles = summary["n_unlabeled"].unique(), _styles(summary)
    for measure, ax in panels.items():
        for name, part in summary.groupby("method", sort=False):
            mean, spread = part[measure], part[f"{measure}_sd"]
            ax.plot(sizes, mean, marker=".", label=literal(name), **styles[name])
            # A band that would reach 0 comes from outliers, and would flatten the curves.
            band = spread.where(spread < mean)
            ax.fill_between(sizes, mean - band, mean + band, color=styles[name]["color"], alpha=0.1, linewidth=0)
        if 0 < 10 * summary[measure].min() < summary[measure].max():
            ax.set_yscale("log")
        if 0 < 10 * sizes[0] < sizes[-1]:
            ax.set_xscale("log", base=2)
            ax.xaxis.set_major_formatter("{x:,.0f}")
    figure.supxlabel("Unlabeled rows", fontsize="medium")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure


def changes(table: pd.DataFrame, loss: str) -> Figure:
    """A dot for each split's measure minus the supervised one, and a bar at the mean."""
    figure, panels = _panels(loss, sharey=True)
    styles, methods = _styles(table), table[table["method"] != SUPERVISED].groupby("method", sort=False)
    for measure, ax in panels.items():
        for place, (name, part) in enumerate(methods):
            spread = place + np.linspace(-0.25, 0.25, len(part))
            ax.scatter(part[measure], spread, s=9, alpha=0.5, linewidth=0, color=styles[name]["color"])
            ax.plot([part[measure].mean()] * 2, [place - 0.35, place + 0.35], color="black")
        ax.axvline(0, linewidth=1, **_REFERENCES[SUPERVISED])
        sizes = table[measure].abs()
        if sizes.max() > 30 * (usual := sizes[sizes > 0].median()) and measure.startswith("loss"):
            ax.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(usual)))
    ax.set_yticks(range(len(methods)), [literal(name) for name, _ in methods])
    ax.invert_yaxis()
    figure.supxlabel("Change from supervised, on each split: left of the dashed line is better", fontsize="medium")
    return figure


def _panels(loss: str, **sharing: bool) -> tuple[Figure, dict[str, Axes]]:
    figure, grid = pyplot().subplots(2, 2, figsize=(9, 6.5), layout="constrained", **sharing)
    for ax, title in zip(grid.flat, _TITLES.values(), strict=True):
        ax.set_title(title.format(loss.replace("_", " ").capitalize()), fontsize="medium")
    return figure, dict(zip(_TITLES, grid.flat, strict=True))


def _styles(table: pd.DataFrame) -> dict[str, dict[str, str]]:
    names = [name for name in table["method"].unique() if name not in _REFERENCES]
    return {name: {"color": f"C{place}"} for place, name in enumerate(names)} | _REFERENCES
