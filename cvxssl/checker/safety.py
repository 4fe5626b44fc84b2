"""The sentence that opens what a fit or an audit proves: whether the model is safe, and against what.

The bounds of a claim are against the weights that it lists as its baseline. A small ``supervised_excess`` does not make
those the supervised fit: where R is nearly flat, weights far from the fit have one too, and the unlabeled rows can
magnify the difference without limit. So there is a verdict only against a baseline that the problem supplies, or
against a whole box that is proved to hold every minimiser of R.

A model that breaks the constraints could owe its verdict to that, unless it is the baseline. So the verdict must also
hold, strictly, for an anchor near the model.
"""

from collections.abc import Callable
from decimal import DecimalException

from .arithmetic import ZERO, Vector, at_most, sum_is_negative
from .feasibility import is_near
from .interface import Engine, W
from .limits import Invalid, spend
from .verdicts import AGAINST_THE_FIT, AGAINST_THE_SUPPLIED, NOT_FEASIBLE, NOT_SUPERVISED


def is_proved(check: Callable[[], bool]) -> bool:
    """For a statement that the file does not claim. An atom outside its domain then proves nothing, and is no error."""
    try:
        return check()
    except (Invalid, DecimalException):
        spend(0)  # Running out of work stays an error.
        return False


def opening(
    engine: Engine[W], is_safe: bool, model: W, baseline: W, minimisers: W | None, terms: Callable[[W, W], Vector]
) -> str:
    """The sentence for a verdict that is already proved for the model against the listed baseline.

    The verdict holds strictly for a point against other weights if the sum of ``terms(point, other)`` is below 0.
    """
    problem = engine.problem
    is_feasible = problem.meets(model)

    def holds_strictly(point: W, other: W) -> bool:
        return is_proved(lambda: sum_is_negative(terms(point, other)))

    anchor = None
    if not is_feasible and model.centre != baseline.centre:
        anchor = engine.anchor()
        if anchor is None or not is_near(anchor.centre, model.centre) or not holds_strictly(anchor, baseline):
            return NOT_FEASIBLE

    if problem.baseline is not None:
        return AGAINST_THE_SUPPLIED[is_safe]
    if minimisers is None:
        return NOT_SUPERVISED

    if anchor is not None:
        holds = holds_strictly(model, minimisers) and holds_strictly(anchor, minimisers)
    elif not is_feasible:
        holds = False
    elif is_safe and problem.ties_are_safe:
        holds = is_proved(lambda: at_most(terms(model, minimisers), [ZERO]))
    else:
        holds = holds_strictly(model, minimisers)
    return AGAINST_THE_FIT[is_safe] if holds else NOT_SUPERVISED
