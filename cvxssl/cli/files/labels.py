"""The label cells of a file: which rows are unlabeled, and what the classes are."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cvxssl.cli.files.layout import MISSING, OFTEN_MISSING
from cvxssl.cli.files.source import listed, shown, warn
from cvxssl.errors import InputError
from cvxssl.model.surrogates import MAX_CLASSES

Label = str | int | float

_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,99})(\.[0-9]*)?|\.[0-9]+)([eE][-+][0-9]+)?")
_FORMULA = re.compile(r"'*(\s*[=+\-@].|[\t\r])", re.DOTALL)


@dataclass(frozen=True)
class LabelCells:
    """Row ``rows[i]`` of the file has the label cell ``texts[codes[i]]``."""

    file: str
    column: str
    texts: list[str]
    codes: np.ndarray
    rows: np.ndarray | range
    is_svmlight: bool = False

    def place(self, code: int | None = None) -> str:
        """The column, and the first row that has this text."""
        if code is None:
            return f"{self.file}, {self.column}"
        row = self.rows[int(np.argmax(self.codes == code))]
        return f"{self.file}, {'line' if self.is_svmlight else 'row'} {row}, {self.column}"


@dataclass(frozen=True)
class LabelRule:
    """What the user said about the labels."""

    marker: str | None = None
    classes: Sequence[str] | None = None
    is_ordinal: bool = False
    has_unlabeled_file: bool = False


def as_cell(label: Label) -> str:
    """A label for a CSV file. An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{label}" if isinstance(label, str) and _FORMULA.match(label) else str(label)


def parse_label(text: str) -> Label:
    """A cell as a number or as text. Codes such as 007 and 1e5 stay text."""
    text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip()
    if len(text) > 1 and text[0] == text[-1] == '"':  # a leading space hid the quotes from the parser
        text = text[1:-1].replace('""', '"').strip()
    if text.startswith("'") and _FORMULA.match(text):
        return text[1:]
    digits = re.sub(r",(?![0-9]{3}$)", ".", text.replace("−", "-"))
    if not _NUMBER.fullmatch(digits) or not math.isfinite(number := float(digits)):
        return text
    return int(digits) if digits.lstrip("+-").isdigit() else int(number) if number.is_integer() else number


def find_class(text: str, classes: Sequence[Label]) -> Label | None:
    """The class that a user typed."""
    wanted = str(parse_label(text)).casefold()
    return next((label for label in classes if str(label).casefold() == wanted), None)


def resolve_labels(cells: LabelCells, rule: LabelRule) -> tuple[list[Label], np.ndarray]:
    """The classes, and each row's position among them: −1 for an unlabeled row."""
    if len(cells.texts) > 100 * MAX_CLASSES:
        raise _too_many(cells, len(cells.texts))
    labels = [parse_label(text) for text in cells.texts]
    stated = None if rule.classes is None else _stated_classes(rule.classes)
    _check_spelling(cells, labels)
    markers = {*MISSING, _marker(cells, labels, stated, rule)}
    seen = [label for label in dict.fromkeys(labels) if label not in markers]
    if not seen:
        raise InputError(f"{cells.place()}: no row has a label. Label some, or name another column with --label.")
    if len(seen) > MAX_CLASSES:
        raise _too_many(cells, len(seen))
    if stated is None:
        _check_missing_words(cells, labels, seen)
    classes = stated or _sorted_classes(cells, seen, rule.is_ordinal)
    for label in classes:
        if label in markers:
            raise InputError(f"--classes names {label!r}, which marks an unlabeled row.")
    for label in seen:
        if label not in classes:
            raise InputError(
                f"{cells.place(labels.index(label))}: {listed([label])} is not among --classes {listed(classes)}. "
                "Add it there or, if it means no label, pass it to --unlabeled."
            )
    positions = np.array([-1 if label in markers else classes.index(label) for label in labels])
    if any(isinstance(label, str) for label in classes):
        classes = [str(label) for label in classes]
    return classes, positions[cells.codes]


def _too_many(cells: LabelCells, count: int) -> InputError:
    return InputError(
        f"{cells.place()}: there are {count} different labels, and the limit is {MAX_CLASSES} classes. "
        "If another column holds the labels, name it with --label."
    )


def _stated_classes(texts: Sequence[str]) -> list[Label]:
    classes = [parse_label(text) for text in texts]
    if len({str(label).casefold() for label in classes}) < max(len(classes), 2):
        raise InputError("--classes needs two or more different labels between commas, as in low,medium,high.")
    return classes


def _check_spelling(cells: LabelCells, labels: list[Label]) -> None:
    """Refuse what may be one class or two."""
    first: dict[Label, int] = {}
    for code, label in enumerate(labels):
        if isinstance(label, str) and len(label.splitlines()) > 1:
            raise InputError(f"{cells.place(code)}: {shown(label)} spans lines. Is a quotation mark never closed?")
        other = first.setdefault(" ".join(label.casefold().split()) if isinstance(label, str) else label, code)
        if labels[other] != label:
            raise InputError(
                f"{cells.place(code)}: {listed([label])} and {listed([labels[other]])} differ only in letter case or "
                "spaces. Spell them alike if they are one class, or rename one."
            )
        if isinstance(label, float) and cells.texts[other].strip() != cells.texts[code].strip():
            warn(f"{cells.place(code)}: {listed([cells.texts[code], cells.texts[other]])} are read as one number.")


def _marker(cells: LabelCells, labels: list[Label], stated: list[Label] | None, rule: LabelRule) -> Label:
    """The label that stands for none, beside the missing ones; the empty one if there is no other."""
    present = set(labels).difference(MISSING)
    if rule.marker is not None:
        marker = find_class(rule.marker, labels)
        if marker is None and rule.marker not in MISSING:
            warn(f"{cells.place()}: no row has the label {shown(rule.marker)} that --unlabeled names.")
        return "" if marker is None else marker
    if stated is not None and present <= set(stated):
        return ""
    some_missing = rule.has_unlabeled_file or len(present) < len(set(labels))
    if present == {-1, 0, 1} and cells.is_svmlight and not rule.is_ordinal:
        return 0
    if present == {-1, 0, 1} and not some_missing:
        raise InputError(
            f"{cells.place()}: the labels are -1, 0 and 1, and either -1 or 0 may mean unlabeled. "
            "Pass --unlabeled -1 or --unlabeled 0 or, for three classes, --classes -1,0,1."
        )
    if -1 not in present or rule.is_ordinal or -1 in (stated or ()):
        return ""
    has_two_others = len(stated or present - {-1}) >= 2
    if has_two_others and not some_missing:
        warn(f"{cells.place()}: rows with -1 are read as unlabeled. If -1 is a class, pass --unlabeled '?'.")
        return -1
    if has_two_others and stated is None:
        warn(f"{cells.place()}: -1 is read as a class, since other rows have no label. If not, pass --unlabeled -1.")
    elif not some_missing and len(present) == 2:
        warn(f"{cells.place()}: -1 is read as one of the two classes, so no row is unlabeled.")
    return ""


def _check_missing_words(cells: LabelCells, labels: list[Label], seen: list[Label]) -> None:
    """NA is a class, but R and spreadsheets also write it for a missing value."""
    words = [label for label in seen if isinstance(label, str)]
    for word in words:
        if word.casefold() in OFTEN_MISSING and (len(seen) > 2 or len(words) == 1):
            place, remedy = cells.place(labels.index(word)), f"If it means no label, pass --unlabeled '{word}'"
            if len(words) == 1 < len(seen):
                raise InputError(f"{place}: {word!r} stands among numbers. {remedy}; if not, list it in --classes.")
            warn(f"{place}: {word!r} is read as a class. {remedy}.")


def _sorted_classes(cells: LabelCells, seen: list[Label], is_ordinal: bool) -> list[Label]:
    if len(seen) < 2:
        raise InputError(
            f"{cells.place()}: there is only one class, {listed(seen)}. "
            "Label a row of another, or name both with --classes."
        )
    if not any(isinstance(label, str) for label in seen):
        return sorted(seen)
    if is_ordinal:
        raise InputError(
            f"{cells.place()}: the levels {listed(seen)} are words, so their order must be stated. "
            "List them from lowest to highest, as in --classes low,medium,high."
        )
    return sorted(seen, key=str)
