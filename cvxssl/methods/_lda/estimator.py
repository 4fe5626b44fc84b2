"""Loog's contrastive pessimistic linear discriminant analysis."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy

from cvxssl.api.linear_model import LinearModel, predicted_positions, with_details
from cvxssl.api.model_file import ModelDetails
from cvxssl.api.problem_data import classes_line
from cvxssl.errors import InputError
from cvxssl.learn.base import LinearClassifier
from cvxssl.methods._lda.engine import LDAEngine
from cvxssl.methods._lda.model import Gaussians, from_vector
from cvxssl.model.labelings import Labelings
from cvxssl.model.responses import class_scores
from cvxssl.solving.formulation import Formulation, Names
from cvxssl.solving.reports import Reporter
from cvxssl.solving.route import Options
from cvxssl.solving.solve import solve
from cvxssl.tables.columns import Columns
from cvxssl.tables.inputs import column_names
from cvxssl.utils.matrices import dense

#: A column depends on others if they leave less than this part of its spread unexplained.
_DEPENDENT = 1e-6
#: The most classes × (features + 1): a Newton step holds a few square matrices of that order.
_MAX_UNKNOWNS = 10_000
#: Beyond these sizes, the squares of features lose their digits.
_SMALLEST, _LARGEST = 1e-100, 1e100
_LEFT_OUT = "Left out of the likelihood, as constant, or determined by other columns to {:g} of their spread: {}."
_ASSUMED = (
    "The loss is minus the log-likelihood of Gaussian classes with one covariance. Nothing is assumed: the bounds hold "
    "whether or not the data are Gaussian."
)


@dataclass(eq=False, repr=False, kw_only=True)
class PessimisticLDA(LinearClassifier):
    """LDA whose log-likelihood on all rows is proved no lower than supervised LDA's, under any labeling.

    The guarantee concerns the likelihood of the given rows, not accuracy. With d features and K classes it needs d + K
    labeled rows. Columns that are constant over all rows, or that others determine, are left out of the likelihood.

    Parameters
    ----------
    classes, unlabeled : as for :class:`cvxssl.PessimisticClassifier`

    Attributes
    ----------
    priors_, means_, covariance_ : of the shapes (K,), (K, d) and (d, d); read-only, as the proof is about these floats
    solution_ : the bounds. Its ``model`` and ``baseline`` have ``priors``, ``means`` and ``covariance``. It has no
        certificate; the same model as a ``Game`` has one.
    """

    classes: Any = None
    unlabeled: Any = "auto"

    @np.errstate(all="ignore")
    def fit(self, X: Any, y: Any) -> Self:
        """Fit on all rows. Where a row has no label, ``y`` holds a missing value or the marker."""
        rows = self._rows(X, y, unlabeled=self.unlabeled, classes=self.classes)
        classes, hidden, names = rows.labels.classes, rows.labels.unlabeled, Columns(column_names(X))
        labels = rows.labels.codes[~hidden]
        if empty := np.delete(classes, labels).tolist():
            raise InputError(f"LDA needs a labeled row of every class, and {empty[0]!r} has none.")
        if (unknowns := len(classes) * (rows.X.shape[1] + 1)) > _MAX_UNKNOWNS:
            raise InputError(
                f"PessimisticLDA takes at most {_MAX_UNKNOWNS:,} classes x (features + 1), and this is {unknowns:,}. "
                "Reduce the features first, as by PCA."
            )
        ordered = dense(rows.X)[np.argsort(hidden, kind="stable")]
        kept = _usable_columns(ordered, labels, names)

        def linear(model: Gaussians) -> LinearModel:
            coef = np.zeros(model.means.shape)
            coef[:, kept], intercept = model._of_columns(kept)._discriminants()
            if len(classes) == 2:
                coef, intercept = coef[1] - coef[0], intercept[1] - intercept[0]
            return with_details(LinearModel(coef, intercept, classes=classes), ModelDetails(names))

        def predictions(model: Gaussians) -> np.ndarray:
            rule = linear(model)
            return predicted_positions(rule, rows.X[hidden])

        heading = f"LDA; {len(labels):,} labeled and {hidden.sum():,} unlabeled rows\n"
        heading += classes_line(classes, labels, rows.labels.guessed_marker, names)
        left_out = ", ".join(map(names.name, np.delete(np.arange(ordered.shape[1]), kept).tolist()))
        note = left_out and _LEFT_OUT.format(_DEPENDENT, left_out)
        n_unlabeled = int(hidden.sum())
        reporter = Reporter(heading, len(ordered), n_unlabeled, notes=[note, _ASSUMED], gives_advice=False)
        engine = LDAEngine(labelings=Labelings.free(n_unlabeled, len(classes)), X=ordered, labels=labels, columns=kept)
        described = _LDANames(classes, ordered.shape[1], reporter, predictions)
        solution = solve(Formulation(engine, described), Options(method="newton"))
        self._keep(rows, linear(model := solution.model))
        self.priors_ = model.priors[self._order]
        self.means_ = model.means[self._order]
        self.covariance_ = model.covariance
        self.priors_.flags.writeable = False
        self.means_.flags.writeable = False
        self.solution_ = solution
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The posterior probabilities (n, K). The guarantee says nothing about their calibration."""
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of ``predict_proba``."""
        scores = self._scores(X)
        return scipy.special.log_softmax(class_scores(self._model, scores), axis=1)[:, self._order]


@dataclass(frozen=True, eq=False)
class _LDANames(Names[Gaussians]):
    labels: np.ndarray
    n_features: int
    wording: Reporter
    predict: Callable[[Gaussians], np.ndarray]

    @property
    def classes(self) -> np.ndarray:
        return self.labels

    def reporter(self) -> Reporter:
        return self.wording

    def model(self, w: np.ndarray) -> Gaussians:
        return from_vector(w, len(self.labels), self.n_features)

    def predictions(self, w: np.ndarray) -> np.ndarray:
        return self.predict(self.model(w))


def _usable_columns(X: np.ndarray, labels: np.ndarray, names: Columns) -> np.ndarray:
    """The columns that span all rows, if the labeled ones, which come first, give them a covariance."""
    ranges = np.ptp(X, axis=0)
    varying = np.flatnonzero(ranges)
    if not len(varying):
        raise InputError("LDA needs a feature that varies, and all are constant.")
    if ranges[varying].min() < _SMALLEST or np.abs(X).max() > _LARGEST:
        raise InputError(f"Features must vary by {_SMALLEST:g} or more, and be at most {_LARGEST:g}. Rescale them.")
    scaled = (X - X[0])[:, varying] / X[:, varying].std(0)
    kept = _spanning(scaled - scaled.mean(0))
    n_labeled, n_classes = len(labels), labels.max() + 1
    # So few rows cannot tell which columns depend on others.
    n_features = len(kept) if len(kept) < len(X) - 1 else len(varying)
    if n_labeled < n_features + n_classes:
        raise InputError(
            f"A covariance of {n_features} features within {n_classes} classes needs at least {n_features + n_classes} "
            f"labeled rows, and there are {n_labeled}. Label more rows, or reduce the features first, as by PCA."
        )
    labeled = scaled[:n_labeled, kept]
    within = labeled - np.array([labeled[labels == k].mean(0) for k in range(n_classes)])[labels]
    if len(narrow := np.delete(varying[kept], _spanning(within))):
        raise InputError(_why_no_covariance(X[:n_labeled], labels, varying[kept], narrow, names))
    return varying[kept]


def _why_no_covariance(X: np.ndarray, labels: np.ndarray, kept: np.ndarray, narrow: np.ndarray, names: Columns) -> str:
    """The ``narrow`` columns of these labeled rows may be flat, or only small beside rows that lie far away."""
    steps = (X - X[np.unique(labels, return_index=True)[1][labels]])[:, kept]  # from the first row of the class
    sizes = np.abs(steps).max(0)
    if len(flat := np.delete(kept, _spanning(steps / np.where(sizes > 0, sizes, 1)))):
        return (
            f"The labeled rows give no covariance: within their classes, the column(s) "
            f"{', '.join(map(names.name, flat.tolist()))} are constant or determined by the others. At least "
            f"{len(flat)} more labeled row(s) are needed, in which that is not so. Or leave those columns out."
        )
    return (
        f"The labeled rows give no usable covariance: within their classes, and given the other columns, the column(s) "
        f"{', '.join(map(names.name, narrow.tolist()))} vary by at most {_DEPENDENT:g} of their spread over all rows. "
        "Look for outliers, such as a code for a missing value. Or leave those columns out."
    )


def _spanning(deviations: np.ndarray) -> np.ndarray:
    """Columns that span the others, where 1 is a column's usual size."""
    triangle, order = scipy.linalg.qr(deviations / np.sqrt(len(deviations)), mode="r", pivoting=True)
    return np.sort(order[: np.count_nonzero(np.abs(triangle.diagonal()) > _DEPENDENT)])
