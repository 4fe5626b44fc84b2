"""A certificate: the problem, a claim and its proof, in the JSON format of docs/formats.md.

The three kinds of claim are written here. The problem and the parts of the proof come from the engine.
"""

import json
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Protocol

import numpy as np
from flint import fmpq

from cvxssl import checker
from cvxssl.arithmetic.interval import Interval
from cvxssl.arithmetic.rational import Exact, Rational
from cvxssl.errors import InputError
from cvxssl.solving.engine import CertificateProblem
from cvxssl.solving.findings import AuditResult, Decision, Document, Fit
from cvxssl.utils.storage import PathLike, atomic_text

_FORMAT = "cvxssl-certificate"
_LARGEST_FLOAT = 2**1023


class Claim(Protocol):
    def documents(self, problem: CertificateProblem) -> tuple[Document, Document]:
        """The claim and its proof."""


@dataclass(frozen=True, eq=False)
class FitClaim:
    fit: Fit

    def documents(self, problem: CertificateProblem) -> tuple[Document, Document]:
        fit = self.fit
        assert fit.proof is not None
        exact = None
        if fit.exact is not None:
            exact = {
                "value": fit.exact.value,
                "model": problem.weights(fit.exact.model),
                "baseline": problem.weights(fit.exact.baseline),
            }
        claim, proof = _about_baseline(problem, fit, fit.model)
        claim |= {"upper": fit.upper, "violation": fit.violation, "is_member": fit.is_member or None, "exact": exact}
        return {"kind": "fit"} | claim, proof | fit.proof.of_model()


@dataclass(frozen=True, eq=False)
class MembershipClaim:
    """About these weights or, if there are none, about the minimisers of R."""

    w: np.ndarray | None
    decision: Decision

    def documents(self, problem: CertificateProblem) -> tuple[Document, Document]:
        decision = self.decision
        gain_bound = finite(decision.gain_bound)

        def listed(w: np.ndarray | Exact | None) -> object:
            return None if w is None else problem.weights(w)

        claim: Document = {
            "kind": "membership",
            "model": listed(self.w),
            "is_member": decision.is_member,
            "direction": listed(decision.direction),
            "gain_bound": gain_bound,
            "gain_baseline": None if gain_bound is None else listed(decision.gain_baseline),
        }
        return claim, decision.proof()


@dataclass(frozen=True, eq=False)
class AuditClaim:
    """``fit`` is a solve of the game, whose bounds on the baseline and on the value serve here."""

    result: AuditResult
    fit: Fit

    def documents(self, problem: CertificateProblem) -> tuple[Document, Document]:
        result = self.result
        reached = None
        labeling = None
        if result.is_safe is False:
            # A float is easier to read, but an exact loss may be too small for one, or too large.
            reached = Interval.of(min(result.reached, _LARGEST_FLOAT)).lower or result.reached
            labeling = result.q.by_label(problem.labelings)
        claim, proof = _about_baseline(problem, self.fit, result.w)
        claim |= {
            "is_safe": result.is_safe,
            "upper": finite(result.upper),
            "reached": reached,
            "violation": result.violation,
        }
        proof |= {"multipliers": result.multipliers, "labeling": labeling, "anchor": result.anchor}
        return {"kind": "audit"} | claim, proof


def _about_baseline(problem: CertificateProblem, fit: Fit, model: np.ndarray) -> tuple[Document, Document]:
    """The keys that a fit and an audit share."""
    assert fit.proof is not None
    claim = {
        "model": problem.weights(model),
        "baseline": problem.weights(fit.baseline),
        "lower": finite(fit.lower),
        "supervised_excess": finite(fit.supervised_excess),
    }
    # Against a box around every minimiser of R, the checker can give a verdict with no help from us.
    locate = problem.supplied is None and not np.array_equal(model, fit.baseline)
    return claim, fit.proof.of_baseline(fit, locate)


class Certificate:
    """A claim with its proof and all of the data, which :func:`cvxssl.verify` checks without trusting us."""

    def __init__(self, problem: CertificateProblem, claim: Claim) -> None:
        self._problem = problem
        self._claim = claim

    def __repr__(self) -> str:
        return "<Certificate: write it with .save(path), and check it with cvxssl.verify>"

    def save(self, path: PathLike) -> None:
        """Write the certificate as JSON. It holds every row, so share it only where the data may go."""
        text = self.text()
        with atomic_text(path) as stream:
            stream.write(text)

    @np.errstate(all="ignore")
    def text(self) -> str:
        """What ``save`` writes."""
        problem = self._problem
        problem.require_small()
        claim, proof = self._claim.documents(problem)
        proof["feasible"] = feasible_labeling(problem)
        text = dumps(
            {
                "format": _FORMAT,
                "version": checker.VERSION,
                "problem": problem.document(),
                "claim": {key: value for key, value in claim.items() if key not in problem.absent_keys},
                "proof": {key: value for key, value in proof.items() if key not in problem.absent_keys},
            }
        )
        if len(text) >= checker.MAX_BYTES:
            raise InputError(f"The certificate would have {len(text):,} bytes, and the limit is {checker.MAX_BYTES:,}.")
        return text + "\n"


def feasible_labeling(problem: CertificateProblem) -> list[list[Rational]] | None:
    """Where there is knowledge, a labeling that meets it. Anything would follow if none did."""
    return None if problem.feasible is None else problem.feasible.by_label(problem.labelings)


def dumps(document: object, sort_keys: bool = False) -> str:
    """JSON, in which a rational that is no float is a hexadecimal fraction."""
    return json.dumps(document, separators=(",", ":"), allow_nan=False, default=_encoded, sort_keys=sort_keys)


def _encoded(value: Any) -> object:
    if isinstance(value, Exact):
        return value.rationals()
    if not isinstance(value, fmpq | Fraction):
        return value.tolist()
    top = int(value.numerator)
    bottom = int(value.denominator)
    is_power_of_two = bottom.bit_count() == 1
    if is_power_of_two and top.bit_length() <= 53 and bottom.bit_length() <= 1000:
        return top / bottom
    return f"{top:#x}/{bottom:#x}"  # Python refuses to write long integers in decimal.


def finite(bound: float) -> float | None:
    return bound if np.isfinite(bound) else None
