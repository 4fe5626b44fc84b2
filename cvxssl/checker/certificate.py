"""From a parsed certificate to its verdict: the table of versions and of their kinds of claim."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from .arithmetic import Q
from .expressions import claims as expressions
from .expressions.game import Game
from .fit import check_fit
from .limits import require
from .membership import check_membership
from .problem import Problem
from .reading import fields, kind_of, number


class Claim(NamedTuple):
    check: Callable[[Any, dict[str, Any], dict[str, Any]], Iterator[str]]  # yields the sentences that it has proved
    keys: str
    proof_keys: str


FIT = Claim(
    check_fit,
    "kind model baseline upper lower supervised_excess is_member exact",
    "feasible location multipliers lower supervised membership exact",
)
MEMBERSHIP = Claim(
    check_membership,
    "kind model is_member direction gain_bound gain_baseline",
    "feasible location membership lower",
)
GAME_FIT = Claim(
    expressions.check_fit,
    "kind model baseline upper lower supervised_excess violation is_member",
    "feasible multipliers anchor q lower supervised location membership factors invariants",
)
GAME_MEMBERSHIP = Claim(
    expressions.check_membership,
    "kind model is_member gain_bound gain_baseline",
    "feasible multipliers anchor q lower location membership factors invariants",
)
# Each version has a reader of its problem, its kinds of claim, and words for its loss. Of a problem, this file uses
# only ``knowledge`` and ``fingerprint``.
VERSIONS: dict[int, tuple[Callable[[Any], Problem | Game], dict[str, Claim], str]] = {
    1: (Problem, {"fit": FIT, "membership": MEMBERSHIP}, "the penalised surrogate loss"),
    2: (Game, {"fit": GAME_FIT, "membership": GAME_MEMBERSHIP}, "the one that the expressions state,"),
}
VERSIONS[3] = VERSIONS[1]  # with one more kind of location


@dataclass(frozen=True)
class Verdict:
    """What a certificate proves. An invalid one has only a reason.

    Attributes
    ----------
    valid : bool
        Whether every claim was proved; also the value of ``bool(verdict)``.
    reason : str
        Why, or why not.
    claim : str
        What was proved, about which data, one sentence to a line.
    assumptions : tuple of str
        The stated knowledge on which the guarantee rests.
    fingerprint : str
        Equal to ``Problem.fingerprint`` for the problem that the claim is about.
    upper, lower, supervised_excess : float or None
        The proven bounds, rounded outward; None where the file claims none.
    """

    valid: bool
    reason: str
    claim: str = ""
    assumptions: tuple[str, ...] = ()
    fingerprint: str = ""
    upper: float | None = None
    lower: float | None = None
    supervised_excess: float | None = None

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        if not self.valid:
            return f"Invalid certificate: {self.reason}."
        assumptions = self.assumptions or ("Nothing is assumed about the labels of the unlabeled rows.",)
        return "\n".join(["Valid certificate.", self.claim, *assumptions, f"Fingerprint: {self.fingerprint}"])


def as_float(x: Q, up: bool) -> float:
    """The nearest float on that side."""
    largest = Q(*sys.float_info.max.as_integer_ratio())
    near = max(-largest, min(x, largest))
    result = near.n / near.d
    rounded = Q(*result.as_integer_ratio())
    return result if (x <= rounded if up else rounded <= x) else math.nextafter(result, math.inf if up else -math.inf)


def check(certificate: Any) -> Verdict:
    require(type(certificate) is dict and certificate.get("format") == "cvxssl-certificate", "it is not a certificate")
    version = certificate.get("version")
    require(
        type(version) is int and version in VERSIONS,
        "the version is not 1, 2 or 3, the only ones that this checker knows",
    )
    _, _, stated, claim, proof = fields(certificate, "format version problem claim proof", "the certificate")
    read_problem, claims, loss = VERSIONS[version]
    check_claim, claim_keys, proof_keys = claims[kind_of(claim, claims, "the claim")]
    fields(claim, claim_keys, "the claim")
    fields(proof, proof_keys, "the proof")
    is_sublevel = type(proof["location"]) is dict and proof["location"].get("kind") == "sublevel"
    require(version == 3 or not is_sublevel, "a sublevel location needs version 3")
    problem = read_problem(stated)
    problem.knowledge.check_feasible(proof["feasible"])
    assumptions = problem.knowledge.assumptions
    lines = [
        *check_claim(problem, claim, proof),
        "Labelings are those of the unlabeled rows, soft ones included"
        + (", that meet the stated knowledge." if assumptions else "."),
        f"The loss is {loss} on the given rows: nothing is proved about accuracy or new rows.",
    ]
    sides = {"upper": True, "lower": False, "supervised_excess": True}
    bounds = {key: as_float(number(claim[key], key), up) for key, up in sides.items() if claim.get(key) is not None}
    return Verdict(True, "every claim is proved", "\n".join(lines), assumptions, problem.fingerprint, **bounds)
