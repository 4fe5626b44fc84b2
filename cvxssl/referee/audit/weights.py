"""Somebody's weights as a file states them, and their match with the columns of the data."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

import numpy as np

from cvxssl.api.linear_model import LinearModel
from cvxssl.errors import InputError
from cvxssl.model.penalties import Penalty
from cvxssl.tables.columns import Columns
from cvxssl.tables.files.labels import Label
from cvxssl.tables.messages import listed

INTERCEPTS = ("intercept", "(intercept)", "intercept_", "const", "constant", "_cons", "bias")


class StatedFit(TypedDict, total=False):
    """What else a file of weights may say, under the keys of ``cvxssl fit --json``."""

    classes: list[Label] | None
    surrogate: str | None
    label_column: str | None
    loss: str | None
    alpha: float | None
    l1_ratio: float | None
    #: The headings of a table's scores. They may name the classes, or be anything else.
    scores: list[str]
    #: A model file has these: its penalty, the parts of its problem that it leaves out, and the model itself.
    penalty: Penalty
    unstated: tuple[str, ...]
    model: LinearModel


class _Places(NamedTuple):
    """The table's column for each of the data's features, and that of the intercept if it has one."""

    features: list[int]
    intercept: int | None = None


@dataclass(frozen=True)
class WeightsFile:
    """What a file says, before it is matched with any data.

    Attributes
    ----------
    table : a row for each score. Where ``intercept`` is None, one of its columns may be the intercept.
    names : those of the table's columns
    scaling : the scaling of the features that the weights multiply; None where the file does not say
    """

    file: str
    table: np.ndarray
    intercept: np.ndarray | None = None
    thresholds: np.ndarray | None = None
    names: tuple[str, ...] | None = None
    scaling: Columns | None = None
    stated: StatedFit = field(default_factory=lambda: StatedFit())

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}: {message}")

    def matched(
        self, columns: Columns, shape: tuple[int, int], place: str | None
    ) -> tuple[np.ndarray, np.ndarray, list[int]]:
        """coef of this shape, the intercepts, and the table's column for each feature.

        ``place`` says where the intercept is among unnamed numbers: "first", "last" or "none".
        """
        n_scores, width = shape
        table = self.table
        if self.names is None and len(table) != n_scores and table.shape[1] == n_scores:
            table = table.T
        if len(table) != n_scores:
            size = " × ".join(map(str, table.shape))
            raise self.error(f"its table is {size}, but the problem has {n_scores} score(s) and {width} feature(s).")
        if self.names is None:
            places = self._by_position(table.shape[1], width, place)
        else:
            places = self._by_name(self.names, columns)
        intercept = self.intercept if places.intercept is None else table[:, places.intercept]
        return table[:, places.features], self._intercepts(intercept, n_scores, place), places.features

    def _intercepts(self, found: np.ndarray | None, n_scores: int, place: str | None) -> np.ndarray:
        if found is None:
            if self.thresholds is None and place != "none":
                raise self.error("it names no intercept. Add one, or pass --intercept none if the model has none.")
            return np.zeros(n_scores)
        if place == "none" and found.any():
            raise self.error("it has an intercept, so leave out --intercept none.")
        is_one_zero = found.size == 1 and not found.any()
        if found.size != n_scores and not is_one_zero:
            raise self.error(f"it has {found.size} intercept(s) for {n_scores} score(s).")
        return np.broadcast_to(found.ravel(), n_scores)

    def _by_position(self, found: int, width: int, place: str | None) -> _Places:
        may_list_intercept = self.intercept is None and place != "none"
        if may_list_intercept and found == width + 1:
            if place is None:
                raise self.error(
                    f"it has {found} weights for {width} features, and no names. "
                    "Say where the intercept is, with --intercept first or --intercept last."
                )
            if place == "first":
                return _Places(list(range(1, found)), intercept=0)
            return _Places(list(range(width)), intercept=width)
        must_list_intercept = may_list_intercept and place is not None
        if found != width or must_list_intercept:
            wanted = f"{width} and an intercept" if may_list_intercept else f"{width}"
            raise self.error(f"it has {found} weight(s) for each score, but the data needs {wanted}.")
        return _Places(list(range(width)))

    def _by_name(self, names: tuple[str, ...], columns: Columns) -> _Places:
        features = columns.names
        if features is None:
            raise self.error("its weights have names, but the data's columns have none.")
        if len(set(names)) < len(names):
            raise self.error("a name occurs twice.")
        places = _places_of(features, names)
        missing = [feature for feature in features if feature not in places]
        if missing:
            raise self._missing_error(missing, columns)
        order = [places[feature] for feature in features]
        if len(set(order)) < len(order):
            raise self.error("one name fits two of the data's columns. Write the names as the data has them.")

        others = sorted(set(range(len(names))) - set(order))
        intercepts = [k for k in others if names[k].casefold() in INTERCEPTS]
        intercept = None
        if intercepts and self.intercept is None:
            intercept = intercepts[0]
        unknown = [names[k] for k in others if k != intercept]
        if unknown:
            raise self.error(f"it has weights for {listed(unknown)}, which are not among the data's features.")
        return _Places(order, intercept)

    def _missing_error(self, missing: list[str], columns: Columns) -> InputError:
        """It names a column of categories as the data file does, unless only some of its categories are missing."""
        column_of: dict[str, str] = {}
        for column in columns.encoding or ():
            absent = [feature for feature in column.features if feature in missing]
            if 0 < len(absent) < len(column.features):
                return self.error(f"it has no weight for {listed(absent)}. Give 0 to a category that was dropped.")
            column_of |= dict.fromkeys(column.features, column.name)
        names = list(dict.fromkeys(column_of.get(feature, feature) for feature in missing))
        return self.error(f"it has no weight for the column(s) {listed(names)}. Leave them out with --ignore.")


def _places_of(features: tuple[str, ...], names: tuple[str, ...]) -> dict[str, int]:
    """Where each feature stands among the names. Its name may differ in letter case, if that leaves no doubt."""
    wanted = set(features)
    places = {}
    unmatched: dict[str, list[int]] = {}
    for k, name in enumerate(names):
        if name in wanted:
            places[name] = k
        else:
            unmatched.setdefault(name.casefold(), []).append(k)
    for feature in wanted - places.keys():
        candidates = unmatched.get(feature.casefold(), [])
        if len(candidates) == 1:
            places[feature] = candidates[0]
    return places
