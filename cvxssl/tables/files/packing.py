"""Packed files, and how large they may be once unpacked."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from cvxssl.errors import InputError
from cvxssl.tables.files.binary import is_named_rightly
from cvxssl.tables.terms import listed

MAX_BYTES = 2**30
#: For Parquet, Excel and sparse ARFF, in which a few bytes can stand for any number of cells.
MAX_CELLS = 50_000_000

_STREAMS = (".gz", ".bz2", ".xz")
#: As in a zip archive that holds a gzip file.
_MAX_LAYERS = 2
_KEPT_AT_ONCE, _PIECE = 2**26, 2**20
_UNPACK = "Unpack it first; a plain file has no limit."
_LITTER = re.compile(r"(^|/)(__MACOSX/|\.[^./]|Thumbs\.db$|desktop\.ini$)|/$")
_NOTES = re.compile(
    r"(^|/)((read_?me|licen[cs]e|citation)(\.txt)?|index)$|\.(names|info|md|rst|pdf|docx?|html?)$", re.IGNORECASE
)


def unpacked(name: str, data: bytes) -> tuple[str, str, bytes]:
    """What messages call the innermost file, its suffix, and its bytes. A file that is not packed is its own."""
    path, layers = PurePosixPath(name.lower()), 0
    while path.suffix in (*_STREAMS, ".zip") and is_named_rightly(path.suffix, data):
        if (layers := layers + 1) > _MAX_LAYERS:
            raise InputError(f"{name}: it is packed more than {_MAX_LAYERS} times over. Unpack it first.")
        try:
            if path.suffix == ".zip":
                archive = zipfile.ZipFile(io.BytesIO(data))
                member = _the_table(name, archive)
                data = _read(name, partial(_pieces, archive.open, member))
                name, path = f"{name}/{member.filename}", PurePosixPath(member.filename.lower())
            else:
                data = _read(name, partial(_stream_pieces, path.suffix, data))
                path = PurePosixPath(path.stem)
        except NotImplementedError as error:
            raise InputError(f"Cannot read {name}: {error}. Unpack it first.") from error
        except (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise damaged(name, error) from error
    return name, path.suffix, data


def damaged(name: str, error: Exception) -> InputError:
    cause = " ".join(str(error).split())[:160].rstrip(".")
    return InputError(f"Cannot read {name}: it is damaged or cut off ({cause}). Save or download it again.")


def check_bytes(name: str, size: int, remedy: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name}: unpacked, it is larger than the limit of {MAX_BYTES >> 20:,} MB. {remedy}")


def check_cells(name: str, count: int, remedy: str) -> None:
    if count > MAX_CELLS:
        raise InputError(f"{name}: it has more than the limit of {MAX_CELLS:,} cells. {remedy}")


def _read(name: str, pieces: Callable[[], Iterator[bytes]]) -> bytes:
    """A stream does not state its size, so a long one is measured before it is kept."""
    content, size = io.BytesIO(), 0
    for piece in pieces():
        check_bytes(name, size := size + len(piece), _UNPACK)
        if size <= _KEPT_AT_ONCE:
            content.write(piece)
    if size > _KEPT_AT_ONCE:
        content.seek(0)
        content.writelines(pieces())
    return content.getvalue()


def _pieces(opener: Callable[[Any], Any], file: Any) -> Iterator[bytes]:
    with opener(file) as stream:
        yield from iter(partial(stream.read, _PIECE), b"")


def _stream_pieces(suffix: str, data: bytes) -> Iterator[bytes]:
    """A file may hold several streams. bz2.open and lzma.open end silently at padding or at a damaged later one."""
    file, rest = io.BytesIO(data), b""
    if suffix == ".gz":
        yield from _pieces(gzip.open, file)
        return
    while packed := rest or file.read(_PIECE):
        if not (rest := packed.lstrip(b"\0")):
            continue
        stream = bz2.BZ2Decompressor() if suffix == ".bz2" else lzma.LZMADecompressor()
        yield stream.decompress(rest, _PIECE)
        while not stream.eof:
            packed = file.read(_PIECE) if stream.needs_input else b""
            if stream.needs_input and not packed:
                raise EOFError("it ends within a stream")
            yield stream.decompress(packed, _PIECE)
        rest = stream.unused_data


def _the_table(name: str, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """The one file that is neither a description nor what a file manager leaves behind."""
    files = [member for member in archive.infolist() if not _LITTER.search(member.filename)]
    tables = [member for member in files if not _NOTES.search(member.filename)] or files
    if not tables:
        raise InputError(f"{name}: the archive holds no file.")
    if "xl/workbook.xml" in archive.namelist():
        raise InputError(f"{name}: this is an Excel workbook, so its name must end in .xlsx.")
    if len(tables) > 1:
        names = listed([member.filename for member in tables], 6)
        raise InputError(f"{name}: the archive holds several files: {names}. Unpack it, and give the one to read.")
    if tables[0].flag_bits & 1:
        raise InputError(f"{name}: the archive has a password. Unpack it first.")
    check_bytes(name, tables[0].file_size, _UNPACK)
    return tables[0]
