"""Who takes part in a comparison: our methods by name, and anybody's scikit-learn estimators."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from cvxssl.errors import InputError, collected_warnings
from cvxssl.expressions.loss import get_loss
from cvxssl.learn.base import LinearClassifier, as_classifier
from cvxssl.learn.estimators import PessimisticClassifier
from cvxssl.methods import (
    S4VM,
    EuclideanProjection,
    ImplicitlyConstrained,
    InterceptShift,
    PessimisticLDA,
    SafeEnsemble,
    SelfLearning,
    TransductiveSVM,
)
from cvxssl.methods._intercept_shift import is_share
from cvxssl.model.losses import Loss
from cvxssl.referee.text import is_name
from cvxssl.utils.matrices import Matrix

SUPERVISED, ALL_LABELS = "supervised", "all_labels"
NAMED: dict[str, BaseEstimator] = {
    "pessimistic": PessimisticClassifier(method="newton"),  # the same fit, sooner
    "self_learning": SelfLearning(),
    "soft_self_learning": SelfLearning(soft=True),
    "icls": ImplicitlyConstrained(),
    "euclidean_projection": EuclideanProjection(),
    "tsvm": TransductiveSVM(),
    "intercept_shift": InterceptShift(),
    "safe_ensemble": SafeEnsemble(),
    "s4vm": S4VM(),
    "pessimistic_lda": PessimisticLDA(),
}
#: What tables and pictures call them.
TITLES = {
    SUPERVISED: "Supervised",
    "pessimistic": "Pessimistic",
    "self_learning": "Self-learning",
    "soft_self_learning": "Soft self-learning",
    "icls": "ICLS",
    "euclidean_projection": "Euclidean projection",
    "tsvm": "Transductive SVM",
    "intercept_shift": "Intercept shift",
    "safe_ensemble": "Safe ensemble",
    "s4vm": "S4VM",
    "pessimistic_lda": "Pessimistic LDA",
    ALL_LABELS: "All labels",
}
#: These are fitted with the comparison's loss. The others are defined for their own alone.
_ANY_LOSS = ("pessimistic", "self_learning", "intercept_shift", "safe_ensemble")
#: These are slower, or do not fit all data, so they take part only when they are named.
_ON_REQUEST = ("safe_ensemble", "s4vm", "pessimistic_lda")


@dataclass(frozen=True)
class Entry:
    """An unfitted estimator. It gets the labels 0, 1, ... and, unless ``labeled_only``, −1 for an unlabeled row."""

    name: str
    title: str
    estimator: BaseEstimator
    is_ours: bool
    labeled_only: bool = False

    @property
    def loss(self) -> Loss | None:
        """The loss that it is fitted with, where that is known."""
        try:
            is_known = isinstance(self.estimator, LinearClassifier) and hasattr(self.estimator, "loss")
            return get_loss(self.estimator.loss) if is_known else None
        except InputError:  # The splits will show the failure.
            return None

    @property
    def fitted_loss(self) -> str:
        """Its name, or nothing."""
        return self.loss.name if self.loss else "likelihood" * isinstance(self.estimator, PessimisticLDA)

    @property
    def is_told(self) -> bool:
        """Whether it gets the comparison's knowledge."""
        return self.is_ours and bool(getattr(self.estimator, "knowledge", ()))

    def fitted(self, X: Matrix, y: np.ndarray, random_state: int) -> BaseEstimator:
        estimator = clone(self.estimator)
        settings = estimator.get_params()
        unseeded = [key for key in settings if key.split("__")[-1] == "random_state" and settings[key] is None]
        estimator.set_params(**dict.fromkeys(unseeded, random_state))
        rows = np.flatnonzero(y >= 0) if self.labeled_only else np.arange(len(y))
        estimator.fit(X[rows], y[rows])  # copies, which it may overwrite
        return estimator

    def probed(self, X: Matrix, y: np.ndarray) -> "Entry":
        """This entry, for the labeled rows only if a trial fit takes −1 for a class, as a supervised estimator does."""
        if self.is_ours:
            return self
        try:
            with collected_warnings():  # The splits will give them.
                estimator = self.fitted(X, y, 0)
                classes = estimator.classes_ if hasattr(estimator, "classes_") else estimator.predict(X.copy())
                return replace(self, labeled_only=-1 in list(classes))
        except Exception:  # The splits will show the failure.
            return self


def entries_of(methods: Any, loss: Loss, alpha: float, knowledge: tuple[Any, ...]) -> list[Entry]:
    """From names, estimators and (name, estimator) pairs, or a mapping; None is our usual methods for this loss."""
    if methods is None:
        usable = [name for name in NAMED if name not in _ON_REQUEST and not _lacks_knowledge(name, knowledge)]
        methods = [name for name in usable if get_loss(_named(name, loss, alpha, knowledge).loss) == loss]
    elif isinstance(methods, Mapping):
        methods = methods.items()
    elif isinstance(methods, str) or hasattr(methods, "fit") or not np.iterable(methods):
        methods = [methods]
    entries: dict[str, Entry] = {}
    for item in methods:
        name, method = item if isinstance(item, tuple) and len(item) == 2 else (None, item)
        estimator = _named(method, loss, alpha, knowledge) if isinstance(method, str) else as_classifier(method)
        title = TITLES[method] if name is None and isinstance(method, str) else None
        if name is None:
            name = method if isinstance(method, str) else type(method).__name__
        require_line(name, "A method's name")
        if name in (SUPERVISED, ALL_LABELS, *entries):
            raise InputError(f"The name {name!r} is taken. Give each method its own, as in {{'name': estimator}}.")
        entries[name] = Entry(name, title or name, estimator, is_ours=isinstance(method, str))
    return list(entries.values())


def require_line(name: Any, what: str) -> None:
    if not is_name(name):
        raise InputError(f"{what} must be one line of text, not {name!r}.")


def _lacks_knowledge(name: str, knowledge: tuple[Any, ...]) -> bool:
    return name == "intercept_shift" and not any(map(is_share, knowledge))


def _named(name: str, loss: Loss, alpha: float, knowledge: tuple[Any, ...]) -> BaseEstimator:
    if name not in NAMED:
        raise InputError(
            f"Unknown method {name!r}. Choose from {', '.join(NAMED)}; {SUPERVISED} and {ALL_LABELS} always take part."
        )
    if _lacks_knowledge(name, knowledge):
        raise InputError(
            f"{name} needs a class's share. State it with --prevalence LABEL=P or --share, or in Python with "
            "knowledge=ClassShare.from_prevalence(label, p)."
        )
    estimator = clone(NAMED[name])
    if hasattr(estimator, "alpha"):
        estimator.set_params(alpha=alpha)
    if hasattr(estimator, "knowledge"):
        shares_only = isinstance(estimator, InterceptShift)
        estimator.set_params(knowledge=tuple(filter(is_share, knowledge)) if shares_only else knowledge)
    return estimator.set_params(loss=loss) if name in _ANY_LOSS else estimator
