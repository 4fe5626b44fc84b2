"""From a parsed certificate to its verdict."""

import math
import sys
from collections.abc import Callable, Iterator
from decimal import DecimalException
from typing import Any

from .arithmetic import Q
from .audit import check_audit
from .expressions.engine import ExpressionEngine
from .fit import check_fit
from .interface import Engine, W
from .limits import Invalid
from .linear.engine import LinearEngine
from .membership import check_membership
from .reading import Document, optional_number
from .verdicts import Verdict, safety_of
from .versions import read_claim_and_proof, states_expressions

CHECKS: dict[str, Callable[[Engine[Any]], Iterator[str]]] = {
    "fit": check_fit,
    "membership": check_membership,
    "audit": check_audit,
}
LARGEST_FLOAT = Q(*sys.float_info.max.as_integer_ratio())


def check(certificate: Any) -> Verdict:
    """The verdict of a valid certificate. Any other raises ``Invalid``."""
    claim, proof = read_claim_and_proof(certificate)
    try:
        if states_expressions(certificate):
            return check_claim(ExpressionEngine(certificate["problem"], claim, proof))
        return check_claim(LinearEngine(certificate["problem"], claim, proof))
    except DecimalException:
        raise Invalid("a value is larger than the limit") from None


def check_claim(engine: Engine[W]) -> Verdict:
    problem = engine.problem
    claim = engine.claim
    which_labelings = problem.knowledge.check_feasible(engine.proof["feasible"])
    check_kind = CHECKS[claim["kind"]]
    sentences = [
        *check_kind(engine),
        *which_labelings,
        f"The loss is {problem.wording.loss} on the given rows: nothing is proved about accuracy or new rows.",
    ]
    is_audit = claim["kind"] == "audit"
    return Verdict(
        valid=True,
        reason="every claim is proved",
        claim="\n".join(sentences),
        assumptions=problem.knowledge.assumptions,
        fingerprint=problem.fingerprint,
        upper=rounded_bound(claim, "upper", up=True),
        lower=rounded_bound(claim, "lower", up=False),
        supervised_excess=rounded_bound(claim, "supervised_excess", up=True),
        is_safe=safety_of(sentences[0]) if is_audit else None,
        _is_audit=is_audit,
    )


def rounded_bound(claim: Document, key: str, up: bool) -> float | None:
    """The nearest float on that side of a bound, if the claim has the bound."""
    bound = optional_number(claim.get(key), key)
    if bound is None:
        return None
    clipped = max(-LARGEST_FLOAT, min(bound, LARGEST_FLOAT))
    nearest = clipped.n / clipped.d
    error = Q(*nearest.as_integer_ratio()) - bound
    if up and error.n < 0:
        return math.nextafter(nearest, math.inf)
    if not up and error.n > 0:
        return math.nextafter(nearest, -math.inf)
    return nearest
