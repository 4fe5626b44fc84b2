"""The limits of safe_labels, against every labeling of a few rows."""

import itertools
import math
import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import cvxssl
from cvxssl import ClassCount, ClassTable, LinearModel, Problem


def case(seed, n_classes, n_tables, tolerance):
    """A problem, every labeling of its unlabeled rows, and those that its tables admit."""
    rng = np.random.default_rng(seed)
    n_rows = {2: 9, 3: 6}[n_classes]
    truth = rng.choice(n_classes, n_rows, p=rng.dirichlet(np.ones(n_classes)))
    every = np.array(list(itertools.product(range(n_classes), repeat=n_rows)))
    is_admitted = np.ones(len(every), dtype=bool)
    knowledge = []
    for groups in rng.integers(0, 2, (n_tables, n_rows)):
        counts = pd.crosstab(groups, truth)
        knowledge.append(ClassTable(groups, counts, tolerance))
        for (group, label), count in counts.stack().items():
            is_admitted &= np.abs((every[:, groups == group] == label).sum(1) - count) <= tolerance
    X = rng.standard_normal((n_classes + n_rows, 2))
    problem = Problem(
        X[:n_classes],
        np.arange(n_classes),
        X[n_classes:],
        penalty=cvxssl.L2(1),
        knowledge=knowledge,
        unlabeled_weight=rng.integers(0, 3, n_rows),
    )
    assert (problem.supervised().predict(X[n_classes:]) == problem.safe_labels().baseline_labels).all()
    return problem, every, every[is_admitted]


def mistakes(labels, labelings):
    return (labels[..., None, :] != labelings).sum(-1)


@pytest.mark.parametrize(("n_tables", "tolerance"), [(1, 0), (1, 1), (2, 0), (3, 0)])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_limits_hold_for_every_labeling(n_classes, n_tables, tolerance):
    n_proved = 0
    for seed in range(10):
        problem, every, admitted = case(seed, n_classes, n_tables, tolerance)
        answer = problem.safe_labels()
        low, high = answer.error_change
        old = mistakes(answer.baseline_labels, admitted)
        change = mistakes(answer.labels, admitted) - old
        assert low <= change.min() <= change.max() <= high <= 0
        assert (high == 0) == (answer.labels == answer.baseline_labels).all()
        if n_tables == 1:
            assert (low, high) == (change.min(), change.max())
        if n_tables == 1 and n_classes == 2:
            assert high == (mistakes(every, admitted) - old).max(1).min()
        verdict = cvxssl.verify(answer.certificate)
        assert verdict
        assert math.floor(verdict.upper) == high
        n_proved += high < 0
    assert n_proved


def line(knowledge=(), **arguments):
    """The supervised fit calls the first four rows "no", and the last two "yes"."""
    rows = [[-4.0], [-3.0], [-2.0], [-1.0], [1.0], [2.0]]
    return Problem([[-1.0], [1.0]], ["no", "yes"], rows, penalty=cvxssl.L2(1), knowledge=knowledge, **arguments)


@pytest.mark.parametrize("own", [{}, {"loss": lambda a: cp.huber(1 - a, 2)}, {"constraints": lambda w, b: [w >= 0]}])
def test_a_group_gets_its_majority(own):
    answer = line(ClassCount("yes", 2, 3, rows=[0, 1, 2]), **own).safe_labels()
    assert answer.labels.tolist() == ["yes", "yes", "yes", "no", "yes", "yes"]
    assert answer.error_change == (-3, -1)
    assert "between 1 and 3 fewer mistakes than the supervised fit" in " ".join(str(answer).split())
    assert "nothing about accuracy" not in str(answer)
    assert cvxssl.verify(pickle.loads(pickle.dumps(answer)).certificate).upper == pytest.approx(-1)


def test_a_change_that_gains_nothing_is_not_made():
    answer = line([ClassCount("yes", 1, 1, rows=[0, 1]), ClassCount("yes", 1, 1, rows=[2])]).safe_labels()
    assert answer.labels.tolist() == ["no", "no", "yes", "no", "yes", "yes"]


@pytest.mark.parametrize(
    ("knowledge", "reason"),
    [
        ((), "With no knowledge of the labels they may all be right"),
        (ClassCount("yes", 1, 3), "They meet the stated knowledge"),
        (ClassCount("yes", 3, 3), "No change was found"),
    ],
)
def test_it_says_why_nothing_is_proved(knowledge, reason):
    answer = line(knowledge).safe_labels()
    assert answer.error_change == (0, 0)
    assert (answer.labels == answer.baseline_labels).all()
    assert reason in " ".join(str(answer).split())
    assert cvxssl.verify(answer.certificate).upper == 0


def test_with_no_unlabeled_row_there_are_no_labels():
    answer = Problem([[-1.0], [1.0]], [0, 1]).safe_labels()
    assert (answer.labels.shape, answer.error_change) == ((0,), (0, 0))
    with pytest.raises(cvxssl.InputError, match="No row is unlabeled"):
        _ = answer.certificate


def test_a_supplied_baseline_breaks_its_own_ties():
    class TiesToTheSecond(LogisticRegression):
        def predict(self, X):
            return self.classes_[(self.decision_function(X) >= 0).astype(int)]

    baseline = TiesToTheSecond().fit([[-1.0], [1.0]], ["no", "yes"])
    baseline.coef_ = np.ones((1, 1))
    baseline.intercept_ = np.ones(1)
    answer = line(ClassCount("no", 4, 4, rows=range(4)), baseline=baseline).safe_labels()
    assert answer.baseline_labels.tolist() == ["no", "no", "no", "yes", "yes", "yes"]
    assert answer.error_change == (-1, -1)


def test_the_certificate_states_the_knowledge_as_the_problem_read_it():
    knowledge = [cvxssl.MaxErrors(2), lambda q: [q[0, 0] == 1], cvxssl.SameLabel(0, 1)]
    answer = line(knowledge, baseline=LinearModel([-1.0], classes=["no", "yes"])).safe_labels()
    assert answer.labels.tolist() == ["no", "no", "yes", "yes", "no", "no"]
    assert answer.error_change == (-2, -2)
    verdict = cvxssl.verify(answer.certificate)
    assert verdict.upper == pytest.approx(-2)
    assert len(verdict.assumptions) == 3
