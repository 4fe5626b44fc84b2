"""The flags that several commands share. Importing this module needs only the standard library."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from cvxssl.cli import values

if TYPE_CHECKING:
    from cvxssl.learn.task import Settings
    from cvxssl.tables.files.dataset import DataOptions

DATA_HELP = "a table: CSV, Parquet, .xlsx, ARFF, KEEL or svmlight, also packed; - is standard input"
#: For a flag that may be given several times.
REPEATED: dict[str, Any] = {"action": "append", "default": []}
#: The ``add_argument`` of a group of flags.
AddFlag = Callable[..., object]


def add_problem_options(parser: ArgumentParser, *, chooses_alpha: bool = False) -> None:
    """DATA, and the flags from which :func:`cvxssl.learn.task.read_task` builds a problem."""
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    add = parser.add_argument_group("data").add_argument
    add_reading_options(add)
    add(
        "--classes",
        metavar="A,B,...",
        type=values.cells,
        help="the classes in order; ordered levels from lowest to highest",
    )
    add("--no-standardize", action="store_true", help="use the features as they are, not scaled over all rows")
    add_file_options(parser)
    add = parser.add_argument_group("model").add_argument
    add(
        "--loss",
        metavar="NAME",
        help="one of 'cvxssl losses' (default: quadratic, and logistic for the threshold surrogates)",
    )
    add("--surrogate", metavar="NAME", help="for more classes or ordered levels (default: binary, else one_vs_rest)")
    strength = "the strength of the penalty (default: 1)"
    if chooses_alpha:
        add(
            "--alpha", metavar="A", type=values.number_or_auto, default=1.0, help=f"{strength}; auto cross-validates it"
        )
    else:
        add("--alpha", metavar="A", type=values.at_least_zero, default=1.0, help=strength)
    add(
        "--l1-ratio",
        metavar="R",
        type=values.share,
        default=0.0,
        help="the share of it that is L1, not L2 (default: 0)",
    )
    add_knowledge = add_knowledge_options(parser)
    add_knowledge(
        "--counts",
        metavar="TABLE",
        **REPEATED,
        help="each class's count among the unlabeled rows, by a column's values",
    )


def add_knowledge_options(parser: ArgumentParser) -> AddFlag:
    """--share and --prevalence. Returns the function that adds a flag to their group."""
    add = parser.add_argument_group("knowledge (the guarantee then holds only if it is true)").add_argument
    add(
        "--share",
        metavar="LABEL=LOW:HIGH",
        type=values.label_and_range,
        **REPEATED,
        help="this label's share of the unlabeled rows",
    )
    add(
        "--prevalence",
        metavar="LABEL=P",
        type=values.label_and_rate,
        **REPEATED,
        help="its rate in the population (95%% confidence)",
    )
    return add


def add_reading_options(add: AddFlag) -> None:
    """The flags that tell which cells are features and labels."""
    add("--label", metavar="COLUMN", help="name or number of the label column (default: 'label', else the last)")
    add("--unlabeled", metavar="MARKER", help="a label that means unlabeled, as an empty cell and ? always do")
    add("--unlabeled-file", metavar="FILE", help="more unlabeled rows, with the same feature columns")
    add("--ignore", metavar="COLUMNS", **REPEATED, help="columns to leave out, as in id,notes or 1,7")


def add_file_options(parser: ArgumentParser) -> None:
    """The flags of :class:`cvxssl.tables.files.table.FileOptions`."""
    add = parser.add_argument_group("reading a file (an ordinary one needs none of these)").add_argument
    add("--separator", metavar="CHARACTER", type=values.separator, help="between the cells, such as ';', tab or space")
    add("--decimal", metavar="MARK", choices=[".", ","], help="point or comma; the other separates thousands")
    add("--encoding", metavar="NAME", help="of a text, such as cp1252 or utf-16 (default: UTF-8)")
    add("--sheet", metavar="SHEET", help="name or number of a workbook's sheet (default: the first visible one)")
    add("--header-row", metavar="N", type=values.row_number, help="the row with the columns' names, from 1; 0 for none")
    add("--format", metavar="ENDING", help="in place of the name's: csv, xlsx, parquet, arff or svmlight; or as csv.gz")


def add_weights_options(add: AddFlag) -> None:
    add("--units", choices=["raw", "standardized"], help="do they multiply the columns as they are, or as scaled here?")
    add("--intercept", choices=["first", "last", "none"], help="its place among numbers that have no names")


def add_answer_options(parser: ArgumentParser) -> AddFlag:
    """--certificate and --json. Returns the function that adds a flag to their group."""
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one JSON object, not the report")
    add("--certificate", metavar="FILE", help="save the proof, for 'cvxssl verify'; it holds all of the data")
    return add


def given_settings(options: Namespace) -> dict[str, Any]:
    """Those of a command's arguments that state the problem, and have a value."""
    from cvxssl.learn.task import Settings

    names = [field.name for field in fields(Settings)]
    return {name: value for name, value in vars(options).items() if name in names and value is not None}


def settings_of(options: Namespace) -> "Settings":
    from cvxssl.learn.task import Settings

    return Settings(**given_settings(options))


def data_options(options: Namespace) -> "DataOptions":
    """Those of a command's arguments that say how to read its data."""
    from cvxssl.tables.files.dataset import DataOptions

    names = [field.name for field in fields(DataOptions)]
    return DataOptions(**{name: value for name, value in vars(options).items() if name in names})
