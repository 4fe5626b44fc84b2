"""S4VM against Li and Zhou's LP in SciPy, and its guarantee by counting."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn.svm import SVC, LinearSVC
from support import words

import cvxssl
from cvxssl.methods import S4VM, _s4vm
from cvxssl.methods._rough_svms import RoughSVMs
from cvxssl.methods._separators import separators
from cvxssl.utils.clock import Clock

L = 4


def clusters(seed, n_features=2):
    """Two long clusters side by side, which few labels cut at a slant."""
    rng, truth = np.random.default_rng(seed), np.arange(120) % 2
    X = rng.standard_normal((120, n_features)) * np.append(0.5, np.full(n_features - 1, 3.0))
    X[:, 0] += 4 * truth - 2
    return X, np.where(np.arange(120) < L, truth, -1), truth


def lp_value(labelings, baseline, trade_off):
    """min_z max_t trade_off·lost − gained, over z in [−1, 1] for each row, as in their paper."""
    proposed, svm = 2 * labelings - 1, 2 * baseline - 1
    wrong, right = (1 - svm * proposed) / 4, (1 + svm * proposed) / 4
    slopes, constants = -proposed * (wrong + trade_off * right), (trade_off * right - wrong).sum(1)
    table = np.column_stack([slopes, -np.ones(len(slopes))])
    return linprog(np.eye(len(svm) + 1)[-1], table, -constants, bounds=[(-1, 1)] * len(svm) + [(None, None)]).fun


@pytest.mark.parametrize("seed", range(12))
def test_any_proposals_give_the_lp_and_no_more_mistakes(seed, monkeypatch):
    (X, y, truth), rng, trade_off = clusters(seed, 5), np.random.default_rng(seed), [3.0, 1.0, 0.2][seed % 3]
    labelings = truth[L:] ^ (rng.random((2 + seed // 2, len(y) - L)) < 0.03 * seed)
    monkeypatch.setattr(_s4vm, "separators", lambda *_: labelings)
    fit = S4VM(trade_off=trade_off).fit(X, y)
    solution, value = fit.solution_, lp_value(labelings, fit.baseline_labels_, trade_off)
    assert solution.lower - 1e-9 <= value <= solution.upper + 1e-9 and solution.gap < 1e-5
    added = (fit.transduction_[L:] != labelings).sum(1) - (fit.baseline_labels_ != labelings).sum(1)
    assert solution.error_change == (added.min(), added.max()) and added.max() <= 0
    assert solution.changed.tolist() == np.flatnonzero(fit.transduction_[L:] != fit.baseline_labels_).tolist()
    assert solution.responsibilities.shape == (1, len(labelings))


def test_on_clusters_it_beats_the_svm():
    ours = theirs = 0
    for seed in range(5):
        X, y, truth = clusters(seed)
        fit = S4VM(random_state=0).fit(X, y)
        assert fit.baseline_labels_.tolist() == SVC(kernel="linear", C=0.5).fit(X[:L], y[:L]).predict(X[L:]).tolist()
        ours, theirs = ours + np.sum(fit.transduction_ != truth), theirs + np.sum(fit.baseline_labels_ != truth[L:])
    assert 4 * ours < theirs


def test_it_predicts_by_an_svm_of_its_labels_and_says_so(tmp_path):
    X, y, _ = clusters(3)
    names = np.array(["no", "yes", None])[y]
    fit, again = (S4VM(random_state=1).fit(X, names) for _ in range(2))
    assert set(fit.labelings_.ravel()) == {"no", "yes"} and np.array_equal(fit.labelings_, again.labelings_)
    assert fit.coef_ == pytest.approx(SVC(kernel="linear", C=0.5, tol=1e-8).fit(X, fit.transduction_).coef_, abs=1e-4)
    assert "one of the separators gives" in words(fit.solution_) and "promises nothing" in words(fit.solution_)
    fit.solution_.certificate.save(tmp_path / "proof.json")
    assert cvxssl.verify(tmp_path / "proof.json").valid


def test_bad_input_is_refused():
    X, y, _ = clusters(0)
    with pytest.raises(cvxssl.InputError, match="exactly two classes"):
        S4VM().fit(X, np.append(2, y[1:]))
    with pytest.raises(cvxssl.InputError, match="trade_off"):
        S4VM(trade_off=-1).fit(X, y)


@pytest.mark.parametrize("trade_off", [3, 1e300])
def test_one_separator_is_reported_as_one(trade_off, monkeypatch):
    X, y, truth = clusters(0, 5)
    monkeypatch.setattr(_s4vm, "separators", lambda *_: truth[None, L:])
    fit = S4VM(trade_off=trade_off).fit(X, y)
    assert fit.solution_.lower <= -np.sum(fit.baseline_labels_ != truth[L:]) <= fit.solution_.upper
    assert ("each of its 1 separator(s)" if len(fit.solution_.changed) else "keeps") in words(fit.solution_)
    assert trade_off > 3 or fit.transduction_.tolist() == truth.tolist()


def test_sparse_rows_may_have_long_indices():
    X, y, _ = clusters(0)
    long = sparse.csr_array(X)
    long.indices, long.indptr = long.indices.astype(np.int64), long.indptr.astype(np.int64)
    assert np.array_equal(*(S4VM(random_state=0).fit(each, y).transduction_ for each in (X, long)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("is_inverted", [True, False])
@pytest.mark.parametrize("form", [np.asfortranarray, sparse.csr_matrix])
@pytest.mark.parametrize("n_features", [3, 60])
def test_the_searchs_svms_converge_to_linear_svc(n_features, form, is_inverted, monkeypatch):
    if not is_inverted:
        monkeypatch.setattr("cvxssl.methods._ridge._MAX_INVERTED", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, n_features))
    labels = rng.integers(2, size=(40, 2))
    C = np.where(np.arange(40) < 3, 100.0, 0.1)
    svms = RoughSVMs(form(X), C, Clock())
    fits = svms.fit(labels)
    for _ in range(100):
        fits = svms.fit(labels, fits.state)
    for y, scores, objective in zip(labels.T, fits.scores.T, fits.objectives, strict=True):
        theirs = LinearSVC(loss="hinge", tol=1e-9, max_iter=10**6, random_state=0).fit(X, y, C)
        expected = theirs.decision_function(X)
        penalty = (np.sum(theirs.coef_**2) + theirs.intercept_[0] ** 2) / 2
        assert scores == pytest.approx(expected, abs=1e-2)
        assert objective == pytest.approx(penalty + C @ np.maximum(1 - (2 * y - 1) * expected, 0), rel=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9), (0, 0)])
@pytest.mark.parametrize("n_features", [2, 150])
def test_the_search_keeps_the_balance_in_any_units_and_with_equal_rows(n_features, unit, offset):
    X, y, _ = clusters(0, n_features)
    X = np.column_stack([X, X[:, 0]]) * unit + offset
    X[60:] = X[:60]
    labelings = separators(X, y, np.random.RandomState(0), Clock())
    assert labelings.mean(1) == pytest.approx(0.5, abs=0.105)
