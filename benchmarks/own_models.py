"""What is proved of models that users write in CVXPY, and how fast, on three seeds.

    python benchmarks/own_models.py [proofs | speed | verify] [NAME ...]

The models are those of ``models.py`` beside the folder of data. Targets, on each seed, of the 40 that have a baseline:
38 with a proved upper bound, 36 with a gap of at most 1e-6 × (1 + |value| + |R(w0)|), 34 decided by the oracle, 18
exact with a certificate, and no contradiction of the plain program. A solve takes 2.5 times the two plain programs at
the median, and at most 15 times. With one idle constraint, verify takes at most 4 times as long as without.
"""

import sys
import warnings
from collections import Counter
from importlib import import_module

import cvxpy as cp
import numpy as np
from common import DATA, machine, real, timed

import cvxssl

sys.path.append(str(DATA.parent))
models = import_module("models")
SEEDS = (0, 1, 2)
#: The plain program's own error, in parts of 1 + |value| + |R(w0)|.
PLAIN_ERROR = 1e-5
TARGETS = {"upper": 38, "gap": 36, "oracle": 34, "exact": 18, "contradictions": 0}


def least_value(objective, constraints):
    problem = cp.Problem(cp.Minimize(objective), constraints)
    try:
        return problem.solve("CLARABEL")
    except cp.SolverError:
        return problem.solve("SCS", eps=1e-8, max_iters=20_000)


def plain_value(spec, stated, baseline):
    """The plain sum of maxes against our baseline, or None if a plain fit has a clearly lower risk than that.

    Against the plain fit itself, the value would hold that fit's error, which the unlabeled rows magnify.
    """
    risk, costs, constraints = spec.parts()
    least = least_value(risk, constraints)
    ours = stated.risk(baseline)
    if ours > least + PLAIN_ERROR * (1 + abs(least)):
        return None
    program = stated.to_cvxpy()  # It has c(w0) as constants.
    at_baseline = [constant(program, f"baseline_cost_{k}") for k in range(len(costs))]
    worst = cp.sum(cp.maximum(*(cost - before for cost, before in zip(costs, at_baseline, strict=True))))
    return least_value(risk - ours + worst, constraints)


def constant(program, name):
    return next(each.value for each in program.constants() if each.name() == name)


def proofs_of(spec):
    """The targets that one model meets, and a line about it."""
    stated = spec.build()
    try:
        solution = stated.solve()
    except cvxssl.InputError as error:
        return set(), str(error)[:70]
    size = 1 + abs(solution.upper) + abs(stated.risk(solution.baseline))
    answer = stated.membership()
    try:
        exact = stated.solve(exact=True)
    except cvxssl.InputError:  # It is too large.
        exact = solution
    is_verified = [bool(cvxssl.verify(each.certificate, stated)) for each in (solution, answer, exact)]
    value = plain_value(spec, stated, solution.baseline)
    slack = PLAIN_ERROR * size
    agrees = value is not None and solution.lower - slack <= value <= solution.upper + slack
    if answer.is_member:
        agrees = agrees and value >= -slack
    if exact.exact is not None:
        agrees = agrees and abs(exact.exact.value - value) <= slack
    met = {
        "upper": is_verified[0],
        "gap": is_verified[0] and solution.gap <= 1e-6 * size,
        "oracle": is_verified[1] and answer.is_member is not None,
        "exact": is_verified[2] and exact.exact is not None,
        "contradictions": not agrees or not all(is_verified),
    }
    line = f"{solution.status:16}{solution.upper:12.6g}  gap {solution.gap / size:7.0e}  member {answer.is_member!s:6}"
    return {name for name, holds in met.items() if holds}, line


def proofs(names):
    for models.SEED in SEEDS:
        counts = Counter()
        for name in names:
            met, line = proofs_of(models.MODELS[name]())
            counts.update(met)
            print(f"{name:26}{line}  {' '.join(sorted(met & {'exact', 'contradictions'}))}", flush=True)
        print(f"Seed {models.SEED}:", ", ".join(f"{key} {counts[key]} (target {n})" for key, n in TARGETS.items()))


def solve(spec):
    try:
        return spec.build().solve()
    except cvxssl.InputError:  # An atom has no rule.
        return spec.build().solve(prove=False)


def speed(names):
    for models.SEED in SEEDS:
        ratios = {}
        for name in names:
            spec = models.MODELS[name]()
            ours, _ = timed(lambda spec=spec: solve(spec), 2)
            plain, _ = timed(spec.by_hand, 2)
            ratios[name] = ours / plain
            print(f"{name:26}{ours:7.3f} s{plain:7.3f} s{ratios[name]:6.1f}x", flush=True)
        slowest = max(ratios, key=ratios.get)
        median = np.median(list(ratios.values()))
        print(f"Seed {models.SEED}: median {median:.1f}x (target 2.5), {slowest} {ratios[slowest]:.1f}x (target 15)")


def verify(_):
    for seed in SEEDS:
        X, y = real("wdbc", seed, 130)
        for loss in ("quadratic", "huber", "hinge", "logistic"):
            problem = cvxssl.Problem(X[:30], y[:30], X[30:], loss=loss, penalty=cvxssl.L2(1))
            idle = problem.replace(constraints=lambda coef, intercept: [coef[0] <= 100])
            certificates = [each.solve().certificate for each in (problem, idle)]
            built_in, own = (timed(lambda each=each: cvxssl.verify(each), 3)[0] for each in certificates)
            print(f"Seed {seed}, {loss:10}{own:7.3f} s{built_in:7.3f} s{own / built_in:6.1f}x (target 4)")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # of inexact answers: the plain programs', and ours where no exact one exists
    print(machine())
    parts = {"proofs": proofs, "speed": speed, "verify": verify}
    chosen = sys.argv[2:] or [name for name in models.MODELS if name not in models.UNDETERMINED]
    for part in sys.argv[1:2] or parts:
        parts[part](chosen)
