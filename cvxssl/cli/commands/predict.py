"""``cvxssl predict``."""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import TYPE_CHECKING

from cvxssl.cli.options import DATA_HELP, REPEATED, add_file_options, data_options
from cvxssl.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from cvxssl.api.linear_model import LinearModel

SUMMARY = "print a saved model's label for each row, as CSV"
EXAMPLES = """\
Columns are matched by name, and others are skipped. The rows keep their order.

examples:
  cvxssl predict model.json new.csv > predictions.csv
  cvxssl predict model.json new.csv --proba --keep id,name"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that 'cvxssl fit --model' or model.save wrote")
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    add = parser.add_argument_group("further columns").add_argument
    add("--proba", action="store_true", help="the probability of each class, where the loss gives one")
    add("--scores", action="store_true", help="the model's scores")
    add("--keep", metavar="COLUMNS", **REPEATED, help="columns of DATA to copy, as in id,name or 1,7")
    add_file_options(parser)


def run(options: Namespace) -> int:
    import numpy as np

    from cvxssl.api.linear_model import details_of, link_of, load_model, scores_of_unscaled
    from cvxssl.cli.predictions import predicted_cells, write_predictions
    from cvxssl.tables.files.dataset import read_rows

    model = load_model(options.model)
    if options.proba and link_of(model) is None:
        raise InputError(
            f"{options.model} gives no probabilities. Use --scores, or fit it again with --loss logistic and the "
            "default surrogate."
        )
    columns = details_of(model).columns
    X, kept = read_rows(options.data, data_options(options), columns, model.coef.shape[-1], options.keep)
    with np.errstate(all="ignore"):  # An overflow ends as an error that names the row.
        scores = scores_of_unscaled(model, X)
        extra = _extra_columns(options, model, scores)
    _require_different(["prediction", *(name for name, _ in kept + extra)])
    write_predictions(sys.stdout, predicted_cells(model, scores), dict(extra), dict(kept))
    return 0


def _extra_columns(options: Namespace, model: "LinearModel", scores: "np.ndarray") -> list[tuple[str, "np.ndarray"]]:
    """The name and the values of each column that --proba and --scores ask for."""
    from cvxssl.api.linear_model import link_of
    from cvxssl.model.responses import score_names

    columns: list[tuple[str, np.ndarray]] = []
    link = link_of(model)
    if options.proba and link is not None:
        names = [f"proba_{label}" for label in model.classes.tolist()]
        columns += zip(names, link(model, scores).T, strict=True)
    if options.scores:
        names = score_names(model)
        columns += zip(names, scores.reshape(-1, len(names)).T, strict=True)
    return columns


def _require_different(names: list[str]) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"The output would have {count} columns named {name!r}. Rename the one that --keep names.")
