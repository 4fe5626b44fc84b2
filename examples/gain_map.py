"""Where do safe gains exist? A map over the separation of two classes and the spread of the unlabeled rows.

Each cell is one problem, and shows what the oracle and the fit prove of it. The gain concerns the surrogate loss on the
given rows, not accuracy. The picture goes to gain-map.png.
"""

import numpy as np
from matplotlib import pyplot
from matplotlib.colors import PowerNorm

import cvxssl

SEPARATIONS, SPREADS = np.arange(0, 11, 2), np.arange(3, 9) / 4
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
    gain = problem.solve().guaranteed_gain if is_member is False else np.nan
    return is_member, gain, (abs(problem.supervised().decision_function(unlabeled)) > 1).all()


def draw(cells):
    """``cells`` has the axes: loss, spread, separation, and the three answers of ``cell``."""
    figure, panels = pyplot.subplots(1, len(LOSSES), figsize=(8.5, 4.4), sharex=True, sharey=True, layout="constrained")
    gains, grid = cells[..., 1].astype(float), np.array(np.meshgrid(SEPARATIONS, SPREADS))
    scale = PowerNorm(0.5, 0, np.nanmax(gains))
    for ax, loss, panel, gain in zip(panels, LOSSES, cells, gains, strict=True):
        mesh = ax.pcolormesh(*grid, gain, norm=scale, cmap="viridis_r")
        marks = [
            (np.equal(panel[..., 0], True), {"marker": "x", "ms": 11, "color": "0.55"}, "proved: no safe gain exists"),
            (np.equal(panel[..., 0], None), {"marker": "$?$", "ms": 11, "color": "crimson"}, "undecided"),
            (
                panel[..., 2].astype(bool),
                {"marker": "o", "c": "k", "mfc": "w"},
                "all unlabeled rows outside the margin",
            ),
        ]
        for where, style, label in marks:
            ax.plot(*grid[:, where], linestyle="", label=label, **style)
        ax.set(title=f"{loss.capitalize()} loss", xticks=SEPARATIONS, yticks=SPREADS)
        ax.set_xlabel("Distance between the class means,\nin standard deviations")
    panels[0].set_ylabel("Spread of the unlabeled rows,\nrelative to the labeled ones")
    figure.colorbar(mesh, ax=panels, label="Proven fall of the surrogate loss")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


cells = np.array([[[cell(loss, d, s) for d in SEPARATIONS] for s in SPREADS] for loss in LOSSES], dtype=object)
for loss, panel in zip(LOSSES, cells, strict=True):
    gain, none, undecided = (np.equal(panel[..., 0], answer).sum() for answer in (False, True, None))
    print(f"{loss:>9} loss: a safe gain exists in {gain} cells, none exists in {none}, and {undecided} are undecided.")
draw(cells).savefig("gain-map.png", dpi=110)
