"""The bytes of a data file, and places in it."""

import codecs
import gzip
import io
import re
import sys
import zlib
from contextlib import nullcontext
from dataclasses import dataclass

from cvxssl.errors import InputError


@dataclass(frozen=True)
class Source:
    """UTF-8 text without a byte-order mark, and what messages call it.

    A format with a schema may declare the ``label`` column's name, the ``marker`` of an unlabeled row, and which
    columns, counted from 0, are ``categorical`` even if their values look like numbers.
    """

    name: str
    data: bytes
    label: str | None = None
    marker: str | None = None
    categorical: frozenset[int] = frozenset()

    def lines(self) -> io.TextIOWrapper:
        """The lines, with their endings as they are."""
        return io.TextIOWrapper(io.BytesIO(self.data), encoding="utf-8", newline="")

    def error(self, message: str, *place: str) -> InputError:
        return InputError(f"{', '.join([self.name, *place])}: {message}")


def read_source(path: str) -> Source:
    """Read a file, a gzip file if its name ends in .gz, or standard input for ``-``."""
    name = "standard input" if path == "-" else path
    if path == "-" and sys.stdin is None:
        raise InputError("Cannot read standard input: it is closed.")
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            data = file.read()
        if path.lower().endswith(".gz"):
            data = gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error
    source = Source(name, data.removeprefix(codecs.BOM_UTF8))
    if not source.data.isascii() or b"\0" in source.data:
        _check_text(source)
    if not re.search(rb"\S", source.data):
        raise source.error("the file is empty.")
    return source


def _check_text(source: Source) -> None:
    try:
        str(source.data, "utf-8")
        wrong, cause = source.data.find(b"\0"), "it holds a NUL byte"
    except UnicodeDecodeError as error:
        wrong, cause = error.start, f"it holds the byte {source.data[error.start]:#x}"
    if wrong >= 0:
        line = len(source.data[: wrong + 1].splitlines())
        raise source.error(
            f"this is not UTF-8 text ({cause}). Save a spreadsheet as 'CSV UTF-8'; a gzip file's name must end in .gz.",
            f"line {line}",
        )
