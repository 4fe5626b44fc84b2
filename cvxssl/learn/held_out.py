"""How the pessimistic and the supervised fit did on held-out rows, and what that is enough to conclude."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import binomtest, sem

from cvxssl.api.linear_model import LinearModel, link_of, positions_of, scores_of
from cvxssl.api.model_weights import read_model
from cvxssl.api.problem import Problem, data_of
from cvxssl.utils.matrices import Matrix

FITS = ("pessimistic", "supervised")
#: For one fold and one penalty: each fit's measures on each held-out row, and whether a gain was proved.
Measured = tuple[list[dict[str, np.ndarray]], bool]
LEVEL = 0.05


def measures_of(model: LinearModel, problem: Problem, X: Matrix, truth: np.ndarray) -> dict[str, np.ndarray]:
    """For each row, whose label is the position ``truth``: the error, and the log-loss or else the surrogate loss.

    For ordered levels there is also the absolute error, which counts how many levels the prediction is off.
    """
    setup, scores = data_of(problem), scores_of(model, X)
    own = np.arange(len(truth)), truth
    predicted = positions_of(model, scores)
    measures = {"error": predicted != truth}
    if setup.surrogate.is_ordinal:
        measures["absolute_error"] = np.abs(predicted - truth)
    if link := link_of(model):
        probability = link(model, scores)[own]
        measures["log_loss"] = -np.log(np.maximum(probability, np.finfo(float).eps))  # scikit-learn's floor
    else:
        layout = setup.game.layout
        measures["loss"] = layout.row_costs.float_costs(layout.float_local(X, read_model(model, setup).w)).T[own]
    return measures


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A cross-validation's outcome.

    Attributes
    ----------
    measures : by name, an array of the shape (alphas, fits, held-out rows); empty if no fold was finished
    improved : for each finished fold and each alpha, whether the pessimistic fit differs from the supervised one
    default_alpha : the penalty where there is nothing to choose by
    n_alone : the rows that were never held out, as the only ones of their classes
    stopped : why not every fold was finished
    """

    measures: dict[str, np.ndarray]
    improved: np.ndarray
    alphas: tuple[float, ...]
    default_alpha: float
    n_folds: int
    n_alone: int
    stopped: str | None

    @classmethod
    def of(cls, folds: list[list[Measured]], *others: Any) -> "HeldOut":
        def joined(name: str) -> np.ndarray:
            return np.concatenate([[[fit[name] for fit in fits] for fits, _ in fold] for fold in folds], axis=-1)

        names = folds[0][0][0][0] if folds else ()
        improved = np.array([[gained for _, gained in fold] for fold in folds])
        return cls({name: joined(name) for name in names}, improved, *others)

    @property
    def n_tested(self) -> int:
        return self.measures["error"].shape[-1] if self.measures else 0

    @property
    def criteria(self) -> list[str]:
        """The measure that chooses the penalty and, for errors, which often tie, the one that breaks ties."""
        if "log_loss" in self.measures:
            return ["log_loss"]
        return ["absolute_error" if "absolute_error" in self.measures else "error", "loss"]

    @cached_property
    def chosen(self) -> int:
        """The place of the alpha at which the pessimistic fit did best; of equals, the largest."""
        means = [self.measures[name][:, 0].mean(1) for name in self.criteria]
        return min(reversed(range(len(self.alphas))), key=lambda place: [each[place] for each in means])

    @property
    def alpha(self) -> float:
        return self.alphas[self.chosen] if self.measures else self.default_alpha

    def means(self, place: int) -> dict[str, dict[str, float]]:
        """Each fit's figures at one alpha."""
        return {
            fit: {name: float(values[place, k].mean()) for name, values in self.measures.items()}
            for k, fit in enumerate(FITS)
        }

    @cached_property
    def only_right(self) -> tuple[int, int]:
        """The numbers of rows that only the pessimistic fit gets right, and only the supervised one."""
        ours, theirs = self.measures["error"][self.chosen]
        return int((theirs & ~ours).sum()), int((ours & ~theirs).sum())

    @cached_property
    def p_value(self) -> float:
        """The exact two-sided sign test on those rows (McNemar's), times the number of alphas that had a chance."""
        wins, losses = self.only_right
        return min(len(self.alphas) * float(binomtest(wins, wins + losses).pvalue), 1.0) if wins + losses else 1.0

    @property
    def log_loss_change(self) -> tuple[float, float] | None:
        """The pessimistic fit's log-loss minus the supervised one's, and its standard error over the rows."""
        if "log_loss" not in self.measures or self.n_tested < 2:
            return None
        changes = np.subtract(*self.measures["log_loss"][self.chosen])
        return float(changes.mean()), float(sem(changes))

    @property
    def better(self) -> str | None:
        """The fit with the lower error, if the test tells them apart."""
        wins, losses = self.only_right
        return FITS[losses > wins] if self.p_value <= LEVEL else None
