"""The linear model that is safe if any one of a few proposed labelings is true."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from cvxssl.api.base import formulation_of
from cvxssl.api.problem import data_of
from cvxssl.learn.base import LinearClassifier
from cvxssl.learn.checks import elastic_net
from cvxssl.methods._ensemble.proposers import default_proposers, named, proposals
from cvxssl.solving.route import Options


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
    classes, unlabeled : as for :class:`cvxssl.PessimisticClassifier`

    Attributes
    ----------
    labelings_ : the proposals (T, U), as class labels, in the order in which the report names them
    solution_ : the bounds, the baseline and the certificate. Its responsibilities (1, T) weigh the proposals.
    """

    estimators: Any = None
    _: KW_ONLY
    loss: Any = "quadratic"
    alpha: float = 1.0
    classes: Any = None
    unlabeled: Any = "auto"

    @np.errstate(all="ignore")
    def fit(self, X: Any, y: Any) -> Self:
        """Fit on all rows. Where a row has no label, ``y`` holds a missing value or the marker."""
        from cvxssl.methods._ensemble.engine import solve_against  # It needs CVXPY from the start.

        rows = self._rows(X, y, unlabeled=self.unlabeled, classes=self.classes)
        codes, classes = rows.labels.codes, rows.labels.classes
        proposers = default_proposers(len(codes)) if self.estimators is None else named(self.estimators)
        problem = rows.problem(loss=self.loss, penalty=elastic_net(self.alpha, 0))
        if rows.labels.unlabeled.any():
            baseline, found = (
                formulation_of(problem).engine.supervised(),
                proposals(proposers, rows.X, codes, len(classes)),
            )
            labelings = np.array(list(found.values()))
            solution = solve_against(data_of(problem), baseline, found, Options())
        else:
            labelings, solution = np.zeros((0, 0), dtype=int), problem.solve()
        self._keep(rows, solution.model)
        self.labelings_, self.solution_ = classes[labelings], solution
        return self
