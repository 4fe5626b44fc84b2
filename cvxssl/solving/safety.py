"""The safety rule: when new weights go out in place of the baseline."""

from collections.abc import Callable

import numpy as np

from cvxssl.solving import reports
from cvxssl.solving.engine import Attempt

#: Relative to an attempt's scale, a gain up to this one is rounding.
NEGLIGIBLE = 1e-9
#: A gain above this one is no error of a converged fit.
CLEAR = 1e-4
#: A supervised fit that may miss min R by more than this gets a note in the report.
IN_DOUBT = 1e-5


def scale_of(unit: float, risk: Callable[[np.ndarray], float], baseline: np.ndarray) -> float:
    """The loss's unit, plus how far R rises from w0 to 0 or to 2·w0, but at most |R(w0)|.

    That follows a factor on the whole loss, and no constant that is added to the loss can make it large.
    """
    here = risk(baseline)
    rises = np.abs([risk(0 * baseline) - here, risk(2 * baseline) - here])
    return unit + min(abs(here), float(rises[np.isfinite(rises)].max(initial=0)))


def gain_counts(attempt: Attempt) -> bool:
    """Whether to return the attempt's weights. If not, the baseline comes back.

    Any positive gain is safe against the baseline's floats. It counts only if it is not one over their rounding.
    """
    gain = attempt.gain
    if not gain > NEGLIGIBLE * attempt.scale:
        return False
    if attempt.is_trusted and gain > max(CLEAR * attempt.scale, attempt.baseline_error):
        return True
    is_member = attempt.is_member()
    if is_member is None:
        return gain > attempt.baseline_error
    return not is_member


def why_not_taken(lower: float, scale: float) -> str:
    """For a baseline that comes back though it is proved not to be in C."""
    if -lower <= NEGLIGIBLE * scale:
        return reports.TOO_SMALL
    return reports.NOT_REACHED


def baseline_notes(supervised_excess: float, scale: float) -> list[str]:
    """What a report must say of a supervised fit with this proven excess."""
    if supervised_excess <= IN_DOUBT * scale:
        return []
    return [reports.baseline_in_doubt(supervised_excess)]
