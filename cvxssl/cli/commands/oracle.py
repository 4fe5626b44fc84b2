"""``cvxssl oracle``."""

from argparse import ArgumentParser, Namespace

from cvxssl.cli.options import add_answer_options, add_problem_options, settings_of
from cvxssl.cli.paths import check_outputs

SUMMARY = "decide whether the unlabeled rows allow any safe gain"
EXAMPLES = """\
The supervised fit is a member (of C) if some soft labeling of the unlabeled rows leaves it optimal.
Then no model is better under every labeling. If it is not a member, some model is.

examples:
  cvxssl oracle data.csv
  cvxssl oracle data.csv --loss hinge --prevalence sick=0.35 --json
  cvxssl oracle data.csv --certificate proof.json"""


def add_arguments(parser: ArgumentParser) -> None:
    add_problem_options(parser)
    add_answer_options(parser)


def run(options: Namespace) -> int:
    check_outputs({"--certificate": options.certificate}, [options.data, options.unlabeled_file, *options.counts])

    from cvxssl.cli.output import print_answer, solvers_to_stderr, weight_fields
    from cvxssl.learn.task import read_task

    with solvers_to_stderr():
        task = read_task(settings_of(options))
        answer = task.problem.membership()
    direction = None
    if answer.direction is not None:
        direction = weight_fields(answer.direction)
    fields: dict[str, object] = {
        "is_member": answer.is_member,
        "reason": answer.reason,
        "gain_bound": answer.gain_bound,
        "direction": direction,
        "report": str(answer),
    }
    try:
        if options.certificate:
            answer.certificate.save(options.certificate)
    finally:  # A full disk must not cost the answer.
        print_answer(task, fields, options.json)
    return 0
