"""The answer to the game of LDA, by its closed form."""

from collections.abc import Callable

import numpy as np

from cvxssl.linear.audit import difference_up
from cvxssl.methods._lda.bounds import Likelihood
from cvxssl.methods._lda.model import Gaussians
from cvxssl.methods._lda.search import worst_labeling
from cvxssl.model.game import LinearGame
from cvxssl.solving import reports
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.solving.results import Solution
from cvxssl.solving.safety import NEGLIGIBLE

#: Bounds that are farther apart than this part of 1 + |value| get a note.
_WIDE = 1e-6


def solve(
    X: np.ndarray,
    labels: np.ndarray,
    columns: np.ndarray,
    predictions: Callable[[Gaussians], np.ndarray],
    reporter: reports.Reporter,
) -> Solution:
    """The labeled rows come first, and every class has one. The game is played on the likelihood of these ``columns``.

    ``predictions`` gives a model's for the unlabeled rows.
    """
    given, rows = np.eye(labels.max() + 1)[labels], X[:, columns]
    game, n_labeled = LinearGame.of_labels(len(X) - len(labels), given.shape[1]), len(labels)
    baseline = Gaussians.fitted(X[:n_labeled], given)
    q = Responsibilities.near(worst_labeling(rows, given, baseline._of_columns(columns)).T).grid
    model = Gaussians.fitted(X, q.T)

    new, old = (Likelihood(each._of_columns(columns), rows, labels) for each in (model, baseline))
    upper = (new.values - old.values).worst_case(game, np.zeros(0))
    lower = (new.least(q) - old.values.expected(Responsibilities(q[:, n_labeled:]).enclosure)).lower
    excess = max(difference_up(old.values.risk.upper, old.least(given.T).lower), 0.0)

    # The baseline has a closed form too, so only its rounding could pass for a gain.
    status = "improved" if -upper > max(NEGLIGIBLE * (1 + n_labeled), excess) else "no_gain_proved"
    if status != "improved":
        model, upper, status = baseline, 0.0, status if game.n_rows else "no_gain_exists"
    changed = np.flatnonzero(predictions(model) != predictions(baseline))
    # A log-density has no natural zero, so the gain is no share of it.
    effect = reports.Effect(changed, (-len(changed), len(changed)), len(X), (0.0, 0.0))
    reason = None if game.n_rows else reports.NO_UNLABELED_ROW
    notes = [reports.NOT_CONVERGED] * (not upper - lower <= _WIDE * (1 - upper))
    return Solution(
        model,
        baseline,
        upper,
        lower,
        upper - lower,
        status,
        q.T[n_labeled:],
        excess,
        exact=None,
        certificate=None,
        method="newton",
        runs=[],
        changed=changed,
        error_change=effect.error_change,
        _report=reporter.solution(status, upper, lower, excess, reason, effect, notes),
    )
