"""What ``safe_version`` needs of a ``Problem``: the proposal as a labeling, and the weights as variables."""

from typing import Any

import numpy as np

from cvxssl.api.problem_data import ProblemData
from cvxssl.errors import InputError
from cvxssl.solving.safe_version import Unknowns
from cvxssl.tables.codes import LabelCodes, as_column
from cvxssl.tables.messages import listed, shown
from cvxssl.utils.arguments import as_responsibilities


def proposed_labeling(proposal: Any, data: ProblemData) -> np.ndarray:
    """q (U, K), from a classifier's probabilities if it has any and else its predictions, or from an array."""
    classes = data.classes.tolist()
    n_rows = data.game.n_unlabeled
    names = classes
    if hasattr(proposal, "predict"):
        proposal, names = _predicted(proposal, data)
    elif set(getattr(proposal, "columns", ())) == set(classes):
        names = list(proposal.columns)
    values = as_column(proposal)
    if values.shape == (n_rows,):
        return _of_labels(values, classes)
    if values.shape != (n_rows, len(names)):
        raise InputError(
            f"The proposal must be a fitted classifier, labels of the shape ({n_rows},) or probabilities of the shape "
            f"({n_rows}, {len(names)}), but it has the shape {values.shape}."
        )
    q = as_responsibilities(values, (n_rows, len(names))) @ _of_labels(names, classes)
    return q / q.sum(1, keepdims=True)


def _predicted(classifier: Any, data: ProblemData) -> tuple[Any, list[object]]:
    """Its answer for the unlabeled rows, and its classes."""
    classes = list(getattr(classifier, "classes_", getattr(classifier, "classes", data.classes)))
    if not data.game.n_unlabeled:
        return [], classes
    has_names = hasattr(classifier, "feature_names_in_") or not hasattr(classifier, "fit")
    rows = data.tables()["X_unlabeled"] if has_names else data.game.unlabeled.X
    predict = getattr(classifier, "predict_proba", classifier.predict)
    try:
        return predict(rows), classes
    except (ValueError, TypeError) as error:
        raise InputError(
            "The proposal cannot predict the unlabeled rows. Fit it on the problem's features, or pass its labels. "
            f"It says: {error}"
        ) from error


def _of_labels(labels: object, classes: list[object]) -> np.ndarray:
    column = LabelCodes.of(labels, "The proposal")
    if (column.codes < 0).any():
        raise InputError(f"The proposal has no label for row {np.argmax(column.codes < 0)}.")
    for label in column.values:
        if label not in classes:
            raise InputError(
                f"The proposal has the label {shown(label)}, which is not among the classes {listed(classes)}. "
                "Probabilities need a column for each class."
            )
    return np.eye(len(classes))[column.among(classes)]


def unknowns_of(data: ProblemData) -> Unknowns:
    from cvxssl.programs.costs import WeightExpressions, column_scales

    layout = data.game.layout
    weights = WeightExpressions.variables(layout, column_scales(data.game))
    return Unknowns(weights.by_name, weights.solved, layout.constraints.met_near)
