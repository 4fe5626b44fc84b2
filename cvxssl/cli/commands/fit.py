"""``cvxssl fit``."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import TYPE_CHECKING

from cvxssl.cli.options import add_answer_options, add_problem_options, settings_of
from cvxssl.cli.paths import check_outputs
from cvxssl.cli.values import at_least_zero, fold_count
from cvxssl.errors import InputError
from cvxssl.utils.storage import atomic_text, saved_together

if TYPE_CHECKING:
    from cvxssl.api.safe_labels import SafeLabels
    from cvxssl.cli.output import Fields
    from cvxssl.learn.held_out import HeldOut
    from cvxssl.learn.task import Task
    from cvxssl.solving.results import Solution

SUMMARY = "fit a model that is proven no worse than the supervised one"
EXAMPLES = """\
A row whose label is empty or ? is unlabeled. Ctrl-C acts like --time-limit; a second one quits.

examples:
  cvxssl fit data.csv --model model.json --predictions predictions.csv
  cvxssl fit data.csv --label diagnosis --ignore id --unlabeled unknown
  cvxssl fit labeled.csv --unlabeled-file rest.csv --loss logistic --share sick=0.3:0.4
  cvxssl fit data.csv --loss logistic --counts wards.csv --safe-labels labels.csv
  cvxssl fit data.csv --alpha auto --cv 5
  cvxssl fit ratings.csv --surrogate all_threshold --classes low,medium,high
  cvxssl fit data.csv --exact --certificate proof.json"""


def add_arguments(parser: ArgumentParser) -> None:
    add_problem_options(parser, chooses_alpha=True)
    add = parser.add_argument_group("solving").add_argument
    add("--exact", action="store_true", help="also find the optimum in fractions, where it is rational")
    add("--method", default="auto", choices=["auto", "direct", "newton"], help="the CVXPY program, or Newton's method")
    add("--solver", metavar="NAME", help="the CVXPY solver, such as CLARABEL, ECOS, SCS, OSQP or HIGHS")
    add("--no-refine", action="store_true", help="send the solver's weights to the proof as they are")
    add("--verbose", action="store_true", help="let the solver print its log, on standard error")
    add("--time-limit", metavar="SECONDS", type=at_least_zero, help="then stop, with the best safe model so far")
    add_output = add_answer_options(parser)
    add_output("--cv", metavar="FOLDS", type=fold_count, help="cross-validate it and the supervised fit")
    add_output("--model", metavar="FILE", help="save the model, for 'cvxssl predict'")
    add_output("--predictions", metavar="FILE", help="save the predicted label of every row, as CSV")
    add_output("--changed", action="store_true", help="mark there the rows where the supervised fit differs")
    add_output("--safe-labels", metavar="FILE", help="save labels with provably fewer mistakes; this needs knowledge")


def run(options: Namespace) -> int:
    outputs = {"--model": options.model, "--predictions": options.predictions, "--certificate": options.certificate}
    outputs["--safe-labels"] = options.safe_labels
    check_outputs(outputs, [options.data, options.unlabeled_file, *options.counts])
    if options.changed and not options.predictions:
        raise InputError("--changed adds columns to the file of --predictions. Name that file too.")

    from cvxssl.cli.output import print_answer, solvers_to_stderr

    with solvers_to_stderr():
        task, solution, held_out = _fit(options)
        labels = task.problem.safe_labels() if options.safe_labels else None
    fields = _fields(options, solution, held_out)
    if labels is not None:
        n_changed = (labels.labels != labels.baseline_labels).sum()
        fields["safe_labels"] = {"changed": n_changed, "error_change": labels.error_change}
        report = str(fields["report"]).rstrip()
        fields["report"] = f"{report}\n\nThe labels in {options.safe_labels}:\n{labels}\n"
    try:
        _save(options, task, solution, labels)
    finally:  # A full disk must not cost the answer, nor a closed pipe the files.
        print_answer(task, fields, options.json)
    return 0


def _fit(options: Namespace) -> tuple["Task", "Solution", "HeldOut | None"]:
    from cvxssl.learn.task import Settings, read_task
    from cvxssl.utils.clock import interruptible

    settings = settings_of(options)
    choose_alpha = options.alpha == "auto"
    if choose_alpha:
        settings = replace(settings, alpha=Settings.alpha)
    task = read_task(settings)
    solve_options = {
        "method": options.method,
        "solver": options.solver,
        "exact": options.exact,
        "time_limit": options.time_limit,
        "verbose": options.verbose,
        "refine": not options.no_refine,
    }
    if options.cv or choose_alpha:
        from cvxssl.learn.validation import validated_fit  # Only this needs scikit-learn, which is slow to import.

        with interruptible():
            return validated_fit(task, options.cv, choose_alpha, **solve_options)
    with interruptible():
        return task, task.problem.solve(**solve_options), None


def _fields(options: Namespace, solution: "Solution", held_out: "HeldOut | None") -> "Fields":
    from cvxssl.cli.output import weight_fields

    exact = None
    if solution.exact is not None:
        exact = {"value": solution.exact.value, **weight_fields(solution.exact)}
    fields = {
        **weight_fields(solution.model),
        "baseline": weight_fields(solution.baseline),
        "status": solution.status,
        "improved": solution.improved,
        "upper": solution.upper,
        "lower": solution.lower,
        "changed": len(solution.changed),
        "error_change": solution.error_change,
        "exact": exact,
        "method": solution.method,
        "cv": None,
        "report": str(solution),
    }
    if held_out is not None:
        from cvxssl.learn.validation_report import as_fields, as_text

        fields["cv"] = as_fields(held_out)
        fields["report"] = f"{solution}\n\n{as_text(held_out)}\n"
    if options.solver or options.method == "direct" or options.no_refine:  # Times would make each default run differ.
        runs = [dict(vars(run)) for run in solution.runs]
        for run in runs:
            if run["model"] is not None:
                run["model"] = weight_fields(run["model"])
        fields["runs"] = runs
    return fields


def _save(options: Namespace, task: "Task", solution: "Solution", labels: "SafeLabels | None") -> None:
    with saved_together():
        if options.model:
            solution.model.save(options.model)
        if options.predictions:
            _save_predictions(options, task, solution)
        if labels is not None:
            _save_labels(options.safe_labels, task, labels)
        if options.certificate:
            assert solution.certificate is not None
            solution.certificate.save(options.certificate)


def _save_predictions(options: Namespace, task: "Task", solution: "Solution") -> None:
    """With --changed, each row also gets the baseline's prediction, and 1 if it is unlabeled and they differ."""
    from cvxssl.api.linear_model import scores_of
    from cvxssl.cli.predictions import predicted_cells, write_predictions

    predictions = predicted_cells(solution.model, scores_of(solution.model, task.data.X))
    extra = {}
    if options.changed:
        extra["baseline"] = predicted_cells(solution.baseline, scores_of(solution.baseline, task.data.X))
        is_changed = (predictions != extra["baseline"]) & task.data.labels.unlabeled
        extra["changed"] = is_changed.astype(int)
    with atomic_text(options.predictions) as stream:
        write_predictions(stream, predictions, extra, kept={})


def _save_labels(path: str, task: "Task", labels: "SafeLabels") -> None:
    """A line for each unlabeled row, with its number among the data rows, from 1."""
    from cvxssl.tables.files.labels import as_cell
    from cvxssl.tables.writing import write_csv

    rows = 1 + task.data.labels.unlabeled.nonzero()[0]
    new = map(as_cell, labels.labels.tolist())
    old = map(as_cell, labels.baseline_labels.tolist())
    with atomic_text(path) as stream:
        write_csv(stream, [["row", "label", "baseline"], *zip(rows.tolist(), new, old, strict=True)])
