"""What users pass in and get back: baselines, containers, reports, files and errors."""

import json
import pickle
import re

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from support import LOSSES, assert_safe, assert_tight, assert_verifies, generated, near, same_weights, words

import cvxssl
from cvxssl import L1, L2, LinearModel, Problem

CASE = generated(4)
X, Y, UNLABELED = CASE.X, CASE.y, CASE.unlabeled


@pytest.mark.parametrize("loss", LOSSES)
def test_a_supplied_baseline_is_kept_and_its_own_error_is_reported(loss, tmp_path):
    case, baseline = generated(4, loss=loss, spread=1), LinearModel([-2, 3], 0.5)
    problem = case.problem(baseline=baseline)
    solution, excess = problem.solve(), case.risk(baseline) - case.risk(problem.supervised())
    assert solution.improved and same_weights(solution.baseline, baseline)
    assert_safe(case, solution)
    assert_tight(case, solution)
    assert excess <= solution.supervised_excess <= excess * (1 + 1e-8)
    assert "supplied baseline is at most" in words(solution)
    assert_verifies(problem, solution, tmp_path)


@pytest.mark.parametrize(
    ("loss", "estimator"), [("logistic", LogisticRegression(C=0.5)), ("quadratic", RidgeClassifier())]
)
def test_a_scikit_learn_estimator_is_a_baseline(loss, estimator):
    names = np.where(Y > 0, "yes", "no")
    estimator.fit(X, names)
    solution = Problem(X, names, UNLABELED, loss=loss, penalty=L2(1), baseline=estimator).solve()
    assert same_weights(solution.baseline, LinearModel(estimator.coef_, estimator.intercept_))
    assert list(solution.baseline.predict(UNLABELED)) == list(estimator.predict(UNLABELED))
    assert solution.improved is (loss == "quadratic") and solution.supervised_excess < 1e-5
    with pytest.raises(cvxssl.InputError, match="classes"):
        Problem(X, names, UNLABELED, classes=["yes", "no"], baseline=estimator)


def test_the_second_class_is_plus_one():
    expected = CASE.problem().solve()
    for labels in (["a", "b"], [False, True], [0, 1], [2.5, 7]):
        y = np.array(labels)[(Y > 0) * 1]
        solution = Problem(X, y, UNLABELED, penalty=L2(1)).solve()
        flipped = Problem(X, y, UNLABELED, penalty=L2(1), classes=labels[::-1]).solve()
        assert same_weights(solution.model, expected.model)
        assert flipped.model.coef == pytest.approx(-expected.model.coef)
        assert flipped.responsibilities == pytest.approx(expected.responsibilities[:, ::-1], abs=1e-7)
        assert list(flipped.model.predict(X)) == [labels[int(s > 0)] for s in expected.model.decision_function(X)]


@pytest.mark.parametrize("container", [np.ndarray.tolist, sparse.csr_matrix, sparse.coo_array, pd.DataFrame])
@pytest.mark.parametrize("loss", ["quadratic", "absolute"])
def test_the_container_does_not_matter(container, loss, tmp_path):
    case = generated(6, n_features=4, loss=loss).columns(lambda X: X * (abs(X) > 0.5))
    problem = case.columns(container).problem()
    solution = problem.solve(exact=True)
    assert solution.exact.value == case.problem().solve(exact=True).exact.value < 0
    assert near(problem.solve().model, solution.exact)
    assert_verifies(problem, solution, tmp_path)


def test_data_frames_are_matched_by_column_name(tmp_path):
    labeled, unlabeled = (pd.DataFrame(rows, columns=["größe", "b"]) for rows in (X, UNLABELED))
    model = Problem(labeled, pd.Series(Y), unlabeled[["b", "größe"]], penalty=L2(1)).solve().model
    assert same_weights(model, CASE.problem().solve().model)
    model.save(tmp_path / "model.json")
    loaded = cvxssl.load_model(tmp_path / "model.json")
    assert list(loaded.decision_function(unlabeled[["b", "größe"]])) == list(model.decision_function(UNLABELED))


def test_the_data_are_copied_and_the_answers_cannot_be_edited():
    case = CASE.columns(np.copy).but(y=Y.copy(), unlabeled_weight=np.ones(12))
    problem = case.problem()
    for part in (case.X, case.y, case.unlabeled, case.unlabeled_weight):
        part *= -1
    solution = problem.solve()
    assert same_weights(solution.model, CASE.problem().solve().model)
    with pytest.raises(ValueError, match="read-only"):
        solution.model.coef[0] = 0
    with pytest.raises(AttributeError):
        solution.upper = -100


@pytest.mark.parametrize("loss", ["quadratic", "hinge", "logistic"])
def test_problems_and_answers_survive_pickling(loss, tmp_path):
    problem = CASE.but(loss=loss).problem(lambda q: [sum(q[:, 1]) >= 11], cvxssl.SameLabel(0, 1))
    solution = problem.solve(solver="CLARABEL", exact=loss != "logistic")
    results = problem, solution, problem.membership(), problem.audit(solution.model)
    copies = pickle.loads(pickle.dumps(results))
    assert list(map(str, copies)) == list(map(str, results))
    assert same_weights(copies[0].solve().model, problem.solve().model)
    for copy in copies[1:3]:
        assert_verifies(problem, copy, tmp_path)


def test_reports_state_the_setting_the_verdict_and_the_scope():
    problem = CASE.but(loss="huber", l1=0.5).problem()
    solution = problem.solve()
    results = solution, problem.membership(), problem.audit(solution.model), problem.audit(LinearModel([9, 9]))
    for result, verdict in zip(results, ("Improved", "w_sup is not in C", "Safe", "Not safe"), strict=True):
        first, *others = str(result).splitlines()
        assert first.startswith("huber loss, penalty L1(0.5) + L2(1), features as given")
        assert any(line.startswith(verdict) for line in others)
        assert "nothing about accuracy" in words(result) and "stated knowledge" not in words(result)
    gain = float(re.search(r"by at least (\S+)\. ", words(solution))[1])
    assert solution.guaranteed_gain * (1 - 1e-5) <= gain <= solution.guaranteed_gain == -solution.upper


def test_where_there_is_no_gain_the_report_says_why_and_what_would_change_it():
    report = words(CASE.but(loss="logistic").problem().solve())
    assert all(part in report for part in ("No safe gain exists", "Theorems 1 and 2", "ClassShare", "label more rows"))


def test_an_answer_that_can_be_undecided_is_no_truth_value():
    problem = CASE.problem()
    for result, attribute in ((problem.membership(), "is_member"), (problem.audit(LinearModel([1, 1])), "is_safe")):
        with pytest.raises(TypeError, match=attribute):
            bool(result)


@pytest.mark.parametrize("classes", [["NA", 'é"\n'], [False, True], [-1, 1], [0.5, 2.0], [2**60, 2**60 + 1]])
def test_a_saved_model_is_the_same_model(classes, tmp_path):
    model = Problem(X, [classes[int(label > 0)] for label in Y], UNLABELED).solve().model
    model.save(tmp_path / "model.json")
    loaded = cvxssl.load_model(tmp_path / "model.json")
    assert same_weights(loaded, model) and type(loaded.intercept) is float
    assert repr(loaded.classes.tolist()) == repr(classes)
    assert list(loaded.predict(UNLABELED)) == list(model.predict(UNLABELED))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda d: json.dumps(d)[:40], "not valid JSON"),
        (lambda d: "[" * 100_000, "not valid JSON"),
        (lambda d: json.dumps([d]), "not a model file"),
        (lambda d: json.dumps(d | {"version": 4}), "version 4"),
        (lambda d: json.dumps(d | {"loss": "cubic"}), "damaged"),
        (lambda d: json.dumps(d | {"penalty": {"l1": -1, "l2": 0}}), "damaged"),
        (lambda d: json.dumps(d | {"penalty": 1}), "damaged"),
        (lambda d: json.dumps(d | {"unstated": "loss"}), "damaged"),
        (lambda d: json.dumps(d | {"coef": [1, float("nan")]}), "damaged"),
        (lambda d: json.dumps(d | {"classes": ["a"]}), "damaged"),
        (lambda d: json.dumps(d | {"classes": []}), "damaged"),
        (lambda d: json.dumps(d | {"scale": [1, 0]}), "damaged"),
        (lambda d: json.dumps({key: d[key] for key in d if key != "intercept"}), "lacks 'intercept'"),
    ],
)
def test_a_damaged_model_file_is_refused(damage, cause, tmp_path):
    path = tmp_path / "model.json"
    LinearModel([1, 2]).save(path)
    path.write_text(damage(json.loads(path.read_text())))
    with pytest.raises(cvxssl.InputError, match=cause):
        cvxssl.load_model(path)


def spoiled(rows, value):
    rows = rows.copy()
    rows[2, 1] = value
    return rows


BAD_INPUT = [
    (lambda: Problem(spoiled(X, np.nan), Y), "X has a NaN or infinite value at row 2, column 1"),
    (lambda: Problem(X, Y, spoiled(UNLABELED, np.inf)), "X_unlabeled has a NaN or infinite value at row 2"),
    (lambda: Problem(sparse.csr_array(spoiled(X, np.nan)), Y), "row 2, column 1"),
    (lambda: Problem(spoiled(X, 1e200), Y), "Rescale"),
    (lambda: Problem(pd.DataFrame(X).assign(name="text"), Y), "'name'.*drop"),
    (lambda: Problem(X[:, 0], Y), "reshape"),
    (lambda: Problem(X[:, :0], Y), "no feature"),
    (lambda: Problem(X, Y[:-1]), "8 rows.* 7 labels"),
    (lambda: Problem(X, Y, UNLABELED[:, :1]), "2 features.* has 1"),
    (lambda: Problem(X[:0], Y[:0], UNLABELED), "no labeled row"),
    (lambda: Problem(X, np.ones(8)), "only one class.*classes="),
    (lambda: Problem(X, [*Y[:-1], None]), "missing label at row 7"),
    (lambda: Problem(X, [*Y[:-1], np.nan]), "missing label at row 7"),
    (lambda: Problem(X, pd.array([*Y[:-1], None], dtype="Int64")), "missing label at row 7"),
    (lambda: Problem(X, pd.Series([*map(str, Y[:-1]), None], dtype="string")), "missing label at row 7"),
    (lambda: Problem(X, Y, classes=[0, 1]), "label -1"),
    (lambda: Problem(X, Y, classes=[1, 1]), "distinct"),
    (lambda: Problem(X, Y, loss="squared"), "Unknown loss 'squared'.*quadratic"),
    (lambda: Problem(X, Y, surrogate="ovr"), "'ovr'"),
    (lambda: Problem(X, Y, penalty=1.0), r"L2\(a\)"),
    (lambda: L2(-1), "negative"),
    (lambda: L1(np.nan), "finite"),
    (lambda: Problem(X, Y, sample_weight=-1), "sample_weight.*negative"),
    (lambda: Problem(X, Y, sample_weight=0), "weight zero"),
    (lambda: Problem(X, Y, UNLABELED, unlabeled_weight=[1, 2]), "unlabeled_weight.*12 rows"),
    (lambda: Problem(X, Y, baseline=LinearModel([1, 2, 3])), "baseline.*shape"),
    (lambda: Problem(X, Y, baseline=LogisticRegression()), "fitted"),
    (lambda: Problem(X, Y, baseline=LinearModel([1, 2], 1), fit_intercept=False), "intercept"),
    (lambda: Problem([[1], [-1]], [1, -1], loss="logistic").solve(), "separa.*penalty"),
    (lambda: Problem([[1], [-1], [0], [0]], [1, -1, 1, -1], loss="exponential").supervised(), "separa.*penalty"),
    (lambda: Problem([[1], [-1]], [1, -1], [[3]], loss="logistic").membership(), "separa.*penalty"),
    (lambda: Problem(X, np.ones(8), loss="logistic", penalty=L2(1), classes=[0, 1]).solve(), "class 0"),
    (lambda: CASE.problem().solve(solver="GUESS"), "Unknown solver 'GUESS'.*CLARABEL"),
    (lambda: CASE.problem().solve(method="fast"), "Unknown method 'fast'"),
    (lambda: CASE.problem().solve(time_limit=-1), "time_limit"),
    (lambda: CASE.problem().solve(solver_params={"tolerance": 1}), "solver_params"),
    (lambda: CASE.problem().minimizer(np.full(12, 1.5)), r"\[0, 1\]"),
    (lambda: CASE.problem().risk(LinearModel([1, 2]), np.ones(5)), "shape"),
    (lambda: CASE.problem().audit([1, 2]), "LinearModel"),
    (lambda: LinearModel([1, np.inf]), "infinite"),
    (lambda: LinearModel([1, 2]).predict([[1, 2, 3]]), "3 features"),
    (lambda: cvxssl.load_model("no such file.json"), "Cannot read"),
]


@pytest.mark.parametrize(("act", "cause"), BAD_INPUT, ids=[cause for _, cause in BAD_INPUT])
def test_bad_input_gets_one_error_that_names_the_cause(act, cause):
    with pytest.raises(cvxssl.CvxsslError, match=cause) as error:
        act()
    assert isinstance(error.value, ValueError)


@pytest.mark.parametrize("change", [{}, {"baseline": None}, {"fit_intercept": True}])
def test_replace_does_not_read_the_parameters_of_knowledge_again(change):
    least = cp.Parameter(value=0.0)

    def enough(q):
        return cp.sum(q[:, 1]) >= least

    with pytest.warns(cvxssl.CvxsslWarning, match="fixed at the present value"):
        problem = cvxssl.Problem([[1], [-1]], [1, 0], [[3], [3], [2]], loss="logistic", knowledge=enough)
    least.value = 3.0
    assert problem.replace(**change).fingerprint == problem.fingerprint
    with pytest.warns(cvxssl.CvxsslWarning, match="fixed at the present value"):
        longer = problem.replace(**change).replace(X_unlabeled=[[3]] * 4, penalty=cvxssl.L2(1))
    assert longer.solve().responsibilities[:, 1].sum() >= 3
    with pytest.warns(cvxssl.CvxsslWarning, match="fixed at the present value"):
        assert problem.replace(knowledge=enough).fingerprint != problem.fingerprint
