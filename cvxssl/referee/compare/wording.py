"""A comparison in words: its printed report, its methods' titles, and the caption of a paper's table."""

from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import pandas as pd

from cvxssl.referee.compare.entries import ALL_LABELS, SUPERVISED, TITLES, Entry
from cvxssl.referee.compare.measures import MEASURES, in_words
from cvxssl.referee.compare.paper import formatted_mean
from cvxssl.referee.compare.summary import LEVEL, TEST, signs
from cvxssl.referee.compare.trial import Trial
from cvxssl.referee.text import aligned, prefixed

_LEGEND = f"""\
Each cell has the mean and, in brackets, the number of splits on which it is worse than supervised.
< and > mark a held-out mean that is lower or higher than supervised, at {LEVEL:.0%} and two-sided, by
{TEST}, which allows for the overlap of the splits.
Losses are per row, and the loss on the given rows includes the penalty. The pessimistic method's
guarantee concerns that loss alone, not the errors or the held-out rows."""


class _Block(NamedTuple):
    """The rows of the summary for one data set, and one number of labeled and of unlabeled rows."""

    trial: Trial
    n_unlabeled: int
    summary: pd.DataFrame


def titles(trials: list[Trial]) -> dict[str, str]:
    """What tables and pictures call each method, in their order. No two are the same."""
    entries = _entries(trials)
    marks = _loss_marks(trials)
    found = {SUPERVISED: TITLES[SUPERVISED]}
    for name, entry in entries.items():
        found[name] = entry.title + marks.get(name, "").replace("_", " ")
    found[ALL_LABELS] = TITLES[ALL_LABELS]
    for name, entry in entries.items():
        is_users_title = entry.title == name
        while is_users_title and list(found.values()).count(found[name]) > 1:
            found[name] += " (own)"
    return found


def report(trials: list[Trial], results: pd.DataFrame, summary: pd.DataFrame) -> str:
    first = trials[0]
    protocol = first.protocol
    splits = f"{len(protocol):,} splits: {protocol.repeats} × {protocol.folds} folds, seed {protocol.seed}"
    marks = _loss_marks(trials)
    lines = [f"Comparison: {first.loss.name} loss, {first.setting}."]
    for name, blocks in _blocks_by_data_set(trials, summary).items():
        if name:
            lines.append("")
        lines.append(prefixed(name, f"{blocks[0].trial.description}; {splits}."))
        for block in blocks:
            trial = block.trial
            lines += ["", f"{trial.protocol.n_labeled:,} labeled and {block.n_unlabeled:,} unlabeled rows are given:"]
            lines += _table(block.summary, marks)
            if trial.knowledge.statements:
                users = [entry.name for entry in trial.entries if entry.uses_knowledge]
                lines += [_stated_knowledge(block, users), _truth_of_knowledge(block.summary)]
    return "\n".join([*lines, "", _LEGEND, *_footnotes(trials, results, summary)])


def _footnotes(trials: list[Trial], results: pd.DataFrame, summary: pd.DataFrame) -> list[str]:
    lines = []
    if summary[list(MEASURES)].isna().any(axis=None):
        lines.append("A loss needs a method's decision_function, and the penalty a linear one; - is no value.")
    marked = [name + mark for name, mark in _loss_marks(trials).items()]
    if marked:
        lines.append(f"Measured by the {trials[0].loss.name} loss, but not fitted with it: {', '.join(marked)}.")
    supervised = _labeled_only(trials)
    if supervised:
        lines.append(f"Fitted on the labeled rows alone, since they take -1 for a class: {', '.join(supervised)}.")
    first_failures = results[results["failure"] != ""].drop_duplicates("method")
    for row in first_failures.itertuples():
        lines.append(f"The figures of {row.method} leave out the fits that failed, first with {row.failure}")
    return lines


def caption_opening(trial: Trial, measure: str) -> str:
    protocol = trial.protocol
    return (
        f"{in_words(measure, trial.loss.name)}: the mean over {protocol.repeats} repeat(s) of "
        f"{protocol.folds}-fold cross-validation, with the {trial.loss.name.replace('_', ' ')} loss, {trial.setting}."
    )


def caption_notes(trials: list[Trial], summary: pd.DataFrame) -> list[str]:
    """Each data set's knowledge, for its largest number of unlabeled rows; and who saw no unlabeled row."""
    notes = []
    for name, blocks in _blocks_by_data_set(trials, summary).items():
        largest = max(blocks, key=attrgetter("n_unlabeled"))
        if not largest.trial.knowledge.statements:
            continue
        users = [entry.title for entry in largest.trial.entries if entry.uses_knowledge]
        notes.append(prefixed(name, _stated_knowledge(largest, users)))
        if len(blocks) > 1:
            notes.append("It is stated likewise for the other numbers of rows.")
        notes.append(_truth_of_knowledge(pd.concat([block.summary for block in blocks])))
    title_of = titles(trials)
    supervised = [title_of[name] for name in _labeled_only(trials)]
    if supervised:
        notes.append(f"Fitted on the labeled rows alone: {', '.join(supervised)}.")
    return notes


def _entries(trials: list[Trial]) -> dict[str, Entry]:
    return {entry.name: entry for trial in trials for entry in trial.entries}


def _loss_marks(trials: list[Trial]) -> dict[str, str]:
    """What follows the name of each method that was fitted with another loss than the heading's."""
    marks = {}
    for name, entry in _entries(trials).items():
        if entry.fitted_loss and entry.loss != trials[0].loss:
            marks[name] = f" ({entry.fitted_loss} fit)"
    return marks


def _labeled_only(trials: list[Trial]) -> list[str]:
    names = [entry.name for trial in trials for entry in trial.entries if entry.labeled_only]
    return list(dict.fromkeys(names))


def _blocks_by_data_set(trials: list[Trial], summary: pd.DataFrame) -> dict[str, list[_Block]]:
    found: dict[str, list[_Block]] = {}
    for name, group in groupby(trials, attrgetter("name")):
        own = summary[summary["data"] == name] if name else summary
        found[name] = []
        for trial in group:
            rows = own[own["n_labeled"] == trial.protocol.n_labeled]
            found[name] += [_Block(trial, size, part) for size, part in rows.groupby("n_unlabeled")]
    return found


def _stated_knowledge(block: _Block, users: list[str]) -> str:
    words = block.trial.knowledge.words(block.n_unlabeled)
    return f"Knowledge, used by {', '.join(users) or 'no method'}: {words}."


def _truth_of_knowledge(summary: pd.DataFrame) -> str:
    one_method = summary[summary["method"] == SUPERVISED]
    n_false = one_method["n_knowledge_false"].sum()
    if not n_false:
        return "It is true on every split."
    return f"It is false on {n_false} of the {one_method['n_splits'].sum():,} splits, and there nothing is guaranteed."


def _table(summary: pd.DataFrame, marks: dict[str, str]) -> list[str]:
    """Two lines of headings, and a line for each method."""
    columns = [["", "Method", *(name + marks.get(name, "") for name in summary["method"])]]
    columns += [_column(summary, measure) for measure in MEASURES]
    if summary["n_failed"].any():
        columns.append(["Failed", "splits", *map(str, summary["n_failed"])])
    return aligned(list(zip(*columns, strict=True)), right=range(1, len(columns)), gap="   ")


def _column(summary: pd.DataFrame, measure: str) -> list[str]:
    means = summary[measure].map(formatted_mean) + signs(summary, measure).map({-1: "<", 0: " ", 1: ">"})
    n_worse = ["" if pd.isna(count) else f"({count})" for count in summary[f"{measure}_worse"]]
    width = max(map(len, n_worse))
    n_worse[0] = ""  # The first method is the supervised fit itself.
    cells = [mean + count.rjust(width) for mean, count in zip(means, n_worse, strict=True)]
    kind, _, rows = measure.partition("_")
    return [kind.capitalize(), rows.replace("_", " "), *cells]
