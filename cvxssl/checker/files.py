"""From a path or its bytes to a verdict, and the command line."""

import json
import math
import sys
from os import PathLike
from pathlib import Path
from typing import Any

from . import limits
from .arithmetic import cached_times, cancel, increasing
from .certificate import check
from .limits import Invalid, budget, require
from .verdicts import Verdict

UNREADABLE = "the file cannot be read"
NOT_FINITE = "the file holds a number that is not finite"
MAX_INTEGER_LENGTH = 310  # The largest double has 309 digits, and may have a sign.


def require_size(size: int) -> None:
    require(size <= limits.MAX_BYTES, f"the file is larger than the limit of {limits.MAX_BYTES} bytes")


def load(path: str | PathLike[str]) -> bytes:
    try:
        file = Path(path)
        # Opening a pipe could wait for ever.
        require(file.is_file(), f"{UNREADABLE}: it is missing or not a regular file")
        require_size(file.stat().st_size)
        return file.read_bytes()
    except (OSError, TypeError, ValueError, MemoryError) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise Invalid(f"{UNREADABLE}: {cause}") from None


def parse_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    require(len(result) == len(pairs), "a key appears twice in one object")
    return result


def parse_integer(text: str) -> int:
    require(len(text) <= MAX_INTEGER_LENGTH, NOT_FINITE)
    return int(text)


def parse_float(text: str) -> float:
    result = float(text)
    require(math.isfinite(result), NOT_FINITE)
    return result


def parse(data: bytes) -> Any:
    """JSON with finite numbers and no repeated key. Its size is checked before any memory is taken for its values."""
    require_size(len(data))
    brackets = data.count(b"[") + data.count(b"{")
    commas = data.count(b",")
    is_small = brackets <= limits.MAX_ENTRIES and commas <= 3 * limits.MAX_ENTRIES
    require(is_small, "the file has more values than the limit")
    try:
        return json.loads(
            data.decode("utf-8-sig"),
            object_pairs_hook=parse_object,
            parse_int=parse_integer,
            parse_float=parse_float,
            parse_constant=parse_float,
        )
    except RecursionError:
        raise Invalid("the file is nested too deeply") from None
    except ValueError as error:
        raise Invalid(f"the file is not complete JSON in UTF-8 ({error})") from None


def verify_bytes(data: bytes) -> Verdict:
    """Check a certificate within a budget of work that grows with its size. Nothing is raised."""
    budget.steps = min(limits.BASE_STEPS + limits.STEPS_PER_BYTE * len(data), limits.MAX_STEPS)
    try:
        return check(parse(data))
    except Invalid as error:
        return Verdict(False, str(error))
    except Exception as error:  # Such as MemoryError. What was not checked is not proved.
        return Verdict(False, f"the checker failed with {type(error).__name__}")
    finally:
        del budget.steps
        for cache in (cancel, cached_times, increasing):
            cache.cache_clear()


def verify(path: str | PathLike[str]) -> Verdict:
    """Check the certificate in a file. Nothing is raised: whatever is wrong with it, the verdict gives the reason."""
    try:
        return verify_bytes(load(path))
    except Invalid as error:
        return Verdict(False, str(error))


def exit_status(verdict: Verdict) -> int:
    """0 for success, 1 for an invalid file, 2 for an unreadable one, 3 for a valid audit of a model not proved safe."""
    if verdict:
        return 0
    if verdict.valid:
        return 3
    if verdict.reason.startswith(UNREADABLE):
        return 2
    return 1


def main(arguments: list[str]) -> int:
    """Print the verdict, and return its exit status; 2 for bad usage."""
    if len(arguments) != 1 or arguments[0] in ("-h", "--help"):
        print("usage: python checker.py CERTIFICATE", file=sys.stderr)
        return 2
    verdict = verify(arguments[0])
    print(verdict)
    return exit_status(verdict)
