"""The data of a comparison: one set or several by name, each reduced to its rows that have a label."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from cvxssl.errors import InputError, collected_warnings, warn
from cvxssl.learn.labels import read_with
from cvxssl.learn.preparation import Features
from cvxssl.model.knowledge import Knowledge, as_statements
from cvxssl.referee.compare.entries import as_line
from cvxssl.tables.inputs import as_matrix
from cvxssl.tables.labels import LabelRule, Labels, named_marker
from cvxssl.tables.messages import MARKER_ONLY, listed


class GivenSet(NamedTuple):
    """As the user passed it."""

    X: object
    y: object
    knowledge: tuple[Knowledge, ...]


class LabeledSet(NamedTuple):
    """``y`` has each row's position among the ``classes``."""

    features: Features
    y: np.ndarray
    classes: list[object]

    @property
    def description(self) -> str:
        n_rows, n_features = self.features.X.shape
        counts = np.bincount(self.y)
        classes = ", ".join(f"{label!r} ({count:,})" for label, count in zip(self.classes, counts, strict=True))
        return f"{n_rows:,} rows, {n_features:,} features, {len(counts)} classes: {classes}"


def given_sets(X: object, y: object, knowledge: object) -> dict[str, GivenSet]:
    """By name. One that comes as X and y has the empty name."""
    if not isinstance(X, Mapping):
        return {"": GivenSet(X, y, as_statements(knowledge))}
    are_pairs = all(isinstance(each, tuple | list) and len(each) == 2 for each in X.values())
    if y is not None or not X or not are_pairs:
        raise InputError("Several data sets go in as compare({'name': (X, y), ...}, methods=...), with no y beside.")
    names = [as_line(name, "A data set's name") for name in X]
    if not isinstance(knowledge, Mapping):
        knowledge = dict.fromkeys(names, as_statements(knowledge))
    unknown = [name for name in knowledge if name not in names]
    if unknown:
        raise InputError(f"knowledge names {unknown[0]!r}, which is not among the data sets {listed(names)}.")
    return {name: GivenSet(rows, labels, as_statements(knowledge.get(name))) for name, (rows, labels) in X.items()}


def labeled_set(given: GivenSet, unlabeled: object) -> LabeledSet:
    """The command passes ``Features`` and ``Labels``, which it has read already."""
    features = given.X
    if not isinstance(features, Features):
        features = Features(as_matrix(features, "X", copy=False))
    rule = LabelRule(MARKER_ONLY, named_marker(unlabeled), may_guess=False)
    labels = given.y
    if not isinstance(labels, Labels):
        labels = read_with(rule, labels)

    n_rows, n_features = features.X.shape
    if n_rows != len(labels.codes) or not n_features:
        raise InputError(
            f"X has the shape {features.X.shape}, but needs {len(labels.codes)} rows, as y has, and a feature."
        )
    known = np.flatnonzero(~labels.unlabeled)
    y = labels.codes[known]
    classes = labels.classes.tolist()
    for label, count in zip(classes, np.bincount(y, minlength=len(classes)), strict=True):
        if count < 2:
            raise InputError(f"The class {label!r} has one row or none, too few to hold out and learn. Leave it out.")
    if len(known) < n_rows:
        warn(f"{n_rows - len(known):,} row(s) have no label and are left out: a comparison needs the true labels.")
    return LabeledSet(features.rows(known), y, classes)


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
