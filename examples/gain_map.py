"""Where do safe gains exist? A map over the separation of two classes and the spread of the unlabeled rows.

Each cell is one problem, and shows what the oracle and the fit prove of it. The gain concerns the surrogate loss on the
given rows, not accuracy. The picture goes to gain-map.png.
"""

import numpy as np
from matplotlib import pyplot
from matplotlib.colors import PowerNorm

import cvxssl

SEPARATIONS = np.arange(0, 11, 2)
SPREADS = np.arange(3, 9) / 4
LOSSES = ["quadratic", "logistic"]

# All cells share one draw of the noise: 10 labeled rows, then 20 unlabeled ones.
y = np.resize([-1, 1], 30)
noise = np.random.default_rng(0).standard_normal((30, 2))


def cell(loss, separation, spread):
    """The oracle's answer, the proven gain if one exists, and whether all unlabeled rows lie outside the margin."""
    X = noise + np.outer(y, [separation / 2, 0])
    unlabeled = spread * X[10:]  # At the spread 1, they are distributed as the labeled rows are.
    problem = cvxssl.Problem(X[:10], y[:10], unlabeled, loss=loss, penalty=cvxssl.L2(0.1))
    is_member = problem.membership().is_member  # True, False, or None for undecided
    gain = np.nan
    if is_member is False:
        gain = problem.solve().guaranteed_gain
    scores = problem.supervised().decision_function(unlabeled)
    return is_member, gain, (abs(scores) > 1).all()


def draw(cells):
    """``cells`` has the axes: loss, spread, separation, and the three answers of ``cell``."""
    figure, panels = pyplot.subplots(1, len(LOSSES), figsize=(8.5, 4.4), sharex=True, sharey=True, layout="constrained")
    answers = cells[..., 0]
    gains = cells[..., 1].astype(float)
    all_outside = cells[..., 2].astype(bool)
    grid = np.array(np.meshgrid(SEPARATIONS, SPREADS))
    scale = PowerNorm(0.5, 0, np.nanmax(gains))
    for ax, loss, answer, gain, outside in zip(panels, LOSSES, answers, gains, all_outside, strict=True):
        mesh = ax.pcolormesh(*grid, gain, norm=scale, cmap="viridis_r")
        members = grid[:, np.equal(answer, True)]
        undecided = grid[:, np.equal(answer, None)]
        ax.plot(*members, "x", markersize=11, color="0.55", label="proved: no safe gain exists")
        ax.plot(*undecided, linestyle="", marker="$?$", markersize=11, color="crimson", label="undecided")
        ax.plot(*grid[:, outside], "ko", markerfacecolor="white", label="all unlabeled rows outside the margin")
        ax.set(title=f"{loss.capitalize()} loss", xticks=SEPARATIONS, yticks=SPREADS)
        ax.set_xlabel("Distance between the class means,\nin standard deviations")
    panels[0].set_ylabel("Spread of the unlabeled rows,\nrelative to the labeled ones")
    figure.colorbar(mesh, ax=panels, label="Proven fall of the surrogate loss")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


cells = np.empty((len(LOSSES), len(SPREADS), len(SEPARATIONS), 3), dtype=object)
for loss, panel in zip(LOSSES, cells, strict=True):
    for row, spread in enumerate(SPREADS):
        for column, separation in enumerate(SEPARATIONS):
            panel[row, column] = cell(loss, separation, spread)
    answers = panel[..., 0].ravel().tolist()
    gain = answers.count(False)
    none = answers.count(True)
    undecided = answers.count(None)
    print(f"{loss:>9} loss: a safe gain exists in {gain} cells, none exists in {none}, and {undecided} are undecided.")
draw(cells).savefig("gain-map.png", dpi=110)
