"""Whether the limits hold: the time limit, Ctrl-C and memory. Set OPENBLAS_NUM_THREADS=1.

python benchmarks/limits.py {time,ctrl-c,stopped,memory} [a part of the cases' names]
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import scipy
from common import alone, generated, machine, peak_bytes, timed
from shapes import SHAPES, embeddings, problem_of

import cvxssl
from cvxssl import L2
from cvxssl.model.labelings import Polytope
from cvxssl.programs.labelings import worst_labeling
from cvxssl.utils.clock import Clock


def counted(n_rows):
    X, y = embeddings(np.random.default_rng(0), n_rows, 100, 10)
    counts = [cvxssl.ClassCount(k, int(count), int(count)) for k, count in enumerate(np.bincount(y[100:]))]
    return cvxssl.Problem(X[:100], y[:100], X[100:], surrogate="multinomial", penalty=L2(1), knowledge=counts)


def paired(n_rows):
    X, y, X_unlabeled, truth = generated(n_rows, shift=1.0)
    ends = np.random.default_rng(0).integers(n_rows, size=(n_rows, 2)).tolist()
    pairs = [(cvxssl.SameLabel if truth[i] == truth[j] else cvxssl.DifferentLabel)(i, j) for i, j in ends if i != j]
    return cvxssl.Problem(X, y, X_unlabeled, loss="logistic", penalty=L2(1), knowledge=pairs)


def gaussian(n_rows, n_features, **settings):
    return cvxssl.Problem(*generated(n_rows - 100, n_features=n_features)[:3], **{"penalty": L2(1)} | settings)


def own_penalty(n_rows, n_features):
    import cvxpy as cp

    return gaussian(n_rows, n_features, penalty=cp.norm2, knowledge=cvxssl.ClassCount(1.0, n_rows // 3, n_rows // 2))


def two_norms(n_rows, n_features):
    """Newton's method takes far longer to refine this supervised fit than the solver takes to find it."""
    import cvxpy as cp

    return gaussian(n_rows, n_features, loss="hinge", penalty=lambda coef: cp.norm1(coef) + cp.norm2(coef))


def idle_constraint(n_rows, n_features):
    return gaussian(n_rows, n_features, constraints=lambda coef, intercept: [coef[0] <= 100])


def many_classes(n_rows, n_features, n_labeled, own):
    import cvxpy as cp

    X, y = embeddings(np.random.default_rng(0), n_rows, n_features, 100)
    return cvxssl.Problem(X[:n_labeled], y[:n_labeled], X[n_labeled:], penalty=cp.norm1 if own else L2(1))


def looped(n_rows):
    """Two means, with one norm for each row and label."""
    import cvxpy as cp

    X, y, X_unlabeled, _ = generated(n_rows, n_features=5)
    means = {label: cp.Variable(5) for label in (-1, 1)}
    risk = sum(cp.norm(x - means[label]) for x, label in zip(X, y, strict=True))
    return cvxssl.Game(risk, [cp.hstack([cp.norm(x - mean) for x in X_unlabeled]) for mean in means.values()])


def doubling(repeats):
    """A penalty on e ← e − A·e, whose tree doubles with each step."""
    import cvxpy as cp

    def penalty(e):
        for _ in range(repeats):
            e = e - np.full((10, 10), 0.01) @ e
        return cp.sum_squares(e)

    return gaussian(200, 10, penalty=penalty)


#: For each name: a function that states the problem, and the arguments of solve.
CASES = {name: (lambda name=name: problem_of(name, 0)[0](), {}) for name in SHAPES}
CASES["10,000 x 100, multinomial, counts"] = partial(counted, 10_000), {}
CASES["10,000 x 20, logistic, 10,000 pairs"] = partial(paired, 10_000), {}
CASES |= {f"exact 1,000 x {d}": (partial(gaussian, 1000, d), {"exact": True}) for d in (50, 100, 255)}
CASES |= {
    f"solver {name}, 3,000 x 300, absolute": (partial(gaussian, 3000, 300, loss="absolute"), {"solver": name})
    for name in ("CLARABEL", "SCS", "ECOS", "OSQP", "HIGHS")
}
CASES["own penalty, 30,000 x 40, a count"] = partial(own_penalty, 30_000, 40), {}
CASES["5,000 x 32, 100 classes"] = partial(many_classes, 5000, 32, 1000, own=False), {}
CASES["1,200 x 2, 100 classes, own penalty"] = partial(many_classes, 1200, 2, 1000, own=True), {}
CASES |= {f"a loop over {n:,} rows": (partial(looped, n), {}) for n in (800, 3000)}
CASES["600 x 1,000, hinge, two norms"] = partial(two_norms, 600, 1000), {}
CASES["2,000 x 500, one idle constraint"] = partial(idle_constraint, 2000, 500), {}


def limited(name):
    state, options = CASES[name]
    problem = state()
    seconds, solution = timed(lambda: problem.solve(time_limit=2, **options))
    overran = ", the supervised fit overran" * ("overran" in str(solution))
    return f"{seconds:5.1f} s  [{solution.lower:.6g}, {solution.upper:.6g}]{overran}"


def refusal(repeats):
    started = time.perf_counter()
    try:
        doubling(repeats)
    except cvxssl.InputError:
        return f"{time.perf_counter() - started:5.1f} s  refused"
    return "accepted"


def _until_interrupted(prepare, pipe):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background would ignore it.
    work = prepare()
    pipe.send("started")
    try:
        while True:
            work()
    except KeyboardInterrupt:
        pipe.send("interrupted")


def _solving(name):
    state, options = CASES[name]
    return partial(state().solve, **options)


def _auditing():
    problem = counted(10_000)
    return partial(problem.audit, problem.minimizer(np.full((9900, 10), 0.1)))


def _verifying(path):
    return partial(cvxssl.verify, path)


def library_answer(prepare, delay):
    """The seconds from SIGINT to KeyboardInterrupt, in a process of its own."""
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("spawn").Process(target=_until_interrupted, args=(prepare, theirs))
    child.start()
    theirs.close()
    ours.recv()
    time.sleep(delay)
    os.kill(child.pid, signal.SIGINT)
    seconds, _ = timed(lambda: ours.poll(30))
    child.join(5)
    child.kill()
    return f"{seconds:.2f} s" + f" (exit {child.exitcode})" * (child.exitcode != 0)


def command_answer(arguments, delay):
    """The seconds from SIGINT to the command's end."""
    child = subprocess.Popen(
        [sys.executable, "-m", "cvxssl", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    time.sleep(delay)
    if child.poll() is not None:
        return "done before"
    child.send_signal(signal.SIGINT)
    seconds, status = timed(child.wait)
    return f"{seconds:.2f} s (exit {status})"


def _table(path, n_rows, n_features):
    X, y, X_unlabeled, _ = generated(n_rows - 100, n_features=n_features)
    labels = [f"{label:.0f}" for label in y] + ["?"] * len(X_unlabeled)
    rows = [",".join([*map(str, x), label]) for x, label in zip(np.vstack([X, X_unlabeled]), labels, strict=True)]
    path.write_text("\n".join([",".join([*(f"x{j}" for j in range(n_features)), "label"]), *rows]))
    return path


def interruptions(folder):
    """For each name, a function from the delay of the signal to the answer."""
    proof = folder / "proof.json"
    gaussian(20_000, 20, loss="logistic").solve().certificate.save(proof)
    exact, wide = _table(folder / "exact.csv", 1000, 255), _table(folder / "wide.csv", 3000, 300)
    calls = {name: partial(_solving, name) for name in CASES}
    calls |= {"audit, the worst labeling's LP": _auditing, "verify": partial(_verifying, proof)}
    commands = {
        "command fit --exact": ["fit", exact, "--exact"],
        "command fit --solver SCS": ["fit", wide, "--loss", "absolute", "--solver", "SCS"],
        "command fit --solver HIGHS": ["fit", wide, "--loss", "absolute", "--solver", "HIGHS"],
        "command oracle --solver ECOS": ["oracle", wide, "--solver", "ECOS"],
        "command verify": ["verify", proof],
    }
    answers = {name: partial(library_answer, prepare) for name, prepare in calls.items()}
    return answers | {name: partial(command_answer, arguments) for name, arguments in commands.items()}


def _timed_out_solve(solver):
    problem = gaussian(3000, 300, loss="absolute")
    problem.supervised()
    return partial(problem.solve, solver=solver, time_limit=1)


def _timed_out_lp():
    n_rows = 60_000
    count = Polytope(scipy.sparse.csr_array(np.tile([0.0, 1.0], (1, n_rows))), np.array([n_rows / 4]))
    differences = np.random.default_rng(0).random((n_rows, 2))
    return lambda: worst_labeling(differences, count, Clock(1))


#: For each name, a function that prepares a call which runs into its limit of 1 s.
TIMED_OUT = {name: partial(_timed_out_solve, name) for name in ("CLARABEL", "SCS", "ECOS", "OSQP", "HIGHS")}
TIMED_OUT["the worst labeling's LP"] = _timed_out_lp


def stopped(name):
    """Twenty such calls: the slowest, the memory after the second and the last, and what is still running."""
    call = TIMED_OUT[name]()
    process = psutil.Process()
    seconds = []
    megabytes = []
    for _ in range(20):
        seconds.append(timed(call)[0])
        megabytes.append(process.memory_info().rss / 1e6)
    left = threading.active_count() - 1 + len(process.children())
    return f"back within {max(seconds):.1f} s, {megabytes[1]:.0f} MB to {megabytes[-1]:.0f} MB, {left} left running"


def memory():
    solution = counted(50_000).solve(time_limit=40)
    return f"{peak_bytes() / 1e9:.2f} GB  [{solution.lower:.6g}, {solution.upper:.6g}]"


if __name__ == "__main__":
    what, part = "".join(sys.argv[1:2]), " ".join(sys.argv[2:])
    print(machine())
    if what == "time":
        print("solve(time_limit=2). Target: back within 6 s, unless the supervised fit overran.")
        for name in (name for name in CASES if part in name):
            print(f"{name:40}{limited(name)}", flush=True)
        for repeats in (14, 30):
            name = f"a shared part, doubled {repeats} times"
            if part in name:
                print(f"{name:40}{refusal(repeats)}", flush=True)
    elif what == "ctrl-c":
        print("SIGINT after 2 s and after 5 s. Target: an answer within 2 s.")
        with tempfile.TemporaryDirectory() as folder:
            for name, answer in interruptions(Path(folder)).items():
                if part in name:
                    print(f"{name:40}{answer(2):22}{answer(5)}", flush=True)
    elif what == "stopped":
        print("Twenty calls that run into a limit of 1 s. Target: flat memory, and nothing left running.")
        for name in TIMED_OUT:
            if part in name:
                print(f"{name:40}{alone(stopped, name)}", flush=True)
    elif what == "memory":
        print(f"50,000 x 100, multinomial with ten counts, for 40 s. Target: under 1.2 GB.\n{alone(memory)}")
    else:
        sys.exit(__doc__)
