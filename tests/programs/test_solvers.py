"""A solver really stops, gives the same answer wherever it runs, and lets none of CVXPY's warnings through."""

import math
import signal
import subprocess
import sys
import threading
from functools import partial

import cvxpy as cp
import numpy as np
import psutil
import pytest
import scipy

import cvxssl
from cvxssl.programs import solvers
from cvxssl.programs.solvers import Solver, Unsuited, highs, installed, stopping
from cvxssl.programs.solvers.compiling import Prepared
from cvxssl.utils.clock import Clock, OutOfTime

pytestmark = pytest.mark.filterwarnings("error")
SOLVERS = [name for name in ("CLARABEL", "SCS", "ECOS", "OSQP", "HIGHS") if name in installed()]


@pytest.fixture(autouse=True)
def nothing_is_left():
    children = set(psutil.Process().children())
    threads = set(threading.enumerate())
    yield
    assert set(psutil.Process().children()) <= children
    assert set(threading.enumerate()) <= threads


@pytest.fixture
def started(monkeypatch):
    """The processes that the test starts."""
    processes = []
    popen = subprocess.Popen

    def start(*arguments, **settings):
        processes.append(popen(*arguments, **settings))
        return processes[-1]

    monkeypatch.setattr(subprocess, "Popen", start)
    return processes


def regression(n_rows=30, n_features=3):
    rng = np.random.default_rng(0)
    w = cp.Variable(n_features)
    misses = rng.standard_normal((n_rows, n_features)) @ w - rng.standard_normal(n_rows)
    return cp.Problem(cp.Minimize(cp.norm1(misses) + cp.sum_squares(w)), [w >= 0.5])


def answer_of(problem):
    return [problem.value, *problem.variables()[0].value, *problem.constraints[0].dual_value]


@pytest.mark.parametrize("name", SOLVERS)
def test_the_answer_is_the_same_here_and_in_another_process(name, started, monkeypatch):
    here, there, plain = regression(), regression(), regression()
    plain.solve(solver="CLARABEL")
    first = Solver(name).run(here, "test")
    assert not started
    monkeypatch.setattr(solvers, "SMALL_SIZE", 0)
    second = Solver(name).run(there, "test")
    assert len(started) == 1
    assert (first.status, first.iterations) == (second.status, second.iterations)
    assert answer_of(there) == pytest.approx(answer_of(here), rel=1e-9)
    assert answer_of(there) == pytest.approx(answer_of(plain), rel=1e-3)


def test_compiling_in_another_process_does_not_reuse_the_programs_ids():
    problem = regression()
    prepared = Prepared.of(problem, "CLARABEL")
    cp.lin_ops.lin_utils.ID_COUNTER.count = 1
    prepared.problem()
    assert cp.Variable().id > max(problem.variables()[0].id, problem.constraints[0].id)


def test_an_unsuited_solver_is_named_from_another_process(monkeypatch):
    monkeypatch.setattr(solvers, "SMALL_SIZE", 0)
    with pytest.raises(Unsuited, match="OSQP cannot take the cones"):
        Solver("OSQP").run(cp.Problem(cp.Minimize(cp.logistic(cp.Variable()))), "test")


@pytest.mark.parametrize("name", installed())
def test_twenty_calls_that_time_out_leave_nothing_running(name, started):
    problem = regression(2000, 200)
    for _ in range(20):
        run = Solver(name).run(problem, "test", clock=Clock(0.02))
        assert (run.status, run.value) == ("user_limit", None)
    assert started and all(process.returncode is not None for process in started)
    assert problem.variables()[0].value is None


def test_python_exits_cleanly_just_after_a_solver_is_stopped(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import numpy as np, psutil, cvxssl\n"
        "X = np.random.default_rng(0).standard_normal((3000, 300))\n"
        "problem = cvxssl.Problem(X[:20], [0, 1] * 10, X[20:], loss='absolute', penalty=cvxssl.L2(1))\n"
        "solution = problem.solve(solver='SCS', solver_params={'eps_abs': 0, 'eps_rel': 0}, time_limit=1.5)\n"
        "print(solution.upper <= 0, psutil.Process().children())\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout.strip(), done.stderr) == ("True []", "")


def test_a_small_program_that_takes_long_starts_again_in_another_process(started, monkeypatch):
    monkeypatch.setattr(stopping, "FIRST_TRY_SECONDS", 0)
    monkeypatch.setattr(stopping, "_SHORTEST_LIMIT", 1e-9)
    assert Solver().run(regression(), "test").status == "optimal"
    assert len(started) == 1


def test_the_users_own_time_limit_for_the_solver_holds(started):
    assert Solver(params={"time_limit": 1e-9}).run(regression(), "test").status == "user_limit"
    assert not started


@pytest.mark.skipif(sys.platform == "win32", reason="A process cannot send Ctrl-C to itself alone.")
@pytest.mark.parametrize(
    ("name", "endless"),
    [
        ("SCS", {"eps_abs": 0, "eps_rel": 0, "max_iters": 10**9}),
        ("OSQP", {"eps_abs": 1e-300, "eps_rel": 0, "max_iter": 10**9}),
    ],
)
def test_ctrl_c_reaches_python_from_a_solver_that_takes_it(name, endless):
    """The handler heeds a signal only in our own call of the solver, which passes it on."""
    is_over = threading.Event()

    def press():
        while not is_over.wait(0.05):
            signal.raise_signal(signal.SIGINT)

    def interrupt(_, frame):
        if frame.f_code.co_name == "solve_until":
            is_over.set()
            raise KeyboardInterrupt

    usual = signal.signal(signal.SIGINT, interrupt)
    pressing = threading.Thread(target=press)
    pressing.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            Solver(name, endless).run(regression(300, 30), "test")
    finally:
        is_over.set()
        pressing.join()
        signal.signal(signal.SIGINT, usual)


@pytest.mark.parametrize("solve", [scipy.optimize.linprog, scipy.optimize.milp])
def test_scipys_highs_answers_and_stops(solve, started, monkeypatch):
    G = scipy.sparse.csr_array([[1.0, 2.0]])
    if solve is scipy.optimize.milp:
        program = partial(solve, [-1, -1], constraints=(G, -math.inf, 3), integrality=1)
    else:
        program = partial(solve, [-1, -1], A_ub=G, b_ub=[3])
    assert highs.run_highs(program, {}, G, Clock(), "solving").fun == -3
    assert not started
    monkeypatch.setattr(highs, "SMALL_SIZE", 0)
    assert highs.run_highs(program, {}, G, Clock(), "solving").fun == -3
    with pytest.raises(OutOfTime):
        highs.run_highs(program, {}, G, Clock(0.01), "solving")


CONCAVE = {
    "geo_mean": (cp.geo_mean, 1 / 7),
    "weighted geo_mean": (lambda x: cp.geo_mean(x[:2], [3, 4]), (3 / 7) ** (3 / 7) * (4 / 7) ** (4 / 7)),
    "inv_prod": (lambda x: -cp.inv_prod(7 * x), -1),
    "power": (lambda x: cp.sum(x**0.37), 7**0.63),
    "irrational power": (lambda x: -cp.sum(x**math.pi), -(7 ** (1 - math.pi))),
    "norm": (lambda x: -cp.pnorm(x, 1.37), -(7 ** (1 / 1.37 - 1))),
    "concave norm": (lambda x: cp.pnorm(x, 0.73), 7 ** (1 / 0.73 - 1)),
    "negative norm": (lambda x: cp.pnorm(x, -1.37), 7 ** (-1 / 1.37 - 1)),
    "three dimensions": (lambda x: cp.min(cp.reshape(x, (7, 1, 1), order="F")), 1 / 7),
}


@pytest.mark.parametrize("name", [name for name in SOLVERS if name in ("CLARABEL", "SCS", "ECOS")])
@pytest.mark.parametrize("kind", CONCAVE)
def test_cvxpy_does_not_warn(kind, name):
    function, largest = CONCAVE[kind]
    x = cp.Variable(7, nonneg=True)
    t = cp.Variable()
    below = t <= function(x)
    run = Solver(name).run(cp.Problem(cp.Minimize(-t), [below, cp.sum(x) == 1]), "test")
    assert run.value == pytest.approx(-largest, rel=1e-3)
    assert below.dual_value == pytest.approx(1, rel=1e-3)


def test_nor_of_an_inaccurate_answer():
    assert Solver("SCS", {"max_iters": 2}).run(regression(), "test").status.endswith("inaccurate")


def test_nor_of_a_game_with_a_geometric_mean():
    w = cp.Variable(7)
    costs = [cp.square(w[:2] - 3), cp.square(w[:2] - 4)]
    solution = cvxssl.Game(cp.sum_squares(w) - cp.geo_mean(w), costs).solve(prove=False)
    assert solution.upper < 0


def test_a_small_problem_with_knowledge_starts_no_process(started):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 2))
    knowledge = [cvxssl.ClassCount(1, 15, 15), cvxssl.DifferentLabel(0, 1)]
    problem = cvxssl.Problem(X[:10], [0, 1] * 5, X[10:], penalty=cvxssl.L2(1), knowledge=knowledge)
    assert problem.audit(problem.solve().model).is_safe
    assert not started
