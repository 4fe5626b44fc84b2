"""What a comparison found: data frames, a report, a paper's table and pictures."""

import pandas as pd

from cvxssl.errors import InputError
from cvxssl.plots._axes import Figure
from cvxssl.referee.compare import plots, wording
from cvxssl.referee.compare.entries import ALL_LABELS, SUPERVISED
from cvxssl.referee.compare.measures import MEASURES
from cvxssl.referee.compare.paper import PaperTable
from cvxssl.referee.compare.summary import changes, summarised
from cvxssl.referee.compare.trial import Trial
from cvxssl.tables.files.labels import as_cell
from cvxssl.tables.writing import write_csv
from cvxssl.utils.storage import PathLike, atomic_text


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
        self._trials = trials
        fitted_losses = dict.fromkeys((SUPERVISED, ALL_LABELS), trials[0].loss.name)
        for trial in trials:
            fitted_losses |= {entry.name: entry.fitted_loss for entry in trial.entries}
        self.results = results.assign(fitted_loss=results["method"].map(fitted_losses))
        self.summary = summarised(self.results, trials[0].protocol.folds)

    def __repr__(self) -> str:
        return wording.report(self._trials, self.results, self.summary)

    def save(self, path: PathLike) -> None:
        """Write ``results`` as CSV."""
        texts = {key: self.results[key].map(as_cell) for key in ("method", "failure", "data") if key in self.results}
        table = self.results.assign(**texts)
        with atomic_text(path) as stream:
            write_csv(stream, [table.columns, *table.to_numpy(object, na_value="")])

    def to_latex(self, *, measure: str = "error_held_out") -> str:
        """A paper's table of one measure, with a caption that names the test behind its marks. It needs booktabs."""
        return paper_table(self, measure).latex()

    def to_markdown(self, *, measure: str = "error_held_out") -> str:
        """The table of ``to_latex`` in Markdown."""
        return paper_table(self, measure).markdown()

    def plot(self) -> Figure:
        """A matplotlib figure with a panel for each measure and data set.

        It shows learning curves over several numbers of unlabeled rows, or else of labeled ones. For one of each, it
        shows each split's change from supervised.
        """
        trials = self._trials
        titles = wording.titles(trials)
        loss = trials[0].loss.name
        if any(len(trial.protocol.sizes) > 1 for trial in trials):
            return plots.curves(self.summary, "n_unlabeled", titles, loss)
        n_data_sets = len({trial.name for trial in trials})
        if len(trials) > n_data_sets:
            return plots.curves(self.summary, "n_labeled", titles, loss)
        return plots.changes(self.results.assign(**changes(self.results)), titles, loss)


def paper_table(comparison: Comparison, measure: str) -> PaperTable:
    if measure not in MEASURES:
        raise InputError(f"Unknown measure {measure!r}. Choose from {', '.join(MEASURES)}.")
    trials = comparison._trials
    return PaperTable(
        comparison.summary,
        measure,
        titles=wording.titles(trials),
        opening=wording.caption_opening(trials[0], measure),
        notes=wording.caption_notes(trials, comparison.summary),
    )
