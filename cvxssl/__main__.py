"""``python -m cvxssl``."""

import sys

from cvxssl.cli import main

if __name__ == "__main__":
    sys.exit(main())
