"""``cvxssl compare``."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pkgutil import resolve_name

from cvxssl.cli.options import DATA_HELP, add_knowledge_options, at_least_zero
from cvxssl.cli.paths import check_outputs
from cvxssl.errors import InputError

SUMMARY = "compare semi-supervised methods on labeled data, by hiding most labels"
EXAMPLES = """\
The methods are pessimistic, self_learning, soft_self_learning, icls, euclidean_projection, tsvm and
intercept_shift, which needs --prevalence or --share. pessimistic uses those too.
safe_ensemble, s4vm and pessimistic_lda take part only when --method names them.
MODULE:NAME imports a scikit-learn classifier, or a class or function that makes one.

examples:
  cvxssl compare data.csv --csv results.csv --plot results.png
  cvxssl compare data.csv --alpha 0 --repeats 100 --jobs 4
  cvxssl compare data.csv --n-labeled 20 --n-unlabeled curve --plot curves.svg
  cvxssl compare data.csv --loss logistic --prevalence sick=0.35
  cvxssl compare data.csv --method pessimistic --method sklearn.semi_supervised:LabelSpreading"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    add = parser.add_argument_group("data").add_argument
    add("--label", metavar="COLUMN", help="name or number of the label column (default: 'label', else the last)")
    add("--unlabeled", metavar="MARKER", help="a label that means none; such rows are left out")
    add("--ignore", metavar="COLUMNS", action="append", default=[], help="columns to leave out, as in id,notes or 1,7")
    add("--no-standardize", action="store_true", help="use the features as they are, not scaled on each split")
    add = parser.add_argument_group("methods").add_argument
    add("--method", metavar="NAME", action="append", help="one to compare; repeat it (default: ours for the loss)")
    add("--loss", metavar="NAME", default="quadratic", help="the margin loss (default: quadratic)")
    add("--alpha", metavar="A", type=at_least_zero, default=1.0, help="the strength of the L2 penalty (default: 1)")
    add_knowledge_options(parser)
    add = parser.add_argument_group("splits").add_argument
    add("--n-labeled", metavar="N", type=int, help="rows that keep their label (default: features + 5, at least 20)")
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


def run(options: Namespace) -> int:
    check_outputs({"--csv": options.csv, "--plot": options.plot}, [options.data])

    from cvxssl.cli.output import as_json, solvers_to_stderr
    from cvxssl.learn.task import Settings, knowledge_of
    from cvxssl.plots._axes import prepare_picture, save_picture
    from cvxssl.referee.compare.run import compare
    from cvxssl.tables.files.dataset import read_dataset
    from cvxssl.tables.files.labels import LabelRule

    if options.plot:
        prepare_picture(options.plot)
    methods = options.method and [_method(text) for text in options.method]
    rule = LabelRule(options.unlabeled, is_for_comparison=True)
    data = read_dataset(options.data, rule, label=options.label, ignore=options.ignore)
    knowledge = knowledge_of(Settings(share=options.share, prevalence=options.prevalence), data.labels.classes.tolist())
    names = ("loss", "alpha", "n_labeled", "n_unlabeled", "repeats", "folds", "seed", "cluster")
    settings = {name: getattr(options, name) for name in names}
    settings |= {"standardize": not options.no_standardize, "n_jobs": options.jobs, "knowledge": knowledge}
    with solvers_to_stderr():
        comparison = compare(data.X, data.labels, methods, **settings)
    try:
        if options.csv:
            comparison.save(options.csv)
        if options.plot:
            save_picture(comparison.plot(), options.plot)
    finally:  # A full disk must not cost the answer.
        fields = {name: getattr(options, name) for name in ("loss", "alpha", "repeats", "folds", "seed")}
        fields |= {"n_labeled": comparison.results["n_labeled"][0], "summary": comparison.summary.to_dict("records")}
        fields["encoding"] = data.columns.encoding_as_json()
        print(as_json(fields) if options.json else "\n".join([*data.columns.notes, str(comparison)]))
    return 0


def _sizes(text: str) -> str | list[int]:
    try:
        return text if text == "curve" else [int(part) for part in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is neither 'curve' nor numbers between commas, such as 10,100") from None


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
