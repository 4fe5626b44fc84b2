"""The default `cvxssl bench` finishes in minutes, in under 2 GB, and every problem's bounds are tight."""

import json
import resource
import subprocess
import sys
from collections import Counter

from common import machine, timed

MOST_SECONDS, MOST_BYTES, LEAST_PROBLEMS = 600, 2e9, 40


def main():
    command = [sys.executable, "-m", "cvxssl", "bench", "--json"]
    seconds, done = timed(lambda: subprocess.run(command, stdout=subprocess.PIPE, check=True))
    report = json.loads(done.stdout)
    # This is the peak of the largest process. Two live at a time, the referee and one solver.
    peak = 2 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    problems = report["problems"]
    gaps = [((row["upper"] - row["lower"]) / row["scale"], row["loss"] == "exponential") for row in problems]
    usual, exponential = (max(gap for gap, flag in gaps if flag == wanted) for wanted in (False, True))
    checks = [
        ("Problems", len(problems), f"at least {LEAST_PROBLEMS}", len(problems) >= LEAST_PROBLEMS),
        ("Widest relative gap of the bounds", f"{usual:.1e}", "at most 1e-8", usual <= 1e-8),
        ("The same for the exponential loss", f"{exponential:.1e}", "at most 1e-4", exponential <= 1e-4),
        ("Time of the whole run", f"{seconds:.0f} s", f"at most {MOST_SECONDS} s", seconds <= MOST_SECONDS),
        ("Memory: twice the largest process", f"{peak / 1e9:.2f} GB", "under 2 GB", peak < MOST_BYTES),
    ]
    print(f"{machine()}\n\n| Default bench | Measured | Target | |\n|---|---|---|---|")
    for *cells, is_met in checks:
        print("|", " | ".join(map(str, [*cells, "met" if is_met else "MISSED"])), "|")
    print(
        "\n| Solver | Solved | Safe only | Unsafe up to 1e-6 | Up to 1e-3 | By more | At most | Other | Median time |"
    )
    print("|---" * 9 + "|")
    for row in report["summary"]:
        statuses = Counter(result["status"] for result in report["results"] if result["solver"] == row["solver"])
        counts = [statuses.pop(word, 0) for word in ("solved", "safe")]
        del statuses["unsafe"]
        counts += [row[f"unsafe_{size}"] for size in ("tiny", "small", "large")]
        most = "" if row["most_unsafe"] is None else f"{row['most_unsafe']:.1e}"
        other = ", ".join(f"{count} {word}" for word, count in statuses.items())
        print("|", " | ".join(map(str, [row["solver"], *counts, most, other, f"{row['median_seconds']:.3f} s"])), "|")
    return 0 if all(check[-1] for check in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
