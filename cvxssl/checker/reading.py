"""JSON values of a required shape, and the way back from values to words."""

import json
import re
import sys
from collections.abc import Iterable
from typing import Any

from . import limits
from .arithmetic import ONE, Q, Vector, cancel, decimal, total
from .limits import Invalid, require

Document = dict[str, Any]  # a JSON object whose values are yet to be read

FRACTION = re.compile("(-?0x[0-9a-fA-F]+)/(0x[0-9a-fA-F]+)")
MOST_QUOTED = 60  # characters


def fields(value: Any, keys: str, name: str) -> list[Any]:
    """The values of an object that has exactly these keys, which are separated by spaces."""
    require(type(value) is dict, f"{name} is missing or not an object")
    wrong_keys = value.keys() ^ set(keys.split())
    if wrong_keys:
        key = min(wrong_keys)
        if key in value:
            raise Invalid(f"{name} has the unknown key {quote(key)}")
        raise Invalid(f"{name} lacks the key {quote(key)}")
    return [value[key] for key in keys.split()]


def has_kind(value: Any) -> bool:
    return type(value) is dict and "kind" in value


def kind_of(value: Any, kinds: Iterable[str], name: str) -> str:
    """The ``kind`` of an object, which must be one of these."""
    require(type(value) is dict and value.get("kind") in list(kinds), f"{name} is missing or of an unknown kind")
    return value["kind"]


def items(value: Any, length: int | None, name: str) -> list[Any]:
    """A list of that length, or with None of any."""
    if type(value) is list and length in (None, len(value)):
        return value
    if length is None:
        raise Invalid(f"{name} is not a list")
    raise Invalid(f"{name} is not a list of length {length}")


def index(value: Any, size: int, name: str) -> int:
    if type(value) is not int or not 0 <= value < size:
        raise Invalid(f"{name} is not an integer from 0 to {size - 1}")
    return value


def indices(value: Any, length: int | None, size: int, name: str) -> list[int]:
    entry = f"an entry of {name}"
    return [index(x, size, entry) for x in items(value, length, name)]


def double(value: Any, name: str) -> float:
    if type(value) not in (int, float) or not abs(value) <= sys.float_info.max:
        raise Invalid(f"{name} holds something that is not a finite number")
    return float(value) + 0.0  # −0 becomes 0


def number(value: Any, name: str, bits: int = limits.MAX_BITS) -> Q:
    """A JSON number, which stands for the nearest double, or a fraction such as "-0x1f/0x3"."""
    if type(value) is not str:
        return Q(*double(value, name).as_integer_ratio())
    match = FRACTION.fullmatch(value)
    if match is None:
        raise Invalid(f"{name} holds a string that is not a hexadecimal fraction")
    numerator = int(match[1], 16)
    denominator = int(match[2], 16)
    longest = max(numerator.bit_length(), denominator.bit_length())
    require(longest <= bits, f"{name} holds a number longer than the limit")
    require(denominator, f"{name} holds a fraction with the denominator 0")
    return Q(numerator, denominator)


def optional_number(value: Any, name: str) -> Q | None:
    if value is None:
        return None
    return number(value, name)


def vector(value: Any, length: int | None, name: str, bits: int = limits.MAX_BITS) -> Vector:
    return [number(x, name, bits) for x in items(value, length, name)]


def matrix(value: Any, height: int, width: int, name: str, bits: int = limits.MAX_BITS) -> list[Vector]:
    return [vector(row, width, f"a row of {name}", bits) for row in items(value, height, name)]


def nonnegative(values: Vector, name: str) -> Vector:
    require(all(x.n >= 0 for x in values), f"{name} is negative")
    return values


def read_simplex(value: Any, height: int, width: int, name: str) -> list[Vector]:
    """A matrix whose rows are not negative and sum to 1."""
    rows = [nonnegative(row, f"an entry of {name}") for row in matrix(value, height, width, name)]
    require(all(total(row) == ONE for row in rows), f"a row of {name} does not sum to 1")
    return rows


def quote(text: str) -> str:
    """Text from the file, in a form that cannot pass for a line of the report."""
    if len(text) > MOST_QUOTED:
        return ascii(text[:MOST_QUOTED]) + "..."
    return ascii(text)


def show(x: Q) -> str:
    """The number as an integer, a double or a short fraction if it is exactly one; otherwise bounds on it."""
    n, d = cancel(x.n, x.d)
    if d == 1 and abs(n) < 10**16:
        return str(n)
    if abs(n) < d << 1023:  # The quotient is in the range of doubles.
        nearest = n / d
        if x == Q(*nearest.as_integer_ratio()):
            return repr(nearest)
    if max(abs(n), d) < 10**40:
        return f"{n}/{d}"
    return f"a fraction between {decimal(x, False)} and {decimal(x, True)}"


def canonical_json(value: Document) -> bytes:
    """The bytes that a fingerprint hashes."""
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()
