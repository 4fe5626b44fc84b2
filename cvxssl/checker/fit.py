"""The claim of a fit: the upper bound, and whatever else it states of the baseline and the value of the game."""

from collections.abc import Iterator
from functools import partial

from .arithmetic import ZERO, Q
from .baseline import check_baseline, locate, locate_all_minimisers, read_baseline
from .exact import check_exact
from .feasibility import read_model
from .interface import Engine, Location, W
from .limits import require
from .membership import membership_holds
from .reading import number, show
from .safety import opening
from .upper import check_upper, worst_case


def check_fit(engine: Engine[W]) -> Iterator[str]:
    """Yields the sentences that it has proved."""
    problem = engine.problem
    claim = engine.claim
    location = locate(engine, "location")
    baseline = read_baseline(engine)
    model, violation = read_model(engine)
    upper = number(claim["upper"], "upper")
    check_safety(engine, model, baseline, upper)
    minimisers = locate_all_minimisers(engine)
    is_baseline = model.centre == baseline.centre

    terms = partial(worst_case, problem, engine.proof["multipliers"])
    yield opening(engine, True, model, baseline, minimisers, terms)
    yield problem.description
    yield f"Under every labeling, the model's loss minus the baseline's is at most {show(upper)}."
    if is_baseline:
        yield "The model is the baseline."
    if problem.has_constraints:
        yield describe_violation(violation, is_baseline)
    yield from check_baseline(engine, baseline)
    if claim["is_member"] is not None:
        require(claim["is_member"] is True, "is_member of a fit is not true or null")
        require(is_baseline, "the model of a member is not the baseline")
        yield check_baseline_is_member(engine, baseline, location)
    if claim.get("exact") is not None:
        yield check_exact(engine, location)


def check_safety(engine: Engine[W], model: W, baseline: W, upper: Q) -> None:
    """max_q D ≤ upper ≤ 0 for the model. Unless that is the baseline, the same holds for a feasible point."""
    problem = engine.problem
    require(upper <= ZERO, "the upper bound is above 0")
    if model.centre == baseline.centre:
        require(upper == ZERO, problem.wording.baseline_cannot_gain)
        return
    multipliers = engine.proof["multipliers"]
    check_upper(problem, multipliers, model, baseline, upper, "the model")
    anchor = engine.anchor()
    if anchor is None:
        require(problem.meets(model), "the model has no anchor, and is not proved to meet the constraints exactly")
    else:
        check_upper(problem, multipliers, anchor, baseline, upper, "the anchor")


def describe_violation(violation: Q, is_baseline: bool) -> str:
    if not violation:
        return "The model meets the constraints exactly."
    words = f"The model may break the constraints, each by at most {show(violation)}"
    if is_baseline:
        return f"{words}."
    return f"{words}; a point that meets them exactly has the same bound."


def check_baseline_is_member(engine: Engine[W], baseline: W, location: Location[W]) -> str:
    """Unless it is supplied, the baseline only approximates a minimiser of R, and the claim is about the minimiser."""
    if engine.problem.baseline is None:
        engine.check_minimisers_are_members(location.weights)
        return membership_holds(location.subject)
    engine.check_member(baseline)
    return membership_holds("the baseline")
