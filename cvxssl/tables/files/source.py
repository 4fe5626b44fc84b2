"""Any data file as text, and places in it.

A file in another format becomes the CSV text of its table, so that one reader does the rest.
"""

import codecs
import io
import re
import sys
from contextlib import nullcontext
from dataclasses import dataclass, replace

from cvxssl.errors import InputError
from cvxssl.tables.files.binary import advice, is_named_rightly
from cvxssl.tables.files.packing import unpacked
from cvxssl.tables.files.spaces import is_spaced, single_spaced

_ARFF = re.compile(rb"(?:\s++|%[^\r\n]*+)*+@(?:relation|attribute)\s", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    """UTF-8 text without a byte-order mark, and what messages call it.

    A format with a schema may declare the ``label`` column's name, the ``marker`` of an unlabeled row, and which
    columns, counted from 0, are ``categorical`` even if their values look like numbers. ``separator`` is given where
    it is known. Where ``first_row`` is, the text begins with a header, and messages give the next row this number.
    """

    name: str
    data: bytes
    label: str | None = None
    marker: str | None = None
    categorical: frozenset[int] = frozenset()
    separator: str | None = None
    first_row: int | None = None

    def lines(self) -> io.TextIOWrapper:
        """The lines, with their endings as they are."""
        return io.TextIOWrapper(io.BytesIO(self.data), encoding="utf-8", newline="")

    def error(self, message: str, *place: str) -> InputError:
        return InputError(f"{', '.join([self.name, *place])}: {message}")


def read_source(path: str) -> Source:
    """Read a file, or standard input for ``-``. The name chooses among binary formats, and the content among texts."""
    name = "standard input" if path == "-" else path
    if path == "-" and sys.stdin is None:
        raise InputError("Cannot read standard input: it is closed.")
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            data = file.read()
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error
    name, suffix, data = unpacked(name, data)
    # Each format's library is loaded only for its files.
    if suffix in (".parquet", ".pq") and is_named_rightly(suffix, data):
        from cvxssl.tables.files.parquet import from_parquet

        return from_parquet(Source(name, data))
    if suffix in (".xlsx", ".xlsm") and is_named_rightly(suffix, data):
        from cvxssl.tables.files.excel import from_excel

        return from_excel(Source(name, data))
    source = Source(name, data.removeprefix(codecs.BOM_UTF8))
    _check_text(source, suffix)
    if _ARFF.match(source.data):
        from cvxssl.tables.files.arff import from_arff

        return from_arff(source)
    return replace(source, data=single_spaced(source.data), separator=" ") if is_spaced(source.data) else source


def _check_text(source: Source, suffix: str) -> None:
    if not re.search(rb"\S", source.data):
        raise source.error("the file is empty.")
    wrong, cause = source.data.find(b"\0"), "it holds a NUL byte"
    try:
        if not source.data.isascii():
            str(source.data, "utf-8")
    except UnicodeDecodeError as error:
        wrong, cause = error.start, f"it holds the byte {source.data[error.start]:#x}"
    if wrong < 0:
        return
    if known := advice(suffix, source.data):
        raise source.error(f"this is not UTF-8 text. {known}")
    line = len(source.data[: wrong + 1].splitlines())
    raise source.error(
        f"this is not UTF-8 text ({cause}). Save it as UTF-8, which a spreadsheet calls 'CSV UTF-8'.", f"line {line}"
    )
