"""A model is judged by the scores that it really gives, or refused."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge, RidgeClassifier, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC, LinearSVC
from support import words

import cvxssl
from cvxssl.cli import main

WINE, CULTIVAR = load_wine(return_X_y=True, as_frame=True)
WINE = pd.DataFrame(scale(WINE), columns=WINE.columns)
KNOWN = np.arange(len(WINE)) % 10 == 0


def wine(labels=CULTIVAR, rows=WINE, **settings):
    return cvxssl.Problem(rows[KNOWN], labels[KNOWN], rows[~KNOWN], penalty=cvxssl.L2(1), **settings)


def fitted_by_command(folder, frame, *flags):
    frame.to_csv(folder / "data.csv", index=False)
    assert main(["fit", str(folder / "data.csv"), "--model", str(folder / "model.json"), *flags]) == 0
    return cvxssl.load_model(folder / "model.json")


def test_a_saved_scaling_is_part_of_the_model(tmp_path):
    model = fitted_by_command(tmp_path, pd.DataFrame({"x": [-0.25, 0.25], "label": [0, 1]}), "--alpha", "0")
    data = [[-0.5], [-0.25], [0.25], [0.5]], [0, 0, 1, 1], [[2], [-2], [1.5]]
    problem, plain = cvxssl.Problem(*data), cvxssl.LinearModel([4.0])
    audit = problem.audit(model)
    assert audit.is_safe is False and audit.worst_case == pytest.approx(124.16) and "converted" in words(audit)
    assert problem.risk(model) == pytest.approx(2) and problem.difference(model, [0, 1, 0]) == pytest.approx(124.16)
    assert problem.membership(model).gain_bound == pytest.approx(problem.membership(plain).gain_bound)
    against = cvxssl.Problem(*data, baseline=model).solve()
    assert against.baseline.coef == pytest.approx([4]) and "converted" in words(against)


@pytest.mark.parametrize("surrogate", ["one_vs_rest", "one_vs_one", "lee_lin_wahba", "all_threshold"])
def test_a_saved_model_keeps_its_predictions_on_raw_columns_in_any_order(tmp_path, surrogate):
    raw = WINE * 7 + 100
    model = fitted_by_command(tmp_path, raw.assign(label=CULTIVAR.where(KNOWN)), "--surrogate", surrogate)
    others = raw.iloc[:, ::-1].assign(unused=1.5)
    baseline = wine(rows=others, surrogate=surrogate, baseline=model).solve(time_limit=0).baseline
    assert (baseline.predict(others) == model.predict(raw)).all() and not baseline.coef[..., -1].any()


def test_a_conversion_that_rounding_would_spoil_is_refused(tmp_path):
    frame = pd.DataFrame({"time": 1.7e18 + 1024 * np.array([0, 1, 5, 7, 3.0]), "label": [0, 0, 1, 1, None]})
    model = fitted_by_command(tmp_path, frame)
    problem = cvxssl.Problem(frame[["time"]][:4], [0, 0, 1, 1], frame[["time"]][4:], penalty=cvxssl.L2(1))
    with pytest.raises(cvxssl.InputError, match="converted"):
        problem.risk(model)


def test_a_centred_model_has_an_intercept(tmp_path):
    model = fitted_by_command(tmp_path, pd.DataFrame({"x": [1, 3], "label": [0, 1]}))
    with pytest.raises(cvxssl.InputError, match="centres the columns"):
        cvxssl.Problem([[1], [3]], [0, 1], fit_intercept=False).risk(model)


@pytest.mark.parametrize("call", ["baseline", "audit", "risk", "membership"])
@pytest.mark.parametrize(
    ("estimator", "surrogate"), [(LogisticRegression(), "one_vs_one"), (SVC(kernel="linear"), "one_vs_rest")]
)
def test_an_estimator_that_predicts_by_another_rule_is_refused(estimator, surrogate, call):
    estimator.fit(WINE[KNOWN], CULTIVAR[KNOWN])
    with pytest.raises(cvxssl.InputError, match="predicts by another rule"):
        if call == "baseline":
            wine(surrogate=surrogate, baseline=estimator, knowledge=cvxssl.MaxErrors(8))
        else:
            getattr(wine(surrogate=surrogate), call)(estimator)


@pytest.mark.parametrize(
    ("estimator", "surrogate"),
    [
        (LogisticRegression(), "multinomial"),
        (RidgeClassifier(), "one_vs_rest"),
        (LinearSVC(intercept_scaling=5), "weston_watkins"),
        (SGDClassifier(random_state=0, average=True), "one_vs_rest"),
        (LinearDiscriminantAnalysis(), "one_vs_rest"),
        (SVC(kernel="linear"), "one_vs_one"),
        (cvxssl.PessimisticClassifier(surrogate="one_vs_one"), "one_vs_one"),
        (cvxssl.PessimisticOrdinalClassifier(), "all_threshold"),
        (cvxssl.methods.SelfLearning(), "one_vs_rest"),
    ],
)
def test_a_true_cap_on_an_estimators_errors_gives_a_true_bound(estimator, surrogate):
    shuffled = WINE.iloc[:, ::-1]
    estimator.fit(shuffled[KNOWN], CULTIVAR[KNOWN])
    errors = (estimator.predict(shuffled[~KNOWN]) != CULTIVAR[~KNOWN]).sum()
    problem = wine(surrogate=surrogate, baseline=estimator, knowledge=cvxssl.MaxErrors(errors))
    solution = problem.solve()
    assert (solution.baseline.predict(WINE) == estimator.predict(shuffled)).all()
    assert problem.difference(solution.model, np.eye(3)[CULTIVAR[~KNOWN]]) <= solution.upper + 1e-9


def test_our_estimators_keep_their_rule():
    estimator = cvxssl.PessimisticClassifier(surrogate="one_vs_one").fit(WINE[KNOWN], CULTIVAR[KNOWN])
    with pytest.raises(cvxssl.InputError, match="mean something else"):
        wine().audit(estimator)


def test_a_regressor_is_read_by_its_predictions():
    signs, rows = np.where(CULTIVAR > 0, 1, -1), WINE.to_numpy() + 1
    problem, ridge = wine(signs, sparse.csr_array(rows)), Ridge().fit(rows[KNOWN], signs[KNOWN])
    assert problem.risk(ridge) == pytest.approx(problem.risk(problem.supervised()))
    assert problem.risk(SimpleNamespace(coef_=ridge.coef_, intercept_=ridge.intercept_)) == problem.risk(ridge)
    for other in (PLSRegression().fit(rows, signs), PoissonRegressor().fit(rows, signs + 1)):
        with pytest.raises(cvxssl.InputError, match="does not give the scores"):
            problem.audit(other)


def test_other_models_are_refused_with_the_cause():
    with pytest.raises(cvxssl.InputError, match="pipeline, pass the last step"):
        wine().risk(make_pipeline(StandardScaler(), RidgeClassifier()).fit(WINE, CULTIVAR))
    with pytest.raises(cvxssl.InputError, match=r"'ALCOHOL'.*the problem lacks"):
        wine().risk(RidgeClassifier().fit(WINE.rename(columns=str.upper), CULTIVAR))

    class Shifted(cvxssl.LinearModel):
        def decision_function(self, X):
            return super().decision_function(X) + 1

    with pytest.raises(cvxssl.InputError, match="other scores"):
        wine().risk(Shifted(np.ones((3, 13))))


def test_bare_weights_take_the_problems_rule_and_the_report_says_so():
    fit = wine(surrogate="one_vs_one").supervised()
    bare = cvxssl.LinearModel(fit.coef, fit.intercept)
    audit = wine(surrogate="one_vs_one").audit(bare)
    assert audit.worst_case == 0 and "follows another rule" in words(audit)
    with pytest.raises(cvxssl.InputError, match="its own predict"):
        wine(surrogate="one_vs_one", baseline=bare, knowledge=cvxssl.MaxErrors(8))
    with pytest.raises(cvxssl.InputError, match="its own predict"):
        reversed_classes = {"classes": [1, -1], "baseline": cvxssl.LinearModel([1.0])}
        cvxssl.Problem([[1], [-1]], [1, -1], [[3]], knowledge=cvxssl.MaxErrors(0), **reversed_classes)


def test_the_benchmark_reads_an_answer_as_the_audit_does():
    def recoded(instance):
        return RidgeClassifier().fit(instance.X, instance.y > 0)

    def backwards(instance):
        return cvxssl.LinearModel(instance.baseline[:-1], instance.baseline[-1], classes=[1, -1])

    def curved(instance):
        return PoissonRegressor().fit(instance.X, instance.y + 1)

    results = cvxssl.bench([recoded, backwards, curved], problems="grid-quadratic").results
    assert np.isfinite(results["worst_case"]).tolist() == [True, False, False]
    assert "classes" in results["message"][1] and "does not give the scores" in results["message"][2]


def test_a_subclass_is_judged_by_its_own_scores():
    class Louder(cvxssl.PessimisticClassifier):
        def decision_function(self, X):
            return 50 * super().decision_function(X)

    with pytest.raises(cvxssl.InputError, match="does not give the scores"):
        wine().audit(Louder().fit(WINE[KNOWN], CULTIVAR[KNOWN]))


def test_rounding_in_an_estimators_own_sums_is_allowed_for():
    rows, signs = WINE.assign(ash=WINE["ash"] + 1e4), np.where(CULTIVAR > 0, 1, -1)
    svc = SVC(kernel="linear", C=0.01).fit(rows[KNOWN], signs[KNOWN])
    assert "scores up to" in words(wine(signs, rows, baseline=svc).solve())


def test_a_classifier_without_classes_is_tested_by_its_labels():
    signs, coef = np.where(CULTIVAR > 0, 1, -1), np.ones(13)
    right, wrong = (
        SimpleNamespace(coef_=coef, intercept_=0, predict=lambda X, k=k: np.where(k * X @ coef > 0, 1, -1))
        for k in (1, -1)
    )
    assert wine(signs).risk(right) == wine(signs).risk(cvxssl.LinearModel(coef))
    with pytest.raises(cvxssl.InputError, match="another rule"):
        wine(signs).risk(wrong)
