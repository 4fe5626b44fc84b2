"""From the text of a flag to its value: the ``type`` functions for argparse."""

import csv
import math
from argparse import ArgumentTypeError

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def _number(text: str, most: float, wanted: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not (0 <= value <= most and math.isfinite(value)):
        raise ArgumentTypeError(f"{text!r} is not {wanted}")
    return value


def at_least_zero(text: str) -> float:
    return _number(text, math.inf, "a number that is zero or more, such as 0.5")


def number_or_auto(text: str) -> float | str:
    if text == "auto":
        return text
    return _number(text, math.inf, "'auto' or a number that is zero or more, such as 0.5")


def share(text: str) -> float:
    return _number(text, 1, "a number from 0 to 1, such as 0.3")


def fold_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 2:
        raise ArgumentTypeError(f"{text!r} is not a number of folds, 2 or more, such as 5")
    return int(text)


def row_number(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not the number of a row, or 0 for none")
    return int(text)


def counts(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number, or numbers between commas such as 10,100") from None


def counts_or_curve(text: str) -> str | list[int]:
    if text == "curve":
        return text
    try:
        return counts(text)
    except ArgumentTypeError as error:
        raise ArgumentTypeError(f"{error}, nor 'curve'") from None


def separator(text: str) -> str:
    return _SEPARATOR_NAMES.get(text.lower(), text)


def cells(text: str) -> list[str]:
    """A line of CSV, in which quotes protect a comma."""
    line = " ".join(text.splitlines())
    return next(csv.reader([line], skipinitialspace=True))


def label_and_range(text: str) -> tuple[str, float, float]:
    label, _, bounds = text.rpartition("=")
    if not label or bounds.count(":") != 1:
        raise ArgumentTypeError(f"{text!r} is not of the form LABEL=LOW:HIGH, such as sick=0.3:0.4")
    low, high = map(share, bounds.split(":"))
    if low > high:
        raise ArgumentTypeError(f"in {text!r}, LOW is above HIGH")
    return label, low, high


def label_and_rate(text: str) -> tuple[str, float]:
    label, _, rate = text.rpartition("=")
    if not label:
        raise ArgumentTypeError(f"{text!r} is not of the form LABEL=P, such as sick=0.35")
    return label, share(rate)
