"""A model file, whose format is in docs/formats.md, and all that it states beside the weights."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.objective import Objective
from cvxssl.tables.columns import Columns
from cvxssl.utils.arguments import as_floats, as_number
from cvxssl.utils.storage import PathLike, atomic_text

_FORMAT = "cvxssl-model"
#: Version 2 adds the encoding, and version 3 the loss, the penalty and the flags for reading.
_VERSIONS = (1, 2, 3)
_FLAG_TYPES = {
    "separator": str,
    "decimal": str,
    "encoding": str,
    "sheet": str,
    "format": str,
    "unlabeled": str,
    "header_row": int,
}


@dataclass(frozen=True, eq=False)
class ModelDetails:
    """What a fit knows of its model beside the weights. The default is that of weights that were not fitted here.

    Attributes
    ----------
    columns : how the features come from a table
    log_odds : the factor that turns a score into log-odds, where the loss has one
    objective : what the fit minimised
    """

    columns: Columns = field(default_factory=Columns)
    log_odds: float | None = None
    objective: Objective = field(default_factory=Objective)


def write_model_file(path: PathLike, weights: dict[str, object], details: ModelDetails) -> None:
    """``weights`` has the arguments of ``LinearModel``."""
    columns = details.columns
    means = None
    if columns.encoding and not columns.is_encoded and columns.center is None:
        means = [column.fill for column in columns.encoding]
    document = {
        "format": _FORMAT,
        "version": _VERSIONS[-1],
        **details.objective.as_json(),
        **weights,
        "columns": columns.names,
        "center": columns.center,
        "scale": columns.scale,
        "source": columns.source,
        "encoding": columns.encoding_as_json(),
        "means": means,
        "log_odds": details.log_odds,
    }
    with atomic_text(path) as stream:
        json.dump(document, stream, indent=1, ensure_ascii=False, default=np.ndarray.tolist)
        stream.write("\n")


@contextmanager
def opened_model_file(path: PathLike) -> Iterator[dict[str, Any]]:
    """Its JSON object. What goes wrong while that is read becomes an error that calls the file damaged."""
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a model file: it is not valid JSON ({error}).") from error
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise InputError(f"{path} is not a model file: its format is not {_FORMAT!r}.")
    version = document.get("version")
    if version not in _VERSIONS:
        raise InputError(f"{path} has format version {version!r}, not 1, 2 or 3. It may need a newer cvxssl.")
    try:
        yield document
    except KeyError as error:
        raise InputError(f"{path} is a damaged model file: it lacks {error}.") from error
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"{path} is a damaged model file: {error}") from error


def details_in(document: dict[str, Any]) -> ModelDetails:
    columns = _columns(document)
    log_odds = document.get("log_odds")
    if log_odds is not None:
        log_odds = as_number(log_odds, "log_odds")
        if log_odds <= 0:
            raise ValueError("log_odds must be positive.")
    objective = Objective(unstated=("loss", "penalty"))
    if document["version"] == 3:
        objective = Objective.from_json(document)
    return ModelDetails(columns, log_odds, objective)


def _columns(document: dict[str, Any]) -> Columns:
    one_for_each_feature = as_floats(document["coef"], "coef").shape[-1:]
    names = document["columns"]
    center = _floats_or_none(document["center"], "center")
    scale = _floats_or_none(document["scale"], "scale")
    for part in (names, center, scale):
        if part is not None and np.shape(part) != one_for_each_feature:
            raise ValueError("columns, center and scale must have one entry for each feature.")
    if scale is not None and (scale <= 0).any():
        raise ValueError("every scale must be positive.")
    if names is not None:
        names = tuple(names)

    means = _floats_or_none(document.get("means"), "means")
    if means is None:
        means = center
    elif means.shape != one_for_each_feature:
        raise ValueError("means must have one entry for each feature.")

    source = dict(document["source"])
    if not _are_reading_flags(source.get("flags", {})):
        raise ValueError("source has flags that are not those for reading a file.")

    version = document["version"]
    encoding = None
    if version == 2 or (version == 3 and document["encoding"] is not None):
        encoding = list(document["encoding"])
    return Columns(names, center, scale, source).with_encoding(encoding, means)


def _floats_or_none(values: object, name: str) -> np.ndarray | None:
    if values is None:
        return None
    return as_floats(values, name)


def _are_reading_flags(flags: object) -> bool:
    return isinstance(flags, dict) and all(type(value) is _FLAG_TYPES.get(flag) for flag, value in flags.items())
