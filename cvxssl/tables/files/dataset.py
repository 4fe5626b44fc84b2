"""A file's columns as features and labels, and another file's columns to match them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pyarrow as pa

from cvxssl.errors import InputError, warn
from cvxssl.tables.columns import Columns
from cvxssl.tables.encoding import Column
from cvxssl.tables.files import kinds, svmlight
from cvxssl.tables.files.counts import Counts, read_counts
from cvxssl.tables.files.features import fitted_features, model_features
from cvxssl.tables.files.formats import File, read_file, read_table, tells_format
from cvxssl.tables.files.labels import LabelOptions, as_typed, read_labels
from cvxssl.tables.files.numbers import as_floats
from cvxssl.tables.files.odd_rows import check_first_row, check_later_rows
from cvxssl.tables.files.table import Field, FileOptions, Table
from cvxssl.tables.labels import Labels
from cvxssl.tables.messages import listed, shown
from cvxssl.utils.matrices import Matrix, dense

_FLAGS = [field.name for field in fields(FileOptions)]


@dataclass(frozen=True, kw_only=True)
class DataOptions(FileOptions, LabelOptions):
    """How to read a data file. The last two fields are for repeating a fit, which may be of an earlier release.

    With ``trusts_marks``, 1.234 between semicolons is a decimal number, and male and Male are two categories.
    """

    ignore: Sequence[str] = ()
    counts: Sequence[str] = ()
    keeps_ids: bool = False
    trusts_marks: bool = False

    def for_model(self, columns: Columns, path: str) -> Self:
        """With the flags and the marker of a model's fit, where the user gave none."""
        stored = dict(columns.source.get("flags", {}))
        if tells_format(path):
            stored.pop("format", None)
        stored = {flag: value for flag, value in stored.items() if getattr(self, flag) is None}
        return replace(self, **stored, trusts_marks=bool(columns.source) and "flags" not in columns.source)

    def for_unlabeled_file(self) -> Self:
        """--format holds for that file only if its name tells none."""
        if tells_format(self.unlabeled_file or ""):
            return replace(self, format=None)
        return self


@dataclass(frozen=True)
class Dataset:
    """All rows, in the files' order. docs/formats.md has the keys of ``columns.source``."""

    X: Matrix
    labels: Labels
    columns: Columns
    counts: Sequence[Counts] = ()


def read_dataset(
    path: str, options: DataOptions, features: Sequence[str] | None = None, encoding: Sequence[Column] | None = None
) -> Dataset:
    """Read a data file and, after its rows, those of a file of unlabeled rows.

    ``features`` names the feature columns in order, as a model does; by default they are all the others. Those
    that a model's ``encoding`` names are read as that model reads them.
    """
    if path == options.unlabeled_file == "-":
        raise InputError("Only one file can come from standard input.")
    file = read_file(path, options)
    if file.format == "svmlight":
        data = _from_svmlight(file, options)
    else:
        ignored = [name.strip() for text in options.ignore for name in (text, *text.split(","))]
        table = _table(file, options, [options.label or "", *ignored, *(features or ())], as_text=False)
        # The bytes and the cells each take as much memory as the file, which the next steps can use.
        del file
        data = _from_table(table, options, features, encoding or ())
        del table
        pa.default_memory_pool().release_unused()
    labels = data.labels
    flags = {flag: getattr(options, flag) for flag in [*_FLAGS, "unlabeled"] if getattr(options, flag) is not None}
    if labels.guessed_marker is not None:
        flags["unlabeled"] = as_typed(labels.guessed_marker)
    codes = np.pad(labels.codes, (0, data.X.shape[0] - len(labels.codes)), constant_values=-1)
    columns = replace(data.columns, source=data.columns.source | {"flags": flags})
    return replace(data, labels=replace(labels, codes=codes), columns=columns)


def read_rows(
    path: str, options: DataOptions, columns: Columns, width: int, keep: Sequence[str] = ()
) -> tuple[Matrix, list[tuple[str, np.ndarray]]]:
    """A model's ``width`` features, unscaled, from any file that has their columns; and the columns to ``keep``."""
    options = options.for_model(columns, path)
    file = read_file(path, options)
    if file.format == "svmlight":
        if keep or any(column.categories for column in columns.encoding or ()):
            raise file.origin.error("an svmlight file has no columns for --keep, nor for a model's categories.")
        return svmlight.matched_features(file.origin, file.data, columns.source.get("index_base"), width), []
    table, places, kept = _match(file, options, columns, len(columns.encoding or range(width)), keep)
    copies = []
    for k in kept:
        cells = table.texts(k)
        copies.append((table.names[k], np.array([*cells.values, ""], dtype=object)[cells.codes]))
    return model_features(table, places, columns.encoding), copies


def _table(file: File, options: DataOptions, expected: Collection[str] | None, as_text: bool) -> Table:
    return replace(read_table(file, options, expected, as_text), is_of_earlier_fit=options.trusts_marks)


def _from_svmlight(file: File, options: DataOptions) -> Dataset:
    if options.label is not None or options.ignore or options.counts:
        message = "svmlight has no columns for --label, --ignore or --counts. If it is a table, pass --format csv."
        raise file.origin.error(message)
    X, table = svmlight.read_svmlight(file.origin, file.data)
    matrices = [X]
    if options.unlabeled_file is not None:
        other = read_file(options.unlabeled_file, options.for_unlabeled_file())
        if other.format != "svmlight":
            raise other.origin.error(f"this must be an svmlight file, as {file.origin.name} is.")
        matrices.append(svmlight.read_svmlight(other.origin, other.data)[0])
    X, base = svmlight.joined(matrices)
    return Dataset(X, read_labels(table, 0, options), Columns(source={"index_base": base}))


def _from_table(
    table: Table, options: DataOptions, features: Sequence[str] | None, encoding: Sequence[Column]
) -> Dataset:
    if len(table.fields) < 2:
        remedy = " Name what separates the cells with --separator." if table.separator else ""
        raise table.origin.error(f"there is only one column.{remedy}")
    ignored = {k for text in options.ignore for k in table.select(text, "--ignore")}
    used = [k for k in table.used_columns() if k not in ignored]
    target = _label_column(table, options.label or table.label, used)
    source: dict[str, object] = {"label": table.names[target]}
    if not table.has_header:
        source["width"] = max([*used, *ignored]) + 1
    if options.header_row is None:
        check_first_row(table, None if options.classes else target)
    places = [k for k in used if k != target]
    check_later_rows(table, places)
    found = _find(table, [column.name for column in encoding])
    known = {k: replace(column, name=table.names[k]) for column in encoding for k in found[column.name]}
    keeps_ids = options.keeps_ids or features is not None
    ids = []
    if features is None:
        ids = [k for k in places if k not in known and _is_id(table, k, keeps_ids)]
        features = [table.names[k] for k in places if k not in ids]
    places = _named(table, features)
    tables = [(table, places)]
    if options.unlabeled_file is not None and features:
        names = tuple(table.names[k] for k in places)
        tables.append(_unlabeled_table(options.unlabeled_file, options, Columns(names, source=source)))
    X, columns = fitted_features(tables, known, ids, keeps_ids)
    labels = read_labels(table, target, options)
    if not table.has_header and options.header_row is None:
        warn(
            f"{table.origin.name} has no header. The data start in row {table.rows[0]}, column {target + 1} is the "
            f"label, and the features are the columns {listed([k + 1 for k in places])}; --ignore leaves out an id."
        )
    counts = [read_counts(path, options, [each for each, _ in tables]) for path in options.counts]
    return Dataset(X, labels, replace(columns, source=source), counts)


def _unlabeled_table(path: str, options: DataOptions, columns: Columns) -> tuple[Table, list[int]]:
    file = read_file(path, options.for_unlabeled_file())
    width = len(columns.names or ())
    if file.format == "svmlight":
        X = dense(svmlight.matched_features(file.origin, file.data, None, width))
        numbers = [Field(str(k + 1), pa.chunked_array([column])) for k, column in enumerate(X.T)]
        return Table(file.origin, numbers, 1 + np.arange(len(X))), list(range(width))
    table, places, _ = _match(file, options, columns, width)
    check_later_rows(table, places)
    return table, places


def _label_column(table: Table, label: str | None, used: list[int]) -> int:
    """The one that is named, else the one named label, else the last."""
    if label is not None:
        named = table.select(label, "--label")
    else:
        named = [k for k in table.find("label") if k in used] or used[-1:]
    if len(named) != 1 or named[0] not in used:
        raise table.origin.error(f"the label must be one column that is not ignored. Name it with --label. {table}")
    number = named[0] + 1
    if label is None and not table.names[named[0]]:
        raise table.origin.error(f"column {number} has no name. Pass --label {number} or --ignore {number}.")
    return named[0]


def _is_id(table: Table, k: int, keeps_ids: bool) -> bool:
    """A first column without a name holds row names, which count as ids."""
    if not table.names[k] and k > 0:
        raise table.origin.error(f"column {k + 1} has no name. Name it, or leave it out with --ignore {k + 1}.")
    may_be_id = not keeps_ids and kinds.is_id_name(table.names[k])
    return not table.names[k] or (may_be_id and kinds.are_ids(as_floats(table.fields[k].cells, table.decimal)))


def _match(
    file: File, options: DataOptions, columns: Columns, width: int, keep: Sequence[str] = ()
) -> tuple[Table, list[int], list[int]]:
    """Another file's table, and the places of the ``width`` raw columns and of those to ``keep``."""
    names = columns.raw_names or ()
    is_by_position = not names or "width" in columns.source
    expected = None if is_by_position else [*names, str(columns.source.get("label", ""))]
    table = _table(file, options, expected, as_text=bool(keep))
    if options.header_row is None:
        check_first_row(table)
    kept = list(dict.fromkeys(k for text in keep for k in table.select(text, "--keep")))
    if is_by_position:
        return table, _by_position(table, columns, width, kept), kept
    if not table.has_header:
        raise table.origin.error(f"there is no header, and columns are matched by name. Add one with {listed(names)}.")
    return table, _named(table, names), kept


def _find(table: Table, names: Sequence[str]) -> dict[str, list[int]]:
    """The columns of each name. Of two names that differ only in letter case, one must not stand in for the other."""
    spellings = Counter(map(str.casefold, names))
    twins = {name for name in names if spellings[name.casefold()] > 1}
    return {name: [k for k in table.find(name) if table.names[k] == name or name not in twins] for name in names}


def _named(table: Table, names: Sequence[str]) -> list[int]:
    found = _find(table, names)
    for name, places in found.items():
        if len(places) > 1:
            numbers = listed([k + 1 for k in places])
            raise table.origin.error(f"the columns {numbers} are all named {shown(name)}. Rename all but one.")
    missing = [name for name in names if not found[name]]
    if missing:
        raise table.origin.error(f"the column(s) {listed(missing)} are missing. {table}")
    return [found[name][0] for name in names]


def _by_position(table: Table, columns: Columns, width: int, kept: list[int]) -> list[int]:
    """The features have no names, so the file must have the original's columns, those but the label, or just them."""
    present = table.used_columns()
    original = columns.source.get("width")
    if columns.raw_names and isinstance(original, int):
        everything = [str(k + 1) for k in range(min(original, len(table.fields) + 2))]
        for names in (everything, [name for name in everything if name != columns.source.get("label")]):
            places = {name: k for k, name in enumerate(names)}
            if present[-1] < len(names) <= len(table.fields) and places.keys() >= set(columns.raw_names):
                return [places[name] for name in columns.raw_names]
    else:
        original = width + 1
        labels = table.find("label")
        present = [k for k in present if k not in labels]
        if len(present) > width and set(kept) & set(present):
            present = [k for k in present if k not in kept]
            numbers = listed([k + 1 for k in present[:width]])
            warn(f"{table.origin.name}: the model has no names for its features, so it takes the columns {numbers}.")
        if len(present) == original and not labels:
            present.pop()
    if len(present) != width:
        raise table.origin.error(
            f"there are {len(present)} columns, and they are matched by position. "
            f"Give the {width} features alone, or all {original} columns with the label."
        )
    return present
