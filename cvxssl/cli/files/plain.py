"""The body of a CSV file as programs write it, read on all cores: a row on each line, a number in each feature cell.

Whatever else a file holds is left to :mod:`cvxssl.cli.files.delimited`, which is slower and names the cause.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cvxssl.cli.files.layout import Layout
from cvxssl.cli.files.source import Source

#: A thread takes a piece at a time, and parses it in blocks that stay in its core's cache. Arrow's own threads hand
#: each block from core to core, which takes half as long again.
_PIECE_BYTES, _BLOCK_BYTES = 2**22, 2**17


class NotPlain(Exception):
    """Some row or cell needs a closer look."""


def read_plain(
    source: Source, layout: Layout, features: Sequence[int], label: int | None, meanwhile: Callable[[], object] | None
) -> tuple[np.ndarray, list[pa.Array]]:
    """These columns as floats, and the label column in parts."""
    pieces, names = _pieces(source, layout.offset), [str(k) for k in range(len(layout.names))]
    if not pieces or layout.separator == ";":  # Between semicolons, the point in 1.234 may separate thousands.
        raise NotPlain
    quoted = source.data.find(b'"', layout.offset) >= 0
    types = dict.fromkeys(names, pa.string()) | {names[k]: pa.float64() for k in features}
    options = (
        pyarrow.csv.ReadOptions(use_threads=False, block_size=max(_BLOCK_BYTES, 2048 * len(names)), column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator, quote_char=quoted and '"', newlines_in_values=quoted, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=types, null_values=[]),
    )

    def read(piece: pa.Buffer, rows: np.ndarray) -> list[pa.Array]:
        try:
            table = pyarrow.csv.read_csv(piece, *options)
        except pa.ArrowInvalid as error:
            raise NotPlain from error
        # A quoted cell with a line break makes a row too few, unless the piece ends within it.
        if len(table) != len(rows) or not str(table[-1][-1].as_py()).isprintable():
            raise NotPlain
        rows[:] = table.select(features).combine_chunks().to_batches()[0].to_tensor().to_numpy()
        if not np.isfinite(rows).all():
            raise NotPlain
        return [] if label is None else table[label].chunks

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        ends = np.cumsum(list(pool.map(_count_lines, pieces)))
        X = np.empty((ends[-1], len(features)))
        labels = pool.map(read, pieces, np.split(X, ends[:-1]))
        if meanwhile is not None:
            meanwhile()
        return X, [part for parts in labels for part in parts]


def _pieces(source: Source, start: int) -> list[pa.Buffer]:
    """Runs of whole lines, without the empty ones at the end."""
    data, cuts = source.data, [start]
    end = len(data) - len(data[-1000:]) + len(data[-1000:].rstrip(b"\r\n"))
    while cuts[-1] < end:
        cuts.append(data.find(b"\n", cuts[-1] + _PIECE_BYTES, end) + 1 or end)
    return [pa.py_buffer(data)[first:last] for first, last in pairwise(cuts)]


def _count_lines(piece: pa.Buffer) -> int:
    return 1 + int(np.count_nonzero(np.frombuffer(piece, np.uint8)[:-1] == ord("\n")))
