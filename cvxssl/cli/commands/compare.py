"""``cvxssl compare``."""

import os
import re
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from cvxssl.cli.options import DATA_HELP, REPEATED, add_file_options, add_knowledge_options, data_options
from cvxssl.cli.paths import check_outputs
from cvxssl.cli.values import at_least_zero, cells, counts, counts_or_curve
from cvxssl.errors import InputError
from cvxssl.utils.storage import atomic_text, saved_together

if TYPE_CHECKING:
    from cvxssl.model.knowledge import ClassShare
    from cvxssl.referee.compare.results import Comparison
    from cvxssl.tables.files.dataset import Dataset
    from cvxssl.tables.files.labels import Label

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
#: The name of the data set, where there is only one.
_ONLY = ""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", nargs="+", help=DATA_HELP)
    add = parser.add_argument_group("data").add_argument
    add("--label", metavar="COLUMN", help="name or number of the label column (default: 'label', else the last)")
    add("--unlabeled", metavar="MARKER", help="a label that means none; such rows are left out")
    add("--classes", metavar="A,B,...", type=cells, help="all classes, where one looks like a marker")
    add("--ignore", metavar="COLUMNS", **REPEATED, help="columns to leave out, as in id,notes or 1,7")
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
        type=counts,
        help="rows that keep a label (default: features + 5, at least 20)",
    )
    add(
        "--n-unlabeled",
        metavar="N,N,...",
        type=counts_or_curve,
        help="rows that lose it (default: all); 'curve' is 2,4,8,...",
    )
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
    check_outputs(_outputs(options), options.data)
    forms = {path: _form(path) for path in options.table}
    files = _named(options.data)

    from cvxssl.cli.output import solvers_to_stderr
    from cvxssl.learn.preparation import Features
    from cvxssl.plots._axes import prepare_picture
    from cvxssl.referee.compare.run import compare

    if options.plot:
        prepare_picture(options.plot)
    methods = None
    if options.method:
        methods = [_method(text) for text in options.method]
    data = _read(options, files)
    knowledge = _knowledge(options, files, data)
    sets = {name: (Features.of(each.X, each.columns), each.labels) for name, each in data.items()}
    X, y = sets.get(_ONLY, (sets, None))  # Several data sets go in as a dict, in place of X.
    with solvers_to_stderr():
        comparison = compare(
            X,
            y,
            methods,
            loss=options.loss,
            alpha=options.alpha,
            knowledge=_only_or_all(knowledge),
            standardize=not options.no_standardize,
            n_labeled=options.n_labeled,
            n_unlabeled=options.n_unlabeled,
            repeats=options.repeats,
            folds=options.folds,
            seed=options.seed,
            n_jobs=options.jobs,
            cluster=options.cluster,
        )
    try:
        _save(options, comparison, forms)
    finally:  # A full disk must not cost the answer.
        if options.json:
            print(_as_json(options, comparison, data))
        else:
            print(*_notes(data), comparison, sep="\n")
    return 0


def _outputs(options: Namespace) -> dict[str, str | None]:
    """The files to write, by the flags that a message would name."""
    outputs = {"--csv": options.csv, "--plot": options.plot}
    if len(options.table) == 1:
        return outputs | {"--table": options.table[0]}
    return outputs | {f"--table ({number})": path for number, path in enumerate(options.table, 1)}


def _form(path: str) -> str:
    ending = Path(path).suffix.lower()
    if ending not in _FORMS:
        raise InputError(f"The name of a table must end in .tex, .md or .csv, and {path} does not.")
    return _FORMS[ending]


def _named(paths: list[str]) -> dict[str, str]:
    """Files go by their names without the endings, or by their paths where those repeat."""
    if len(paths) == 1:
        return {_ONLY: paths[0]}
    if len(set(paths)) < len(paths):
        raise InputError("A data file is listed twice.")
    names = [re.sub(r"(\.[a-z]\w*){1,2}$", "", Path(path).name, flags=re.IGNORECASE) for path in paths]
    if not all(names) or len(set(names)) < len(names):
        names = paths
    return dict(zip(names, paths, strict=True))


def _only_or_all(by_name: dict[str, Any]) -> Any:
    """What belongs to the only file, or else all by name."""
    return by_name.get(_ONLY, by_name)


def _method(text: str) -> str | tuple[str, object]:
    """The name of one of ours, or the name and the estimator for MODULE:NAME."""
    if ":" not in text:
        return text
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        estimator = resolve_name(text)
        if isinstance(estimator, type) or not hasattr(estimator, "fit"):
            estimator = estimator()
    except Exception as error:  # Importing runs the user's code.
        raise InputError(f"--method {text} gives no estimator: {type(error).__name__}: {error}") from error
    return text.partition(":")[2], estimator


def _read(options: Namespace, files: dict[str, str]) -> dict[str, "Dataset"]:
    from cvxssl.referee.compare.data_sets import about
    from cvxssl.tables.files.dataset import read_dataset

    reading = replace(data_options(options), expects_all_labels=True)
    data = {}
    for name, path in files.items():
        with about(name):
            data[name] = read_dataset(path, reading)
    return data


def _knowledge(options: Namespace, files: dict[str, str], data: dict[str, "Dataset"]) -> dict[str, list["ClassShare"]]:
    from cvxssl.learn.task import Settings, knowledge_of

    classes = {name: each.labels.classes.tolist() for name, each in data.items()}
    statements: dict[str, list[ClassShare]] = {name: [] for name in files}
    for text, low, high in options.share:
        for name, label in _label_by_file(text, "--share", files, classes).items():
            statements[name] += knowledge_of(Settings(share=[(label, low, high)]), classes[name])
    for text, rate in options.prevalence:
        for name, label in _label_by_file(text, "--prevalence", files, classes).items():
            statements[name] += knowledge_of(Settings(prevalence=[(label, rate)]), classes[name])
    return statements


def _label_by_file(text: str, flag: str, files: dict[str, str], classes: dict[str, list["Label"]]) -> dict[str, str]:
    """FILE:LABEL is about the file that it names, and LABEL about each that has it."""
    from cvxssl.tables.files.labels import find_class

    if _ONLY in files:
        return {_ONLY: text}
    labels = {}
    for name, path in files.items():
        for prefix in (f"{name}:", f"{path}:"):
            if text.startswith(prefix):
                labels[name] = text.removeprefix(prefix)
    if not labels:
        labels = {name: text for name in files if find_class(text, classes[name]) is not None}
    if not labels:
        raise InputError(f"{flag} names {text!r}, which is not among the classes of any file.")
    return labels


def _save(options: Namespace, comparison: "Comparison", forms: dict[str, str]) -> None:
    from cvxssl.plots._axes import save_picture
    from cvxssl.referee.compare.results import paper_table

    with saved_together():
        if options.csv:
            comparison.save(options.csv)
        for path, form in forms.items():
            write_table = getattr(paper_table(comparison, options.measure), form)
            with atomic_text(path) as stream:
                stream.write(write_table())
        if options.plot:
            save_picture(comparison.plot(), options.plot)


def _as_json(options: Namespace, comparison: "Comparison", data: dict[str, "Dataset"]) -> str:
    from cvxssl.cli.output import as_json

    sizes = comparison.summary["n_labeled"].unique().tolist()
    encodings = {name: each.columns.encoding_as_json() for name, each in data.items()}
    fields = {
        "loss": options.loss,
        "alpha": options.alpha,
        "repeats": options.repeats,
        "folds": options.folds,
        "seed": options.seed,
        "n_labeled": sizes if len(sizes) > 1 else sizes[0],
        "summary": comparison.summary.to_dict("records"),
        "encoding": _only_or_all(encodings),
    }
    return as_json(fields)


def _notes(data: dict[str, "Dataset"]) -> list[str]:
    """What was done to the columns."""
    notes = []
    for name, each in data.items():
        prefix = "" if name == _ONLY else f"{name}: "
        notes += [prefix + note for note in each.columns.notes]
    if notes:
        notes.append("That is for all rows. Each split takes its means and categories from its training rows.")
    return notes
