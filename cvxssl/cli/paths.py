"""Checks on output paths, made before any long work."""

import os
import sys
import tempfile
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from cvxssl.errors import InputError

#: The ending of what each flag writes. The flags for pictures and tables choose their format by the ending.
_WRITES = {
    "--model": ".json",
    "--certificate": ".json",
    "--predictions": ".csv",
    "--labeling": ".csv",
    "--safe-labels": ".csv",
    "--csv": ".csv",
    "--history": ".csv",
}
#: Endings that stand for a format. Others, such as .txt and .out, may hold anything.
_FORMATS = {
    *(".csv", ".tsv", ".tab", ".dat", ".data", ".arff", ".svm", ".svmlight", ".libsvm"),
    *(".json", ".jsonl", ".ndjson", ".xml", ".html", ".htm", ".yaml", ".yml", ".toml"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers"),
    *(".parquet", ".pq", ".feather", ".arrow", ".orc", ".avro", ".h5", ".hdf5", ".sqlite", ".sqlite3", ".db"),
    *(".npy", ".npz", ".mat", ".rds", ".rda", ".rdata", ".dta", ".sav", ".sas7bdat", ".xpt"),
    *(".pkl", ".pickle", ".joblib", ".onnx", ".pt", ".pth", ".safetensors"),
    *(".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".7z", ".rar"),
    *(".png", ".svg", ".pdf", ".eps", ".jpg", ".jpeg", ".gif", ".tif", ".tiff"),
    *(".md", ".tex", ".rtf", ".doc", ".docx", ".odt", ".ppt", ".pptx"),
    *(".py", ".ipynb", ".r", ".rmd", ".jl", ".m", ".sh"),
}


def check_outputs(outputs: Mapping[str, str | None], inputs: Iterable[str | None]) -> None:
    """Refuse an output, keyed by its flag, that cannot be written, is another file in use, or has a wrong ending."""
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
        identity = _identity(path)
        if identity in taken:
            raise InputError(f"{flag} {path} would overwrite {taken[identity]}. Choose another name.")
        taken[identity] = f"the file of {flag}"
        if flag in _WRITES:
            _check_ending(flag, path)
        _check_writable(path)


def _check_ending(flag: str, path: str) -> None:
    """The file that a link leads to is the one that is replaced, so its name counts too."""
    own = _WRITES[flag]
    for name in (path, os.path.realpath(path)):
        ending = Path(name).suffix.lower()
        if ending in _FORMATS and ending != own:
            raise InputError(
                f"{flag} writes {own[1:].upper()}, but the ending of {name} belongs to another format. "
                f"Choose a name that ends in {own}."
            )


def _identity(path: str) -> Hashable:
    """The same for all names of one file."""
    if path == "-":
        return _stream_identity(sys.stdin)
    try:
        status = os.stat(path)
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino


def _stream_identity(stream: TextIO) -> Hashable:
    try:
        status = os.fstat(stream.fileno())
    except (OSError, AttributeError):  # It may be no file, or None.
        return None
    return status.st_dev, status.st_ino


def _check_writable(path: str) -> None:
    try:
        folder = os.path.dirname(os.path.realpath(path))
        tempfile.TemporaryFile(dir=folder).close()
        with suppress(FileNotFoundError):
            os.close(os.open(path, os.O_WRONLY))  # This neither creates nor changes it.
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
