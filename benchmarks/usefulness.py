"""Held-out error and log-loss with 20 labels, beside scikit-learn: python benchmarks/usefulness.py [--repeats 8]

It prints the figures of docs/will-this-help.md, except those of counts.py.
To add a method, add a line to METHODS.
"""

import argparse
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from common import machine, real
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from cvxssl import ClassShare, InputError, PessimisticClassifier
from cvxssl.errors import collected_warnings
from cvxssl.learn.task import Settings, build_task
from cvxssl.learn.validation import validated_fit
from cvxssl.methods import S4VM, InterceptShift, PessimisticLDA, SafeEnsemble
from cvxssl.model.responses import probability_link
from cvxssl.model.surrogates import get_surrogate
from cvxssl.referee.compare.splits import Protocol
from cvxssl.tables.columns import Columns
from cvxssl.tables.files.dataset import Dataset
from cvxssl.tables.labels import Labels

TWO_CLASSES = "banknote haberman ionosphere mammography parkinsons sonar spambase transfusion wdbc"
MORE_CLASSES = "glass housing shuttle vehicle winequality_red"
N_LABELED = 20
MOST_UNLABELED = 1000
FOLDS = 5
FRESH_SEED = 2718


@dataclass(frozen=True)
class Method:
    """``make`` takes the classes' true prevalences, as knowledge, and gives a classifier for y with −1 as the marker.

    ``against`` names the supervised method with which it is compared split by split. None says that it is one.
    """

    make: Callable
    against: str | None = None


class Shifted(InterceptShift):
    """With the probabilities that the logistic loss gives, as PessimisticClassifier computes them."""

    def predict_proba(self, X):
        link = probability_link(get_surrogate(self._model.surrogate), 1.0, len(self.classes_))
        return link(self._model, self._scores(X))


class AutoAlpha:
    """What `cvxssl fit --alpha auto` does. Where the labels are too few for that, it keeps the default."""

    def __init__(self, loss, knowledge=()):
        self.loss = loss
        self.knowledge = knowledge

    def fit(self, X, y):
        alpha = 1.0
        if (np.bincount(y[y >= 0]) > 1).sum() > 1:
            prevalence = [(str(each.label), each.low) for each in self.knowledge]
            data = Dataset(X, Labels(np.arange(y.max() + 1), y), Columns())
            task = build_task(data, Settings(loss=self.loss, prevalence=prevalence, no_standardize=True))
            alpha = validated_fit(task, None, True, method="newton")[0].objective["alpha"]
        return pessimistic(self.loss, self.knowledge).set_params(alpha=alpha).fit(X, y)


def pessimistic(loss, knowledge=()):
    return PessimisticClassifier(loss, knowledge=knowledge, method="newton")  # the same fit, sooner


def logistic():
    return OneVsRestClassifier(LogisticRegression(C=0.5, max_iter=1000))  # our default penalty and surrogate


RIDGE = "`RidgeClassifier`"
LOGISTIC = "`LogisticRegression`"
METHODS = {
    RIDGE: Method(lambda _: RidgeClassifier()),
    "Default fit": Method(lambda _: pessimistic("quadratic"), RIDGE),
    "Quadratic, prevalence": Method(lambda known: pessimistic("quadratic", known), RIDGE),
    LOGISTIC: Method(lambda _: logistic()),
    "Logistic, prevalence": Method(lambda known: pessimistic("logistic", known), LOGISTIC),
    "Intercept shift": Method(lambda known: Shifted(known, loss="logistic"), LOGISTIC),
    "`SelfTrainingClassifier`": Method(lambda _: SelfTrainingClassifier(logistic()), LOGISTIC),
    "`LabelSpreading`": Method(lambda _: LabelSpreading("knn"), LOGISTIC),
    "`SafeEnsemble`": Method(lambda _: SafeEnsemble(), RIDGE),
    "`SafeEnsemble`, logistic": Method(lambda _: SafeEnsemble(loss="logistic"), LOGISTIC),
}
SVMS = {
    "`SVC`": Method(lambda _: SVC(kernel="linear", C=0.5)),
    "`S4VM`": Method(lambda _: S4VM(random_state=0), "`SVC`"),
}
LDA = "`LinearDiscriminantAnalysis`"
LDAS = {
    "`PessimisticLDA`": Method(lambda _: PessimisticLDA(), LDA),
    LDA: Method(lambda _: LinearDiscriminantAnalysis("lsqr")),
}
AUTO = {
    RIDGE: METHODS[RIDGE],
    "Default fit": METHODS["Default fit"],
    "The same, `--alpha auto`": Method(lambda _: AutoAlpha("quadratic"), "Default fit"),
    LOGISTIC: METHODS[LOGISTIC],
    "Logistic, prevalence": METHODS["Logistic, prevalence"],
    "That with `--alpha auto`": Method(lambda known: AutoAlpha("logistic", known), "Logistic, prevalence"),
}


def splits(X, y, n_labeled, repeats, seed=0):
    """Those of `compare`: each with its given rows, the labeled ones first, and their labels; and the held-out ones."""
    protocol = Protocol(n_labeled, (), repeats, FOLDS, seed=seed)
    for split in protocol:
        training, held_out = protocol.rows(y, *split)
        given = training[: n_labeled + MOST_UNLABELED]
        scaler = StandardScaler().fit(X[given])
        yield split, scaler.transform(X[given]), y[given], scaler.transform(X[held_out]), y[held_out]


def records(name, methods, repeats):
    """One for each split and method."""
    X, labels = real(name)
    classes, y = np.unique(labels, return_inverse=True)
    shares = list(enumerate(np.bincount(y) / len(y)))
    known = [ClassShare.from_prevalence(*share) for share in shares[len(classes) == 2 :]]
    n_labeled = max(N_LABELED, 2 * (X.shape[1] + len(classes))) if LDA in methods else N_LABELED
    for split, rows, given, test, truth in splits(X, y, n_labeled, repeats):
        partly = np.where(np.arange(len(given)) < n_labeled, given, -1)
        for title, method in methods.items():
            seen = slice(None if method.against else n_labeled)
            try:
                model = method.make(known).fit(rows[seen], partly[seen])
            except InputError:
                if LDA not in methods:
                    raise
                break  # The labeled rows give no covariance, so the split is left out.
            record = {"data": name, "split": split, "method": title, "log_loss": np.nan, "proved": np.nan}
            record["error"] = np.mean(model.predict(test) != truth)
            # LabelSpreading gives NaN where no label reaches a row.
            if hasattr(model, "predict_proba") and np.isfinite(model.predict_proba(test)).all():
                record["log_loss"] = log_loss(truth, model.predict_proba(test), labels=range(len(classes)))
            if hasattr(model, "solution_"):
                record["proved"] = float(model.solution_.improved)
            yield record


def ensemble_on_fresh_splits(repeats):
    """SafeEnsemble against ridge, on other splits than those on which it was developed."""
    rows = [["Labels", "Splits", RIDGE, "`SafeEnsemble`", "Difference", "Lower / higher"]]
    for n_labeled in (10, N_LABELED):
        errors = []
        for name in TWO_CLASSES.split():
            X, labels = real(name, seed=FRESH_SEED)
            y = np.unique(labels, return_inverse=True)[1]
            for _, given, known, test, truth in splits(X, y, n_labeled, repeats, FRESH_SEED):
                ridge = RidgeClassifier().fit(given[:n_labeled], known[:n_labeled])
                ensemble = SafeEnsemble().fit(given, np.where(np.arange(len(known)) < n_labeled, known, -1))
                errors.append([np.mean(model.predict(test) != truth) for model in (ridge, ensemble)])
        results = pd.DataFrame(errors, columns=["ridge", "ensemble"])
        change = results["ensemble"] - results["ridge"]
        means = [f"{mean:.3f}" for mean in results.mean()]
        difference = f"{change.mean():+.3f} ± {change.sem():.3f}"
        rows.append([str(n_labeled), str(len(results)), *means, difference, lower_and_higher(change)])
    show(rows)


def lower_and_higher(change):
    if change.isna().all():
        return ""
    return f"{(change < -1e-3).sum()} / {(change > 1e-3).sum()}"


def show(rows):
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    print(head, "|---" * len(rows[0]) + "|", *body, "", sep="\n", flush=True)


def report(results, methods):
    by_method = {title: part.set_index(["data", "split"]) for title, part in results.groupby("method")}
    rows = [["Method", "Error", "Log-loss", "Against", "Error lower / higher", "Log-loss lower / higher", "Gains"]]
    notes = []
    for title, method in methods.items():
        own = by_method[title][["error", "log_loss", "proved"]]
        change = own - (by_method[method.against][own.columns] if method.against else np.nan)
        error, loss = (f"{mean:.3f}".replace("nan", "") for mean in own[["error", "log_loss"]].mean(skipna=False))
        proved = "" if own["proved"].isna().all() else f"{own['proved'].sum():.0f}"
        changes = [lower_and_higher(change["error"]), lower_and_higher(change["log_loss"]) if loss else ""]
        rows.append([title, error, loss, method.against or "", *changes, proved])
        if proved and loss and not methods[method.against].against:
            gained = change["log_loss"][own["proved"] == 1]
            notes.append(f"{title}: the log-loss fell on {(gained < 0).sum()} of the {proved} splits with a gain.")
    show(rows)
    print(*notes, "", sep="\n")
    errors = results.pivot_table("error", "method", "data").loc[list(methods)]
    show([["Error", *errors], *([title, *(f"{error:.3f}" for error in row)] for title, row in errors.iterrows())])


def compare(heading, names, repeats, methods):
    with collected_warnings():  # Twenty labels often contradict a true prevalence.
        results = pd.DataFrame([record for name in names.split() for record in records(name, methods, repeats)])
    print(f"\n{heading}: {len(results) // len(methods)} splits\n")
    report(results, methods)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=8, help="of 5 folds; half as many for more than two classes")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--auto", action="store_true", help="instead, measure --alpha auto on the sets of two classes")
    instead("--fresh", action="store_true", help="instead, measure SafeEnsemble on other splits of those sets")
    options = parser.parse_args()
    threadpool_limits(1)
    print(machine())
    if options.auto:
        compare("Two classes", TWO_CLASSES, options.repeats, AUTO)
    elif options.fresh:
        ensemble_on_fresh_splits(options.repeats)
    else:
        fewer = math.ceil(options.repeats / 2)
        compare("Two classes", TWO_CLASSES, options.repeats, METHODS)
        compare("SVMs", TWO_CLASSES, math.ceil(options.repeats / 4), SVMS)
        compare("More classes", MORE_CLASSES, fewer, METHODS)
        compare("LDA", f"{TWO_CLASSES} {MORE_CLASSES}", fewer, LDAS)
