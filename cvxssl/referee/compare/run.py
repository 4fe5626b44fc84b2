"""Compare semi-supervised methods by the protocol of Krijthe and Loog."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from cvxssl.errors import CvxsslError, InputError, collected_warnings, warn
from cvxssl.expressions.loss import get_loss
from cvxssl.learn.checks import as_nonnegative
from cvxssl.learn.labels import read_with
from cvxssl.learn.preparation import Features
from cvxssl.model.knowledge import as_statements
from cvxssl.referee.compare.entries import entries_of, require_line
from cvxssl.referee.compare.knowledge import Knowledge
from cvxssl.referee.compare.results import Comparison
from cvxssl.referee.compare.splits import Protocol, counts
from cvxssl.referee.compare.trial import Outcome, Trial
from cvxssl.tables.inputs import as_matrix
from cvxssl.tables.labels import LabelRule, Labels, named_marker
from cvxssl.tables.messages import MARKER_ONLY, listed
from cvxssl.utils.arguments import as_flag
from cvxssl.utils.matrices import Matrix

_CONNECT_SECONDS = 10


def compare(
    X: Any,
    y: Any = None,
    methods: Any = None,
    *,
    loss: Any = "quadratic",
    alpha: float = 1.0,
    knowledge: Any = (),
    n_labeled: Any = None,
    n_unlabeled: Any = None,
    repeats: int = 10,
    folds: int = 10,
    seed: int = 0,
    standardize: bool = True,
    unlabeled: Any = "auto",
    n_jobs: int = 1,
    cluster: Any = None,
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
    """
    loss, alpha, standardize = get_loss(loss), as_nonnegative(alpha, "alpha"), as_flag(standardize, "standardize")
    if not isinstance(n_jobs, Integral) or isinstance(n_jobs, bool) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of processes, or -1 for all cores, not {n_jobs!r}.")
    # Each data set goes through these, so an iterator must not run dry.
    methods, n_unlabeled = (list(each) if isinstance(each, Iterator) else each for each in (methods, n_unlabeled))
    labeled_sizes = [None] if n_labeled is None else counts(n_labeled, "n_labeled", 1)
    splits, work = {"n_unlabeled": n_unlabeled, "repeats": repeats, "folds": folds, "seed": seed}, []
    for name, (table, truth, statements) in _data_sets(X, y, knowledge).items():
        with about(name):
            table, codes, labels = _labeled_rows(table, truth, unlabeled)
            for size in labeled_sizes:
                protocol = Protocol.of(table.X, codes, n_labeled=size, **splits)
                known = Knowledge.of(statements, labels.classes.tolist(), protocol.sizes)
                entries = tuple(entries_of(methods, loss, alpha, known.coded))
                trial = Trial(name, _described(table.X, labels), protocol, entries, loss, alpha, standardize, known)
                work.append((trial, table, codes))
    with _workers(cluster, int(n_jobs)) as parallel:
        work = [(_probed(*each), *each[1:]) for each in work]
        running = parallel(delayed(_run)(*each, split) for each in work for split in protocol)
        hidden = None if progress is None else not progress
        outcomes = list(tqdm(running, total=len(work) * len(protocol), unit="split", leave=False, disable=hidden))
    trials = [trial for trial, *_ in work]
    results = pd.DataFrame([record for outcome in outcomes for record in outcome.records])
    for name, trial in {trial.name: trial for trial in trials}.items():
        own = [outcome for outcome in outcomes if outcome.records[0].get("data", "") == name]
        with about(name):
            _warn(own, results[results["data"] == name] if name else results, trial)
    if "knowledge_holds" in results:  # Where nothing is stated, nothing is false.
        results["knowledge_holds"] = results["knowledge_holds"].ne(False)
    return Comparison(results, trials)


def _data_sets(X: Any, y: Any, knowledge: Any) -> dict[str, tuple[Any, Any, tuple[Any, ...]]]:
    """The rows, labels and knowledge of each, by name. One that comes as X and y has no name."""
    if not isinstance(X, Mapping):
        return {"": (X, y, as_statements(knowledge))}
    if y is not None or not X or not all(isinstance(each, tuple | list) and len(each) == 2 for each in X.values()):
        raise InputError("Several data sets go in as compare({'name': (X, y), ...}, methods=...), with no y beside.")
    for name in X:
        require_line(name, "A data set's name")
    by_name = knowledge if isinstance(knowledge, Mapping) else dict.fromkeys(X, as_statements(knowledge))
    for name in by_name.keys() - X.keys():
        raise InputError(f"knowledge names {name!r}, which is not among the data sets {listed(list(X))}.")
    return {name: (rows, labels, as_statements(by_name.get(name, ()))) for name, (rows, labels) in X.items()}


@contextmanager
def about(name: str) -> Iterator[None]:
    """Errors and warnings say which data set they concern, if it has a name."""
    if not name:
        yield
        return
    try:
        with collected_warnings() as caught:
            yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    for message in caught:
        warn(f"{name}: {message}")


def _described(X: Matrix, labels: Labels) -> str:
    counts = np.bincount(labels.codes[~labels.unlabeled])
    classes = ", ".join(f"{label!r} ({count:,})" for label, count in zip(labels.classes.tolist(), counts, strict=True))
    return f"{X.shape[0]:,} rows, {X.shape[1]:,} features, {len(counts)} classes: {classes}"


def _probed(trial: Trial, X: Features, y: np.ndarray) -> Trial:
    n_labeled = trial.protocol.n_labeled
    sample = trial.split(X, y, 0, 0)[0].first(n_labeled + trial.protocol.sizes[-1])
    return replace(trial, entries=tuple(entry.probed(sample.X, sample.labels(n_labeled)) for entry in trial.entries))


def _run(trial: Trial, X: Features, y: np.ndarray, split: tuple[int, int]) -> Outcome:
    try:
        return trial.run(X, y, *split)
    except InputError as error:  # The supervised fit does not exist.
        raise InputError(f"{trial.name}: " * bool(trial.name) + str(error)) from error


def _labeled_rows(X: Any, y: Any, unlabeled: Any) -> tuple[Features, np.ndarray, Labels]:
    features = X if isinstance(X, Features) else Features(as_matrix(X, "X", copy=False))
    X = features.X
    rule = LabelRule(MARKER_ONLY, named_marker(unlabeled), may_guess=False)
    labels = y if isinstance(y, Labels) else read_with(rule, y)  # The command has read them already.
    if X.shape[0] != len(labels.codes) or not X.shape[1]:
        raise InputError(f"X has the shape {X.shape}, but needs {len(labels.codes)} rows, as y has, and a feature.")
    known = np.flatnonzero(~labels.unlabeled)
    for label in labels.classes[np.bincount(labels.codes[known], minlength=len(labels.classes)) < 2].tolist()[:1]:
        raise InputError(f"The class {label!r} has one row or none, too few to hold out and learn. Leave it out.")
    if n_unknown := X.shape[0] - len(known):
        warn(f"{n_unknown:,} row(s) have no label and are left out: a comparison needs the true labels.")
    return features.rows(known), labels.codes[known], labels


@contextmanager
def _workers(cluster: Any, n_jobs: int) -> Iterator[Parallel]:
    with ExitStack() as stack:
        if cluster is not None:
            stack.enter_context(parallel_config(backend="dask", client=_client(cluster, stack)))
        yield Parallel(n_jobs=n_jobs if cluster is None else -1, return_as="generator")


def _client(cluster: Any, stack: ExitStack) -> Any:
    """The user's client, or one that is closed with ``stack``."""
    try:
        from distributed import Client
    except ImportError as error:
        raise CvxsslError("A cluster needs Dask. Install it with: pip install distributed") from error
    if isinstance(cluster, Client):
        return cluster
    address = getattr(cluster, "scheduler_address", cluster)
    # Dask would fill in a missing host or port, and the data must go only where the user says.
    host, _, port = address.rpartition("://")[2].rpartition(":") if isinstance(address, str) else ("", "", "")
    if (isinstance(cluster, str) and not (host.strip() and port.isdigit())) or not isinstance(address, str):
        raise InputError(f"cluster must be a Dask scheduler's address, as in tcp://HOST:PORT, not {cluster!r}.")
    try:
        return stack.enter_context(Client(cluster, set_as_default=False, timeout=_CONNECT_SECONDS))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error


def _warn(outcomes: list[Outcome], results: pd.DataFrame, trial: Trial) -> None:
    """Once for each method, whichever process it ran in."""
    messages: dict[str, Counter[str]] = {}
    for outcome in outcomes:
        for name, message in dict.fromkeys(outcome.warnings):
            messages.setdefault(name, Counter())[message] += 1
    for name, tally in messages.items():
        (message, count), others = tally.most_common(1)[0], len(tally) - 1
        more = f" It gave {others} other warning(s) too." if others else ""
        if any(entry.name == name and entry.is_told for entry in trial.entries):
            more += f" (Any labels 0, 1, ... stand for {listed(trial.knowledge.classes)}.)"
        warn(f"{name}, on {count} of {len(outcomes)} splits: {message}{more}")
    for method, fits in results.groupby("method", sort=False)["failure"]:
        if len(failures := fits[fits != ""]):
            warn(f"{method} failed in {len(failures)} of {len(fits)} fits, first with {failures.iloc[0]}")
