"""Anybody's fitted classifier, as its predictions in the plane of two features."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cvxssl.api.linear_model import LinearModel, details_of
from cvxssl.errors import InputError
from cvxssl.tables.codes import LabelCodes
from cvxssl.tables.labels import AUTO, named_marker, without_markers

#: From points (n, 2) to their labels.
Predict = Callable[[np.ndarray], np.ndarray]

#: Points go to a model in blocks, since its steps may give each thousands of features.
_BLOCK = 5000


class PlaneClassifier:
    """A ``LinearModel``, an estimator, a pipeline or a search, on a plane whose features may have ``plane_names``.

    Attributes
    ----------
    names : those of the model's own two features, if it has any
    classes : in the order of the legend, which lists ordered levels from the lowest up
    """

    def __init__(self, model: Any, plane_names: tuple[str, ...] | None) -> None:
        self._kind = type(model).__name__
        self._model = getattr(model, "best_estimator_", model)
        self._last_step = self._model
        if hasattr(self._model, "steps"):
            _, self._last_step = self._model.steps[-1]

        if isinstance(model, LinearModel):
            classes: object = model.classes
            names = details_of(model).columns.raw_names
        else:
            classes = getattr(model, "classes_", None)
            names = getattr(model, "feature_names_in_", None)
        if classes is None or not hasattr(model, "predict"):
            raise InputError(f"boundaries draws fitted classifiers, and this {self._kind} lacks classes_ or predict.")
        self.classes = np.asarray(getattr(self._last_step, "levels_", classes)).tolist()
        self.names = None if names is None else tuple(names)
        n_features = len(self.names or ()) or getattr(model, "n_features_in_", 2)
        if n_features != 2:
            raise InputError(f"The picture needs two features, and this {self._kind} takes {n_features}.")
        self._order = self._column_order(plane_names)

    def codes(self, y: object) -> np.ndarray:
        """Each label's place among the classes, or −1 where it is missing or is a marker, as the estimator names it."""
        marker = named_marker(getattr(self._last_step, "unlabeled", "auto"))
        labels = without_markers(LabelCodes.of(y), AUTO if marker is None else marker, self.classes)
        for label in labels.values:
            if label not in self.classes:
                raise InputError(
                    f"y has the label {label!r}, which is not among the {self._kind}'s classes {self.classes}. "
                    "Mark a row that has no label with NaN or None."
                )
        return labels.among(self.classes)

    @property
    def has_baseline(self) -> bool:
        """Whether it ends in one of our estimators that keeps its supervised fit."""
        solution = getattr(self._last_step, "solution_", None)
        return isinstance(getattr(solution, "baseline", None), LinearModel)

    def predict(self, points: np.ndarray) -> np.ndarray:
        return self._in_blocks(self._model.predict, points)

    def predict_baseline(self, points: np.ndarray) -> np.ndarray:
        """By that supervised fit, on the features that the earlier steps make."""

        def predict(X: object) -> np.ndarray:
            if len(getattr(self._model, "steps", ())) > 1:
                X = self._model[:-1].transform(X)
            return self._last_step.solution_.baseline.predict(X)

        return self._in_blocks(predict, points)

    def _column_order(self, plane_names: tuple[str, ...] | None) -> list[int]:
        """Which of the plane's features each of the model's is."""
        if not plane_names or not self.names:
            return [0, 1]
        if set(plane_names) != set(self.names):
            raise InputError(f"This {self._kind} takes the columns {list(self.names)}, not {list(plane_names)}.")
        return [plane_names.index(name) for name in self.names]

    def _in_blocks(self, predict: Callable[[object], np.ndarray], points: np.ndarray) -> np.ndarray:
        blocks = np.array_split(points[:, self._order], len(points) // _BLOCK + 1)
        tables = [self._with_names(block) for block in blocks]
        try:
            return np.concatenate([predict(table) for table in tables]).reshape(len(points))
        except Exception as cause:  # This runs the user's code.
            raise InputError(
                f"This {self._kind} fails on points in the axes' limits, with {type(cause).__name__}: {cause}"
            ) from cause

    def _with_names(self, points: np.ndarray) -> object:
        if not self.names:
            return points
        import pandas as pd

        return pd.DataFrame(points, columns=self.names)
