"""The parts from which the tests build certificates of games in format version 5."""

from checker import expressions_by_hand as h
from checker.expressions_by_hand import linear


def fit(problem, model, baseline, upper, proof=(), **claim):
    earlier = h.fit(problem, model, baseline, upper, {"minimisers": None, "exact": None} | dict(proof), exact=None)
    return earlier | {"version": 5, "claim": earlier["claim"] | claim}


def membership(problem, is_member, proof=(), **claim):
    return h.membership(problem, is_member, proof, **claim) | {"version": 5}


def as_version_2(certificate):
    claim = {key: value for key, value in certificate["claim"].items() if key != "exact"}
    proof = {key: value for key, value in certificate["proof"].items() if key not in ("exact", "minimisers")}
    return certificate | {"version": 2, "claim": claim, "proof": proof}


def risk_game(*nodes, size=1, **rest):
    """The last of the nodes is the risk, and there is no unlabeled row."""
    risk = len(nodes)
    return h.game(size, [*nodes, linear([], [])], risk, [risk + 1, risk + 1], **rest)


def weighted(weights, *args, offset=0):
    """One weighted sum of the entries of these nodes."""
    return linear([weights], [offset], *args)


def local(centre, radius, steps, inverse=None, multipliers=(), slopes=()):
    """By default, step i confines scalar i with the slope 1."""
    if inverse is None:
        inverse = [[[i, 1]] for i in range(len(steps))]
    return {
        "kind": "local",
        "centre": centre,
        "radius": radius,
        "multipliers": list(multipliers),
        "slopes": list(slopes),
        "steps": steps,
        "inverse": inverse,
    }


def input_step(node, size, entry=0, other=None):
    return {"kind": "input", "node": node, "entry": entry, "other": other, "size": size}


def stationary(q=None, multipliers=(), slopes=()):
    return {"q": q, "multipliers": list(multipliers), "slopes": list(slopes)}


def exact_location(point, **parts):
    return {"kind": "exact", "point": point, "stationary": stationary(**parts)}


def local_location(proof):
    return {"kind": "local", "local": proof, "anchor": proof["centre"]}


def cases(false):
    """The parameters of a test, from lists of (certificate, changes) by the reason for their refusal."""
    return {
        f"{reason}-{number}": (certificate, changes, reason)
        for reason, listed in false.items()
        for number, (certificate, changes) in enumerate(listed)
    }
