"""The claim that a model is, or is not, a member of C: the set of those that are best under some labeling."""

from collections.abc import Iterator
from typing import Any

from .arithmetic import ZERO, Vector, total
from .limits import require
from .linear.derivatives import derivatives_of, slope_times
from .linear.dual import check_gain
from .linear.interior import check_interior
from .linear.location import check_location, located, minimiser
from .linear.problem import Box, Problem
from .linear.stationary import check_stationary
from .linear.surrogates import SURROGATES, Softmax
from .reading import fields, kind_of, number, show


def check_direction(problem: Problem, multipliers: Any, box: Box, direction: Vector) -> None:
    """Throughout the box, R_q falls along the direction for every q."""
    costs, derivatives = problem.costs, derivatives_of(problem.costs)
    radius = box.radius or [ZERO] * problem.size
    for row, slack, rate in zip(
        problem.constraints(), problem.slacks(box.centre), problem.slacks(direction), strict=True
    ):
        loose = slack > total(radius[j] for j, _ in row)
        require(loose or rate >= ZERO if problem.surrogate.ordered else not rate, "the direction breaks a constraint")
    _, derivative, label_multipliers = problem.knowledge.read_multipliers(multipliers)
    for w, r, v in zip(box.centre[: problem.n_coef], radius, direction, strict=False):
        derivative += slope_times(problem.penalty, (w - r, w + r), v, True)
    changes = problem.changes(direction, problem.rows)
    for i, (z, change) in enumerate(zip(problem.spans(box, problem.rows), changes, strict=True)):
        if i in problem.labeled:
            by_label = {problem.labels[i]: ZERO}
        else:
            by_label = dict(enumerate(label_multipliers[i - len(problem.labeled)]))
        rates = derivatives.rates(z, [o for k in by_label for o in derivatives.largest(z, k)], change)
        derivative += max(problem.omega[i] * rate - by_label[costs.label_of[o]] for o, rate in rates.items())
    require(derivative < ZERO, "the loss is not proved to fall along the direction")


def check_member(problem: Problem, value: Any, box: Box | None, minimises: bool) -> None:
    """The box, or with ``minimises`` the minimisers of R in it, belong to C. The theorem needs no box."""
    kind = kind_of(value, ["theorem", "stationary", "interior"], "the proof of a member")
    if kind == "theorem":
        fields(value, "kind", "the membership")
        require(minimises, "the theorem is only about minimisers of R")
        covered = isinstance(problem.costs, Softmax) or (
            problem.surrogate is SURROGATES["binary"] and problem.loss.never_rises
        )
        require(not problem.unlabeled or (covered and not problem.knowledge.assumptions), "the theorem does not apply")
    elif kind == "stationary":
        box = located(box)
        require(box.radius is None, "a stationary part is about a point, not a box")
        check_stationary(problem, fields(value, "kind stationary", "the membership")[1], box.centre, problem.rows)
    else:
        check_interior(problem, value, located(box), minimises)


def member(subject: str) -> str:
    return (
        f"Membership holds for {subject}: under some soft labeling no model has a lower loss, so none gains under all."
    )


def check_membership(problem: Problem, claim: dict[str, Any], proof: dict[str, Any]) -> Iterator[str]:
    location = check_location(problem, proof["location"])
    yield problem.description
    minimises, is_member = claim["model"] is None, claim["is_member"]
    box = location if minimises else Box(problem.weights(claim["model"], "the model"))
    subject = minimiser(location) if minimises else "the model listed in the claim"
    require(is_member is None or type(is_member) is bool, "is_member is not true, false or null")
    require(is_member is False or claim["direction"] is None, "only a non-member has a direction")
    if problem.baseline is not None and box != Box(problem.baseline):
        yield "Nothing is claimed about the baseline that was supplied with the problem."
    if is_member is None:
        yield "Membership is left undecided."
    elif is_member:
        check_member(problem, proof["membership"], box, minimises)
        yield member(subject)
    else:
        box = located(box)
        kind_of(proof["membership"], ["direction"], "the proof of a non-member")
        _, multipliers = fields(proof["membership"], "kind multipliers", "the membership")
        check_direction(problem, multipliers, box, problem.direction(claim["direction"], "the direction"))
        yield f"Membership fails for {subject}: a small step along the direction lowers the loss under every labeling."

    if claim["gain_baseline"] is not None:
        other = Box(problem.weights(claim["gain_baseline"], "gain_baseline"))
        if other != box:  # What is proved of the member says nothing about other weights.
            box, subject, is_member = other, "the weights listed as gain_baseline", None
    if claim["gain_bound"] is not None:
        bound = number(claim["gain_bound"], "gain_bound")
        if not (is_member and bound >= ZERO):
            check_gain(problem, proof["lower"], located(box), bound, "gain_bound")
        yield f"Against {subject}, no model gains more than {show(bound)} under every labeling."
