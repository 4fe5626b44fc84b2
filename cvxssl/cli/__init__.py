"""The ``cvxssl`` command: its arguments, its messages and its exit status."""

import argparse
import io
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, NoReturn

from cvxssl import __version__
from cvxssl.cli.commands import COMMANDS
from cvxssl.errors import CvxsslError, CvxsslWarning, InputError

_EXAMPLES = """\
examples:
  cvxssl demo
  cvxssl fit data.csv --model model.json --certificate proof.json
  cvxssl predict model.json new.csv > predictions.csv
  cvxssl verify proof.json

'cvxssl COMMAND --help' gives a command's options and more examples.
Exit status: 0 done, 1 a certificate is invalid or a solve failed, 2 bad input or usage,
3 an audit does not prove its model safe."""

_FAILED = 1
_BAD_INPUT = 2
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break with the next flag that starts alike.
        super().__init__(**settings, allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter)
        # As from Python 3.14 on: "--share -1=0:0.5" and "--classes -1,0,1" have values, not further flags.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with _warnings_as_messages():
            options = _parser().parse_args(arguments)
            status = options.run(options)
        sys.stdout.flush()
        return status
    except InputError as error:
        _say("error", error)
        return _BAD_INPUT
    except CvxsslError as error:
        _say("error", error)
        return _FAILED
    except MemoryError:
        _say("error", "There is not enough memory. Use fewer rows or columns.")
        return _FAILED
    except KeyboardInterrupt:
        _say("error", "Interrupted.")
        return _INTERRUPTED
    except BrokenPipeError:  # The reader, such as head, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        _say("error", error)
        return _BAD_INPUT


def command() -> int:
    """``main`` as a process.

    Just after bad input, a thread of Arrow's reader may still run. It aborts the process if it ends while Python shuts
    down.
    """
    status = main()
    if status == _BAD_INPUT:
        with suppress(OSError):
            sys.stderr.flush()
            sys.stdout.flush()
        os._exit(status)
    return status


@contextmanager
def _warnings_as_messages() -> Iterator[None]:
    """The process is the command's own. No other code of ours may set its filters."""
    with warnings.catch_warnings():
        warnings.simplefilter("default", CvxsslWarning)
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions that it cannot keep
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        yield


def _say(kind: str, message: object) -> None:
    print(f"cvxssl: {kind}:", *str(message).splitlines(), file=sys.stderr)


def _parser() -> _Parser:
    parser = _Parser(
        prog="cvxssl",
        description="Safe semi-supervised learning: a linear model whose loss on your rows is proven no higher\n"
        "than the supervised fit's, whatever the missing labels are.",
        epilog=_EXAMPLES,
    )
    parser.add_argument("--version", action="version", version=f"cvxssl {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"cvxssl.cli.commands.{name}")
        own = commands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY, epilog=module.EXAMPLES)
        module.add_arguments(own)
        own.set_defaults(run=module.run)
    return parser
