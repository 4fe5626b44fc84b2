"""What a solver hands to the proofs."""

from dataclasses import dataclass

import numpy as np

from cvxssl.model.game import LinearGame


@dataclass(frozen=True, eq=False)
class Candidate:
    """A float solution of a game, in the user's units. Nothing about it is proved.

    Attributes
    ----------
    multipliers : ν, one for each inequality of the knowledge
    q : (O, n), each row's responsibilities for its options, the labeled rows included
    slopes : (T, n), a subgradient of each term
    regularizer_slopes : the slope at the kink of each term of the game's regularizer
    converged : whether it is precise to about the rounding of floats
    moved : about how far the scores are from the baseline's
    """

    w: np.ndarray
    multipliers: np.ndarray
    q: np.ndarray
    slopes: np.ndarray
    regularizer_slopes: np.ndarray
    converged: bool = False
    moved: float = 0.0

    @classmethod
    def at(cls, game: LinearGame, w: np.ndarray, q: np.ndarray | None = None) -> "Candidate":
        """These weights, with the responsibilities q (U, K), by default uniform, and the mean slope at each kink."""
        row_costs = game.row_costs
        n_classes = row_costs.n_classes
        z = row_costs.float_arguments(game.layout.float_local(game.X, w))
        slopes = np.empty(z.shape)
        for t, atom in enumerate(row_costs.atoms):
            left, right = atom.float_slopes(z[t])
            slopes[t] = 0.5 * (left + right)
        if q is None:
            q = np.full((game.n_unlabeled, n_classes), 1 / n_classes)
        # A label's responsibility is divided evenly among its largest options.
        by_label = np.vstack([np.eye(n_classes)[game.supervised.labels], q]).T
        largest = row_costs.largest_options(z)
        by_option = (by_label / (row_costs.owners @ largest))[row_costs.option_label] * largest
        return cls(w, np.zeros(len(game.knowledge)), by_option, slopes, np.zeros(len(game.regularizer)))

    def constraint_multipliers(self, game: LinearGame) -> np.ndarray:
        """μ for each constraint on the weights. Those are the regularizer's last terms, and μ is minus their slope."""
        constraints = game.layout.constraints
        slopes = self.regularizer_slopes[len(self.regularizer_slopes) - len(constraints) :]
        return np.maximum(np.nan_to_num(-slopes), constraints.least_multiplier)
