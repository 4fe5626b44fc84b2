"""A Parquet file as CSV text."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from cvxssl.tables.files.packing import check_bytes, check_cells, damaged
from cvxssl.tables.files.source import Source

_REMEDY = "Save fewer rows or columns, or write it as CSV, which has no limit."


def from_parquet(file: Source) -> Source:
    try:
        return _convert(file)
    except (pa.ArrowException, OSError) as error:
        raise damaged(file.name, error) from error


def _convert(file: Source) -> Source:
    parquet = pyarrow.parquet.ParquetFile(pa.BufferReader(file.data))
    metadata, schema = parquet.metadata, parquet.schema_arrow
    groups = [metadata.row_group(k) for k in range(metadata.num_row_groups)]
    check_cells(file.name, sum(g.column(k).num_values for g in groups for k in range(g.num_columns)), _REMEDY)
    check_bytes(file.name, sum(group.total_byte_size for group in groups), _REMEDY)
    order = _order(schema)
    if not (order and metadata.num_rows):
        raise file.error("the table is empty.")

    header = io.StringIO()
    csv.writer(header, quoting=csv.QUOTE_ALL).writerow(schema.names[k] for k in order)
    text = io.BytesIO()
    text.write(header.getvalue().encode())
    # A text that many rows repeat is stored once. Read as a dictionary, it is measured before it is repeated.
    parquet = pyarrow.parquet.ParquetFile(
        pa.BufferReader(file.data), read_dictionary=range(metadata.num_columns), pre_buffer=False
    )
    for batch in parquet.iter_batches(use_threads=False):
        batch.validate(full=True)
        check_bytes(file.name, text.tell() + sum(_repeated_bytes(batch[k]) for k in order), _REMEDY)
        cells = pa.table([_column(batch, k) for k in order], names=list(map(str, order)))
        pyarrow.csv.write_csv(cells, text, pyarrow.csv.WriteOptions(include_header=False, quoting_style=_style(batch)))
    check_bytes(file.name, text.tell(), _REMEDY)
    categorical = frozenset(position for position, k in enumerate(order) if _is_categorical(schema, k))
    return Source(file.name, text.getvalue(), categorical=categorical, separator=",", first_row=1)


def _order(schema: pa.Schema) -> list[int]:
    """pandas stores its index last, where the label is expected. A named one goes first, and an unnamed one is out."""
    index = [name for name in (schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(name, str)]
    kept = [k for k, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    return sorted(kept, key=lambda k: schema.names[k] not in index)


def _is_categorical(schema: pa.Schema, k: int) -> bool:
    """Categories that are numbers are stored as plain numbers, and only pandas' own note tells."""
    notes = (schema.pandas_metadata or {}).get("columns", ())
    return pa.types.is_dictionary(schema.types[k]) or any(
        (note.get("field_name"), note.get("pandas_type")) == (schema.names[k], "categorical") for note in notes
    )


def _repeated_bytes(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type):
        return 0
    return pc.sum(pc.binary_length(_cells(column.dictionary)).take(column.indices)).as_py() or 0


def _style(batch: pa.RecordBatch) -> str:
    """Without quotation marks, the text is shorter and quicker to read."""
    return "none" if all(pa.types.is_primitive(kind) for kind in batch.schema.types) else "needed"


def _column(batch: pa.RecordBatch, k: int) -> pa.Array:
    """pandas stores a period as its number since 1970, which must not pass for a quantity."""
    field = batch.schema.field(k)
    extension = getattr(field.type, "extension_name", None) or (field.metadata or {}).get(b"ARROW:extension:name")
    if extension not in ("pandas.period", b"pandas.period"):
        return _cells(batch[k])
    import pandas as pd

    is_loaded = isinstance(field.type, pa.ExtensionType)
    settings = field.type.__arrow_ext_serialize__() if is_loaded else field.metadata[b"ARROW:extension:metadata"]
    ordinals, unit = (batch[k].storage if is_loaded else batch[k]).to_pylist(), json.loads(settings)["freq"]
    return pa.array(["?" if n is None else str(pd.Period(ordinal=n, freq=unit)) for n in ordinals], pa.string())


def _cells(column: pa.Array) -> pa.Array:
    """The values as text; a float with the fewest digits that give it back. "?" keeps a row of nulls a row."""
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        cells = _cells(column.dictionary).take(column.indices)
    elif types.is_floating(kind):
        doubles = column.cast(pa.float64())
        cells = pc.if_else(pc.is_nan(doubles), None, doubles)
    elif types.is_boolean(kind):
        cells = pc.if_else(column, "True", "False")
    elif types.is_duration(kind):  # A bare number would depend on the unit.
        cells = pc.binary_join_element_wise(column.cast(pa.int64()).cast(pa.string()), kind.unit, " ")
    elif types.is_timestamp(kind):  # In UTC, which needs no table of time zones.
        cells = column.cast(pa.timestamp(kind.unit))
    else:
        cells = column
    try:
        cells = cells.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records, and bytes that are no text
        cells = pa.array([None if value is None else str(value) for value in column.to_pylist()], pa.string())
    return cells.fill_null("?")
