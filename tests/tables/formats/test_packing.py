"""A packed file gives its table, and any other binary file gets advice that suits it."""

import bz2
import gzip
import io
import lzma
import pickle
import sqlite3
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io

from cvxssl import InputError
from cvxssl.tables.files import packing
from cvxssl.tables.files.dataset import read_dataset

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
    monkeypatch.setattr(packing, "_KEPT_AT_ONCE", kept_at_once)
    packed = PACKERS[suffix](TABLE)
    assert read_dataset(save(packed, f"data.csv{suffix.upper()}")).X.tolist() == X
    with pytest.raises(InputError, match="damaged or cut off"):
        read_dataset(save(packed[:-9], f"data.csv{suffix}"))
    with pytest.raises(InputError, match=f"whose name ends in {suffix}"):
        read_dataset(save(packed, "data.csv"))
    monkeypatch.setattr(packing, "MAX_BYTES", len(TABLE) - 1)
    with pytest.raises(InputError, match="larger than the limit"):
        read_dataset(save(packed, f"data.csv{suffix}"))


@pytest.mark.parametrize("suffix", [*PACKERS, ".xlsx", ".xls", ".parquet", ".arff", ".mat"])
def test_a_text_is_read_under_any_name(save, suffix):
    assert read_dataset(save(TABLE, f"data{suffix}")).X.tolist() == X


def test_the_inner_name_chooses_the_format(save):
    frame = pd.read_csv(io.BytesIO(TABLE))
    for content, name in [
        (gzip.compress(frame.to_parquet()), "data.parquet.gz"),
        (zipped({"in/data.xlsx": written(lambda stream: frame.to_excel(stream, index=False))}), "data.zip"),
        (zipped({"data.csv.xz": lzma.compress(TABLE)}), "data.zip"),
        (zipped({"d/": "", "d/t.data": TABLE, "d/t.names": "?", "README.txt": "?", "__MACOSX/._t": "?"}), "data.zip"),
    ]:
        assert read_dataset(save(content, name)).X.tolist() == X


def with_password():
    content = bytearray(zipped({"t.csv": TABLE}))
    content[content.index(b"PK\1\2") + 8] |= 1
    return bytes(content)


def tarred(stream):
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"))


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE t (a)")
    content = connection.serialize()
    connection.close()
    return content


REFUSED = [
    ("a.zip", zipped({"train.csv": TABLE, "test.csv": TABLE}), "several files: 'train.csv', 'test.csv'"),
    ("a.zip", zipped({}), "holds no file"),
    ("a.zip", with_password(), "has a password"),
    ("a.zip", zipped({"t.csv": TABLE + b"1,2\n"}), r"a\.zip/t\.csv, row 5"),
    ("a.gz.gz.gz", gzip.compress(gzip.compress(gzip.compress(TABLE))), "packed more than 2 times"),
    ("a.tar.gz", written(tarred), "tar archive"),
    ("a.tgz", written(tarred), "tar archive"),
    ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0", r"old \.xls workbook.*Save it as \.xlsx"),
    ("a.xlsx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0", "with a password"),
    ("a.xls", TABLE.decode().encode("utf-16"), "line 1: this is not UTF-8.*CSV UTF-8"),
    ("a.ods", zipped({"content.xml": ""}), r"Save it as \.xlsx"),
    ("a.bin", written(lambda stream: np.save(stream, X)), "NumPy file"),
    ("a.npz", written(lambda stream: np.savez(stream, X)), "NumPy file"),
    ("a.bin", written(lambda stream: scipy.io.savemat(stream, {"X": X})), "MATLAB file"),
    ("a.rds", gzip.compress(b"X\n\0\0\0\3"), "R data file"),
    ("a.bin", pickle.dumps(X), "pickle"),
    ("a.db", database(), "SQLite database"),
    ("a.bin", written(pd.DataFrame({"a": [1]}).to_feather), "read_feather"),
    ("a.dta", written(pd.DataFrame({"a": [1]}).to_stata), "read_stata"),
    ("a.csv", pd.DataFrame({"a": [1]}).to_parquet(), r"name ends in \.parquet"),
    ("a.parquet", b"\0\1\2", "Nor is it a Parquet file"),
    ("a.jsonl", b'{"a": 1, "label": "x"}\n{"a": 2, "label": "y"}\n', "JSON, XML or HTML"),
    ("a.xls", b"<html><table><tr><td>1</td></tr></table></html>", "JSON, XML or HTML"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSED, ids=[f"{n} {m[:20]}" for n, _, m in REFUSED])
def test_what_is_not_read_gets_its_own_advice(save, name, content, message):
    with pytest.raises(InputError, match=message):
        read_dataset(save(content, name))


def test_a_csv_file_loads_no_other_formats_library(save):
    code = "import sys, cvxssl.tables.files.dataset as d; d.read_dataset(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, save(TABLE)], text=True).split()
    assert {"openpyxl", "arff", "pyarrow.parquet"}.isdisjoint(loaded)


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
@pytest.mark.parametrize("piece", [7, 2**20])
def test_no_later_stream_is_dropped(save, monkeypatch, suffix, library, piece):
    monkeypatch.setattr(packing, "_PIECE", piece)
    first, second, name = library.compress(TABLE), library.compress(b"7,8,x\n"), f"data.csv.{suffix}"
    for padding in (b"", bytes(4), bytes(64)):
        assert read_dataset(save(first + padding + second + padding, name)).X.tolist() == [*X, [7, 8]]
    for damaged in (b"?" + second[1:], second[:-9]):
        with pytest.raises(InputError, match="damaged or cut off"):
            read_dataset(save(first + damaged, name))
