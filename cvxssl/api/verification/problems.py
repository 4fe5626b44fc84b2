"""Does a certificate state this problem, or does its proof at least hold for it?"""

import json
import re
from typing import Any

from cvxssl.api.base import formulation_of
from cvxssl.api.verification.claims import SOLVE_AGAIN, adding, fractions
from cvxssl.checker import VERSION, Invalid, Verdict, require, states_expressions, verify_bytes
from cvxssl.solving.certificate import dumps, feasible_labeling

_ANOTHER_PROBLEM = (
    f"it is about another problem: the rows, the labels, a setting or the supplied baseline differ. {SOLVE_AGAIN}"
)
#: The keys in which the versions before ours may state the same problem with other rounding.
_ROUNDED_KEYS = {"knowledge", "nodes", "risk", "costs", "constraints", "domains", "variables"}
_NOT_PROVED = {
    "lower": "Its lower bound is not proved for it. For one, solve again.",
    "supervised_excess": "Its bound on the baseline's supervised loss is not proved for it. For one, solve again.",
}


def match_problem(certificate: dict[str, Any], verdict: Verdict, problem: Any) -> tuple[dict[str, Any], Verdict]:
    """The certificate and its verdict as they hold for this problem."""
    stated = formulation_of(problem).certificate_problem
    if verdict.fingerprint == problem.fingerprint:
        verdict = adding(verdict, "It is about the given problem.")
    else:
        require(certificate["version"] < VERSION, _ANOTHER_PROBLEM)
        certificate, verdict = _migrated(certificate, stated)
    if states_expressions(certificate):
        _match_names(certificate["problem"]["variables"], json.loads(dumps(stated.document()["variables"])))
    return certificate, verdict


def _match_names(listed: list[dict[str, Any]], ours: list[dict[str, Any]]) -> None:
    """The fingerprint leaves the variables out. They may have other names, but none may have another's."""
    same_places = [(v["shape"], v["places"]) for v in listed] == [(v["shape"], v["places"]) for v in ours]
    their_names = _stable_names(listed)
    our_names = _stable_names(ours)
    is_misnamed = any(a != b and a in our_names for a, b in zip(their_names, our_names, strict=False))
    require(same_places and not is_misnamed, "its variables are not those of the given problem")


def _stable_names(variables: list[dict[str, Any]]) -> list[str | int]:
    """CVXPY numbers the variables that have no name anew in each run, so of those only the order counts."""
    names = [variable["name"] for variable in variables]
    numbered = sorted((name for name in names if re.fullmatch(r"var\d+", name)), key=lambda name: (len(name), name))
    ranks = {name: rank for rank, name in enumerate(numbered)}
    return [ranks.get(name, name) for name in names]


def _migrated(certificate: dict[str, Any], stated: Any) -> tuple[dict[str, Any], Verdict]:
    """Versions 1 to 4 rounded some constants of expressions, and did not round linear knowledge inward.

    Their proof is checked again, for the problem as we state it. A lower bound is as tight as rounding allows, and
    tighter knowledge can allow more gain, so one that is no longer proved is left out.
    """
    theirs = certificate["problem"]
    stated.require_small()
    ours = json.loads(dumps(stated.document()))
    is_alike = theirs.keys() == ours.keys() and all(theirs[key] == ours[key] for key in ours.keys() - _ROUNDED_KEYS)
    require(is_alike and _outline(theirs["knowledge"]) == _outline(ours["knowledge"]), _ANOTHER_PROBLEM)
    if "variables" in theirs:
        ours["variables"] = theirs["variables"]

    proof = certificate["proof"] | {"feasible": feasible_labeling(stated)}
    if proof.get("multipliers"):
        proof["multipliers"] = _rescaled(proof["multipliers"], theirs, ours)
    whole = certificate | {"problem": ours, "proof": proof}
    sentence = "It states the given problem with other rounding, and its proof was checked again for that problem."
    for left_out in ([], ["supervised_excess"], ["lower"], ["lower", "supervised_excess"]):
        if any(whole["claim"].get(key) is None for key in left_out):
            continue
        shorter = whole | {"claim": whole["claim"] | dict.fromkeys(left_out)}
        verdict = verify_bytes(dumps(shorter).encode())
        if verdict.valid:
            return shorter, adding(verdict, sentence, *(_NOT_PROVED[key] for key in left_out))
    raise Invalid(_ANOTHER_PROBLEM)


def _outline(knowledge: list[dict[str, Any]]) -> list[Any]:
    """The statements, but for the numbers of the linear ones."""
    return [[row["columns"] for row in each["rows"]] if each["kind"] == "linear" else each for each in knowledge]


def _rescaled(multipliers: list[Any], theirs: dict[str, Any], ours: dict[str, Any]) -> list[Any]:
    """The multipliers ν, where our inequalities are multiples of theirs."""
    n_inequalities = {"count": 2, "same": len(ours["classes"]), "different": len(ours["classes"])}
    factors: list[Any] = []
    for old, new in zip(theirs["knowledge"], ours["knowledge"], strict=True):
        if old["kind"] != "linear":
            factors += [1] * n_inequalities.get(old["kind"], 1)
            continue
        for old_row, new_row in zip(old["rows"], new["rows"], strict=True):
            old_size, new_size = (max(map(abs, fractions(row["values"])), default=0) for row in (old_row, new_row))
            factors.append(old_size / new_size if new_size else 1)
    require(len(multipliers) == len(factors), _ANOTHER_PROBLEM)
    return [nu * factor for nu, factor in zip(fractions(multipliers), factors, strict=True)]
