"""Outside solvers, good and bad, as functions and as commands."""

import csv
import json
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import Case, Weights

import cvxssl
from cvxssl.cli import main
from cvxssl.referee.bench.entries import ENTRIES, projected_gradient
from cvxssl.referee.bench.suite import RECIPES

GAIN = "wide-quadratic"
MEMBER = "grid-quadratic"
EXAMPLE = str(Path(__file__).resolve().parents[2] / "examples" / "outside_solver.py")
posix = pytest.mark.skipif(os.name != "posix", reason="uses signals and process groups")


def python(code):
    return [sys.executable, "-S", "-c", code]


def writing(text):
    """A command whose answer is this expression of the baseline's words, w."""
    return python(f"w = open('baseline.csv').read().split(); open('answer.txt', 'w').write({text})")


def statuses(report, key="solver"):
    return dict(zip(report.results[key], report.results["status"], strict=True))


def waits_for(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def has_ended(pid):
    try:
        os.kill(pid, 0)
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z" if Path("/proc").is_dir() else False
    except (ProcessLookupError, FileNotFoundError):
        return True


def hanging_with_a_child(record):
    return f"""if 1:
        import os, subprocess, sys, time
        child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(100)"])
        with open({str(record)!r}, "w") as stream:
            stream.write(f"{{os.getpid()}} {{child.pid}} {{os.getcwd()}}")
        time.sleep(100)"""


@posix
def test_a_function_that_fails_in_every_way_is_shown_so_and_the_run_goes_on(tmp_path):
    hang = hanging_with_a_child(tmp_path / "pids")

    def solver(instance):
        import ctypes

        w = instance.baseline
        print("chatter that must not disturb the replies")
        match instance.name:
            case "unsafe":
                return w + 1
            case "not finite":
                return w[:-1], np.nan
            case "wrong shape":
                return w[:-1]
            case "wrong shape of words":
                return "weights"
            case "crashed":
                raise ZeroDivisionError("a slip\nof the pen")
            case "declined":
                raise NotImplementedError
            case "no answer":
                return None
            case "undecided, as its loss overflows":
                return np.full(len(w), 1e300)
            case "unsafe, though it changed its copy of the baseline":
                w *= 3
            case "crashed by a signal":
                ctypes.string_at(0)
            case "timed out":
                exec(hang, {})
        return w

    case = Case(np.array([[-1.0], [0.5], [1]]), np.array([-1, 1, 1]), np.array([[4.0], [-3]]))
    names = ["unsafe", "not finite", "wrong shape", "wrong shape of words", "crashed", "declined", "no answer"]
    names += ["unsafe, though it changed its copy of the baseline", "crashed by a signal", "safe"]
    problems = dict.fromkeys(names, case.problem())
    problems["undecided, as its loss overflows"] = case.but(loss="exponential").problem()
    problems["solved"] = case.but(unlabeled=case.unlabeled / 10).problem()
    problems["timed out"] = case.problem()
    report = cvxssl.bench(solver, problems=problems, time_limit=1.5)
    assert all(name.startswith(status) for name, status in statuses(report, "problem").items()), report
    results = report.results.set_index("problem")
    assert results["message"]["crashed"] == "ZeroDivisionError: a slip of the pen"
    assert "Segmentation fault" in results["message"]["crashed by a signal"]
    assert all(waits_for(lambda pid=pid: has_ended(int(pid))) for pid in (tmp_path / "pids").read_text().split()[:2])
    assert report.profile()["solver"].tolist() == [1 / len(problems)] * 6
    assert all(word in str(report) for word in [*problems, "Hardware", "numpy", "not accuracy"])

    fit = problems["unsafe"].supervised()
    worst = float(case.worst_case(Weights(fit.coef + 1, fit.intercept + 1), fit))
    assert results["worst_case"]["unsafe"] == pytest.approx(worst, rel=1e-12)
    bounds = report.problems.set_index("problem")
    assert results["suboptimality"]["safe"] == pytest.approx(-bounds["upper"]["safe"], rel=1e-6)


@posix
def test_commands_that_fail_in_every_way_are_shown_so_and_the_run_goes_on(tmp_path):
    solvers = {
        "timed out": python(hanging_with_a_child(tmp_path / "pids")),
        "crashed": python("import sys; sys.exit('out of ideas')"),
        "crashed by a signal": python("import os; os.abort()"),
        "crashed after answering": python("import shutil; shutil.copy('baseline.csv', 'answer.txt'); 1 / 0"),
        "unsafe": writing("'1 ' * len(w)"),
        "not finite": writing("'NaN\\n' * len(w)"),
        "not finite, as R writes it": writing("'NA,' * len(w)"),
        "wrong shape": writing("' '.join(w[1:])"),
        "wrong shape of words": writing("'x ' * len(w)"),
        "no answer": python("input"),
        "declined": python("import sys; sys.exit(77)"),
        "solved": writing("','.join(w)"),
    }
    report = cvxssl.bench(solvers, problems=MEMBER, time_limit=1.5)
    assert all(name.startswith(status) for name, status in statuses(report).items()), statuses(report)
    assert report.results["message"][1] == "exit status 1: out of ideas"
    *pids, folder = (tmp_path / "pids").read_text().split(maxsplit=2)
    assert all(waits_for(lambda pid=pid: has_ended(int(pid))) for pid in pids)
    assert not os.path.exists(folder)
    assert report.profile().iloc[-1].to_dict() == {name: name == "solved" for name in solvers}


@pytest.fixture(scope="module")
def small():
    return cvxssl.bench(
        {"=base $line$": lambda instance: (instance.baseline[:-1], instance.baseline[-1])},
        problems=[GAIN, MEMBER],
        repeats=2,
    )


def test_the_profile_counts_only_solved_answers(small):
    rows = [
        *[("p", "a", "solved", 1.0), ("p", "b", "solved", 3.0), ("p", "c", "unsafe", 0.001)],
        *[("q", "a", "safe", 0.001), ("q", "b", "solved", 5.0), ("q", "c", "undecided", 0.001)],
        *[("r", "a", "crashed", np.nan), ("r", "b", "timed out", np.nan), ("r", "c", "wrong shape", 0.001)],
    ]
    results = pd.DataFrame(rows, columns=["problem", "solver", "status", "seconds"])
    profile = replace(small, results=results, solvers=dict.fromkeys("abc", "")).profile([1, 2.9, 3, np.inf])
    assert (3 * profile).to_dict("list") == {"a": [1, 1, 1, 1], "b": [1, 1, 2, 2], "c": [0, 0, 0, 0]}


def test_the_baseline_solves_members_only_and_names_stay_text(small, tmp_path):
    assert statuses(small, "problem") == {MEMBER: "solved", GAIN: "safe"}
    assert small.summary().iloc[0][["solved", "safe", "gains_solved", "failed"]].tolist() == [1, 1, 0, 0]
    assert small.history.empty and " ".join(small.history) == "problem solver step seconds worst_case suboptimality"
    small.to_csv(tmp_path / "results.csv")
    with open(tmp_path / "results.csv", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert [row["solver"] for row in rows] == ["'=base $line$"] * 2
    assert [float(row["lower"]) for row in rows] == small.problems["lower"].tolist()


def test_the_command_line_runs_the_example_both_ways_without_a_shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("my solver.py").write_text(Path(EXAMPLE).read_text())
    solvers = ["--function", "f", "my solver.py:solve", "--command", "c", f"'{sys.executable}' 'my solver.py' --files"]
    solvers += ["--command", "shell", f"'{sys.executable}' -S -c pass > {tmp_path}/made ; $(touch {tmp_path}/made)"]
    outputs = ["--json", "--csv", "results.csv", "--plot", "profile.png"]
    monkeypatch.setitem(ENTRIES, "projected_gradient", partial(projected_gradient, steps=300))
    assert main(["bench", *solvers, "--solver", "projected_gradient", "--problems", GAIN, *outputs]) == 0
    answer = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    function, command, shell, shipped = answer["results"]
    assert function["worst_case"] == pytest.approx(command["worst_case"], rel=1e-9)
    assert [row["status"] for row in (function, command, shell)] == ["solved", "solved", "no answer"]
    assert shipped["is_safe"] and answer["environment"]["versions"]["numpy"] == np.__version__
    last = {row["solver"]: row["worst_case"] for row in answer["history"]}
    assert last == {"f": function["worst_case"], "projected_gradient": shipped["worst_case"]}
    assert sorted(os.listdir()) in (
        ["my solver.py", "profile.png", "results.csv"],
        ["__pycache__", "my solver.py", "profile.png", "results.csv"],
    )


@posix
def test_ending_the_run_ends_its_solver(tmp_path):
    (tmp_path / "hang.py").write_text(hanging_with_a_child(record := tmp_path / "pids"))
    arguments = ["bench", "--command", "hang", f"'{sys.executable}' -S hang.py", "--problems", GAIN]
    with subprocess.Popen([sys.executable, "-m", "cvxssl", *arguments], cwd=tmp_path) as process:
        assert waits_for(lambda: record.exists() and record.read_text())
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert all(waits_for(lambda pid=pid: has_ended(int(pid))) for pid in record.read_text().split()[:2])


def test_list_and_export(tmp_path, capsys):
    assert main(["bench", "--list"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[1:]] == list(RECIPES)
    export = ["bench", "--export", str(tmp_path / "out"), "--problems", GAIN]
    assert main(export) == 0
    bounds = json.loads((tmp_path / "out" / GAIN / "bounds.json").read_text())
    check = cvxssl.verify(tmp_path / "out" / GAIN / "certificate.json")
    assert check.valid and check.fingerprint == bounds["fingerprint"]
    assert main(export) == 2 and "new or empty folder" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solvers": "gurobi"}, "Unknown solver"),
        ({"solvers": []}, "at least one"),
        ({"solvers": ["scs", "scs"]}, "repeat"),
        ({"solvers": [["python", "solver.py"]]}, "Give a command a name"),
        ({"solvers": {"mine": ["no-such-program-here"]}}, "not a program"),
        ({"solvers": {"mine": []}}, "list of words"),
        ({"solvers": {"mine": f"{EXAMPLE}:absent"}}, "cannot be loaded.*absent"),
        ({"solvers": threading.Lock().acquire}, "cannot be pickled"),
        ({"problems": "wdbc"}, "No problem matches"),
        ({"problems": []}, "empty"),
        ({"time_limit": 0}, "above zero"),
        ({"tolerance": float("nan")}, "finite"),
        ({"repeats": 0}, "whole number"),
    ],
)
def test_bad_input_is_refused(settings, message):
    with pytest.raises(cvxssl.InputError, match=message):
        cvxssl.bench(**settings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--plot", "profile.txt"], "must end in"),
        (["--function", "f", "solver.py"], "solver.py:solve"),
        (["--function", "f", "solver.py:solve", "--csv", "solver.py"], "would overwrite"),
        (["--command", "c", "python 'open"], "cannot be split"),
        (["--command", "scs", "true", "--solver", "scs"], "same name"),
        (["--list", "--csv", "results.csv"], "run no solver"),
    ],
)
def test_bad_usage_is_refused(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["bench", *arguments]) == 2
    assert message in capsys.readouterr().err
