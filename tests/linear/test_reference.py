"""Against other people's programs, and against answers worked out in rationals."""

import json
from fractions import Fraction

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.svm import SVC, LinearSVC
from support import SOLVERS, Case, assert_safe, assert_verifies, generated, near, solvers_for, table

import cvxssl


def rssl_scores(shared, name, standardise=True, **options):
    """Our and RSSL's scores on the split's rows: the supervised ones, then the pessimistic ones."""
    theirs = json.loads((shared / "reference" / f"rssl_{name}.json").read_text())
    frame = table(shared / theirs["file"])
    raw = frame[theirs["columns"]].to_numpy(float)
    scaled = (raw - theirs["mean"]) / theirs["scale"]
    X, y = scaled if standardise else raw, np.where(frame["label"].astype(str) == theirs["positive_class"], 1, -1)
    labeled, rows = theirs["labeled"], theirs["labeled"] + theirs["unlabeled"]
    solution = cvxssl.Problem(X[labeled], y[labeled], X[theirs["unlabeled"]]).solve(**options)
    return (
        [model.decision_function(X[rows]) for model in (solution.baseline, solution.model)],
        [scaled[rows] @ theirs[key]["coef"] + theirs[key]["intercept"] for key in ("supervised", "pessimistic")],
    )


def assert_agree(ours, theirs, tolerance):
    for a, b in zip(ours, theirs, strict=True):
        assert abs(a - b).max() <= tolerance * abs(b).max()


@pytest.mark.filterwarnings("ignore:The columns")
@pytest.mark.parametrize("solver", [None, *SOLVERS])
@pytest.mark.parametrize("name", ["haberman", "transfusion", "wdbc"])
def test_scores_agree_with_rssl(shared, name, solver):
    assert_agree(*rssl_scores(shared, name, solver=solver), 1e-5)


def test_without_a_penalty_the_units_do_not_matter(shared):
    assert_agree(rssl_scores(shared, "wdbc", standardise=False)[0], rssl_scores(shared, "wdbc")[0], 1e-6)


@pytest.fixture
def known_cases(shared):
    entries = json.loads((shared / "cases" / "exact.json").read_text())["cases"]
    assert entries
    return [
        (
            Case(np.c_[e["x"]], np.array(e["y"]), np.c_[e["x_unlabeled"]], None, e["loss"], e["l2"], e["l1"], False),
            [Fraction(e[key]) for key in ("w_sup", "w_semi", "value")],
            e["is_member"],
        )
        for e in entries
    ]


@pytest.mark.parametrize("solver", [None, *SOLVERS])
def test_known_cases_in_floats_and_in_fractions(known_cases, solver):
    for case, expected, _ in known_cases:
        if solver not in (None, *solvers_for(case.loss)):
            continue
        solution = case.problem().solve(solver=solver)
        found = [solution.baseline.coef[0], solution.model.coef[0], solution.upper]
        assert found == pytest.approx(list(map(float, expected)), abs=1e-7), case
        assert solution.lower == pytest.approx(float(expected[2]), abs=1e-7), case
        assert_safe(case, solution)
        exact = case.problem().solve(solver=solver, exact=True).exact
        assert [exact.baseline.coef[0], exact.coef[0], exact.value] == expected, case
        assert all(
            type(x) is Fraction for x in (exact.value, exact.intercept, *exact.coef, *exact.responsibilities.flat)
        )


def test_the_oracle_decides_every_known_case_and_proves_it(known_cases, tmp_path):
    for case, expected, is_member in known_cases:
        problem = case.problem()
        answer = problem.membership()
        assert answer.is_member is is_member, case
        assert answer.gain_bound >= -expected[2]
        assert assert_verifies(problem, answer, tmp_path)["claim"]["is_member"] is is_member
        assert assert_verifies(problem, problem.solve(exact=True), tmp_path)["claim"]["exact"]


TIGHT = {"tol": 1e-12, "max_iter": 100_000}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("settings", "estimator"),
    [
        ({"l2": 2.0}, lambda n: Ridge(alpha=2.0)),
        ({"l2": 2.0, "l1": 6.0}, lambda n: ElasticNet(alpha=5 / n, l1_ratio=0.6, **TIGHT)),
        ({"l2": 2.0, "loss": "logistic"}, lambda n: LogisticRegression(C=0.25, solver="newton-cholesky", **TIGHT)),
        ({"l2": 2.0, "loss": "hinge"}, lambda n: SVC(C=0.25, kernel="linear", tol=1e-9)),
        (
            {"l2": 2.0, "loss": "squared_hinge", "fit_intercept": False},
            lambda n: LinearSVC(C=0.25, fit_intercept=False, **TIGHT),
        ),
    ],
)
def test_the_supervised_fit_is_scikit_learns(settings, estimator, weighted):
    weights = np.linspace(0.5, 2, 40) if weighted else np.ones(40)
    case = generated(3, n_labeled=40, n_features=4, sample_weight=weights, **settings)
    theirs = estimator(weights.sum()).fit(case.X, case.y, sample_weight=weights)
    assert near(case.problem().supervised(), cvxssl.LinearModel(theirs.coef_, theirs.intercept_), 1e-5)
