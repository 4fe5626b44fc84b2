"""The one reader of labels: which rows have none, and what the classes are.

A missing entry is always unlabeled, and the caller may name a marker. Otherwise −1 is the marker if no entry is
missing and two other classes remain. Where the labels could be meant otherwise, a warning names the remedy.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.tables.entries import Entries, is_missing, label_array, plain
from cvxssl.tables.lookalikes import OFTEN_MISSING, marker_numbers, marker_words, spellings_of_one
from cvxssl.tables.terms import Terms, listed

MAX_CLASSES = 32
#: Stands for a marker that the user did not name. None says that there is no marker.
AUTO = object()


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i has the label ``classes[codes[i]]``, or none where ``codes[i]`` is −1.

    ``marker`` is what stands for no label beside the missing values, here and in any y that is scored later.
    ``guessed_marker`` is the same, if nobody named it and some row has it.
    """

    classes: np.ndarray
    codes: np.ndarray
    marker: Any = None
    guessed_marker: Any = None

    @property
    def unlabeled(self) -> np.ndarray:
        return self.codes < 0

    @property
    def given(self) -> np.ndarray:
        """The labels of the labeled rows."""
        return self.classes[self.codes[self.codes >= 0]]


@dataclass(frozen=True, eq=False)
class Reader:
    """What the user said about the labels, and what the caller knows of them."""

    terms: Terms
    unlabeled: Any = AUTO
    classes: list[Any] | None = None
    #: The classes are levels: words have no order of their own, and −1 may be one.
    ordered: bool = False
    #: Whether a marker may be guessed.
    guesses: bool = True
    #: Whether it is odd if every row has a label.
    expects_unlabeled: bool = True
    has_unlabeled_file: bool = False
    is_svmlight: bool = False

    def read(self, entries: Entries) -> Labels:
        """The classes are the stated ones, else the sorted labels."""
        marker = self.marker(entries)
        labeled = entries.without(marker)
        if not labeled.values:
            other = ", or name another column with --label" * self.terms.is_file
            raise self.terms.error(f"no row has a label. Label some{other}.")
        is_used = len(labeled.values) < len(entries.values)
        if self.classes is None:
            classes = self._sorted(labeled.values)
        else:  # An estimator keeps its marker for later rows, so there even an unused one must not be a class.
            classes = self._stated(self.classes, labeled, marker if is_used or not self.terms.is_file else None)
        self.warn_of_doubts(entries, marker)
        is_guessed = self.unlabeled is AUTO and is_used
        return Labels(label_array(classes), labeled.among(classes), marker, marker if is_guessed else None)

    def marker(self, entries: Entries) -> Any:
        """What stands for no label, beside the missing values; None if nothing does."""
        if self.unlabeled is not AUTO:
            return self.unlabeled
        if self.terms.is_file and set(entries.values) == {-1, 0, 1} and not {-1, 0, 1} <= set(self.classes or ()):
            if self.is_svmlight and not self.ordered:  # SVMlight's own convention
                return 0
            if not self._has_gaps(entries):
                three = "--classes -1,0,1" if self.terms.classes else "--unlabeled '?'"
                raise self.terms.error(
                    "the labels are -1, 0 and 1, and either -1 or 0 may mean unlabeled. "
                    f"Pass --unlabeled -1 or --unlabeled 0 or, for three classes, {three}."
                )
        others = [label for label in self.classes or entries.values if not entries.matches(label, -1)]
        is_class = len(others) < (len(self.classes) if self.classes else 2)
        return -1 if self.guesses and not (self.ordered or is_class or self._has_gaps(entries)) else None

    def warn_of_doubts(self, entries: Entries, marker: Any) -> None:
        terms, labeled = self.terms, entries.without(marker)
        is_used = len(labeled.values) < len(entries.values)
        is_unmatched = self.unlabeled not in (AUTO, None) and not is_used
        if self.unlabeled is AUTO and is_used:
            self._warn_of_guess(marker, labeled.values)
        suspects = {} if self.classes else self._suspects(labeled, is_unmatched)
        # A marker that matches nothing and a class that looks like one are a single mistake, as with 255 for −1.
        unmatched = f"no row has the label {marker!r} that was named as the marker" * is_unmatched
        if unmatched and not suspects:
            argument = "--unlabeled" if terms.is_file else "unlabeled="
            terms.warn(f"{unmatched}. The labels are {listed(labeled.values)}. Correct {argument}, or leave it out.")
        for label, doubt in suspects.items():
            lead, unmatched = unmatched and f"{unmatched}, and ", ""
            terms.warn(f"{lead}{doubt}. If it means no label, {terms.marking(label)}; if not, {terms.keep}.", label)
        if not self.classes and len(labeled.values) <= MAX_CLASSES:
            for rare, common in spellings_of_one(labeled.keeping([label not in suspects for label in labeled.values])):
                remedy = f"list both in {terms.classes}" if terms.classes else "rename one"
                doubt = f"{listed([rare])} and {listed([common])} are read as two classes"
                terms.warn(f"{doubt}. If they are one, spell them alike; if not, {remedy}.", rare)

    def _has_gaps(self, entries: Entries) -> bool:
        return self.has_unlabeled_file or bool((entries.codes < 0).any())

    def _warn_of_guess(self, marker: Any, others: list[Any]) -> None:
        """In Python −1 is scikit-learn's convention, and in doubt only beside other negative labels."""
        if marker == 0:
            remedy = "If -1 marks them, as in scikit-learn, pass --unlabeled -1; if 0 does, --unlabeled 0"
            self.terms.warn(f"rows with 0 are read as unlabeled, as in SVMlight. {remedy}.")
        elif self.terms.is_file or any(isinstance(label, int | float) and label < 0 for label in others):
            remedy = self.terms.marking("?" if self.terms.is_file else None)
            self.terms.warn(f"rows with -1 are read as unlabeled. If -1 is a class, {remedy}.")

    def _suspects(self, labeled: Entries, is_unmatched: bool) -> dict[Any, str]:
        """The classes that may be meant as a marker, each with how it is read."""
        labels, has_gaps = labeled.values, self._has_gaps(labeled)
        # --unlabeled '?' is no denial of other markers, as unlabeled=None is.
        suspects = marker_words(labels) if self.unlabeled is not None or self.terms.is_file else []
        if self.unlabeled is AUTO or is_unmatched:
            suspects += [code for code in marker_numbers(labels) if not (self.ordered and has_gaps and code == -1)]
        kind = "a level" if self.ordered else "a class"
        doubts = {label: f"{listed([label])} is read as {kind}" for label in suspects}
        if self.unlabeled is AUTO and self.expects_unlabeled and len(labels) == 2 and not has_gaps:
            doubt = "-1 is read as one of the two classes, so no row is unlabeled"
            doubts |= {label: doubt for label in labels if labeled.matches(label, -1)}
        return doubts

    def _stated(self, classes: list[Any], labeled: Entries, marker: Any) -> list[Any]:
        terms = self.terms
        if len(Entries.of(label_array(classes)).values) < max(len(classes), 2):
            raise InputError(f"{terms.classes} needs two or more distinct labels, none missing, not {classes}.")
        for label in classes:
            if labeled.matches(label, marker):
                raise InputError(f"{terms.classes} names {label!r}, which marks an unlabeled row.")
        for label in labeled.values:
            if label not in classes:
                raise terms.error(
                    f"the label {listed([label])} is not among the classes {listed(classes)}. "
                    f"Add it to {terms.classes} or, if it means no label, {terms.marking(label)}.",
                    label,
                )
        return classes

    def _sorted(self, labels: list[Any]) -> list[Any]:
        terms, words = self.terms, [label for label in labels if isinstance(label, str | bytes)]
        if len(labels) > MAX_CLASSES:
            raise too_many(len(labels), terms)
        if len(labels) < 2:
            name_both = f", or name both with {terms.classes}" if terms.classes else ""
            raise terms.error(f"there is only one class, {listed(labels)}. Label a row of another{name_both}.")
        if terms.is_file and len(words) == 1 and words[0].lower() in OFTEN_MISSING:
            remedy = f"If it means no label, {terms.marking(words[0])}; if not, {terms.keep}."
            raise terms.error(f"{words[0]!r} stands among numbers. {remedy}", words[0])
        if self.ordered and words:
            example = "--classes low,medium,high" if terms.is_file else "classes=['low', 'medium', 'high']"
            raise terms.error(
                f"the levels {listed(labels)} are words, so their order must be stated. "
                f"List them from lowest to highest, as in {example}."
            )
        try:
            return sorted(labels, key=str) if terms.is_file and words else sorted(labels)
        except TypeError as error:
            remedy = f"If one means no label, {terms.mark.format('...')}; if all are classes, give them one type"
            state = f" or list them in {terms.classes}" if terms.classes else ""
            raise terms.error(f"the labels {listed(labels)} cannot be sorted. {remedy}{state}.") from error


def named_marker(unlabeled: Any) -> Any:
    """The argument ``unlabeled=`` as :class:`Reader` takes it."""
    if isinstance(unlabeled, str | bytes):
        return AUTO if unlabeled == "auto" else plain(unlabeled)
    if np.iterable(unlabeled) or callable(unlabeled):
        raise InputError(f"unlabeled must be one marker, such as -1 or '?', not {unlabeled!r}.")
    return None if is_missing(unlabeled) else plain(unlabeled)


def too_many(count: int, terms: Terms) -> InputError:
    other = " If another column holds the labels, name it with --label." * terms.is_file
    return terms.error(f"there are {count} different labels, and the limit is {MAX_CLASSES} classes.{other}")
