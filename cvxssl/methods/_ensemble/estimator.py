"""The linear model that is safe if any one of a few proposed labelings is true."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np

from cvxssl.api.base import formulation_of
from cvxssl.api.problem import data_of
from cvxssl.expressions.loss import LossLike
from cvxssl.learn.base import LinearClassifier
from cvxssl.learn.checks import elastic_net
from cvxssl.methods._ensemble.proposers import default_proposers, named, proposals
from cvxssl.methods._time_limit import seconds_left, started, unsolved
from cvxssl.solving.route import Options
from cvxssl.utils.clock import OutOfTime

#: On up to so many rows × features, the default proposers take less than a second.
_QUICK_CELLS = 30_000
_PROPOSERS_STOPPED = (
    "Stopped early, before every proposer had given its labels. A model that is safe under only some proposals need "
    "not be safe under the others, so the model returned is the supervised fit. Nothing is known about a gain."
)


@dataclass(eq=False, repr=False)
class SafeEnsemble(LinearClassifier):
    """min_w max_t D(w, qᵗ), where each of some semi-supervised classifiers proposes a labeling qᵗ.

    **If one proposal is true of all unlabeled rows**, the model's loss on the given rows is proved no higher than the
    supervised fit's. That assumption is rarely true, and the guarantee concerns the surrogate loss, not accuracy.

    Parameters
    ----------
    estimators : scikit-learn classifiers, (name, classifier) pairs, or a dict of them. Each gets the labels 0, 1, ...
        and −1 for an unlabeled row; a supervised one gets the labeled rows. One that fails is left out with a warning.
        By default: self-training, label spreading, the nearest labeled neighbour, and seeded k-means.
    loss : a name or a loss object. More than two classes are fitted one-vs-rest.
    alpha : the penalty is alpha·‖coef‖²
    time_limit : seconds for the whole ``fit``. Unless every proposer ends in time, the model is the supervised fit.
    classes, unlabeled : as for :class:`cvxssl.PessimisticClassifier`

    Attributes
    ----------
    labelings_ : the proposals (T, U), as class labels, in the order in which the report names them
    solution_ : the bounds, the baseline and the certificate. Its responsibilities (1, T) weigh the proposals.

    Examples
    --------
    >>> X = [[-2.0], [-1.0], [1.0], [2.0], [-4.0], [-3.0], [3.0], [5.0]]
    >>> y = ["a", "a", "b", "b", None, None, None, None]
    >>> fit = cvxssl.methods.SafeEnsemble().fit(X, y)
    >>> fit.transduction_[4:].tolist()
    ['a', 'a', 'b', 'b']
    >>> fit.solution_.improved
    True
    """

    estimators: Sequence[object] | Mapping[str, object] | None = None
    _: KW_ONLY
    loss: LossLike = "quadratic"
    alpha: float = 1.0
    time_limit: float | None = None
    classes: Iterable[object] | None = None
    unlabeled: object = "auto"

    @np.errstate(all="ignore")
    def fit(self, X: object, y: object) -> Self:
        """Fit on all rows. Where a row has no label, ``y`` holds a missing value or the marker."""
        from cvxssl.methods._ensemble.engine import solve_against  # It needs CVXPY from the start.

        route = started(self.time_limit)
        rows = self._rows(X, y, unlabeled=self.unlabeled, classes=self.classes)
        codes = rows.labels.codes
        classes = rows.labels.classes
        estimators = self.estimators
        if estimators is None:
            estimators = default_proposers(len(codes))
        proposers = named(estimators)
        problem = rows.problem(loss=self.loss, penalty=elastic_net(self.alpha, 0))
        data = data_of(problem)
        labelings = np.zeros((0, rows.labels.unlabeled.sum()), dtype=int)
        if rows.labels.unlabeled.any():
            with route.finishing_supervised_fit():
                baseline = formulation_of(problem).engine.supervised()
            is_quick = self.estimators is None and rows.X.shape[0] * rows.X.shape[1] <= _QUICK_CELLS
            try:
                with route.clock as clock:
                    proposed = proposals(proposers, rows.X, codes, len(classes), clock, is_quick=is_quick)
            except OutOfTime:
                solution = unsolved(data.model(baseline), data.heading(), [_PROPOSERS_STOPPED, *route.notes])
            else:
                labelings = np.array(list(proposed.values()))
                solution = solve_against(data, baseline, proposed, Options(time_limit=seconds_left(route.clock)))
        else:
            solution = problem.solve(time_limit=seconds_left(route.clock))
        self._keep(rows, solution.model)
        self.labelings_ = classes[labelings]
        self.solution_ = solution
        return self
