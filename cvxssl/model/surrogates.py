"""Surrogates: each joins a rule for what the labels cost to a rule for what the scores predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from cvxssl.errors import InputError
from cvxssl.model import label_costs
from cvxssl.model.losses import Loss, atom_of
from cvxssl.model.multinomial import Multinomial
from cvxssl.model.prediction_rules import PredictionRule, by_largest, by_rounding, by_sign, by_thresholds, by_wins
from cvxssl.model.row_costs import RowCosts
from cvxssl.tables.labels import MAX_CLASSES
from cvxssl.utils.arguments import as_floats

#: A loss that rises again is large for a score far on the right side of a threshold, and so misses the outer levels.
_THRESHOLD_LOSS = "logistic"
MAX_PAIRWISE_CLASSES = 32


@dataclass(frozen=True, eq=False)
class Surrogate:
    """A rule for the cost of each label, and one for the prediction.

    Attributes
    ----------
    options : from φ, a label and the number of classes to the options, of which the label costs the largest
    predict : from the scores, the thresholds and the number of classes to the predicted positions
    takes_loss : whether the costs have a margin loss φ, which is ``default_loss`` unless the user names one
    is_ordinal : whether the classes are ordered levels, which share one score
    needs_every_level : whether the risk has no minimum unless each level has a labeled row
    sum_to_zero : whether the scores are constrained to sum to zero
    is_pairwise : whether a row has a term for each pair of classes, and not just for each class
    form : the class that evaluates the options
    """

    name: str
    options: label_costs.LabelCosts
    predict: PredictionRule
    takes_loss: bool = True
    default_loss: str = "quadratic"
    is_ordinal: bool = False
    needs_every_level: bool = False
    sum_to_zero: bool = False
    is_pairwise: bool = False
    form: type[RowCosts] = RowCosts

    def shape(self, n_classes: int) -> tuple[int, int]:
        """The numbers of scores and of thresholds."""
        if n_classes > MAX_CLASSES:
            raise InputError(f"There are {n_classes} classes, and the limit is {MAX_CLASSES}. Is this the right label?")
        if self.is_pairwise and n_classes > MAX_PAIRWISE_CLASSES:
            raise InputError(
                f"There are {n_classes} classes, and the limit is {MAX_PAIRWISE_CLASSES} for {self.name}, which "
                f"has a term for each pair of them. Use one_vs_rest or multinomial, which take {MAX_CLASSES}."
            )
        if n_classes < 2 or (self.name == "binary" and n_classes != 2):
            raise InputError(f"The {self.name} surrogate does not fit {n_classes} classes.")
        first_option = self.options(None, 0, n_classes)[0]
        _, term = first_option[0]
        n_local = len(term.direction)
        if self.is_ordinal:
            return 1, n_local - 1
        return n_local, 0

    def check_shape(self, n_classes: int, n_scores: int, n_thresholds: int) -> None:
        scores, thresholds = self.shape(n_classes)
        if (scores, thresholds) != (n_scores, n_thresholds):
            raise InputError(
                f"A {self.name} model for {n_classes} classes has {scores} score(s) and {thresholds} threshold(s), "
                f"not {n_scores} and {n_thresholds}."
            )

    def row_costs(self, loss: Loss | None, n_classes: int) -> RowCosts:
        n_scores, _ = self.shape(n_classes)
        phi = None if loss is None else atom_of(loss)
        labels = [self.options(phi, k, n_classes) for k in range(n_classes)]
        return self.form.of(labels, n_scores, self.sum_to_zero)

    def record(self) -> str | dict[str, object]:
        """The surrogate as a certificate states it."""
        return self.name


_NAMED = [
    Surrogate("binary", label_costs.binary, by_sign),
    Surrogate("one_vs_rest", label_costs.one_vs_rest, by_largest),
    Surrogate("one_vs_one", label_costs.one_vs_one, by_wins, is_pairwise=True),
    Surrogate("weston_watkins", label_costs.weston_watkins, by_largest, is_pairwise=True),
    Surrogate("crammer_singer", label_costs.crammer_singer, by_largest, is_pairwise=True),
    Surrogate("lee_lin_wahba", label_costs.lee_lin_wahba, by_largest, sum_to_zero=True),
    Surrogate("multinomial", label_costs.multinomial, by_largest, takes_loss=False, form=Multinomial),
    Surrogate("all_threshold", label_costs.all_threshold, by_thresholds, default_loss=_THRESHOLD_LOSS, is_ordinal=True),
    Surrogate(
        "immediate_threshold",
        label_costs.immediate_threshold,
        by_thresholds,
        default_loss=_THRESHOLD_LOSS,
        is_ordinal=True,
    ),
    Surrogate(
        "cumulative_link",
        label_costs.cumulative_link,
        by_thresholds,
        takes_loss=False,
        is_ordinal=True,
        needs_every_level=True,
    ),
    Surrogate("least_absolute_error", label_costs.least_absolute_error, by_rounding, takes_loss=False, is_ordinal=True),
]
SURROGATES = {surrogate.name: surrogate for surrogate in _NAMED}


@dataclass(frozen=True, init=False)
class CostSensitive:
    """All-threshold, with term j of level k weighted by |matrix[k][j + 1] − matrix[k][j]|.

    Parameters
    ----------
    matrix : ``matrix[k][j]`` is the cost of predicting level j when the truth is k. Each row must be V-shaped: it
        never rises before its diagonal entry and never falls after it.

    Examples
    --------
    >>> squared_error = cvxssl.CostSensitive([[0, 1, 4], [1, 0, 1], [4, 1, 0]])
    >>> problem = cvxssl.Problem([[0], [1], [2]], [1, 2, 3], surrogate=squared_error, penalty=cvxssl.L2(0.01))
    >>> problem.supervised().predict([[0], [1], [2]])
    array([1, 2, 3])
    """

    matrix: tuple[tuple[float, ...], ...]

    def __init__(self, matrix: ArrayLike) -> None:
        costs = as_floats(matrix, "The cost matrix")
        if costs.ndim != 2 or costs.shape[0] != costs.shape[1] or len(costs) < 2:
            raise InputError(f"The cost matrix must be square, with a row for each level, not {costs.shape}.")
        steps = np.diff(costs)
        for k, row in enumerate(steps):
            if (row[:k] > 0).any() or (row[k:] < 0).any():
                raise InputError(f"Row {k} of the cost matrix is not V-shaped around its diagonal entry.")
        if not steps.any():
            raise InputError("Every prediction costs the same under this cost matrix, so there is nothing to fit.")
        rows = (costs + 0.0).tolist()  # Adding 0.0 turns −0.0 into 0.0.
        object.__setattr__(self, "matrix", tuple(map(tuple, rows)))


class CostSensitiveSurrogate(Surrogate):
    """The surrogate of a cost matrix, whose entries may also be Fractions."""

    def __init__(self, matrix: Sequence[Sequence[float]]) -> None:
        options = partial(label_costs.cost_sensitive, matrix)
        super().__init__("cost_sensitive", options, by_thresholds, default_loss=_THRESHOLD_LOSS, is_ordinal=True)
        self._matrix = matrix

    def record(self) -> dict[str, object]:
        return {"costs": self._matrix}


def get_surrogate(name: object) -> Surrogate:
    """The surrogate that a name or a :class:`CostSensitive` stands for."""
    if isinstance(name, CostSensitive):
        return CostSensitiveSurrogate(name.matrix)
    if not isinstance(name, str) or name not in SURROGATES:
        raise InputError(f"Unknown surrogate {name!r}. Choose from {', '.join(SURROGATES)}, or pass a CostSensitive.")
    return SURROGATES[name]


def model_surrogate(surrogate: Surrogate) -> str:
    """The name under which a model stores this surrogate's rule of prediction."""
    if isinstance(surrogate, CostSensitiveSurrogate):
        return "all_threshold"
    return surrogate.name


def default_surrogate(n_scores: int, has_thresholds: bool) -> str:
    """The name that the shapes of some weights suggest."""
    if has_thresholds:
        return "all_threshold"
    if n_scores == 1:
        return "binary"
    return "one_vs_rest"
