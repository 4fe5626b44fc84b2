"""One benchmark problem as a solver sees it, in Python or as plain files."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cvxssl.api.linear_model import LinearModel
from cvxssl.api.problem import Problem
from cvxssl.errors import collected_warnings
from cvxssl.model.knowledge import ClassCount
from cvxssl.model.penalties import L1, L2

FORMAT, ANSWER = "cvxssl-bench-problem", "answer.txt"
FILES = ("problem.json", "X.csv", "y.csv", "X_unlabeled.csv", "baseline.csv", ANSWER)


@dataclass(frozen=True, eq=False)
class Instance:
    """min_w max_q  R(w) − R(w0) + Σ_i q_i·[φ(f_i) − φ(s_i)] + (1 − q_i)·[φ(−f_i) − φ(−s_i)].

    w = (coef, intercept) gives the scores f, and w0 the scores s, of the unlabeled rows.
    R(w) = Σ_labeled φ(y·f) + l1·‖coef‖₁ + l2·‖coef‖₂².

    Attributes
    ----------
    X, y, X_unlabeled : dense floats; the labels are −1 and 1
    loss : the name of φ
    count : None, where q ranges over [0, 1]^U; or (low, high), which adds low ≤ Σ q_i ≤ high
    baseline : w0 as d + 1 floats, the intercept last
    """

    name: str
    X: np.ndarray
    y: np.ndarray
    X_unlabeled: np.ndarray
    loss: str
    l1: float
    l2: float
    count: tuple[int, int] | None
    baseline: np.ndarray

    def __repr__(self) -> str:
        return f"<Instance {self.name}: {len(self.X)} labeled and {len(self.X_unlabeled)} unlabeled rows>"

    @collected_warnings()  # They do not matter to a solver.
    def problem(self) -> Problem:
        """The same game as a new ``cvxssl.Problem``."""
        return Problem(
            self.X,
            self.y,
            self.X_unlabeled,
            loss=self.loss,
            penalty=L1(self.l1) + L2(self.l2),
            classes=[-1, 1],
            knowledge=() if self.count is None else [ClassCount(1, *self.count)],
            baseline=as_model(self.baseline),
        )


def as_model(weights: np.ndarray) -> LinearModel:
    return LinearModel(weights[:-1], weights[-1])


def write_files(instance: Instance, folder: Path) -> None:
    """What an outside command reads. Seventeen digits give every float back exactly."""
    low, high = instance.count or (0, len(instance.X_unlabeled))
    settings = {
        "format": FORMAT,
        "version": 1,
        "name": instance.name,
        "n_labeled": len(instance.X),
        "n_unlabeled": len(instance.X_unlabeled),
        "n_features": instance.X.shape[1],
        "loss": instance.loss,
        "l1": instance.l1,
        "l2": instance.l2,
        "count_low": low,
        "count_high": high,
    }
    (folder / "problem.json").write_text(json.dumps(settings, indent=1) + "\n", encoding="ascii")
    for name in ("X", "y", "X_unlabeled", "baseline"):
        np.savetxt(folder / f"{name}.csv", getattr(instance, name), fmt="%.17g", delimiter=",")
