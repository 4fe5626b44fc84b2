"""Where the true w_sup lies: at a rational point, or in a box that R's curvature or its duality gap proves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.rational import Exact
from cvxssl.linear.proofs.bounds import spans
from cvxssl.linear.proofs.dependence import invariant_directions
from cvxssl.linear.proofs.derivatives import Ball, arguments, gradient
from cvxssl.linear.proofs.dual import Dual
from cvxssl.linear.proofs.exact import Optimum
from cvxssl.model.game import LinearGame
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.matrices import dense

#: The most weights for which a box from the curvature or an interior witness is tried.
MAX_WEIGHTS = 512
#: Of the Hessian with a unit diagonal. Below it, the enclosure's own rounding would defeat the proof.
_LEAST_EIGENVALUE = 1e-11


@dataclass(frozen=True, eq=False)
class Curvature:
    """The proof of a box: with D = diag(radius), D·H·D − factor·factorᵀ is diagonally dominant by over 2·‖D·g‖."""

    radius: np.ndarray
    factor: np.ndarray
    constraints: np.ndarray
    invariant: dict[int, np.ndarray]


class Step(NamedTuple):
    """In this labeled row, a minimiser's argument of this term stops short of the centre's plus ``size``."""

    row: int
    term: int
    size: float


@dataclass(frozen=True, eq=False)
class Sublevel:
    """The proof of a box in ``sublevel.py``. The radius holds the coefficients, and the steps the biases."""

    dual: Dual
    excess: float
    radius: float
    steps: list[Step]


@dataclass(frozen=True, eq=False)
class Location:
    """Weights that lie in ``box``, near the floats ``centre``, and at ``point`` if that is known.

    ``ball`` may confine the coefficients further. ``proof`` shows that they minimise R. Without one, they are a
    given model's own floats.
    """

    centre: np.ndarray
    box: Interval
    point: Exact | None
    proof: Optimum | Curvature | Sublevel | None
    ball: Ball | None = None

    @property
    def radius(self) -> float:
        """How far a weight can lie from the centre's."""
        return float(abs(self.box - self.centre).high.max(initial=0))

    @classmethod
    def of_model(cls, w: np.ndarray) -> "Location":
        return cls(w, Interval.of(w), Exact.of(w) if len(w) <= MAX_WEIGHTS else None, None)

    @classmethod
    def of_optimum(cls, optimum: Optimum) -> "Location":
        return cls(optimum.x.floats(), optimum.x.interval(), optimum.x, optimum)


def enclose(whole: LinearGame, w: np.ndarray, multipliers: np.ndarray) -> Location | None:
    """A box that holds R's minimisers, if R is strongly convex around w. The multipliers are the constraints'.

    R(w + δ) ≥ R(w) + g·δ + ½·δᵀ·H·δ in the box. If that exceeds R(w) all over the ellipsoid inside the box,
    then by convexity no minimiser is outside.
    """
    game, layout, row_costs = whole.supervised, whole.layout, whole.row_costs
    if layout.size > MAX_WEIGHTS or row_costs.n_options > row_costs.n_classes:
        return None
    invariant = invariant_directions(whole)  # minimisers that the unlabeled rows tell apart are different baselines
    moving = np.array([position not in invariant for position in range(layout.size)])
    is_tight = layout.constraints.tight(w, w)
    constraints = np.where(is_tight, multipliers, 0)
    point = Interval.of(w)
    g = gradient(game, point, Responsibilities.of_labeled(game.labelings))
    g = g - IntervalMatrix(dense(layout.constraints.matrix).T) @ constraints
    # On its kink, the penalty takes up as much of the gradient as it can.
    left, right = game.penalty.atom.slopes(point[: layout.n_coef])
    by_coef = (g[: layout.n_coef] + left).maximum(-(g[: layout.n_coef] + right)).clip(0, None)
    size = abs(Interval.concatenate([by_coef, g[layout.n_coef :]])).high[moving]
    hessian = _least_hessian(game, point).low[np.ix_(moving, moving)]
    if not moving.any() or not np.isfinite(hessian).all() or not (hessian.diagonal() > 1e-200).all():
        return None
    scale = 1 / np.sqrt(hessian.diagonal())
    least = np.linalg.eigvalsh(hessian * scale * scale[:, None])[0]
    if not least > _LEAST_EIGENVALUE:
        return None
    radius = np.zeros(layout.size)
    radius[moving] = scale * (16 * np.linalg.norm(scale * size) / least + 1e-30)
    box, r = Interval.around(w, radius), radius[moving]
    scaled = _least_hessian(game, box)[np.ix_(moving, moving)] * r * r[:, None]
    try:
        factor = np.linalg.cholesky(scaled.midpoint()[0] - 0.5 * least * (r[0] / scale[0]) ** 2 * np.eye(len(r)))
    except np.linalg.LinAlgError:
        return None
    rest = scaled - IntervalMatrix(factor) @ factor.T
    others = IntervalMatrix(abs(rest).high * (1 - np.eye(len(r)))) @ np.ones(len(r))
    margin = Interval.of((Interval.of(rest.low.diagonal()) - others).low.min())
    # The factor 16 instead of 4 leaves another checker slack to bound the curvature a little differently.
    if not (margin.lower > 0 and ((Interval.of(size) * r).square().sum() * 16 - margin.square()).upper < 0):
        return None
    return Location(w, box, None, Curvature(radius, factor, constraints, invariant))


def _least_hessian(game: LinearGame, box: Interval) -> Interval:
    """A matrix that R's curvature is at least, throughout the box."""
    layout, row_costs = game.layout, game.row_costs
    by_coef = game.penalty.atom.least_curvature(box[: layout.n_coef])
    total = Interval.of(np.diag(np.pad(by_coef, (0, layout.size - layout.n_coef))))
    for span in spans(game):
        z = arguments(game, IntervalMatrix(game.X[span]), box)
        for direction, bend in row_costs.least_curvatures(z, game.labels[span]):
            least = np.maximum(bend.weighted(game.weight[span]).low, 0)
            rows = np.flatnonzero(~(least < 1e-200))
            lifted = dense(layout.lift(game.X[span][rows], np.outer(direction, np.ones(len(rows)))))
            total = total + IntervalMatrix(lifted.T) @ (Interval.of(lifted) * least[rows, None])
    return total
