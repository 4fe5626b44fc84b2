"""Figures that mislead without a word of warning, and the ways round them."""

import numpy as np
import pytest
from sklearn.metrics import get_scorer

import cvxssl

pytestmark = pytest.mark.filterwarnings("error")
X = np.random.default_rng(0).normal(size=(300, 1))


def test_outer_levels_that_the_quadratic_loss_misses_give_a_warning():
    levels = np.digitize(X[:, 0], [-1.5, -0.5, 0.5, 1.5])
    y = np.where(np.arange(len(X)) < 150, levels, np.nan)
    with pytest.warns(cvxssl.CvxsslWarning, match="outer levels.*loss='logistic'"):
        assert cvxssl.PessimisticOrdinalClassifier().fit(X, y).score(X, levels) < 0.8
    assert cvxssl.PessimisticOrdinalClassifier("logistic").fit(X, y).score(X, levels) > 0.9


def test_outer_levels_that_noise_hides_give_none():
    levels = np.digitize(np.random.default_rng(1).normal(size=len(X)), [-1.5, -0.5, 0.5, 1.5])
    assert set(cvxssl.PessimisticOrdinalClassifier().fit(X, levels).predict(X)) == {2}


def test_scorers_are_warned_of_unsorted_classes():
    codes, words = np.digitize(X[:, 0], [-0.5, 0.5]), np.array(["low", "medium", "high"])
    score = get_scorer("roc_auc_ovr")
    assert score(cvxssl.PessimisticOrdinalClassifier("logistic").fit(X, codes), X, codes) > 0.99
    fit = cvxssl.PessimisticOrdinalClassifier("logistic", classes=words).fit(X, words[codes])
    assert fit.score(X, words[codes]) > 0.9
    with pytest.warns(cvxssl.CvxsslWarning, match="not sorted"):
        assert score(fit, X, words[codes]) < 0.5
    with pytest.warns(cvxssl.CvxsslWarning, match="not sorted"):
        fit.decision_function(X)
