"""The versions of the format: the kinds of claim that each may make, and their keys."""

from typing import Any, NamedTuple

from .limits import require
from .reading import Document, fields, has_kind, items, kind_of

VERSION = 5
NEWEST_ATOMS = ("sum_largest", "rel_entr", "geo_mean")


class Keys(NamedTuple):
    """The keys of one kind of claim and of its proof. Earlier versions lack the newest, which there count as null."""

    claim: str
    proof: str
    newest_claim: str = ""
    newest_proof: str = ""


LINEAR_FIT = Keys(
    claim="kind model baseline upper lower supervised_excess is_member exact",
    proof="feasible location multipliers lower supervised membership exact",
    newest_proof="minimisers",
)
LINEAR_MEMBERSHIP = Keys(
    claim="kind model is_member direction gain_bound gain_baseline",
    proof="feasible location membership lower",
)
LINEAR_AUDIT = Keys(
    claim="kind model baseline is_safe upper reached lower supervised_excess",
    proof="feasible multipliers labeling lower supervised",
    newest_proof="minimisers",
)
GAME_FIT = Keys(
    claim="kind model baseline upper lower supervised_excess violation is_member",
    proof="feasible multipliers anchor q lower supervised location membership factors invariants",
    newest_claim="exact",
    newest_proof="minimisers exact",
)
GAME_MEMBERSHIP = Keys(
    claim="kind model is_member gain_bound gain_baseline",
    proof="feasible multipliers anchor q lower location membership factors invariants",
)
GAME_AUDIT = Keys(
    claim=f"{LINEAR_AUDIT.claim} violation",
    proof=f"{LINEAR_AUDIT.proof} q factors invariants",
    newest_proof="minimisers anchor",
)

# The kinds of claim that each version may make of a linear model, and of a game in expressions. Version 3 is version 1
# with one more kind of location.
LINEAR = {
    1: {"fit": LINEAR_FIT, "membership": LINEAR_MEMBERSHIP},
    3: {"fit": LINEAR_FIT, "membership": LINEAR_MEMBERSHIP},
    4: {"audit": LINEAR_AUDIT},
    VERSION: {"fit": LINEAR_FIT, "membership": LINEAR_MEMBERSHIP, "audit": LINEAR_AUDIT},
}
GAME = {
    2: {"fit": GAME_FIT, "membership": GAME_MEMBERSHIP},
    4: {"audit": GAME_AUDIT},
    VERSION: {"fit": GAME_FIT, "membership": GAME_MEMBERSHIP, "audit": GAME_AUDIT},
}


def states_expressions(certificate: Document) -> bool:
    """Whether its problem is a game in expressions, and not the rows of a linear model."""
    version = certificate["version"]
    if version in GAME and version in LINEAR:
        problem = certificate["problem"]
        return type(problem) is dict and "nodes" in problem
    return version in GAME


def read_claim_and_proof(certificate: Any) -> tuple[Document, Document]:
    """The two, with the keys of the newest version."""
    require(type(certificate) is dict and certificate.get("format") == "cvxssl-certificate", "it is not a certificate")
    version = certificate.get("version")
    is_known = type(version) is int and version in LINEAR | GAME
    require(is_known, f"the version is not from 1 to {VERSION}, the only ones that this checker knows")
    fields(certificate, "format version problem claim proof", "the certificate")

    kinds = GAME[version] if states_expressions(certificate) else LINEAR[version]
    keys = kinds[kind_of(certificate["claim"], kinds, "the claim")]
    claim = with_newest_keys(certificate["claim"], version, keys.claim, keys.newest_claim, "the claim")
    proof = with_newest_keys(certificate["proof"], version, keys.proof, keys.newest_proof, "the proof")

    location = proof.get("location")
    if type(location) is dict and location.get("kind") == "sublevel":
        require(version >= 3, "a sublevel location needs version 3")
    if version < VERSION and states_expressions(certificate):
        check_earlier_game(certificate["problem"], proof)
    return claim, proof


def check_earlier_game(problem: Any, proof: Document) -> None:
    """Before version 5, a game lacks some atoms and some kinds of proof."""
    require(type(problem) is dict, "the problem is missing or not an object")
    for node in items(problem.get("nodes", []), None, "nodes"):
        require(type(node) is not dict or node.get("atom") not in NEWEST_ATOMS, "an atom needs version 5")
    if proof["factors"] is not None:
        for factor in items(proof["factors"], None, "factors"):
            items(factor, 2, "an entry of factors")
    for key in ("lower", "supervised", "location"):
        require(not has_kind(proof.get(key)), f"a kind in the proof's {key} needs version 5")
    if has_kind(proof.get("membership")):
        kind = proof["membership"]["kind"]
        require(kind not in ("stationary", "interior"), "that proof of a member needs version 5")


def with_newest_keys(value: Any, version: int, keys: str, newest: str, name: str) -> Document:
    if version == VERSION:
        fields(value, f"{keys} {newest}", name)
        return value
    fields(value, keys, name)
    return value | dict.fromkeys(newest.split())
