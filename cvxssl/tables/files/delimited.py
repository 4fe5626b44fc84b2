"""The body of a CSV file as people and spreadsheets write it, or an error that names the row and the column.

Arrow does the parsing because it reports a short row. pandas pads one, and it would pass for an unlabeled row.
"""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cvxssl.tables.files.labels import LabelCells
from cvxssl.tables.files.layout import Layout
from cvxssl.tables.files.numbers import NotANumber, Numbers, trimmed
from cvxssl.tables.files.quotes import check_quotes
from cvxssl.tables.files.source import Source
from cvxssl.tables.terms import shown

#: Some rows as text, with the numbers that a spreadsheet gives them.
Batch = tuple[pa.RecordBatch, np.ndarray]
#: The first cell of a column that is neither a number nor missing, and its place.
Stray = tuple[str, str]

MAX_ROW_BYTES = 2**22
_UNCLOSED = "Is a quotation mark never closed?"


@dataclass(frozen=True)
class Body:
    """The rows of a CSV file below its header, as text."""

    source: Source
    layout: Layout

    def numbers(
        self, columns: Sequence[int], skipped: Collection[int] = (), label: int | None = None
    ) -> tuple[np.ndarray, dict[int, Stray], LabelCells | None]:
        """These columns as floats, each together in memory, with NaN for a missing cell; and any label column.

        The columns with a stray cell and the ``skipped`` ones, both counted within ``columns``, hold nothing of use.
        """
        check_quotes(self.source, self.layout)
        numbers = Numbers(self.source, self.layout.separator)
        strays: dict[int, Stray] = {}
        blocks, labels, rows = [], [], []
        for batch, row_numbers in _one_ahead(self._batches()):
            block = np.empty((len(columns), len(batch)))
            for j, k in enumerate(columns):
                place = partial(self._place, row_numbers, k)
                try:
                    is_text = j in strays or j in skipped
                    block[j] = 0 if is_text else numbers.convert(batch[k], place, may_be_missing=True)
                except NotANumber as wrong:
                    block[j], strays[j] = 0, (wrong.text, place(wrong.position))
            blocks.append(block)
            rows.append(row_numbers)
            labels += [] if label is None else [batch[label]]
        if not blocks:
            raise self.source.error("there is no data row below the header.")
        numbers.finish()
        X = np.concatenate(blocks, axis=1).T
        if label is None:
            return X, strays, None
        return X, strays, LabelCells(self.source.name, self.layout.column(label), *_coded(labels), np.concatenate(rows))

    def texts(self, columns: Sequence[int]) -> list[tuple[list[str], np.ndarray]]:
        """For each of these columns, its different cells exactly as they are, and each row's place among them."""
        batches = [[batch[k] for k in columns] for batch, _ in self._batches()] if columns else []
        return [_coded(chunks) for chunks in zip(*batches, strict=True)]

    def row_numbers(self) -> np.ndarray:
        """Those that a spreadsheet gives the data rows."""
        return np.concatenate([rows for _, rows in self._batches()])

    def empty_columns(self, columns: Sequence[int]) -> set[int]:
        """Those of these columns that have no value in any row."""
        empty = set(columns)
        for batch, _ in self._batches() if empty else ():
            empty = {k for k in empty if _is_blank(batch[k]).all()}
            if not empty:
                break
        return empty

    def _batches(self) -> Iterator[Batch]:
        """The rows that are not empty."""
        layout, names = self.layout, [str(k) for k in range(len(self.layout.names))]
        skipped: list[int] = []
        ragged: list[pyarrow.csv.InvalidRow] = []

        def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
            if row.text.replace(layout.separator, "").replace('""', "").strip():
                ragged.append(row)
                return "error"
            skipped.append(row.number - len(skipped) - 1)  # how many rows were kept before it
            return "skip"

        n_rows = 0
        has_quotes = self.source.data.find(b'"', layout.offset) >= 0  # Without any, Arrow saves a pass.
        try:
            for batch in pyarrow.csv.open_csv(
                pa.py_buffer(self.source.data)[layout.offset :],
                pyarrow.csv.ReadOptions(use_threads=False, block_size=MAX_ROW_BYTES, column_names=names),
                pyarrow.csv.ParseOptions(
                    delimiter=layout.separator,
                    newlines_in_values=has_quotes,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_ragged,
                ),
                pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
            ):
                kept = np.arange(n_rows, n_rows + len(batch))
                rows = layout.first_row + kept + np.searchsorted(skipped, kept, side="right")
                n_rows += len(batch)
                filled = _filled_rows(batch)
                if filled.any():
                    yield (batch, rows) if filled.all() else (batch.filter(filled), rows[filled])
        except pa.ArrowInvalid as error:
            if ragged:
                raise self._ragged(ragged[0]) from None
            raise self.source.error(
                f"a row is longer than the limit of {MAX_ROW_BYTES >> 20} MB. {_UNCLOSED}",
                f"after row {layout.first_row + n_rows + len(skipped) - 1}",
            ) from error

    def _ragged(self, row: pyarrow.csv.InvalidRow) -> Exception:
        if len(row.text.splitlines()) > 1:
            advice = _UNCLOSED
        elif row.actual_columns < row.expected_columns:
            advice = "Complete or delete the row; an unlabeled row needs its label cell too, empty or '?'."
        else:
            advice = f"Put a cell that holds {self.layout.separator!r} in quotation marks."
        return self.source.error(
            f"{shown(row.text)} has {row.actual_columns} cell(s), but the table has {row.expected_columns}. {advice}",
            f"row {self.layout.first_row + row.number - 1}",
        )

    def _place(self, rows: np.ndarray, column: int, position: int) -> str:
        return f"row {rows[position]}, {self.layout.column(column)}"


def _coded(chunks: Sequence[pa.Array]) -> tuple[list[str], np.ndarray]:
    coded = pa.chunked_array(chunks).dictionary_encode().combine_chunks()
    return coded.dictionary.to_pylist(), np.from_dlpack(coded.indices)  # to_numpy would import pandas


def _one_ahead(items: Iterator[Batch]) -> Iterator[Batch]:
    """The same items. A second thread makes the next while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def _is_blank(cells: pa.Array) -> np.ndarray:
    return np.from_dlpack(pc.binary_length(trimmed(cells))) == 0


def _filled_rows(batch: pa.RecordBatch) -> np.ndarray:
    blank = np.flatnonzero(_is_blank(batch[0]))
    for k in range(1, batch.num_columns if len(blank) else 0):
        blank = blank[_is_blank(batch[k].take(blank))]
    filled = np.ones(len(batch), dtype=bool)
    filled[blank] = False
    return filled
