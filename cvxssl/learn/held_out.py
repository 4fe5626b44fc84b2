"""How the pessimistic and the supervised fit did on held-out rows, and what that is enough to conclude."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import binomtest, sem

from cvxssl.api.linear_model import LinearModel, link_of, positions_of, scores_of
from cvxssl.api.model_weights import read_model
from cvxssl.api.problem import Problem, data_of
from cvxssl.utils.matrices import Matrix

FITS = ("pessimistic", "supervised")
_SIGNIFICANCE_LEVEL = 0.05
#: As in scikit-learn's log-loss.
_LEAST_PROBABILITY = np.finfo(float).eps

#: By the name of the measure, its value on each held-out row.
Measures = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class FoldResult:
    """For one fold and one penalty: the measures of each of ``FITS``, and whether a gain was proved."""

    measures: list[Measures]
    improved: bool


def measures_of(model: LinearModel, problem: Problem, X: Matrix, truth: np.ndarray) -> Measures:
    """For each row, whose label is the position ``truth``: the error, and the log-loss or else the surrogate loss.

    For ordered levels there is also the absolute error, which counts how many levels the prediction is off.
    """
    data = data_of(problem)
    rows = np.arange(len(truth))
    scores = scores_of(model, X)
    predicted = positions_of(model, scores)
    measures = {"error": predicted != truth}
    if data.surrogate.is_ordinal:
        measures["absolute_error"] = np.abs(predicted - truth)
    link = link_of(model)
    if link is None:
        layout = data.game.layout
        w = read_model(model, data).w
        costs = layout.row_costs.float_costs(layout.float_local(X, w))  # (classes, rows)
        measures["loss"] = costs[truth, rows]
    else:
        probability = link(model, scores)[rows, truth]
        measures["log_loss"] = -np.log(np.maximum(probability, _LEAST_PROBABILITY))
    return measures


def joined_measures(folds: list[list[FoldResult]]) -> Measures:
    """From a result for each fold and alpha to arrays of the shape (alphas, fits, held-out rows of all folds)."""
    by_fold: dict[str, list[np.ndarray]] = {}
    for fold in folds:
        for name in fold[0].measures[0]:
            by_alpha = []
            for result in fold:
                by_alpha.append([measures[name] for measures in result.measures])
            by_fold.setdefault(name, []).append(np.array(by_alpha))
    return {name: np.concatenate(arrays, axis=-1) for name, arrays in by_fold.items()}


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

    measures: Measures
    improved: np.ndarray
    alphas: tuple[float, ...]
    default_alpha: float
    n_folds: int
    n_alone: int
    stopped: str | None

    @property
    def n_tested(self) -> int:
        if not self.measures:
            return 0
        return self.measures["error"].shape[-1]

    @property
    def is_choice(self) -> bool:
        return len(self.alphas) > 1

    @property
    def criteria(self) -> list[str]:
        """The measure that chooses the penalty and, for errors, which often tie, the one that breaks ties."""
        if "log_loss" in self.measures:
            return ["log_loss"]
        if "absolute_error" in self.measures:
            return ["absolute_error", "loss"]
        return ["error", "loss"]

    @cached_property
    def chosen(self) -> int:
        """The place of the alpha at which the pessimistic fit did best; of equals, the largest."""

        def figures(place: int) -> list[float]:
            means = self.means(place)["pessimistic"]
            return [means[name] for name in self.criteria]

        return min(reversed(range(len(self.alphas))), key=figures)

    @property
    def alpha(self) -> float:
        if not self.measures:
            return self.default_alpha
        return self.alphas[self.chosen]

    def means(self, place: int) -> dict[str, dict[str, float]]:
        """Each fit's figures at one alpha."""
        means = {}
        for k, fit in enumerate(FITS):
            means[fit] = {name: float(values[place, k].mean()) for name, values in self.measures.items()}
        return means

    @cached_property
    def only_right(self) -> tuple[int, int]:
        """The numbers of rows that only the pessimistic fit gets right, and only the supervised one."""
        pessimistic_errs, supervised_errs = self.measures["error"][self.chosen]
        wins = supervised_errs & ~pessimistic_errs
        losses = pessimistic_errs & ~supervised_errs
        return int(wins.sum()), int(losses.sum())

    @cached_property
    def p_value(self) -> float:
        """The exact two-sided sign test on those rows (McNemar's), times the number of alphas (Bonferroni)."""
        wins, losses = self.only_right
        if wins + losses == 0:
            return 1.0
        p = float(binomtest(wins, wins + losses).pvalue)
        return min(len(self.alphas) * p, 1.0)

    @property
    def log_loss_change(self) -> tuple[float, float] | None:
        """The pessimistic fit's log-loss minus the supervised one's, and its standard error over the rows."""
        if "log_loss" not in self.measures or self.n_tested < 2:
            return None
        pessimistic, supervised = self.measures["log_loss"][self.chosen]
        changes = pessimistic - supervised
        return float(changes.mean()), float(sem(changes))

    @property
    def better(self) -> str | None:
        """The fit with the lower error, if the test tells them apart."""
        if self.p_value > _SIGNIFICANCE_LEVEL:
            return None
        wins, losses = self.only_right
        return "supervised" if losses > wins else "pessimistic"
