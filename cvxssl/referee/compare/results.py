"""What a comparison found, as data frames, a table and a CSV file."""

import numpy as np
import pandas as pd

from cvxssl.plots._axes import Figure
from cvxssl.referee.compare import plots
from cvxssl.referee.compare.entries import ALL_LABELS, SUPERVISED
from cvxssl.referee.compare.trial import MEASURES, Trial
from cvxssl.referee.text import aligned
from cvxssl.storage import PathLike, atomic_text
from cvxssl.tables.files.labels import as_cell

#: A measure is worse than the supervised one if it is higher by more than this share of 1 + that one.
_ROUNDING = 1e-9
_LEGEND = """\
Each cell has the mean and, in brackets, the number of splits on which it is worse than supervised.
Losses are per row, and the loss on the given rows includes the penalty. The pessimistic method's
guarantee concerns that loss alone, not the errors or the held-out rows."""


class Comparison:
    """Print it for a table.

    Attributes
    ----------
    results : a data frame with a row for each split, number of unlabeled rows and method. Its measures are
        loss_given, loss_held_out, error_given and error_held_out: NaN where a method has no such loss, or failed.
        In both frames, fitted_loss names the loss that a method of ours was fitted with, and is empty for others.
    summary : a data frame with a row for each number of unlabeled rows and method. For each measure it has the
        mean, ``_sd``, the standard deviation of the repeats' means, and ``_worse``, the number of splits on which it is
        worse than supervised.

    With knowledge, ``results`` has the column knowledge_holds, and ``summary`` has n_knowledge_false.
    """

    def __init__(self, results: pd.DataFrame, trial: Trial, data: str) -> None:
        losses = dict.fromkeys((SUPERVISED, ALL_LABELS), trial.loss) | {e.name: e.loss for e in trial.entries if e.loss}
        names = {method: loss.name for method, loss in losses.items()}
        #: What the table and the plots call the methods that were fitted with another loss than the heading's.
        self._marked = {name: f"{name} ({loss.name} fit)" for name, loss in losses.items() if loss != trial.loss}
        self.results, self._trial, self._data = results.assign(fitted_loss=_looked_up(results, names)), trial, data
        measures, keys = results[list(MEASURES)], [results["n_unlabeled"], results["method"]]
        supervised = results[results["method"] == SUPERVISED].set_index(["repeat", "fold", "n_unlabeled"])
        reference = results[supervised.index.names].join(supervised[list(MEASURES)], on=supervised.index.names)
        self._changes = measures - reference[list(MEASURES)]
        worse = (self._changes > _ROUNDING * (1 + reference[list(MEASURES)])).astype(float).where(measures.notna())
        by_repeat = measures.groupby([*keys, results["repeat"]], sort=False).mean()
        parts = [
            measures.groupby(keys, sort=False).mean(),
            by_repeat.groupby(level=[0, 1], sort=False).std().add_suffix("_sd"),
            worse.groupby(keys, sort=False).sum(min_count=1).astype("Int64").add_suffix("_worse"),
            (results["failure"] != "").groupby(keys, sort=False).agg(n_splits="size", n_failed="sum"),
        ]
        if trial.knowledge.statements:
            parts.append((~results["knowledge_holds"]).groupby(keys, sort=False).agg(n_knowledge_false="sum"))
        self.summary = pd.concat(parts, axis=1).reset_index()
        self.summary["fitted_loss"] = _looked_up(self.summary, names)

    def __repr__(self) -> str:
        trial, protocol, data = self._trial, self._trial.protocol, self._data
        penalty = f"penalty L2({trial.alpha:g})" if trial.alpha else "no penalty"
        scaling = "standardised on each split" if trial.standardize else "not scaled"
        lines = [
            f"Comparison: {trial.loss.name} loss, {penalty}, features {scaling}.",
            f"{data}; {len(protocol):,} splits: {protocol.repeats} × {protocol.folds} folds, seed {protocol.seed}.",
        ]
        for size, part in self._shown(self.summary).groupby("n_unlabeled"):
            lines += ["", f"{protocol.n_labeled:,} labeled and {size:,} unlabeled rows are given:", *_table(part)]
            lines += self._knowledge(size, part["n_knowledge_false"].iloc[0]) if trial.knowledge.statements else []
        lines += ["", _LEGEND]
        if self.summary[list(MEASURES)].isna().any(axis=None):
            lines.append("A loss needs a method's decision_function, and the penalty its coef_; - is no value.")
        if self._marked:
            marked = ", ".join(self._marked.values())
            lines.append(f"Measured by the {trial.loss.name} loss, but not fitted with it: {marked}.")
        if alone := [entry.name for entry in trial.entries if entry.labeled_only]:
            lines.append(f"Fitted on the labeled rows alone, since they take -1 for a class: {', '.join(alone)}.")
        for row in self.results[self.results["failure"] != ""].drop_duplicates("method").itertuples():
            lines.append(f"The figures of {row.method} leave out the fits that failed, first with {row.failure}")
        return "\n".join(lines)

    def save(self, path: PathLike) -> None:
        """Write ``results`` as CSV."""
        texts = {column: self.results[column].map(as_cell) for column in ("method", "failure")}
        with atomic_text(path) as stream:
            self.results.assign(**texts).to_csv(stream, index=False, lineterminator="\n")

    def plot(self) -> Figure:
        """A matplotlib figure with a panel for each measure.

        For several numbers of unlabeled rows it shows learning curves; for one, each split's change from supervised.
        """
        if len(self._trial.protocol.sizes) > 1:
            return plots.curves(self._shown(self.summary), self._trial.loss.name)
        changes = self._changes.assign(method=self.results["method"])
        return plots.changes(self._shown(changes), self._trial.loss.name)

    def _knowledge(self, size: int, n_false: int) -> list[str]:
        trial = self._trial
        told = ", ".join(entry.name for entry in trial.entries if entry.is_told) or "no method"
        verdict = f"It is false on {n_false} of the {len(trial.protocol):,} splits, and there nothing is guaranteed."
        return [
            f"Knowledge, used by {told}: {trial.knowledge.words(size)}.",
            verdict if n_false else "It is true on every split.",
        ]

    def _shown(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.replace({"method": self._marked})


def _looked_up(table: pd.DataFrame, by_method: dict[str, str]) -> list[str]:
    return [by_method.get(method, "") for method in table["method"]]


def _table(summary: pd.DataFrame) -> list[str]:
    columns = [["", "Method", *summary["method"]]]
    for measure in MEASURES:
        kind, _, rows = measure.partition("_")
        counts = ["" if pd.isna(count) else f"({count})" for count in summary[f"{measure}_worse"]]
        counts[0], width = "", max(map(len, counts))
        cells = [f"{_number(mean)} {count:>{width}}" for mean, count in zip(summary[measure], counts, strict=True)]
        columns.append([kind.capitalize(), rows.replace("_", " "), *cells])
    if summary["n_failed"].any():
        columns.append(["Failed", "splits", *map(str, summary["n_failed"])])
    return aligned(list(zip(*columns, strict=True)), right=range(1, len(columns)), gap="   ")


def _number(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.3f}" if value < 1e4 else f"{value:.2e}"
