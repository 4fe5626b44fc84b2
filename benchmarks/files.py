"""``cvxssl fit`` on a large CSV file, beside ``pandas.read_csv`` with exact floats on the same file.

    python benchmarks/files.py [--rows 1000000] [--repeats 3]

Target, at 1,000,000 × 20: the whole command takes at most 6 times as long as that one call, in under 2 GB.
A file of 200 rows and 20,000 columns is fitted in at most 3 times as long as a tall one
of as many cells.
The command's time includes starting Python and its imports; the yardstick's does not. Needs Linux or macOS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from common import alone, generated, machine

N_LABELED, N_FEATURES = 100, 20
MOST_RATIO, MOST_BYTES = 6.0, 2e9

YARDSTICK = """
import sys, time, pandas
start = time.perf_counter()
pandas.read_csv(sys.argv[1], float_precision="round_trip")
print(time.perf_counter() - start)
"""

WIDE = (200, 20_000)
TALL = (200_000, 20)
MOST_WIDE_RATIO = 3.0


def write_rows(path: Path, n_rows: int, n_features: int = N_FEATURES) -> None:
    """Two Gaussian classes, with every float in full and a label in the first rows only."""
    X, y, X_unlabeled, _ = generated(n_rows - N_LABELED, n_features=n_features)
    columns = {f"x{k}": column for k, column in enumerate(np.vstack([X, X_unlabeled]).T)}
    columns["label"] = pa.array([*y, *[None] * len(X_unlabeled)])
    pyarrow.csv.write_csv(pa.table(columns), path)


def measure(*arguments: str) -> tuple[str, float, int]:
    """The output, the seconds and the peak bytes of one Python process."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed.")
    return output, time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def fitting_time(shape: tuple[int, int], repeats: int) -> float:
    """The seconds of the whole command on a CSV file of this shape."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        alone(write_rows, path, *shape)
        return min(measure("-m", "cvxssl", "fit", str(path))[1] for _ in range(repeats))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        alone(write_rows, path, options.rows)  # A child's peak memory starts at its parent's, so this one stays small.
        size, reads, fits = path.stat().st_size, [], []
        for _ in range(options.repeats):
            reads.append(float(measure("-c", YARDSTICK, str(path))[0]))
            fits.append(measure("-m", "cvxssl", "fit", str(path), "--json"))
    answer = json.loads(fits[0][0])
    read, fit, peak = min(reads), min(run[1] for run in fits), max(run[2] for run in fits)
    is_right = answer["improved"] and answer["n_unlabeled"] == options.rows - N_LABELED
    is_met = is_right and fit <= MOST_RATIO * read and peak < MOST_BYTES
    print(f"{machine()}, pandas {version('pandas')}, pyarrow {version('pyarrow')}")
    print(f"{options.rows:,} rows x {N_FEATURES} features, {size / 1e6:.0f} MB; the best of {options.repeats} run(s)")
    print(f"pandas.read_csv  {read:6.2f} s")
    print(f"cvxssl fit       {fit:6.2f} s, peak {peak / 1e9:.2f} GB, bounds {answer['lower']} to {answer['upper']}")
    print(f"ratio            {fit / read:6.2f}; at most {MOST_RATIO:g} in under 2 GB: {'met' if is_met else 'MISSED'}")
    wide = fitting_time(WIDE, options.repeats)
    tall = fitting_time(TALL, options.repeats)
    is_wide_met = wide <= MOST_WIDE_RATIO * tall
    print(f"rows and features {WIDE}: {wide:.2f} s; {TALL}: {tall:.2f} s")
    print(f"ratio            {wide / tall:6.2f}; at most {MOST_WIDE_RATIO:g}: {'met' if is_wide_met else 'MISSED'}")
    return 0 if is_met and is_wide_met else 1


if __name__ == "__main__":
    sys.exit(main())
