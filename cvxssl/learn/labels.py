"""The reader of labels under scikit-learn's conventions: its checks of y, and ``classes_`` in y's dtype."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from cvxssl.errors import InputError, warn
from cvxssl.tables.codes import LabelCodes, as_column, plain, stated_levels
from cvxssl.tables.labels import MAX_CLASSES, LabelRule, Labels, named_marker


def read_labels(y: Any, unlabeled: Any = "auto", classes: Any = None, *, ordered: bool = False) -> Labels:
    """An estimator's reading of y. With ``ordered`` the classes are levels, which an ordered categorical states too."""
    if classes is not None and (isinstance(classes, str | set | frozenset) or not np.iterable(classes)):
        raise InputError(f"classes must be a list of labels, in order, not {classes!r}.")
    stated = None if classes is None else [plain(label) for label in classes]
    levels = stated_levels(y) if ordered else []
    return read_with(LabelRule(unlabeled=named_marker(unlabeled), classes=stated, levels=levels, is_ordinal=ordered), y)


def read_with(rule: LabelRule, y: Any) -> Labels:
    column = label_codes(y)
    if rule.classes is None:
        _refuse_measurements(column)
    labels = rule.read(column)
    classes = labels.classes.tolist()
    dtype = as_column(y).dtype
    if rule.classes is None and dtype.kind != "O":
        return replace(labels, classes=np.array(classes, dtype))
    # [0.5, 1] becomes floats, since scikit-learn's metrics refuse numbers in an array of objects.
    if {type(label) for label in classes} == {int, float} and np.array(classes).tolist() == classes:
        return replace(labels, classes=np.array(classes))
    return labels


def label_codes(y: Any) -> LabelCodes:
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    if as_column(y).shape[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel() or a single column."
        warn(message, DataConversionWarning)
    return LabelCodes.of(y)


def _refuse_measurements(labeled: LabelCodes) -> None:
    floats, count = [label for label in labeled.values if isinstance(label, float)], len(labeled.values)
    if not all(map(math.isfinite, floats)):
        raise InputError("y has an infinite label. Mark a row that has no label with NaN or None.")
    rarely_repeats = count > min(MAX_CLASSES, max(10, labeled.counts.sum() / 2))
    if rarely_repeats and not all(label.is_integer() for label in floats):
        raise InputError(f"y looks continuous: it has {count} different values. If they are classes, pass classes=.")
