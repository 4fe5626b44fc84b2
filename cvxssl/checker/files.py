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


def load(path: str | PathLike[str]) -> bytes:
    try:
        file = Path(path)
        # Opening a pipe could wait for ever.
        require(file.is_file(), f"{UNREADABLE}: it is missing or not a regular file")
        require(
            file.stat().st_size <= limits.MAX_BYTES, f"the file is larger than the limit of {limits.MAX_BYTES} bytes"
        )
        return file.read_bytes()
    except (OSError, TypeError, ValueError, MemoryError) as error:
        raise Invalid(f"{UNREADABLE}: {getattr(error, 'strerror', None) or type(error).__name__}") from None


def parse(data: bytes) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        require(len(result := dict(pairs)) == len(pairs), "a key appears twice in one object")
        return result

    def integer(text: str) -> int:
        require(len(text) <= 310, "the file holds a number that is not finite")
        return int(text)

    def finite(text: str) -> float:
        require(math.isfinite(result := float(text)), "the file holds a number that is not finite")
        return result

    require(len(data) <= limits.MAX_BYTES, f"the file is larger than the limit of {limits.MAX_BYTES} bytes")
    few = data.count(b"[") + data.count(b"{") <= limits.MAX_ENTRIES and data.count(b",") <= 3 * limits.MAX_ENTRIES
    require(few, "the file has more values than the limit")
    try:
        text = data.decode("utf-8-sig")
        return json.loads(text, object_pairs_hook=unique, parse_int=integer, parse_float=finite, parse_constant=finite)
    except RecursionError:
        raise Invalid("the file is nested too deeply") from None
    except ValueError as error:
        raise Invalid(f"the file is not complete JSON in UTF-8 ({error})") from None


def verify_bytes(data: bytes) -> Verdict:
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
    if verdict.valid:
        return 0 if verdict else 3
    return 2 if verdict.reason.startswith(UNREADABLE) else 1


def main(arguments: list[str]) -> int:
    """Print the verdict, and return its exit status; 2 for bad usage."""
    if len(arguments) != 1 or arguments[0] in ("-h", "--help"):
        print("usage: python checker.py CERTIFICATE", file=sys.stderr)
        return 2
    verdict = verify(arguments[0])
    print(verdict)
    return exit_status(verdict)
