"""SafeEnsemble against the plain CVXPY program, and its guarantee under each proposal."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.semi_supervised import LabelSpreading
from support import words

import cvxssl
from cvxssl.methods import SafeEnsemble, SelfLearning

L = 9
PLAIN = {
    "quadratic": lambda a: cp.square(1 - a),
    "hinge": lambda a: cp.pos(1 - a),
    "logistic": lambda a: cp.logistic(-a),
}


def rows(n_classes=2, n_features=3):
    rng, truth = np.random.default_rng(0), np.arange(60) % n_classes
    X = rng.standard_normal((60, n_features)) + 2 * np.eye(n_classes, n_features)[truth]
    return X, np.where(np.arange(60) < L, truth, -1)


class Fixed(BaseEstimator):
    def __init__(self, label=0):
        self.label = label

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), self.label)


def plain_program(fit, X, y, loss):
    """The worst case as an expression, and its variables."""
    baseline, n_classes = fit.solution_.baseline, len(fit.classes_)
    coef, intercept = cp.Variable(fit.coef_.shape), cp.Variable((1, len(fit.coef_)))
    coef.value, intercept.value = np.atleast_2d(baseline.coef), np.atleast_2d(baseline.intercept)
    changes = []
    for labeling in fit.labelings_:
        signs = (2 * np.eye(n_classes)[np.append(y[:L], labeling)] - 1)[:, -len(fit.coef_) :]
        scores = X @ coef.T + np.ones((len(X), 1)) @ intercept
        risk = cp.sum(PLAIN[loss](cp.multiply(signs, scores))) + fit.alpha * cp.sum_squares(coef)
        changes.append(risk - risk.value)
    return cp.max(cp.hstack(changes)), coef, intercept


@pytest.mark.parametrize("loss", PLAIN)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_bounds_meet_the_plain_program(loss, n_classes, tmp_path):
    X, y = rows(n_classes)
    fit = SafeEnsemble(loss=loss, alpha=0.5).fit(X, y)
    solution, (worst, coef, intercept) = fit.solution_, plain_program(fit, X, y, loss)
    coef.value, intercept.value = fit.coef_, fit.intercept_[None]
    assert worst.value <= solution.upper < 0
    # Clarabel's longest steps stall on sums of exponentials.
    optimum = cp.Problem(cp.Minimize(worst)).solve(solver="CLARABEL", max_step_fraction=0.8)
    assert (solution.lower, solution.upper) == pytest.approx((optimum, optimum), rel=1e-5)
    assert fit.labelings_.shape == (4, 60 - L) and solution.responsibilities.shape == (1, 4)
    supervised = cvxssl.Problem(X[:L], y[:L], loss=loss, penalty=cvxssl.L2(0.5)).supervised()
    assert solution.baseline.coef == pytest.approx(supervised.coef, abs=1e-9)
    added = [np.sum(fit.predict(X[L:]) != z) - np.sum(supervised.predict(X[L:]) != z) for z in fit.labelings_]
    assert solution.error_change == (min(added), max(added))
    solution.certificate.save(tmp_path / "proof.json")
    check = cvxssl.verify(tmp_path / "proof.json")
    assert check.valid and (check.lower, check.upper) == (solution.lower, solution.upper)


def test_a_model_too_large_for_planes_still_has_a_lower_bound():
    X, y = rows(n_features=600)
    fit = SafeEnsemble().fit(sparse.csr_array(X * (np.abs(X) > 2)), y)
    optimum = cp.Problem(cp.Minimize(plain_program(fit, X * (np.abs(X) > 2), y, "quadratic")[0])).solve("CLARABEL")
    assert (fit.solution_.lower, fit.solution_.upper) == pytest.approx((optimum, optimum), rel=1e-5)


@pytest.mark.parametrize("loss", ["logistic", "exponential"])
def test_newtons_method_steps_in_where_no_solver_gives_an_answer(loss, monkeypatch, tmp_path):
    expected = SafeEnsemble(loss=loss).fit(*rows()).solution_
    monkeypatch.setattr("cvxssl.expressions.pessimistic.PessimisticGame.solved", lambda *_: None)
    solution = SafeEnsemble(loss=loss).fit(*rows()).solution_
    assert (solution.lower, solution.upper) == pytest.approx((expected.upper, expected.upper), rel=1e-5)
    solution.certificate.save(tmp_path / "proof.json")
    assert cvxssl.verify(tmp_path / "proof.json").valid and "Newton's method solved" in words(solution)


def test_a_loss_of_your_own_gives_what_the_built_in_one_does():
    own = SafeEnsemble(loss=cvxssl.ExpressionLoss(PLAIN["logistic"])).fit(*rows())
    assert own.coef_ == pytest.approx(SafeEnsemble(loss="logistic").fit(*rows()).coef_, abs=1e-3)


def test_one_proposal_gives_the_fit_to_its_labels(tmp_path):
    X, y = rows()
    fit = SafeEnsemble([LogisticRegression()]).fit(X, y)
    assert fit.labelings_.tolist() == [LogisticRegression().fit(X[:L], y[:L]).predict(X[L:]).tolist()]
    expected = cvxssl.Problem(X, np.append(y[:L], fit.labelings_), penalty=cvxssl.L2(1)).supervised()
    assert fit.coef_[0] == pytest.approx(expected.coef, abs=1e-6)
    fit.solution_.certificate.save(tmp_path / "proof.json")
    assert cvxssl.verify(tmp_path / "proof.json").valid


def test_opposite_proposals_leave_the_supervised_fit():
    """Under the logistic loss, an even mix of them pulls on no weight where the unlabeled rows score 0."""
    X, y = np.array([[-1.0], [1.0], [0.0], [0.0]]), np.array([0, 1, -1, -1])
    solution = SafeEnsemble([Fixed(0), Fixed(1)], loss="logistic").fit(X, y).solution_
    assert not solution.improved and solution.model is solution.baseline and solution.lower > -1e-6


def test_labels_are_the_users_and_the_report_states_the_assumption():
    X, y = rows()
    names = np.array(["no", "yes", None])[y]
    fit = SafeEnsemble({"graph": LabelSpreading(gamma=1), "own": SelfLearning()}).fit(X, names)
    assert fit.labelings_[1].tolist() == SelfLearning().fit(X, names).transduction_[L:].tolist()
    assert "under every proposed labeling" in words(fit.solution_)
    assert "rarely true: one of the proposals (graph, own) gives every unlabeled row" in words(fit.solution_)


@pytest.mark.parametrize("broken", [LogisticRegression(C=-1), Fixed(7), Fixed(0.5), Fixed(-1)])
def test_a_proposer_that_fails_is_left_out(broken):
    with pytest.warns(cvxssl.CvxsslWarning, match="proposer bad failed, and is left out"):
        fit = SafeEnsemble([("bad", broken), SelfLearning(), SelfLearning()]).fit(*rows())
    assert len(fit.labelings_) == 2 and "(SelfLearning, SelfLearning 3)" in words(fit.solution_)
    with pytest.warns(cvxssl.CvxsslWarning), pytest.raises(cvxssl.InputError, match="Every proposer failed"):
        SafeEnsemble([broken]).fit(*rows())


@pytest.mark.parametrize("estimators", [[], "icls", ["icls"], [LogisticRegression], [LinearRegression()], Fixed()])
def test_what_is_no_list_of_classifiers_is_refused(estimators):
    with pytest.raises(cvxssl.InputError):
        SafeEnsemble(estimators).fit(*rows())


def test_long_sparse_indices_cost_no_proposer():
    X, y = rows()
    long = sparse.csr_array(X)
    long.indices, long.indptr = long.indices.astype(np.int64), long.indptr.astype(np.int64)
    assert np.array_equal(*(SafeEnsemble().fit(each, y).labelings_ for each in (X, long)))
