"""Feed the checker damaged certificates, and stop at a crash, a slow answer or a false claim that it accepts.

    python tools/fuzz_checker.py [SECONDS [SEED]]

The inputs are the tests' true certificates with bytes or values changed. Where the problem has two classes and no
knowledge, an accepted upper bound is compared with the worst case, computed here from the losses' formulas.
"""

import json
import random
import sys
import time
from fractions import Fraction
from pathlib import Path

from cvxssl.checker import verify_bytes

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from checker import test_checks, test_local, test_surrogates, test_witnesses
from checker.by_hand import encode
from checker.reference import ATOMS, dot

SLOW = 5  # seconds
NUMBERS = [0, -0.0, 1, -1, 2, 0.5, 31, 1e-300, 5e-324, 700, -9_999, 1e5, 1e300, -1.7976931348623157e308, 2**63]
LONG = [f"{sign}{a:#x}/{b:#x}" for sign in ("", "-") for a, b in [(1, 3), (3**9_000, 7), (5, 3**9_000), (1, 0)]]
OTHERS = [
    None,
    True,
    False,
    "",
    "\ud800",
    [],
    [[]],
    {},
    10**400,
    {"kind": []},
    *ATOMS,
    "multinomial",
    "cumulative_link",
]


def places(node):
    """(container, key) for every value in a document."""
    keys = []
    if isinstance(node, dict):
        keys = list(node)
    elif isinstance(node, list):
        keys = range(len(node))
    for key in keys:
        yield node, key
        yield from places(node[key])


def damage(rng, seeds):
    data = rng.choice(seeds)
    if rng.random() < 0.2:
        return damage_bytes(rng, data)
    for _ in range(rng.randint(1, 3)):
        data = damage_value(rng, data, seeds)
    return data


def damage_bytes(rng, data):
    start = rng.randrange(len(data))
    stop = start + rng.choice([0, 1, 1, 9, len(data)])
    punctuation = rng.choice(b'[]{}",:-e.09').to_bytes()
    replacement = rng.choice([b"", rng.randbytes(1), punctuation, data[start:stop] * 9])
    return data[:start] + replacement + data[stop:]


def damage_value(rng, data, seeds):
    certificate = json.loads(data)
    node, key = rng.choice(list(places(certificate)))
    action = rng.random()
    if type(node[key]) in (int, float) and action < 0.8:
        node[key] = rng.choice([*NUMBERS, *LONG, rng.gauss(0, 1), rng.gauss(0, 1), -node[key]])
    elif action < 0.85:  # What another certificate has under this key.
        donor = json.loads(rng.choice(seeds))
        values = [other[name] for other, name in places(donor) if name == key]
        node[key] = rng.choice(values or OTHERS)
    elif action < 0.95:
        node[key] = rng.choice(OTHERS)
    else:
        del node[key]
    return json.dumps(certificate).encode()


def exact(x):
    if isinstance(x, str):
        numerator, denominator = x.split("/")
        return Fraction(int(numerator, 16), int(denominator, 16))
    return Fraction(float(x))


def penalty_and_scores(problem, weights):
    coef = [exact(x) for x in weights["coef"][0]]
    intercept = exact(weights["intercept"][0])
    penalty = exact(problem["l1"]) * sum(map(abs, coef)) + exact(problem["l2"]) * dot(coef, coef)
    scores = [dot(coef, map(exact, row)) + intercept for row in problem["labeled"] + problem["unlabeled"]]
    return penalty, scores


def upper_holds(certificate):
    """None where this simple evaluation does not apply."""
    problem = certificate["problem"]
    claim = certificate["claim"]
    if claim["kind"] != "fit" or problem.get("surrogate") != "binary" or problem["knowledge"]:
        return None
    our_penalty, our_scores = penalty_and_scores(problem, claim["model"])
    their_penalty, their_scores = penalty_and_scores(problem, claim["baseline"])
    if not isinstance(problem["loss"], str) or any(abs(score) > 50 for score in our_scores + their_scores):
        return None
    loss = ATOMS[problem["loss"]][0]
    row_weights = problem["labeled_weight"] + problem["unlabeled_weight"]
    possible_signs = [[2 * label - 1] for label in problem["labels"]] + [[-1, 1]] * len(problem["unlabeled"])
    worst = our_penalty - their_penalty
    for weight, signs, ours, theirs in zip(row_weights, possible_signs, our_scores, their_scores, strict=True):
        worst += exact(weight) * max(loss(y * ours) - loss(y * theirs) for y in signs)
    return worst <= exact(claim["upper"]) <= 0


def true_certificates():
    found = [*test_checks.TRUE.values(), *test_local.TRUE.values(), *test_witnesses.TRUE.values()]
    for pair in [("binary", "logistic"), ("cumulative_link", None), ("multinomial", None), ("costs", "quadratic")]:
        found.append(test_surrogates.upper_pair(*pair)[0])
        found.append(test_surrogates.lower_pair(*pair)[0])
        found.append(test_surrogates.interior_pair(*pair, False)[0])
        found.append(test_surrogates.direction_pair(*pair, False)[0])
    return [encode(certificate) for certificate in found]


def main(seconds=60, seed=0):
    seeds = true_certificates()
    rng = random.Random(seed)
    runs = 0
    valid = 0
    confirmed = 0
    slowest = 0.0
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        data = damage(rng, seeds)
        start = time.process_time()
        verdict = verify_bytes(data)
        slowest = max(slowest, time.process_time() - start)
        holds = upper_holds(json.loads(data)) if verdict else None
        if "checker failed" in verdict.reason or not str(verdict).isascii() or slowest > SLOW or holds is False:
            Path("fuzz-failure.json").write_bytes(data)
            sys.exit(f"fuzz-failure.json, after {slowest:.1f} s: {verdict}")
        runs += 1
        if verdict.valid:
            valid += 1
        if holds:
            confirmed += 1
    print(f"{runs} inputs, {valid} still valid, {confirmed} upper bounds confirmed, slowest {slowest:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
