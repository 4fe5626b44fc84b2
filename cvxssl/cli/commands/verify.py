"""``cvxssl verify``."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from cvxssl.cli.options import DATA_HELP, add_file_options, add_reading_options, add_weights_options, settings_of
from cvxssl.errors import InputError

if TYPE_CHECKING:
    from cvxssl.api.linear_model import LinearModel
    from cvxssl.checker import Verdict

SUMMARY = "check a certificate, and say what it proves"
EXAMPLES = """\
The checker uses Python's standard library alone. The exit status is 0 if valid, and 1 if not.
With --model or --data, a certificate is valid only if it is about those weights and those rows.
An audit's certificate is valid if it proves its verdict. Unless that is "safe", the exit status is then 3.

examples:
  cvxssl fit data.csv --model model.json --certificate proof.json
  cvxssl verify proof.json
  cvxssl verify proof.json --model model.json --data data.csv
  cvxssl verify audit.json --model weights.csv --data data.csv --units raw"""
_READING_FLAGS = (
    "label",
    "unlabeled",
    "unlabeled_file",
    "ignore",
    "separator",
    "decimal",
    "encoding",
    "sheet",
    "header_row",
    "format",
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("certificate", metavar="CERTIFICATE", help="a file that --certificate wrote")
    parser.add_argument(
        "--model", metavar="FILE", help="the model file that it must be about; of an audit with --data, any weights"
    )
    parser.add_argument("--data", metavar="FILE", help=f"the rows that it must be about: {DATA_HELP}")
    add_reading_options(parser.add_argument_group("how the fit read the data").add_argument)
    add_file_options(parser)
    add_weights_options(parser.add_argument_group("how an audit read plain weights").add_argument)


def run(options: Namespace) -> int:
    from cvxssl import checker

    verdict = _verdict(options)
    if verdict.reason.startswith(checker.UNREADABLE):
        raise InputError(f"{options.certificate}: {verdict.reason}.")
    print(verdict)
    return checker.exit_status(verdict)


def _verdict(options: Namespace) -> "Verdict":
    from cvxssl.api.verification import verify, verify_with

    if options.data is not None:
        from cvxssl.referee.matching.files import GivenFiles

        files = GivenFiles(settings_of(options), options.model, options.units, options.intercept)
        return verify_with(options.certificate, files.match)

    for name in _READING_FLAGS:
        if getattr(options, name) not in (None, []):
            raise InputError(f"--{name.replace('_', '-')} tells how to read --data. Pass that too.")
    if options.units or options.intercept:
        raise InputError("--units and --intercept tell how to read plain weights for --data. Pass that too.")
    if options.model is None:
        return verify(options.certificate)
    return verify(options.certificate, model=_model(options.model))


def _model(path: str) -> "LinearModel":
    from cvxssl.api.linear_model import load_model

    try:
        return load_model(path)
    except InputError as error:
        if isinstance(error.__cause__, OSError):
            raise
        raise InputError(f"{error} Other files of weights are read for an audit, with --data.") from error
