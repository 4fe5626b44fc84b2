"""A Parquet file, with the types that it declares."""

import base64

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from cvxssl.tables.files.table import Field, FileOptions, Origin, Table


def read_parquet(origin: Origin, data: bytes, options: FileOptions) -> Table:
    try:
        table, schema = _read(origin, data)
        fields = [field for k, declared in enumerate(schema) for field in _fields(table[k], declared)]
    except (pa.ArrowException, OSError) as error:
        raise origin.damaged(error) from None
    # pandas stores its index last, where the label is expected. A named one goes first, and an unnamed one is out.
    fields = [field for field in fields if not field.name.startswith("__index_level_")]
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    fields.sort(key=lambda field: field.name not in index)
    for part in index:
        if isinstance(part, dict) and part["name"] is not None:  # Of a RangeIndex it stores only the bounds.
            numbers = part["start"] + part["step"] * np.arange(len(table))
            fields.insert(0, Field(str(part["name"]), pa.chunked_array([numbers])))
    return Table(origin, fields, 1 + np.arange(len(table)), decimal=options.decimal)


def _read(origin: Origin, data: bytes) -> tuple[pa.Table, pa.Schema]:
    """The table, and the schema that was written. Only that knows a dictionary of numbers."""
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    schema = file.schema_arrow
    stored = (file.metadata.metadata or {}).get(b"ARROW:schema")
    if stored:
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored)))
    groups = [file.metadata.row_group(k) for k in range(file.num_row_groups)]
    chunks = [group.column(k) for group in groups for k in range(group.num_columns)]
    origin.check_size(sum(group.total_byte_size for group in groups), sum(chunk.num_values for chunk in chunks))
    if not file.metadata.num_rows or not chunks:
        raise origin.error("the table is empty.")
    # A text that many rows repeat is stored once. Read as a dictionary, it is measured before it is repeated.
    delta = {chunk.path_in_schema for chunk in chunks if any("DELTA" in name for name in chunk.encodings)}
    as_dictionary = list({chunk.path_in_schema for chunk in chunks} - delta)
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=as_dictionary, pre_buffer=False)
    batches = []
    n_bytes = 0
    for batch in file.iter_batches(use_threads=False):
        batch.validate(full=True)
        n_bytes += sum(map(_count_bytes, batch.columns))
        origin.check_size(n_bytes)
        batches.append(batch)
    return pa.Table.from_batches(batches), schema


def _count_bytes(column: pa.Array) -> int:
    if pa.types.is_dictionary(column.type):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    return column.nbytes


def _fields(column: pa.ChunkedArray, declared: pa.Field) -> list[Field]:
    """The column; or one for each entry, if its rows are lists of equal length."""
    name = declared.name.strip()
    kind = declared.type
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        lengths = pc.list_value_length(column).drop_null().unique().to_pylist()
        if len(lengths) == 1 and pa.types.is_primitive(kind.value_type):
            entries = [declared.with_name(f"{name}[{k}]").with_type(kind.value_type) for k in range(lengths[0])]
            return [_fields(pc.list_element(column, k), entry)[0] for k, entry in enumerate(entries)]
    levels = None
    if pa.types.is_dictionary(kind) and kind.ordered:
        levels = []
        if pa.types.is_dictionary(column.type):
            levels = column.combine_chunks().dictionary.cast(pa.string()).to_pylist()
    is_date = pa.types.is_temporal(kind) or "pandas.period" in f"{kind} {declared.metadata}"
    return [Field(name, _cells(column), pa.types.is_dictionary(kind), is_date, levels=levels)]


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Integers as they are, floats as doubles, and all else as text."""
    kind = column.type
    if pa.types.is_integer(kind):
        return column
    if pa.types.is_floating(kind):
        doubles = column.cast(pa.float64())
        return pc.if_else(pc.is_nan(doubles), None, doubles)
    if pa.types.is_decimal(kind):
        return column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_boolean(kind):
        return pc.if_else(column, "True", "False")
    if pa.types.is_timestamp(kind):  # In UTC, which needs no table of time zones.
        column = column.cast(pa.timestamp(kind.unit))
    try:
        return column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records, and bytes that are no text
        texts = [None if value is None else str(value) for value in column.to_pylist()]
        return pa.chunked_array([texts], pa.string())
