"""Li and Zhou's safe semi-supervised support vector machine."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from sklearn.utils import Tags, check_random_state

from cvxssl.api.linear_model import LinearModel, positions_of, scores_of
from cvxssl.api.problem import data_of
from cvxssl.errors import InputError
from cvxssl.learn.base import FitRows, LinearClassifier
from cvxssl.learn.checks import as_nonnegative, elastic_net
from cvxssl.methods._separators import separators
from cvxssl.methods._time_limit import seconds_left, started, unsolved, within_limit
from cvxssl.solving.mistakes import mistakes_added
from cvxssl.solving.reports import down, up, wrapped
from cvxssl.solving.results import Solution, with_report
from cvxssl.utils.clock import Clock, OutOfTime

#: An SVM of up to so many rows × features² takes less than a second.
_QUICK_SVM = 2e7
_SEARCH_STOPPED = (
    "Stopped early, before the search for separators had ended. Labels that are safe under only some of them need not "
    "be safe under the others, so S4VM keeps the supervised SVM's labels, and predicts with that SVM."
)
_PREDICTS = "It concerns the labels in transduction_. predict uses an SVM fitted to those, and promises nothing."
_PREDICTS_AS_BASELINE = (
    "It concerns the labels in transduction_. Stopped early, before an SVM was fitted to those: predict uses the "
    "supervised SVM."
)


@dataclass(eq=False, repr=False, kw_only=True)
class S4VM(LinearClassifier):
    """Labels z for the unlabeled rows that minimise max_t (trade_off·rows lost − rows gained) on the supervised SVM,
    where t runs over diverse low-density separators. For two classes, with the linear kernel.

    **Under each of those labelings**, the labels in ``transduction_`` make no more mistakes than the SVM's; that is
    checked by counting. None of them need be true. ``predict`` uses an SVM fitted to the labels, and has no guarantee.

    Parameters
    ----------
    trade_off : what a lost row costs, where a gained one is worth 1
    alpha : the SVMs' penalty is alpha·‖coef‖², so alpha is 1/(2C)
    random_state : seeds the search for separators
    time_limit : seconds for the whole ``fit``. If the search does not end in time, the SVM's labels are kept.
    classes, unlabeled : as for :class:`cvxssl.PessimisticClassifier`

    Attributes
    ----------
    labelings_, baseline_labels_ : the separators' labels (T, U) and the supervised SVM's (U,), as class labels
    transduction_ : for each row of the fit, its given label, else the chosen one
    solution_ : of the LP before rounding. Its responsibilities (1, T) weigh the separators. Its ``changed`` and
        ``error_change`` are about the chosen labels.

    Examples
    --------
    >>> X = [[-2.0], [-1.0], [1.0], [2.0], [-4.0], [-3.0], [3.0], [5.0]]
    >>> y = ["a", "a", "b", "b", None, None, None, None]
    >>> fit = cvxssl.methods.S4VM(random_state=0).fit(X, y)
    >>> fit.transduction_[4:].tolist()
    ['a', 'a', 'b', 'b']
    """

    loss = "hinge"

    trade_off: float = 3.0
    alpha: float = 1.0
    random_state: int | np.random.RandomState | None = None
    time_limit: float | None = None
    classes: Iterable[object] | None = None
    unlabeled: object = "auto"

    def fit(self, X: object, y: object) -> Self:
        """Fit on all rows. Where a row has no label, ``y`` holds a missing value or the marker."""
        route = started(self.time_limit)
        trade_off = as_nonnegative(self.trade_off, "trade_off")
        rng = check_random_state(self.random_state)
        rows = self._rows(X, y, unlabeled=self.unlabeled, classes=self.classes)
        classes = rows.labels.classes
        is_unlabeled = rows.labels.unlabeled
        codes = rows.labels.codes.copy()
        if len(classes) != 2 or np.ptp(codes[~is_unlabeled]) != 1:
            raise InputError("Only binary classification is supported: S4VM needs labeled rows of exactly two classes.")
        problem = rows.problem(loss=self.loss, penalty=elastic_net(self.alpha, 0))
        heading = data_of(problem).heading()
        with route.finishing_supervised_fit():
            svm = problem.supervised()
        scores = scores_of(svm, rows.X[is_unlabeled])
        baseline = positions_of(svm, scores)
        codes[is_unlabeled] = baseline

        labelings = np.zeros((0, len(baseline)), dtype=int)
        if not is_unlabeled.any():
            solution = problem.solve(time_limit=seconds_left(route.clock))
        else:
            with route.clock as clock, suppress(OutOfTime):
                labelings = separators(rows.X, rows.labels.codes, rng, clock)
            solution = unsolved({"changes": np.zeros(0)}, heading, [_SEARCH_STOPPED, *route.notes])

        n_separators = len(labelings)
        if n_separators:
            if n_separators == 1:  # A game needs two costs, so a single separator counts twice.
                labelings = np.vstack([labelings, labelings])
            solution, labels = _safe_labels(labelings, baseline, np.abs(scores), trade_off, route.clock)
            codes[is_unlabeled] = labels
            scope = _PREDICTS_AS_BASELINE
            with route.clock as clock, suppress(OutOfTime):
                svm = _refitted(rows, codes, self.alpha, clock)
                scope = _PREDICTS
            solution = with_report(solution, _report(heading, solution, n_separators, trade_off, scope))

        self._keep(rows, svm)
        self.labelings_ = classes[labelings]
        self.baseline_labels_ = classes[baseline]
        self.transduction_ = classes[codes]
        self.solution_ = solution
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _refitted(rows: FitRows, codes: np.ndarray, alpha: float, clock: Clock) -> LinearModel:
    """The SVM of all rows, with these labels."""
    all_labeled = replace(rows, labels=replace(rows.labels, codes=codes))
    n_rows, n_features = rows.X.shape
    is_quick = n_rows * (n_features + 10) ** 2 <= _QUICK_SVM
    return within_limit(clock, partial(_svm, all_labeled, alpha), "Fitting an SVM to the labels", is_quick=is_quick)


def _svm(rows: FitRows, alpha: float) -> LinearModel:
    return rows.problem(loss=S4VM.loss, penalty=elastic_net(alpha, 0)).supervised()


def _safe_labels(
    labelings: np.ndarray, baseline: np.ndarray, margins: np.ndarray, trade_off: float, clock: Clock
) -> tuple[Solution, np.ndarray]:
    """The LP, as a game with one row and a cost for each separator; and the labels that its rounding gives.

    Changing the SVM's label gains a row under the separators that dispute it, and loses one under the others. So rows
    that the same separators dispute form a group, with one count of changes.
    """
    import cvxpy as cp

    from cvxssl.api.game import Game

    disputes, group, sizes = np.unique(labelings != baseline, axis=1, return_inverse=True, return_counts=True)
    changes = cp.Variable(len(sizes), name="changes")
    cost_per_change = np.where(disputes, -1.0, trade_off)  # (separator, group)
    costs = [row[None] @ changes for row in cost_per_change]
    game = Game(0, costs, [changes >= 0, changes <= sizes], baseline={"changes": np.zeros(len(sizes))})
    solution = game.solve(time_limit=seconds_left(clock))

    labels = baseline.copy()
    for g, count in enumerate(np.rint(solution.model["changes"]).astype(int)):
        members = np.flatnonzero(group.ravel() == g)
        least_sure = members[np.argsort(margins[members], kind="stable")[:count]]
        labels[least_sure] = 1 - labels[least_sure]
    if mistakes_added(labels, baseline, labelings).max() > 0:  # The rounding lost the guarantee.
        labels = baseline
    added = mistakes_added(labels, baseline, labelings)
    error_change = int(added.min()), int(added.max())
    return replace(solution, changed=np.flatnonzero(labels != baseline), error_change=error_change), labels


def _report(heading: str, solution: Solution, n_separators: int, trade_off: float, scope: str) -> str:
    verdict = "S4VM keeps the supervised SVM's labels, so it makes the same mistakes."
    if len(solution.changed):
        least, most = solution.error_change
        verdict = (
            f"S4VM changes {len(solution.changed):,} of the supervised SVM's labels for the unlabeled rows. Counted "
            f"under each of its {n_separators} separator(s), it makes {-most:,} to {-least:,} fewer mistakes than the "
            "SVM."
        )
    paragraphs = [
        verdict,
        f"Proved for the LP before rounding: {down(solution.lower)} <= best worst case of {trade_off:g} x (rows lost) "
        f"- (rows gained) <= {up(solution.upper)}.",
        "The guarantee rests on an assumption, which is rarely true: one of the separators gives every unlabeled row "
        "its true label.",
        scope,
    ]
    return "\n".join([heading, *map(wrapped, paragraphs)])
