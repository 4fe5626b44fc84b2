"""Surrogates: what each label costs, and which label some scores predict. Each is a small template on the one form."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.inputs import as_floats
from cvxssl.model.atoms import Atom, LogGap, Logistic
from cvxssl.model.losses import Loss, get_loss
from cvxssl.model.multinomial import Minus, Multinomial
from cvxssl.model.row_costs import Option, RowCosts, Term
from cvxssl.tables.labels import MAX_CLASSES

_LOGISTIC, _LOG_GAP, _MINUS = Logistic(), LogGap(), Minus()
#: A loss that rises again charges for a score far on the right side of a threshold, and so misses the outer levels.
_THRESHOLD_LOSS = "logistic"


def _term(atom: Atom | None, size: int, plus: int | None = None, minus: int | None = None) -> Term:
    """atom(local[plus] − local[minus])."""
    return Term(atom, tuple((r == plus) - (r == minus) for r in range(size)))


def _sum(*terms: Term) -> list[Option]:
    return [[(1.0, term) for term in terms]]


def _others(k: int, n: int) -> list[int]:
    return [j for j in range(n) if j != k]


def _binary(phi: Atom, k: int, n: int) -> list[Option]:
    return _sum(Term(phi, (2 * k - 1,)))


def _one_vs_rest(phi: Atom, k: int, n: int) -> list[Option]:
    return _sum(*(_term(phi, n, plus=j) if j == k else _term(phi, n, minus=j) for j in range(n)))


def _one_vs_one(phi: Atom, k: int, n: int) -> list[Option]:
    score = {pair: s for s, pair in enumerate(combinations(range(n), 2))}
    return _sum(*(_term(phi, len(score), score.get((k, j)), score.get((j, k))) for j in _others(k, n)))


def _weston_watkins(phi: Atom, k: int, n: int) -> list[Option]:
    return _sum(*(_term(phi, n, k, j) for j in _others(k, n)))


def _crammer_singer(phi: Atom, k: int, n: int) -> list[Option]:
    return [[(1.0, _term(phi, n, k, j))] for j in _others(k, n)]


def _lee_lin_wahba(phi: Atom, k: int, n: int) -> list[Option]:
    return _sum(*(_term(phi, n, minus=j) for j in _others(k, n)))


def _multinomial(phi: Atom, k: int, n: int) -> list[Option]:
    return _sum(_term(_MINUS, n, plus=k))


def _thresholds(phi: Atom, k: int, n: int, weights: Any) -> list[Option]:
    """Σ_j weights[j]·φ(±(f − θ_j)), with + for the thresholds below level k."""
    return [[(weights[j], _term(phi, n, 0, j + 1) if j < k else _term(phi, n, j + 1, 0)) for j in range(n - 1)]]


def _all_threshold(phi: Atom, k: int, n: int) -> list[Option]:
    return _thresholds(phi, k, n, [1.0] * (n - 1))


def _immediate_threshold(phi: Atom, k: int, n: int) -> list[Option]:
    return _thresholds(phi, k, n, [float(j in (k - 1, k)) for j in range(n - 1)])


def _cumulative_link(phi: Atom, k: int, n: int) -> list[Option]:
    (option,) = _immediate_threshold(_LOGISTIC, k, n)
    return [[*option, (float(0 < k < n - 1), _term(_LOG_GAP, n, k + 1, k))]]


def _least_absolute_error(phi: Atom, k: int, n: int) -> list[Option]:
    return _sum(Term(get_loss("absolute")._atom, (1,), -k))


def _by_sign(scores: np.ndarray, thresholds: Any, n: int) -> np.ndarray:
    return (scores > 0).astype(int)


def _by_largest(scores: np.ndarray, thresholds: Any, n: int) -> np.ndarray:
    return scores.argmax(1)


def _by_wins(scores: np.ndarray, thresholds: Any, n: int) -> np.ndarray:
    first, second = np.eye(n)[np.array(np.triu_indices(n, 1))]
    first_wins = scores.reshape(len(scores), len(first)) >= 0
    return (first_wins @ first + ~first_wins @ second).argmax(1)


def _by_thresholds(scores: np.ndarray, thresholds: Any, n: int) -> np.ndarray:
    return (scores[:, None] > thresholds).sum(1)


def _by_rounding(scores: np.ndarray, thresholds: Any, n: int) -> np.ndarray:
    return _by_thresholds(scores, np.arange(1, n) + 0.5, n)


@dataclass(frozen=True, eq=False)
class Surrogate:
    """A rule for the cost of each label, and one for the prediction. Both take the number of classes last."""

    name: str
    options: Callable[[Any, int, int], list[Option]]
    predict: Callable[[np.ndarray, Any, int], np.ndarray]
    takes_loss: bool = True
    default_loss: str = "quadratic"
    is_ordinal: bool = False
    needs_every_level: bool = False
    sum_to_zero: bool = False
    form: type[RowCosts] = RowCosts

    def shape(self, n_classes: int) -> tuple[int, int]:
        """The numbers of scores and of thresholds."""
        if n_classes > MAX_CLASSES:
            raise InputError(f"There are {n_classes} classes, and the limit is {MAX_CLASSES}. Is this the right label?")
        if n_classes < 2 or (self.name == "binary" and n_classes != 2):
            raise InputError(f"The {self.name} surrogate does not fit {n_classes} classes.")
        n_local = len(self.options(None, 0, n_classes)[0][0][1].direction)
        return (1, n_local - 1) if self.is_ordinal else (n_local, 0)

    def check_shape(self, n_classes: int, n_scores: int, n_thresholds: int) -> None:
        scores, thresholds = self.shape(n_classes)
        if (scores, thresholds) != (n_scores, n_thresholds):
            raise InputError(
                f"A {self.name} model for {n_classes} classes has {scores} score(s) and {thresholds} threshold(s), "
                f"not {n_scores} and {n_thresholds}."
            )

    def row_costs(self, loss: Loss | None, n_classes: int) -> RowCosts:
        n_scores, _ = self.shape(n_classes)
        labels = [self.options(loss and loss._atom, k, n_classes) for k in range(n_classes)]
        return self.form.of(labels, n_scores, self.sum_to_zero)

    def loss(self, loss: Any) -> Loss | None:
        """The loss that a user's argument means for this surrogate."""
        if not self.takes_loss:
            if loss is not None:
                raise InputError(f"The {self.name} surrogate has its own loss. Leave the loss out.")
            return None
        return get_loss(self.default_loss if loss is None else loss)

    def record(self) -> Any:
        """The surrogate as a certificate states it."""
        return self.name


SURROGATES = {
    surrogate.name: surrogate
    for surrogate in (
        Surrogate("binary", _binary, _by_sign),
        Surrogate("one_vs_rest", _one_vs_rest, _by_largest),
        Surrogate("one_vs_one", _one_vs_one, _by_wins),
        Surrogate("weston_watkins", _weston_watkins, _by_largest),
        Surrogate("crammer_singer", _crammer_singer, _by_largest),
        Surrogate("lee_lin_wahba", _lee_lin_wahba, _by_largest, sum_to_zero=True),
        Surrogate("multinomial", _multinomial, _by_largest, takes_loss=False, form=Multinomial),
        Surrogate("all_threshold", _all_threshold, _by_thresholds, default_loss=_THRESHOLD_LOSS, is_ordinal=True),
        Surrogate(
            "immediate_threshold", _immediate_threshold, _by_thresholds, default_loss=_THRESHOLD_LOSS, is_ordinal=True
        ),
        Surrogate(
            "cumulative_link",
            _cumulative_link,
            _by_thresholds,
            takes_loss=False,
            is_ordinal=True,
            needs_every_level=True,
        ),
        Surrogate("least_absolute_error", _least_absolute_error, _by_rounding, takes_loss=False, is_ordinal=True),
    )
}


@dataclass(frozen=True, init=False)
class CostSensitive:
    """All-threshold, with term j of level k weighted by |matrix[k][j + 1] − matrix[k][j]|.

    ``matrix[k][j]`` is the cost of predicting level j when the truth is k. Each row must be V-shaped: it never
    rises before its diagonal entry and never falls after it.
    """

    matrix: tuple[tuple[float, ...], ...]

    def __init__(self, matrix: Any) -> None:
        costs = as_floats(matrix, "The cost matrix")
        if costs.ndim != 2 or costs.shape[0] != costs.shape[1] or len(costs) < 2:
            raise InputError(f"The cost matrix must be square, with a row for each level, not {costs.shape}.")
        steps = np.diff(costs)
        for k, row in enumerate(steps):
            if (row[:k] > 0).any() or (row[k:] < 0).any():
                raise InputError(f"Row {k} of the cost matrix is not V-shaped around its diagonal entry.")
        if not steps.any():
            raise InputError("Every prediction costs the same under this cost matrix, so there is nothing to fit.")
        object.__setattr__(self, "matrix", tuple(map(tuple, (costs + 0.0).tolist())))


class _Weighted(Surrogate):
    def __init__(self, costs: CostSensitive) -> None:
        super().__init__("cost_sensitive", self._options, _by_thresholds, default_loss=_THRESHOLD_LOSS, is_ordinal=True)
        self.costs = costs

    def _options(self, phi: Atom, k: int, n: int) -> list[Option]:
        if len(self.costs.matrix) != n:
            raise InputError(f"The cost matrix has {len(self.costs.matrix)} rows, but there are {n} levels.")
        return _thresholds(phi, k, n, np.abs(np.diff(self.costs.matrix[k])))

    def record(self) -> Any:
        return {"costs": self.costs.matrix}


def get_surrogate(name: Any) -> Surrogate:
    """The surrogate that a name or a :class:`CostSensitive` stands for."""
    if isinstance(name, CostSensitive):
        return _Weighted(name)
    if not isinstance(name, str) or name not in SURROGATES:
        raise InputError(f"Unknown surrogate {name!r}. Choose from {', '.join(SURROGATES)}, or pass a CostSensitive.")
    return SURROGATES[name]


def model_surrogate(surrogate: Surrogate) -> str:
    """The name under which a model stores this surrogate's rule of prediction."""
    return surrogate.name if surrogate.name in SURROGATES else "all_threshold"


def default_surrogate(n_scores: int, has_thresholds: bool) -> str:
    return "all_threshold" if has_thresholds else "binary" if n_scores == 1 else "one_vs_rest"
