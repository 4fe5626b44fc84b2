"""Anybody's fitted classifier, as its predictions in the plane of two features."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cvxssl.api.linear_model import LinearModel, details_of
from cvxssl.errors import InputError
from cvxssl.tables.codes import LabelCodes
from cvxssl.tables.labels import AUTO, without_markers

#: Points go to a model in blocks, since its steps may give each thousands of features.
_BLOCK = 5000


class Classifier:
    """``names`` are those of the plane's two features, if they have any."""

    def __init__(self, model: Any, names: tuple[str, ...] | None) -> None:
        self._model, self._kind = getattr(model, "best_estimator_", model), type(model).__name__
        is_linear = isinstance(model, LinearModel)
        classes = model.classes if is_linear else getattr(model, "classes_", None)
        if classes is None or not hasattr(model, "predict"):
            raise InputError(f"boundaries draws fitted classifiers, and this {self._kind} lacks classes_ or predict.")
        self.classes = np.asarray(classes).tolist()
        own = details_of(model).columns.raw_names if is_linear else getattr(model, "feature_names_in_", None)
        self.names = None if own is None else tuple(own)
        if (count := len(self.names or ()) or getattr(model, "n_features_in_", 2)) != 2:
            raise InputError(f"The picture needs two features, and this {self._kind} takes {count}.")
        if names and self.names and set(names) != set(self.names):
            raise InputError(f"This {self._kind} takes the columns {list(self.names)}, not {list(names)}.")
        self._order = [names.index(name) for name in self.names] if names and self.names else [0, 1]
        steps = getattr(self._model, "steps", [(None, self._model)])
        self._last, self._has_features = steps[-1][1], len(steps) > 1
        if hasattr(self._last, "levels_"):  # The legend lists ordered levels from the lowest up.
            self.classes = np.asarray(self._last.levels_).tolist()

    def codes(self, y: Any) -> np.ndarray:
        """Each label's place among the classes, or −1 where it is missing or is the marker of the fit."""
        marker = getattr(self._last, "_marker", None)
        entries = without_markers(LabelCodes.of(y), AUTO if marker is None else marker, self.classes)
        if unknown := [label for label in entries.values if label not in self.classes]:
            raise InputError(
                f"y has the label {unknown[0]!r}, which is not among the {self._kind}'s classes {self.classes}. "
                "Mark a row that has no label with NaN or None."
            )
        return entries.among(self.classes)

    def predict(self, points: np.ndarray) -> np.ndarray:
        return self._asked(self._model.predict, points)

    @property
    def supervised(self) -> Callable[[np.ndarray], np.ndarray] | None:
        """The predictions of the baseline that one of our estimators keeps, on the same features."""
        baseline = getattr(getattr(self._last, "solution_", None), "baseline", None)
        if not isinstance(baseline, LinearModel):
            return None
        features = self._model[:-1].transform if self._has_features else lambda X: X
        return lambda points: self._asked(lambda X: baseline.predict(features(X)), points)

    def _asked(self, predict: Callable[[Any], Any], points: np.ndarray) -> np.ndarray:
        blocks: list[Any] = np.array_split(points[:, self._order], len(points) // _BLOCK + 1)
        if self.names:
            import pandas as pd

            blocks = [pd.DataFrame(block, columns=self.names) for block in blocks]
        try:
            return np.concatenate([predict(block) for block in blocks]).reshape(len(points))
        except Exception as cause:  # This runs the user's code.
            raise InputError(
                f"This {self._kind} fails on points in the axes' limits, with {type(cause).__name__}: {cause}"
            ) from cause
