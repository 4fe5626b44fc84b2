"""From a data file and the settings of a command to a :class:`cvxssl.Problem`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cvxssl.api.base import formulation_of
from cvxssl.api.problem import Problem, annotate
from cvxssl.api.problem_data import require_even_levels, surrogate_for
from cvxssl.errors import InputError
from cvxssl.expressions.loss import loss_for
from cvxssl.learn.checks import elastic_net
from cvxssl.learn.counts import class_table
from cvxssl.model.knowledge import ClassShare
from cvxssl.model.losses import LOSSES
from cvxssl.model.surrogates import SURROGATES
from cvxssl.tables.encoding import Column
from cvxssl.tables.files.dataset import DataOptions, Dataset, read_dataset
from cvxssl.tables.files.labels import Label, find_class
from cvxssl.tables.messages import listed
from cvxssl.tables.scaling import standardize


@dataclass(frozen=True)
class Settings(DataOptions):
    """How to read the data and what to fit. Each field is the command-line argument of the same name."""

    data: str = "-"
    no_standardize: bool = False
    loss: str | None = None
    surrogate: str | None = None
    alpha: float = 1.0
    l1_ratio: float = 0.0
    share: Sequence[tuple[str, float, float]] = ()
    prevalence: Sequence[tuple[str, float]] = ()
    certificate: str | None = None

    def read(
        self, is_ordinal: bool, features: Sequence[str] | None = None, encoding: Sequence[Column] | None = None
    ) -> Dataset:
        return read_dataset(self.data, replace(self, is_ordinal=is_ordinal), features, encoding)


@dataclass(frozen=True)
class Task:
    """A problem, and its rows as features in the files' order.

    ``objective`` has the "loss", "surrogate", "alpha" and "l1_ratio" that were taken, as ``--json`` prints them.
    """

    problem: Problem
    data: Dataset
    objective: dict[str, Any]


def read_task(settings: Settings, encoding: Sequence[Column] | None = None) -> Task:
    """Wrong names are refused before the file is read. A model's ``encoding`` holds for the columns that it names."""
    _require_known("loss", settings.loss, LOSSES)
    _require_known("surrogate", settings.surrogate, SURROGATES)
    surrogate = SURROGATES[settings.surrogate or "binary"]
    loss_for(surrogate, settings.loss)  # Some surrogates take no loss.
    return build_task(settings.read(surrogate.is_ordinal, encoding=encoding), settings)


def _require_known(kind: str, name: str | None, names: Collection[str]) -> None:
    if name is not None and name not in names:
        raise InputError(f"Unknown {kind} {name!r}. Choose from {', '.join(names)}.")


def build_task(data: Dataset, settings: Settings) -> Task:
    """The problem on these rows, which need not come from a file. It takes ``data.X`` over, and changes it."""
    classes = data.labels.classes.tolist()
    surrogate = surrogate_for(settings.surrogate, len(classes))
    loss = loss_for(surrogate, settings.loss)
    if settings.classes is None:
        require_even_levels(surrogate, data.labels.classes, "--classes")
    knowledge = [*knowledge_of(settings, classes), *(class_table(counts, data.labels) for counts in data.counts)]
    if not settings.no_standardize:
        data = standardized(data)
    penalty = elastic_net(settings.alpha, settings.l1_ratio)
    problem = problem_on(data, loss=settings.loss, penalty=penalty, surrogate=surrogate.name, knowledge=knowledge)
    if settings.certificate is not None:
        formulation_of(problem).certificate_problem.require_small()
    objective = {
        "loss": None if loss is None else loss.name,
        "surrogate": surrogate.name,
        "alpha": settings.alpha,
        "l1_ratio": settings.l1_ratio,
    }
    return Task(problem, data, objective)


def knowledge_of(settings: Settings, classes: list[Label]) -> list[ClassShare]:
    """What ``--share`` and ``--prevalence`` state."""
    statements = []
    for text, low, high in settings.share:
        statements.append(ClassShare(_class(text, classes, "--share"), low, high))
    for text, rate in settings.prevalence:
        statements.append(ClassShare.from_prevalence(_class(text, classes, "--prevalence"), rate))
    return statements


def standardized(data: Dataset) -> Dataset:
    X, columns = standardize(data.X, data.columns)
    return Dataset(X, data.labels, columns)


def problem_on(data: Dataset, **arguments: Any) -> Problem:
    """The problem on these rows, with further arguments of ``Problem``."""
    labels = data.labels
    labeled = data.X[~labels.unlabeled]
    unlabeled = data.X[labels.unlabeled]
    problem = Problem(labeled, labels.given, unlabeled, classes=labels.classes, **arguments)
    annotate(problem, data.columns, guessed_marker=labels.guessed_marker)
    return problem


def _class(text: str, classes: list[Label], flag: str) -> Label:
    label = find_class(text, classes)
    if label is None:
        raise InputError(f"{flag} names {text!r}, which is not among the classes {listed(classes)}.")
    return label
