"""The flags that several commands share. Importing this module needs only the standard library."""

import csv
import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cvxssl.learn.task import Settings
    from cvxssl.tables.files.dataset import DataOptions

DATA_HELP = "a table: CSV, Parquet, .xlsx, ARFF, KEEL or svmlight, also packed; - is standard input"
REPEATED: dict[str, Any] = {"action": "append", "default": []}


def add_problem_options(parser: ArgumentParser, *, chooses_alpha: bool = False) -> None:
    """DATA, and the flags from which :func:`cvxssl.learn.task.read_task` builds a problem."""
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    add = parser.add_argument_group("data").add_argument
    add_reading_options(add)
    add("--classes", metavar="A,B,...", type=cells, help="the classes in order; ordered levels from lowest to highest")
    add("--no-standardize", action="store_true", help="use the features as they are, not scaled over all rows")
    add_file_options(parser)
    add = parser.add_argument_group("model").add_argument
    add(
        "--loss",
        metavar="NAME",
        help="one of 'cvxssl losses' (default: quadratic, and logistic for the threshold surrogates)",
    )
    add("--surrogate", metavar="NAME", help="for more classes or ordered levels (default: binary, else one_vs_rest)")
    strength, auto = (_number_or_auto, "; auto cross-validates it") if chooses_alpha else (at_least_zero, "")
    add("--alpha", metavar="A", type=strength, default=1.0, help=f"the strength of the penalty (default: 1){auto}")
    add("--l1-ratio", metavar="R", type=_share, default=0.0, help="the share of it that is L1, not L2 (default: 0)")
    add_knowledge_options(parser)


def add_knowledge_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("knowledge (the guarantee then holds only if it is true)").add_argument
    add("--share", metavar="LABEL=LOW:HIGH", type=_range, **REPEATED, help="this label's share of the unlabeled rows")
    add("--prevalence", metavar="LABEL=P", type=_rate, **REPEATED, help="its rate in the population (95%% confidence)")


def add_reading_options(add: Callable[..., object]) -> None:
    """The flags that tell which cells are features and labels."""
    add("--label", metavar="COLUMN", help="name or number of the label column (default: 'label', else the last)")
    add("--unlabeled", metavar="MARKER", help="a label that means unlabeled, as an empty cell and ? always do")
    add("--unlabeled-file", metavar="FILE", help="more unlabeled rows, with the same feature columns")
    add("--ignore", metavar="COLUMNS", **REPEATED, help="columns to leave out, as in id,notes or 1,7")


def add_file_options(parser: ArgumentParser) -> None:
    """The flags of :class:`cvxssl.tables.files.table.FileOptions`."""
    add = parser.add_argument_group("reading a file (an ordinary one needs none of these)").add_argument
    add("--separator", metavar="CHARACTER", type=_separator, help="between the cells, such as ';', tab or space")
    add("--decimal", metavar="MARK", choices=[".", ","], help="point or comma; the other separates thousands")
    add("--encoding", metavar="NAME", help="of a text, such as cp1252 or utf-16 (default: UTF-8)")
    add("--sheet", metavar="SHEET", help="name or number of a workbook's sheet (default: the first visible one)")
    add("--header-row", metavar="N", type=_row_number, help="the row with the columns' names, from 1; 0 for none")
    add("--format", metavar="ENDING", help="in place of the name's: csv, xlsx, parquet, arff or svmlight; or as csv.gz")


def add_weights_options(add: Callable[..., Any]) -> None:
    add("--units", choices=["raw", "standardized"], help="do they multiply the columns as they are, or as scaled here?")
    add("--intercept", choices=["first", "last", "none"], help="its place among numbers that have no names")


def add_answer_options(parser: ArgumentParser) -> Callable[..., object]:
    """--certificate and --json. Returns the function that adds a flag to their group."""
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one JSON object, not the report")
    add("--certificate", metavar="FILE", help="save the proof, for 'cvxssl verify'; it holds all of the data")
    return add


def given_settings(options: Namespace) -> dict[str, Any]:
    """Those of a command's arguments that state the problem, and have a value."""
    from cvxssl.learn.task import Settings

    values = {field.name: getattr(options, field.name, None) for field in fields(Settings)}
    return {name: value for name, value in values.items() if value is not None}


def settings_of(options: Namespace) -> "Settings":
    from cvxssl.learn.task import Settings

    return Settings(**given_settings(options))


def data_options(options: Namespace) -> "DataOptions":
    """Those of a command's arguments that say how to read its data."""
    from cvxssl.tables.files.dataset import DataOptions

    names = [field.name for field in fields(DataOptions)]
    return DataOptions(**{name: value for name, value in vars(options).items() if name in names})


def _number(text: str, most: float, wanted: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not (0 <= value <= most and math.isfinite(value)):
        raise ArgumentTypeError(f"{text!r} is not {wanted}")
    return value


def at_least_zero(text: str) -> float:
    return _number(text, math.inf, "a number that is zero or more, such as 0.5")


def _number_or_auto(text: str) -> float | str:
    return text if text == "auto" else _number(text, math.inf, "'auto' or a number that is zero or more, such as 0.5")


def fold_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 2:
        raise ArgumentTypeError(f"{text!r} is not a number of folds, 2 or more, such as 5")
    return int(text)


def _separator(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(text.lower(), text)


def _row_number(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not the number of a row, or 0 for none")
    return int(text)


def _share(text: str) -> float:
    return _number(text, 1, "a number from 0 to 1, such as 0.3")


def cells(text: str) -> list[str]:
    return next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))


def _range(text: str) -> tuple[str, float, float]:
    label, _, bounds = text.rpartition("=")
    if not label or bounds.count(":") != 1:
        raise ArgumentTypeError(f"{text!r} is not of the form LABEL=LOW:HIGH, such as sick=0.3:0.4")
    low, high = map(_share, bounds.split(":"))
    if low > high:
        raise ArgumentTypeError(f"in {text!r}, LOW is above HIGH")
    return label, low, high


def _rate(text: str) -> tuple[str, float]:
    label, _, rate = text.rpartition("=")
    if not label:
        raise ArgumentTypeError(f"{text!r} is not of the form LABEL=P, such as sick=0.35")
    return label, _share(rate)
