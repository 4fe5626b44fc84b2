"""A linear model, and the file that holds one."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.objective import Objective
from cvxssl.model.responses import Link, probability_link
from cvxssl.model.surrogates import default_surrogate, get_surrogate
from cvxssl.tables.codes import as_pandas, label_array
from cvxssl.tables.columns import Columns
from cvxssl.tables.encoding import encode
from cvxssl.tables.frames import cells_of
from cvxssl.tables.inputs import as_matrix, column_names
from cvxssl.utils.arguments import as_floats, as_number
from cvxssl.utils.matrices import Matrix
from cvxssl.utils.storage import PathLike, atomic_text

_FORMAT = "cvxssl-model"
#: Version 2 adds the encoding, and version 3 the loss, the penalty and the flags for reading.
_VERSIONS = (1, 2, 3)
_TEXT_FLAGS = ("separator", "decimal", "encoding", "sheet", "format", "unlabeled")
_FLAG_TYPES = dict.fromkeys(_TEXT_FLAGS, str) | {"header_row": int}


@dataclass(frozen=True, eq=False, init=False)
class LinearModel:
    """scores = X @ coef.T + intercept.

    Parameters
    ----------
    coef : array of the shape (d,) for one score, else (n_scores, d)
    intercept : float, or array of the shape (n_scores,)
    thresholds : array of the shape (n_classes − 1,), for ordered levels
    classes : the labels that ``predict`` returns. Default: −1 and 1 for two classes, else 0, 1, 2, ...
    surrogate : the name of the surrogate whose rule ``predict`` follows. Default: the one that the shapes suggest.
    """

    coef: np.ndarray
    intercept: Any
    thresholds: np.ndarray | None
    classes: np.ndarray
    surrogate: str
    _columns: Columns = field(repr=False)
    _has_classes: bool = field(repr=False)
    _log_odds: float | None = field(repr=False)
    _objective: Objective = field(repr=False)

    def __init__(
        self,
        coef: Any,
        intercept: Any = 0.0,
        *,
        thresholds: Any = None,
        classes: Any = None,
        surrogate: str | None = None,
        _columns: Columns | None = None,
        _log_odds: float | None = None,
        _objective: Objective | None = None,
    ) -> None:
        coef, intercept = as_floats(coef, "coef"), as_floats(intercept, "intercept")
        if coef.ndim not in (1, 2) or not coef.size:
            raise InputError(f"coef must have the shape (features,) or (scores, features), not {coef.shape}.")
        n_scores = len(np.atleast_2d(coef))
        if intercept.shape not in ((), (n_scores,)):
            raise InputError(f"intercept has the shape {intercept.shape}, but coef gives {n_scores} score(s).")
        if thresholds is not None:
            thresholds = as_floats(thresholds, "thresholds")
            if thresholds.ndim != 1 or not thresholds.size:
                raise InputError(f"thresholds must be a list of numbers, not of the shape {thresholds.shape}.")
        object.__setattr__(self, "_has_classes", classes is not None)
        if classes is None:
            n_classes = max(n_scores, 2) if thresholds is None else len(thresholds) + 1
            classes = [-1, 1] if n_classes == 2 else range(n_classes)
        classes = label_array(classes)
        rule = get_surrogate(surrogate or default_surrogate(n_scores, thresholds is not None))
        rule.check_shape(len(classes), n_scores, 0 if thresholds is None else len(thresholds))
        parts = {
            "coef": coef.ravel() if n_scores == 1 else coef,
            "intercept": intercept.item() if n_scores == 1 else np.broadcast_to(intercept, (n_scores,)).copy(),
            "thresholds": thresholds,
            "classes": classes,
            "surrogate": rule.name,
            "_columns": _columns or Columns(),
            "_log_odds": _log_odds,
            "_objective": _objective or Objective(),
        }
        for name, value in parts.items():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False  # a bound is proved for these very floats
            object.__setattr__(self, name, value)

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores of these rows: (n,) for one score, else (n, n_scores).

        A model that was fitted on the command line takes raw rows, with their categories and missing cells, and
        encodes and standardises them as the fit did. A data frame's columns are matched by name, where the model has
        names.
        """
        X = as_pandas(X)
        names = self._columns.raw_names
        given = column_names(X)
        if names and given and names != given:
            if missing := [name for name in names if name not in given]:
                raise InputError(f"X lacks the model's column(s) {', '.join(map(repr, missing))}.")
            X = X[list(names)]
        return self._encoded_scores(self._encoded(X))

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row. A tie goes to the earlier class."""
        return self.classes[self._positions(self.decision_function(X))]

    @property
    def predict_proba(self) -> Callable[[Any], np.ndarray]:
        """``predict_proba(X)`` gives the probabilities (n, K) that the scores stand for, in the order of ``classes``.

        It exists only where the loss gives probabilities. The guarantee says nothing about their calibration.
        """
        if (link := self._link) is None:
            raise AttributeError(
                "This model gives no probabilities. Use decision_function, or fit it with loss='logistic' and the "
                "default surrogate."
            )
        return lambda X: link(self, self.decision_function(X))

    @property
    def _link(self) -> Link | None:
        return probability_link(get_surrogate(self.surrogate), self._log_odds, len(self.classes))

    def _encoded(self, X: Any) -> Matrix:
        encoding = self._columns.encoding
        if not self._columns.is_encoded:
            try:
                return as_matrix(X, "X", copy=False)
            except InputError:
                if encoding is None:
                    raise
        assert encoding is not None
        return encode(encoding, cells_of(X, encoding))

    def _encoded_scores(self, X: Matrix) -> np.ndarray:
        """The scores of rows that are encoded, but not yet scaled."""
        if X.shape[1] != self.coef.shape[-1]:
            raise InputError(f"X has {X.shape[1]} features, but the model has {self.coef.shape[-1]}.")
        # The order in memory decides the order of the sums, and so their rounding.
        return self._scores(self._columns.transform(np.ascontiguousarray(X) if isinstance(X, np.ndarray) else X))

    def _scores(self, features: Any) -> np.ndarray:
        return features @ self.coef.T + self.intercept

    def _positions(self, scores: np.ndarray) -> np.ndarray:
        return get_surrogate(self.surrogate).predict(scores, self.thresholds, len(self.classes))

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, with every float exact."""
        columns = self._columns
        if not all(isinstance(label, str | int | float) for label in self.classes.tolist()):
            raise InputError("A model file holds only classes that are text, numbers or booleans.")
        means = None
        if columns.encoding and not columns.is_encoded and columns.center is None:
            means = [column.fill for column in columns.encoding]
        document = {
            "format": _FORMAT,
            "version": _VERSIONS[-1],
            **self._objective.as_json(),
            "surrogate": self.surrogate,
            "classes": self.classes if self._has_classes else None,
            "coef": self.coef,
            "intercept": self.intercept,
            "thresholds": self.thresholds,
            "columns": columns.names,
            "center": columns.center,
            "scale": columns.scale,
            "source": columns.source,
            "encoding": columns.encoding_as_json(),
            "means": means,
            "log_odds": self._log_odds,
        }
        with atomic_text(path) as stream:
            json.dump(document, stream, indent=1, ensure_ascii=False, default=np.ndarray.tolist)
            stream.write("\n")


def load_model(path: PathLike) -> LinearModel:
    """Read a model that :meth:`LinearModel.save` wrote."""
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a model file: it is not valid JSON ({error}).") from error
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise InputError(f"{path} is not a model file: its format is not {_FORMAT!r}.")
    if document.get("version") not in _VERSIONS:
        version = document.get("version")
        raise InputError(f"{path} has format version {version!r}, not 1, 2 or 3. It may need a newer cvxssl.")
    try:
        return _from_document(document)
    except KeyError as error:
        raise InputError(f"{path} is a damaged model file: it lacks {error}.") from error
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"{path} is a damaged model file: {error}") from error


def _from_document(document: dict[str, Any]) -> LinearModel:
    coef, names = as_floats(document["coef"], "coef"), document["columns"]
    center, scale = (None if document[key] is None else as_floats(document[key], key) for key in ("center", "scale"))
    if any(part is not None and np.shape(part) != coef.shape[-1:] for part in (names, center, scale)):
        raise ValueError("columns, center and scale must have one entry for each feature.")
    if scale is not None and (scale <= 0).any():
        raise ValueError("every scale must be positive.")
    if not isinstance(document["classes"], list | None):
        raise ValueError("classes must be a list.")
    means = center if document.get("means") is None else as_floats(document["means"], "means")
    if means is not None and means.shape != coef.shape[-1:]:
        raise ValueError("means must have one entry for each feature.")
    log_odds = None if document.get("log_odds") is None else as_number(document["log_odds"], "log_odds")
    if log_odds is not None and log_odds <= 0:
        raise ValueError("log_odds must be positive.")
    columns = Columns(None if names is None else tuple(names), center, scale, dict(document["source"]))
    flags = columns.source.get("flags", {})
    if not isinstance(flags, dict) or any(type(value) is not _FLAG_TYPES.get(flag) for flag, value in flags.items()):
        raise ValueError("source has flags that are not those for reading a file.")
    version = document["version"]
    encoding = None
    if version == 2 or (version == 3 and document["encoding"] is not None):
        encoding = list(document["encoding"])
    objective = Objective.from_json(document) if version == 3 else Objective(unstated=("loss", "penalty"))
    return LinearModel(
        coef,
        document["intercept"],
        thresholds=document["thresholds"],
        classes=document["classes"],
        surrogate=document["surrogate"],
        _columns=columns.with_encoding(encoding, means),
        _log_odds=log_odds,
        _objective=objective,
    )
