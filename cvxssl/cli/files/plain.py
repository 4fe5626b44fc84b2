"""The body of a CSV file as programs write it, read on all cores: a row on each line, a number in each feature cell.

Whatever else a file holds is left to :mod:`cvxssl.cli.files.delimited`, which is slower and names the cause.
"""

import codecs
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cvxssl.cli.files.layout import Layout
from cvxssl.cli.files.quotes import check_quotes
from cvxssl.cli.files.source import Source
from cvxssl.matrices import blocks

#: A thread takes a piece at a time, and parses it in blocks that stay in its core's cache. Arrow's own threads hand
#: each block from core to core, which takes half as long again.
_PIECE_BYTES, _BLOCK_BYTES = 2**22, 2**19
_CODED = pa.dictionary(pa.int32(), pa.string())


class NotPlain(Exception):
    """Some row or cell needs a closer look."""


def read_plain(
    source: Source, layout: Layout, features: Sequence[int], label: int | None, meanwhile: Callable[[], object] | None
) -> tuple[np.ndarray, pa.ChunkedArray, range]:
    """The features, the label column as codes of its texts, and the rows' numbers."""
    data, cuts = source.data, _cuts(source, layout.offset)
    if len(cuts) < 2 or layout.separator == ";":  # Between semicolons, the point in 1.234 may separate thousands.
        raise NotPlain
    types = [pa.string()] * len(layout.names)
    for k in features:
        types[k] = pa.float64()
    if label is not None:
        types[label] = _CODED

    def count_lines(start: int, end: int) -> int:
        piece = np.frombuffer(data, np.uint8)[start : end - 1]
        return 1 + sum(int(np.count_nonzero(piece[part] == ord("\n"))) for part in blocks(len(piece), 2**19))

    def read(start: int, end: int, rows: np.ndarray) -> list[pa.Array]:
        if data[start : start + 3] == codecs.BOM_UTF8:  # Arrow would drop it.
            raise NotPlain
        table = _parsed(pa.py_buffer(data)[start:end], layout.separator, types, data.find(b'"', start, end) >= 0)
        # A quoted cell with a line break makes a row too few, unless the piece ends within it.
        if len(table) != len(rows) or len(f"{table[-1][-1].as_py()}.".splitlines()) > 1:
            raise NotPlain
        rows[:] = table.select(features).combine_chunks().to_batches()[0].to_tensor(row_major=False).to_numpy()
        if not np.isfinite(rows).all():
            raise NotPlain
        return [] if label is None else [table[label].combine_chunks()]

    pool = ThreadPoolExecutor(pa.cpu_count())
    try:
        ends = np.cumsum(list(pool.map(count_lines, cuts, cuts[1:])))
        X = np.empty((ends[-1], len(features)), order="F")
        coming = pool.map(read, cuts, cuts[1:], np.split(X, ends[:-1]))
        if meanwhile is not None:
            meanwhile()
        labels = pa.chunked_array([part for parts in coming for part in parts], _CODED)
    finally:
        pool.shutdown(cancel_futures=True)
    check_quotes(source, layout, max(data.rfind(b"\n", 0, cuts[-1]) + 1, layout.offset))
    pa.default_memory_pool().release_unused()
    return X, labels, range(layout.first_row, layout.first_row + len(X))


def _cuts(source: Source, start: int) -> list[int]:
    """Where pieces of whole lines begin and end. Empty lines at the end of the file are left out."""
    data, cuts = source.data, [start]
    end = len(data) - len(data[-1000:]) + len(data[-1000:].rstrip(b"\r\n"))
    while cuts[-1] < end:
        cuts.append(data.find(b"\n", cuts[-1] + _PIECE_BYTES, end) + 1 or end)
    return cuts


def _parsed(piece: pa.Buffer, separator: str, types: list[pa.DataType], has_quotes: bool) -> pa.Table:
    columns = {str(k): kind for k, kind in enumerate(types)}
    block = min(max(_BLOCK_BYTES, 2048 * len(columns)), _PIECE_BYTES)
    try:
        return pyarrow.csv.read_csv(
            piece,
            pyarrow.csv.ReadOptions(use_threads=False, block_size=block, column_names=list(columns)),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=columns, null_values=[]),
        )
    except pa.ArrowInvalid as error:
        raise NotPlain from error
