"""The default `cvxssl bench` finishes in minutes, in under 2 GB, and every problem's bounds are tight."""

import json
import resource
import subprocess
import sys
from collections import Counter

from common import machine, timed

MOST_SECONDS = 600
MOST_BYTES = 2e9
LEAST_PROBLEMS = 40


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|")


def peak_bytes():
    """Twice the peak of the largest process. Two live at a time, the referee and one solver."""
    unit = 1 if sys.platform == "darwin" else 1024
    return 2 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit


def widest_gap(problems):
    return max((problem["upper"] - problem["lower"]) / problem["scale"] for problem in problems)


def check_targets(problems, seconds, peak):
    usual = widest_gap(problem for problem in problems if problem["loss"] != "exponential")
    exponential = widest_gap(problem for problem in problems if problem["loss"] == "exponential")
    checks = [
        ("Problems", len(problems), f"at least {LEAST_PROBLEMS}", len(problems) >= LEAST_PROBLEMS),
        ("Widest relative gap of the bounds", f"{usual:.1e}", "at most 1e-8", usual <= 1e-8),
        ("The same for the exponential loss", f"{exponential:.1e}", "at most 1e-4", exponential <= 1e-4),
        ("Time of the whole run", f"{seconds:.0f} s", f"at most {MOST_SECONDS} s", seconds <= MOST_SECONDS),
        ("Memory: twice the largest process", f"{peak / 1e9:.2f} GB", "under 2 GB", peak < MOST_BYTES),
    ]
    print("\n| Default bench | Measured | Target | |\n|---|---|---|---|")
    for *cells, is_met in checks:
        print_row(*cells, "met" if is_met else "MISSED")
    return all(is_met for *_, is_met in checks)


def print_solvers(report):
    print()
    print_row(
        "Solver", "Solved", "Safe only", "Unsafe up to 1e-6", "Up to 1e-3", "By more", "At most", "Other", "Median time"
    )
    print("|---" * 9 + "|")
    for row in report["summary"]:
        counts = [row[key] for key in ("solved", "safe", "unsafe_tiny", "unsafe_small", "unsafe_large")]
        most = "" if row["most_unsafe"] is None else f"{row['most_unsafe']:.1e}"
        statuses = Counter(result["status"] for result in report["results"] if result["solver"] == row["solver"])
        others = [f"{count} {word}" for word, count in statuses.items() if word not in ("solved", "safe", "unsafe")]
        print_row(row["solver"], *counts, most, ", ".join(others), f"{row['median_seconds']:.3f} s")


def main():
    command = [sys.executable, "-m", "cvxssl", "bench", "--json"]
    seconds, done = timed(lambda: subprocess.run(command, stdout=subprocess.PIPE, check=True))
    report = json.loads(done.stdout)
    peak = peak_bytes()
    print(machine())
    are_met = check_targets(report["problems"], seconds, peak)
    print_solvers(report)
    return 0 if are_met else 1


if __name__ == "__main__":
    sys.exit(main())
