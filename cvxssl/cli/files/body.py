"""The rows of a CSV file below its header, by the quick reader where that will do, else by the careful one."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cvxssl.cli.files.labels import LabelCells
from cvxssl.cli.files.layout import Layout
from cvxssl.cli.files.plain import NotPlain, read_plain
from cvxssl.cli.files.source import Source

if TYPE_CHECKING:
    from cvxssl.cli.files.delimited import Cells


@dataclass(frozen=True)
class Body:
    source: Source
    layout: Layout

    def read(
        self,
        features: Sequence[int],
        label: int | None,
        *,
        can_ignore: bool,
        meanwhile: Callable[[], object] | None = None,
    ) -> tuple[np.ndarray, LabelCells]:
        """These columns as floats, and the label column. ``can_ignore`` tells whether errors may suggest --ignore."""
        plain = None
        with suppress(NotPlain):
            plain = read_plain(self.source, self.layout, features, label, meanwhile)
        X, labels, rows = plain or self._cells().read(features, label, can_ignore)
        if label is None:
            return X, LabelCells(self.source.name, "", [""], np.zeros(len(X), dtype=int), rows)
        coded = labels.combine_chunks()
        texts, codes = coded.dictionary.to_pylist(), np.from_dlpack(coded.indices)  # to_numpy would import pandas
        return X, LabelCells(self.source.name, self.layout.column(label), texts, codes, rows)

    def empty_columns(self, columns: Sequence[int]) -> set[int]:
        """Those of these columns that have no value in any row."""
        return self._cells().empty_columns(columns) if columns else set()

    def _cells(self) -> "Cells":
        from cvxssl.cli.files.delimited import Cells  # Arrow's functions on text take a while to load.

        return Cells(self.source, self.layout)
