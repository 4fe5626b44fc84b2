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
from checker import test_checks, test_surrogates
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
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


def damage(rng, seeds):
    data = bytearray(rng.choice(seeds))
    if rng.random() < 0.2:
        start = rng.randrange(len(data))
        stop = start + rng.choice([0, 1, 1, 9, len(data)])
        data[start:stop] = rng.choice(
            [b"", rng.randbytes(1), rng.choice(b'[]{}",:-e.09').to_bytes(), data[start:stop] * 9]
        )
        return bytes(data)
    certificate = json.loads(data)
    for _ in range(rng.randint(1, 3)):
        node, key = rng.choice(list(places(certificate)))
        action = rng.random()
        if type(node[key]) in (int, float) and action < 0.8:
            node[key] = rng.choice([*NUMBERS, *LONG, rng.gauss(0, 1), rng.gauss(0, 1), -node[key]])
        elif action < 0.85:  # What another certificate has under this key.
            donors = [other[name] for other, name in places(json.loads(rng.choice(seeds))) if name == key]
            node[key] = rng.choice(donors or OTHERS)
        elif action < 0.95:
            node[key] = json.loads(json.dumps(rng.choice(OTHERS)))
        else:
            del node[key]
        certificate = json.loads(json.dumps(certificate))
    return json.dumps(certificate).encode()


def exact(x):
    return Fraction(*(int(part, 16) for part in x.split("/"))) if isinstance(x, str) else Fraction(float(x))


def upper_holds(problem, claim):
    """None where this simple evaluation does not apply."""
    if claim["kind"] != "fit" or problem["surrogate"] != "binary" or problem["knowledge"]:
        return None
    rows = problem["labeled"] + problem["unlabeled"]
    signs = [[2 * k - 1] for k in problem["labels"]] + [[-1, 1]] * len(problem["unlabeled"])
    penalties, margins = [], []
    for weights in (claim["model"], claim["baseline"]):
        coef = list(map(exact, weights["coef"][0]))
        penalties.append(exact(problem["l1"]) * sum(map(abs, coef)) + exact(problem["l2"]) * dot(coef, coef))
        margins.append([dot(coef, map(exact, x)) + exact(weights["intercept"][0]) for x in rows])
    if not isinstance(problem["loss"], str) or any(abs(f) > 50 for f in margins[0] + margins[1]):
        return None
    loss, worst = ATOMS[problem["loss"]][0], penalties[0] - penalties[1]
    for omega, row, f, s in zip(problem["labeled_weight"] + problem["unlabeled_weight"], signs, *margins, strict=True):
        worst += exact(omega) * max(loss(y * f) - loss(y * s) for y in row)
    return worst <= exact(claim["upper"]) <= 0


def main(seconds=60, seed=0):
    seeds = list(test_checks.TRUE.values())
    for pair in [("binary", "logistic"), ("cumulative_link", None), ("multinomial", None), ("costs", "quadratic")]:
        seeds += [test_surrogates.upper_pair(*pair)[0], test_surrogates.lower_pair(*pair)[0]]
        seeds += [test_surrogates.interior_pair(*pair, False)[0], test_surrogates.direction_pair(*pair, False)[0]]
    seeds, rng = list(map(encode, seeds)), random.Random(seed)
    runs, valid, compared, slowest, deadline = 0, 0, 0, 0.0, time.monotonic() + seconds
    while time.monotonic() < deadline:
        data, start = damage(rng, seeds), time.process_time()
        verdict = verify_bytes(data)
        slowest = max(slowest, time.process_time() - start)
        holds = upper_holds(*map(json.loads(data).get, ["problem", "claim"])) if verdict else None
        if "checker failed" in verdict.reason or not str(verdict).isascii() or slowest > SLOW or holds is False:
            Path("fuzz-failure.json").write_bytes(data)
            sys.exit(f"fuzz-failure.json, after {slowest:.1f} s: {verdict}")
        runs, valid, compared = runs + 1, valid + verdict.valid, compared + bool(holds)
    print(f"{runs} inputs, {valid} still valid, {compared} upper bounds confirmed, slowest {slowest:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
