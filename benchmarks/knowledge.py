"""Gains from a known class count on WDBC, and what knowledge costs: python benchmarks/knowledge.py [--splits 20]"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from common import alone, generated, machine, peak_bytes, plain, timed
from exact import split

import cvxssl

#: For each loss: the target, and the gap over 1 + |value| that counts as tight.
TARGETS = {
    "logistic": ("all tight to 1e-6, 90% improved", 1e-6),
    "hinge": ("all exact", 1e-6),
    "exponential": ("all safe, 90% tight to 1e-4", 1e-4),
}


def with_count(rows, loss):
    X, y, X_unlabeled, hidden = rows
    count = int((hidden > 0).sum())
    knowledge = cvxssl.ClassCount(1, count, count)
    return cvxssl.Problem(X, y, X_unlabeled, loss=loss, penalty=cvxssl.L2(1), knowledge=knowledge)


def outcome(rows, loss):
    """The relative gap; and whether it improved, was exact, verified, and kept its promise under the true labels."""
    problem = with_count(rows, loss)
    solution = problem.solve(exact=loss == "hinge")
    with tempfile.TemporaryDirectory() as folder:
        solution.certificate.save(Path(folder, "certificate.json"))
        check = cvxssl.verify(Path(folder, "certificate.json"))
    kept = problem.difference(solution.model, rows[3] > 0) <= solution.upper
    return solution.gap / (1 + abs(solution.upper)), solution.improved, solution.exact is not None, check.valid, kept


def gains(splits):
    print(f"\nWDBC, standardised, 20 labels, L2(1), the true class count, {len(splits)} splits.\n")
    print("| Loss | Target | Improved | Exact | Verified safe | True loss fell by the gain | Tight | Largest gap |")
    print("|---" * 8 + "|")
    for loss, (target, tolerance) in TARGETS.items():
        gaps, *flags = np.array([outcome(rows, loss) for rows in splits]).T
        counts = " | ".join(str(int(flag.sum())) for flag in (*flags, gaps <= tolerance))
        print(f"| {loss} | {target} | {counts} | {gaps.max():.0e} |", flush=True)


def against_plain(rows):
    """Seconds for our logistic fit with its baseline and bounds, and for the plain program given that baseline."""
    ours, solution = timed(lambda: with_count(rows, "logistic").solve(), 3)
    theirs, weights = timed(lambda: plain(*rows[:3], solution.baseline, "logistic", int((rows[3] > 0).sum())), 3)
    return ours, theirs, weights is None


def pairs(loss):
    """20,000 unlabeled rows, each paired with one of its own class."""
    X, y, X_unlabeled, hidden = generated(20_100)
    positive, negative = np.flatnonzero(hidden > 0), np.flatnonzero(hidden < 0)
    rows = np.append(positive[: len(positive) // 2 * 2], negative)[:20_000]

    def work():
        knowledge = [cvxssl.SameLabel(i, i + 1) for i in range(0, 20_000, 2)]
        return cvxssl.Problem(X, y, X_unlabeled[rows], loss=loss, penalty=cvxssl.L2(1), knowledge=knowledge).solve()

    seconds, solution = timed(work)
    gap = solution.gap / (1 + abs(solution.upper))
    return f"{seconds:.1f} s | | peak {peak_bytes() / 2**30:.2f} GB, {solution.status}, gap {gap:.0e}"


def costs(splits):
    print("\n| Work | Target | Ours | Plain, in Clarabel | Result |\n" + "|---" * 5 + "|")
    ours, theirs, failed = np.array([against_plain(rows) for rows in splits]).T
    result = f"{ours.sum() / theirs.sum():.2f}× the time, at worst {max(ours / theirs):.2f}×"
    result += f"; plain failed on {failed.sum():.0f}"
    print(f"| The logistic fits above | at most 3× the time | {ours.sum():.2f} s | {theirs.sum():.2f} s | {result} |")
    for loss in ("quadratic", "logistic", "hinge"):
        print(f"| 10,000 SameLabel pairs in 20,000 rows, {loss} | under 1 GB | {alone(pairs, loss)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=20, help="of WDBC (default: 20)")
    if (n_splits := parser.parse_args().splits) < 1:
        parser.error("--splits must be at least 1")
    print(machine())
    wdbc = [split("wdbc", seed) for seed in range(n_splits)]
    gains(wdbc)
    costs(wdbc)
