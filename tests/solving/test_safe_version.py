"""safe_version keeps its part of the gain, and is the best such model for the proposal's labels."""

import itertools

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier

import cvxssl
from cvxssl import L2, ClassCount, ClassTable, InputError, Problem
from cvxssl.programs.solvers import Run, Solver

RNG = np.random.default_rng(3)
X = RNG.standard_normal((6, 2))
Y = np.array([-1, 1, -1, 1, -1, -1])
UNLABELED = 2 * RNG.standard_normal((8, 2))
PROPOSAL = np.array([1, -1, -1, 1, -1, 1, -1, -1])
COUNT = ClassCount(1, 6, 6)


def counted(**arguments):
    return Problem(X, Y, UNLABELED, **{"penalty": L2(1), "knowledge": COUNT} | arguments)


def plain_optimum(phi, baseline, limit):
    """The program with one constraint for each labeling that has the count."""

    def loss(coef, intercept, labels):
        margins = cp.multiply(np.append(Y, labels), np.vstack([X, UNLABELED]) @ coef + intercept)
        return cp.sum(phi(margins)) + cp.sum_squares(coef)

    w = cp.Variable(2), cp.Variable()
    labelings = [labels for labels in itertools.product([-1, 1], repeat=8) if labels.count(1) == 6]
    safe = [loss(*w, labels) - loss(baseline.coef, baseline.intercept, labels).value <= limit for labels in labelings]
    return cp.Problem(cp.Minimize(loss(*w, PROPOSAL)), safe).solve(solver="SCS", eps=1e-9)


@pytest.mark.parametrize("keep", [0.1, 0.9])
@pytest.mark.parametrize(
    ("loss", "phi"),
    [
        ("quadratic", lambda a: cp.square(1 - a)),
        ("logistic", lambda a: cp.logistic(-a)),
        ("hinge", lambda a: cp.pos(1 - a)),
        (None, lambda a: cp.huber(1 - a, 2)),
    ],
)
def test_it_is_the_optimum_of_the_plain_program(loss, phi, keep):
    problem = counted(loss=loss or phi)
    limit = keep * problem.solve().upper
    solution = problem.safe_version(PROPOSAL, keep)
    assert solution.upper <= limit < 0
    best = plain_optimum(phi, solution.baseline, limit)
    assert problem.risk(solution.model, PROPOSAL > 0) == pytest.approx(best, rel=1e-5)
    verdict = cvxssl.verify(solution.certificate, problem, solution.model)
    assert verdict.claim.startswith("The model is safe.")
    assert verdict.upper == solution.upper


@pytest.mark.parametrize(
    "arguments",
    [
        {"constraints": lambda coef, intercept: [cp.norm(coef) <= 0.3]},
        {"constraints": lambda coef, intercept: [coef >= 0, cp.sum(coef) == 0.3]},
        {"baseline": cvxssl.LinearModel([0.3, -0.2], 0.1)},
        {"unlabeled_weight": np.arange(8.0)},
        {"penalty": L2(0.01), "knowledge": ()},
        {"penalty": L2(1e-9), "sample_weight": 1e-9, "unlabeled_weight": 1e-9},
        {"penalty": L2(1e9), "sample_weight": 1e9, "unlabeled_weight": 1e9},
    ],
)
def test_it_spends_the_rest_of_the_gain_on_the_proposal(arguments):
    problem = counted(**arguments)
    pessimistic = problem.solve()
    solution = problem.safe_version(PROPOSAL, keep=0.8)
    assert solution.upper <= 0.8 * pessimistic.upper < 0
    assert solution.upper == pytest.approx(0.8 * pessimistic.upper, rel=1e-4)
    assert problem.risk(solution.model, PROPOSAL > 0) < problem.risk(pessimistic.model, PROPOSAL > 0)
    assert cvxssl.verify(solution.certificate, problem, solution.model)


@pytest.mark.parametrize("surrogate", ["one_vs_rest", "multinomial", "crammer_singer", "all_threshold"])
def test_more_classes(surrogate):
    truth = np.array([2, 2, 2, 2, 1, 2, 2, 0])
    groups = np.arange(8) // 4
    table = ClassTable(groups, pd.crosstab(groups, truth))
    problem = Problem(X, [0, 1, 2, 0, 1, 0], UNLABELED, surrogate=surrogate, penalty=L2(1), knowledge=table)
    pessimistic = problem.solve()
    solution = problem.safe_version(truth, keep=0.5)
    q = np.eye(3)[truth]
    assert problem.difference(solution.model, q) < problem.difference(pessimistic.model, q)
    assert problem.difference(solution.model, q) <= solution.upper <= 0.5 * pessimistic.upper < 0
    assert cvxssl.verify(solution.certificate, problem, solution.model)


def test_a_proposal_that_is_safe_already_stays():
    problem = counted()
    q = 0.9 * problem.solve().responsibilities + 0.1 * np.array([0.25, 0.75])
    assert problem.safe_version(q).model.coef == pytest.approx(problem.minimizer(q).coef, abs=1e-5)


def test_where_no_gain_exists_it_is_the_baseline():
    solution = counted(loss="logistic", knowledge=()).safe_version(PROPOSAL)
    assert solution.status == "no_gain_exists"
    assert solution.model is solution.baseline


def test_a_gain_that_could_be_rounding_is_not_returned():
    solution = counted().safe_version(PROPOSAL, keep=1e-300)
    assert solution.guaranteed_gain > 1e-9


def test_if_the_solver_fails_it_steps_towards_the_proposal(monkeypatch):
    run = Solver.run

    def failing(solver, problem, program, *arguments):
        if program == "safe version":
            return Run(program, solver.name, "solver_error", None, 0.0, None)
        return run(solver, problem, program, *arguments)

    monkeypatch.setattr(Solver, "run", failing)
    problem = counted()
    assert problem.safe_version(PROPOSAL, keep=0.5).upper == pytest.approx(0.5 * problem.solve().upper, rel=1e-5)


def test_each_form_of_a_proposal_is_read_by_its_classes():
    frame = pd.DataFrame(UNLABELED, columns=["a", "b"])
    problem = Problem(pd.DataFrame(X, columns=["a", "b"]), Y, frame, classes=[1, -1], penalty=L2(1), knowledge=COUNT)
    soft = LogisticRegression().fit(frame, PROPOSAL)
    hard = RidgeClassifier().fit(UNLABELED, PROPOSAL)
    probabilities = soft.predict_proba(frame)
    own = problem.supervised()
    for proposal, q in [
        (soft, probabilities[:, ::-1]),
        (pd.DataFrame(probabilities, columns=[-1, 1]), probabilities[:, ::-1]),
        (hard, hard.predict(UNLABELED)[:, None] == [1, -1]),
        (own, own.predict(frame)[:, None] == [1, -1]),
        (PROPOSAL.tolist(), PROPOSAL[:, None] == [1, -1]),
    ]:
        assert problem.safe_version(proposal).model.coef == pytest.approx(problem.safe_version(q).model.coef)


@pytest.mark.parametrize(
    ("proposal", "keep", "message"),
    [
        (PROPOSAL, 0, "keep must lie strictly between 0 and 1"),
        (PROPOSAL, 1, "keep must lie strictly between 0 and 1"),
        (PROPOSAL, "half", "keep must be a finite number"),
        (PROPOSAL[1:], 0.1, r"labels of the shape \(8,\)"),
        (PROPOSAL + 1, 0.1, "the label 2, which is not among the classes"),
        ([None] * 8, 0.1, "no label for row 0"),
        (np.ones((8, 2)), 0.1, "sum to 1"),
        (LogisticRegression(), 0.1, "cannot predict the unlabeled rows"),
    ],
)
def test_bad_input_is_named(proposal, keep, message):
    with pytest.raises(InputError, match=message):
        counted().safe_version(proposal, keep)
