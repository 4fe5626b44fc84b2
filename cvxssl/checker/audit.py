"""The claim of an audit: anybody's model is safe, or some labeling makes it lose to the baseline."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from .arithmetic import ZERO, Q, Vector, at_most
from .baseline import check_baseline, locate_all_minimisers, read_baseline
from .feasibility import read_model
from .interface import Engine, Problem, W
from .knowledge import is_hard
from .limits import require
from .reading import optional_number, read_simplex, show
from .safety import opening
from .upper import check_upper, worst_case
from .verdicts import ONLY_SOFT, UNDECIDED


class AuditClaim(NamedTuple):
    """reached ≤ D(model, labeling) and max_q D(model, q) ≤ upper. ``labeling`` is empty where nothing is reached."""

    is_safe: bool | None
    upper: Q | None
    reached: Q | None
    labeling: list[Vector]


def read_audit(engine: Engine[W]) -> AuditClaim:
    """The verdict must follow from the two bounds on the model's worst case."""
    is_safe = engine.claim["is_safe"]
    upper = optional_number(engine.claim["upper"], "upper")
    reached = optional_number(engine.claim["reached"], "reached")
    require(is_safe is None or type(is_safe) is bool, "is_safe is not true, false or null")
    if is_safe is True:
        require(upper is not None and upper <= ZERO, "a safe model needs an upper bound of 0 or less")
    if is_safe is False:
        require(reached is not None and reached > ZERO, "an unsafe model must reach more than 0")
    labeling = []
    if reached is not None:
        knowledge = engine.problem.knowledge
        labeling = read_simplex(engine.proof["labeling"], knowledge.size, knowledge.n_classes, "the labeling")
        knowledge.check_labeling(labeling)
    return AuditClaim(is_safe, upper, reached, labeling)


def gain(problem: Problem[W], labeling: list[Vector], model: W, baseline: W) -> Vector:
    """Terms whose sum is at least −D(model, q) = R(baseline) − R(model) + Σ_ik q_ik·(c_ik(baseline) − c_ik(model))."""
    theirs = problem.losses(baseline, True)
    ours = problem.losses(model, False)
    terms = [theirs.risk, -ours.risk]
    for row in zip(labeling, ours.costs, theirs.costs, strict=True):
        terms += [q * (their - our) for q, our, their in zip(*row, strict=True) if q]
    return terms


def check_audit(engine: Engine[W]) -> Iterator[str]:
    """Yields the sentences that it has proved."""
    problem = engine.problem
    multipliers = engine.proof["multipliers"]
    baseline = read_baseline(engine)
    model, violation = read_model(engine)
    problem.check_domain(model)
    audit = read_audit(engine)
    minimisers = locate_all_minimisers(engine)
    if audit.reached is not None:
        loses = at_most(gain(problem, audit.labeling, model, baseline), [-audit.reached])
        require(loses, "the labeling is not proved to make the model lose that much")
    if audit.upper is not None:
        check_upper(problem, multipliers, model, baseline, audit.upper, "the model")

    if audit.is_safe is None:
        yield UNDECIDED
    elif audit.is_safe:
        yield opening(engine, True, model, baseline, minimisers, partial(worst_case, problem, multipliers))
    elif problem.knowledge.inequalities and not is_hard(audit.labeling):
        # Only with no knowledge is every soft labeling a mixture of hard ones, under one of which the model loses too.
        yield ONLY_SOFT
    else:
        yield opening(engine, False, model, baseline, minimisers, partial(gain, problem, audit.labeling))

    if audit.reached is not None:
        yield f"Under the listed labeling, its loss minus the baseline's is at least {show(audit.reached)}."
    if audit.upper is not None:
        yield f"Under every labeling, its loss minus the baseline's is at most {show(audit.upper)}."
    if violation and problem.has_constraints:
        yield f"The model may break the constraints, each by at most {show(violation)}."
    yield problem.description
    yield from check_baseline(engine, baseline)
