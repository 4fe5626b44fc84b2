"""The safety rule: when new weights go out in place of the baseline."""

from collections.abc import Callable

#: In parts of the loss's unit + |R(w0)|: a gain up to the first is rounding, and one above the second is no error of a
#: converged fit.
NEGLIGIBLE, CLEAR = 1e-9, 1e-4
#: A supervised fit that may miss min R by more than this gets a note in the report.
IN_DOUBT = 1e-5
#: For a baseline from a CVXPY solver, the oracle must confirm a gain below the first part of the whole loss, or below
#: the second times the supervised excess.
SMALL, MAGNIFIED = 1e-3, 1e5


def gain_counts(
    gain: float, scale: float, baseline_error: float, is_trusted: bool, oracle: Callable[[], bool | None]
) -> bool:
    """Whether to return weights whose worst case is proved to be at most −gain. If not, the baseline comes back.

    Any positive gain is safe against the baseline's floats. It counts only if it is not one over their rounding.

    Parameters
    ----------
    scale : |R(w0)| plus the loss's unit, which is 1 unless the whole loss is scaled down
    baseline_error : a gain that the floats' distance from the true w_sup could account for
    is_trusted : whether those floats are surely near it
    oracle : whether the baseline is in C, or None. It can be slow, so it is asked only where it matters.
    """
    if not gain > NEGLIGIBLE * scale:
        return False
    if gain > max(CLEAR * scale, baseline_error) and is_trusted:
        return True
    is_member = oracle()
    return gain > baseline_error if is_member is None else not is_member
