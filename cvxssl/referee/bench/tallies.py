"""One solver's row of a benchmark's summary."""

import math

import numpy as np
import pandas as pd

from cvxssl.referee.bench.replies import DECLINED, NOT_APPLICABLE
from cvxssl.referee.bench.verdicts import JUDGED

#: Unsafe answers are counted by the size of their worst case: each word is for those up to its bound.
SIZES = {"tiny": 1e-6, "small": 1e-3, "large": math.inf}


def tally(results: pd.DataFrame, problems: pd.DataFrame) -> dict[str, float]:
    """``results`` has one solver's answers, and ``problems`` has the names as its index."""
    status = results["status"]
    has_gain = results["problem"].map(problems["kind"]) == "non-member"
    unsafe = results[status == "unsafe"]
    absolute = unsafe["worst_case"]
    relative = absolute / problems.loc[unsafe["problem"], "scale"].to_numpy()

    row: dict[str, float] = {word: int((status == word).sum()) for word in (*JUDGED, DECLINED)}
    row["failed"] = int((~status.isin([*JUDGED, DECLINED, NOT_APPLICABLE])).sum())
    row["gains_solved"] = int((has_gain & (status == "solved")).sum())
    row["most_unsafe"] = absolute.max()
    row["median_seconds"] = results.loc[status.isin(JUDGED), "seconds"].median()
    row |= _by_size(absolute, suffix="")
    row |= _by_size(relative, suffix="_relative")
    row["most_unsafe_relative"] = relative.max()
    row["not_applicable"] = int((status == NOT_APPLICABLE).sum())
    return row


def _by_size(worst_cases: pd.Series, suffix: str) -> dict[str, int]:
    places = np.searchsorted(list(SIZES.values()), worst_cases)
    return {f"unsafe_{size}{suffix}": int((places == k).sum()) for k, size in enumerate(SIZES)}
