"""``cvxssl fit``."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from cvxssl.api.linear_model import scores_of
from cvxssl.cli.options import add_answer_options, add_problem_options, at_least_zero, fold_count, settings_of
from cvxssl.cli.paths import check_outputs
from cvxssl.errors import InputError
from cvxssl.utils.storage import atomic_text, saved_together

SUMMARY = "fit a model that is proven no worse than the supervised one"
EXAMPLES = """\
A row whose label is empty or ? is unlabeled. Ctrl-C acts like --time-limit; a second one quits.

examples:
  cvxssl fit data.csv --model model.json --predictions predictions.csv
  cvxssl fit data.csv --label diagnosis --ignore id --unlabeled unknown
  cvxssl fit labeled.csv --unlabeled-file rest.csv --loss logistic --share sick=0.3:0.4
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


def run(options: Namespace) -> int:
    outputs = {"--model": options.model, "--predictions": options.predictions, "--certificate": options.certificate}
    check_outputs(outputs, [options.data, options.unlabeled_file])
    if options.changed and not options.predictions:
        raise InputError("--changed adds columns to the file of --predictions. Name that file too.")

    from cvxssl.cli.output import changes, print_answer, solvers_to_stderr, weights, write_predictions
    from cvxssl.learn.task import Settings, read_task
    from cvxssl.utils.clock import interruptible

    with solvers_to_stderr():
        settings, choose_alpha = settings_of(options), options.alpha == "auto"
        task = read_task(replace(settings, alpha=Settings.alpha) if choose_alpha else settings)
        route = {name: getattr(options, name) for name in ("method", "solver", "exact", "time_limit", "verbose")}
        route["refine"] = not options.no_refine
        if options.cv or choose_alpha:  # Only these need scikit-learn, which is slow to import.
            from cvxssl.learn.validation import validated_fit
            from cvxssl.learn.validation_report import as_fields, as_text

            with interruptible():
                task, solution, held_out = validated_fit(task, options.cv, choose_alpha, **route)
            cv, report = as_fields(held_out), f"{solution}\n\n{as_text(held_out)}\n"
        else:
            with interruptible():
                solution = task.problem.solve(**route)
            cv, report = None, str(solution)
    exact = solution.exact
    fields = {
        **weights(solution.model),
        "baseline": weights(solution.baseline),
        "status": solution.status,
        "improved": solution.improved,
        "upper": solution.upper,
        "lower": solution.lower,
        "changed": len(solution.changed),
        "error_change": solution.error_change,
        "exact": None if exact is None else {"value": exact.value, **weights(exact)},
        "method": solution.method,
        "cv": cv,
        "report": report,
    }
    if options.solver or options.method == "direct" or options.no_refine:  # Times would make each default run differ.
        fields["runs"] = [vars(run) | {"model": run.model and weights(run.model)} for run in solution.runs]
    try:
        with saved_together():
            if options.model:
                solution.model.save(options.model)
            if options.predictions:
                extra = changes(task, solution) if options.changed else None
                with atomic_text(options.predictions) as stream:
                    write_predictions(solution.model, scores_of(solution.model, task.data.X), stream, extra)
            if options.certificate:
                assert solution.certificate is not None
                solution.certificate.save(options.certificate)
    finally:  # A full disk must not cost the answer, nor a closed pipe the files.
        print_answer(task, fields, options.json)
    return 0
