"""Somebody's weights as a file states them, and their match with the columns of the data."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.tables.columns import Columns
from cvxssl.tables.messages import listed

INTERCEPTS = ("intercept", "(intercept)", "intercept_", "const", "constant", "_cons", "bias")


@dataclass(frozen=True)
class Weights:
    """What a file says, before it is matched with any data.

    Attributes
    ----------
    table : a row for each score. Where ``intercept`` is None, one of its columns may be the intercept.
    scaling : the scaling of the features that the weights multiply; None where the file does not say
    stated : other things that the file says, under the keys of ``cvxssl fit --json``. A model file adds its
        "penalty", what it leaves "unstated", and the "model" itself.
    """

    file: str
    table: np.ndarray
    intercept: np.ndarray | None = None
    thresholds: np.ndarray | None = None
    names: tuple[str, ...] | None = None
    scaling: Columns | None = None
    stated: dict[str, Any] = field(default_factory=dict)

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}: {message}")

    def matched(
        self, columns: Columns, shape: tuple[int, int], place: str | None
    ) -> tuple[np.ndarray, np.ndarray, list[int]]:
        """coef of this shape, the intercepts, and the table's column for each feature.

        ``place`` says where the intercept is among unnamed numbers: "first", "last" or "none".
        """
        table, intercept, (n_scores, width) = self.table, self.intercept, shape
        if self.names is None and len(table) != n_scores and table.shape[1] == n_scores:
            table = table.T
        if len(table) != n_scores:
            size = " × ".join(map(str, table.shape))
            raise self.error(f"its table is {size}, but the problem has {n_scores} score(s) and {width} feature(s).")
        if self.names is not None:
            order, at = self._by_name(columns)
        else:
            order, at = self._by_position(table.shape[1], width, place)
        if at is not None:
            intercept = table[:, at]
        elif intercept is None and self.thresholds is None and place != "none":
            raise self.error("it names no intercept. Add one, or pass --intercept none if the model has none.")
        elif intercept is None:
            intercept = np.zeros(n_scores)
        if place == "none" and intercept.any():
            raise self.error("it has an intercept, so leave out --intercept none.")
        if intercept.size not in (1, n_scores) or (intercept.size < n_scores and intercept.any()):
            raise self.error(f"it has {intercept.size} intercept(s) for {n_scores} score(s).")
        return table[:, order], np.broadcast_to(intercept.ravel(), n_scores), order

    def _by_name(self, columns: Columns) -> tuple[list[int], int | None]:
        assert self.names is not None
        if (names := columns.names) is None:
            raise self.error("its weights have names, but the data's columns have none.")
        places = {name: k for k, name in enumerate(self.names)}
        if len(places) < len(self.names):
            raise self.error("a name occurs twice.")
        # A name that is not there as it stands may differ in letter case, if that leaves no doubt.
        loose = [None if name in names else name.casefold() for name in self.names]
        places |= {
            name: loose.index(key) for name in names if name not in places and loose.count(key := name.casefold()) == 1
        }
        if missing := [name for name in names if name not in places]:
            for column in columns.encoding or ():
                absent = [name for name in column.features if name not in places]
                if 0 < len(absent) < len(column.features):
                    raise self.error(f"it has no weight for {listed(absent)}. Give 0 to a category that was dropped.")
            raw = {name: column.name for column in columns.encoding or () for name in column.features}
            missing = list(dict.fromkeys(raw.get(name, name) for name in missing))
            raise self.error(f"it has no weight for the column(s) {listed(missing)}. Leave them out with --ignore.")
        order = [places[name] for name in names]
        if len(set(order)) < len(order):
            raise self.error("one name fits two of the data's columns. Write the names as the data has them.")
        extra = sorted(set(range(len(self.names))) - set(order))
        at = next((k for k in extra if loose[k] in INTERCEPTS and self.intercept is None), None)
        if unknown := [self.names[k] for k in extra if k != at]:
            raise self.error(f"it has weights for {listed(unknown)}, which are not among the data's features.")
        return order, at

    def _by_position(self, found: int, width: int, place: str | None) -> tuple[list[int], int | None]:
        if self.intercept is None and found == width + 1 and place != "none":
            if place is None:
                raise self.error(
                    f"it has {found} weights for {width} features, and no names. "
                    "Say where the intercept is, with --intercept first or --intercept last."
                )
            return (list(range(1, found)), 0) if place == "first" else (list(range(width)), width)
        if found != width or (self.intercept is None and place in ("first", "last")):
            wanted = " and an intercept" * (self.intercept is None and place != "none")
            raise self.error(f"it has {found} weight(s) for each score, but the data needs {width}{wanted}.")
        return list(range(width)), None
