"""Which points of the plane of two weights lie in C, in floats, for thousands of points at once."""

from typing import Any

import numpy as np

from cvxssl.api.problem import Problem, built_in_game, data_of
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


class Members:
    """w is in C just if 0 is a subgradient of R_q at w, for some allowed q.

    Those subgradients form a convex set, so w is a member once some of them surround 0. Until then there is a
    direction v along which all that are known fall. Either R_q falls along v for every q, and w is no member, or the
    q that rises most gives a new subgradient. Each v and q is tried on all open points, so few are needed.

    ``unit`` is the size of the picture along each weight, by which directions are measured.
    """

    def __init__(self, problem: Problem, unit: np.ndarray) -> None:
        self._game, self._unit, self._rows = built_in_game(problem), unit, design(problem)
        self._loss: Any = data_of(problem).loss
        self._trials: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def among(self, points: np.ndarray, search: bool = True) -> np.ndarray:
        """A mask of the members. Without ``search``, of those that the labelings of earlier calls show to be."""
        game, n = self._game, self._game.n_labeled
        rows, knowledge = self._rows * self._unit * game.weight[:, None], game.knowledge
        is_member, places = np.zeros(len(points), dtype=bool), np.random.default_rng(0).permutation(len(points))
        slopes, penalty = self._slopes(points[places])
        # The known subgradients of a point span the angles from first + low to first + high.
        first, low, high = np.zeros((3, len(points)))
        for count in range(_MOST_LABELINGS if search else len(self._trials)):
            if not len(places):
                break
            if count == len(self._trials):
                angle = first[0] + (low[0] + high[0]) / 2
                v = -np.array([np.cos(angle), np.sin(angle)])
                rises = np.where(rows @ v > 0, slopes[1, :, 0], slopes[0, :, 0]) * (rows @ v)
                self._trials.append((v, *worst_labeling(rises[:, n:].T, knowledge)))
            v, q, multipliers = self._trials[count]
            sided = np.where(rows @ v > 0, slopes[1], slopes[0])
            known = np.where(v > 0, penalty[1], penalty[0]) + _FLAT * abs(rows).sum() * v
            known += np.where(game.labels[:n], sided[1, :, :n], sided[0, :, :n]) @ rows[:n]
            gradient = known + (sided[:, :, n:] @ (q.T[:, :, None] * rows[n:])).sum(0)
            angles = np.arctan2(gradient[:, 1], gradient[:, 0])
            first = first if count else angles
            turns = (angles - first + np.pi) % (2 * np.pi) - np.pi
            low, high = np.minimum(low, turns), np.maximum(high, turns)
            is_member[places] = high - low >= np.pi
            # By weak duality no allowed q rises faster along v than this.
            shifts = (multipliers @ knowledge.G).reshape(-1, 2).T[:, None] if multipliers.any() else 0
            most = known @ v + (sided[:, :, n:] * (rows[n:] @ v) - shifts).max(0).sum(1) + multipliers @ knowledge.h
            keep = (high - low < np.pi) & (most >= 0)
            places, first, low, high = places[keep], first[keep], low[keep], high[keep]
            slopes, penalty = slopes[:, :, keep], penalty[:, keep]
        return is_member

    def _slopes(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Left and right derivatives: of the costs by the scores (side, label, point, row), and of the penalty."""
        scores, penalty = points @ self._rows.T, self._game.penalty
        below, at, above = (self._loss.value(np.array([-scores - step, scores + step])) for step in (-_STEP, 0, _STEP))
        signs = np.array([np.where(points > 0, 1, -1), np.where(points < 0, -1, 1)])
        is_coef = np.arange(2) < self._game.layout.n_coef
        by_weight = (penalty.l1 * signs + 2 * penalty.l2 * points) * is_coef * self._unit
        return np.array([at - below, above - at]) / _STEP, by_weight
