"""Classes that look like a marker for "no label", or like two spellings of one class."""

import html
import re
import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations
from numbers import Real
from typing import Any

from cvxssl.tables.entries import Entries

#: What R, pandas and spreadsheets write for a missing value.
OFTEN_MISSING = ("na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-")

# These are in the form that ``_spelling`` gives, in which "." is empty.
_NEVER_A_CLASS: tuple[str, ...] = ("", "?", "??", "???", "nan", "<na>", "#n/a", "#value", "#ref", "#div/0", "nolabel")
_NEVER_A_CLASS += ("unlabeled", "unlabelled", "notlabeled", "notlabelled")
_SELDOM_A_CLASS: tuple[str, ...] = (*OFTEN_MISSING, "n.a", "\\n", "--", "–", "—", "(blank)", "nat", "tbd")
_SELDOM_A_CLASS += ("unknown", "unk", "missing", "unclassified", "undefined", "unassigned")
#: Codes of surveys, and −1 as an unsigned integer holds it.
_CODES = (-1, -9, -99, -100, -999, -9999, 99, 999, 9999, 2**8 - 1, 2**16 - 1, 2**32 - 1, 2**64 - 1)


def marker_words(labels: list[Any]) -> list[Any]:
    """Words such as "unknown". Beside just one other word most are classes, as in NA and EU, or + and -."""
    words = {label: text for label in labels if isinstance(text := _spelling(label), str)}
    suspects = _NEVER_A_CLASS + (_SELDOM_A_CLASS if len(labels) > 2 or len(words) == 1 else ())
    return [label for label, text in words.items() if text in suspects]


def marker_numbers(labels: list[Any]) -> list[Any]:
    """Codes such as −1 and 999 that stand apart from two or more other classes."""
    numbers = {label: value for label in labels if not isinstance(value := _spelling(label), str)}

    def stands_apart(code: Any) -> bool:
        others = [value for value in numbers.values() if value != code]
        return all(value >= 0 if code == -1 else abs(value) < abs(code) / 4 for value in others)

    return [label for label, value in numbers.items() if len(labels) > 2 and value in _CODES and stands_apart(value)]


def spellings_of_one(entries: Entries) -> Iterator[tuple[Any, Any]]:
    """Pairs of labels, the rarer first, that differ only in form or by a slip in one row."""
    by_count = sorted(zip(entries.counts.tolist(), entries.values, strict=True), key=lambda pair: pair[0])
    for (few, rare), (many, common) in combinations(by_count, 2):
        may_be_slip = few == 1 and many >= 5 and len(by_count) > 2
        if _spelling(rare) == _spelling(common) or (may_be_slip and _is_slip(rare, common)):
            yield rare, common


def _is_slip(rare: Any, common: Any) -> bool:
    """Only plain words with one initial count: class1 and class2, or typical and atypical, differ on purpose."""
    are_words = all(isinstance(word, str) and word.isalpha() and word[1:].islower() for word in (rare, common))
    return are_words and rare[0] == common[0] and SequenceMatcher(None, rare, common).ratio() > 0.85


def _spelling(label: Any) -> Any:
    """A label without case, accents, spaces, markup, quotes and end punctuation; a number if that is what remains.

    Signs stay, as they tell A+ from A- and C from C#.
    """
    if isinstance(label, Real):
        return label
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    text = html.unescape(text).strip().partition("\t")[0]  # After a tab comes another cell that slipped in.
    text = unicodedata.normalize("NFKD", text).casefold().replace("−", "-")
    text = re.sub(r"[\s\u0300-\u036f\u200b-\u200d\ufeff]|(?<=[a-z])[-_](?=[a-z])", "", text)
    text = re.sub(r"^<(\w+)>(.+)</\1>$|^(\*\*?|`)([^*`]+)\3$|\x1b\[[0-9;]*m", r"\2\4", text)  # HTML, Markdown, colours
    text = re.sub(r"""^['"‘“](.*)['"’”]$""", r"\1", text).rstrip(".,;:!")
    if re.fullmatch(r"[-+]?[0-9]{1,99}(\.0+)?", text):
        return int(text.partition(".")[0])
    return float(text) if re.fullmatch(r"[-+]?[0-9]*\.[0-9]+", text) else text
