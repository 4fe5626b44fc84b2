"""The bytes of a data file, and places in it."""

import codecs
import gzip
import io
import mmap
import os
import re
import sys
import zlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cvxssl.errors import InputError
from cvxssl.tables.terms import listed as listed
from cvxssl.tables.terms import shown as shown
from cvxssl.tables.terms import warn as warn

#: A larger file is mapped into memory, because copying it would take a third as long as parsing it.
_MAPPED_BYTES = 2**24


@dataclass(frozen=True)
class Source:
    """UTF-8 text without a byte-order mark, and what messages call it."""

    name: str
    data: bytes | mmap.mmap

    def lines(self) -> io.TextIOWrapper:
        """The lines, with their endings as they are."""
        return io.TextIOWrapper(pa.BufferReader(self.data), encoding="utf-8", newline="")

    def error(self, message: str, *place: str) -> InputError:
        return InputError(f"{', '.join([self.name, *place])}: {message}")


def read_source(path: str) -> Source:
    """Read a file, a gzip file if its name ends in .gz, or standard input for ``-``."""
    name = "standard input" if path == "-" else path
    if path == "-" and sys.stdin is None:
        raise InputError("Cannot read standard input: it is closed.")
    try:
        data = sys.stdin.buffer.read() if path == "-" else _contents(path)
        if path.lower().endswith(".gz"):
            data = gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error
    source = Source(name, data[3:] if data[:3] == codecs.BOM_UTF8 else data)
    if np.frombuffer(source.data, np.int8).min(initial=1) <= 0:  # a NUL, or a byte past ASCII
        _check_text(source)
    if not re.search(rb"\S", source.data):
        raise source.error("the file is empty.")
    return source


def _contents(path: str) -> bytes | mmap.mmap:
    with open(path, "rb") as file:
        is_large = os.fstat(file.fileno()).st_size > _MAPPED_BYTES
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if is_large else file.read()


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
