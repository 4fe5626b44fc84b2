"""Models of the user's own at 500 unlabeled rows of 30 features: the gap, the time, and what verify takes.

Targets: a gap of at most 1e-5 × (1 + |value| + R(w0)); the solve with both proofs within 20 times the plain program;
verify within 30 s and 500 MB. Written as expressions, the built-in losses must overlap the bounds of their own path.
"""

import sys
import tempfile
from pathlib import Path

import cvxpy as cp
import numpy as np
from common import alone, machine, peak_bytes, timed

import cvxssl
from cvxssl import L1, L2, ExpressionLoss

rng = np.random.default_rng(0)
labels = rng.integers(0, 2, 560)
rows = rng.standard_normal((560, 30)) + 0.35 * (2 * labels[:, None] - 1)
X, y, X_unlabeled = rows[:60], labels[:60], rows[60:]
counts = cvxssl.ClassShare(1, labels[60:].mean() - 0.02, labels[60:].mean() + 0.02)
spread = np.cov(rows.T)
BUILT_IN = ("quadratic", "absolute", "huber", "hinge", "squared_hinge", "logistic", "exponential")


def power(p):
    return ExpressionLoss(lambda a: cp.power(cp.abs(1 - a), p))


def groups(coef):
    return sum(cp.norm(coef[start : start + 5]) for start in range(0, 30, 5))


MODELS = {
    "|1 - a|^4, ridge": {"loss": power(4), "penalty": L2(1)},
    "|1 - a|^1.5, lasso": {"loss": power(1.5), "penalty": L1(1)},
    "|1 - a|, coef >= 0": {"loss": power(1), "penalty": L2(1), "constraints": lambda w, b: [w >= 0]},
    "quadratic, group lasso": {"penalty": lambda w: 4 * groups(w)},
    "quadratic, total variation": {"penalty": L2(0.1) + (lambda w: 2 * cp.tv(w))},
    "quadratic, quad_form": {"penalty": lambda w: cp.quad_form(w, spread)},
    "quadratic, simplex": {"constraints": lambda w, b: [w >= 0, cp.sum(w) == 1]},
    "quadratic, entropy": {"penalty": lambda w: -cp.sum(cp.entr(w))},
    "huber, ball": {"loss": "huber", "constraints": lambda w, b: [cp.norm(w) <= 0.4]},
    "huber, 3-norm, box": {
        "loss": "huber",
        "penalty": lambda w: cp.norm(w, 3),
        "constraints": lambda w, b: [cp.abs(w) <= 0.1],
    },
    "log cosh, max norm": {
        "loss": ExpressionLoss(lambda a: cp.logistic(2 * a - 2) - a + 1),
        "penalty": lambda w: 5 * cp.norm(w, "inf"),
    },
    "hinge, group lasso, class share": {"loss": "hinge", "penalty": L2(5) + groups, "knowledge": counts},
    "logistic, coef >= 0, class share": {
        "loss": "logistic",
        "penalty": L2(1),
        "constraints": lambda w, b: [w >= 0],
        "knowledge": cvxssl.ClassShare(1, 0.2, 0.25),
    },
}
MODELS |= {name: {"loss": ExpressionLoss(cvxssl.get_loss(name).expression), "penalty": L2(1)} for name in BUILT_IN}


def plain(problem):
    problem.to_cvxpy().solve(solver="CLARABEL")


def verified(path):
    """The memory includes CVXPY's, which this script imports and the checker does not."""
    seconds, verdict = timed(lambda: cvxssl.verify(path))
    return bool(verdict) or verdict.reason, seconds, peak_bytes() / 2**20


def measure(name, settings, path):
    problem = cvxssl.Problem(X, y, X_unlabeled, **settings)
    seconds, solution = timed(lambda: cvxssl.Problem(X, y, X_unlabeled, **settings).solve(), 2)
    problem.supervised()
    yardstick = timed(lambda: plain(problem), 2)[0]
    gap = solution.gap / (1 + abs(solution.upper) + abs(problem.risk(solution.baseline)))
    solution.certificate.save(path)
    valid, checking, memory = alone(verified, path)
    line = f"{name:34}{solution.status:16}{solution.upper:10.4f}{gap:9.1e}{seconds:7.2f} s{seconds / yardstick:6.1f}x"
    line += f"{checking:7.1f} s{memory:5.0f} MB  {'valid' if valid is True else valid}"
    if name in BUILT_IN:
        own = problem.replace(loss=name).solve()
        line += ", overlaps" if own.lower <= solution.upper and solution.lower <= own.upper else ", NO OVERLAP"
    print(line, flush=True)


if __name__ == "__main__":
    print(machine())
    print(f"{'model':34}{'status':16}{'upper':>10}{'gap':>9}{'solve':>9}{'ratio':>7}{'verify':>9}")
    with tempfile.TemporaryDirectory() as folder:
        for name, settings in MODELS.items():
            if len(sys.argv) == 1 or sys.argv[1] in name:
                measure(name, settings, Path(folder) / "proof.json")
