"""Legends, names and ticks fit, on new axes and on a user's."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import cvxssl
from cvxssl import plots
from cvxssl.plots._legend import legend_below

LONG = "_a class whose members cost between $5^ and $10, and whose name is too long for any line of a legend"


def draw(classes, ax=None):
    X = pd.DataFrame(np.random.default_rng(0).normal([1.7e9, 0], [1e6, 1e-6], (len(classes), 2)), columns=[LONG, "_b"])
    model = cvxssl.LinearModel(np.ones((len(classes), 2)), classes=classes)
    return plots.boundaries(model, X, classes, ax)


def assert_fits(figure):
    figure.draw_without_rendering()
    boxes = [part.get_window_extent() for ax in figure.axes for part in (ax, ax.get_legend(), ax.xaxis.label)]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    boxes += [ax.yaxis.label.get_window_extent() for ax in figure.axes]
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    for ax in figure.axes:
        assert ax.xaxis.get_offset_text().get_text() == ax.yaxis.get_offset_text().get_text() == ""
        assert not any(a.overlaps(b) for a, b in pairwise(tick.get_window_extent() for tick in ax.get_xticklabels()))


def test_a_new_figure_grows_to_hold_many_classes():
    pyplot.switch_backend("agg")
    ax = draw([LONG, *(f"kind {k}" for k in range(20))])
    pyplot.close(ax.figure)
    assert_fits(ax.figure)
    assert ax.bbox.height > 3.5 * ax.figure.dpi
    assert ax.get_legend().get_texts()[0].get_text().replace(r"\$", "$").split() == ["class", *LONG.split()]


@pytest.mark.parametrize("layout", [None, "constrained", "tight_layout afterwards"])
def test_legends_fit_in_a_users_panels(layout):
    figure = Figure(figsize=(6, 8), layout=layout if layout == "constrained" else None)
    upper, lower = figure.subplots(2)
    draw([LONG, "b", "c"], upper)
    plots.losses(lower)
    if layout == "tight_layout afterwards":
        figure.tight_layout()
    assert_fits(figure)


def test_a_figure_gets_one_legend_below_all_its_panels():
    figure = Figure(figsize=(6, 4), layout="constrained")
    panels = figure.subplots(1, 2)
    lines = [panels[0].plot([0, k], label=f"solver {k}")[0] for k in range(12)]
    legend = legend_below(figure, lines, handlelength=3)
    figure.draw_without_rendering()
    box = legend.get_window_extent()
    assert figure.legends == [legend]
    assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
    assert box.width > figure.bbox.width / 2
    assert all(box.y1 <= ax.get_tightbbox().y0 for ax in panels)
