"""A Parquet file gives exactly the values that were stored."""

from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from reading import read

from cvxssl import InputError
from cvxssl.tables.files import table as limits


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
    data = read(store({"a": doubles, "b": singles, "y": labels}, row_group_size=700))
    assert np.array_equal(data.X, np.column_stack([doubles, singles]))
    assert np.array_equal(data.labels.codes, np.nan_to_num(labels, nan=-1))


def test_the_names_are_the_header_whatever_they_look_like(store):
    data = read(store({"0": [0, 3], "1": [1, 4], "2": [2, 5]}))
    assert (data.X.tolist(), data.columns.names) == ([[0, 1], [3, 4]], ("0", "1"))
    data = read(store({'a;"b"\nc': [1, 2], "y": ["x,1", "ü"]}))
    assert (data.columns.names, data.labels.classes.tolist()) == (('a;"b"\nc',), ["x,1", "ü"])


def test_the_index_of_pandas_is_never_the_label(store):
    frame = pd.DataFrame({"a": [1.5, 2, 3], "kind": ["x", None, "y"]}, index=[7, 3, 4])
    for data in (read(store(frame)), read(store(frame.rename_axis("key")), ignore=["key"])):
        assert (data.X.tolist(), data.labels.codes.tolist()) == ([[1.5], [2], [3]], [0, -1, 1])


def test_a_named_range_index_is_a_column(store):
    frame = pd.DataFrame({"a": [1.5, 2], "label": ["x", "y"]}, index=pd.RangeIndex(10, 14, 2, name="year"))
    data = read(store(frame))
    assert (data.columns.names, data.X.tolist()) == (("year", "a"), [[10, 1.5], [12, 2]])


def test_categories_are_declared(store):
    numbers = pa.array([1, 2]).dictionary_encode()
    data = read(
        store(
            {"a": numbers, "b": [1, 2], "c": pa.array(["NA", "EU"]).dictionary_encode(), "d": ["1", "2"], "y": [0, 1]}
        )
    )
    assert data.columns.names == ("a_1", "a_2", "b", "c_EU", "c_NA", "d")
    assert read(store(pd.DataFrame({"a": pd.Categorical([1, 2]), "y": [0, 1]}))).columns.names == ("a_1", "a_2")


def test_ordered_levels_keep_their_order_or_ask_for_it(store):
    words = pd.DataFrame({"x": [1, 2, 3, 4], "y": pd.Categorical(["1", "2", "3", None], list("312"), ordered=True)})
    assert read(store(words), is_ordinal=True).labels.classes.tolist() == [3, 1, 2]
    numbers = words.assign(y=pd.Categorical([1, 2, 3, None], [3, 1, 2], ordered=True))
    assert pd.read_parquet(store(numbers))["y"].dtype.kind == "f"  # The file has no order for pandas either.
    with pytest.raises(InputError, match="--classes"):
        read(store(numbers), is_ordinal=True)


def test_a_list_of_floats_is_a_feature_for_each_entry(store):
    path = store({"v": [[1.5, 2], [3, 4], None], "a": [5, 6, 7], "y": [0, 1, None]})
    data = read(path)
    assert (data.columns.names, data.X.tolist()) == (("v[0]", "v[1]", "a"), [[1.5, 2, 5], [3, 4, 6], [2.25, 3, 7]])
    assert read(path, ignore=["v"]).columns.names == ("a",)


def test_each_type_is_read_and_a_row_of_nulls_stays(store):
    values = [True, Decimal("1.50"), [1, 2], {"k": 1}, b"\xff", None]
    data = read(store({**{f"c{k}": [value, value, None] for k, value in enumerate(values)}, "y": [0, 1, None]}))
    assert data.X.tolist() == [[1, 1.5, 1, 2, 1, 0, 1, 0]] * 2 + [[1, 1.5, 1, 2, 0, 1, 0, 1]]


@pytest.mark.parametrize("value", [date(2024, 1, 2), timedelta(seconds=1)])
def test_dates_and_durations_are_refused(store, value):
    with pytest.raises(InputError, match="'t' holds dates"):
        read(store({"t": [value, value], "y": [0, 1]}))


def test_rows_are_counted_from_the_first_of_data(store):
    with pytest.raises(InputError, match="row 2, column 'a': 'inf'"):
        read(store({"a": [1, np.inf, 3], "y": [0, 1, 1]}))


def test_a_file_that_is_empty_cut_off_or_too_large_is_refused(store, save, monkeypatch):
    with pytest.raises(InputError, match="the table is empty"):
        read(store({"a": pa.array([], pa.float64())}))
    with pytest.raises(InputError, match="damaged or cut off"):
        read(save(pd.DataFrame({"a": [1]}).to_parquet()[:-9], "cut.parquet"))
    path = store({"a": ["x" * 1000] * 1000, "y": [0, 1] * 500})
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    with pytest.raises(InputError, match="larger than the limit"):
        read(path)
    monkeypatch.setattr(limits, "MAX_CELLS", 1999)
    with pytest.raises(InputError, match="limit of 1,999 cells"):
        read(path)


@pytest.mark.parametrize("type_is_loaded", [True, False])
def test_periods_are_dates_and_not_their_numbers(store, type_is_loaded):
    path = store(pd.DataFrame({"month": pd.PeriodIndex(["2020-01", None, "2021-12"], freq="M"), "y": [0, 1, 0]}))
    kind = pyarrow.parquet.read_schema(path).types[0]
    if not type_is_loaded:  # as in a process that has written no such file
        pa.unregister_extension_type("pandas.period")
    try:
        with pytest.raises(InputError, match="'month' holds dates"):
            read(path)
    finally:
        if not type_is_loaded:
            pa.register_extension_type(kind)
