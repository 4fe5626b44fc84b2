"""A file's columns as features and labels, and another file's columns to match them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvxssl.errors import InputError, warn
from cvxssl.tables.columns import Columns
from cvxssl.tables.encoding import Column
from cvxssl.tables.files.delimited import Body
from cvxssl.tables.files.features import Part, categorical_columns, fitted_features, model_features
from cvxssl.tables.files.labels import LabelCells, LabelRule, resolve_labels
from cvxssl.tables.files.layout import NAME_THE_LABEL, Layout, find_layout
from cvxssl.tables.files.source import Source, read_source
from cvxssl.tables.files.svmlight import index_base, is_svmlight, joined, read_svmlight, reindexed
from cvxssl.tables.labels import Labels
from cvxssl.tables.terms import listed, shown
from cvxssl.utils.matrices import Matrix, dense


@dataclass(frozen=True)
class Dataset:
    """All rows, in the files' order.

    ``columns.source`` has "index_base" for svmlight. For CSV it has "label", the label column's name, and for CSV
    without a header "width", the number of columns.
    """

    X: Matrix
    labels: Labels
    columns: Columns


def read_dataset(
    path: str,
    rule: LabelRule | None = None,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    unlabeled_path: str | None = None,
    features: Sequence[str] | None = None,
    encoding: Sequence[Column] | None = None,
) -> Dataset:
    """Read a data file and, after its rows, those of a file of unlabeled rows.

    ``features`` names the feature columns in order, as a model does; by default they are all the others. Those
    that a model's ``encoding`` names are read as that model reads them.
    """
    if path == unlabeled_path == "-":
        raise InputError("Only one file can come from standard input.")
    rule = replace(rule or LabelRule(), has_unlabeled_file=unlabeled_path is not None)
    source = read_source(path)
    if is_svmlight(source):
        if label is not None or ignore:
            raise source.error("this is an svmlight file, which has no columns for --label or --ignore to name.")
        return _from_svmlight(source, rule, unlabeled_path)
    rule = replace(rule, marker=source.marker) if rule.marker is None else rule
    label = source.label if label is None else label
    body = _body(source, [label or "", *ignore], rule.marker)
    places, target, facts = _choose(body, label, ignore, features)
    known = _known(body, places, encoding or ())
    categorical = {j for j, k in enumerate(places) if k in source.categorical and j not in known}
    categorical |= {j for j, column in known.items() if column.categories}
    parts, extra = [Part.read(body, places, categorical, target)], None
    if unlabeled_path is not None:
        other, names = read_source(unlabeled_path), tuple(body.layout.names[k] for k in places)
        if is_svmlight(other):
            extra = dense(_match_indices(other, None, len(places)))
        else:
            parts.append(Part.read(*_match(other, Columns(names, source=facts), len(places))[:2], categorical))
    X, columns = fitted_features(parts, known, categorical, extra)
    return Dataset(X, _padded(_labels(parts[0], rule, target), X), replace(columns, source=facts))


def read_features(path: str, columns: Columns, width: int) -> Matrix:
    """The ``width`` features that ``columns`` describes, unscaled, from any file that has their columns."""
    return read_rows(path, columns, width)[0]


def read_rows(
    path: str, columns: Columns, width: int, keep: Sequence[str] = ()
) -> tuple[Matrix, list[tuple[str, np.ndarray]]]:
    """The same features, and the name and the cells of each column that --keep names."""
    source = read_source(path)
    if is_svmlight(source):
        if keep:
            raise source.error("this is an svmlight file, which has no columns for --keep to name.")
        if categorical_columns(columns.encoding or ()):
            raise source.error("the model takes columns of categories, which an svmlight file cannot hold.")
        return _match_indices(source, columns.source.get("index_base"), width), []
    body, places, kept = _match(source, columns, len(columns.encoding or range(width)), keep)
    X = model_features(body, places, columns.encoding)
    cells = [np.array(texts, dtype=object)[codes] for texts, codes in body.texts(kept)]
    return X, [(body.layout.names[k], each) for k, each in zip(kept, cells, strict=True)]


def _match(source: Source, columns: Columns, width: int, keep: Sequence[str] = ()) -> tuple[Body, list[int], list[int]]:
    """Another file's body, and the places of the ``width`` raw columns and of those to ``keep``."""
    names = columns.raw_names
    body = _body(source, [*(names or ()), str(columns.source.get("label", ""))])
    kept = list(dict.fromkeys(k for each in keep for k in _listed(body, each, "--keep")))
    if not names or "width" in columns.source:
        return body, _match_positions(body, columns, width, kept), kept
    if not body.layout.has_header:
        raise source.error(f"there is no header, and columns are matched by name. Add one with {listed(list(names))}.")
    return body, _named(body, names), kept


def _padded(labels: Labels, X: Matrix) -> Labels:
    """The further rows of X are unlabeled."""
    return replace(labels, codes=np.pad(labels.codes, (0, X.shape[0] - len(labels.codes)), constant_values=-1))


def _from_svmlight(source: Source, rule: LabelRule, unlabeled_path: str | None) -> Dataset:
    X, cells = read_svmlight(source)
    labels = resolve_labels(cells, rule)
    parts = [X]
    if unlabeled_path is not None:
        other = read_source(unlabeled_path)
        if not is_svmlight(other):
            raise other.error(f"this must be an svmlight file, as {source.name} is.")
        parts.append(read_svmlight(other)[0])
    X, base = joined(parts)
    return Dataset(X, _padded(labels, X), Columns(source={"index_base": base}))


def _body(source: Source, names: Sequence[str], marker: str | None = None) -> Body:
    layout = find_layout(source, names, marker)
    body = Body(source, layout)
    beyond = range(layout.header_width, len(layout.names)) if layout.has_header else ()
    if len(body.empty_columns(beyond)) < len(beyond):  # R leaves out the first name, so all others would shift.
        raise source.error(
            f"the header has {layout.header_width} cell(s), but the rows have {len(layout.names)}. Name every column.",
            f"row {layout.first_row - 1}",
        )
    return body


def _columns_in_use(body: Body) -> list[int]:
    """All columns but those with neither a name nor a value, which spreadsheets add."""
    layout = body.layout
    unnamed = [k for k, name in enumerate(layout.names) if not (name and layout.has_header)]
    empty = body.empty_columns(unnamed)
    return [k for k in range(len(layout.names)) if k not in empty]


def _choose(
    body: Body, label: str | None, ignore: Sequence[str], names: Sequence[str] | None
) -> tuple[list[int], int, dict[str, Any]]:
    """The feature columns, the label column, and the ``source`` of their Columns."""
    source, layout = body.source, body.layout
    if len(layout.names) < 2:
        raise source.error("there is only one column. Separate the cells by commas, semicolons, tabs or spaces.")
    ignored = {k for names in ignore for k in _listed(body, names, "--ignore")}
    columns = [k for k in _columns_in_use(body) if k not in ignored]
    named = [k for k in layout.find("label") if k not in ignored] if label is None else _chosen(body, label, "--label")
    if len(named) > 1:
        raise _same_name(body, named)
    if ignored.intersection(named):
        raise InputError(f"--label and --ignore both name {layout.column(named[0])}.")
    target = (named or columns or [0])[-1]
    if not named and not layout.names[target]:
        raise source.error(f"column {target + 1} has no name. Pass --label {target + 1} or --ignore {target + 1}.")
    features = _features(body, [k for k in columns if k != target]) if names is None else _named(body, names)
    facts: dict[str, Any] = {"label": layout.names[target]}
    if not layout.has_header:
        facts["width"] = max(*columns, *ignored, target) + 1
    return features, target, facts


def _known(body: Body, places: list[int], encoding: Sequence[Column]) -> dict[int, Column]:
    """The encoding of each of these columns that a model has, under the file's spelling of its name."""
    names = [body.layout.names[k] for k in places] if encoding else []
    exact, present = {column.name: column for column in encoding}, set(names)
    loose = {name.casefold(): column for name, column in exact.items() if name not in present}
    found = [exact.get(name) or loose.get(name.casefold()) for name in names]
    return {j: replace(column, name=names[j]) for j, column in enumerate(found) if column}


def _labels(part: Part, rule: LabelRule, target: int) -> Labels:
    source, layout = part.body.source, part.body.layout
    assert part.labels is not None
    labels = resolve_labels(part.labels, rule)
    if not layout.has_header:
        _check_first_row(part.labels, labels, rule)
        warn(
            f"{source.name} has no header. The data start in row {layout.first_row}, column {target + 1} is the label, "
            f"and the features are the columns {listed([k + 1 for k in part.places])}; --ignore leaves out an id."
        )
    return labels


def _lookup(layout: Layout, name: str) -> list[int]:
    """The columns that a user means by a name or, failing that, by a number that counts from 1."""
    name = name.strip()
    return (layout.find(name) if name else []) or [k for k in range(len(layout.names)) if str(k + 1) == name]


def _chosen(body: Body, name: str, flag: str) -> list[int]:
    if not (found := _lookup(body.layout, name)):
        raise body.source.error(f"there is no column {shown(name)} for {flag}. {body.layout}")
    return found


def _listed(body: Body, names: str, flag: str) -> list[int]:
    return _lookup(body.layout, names) or [k for name in names.split(",") for k in _chosen(body, name, flag)]


def _same_name(body: Body, columns: list[int]) -> InputError:
    return body.source.error(
        f"the columns {listed([k + 1 for k in columns])} are all named {shown(body.layout.names[columns[0]])}. "
        "Rename all but one."
    )


def _features(body: Body, columns: list[int]) -> list[int]:
    """These columns without a leading one of row names, once each is known to have a name of its own."""
    source, names = body.source, body.layout.names
    if columns[:1] == [0] and not names[0]:
        warn(f"{source.name}: column 1 has no name, so it is taken for row names and left out.")
        columns = columns[1:]
    if not columns:
        raise source.error("no column is left for the features.")
    uses = Counter(names)
    for k in columns:
        if not names[k]:
            raise source.error(f"column {k + 1} has no name. Name it, or leave it out with --ignore {k + 1}.")
        if uses[names[k]] > 1:
            raise _same_name(body, body.layout.find(names[k]))
        if names[k].casefold() in ("id", "index", "unnamed: 0"):
            warn(f"{source.name}: {body.layout.column(k)} is used as a feature. --ignore {k + 1} leaves it out.")
    return columns


def _check_first_row(cells: LabelCells, labels: Labels, rule: LabelRule) -> None:
    """A header such as 400,410,420,species looks like data, but its word is the label of no other row."""
    first, classes = labels.codes[0], labels.classes.tolist()
    is_alone = first >= 0 and isinstance(classes[first], str) and (labels.codes == first).sum() == 1
    if is_alone and len(classes) > 2 and rule.classes is None:
        raise InputError(f"{cells.place(cells.codes[0])}: no other row has {classes[first]!r}. {NAME_THE_LABEL}")


def _named(body: Body, names: Sequence[str]) -> list[int]:
    layout = body.layout
    exact: dict[str, list[int]] = {}
    for k, name in enumerate(layout.names):
        exact.setdefault(name, []).append(k)
    # Of two features that differ only in letter case, one must not stand in for the other.
    spellings = Counter(name.casefold() for name in names)
    found = [exact.get(name) or (layout.find(name) if spellings[name.casefold()] == 1 else []) for name in names]
    if missing := [name for name, matches in zip(names, found, strict=True) if not matches]:
        raise body.source.error(f"the column(s) {listed(missing)} are missing. {layout}")
    for matches in found:
        if len(matches) > 1:
            raise _same_name(body, matches)
    return [matches[0] for matches in found]


def _match_positions(body: Body, columns: Columns, width: int, kept: list[int]) -> list[int]:
    """The features have no names, so the file must have the original's columns, those but the label, or just them."""
    present = _columns_in_use(body)
    original, raw = columns.source.get("width"), columns.raw_names
    if raw and isinstance(original, int):
        everything = [str(k + 1) for k in range(min(original, len(body.layout.names) + 2))]
        for names in (everything, [name for name in everything if name != columns.source.get("label")]):
            if present[-1] < len(names) <= len(body.layout.names) and set(raw) <= set(names):
                return [names.index(name) for name in raw]
    else:
        original = width + 1
        present = [k for k in present if k not in body.layout.find("label")]
        if len(present) > width and (ids := set(kept).intersection(present)):
            present = [k for k in present if k not in ids]
            features = listed([k + 1 for k in present[:width]])
            warn(f"{body.source.name}: the model has no names for its features, so it takes the columns {features}.")
        if len(present) == original and not body.layout.find("label"):
            present.pop()
    if len(present) != width:
        raise body.source.error(
            f"there are {len(present)} columns, and they are matched by position. "
            f"Give the {width} features alone, or all {original} columns with the label."
        )
    return present


def _match_indices(source: Source, base: int | None, width: int) -> Matrix:
    X, _ = read_svmlight(source)
    if base is None or base not in (0, 1):
        base = index_base(X)
        if X.shape[1] - base > width or (base and X.shape[1] <= width):
            raise source.error(
                f"the {width} features were not read from an svmlight file, and this file's indices run from neither "
                f"0 to {width - 1} nor 1 to {width}. Give the rows as CSV."
            )
    if base > index_base(X):
        raise source.error("this file uses the index 0, but the model's indices count from 1.")
    if X.shape[1] > base + width:
        warn(f"{source.name}: the model has no weight for indices above {base + width - 1}, so they are left out.")
    return reindexed(X, base, width)
