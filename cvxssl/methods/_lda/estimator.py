"""Loog's contrastive pessimistic linear discriminant analysis."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from cvxssl.api.linear_model import LinearModel, predicted_positions, with_details
from cvxssl.api.model_file import ModelDetails
from cvxssl.api.problem_data import classes_line
from cvxssl.errors import InputError
from cvxssl.learn.base import LinearClassifier
from cvxssl.methods._lda.columns import left_out_notes, usable_columns
from cvxssl.methods._lda.engine import LDAEngine
from cvxssl.methods._lda.model import Gaussians, discriminants, from_vector, of_columns
from cvxssl.methods._time_limit import started
from cvxssl.model.labelings import Labelings
from cvxssl.model.responses import class_scores
from cvxssl.solving.formulation import Formulation, Names
from cvxssl.solving.reports import Reporter
from cvxssl.solving.solve import safe_fit, solution_of
from cvxssl.tables.columns import Columns
from cvxssl.tables.inputs import column_names
from cvxssl.utils.matrices import Matrix, dense

#: The most classes × (features + 1): a Newton step holds a few square matrices of that order.
_MAX_UNKNOWNS = 10_000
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
    time_limit : seconds for the whole ``fit``. The model is then the best that was proved safe, or supervised LDA.
    classes, unlabeled : as for :class:`cvxssl.PessimisticClassifier`

    Attributes
    ----------
    priors_, means_, covariance_ : of the shapes (K,), (K, d) and (d, d); read-only, as the proof is about these floats
    solution_ : the bounds. Its ``model`` and ``baseline`` have ``priors``, ``means`` and ``covariance``. It has no
        certificate; the same model as a ``Game`` has one.

    Examples
    --------
    >>> X = [[-2.0], [-1.0], [1.0], [2.0], [-4.0], [-3.0], [3.0], [5.0]]
    >>> y = ["a", "a", "b", "b", None, None, None, None]
    >>> fit = cvxssl.methods.PessimisticLDA().fit(X, y)
    >>> fit.transduction_[4:].tolist()
    ['a', 'a', 'b', 'b']
    >>> fit.solution_.improved
    True
    """

    time_limit: float | None = None
    classes: Iterable[object] | None = None
    unlabeled: object = "auto"

    @np.errstate(all="ignore")
    def fit(self, X: object, y: object) -> Self:
        """Fit on all rows. Where a row has no label, ``y`` holds a missing value or the marker."""
        route = started(self.time_limit)
        rows = self._rows(X, y, unlabeled=self.unlabeled, classes=self.classes)
        classes = rows.labels.classes
        is_unlabeled = rows.labels.unlabeled
        labels = rows.labels.codes[~is_unlabeled]
        n_rows, n_features = rows.X.shape
        n_unlabeled = n_rows - len(labels)
        _require_every_class(classes, labels)
        _require_few_unknowns(len(classes), n_features)
        columns = Columns(column_names(X))
        labeled_first = dense(rows.X)[np.argsort(is_unlabeled, kind="stable")]
        with route.finishing_supervised_fit():
            kept = usable_columns(labeled_first, labels, columns)

        heading = f"LDA; {len(labels):,} labeled and {n_unlabeled:,} unlabeled rows\n"
        heading += classes_line(classes, labels, rows.labels.guessed_marker, columns)
        notes = [*left_out_notes(kept, n_features, columns), _ASSUMED]
        reporter = Reporter(heading, n_rows, n_unlabeled, notes=notes, gives_advice=False)
        names = _LDANames(classes, columns, kept, rows.X[is_unlabeled], reporter)
        labelings = Labelings.free(n_unlabeled, len(classes))
        engine = LDAEngine(labelings=labelings, X=labeled_first, labels=labels, columns=kept)
        solution = solution_of(Formulation(engine, names), safe_fit(engine, route), route)

        model = solution.model
        self._keep(rows, names.linear_model(model))
        self.priors_ = model.priors[self._order]
        self.means_ = model.means[self._order]
        self.covariance_ = model.covariance
        self.priors_.flags.writeable = False
        self.means_.flags.writeable = False
        self.solution_ = solution
        return self

    def predict_proba(self, X: object) -> np.ndarray:
        """The posterior probabilities (n, K). The guarantee says nothing about their calibration."""
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: object) -> np.ndarray:
        """The logarithm of ``predict_proba``."""
        scores = self._scores(X)
        return scipy.special.log_softmax(class_scores(self._model, scores), axis=1)[:, self._order]


@dataclass(frozen=True, eq=False)
class _LDANames(Names[Gaussians]):
    """The user's classes and columns, of which the likelihood has those that are ``kept``."""

    labels: np.ndarray
    columns: Columns
    kept: np.ndarray
    X_unlabeled: Matrix
    wording: Reporter

    @property
    def classes(self) -> np.ndarray:
        return self.labels

    def reporter(self) -> Reporter:
        return self.wording

    def model(self, w: np.ndarray) -> Gaussians:
        return from_vector(w, len(self.labels), self.X_unlabeled.shape[1])

    def predictions(self, w: np.ndarray) -> np.ndarray:
        rule = self.linear_model(self.model(w))
        return predicted_positions(rule, self.X_unlabeled)

    def linear_model(self, model: Gaussians) -> LinearModel:
        """The scores whose largest is the most probable class. A column that was left out has the weight 0."""
        kept_coef, intercept = discriminants(of_columns(model, self.kept))
        coef = np.zeros(model.means.shape)
        coef[:, self.kept] = kept_coef
        if len(self.labels) == 2:
            coef = coef[1] - coef[0]
            intercept = intercept[1] - intercept[0]
        return with_details(LinearModel(coef, intercept, classes=self.labels), ModelDetails(self.columns))


def _require_every_class(classes: np.ndarray, labels: np.ndarray) -> None:
    without_row = np.delete(classes, labels).tolist()
    if without_row:
        raise InputError(f"LDA needs a labeled row of every class, and {without_row[0]!r} has none.")


def _require_few_unknowns(n_classes: int, n_features: int) -> None:
    unknowns = n_classes * (n_features + 1)
    if unknowns > _MAX_UNKNOWNS:
        raise InputError(
            f"PessimisticLDA takes at most {_MAX_UNKNOWNS:,} classes x (features + 1), and this is {unknowns:,}. "
            "Reduce the features first, as by PCA."
        )
