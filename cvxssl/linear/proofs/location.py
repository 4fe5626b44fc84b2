"""Where the true w_sup lies: at a rational point, or in a box that R's curvature or its duality gap proves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.rational import Exact
from cvxssl.linear.proofs.bounds import spans
from cvxssl.linear.proofs.dependence import invariant_directions
from cvxssl.linear.proofs.derivatives import Ball, arguments, gradient
from cvxssl.linear.proofs.exact import ExactFit
from cvxssl.linear.proofs.slopes import Dual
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
    proof: ExactFit | Curvature | Sublevel | None
    ball: Ball | None = None

    @property
    def radius(self) -> float:
        """How far a weight can lie from the centre's."""
        return float(abs(self.box - self.centre).high.max(initial=0))

    @classmethod
    def of_model(cls, w: np.ndarray) -> "Location":
        point = Exact.of(w) if len(w) <= MAX_WEIGHTS else None
        return cls(w, Interval.of(w), point, None)

    @classmethod
    def of_exact_fit(cls, fit: ExactFit, centre: np.ndarray) -> "Location":
        return cls(centre, fit.w.interval(), fit.w, fit)


def enclose(whole: LinearGame, w: np.ndarray, multipliers: np.ndarray) -> Location | None:
    """A box that holds R's minimisers, if R is strongly convex around w. The multipliers are the constraints'.

    R(w + δ) ≥ R(w) + g·δ + ½·δᵀ·H·δ in the box. If that exceeds R(w) all over the ellipsoid inside the box,
    then by convexity no minimiser is outside.
    """
    game = whole.supervised
    layout = whole.layout
    if layout.size > MAX_WEIGHTS or game.row_costs.has_rival_options:
        return None
    invariant = invariant_directions(whole)  # minimisers that the unlabeled rows tell apart are different baselines
    moving = np.array([position not in invariant for position in range(layout.size)])
    block = np.ix_(moving, moving)
    multipliers = np.where(layout.constraints.tight(w, w), multipliers, 0)
    gradient_size = _least_gradient_size(game, w, multipliers)[moving]

    # The radius comes from the curvature at w, in floats.
    hessian = _least_hessian(game, Interval.of(w)).low[block]
    if not moving.any() or not np.isfinite(hessian).all() or not (hessian.diagonal() > 1e-200).all():
        return None
    scale = 1 / np.sqrt(hessian.diagonal())
    least_eigenvalue = np.linalg.eigvalsh(hessian * scale * scale[:, None])[0]
    if not least_eigenvalue > _LEAST_EIGENVALUE:
        return None
    r = scale * (16 * np.linalg.norm(scale * gradient_size) / least_eigenvalue + 1e-30)
    radius = np.zeros(layout.size)
    radius[moving] = r
    box = Interval.around(w, radius)

    # The proof uses the curvature throughout the box.
    scaled = _least_hessian(game, box)[block] * r * r[:, None]
    shift = 0.5 * least_eigenvalue * (r[0] / scale[0]) ** 2
    try:
        factor = np.linalg.cholesky(scaled.midpoint()[0] - shift * np.eye(len(r)))
    except np.linalg.LinAlgError:
        return None
    margin = _diagonal_dominance(scaled - IntervalMatrix(factor) @ factor.T)
    # The factor 16 instead of 4 leaves another checker slack to bound the curvature a little differently.
    squared_need = (Interval.of(gradient_size) * r).square().sum() * 16
    if not (margin.lower > 0 and (squared_need - margin.square()).upper < 0):
        return None
    return Location(w, box, None, Curvature(radius, factor, multipliers, invariant))


def _least_gradient_size(game: LinearGame, w: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
    """An upper bound on |g|, for the subgradient of the Lagrangian in which the penalty's kinks cancel the most."""
    n_coef = game.layout.n_coef
    point = Interval.of(w)
    g = gradient(game, point, Responsibilities.of_labeled(game.labelings))
    g = g - IntervalMatrix(dense(game.layout.constraints.matrix).T) @ multipliers
    left, right = game.penalty.atom.slopes(point[:n_coef])
    by_coef = (g[:n_coef] + left).maximum(-(g[:n_coef] + right)).clip(0, None)
    return abs(Interval.concatenate([by_coef, g[n_coef:]])).high


def _diagonal_dominance(matrix: Interval) -> Interval:
    """A lower bound on min_i [A_ii − Σ_{j≠i} |A_ij|], and so on the least eigenvalue."""
    size = len(matrix)
    off_diagonal = IntervalMatrix(abs(matrix).high * (1 - np.eye(size))) @ np.ones(size)
    return Interval.of((Interval.of(matrix.low.diagonal()) - off_diagonal).low.min())


def _least_hessian(game: LinearGame, box: Interval) -> Interval:
    """A matrix that R's curvature is at least, throughout the box."""
    layout = game.layout
    by_coef = game.penalty.atom.least_curvature(box[: layout.n_coef])
    low = np.diag(np.pad(by_coef, (0, layout.size - layout.n_coef)))
    total = Interval(low, low.copy())
    for span in spans(game):
        z = arguments(game, IntervalMatrix(game.X[span]), box)
        design = np.column_stack([dense(game.X[span]), np.ones(len(z[0]))])
        for direction, curvature in game.row_costs.least_curvatures(z, game.labels[span]):
            least = np.maximum(curvature.weighted(game.weight[span]).low, 0)
            rows = np.flatnonzero(~(least < 1e-200))
            factors = direction[layout.local_of_weight]
            weights = np.flatnonzero(factors)
            gradients = design[np.ix_(rows, layout.column_of_weight[weights])] * factors[weights]
            block = np.ix_(weights, weights)
            part = total[block] + IntervalMatrix(gradients.T) @ (Interval.of(gradients) * least[rows, None])
            total.low[block] = part.low
            total.high[block] = part.high
    return total
