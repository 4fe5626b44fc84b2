"""A problem as plain files: what a command reads, what ``--export`` writes, and what people write by hand."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.losses import LOSSES
from cvxssl.referee.audit.reading import weights_from_table, without_repeats
from cvxssl.referee.audit.weights import INTERCEPTS
from cvxssl.referee.bench.instance import ROW_WEIGHTS, Instance, beyond_arrays, count_limits
from cvxssl.referee.text import is_name
from cvxssl.tables.files.arrays import NamedArray, read_array
from cvxssl.tables.files.formats import read_file
from cvxssl.tables.files.table import FileOptions
from cvxssl.tables.messages import listed
from cvxssl.utils.arguments import as_number

_FORMAT = "cvxssl-bench-problem"
_VERSION = 2
#: The keys that version 2 adds, with the values that version 1 implies.
_SINCE_VERSION_2 = {"fit_intercept": True, "weighted": False}

#: Each of these attributes of an instance has a CSV file of its name.
_TABLES = ("X", "y", "X_unlabeled", "baseline")
_WEIGHT_TABLES = ("sample_weight", "unlabeled_weight")
ANSWER = "answer.txt"
FILES = ("problem.json", *(f"{name}.csv" for name in _TABLES + _WEIGHT_TABLES), ANSWER)


@dataclass(frozen=True, kw_only=True)
class _ProblemSettings:
    """problem.json, without its format and version."""

    name: str
    n_labeled: int
    n_unlabeled: int
    n_features: int
    loss: str
    l1: float
    l2: float
    count_low: int
    count_high: int
    fit_intercept: bool
    weighted: bool


def require_files_suffice(instance: Instance) -> None:
    unstated = beyond_arrays(instance)
    if unstated:
        raise InputError(
            f"The benchmark's files cannot state all of the problem {instance.name!r} ({', '.join(unstated)}), "
            "so a command cannot be given it. Run your solver as a Python function, or leave this problem out."
        )


def write_files(instance: Instance, folder: Path) -> None:
    """Seventeen digits give every float back exactly."""
    require_files_suffice(instance)
    low, high = count_limits(instance)
    settings = _ProblemSettings(
        name=instance.name,
        n_labeled=len(instance.X),
        n_unlabeled=len(instance.X_unlabeled),
        n_features=instance.X.shape[1],
        loss=str(instance.loss),
        l1=instance.l1,
        l2=instance.l2,
        count_low=low,
        count_high=high,
        fit_intercept=instance.fit_intercept,
        weighted=ROW_WEIGHTS in instance.extras,
    )
    document = {"format": _FORMAT, "version": _VERSION, **asdict(settings)}
    (folder / "problem.json").write_text(json.dumps(document, indent=1) + "\n", encoding="ascii")
    tables = list(_TABLES)
    if settings.weighted:
        tables += _WEIGHT_TABLES
    for name in tables:
        np.savetxt(folder / f"{name}.csv", getattr(instance, name), fmt="%.17g", delimiter=",")


def problem_folders(root: Path) -> list[Path]:
    """The folder itself if it is one problem's, or else those directly in it that have any of a problem's files."""
    try:
        if (root / "problem.json").exists():
            return [root]
        return [folder for folder in sorted(root.iterdir()) if _has_problem_file(folder)]
    except OSError as error:
        raise InputError(f"Cannot read the folder {root}: {error.strerror}.") from error


def _has_problem_file(folder: Path) -> bool:
    return any((folder / name).exists() for name in FILES)


def read_instance(folder: Path) -> Instance:
    """Any bounds.json and certificate.json are left unread, since a run proves the bounds anew."""
    settings = _read_settings(folder / "problem.json")
    labeled = _read_table(folder / "X.csv", settings.n_labeled, settings.n_features)
    unlabeled = _read_table(folder / "X_unlabeled.csv", settings.n_unlabeled, settings.n_features)
    columns = labeled.column_names
    if columns and unlabeled.column_names and columns != unlabeled.column_names:
        raise InputError(
            f"{folder / 'X_unlabeled.csv'}: its columns are {listed(unlabeled.column_names)}; "
            f"X.csv has {listed(columns)}."
        )
    count = (settings.count_low, settings.count_high)
    return Instance(
        name=settings.name,
        X=labeled.values,
        y=_read_labels(folder / "y.csv", settings.n_labeled),
        X_unlabeled=unlabeled.values,
        loss=settings.loss,
        l1=settings.l1,
        l2=settings.l2,
        count=None if count == (0, settings.n_unlabeled) else count,
        baseline=_read_baseline(folder / "baseline.csv", settings, columns),
        sample_weight=_read_row_weights(folder / "sample_weight.csv", settings.n_labeled, settings.weighted),
        unlabeled_weight=_read_row_weights(folder / "unlabeled_weight.csv", settings.n_unlabeled, settings.weighted),
        fit_intercept=settings.fit_intercept,
    )


def _read_settings(path: Path) -> _ProblemSettings:
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=without_repeats)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not valid JSON ({error}).") from error
    try:
        return _checked_settings(_in_newest_version(document))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _in_newest_version(document: object) -> dict[str, object]:
    """A value for each field of the settings."""
    if not isinstance(document, dict):
        raise InputError("it must hold one JSON object.")
    values = {key: _unboxed(value) for key, value in document.items()}
    if values.pop("format", None) != _FORMAT:
        raise InputError(f'"format" must be "{_FORMAT}".')
    version = values.pop("version", None)
    if version not in (1, _VERSION):
        raise InputError(f"only the versions 1 and {_VERSION} are read, and its version is {version!r}.")
    implied = _SINCE_VERSION_2 if version == 1 else {}
    keys = [field.name for field in fields(_ProblemSettings) if field.name not in implied]
    unknown = [key for key in values if key not in keys]
    if unknown:
        raise InputError(f"version {version} of the format has no key {listed(unknown)}.")
    missing = [key for key in keys if key not in values]
    if missing:
        raise InputError(f"it lacks the key(s) {listed(missing)}.")
    return {**values, **implied}


def _unboxed(value: object) -> object:
    """R's jsonlite writes each value as a list of one."""
    if isinstance(value, list) and len(value) == 1:
        return value[0]
    return value


def _checked_settings(values: dict[str, object]) -> _ProblemSettings:
    name = values["name"]
    if not is_name(name):
        raise InputError("the name must be printable text.")
    loss = values["loss"]
    if not isinstance(loss, str) or loss not in LOSSES:
        raise InputError(f"the loss must be one of {', '.join(LOSSES)}, not {loss!r}.")
    settings = _ProblemSettings(
        name=name,
        n_labeled=_whole_number(values, "n_labeled", least=1),
        n_unlabeled=_whole_number(values, "n_unlabeled", least=1),
        n_features=_whole_number(values, "n_features", least=1),
        loss=loss,
        l1=_number(values, "l1"),
        l2=_number(values, "l2"),
        count_low=_whole_number(values, "count_low"),
        count_high=_whole_number(values, "count_high"),
        fit_intercept=_flag(values, "fit_intercept"),
        weighted=_flag(values, "weighted"),
    )
    if not settings.count_low <= settings.count_high <= settings.n_unlabeled:
        raise InputError("it needs count_low <= count_high <= n_unlabeled.")
    return settings


def _number(values: dict[str, object], key: str, least: int = 0) -> float:
    number = as_number(values[key], key)
    if number < least:
        raise InputError(f"{key} must be at least {least}, not {number:g}.")
    return number


def _whole_number(values: dict[str, object], key: str, least: int = 0) -> int:
    number = _number(values, key, least)
    if not number.is_integer():
        raise InputError(f"{key} must be a whole number, not {number!r}.")
    return int(number)


def _flag(values: dict[str, object], key: str) -> bool:
    flag = values[key]
    if not isinstance(flag, bool):
        raise InputError(f"{key} must be true or false, not {flag!r}.")
    return flag


def _read_table(path: Path, n_rows: int, width: int) -> NamedArray:
    array = read_array(read_file(str(path), FileOptions()))
    shape = array.values.shape
    if shape == (n_rows, width):
        return array
    message = f"it has {shape[0]} row(s) of {shape[1]} number(s), but by problem.json it must have {n_rows} of {width}."
    if shape == (n_rows + 1, width):
        message += " If its first row only numbers the columns, delete it."
    raise InputError(f"{path}: {message}")


def _read_labels(path: Path, n_rows: int) -> np.ndarray:
    labels = _read_table(path, n_rows, 1).values.ravel()
    _require_each(path, labels, abs(labels) == 1, "each label must be -1 or 1")
    return labels


def _read_row_weights(path: Path, n_rows: int, weighted: bool) -> np.ndarray:
    if weighted:
        weights = _read_table(path, n_rows, 1).values.ravel()
        _require_each(path, weights, weights >= 0, "no weight may be negative")
        return weights
    if path.exists():
        raise InputError(f'{path}: it counts only in version 2 with "weighted": true. State that, or delete the file.')
    return np.ones(n_rows)


def _require_each(path: Path, numbers: np.ndarray, is_valid: np.ndarray, rule: str) -> None:
    if not is_valid.all():
        first = int(is_valid.argmin())
        raise InputError(f"{path}: {rule}, and number {first + 1} is {float(numbers[first])!r}.")


def _read_baseline(path: Path, settings: _ProblemSettings, columns: list[str]) -> np.ndarray:
    weights = weights_from_table(read_file(str(path), FileOptions()))
    numbers = weights.table.ravel()
    names = list(weights.names or ())
    if not settings.fit_intercept and len(numbers) == settings.n_features:
        numbers = np.append(numbers, 0.0)
        if names:
            names.append("intercept")
    if 1 not in weights.table.shape or len(numbers) != settings.n_features + 1:
        n_rows, width = weights.table.shape
        raise weights.error(
            f"it has {n_rows} × {width} numbers, but by problem.json it must list "
            f"{settings.n_features} coefficient(s) and then the intercept."
        )
    if names and not _is_in_order(names, columns):
        raise weights.error(f"it lists {listed(names)}. The order must be that of X.csv's columns, then 'intercept'.")
    if not settings.fit_intercept and numbers[-1]:
        raise weights.error("its intercept must be 0, since fit_intercept is false.")
    return numbers


def _is_in_order(names: list[str], columns: list[str]) -> bool:
    """R puts the intercept first, so names must show that the order is the format's."""
    *features, last = names
    if last.casefold() not in INTERCEPTS or any(name.casefold() == "(intercept)" for name in features):
        return False
    return not columns or features == columns
