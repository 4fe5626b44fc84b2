"""The certificate of an audit, in the format of docs/formats.md: for a built-in model and for any other."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.linear.proofs.certificate import finite
from cvxssl.solving.responsibilities import Responsibilities

_LARGE = 2**1023


@dataclass(frozen=True, eq=False)
class Judgement:
    """reached ≤ D(model, q) ≤ max_q D ≤ worst_case, where the multipliers prove the last.

    ``is_baseline`` says that the model is the baseline to rounding, and ``violation`` how far it breaks constraints.
    ``anchor`` is then a feasible point beside the model, which has the same verdict.
    """

    model: np.ndarray
    is_safe: bool | None
    worst_case: float
    multipliers: np.ndarray
    reached: Any
    q: Responsibilities
    is_baseline: bool
    notes: list[str]
    violation: float = 0.0
    anchor: Any = None


@dataclass(frozen=True, eq=False)
class AuditProof:
    """``fit`` is the proof of a solve, of which the parts about the baseline and the value serve here."""

    judged: Judgement
    fit: Any

    def parts(self, stated: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        judged, is_unsafe = self.judged, self.judged.is_safe is False
        claim, proof = replace(self.fit, model=judged.model).parts(stated)
        claim = {key: claim[key] for key in claim if key not in ("is_member", "exact")}
        proof = {key: proof[key] for key in proof if key not in ("location", "membership", "exact")}
        # A float is easier to read, but an exact loss may be too small for one, or too large.
        reached = (Interval.of(min(judged.reached, _LARGE)).lower or judged.reached) if is_unsafe else None
        claim |= {"kind": "audit", "is_safe": judged.is_safe, "upper": finite(judged.worst_case), "reached": reached}
        if "violation" in claim:
            claim["violation"] = judged.violation
            proof["anchor"] = judged.anchor
        proof |= {"multipliers": judged.multipliers, "labeling": judged.q.by_label(stated.game) if is_unsafe else None}
        return claim, proof
