"""The kinds of binary file that people keep tables in, and what to do with each."""

import codecs
import re
from typing import NamedTuple


class _Kind(NamedTuple):
    name: str
    suffixes: str
    #: A pattern for the first bytes, or None if they are not telling.
    start: bytes | None
    #: None for a kind that is read, if it has the right name.
    remedy: str | None = None


_ZIP = rb"PK(\x03\x04|\x05\x06)"
_SAVE_AS = "Save it as .xlsx, without a password, or as 'CSV UTF-8'."
_SAVETXT = "write it, with the labels as the last column, by numpy.savetxt('data.csv', table, delimiter=',')."
_EXTRACT = "Unpack it, and give the table that it holds."


def _by_pandas(function: str) -> str:
    return f"Convert it in Python: pandas.{function}(FILE).to_csv('data.csv', index=False)."


_KINDS = (
    _Kind("a gzip file", ".gz", rb"\x1f\x8b"),
    _Kind("a bzip2 file", ".bz2", rb"BZh[1-9](1AY&SY|\x17rE8P)"),
    _Kind("an xz file", ".xz", rb"\xfd7zXZ\0"),
    _Kind("a zip archive", ".zip", _ZIP),
    _Kind("an Excel workbook", ".xlsx .xlsm", _ZIP),
    _Kind("a Parquet file", ".parquet .pq", rb"PAR1[\0-\x1f]"),
    _Kind("an old .xls workbook or one with a password", ".xls", rb"\xd0\xcf\x11\xe0", _SAVE_AS),
    _Kind("a spreadsheet in a format that is not read", ".ods .xlsb .numbers", None, _SAVE_AS),
    _Kind("a NumPy file", ".npy .npz", rb"\x93NUMPY", f"Load the array with numpy.load, and {_SAVETXT}"),
    _Kind(
        "a MATLAB file",
        ".mat",
        rb"MATLAB \d",
        "In MATLAB, load it and call writematrix([X y], 'data.csv'); in Python, scipy.io.loadmat reads it.",
    ),
    _Kind(
        "an R data file",
        ".rds .rda .rdata",
        rb"(RD[XA]\d\n)?X\n\0\0\0",
        "In R, get the table with readRDS or load, and call write.csv(table, 'data.csv', row.names = FALSE).",
    ),
    _Kind(
        "a Python pickle",
        ".pkl .pickle .joblib",
        rb"\x80[\x02-\x05]",
        "Opening one can run any code, so cvxssl does not. If you trust it, load it and write the table as CSV.",
    ),
    _Kind(
        "an SQLite database",
        ".sqlite .sqlite3",
        rb"SQLite format 3\0",
        "Export one table: sqlite3 -header -csv FILE 'SELECT * FROM name' > data.csv",
    ),
    _Kind("an HDF5 file", ".h5 .hdf5 .hdf", rb"\x89HDF", _by_pandas("read_hdf") + " For plain arrays, use h5py."),
    _Kind("a Feather or Arrow file", ".feather .arrow", rb"ARROW1|FEA1", _by_pandas("read_feather")),
    _Kind("an ORC file", ".orc", None, _by_pandas("read_orc")),
    _Kind("a Stata file", ".dta", rb"<stata_dta>", _by_pandas("read_stata")),
    _Kind("an SPSS file", ".sav .zsav", rb"\$FL[23]", _by_pandas("read_spss")),
    _Kind("a SAS file", ".sas7bdat .xpt", None, _by_pandas("read_sas")),
    _Kind("a tar archive", ".tar .tgz", rb"(?s).{257}ustar", _EXTRACT),
    _Kind("packed in a way that is not read", ".7z .rar .zst .lz4 .z", rb"7z\xbc\xaf|Rar!\x1a|\(\xb5/\xfd", _EXTRACT),
    _Kind(
        "a document or a picture",
        ".pdf .doc .docx .png .jpg .jpeg",
        rb"%PDF-|\x89PNG|\xff\xd8\xff",
        "Give the table itself, as CSV or .xlsx.",
    ),
)

_READ = [kind for kind in _KINDS if kind.remedy is None]


def is_named_rightly(suffix: str, data: bytes) -> bool:
    """Whether this is a binary format that is read, under its own suffix. A text is a text under any name."""
    return any(suffix in kind.suffixes.split() and _begins(kind, data) for kind in _READ)


def advice(suffix: str, data: bytes) -> str | None:
    """What a file that is no text seems to be, and how to get at its table."""
    by_content = [kind for kind in _KINDS if _begins(kind, data)]
    by_name = [kind for kind in _KINDS if suffix in kind.suffixes.split()]
    if not by_content and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return None
    # Many formats are zip or gzip files inside, so there the name says more.
    for kind in by_content + by_name:
        if kind.remedy:
            return f"It seems to be {kind.name}. {kind.remedy}"
    if by_content:
        names = " or ".join(kind.name for kind in by_content)
        suffixes = " or ".join(kind.suffixes.split()[0] for kind in by_content)
        return f"It seems to be {names}, which is read from a file whose name ends in {suffixes}."
    for kind in by_name:
        return f"Nor is it {kind.name}, as its name says. Save or download it again."
    return None


def _begins(kind: _Kind, data: bytes) -> bool:
    return kind.start is not None and re.match(kind.start, data) is not None
