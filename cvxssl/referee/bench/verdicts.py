"""Judging a solver's reply by the audit, never by what the solver says of itself."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cvxssl.api.base import admissible_weights
from cvxssl.errors import InputError
from cvxssl.referee.bench.instance import as_model
from cvxssl.referee.bench.reference import Reference
from cvxssl.referee.bench.replies import Reply

#: The statuses of an answer that was audited.
JUDGED = ("solved", "safe", "unsafe", "undecided")
_BY_SAFETY = {True: "safe", False: "unsafe", None: "undecided"}
_LONGEST_MESSAGE = 300


@dataclass(frozen=True, kw_only=True)
class AnswerVerdict:
    """A row of a report's ``results``, after its problem and its solver."""

    status: str
    is_safe: bool | None = None
    worst_case: float = math.nan
    suboptimality: float = math.nan
    relative_suboptimality: float = math.nan
    seconds: float
    message: str


def judge_reply(reference: Reference, reply: Reply, tolerance: float) -> AnswerVerdict:
    """Solved means: proved safe, and with a proven suboptimality of at most tolerance·scale."""
    message = _printable(reply.message)
    if reply.failure is not None:
        return AnswerVerdict(status=reply.failure, seconds=reply.seconds, message=message)
    weights = np.array(reply.weights)
    if not np.isfinite(weights).all():
        return AnswerVerdict(status="not finite", seconds=reply.seconds, message=message)
    model = as_model(reference.instance, weights)
    try:
        with np.errstate(all="ignore"):
            admissible_weights(reference.problem, model, "The answer")
    except InputError as error:
        return AnswerVerdict(status="infeasible", seconds=reply.seconds, message=_printable(str(error)))

    audit = reference.problem.audit(model)
    status = _BY_SAFETY[audit.is_safe]
    if audit.is_safe and audit.suboptimality <= tolerance * reference.scale:
        status = "solved"
    return AnswerVerdict(
        status=status,
        is_safe=audit.is_safe,
        worst_case=audit.worst_case,
        suboptimality=audit.suboptimality,
        relative_suboptimality=audit.suboptimality / reference.scale,
        seconds=reply.seconds,
        message=message,
    )


def judge_iterates(
    reference: Reference, reply: Reply, verdict: AnswerVerdict
) -> Iterator[tuple[int, float, float, float]]:
    """The step, the seconds, the worst case and the suboptimality of each iterate that was kept."""
    for iterate in reply.iterates:
        if iterate.weights == reply.weights:
            bounds = (verdict.worst_case, verdict.suboptimality)
        else:
            bounds = reference.bounds(iterate.weights)
        yield iterate.step, iterate.seconds, *bounds


def _printable(message: str) -> str:
    return "".join(c if c.isprintable() else " " for c in message[:_LONGEST_MESSAGE])
