"""``cvxssl audit``."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from cvxssl.cli.options import add_answer_options, add_problem_options, add_weights_options, given_settings
from cvxssl.cli.paths import check_outputs
from cvxssl.errors import InputError
from cvxssl.utils.storage import atomic_text, saved_together

if TYPE_CHECKING:
    import numpy as np

    from cvxssl.referee.audit.case import AuditCase
    from cvxssl.tables.files.labels import Label

SUMMARY = "judge anybody's weights, and show the labeling that hurts them most"
EXAMPLES = """\
WEIGHTS is a model file, JSON with "coef" and "intercept", a .npy array, or a table of numbers, best with the columns'
names. Of two classes, the second has the positive score. A model file supplies the defaults for the loss, the penalty,
the surrogate and the scaling. It holds no knowledge, so repeat --share, --prevalence and --counts.
The exit status is 0 if the model is proved safe, and 3 if not.

examples:
  cvxssl audit model.json data.csv --labeling worst.csv
  cvxssl audit coefficients.csv data.csv --units raw --certificate audit.json
  cvxssl audit weights.txt data.csv --no-standardize --intercept last --json"""

_MOST_SHOWN = 12
_NOT_PROVED_SAFE = 3


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("weights", metavar="WEIGHTS", help="a model file, or plain weights")
    add_problem_options(parser)
    parser.add_argument(
        "--standardize", dest="no_standardize", action="store_false", help="scale the features, though the fit did not"
    )
    parser.set_defaults(alpha=None, l1_ratio=None, no_standardize=None)  # The file of weights may state them.
    add_weights_options(parser.add_argument_group("plain weights").add_argument)
    add = add_answer_options(parser)
    add("--labeling", metavar="FILE", help="save the worst labeling of the unlabeled rows, as CSV")


def run(options: Namespace) -> int:
    outputs = {"--labeling": options.labeling, "--certificate": options.certificate}
    check_outputs(outputs, [options.weights, options.data, options.unlabeled_file, *options.counts])
    if options.weights == "-" and "-" in (options.data, options.unlabeled_file):
        raise InputError("Only one file can come from standard input.")

    from cvxssl.api.base import admissible_weights, formulation_of
    from cvxssl.api.problem import data_of
    from cvxssl.cli.output import print_answer, solvers_to_stderr, weight_fields
    from cvxssl.referee.audit.case import read_case
    from cvxssl.solving.reports import wrapped

    with solvers_to_stderr():
        case = read_case(options.weights, given_settings(options), options.units, options.intercept)
        problem = case.task.problem
        if options.certificate:
            formulation_of(problem).certificate_problem.require_small()
        audit = problem.audit(case.model)
        weights = admissible_weights(problem, case.model)
    q = audit.responsibilities
    rows = case.task.data.labels.unlabeled.nonzero()[0] + 1  # as the data file counts them
    lines = [str(audit), *map(wrapped, case.notes)]
    if len(rows):
        lines += ["", *_labeling_in_words(case, rows, q, options.labeling)]
    fields = {
        **weight_fields(data_of(problem).model(weights.w)),
        "converted": weights.is_converted,
        "is_safe": audit.is_safe,
        "worst_case": audit.worst_case,
        "suboptimality": audit.suboptimality,
        "supervised_excess": audit.supervised_excess,
        "rows": rows,
        "labels": audit.labels,
        "responsibilities": q,
        "report": "\n".join(lines),
    }
    try:
        with saved_together():
            if options.labeling:
                _write_labeling(options.labeling, problem.classes.tolist(), rows, q)
            if options.certificate:
                audit.certificate.save(options.certificate)
    finally:  # A full disk must not cost the answer.
        print_answer(case.task, fields, options.json)
    if audit.is_safe:
        return 0
    return _NOT_PROVED_SAFE


def _labeling_in_words(case: "AuditCase", rows: "np.ndarray", q: "np.ndarray", file: str | None) -> list[str]:
    problem = case.task.problem
    classes = problem.classes.tolist()
    counts = ", ".join(f"{total:,.10g} × {label!r}" for label, total in zip(classes, q.sum(0), strict=True))
    own = problem.risk(case.model, q)
    supervised = problem.risk(problem.supervised(), q)
    lines = [
        f"The labeling that hurts it most has {counts}. These are not predictions.",
        f"Under it, the loss on all rows plus any penalty is {own:.6g}; the supervised fit's is {supervised:.6g}.",
    ]
    for row, shares in zip(rows[:_MOST_SHOWN], q, strict=False):
        lines.append(f"  data row {row}: {_mixture(classes, shares)}")
    if len(rows) > _MOST_SHOWN:
        where = f"{file} has" if file else "--labeling FILE saves"
        lines.append(f"  and {len(rows) - _MOST_SHOWN:,} more rows; {where} them all")
    return lines


def _mixture(classes: list[object], shares: "np.ndarray") -> str:
    """Such as 'a', or 0.25 × 'a' + 0.75 × 'b'."""
    terms = []
    for label, share in zip(classes, shares, strict=True):
        if share >= 1:
            terms.append(repr(label))
        elif share:
            terms.append(f"{share:.3g} × {label!r}")
    return " + ".join(terms)


def _write_labeling(path: str, classes: list["Label"], rows: "np.ndarray", q: "np.ndarray") -> None:
    """A row that knowledge splits between labels has a soft q, and no single label."""
    from cvxssl.tables.files.labels import as_cell
    from cvxssl.tables.writing import write_csv

    header = ["row", "label", *(f"share of {label}" for label in classes)]
    with atomic_text(path) as stream:
        write_csv(stream, [header])
        for row, shares in zip(rows.tolist(), q.tolist(), strict=True):
            label = ""
            if 1 in shares:
                label = as_cell(classes[shares.index(1)])
            write_csv(stream, [[row, label, *shares]])
