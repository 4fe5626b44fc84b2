"""PessimisticLDA against RSSL, scikit-learn, SciPy's densities and Arb."""

import json

import flint
import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from support import words

import cvxssl
from cvxssl.methods import PessimisticLDA
from cvxssl.methods._lda.bounds import Likelihood
from cvxssl.methods._lda.model import Gaussians
from cvxssl.utils.clock import Clock


def rows(seed=0, n_classes=3, n_features=4, n_labeled=12, n=80):
    rng, truth = np.random.default_rng(seed), np.arange(n) % n_classes
    X = rng.standard_t(4, (n, n_features)) + 2 * rng.standard_normal((n_classes, n_features))[truth]
    return X, np.where(np.arange(n) < n_labeled, truth, -1)


def costs(X, priors, means, covariance):
    return -np.column_stack([multivariate_normal(mean, covariance).logpdf(X) for mean in means]) - np.log(priors)


def worst_case(X, y, model, baseline):
    change = costs(X, **model) - costs(X, **baseline)
    return np.where(y < 0, change.max(1), change[np.arange(len(y)), y]).sum()


@pytest.mark.parametrize(("name", "optimum"), [("haberman", -632.278), ("banknote", -981.767)])
def test_the_supervised_fit_is_rssls_and_the_worst_case_is_better(shared, name, optimum):
    theirs = json.loads((shared / "reference" / f"lda_{name}.json").read_text())
    table = pd.read_csv(shared / theirs["file"])
    table = table.iloc[theirs["labeled"] + theirs["unlabeled"]]
    X, y = (table[theirs["columns"]].to_numpy() - theirs["mean"]) / theirs["scale"], table["label"].astype(str)
    y = np.where(np.arange(len(y)) < len(theirs["labeled"]), y.map(list(map(str, theirs["classes"])).index), -1)
    solution = PessimisticLDA().fit(X, y).solution_
    for key, value in theirs["supervised"].items():
        assert getattr(solution.baseline, key) == pytest.approx(np.array(value), abs=1e-9)
    assert (solution.lower, solution.upper) == pytest.approx((optimum, optimum), abs=1e-3)
    assert solution.upper < worst_case(X, y, theirs["contrastive_pessimistic"], theirs["supervised"])


@pytest.mark.parametrize("seed", range(24))
def test_both_bounds_are_true_and_close(seed):
    n_classes, n_features = 2 + seed % 4, 1 + seed % 7
    X, y = rows(seed, n_classes, n_features, n_labeled=n_classes + n_features + 4 * (seed % 3))
    fit = PessimisticLDA().fit(X, y)
    solution, model = fit.solution_, {"priors": fit.priors_, "means": fit.means_, "covariance": fit.covariance_}
    slack = 1e-9 * (1 - solution.upper)  # SciPy's rounding
    assert solution.improved and 0 <= solution.gap <= 1e-6 * (1 - solution.upper)
    assert solution.lower - slack <= worst_case(X, y, model, vars(solution.baseline)) <= solution.upper + slack
    assert 0 <= solution.supervised_excess < 1e-8
    changed = fit.predict(X[y < 0]) != costs(X[y < 0], **vars(solution.baseline)).argmin(1)
    assert solution.changed.tolist() == np.flatnonzero(changed).tolist()


@pytest.mark.parametrize("thinness", [1, 1e-3, 1e-6])
def test_the_intervals_hold_the_costs_of_a_nearly_singular_model(thinness):
    X, y = rows(n_labeled=20, n=20)
    X[:, 3] = 1e4 + X[:, 0] - X[:, 1] + thinness * X[:, 3]
    model = Gaussians.fitted(X, np.eye(3)[y], Clock())
    likelihood = Likelihood(model, X, y[:0], Clock())
    with flint.ctx.workprec(400):
        covariance, total = flint.arb_mat(model.covariance.tolist()), flint.arb(0)
        for i, k in enumerate(y):
            z = flint.arb_mat([X[i].tolist()]) - flint.arb_mat([model.means[k].tolist()])
            prior = flint.arb(model.priors[k]) / sum(map(flint.arb, model.priors.tolist()))
            cost = (z * covariance.solve(z.transpose()))[0, 0] / 2 + covariance.det().log() / 2 - prior.log()
            enclosure, total = likelihood.values.costs[k][i], total + cost
            assert enclosure.lower < cost < enclosure.upper < enclosure.lower + 1e-5
        assert total - 1e-3 < likelihood.least(np.eye(3)[y].T).lower < total


@pytest.mark.parametrize("n_classes", [2, 4])
def test_with_all_labels_it_is_scikit_learns(n_classes):
    X, y = rows(n_classes=n_classes, n_labeled=81, n=81)
    ours, theirs = PessimisticLDA().fit(X, y), LinearDiscriminantAnalysis("lsqr").fit(X, y)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-10)
    assert ours.covariance_ == pytest.approx(theirs.covariance_) and ours.solution_.status == "no_gain_exists"


def test_units_the_order_of_rows_and_needless_columns_change_nothing():
    X, y = rows()
    table = pd.DataFrame(X * [1e-8, 1, 1e9, 3] + [0, 1e5, 0, 0], columns=list("abcd")).assign(
        e=0.1, f=X[:, 0] + X[:, 1]
    )
    plain, other = PessimisticLDA().fit(X, y), PessimisticLDA().fit(table[::-1], y[::-1])
    assert other.solution_.upper == pytest.approx(plain.solution_.upper, rel=1e-7)
    assert other.predict_proba(table) == pytest.approx(plain.predict_proba(X), abs=1e-4)
    assert "Left out of the likelihood" in words(other.solution_) and "'e'" in words(other.solution_)
    assert "Nothing is assumed" in words(plain.solution_) and "Left out" not in words(plain.solution_)


def test_too_few_labels_get_the_number_that_is_needed():
    with pytest.raises(cvxssl.InputError, match="needs at least 7 labeled rows, and there are 6"):
        PessimisticLDA().fit(*rows(n_labeled=6))
    with pytest.raises(cvxssl.InputError, match="needs at least 103 labeled rows"):
        PessimisticLDA().fit(*rows(n_features=100))
    X, y = rows()
    X[y >= 0, 2] = y[y >= 0]
    with pytest.raises(cvxssl.InputError, match=r"column\(s\) 2 are constant.*At least 1 more"):
        PessimisticLDA().fit(X, y)
    with pytest.raises(cvxssl.InputError, match="every class, and 3 has none"):
        PessimisticLDA(classes=range(4)).fit(*rows())
    with pytest.raises(cvxssl.InputError, match="at most 10,000"):
        PessimisticLDA().fit(*rows(n_features=4000))


@pytest.mark.parametrize("far", [np.s_[-1, 0], np.s_[-1], np.s_[::3, 0]], ids=["cell", "row", "class"])
def test_far_rows_are_not_blamed_on_too_few_labels(far):
    X, y = rows()
    X[far] += 999_999_999
    with pytest.raises(cvxssl.InputError, match=r"at most 1e-06 of their spread over all rows\. Look for outliers"):
        PessimisticLDA().fit(X, y)
