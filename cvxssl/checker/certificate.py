"""From a parsed certificate to its verdict: the table of versions and of their kinds of claim."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .arithmetic import Q
from .audit import check_audit
from .expressions import claims as expressions
from .expressions.game import Game
from .fit import check_fit
from .limits import require
from .linear.problem import Problem
from .membership import check_membership
from .reading import fields, kind_of, number
from .verdicts import safety_of

VERSION = 5


class Claim(NamedTuple):
    check: Callable[[Any, dict[str, Any], dict[str, Any]], Iterator[str]]  # yields the sentences that it has proved
    keys: str
    proof_keys: str
    newest_proof_keys: str = ""  # those that earlier versions lack; there they count as null


FIT = Claim(
    check_fit,
    "kind model baseline upper lower supervised_excess is_member exact",
    "feasible location multipliers lower supervised membership exact",
    "minimisers",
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
    "minimisers",
)
GAME_MEMBERSHIP = Claim(
    expressions.check_membership,
    "kind model is_member gain_bound gain_baseline",
    "feasible multipliers anchor q lower location membership factors invariants",
)
AUDIT = Claim(
    check_audit,
    "kind model baseline is_safe upper reached lower supervised_excess",
    "feasible multipliers labeling lower supervised",
    "minimisers",
)
GAME_AUDIT = Claim(
    expressions.check_audit,
    f"{AUDIT.keys} violation",
    f"{AUDIT.proof_keys} q factors invariants",
    "minimisers anchor",
)
# The kinds of claim that each version may make of a linear model, and of a game in expressions. Version 3 is version 1
# with one more kind of location.
LINEAR = {
    1: {"fit": FIT, "membership": MEMBERSHIP},
    3: {"fit": FIT, "membership": MEMBERSHIP},
    4: {"audit": AUDIT},
    VERSION: {"fit": FIT, "membership": MEMBERSHIP, "audit": AUDIT},
}
GAME = {
    2: {"fit": GAME_FIT, "membership": GAME_MEMBERSHIP},
    4: {"audit": GAME_AUDIT},
    VERSION: {"fit": GAME_FIT, "membership": GAME_MEMBERSHIP, "audit": GAME_AUDIT},
}


@dataclass(frozen=True)
class Verdict:
    """What a certificate proves. An invalid one has only a reason.

    ``bool(verdict)`` is ``valid``, except that an audit must also prove its model safe.

    Attributes
    ----------
    valid : bool
        Whether every claim was proved.
    reason : str
        Why, or why not.
    claim : str
        What was proved, about which data, one sentence to a line.
    assumptions : tuple of str
        The stated knowledge on which the guarantee rests.
    fingerprint : str
        Equal to ``Problem.fingerprint`` for the problem that the claim is about.
    upper, lower, supervised_excess : float or None
        The proven bounds against the listed baseline, rounded outward; None where the file claims none.
    is_safe : bool or None
        The verdict of an audit, whose certificate is valid if it proves that the model is not safe, too. None for
        other certificates, and where it is proved against neither a supplied baseline nor the supervised fit.
    """

    valid: bool
    reason: str
    claim: str = ""
    assumptions: tuple[str, ...] = ()
    fingerprint: str = ""
    upper: float | None = None
    lower: float | None = None
    supervised_excess: float | None = None
    is_safe: bool | None = None
    _is_audit: bool = field(default=False, repr=False)

    def __bool__(self) -> bool:
        return self.valid and (self.is_safe is True or not self._is_audit)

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


def states_expressions(certificate: dict[str, Any]) -> bool:
    """Whether its problem is a game in expressions, and not the rows of a linear model."""
    version, stated = certificate["version"], certificate["problem"]
    return version in GAME and (version not in LINEAR or (type(stated) is dict and "nodes" in stated))


def check(certificate: Any) -> Verdict:
    require(type(certificate) is dict and certificate.get("format") == "cvxssl-certificate", "it is not a certificate")
    version = certificate.get("version")
    require(
        type(version) is int and version in LINEAR | GAME,
        f"the version is not from 1 to {VERSION}, the only ones that this checker knows",
    )
    _, _, stated, claim, proof = fields(certificate, "format version problem claim proof", "the certificate")
    is_game = states_expressions(certificate)
    claims = (GAME if is_game else LINEAR)[version]
    loss = "the one that the expressions state," if is_game else "the penalised surrogate loss"
    kind = claims[kind_of(claim, claims, "the claim")]
    fields(claim, kind.keys, "the claim")
    if version == VERSION:
        fields(proof, f"{kind.proof_keys} {kind.newest_proof_keys}", "the proof")
    else:
        fields(proof, kind.proof_keys, "the proof")
        proof = proof | dict.fromkeys(kind.newest_proof_keys.split())
    is_sublevel = type(proof.get("location")) is dict and proof["location"].get("kind") == "sublevel"
    require(version >= 3 or not is_sublevel, "a sublevel location needs version 3")
    problem = Game(stated) if is_game else Problem(stated)
    labelings = problem.knowledge.check_feasible(proof["feasible"])
    lines = [
        *kind.check(problem, claim, proof),
        *labelings,
        f"The loss is {loss} on the given rows: nothing is proved about accuracy or new rows.",
    ]
    sides = {"upper": True, "lower": False, "supervised_excess": True}
    bounds = {key: as_float(number(claim[key], key), up) for key, up in sides.items() if claim.get(key) is not None}
    is_audit = claim["kind"] == "audit"
    return Verdict(
        True,
        "every claim is proved",
        "\n".join(lines),
        problem.knowledge.assumptions,
        problem.fingerprint,
        **bounds,
        is_safe=safety_of(lines[0]) if is_audit else None,
        _is_audit=is_audit,
    )
