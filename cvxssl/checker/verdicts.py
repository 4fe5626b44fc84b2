"""The sentence that opens what a fit or an audit proves: whether the model is safe, and against what.

The bounds of a claim are against the weights that it lists as its baseline. A small ``supervised_excess`` does not make
those the supervised fit: where R is nearly flat, weights far from the fit have one too, and the unlabeled rows can
magnify the difference without limit. So there is a verdict only against a baseline that the problem supplies, or
against a whole box that is proved to hold every minimiser of R.
"""

from collections.abc import Callable
from decimal import DecimalException

from .limits import Invalid, spend

AGAINST_THE_FIT = {True: "The model is safe.", False: "The model is NOT safe."}
AGAINST_THE_SUPPLIED = {
    True: "The model never loses to the supplied baseline, which is not shown to be the supervised fit.",
    False: "The model can lose to the supplied baseline, which is not shown to be the supervised fit.",
}
NOT_SUPERVISED = "The baseline is not shown to be the supervised fit, so the model may be worse than that fit."
UNDECIDED = "It is left undecided whether the model is safe."
ONLY_SOFT = "It is left undecided whether the model is safe: it loses under a soft labeling, and no hard one is listed."
NOT_FEASIBLE = "It is left undecided whether the model is safe: its violation of the constraints could decide that."


def is_proved(check: Callable[[], bool]) -> bool:
    """For a statement that the file does not claim. An atom outside its domain then proves nothing, and is no error."""
    try:
        return check()
    except (Invalid, DecimalException):
        spend(0)  # Running out of work stays an error.
        return False


def opening(is_safe: bool, is_supplied: bool, holds_for_minimisers: Callable[[], bool]) -> str:
    """The sentence for a verdict that is proved against the listed baseline."""
    if is_supplied:
        return AGAINST_THE_SUPPLIED[is_safe]
    if is_proved(holds_for_minimisers):
        return AGAINST_THE_FIT[is_safe]
    return NOT_SUPERVISED


def safety_of(sentence: str) -> bool | None:
    """The verdict that an opening sentence gives."""
    for is_safe in (True, False):
        if sentence in (AGAINST_THE_FIT[is_safe], AGAINST_THE_SUPPLIED[is_safe]):
            return is_safe
    return None
