"""One split of a comparison: fit every method, and measure it."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from cvxssl.api.linear_model import LinearModel
from cvxssl.api.problem import Problem
from cvxssl.errors import collected_warnings
from cvxssl.learn.preparation import Features
from cvxssl.model.losses import Loss
from cvxssl.model.penalties import L2
from cvxssl.referee.compare.entries import ALL_LABELS, SUPERVISED, Entry
from cvxssl.referee.compare.knowledge import Knowledge
from cvxssl.referee.compare.splits import Protocol
from cvxssl.utils.matrices import Matrix, blocks, dense

MEASURES = ("loss_given", "loss_held_out", "error_given", "error_held_out")
#: Scores count as those of coef if they agree to this share of their size, which allows for single precision.
_LINEAR = 1e-4

# Thread limits and the precision of ball arithmetic belong to the process, so its threads take turns.
_ONE_AT_A_TIME = threading.Lock()
_thread_pools = cache(ThreadpoolController)


def in_words(measure: str, loss: str) -> str:
    kind, _, rows = measure.partition("_")
    subject = f"{loss.replace('_', ' ').capitalize()} loss" if kind == "loss" else "Error"
    return f"{subject} on {'the given' if rows == 'given' else 'held-out'} rows"


@dataclass(frozen=True)
class Rows:
    X: Matrix
    y: np.ndarray

    def first(self, count: int) -> "Rows":
        return Rows(self.X[:count], self.y[:count])

    def labels(self, n_labeled: int) -> np.ndarray:
        """y as a method sees it."""
        return np.where(np.arange(len(self.y)) < n_labeled, self.y, -1)


@dataclass
class Outcome:
    """A record for each size and method, and the (method, warning) pairs that came up."""

    records: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[tuple[str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Trial:
    """All that a worker needs beside the data. ``name`` is theirs, or empty, and ``data`` describes them."""

    name: str
    data: str
    protocol: Protocol
    entries: tuple[Entry, ...]
    loss: Loss
    alpha: float
    standardize: bool
    knowledge: Knowledge

    @property
    def setting(self) -> str:
        penalty = f"penalty L2({self.alpha:g})" if self.alpha else "no penalty"
        return f"{penalty}, features {'standardised on each split' if self.standardize else 'not scaled'}"

    def split(self, X: Features, y: np.ndarray, repeat: int, fold: int) -> tuple[Rows, Rows]:
        """The training rows and the held-out ones, both filled, encoded and scaled by the former."""
        training, held_out = self.protocol.rows(y, repeat, fold)
        X_training, X_held_out = X.split(training, held_out, self.standardize)
        return Rows(X_training, y[training]), Rows(X_held_out, y[held_out])

    def run(self, X: Features, y: np.ndarray, repeat: int, fold: int) -> Outcome:
        # One BLAS thread everywhere, since the order of a sum, and so its rounding, depends on their number.
        with _ONE_AT_A_TIME, _thread_pools().limit(limits=1), collected_warnings() as caught:
            outcome, n_labeled = Outcome(), self.protocol.n_labeled
            whole = self.split(X, y, repeat, fold)
            training, held_out = lean = _without_zero_columns(*whole)
            supervised, seed = self._fit(training.first(n_labeled)), self.protocol.random_state(repeat, fold)

            def record(size: int, name: str, measures: dict[str, Any], rows: Rows = training) -> None:
                place = {"repeat": repeat, "fold": fold, "n_labeled": n_labeled, "n_unlabeled": size, "method": name}
                outcome.records.append(place | dict.fromkeys(MEASURES, np.nan) | {"failure": ""} | measures | facts)
                note = "" if rows is whole[0] else " (Any column numbers skip the columns that are all zero.)"
                outcome.warnings += [(name, _one_line(message) + note) for message in caught]
                caught.clear()

            for size in self.protocol.sizes:
                given = training.first(n_labeled + size)
                facts = self._truth(supervised, given) | ({"data": self.name} if self.name else {})
                record(size, SUPERVISED, self._measures(supervised, given, held_out))
                for entry in self.entries:
                    seen = lean if entry.is_ours else whole
                    record(size, entry.name, self._try(entry, *seen, size, seed), seen[0])
                record(size, ALL_LABELS, self._measures(self._fit(given), given, held_out))
        return outcome

    def _truth(self, supervised: LinearModel, given: Rows) -> dict[str, bool]:
        """Whether the knowledge, if there is any, is true of the hidden labels."""
        if not self.knowledge.statements:
            return {}
        hidden = slice(self.protocol.n_labeled, None)
        return {"knowledge_holds": self.knowledge.holds(given.y[hidden], supervised.predict(given.X)[hidden])}

    def _try(self, entry: Entry, training: Rows, held_out: Rows, size: int, seed: int) -> dict[str, Any]:
        n_labeled = self.protocol.n_labeled
        given = training.first(n_labeled + size)
        try:
            return self._measures(entry.fitted(given.X, given.labels(n_labeled), seed), given, held_out)
        except Exception as error:  # One method's failure must not cost the others' results.
            return {"failure": f"{type(error).__name__}: {_one_line(error)}"}

    def _fit(self, rows: Rows) -> LinearModel:
        return Problem(rows.X, rows.y, loss=self.loss, penalty=L2(self.alpha)).supervised()

    def _measures(self, model: Any, given: Rows, held_out: Rows) -> dict[str, float]:
        """Means over rows. The loss on the given rows includes the penalty, as the guarantee does."""
        n_classes, measures = int(given.y.max()) + 1, {}
        for part, rows in (("given", given), ("held_out", held_out)):
            predicted = np.asarray(model.predict(rows.X.copy()))
            if predicted.shape != rows.y.shape or not np.isin(predicted, range(n_classes)).all():
                raise ValueError(f"predict must return one of the labels 0 to {n_classes - 1} for each row.")
            measures[f"error_{part}"] = float(np.mean(predicted != rows.y))
            if (scores := _scores(model, rows, n_classes)) is not None:
                signs = np.where(rows.y[:, None] == _class_order(model, n_classes)[-scores.shape[1] :], 1.0, -1.0)
                penalty = self.alpha * _squared_norm(model, rows, scores) if rows is given and self.alpha else 0.0
                measures[f"loss_{part}"] = float(self.loss.value(signs * scores).sum() + penalty) / len(rows.y)
        return measures


def _without_zero_columns(training: Rows, held_out: Rows) -> tuple[Rows, Rows]:
    """Our fits give such a column the weight 0, but with no penalty it takes them long to prove that."""
    used = np.flatnonzero((training.X != 0).sum(axis=0))
    if len(used) in (0, training.X.shape[1]):
        return training, held_out
    return Rows(training.X[:, used], training.y), Rows(held_out.X[:, used], held_out.y)


def _scores(model: Any, rows: Rows, n_classes: int) -> np.ndarray | None:
    """One column for two classes, else one for each class; None for a model that has no such scores."""
    if not hasattr(model, "decision_function"):
        return None
    scores = np.asarray(model.decision_function(rows.X.copy()), dtype=float).reshape(len(rows.y), -1)
    if not np.isfinite(scores).all():
        raise ValueError("decision_function returned a NaN or infinite score.")
    return scores if scores.shape[1] == (1 if n_classes == 2 else n_classes) else None


def _class_order(model: Any, n_classes: int) -> list[int]:
    """The classes that a model's scores stand for. Of two, the second has the positive score."""
    order = np.ravel(getattr(model, "classes_", ())).tolist()
    return order if len(order) == n_classes and set(order) == set(range(n_classes)) else list(range(n_classes))


def _squared_norm(model: Any, rows: Rows, scores: np.ndarray) -> float:
    """‖coef‖² of the linear function that gives these scores, or NaN if none is found."""
    for find in (_stated_coef, _probed_coef):
        with suppress(Exception):  # It may have no coef_, or refuse rows unlike the data.
            coef = np.atleast_2d(find(model, rows.X))
            if coef.shape != (scores.shape[1], rows.X.shape[1]):
                continue
            if np.ptp(scores - rows.X @ coef.T, axis=0).max() <= _LINEAR * (1 + np.abs(scores).max()):
                return float(np.sum(coef**2))
    return np.nan


def _stated_coef(model: Any, X: Matrix) -> np.ndarray:
    return model.coef if isinstance(model, LinearModel) else dense(model.coef_)


def _probed_coef(model: Any, X: Matrix) -> np.ndarray:
    """The change of the scores from 0 to each unit vector. So a pipeline, a search or any other wrapper has one too.

    Where the rows hardly vary, any slopes fit them. So these must also lead to the rows' level, and hold twice as far.
    """
    unit = sparse.eye_array(X.shape[1] + 1, X.shape[1], k=-1, format="csr")
    steps = sparse.vstack([unit, 2 * unit[1:]], format="csr")
    probes = (steps[span] if sparse.issparse(X) else steps[span].toarray() for span in blocks(steps.shape[0], 1024))
    scores = np.concatenate([model.decision_function(probe) for probe in probes], dtype=float)
    near, far = np.split(scores[1:] - scores[0], 2)
    level, size = np.asarray(model.decision_function(X[:1].copy())), np.abs(scores).max()
    rounding = 1000 * np.finfo(np.result_type(level, np.float32)).eps * size
    is_straight = np.abs(far - 2 * near).max() <= _LINEAR * np.abs(far).max() + rounding
    if not (is_straight and np.abs(level - X[:1] @ near - scores[0]).max() <= _LINEAR * (1 + size)):
        raise ValueError("The scores are not linear.")
    return near.T


def _one_line(message: object) -> str:
    return " ".join(str(message).split())
