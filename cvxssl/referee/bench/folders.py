"""Reading problems from folders, as ``--export`` writes them and as people write them by hand."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.losses import LOSSES
from cvxssl.referee.audit.reading import weights_from_table, without_repeats
from cvxssl.referee.audit.weights import INTERCEPTS
from cvxssl.referee.bench.instance import FILES, FORMAT, Instance
from cvxssl.referee.text import is_name
from cvxssl.tables.files.arrays import read_array
from cvxssl.tables.files.formats import read_file
from cvxssl.tables.files.table import FileOptions
from cvxssl.tables.messages import listed
from cvxssl.utils.arguments import as_number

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


def _table(path: Path, n_rows: int, width: int) -> tuple[np.ndarray, list[str]]:
    """The numbers and the columns' names, if any."""
    array = read_array(read_file(str(path), FileOptions()))
    if array.values.shape != (n_rows, width):
        found = "{} row(s) of {} number(s)".format(*array.values.shape)
        advice = " If its first row only numbers the columns, delete it." * (array.values.shape == (n_rows + 1, width))
        raise InputError(f"{path}: it has {found}, but by problem.json it must have {n_rows} of {width}.{advice}")
    return array.values, array.column_names


def _baseline(path: Path, n_features: int, columns: list[str]) -> np.ndarray:
    weights = weights_from_table(read_file(str(path), FileOptions()))
    if weights.table.shape not in ((1, n_features + 1), (n_features + 1, 1)):
        raise weights.error(
            f"it has {' × '.join(map(str, weights.table.shape))} numbers, but by problem.json it must list "
            f"{n_features} coefficient(s) and then the intercept."
        )
    # R puts the intercept first, so names must show that the order is the format's.
    names = list(weights.names or ())
    if names and (names[-1].casefold() not in INTERCEPTS or (columns and names[:-1] != columns)):
        raise weights.error(f"it lists {listed(names)}. The order must be that of X.csv's columns, then 'intercept'.")
    return weights.table.ravel()
