"""``cvxssl audit``."""

from argparse import ArgumentParser, Namespace
from typing import Any

from cvxssl.cli.options import add_answer_options, add_problem_options, add_weights_options, given_settings
from cvxssl.cli.paths import check_outputs
from cvxssl.errors import InputError
from cvxssl.utils.storage import atomic_text, saved_together

SUMMARY = "judge anybody's weights, and show the labeling that hurts them most"
EXAMPLES = """\
WEIGHTS is a model file, JSON with "coef" and "intercept", a .npy array, or a table of numbers, best with the columns'
names. Of two classes, the second has the positive score. A model file supplies the defaults for the loss, the penalty,
the surrogate and the scaling. It holds no knowledge, so repeat --share and --prevalence.
The exit status is 0 if the model is proved safe, and 3 if not.

examples:
  cvxssl audit model.json data.csv --labeling worst.csv
  cvxssl audit coefficients.csv data.csv --units raw --certificate audit.json
  cvxssl audit weights.txt data.csv --no-standardize --intercept last --json"""

_MOST_SHOWN = 12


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
    check_outputs(outputs, [options.weights, options.data, options.unlabeled_file])
    if options.weights == "-" and "-" in (options.data, options.unlabeled_file):
        raise InputError("Only one file can come from standard input.")

    from cvxssl.api.base import admissible_weights, formulation_of
    from cvxssl.api.problem import data_of
    from cvxssl.cli.output import print_answer, solvers_to_stderr, weights
    from cvxssl.referee.audit.case import read_case
    from cvxssl.solving.reports import wrapped

    with solvers_to_stderr():
        case = read_case(options.weights, given_settings(options), options.units, options.intercept)
        task, problem = case.task, case.task.problem
        if options.certificate:
            formulation_of(problem).certificate_problem.require_small()
        audit, reading = problem.audit(case.model), admissible_weights(problem, case.model)
    classes, rows = problem.classes.tolist(), task.data.labels.unlabeled.nonzero()[0] + 1
    q = audit.responsibilities
    losses = problem.risk(case.model, q), problem.risk(problem.supervised(), q)
    lines = [str(audit), *map(wrapped, case.notes)]
    report = "\n".join([*lines, *_labeling(classes, rows, q, losses, options.labeling)])
    fields = {
        **weights(data_of(problem).model(reading.w)),
        "converted": reading.is_converted,
        **{name: getattr(audit, name) for name in ("is_safe", "worst_case", "suboptimality", "supervised_excess")},
        "rows": rows,
        "labels": audit.labels,
        "responsibilities": q,
        "report": report,
    }
    try:
        with saved_together():
            if options.labeling:
                _write_labeling(options.labeling, classes, rows, q)
            if options.certificate:
                audit.certificate.save(options.certificate)
    finally:
        print_answer(task, fields, options.json)
    return 0 if audit.is_safe else 3


def _labeling(classes: list[Any], rows: Any, q: Any, losses: tuple[float, float], file: str | None) -> list[str]:
    if not len(rows):
        return []
    counts = ", ".join(f"{total:,.10g} × {label!r}" for label, total in zip(classes, q.sum(0), strict=True))
    lines = [
        "",
        f"The labeling that hurts it most has {counts}. These are not predictions.",
        f"Under it, the loss on all rows plus any penalty is {losses[0]:.6g}; the supervised fit's is {losses[1]:.6g}.",
    ]
    for row, q_row in zip(rows[:_MOST_SHOWN], q, strict=False):
        parts = [f"{p:.3g} × " * bool(p < 1) + repr(label) for label, p in zip(classes, q_row, strict=True) if p]
        lines.append(f"  data row {row}: {' + '.join(parts)}")
    if len(rows) > _MOST_SHOWN:
        where = f"{file} has" if file else "--labeling FILE saves"
        lines.append(f"  and {len(rows) - _MOST_SHOWN:,} more rows; {where} them all")
    return lines


def _write_labeling(path: str, classes: list[Any], rows: Any, q: Any) -> None:
    """A row that knowledge splits between labels has a soft q, and no single label."""
    from cvxssl.tables.files.labels import as_cell
    from cvxssl.tables.writing import write_csv

    with atomic_text(path) as stream:
        write_csv(stream, [["row", "label", *(f"share of {label}" for label in classes)]])
        for row, q_row in zip(rows.tolist(), q.tolist(), strict=True):
            label = as_cell(classes[q_row.index(1)]) if 1 in q_row else ""
            write_csv(stream, [[row, label, *q_row]])
