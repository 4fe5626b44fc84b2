"""One split of a comparison: fit every method, and measure it."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from cvxssl.api.linear_model import LinearModel
from cvxssl.api.problem import Problem
from cvxssl.errors import InputError, collected_warnings
from cvxssl.learn.preparation import Features
from cvxssl.model.losses import Loss
from cvxssl.model.penalties import L2
from cvxssl.referee.compare.entries import ALL_LABELS, SUPERVISED, Entry
from cvxssl.referee.compare.knowledge import SplitKnowledge
from cvxssl.referee.compare.measures import MEASURES, FittedModel, SplitRows, measures_of
from cvxssl.referee.compare.splits import Protocol
from cvxssl.referee.text import prefixed

# Thread limits and the precision of ball arithmetic belong to the process, so its threads take turns.
_ONE_AT_A_TIME = threading.Lock()
_thread_pools = cache(ThreadpoolController)


class SplitData(NamedTuple):
    """Both are filled, encoded and scaled by the training rows."""

    training: SplitRows
    held_out: SplitRows


@dataclass
class SplitOutcome:
    """The name of the data set, a row of ``results`` for each size and method, and (method, warning) pairs."""

    name: str
    records: list[dict[str, object]] = field(default_factory=list)
    warnings: list[tuple[str, str]] = field(default_factory=list)


class _Measured(NamedTuple):
    """One method on one split, with so many unlabeled rows. ``skips_columns`` is true if it did not see them all."""

    method: str
    measures: dict[str, float]
    skips_columns: bool
    failure: str = ""


@dataclass(frozen=True, kw_only=True)
class Trial:
    """All that a worker needs beside the data. ``name`` is theirs, or empty, and ``description`` says what they are."""

    name: str
    description: str
    protocol: Protocol
    entries: tuple[Entry, ...]
    loss: Loss
    alpha: float
    standardize: bool
    knowledge: SplitKnowledge

    @property
    def setting(self) -> str:
        penalty = f"penalty L2({self.alpha:g})" if self.alpha else "no penalty"
        scaling = "standardised on each split" if self.standardize else "not scaled"
        return f"{penalty}, features {scaling}"

    def after_trial_fits(self, X: Features, y: np.ndarray) -> "Trial":
        """With entries that know, from the first split, whether they get the unlabeled rows."""
        n_labeled = self.protocol.n_labeled
        given = self._split(X, y, 0, 0).training.first(n_labeled + self.protocol.sizes[-1])
        entries = [entry.after_trial_fit(given.X, given.labels(n_labeled)) for entry in self.entries]
        return replace(self, entries=tuple(entries))

    def run(self, X: Features, y: np.ndarray, repeat: int, fold: int) -> SplitOutcome:
        try:
            # One BLAS thread everywhere, since the order of a sum, and so its rounding, depends on their number.
            with _ONE_AT_A_TIME, _thread_pools().limit(limits=1), collected_warnings() as caught:
                return self._outcome(self._split(X, y, repeat, fold), repeat, fold, caught)
        except InputError as error:  # The supervised fit does not exist.
            raise InputError(prefixed(self.name, str(error))) from error

    def _split(self, X: Features, y: np.ndarray, repeat: int, fold: int) -> SplitData:
        training, held_out = self.protocol.rows(y, repeat, fold)
        X_training, X_held_out = X.split(training, held_out, self.standardize)
        return SplitData(SplitRows(X_training, y[training]), SplitRows(X_held_out, y[held_out]))

    def _outcome(self, whole: SplitData, repeat: int, fold: int, caught: list[str]) -> SplitOutcome:
        """The warnings in ``caught`` are those of the method that was fitted last."""
        outcome = SplitOutcome(self.name)
        n_labeled = self.protocol.n_labeled
        seed = self.protocol.random_state(repeat, fold)
        reduced = _without_zero_columns(whole)
        supervised = self._fit(reduced.training.first(n_labeled))
        for size in self.protocol.sizes:
            place = {"repeat": repeat, "fold": fold, "n_labeled": n_labeled, "n_unlabeled": size}
            facts = self._facts(supervised, reduced.training.first(n_labeled + size))
            for each in self._measure_all(whole, reduced, supervised, n_labeled + size, seed):
                measures = {measure: each.measures.get(measure, np.nan) for measure in MEASURES}
                outcome.records.append({**place, "method": each.method, **measures, "failure": each.failure, **facts})
                note = " (Any column numbers skip the columns that are all zero.)" if each.skips_columns else ""
                outcome.warnings += [(each.method, _one_line(message) + note) for message in caught]
                caught.clear()
        return outcome

    def _facts(self, supervised: LinearModel, given: SplitRows) -> dict[str, object]:
        """Whether any knowledge is true of the hidden labels, and any name of the data set."""
        facts: dict[str, object] = {}
        if self.knowledge.statements:
            hidden = slice(self.protocol.n_labeled, None)
            facts["knowledge_holds"] = self.knowledge.holds(given.y[hidden], supervised.predict(given.X)[hidden])
        if self.name:
            facts["data"] = self.name
        return facts

    def _measure_all(
        self, whole: SplitData, reduced: SplitData, supervised: LinearModel, n_given: int, seed: int
    ) -> Iterator[_Measured]:
        """Our fits get the ``reduced`` columns, and anybody else's all of them."""
        is_reduced = reduced is not whole
        yield _Measured(SUPERVISED, self._measures(supervised, reduced, n_given), is_reduced)
        for entry in self.entries:
            data = reduced if entry.is_ours else whole
            yield self._try(entry, data, n_given, seed, skips_columns=data is not whole)
        with_all_labels = self._fit(reduced.training.first(n_given))
        yield _Measured(ALL_LABELS, self._measures(with_all_labels, reduced, n_given), is_reduced)

    def _try(self, entry: Entry, data: SplitData, n_given: int, seed: int, skips_columns: bool) -> _Measured:
        given = data.training.first(n_given)
        try:
            model = entry.fitted(given.X, given.labels(self.protocol.n_labeled), seed)
            return _Measured(entry.name, self._measures(model, data, n_given), skips_columns)
        except Exception as error:  # One method's failure must not cost the others' results.
            return _Measured(entry.name, {}, skips_columns, f"{type(error).__name__}: {_one_line(error)}")

    def _fit(self, rows: SplitRows) -> LinearModel:
        return Problem(rows.X, rows.y, loss=self.loss, penalty=L2(self.alpha)).supervised()

    def _measures(self, model: FittedModel, data: SplitData, n_given: int) -> dict[str, float]:
        return measures_of(model, data.training.first(n_given), data.held_out, self.loss, self.alpha)


def _without_zero_columns(data: SplitData) -> SplitData:
    """Our fits give such a column the weight 0, but with no penalty it takes them long to prove that."""
    training, held_out = data
    used = np.flatnonzero((training.X != 0).sum(axis=0))
    if len(used) in (0, training.X.shape[1]):
        return data
    return SplitData(SplitRows(training.X[:, used], training.y), SplitRows(held_out.X[:, used], held_out.y))


def _one_line(message: object) -> str:
    return " ".join(str(message).split())
