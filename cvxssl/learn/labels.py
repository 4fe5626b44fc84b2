"""The reader of labels under scikit-learn's conventions: its checks of y, and ``classes_`` in y's dtype."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from sklearn.exceptions import DataConversionWarning

from cvxssl.errors import InputError, warn
from cvxssl.tables.codes import LabelCodes, as_column, plain, stated_levels
from cvxssl.tables.labels import LabelRule, Labels, named_marker

#: More different labels than this, not all of them whole numbers, are taken for measurements.
_MOST_FRACTIONAL_CLASSES = 32
#: So many different values may be classes, however few rows there are.
_FEW_VALUES = 10


def read_labels(
    y: object, unlabeled: object = "auto", classes: Iterable[object] | None = None, *, ordered: bool = False
) -> Labels:
    """An estimator's reading of y. With ``ordered`` the classes are levels, which an ordered categorical states too."""
    stated = None
    if classes is not None:
        if isinstance(classes, str | set | frozenset) or not np.iterable(classes):
            raise InputError(f"classes must be a list of labels, in order, not {classes!r}.")
        stated = [plain(label) for label in classes]
    levels = []
    if ordered:
        levels = stated_levels(y)
    rule = LabelRule(unlabeled=named_marker(unlabeled), classes=stated, levels=levels, is_ordinal=ordered)
    return read_with(rule, y)


def read_with(rule: LabelRule, y: object) -> Labels:
    column = label_codes(y)
    if rule.classes is None:
        _refuse_measurements(column)
    labels = rule.read(column)
    classes = labels.classes.tolist()
    dtype = as_column(y).dtype
    if rule.classes is None and dtype.kind != "O":
        return replace(labels, classes=np.array(classes, dtype))
    # [0.5, 1] becomes floats, since scikit-learn's metrics refuse numbers in an array of objects.
    is_mixed = {type(label) for label in classes} == {int, float}
    if is_mixed and np.array(classes).tolist() == classes:
        return replace(labels, classes=np.array(classes))
    return labels


def label_codes(y: object) -> LabelCodes:
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    if as_column(y).shape[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel() or a single column."
        warn(message, DataConversionWarning)
    return LabelCodes.of(y)


def _refuse_measurements(labeled: LabelCodes) -> None:
    floats = [label for label in labeled.values if isinstance(label, float)]
    if not all(map(math.isfinite, floats)):
        raise InputError("y has an infinite label. Mark a row that has no label with NaN or None.")
    count = len(labeled.values)
    half_of_the_rows = labeled.counts.sum() / 2
    rarely_repeats = count > _MOST_FRACTIONAL_CLASSES or count > max(_FEW_VALUES, half_of_the_rows)
    if rarely_repeats and not all(label.is_integer() for label in floats):
        raise InputError(f"y looks continuous: it has {count} different values. If they are classes, pass classes=.")
