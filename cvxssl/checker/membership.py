"""The claim that a model is, or is not, a member of C: the set of those that are best under some labeling."""

from collections.abc import Iterator

from .arithmetic import ZERO
from .baseline import locate
from .interface import Engine, W, is_point, located
from .limits import require
from .reading import number, show


def membership_holds(subject: str) -> str:
    return (
        f"Membership holds for {subject}: under some soft labeling no model has a lower loss, so none gains under all."
    )


def check_membership(engine: Engine[W]) -> Iterator[str]:
    """Yields the sentences that it has proved. They are about the listed model or, with none, the minimisers of R."""
    problem = engine.problem
    claim = engine.claim
    weights, subject = locate(engine, "location")
    if claim["model"] is not None:
        weights = problem.read_point(claim["model"], "the model")
        subject = "the model listed in the claim"
    is_member = claim["is_member"]
    require(is_member is None or type(is_member) is bool, "is_member is not true, false or null")
    require(is_member is False or claim.get("direction") is None, "only a non-member has a direction")

    yield problem.description
    if problem.baseline is not None and not is_point(weights, problem.baseline):
        yield "Nothing is claimed about the baseline that was supplied with the problem."
    if is_member is None:
        yield "Membership is left undecided."
    elif not is_member:
        reason = engine.check_non_member(located(weights))
        yield f"Membership fails for {subject}: {reason}."
    elif claim["model"] is None:
        engine.check_minimisers_are_members(weights)
        yield membership_holds(subject)
    else:
        engine.check_member(located(weights))
        yield membership_holds(subject)
    yield from check_gain_bound(engine, weights, subject, bool(is_member))


def check_gain_bound(engine: Engine[W], weights: W | None, subject: str, is_member: bool) -> Iterator[str]:
    """How much any model can gain on the subject of the claim, or on ``gain_baseline`` where that is listed."""
    claim = engine.claim
    wording = engine.problem.wording
    if claim["gain_baseline"] is not None:
        other = engine.problem.read_point(claim["gain_baseline"], "gain_baseline")
        if not is_point(weights, other.centre):
            weights = other
            subject = wording.gain_baseline
            is_member = False  # What is proved of the subject says nothing about other weights.
    if claim["gain_bound"] is None:
        return
    bound = number(claim["gain_bound"], "gain_bound")
    follows_from_membership = is_member and bound >= ZERO
    if not follows_from_membership:
        engine.check_gain(located(weights), bound, "gain_bound")
    yield f"Against {subject}, no {wording.model} gains more than {show(bound)} under every labeling."
