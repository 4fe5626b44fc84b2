"""``python -m cvxssl``."""

import sys

from cvxssl.cli import command

if __name__ == "__main__":
    sys.exit(command())
