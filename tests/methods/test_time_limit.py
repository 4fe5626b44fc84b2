"""Wherever the time runs out, the cited learners claim only what holds. No test here measures time."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.svm import SVC
from support import words

import cvxssl
from cvxssl.methods import S4VM, PessimisticLDA, SafeEnsemble, _s4vm

L = 6
TRUTH = np.arange(80) % 2
X = np.random.default_rng(3).standard_normal((80, 2)) * [0.5, 3] + np.outer(4 * TRUTH - 2, [1, 0])
X[:L, 1] = 6 * TRUTH[:L] - 3 + X[:L, 1] / 10  # The labeled rows suggest a boundary at a slant.
Y = np.where(np.arange(80) < L, TRUTH, -1)
LEARNERS = [SafeEnsemble, S4VM, PessimisticLDA]


@pytest.fixture
def fake_time(monkeypatch):
    """It stands still until a test moves it."""
    fake = SimpleNamespace(now=0.0)
    fake.monotonic = lambda: fake.now
    for module in ("utils.clock", "methods._ensemble.proposers", "methods._lda.engine"):
        monkeypatch.setattr(f"cvxssl.{module}.time", fake)
    return fake


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("limit", [-1, "2", math.nan, True])
def test_a_bad_limit_is_refused_as_solve_refuses_it(learner, limit):
    with pytest.raises(cvxssl.InputError) as expected:
        cvxssl.Problem(X[:L], Y[:L], X[L:]).solve(time_limit=limit)
    with pytest.raises(cvxssl.InputError) as ours:
        learner(time_limit=limit).fit(X, Y)
    assert str(ours.value) == str(expected.value)


@pytest.mark.parametrize(
    ("learner", "peer"),
    [
        (SafeEnsemble, RidgeClassifier()),
        (S4VM, SVC(kernel="linear", C=0.5)),
        (PessimisticLDA, LinearDiscriminantAnalysis()),
    ],
)
def test_no_time_gives_the_supervised_fit_and_no_claim(learner, peer):
    fit = learner(time_limit=0).fit(X, Y)
    solution = fit.solution_
    expected = peer.fit(X[:L], Y[:L]).predict(X[L:]).tolist()
    assert fit.predict(X[L:]).tolist() == fit.transduction_[L:].tolist() == expected
    assert (solution.status, solution.lower, solution.upper) == ("no_gain_proved", -math.inf, 0)
    assert solution.model is solution.baseline
    assert solution.certificate is None
    assert "Stopped early" in words(solution)


@pytest.mark.parametrize("learner", LEARNERS)
def test_no_time_is_needed_where_every_row_is_labeled(learner):
    assert learner(time_limit=0).fit(X, TRUTH).coef_ == pytest.approx(learner().fit(X, TRUTH).coef_)


@pytest.mark.parametrize("learner", [SafeEnsemble(), S4VM(random_state=0), PessimisticLDA()], ids=str)
def test_enough_time_changes_nothing(learner):
    expected = learner.fit(X, Y).coef_
    learner.set_params(time_limit=3600).fit(X, Y)
    assert learner.coef_ == pytest.approx(expected)
    assert "Stopped early" not in words(learner.solution_)


def test_proposers_in_another_process_give_their_labels_and_their_failures():
    proposers = {"good": LogisticRegression(), "bad": LogisticRegression(C=-1)}
    with pytest.warns(cvxssl.CvxsslWarning, match="proposer bad failed"):
        fit = SafeEnsemble(proposers, time_limit=3600).fit(X, Y)
    assert fit.labelings_.tolist() == [LogisticRegression().fit(X[:L], Y[:L]).predict(X[L:]).tolist()]


def test_the_ensemble_does_not_settle_for_some_of_the_proposals(fake_time):
    class Slow(BaseEstimator):  # It cannot be pickled, so it runs in this process.
        def fit(self, X, y):
            fake_time.now += 1.5
            self.transduction_ = TRUTH
            return self

    assert SafeEnsemble([Slow()], time_limit=2).fit(X, Y).solution_.improved
    fit = SafeEnsemble([Slow(), Slow(), Slow()], time_limit=2).fit(X, Y)
    assert not fit.solution_.improved
    assert fit.labelings_.shape == (0, 80 - L)
    assert "before every proposer had given its labels" in words(fit.solution_)


def after_each_call(monkeypatch, function, fake_time, seconds):
    module, _, name = function.rpartition(".")
    original = getattr(getattr(cvxssl.methods, module), name)

    def slow(*arguments):
        result = original(*arguments)
        fake_time.now += seconds
        return result

    monkeypatch.setattr(f"cvxssl.methods.{function}", slow)


def test_s4vm_does_not_settle_for_some_of_the_separators(fake_time, monkeypatch):
    assert len(S4VM(random_state=0).fit(X, Y).solution_.changed)
    after_each_call(monkeypatch, "_separators._local_optima", fake_time, 1.5)
    fit = S4VM(random_state=0, time_limit=2).fit(X, Y)
    assert fit.transduction_[L:].tolist() == fit.baseline_labels_.tolist()
    assert fit.labelings_.shape == (0, 80 - L)
    assert "before the search for separators had ended" in words(fit.solution_)


def test_s4vm_keeps_its_labels_without_time_to_fit_an_svm_to_them(fake_time, monkeypatch):
    expected = S4VM(random_state=0).fit(X, Y).transduction_
    after_each_call(monkeypatch, "_s4vm._safe_labels", fake_time, 3)
    fit = S4VM(random_state=0, time_limit=2).fit(X, Y)
    assert fit.transduction_.tolist() == expected.tolist()
    assert fit.predict(X[L:]).tolist() == fit.baseline_labels_.tolist()
    assert "predict uses the supervised SVM" in words(fit.solution_)


def test_s4vm_stays_safe_without_time_for_its_lp(fake_time, monkeypatch):
    after_each_call(monkeypatch, "_s4vm.separators", fake_time, 3)
    fit = S4VM(random_state=0, time_limit=2).fit(X, Y)
    assert np.all((fit.transduction_[L:] != fit.labelings_).sum(1) <= (fit.baseline_labels_ != fit.labelings_).sum(1))
    assert "Stopped early" in words(fit.solution_)


def test_a_large_svm_is_fitted_in_another_process(monkeypatch):
    monkeypatch.setattr(_s4vm, "_QUICK_SVM", 0)
    fit = S4VM(random_state=0, time_limit=3600).fit(X, Y)
    assert fit.coef_ == pytest.approx(SVC(kernel="linear", C=0.5, tol=1e-8).fit(X, fit.transduction_).coef_, abs=1e-4)


def lda_costs(model):
    densities = [multivariate_normal(mean, model.covariance).logpdf(X) for mean in model.means]
    return -np.column_stack(densities) - np.log(model.priors)


@pytest.mark.parametrize("seconds_per_look", [0.01, 0.1])
def test_ldas_bounds_hold_wherever_it_stops(seconds_per_look, fake_time):
    """Each look at the clock takes time. If it takes more, the proof is cut short as well as the search."""
    optimum = PessimisticLDA().fit(X, Y).solution_
    looks = itertools.count()
    fake_time.monotonic = lambda: seconds_per_look * next(looks)
    outcomes = set()
    for n_looks in range(0, 500, 13):
        solution = PessimisticLDA(time_limit=seconds_per_look * n_looks).fit(X, Y).solution_
        change = lda_costs(solution.model) - lda_costs(solution.baseline)
        worst = np.where(Y < 0, change.max(1), change[np.arange(80), Y]).sum()
        assert worst <= solution.upper <= 0
        assert solution.lower <= optimum.upper
        has_stopped = "Stopped early" in words(solution)
        assert has_stopped or solution.upper == optimum.upper
        outcomes.add((has_stopped, solution.improved))
    assert outcomes == {(True, False), (True, True), (False, True)}
