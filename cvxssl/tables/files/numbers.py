"""Cells as exact floats."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cvxssl.errors import warn
from cvxssl.tables.encoding import MISSING_CELLS, PADDING
from cvxssl.tables.files.source import Source
from cvxssl.tables.terms import shown

_FLOAT = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_MAY_BE_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


class NotANumber(Exception):
    def __init__(self, position: int, text: str) -> None:
        self.position, self.text = position, text


def trimmed(cells: pa.Array) -> pa.Array:
    """Cells without the spaces around them, and without the quotes that a leading space hid from the parser."""
    return pc.utf8_trim(cells, PADDING)


def _is_missing(cells: pa.Array) -> pa.Array:
    return pc.is_in(pc.ascii_lower(trimmed(cells)), pa.array(MISSING_CELLS))


class Numbers:
    """Converts the cells of one file, which must keep to one decimal mark: the point or the comma."""

    def __init__(self, source: Source, separator: str) -> None:
        self._source, self._separator = source, separator
        self._first: dict[str, tuple[str, str]] = {}  # for each mark: the first cell that has it, and its place
        self._certain: set[str] = set()  # the marks that some cell shows not to be separators of thousands

    def convert(self, cells: pa.Array, place: Callable[[int], str], *, may_be_missing: bool = False) -> np.ndarray:
        """Finite floats; and NaN for a missing cell, if cells ``may_be_missing``."""
        is_missing = None
        try:
            values = np.from_dlpack(cells.cast(pa.float64()))  # to_numpy would import pandas
            self._notice(".", cells, place)
        except pa.ArrowInvalid:
            is_missing = _is_missing(cells) if may_be_missing else None
            values = self._convert_typed(cells if is_missing is None else pc.if_else(is_missing, "nan", cells), place)
        wrong = ~np.isfinite(values)
        if may_be_missing and wrong.any():
            wrong &= np.from_dlpack((_is_missing(cells) if is_missing is None else is_missing).cast(pa.int8())) == 0
        for position in np.flatnonzero(wrong)[:1]:
            raise NotANumber(position, cells[position].as_py().strip())
        return values

    def _convert_typed(self, cells: pa.Array, place: Callable[[int], str]) -> np.ndarray:
        """As people and spreadsheets write numbers. NaN stands for a cell that is none."""
        cells = pc.replace_substring(trimmed(cells), "−", "-")
        text = pc.replace_substring(cells, ",", ".")
        try:
            values = text.cast(pa.float64())
        except pa.ArrowInvalid:
            truth = pc.index_in(pc.ascii_lower(text), pa.array(["false", "true"])).cast(pa.float64())
            numbers = pc.if_else(pc.match_substring_regex(text, f"{_FLOAT}|^nan$"), text, None).cast(pa.float64())
            values = pc.coalesce(numbers, truth)
        if not values.null_count:
            for mark in ".,":
                self._notice(mark, cells, place)
        return values.to_numpy(zero_copy_only=False)

    def _notice(self, mark: str, cells: pa.Array, place: Callable[[int], str]) -> None:
        if mark in self._certain:
            return
        marked = pc.match_substring(cells, mark)
        if not marked.true_count:
            return
        position = pc.indices_nonzero(marked)[0].as_py()
        self._first.setdefault(mark, (shown(cells[position].as_py()), place(position)))
        if pc.match_substring_regex(cells.filter(marked), _MAY_BE_THOUSANDS).false_count:
            self._certain.add(mark)
        if len(self._first) > 1:
            (earlier, there), (later, here) = self._first.values()
            raise self._source.error(
                f"{later} and {earlier} ({there}) mix the point and the comma. "
                "Use one decimal mark, and no separator of thousands.",
                here,
            )

    def finish(self) -> None:
        """Speak up where every number with a mark looks like 1,234 or 1.234, which can be read in two ways."""
        for mark, (cell, place) in self._first.items():
            doubt = f"the mark in {cell} may be a decimal mark or separate thousands."
            if mark in self._certain:
                continue
            if self._separator == ";":
                warn(f"{self._source.name}, {place}: {doubt} It is read as a decimal mark.")
            elif mark == ",":
                raise self._source.error(f"{doubt} Save the numbers without commas.", place)
