"""Solvers that yield their iterates, the sizes of unsafe answers, and the pictures."""

import itertools
import json
import os
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import Case, Weights

import cvxssl
from cvxssl.cli import main
from cvxssl.plots._axes import pyplot
from cvxssl.referee.bench import calls
from cvxssl.referee.bench.reference import Reference
from cvxssl.referee.bench.suite import RECIPES

COLUMNS = ["problem", "solver", "step", "seconds", "worst_case", "suboptimality"]
X, Y, UNLABELED = np.array([[-1.0], [0.5], [1.0]]), np.array([-1, 1, 1]), np.array([[4.0], [-3.0], [0.2]])
PROBLEM = cvxssl.Problem(X, Y, UNLABELED, penalty=cvxssl.L2(1))
#: What each solver of this name ends as, and its steps in the history.
OUTCOMES = {
    "mutates": ("safe", [1, 2, 3]),
    "returns": ("unsafe", [1, 2, 3]),
    "crashes": ("crashed", [1, 2, 3]),
    "diverges": ("not finite", [1, 2, 3, 4, 5]),
    "recovers": ("safe", [1, 2, 3, 4, 5]),
    "misshapes": ("wrong shape", [1, 2, 3]),
    "is late": ("safe", [1, 2, 3]),
    "declines": ("declined", []),
    "is empty": ("no answer", []),
    "hangs": ("safe", [1, 2, 3]),
}


@pytest.fixture(scope="module")
def report():
    """The solver is local, so that its process need not import this file."""

    def solver(instance):
        name, w = instance.name, instance.baseline.copy()
        if name == "declines":
            raise NotImplementedError
        for _ in range(0 if name == "is empty" else 3):
            w *= 0.95
            yield w
        w *= 100
        if name == "returns":
            return w
        if name == "crashes":
            raise ValueError("midway")
        if name in ("diverges", "recovers"):
            yield w * 1e300 if name == "diverges" else w * np.nan
            yield w * np.inf if name == "diverges" else (w[:1] / 100, w[1] / 100)
        if name in ("is late", "hangs", "misshapes"):
            time.sleep({"is late": 0.55, "hangs": 100, "misshapes": 0}[name])
            yield w[1:] if name == "misshapes" else w

    return cvxssl.bench({"=mine": solver}, problems=dict.fromkeys(OUTCOMES, PROBLEM), time_limit=0.5)


def test_each_way_to_end_keeps_its_history(report):
    results, history = report.results.set_index("problem"), report.history
    assert list(history) == COLUMNS
    found = {name: (results["status"][name], history["step"][history["problem"] == name].tolist()) for name in OUTCOMES}
    assert found == OUTCOMES
    for name in ("is late", "hangs"):
        assert results["seconds"][name] == 0.5 and results["message"][name].endswith("the answer is step 3")
    assert results["message"]["misshapes"].startswith("step 4:")
    overflow, infinite = history.query("problem == 'diverges'")["worst_case"][3:]
    assert overflow == np.inf and np.isnan(infinite)


def test_each_iterate_has_its_own_proven_figures(report):
    fit, rows = PROBLEM.supervised(), report.history.query("problem == 'mutates'")
    case, baseline = Case(X, Y, UNLABELED, l2=1.0), Weights(fit.coef, fit.intercept)
    worst = [float(case.worst_case(Weights(fit.coef * t, fit.intercept * t), baseline)) for t in 0.95 ** rows["step"]]
    assert rows["worst_case"].tolist() == pytest.approx(worst, rel=1e-12)
    assert rows["suboptimality"].tolist() == pytest.approx(np.array(worst) - PROBLEM.solve().upper, abs=1e-9)
    assert rows["worst_case"].iloc[-1] == report.results["worst_case"][0]
    assert rows["seconds"].is_monotonic_increasing and rows["seconds"].iloc[-1] <= report.results["seconds"][0]


def test_the_quick_bound_of_an_iterate_is_the_audits_under_knowledge():
    case = Reference(RECIPES["tails-hinge-count"])
    w = 0.7 * case.instance.baseline
    audit = case.problem.audit(cvxssl.LinearModel(w[:-1], w[-1]))
    assert case.bounds(w) == pytest.approx((audit.worst_case, audit.suboptimality), rel=1e-10)


def follow(monkeypatch, n_steps, limit, copying=0.0):
    """On a clock that moves only by 1 for each step, and by ``copying`` for each copy of an iterate."""
    now = [0.0]
    sent = []
    read_answer = calls.read_answer

    def iterates(instance):
        for step in itertools.islice(itertools.count(1), n_steps):
            now[0] += 1
            yield np.full(len(instance.baseline), float(step))

    def read_slowly(*arguments):
        now[0] += copying
        return read_answer(*arguments)

    monkeypatch.setattr(calls, "perf_counter", lambda: now[0])
    monkeypatch.setattr(calls, "read_answer", read_slowly)
    reply = calls.call_solver(iterates, RECIPES["grid-quadratic"].instance(), limit, sent.append)
    assert all(iterate.step == iterate.seconds == iterate.weights[0] for iterate in sent)
    return [iterate.step for iterate in sent], reply


def test_a_long_run_is_thinned_and_copying_is_not_timed(monkeypatch):
    steps, reply = follow(monkeypatch, 10_000, 1e6, copying=3)
    assert steps[:100] == list(range(1, 101)) and steps[-1] == reply.seconds == reply.weights[0] == 10_000
    assert len(steps) < 155 and all(later <= 1.1 * step + 1 for step, later in itertools.pairwise(steps))


@pytest.mark.parametrize(("copying", "last"), [(0.5, 1000), (9, 200)])
def test_an_endless_run_stops_at_its_own_time_or_at_twice_that_on_the_clock(copying, last, monkeypatch):
    steps, reply = follow(monkeypatch, None, 1000, copying)
    assert steps[-1] == last and reply.failure == "timed out"


def test_the_summary_counts_unsafe_answers_by_size(report):
    results = report.results[:4].assign(status=["unsafe"] * 3 + ["undecided"], worst_case=[1e-7, 1e-4, 1e-1, 5.0])
    sized = replace(report, results=results, problems=report.problems[:4].assign(scale=1e3))
    row, sizes = sized.summary().iloc[0], ["unsafe_tiny", "unsafe_small", "unsafe_large"]
    assert row[[*sizes, "most_unsafe"]].tolist() == [1, 1, 1, 0.1]
    assert row[[f"{name}_relative" for name in [*sizes, "most_unsafe"]]].tolist() == [2, 1, 0, 1e-4]
    assert ["relative", "2", "1", "0"] in [line.split()[:4] for line in str(sized).splitlines()]


@pytest.mark.parametrize("problem", [None, "diverges"])
def test_the_pictures_share_scales_and_their_legends_are_clear(problem, report):
    names = [f"$\\{k}_ solver with a very long name " * (k + 1) for k in range(4)]
    tables = {key: pd.concat([getattr(report, key).assign(solver=n) for n in names]) for key in ("results", "history")}
    many = replace(report, solvers=dict.fromkeys(names, ""), **tables)
    figure = many.plot_history(problem)
    assert figure.axes[0].get_ylim() == figure.axes[1].get_ylim()
    assert figure.axes[2].get_ylim() == figure.axes[3].get_ylim()
    legends = [figure.legends[0]]
    if problem is None:  # The profile is the same for both.
        legends.append(many.plot().get_legend())
    for legend in legends:
        legend.figure.draw_without_rendering()
        box, whole = legend.get_window_extent(), legend.figure.bbox
        assert whole.contains(*box.p0) and whole.contains(*box.p1)
        assert not any(box.overlaps(ax.xaxis.get_tightbbox()) for ax in legend.figure.axes[-2:])
        pyplot().close(legend.figure)
    with pytest.raises(cvxssl.InputError, match=r"no solver yielded.*'declines'"):
        report.plot_history("declines")


def test_the_command_line_saves_the_history(report, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cvxssl.referee.bench.run.bench", lambda *_, **__: report)
    assert main(["bench", "--json", "--history", "steps.csv", "--history-plot", "steps.svg"]) == 0
    printed = pd.DataFrame(json.loads(capsys.readouterr().out, parse_constant=pytest.fail)["history"])
    assert list(printed) == COLUMNS and printed["seconds"].equals(report.history["seconds"])
    saved = pd.read_csv("steps.csv", converters=dict.fromkeys(COLUMNS[3:], lambda cell: float(cell or "nan")))
    assert saved.equals(report.history.assign(solver="'=mine")) and os.path.getsize("steps.svg")
    report = replace(report, history=report.history[:0])
    assert main(["bench", "--history-plot", "none.png"]) == 0
    assert "is not drawn" in capsys.readouterr().err and not os.path.exists("none.png")
