"""What the benchmarks share: the data, the plain program that is their yardstick, timing and peak memory."""

import multiprocessing
import os
import platform
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

#: A folder of CSV files with a header and a last column "label".
DATA = Path(os.environ.get("CVXSSL_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))

PLAIN_LOSSES = {
    "quadratic": lambda cp, a: cp.square(1 - a),
    "absolute": lambda cp, a: cp.abs(1 - a),
    "huber": lambda cp, a: cp.huber(1 - a, 1),
    "hinge": lambda cp, a: cp.pos(1 - a),
    "squared_hinge": lambda cp, a: cp.square(cp.pos(1 - a)),
    "logistic": lambda cp, a: cp.logistic(-a),
    "exponential": lambda cp, a: cp.exp(-a),
}


def generated(n_unlabeled, shift=3.0, n_features=20, seed=0):
    """100 labeled rows and their labels, then the unlabeled rows and theirs."""
    rng = np.random.default_rng(seed)
    parts = []
    for n in (100, n_unlabeled):
        y = rng.choice([-1.0, 1.0], n)
        X = rng.standard_normal((n, n_features))
        X[:, 0] += shift * y
        parts += [X, y]
    return parts


def real(name, seed=0, most=None):
    """A data set's rows in a seeded order, standardised, and their labels."""
    table = pd.read_csv(next(DATA.glob(f"{name}.csv*")), float_precision="round_trip")
    table = table.iloc[np.random.default_rng(seed).permutation(len(table))[:most]]
    X = table.drop(columns="label").to_numpy(float)
    return (X - X.mean(0)) / np.where(X.std(0) > 0, X.std(0), 1), table["label"].to_numpy()


def plain(X, y, X_unlabeled, baseline, loss="quadratic", count=None):
    """The sum of maxes as written, with L2(1) and labels ±1, by Clarabel: (coef, intercept), or None if it fails.

    ``count`` is the number of unlabeled rows of the class +1, if that is known.
    """
    import cvxpy as cp

    def phi(a):
        return PLAIN_LOSSES[loss](cp, a)

    coef, intercept = cp.Variable(X.shape[1]), cp.Variable()
    price = 0 if count is None else cp.Variable()
    f, s = X_unlabeled @ coef + intercept, X_unlabeled @ baseline.coef + baseline.intercept
    worst = cp.maximum(phi(f) - phi(cp.Constant(s)).value - price, phi(-f) - phi(cp.Constant(-s)).value)
    risk = cp.sum(phi(cp.multiply(y, X @ coef + intercept))) + cp.sum_squares(coef)
    try:
        cp.Problem(cp.Minimize(risk + cp.sum(worst) + (count or 0) * price)).solve(solver="CLARABEL")
    except cp.SolverError:
        return None
    return None if coef.value is None else (coef.value, float(intercept.value))


def timed(work, repeats=1, clock=time.perf_counter):
    """The least time in seconds of some runs, and the last one's result."""
    times = []
    for _ in range(repeats):
        start = clock()
        result = work()
        times.append(clock() - start)
    return min(times), result


def peak_bytes():
    """The most memory that this process has held."""
    status = Path("/proc/self/status")
    if status.exists():  # getrusage would count the process that started this one
        return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def alone(function, *arguments):
    """Run a function in a fresh process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def machine():
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "cvxpy", "clarabel"))
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {packages}"
