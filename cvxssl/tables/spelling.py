"""What the text of a cell or a label stands for."""

import html
import re
import unicodedata

#: A feature cell that is one of these, in any letter case, is missing.
MISSING_CELLS = ("", "?", "na", "n/a", "nan", "null", "#n/a", "<na>", "\\n")
#: What may stand around a cell. Quotes do where a leading space hid them from the parser.
PADDING = ' \t\r\n\u00a0\u202f"'
NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?"
_NUMERAL = re.compile(r"[-+−]?(\d+([.,]\d+)*\.?|[.,]\d+)(e[-+]?\d+)?|true|false", re.IGNORECASE)


def is_numeral(cell: str) -> bool:
    """Whether it is a truth value, or a number with any marks."""
    return _NUMERAL.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return cell.lower() not in (*MISSING_CELLS, "unlabeled", "unlabelled") and not is_numeral(cell)


def as_number(text: str) -> float | None:
    """The number that a cell spells, with a decimal point or as a truth value."""
    text = text.lower().replace("−", "-")
    if re.fullmatch(NUMBER, text):
        return float(text)
    return {"false": 0.0, "true": 1.0}.get(text)


def normal_form(label: object) -> object:
    """A label without case, accents, spaces, markup, quotes and end punctuation, or the number that it then spells.

    Signs stay, as they tell A+ from A- and C from C#.
    """
    if not isinstance(label, str):
        return label
    text = unicodedata.normalize("NFKD", html.unescape(label)).casefold()
    text = re.sub(r"[\s\u0300-\u036f\u200b-\u200d\ufeff]|(?<=[a-z])[-_](?=[a-z])", "", text)
    text = re.sub(r"^<(\w+)>(.+)</\1>$|^(\*\*|`)(.+)\3$|\x1b\[[\d;]*m", r"\2\4", text)  # HTML, Markdown, colours
    text = re.sub(r"""^['"‘“](.*)['"’”]$""", r"\1", text)
    text = text.rstrip(".,;:!?") or text
    number = as_number(text)
    if number is None or abs(number) >= 2**53:  # From there on, different whole numbers share a float.
        return text
    return number
