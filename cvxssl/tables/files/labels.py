"""The label cells of a file as values for the rule of labels, and labels as cells again."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cvxssl.errors import InputError
from cvxssl.tables.codes import LabelCodes
from cvxssl.tables.files.table import Field, Table
from cvxssl.tables.labels import MAX_CLASSES, LabelRule, Labels
from cvxssl.tables.messages import MessageStyle, listed, shown

Label = str | int | float

#: More labels than this, not all of them whole numbers, are measurements.
_MOST_LEVELS = 32
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,99})(\.[0-9]*)?|\.[0-9]+)([eE][-+][0-9]+)?")
#: Text that a spreadsheet would run, after any apostrophes. Two around it, as in '-1', are quotation marks.
_FORMULA = re.compile(r"(?!'[^']*'\Z)'*(\s*[=+\-@].|[\t\r])", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """The flags about labels, and what the command expects of them."""

    label: str | None = None
    unlabeled: str | None = None
    unlabeled_file: str | None = None
    classes: Sequence[str] | None = None
    is_ordinal: bool = False
    expects_all_labels: bool = False


def as_cell(label: Label) -> str:
    """A label for a CSV file. An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(label, str) and _FORMULA.match(label):
        return f"'{label}"
    return str(label)


def parse_label(text: str) -> Label:
    """A cell as a number or as text. Codes such as 007 and 1e5 stay text."""
    text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip()
    if len(text) > 1 and text[0] == text[-1] == '"':  # a leading space hid the quotes from the parser
        text = text[1:-1].replace('""', '"').strip()
    if text.startswith("'") and _FORMULA.match(text):
        return text[1:]
    digits = re.sub(r",(?![0-9]{3}$)", ".", text.replace("−", "-"))
    if not _NUMBER.fullmatch(digits) or not math.isfinite(float(digits)):
        return text
    if digits.lstrip("+-").isdigit():
        return int(digits)
    number = float(digits)
    return int(number) if number.is_integer() else number


def as_typed(label: object) -> str:
    """Text that :func:`parse_label` reads as this class, or as the number that it spells."""
    text = str(label)
    parsed = parse_label(text)
    if isinstance(parsed, str) and parsed != text:
        return '"{}"'.format(as_cell(text).replace('"', '""'))
    return text


def find_class(text: str, classes: Sequence[Label]) -> Label | None:
    """The class that a user typed or, failing that, the only one that differs from it in letter case."""
    wanted = str(parse_label(text))
    found = [label for label in classes if str(label) == wanted]
    found = found or [label for label in classes if str(label).casefold() == wanted.casefold()]
    return found[0] if len(found) == 1 else None


def read_labels(table: Table, k: int, options: LabelOptions) -> Labels:
    """The labels in column k. If one class is text, all become text."""
    cells = table.values(k)
    other_column = " If another column holds the labels, name it with --label."
    if len(cells.values) > 100 * MAX_CLASSES:
        raise table.origin.error(f"it has {len(cells.values):,} different labels.{other_column}", table.column(k))
    values = [parse_label(text) for text in cells.values]

    def error(message: str, label: object) -> InputError:
        if label is None:
            return table.origin.error(message + other_column, table.column(k))
        if set(values) == {-1, 0, 1} and label == -1:
            message += " If 0 means no label, as in SVMlight, pass --unlabeled 0."
        code = list(map(str, values)).index(str(label))
        return table.error(message, int(np.argmax(cells.codes == code)), k)

    if options.classes is None and len(values) > _MOST_LEVELS and any(isinstance(label, float) for label in values):
        raise error(f"it looks continuous, with {len(values)} values. If they are classes, list --classes.", None)
    spellings: dict[Label, str] = {}
    for label, text in zip(values, cells.values, strict=True):
        if options.classes is not None:
            break
        if "\t" in str(label) or len(str(label).splitlines()) > 1:
            raise error(f"{shown(label)} holds a tab or spans lines. Correct it, or list all --classes.", label)
        other = spellings.setdefault(label, text.strip().replace(",", "."))
        if isinstance(label, float) and other != text.strip().replace(",", "."):
            raise error(f"{listed([other, text])} are one number. Spell them alike, or list --classes.", label)
    style = MessageStyle("pass --unlabeled {}", "list all classes in --classes", "--classes", error)
    column = cells.renamed(values)
    labels = _rule(table.fields[k], column, options, style).read(column)
    if any(isinstance(label, str) for label in labels.classes.tolist()):
        return replace(labels, classes=labels.classes.astype(str))
    return labels


def _rule(field: Field, column: LabelCodes, options: LabelOptions, style: MessageStyle) -> LabelRule:
    if field.levels == [] and options.is_ordinal and options.classes is None:
        raise style.error("Parquet does not keep the order of categories that are numbers. Pass --classes.", None)
    levels = [parse_label(text) for text in field.levels or ()]
    rule = LabelRule(
        style,
        classes=options.classes and [parse_label(text) for text in options.classes],
        declared=[parse_label(text) for text in field.classes],
        levels=[level for level in levels if options.is_ordinal or level in column.values],
        is_ordinal=options.is_ordinal,
        sorts_as_text=True,
        may_guess=not options.expects_all_labels and set(column.values) != {-1, 0, 1},
        has_unlabeled_rows=options.unlabeled_file is not None,
    )
    if options.unlabeled is None:
        return rule
    marker = find_class(options.unlabeled, column.values)
    if marker is None and options.unlabeled.strip() in ("", "?"):  # It says how unlabeled rows would be marked.
        return replace(rule, has_unlabeled_rows=True)
    return replace(rule, unlabeled=parse_label(options.unlabeled) if marker is None else marker)
