"""``cvxssl predict``."""

import sys
from argparse import ArgumentParser, Namespace

from cvxssl.cli.options import DATA_HELP

SUMMARY = "print a saved model's label for each row, as CSV"
EXAMPLES = """\
Columns are matched by name, and others are skipped. The rows keep their order.

example:
  cvxssl predict model.json new.csv > predictions.csv"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that 'cvxssl fit --model' or model.save wrote")
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)


def run(options: Namespace) -> int:
    import numpy as np

    from cvxssl.cli.output import write_predictions
    from cvxssl.linear_model import load_model
    from cvxssl.tables.files.dataset import read_features

    model = load_model(options.model)
    X = read_features(options.data, model._columns, model.coef.shape[-1])
    with np.errstate(all="ignore"):  # An overflow ends as an error that names the row.
        scores = model.decision_function(X)
    write_predictions(model, scores, sys.stdout)
    return 0
