"""The label cells of a file as values, for the reader of labels, and labels as cells again."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cvxssl.errors import InputError, warn
from cvxssl.tables.entries import Entries, label_array
from cvxssl.tables.files.layout import MISSING
from cvxssl.tables.labels import AUTO, MAX_CLASSES, Labels, Reader, too_many
from cvxssl.tables.terms import Terms, listed, shown

Label = str | int | float

_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,99})(\.[0-9]*)?|\.[0-9]+)([eE][-+][0-9]+)?")
#: Text that a spreadsheet would run, after any apostrophes. Two around it, as in '-1', are quotation marks.
_FORMULA = re.compile(r"(?!'[^']*'\Z)'*(\s*[=+\-@].|[\t\r])", re.DOTALL)


@dataclass(frozen=True)
class LabelCells:
    """Row ``rows[i]`` of the file has the label cell ``texts[codes[i]]``."""

    file: str
    column: str
    texts: list[str]
    codes: np.ndarray
    rows: np.ndarray
    is_svmlight: bool = False

    def place(self, code: int | None = None) -> str:
        """The column, and the first row that has this text."""
        if code is None:
            return f"{self.file}, {self.column}"
        row = self.rows[int(np.argmax(self.codes == code))]
        return f"{self.file}, {'line' if self.is_svmlight else 'row'} {row}, {self.column}"


@dataclass(frozen=True)
class LabelRule:
    """What the user said about the labels. A comparison expects no unlabeled row, and has no --classes."""

    marker: str | None = None
    classes: Sequence[str] | None = None
    is_ordinal: bool = False
    has_unlabeled_file: bool = False
    is_for_comparison: bool = False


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


def as_typed(label: object) -> str:
    """Text that :func:`parse_label` reads as this class, or as the number that it spells."""
    text = str(label)
    if isinstance(parsed := parse_label(text), str) and parsed != text:
        return '"{}"'.format(as_cell(text).replace('"', '""'))
    return text


def find_class(text: str, classes: Sequence[Label]) -> Label | None:
    """The class that a user typed."""
    wanted = str(parse_label(text)).casefold()
    return next((label for label in classes if str(label).casefold() == wanted), None)


def resolve_labels(cells: LabelCells, rule: LabelRule) -> Labels:
    """Read the cells' values. If one class is text, all become text."""
    terms = Terms(
        "pass --unlabeled {}",
        "ignore this warning or rename it" if rule.is_for_comparison else "list it in --classes",
        None if rule.is_for_comparison else "--classes",
        lambda label: cells.place(None if label is None else values.index(label)),
    )
    if len(cells.texts) > 100 * MAX_CLASSES:
        raise too_many(len(cells.texts), terms)
    values = [parse_label(text) for text in cells.texts]
    _check_cells(cells, values)
    distinct = [value for value in dict.fromkeys(values) if value not in MISSING]
    codes = np.array([-1 if value in MISSING else distinct.index(value) for value in values])
    reader = Reader(
        terms,
        AUTO if rule.marker is None else _marker(rule.marker, values),
        None if rule.classes is None else _stated_classes(rule.classes),
        ordered=rule.is_ordinal,
        expects_unlabeled=not rule.is_for_comparison,
        has_unlabeled_file=rule.has_unlabeled_file,
        is_svmlight=cells.is_svmlight,
    )
    labels = reader.read(Entries(distinct, codes[cells.codes], are_parsed=True))
    classes = labels.classes.tolist()
    if quoted := [label for label in classes if rule.classes is None and re.fullmatch(r"'[-+]?[0-9.]+'", str(label))]:
        terms.warn(f"the classes {listed(quoted)} are text, with their single quotes. Remove those to get numbers.")
    has_text = any(isinstance(label, str) for label in classes)
    return replace(labels, classes=label_array(map(str, classes))) if has_text else labels


def _marker(text: str, values: list[Label]) -> Label | None:
    """What --unlabeled names, as the file spells it; None for what is unlabeled anyway."""
    found = find_class(text, values)
    marker = parse_label(text) if found is None else found
    return None if marker in MISSING else marker


def _stated_classes(texts: Sequence[str]) -> list[Label]:
    classes = [parse_label(text) for text in texts]
    if len({str(label).casefold() for label in classes}) < max(len(classes), 2):
        raise InputError("--classes needs two or more different labels between commas, as in low,medium,high.")
    for label in classes:
        if label in MISSING:
            raise InputError(f"--classes names {label!r}, which marks an unlabeled row.")
    return classes


def _check_cells(cells: LabelCells, labels: list[Label]) -> None:
    """Refuse cells that flags could not tell apart, as those ignore letter case, and cells that swallowed a row."""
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
