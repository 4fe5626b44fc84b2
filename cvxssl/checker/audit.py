"""The claim of an audit: anybody's model is safe, or some labeling makes it lose to the baseline."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .arithmetic import ONE, ZERO, Q, Vector, at_most
from .fit import check_baseline, read_baseline
from .knowledge import Knowledge
from .limits import require
from .linear.location import check_minimisers
from .linear.problem import Box, Problem
from .reading import number, read_simplex, show
from .upper import check_upper, worst_case
from .verdicts import ONLY_SOFT, UNDECIDED, opening

Costs = Iterator[Vector]  # for each unlabeled row, a bound on each label's cost


class AuditClaim(NamedTuple):
    """reached ≤ D(model, labeling) and max_q D(model, q) ≤ upper. ``labeling`` is empty where nothing is reached."""

    is_safe: bool | None
    upper: Q | None
    reached: Q | None
    labeling: list[Vector]

    def sentences(self) -> Iterator[str]:
        if self.reached is not None:
            yield f"Under the listed labeling, its loss minus the baseline's is at least {show(self.reached)}."
        if self.upper is not None:
            yield f"Under every labeling, its loss minus the baseline's is at most {show(self.upper)}."


def read_audit(knowledge: Knowledge, claim: dict[str, Any], proof: dict[str, Any]) -> AuditClaim:
    """The verdict must follow from the two bounds on the model's worst case."""
    is_safe = claim["is_safe"]
    upper, reached = (None if claim[key] is None else number(claim[key], key) for key in ("upper", "reached"))
    require(is_safe is None or type(is_safe) is bool, "is_safe is not true, false or null")
    require(
        is_safe is not True or (upper is not None and upper <= ZERO), "a safe model needs an upper bound of 0 or less"
    )
    require(is_safe is not False or (reached is not None and reached > ZERO), "an unsafe model must reach more than 0")
    labeling = []
    if reached is not None:
        labeling = read_simplex(proof["labeling"], knowledge.size, knowledge.n_classes, "the labeling")
        knowledge.check_labeling(labeling)
    return AuditClaim(is_safe, upper, reached, labeling)


def without_verdict(knowledge: Knowledge, audit: AuditClaim) -> str | None:
    """The opening sentence, where the bounds give no verdict about real labelings.

    With no knowledge, a soft labeling is a mixture of hard ones, so the model loses under one of those too.
    """
    if audit.is_safe is None:
        return UNDECIDED
    is_hard = all(ONE in row for row in audit.labeling)
    if not audit.is_safe and knowledge.inequalities and not is_hard:
        return ONLY_SOFT
    return None


def gain_terms(labeling: list[Vector], risks: Vector, ours: Costs, theirs: Costs) -> Vector:
    """Terms whose sum is at least −D(model, q). That of ``risks`` is at least the baseline's risk less the model's."""
    terms = list(risks)
    for row in zip(labeling, ours, theirs, strict=True):
        terms += [q * (b - a) for q, a, b in zip(*row, strict=True) if q]
    return terms


def check_reached(terms: Vector, reached: Q) -> None:
    require(at_most(terms, [-reached]), "the labeling is not proved to make the model lose that much")


def check_audit(problem: Problem, claim: dict[str, Any], proof: dict[str, Any]) -> Iterator[str]:
    model = problem.weights(claim["model"], "the model")
    baseline = read_baseline(problem, claim)
    audit = read_audit(problem.knowledge, claim, proof)
    minimisers = check_minimisers(problem, proof["minimisers"])

    def gain(against: Box) -> Vector:
        risks = [problem.risk(against, True), -problem.risk(Box(model), False)]
        ours = problem.unlabeled_costs(Box(model), False)
        return gain_terms(audit.labeling, risks, ours, problem.unlabeled_costs(against, True))

    def holds_for_minimisers() -> bool:
        if minimisers is None:
            return False
        if audit.is_safe:
            return worst_case(problem, proof["multipliers"], model, minimisers) <= ZERO
        return not at_most([ZERO], gain(minimisers))

    if audit.reached is not None:
        check_reached(gain(Box(baseline)), audit.reached)
    if audit.upper is not None:
        check_upper(problem, proof["multipliers"], model, baseline, audit.upper)
    is_supplied = problem.baseline is not None
    yield without_verdict(problem.knowledge, audit) or opening(bool(audit.is_safe), is_supplied, holds_for_minimisers)
    yield from audit.sentences()
    yield problem.description
    yield from check_baseline(problem, claim, proof, baseline)
