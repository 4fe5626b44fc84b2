"""The one rule for labels: which rows have none, and what the classes are. docs/files.md has it as a table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum
from numbers import Real
from typing import Any

import numpy as np

from cvxssl.errors import InputError, warn
from cvxssl.tables.codes import LabelCodes, is_missing, label_array, plain
from cvxssl.tables.messages import MessageStyle, listed, shown
from cvxssl.tables.spelling import MISSING_CELLS, normal_form

MAX_CLASSES = 256
_ALWAYS_UNLABELED = ("", "?", "unlabeled", "unlabelled")
_OFTEN_UNLABELED = (-1, *MISSING_CELLS)
_SELDOM_A_CLASS = ("none", "unknown", "missing", ".")
#: −1 as an unsigned byte holds it, and the code of surveys.
_FAR_CODES = (255, 999)


class _Default(Enum):
    AUTO = "auto"


#: Stands for a marker that the user did not name. None says that there is no marker.
AUTO = _Default.AUTO


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i has the label ``classes[codes[i]]``, or none where ``codes[i]`` is −1.

    ``marker`` stands for no label, here and in any y that is scored later. It stays AUTO if no row was unlabeled.
    ``guessed_marker`` is the same, if nobody named it and some row has it.
    """

    classes: np.ndarray
    codes: np.ndarray
    marker: object = None
    guessed_marker: object = None

    @property
    def unlabeled(self) -> np.ndarray:
        return self.codes < 0

    @property
    def given(self) -> np.ndarray:
        """The labels of the labeled rows."""
        return self.classes[self.codes[self.codes >= 0]]


@dataclass(frozen=True, eq=False)
class LabelRule:
    """What the user and the file say about the labels.

    Attributes
    ----------
    classes : all classes, in order
    declared : labels that are classes wherever they occur
    levels : the order of an ordered categorical
    sorts_as_text : whether numbers may stand among words, and then sort as their text does
    may_guess : False where a likely marker is an error
    has_unlabeled_rows : whether there are any beside these rows
    """

    style: MessageStyle = field(default_factory=MessageStyle)
    unlabeled: object = AUTO
    classes: Sequence[object] | None = None
    declared: Sequence[object] = ()
    levels: Sequence[object] = ()
    is_ordinal: bool = False
    sorts_as_text: bool = False
    may_guess: bool = True
    has_unlabeled_rows: bool = False

    def read(self, column: LabelCodes) -> Labels:
        marker = self.marker(column)
        labeled = self.labeled(column)
        if not labeled.values:
            raise self.style.error("no row has a label.", None)
        classes = self._classes(labeled.values, marker)
        is_used = any(_matches(label, marker) for label in column.values)
        if not is_used and marker not in (AUTO, None):
            warn(f"No row has the label {marker!r} that was named as the marker. The labels are {listed(classes)}.")
        guessed_marker = marker if is_used and self.unlabeled is AUTO else None
        return Labels(label_array(classes), labeled.among(classes), marker, guessed_marker)

    def labeled(self, column: LabelCodes) -> LabelCodes:
        """The column with its unlabeled rows emptied, whatever its classes are."""
        return without_markers(column, _named(self.marker(column)), self._known)

    def marker(self, column: LabelCodes) -> object:
        """The named marker or the guessed one, as :class:`Labels` has it. A doubtful label is an error."""
        named = _named(self.unlabeled)
        labeled = without_markers(column, named, self._known)
        undecided = [label for label in labeled.values if label not in self._known]
        self._refuse_lookalikes(undecided)
        if self.unlabeled is None:
            return None
        has_unlabeled = self.has_unlabeled_rows or bool((labeled.codes < 0).any())
        forms = {normal_form(label) for label in [*labeled.values, *(self.classes or ())]}
        markers = [label for label in undecided if _is_likely_marker(normal_form(label), forms, has_unlabeled)]
        may_guess = self.may_guess and self.unlabeled is AUTO and not self.is_ordinal
        if len(markers) == 1 and may_guess and not has_unlabeled:
            return markers[0]
        if not has_unlabeled:
            markers += [label for label in undecided if _is_seldom_a_class(normal_form(label), forms)]
        if markers:
            raise self.doubt(markers[0])
        return named if has_unlabeled else self.unlabeled

    def doubt(self, label: object) -> InputError:
        remedy = f"If it means no label, {self.style.mark.format(repr(label))}; if not, {self.style.keep}."
        return self.style.error(f"the label {shown(label)} may be a class or mean no label. {remedy}", label)

    @property
    def _known(self) -> list[object]:
        return [*(self.classes or ()), *self.declared]

    def _refuse_lookalikes(self, undecided: list[object]) -> None:
        seen = {normal_form(label): label for label in self._known}
        for label in undecided:
            form = normal_form(label)
            if form in seen:
                remedy = f"If they are one class, spell them alike; if not, list all classes in {self.style.classes}."
                raise self.style.error(f"the labels {listed([label, seen[form]])} look alike. {remedy}", label)
            seen[form] = label

    def _classes(self, labels: list[Any], marker: object) -> list[object]:
        """The stated classes, else the levels, else the sorted labels."""
        style = self.style
        if self.classes is not None:
            self._check_stated(list(self.classes), labels, marker)
            return list(self.classes)
        if self.levels:
            labels = without_markers(LabelCodes.of(label_array(self.levels)), _named(marker), labels).values
        if len(labels) > MAX_CLASSES:
            raise style.error(f"there are {len(labels)} different labels, and the limit is {MAX_CLASSES}.", None)
        if len(labels) < 2:
            remedy = f"Label a row of another, or list all classes in {style.classes}."
            raise style.error(f"there is only one class, {listed(labels)}. {remedy}", None)
        if self.levels:
            return labels
        has_words = any(isinstance(label, str | bytes) for label in labels)
        if self.is_ordinal and has_words:
            remedy = f"List them from lowest to highest in {style.classes}."
            raise style.error(f"the levels {listed(labels)} are words, so their order must be stated. {remedy}", None)
        if self.sorts_as_text and has_words:
            return sorted(labels, key=str)
        try:
            return sorted(labels)
        except TypeError as error:
            remedy = f"If one means no label, {style.mark.format('...')}; if not, list them in {style.classes}."
            raise style.error(f"the labels {listed(labels)} cannot be sorted. {remedy}", None) from error

    def _check_stated(self, classes: list[object], labels: list[object], marker: object) -> None:
        style = self.style
        if len(set(LabelCodes.of(label_array(classes)).values)) < max(len(classes), 2):
            raise InputError(f"{style.classes} needs two or more distinct labels, none missing, not {classes}.")
        if any(_matches(label, marker) for label in classes):
            raise InputError(f"{style.classes} names {marker!r}, which marks an unlabeled row.")
        for label in labels:
            if label not in classes:
                remedy = f"Add it to {style.classes} or, if it means no label, {style.mark.format(repr(label))}."
                raise style.error(f"the label {shown(label)} is not among {listed(classes)}. {remedy}", label)


def without_markers(column: LabelCodes, marker: object, classes: Collection[object]) -> LabelCodes:
    """Empties the rows that a reading with this marker and these classes takes for unlabeled."""
    forms: tuple[object, ...] = _ALWAYS_UNLABELED
    if marker is AUTO:
        forms += _OFTEN_UNLABELED
    column = column.keeping([not _matches(label, marker) for label in column.values])
    return column.keeping([label in classes or normal_form(label) not in forms for label in column.values])


def named_marker(unlabeled: object) -> object:
    """The argument ``unlabeled=`` as :class:`LabelRule` takes it."""
    if isinstance(unlabeled, str) and unlabeled == "auto":
        return AUTO
    if callable(unlabeled) or (np.iterable(unlabeled) and not isinstance(unlabeled, str | bytes)):
        raise InputError(f"unlabeled must be one marker, such as -1 or '?', not {unlabeled!r}.")
    return None if is_missing(unlabeled) else plain(unlabeled)


def _named(marker: object) -> object:
    return None if marker is AUTO else marker


def _matches(label: object, marker: object) -> bool:
    """NumPy and pandas turn ["a", −1] into strings, so a number matches its text."""
    if isinstance(label, str) and isinstance(marker, Real):
        return label in (str(marker), str(float(marker)))
    return bool(label == marker)


def _is_likely_marker(form: object, forms: set[object], has_unlabeled: bool) -> bool:
    """−1, or a word such as NA, unless the other labels show it to be a class. All are in their normal form."""
    if form != -1:
        return form in _OFTEN_UNLABELED and not (has_unlabeled and len(forms) == 2)
    others = [other for other in forms if other not in _OFTEN_UNLABELED]
    is_among_numbers = all(isinstance(other, Real) for other in others)
    return not (is_among_numbers and (has_unlabeled or len(others) == 1))


def _is_seldom_a_class(form: Any, forms: set[object]) -> bool:
    if form not in _FAR_CODES:
        return form in _SELDOM_A_CLASS
    others = [other for other in forms if isinstance(other, Real) and other != form]
    return len(forms) > 2 and all(abs(other) < form / 4 for other in others)
