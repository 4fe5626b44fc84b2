"""Who takes part in a comparison: our methods by name, and anybody's scikit-learn estimators."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import BaseEstimator, clone

from cvxssl.errors import InputError, collected_warnings
from cvxssl.expressions.loss import get_loss
from cvxssl.learn.base import LinearClassifier, as_classifier, takes_marker_for_class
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
from cvxssl.model.knowledge import Knowledge
from cvxssl.model.losses import Loss
from cvxssl.referee.text import is_name
from cvxssl.utils.matrices import Matrix

SUPERVISED = "supervised"
ALL_LABELS = "all_labels"


@dataclass(frozen=True)
class _NamedMethod:
    """One of ours.

    Attributes
    ----------
    title : what tables and pictures call it
    takes_any_loss : whether it is fitted with the comparison's loss. The others are defined for their own alone.
    is_on_request : whether it takes part only when it is named, since it is slower or does not fit all data
    """

    title: str
    estimator: BaseEstimator
    takes_any_loss: bool = False
    is_on_request: bool = False


_METHODS = {
    # Newton's method gives the same fit, sooner.
    "pessimistic": _NamedMethod("Pessimistic", PessimisticClassifier(method="newton"), takes_any_loss=True),
    "self_learning": _NamedMethod("Self-learning", SelfLearning(), takes_any_loss=True),
    "soft_self_learning": _NamedMethod("Soft self-learning", SelfLearning(soft=True)),
    "icls": _NamedMethod("ICLS", ImplicitlyConstrained()),
    "euclidean_projection": _NamedMethod("Euclidean projection", EuclideanProjection()),
    "tsvm": _NamedMethod("Transductive SVM", TransductiveSVM()),
    "intercept_shift": _NamedMethod("Intercept shift", InterceptShift(), takes_any_loss=True),
    "safe_ensemble": _NamedMethod("Safe ensemble", SafeEnsemble(), takes_any_loss=True, is_on_request=True),
    "s4vm": _NamedMethod("S4VM", S4VM(), is_on_request=True),
    "pessimistic_lda": _NamedMethod("Pessimistic LDA", PessimisticLDA(), is_on_request=True),
}
TITLES = {SUPERVISED: "Supervised", ALL_LABELS: "All labels"} | {name: _METHODS[name].title for name in _METHODS}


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
        if not (isinstance(self.estimator, LinearClassifier) and hasattr(self.estimator, "loss")):
            return None
        try:
            return get_loss(self.estimator.loss)
        except InputError:  # The splits will show the failure.
            return None

    @property
    def fitted_loss(self) -> str:
        """The name of that loss, or nothing."""
        if self.loss is not None:
            return self.loss.name
        if isinstance(self.estimator, PessimisticLDA):
            return "likelihood"
        return ""

    @property
    def uses_knowledge(self) -> bool:
        """Whether it gets the comparison's knowledge."""
        return self.is_ours and bool(getattr(self.estimator, "knowledge", ()))

    def fitted(self, X: Matrix, y: np.ndarray, random_state: int) -> BaseEstimator:
        estimator = clone(self.estimator)
        for key, value in estimator.get_params().items():
            if key.split("__")[-1] == "random_state" and value is None:
                estimator.set_params(**{key: random_state})
        rows = np.arange(len(y))
        if self.labeled_only:
            rows = rows[y >= 0]
        estimator.fit(X[rows], y[rows])  # copies, which it may overwrite
        return estimator

    def after_trial_fit(self, X: Matrix, y: np.ndarray) -> "Entry":
        """This entry, for the labeled rows only if it is a supervised estimator."""
        if self.is_ours:
            return self
        try:
            with collected_warnings():  # The splits will give them.
                return replace(self, labeled_only=takes_marker_for_class(self.fitted(X, y, 0), X))
        except Exception:  # The splits will show the failure.
            return self


def entries_of(methods: object, loss: Loss, alpha: float, knowledge: tuple[Knowledge, ...]) -> list[Entry]:
    """From names, estimators and (name, estimator) pairs, or a mapping; None is our usual methods for this loss."""
    if methods is None:
        methods = [name for name in _METHODS if _is_usual(name, loss, knowledge)]
    entries: dict[str, Entry] = {}
    for item in _items(methods):
        entry = _entry(item, loss, alpha, knowledge)
        if entry.name in (SUPERVISED, ALL_LABELS, *entries):
            raise InputError(
                f"The name {entry.name!r} is taken. Give each method its own, as in {{'name': estimator}}."
            )
        entries[entry.name] = entry
    return list(entries.values())


def as_line(name: object, what: str) -> str:
    if not is_name(name):
        raise InputError(f"{what} must be one line of text, not {name!r}.")
    return name


def _is_usual(name: str, loss: Loss, knowledge: tuple[Knowledge, ...]) -> bool:
    method = _METHODS[name]
    if method.is_on_request or _lacks_knowledge(name, knowledge):
        return False
    return method.takes_any_loss or get_loss(method.estimator.loss) == loss


def _lacks_knowledge(name: str, knowledge: tuple[Knowledge, ...]) -> bool:
    return name == "intercept_shift" and not any(map(is_share, knowledge))


def _items(methods: object) -> Iterable[object]:
    if isinstance(methods, Mapping):
        return methods.items()
    # An ensemble or a pipeline can be iterated, but is one method.
    if isinstance(methods, str) or hasattr(methods, "fit") or not isinstance(methods, Iterable):
        return [methods]
    return methods


def _entry(item: object, loss: Loss, alpha: float, knowledge: tuple[Knowledge, ...]) -> Entry:
    name = None
    method = item
    if isinstance(item, tuple) and len(item) == 2:
        name, method = item
    if isinstance(method, str):
        entry = Entry(method, TITLES.get(method, method), _named(method, loss, alpha, knowledge), is_ours=True)
    else:
        class_name = type(method).__name__
        entry = Entry(class_name, class_name, as_classifier(method), is_ours=False)
    if name is None:
        return entry
    name = as_line(name, "A method's name")
    return replace(entry, name=name, title=name)


def _named(name: str, loss: Loss, alpha: float, knowledge: tuple[Knowledge, ...]) -> BaseEstimator:
    if name not in _METHODS:
        raise InputError(
            f"Unknown method {name!r}. Choose from {', '.join(_METHODS)}; "
            f"{SUPERVISED} and {ALL_LABELS} always take part."
        )
    if _lacks_knowledge(name, knowledge):
        raise InputError(
            f"{name} needs a class's share. State it with --prevalence LABEL=P or --share, or in Python with "
            "knowledge=ClassShare.from_prevalence(label, p)."
        )
    method = _METHODS[name]
    estimator = clone(method.estimator)
    if method.takes_any_loss:
        estimator.set_params(loss=loss)
    if hasattr(estimator, "alpha"):
        estimator.set_params(alpha=alpha)
    if isinstance(estimator, InterceptShift):
        knowledge = tuple(filter(is_share, knowledge))
    if hasattr(estimator, "knowledge"):
        estimator.set_params(knowledge=knowledge)
    return estimator
