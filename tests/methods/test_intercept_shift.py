"""The shifted intercept, against scikit-learn's supervised fits and its definition."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.utils.estimator_checks import check_estimator

import cvxssl
from cvxssl import ClassCount, ClassShare
from cvxssl.methods import InterceptShift

L = 12
pytestmark = pytest.mark.filterwarnings("ignore::cvxssl.CvxsslWarning")  # The labeled rows contradict some shares.


def rows(n_classes=2):
    truth = np.arange(62) % n_classes
    X = np.random.default_rng(0).standard_normal((62, 3)) + 2 * np.eye(n_classes, 3)[truth]
    return X, np.where(np.arange(62) < L, np.array(["a", "b", "c"])[truth], None)


@pytest.mark.parametrize(
    ("loss", "theirs", "factor"),
    [("logistic", LogisticRegression(C=0.5, tol=1e-10), 1), ("quadratic", RidgeClassifier(), 2)],
)
@pytest.mark.parametrize(
    ("knowledge", "share"),
    [
        (ClassShare.from_prevalence("b", 0.3), 0.3),
        (ClassShare.from_prevalence("a", 0.3), 0.7),
        ([ClassShare.from_prevalence("a", 0.7), ClassShare.from_prevalence("b", 0.3)], 0.3),
        (ClassShare("b", 0.1, 0.2), 0.2),
        (ClassCount("b", 40, 45), 0.8),
        (ClassShare("b", 0, 0), 0.01),
        (ClassShare("b", 0.1, 0.9), None),
        ((), None),
    ],
)
def test_only_the_intercept_moves_and_no_further_than_to_the_share(loss, theirs, factor, knowledge, share):
    X, y = rows()
    ours = InterceptShift(knowledge, loss=loss).fit(X, y)
    theirs.fit(X[:L], y[:L].astype(str))
    assert ours.coef_.ravel() == pytest.approx(theirs.coef_.ravel(), abs=1e-6)
    if share is None:
        assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-6)
    else:
        assert expit(factor * ours.decision_function(X[L:])).mean() == pytest.approx(share)
    assert (ours.classes_[ours.responsibilities_.argmax(1)] == ours.predict(X[L:])).all()


def test_of_three_classes_only_the_named_ones_move():
    X, y = rows(3)
    ours = InterceptShift(ClassShare.from_prevalence("c", 0.6), loss="logistic").fit(sparse.csr_array(X), y)
    assert expit(ours.decision_function(X[L:])[:, 2]).mean() == pytest.approx(0.6)
    assert ours.intercept_[:2] == pytest.approx(InterceptShift(loss="logistic").fit(X, y).intercept_[:2])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fit_intercept": False}, "no intercept"),
        ({"knowledge": cvxssl.MaxErrors(3)}, "ClassShare or ClassCount"),
        ({"knowledge": ClassShare("z", 0, 1)}, "not among the classes"),
        ({"knowledge": [ClassShare("a", 0.8, 1), ClassShare("b", 0.8, 1)]}, "conflict"),
    ],
)
def test_what_gives_no_shift_is_refused(settings, message):
    with pytest.raises(cvxssl.InputError, match=message):
        InterceptShift(**settings).fit(*rows())


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks():
    check_estimator(InterceptShift())
