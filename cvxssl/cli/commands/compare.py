"""``cvxssl compare``."""

import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from cvxssl.cli.options import (
    DATA_HELP,
    REPEATED,
    add_file_options,
    add_knowledge_options,
    at_least_zero,
    cells,
    data_options,
)
from cvxssl.cli.paths import check_outputs
from cvxssl.errors import InputError
from cvxssl.utils.storage import atomic_text, saved_together

SUMMARY = "compare semi-supervised methods on labeled data, by hiding most labels"
EXAMPLES = """\
The methods are pessimistic, self_learning, soft_self_learning, icls, euclidean_projection, tsvm and
intercept_shift, which needs --prevalence or --share. pessimistic uses those too.
safe_ensemble, s4vm and pessimistic_lda take part only when --method names them.
MODULE:NAME imports a scikit-learn classifier, or a class or function that makes one.
Of several files, --share and --prevalence are about each that has the label. FILE:LABEL=... is about one.

examples:
  cvxssl compare data.csv --csv results.csv --plot results.png
  cvxssl compare data.csv --alpha 0 --repeats 100 --jobs 4
  cvxssl compare a.csv b.csv --n-labeled 10,20,40 --table table.tex
  cvxssl compare data.csv --n-labeled 20 --n-unlabeled curve --plot curves.svg
  cvxssl compare data.csv --loss logistic --prevalence sick=0.35
  cvxssl compare data.csv --method pessimistic --method sklearn.semi_supervised:LabelSpreading"""

_MEASURES = ("error_held_out", "loss_held_out", "error_given", "loss_given")
_FORMS = {".tex": "latex", ".md": "markdown", ".csv": "csv"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", nargs="+", help=DATA_HELP)
    add = parser.add_argument_group("data").add_argument
    add("--label", metavar="COLUMN", help="name or number of the label column (default: 'label', else the last)")
    add("--unlabeled", metavar="MARKER", help="a label that means none; such rows are left out")
    add("--classes", metavar="A,B,...", type=cells, help="all classes, where one looks like a marker")
    add("--ignore", metavar="COLUMNS", action="append", default=[], help="columns to leave out, as in id,notes or 1,7")
    add("--no-standardize", action="store_true", help="use the features as they are, not scaled on each split")
    add_file_options(parser)
    add = parser.add_argument_group("methods").add_argument
    add("--method", metavar="NAME", action="append", help="one to compare; repeat it (default: ours for the loss)")
    add("--loss", metavar="NAME", default="quadratic", help="the margin loss (default: quadratic)")
    add("--alpha", metavar="A", type=at_least_zero, default=1.0, help="the strength of the L2 penalty (default: 1)")
    add_knowledge_options(parser)
    add = parser.add_argument_group("splits").add_argument
    add(
        "--n-labeled",
        metavar="N,N,...",
        type=_counts,
        help="rows that keep a label (default: features + 5, at least 20)",
    )
    add("--n-unlabeled", metavar="N,N,...", type=_sizes, help="rows that lose it (default: all); 'curve' is 2,4,8,...")
    add("--repeats", metavar="N", type=int, default=10, help="of the cross-validation (default: 10)")
    add("--folds", metavar="N", type=int, default=10, help="in each repeat (default: 10)")
    add("--seed", metavar="N", type=int, default=0, help="decides the splits (default: 0)")
    add = parser.add_argument_group("workers").add_mutually_exclusive_group().add_argument
    add("--jobs", metavar="N", type=int, default=1, help="processes to use; -1 is one for each core (default: 1)")
    add("--cluster", metavar="ADDRESS", help="run on the Dask scheduler at tcp://HOST:PORT")
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the summary as one JSON object, not as a table")
    add("--csv", metavar="FILE", help="save every split's results")
    add("--plot", metavar="FILE", help="save a picture as .png, .svg or .pdf")
    add("--table", metavar="FILE", **REPEATED, help="save a paper's table as .tex, .md or .csv; may be repeated")
    add("--measure", choices=_MEASURES, default=_MEASURES[0], help=f"the one in that table (default: {_MEASURES[0]})")


def run(options: Namespace) -> int:
    tables = {f"--table{f' ({place})' * (len(options.table) > 1)}": path for place, path in enumerate(options.table, 1)}
    check_outputs({"--csv": options.csv, "--plot": options.plot} | tables, options.data)
    forms, files = {path: _form(path) for path in options.table}, _named(options.data)

    from cvxssl.cli.output import as_json, solvers_to_stderr
    from cvxssl.learn.preparation import Features
    from cvxssl.plots._axes import prepare_picture, save_picture
    from cvxssl.referee.compare.run import about, compare
    from cvxssl.tables.files.dataset import read_dataset

    if options.plot:
        prepare_picture(options.plot)
    methods = options.method and [_method(text) for text in options.method]
    reading = replace(data_options(options), expects_all_labels=True)
    data = {}
    for name, path in files.items():
        with about(name):
            data[name] = read_dataset(path, reading)
    knowledge = _knowledge(options, files, {name: each.labels.classes.tolist() for name, each in data.items()})
    sets = {name: (Features.of(each.X, each.columns), each.labels) for name, each in data.items()}
    names = ("loss", "alpha", "n_labeled", "n_unlabeled", "repeats", "folds", "seed", "cluster")
    settings = {name: getattr(options, name) for name in names}
    settings |= {"standardize": not options.no_standardize, "n_jobs": options.jobs, "knowledge": _one(knowledge)}
    with solvers_to_stderr():
        X, y = sets.get("", (sets, None))
        comparison = compare(X, y, methods, **settings)
    try:
        with saved_together():
            if options.csv:
                comparison.save(options.csv)
            for path, form in forms.items():
                with atomic_text(path) as stream:
                    stream.write(getattr(comparison._table(options.measure), form)())
            if options.plot:
                save_picture(comparison.plot(), options.plot)
    finally:  # A full disk must not cost the answer.
        fields = {name: getattr(options, name) for name in ("loss", "alpha", "repeats", "folds", "seed")}
        sizes = comparison.summary["n_labeled"].unique().tolist()
        fields |= {"n_labeled": sizes if sizes[1:] else sizes[0], "summary": comparison.summary.to_dict("records")}
        fields["encoding"] = _one({name: each.columns.encoding_as_json() for name, each in data.items()})
        notes = [f"{name}: " * bool(name) + note for name, each in data.items() for note in each.columns.notes]
        if notes:
            notes.append("That is for all rows. Each split takes its means and categories from its training rows.")
        print(as_json(fields) if options.json else "\n".join([*notes, str(comparison)]))
    return 0


def _named(paths: list[str]) -> dict[str, str]:
    """Files go by their names without the endings, or by their paths where those repeat. One alone needs no name."""
    if len(paths) == 1:
        return {"": paths[0]}
    if len(set(paths)) < len(paths):
        raise InputError("A data file is listed twice.")
    stems = [re.sub(r"(\.[a-z]\w*){1,2}$", "", Path(path).name, flags=re.IGNORECASE) for path in paths]
    return dict(zip(stems if all(stems) and len(set(stems)) == len(stems) else paths, paths, strict=True))


def _one(by_name: dict[str, Any]) -> Any:
    """What belongs to the only file, or else all by name."""
    return by_name.get("", by_name)


def _form(path: str) -> str:
    if (form := _FORMS.get(Path(path).suffix.lower())) is None:
        raise InputError(f"The name of a table must end in .tex, .md or .csv, and {path} does not.")
    return form


def _knowledge(options: Namespace, files: dict[str, str], classes: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """A statement goes to the file that it names, or else to each that has its label."""
    from cvxssl.learn.task import Settings, knowledge_of
    from cvxssl.tables.files.labels import find_class

    found: dict[str, list[Any]] = {name: [] for name in files}
    for flag in ("share", "prevalence"):
        for text, *numbers in getattr(options, flag):
            prefixes = ((name, f"{word}:") for name, path in files.items() if name for word in (name, path))
            labels = {name: text.removeprefix(prefix) for name, prefix in prefixes if text.startswith(prefix)}
            labels = labels or {name: text for name in files if not name or find_class(text, classes[name]) is not None}
            if not labels:
                raise InputError(f"--{flag} names {text!r}, which is not among the classes of any file.")
            for name, label in labels.items():
                stated: dict[str, Any] = {flag: [(label, *numbers)]}
                found[name] += knowledge_of(Settings(**stated), classes[name])
    return found


def _counts(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number, or numbers between commas such as 10,100") from None


def _sizes(text: str) -> str | list[int]:
    try:
        return text if text == "curve" else _counts(text)
    except ArgumentTypeError as error:
        raise ArgumentTypeError(f"{error}, nor 'curve'") from None


def _method(text: str) -> str | tuple[str, object]:
    if ":" not in text:
        return text
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = resolve_name(text)
        is_maker = isinstance(found, type) or not hasattr(found, "fit")
        return text.partition(":")[2], found() if is_maker else found
    except Exception as error:  # Importing runs the user's code.
        raise InputError(f"--method {text} gives no estimator: {type(error).__name__}: {error}") from error
