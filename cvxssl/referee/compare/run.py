"""Compare semi-supervised methods by the protocol of Krijthe and Loog."""

from collections import Counter
from collections.abc import Iterable, Iterator

import pandas as pd
from joblib import Parallel, delayed

from cvxssl.errors import warn
from cvxssl.expressions.loss import LossLike, get_loss
from cvxssl.learn.checks import as_nonnegative
from cvxssl.referee.compare.data_sets import LabeledSet, about, given_sets, labeled_set
from cvxssl.referee.compare.entries import entries_of
from cvxssl.referee.compare.knowledge import SplitKnowledge
from cvxssl.referee.compare.results import Comparison
from cvxssl.referee.compare.splits import Protocol, counts
from cvxssl.referee.compare.trial import SplitOutcome, Trial
from cvxssl.referee.compare.workers import as_n_jobs, workers
from cvxssl.referee.text import progress_bar
from cvxssl.tables.messages import listed
from cvxssl.utils.arguments import as_flag


def compare(
    X: object,
    y: object = None,
    methods: object = None,
    *,
    loss: LossLike = "quadratic",
    alpha: float = 1.0,
    knowledge: object = (),
    n_labeled: int | Iterable[int] | None = None,
    n_unlabeled: int | Iterable[int] | str | None = None,
    repeats: int = 10,
    folds: int = 10,
    seed: int = 0,
    standardize: bool = True,
    unlabeled: object = "auto",
    n_jobs: int = 1,
    cluster: object = None,
    progress: bool | None = None,
) -> Comparison:
    """Hide most labels, fit each method, and measure it against the true labels, over many splits.

    Each fold of each repeat is held out in turn. Of the other rows, ``n_labeled`` keep their labels and
    ``n_unlabeled`` lose them; together these are the given rows. The supervised fit, and the fit with all labels of
    the given rows, always take part. The result does not depend on the number of workers.

    Parameters
    ----------
    X, y : the rows and their true labels. Rows that have no label are left out, with a warning.
        For several data sets, X is a dict from their names to (X, y), and y is left out.
    methods : a list of names, scikit-learn classifiers and (name, classifier) pairs, or a dict of them by name.
        The names are pessimistic, self_learning, soft_self_learning, icls, euclidean_projection, tsvm and
        intercept_shift, which needs a share in ``knowledge``; the default is those that are made for ``loss`` and
        have what they need. safe_ensemble, s4vm and pessimistic_lda take part only when named. A classifier gets the
        labels 0, 1, ... and −1 for an unlabeled row. If it takes −1 for a class, it gets the labeled rows alone.
    loss, alpha : the margin loss and the penalty alpha·‖coef‖², by which all are measured and ours are fitted.
        The table marks a method that is made for another loss.
    knowledge : statements about all unlabeled rows of each split, such as ``ClassShare``, for the methods named
        pessimistic and intercept_shift. The table counts the splits on which it is false. For several data sets, it may
        be a dict by their names.
    n_labeled : by default max(d + 5, 20), where d counts the features that vary. Every class is among these rows.
        Several numbers use the same folds, and add to the same labeled rows.
    n_unlabeled : by default all that are left. Several numbers give a learning curve, and "curve" is 2, 4, 8, ...
    repeats, folds, seed : the repeated cross-validation
    standardize : scale the features by each split's training rows; sparse ones are not centred
    unlabeled : the marker of a row without a label, as for :class:`cvxssl.PessimisticClassifier`
    n_jobs : the number of processes; −1 is one for each core
    cluster : the address of a Dask scheduler, a cluster object or a ``Client``, on which to run the splits instead
    progress : show a bar on standard error; by default only on a terminal

    Returns
    -------
    An object that prints as a table, with ``results``, ``summary``, ``save(path)``, ``plot()``, ``to_latex()``
    and ``to_markdown()``.

    Examples
    --------
    >>> y = np.arange(40) % 2
    >>> X = np.random.default_rng(0).normal(size=(40, 2)) + 3 * y[:, None]
    >>> comparison = cvxssl.compare(X, y, ["pessimistic"], n_labeled=6, repeats=1, folds=2)
    >>> comparison.summary[["method", "loss_given_worse"]]
            method  loss_given_worse
    0   supervised                 0
    1  pessimistic                 0
    2   all_labels                 0
    """
    loss = get_loss(loss)
    alpha = as_nonnegative(alpha, "alpha")
    standardize = as_flag(standardize, "standardize")
    n_jobs = as_n_jobs(n_jobs)
    # Each data set goes through these, so an iterator must not run dry.
    if isinstance(methods, Iterator):
        methods = list(methods)
    if isinstance(n_unlabeled, Iterator):
        n_unlabeled = list(n_unlabeled)
    labeled_sizes = [None] if n_labeled is None else counts(n_labeled, "n_labeled", 1)

    data = {}
    trials = []
    for name, given in given_sets(X, y, knowledge).items():
        with about(name):
            rows = labeled_set(given, unlabeled)
            data[name] = rows
            stated = SplitKnowledge(given.knowledge, rows.classes)
            for size in labeled_sizes:
                protocol = Protocol.of(
                    rows.features.X,
                    rows.y,
                    n_labeled=size,
                    n_unlabeled=n_unlabeled,
                    repeats=repeats,
                    folds=folds,
                    seed=seed,
                )
                stated.require_usable(protocol.sizes)
                trial = Trial(
                    name=name,
                    description=rows.description,
                    protocol=protocol,
                    entries=tuple(entries_of(methods, loss, alpha, stated.coded)),
                    loss=loss,
                    alpha=alpha,
                    standardize=standardize,
                    knowledge=stated,
                )
                trials.append(trial)

    with workers(cluster, n_jobs) as parallel:
        trials = [trial.after_trial_fits(data[trial.name].features, data[trial.name].y) for trial in trials]
        outcomes = _run_splits(parallel, trials, data, progress)
    last_trials = {trial.name: trial for trial in trials}
    for name, trial in last_trials.items():
        own = [outcome for outcome in outcomes if outcome.name == name]
        with about(name):
            _repeat_warnings(own, trial)
            _warn_of_failures(_results(own))
    return Comparison(_results(outcomes), trials)


def _run_splits(
    parallel: Parallel, trials: list[Trial], data: dict[str, LabeledSet], progress: bool | None
) -> list[SplitOutcome]:
    calls = []
    for trial in trials:
        rows = data[trial.name]
        calls += [delayed(Trial.run)(trial, rows.features, rows.y, repeat, fold) for repeat, fold in trial.protocol]
    outcomes = []
    with progress_bar(len(calls), progress, unit="split") as bar:
        for outcome in parallel(calls):
            outcomes.append(outcome)
            bar.update()
    return outcomes


def _results(outcomes: list[SplitOutcome]) -> pd.DataFrame:
    results = pd.DataFrame([record for outcome in outcomes for record in outcome.records])
    if "knowledge_holds" in results:  # Where nothing is stated, nothing is false.
        results["knowledge_holds"] = results["knowledge_holds"].ne(False)
    return results


def _repeat_warnings(outcomes: list[SplitOutcome], trial: Trial) -> None:
    """Each method's most common warning, once, whichever process it ran in."""
    by_method: dict[str, Counter[str]] = {}
    for outcome in outcomes:
        for method, message in dict.fromkeys(outcome.warnings):
            by_method.setdefault(method, Counter())[message] += 1
    with_knowledge = [entry.name for entry in trial.entries if entry.uses_knowledge]
    for method, messages in by_method.items():
        message, count = messages.most_common(1)[0]
        text = f"{method}, on {count} of {len(outcomes)} splits: {message}"
        if len(messages) > 1:
            text += f" It gave {len(messages) - 1} other warning(s) too."
        if method in with_knowledge:
            text += f" (Any labels 0, 1, ... stand for {listed(trial.knowledge.classes)}.)"
        warn(text)


def _warn_of_failures(results: pd.DataFrame) -> None:
    for method, fits in results.groupby("method", sort=False)["failure"]:
        failures = fits[fits != ""]
        if len(failures):
            warn(f"{method} failed in {len(failures)} of {len(fits)} fits, first with {failures.iloc[0]}")
