"""What a column holds, if not a feature: ids, dates, stray text among numbers, or free text."""

import re
from collections import defaultdict

import numpy as np

from cvxssl.tables.codes import LabelCodes

#: The kind of a column is judged by so many of its different values.
_SAMPLE = 2000
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(st|nd|rd|th|\.)?"
_DATE_OR_TIME = re.compile(
    rf"""([a-z]{{3,9}},?\ )?(
        \d{{4}}([-/.])\d{{1,2}}\3\d{{1,2}} | \d{{1,2}}([-/.])\ ?\d{{1,2}}\4\ ?(\d{{4}}|\d\d)
        | (19|20)\d\d[-/](0[1-9]|1[0-2]) | \d{{1,2}}/(19|20)\d\d | \d{{8}}t\d+z?
        | {_DAY}[-\ /]?{_MONTH}([-\ /,]*\d{{2,4}})? | {_MONTH}[-\ /]+(\d{{4}}|{_DAY}(,?\ \d{{2,4}})?)
        | \d{{1,2}}:\d\d(:\d\d[.\d]*)?(\ ?[ap]m)?
    )([t,\ ]+\d{{1,2}}:\d\d.*)?""",
    re.VERBOSE | re.IGNORECASE,
)
#: A number in anybody's notation, with what stands before and after it.
_QUANTITY = re.compile(r"(\D*?)[-+−–]?((?:\d+(?:[.,'’_ \u202f]\d+)*[.,]?|[.,]\d+)(?:[eE][-+]?\d+)?|inf|Inf)(\D*)")


def is_id_name(name: str) -> bool:
    """Whether its last word is id, index or no, or it is what pandas calls row names that it read as a column."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z\d]+|\d+", name)
    return "".join(words[-1:]).lower() in ("id", "index", "no") or name == "Unnamed: 0"


def are_ids(numbers: np.ndarray) -> bool:
    given = numbers[~np.isnan(numbers)]
    return bool(np.isfinite(given).all() and (given == given.round()).all() and len(np.unique(given)) == len(given))


def are_dates(cells: LabelCodes) -> bool:
    texts = cells.values[:_SAMPLE]
    return 2 * sum(bool(_DATE_OR_TIME.fullmatch(text[:60])) for text in texts) > len(texts)


def are_numbers(cells: LabelCodes) -> bool:
    """Whether numbers are half of the cells, or of the different values. The rest is then stray text.

    Numbers with a unit count too, as $5 and $7 or 5 kg and 7 kg. Codes such as A1 and ranks such as 2nd do not.
    """
    texts = cells.values[:_SAMPLE]
    counts = cells.counts[:_SAMPLE]
    by_unit = defaultdict(list)
    for k, text in enumerate(texts):
        match = _QUANTITY.fullmatch(text[:60])
        if match:
            before, number, after = match.groups()
            is_code = any(map(str.isalpha, before)) and not re.search("[.,]", number)
            if not is_code and after.lower() not in ("st", "nd", "rd", "th"):
                by_unit[before, after].append(k)
    numbers = [k for unit, places in by_unit.items() if len(places) > 1 or not any(unit) for k in places]
    if {text.lower() for text in texts} >= {"true", "false"}:
        numbers += [k for k, text in enumerate(texts) if text.lower() in ("true", "false")]
    return bool(numbers) and (2 * len(numbers) >= len(texts) or bool(2 * counts[numbers].sum() >= counts.sum()))


def seldom_recur(cells: LabelCodes) -> bool:
    """Whether there are more than ten values, which occur less than twice on average."""
    return len(cells.values) > 10 and 2 * len(cells.values) > int(cells.counts.sum())


def is_free_text(cells: LabelCodes) -> bool:
    return seldom_recur(cells) or 3 < len(cells.values) == int(cells.counts.sum())
