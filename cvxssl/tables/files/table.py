"""A file's table, as every format's reader gives it, and the flags that say how to read the file."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cvxssl.errors import InputError
from cvxssl.tables.codes import LabelCodes
from cvxssl.tables.messages import listed, shown
from cvxssl.tables.spelling import PADDING

MAX_BYTES = 2**30
#: For Parquet, Excel and sparse ARFF, in which a few bytes can stand for any number of cells.
MAX_CELLS = 50_000_000


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """Each field is the command-line flag of the same name."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    format: str | None = None

    def __post_init__(self) -> None:
        if self.separator is not None and not re.fullmatch(r"[\t !#-~]", str(self.separator)):
            raise InputError(f"--separator takes one character, or tab or space, not {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes . or , and not {self.decimal!r}.")


@dataclass(frozen=True)
class Origin:
    """What messages call a file, and the ``advice`` that ends each of them."""

    name: str
    advice: str = ""

    def error(self, message: str, *place: str) -> InputError:
        return InputError(f"{', '.join([self.name, *place])}: {message}{self.advice}")

    def check_size(self, n_bytes: int = 0, n_cells: int = 0) -> None:
        if n_bytes > MAX_BYTES or n_cells > MAX_CELLS:
            limit = f"the limit of {MAX_CELLS:,} cells or {MAX_BYTES >> 20:,} MB"
            raise self.error(f"unpacked, it is larger than {limit}. A plain CSV or svmlight file has no limit.")

    def damaged(self, error: Exception) -> InputError:
        cause = " ".join(str(error).split())[:160].rstrip(".")
        return self.error(f"it is damaged or cut off ({cause}). If its name misleads, pass --format.")


@dataclass(frozen=True, eq=False)
class Field:
    """A column of texts or numbers, with what a typed format declares of it.

    ``classes`` are the values that an ARFF header lists. ``levels`` are those of an ordered categorical: None if it
    is not one, and empty if the file lost their order.
    """

    name: str
    cells: pa.ChunkedArray
    is_categorical: bool = False
    is_date: bool = False
    classes: Sequence[str] = ()
    levels: Sequence[str] | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """``rows`` has the number by which messages know each row. Without a header, the names are "1", "2", ...

    ``label`` is the label column that the file names, and ``decimal`` the decimal mark that the user does.
    An earlier release's fit took 1.234 between semicolons for a decimal number, and kept male and Male apart.
    """

    origin: Origin
    fields: list[Field]
    rows: np.ndarray
    has_header: bool = True
    label: str | None = None
    separator: str | None = None
    decimal: str | None = None
    is_of_earlier_fit: bool = False

    @cached_property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for k, name in enumerate(self.names):
            places[name.casefold()].append(k)
        return places

    def find(self, name: str) -> list[int]:
        """The columns of this name or, failing that, of this name in another letter case."""
        alike = self._places[name.casefold()]
        return [k for k in alike if self.names[k] == name] or list(alike)

    def select(self, text: str, flag: str) -> list[int]:
        """The columns that a flag means: a name, a number from 1, a list's entries, or several between commas."""
        name = text.strip()
        found = self.find(name)
        found = found or [k for k, own in enumerate(self.names) if name == str(k + 1) or own.startswith(f"{name}[")]
        if name and found:
            return found
        if "," not in name:
            raise self.origin.error(f"there is no column {shown(name)} for {flag}. {self}")
        return [k for part in name.split(",") for k in self.select(part, flag)]

    def used_columns(self) -> list[int]:
        """All but those with neither a name nor a value, which spreadsheets add."""
        places = range(len(self.fields))
        doubtful = [k for k in places if not (self.has_header and self.names[k]) and not self.cell(0, k).strip(PADDING)]
        return sorted(set(places) - {k for k in doubtful if is_blank(self.fields[k].cells).all()})

    def cell(self, position: int, k: int) -> str:
        scalar = self.fields[k].cells[position]
        return str(scalar).strip() if scalar.is_valid else ""

    def texts(self, k: int) -> LabelCodes:
        """A column's cells exactly as they are, in the order in which they first appear."""
        coded = self.fields[k].cells.dictionary_encode().combine_chunks()
        codes = coded.indices
        if codes.null_count:
            codes = codes.fill_null(-1)
        return LabelCodes(coded.dictionary.cast(pa.string()).to_pylist(), np.from_dlpack(codes))

    def values(self, k: int) -> LabelCodes:
        """The same for a feature or the label, which must hold no error of a spreadsheet, such as #DIV/0!."""
        cells = self.texts(k)
        for code, text in enumerate(cells.values):
            if re.fullmatch(r"#[A-Z][A-Z /0]+[!?]", text):
                message = f"it holds the error {text} Correct or recalculate it in a spreadsheet."
                raise self.error(message, int(np.argmax(cells.codes == code)), k)
        return cells

    def column(self, k: int) -> str:
        if self.has_header and self.names[k]:
            return f"column {shown(self.names[k])}"
        return f"column {k + 1}"

    def error(self, message: str, position: int, k: int) -> InputError:
        return self.origin.error(message, f"row {self.rows[position]}", self.column(k))

    def __str__(self) -> str:
        return f"The columns are {listed(self.names)}."


def as_array(cells: pa.ChunkedArray) -> np.ndarray:
    """For numbers without nulls. Arrow's ``to_numpy`` would import pandas, which is slow."""
    return np.from_dlpack(cells.combine_chunks())


def is_blank(cells: pa.ChunkedArray) -> np.ndarray:
    if cells.type != pa.string():
        return as_array(cells.is_null().cast(pa.int8())) == 1
    return as_array(pc.binary_length(pc.utf8_trim(cells, PADDING))) == 0
