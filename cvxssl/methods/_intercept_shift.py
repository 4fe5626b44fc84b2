"""The supervised fit, with its intercept moved to agree with a known prevalence."""

from dataclasses import KW_ONLY, dataclass
from typing import TypeGuard

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from cvxssl.api.linear_model import LinearModel, predicted_positions, scores_of
from cvxssl.api.problem import Problem
from cvxssl.errors import InputError
from cvxssl.expressions.loss import LossLike, get_loss
from cvxssl.methods._base import ImputedFit, Method, stacked_weights
from cvxssl.model.knowledge import ClassCount, ClassShare, as_statements
from cvxssl.model.losses import log_odds_factor
from cvxssl.model.penalties import L2
from cvxssl.utils.matrices import Matrix

#: For a loss that gives no probabilities. Near f = 0, σ(2f) is (1 + f)/2, which is what least squares on ±1 estimates.
_DEFAULT_LOG_ODDS = 2.0


@dataclass(eq=False, repr=False)
class InterceptShift(Method):
    """The supervised fit f, plus the b for which the mean of σ(k·(f + b)) over the unlabeled rows is the prevalence.

    k is 1 for the logistic loss, and else 2. For a range of shares, b is the least shift that reaches it. More than
    two classes are fitted one-vs-rest, and only the scores of the classes that the knowledge names are shifted.

    Parameters
    ----------
    knowledge : ``ClassShare`` and ``ClassCount`` statements about all unlabeled rows. With none, nothing is shifted.
    loss : a name or a loss object
    alpha : the penalty is alpha·‖coef‖²
    classes, unlabeled : as for :class:`cvxssl.PessimisticClassifier`

    Examples
    --------
    >>> X = [[-2.0], [-1.0], [1.0], [2.0], [-4.0], [-3.0], [3.0], [5.0]]
    >>> y = ["a", "a", "b", "b", None, None, None, None]
    >>> fit = cvxssl.methods.InterceptShift(cvxssl.ClassShare("b", 0.75, 0.75)).fit(X, y)
    >>> fit.transduction_[4:].tolist()
    ['a', 'b', 'b', 'b']
    """

    knowledge: object = ()
    _: KW_ONLY
    loss: LossLike = "quadratic"

    def _check_settings(self) -> None:
        super()._check_settings()
        if not self.fit_intercept:
            raise InputError("With fit_intercept=False there is no intercept to shift.")
        if not all(map(is_share, as_statements(self.knowledge))):
            raise InputError("InterceptShift's knowledge must be ClassShare or ClassCount, about all unlabeled rows.")

    def _solve(self, X: Matrix, positions: np.ndarray, classes: np.ndarray) -> ImputedFit:
        is_unlabeled = positions < 0
        X_unlabeled = X[is_unlabeled]
        # The supervised fit needs no knowledge, but so the statements are checked as for the pessimistic one.
        problem = Problem(
            X[~is_unlabeled],
            classes[positions[~is_unlabeled]],
            X_unlabeled,
            loss=self.loss,
            penalty=L2(self.alpha),
            classes=classes,
            knowledge=self.knowledge,
        )
        model = problem.supervised()
        intercept = np.array(model.intercept, ndmin=1)
        n_unlabeled = is_unlabeled.sum()
        if n_unlabeled:
            factor = log_odds_factor(get_loss(self.loss)) or _DEFAULT_LOG_ODDS
            log_odds = factor * scores_of(model, X_unlabeled).reshape(n_unlabeled, -1)
            for score, (low, high) in enumerate(self._share_ranges(classes.tolist(), n_unlabeled)):
                intercept[score] += _shift(log_odds[:, score], low, high) / factor
        shifted = LinearModel(model.coef, intercept)
        imputed = predicted_positions(shifted, X_unlabeled)
        return ImputedFit(stacked_weights(shifted), q=np.eye(len(classes))[imputed])

    def _share_ranges(self, classes: list[object], n_rows: int) -> list[tuple[float, float]]:
        """For each score, the least and the greatest share of its class."""
        low = np.zeros(len(classes))
        high = np.ones(len(classes))
        for statement in filter(is_share, as_statements(self.knowledge)):
            k = classes.index(statement.label)
            whole = n_rows if isinstance(statement, ClassCount) else 1
            low[k] = max(low[k], statement.low / whole)
            high[k] = min(high[k], statement.high / whole)
        if len(classes) == 2:  # The one score is the second class's, whose share is 1 less the first's.
            return [(max(low[1], 1 - high[0]), min(high[1], 1 - low[0]))]
        return list(zip(low, high, strict=True))


def is_share(statement: object) -> TypeGuard[ClassShare | ClassCount]:
    """Whether it bounds a class's share of all unlabeled rows."""
    return isinstance(statement, ClassShare | ClassCount) and statement.rows is None


def _shift(log_odds: np.ndarray, low: float, high: float) -> float:
    """The b nearest to 0 that puts the mean of σ(log_odds + b) between low and high."""
    share = expit(log_odds).mean()
    if low <= share <= high:
        return 0.0
    # Two rounded prevalences may cross, and no finite shift reaches a share of 0 or 1.
    half_a_row = 0.5 / len(log_odds)
    target = np.clip(np.median([low, share, high]), half_a_row, 1 - half_a_row)
    too_low = logit(target) - log_odds.max() - 1
    too_high = logit(target) - log_odds.min() + 1
    return brentq(lambda b: expit(log_odds + b).mean() - target, too_low, too_high)
