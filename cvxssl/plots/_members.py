"""Which points of the plane of two weights lie in C, in floats, for thousands of points at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvxssl.api.problem import Problem, built_in_game, data_of
from cvxssl.model.losses import Loss
from cvxssl.programs.labelings import worst_labeling
from cvxssl.utils.matrices import dense

#: The step of a difference quotient. A margin this near a kink counts as on it.
_STEP = 1e-6
#: A slope of R_q counts as flat within this share of the rows' size, which allows for the quotients' rounding.
_FLAT = 1e-8
#: After this many labelings, the few points that are still open lie at the edge, and count as outside.
_MOST_LABELINGS = 300


def design(problem: Problem) -> np.ndarray:
    """The rows whose products with the two weights are the scores."""
    X = built_in_game(problem).X
    return np.column_stack([dense(X), np.ones(X.shape[0])])[:, :2]


def binary_loss(problem: Problem) -> Loss:
    loss = data_of(problem).loss
    assert loss is not None  # The binary surrogate always has one.
    return loss


class _Trial(NamedTuple):
    """A direction v, the q (U, 2) under which R_q rose most along it at some point, and the knowledge's multipliers."""

    v: np.ndarray
    q: np.ndarray
    multipliers: np.ndarray


@dataclass
class _OpenPoints:
    """The points that are not yet decided. The side of a slope is 0 for the left derivative, and 1 for the right one.

    Attributes
    ----------
    places : their positions among all points
    cost_slopes : (side, label, point, row), the derivatives of the costs by the scores
    penalty_slopes : (side, point, weight)
    first, low, high : the known subgradients of a point span the angles from first + low to first + high
    """

    places: np.ndarray
    cost_slopes: np.ndarray
    penalty_slopes: np.ndarray
    first: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def add(self, subgradients: np.ndarray, is_first: bool) -> None:
        angles = np.arctan2(subgradients[:, 1], subgradients[:, 0])
        if is_first:
            self.first = angles
        turns = (angles - self.first + np.pi) % (2 * np.pi) - np.pi
        self.low = np.minimum(self.low, turns)
        self.high = np.maximum(self.high, turns)

    def where(self, mask: np.ndarray) -> "_OpenPoints":
        return _OpenPoints(
            self.places[mask],
            self.cost_slopes[:, :, mask],
            self.penalty_slopes[:, mask],
            self.first[mask],
            self.low[mask],
            self.high[mask],
        )


class Members:
    """w is in C just if 0 is a subgradient of R_q at w, for some allowed q.

    Those subgradients form a convex set, so w is a member once some of them surround 0. Until then there is a
    direction v along which all that are known fall. Either R_q falls along v for every q, and w is no member, or the
    q that rises most gives a new subgradient. Each v and q is tried on all open points, so few are needed.

    ``unit`` is the size of the picture along each weight, by which directions are measured.
    """

    def __init__(self, problem: Problem, unit: np.ndarray) -> None:
        self._game = built_in_game(problem)
        self._loss = binary_loss(problem)
        self._unit = unit
        self._design = design(problem)
        #: The derivative of each row's weighted score by the weights, in these units.
        self._rows = self._design * unit * self._game.weight[:, None]
        self._trials: list[_Trial] = []

    def among(self, points: np.ndarray, search: bool = True) -> np.ndarray:
        """A mask of the members. Without ``search``, of those that the labelings of earlier calls show to be."""
        is_member = np.zeros(len(points), dtype=bool)
        still_open = self._all_open(points)
        n_trials = _MOST_LABELINGS if search else len(self._trials)
        for count in range(n_trials):
            if not len(still_open.places):
                break
            if count == len(self._trials):
                self._trials.append(self._new_trial(still_open))
            subgradients, steepest_rise = self._try(self._trials[count], still_open)
            still_open.add(subgradients, is_first=count == 0)
            span = still_open.high - still_open.low
            is_member[still_open.places] = span >= np.pi
            still_open = still_open.where((span < np.pi) & (steepest_rise >= 0))
        return is_member

    def _all_open(self, points: np.ndarray) -> _OpenPoints:
        """In a random order, since each new trial is made for the first point that is open."""
        places = np.random.default_rng(0).permutation(len(points))
        shuffled = points[places]
        angles = np.zeros((3, len(points)))
        return _OpenPoints(places, self._cost_slopes(shuffled), self._penalty_slopes(shuffled), *angles)

    def _new_trial(self, points: _OpenPoints) -> _Trial:
        """For the first point: the direction against the middle of its known subgradients."""
        angle = points.first[0] + (points.low[0] + points.high[0]) / 2
        v = -np.array([np.cos(angle), np.sin(angle)])
        score_changes = self._rows @ v
        left, right = points.cost_slopes[:, :, 0]
        rises = np.where(score_changes > 0, right, left) * score_changes
        q, multipliers = worst_labeling(rises[:, self._game.n_labeled :].T, self._game.knowledge)
        return _Trial(v, q, multipliers)

    def _try(self, trial: _Trial, points: _OpenPoints) -> tuple[np.ndarray, np.ndarray]:
        """At each point: the subgradient of R_q that rises most along v, and a bound on that rise for any allowed q."""
        v, q, multipliers = trial
        game = self._game
        n = game.n_labeled
        labeled_rows = self._rows[:n]
        unlabeled_rows = self._rows[n:]
        slopes = np.where(self._rows @ v > 0, points.cost_slopes[1], points.cost_slopes[0])  # (label, point, row)
        labeled_slopes = np.where(game.labels[:n], slopes[1, :, :n], slopes[0, :, :n])
        unlabeled_slopes = slopes[:, :, n:]

        of_risk = np.where(v > 0, points.penalty_slopes[1], points.penalty_slopes[0])
        of_risk += _FLAT * abs(self._rows).sum() * v
        of_risk += labeled_slopes @ labeled_rows
        subgradients = of_risk + (unlabeled_slopes @ (q.T[:, :, None] * unlabeled_rows)).sum(0)

        # By weak duality, q·rises ≤ Σ_i max_k (rises − Gᵀλ)_ik + λ·h wherever Gq ≤ h.
        rises = unlabeled_slopes * (unlabeled_rows @ v)
        if multipliers.any():
            rises -= (multipliers @ game.knowledge.G).reshape(-1, 2).T[:, None]
        return subgradients, of_risk @ v + rises.max(0).sum(1) + multipliers @ game.knowledge.h

    def _cost_slopes(self, points: np.ndarray) -> np.ndarray:
        scores = points @ self._design.T

        def costs(step: float) -> np.ndarray:
            return self._loss.value(np.array([-scores - step, scores + step]))

        here = costs(0)
        return np.array([here - costs(-_STEP), costs(_STEP) - here]) / _STEP

    def _penalty_slopes(self, points: np.ndarray) -> np.ndarray:
        penalty = self._game.penalty
        left_signs = np.where(points > 0, 1, -1)
        right_signs = np.where(points < 0, -1, 1)
        slopes = penalty.l1 * np.array([left_signs, right_signs]) + 2 * penalty.l2 * points
        is_coef = np.arange(2) < self._game.layout.n_coef
        return slopes * is_coef * self._unit
