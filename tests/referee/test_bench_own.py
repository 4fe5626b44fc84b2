"""A user's problems in the benchmark, from Python and from folders."""

import inspect
import json
import shutil
import sys
import threading
from dataclasses import replace
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy
from support import Case, Weights

import cvxssl
from cvxssl import ClassCount, ClassShare, LinearKnowledge, Problem
from cvxssl.api.base import formulation_of
from cvxssl.cli import main
from cvxssl.referee.bench.answers import read_answer
from cvxssl.referee.bench.calls import call_solver
from cvxssl.referee.bench.entries import ENTRIES, is_installed, plain_program
from cvxssl.referee.bench.extragradient import projected_gradient
from cvxssl.referee.bench.folders import read_instance, write_files
from cvxssl.referee.bench.own import OwnProblem
from cvxssl.referee.bench.reference import Reference
from cvxssl.referee.bench.replies import NotApplicable
from cvxssl.referee.bench.selection import select
from cvxssl.referee.bench.suite import RECIPES
from cvxssl.referee.bench.verdicts import judge_reply

SAMPLES = Path(__file__).parents[1] / "samples"
pytestmark = pytest.mark.filterwarnings("ignore:The labeled rows contradict")

ROWS = np.random.default_rng(0).normal(size=(16, 3)) + np.resize([[-1, 0, 0], [1, 0, 0]], (16, 3))
ROWS[0] = 0, 1, 2  # It looks like a header.
ROWS[6:] *= 4
DATA = {"X": ROWS[:6], "y": ["no", "yes"] * 3, "X_unlabeled": ROWS[6:], "penalty": cvxssl.L2(1)}


def problem(**changes):
    return Problem(**DATA | changes)


def instance_of(**changes):
    return OwnProblem("mine", problem(**changes)).instance()


def verdict_of(solver, reference):
    """As a run gives it, but in this process."""
    return judge_reply(reference, call_solver(solver, reference.instance, 60, lambda iterate: None), 1e-6)


#: A test changes it, which another process does not see.
STRENGTH = {"changed": 1.0}


def module_level_penalty(coef):
    """A worker cannot import this file by its name."""
    return cp.norm2(coef)


def halve(instance):
    assert instance.problem().risk(instance.baseline) > 0  # Any functions work in its process too.
    yield instance.baseline * 2
    yield instance.baseline / 2


def changed_penalty(coef):
    return STRENGTH["changed"] * cp.norm2(coef)


@pytest.mark.filterwarnings("ignore:A Problem is immutable")
def test_own_problems_are_judged_as_their_own_audit_judges_them(tmp_path, monkeypatch):
    monkeypatch.setitem(STRENGTH, "changed", 2.0)
    baseline = cvxssl.LinearModel([0.5, 0.25, 0], 0.125)
    settings = {"classes": ["yes", "no"], "loss": "hinge", "knowledge": ClassShare("yes", 0.3, 0.4)}
    limit = cp.Parameter(value=0.75)
    mine = {
        "=a/$b$": problem(X=scipy.sparse.csr_array(ROWS[:6]), baseline=baseline, **settings),
        "functions": problem(
            penalty=module_level_penalty, constraints=lambda coef, _: [coef <= limit], baseline=baseline
        ),
        "changed": problem(penalty=changed_penalty, baseline=baseline),
    }
    write_files(replace(instance_of(), name="files"), tmp_path)
    report = cvxssl.bench(halve, problems=[mine, "wide-quadratic", tmp_path])
    results = report.results.set_index("problem")
    assert results.index.tolist() == ["wide-quadratic", *mine, "files"]
    for name in ("=a/$b$", "functions"):
        audit = mine[name].audit(cvxssl.LinearModel([0.25, 0.125, 0], 0.0625))
        assert results["worst_case"][name] == pytest.approx(audit.worst_case, rel=1e-12)
    assert report.problems["upper"][1] == pytest.approx(mine["=a/$b$"].solve().upper, rel=1e-8)
    assert report.history.query("problem == 'functions'")["worst_case"].isna().tolist() == [True, False]

    assert results["status"]["changed"] == "not applicable" and "other expressions" in results["message"]["changed"]
    assert report.summary().iloc[0][["failed", "not_applicable"]].tolist() == [0, 1]
    assert "own, own penalty, constraints)" in str(report) and "halve is not applicable to 1 of" in str(report)
    report.to_csv(tmp_path / "results.csv")
    assert pd.read_csv(tmp_path / "results.csv")["problem"][1] == "'=a/$b$"


#: Each kind of extra, and whether the first-order entry handles it.
EXTRAS = [
    ({"fit_intercept": False}, "no intercept", True),
    ({"sample_weight": [1, 2, 0, 1, 3, 1], "unlabeled_weight": 0.5}, "row weights", True),
    ({"loss": cvxssl.PiecewiseLoss([1], [(0, -1, 1), (0, 0.5, -0.5)])}, "own loss", False),
    ({"loss": lambda a: cp.huber(1 - a, 2)}, "own loss", False),
    ({"penalty": cp.norm2}, "own penalty", False),
    ({"constraints": lambda coef, intercept: [coef >= 0.1]}, "constraints", False),
    ({"knowledge": [cvxssl.SameLabel(0, 1), cvxssl.MaxErrors(2)]}, "other knowledge", False),
    ({"surrogate": "one_vs_rest"}, "other surrogate", False),
    (
        {"surrogate": cvxssl.CostSensitive([[0, 2], [1, 0]]), "classes": ["no", "yes"], "loss": "quadratic"},
        "no intercept, other surrogate",
        False,
    ),
]


@pytest.mark.parametrize(("changes", "extras", "is_handled"), EXTRAS, ids=[extras for _, extras, _ in EXTRAS])
def test_any_two_class_problem_is_the_same_game_and_entries_solve_it_or_do_not_apply(changes, extras, is_handled):
    mine = problem(**changes)
    reference = Reference(OwnProblem("mine", mine))
    reference.verify()
    assert reference.facts()["extras"] == extras
    assert reference.solution.upper == pytest.approx(mine.solve().upper, rel=1e-7)
    assert verdict_of(ENTRIES["clarabel"], reference).status == "solved"
    first_order = verdict_of(ENTRIES["projected_gradient"], reference)
    assert first_order.status == ("solved" if is_handled else "not applicable")
    assert is_handled or extras.split(", ")[-1] in first_order.message


def test_an_instance_passes_on_every_argument_of_a_problem(monkeypatch):
    instance = instance_of()
    monkeypatch.setattr("cvxssl.referee.bench.instance.Problem", inspect.signature(Problem).bind)
    public = {name for name in inspect.signature(Problem).parameters if not name.startswith("_")}
    assert set(instance.problem().arguments) == public


def test_the_attributes_state_a_weighted_game_without_an_intercept():
    instance = instance_of(fit_intercept=False, sample_weight=[1, 2, 0, 1, 3, 1], unlabeled_weight=0.5)
    weights = {"sample_weight": instance.sample_weight, "unlabeled_weight": instance.unlabeled_weight}
    by_hand = Case(instance.X, instance.y, instance.X_unlabeled, l2=instance.l2, **weights)
    coef = instance.baseline[:-1]
    worst = by_hand.worst_case(Weights(coef / 2), Weights(coef))
    assert instance.baseline[-1] == 0
    assert instance.problem().audit((coef / 2, 0)).worst_case == pytest.approx(float(worst), rel=1e-12)


def test_an_intercept_that_the_model_lacks_may_be_left_out_or_be_zero():
    instance = instance_of(fit_intercept=False)
    for answer in ([1, 2, 3], np.arange(1.0, 4), [1, 2, 3, 0], ([1, 2, 3], 0), cvxssl.LinearModel([1, 2, 3])):
        assert read_answer(answer, instance).tolist() == [1, 2, 3, 0]
    for answer in (np.ones(4), ([1, 2, 3], 0.5), cvxssl.LinearModel([1, 2, 3], 0.5)):
        with pytest.raises(ValueError, match="has an intercept"):
            read_answer(answer, instance)
    with pytest.raises(ValueError, match="3 number"):
        read_answer([1, 2, 3], instance_of())


def test_an_answer_that_breaks_a_constraint_is_infeasible_and_has_no_figures():
    reference = Reference(OwnProblem("mine", problem(constraints=lambda coef, intercept: [coef >= 0.1])))
    verdict = verdict_of(lambda instance: np.zeros(4), reference)
    assert (verdict.status, verdict.is_safe) == ("infeasible", None) and "constraints[0]" in verdict.message
    assert np.isnan([verdict.worst_case, *reference.bounds(np.zeros(4))]).all()


def test_entries_do_not_apply_where_they_could_give_no_valid_answer():
    with pytest.raises(NotApplicable, match="exactly zero"):
        plain_program("CLARABEL", instance_of(surrogate="lee_lin_wahba"))
    with pytest.raises(NotApplicable, match="no unlabeled row"):
        next(projected_gradient(instance_of(X_unlabeled=None)))
    if is_installed("ecos"):
        with pytest.raises(NotApplicable, match="ECOS lacks"):
            plain_program("ECOS", instance_of(loss=lambda a: cp.power(cp.abs(1 - a), 1.5, approx=False)))


def test_a_command_gets_the_row_weights_and_may_leave_out_an_absent_intercept():
    code = """if 1:
        import json
        settings = json.load(open("problem.json"))
        assert (settings["version"], settings["fit_intercept"], settings["weighted"]) == (2, False, True)
        assert open("unlabeled_weight.csv").read().split() == ["0.5"] * 10
        open("answer.txt", "w").write(" ".join(open("baseline.csv").read().split()[:-1]))"""
    mine = problem(fit_intercept=False, unlabeled_weight=0.5)
    results = cvxssl.bench({"copy": [sys.executable, "-S", "-c", code]}, problems={"mine": mine}).results
    assert results[["status", "worst_case"]].to_numpy().tolist() == [["safe", 0]], results["message"][0]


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
        (cvxssl.SameLabel(0, 1), "more"),
        ([ClassCount("yes", 1, 3), ClassCount("yes", 0, 2, rows=[0, 1, 2])], "more"),
        (cvxssl.MaxErrors(2), "more"),
        (LinearKnowledge([0.1, 0.3] * 10, 1.95), "more"),  # at most 4.75 rows
    ],
)
def test_knowledge_is_one_count_where_that_is_exact_and_else_stays_whole(knowledge, count):
    mine = problem(knowledge=knowledge)
    instance = OwnProblem("mine", mine).instance()
    if count == "more":
        assert instance.count is None and instance.knowledge.G.shape[1] == 20
    else:
        assert instance.count == count and instance.knowledge is None
    w = np.array([0.3, -1, 0.2, 0.5])
    ours, theirs = (formulation_of(each).engine.worst_case(w).upper for each in (mine, instance.problem()))
    assert theirs == pytest.approx(ours, rel=1e-12)


def late_bound_penalty():
    problems = [problem(penalty=lambda coef: strength * cp.norm2(coef)) for strength in (1, 2)]  # noqa: B023
    return problems[0]


def unpicklable_penalty():
    lock = threading.Lock()
    return problem(penalty=lambda coef: lock and cp.norm2(coef))


@pytest.mark.parametrize(
    ("solver", "stated", "cause"),
    [
        ("cvxssl", lambda: problem(y=[0, 1, 2] * 2), "3 classes"),
        ("cvxssl", lambda: problem(X_unlabeled=scipy.sparse.csr_array((100_000, 3))), "too large for a certificate"),
        ("cvxssl", late_bound_penalty, "other expressions than when it was stated"),
        ("cvxssl", unpicklable_penalty, "cannot be pickled"),
        *[
            ([sys.executable], lambda changes=changes: problem(**changes), "a command cannot be given it")
            for changes, _, is_in_files in EXTRAS
            if not is_in_files
        ],
    ],
)
def test_what_cannot_be_handed_over_whole_is_refused_before_any_bound_is_proved(solver, stated, cause, monkeypatch):
    monkeypatch.setattr(Reference, "verify", lambda *_: pytest.fail("the work began"))
    with pytest.raises(cvxssl.InputError, match=f"'mine'.*{cause}"):
        cvxssl.bench({"solver": solver}, problems={"first": problem(), "mine": stated()})


@pytest.mark.parametrize(
    ("version", "changes"),
    [(1, {}), (2, {"fit_intercept": False, "sample_weight": [1, 2, 0.5], "unlabeled_weight": [1, 1, 3]})],
)
def test_the_sample_of_each_version_opens_whole(version, changes, tmp_path):
    sample = SAMPLES / f"bench-v{version}"
    stated = Problem(
        [[-1, 0.5], [1, 0.25], [0.5, -2]],
        [-1, 1, 1],
        [[4, 1], [-3, 0.1], [0.2, 2]],
        penalty=cvxssl.L1(0.25) + cvxssl.L2(1),
        knowledge=ClassCount(1, 1, 2),
        baseline=np.loadtxt(sample / "baseline.csv"),
        **changes,
    )
    instance = read_instance(sample)
    assert instance.problem().fingerprint == stated.fingerprint
    write_files(instance, tmp_path)
    assert json.loads((tmp_path / "problem.json").read_text())["version"] == 2
    assert read_instance(tmp_path).problem().fingerprint == stated.fingerprint
    assert version == 1 or all((tmp_path / path.name).read_text() == path.read_text() for path in sample.iterdir())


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
        return Reference(OwnProblem("mine", mine)).facts()["kind"]

    member = problem(loss="logistic")
    assert (kind(problem()), kind(member)) == ("non-member", "member")
    assert kind(member.replace(baseline=cvxssl.LinearModel([5, 5, 5], 0))) == "non-member"
    case = Reference(OwnProblem("mine", member.replace(baseline=cvxssl.LinearModel([5, 5, 5], 0))))
    case.solution = replace(case.solution, status="no_gain_proved")  # That w_sup is in C says nothing of this baseline.
    assert case.facts()["kind"] == "undecided"


def test_shipped_problems_do_not_warn_of_their_knowledge(recwarn):
    Reference(RECIPES["tails-logistic-count"]).facts()
    assert not recwarn.list


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = Path("root", "one")
    folder.mkdir(parents=True)
    write_files(instance_of(knowledge=ClassCount("yes", 2, 7), unlabeled_weight=0.5), folder)
    return folder


def edit_settings(folder, **changes):
    settings = json.loads((folder / "problem.json").read_text()) | changes
    (folder / "problem.json").write_text(json.dumps({key: part for key, part in settings.items() if part is not None}))


def test_an_export_is_the_same_game_and_its_bounds_are_not_trusted(folder, capsys):
    edit_settings(folder, name="../up")
    assert main(["bench", "--export", "out", "--problems", "root,wide-quadratic"]) == 0
    assert sorted(path.name for path in Path("out").iterdir()) == ["%2E.%2Fup", "wide-quadratic"]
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
    for name in ("y", "sample_weight", "unlabeled_weight"):
        pd.DataFrame({"x": getattr(before, name)}).to_csv(folder / f"{name}.csv", **options)
    pd.DataFrame({"x": before.baseline}, names and [*names, "(Intercept)"]).to_csv(folder / "baseline.csv", **options)
    edit_settings(folder, n_labeled=[6.0], loss=["quadratic"], weighted=[True])
    assert read_instance(folder).problem().fingerprint == before.problem().fingerprint


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("problem.json", {"version": 3}, "only the versions 1 and 2"),
        ("problem.json", {"format": "other"}, "format"),
        ("problem.json", {"version": 1}, "no key 'fit_intercept'"),
        ("problem.json", {"weighted": "yes"}, "true or false"),
        ("baseline.csv", {"fit_intercept": False}, "intercept must be 0"),
        ("sample_weight.csv", {"weighted": False}, "delete the file"),
        ("sample_weight.csv", "1\n-1\n" * 3, "negative, and number 2"),
        ("unlabeled_weight.csv", None, "No such file"),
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


def test_a_baseline_file_may_leave_out_an_intercept_that_the_model_lacks(folder):
    edit_settings(folder, fit_intercept=False)
    (folder / "baseline.csv").write_text("0.5\n0.25\n2\n")
    assert read_instance(folder).baseline.tolist() == [0.5, 0.25, 2, 0]
