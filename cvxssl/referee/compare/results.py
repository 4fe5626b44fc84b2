"""What a comparison found: data frames, a report, a paper's table and pictures."""

from collections.abc import Iterator
from itertools import groupby

import pandas as pd

from cvxssl.errors import InputError
from cvxssl.plots._axes import Figure
from cvxssl.referee.compare import plots
from cvxssl.referee.compare.entries import ALL_LABELS, SUPERVISED, TITLES
from cvxssl.referee.compare.paper import Table, figure
from cvxssl.referee.compare.summary import LEVEL, TEST, changes, signs, summarised
from cvxssl.referee.compare.trial import MEASURES, Trial, in_words
from cvxssl.referee.text import aligned
from cvxssl.tables.files.labels import as_cell
from cvxssl.tables.writing import write_csv
from cvxssl.utils.storage import PathLike, atomic_text

_LEGEND = f"""\
Each cell has the mean and, in brackets, the number of splits on which it is worse than supervised.
< and > mark a held-out mean that is lower or higher than supervised, at {LEVEL:.0%} and two-sided, by
{TEST}, which allows for the overlap of the splits.
Losses are per row, and the loss on the given rows includes the penalty. The pessimistic method's
guarantee concerns that loss alone, not the errors or the held-out rows."""


class Comparison:
    """Print it for a table.

    Attributes
    ----------
    results : a data frame with a row for each split, number of labeled and of unlabeled rows, and method. Its measures
        are loss_given, loss_held_out, error_given and error_held_out: NaN where a method has no such loss, or failed.
        In both frames, fitted_loss names the loss that a method of ours was fitted with, and is empty for others.
    summary : a data frame with a row for each number of labeled and of unlabeled rows, and method. For each measure it
        has the mean, ``_sd``, the standard deviation of the repeats' means, and ``_worse``, the number of splits on
        which it is worse than supervised. Those on held-out rows also have ``_change``, the mean difference from
        supervised, and its ``_p`` by Nadeau and Bengio's corrected resampled t-test.

    With knowledge, ``results`` has the column knowledge_holds, and ``summary`` has n_knowledge_false. Of named data
    sets, both have the column data.
    """

    def __init__(self, results: pd.DataFrame, trials: list[Trial]) -> None:
        """The trials differ only in their data and their numbers of rows, and so in who takes part."""
        self._trials, loss = trials, trials[0].loss
        entries = {entry.name: entry for trial in trials for entry in trial.entries}
        losses = dict.fromkeys((SUPERVISED, ALL_LABELS), loss.name) | {k: e.fitted_loss for k, e in entries.items()}
        #: What follows the name of a method that was fitted with another loss than the heading's.
        self._marks = {k: f" ({e.fitted_loss} fit)" for k, e in entries.items() if e.fitted_loss and e.loss != loss}
        titles = {name: entry.title + self._marks.get(name, "").replace("_", " ") for name, entry in entries.items()}
        self._titles = {SUPERVISED: TITLES[SUPERVISED], **titles, ALL_LABELS: TITLES[ALL_LABELS]}
        for name in (name for name, entry in entries.items() if entry.title == name):  # as the user called it
            while list(self._titles.values()).count(self._titles[name]) > 1:
                self._titles[name] += " (own)"
        self.results = results.assign(fitted_loss=results["method"].map(losses))
        self.summary = summarised(self.results, trials[0].protocol.folds)

    def __repr__(self) -> str:
        first, protocol, described = self._trials[0], self._trials[0].protocol, None
        lines = [f"Comparison: {first.loss.name} loss, {first.setting}."]
        for trial, size, part in self._settings():
            if described != (described := f"{trial.name}: " * bool(trial.name) + trial.data):
                splits = f"{len(protocol):,} splits: {protocol.repeats} × {protocol.folds} folds, seed {protocol.seed}"
                lines += [*[""] * bool(trial.name), f"{described}; {splits}."]
            lines += ["", f"{trial.protocol.n_labeled:,} labeled and {size:,} unlabeled rows are given:"]
            lines += [*_table(part, self._marks), *_knowledge(trial, size, part, "name")]
        lines += ["", _LEGEND]
        if self.summary[list(MEASURES)].isna().any(axis=None):
            lines.append("A loss needs a method's decision_function, and the penalty a linear one; - is no value.")
        if self._marks:
            marked = ", ".join(name + mark for name, mark in self._marks.items())
            lines.append(f"Measured by the {first.loss.name} loss, but not fitted with it: {marked}.")
        if alone := self._labeled_only():
            lines.append(f"Fitted on the labeled rows alone, since they take -1 for a class: {', '.join(alone)}.")
        for row in self.results[self.results["failure"] != ""].drop_duplicates("method").itertuples():
            lines.append(f"The figures of {row.method} leave out the fits that failed, first with {row.failure}")
        return "\n".join(lines)

    def save(self, path: PathLike) -> None:
        """Write ``results`` as CSV."""
        texts = {key: self.results[key].map(as_cell) for key in ("method", "failure", "data") if key in self.results}
        table = self.results.assign(**texts)
        with atomic_text(path) as stream:
            write_csv(stream, [table.columns, *table.to_numpy(object, na_value="")])

    def to_latex(self, *, measure: str = "error_held_out") -> str:
        """A paper's table of one measure, with a caption that names the test behind its marks. It needs booktabs."""
        return self._table(measure).latex()

    def to_markdown(self, *, measure: str = "error_held_out") -> str:
        """The table of ``to_latex`` in Markdown."""
        return self._table(measure).markdown()

    def plot(self) -> Figure:
        """A matplotlib figure with a panel for each measure and data set.

        It shows learning curves over several numbers of unlabeled rows, or else of labeled ones. For one of each, it
        shows each split's change from supervised.
        """
        loss, protocols = self._trials[0].loss.name, [trial.protocol for trial in self._trials]
        if any(len(protocol.sizes) > 1 for protocol in protocols):
            return plots.curves(self.summary, "n_unlabeled", self._titles, loss)
        if len(self._trials) > len({trial.name for trial in self._trials}):
            return plots.curves(self.summary, "n_labeled", self._titles, loss)
        return plots.changes(self.results.assign(**changes(self.results)), self._titles, loss)

    def _settings(self) -> Iterator[tuple[Trial, int, pd.DataFrame]]:
        """Each trial and number of unlabeled rows, with its rows of the summary."""
        summary = self.summary
        for trial in self._trials:
            own = summary[(summary.get("data", "") == trial.name) & (summary["n_labeled"] == trial.protocol.n_labeled)]
            yield from ((trial, size, part) for size, part in own.groupby("n_unlabeled"))

    def _labeled_only(self) -> list[str]:
        return list(dict.fromkeys(e.name for trial in self._trials for e in trial.entries if e.labeled_only))

    def _table(self, measure: str) -> Table:
        if measure not in MEASURES:
            raise InputError(f"Unknown measure {measure!r}. Choose from {', '.join(MEASURES)}.")
        first, protocol, notes = self._trials[0], self._trials[0].protocol, []
        opening = (
            f"{in_words(measure, first.loss.name)}: the mean over {protocol.repeats} repeat(s) of "
            f"{protocol.folds}-fold cross-validation, with the {first.loss.name.replace('_', ' ')} loss, "
            f"{first.setting}."
        )
        for name, group in groupby(self._settings(), lambda setting: setting[0].name):
            (trial, size, _), *others = settings = sorted(group, key=lambda setting: -setting[1])
            if told := _knowledge(trial, size, pd.concat([part for *_, part in settings]), "title"):
                likewise = ["It is stated likewise for the other numbers of rows."] * bool(others)
                notes += [f"{name}: " * bool(name) + told[0], *likewise, told[1]]
        if alone := self._labeled_only():
            notes.append(f"Fitted on the labeled rows alone: {', '.join(self._titles[name] for name in alone)}.")
        return Table(self.summary, measure, self._titles, opening, notes)


def _knowledge(trial: Trial, size: int, summary: pd.DataFrame, called: str) -> list[str]:
    """``called`` is the attribute by which the methods are named."""
    if not trial.knowledge.statements:
        return []
    told = ", ".join(getattr(entry, called) for entry in trial.entries if entry.is_told) or "no method"
    n_false, n_splits = summary.loc[summary["method"] == SUPERVISED, ["n_knowledge_false", "n_splits"]].sum()
    verdict = f"It is false on {n_false} of the {n_splits:,} splits, and there nothing is guaranteed."
    return [
        f"Knowledge, used by {told}: {trial.knowledge.words(size)}.",
        verdict if n_false else "It is true on every split.",
    ]


def _table(summary: pd.DataFrame, marks: dict[str, str]) -> list[str]:
    columns = [["", "Method", *(name + marks.get(name, "") for name in summary["method"])]]
    for measure in MEASURES:
        kind, _, rows = measure.partition("_")
        counts = ["" if pd.isna(count) else f"({count})" for count in summary[f"{measure}_worse"]]
        counts[0], width = "", max(map(len, counts))
        means = summary[measure].map(figure) + signs(summary, measure).map({-1: "<", 0: " ", 1: ">"})
        cells = [f"{mean}{count:>{width}}" for mean, count in zip(means, counts, strict=True)]
        columns.append([kind.capitalize(), rows.replace("_", " "), *cells])
    if summary["n_failed"].any():
        columns.append(["Failed", "splits", *map(str, summary["n_failed"])])
    return aligned(list(zip(*columns, strict=True)), right=range(1, len(columns)), gap="   ")
