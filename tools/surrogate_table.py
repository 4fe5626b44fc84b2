"""Write the table of docs/surrogates.md and its plot of the losses: python tools/surrogate_table.py"""

import re
from pathlib import Path

import numpy as np

import cvxssl
from cvxssl.consistency import find_counterexample
from cvxssl.model.losses import LOSSES
from cvxssl.model.surrogates import SURROGATES

DOCS = Path(__file__).resolve().parents[1] / "docs"
TABLE = re.compile(r"(?<=<!-- table -->\n).*?(?=<!-- end -->)", re.DOTALL)
N_CLASSES = 4
N_TRIALS = 200


def squared(n):
    return (np.arange(n)[:, None] - np.arange(n)) ** 2


def cell(surrogate, n_classes, losses, target, n_trials):
    settings = {"target": target, "n_trials": n_trials}
    failing = [loss for loss in losses if find_counterexample(surrogate, n_classes, loss=loss, **settings) is not None]
    if not failing:
        return "**none found**"
    if failing == losses:
        return "fails"
    return f"fails with {', '.join(failing)}; else **none found**"


def table(n_trials=N_TRIALS):
    rows = [(f"`{name}`", name, rule.takes_loss) for name, rule in SURROGATES.items()]
    rows.append(("`CostSensitive` of the squared error", cvxssl.CostSensitive(squared(N_CLASSES)), True))
    lines = ["| Surrogate | 0-1 error | Absolute error | Squared error |", "|---|---|---|---|"]
    for title, surrogate, takes_loss in rows:
        n = 2 if surrogate == "binary" else N_CLASSES
        losses = list(LOSSES) if takes_loss else [None]
        cells = [cell(surrogate, n, losses, target, n_trials) for target in ("zero_one", "absolute", squared(n))]
        lines.append(f"| {' | '.join([title, *cells])} |")
    return "\n".join(lines) + "\n"


def plot(path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4), layout="constrained")
    titles = {True: "Losses that never rise", False: "Losses that rise beyond a margin of 1"}
    for ax, (decreasing, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
        cvxssl.plots.losses(ax, which=[loss for loss in LOSSES.values() if loss.is_decreasing == decreasing])
        ax.set_title(title)
        ax.spines[["top", "right"]].set_visible(False)
        ax.label_outer()
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    plot(DOCS / "images" / "losses.png")
    page = DOCS / "surrogates.md"
    text = table()
    page.write_text(TABLE.sub(lambda _: text, page.read_text(encoding="utf-8")), encoding="utf-8")
