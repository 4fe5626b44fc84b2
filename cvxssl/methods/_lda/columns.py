"""The columns on which LDA has a likelihood: those for which the labeled rows give a covariance."""

import numpy as np
import scipy

from cvxssl.errors import InputError
from cvxssl.tables.columns import Columns

#: A column depends on others if they leave less than this part of its spread unexplained.
_DEPENDENT = 1e-6
#: Beyond these sizes, the squares of features lose their digits.
_SMALLEST = 1e-100
_LARGEST = 1e100


def usable_columns(X: np.ndarray, labels: np.ndarray, names: Columns) -> np.ndarray:
    """The columns that span all rows, if the labeled ones, which come first, give them a covariance."""
    ranges = np.ptp(X, axis=0)
    varying = np.flatnonzero(ranges)
    if not len(varying):
        raise InputError("LDA needs a feature that varies, and all are constant.")
    if ranges[varying].min() < _SMALLEST or np.abs(X).max() > _LARGEST:
        raise InputError(f"Features must vary by {_SMALLEST:g} or more, and be at most {_LARGEST:g}. Rescale them.")
    scaled = (X - X[0])[:, varying] / X[:, varying].std(0)
    spanning = _spanning(scaled - scaled.mean(0))
    kept = varying[spanning]

    n_labeled = len(labels)
    n_classes = labels.max() + 1
    n_features = len(kept)
    if n_features >= len(X) - 1:  # So few rows cannot tell which columns depend on others.
        n_features = len(varying)
    if n_labeled < n_features + n_classes:
        raise InputError(
            f"A covariance of {n_features} features within {n_classes} classes needs at least {n_features + n_classes} "
            f"labeled rows, and there are {n_labeled}. Label more rows, or reduce the features first, as by PCA."
        )

    labeled = scaled[:n_labeled, spanning]
    class_means = np.array([labeled[labels == k].mean(0) for k in range(n_classes)])
    narrow = np.delete(kept, _spanning(labeled - class_means[labels]))
    if len(narrow):
        raise InputError(_why_no_covariance(X[:n_labeled], labels, kept, narrow, names))
    return kept


def left_out_notes(kept: np.ndarray, n_columns: int, names: Columns) -> list[str]:
    """What a report says of the other columns."""
    left_out = np.delete(np.arange(n_columns), kept)
    if not len(left_out):
        return []
    return [
        f"Left out of the likelihood, as constant, or determined by other columns to {_DEPENDENT:g} of their spread: "
        f"{_listed(left_out, names)}."
    ]


def _why_no_covariance(X: np.ndarray, labels: np.ndarray, kept: np.ndarray, narrow: np.ndarray, names: Columns) -> str:
    """The ``narrow`` columns of these labeled rows may be flat, or only small beside rows that lie far away."""
    _, first_of_class = np.unique(labels, return_index=True)
    steps = (X - X[first_of_class[labels]])[:, kept]
    sizes = np.abs(steps).max(0)
    flat = np.delete(kept, _spanning(steps / np.where(sizes > 0, sizes, 1)))
    if len(flat):
        return (
            "The labeled rows give no covariance: within their classes, the column(s) "
            f"{_listed(flat, names)} are constant or determined by the others. At least "
            f"{len(flat)} more labeled row(s) are needed, in which that is not so. Or leave those columns out."
        )
    return (
        "The labeled rows give no usable covariance: within their classes, and given the other columns, the column(s) "
        f"{_listed(narrow, names)} vary by at most {_DEPENDENT:g} of their spread over all rows. "
        "Look for outliers, such as a code for a missing value. Or leave those columns out."
    )


def _spanning(deviations: np.ndarray) -> np.ndarray:
    """Columns that span the others, where 1 is a column's usual size."""
    triangle, order = scipy.linalg.qr(deviations / np.sqrt(len(deviations)), mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > _DEPENDENT)
    return np.sort(order[:rank])


def _listed(columns: np.ndarray, names: Columns) -> str:
    return ", ".join(map(names.name, columns.tolist()))
