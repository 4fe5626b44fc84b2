"""Compare semi-supervised methods by the protocol of Krijthe and Loog."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from cvxssl.errors import CvxsslError, InputError
from cvxssl.inputs import as_flag, as_matrix
from cvxssl.learn.checks import as_nonnegative
from cvxssl.learn.labels import read_with
from cvxssl.matrices import Matrix
from cvxssl.model.losses import get_loss
from cvxssl.referee.compare.entries import entries_of
from cvxssl.referee.compare.knowledge import Knowledge
from cvxssl.referee.compare.results import Comparison
from cvxssl.referee.compare.splits import Protocol
from cvxssl.referee.compare.trial import Outcome, Trial
from cvxssl.tables.labels import Labels, Reader, named_marker
from cvxssl.tables.terms import MARKER_ONLY, listed, warn

_CONNECT_SECONDS = 10


def compare(
    X: Any,
    y: Any,
    methods: Any = None,
    *,
    loss: Any = "quadratic",
    alpha: float = 1.0,
    knowledge: Any = (),
    n_labeled: int | None = None,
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
    methods : a list of names, scikit-learn classifiers and (name, classifier) pairs, or a dict of them by name.
        The names are pessimistic, self_learning, soft_self_learning, icls, euclidean_projection, tsvm and
        intercept_shift, which needs a share in ``knowledge``; the default is those that are made for ``loss`` and
        have what they need. safe_ensemble, s4vm and pessimistic_lda take part only when named. A classifier gets the
        labels 0, 1, ... and −1 for an unlabeled row. If it takes −1 for a class, it gets the labeled rows alone.
    loss, alpha : the margin loss and the penalty alpha·‖coef‖², by which all are measured and ours are fitted.
        The table marks a method that is made for another loss.
    knowledge : statements about all unlabeled rows of each split, such as ``ClassShare``, for the methods named
        pessimistic and intercept_shift. The table counts the splits on which it is false.
    n_labeled : by default max(d + 5, 20), where d counts the features that vary. Every class is among these rows.
    n_unlabeled : by default all that are left. Several numbers give a learning curve, and "curve" is 2, 4, 8, ...
    repeats, folds, seed : the repeated cross-validation
    standardize : scale the features by each split's training rows; sparse ones are not centred
    unlabeled : the marker of a row without a label, as for :class:`cvxssl.PessimisticClassifier`
    n_jobs : the number of processes; −1 is one for each core
    cluster : the address of a Dask scheduler, a cluster object or a ``Client``, on which to run the splits instead
    progress : show a bar on standard error; by default only on a terminal

    Returns
    -------
    An object that prints as a table, with ``results``, ``summary``, ``save(path)`` and ``plot()``.
    """
    X, y, labels = _labeled_rows(X, y, unlabeled)
    loss, alpha, standardize = get_loss(loss), as_nonnegative(alpha, "alpha"), as_flag(standardize, "standardize")
    if not isinstance(n_jobs, Integral) or isinstance(n_jobs, bool) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of processes, or -1 for all cores, not {n_jobs!r}.")
    protocol = Protocol.of(X, y, n_labeled=n_labeled, n_unlabeled=n_unlabeled, repeats=repeats, folds=folds, seed=seed)
    known = Knowledge.of(knowledge, labels.classes.tolist(), protocol.sizes)
    trial = Trial(protocol, tuple(entries_of(methods, loss, alpha, known.coded)), loss, alpha, standardize, known)
    with _workers(cluster, int(n_jobs)) as parallel:
        sample = trial.split(X, y, 0, 0)[0].first(protocol.n_labeled + protocol.sizes[-1])
        probed = (entry.probed(sample.X, sample.labels(protocol.n_labeled)) for entry in trial.entries)
        trial = replace(trial, entries=tuple(probed))
        running = parallel(delayed(trial.run)(X, y, *split) for split in protocol)
        hidden = None if progress is None else not progress
        outcomes = list(tqdm(running, total=len(protocol), unit="split", leave=False, disable=hidden))
    results = pd.DataFrame([record for outcome in outcomes for record in outcome.records])
    _warn(outcomes, results, trial)
    data = f"{X.shape[0]:,} rows, {X.shape[1]:,} features, {len(labels.classes)} classes"
    guess = "" if labels.guessed_marker is None else f" ({labels.guessed_marker!r} was taken to mean no label)"
    return Comparison(results, trial, data + guess)


def _labeled_rows(X: Any, y: Any, unlabeled: Any) -> tuple[Matrix, np.ndarray, Labels]:
    X = as_matrix(X, "X", copy=False)
    reader = Reader(MARKER_ONLY, named_marker(unlabeled), expects_unlabeled=False)
    labels = y if isinstance(y, Labels) else read_with(reader, y)  # The command has read them, and warned, already.
    if X.shape[0] != len(labels.codes) or not X.shape[1]:
        raise InputError(f"X has the shape {X.shape}, but needs {len(labels.codes)} rows, as y has, and a feature.")
    known = np.flatnonzero(~labels.unlabeled)
    for label in labels.classes[np.bincount(labels.codes[known]) < 2].tolist()[:1]:
        raise InputError(f"The class {label!r} has one row, so it cannot be held out and learned too. Leave it out.")
    if n_unknown := X.shape[0] - len(known):
        warn(f"{n_unknown:,} row(s) have no label and are left out: a comparison needs the true labels.")
    return X[known], labels.codes[known], labels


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
    for name, counts in messages.items():
        (message, count), others = counts.most_common(1)[0], len(counts) - 1
        more = f" It gave {others} other warning(s) too." if others else ""
        if any(entry.name == name and entry.is_told for entry in trial.entries):
            more += f" (Any labels 0, 1, ... stand for {listed(trial.knowledge.classes)}.)"
        warn(f"{name}, on {count} of {len(outcomes)} splits: {message}{more}")
    for method, fits in results.groupby("method", sort=False)["failure"]:
        if len(failures := fits[fits != ""]):
            warn(f"{method} failed in {len(failures)} of {len(fits)} fits, first with {failures.iloc[0]}")
