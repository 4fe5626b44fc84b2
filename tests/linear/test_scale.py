"""The structured route on many rows, on sparse and wide data, and against the clock."""

import io
import signal
import sys
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import cvxssl
from cvxssl.utils import clock

LOSSES = ["quadratic", "absolute", "huber", "hinge", "squared_hinge", "logistic", "exponential"]


def rows(n_unlabeled, shift=3.0, n_features=20):
    rng, parts = np.random.default_rng(0), []
    for n in (100, n_unlabeled):
        y = rng.choice([-1.0, 1.0], n)
        X = rng.standard_normal((n, n_features))
        X[:, 0] += shift * y
        parts += [X, y]
    return parts


def problem_of(X, y, X_unlabeled, hidden, loss="quadratic", penalty=None):
    count = int((hidden > 0).sum())
    knowledge = [cvxssl.ClassCount(1, count, count)] * cvxssl.get_loss(loss).is_decreasing
    penalty = cvxssl.L2(1) if penalty is None else penalty
    return cvxssl.Problem(X, y, X_unlabeled, loss=loss, penalty=penalty, knowledge=knowledge)


def is_tight(solution, tolerance=1e-6):
    return 0 <= solution.gap <= tolerance * (1 + abs(solution.upper))


@pytest.mark.parametrize(("n_rows", "value"), [(10_000, -3.215), (100_000, -20.277)])
def test_the_known_values_of_the_benchmark_rows(n_rows, value):
    solution = problem_of(*rows(n_rows)).solve()
    assert solution.upper == pytest.approx(value, abs=5e-4) and is_tight(solution)


@pytest.mark.parametrize("loss", LOSSES)
def test_working_sets_find_what_the_single_program_does(loss):
    problem = problem_of(*rows(2200, n_features=4), loss)
    ours, direct, named = problem.solve(), problem.solve(method="direct"), problem.solve(solver="CLARABEL")
    assert is_tight(ours) and is_tight(named)
    assert ours.upper == pytest.approx(direct.upper, rel=1e-7, abs=1e-7)
    assert ours.upper == pytest.approx(named.upper, rel=1e-7, abs=1e-7)


@pytest.mark.parametrize("surrogate", ["one_vs_rest", "weston_watkins", "lee_lin_wahba", "all_threshold"])
def test_other_surrogates_take_the_same_route(surrogate, monkeypatch):
    rng = np.random.default_rng(0)
    y = np.arange(4030) % 3
    X = rng.standard_normal((4030, 3)) + 2 * y[:, None] * [1, 0.3, 0]
    problem = cvxssl.Problem(X[:30], y[:30], 3 * X[30:], loss="quadratic", surrogate=surrogate, penalty=cvxssl.L2(1))
    steps = []
    monkeypatch.setattr(clock.Clock, "tick", lambda _, doing, gap=None: steps.append(doing))
    solution = problem.solve()
    assert solution.improved and is_tight(solution)
    assert len({step for step in steps if step.startswith("solving")}) > 2  # the labeled rows, all rows, and fewer


def quadratic_worst_case(X, y, X_unlabeled, model, baseline):
    def scores(w, rows):
        coef = [Fraction(c) for c in w.coef]
        return [
            sum(c * Fraction(x) for c, x in zip(coef, row, strict=True)) + Fraction(w.intercept)
            for row in rows.tolist()
        ]

    def risk(w):
        return sum((int(label) - f) ** 2 for label, f in zip(y, scores(w, X), strict=True)) + sum(
            Fraction(c) ** 2 for c in w.coef
        )

    pairs = zip(scores(model, X_unlabeled), scores(baseline, X_unlabeled), strict=True)
    return risk(model) - risk(baseline) + sum(f * f - s * s + 2 * abs(f - s) for f, s in pairs)


def test_float_bounds_hold_in_fractions_past_the_limits_of_exact_mode():
    X, y, X_unlabeled, hidden = rows(20_100, n_features=2)
    X_unlabeled *= 1.3
    problem = problem_of(X, y, X_unlabeled, hidden)
    solution = problem.solve()
    worst = quadratic_worst_case(X, y, X_unlabeled, solution.model, solution.baseline)
    assert solution.improved and solution.lower <= worst <= solution.upper and is_tight(solution, 1e-9)
    worse = cvxssl.LinearModel(solution.baseline.coef * 1.01, solution.baseline.intercept)
    audit, worst = problem.audit(worse), quadratic_worst_case(X, y, X_unlabeled, worse, solution.baseline)
    assert audit.is_safe is False and worst <= audit.worst_case < worst + Fraction(1, 10**8)
    with pytest.raises(cvxssl.InputError, match="20,000"):
        problem.solve(exact=True)


@pytest.mark.parametrize(("shift", "is_member"), [(0.5, True), (3.0, False)])
@pytest.mark.parametrize("loss", ["quadratic", "huber"])
def test_the_oracle_decides_past_the_limits_of_exact_mode(loss, shift, is_member):
    problem = problem_of(*rows(30_000, shift), loss)
    answer, solution = problem.membership(), problem.solve()
    assert answer.is_member is is_member
    assert solution.status == ("no_gain_exists" if is_member else "improved") and is_tight(solution)
    if is_member:
        assert problem.minimizer(answer.responsibilities).coef == pytest.approx(solution.baseline.coef, abs=1e-8)


def test_a_large_members_certificate_verifies(tmp_path):
    X, y, X_unlabeled, _ = rows(21_000, 0.5, n_features=2)
    with_dummies = [np.column_stack([part, part[:, 1] > 0, part[:, 1] <= 0]) for part in (X, X_unlabeled)]
    answer = cvxssl.Problem(with_dummies[0], y, with_dummies[1], penalty=cvxssl.L2(1)).membership()
    answer.certificate.save(tmp_path / "member.json")
    assert answer.is_member is True and cvxssl.verify(tmp_path / "member.json").valid


def words(n_rows, n_features):
    rng = np.random.default_rng(0)
    y, columns = rng.choice([-1.0, 1.0], n_rows), rng.integers(0, n_features, (n_rows, 20))
    columns[:, :5] = rng.integers(0, 10, (n_rows, 5)) + 10 * (y[:, None] > 0)
    entries = rng.exponential(size=columns.size), (np.arange(columns.size) // 20, columns.ravel())
    X = sparse.csr_array(entries, shape=(n_rows, n_features))
    return X[:30], y[:30], X[30:], y[30:]


@pytest.mark.parametrize("loss", ["quadratic", "absolute", "logistic"])
@pytest.mark.parametrize("penalty", [cvxssl.L2(1), cvxssl.L1(0.3) + cvxssl.L2(0.1)], ids=str)
def test_wide_data_gives_one_answer_sparse_or_dense(loss, penalty):
    X, y, X_unlabeled, hidden = words(100, 1500)
    thin = problem_of(X, y, X_unlabeled, hidden, loss, penalty).solve()
    full = problem_of(X.toarray(), y, X_unlabeled.toarray(), hidden, loss, penalty).solve()
    assert thin.improved and is_tight(thin) and is_tight(full)
    assert thin.model.coef == pytest.approx(full.model.coef, abs=1e-6)


def test_wide_data_without_a_penalty_has_the_baseline_of_least_norm():
    X, y, X_unlabeled, _ = words(100, 1500)
    solution = cvxssl.Problem(X, y, X_unlabeled, fit_intercept=False).solve()
    assert solution.baseline.coef == pytest.approx(np.linalg.pinv(X.toarray()) @ y, abs=1e-8)
    # Each score can move by itself, so each row outside the margin comes back to it.
    beyond = np.maximum(np.abs(solution.baseline.decision_function(X_unlabeled)) - 1, 0)
    assert solution.upper == pytest.approx(-(beyond**2).sum(), rel=1e-6) and is_tight(solution)


def test_a_sparse_matrix_is_not_made_dense():
    problem = problem_of(*words(400, 200_000))
    tracemalloc.start()
    solution, peak = problem.solve(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.improved and is_tight(solution) and peak < 8 * 400 * 200_000 / 4


def stop_after(monkeypatch, n_steps, stop):
    tick, steps = clock.Clock.tick, []

    def counted(self, doing, gap=None):
        steps.append(doing)
        if len(steps) == n_steps:
            stop(self)
        tick(self, doing, gap=gap)

    monkeypatch.setattr(clock.Clock, "tick", counted)


@pytest.mark.parametrize("n_steps", [1, 4, 7])
def test_when_time_runs_out_the_best_safe_model_comes_back(n_steps, monkeypatch):
    X, y, X_unlabeled, hidden = rows(2500, n_features=3)
    problem = problem_of(X, y, 1.3 * X_unlabeled, hidden)
    best = problem.solve()
    stop_after(monkeypatch, n_steps, lambda running: setattr(running, "_limit", 0))
    early = problem.solve(time_limit=1e6, method="newton")
    assert "Stopped early" in str(early) and early.improved == (n_steps > 1)
    assert early.lower <= best.upper and best.lower <= early.upper
    assert quadratic_worst_case(X, y, 1.3 * X_unlabeled, early.model, early.baseline) <= early.upper


def test_no_time_at_all_gives_the_baseline_with_true_bounds():
    problem = problem_of(*rows(3000))
    early = problem.solve(time_limit=0)
    assert early.status == "no_gain_proved" and early.model is early.baseline
    assert -np.inf < early.lower <= problem.solve().lower


def test_ctrl_c_stops_the_solver_but_not_the_proof(monkeypatch):
    problem = problem_of(*rows(3000))
    problem.supervised()
    stop_after(monkeypatch, 14, lambda _: signal.raise_signal(signal.SIGINT))
    with clock.interruptible():
        early = problem.solve()
    assert early.improved and "Stopped early" in str(early)
    assert "Stopped early" not in str(problem.solve())


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_work_shows_progress_on_a_terminal_only(is_terminal, monkeypatch):
    stream = type("Stream", (io.StringIO,), {"isatty": lambda _: is_terminal})()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(clock, "_QUIET_SECONDS", -1)
    monkeypatch.setattr(clock, "_REFRESH_SECONDS", 0)
    problem_of(*rows(200)).solve(method="newton")
    assert ("solving on 300 rows" in stream.getvalue()) == is_terminal == bool(stream.getvalue())


def test_a_lower_bound_that_is_cut_short_is_wider_but_true(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((60, 3)), rng.integers(2, size=60)
    settings = {"loss": "logistic", "penalty": cvxssl.L2(1), "knowledge": cvxssl.ClassCount(1, 3, 3)}
    problem = cvxssl.Problem(X[:10], y[:10], X[10:], **settings)
    whole = problem.solve()
    monkeypatch.setattr(cvxssl.utils.clock, "_GRACE_SECONDS", 0.0)
    cut = problem.solve(time_limit=0)
    assert -np.inf < cut.lower < whole.lower < whole.upper < cut.upper == 0
    assert cut.responsibilities[:, 1].sum() == pytest.approx(3)
