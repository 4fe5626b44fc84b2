"""Does a certificate state this problem, or does its proof at least hold for it?"""

import json
import re
from fractions import Fraction

from cvxssl.api.base import StatedModel, formulation_of
from cvxssl.api.verification.documents import SOLVE_AGAIN, adding, fractions
from cvxssl.checker import VERSION, Invalid, Verdict, require, states_expressions, verify_bytes
from cvxssl.checker.reading import Document
from cvxssl.solving.certificate import dumps, feasible_labeling
from cvxssl.solving.engine import CertificateProblem

_ANOTHER_PROBLEM = (
    f"it is about another problem: the rows, the labels, a setting or the supplied baseline differ. {SOLVE_AGAIN}"
)
_CHECKED_AGAIN = "It states the given problem with other rounding, and its proof was checked again for that problem."
#: The keys in which the versions before ours may state the same problem with other rounding.
_ROUNDED_KEYS = {"knowledge", "nodes", "risk", "costs", "constraints", "domains", "variables"}
_NOT_PROVED = {
    "lower": "Its lower bound is not proved for it. For one, solve again.",
    "supervised_excess": "Its bound on the baseline's supervised loss is not proved for it. For one, solve again.",
}
#: The claims to leave out, in the order of trying.
_OMISSIONS = ((), ("supervised_excess",), ("lower",), ("lower", "supervised_excess"))


def match_problem(certificate: Document, verdict: Verdict, problem: StatedModel) -> tuple[Document, Verdict]:
    """The certificate and its verdict as they hold for this problem."""
    stated = formulation_of(problem).certificate_problem
    if verdict.fingerprint == stated.fingerprint:
        verdict = adding(verdict, "It is about the given problem.")
    else:
        require(certificate["version"] < VERSION, _ANOTHER_PROBLEM)
        certificate, verdict = _strongest_valid(_restated(certificate, stated))
    if states_expressions(certificate):
        our_variables = json.loads(dumps(stated.document()["variables"]))
        _match_names(certificate["problem"]["variables"], our_variables)
    return certificate, verdict


def _match_names(listed: list[Document], ours: list[Document]) -> None:
    """The fingerprint leaves the variables out. They may have other names, but none may have another's."""
    reason = "its variables are not those of the given problem"
    require(_layout(listed) == _layout(ours), reason)
    our_names = _stable_names(ours)
    for their_name, our_name in zip(_stable_names(listed), our_names, strict=True):
        require(their_name == our_name or their_name not in our_names, reason)


def _layout(variables: list[Document]) -> list[object]:
    return [(variable["shape"], variable["places"]) for variable in variables]


def _stable_names(variables: list[Document]) -> list[str | int]:
    """CVXPY numbers the variables that have no name anew in each run, so of those only the order counts."""
    names = [variable["name"] for variable in variables]
    numbered = [name for name in names if re.fullmatch(r"var\d+", name)]
    numbered.sort(key=lambda name: (len(name), name))
    ranks = {name: rank for rank, name in enumerate(numbered)}
    return [ranks.get(name, name) for name in names]


def _restated(certificate: Document, stated: CertificateProblem) -> Document:
    """An older certificate's claim and proof, for the problem as we state it. They are yet to be checked.

    Versions 1 to 4 rounded some constants of expressions, and did not round linear knowledge inward.
    """
    stated.require_small()
    theirs = certificate["problem"]
    ours = json.loads(dumps(stated.document()))
    require(theirs.keys() == ours.keys(), _ANOTHER_PROBLEM)
    for key in ours.keys() - _ROUNDED_KEYS:
        require(theirs[key] == ours[key], _ANOTHER_PROBLEM)
    require(_outline(theirs["knowledge"]) == _outline(ours["knowledge"]), _ANOTHER_PROBLEM)
    if "variables" in theirs:
        ours["variables"] = theirs["variables"]

    proof = certificate["proof"] | {"feasible": feasible_labeling(stated)}
    if proof.get("multipliers"):
        proof["multipliers"] = _rescaled(fractions(proof["multipliers"]), theirs, ours)
    return certificate | {"problem": ours, "proof": proof}


def _strongest_valid(certificate: Document) -> tuple[Document, Verdict]:
    """Without the lower bounds that are no longer proved.

    They are as tight as rounding allows, and tighter knowledge can allow more gain.
    """
    claim = certificate["claim"]
    for omitted in _OMISSIONS:
        if any(claim.get(key) is None for key in omitted):
            continue
        weaker = certificate | {"claim": claim | dict.fromkeys(omitted)}
        verdict = verify_bytes(dumps(weaker).encode())
        if verdict.valid:
            caveats = [_NOT_PROVED[key] for key in omitted]
            return weaker, adding(verdict, _CHECKED_AGAIN, *caveats)
    raise Invalid(_ANOTHER_PROBLEM)


def _outline(knowledge: list[Document]) -> list[object]:
    """The statements, but for the numbers of the linear ones."""
    outline: list[object] = []
    for statement in knowledge:
        if statement["kind"] == "linear":
            outline.append([row["columns"] for row in statement["rows"]])
        else:
            outline.append(statement)
    return outline


def _rescaled(multipliers: list[Fraction], theirs: Document, ours: Document) -> list[Fraction]:
    """The multipliers ν, where our inequalities are multiples of theirs."""
    n_classes = len(ours["classes"])
    # Only certificates before version 5 come here, and their other kinds of statement have one inequality.
    n_inequalities = {"count": 2, "same": n_classes, "different": n_classes}
    factors = []
    for old, new in zip(theirs["knowledge"], ours["knowledge"], strict=True):
        if old["kind"] == "linear":
            factors += list(map(_ratio, old["rows"], new["rows"]))
        else:
            factors += [Fraction(1)] * n_inequalities.get(old["kind"], 1)
    require(len(multipliers) == len(factors), _ANOTHER_PROBLEM)
    return [nu * factor for nu, factor in zip(multipliers, factors, strict=True)]


def _ratio(old_row: Document, new_row: Document) -> Fraction:
    """Of their largest coefficients."""
    old_size = max(map(abs, fractions(old_row["values"])), default=Fraction(0))
    new_size = max(map(abs, fractions(new_row["values"])), default=Fraction(0))
    if not new_size:
        return Fraction(1)
    return old_size / new_size
