"""Speed and memory at scale, each beside its yardstick in one run: python benchmarks/scale.py [WORD ...]

With words, only the lines that contain one of them run. Times are from the arrays to the answer, bounds included.
"""

import sys

import numpy as np
from common import PLAIN_LOSSES, alone, generated, machine, peak_bytes, plain, real, timed
from scipy import sparse

import cvxssl


def problem_of(X, y, X_unlabeled, loss="quadratic", count=None):
    knowledge = [] if count is None else [cvxssl.ClassCount(1, count, count)]
    return cvxssl.Problem(X, y, X_unlabeled, loss=loss, penalty=cvxssl.L2(1), knowledge=knowledge)


def gap_of(solution):
    return solution.gap / (1 + abs(solution.upper))


def against_plain(rows, loss="quadratic", repeats=3, method="auto"):
    X, y, X_unlabeled, hidden = rows
    count = int((hidden > 0).sum()) if cvxssl.get_loss(loss).is_decreasing else None
    ours, solution = timed(lambda: problem_of(X, y, X_unlabeled, loss, count).solve(method=method), repeats)
    theirs, weights = timed(lambda: plain(X, y, X_unlabeled, solution.baseline, loss, count), max(repeats - 2, 1))
    excess = "plain failed"
    if weights is not None:
        worst = problem_of(X, y, X_unlabeled, loss, count).audit(cvxssl.LinearModel(*weights)).worst_case
        excess = f"{(solution.upper - worst) / (1 + abs(solution.upper)):.0e}"
    ratio = f"{theirs / ours:.1f}× faster" if theirs > ours else f"{ours / theirs:.2f}× the time"
    return f"{ours:.3f} s | plain {theirs:.3f} s | {ratio} | {gap_of(solution):.0e} | {excess}"


def measured(n_rows, shift, ask="solve"):
    """Seconds, the growth of peak memory over the data's size, lstsq's seconds, and the answer in brief."""
    X, y, X_unlabeled, hidden = generated(n_rows, shift)
    getattr(problem_of(X, y, X_unlabeled[:2000]), ask)()  # loads the libraries
    before = peak_bytes()
    seconds, answer = timed(lambda: getattr(problem_of(X, y, X_unlabeled), ask)())
    growth = peak_bytes() - before
    brief = (answer.status, f"{gap_of(answer):.0e}") if ask == "solve" else (f"is_member {answer.is_member}", "")
    del answer
    seconds = min(seconds, timed(lambda: getattr(problem_of(X, y, X_unlabeled), ask)())[0])
    return seconds, growth, timed(lambda: np.linalg.lstsq(X_unlabeled, hidden), 3)[0], brief, X_unlabeled.nbytes


def against_lstsq(shift, ask="solve"):
    seconds, growth, yardstick, (status, gap), size = alone(measured, 1_000_000, shift, ask)
    ratios = f"{seconds / yardstick:.1f}× the time, memory {growth / size:.1f}× the data, {status}"
    return f"{seconds:.2f} s | lstsq {yardstick:.2f} s | {ratios} | {gap} | "


def growth():
    small, large = (alone(measured, n_rows, 3.0) for n_rows in (100_000, 1_000_000))
    ratios = f"{large[0] / small[0]:.1f}× the time, {large[1] / small[1]:.1f}× the memory"
    return f"{large[0]:.2f} s | 100,000 rows {small[0]:.2f} s | {ratios} | {small[3][1]} | "


def wide():
    """Rows like text: word frequencies fall with their rank, and a fifth of each row's words depend on its class."""
    rng, n_rows, n_features = np.random.default_rng(0), 5000, 50_000
    y, frequency = rng.choice([-1, 1], n_rows), 1 / np.arange(20, n_features + 20)
    words = rng.choice(n_features, (n_rows, 50), p=frequency / frequency.sum())
    words[:, :10] = rng.integers(0, 50, (n_rows, 10)) + 50 * (y[:, None] > 0)
    X = sparse.csr_array(
        (rng.exponential(size=words.size), (np.arange(words.size) // 50, words.ravel())), (n_rows, n_features)
    )
    seconds, solution = timed(lambda: problem_of(X[:100], y[:100], X[100:]).solve())
    return f"{seconds:.1f} s | | peak {peak_bytes() / 2**30:.2f} GB, {solution.status} | {gap_of(solution):.0e} | "


def largest_class(name):
    X, labels = real(name)
    values, counts = np.unique(labels, return_counts=True)
    y = np.where(labels == values[counts.argmax()], 1.0, -1.0)
    return X[:100], y[:100], X[100:], y[100:]


LINES = [
    ("200 rows", "at most 3× the time", lambda: against_plain(generated(200), repeats=22)),
    ("1,000 rows of 30 features", "at most 3× the time", lambda: against_plain(generated(1000, 3.0, 30), repeats=7)),
    (
        "200 rows, by Newton",
        "at most 1.5× the time",
        lambda: against_plain(generated(200), repeats=22, method="newton"),
    ),
    ("10,000 rows", "100× faster", lambda: against_plain(generated(10_000))),
    ("1,000,000 rows", "at most 8× the time, 4× the data", lambda: against_lstsq(3.0)),
    ("A member of 1,000,000 rows, oracle", "at most 15× the time", lambda: against_lstsq(0.5, "membership")),
    ("A member of 1,000,000 rows, fit", "at most 15× the time", lambda: against_lstsq(0.5)),
    ("From 100,000 to 1,000,000 rows", "at most 15× the time, 12× the memory", growth),
    *(
        (f"{loss} loss, 20,000 rows", "10× faster", lambda loss=loss: against_plain(generated(20_000), loss))
        for loss in PLAIN_LOSSES
        if loss != "quadratic"
    ),
    ("Sparse, 5,000 × 50,000", "under 2 GB", lambda: alone(wide)),
    ("spambase", "10× faster", lambda: against_plain(largest_class("spambase"))),
    ("shuttle, largest class against the rest", "10× faster", lambda: against_plain(largest_class("shuttle"))),
]

if __name__ == "__main__":
    print(machine(), "\n\n| Work | Target | Ours | Yardstick | Result | Gap | Above plain |\n" + "|---" * 7 + "|")
    for name, target, run in LINES:
        if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
            print(f"| {name} | {target} | {run()} |", flush=True)
