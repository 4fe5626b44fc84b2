"""The claim of an audit: anybody's model is safe, or some labeling makes it lose to the baseline."""

from collections.abc import Callable, Iterator
from typing import Any

from .arithmetic import ZERO, Q, Vector, at_most
from .fit import NOT_SUPERVISED, check_baseline, is_supervised, read_baseline
from .knowledge import Knowledge
from .limits import require
from .problem import Box, Problem
from .reading import number, read_simplex, show
from .upper import check_upper

Costs = Iterator[Vector]  # for each unlabeled row, a bound on each label's cost
VERDICTS = {True: "The model is safe.", False: "The model is NOT safe."}


def check_verdict(
    claim: dict[str, Any], supervised: bool, prove_upper: Callable[[Q], None], prove_reached: Callable[[Q], None]
) -> Iterator[str]:
    """The verdict must follow from the two bounds on the model's worst case."""
    is_safe = claim["is_safe"]
    upper, reached = (None if claim[key] is None else number(claim[key], key) for key in ("upper", "reached"))
    require(is_safe is None or type(is_safe) is bool, "is_safe is not true, false or null")
    require(
        is_safe is not True or (upper is not None and upper <= ZERO), "a safe model needs an upper bound of 0 or less"
    )
    require(is_safe is not False or (reached is not None and reached > ZERO), "an unsafe model must reach more than 0")
    if not supervised:
        yield NOT_SUPERVISED
    if is_safe is None:
        yield "It is left undecided whether the model is safe."
    elif supervised:
        yield VERDICTS[is_safe]
    else:
        yield f"The model {'never loses' if is_safe else 'can lose'} to that baseline."
    if reached is not None:
        prove_reached(reached)
        yield f"Under the listed labeling, its loss minus the baseline's is at least {show(reached)}."
    if upper is not None:
        prove_upper(upper)
        yield f"Under every labeling, its loss minus the baseline's is at most {show(upper)}."


def check_reached(knowledge: Knowledge, labeling: Any, risks: Vector, ours: Costs, theirs: Costs, reached: Q) -> None:
    """D(model, q) ≥ reached. The sum of ``risks`` is at least the baseline's risk less the model's."""
    q = read_simplex(labeling, knowledge.size, knowledge.n_classes, "the labeling")
    knowledge.check_labeling(q)
    terms = [x * (b - a) for row in zip(q, ours, theirs, strict=True) for x, a, b in zip(*row, strict=True) if x]
    require(at_most([*risks, *terms], [-reached]), "the labeling is not proved to make the model lose that much")


def check_audit(problem: Problem, claim: dict[str, Any], proof: dict[str, Any]) -> Iterator[str]:
    model, baseline = problem.weights(claim["model"], "the model"), read_baseline(problem, claim)

    def prove_reached(reached: Q) -> None:
        risks = [problem.risk(baseline, True), -problem.risk(model, False)]
        costs = problem.unlabeled_costs(Box(model), False), problem.unlabeled_costs(Box(baseline), True)
        check_reached(problem.knowledge, proof["labeling"], risks, *costs, reached)

    def prove_upper(upper: Q) -> None:
        check_upper(problem, proof["multipliers"], model, baseline, upper)

    yield from check_verdict(claim, is_supervised(problem, claim), prove_upper, prove_reached)
    yield problem.description
    yield from check_baseline(problem, claim, proof, baseline)
