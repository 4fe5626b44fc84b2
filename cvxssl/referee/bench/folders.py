"""Reading problems from folders, as ``--export`` writes them and as people write them by hand."""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.inputs import as_number
from cvxssl.model.losses import LOSSES
from cvxssl.referee.audit.reading import without_repeats
from cvxssl.referee.bench.instance import FILES, FORMAT, Instance
from cvxssl.referee.text import is_name
from cvxssl.tables.files.delimited import Body
from cvxssl.tables.files.header import NUMBER
from cvxssl.tables.files.layout import Layout
from cvxssl.tables.files.source import Source, read_source
from cvxssl.tables.files.weights import INTERCEPTS, weights_from_text
from cvxssl.tables.terms import listed, shown

_WHOLE = ("n_labeled", "n_unlabeled", "n_features", "count_low", "count_high")
_KEYS = ("format", "version", "name", "loss", "l1", "l2", *_WHOLE)


def problem_folders(root: Path) -> list[Path]:
    """The folder itself if it is one problem's, or else those directly in it that have any of a problem's files."""
    try:
        folders = [root] if (root / "problem.json").exists() else sorted(root.iterdir())
        return [folder for folder in folders if any((folder / name).exists() for name in FILES)]
    except OSError as error:
        raise InputError(f"Cannot read the folder {root}: {error.strerror}.") from error


def read_instance(folder: Path) -> Instance:
    """Any bounds.json and certificate.json are left unread, since a run proves the bounds anew."""
    settings = _settings(folder / "problem.json")
    n, n_unlabeled, d, low, high = (settings[key] for key in _WHOLE)
    X, names = _table(folder / "X.csv", n, d)
    X_unlabeled, others = _table(folder / "X_unlabeled.csv", n_unlabeled, d)
    if names and others and names != others:
        raise InputError(f"{folder / 'X_unlabeled.csv'}: its columns are {listed(others)}; X.csv has {listed(names)}.")
    y = _table(folder / "y.csv", n, 1)[0].ravel()
    for k in np.flatnonzero(abs(y) != 1)[:1]:
        raise InputError(f"{folder / 'y.csv'}: each label must be -1 or 1, and number {k + 1} is {float(y[k])!r}.")
    count = None if (low, high) == (0, n_unlabeled) else (low, high)
    game = settings["loss"], settings["l1"], settings["l2"], count, _baseline(folder / "baseline.csv", d, names)
    return Instance(settings["name"], X, y, X_unlabeled, *game)


def _settings(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=without_repeats)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not valid JSON ({error}).") from error

    def require(condition: object, message: str) -> None:
        if not condition:
            raise InputError(f"{path}: {message}.")

    require(isinstance(document, dict), "it must hold one JSON object")
    # R's jsonlite writes each value as a list of one.
    settings = {key: value[0] if type(value) is list and len(value) == 1 else value for key, value in document.items()}
    require(settings.get("format") == FORMAT, f'"format" must be "{FORMAT}"')
    require(settings.get("version") == 1, f"only version 1 is read, and its version is {settings.get('version')!r}")
    require(not (unknown := [key for key in settings if key not in _KEYS]), f"the format has no key {listed(unknown)}")
    require(not (missing := [key for key in _KEYS if key not in settings]), f"it lacks the key(s) {listed(missing)}")
    name = settings["name"]
    require(is_name(name), "the name must be printable text")
    require(settings["loss"] in list(LOSSES), f"the loss must be one of {', '.join(LOSSES)}, not {settings['loss']!r}")
    for key in ("l1", "l2", *_WHOLE):
        settings[key] = number = as_number(settings[key], f"{path}: {key}")
        require(number >= (least := int(key.startswith("n_"))), f"{key} must be at least {least}, not {number:g}")
        require(key not in _WHOLE or number.is_integer(), f"{key} must be a whole number, not {number!r}")
    settings |= {key: int(settings[key]) for key in _WHOLE}
    is_ordered = settings["count_low"] <= settings["count_high"] <= settings["n_unlabeled"]
    require(is_ordered, "it needs count_low <= count_high <= n_unlabeled")
    return settings


def _layout(source: Source) -> Layout:
    """All data here are numbers, so they begin with the first row that has one. The row above may name the columns."""
    lines, last = source.data.splitlines(keepends=True), source.data.rstrip().rpartition(b"\n")[2]
    separator = source.separator or next((mark for mark in "\t;" if mark.encode() in last), ",")
    above: list[str] = []
    for k, line in enumerate(lines):
        try:
            cells = [cell.strip() for cell in next(csv.reader([line.decode()], delimiter=separator))]
        except csv.Error as error:
            raise source.error(f"this is not a table of numbers ({error}).", f"row {k + 1}") from error
        is_from_pandas = cells == ["", *map(str, range(len(cells) - 1))]
        if any(map(NUMBER.fullmatch, cells)) and not is_from_pandas:
            # R's write.table leaves out the name of the rows' names.
            header = [""] * (len(above) == len(cells) - 1 > 0) + above
            names = header if len(header) == len(cells) else [""] * len(cells)
            return Layout(separator, tuple(names), len(names) * any(names), sum(map(len, lines[:k])), k + 1)
        above = cells if any(cells) else above
    raise source.error("there is no row of numbers in it.")


def _table(path: Path, n_rows: int, width: int) -> tuple[np.ndarray, list[str]]:
    """The numbers and the columns' names, if any. A first column with no name holds row names, as from R or pandas."""
    source = read_source(str(path))
    layout = _layout(source)
    body = Body(source, layout)
    empty = body.empty_columns(range(len(layout.names)))
    columns = [k for k in range(len(layout.names)) if k not in empty]
    if len(columns) > 1 and not layout.names[columns[0]] and all(layout.names[k] for k in columns[1:]):
        columns = columns[1:]
    table, strays, _ = body.numbers(columns)
    for text, place in strays.values():
        raise source.error(f"{shown(text)} is not a finite number.", place)
    for row, k in np.argwhere(np.isnan(table))[:1]:
        raise source.error("a number is missing.", f"row {body.row_numbers()[row]}", layout.column(columns[k]))
    if table.shape != (n_rows, width):
        below = f" below the header {listed(list(layout.names))}" * layout.has_header
        advice = " If its first row only numbers the columns, delete it." * (table.shape == (n_rows + 1, width))
        found = f"{len(table)} row(s) of {len(columns)} number(s){below}"
        raise source.error(f"it has {found}, but by problem.json it must have {n_rows} of {width}.{advice}")
    names = [layout.names[k] for k in columns]
    return np.ascontiguousarray(table), names if all(names) else []


def _baseline(path: Path, n_features: int, columns: list[str]) -> np.ndarray:
    source = read_source(str(path))
    weights = weights_from_text(source, source.lines().read())
    if weights.table.shape not in ((1, n_features + 1), (n_features + 1, 1)):
        raise source.error(
            f"it has {' × '.join(map(str, weights.table.shape))} numbers, but by problem.json it must list "
            f"{n_features} coefficient(s) and then the intercept."
        )
    # R puts the intercept first, so names must show that the order is the format's.
    names = list(weights.names or ())
    if names and (names[-1].casefold() not in INTERCEPTS or (columns and names[:-1] != columns)):
        raise source.error(f"it lists {listed(names)}. The order must be that of X.csv's columns, then 'intercept'.")
    return weights.table.ravel()
