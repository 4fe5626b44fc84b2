"""Checks on output paths, made before any long work."""

import os
import sys
import tempfile
import warnings
from collections.abc import Hashable, Iterable, Mapping

from cvxssl.errors import CvxsslWarning, InputError

_NOT_TEXT = (".bz2", ".xz", ".zip", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls")


def check_outputs(outputs: Mapping[str, str | None], inputs: Iterable[str | None]) -> None:
    """Refuse an output, keyed by its flag, that cannot be written or would replace an input or another output."""
    taken = {_identity(path): "an input" for path in inputs if path is not None}
    taken[_stream_identity(sys.stdout)] = "standard output"
    for flag, path in outputs.items():
        if path is None:
            continue
        if path in ("", "-"):
            raise InputError(f"{flag} needs the name of a file.")
        if os.path.isdir(path) or path.endswith(("/", os.sep)):
            raise InputError(f"Cannot write {path}: it is a folder, and {flag} needs the name of a file.")
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device loses nothing
            continue
        if (identity := _identity(path)) in taken:
            raise InputError(f"{flag} {path} would overwrite {taken[identity]}. Choose another name.")
        taken[identity] = f"the file of {flag}"
        if path.lower().endswith(".gz"):
            raise InputError(f"{flag} writes plain text, so its name must not end in .gz.")
        if path.lower().endswith(_NOT_TEXT):
            doubt = f"{flag} does not write the format that the name {path} suggests, so other programs may refuse it."
            warnings.warn(doubt, CvxsslWarning, stacklevel=2)
        _check_writable(path)


def _identity(path: str) -> Hashable:
    """The same for all names of one file."""
    if path == "-":
        return _stream_identity(sys.stdin)
    try:
        status = os.stat(path)
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino


def _stream_identity(stream: object) -> Hashable:
    try:
        status = os.fstat(stream.fileno())  # type: ignore[attr-defined]
    except (OSError, AttributeError):
        return None
    return status.st_dev, status.st_ino


def _check_writable(path: str) -> None:
    try:
        tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()
        try:
            os.close(os.open(path, os.O_WRONLY))  # neither creates nor changes it
        except FileNotFoundError:
            return
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
