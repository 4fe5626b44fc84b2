"""The solvers that ship with the benchmark. Each is an ordinary function of an instance, as an outside one is."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

from cvxssl.api.linear_model import LinearModel
from cvxssl.model.losses import atom_of, named_loss
from cvxssl.referee.bench.instance import Instance

#: A step that is this small beside the point is near its rounding, so further steps gain nothing.
_STANDSTILL = 1e-13


def own(instance: Instance) -> LinearModel:
    """``Problem.solve`` with its defaults. Its time includes the proof of its bounds."""
    return instance.problem().solve().model


def plain_program(solver: str, instance: Instance) -> np.ndarray | None:
    """The sum of maxes as written, under the settings that CVXPY gives the solver by default."""
    import cvxpy as cp

    loss, w = named_loss(instance.loss), cp.Variable(len(instance.baseline))
    labeled, unlabeled = _with_ones(instance.X), _with_ones(instance.X_unlabeled)
    multiplier, support = 0, 0
    if instance.count is not None:
        multiplier = cp.Variable()
        support = cp.maximum(instance.count[0] * multiplier, instance.count[1] * multiplier)
    f, s = unlabeled @ w, unlabeled @ instance.baseline
    worst = cp.maximum(loss.expression(f) - loss.value(s) - multiplier, loss.expression(-f) - loss.value(-s))
    penalties = [
        weight * norm(w[:-1]) for weight, norm in ((instance.l1, cp.norm1), (instance.l2, cp.sum_squares)) if weight
    ]
    risk = cp.sum(loss.expression(cp.multiply(instance.y, labeled @ w))) + sum(penalties)
    cp.Problem(cp.Minimize(risk + cp.sum(worst) + support)).solve(solver=solver)
    return w.value


def projected_gradient(instance: Instance, steps: int = 3000) -> Iterator[np.ndarray]:
    """Extragradient steps on D: down in w with the L1 penalty's proximal map, and up in q with a projection.

    The step adapts to the change of the gradients. Each column is scaled to unit length, as is usual for a first-order
    method. It starts at the baseline and yields its iterates, and at the end their mean, unless the last is better.
    """
    saddle = _Saddle(instance)
    size = len(instance.baseline)
    point = np.append(instance.baseline * saddle.lengths, saddle.project(np.full(len(instance.X_unlabeled), 0.5)))
    step, travelled, mean = 0.25, 0.0, point[:size]
    field = saddle.field(point)
    for k in range(1, steps + 1):
        with np.errstate(all="ignore"):  # It ends before each yield, so that it does not reach the caller.
            trial = saddle.move(point, field, step)
            ahead = saddle.field(trial)
            moved, changed = np.linalg.norm(trial - point), np.linalg.norm(ahead - field)
            # At a kink the gradients jump, so there the step falls no faster than a subgradient method's.
            may_jump = saddle.has_kinks and step < 0.1 / np.sqrt(k)
            if not (step * changed <= 0.9 * moved or may_jump):
                step /= 2
                continue
            point, travelled = saddle.move(point, ahead, step), travelled + k * step
            mean = mean + (trial[:size] - mean) * k * step / travelled
            field, step = saddle.field(point), step * 1.05
        yield point[:size] / saddle.lengths
        if moved <= _STANDSTILL * np.linalg.norm(point):
            break
    if not saddle.worst_case(point[:size]) < saddle.worst_case(mean):
        yield mean / saddle.lengths


def _with_ones(X: np.ndarray) -> np.ndarray:
    return np.column_stack([X, np.ones(len(X))])


class _Saddle:
    """D in scaled weights. A point is those weights, then q."""

    def __init__(self, instance: Instance) -> None:
        labeled, unlabeled = _with_ones(instance.X) * instance.y[:, None], _with_ones(instance.X_unlabeled)
        self.lengths = np.sqrt((labeled**2).sum(0) + (unlabeled**2).sum(0) + instance.l2)
        self.lengths[self.lengths == 0] = 1
        self._labeled, self._unlabeled = labeled / self.lengths, unlabeled / self.lengths
        penalised = np.append(1 / self.lengths[:-1], 0)
        self._l1, self._l2 = instance.l1 * penalised, instance.l2 * penalised**2
        self._low, self._high = instance.count or (0, len(unlabeled))
        self._loss, scores = named_loss(instance.loss), unlabeled @ instance.baseline
        self.has_kinks = bool(np.not_equal(*atom_of(self._loss).float_slopes(np.ones(1))).any())
        self._offsets = self._loss.value(scores), self._loss.value(-scores)

    def _values(self, margins: np.ndarray) -> np.ndarray:
        return atom_of(self._loss).expand(margins)[0]

    def _slopes(self, margins: np.ndarray) -> np.ndarray:
        left, right = atom_of(self._loss).float_slopes(margins)
        return (left + right) / 2

    def _deltas(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's Δ as −1, and what labeling it +1 adds."""
        negative = self._values(-scores) - self._offsets[1]
        return negative, self._values(scores) - self._offsets[0] - negative

    def field(self, point: np.ndarray) -> np.ndarray:
        """(∂D/∂w, −∂D/∂q), without the L1 penalty."""
        w, q = np.split(point, [len(self.lengths)])
        scores = self._unlabeled @ w
        pulls = q * self._slopes(scores) - (1 - q) * self._slopes(-scores)
        gradient = self._slopes(self._labeled @ w) @ self._labeled + pulls @ self._unlabeled + 2 * self._l2 * w
        return np.append(gradient, -self._deltas(scores)[1])

    def move(self, point: np.ndarray, field: np.ndarray, step: float) -> np.ndarray:
        w, q = np.split(point - step * field, [len(self.lengths)])
        return np.append(np.sign(w) * np.maximum(abs(w) - step * self._l1, 0), self.project(q))

    def project(self, q: np.ndarray) -> np.ndarray:
        """The nearest point of [0, 1]^U with low ≤ Σ q ≤ high: a common shift, then a clip."""
        total = q.clip(0, 1).sum()
        if not (total < self._low or total > self._high):
            return q.clip(0, 1)
        # Σ clip(q + shift) is piecewise linear, and its slope changes where a row reaches 0 or 1.
        knots = np.append(-q, 1 - q)
        order = np.argsort(knots, kind="stable")
        sums = np.append(0, np.cumsum(np.cumsum(np.where(order < len(q), 1, -1))[:-1] * np.diff(knots[order])))
        return (q + np.interp(np.clip(total, self._low, self._high), sums, knots[order])).clip(0, 1)

    def worst_case(self, w: np.ndarray) -> float:
        """max_q D, less the constant R(w0)."""
        negative, extra = self._deltas(self._unlabeled @ w)
        taken = np.sort(extra)[::-1][: np.clip((extra > 0).sum(), self._low, self._high)]
        return (
            self._values(self._labeled @ w).sum() + self._l1 @ abs(w) + self._l2 @ w**2 + negative.sum() + taken.sum()
        )


ENTRIES: dict[str, Callable[[Instance], object]] = {
    "cvxssl": own,
    **{name: partial(plain_program, name.upper()) for name in ("clarabel", "ecos", "scs")},
    "projected_gradient": projected_gradient,
}


def is_installed(name: str) -> bool:
    """ECOS has no wheels for some platforms."""
    return name != "ecos" or find_spec("ecos") is not None
