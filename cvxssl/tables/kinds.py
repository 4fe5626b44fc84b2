"""What a column that is not all numbers holds: categories, or something that cannot be a feature."""

import re
from collections import defaultdict

import numpy as np

from cvxssl.tables.entries import Entries

MAX_CATEGORIES = 256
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


def are_dates(cells: Entries) -> bool:
    texts = cells.values[:_SAMPLE]
    return 2 * sum(len(text) < 60 and bool(_DATE_OR_TIME.fullmatch(text)) for text in texts) > len(texts)


def are_numbers(cells: Entries) -> bool:
    """Whether numbers are half of the cells, or of the different values. The rest is then stray text.

    Numbers with a unit count too, as $5 and $7 or 5 kg and 7 kg. Codes such as A1 and ranks such as 2nd do not.
    """
    texts, counts = cells.values[:_SAMPLE], cells.counts[:_SAMPLE]
    by_unit: dict[tuple[str, str], list[int]] = defaultdict(list)
    for k, text in enumerate(texts):
        if match := len(text) < 60 and _QUANTITY.fullmatch(text):
            before, number, after = match.groups()
            is_code = any(map(str.isalpha, before)) and not re.search("[.,]", number)
            if not is_code and after.lower() not in ("st", "nd", "rd", "th"):
                by_unit[before, after].append(k)
    numbers = [k for unit, places in by_unit.items() if len(places) > 1 or not any(unit) for k in places]
    if {text.lower() for text in texts} >= {"true", "false"}:
        numbers += [k for k, text in enumerate(texts) if text.lower() in ("true", "false")]
    return bool(numbers) and (2 * len(numbers) >= len(texts) or 2 * counts[numbers].sum() >= counts.sum())


def is_free_text(cells: Entries) -> bool:
    """Whether values recur too seldom to learn anything from them, as with names, notes and ids."""
    n_values, n_cells = len(cells.values), np.count_nonzero(cells.codes >= 0)
    return bool(n_values == n_cells > 3 or (n_values > 10 and 2 * n_values > n_cells))
