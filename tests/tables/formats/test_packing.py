"""A packed file gives its table, and any other binary file is refused."""

import bz2
import gzip
import io
import lzma
import pickle
import subprocess
import sys
import tarfile
import zipfile

import pandas as pd
import pytest
from reading import read

from cvxssl import InputError
from cvxssl.tables.files import formats, table

TABLE = b"a,b,label\n1.5,2,x\n3,4,y\n5,6,\n"
X = [[1.5, 2], [3, 4], [5, 6]]


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


PACKERS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zip": lambda x: zipped({"t.csv": x})}


@pytest.mark.parametrize("kept_at_once", [8, 1000])
@pytest.mark.parametrize("suffix", PACKERS)
def test_a_packed_file_is_read_whole_or_not_at_all(save, suffix, kept_at_once, monkeypatch):
    monkeypatch.setattr(formats, "_KEPT_UNMEASURED", kept_at_once)
    packed = PACKERS[suffix](TABLE)
    assert read(save(packed, f"data.csv{suffix.upper()}")).X.tolist() == X
    with pytest.raises(InputError, match="damaged or cut off"):
        read(save(packed[:-9], f"data.csv{suffix}"))
    with pytest.raises(InputError, match="--format"):
        read(save(packed, "data.csv"))
    monkeypatch.setattr(formats, "_KEPT_UNMEASURED", 8)
    monkeypatch.setattr(table, "MAX_BYTES", len(TABLE) - 1)
    with pytest.raises(InputError, match="larger than the limit"):
        read(save(packed, f"data.csv{suffix}"))


@pytest.mark.parametrize("suffix", [*PACKERS, ".xlsx", ".parquet"])
def test_format_overrides_a_name_that_misleads(save, suffix):
    with pytest.raises(InputError, match="--format"):
        read(save(TABLE, f"data{suffix}"))
    assert read(save(TABLE, f"data{suffix}"), format="csv").X.tolist() == X


def test_the_inner_name_chooses_the_format(save):
    frame = pd.read_csv(io.BytesIO(TABLE))
    for content, name in [
        (gzip.compress(frame.to_parquet()), "data.parquet.gz"),
        (zipped({"in/data.xlsx": written(lambda stream: frame.to_excel(stream, index=False))}), "data.zip"),
        (zipped({"data.csv.xz": lzma.compress(TABLE)}), "data.zip"),
        (zipped({"d/": "", "d/t.data": TABLE, "d/t.names": "?", "README.txt": "?", "__MACOSX/._t": "?"}), "data.zip"),
    ]:
        assert read(save(content, name)).X.tolist() == X


def with_password():
    content = bytearray(zipped({"t.csv": TABLE}))
    content[content.index(b"PK\1\2") + 8] |= 1
    return bytes(content)


def tarred(stream):
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"))


REFUSED = [
    ("a.zip", zipped({"train.csv": TABLE, "test.csv": TABLE}), "holds 'train.csv', 'test.csv'"),
    ("a.zip", zipped({}), "holds none"),
    ("a.zip", with_password(), "password required"),
    ("a.zip", zipped({"t.csv": TABLE + b"1,2\n"}), r"a\.zip/t\.csv, row 5"),
    ("a.tar.gz", written(tarred), "save others as CSV"),
    ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0", "save others as CSV"),
    ("a.pkl", pickle.dumps(X), "save others as CSV"),
    ("a.csv", pd.DataFrame({"a": [1]}).to_parquet(), "--format"),
    ("a.jsonl", b'{"a": 1, "label": "x"}\n{"a": 2, "label": "y"}\n', "JSON, XML or HTML"),
    ("a.xls", b"<html><table><tr><td>1</td></tr></table></html>", "JSON, XML or HTML"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSED, ids=[f"{n} {m[:20]}" for n, _, m in REFUSED])
def test_what_is_not_read_is_refused(save, name, content, message):
    with pytest.raises(InputError, match=message):
        read(save(content, name))


def test_a_csv_file_loads_no_other_formats_library(save):
    code = "import sys, cvxssl.tables.files.dataset as d; d.read_dataset(sys.argv[1], d.DataOptions())"
    code += "; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, save(TABLE)], text=True).split()
    assert {"openpyxl", "clevercsv", "pandas", "pyarrow.parquet"}.isdisjoint(loaded)


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_no_later_stream_is_dropped(save, suffix, library):
    first, second, name = library.compress(TABLE), library.compress(b"7,8,x\n"), f"data.csv.{suffix}"
    assert read(save(first + second, name)).X.tolist() == [*X, [7, 8]]
    for damaged in (b"?" + second[1:], second[:-9]):
        with pytest.raises(InputError, match="damaged or cut off"):
            read(save(first + damaged, name))
