"""A Parquet file gives exactly the values that were stored."""

import csv
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from cvxssl import InputError
from cvxssl.tables.files import packing
from cvxssl.tables.files.dataset import read_dataset
from cvxssl.tables.files.source import read_source


@pytest.fixture
def store(tmp_path):
    def store(table, **options):
        table = pa.Table.from_pandas(table) if isinstance(table, pd.DataFrame) else pa.table(table)
        pyarrow.parquet.write_table(table, tmp_path / "data.parquet", **options)
        return str(tmp_path / "data.parquet")

    return store


def test_floats_come_back_exactly(store):
    rng = np.random.default_rng(0)
    doubles = rng.standard_normal(3000) * 10.0 ** rng.integers(-320, 300, 3000)
    singles = rng.standard_normal(3000).astype(np.float32)
    labels = rng.choice([0, 1, np.nan], 3000)
    data = read_dataset(store({"a": doubles, "b": singles, "y": labels}, row_group_size=700))
    assert np.array_equal(data.X, np.column_stack([doubles, singles]))
    assert np.array_equal(data.labels.codes, np.nan_to_num(labels, nan=-1))


def test_the_names_are_the_header_whatever_they_look_like(store):
    data = read_dataset(store({"0": [0, 3], "1": [1, 4], "2": [2, 5]}))
    assert (data.X.tolist(), data.columns.names) == ([[0, 1], [3, 4]], ("0", "1"))
    data = read_dataset(store({'a;"b"\nc': [1, 2], "y": ["x,1", "ü"]}))
    assert (data.columns.names, data.labels.classes.tolist()) == (('a;"b"\nc',), ["x,1", "ü"])


def test_the_index_of_pandas_is_never_the_label(store):
    frame = pd.DataFrame({"a": [1.5, 2, 3], "kind": ["x", None, "y"]}, index=[7, 3, 4])
    for data in (read_dataset(store(frame)), read_dataset(store(frame.rename_axis("key")), ignore=["key"])):
        assert (data.X.tolist(), data.labels.codes.tolist()) == ([[1.5], [2], [3]], [0, -1, 1])


def test_categories_are_declared(store):
    frame = pd.DataFrame({"a": pd.Categorical([1, 2]), "b": [1, 2], "c": pd.Categorical(["1", "2"]), "d": ["1", "2"]})
    assert read_source(store(frame)).categorical == {0, 2}


def test_each_type_has_its_text_and_a_row_of_nulls_stays(store):
    values = [True, Decimal("1.50"), date(2024, 1, 2), timedelta(seconds=1), [1, 2], {"k": 1}, b"\xff", None]
    source = read_source(store({f"c{k}": [value, None] for k, value in enumerate(values)}))
    assert list(csv.reader(source.lines()))[1:] == [
        ["True", "1.50", "2024-01-02", "1000000 us", "[1, 2]", "{'k': 1}", r"b'\xff'", "?"],
        ["?"] * len(values),
    ]


def test_rows_are_counted_from_the_first_of_data(store):
    with pytest.raises(InputError, match="row 2, column 'a': 'inf'"):
        read_dataset(store({"a": [1, np.inf, 3], "y": [0, 1, 1]}))


def test_a_file_that_is_empty_cut_off_or_too_large_is_refused(store, save, monkeypatch):
    with pytest.raises(InputError, match="the table is empty"):
        read_dataset(store({"a": pa.array([], pa.float64())}))
    with pytest.raises(InputError, match="damaged or cut off"):
        read_dataset(save(pd.DataFrame({"a": [1]}).to_parquet()[:-9], "cut.parquet"))
    path = store({"a": ["x" * 1000] * 1000, "y": [0, 1] * 500})
    monkeypatch.setattr(packing, "MAX_BYTES", 100_000)
    with pytest.raises(InputError, match="larger than the limit"):
        read_dataset(path)
    monkeypatch.setattr(packing, "MAX_CELLS", 1999)
    with pytest.raises(InputError, match="limit of 1,999 cells"):
        read_dataset(path)


@pytest.mark.parametrize("type_is_loaded", [True, False])
def test_periods_are_dates_and_not_their_numbers(store, type_is_loaded):
    path = store(pd.DataFrame({"month": pd.PeriodIndex(["2020-01", None, "2021-12"], freq="M"), "y": [0, 1, 0]}))
    kind = pyarrow.parquet.read_schema(path).types[0]
    if not type_is_loaded:  # as in a process that has written no such file
        pa.unregister_extension_type("pandas.period")
    try:
        rows = list(csv.reader(read_source(path).lines()))
    finally:
        if not type_is_loaded:
            pa.register_extension_type(kind)
    assert [row[0] for row in rows] == ["month", "2020-01", "?", "2021-12"]
