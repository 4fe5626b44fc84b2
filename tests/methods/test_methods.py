"""The other methods, against RSSL, against their definitions in CVXPY and SciPy, and as scikit-learn estimators."""

import itertools
import json

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import lsq_linear
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import cvxssl
from cvxssl.methods import (
    S4VM,
    EuclideanProjection,
    ImplicitlyConstrained,
    PessimisticLDA,
    SafeEnsemble,
    SelfLearning,
    TransductiveSVM,
)

LEAST_SQUARES = {
    "icls": ImplicitlyConstrained(),
    "euclidean_projection": EuclideanProjection(),
    "self_learning": SelfLearning(),
    "soft_self_learning": SelfLearning(soft=True),
}
ALL = LEAST_SQUARES | {"tsvm": TransductiveSVM()}
L = 12


def made(name, **settings):
    return clone(ALL[name]).set_params(**settings)


def rows(n_classes=2, n_features=3, n=50, seed=0):
    """The first L rows are labeled. The others spread wider, so that the supervised fit lies outside C."""
    rng, truth = np.random.default_rng(seed), np.arange(n) % n_classes
    X = rng.standard_normal((n, n_features)) + 2 * np.eye(n_classes, n_features)[truth] + 1
    X[L:] *= 2.5
    return X, np.where(np.arange(n) < L, truth, -1)


def signs(q):
    return 2 * (q[:, 1:] if q.shape[1] == 2 else q) - 1


def weights(model):
    coef = np.atleast_2d(model.coef_)
    return np.column_stack([coef, np.broadcast_to(model.intercept_, len(coef))]).T


def assert_near(ours, theirs, tolerance):
    assert abs(ours - theirs).max() <= tolerance * abs(theirs).max()


@pytest.mark.parametrize("method", LEAST_SQUARES)
@pytest.mark.parametrize("name", ["haberman", "transfusion", "wdbc"])
def test_scores_agree_with_rssl(shared, name, method):
    theirs = json.loads((shared / "reference" / f"rssl_{name}.json").read_text())
    table = pd.read_csv(shared / theirs["file"]).iloc[theirs["labeled"] + theirs["unlabeled"]]
    X = (table[theirs["columns"]].to_numpy(float) - theirs["mean"]) / theirs["scale"]
    y = np.where(table["label"].astype(str) == theirs["positive_class"], 1, 0)
    y[len(theirs["labeled"]) :] = -1
    ours = made(method, alpha=0).fit(X, y).decision_function(X)
    assert_near(ours, X @ theirs[method]["coef"] + theirs[method]["intercept"], 1e-4)


@pytest.mark.parametrize(
    ("n_classes", "alpha", "intercept"), [(2, 0, True), (2, 2, False), (3, 2, True), (3, 0, False)]
)
@pytest.mark.parametrize("method", ["icls", "euclidean_projection", "soft_self_learning"])
def test_the_convex_methods_solve_their_programs_as_written(method, n_classes, alpha, intercept):
    X, y = rows(n_classes)
    A, known = np.column_stack([X, np.full(len(X), float(intercept))]), signs(np.eye(n_classes)[y[:L]])
    w, q = cp.Variable((4, known.shape[1])), cp.Variable((len(X) - L, n_classes), nonneg=True)
    residual = A @ w - cp.vstack([known, signs(q)])
    in_c = [A.T @ residual + np.diag([alpha] * 3 + [0]) @ w == 0]
    supervised = weights(Ridge(alpha, fit_intercept=intercept).fit(X[:L], known))
    objective, constraints = {
        "icls": (cp.sum_squares(residual[:L]) + alpha * cp.sum_squares(w[:3]), in_c),
        "euclidean_projection": (cp.sum_squares(w - supervised), in_c),
        "soft_self_learning": (cp.sum_squares(residual) + alpha * cp.sum_squares(w[:3]), []),
    }[method]
    constraints += [cp.sum(q, axis=1) == 1, *([] if intercept else [w[3] == 0])]
    cp.Problem(cp.Minimize(objective), constraints).solve(solver="CLARABEL")
    assert abs(w.value - supervised).max() > 0.01
    assert_near(weights(made(method, alpha=alpha, fit_intercept=intercept).fit(X, y)), w.value, 1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_hard_self_learning_is_refitting_ridge_on_its_predictions(n_classes):
    X, y = rows(n_classes, seed=1)
    labels, ridge = y.copy(), Ridge(2).fit(X[:L], 2 * np.eye(n_classes)[y[:L]] - 1)
    for _ in range(30):
        labels[L:] = ridge.predict(X[L:]).argmax(1)
        ridge.fit(X, 2 * np.eye(n_classes)[labels] - 1)
    ours = SelfLearning(alpha=2).fit(X, y)
    assert ours.n_iter_ > 2
    assert_near(weights(ours), weights(ridge)[:, -len(ours.coef_) :], 1e-10)
    assert (ours.transduction_ == labels).all()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("loss", "peer"),
    [("logistic", LogisticRegression(C=0.25, tol=1e-10)), ("hinge", SVC(C=0.25, kernel="linear", tol=1e-9))],
)
def test_self_learning_with_a_loss_is_refitting_scikit_learn_on_its_predictions(loss, peer, n_classes):
    X, y = rows(n_classes, seed=1)
    labels, peer = y.copy(), OneVsRestClassifier(peer).fit(X[:L], y[:L])
    for _ in range(10):
        labels[L:] = peer.predict(X[L:])
        peer.fit(X, labels)
    ours = SelfLearning(loss=loss, alpha=2).fit(X, y)
    assert (ours.transduction_ == labels).all()
    assert_near(ours.decision_function(X), peer.decision_function(X), 1e-4)


@pytest.mark.parametrize("loss", ["absolute", "huber", "squared_hinge", "exponential"])
def test_self_learning_ends_at_the_fit_of_its_own_predictions(loss):
    X, y = rows(3)
    ours = SelfLearning(loss=loss).fit(sparse.csr_array(X), y)
    labels = np.where(y < 0, ours.predict(X), y)
    assert_near(ours.coef_, cvxssl.Problem(X, labels, loss=loss, penalty=cvxssl.L2(1)).supervised().coef, 1e-6)
    with pytest.raises(cvxssl.InputError, match="needs the quadratic loss"):
        SelfLearning(soft=True, loss=loss).fit(X, y)


def test_a_table_of_the_quadratic_loss_learns_the_same():
    X, y = rows(seed=1)
    table = cvxssl.PiecewiseLoss([], [(1, -2, 1)])
    assert_near(weights(SelfLearning(loss=table, alpha=2).fit(X, y)), weights(SelfLearning(alpha=2).fit(X, y)), 1e-8)
    with pytest.warns(ConvergenceWarning):
        SelfLearning(loss=table, alpha=2, max_iter=1).fit(X, y)


@pytest.mark.parametrize("method", LEAST_SQUARES)
def test_the_weights_are_the_member_of_c_that_the_responsibilities_give(method):
    X, y = rows(3)
    ours = made(method).fit(X, y)
    member = cvxssl.Problem(X[:L], y[:L], X[L:], penalty=cvxssl.L2(1)).minimizer(ours.responsibilities_)
    assert_near(ours.decision_function(X), member.decision_function(X), 1e-9)


@pytest.mark.parametrize("method", ["icls", "euclidean_projection", "soft_self_learning"])
def test_a_supervised_fit_in_c_stays(method):
    X, y = rows()
    X[L:] = X[:L].mean(0) + X[L:] / 50
    assert_near(weights(made(method).fit(X, y)), weights(Ridge(1).fit(X[:L], 2 * y[:L] - 1)), 1e-12)


@pytest.mark.parametrize("method", ["icls", "self_learning", "soft_self_learning"])
def test_without_a_penalty_units_offsets_and_idle_columns_do_not_matter(method):
    X, y = rows(n_features=4)
    moved = X * [1e-10, 1, 1e8, 3] + [0, 1e5, 0, 0]
    padded = np.column_stack([moved, np.full(len(X), 0.1), moved[:, 3] / 7 + 1e4])
    expected = made(method, alpha=0).fit(X, y).decision_function(X)
    for other in (moved, padded):
        assert_near(made(method, alpha=0).fit(other, y).decision_function(other), expected, 1e-5)


def test_the_euclidean_projection_of_unscaled_wdbc_is_the_active_set_solution():
    X, truth = load_breast_cancer(return_X_y=True)
    X, truth = X[::3], truth[::3]
    labeled, A, t = np.arange(len(X)) % 4 == 0, np.column_stack([X, np.ones(len(X))]), 2.0 * truth - 1
    fit, supervised = np.linalg.pinv(A), np.linalg.lstsq(A[labeled], t[labeled])[0]
    rest = supervised - fit[:, labeled] @ t[labeled]
    t[~labeled] = lsq_linear(fit[:, ~labeled], rest, (-1, 1), method="bvls", tol=1e-16, max_iter=5000).x
    ours = EuclideanProjection(alpha=0).fit(X, np.where(labeled, truth, -1))
    assert_near(ours.decision_function(X), A @ fit @ t, 1e-5)


def test_the_euclidean_projection_uses_directions_that_change_no_score():
    X, y = rows()
    X = np.column_stack([X, 3 - X[:, 0]])
    A, w, t = np.column_stack([X, np.ones(len(X))]), cp.Variable(5), cp.Variable(len(X) - L, bounds=[-1, 1])
    supervised = weights(EuclideanProjection(alpha=0).fit(X[:L], y[:L])).ravel()
    in_c = A[:, 1:].T @ (A @ w - cp.hstack([2 * y[:L] - 1, t])) == 0
    cp.Problem(cp.Minimize(cp.norm(w - supervised)), [in_c]).solve(solver="CLARABEL")
    assert_near(weights(EuclideanProjection(alpha=0).fit(X, y)).ravel(), w.value, 1e-3)


@pytest.mark.parametrize("method", ALL)
def test_with_every_row_labeled_it_is_the_supervised_fit_of_least_norm(method):
    X, y = rows(n_features=20)
    X, y = X[:L] * np.geomspace(0.01, 100, 20), y[:L]
    settings = {"loss": "hinge", "penalty": cvxssl.L2(1)} if method == "tsvm" else {}
    ours = made(method, alpha=int(method == "tsvm")).fit(X, y)
    assert_near(ours.coef_[0], cvxssl.Problem(X, y, **settings).supervised().coef, 1e-8)
    assert ours.responsibilities_.shape == (0, 2)


@pytest.mark.parametrize("method", ALL)
def test_sparse_rows_and_named_labels_give_the_same_model(method):
    X, y = rows(n=24)
    words = np.array(["no", "yes", None])[y]
    ours = made(method).fit(sparse.csr_matrix(X), words)
    assert_near(weights(ours), weights(made(method).fit(X, y)), 1e-6)
    assert ours.classes_.tolist() == ["no", "yes"] and (ours.unlabeled_mask_ == (y < 0)).all()
    assert ours.score(X, words) == np.mean(ours.predict(X[:L]) == words[:L])


@pytest.mark.parametrize("method", LEAST_SQUARES)
def test_very_wide_rows_need_a_penalty_and_give_the_model_of_their_used_columns(method):
    X, y = rows(n_features=60, n=30)
    wide = sparse.hstack([X, sparse.csr_array((30, 100_000))], format="csr")
    assert_near(made(method).fit(wide, y).decision_function(wide), made(method).fit(X, y).decision_function(X), 1e-5)
    with pytest.raises(cvxssl.InputError, match="up to 2,000 features"):
        made(method, alpha=0).fit(wide, y)
    with pytest.raises(cvxssl.InputError, match="Standardise"):
        made(method).fit(wide @ sparse.diags_array(np.append(1e9, np.ones(100_059))), y)


@pytest.mark.parametrize("method", LEAST_SQUARES)
def test_featureless_rows_give_a_constant(method):
    X, y = np.zeros((6, 2)), [0, 1, 1, -1, -1, -1]
    assert made(method, alpha=0).fit(X, y).predict(X).tolist() == [1] * 6
    assert not weights(made(method, alpha=0, fit_intercept=False).fit(X, y)).any()


@pytest.mark.parametrize(("n_classes", "balance"), [(2, True), (2, False), (3, True)])
def test_the_transductive_svm_ends_at_a_local_optimum(n_classes, balance):
    X, y = rows(n_classes, n=L + 6, seed=2)
    ours = TransductiveSVM(alpha=2, unlabeled_weight=0.5, balance=balance).fit(X, y)
    imputed, row_weights = ours.responsibilities_.argmax(1), np.where(y < 0, 0.5, 1)
    scores = ours.decision_function(X).reshape(len(X), -1)

    def objective(labels):
        margins = signs(np.eye(n_classes)[np.append(y[:L], labels)]) * scores
        return row_weights @ np.maximum(1 - margins, 0).sum(1) + 2 * np.sum(ours.coef_**2)

    rivals = itertools.permutations(imputed) if balance else itertools.product(range(n_classes), repeat=6)
    assert ours.objective_ == pytest.approx(objective(imputed)) == min(map(objective, rivals))
    assert not balance or np.bincount(imputed).tolist() == [6 // n_classes] * n_classes
    for coef, t in zip(ours.coef_, signs(np.eye(n_classes)[np.append(y[:L], imputed)]).T, strict=True):
        assert_near(coef, SVC(C=0.25, kernel="linear", tol=1e-9).fit(X, t, sample_weight=row_weights).coef_[0], 1e-4)


def test_the_transductive_svm_finds_a_gap_near_the_supervised_fit_but_not_one_far_from_it():
    truth, rng = np.arange(60) % 2, np.random.default_rng(0)
    X = np.column_stack([4 * truth - 2 + 0.3 * rng.standard_normal(60), 3 * rng.standard_normal(60)])
    y = np.where(np.arange(60) < 2, truth, -1)
    X[:2] = [[-2, -0.8], [2, 0.8]]
    assert SVC(kernel="linear").fit(X[:2], truth[:2]).score(X, truth) < TransductiveSVM().fit(X, y).score(X, truth) == 1
    X[:2] = [[-2, -2], [2, 2]]
    assert TransductiveSVM().fit(X, y).objective_ > 2 * TransductiveSVM().fit(X, truth).objective_


@pytest.mark.parametrize("soft", [False, True])
def test_stopping_early_warns(soft):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        SelfLearning(soft, max_iter=1).fit(*rows())


@pytest.mark.parametrize(
    ("method", "setting", "value"),
    [
        ("icls", "alpha", -1),
        ("icls", "alpha", np.nan),
        ("euclidean_projection", "fit_intercept", "no"),
        ("self_learning", "soft", "yes"),
        ("self_learning", "max_iter", 0),
        ("tsvm", "unlabeled_weight", -1),
        ("tsvm", "balance", 0.5),
    ],
)
def test_a_bad_setting_is_named(method, setting, value):
    with pytest.raises(cvxssl.InputError, match=setting):
        made(method, **{setting: value}).fit(*rows())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "method",
    [*map(made, ["icls", "euclidean_projection", "self_learning"]), SafeEnsemble(), S4VM(), PessimisticLDA()],
    ids=str,
)
def test_scikit_learns_own_checks(method, monkeypatch):
    monkeypatch.setattr("cvxssl.methods._separators._SEARCHES", 5)
    check_estimator(method)
