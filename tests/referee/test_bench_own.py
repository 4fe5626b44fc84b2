"""A user's problems in the benchmark, from Python and from folders."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy

import cvxssl
from cvxssl import ClassCount, ClassShare, LinearKnowledge, Problem
from cvxssl.api.base import formulation_of
from cvxssl.cli import main
from cvxssl.referee.bench.folders import read_instance
from cvxssl.referee.bench.instance import write_files
from cvxssl.referee.bench.own import Own
from cvxssl.referee.bench.reference import Reference
from cvxssl.referee.bench.selection import select
from cvxssl.referee.bench.suite import RECIPES
from cvxssl.solving.audit import judge

pytestmark = pytest.mark.filterwarnings("ignore:The labeled rows contradict")

ROWS = np.random.default_rng(0).normal(size=(16, 3)) + np.resize([[-1, 0, 0], [1, 0, 0]], (16, 3))
ROWS[0] = 0, 1, 2  # It looks like a header.
ROWS[6:] *= 4
DATA = {"X": ROWS[:6], "y": ["no", "yes"] * 3, "X_unlabeled": ROWS[6:], "penalty": cvxssl.L2(1)}


def problem(**changes):
    return Problem(**DATA | changes)


def instance_of(**changes):
    return Own("mine", problem(**changes)).instance()


def test_own_problems_are_judged_as_their_own_audit_judges_them(tmp_path):
    baseline = cvxssl.LinearModel([0.5, 0.25, 0], 0.125)
    settings = {"classes": ["yes", "no"], "loss": "hinge", "knowledge": ClassShare("yes", 0.3, 0.4)}
    mine = problem(X=scipy.sparse.csr_array(ROWS[:6]), baseline=baseline, **settings)
    write_files(replace(instance_of(), name="files"), tmp_path)
    report = cvxssl.bench({"half": lambda case: case.baseline / 2}, problems=[{"=a/$b$": mine}, "wide-hinge", tmp_path])
    assert report.results["problem"].tolist() == ["wide-hinge", "=a/$b$", "files"]
    audit = mine.audit(cvxssl.LinearModel([0.25, 0.125, 0], 0.0625))
    assert report.results["worst_case"][1] == pytest.approx(audit.worst_case, rel=1e-12)
    assert report.problems["upper"][1] == pytest.approx(mine.solve().upper, rel=1e-8)
    report.to_csv(tmp_path / "results.csv")
    assert pd.read_csv(tmp_path / "results.csv")["problem"][1] == "'=a/$b$"


@pytest.mark.parametrize(
    ("knowledge", "count"),
    [
        (ClassCount("yes", 2, 5), (2, 5)),
        (ClassCount("no", 2, 5), (5, 8)),
        (ClassShare("no", 0.3, 0.3), (7, 7)),
        ([ClassShare("yes", 0.2, 0.9), ClassCount("no", 4, 99)], (2, 6)),
        (ClassCount("yes", 3, 4, rows=range(10)), (3, 4)),
        (ClassCount("yes", 0, 10), None),
        (lambda q: [2 * cp.sum(q[:, 0]) <= 6], (7, 10)),
        ([ClassCount("yes", 1, 2), ClassCount("yes", 0, 2, rows=[0, 1, 2])], (1, 2)),
        (LinearKnowledge([0, 1] * 10, 4.5), (0, 4)),
        (cvxssl.Candidates(0, ["no", "yes"]), None),
    ],
)
def test_knowledge_that_is_one_count_is_converted_exactly(knowledge, count):
    instance, model = instance_of(knowledge=knowledge), cvxssl.LinearModel([0.3, -1, 0.2], 0.5)
    assert instance.count == count
    ours = judge(formulation_of(problem(knowledge=knowledge)).engine, np.append(model.coef, model.intercept), None)
    theirs = judge(formulation_of(instance.problem()).engine, np.append(model.coef, model.intercept), None)
    assert theirs.upper == pytest.approx(ours.upper, rel=1e-12)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"y": [0, 1, 2] * 2}, "3 classes"),
        ({"surrogate": "one_vs_rest"}, "one_vs_rest surrogate"),
        ({"fit_intercept": False, "unlabeled_weight": 0.5}, "no intercept; nor row weights"),
        ({"sample_weight": [1, 1, 1, 1, 1, 2]}, "row weights"),
        ({"loss": cvxssl.PiecewiseLoss([1], [(0, -1, 1), (0, 0, 0)])}, "PiecewiseLoss"),
        ({"loss": cvxssl.ExpressionLoss(lambda a: cp.pos(1 - a))}, "loss of your own"),
        ({"penalty": cp.norm2}, "penalty of your own"),
        ({"constraints": lambda coef, intercept: [coef >= 0]}, "constraints"),
        ({"X_unlabeled": None}, "no unlabeled row"),
        ({"X_unlabeled": scipy.sparse.csr_array((100_000, 3))}, "too large for a certificate"),
        ({"knowledge": cvxssl.SameLabel(0, 1)}, "rows 0 and 1 have the same label"),
        ({"knowledge": [ClassCount("yes", 1, 3), ClassCount("yes", 0, 2, rows=[0, 1, 2])]}, "of the 3 rows"),
        ({"knowledge": cvxssl.MaxErrors(2)}, "wrong on at most 2"),
        ({"knowledge": LinearKnowledge([0.1, 0.3] * 10, 1.95)}, "by 4.75.*whole numbers"),
    ],
)
def test_what_the_format_cannot_state_is_refused_before_any_work(changes, cause, monkeypatch):
    mine = problem(**changes)
    monkeypatch.setattr(Reference, "__init__", lambda *_: pytest.fail("the work began"))
    with pytest.raises(cvxssl.InputError, match=f"'mine' cannot be used: .*{cause}"):
        cvxssl.bench("cvxssl", problems=["wide-hinge", {"mine": mine}])


def test_a_setting_that_no_check_knows_is_caught_by_comparing_the_games(monkeypatch):
    monkeypatch.setattr("cvxssl.referee.bench.own._causes", lambda _: [])
    with pytest.raises(cvxssl.InputError, match="cannot state"):
        instance_of(unlabeled_weight=0.5)


@pytest.mark.parametrize(
    ("problems", "message"),
    [
        (problem(), "Give a Problem a name"),
        ({"": problem()}, "printable"),
        ({"mine": "wide-hinge"}, "takes a cvxssl.Problem"),
        (["wide-*", {"wide-hinge": problem()}], "2 problems have the name"),
        (Path("no such folder"), "Cannot read the folder"),
    ],
)
def test_bad_choices_are_refused(problems, message):
    with pytest.raises(cvxssl.InputError, match=message):
        select(problems)


def test_the_kind_is_proved_or_undecided():
    def kind(mine):
        return Reference(Own("mine", mine)).facts()["kind"]

    member = problem(loss="logistic")
    assert (kind(problem()), kind(member)) == ("non-member", "member")
    assert kind(member.replace(baseline=cvxssl.LinearModel([5, 5, 5], 0))) == "non-member"
    case = Reference(Own("mine", member.replace(baseline=cvxssl.LinearModel([5, 5, 5], 0))))
    case.solution = replace(case.solution, status="no_gain_proved")  # That w_sup is in C says nothing of this baseline.
    assert case.facts()["kind"] == "undecided"


def test_shipped_problems_do_not_warn_of_their_knowledge(recwarn):
    Reference(RECIPES["tails-logistic-count"]).facts()
    assert not recwarn.list


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := Path("root", "one")).mkdir(parents=True)
    write_files(instance_of(knowledge=ClassCount("yes", 2, 7)), folder)
    return folder


def edit_settings(folder, **changes):
    settings = json.loads((folder / "problem.json").read_text()) | changes
    (folder / "problem.json").write_text(json.dumps({key: part for key, part in settings.items() if part is not None}))


def test_an_export_is_the_same_game_and_its_bounds_are_not_trusted(folder, capsys):
    edit_settings(folder, name="../up")
    assert main(["bench", "--export", "out", "--problems", "root,wide-hinge"]) == 0
    assert sorted(path.name for path in Path("out").iterdir()) == ["%2E.%2Fup", "wide-hinge"]
    exported = [json.loads(path.read_text()) for path in sorted(Path("out").glob("*/bounds.json"))]
    for path in [*Path("out").glob("*/bounds.json"), *Path("out").glob("*/certificate.json")]:
        path.write_text('{"lower": 0, "upper": 0, "kind": "member"}')
    found = [Reference(case).facts() for case in select("out")]
    assert found == [facts | {"trait": "own"} for facts in exported]
    assert main(["bench", "--problems", "root", "--csv", "root/one/X.csv"]) == 2
    assert "would overwrite an input" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "typed", "chosen"),
    [
        ("wide-hinge", "./wide-hinge", ["mine"]),
        ("a, b", "a, b", ["mine"]),
        ("a", "wide-hinge, a", ["wide-hinge", "mine"]),
        ("wide-hinge,iris-hinge", "./wide-hinge,iris-hinge", ["mine"]),
    ],
)
def test_folders_and_patterns_are_told_apart(name, typed, chosen, folder, capsys):
    shutil.copytree(folder, name)
    assert main(["bench", "--list", "--json", "--problems", typed]) == 0
    out, err = capsys.readouterr()
    assert [row["problem"] for row in json.loads(out)["problems"]] == chosen
    assert not err


@pytest.mark.parametrize("name", ["wide-hinge", "wide-hinge,iris-hinge"])
def test_text_that_is_both_a_pattern_and_a_folder_is_refused(name, folder, capsys):
    shutil.copytree(folder, name)
    assert main(["bench", "--list", "--problems", name]) == 2
    assert f"write ./{name}" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [{}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"}, {"quoting": 2}],
)
def test_files_from_pandas_spreadsheets_and_r_read_the_same(options, folder):
    before, names = read_instance(folder), ["a", "b", "c"] if options else None
    for name in ("X", "X_unlabeled"):
        pd.DataFrame(getattr(before, name), columns=names).to_csv(folder / f"{name}.csv", **options)
    pd.DataFrame({"x": before.y}).to_csv(folder / "y.csv", **options)
    pd.DataFrame({"x": before.baseline}, names and [*names, "(Intercept)"]).to_csv(folder / "baseline.csv", **options)
    edit_settings(folder, n_labeled=[6.0], loss=["quadratic"])
    assert read_instance(folder).problem().fingerprint == before.problem().fingerprint


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("problem.json", {"version": 2}, "only version 1"),
        ("problem.json", {"format": "other"}, "format"),
        ("problem.json", {"fit_intercept": False}, "no key 'fit_intercept'"),
        ("problem.json", {"l2": None}, "lacks.*'l2'"),
        ("problem.json", {"l2": -1}, "at least 0"),
        ("problem.json", {"l1": "much"}, "l1"),
        ("problem.json", {"loss": "svm"}, "loss must be"),
        ("problem.json", {"count_low": 2.5}, "whole number"),
        ("problem.json", {"count_high": 11}, "count_high <= n_unlabeled"),
        ("problem.json", "{'name': 1}", "not valid JSON"),
        ("problem.json", None, "No such file"),
        ("X.csv", {"n_features": 2}, "must have 6 of 2"),
        ("X_unlabeled.csv", {"n_unlabeled": 11}, "10 row.*must have 11 of 3"),
        ("X.csv", "0,1,2\n" + "1,5,3\n" * 6, "only numbers the columns"),
        ("X.csv", "1,2,3\n" * 5 + "1,,3", "row 6, column 2: a number is missing"),
        ("X.csv", "1,2,3\n" * 5 + "1,inf,3", "row 6, column 2: 'inf' is not a finite"),
        ("y.csv", "1\n0\n" * 3, "-1 or 1, and number 2 is 0"),
        ("baseline.csv", "0.5\n0.1\n0.2", "3 coefficient"),
        ("baseline.csv", '"","x"\n"(Intercept)",0.5\n"a",0.1\n"b",0.2\n"c",0.3', "order must be"),
        ("baseline.csv", None, "No such file"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(file, content, cause, folder):
    if isinstance(content, dict):
        edit_settings(folder, **content)
    elif content is None:
        (folder / file).unlink()
    else:
        (folder / file).write_text(content)
    with pytest.raises(cvxssl.InputError, match=f"one.{file}.*{cause}"):
        select("root")
