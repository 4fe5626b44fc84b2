"""Filling, encoding and scaling a table's features by a split's training rows, so that held-out rows have no say."""

from dataclasses import dataclass, field

import numpy as np

from cvxssl.tables.columns import Columns
from cvxssl.tables.encoding import Column
from cvxssl.tables.scaling import standardize
from cvxssl.utils.matrices import Matrix


@dataclass(frozen=True, eq=False)
class Features:
    """Features that were filled and encoded over all rows, and perhaps scaled.

    Attributes
    ----------
    gaps : for each feature that had missing cells, a mask of their rows
    indicators : the features that stand for a category
    """

    X: Matrix
    gaps: dict[int, np.ndarray] = field(default_factory=dict)
    indicators: tuple[int, ...] = ()

    @classmethod
    def of(cls, X: Matrix, columns: Columns) -> "Features":
        gaps = {}
        indicators: list[int] = []
        start = 0
        for place, column in enumerate(columns.encoding or ()):
            if column.categories:
                indicators += range(start, start + len(column.categories))
            elif columns.gaps and len(columns.gaps[place]):
                gaps[start] = np.isin(np.arange(X.shape[0]), columns.gaps[place])
            start += len(column.features)
        return cls(X, gaps, tuple(indicators))

    def rows(self, rows: np.ndarray) -> "Features":
        gaps = {feature: mask[rows] for feature, mask in self.gaps.items()}
        return Features(self.X[rows], gaps, self.indicators)

    def split(self, training: np.ndarray, held_out: np.ndarray, scales: bool) -> tuple[Matrix, Matrix]:
        """The features of both sets of rows, with the means, categories and scales of the training rows.

        A category or a column that no training row has is left out, or is 0 if no feature would remain.
        """
        train = self.X[training]
        test = self.X[held_out]
        unseen = [feature for feature in self.indicators if train[:, feature].max() < test[:, feature].max()]
        for feature, mask in self.gaps.items():
            given = train[~mask[training], feature]
            if not len(given):
                unseen.append(feature)
                continue
            fill = Column.of("", given).fill
            train[mask[training], feature] = fill
            test[mask[held_out], feature] = fill
        if len(unseen) == train.shape[1]:
            return np.zeros(train.shape), np.zeros(test.shape)
        if unseen:
            train = np.delete(train, unseen, axis=1)
            test = np.delete(test, unseen, axis=1)
        if not scales:
            return train, test
        train, columns = standardize(train, Columns())
        return train, columns.transform(test)
