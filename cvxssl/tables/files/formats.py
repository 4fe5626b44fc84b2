"""From a file's name to its bytes, and to the reader of its format."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePath

from cvxssl.errors import InputError
from cvxssl.tables.files import arff, delimited, svmlight, table
from cvxssl.tables.files.table import FileOptions, Origin, Table
from cvxssl.tables.messages import listed

_FORMATS = {".csv": "csv", ".tsv": "csv", ".arff": "arff", ".xlsx": "xlsx", ".xlsm": "xlsx"}
_FORMATS |= {".parquet": "parquet", ".pq": "parquet", **dict.fromkeys((".svmlight", ".svm", ".libsvm"), "svmlight")}
_STREAMS = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_KEPT_UNMEASURED = 2**26
_END = b"\0end of the streams\0"
_LITTER = r"(^|/)(__MACOSX/|\.[^./]|Thumbs\.db$|desktop\.ini$)|/$"
_NOTES = r"(?i)(^|/)((read_?me|licen[cs]e|citation)(\.txt)?|index)$|\.(names|info|md|rst|pdf|docx?|html?)$"
_MARKUP = rb'(?i)\s*(\{\s*"|\[\s*[\[{]|<\?xml|<!doctype|<html|<table)'
_OTHER_FORMATS = "Only CSV, .xlsx, .parquet, ARFF and svmlight are read, by name or --format; save others as CSV."


@dataclass(frozen=True)
class File:
    """Unpacked content. That of a text format is UTF-8 without a byte-order mark."""

    origin: Origin
    format: str
    data: bytes


def tells_format(path: str) -> bool:
    return PurePath(path.lower()).suffix in (*_FORMATS, *_STREAMS, ".zip")


def read_file(path: str, options: FileOptions) -> File:
    """A local file, or standard input for ``-``. ``--format`` stands in for the ending of its name."""
    origin = Origin("standard input" if path == "-" else path)
    name = PurePath(path.lower())
    if options.format is not None:
        name = PurePath(f"file.{options.format.lower().lstrip('.')}")
        if not tells_format(name.name):
            raise InputError("--format takes csv, xlsx, parquet, arff or svmlight, and then any packing: csv.gz.")
    if path == "-" and sys.stdin is None:
        raise InputError("Cannot read standard input: it is closed.")
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {origin.name}: {error.strerror or error}.") from error
    try:
        if name.suffix == ".zip":
            member, data = _unzipped(origin, data)
            origin = Origin(f"{origin.name}/{member}")
            name = PurePath(member.lower())
        if name.suffix in _STREAMS:
            data = _decompressed(origin, name.suffix, data)
            name = PurePath(name.stem)
    except (OSError, EOFError, RuntimeError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise origin.damaged(error) from None
    format = _FORMATS.get(name.suffix)
    if format not in ("parquet", "xlsx"):
        data = _as_utf8(origin, data, options.encoding or "UTF-8")
    if format is None and re.match(arff.START, data):
        format = "arff"
    if format is None and re.match(svmlight.START, data):
        format = "svmlight"
    return File(origin, format or "csv", data)


def read_table(file: File, options: FileOptions, expected: Collection[str] | None = (), as_text: bool = True) -> Table:
    """``expected`` are names that show the header. None says that columns are expected by their position.

    Without ``as_text``, a column of floats need not keep their spelling, which saves memory.
    """
    if file.format == "parquet":
        from cvxssl.tables.files.parquet import read_parquet  # Each library is loaded only for its files.

        return read_parquet(file.origin, file.data, options)
    if file.format == "xlsx":
        from cvxssl.tables.files.excel import read_excel

        return read_excel(file.origin, file.data, options, expected)
    if file.format == "arff":
        return arff.read_arff(file.origin, file.data)
    if re.match(_MARKUP, file.data) and file.data[-99:].rstrip().endswith((b"}", b"]", b">")):
        raise file.origin.error(f"this is JSON, XML or HTML. {_OTHER_FORMATS}")
    return delimited.read_delimited(file.origin, file.data, options, expected, as_text)


def _unzipped(origin: Origin, data: bytes) -> tuple[str, bytes]:
    """The one file that is neither a description nor what a file manager leaves behind."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = [name for name in archive.namelist() if not re.search(_LITTER, name) and not re.search(_NOTES, name)]
    if len(names) != 1:
        raise origin.error(f"the archive must hold one table, and it holds {listed(names, 6) or 'none'}. Unpack it.")
    size = archive.getinfo(names[0]).file_size
    origin.check_size(size)
    return names[0], archive.open(names[0]).read(size + 1)


def _decompressed(origin: Origin, suffix: str, data: bytes) -> bytes:
    """bz2 and lzma stop silently at a damaged later stream, so one of ours goes last, and must come out."""
    library = _STREAMS[suffix]
    with library.open(io.BytesIO(data + library.compress(_END))) as stream:
        content = stream.read(_KEPT_UNMEASURED)
        if len(content) == _KEPT_UNMEASURED:  # A stream does not state its size. Seeking counts it, and keeps nothing.
            origin.check_size(stream.seek(table.MAX_BYTES + len(_END) + 1) - len(_END))
            stream.seek(0)
            content = stream.read()
    if not content.endswith(_END):
        raise EOFError("a part of it cannot be unpacked")
    return content.removesuffix(_END)


def _as_utf8(origin: Origin, data: bytes, encoding: str) -> bytes:
    remedy = f"If it is text, name its encoding, as in --encoding cp1252 or --encoding utf-16. {_OTHER_FORMATS}"
    try:
        if encoding != "UTF-8" or not data.isascii():
            data = data.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(f"--encoding {encoding} is not known. Examples are cp1252, latin-1 and utf-16.") from None
    except UnicodeError as error:
        line = len(data[: getattr(error, "start", 0) + 1].splitlines())
        raise origin.error(f"this is not {encoding} text. {remedy}", f"line {line}") from None
    if b"\0" in data:
        raise origin.error(f"this is not {encoding} text, as it holds a NUL byte. {remedy}")
    return data
