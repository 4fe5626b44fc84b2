"""``cvxssl verify``."""

from argparse import ArgumentParser, Namespace

from cvxssl.errors import InputError

SUMMARY = "check a certificate, and say what it proves"
EXAMPLES = """\
The checker uses Python's standard library alone. The exit status is 0 if valid, and 1 if not.

example:
  cvxssl fit data.csv --certificate proof.json
  cvxssl verify proof.json"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("certificate", metavar="CERTIFICATE", help="a file that --certificate wrote")


def run(options: Namespace) -> int:
    from cvxssl import checker

    verdict = checker.verify(options.certificate)
    if verdict.reason.startswith(checker.UNREADABLE):
        raise InputError(f"{options.certificate}: {verdict.reason}.")
    print(verdict)
    return 0 if verdict.valid else 1
