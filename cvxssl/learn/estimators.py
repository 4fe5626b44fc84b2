"""The pessimistic fit as scikit-learn classifiers, for unordered classes and for ordered levels."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from cvxssl.api.linear_model import link_of
from cvxssl.api.problem import Function
from cvxssl.api.problem_data import require_even_levels, surrogate_for
from cvxssl.errors import InputError
from cvxssl.expressions.loss import loss_for
from cvxssl.learn.base import LinearClassifier
from cvxssl.learn.checks import elastic_net
from cvxssl.learn.diagnostics import warn_of_empty_classes, warn_of_outer_levels
from cvxssl.model.knowledge import Knowledge, as_statements, names_rows
from cvxssl.model.losses import Loss
from cvxssl.model.penalties import Penalty
from cvxssl.model.responses import Link, log_odds_of, probability_link
from cvxssl.model.surrogates import SURROGATES, CostSensitive, Surrogate
from cvxssl.tables.inputs import TableLike
from cvxssl.utils.arguments import as_flag

_DEFAULT_LOSS = "quadratic"


def _gives_probabilities(estimator: "_Pessimistic") -> bool:
    """For ``available_if``, which passes the AttributeError on as the cause of its own."""
    if estimator._link() is None:
        raise AttributeError(
            "This loss and surrogate give no probabilities. Use decision_function, or loss='logistic' with the "
            "default surrogate."
        )
    return True


@dataclass(eq=False, repr=False)
class _Pessimistic(LinearClassifier):
    """The fields are the constructor's arguments, which scikit-learn wants stored as they are."""

    _is_ordinal: ClassVar[bool]

    loss: str | Loss | Function | None = _DEFAULT_LOSS
    alpha: float = 1.0
    l1_ratio: float = 0.0
    _: KW_ONLY
    penalty: Penalty | Function | None = None
    constraints: Function | None = None
    surrogate: str | CostSensitive | None = None
    fit_intercept: bool = True
    classes: Iterable[object] | None = None
    unlabeled: object = "auto"
    knowledge: object = ()
    method: str = "auto"
    solver: str | None = None
    solver_params: dict[str, object] | None = None
    time_limit: float | None = None
    exact: bool = False

    def fit(self, X: TableLike, y: object, sample_weight: object = None, knowledge: object = ()) -> Self:
        """Fit on all rows, labeled or not.

        Parameters
        ----------
        X : an array, a data frame or a sparse matrix
        y : an entry for each row: its label, or a missing value or the marker where it has none
        sample_weight : a weight for each row, labeled or not
        knowledge : statements to add to the constructor's. Their row numbers count within ``X``.
        """
        rows = self._rows(X, y, sample_weight, unlabeled=self.unlabeled, classes=self.classes, ordered=self._is_ordinal)
        surrogate, loss = self._costs(len(rows.labels.classes))
        exact = as_flag(self.exact, "exact")
        if self.classes is None:
            require_even_levels(surrogate, rows.labels.classes)
        problem = rows.problem(
            loss=loss,
            surrogate=surrogate.name if self.surrogate is None else self.surrogate,
            penalty=elastic_net(self.alpha, self.l1_ratio) + Penalty.of(self.penalty),
            constraints=self.constraints,
            fit_intercept=self.fit_intercept,
            knowledge=[*as_statements(knowledge), *self._constructor_knowledge()],
        )
        solution = problem.solve(
            method=self.method,
            solver=self.solver,
            solver_params=self.solver_params,
            time_limit=self.time_limit,
            exact=exact,
        )
        warn_of_empty_classes(rows)
        is_named = surrogate.name in SURROGATES  # The user's own cost matrix may be meant to avoid a level.
        if is_named and loss is not None and solution.model.thresholds is not None:
            warn_of_outer_levels(rows, solution.model, loss)
        self._keep(rows, solution.model)
        self.solution_ = solution
        return self

    @available_if(_gives_probabilities)
    def predict_proba(self, X: TableLike) -> np.ndarray:
        """The probabilities (n, K) of ``classes_``. The guarantee says nothing about their calibration."""
        scores = self._scores(X)
        link = self._link()
        assert link is not None
        return link(self._model, scores)[:, self._order]

    @available_if(_gives_probabilities)
    def predict_log_proba(self, X: TableLike) -> np.ndarray:
        """The logarithm of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _link(self) -> Link | None:
        if hasattr(self, "_model"):
            return link_of(self._model)
        # Before the fit the number of classes is unknown. Three is the general case, where the surrogate admits it.
        for n_classes in (3, 2):
            try:
                surrogate, loss = self._costs(n_classes)
                return probability_link(surrogate, log_odds_of(surrogate, loss), n_classes)
            except InputError:
                continue
        return None

    def _costs(self, n_classes: int) -> tuple[Surrogate, Loss | None]:
        surrogate = surrogate_for(self.surrogate, n_classes)
        if self._is_ordinal and self.surrogate is None:
            surrogate = SURROGATES["all_threshold"]
        if surrogate.is_ordinal != self._is_ordinal:
            other = PessimisticOrdinalClassifier if surrogate.is_ordinal else PessimisticClassifier
            own = ", ".join(name for name, rule in SURROGATES.items() if rule.is_ordinal == self._is_ordinal)
            raise InputError(f"The {surrogate.name} surrogate belongs to {other.__name__}. Here, choose from {own}.")
        if self.loss == _DEFAULT_LOSS and not surrogate.takes_loss:  # It gives way to the surrogate's own.
            return surrogate, None
        return surrogate, loss_for(surrogate, self.loss)

    def _constructor_knowledge(self) -> tuple[Knowledge, ...]:
        statements = as_statements(self.knowledge)
        for place, statement in enumerate(statements):
            if names_rows(statement):
                raise InputError(
                    f"knowledge[{place}] ({type(statement).__name__}) names rows, which cross-validation would shift. "
                    "Pass it to fit(X, y, knowledge=...), not to the constructor."
                )
        return statements


class PessimisticClassifier(_Pessimistic):
    """A linear classifier whose loss on all rows is proved no higher than the supervised fit's, under any labeling.

    The guarantee concerns the surrogate loss on the given rows plus the penalty, not accuracy.

    Parameters
    ----------
    loss : a name or a loss object. The default gives way to a surrogate that has its own loss.
    alpha, l1_ratio : the penalty is ``L1(alpha * l1_ratio) + L2(alpha * (1 - l1_ratio))``, beside a sum of losses.
        So ``alpha`` is ``Ridge``'s, and 1/(2C).
    penalty, constraints : as for ``Problem``. This penalty adds to ``alpha``'s.
    surrogate : a name; by default binary for two classes, else one_vs_rest
    fit_intercept : whether scores have an intercept, which is not penalised
    classes : the labels, in order; by default the sorted ones of ``y``
    unlabeled : the marker of an unlabeled row, beside NaN, None and ``pd.NA``. "auto" is −1 or a word such as NA,
        where no other row is unlabeled and the labels leave no doubt. None is no marker.
    knowledge : statements that name no row, such as ``ClassShare``; ``fit`` takes the others. The guarantee then
        holds only if they are true.
    method, solver, solver_params, time_limit, exact : as in ``Problem.solve``

    Attributes
    ----------
    coef_, intercept_ : of the shapes (n_scores, d) and (n_scores,); read-only, as the proof is about these floats
    classes_ : the labels, sorted. ``coef_``, scores and probabilities follow them; ``solution_`` follows ``classes``
    unlabeled_mask_ : for each row of the fit, whether it was unlabeled
    transduction_ : for each row of the fit, its given label, else the prediction
    solution_ : the bounds, the baseline and the certificate. Print it for a report. A pickle lacks the certificate.

    Examples
    --------
    >>> X = [[-1], [1], [-2], [3]]
    >>> classifier = cvxssl.PessimisticClassifier().fit(X, ["well", "sick", None, None])
    >>> classifier.predict([[2.5]]).tolist()
    ['sick']
    >>> classifier.solution_.improved
    True
    """

    _is_ordinal = False


@dataclass(eq=False, repr=False)
class PessimisticOrdinalClassifier(_Pessimistic):
    """:class:`PessimisticClassifier` for ordered levels: one score, cut at rising thresholds.

    The guarantee concerns the surrogate loss on the given rows plus the penalty, not accuracy. These differ:

    Parameters
    ----------
    loss : by default logistic, where the surrogate takes a loss
    surrogate : all_threshold, immediate_threshold, cumulative_link, least_absolute_error or ``CostSensitive(matrix)``
    fit_intercept : ignored by surrogates that have thresholds
    classes : the levels, from lowest to highest. Words need it, unless ``y`` is an ordered categorical.
    unlabeled : the marker of an unlabeled row, beside NaN, None and ``pd.NA``. With "auto" none is guessed,
        and a level that looks like one is an error. None is no marker.

    Attributes
    ----------
    levels_ : the labels from lowest to highest, which ``coef_`` and ``thresholds_`` follow. ``classes_`` is sorted.
    thresholds_ : of the shape (K − 1,); None for least_absolute_error, which rounds its score

    Examples
    --------
    >>> X = [[0], [5], [10], [1], [8]]
    >>> y = ["low", "medium", "high", None, None]
    >>> classifier = cvxssl.PessimisticOrdinalClassifier(classes=["low", "medium", "high"]).fit(X, y)
    >>> classifier.predict([[0], [5], [10]]).tolist()
    ['low', 'medium', 'high']
    """

    _is_ordinal = True

    loss: str | Loss | Function | None = None
    _: KW_ONLY
    surrogate: str | CostSensitive | None = "all_threshold"

    @property
    def levels_(self) -> np.ndarray:
        return self._stated_classes

    @property
    def thresholds_(self) -> np.ndarray | None:
        return self.solution_.model.thresholds

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # scikit-learn's test classes lie in no order along any line
        return tags
