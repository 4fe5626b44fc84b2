"""Draw the constraint set, the decision boundaries and the losses, into three PNG files in the working folder."""

import numpy as np
from matplotlib import pyplot

import cvxssl

pyplot.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "savefig.dpi": 110})

VERDICTS = {
    "improved": "is outside $C$, so a safe gain exists",
    "no_gain_exists": "is in $C$, so no safe gain exists",
}

# Two features and no intercept make two weights, so every model is a point in the plane.
X = np.array([[-0.9, -0.1], [-0.3, -0.7], [0.8, 0.4], [0.2, 0.5]])
y = np.array([-1, -1, 1, 1])
rng = np.random.default_rng(3)
X_unlabeled = rng.standard_normal((10, 2)) * [0.7, 0.9] + np.outer(np.resize([-1, 1], 10), [1.3, 0.3])

figure, panels = pyplot.subplots(1, 2, figsize=(10, 5), sharex=True, sharey=True, layout="constrained")
for ax, loss in zip(panels, ["quadratic", "logistic"], strict=True):
    problem = cvxssl.Problem(X, y, X_unlabeled, loss=loss, penalty=cvxssl.L2(0.7), fit_intercept=False)
    cvxssl.plots.constraint_set(problem, ax)
    solution = problem.solve()
    if not solution.improved:
        ax.annotate(
            r"$w_\mathrm{semi} = w_\mathrm{sup}$",
            solution.model.coef,
            (-14, 0),
            textcoords="offset points",
            ha="right",
            va="center",
            size=12,
        )
    ax.set_title(rf"{loss.capitalize()} loss: $w_\mathrm{{sup}}$ {VERDICTS[solution.status]}", fontsize=11)
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False, fontsize=9.5)
for ax in panels:
    ax.get_legend().remove()
    ax.label_outer()
figure.savefig("constraint-set.png")

# A few labeled rows near the middle, and many unlabeled ones further out.
signs = np.resize([-1, 1], 150)
rows = rng.standard_normal((150, 2)) * [0.6, 0.5] + np.outer(signs, [1.6, 0])
problem = cvxssl.Problem(X, y, rows, penalty=cvxssl.L2(0.1))
print(problem.solve())
cvxssl.plots.boundaries(problem).figure.savefig("boundaries.png")

cvxssl.plots.losses().figure.savefig("losses.png")
