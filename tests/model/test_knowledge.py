"""Every kind of knowledge, against brute force over the labelings that it admits."""

import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from support import LOSSES, assert_safe, assert_tight, assert_verifies, generated, sample, words

import cvxssl
from cvxssl import Candidates, ClassCount, ClassShare, DifferentLabel, LinearKnowledge, MaxErrors, SameLabel

#: Statements about six rows, and which hard q (1 for the label +1) they admit, given the baseline's predictions.
#: All of these polytopes have whole corners.
KINDS = {
    "count": ([ClassCount(1, 4, 5)], lambda q, _: 4 <= q.sum() <= 5),
    "count of the first class": ([ClassCount(-1, 1, 1)], lambda q, _: q.sum() == 5),
    "groups": (
        [ClassCount(1, 0, 1, rows=[4, 0, 2]), ClassShare(-1, 1, 1, rows=np.arange(6) == 3)],
        lambda q, _: q[::2].sum() <= 1 and not q[3],
    ),
    "share": ([ClassShare(1, 0.2, 0.3)], lambda q, _: 1 <= q.sum() <= 2),
    "prevalence": ([ClassShare.from_prevalence(1, 0.1, confidence=0.9)], lambda q, _: q.sum() <= 2),
    "same": ([SameLabel(0, 3), SameLabel(5, 3), SameLabel(1, 2)], lambda q, _: q[0] == q[3] == q[5] and q[1] == q[2]),
    "different": ([DifferentLabel(0, 1), DifferentLabel(4, 2)], lambda q, _: q[0] != q[1] and q[2] != q[4]),
    "candidates": ([Candidates(1, [-1]), Candidates(2, [1, -1]), Candidates(4, {1})], lambda q, _: q[4] > q[1]),
    "errors": ([MaxErrors(1)], lambda q, predicted: (q != predicted).sum() <= 1),
    "matrix": (
        [LinearKnowledge(sparse.csr_array([[1, 0, 0, 1, 1, 0] + [0] * 6]), [1])],
        lambda q, _: q[1] < q[0] + q[2],
    ),
    "cvxpy": (
        [lambda q: [cp.sum(q[:3, 1]) >= cp.sum(q[3:, 1]) + 2]],
        lambda q, _: q[:3].sum() >= q[3:].sum() + 2,
    ),
    "cvxpy, whole columns": (
        [lambda q: [q[:2, 0] == [1, 0], q[2:4] <= q[4:]]],
        lambda q, _: q[0] < q[1] and (q[2:4] == q[4:]).all(),
    ),
}


@pytest.mark.parametrize(
    ("kind", "loss"),
    [(kind, loss) for j, kind in enumerate(KINDS) for loss in (("quadratic", "logistic"), ("hinge", "huber"))[j % 2]],
)
def test_each_kind_works_with_every_question(kind, loss, tmp_path):
    (knowledge, admits), seed = KINDS[kind], list(KINDS).index(kind)
    case = generated(seed, n_unlabeled=6, loss=loss, spread=1.5, unlabeled_weight=np.linspace(0.5, 2, 6))
    problem, is_rational = case.problem(*knowledge), loss in ("quadratic", "hinge")
    solution, answer = problem.solve(exact=is_rational), problem.membership()
    predicted = solution.baseline.predict(case.unlabeled) == 1
    labelings = case.labelings(lambda q: admits(q, predicted))
    assert 0 < len(labelings) < 64
    assert_safe(case, solution, labelings)
    assert_tight(case, solution)
    assert solution.lower <= case.worst_case(solution.model, solution.baseline, labelings)
    assert solution.lower <= case.problem().solve().upper
    assert answer.is_member is (not solution.improved)
    assert problem.to_cvxpy().solve(solver="CLARABEL") == pytest.approx(solution.upper, abs=1e-5)
    if is_rational:
        assert case.worst_case(solution.exact, solution.exact.baseline, labelings) == solution.exact.value

    model = cvxssl.LinearModel(np.random.default_rng(seed).normal(size=2), 0.5)
    audit, worst = problem.audit(model), case.worst_case(model, solution.baseline, labelings)
    assert worst <= audit.worst_case <= worst + 1e-9 * (1 + abs(worst))
    assert audit.is_safe is (worst <= 0) and admits((audit.labels == 1) * 1, predicted)

    for result in (solution, answer, audit):
        assert "rests on the stated knowledge" in words(result)
    for result in (solution, answer):
        assert_verifies(problem, result, tmp_path)
        check = cvxssl.verify(tmp_path / "certificate.json")
        assert check.assumptions and "knowledge" in str(check)


def test_at_a_fractional_corner_the_audit_is_no_lower_than_brute_force():
    """At most one of each two of the first three rows is +1, which q = ½ meets too."""
    case = generated(0, n_unlabeled=3).but(unlabeled=np.ones((3, 2)))
    knowledge = [ClassCount(1, 0, 1, rows=rows) for rows in ([0, 1], [1, 2], [0, 2])]
    problem, model = case.problem(*knowledge), cvxssl.LinearModel([-1, -1])
    audit, baseline = problem.audit(model), problem.supervised()
    assert audit.is_safe is False and sorted(audit.labels) == [-1, -1, 1]
    assert audit.worst_case > case.worst_case(model, baseline, case.labelings(lambda q: q.sum() <= 1)) + 1
    assert audit.worst_case == pytest.approx(float(case.difference(model, baseline, [0.5] * 3)))


@pytest.mark.parametrize("loss", LOSSES)
def test_more_true_knowledge_never_raises_the_value(loss):
    case = generated(8, loss=loss, spread=1.5)
    truth, count = case.hidden, case.true_count.low
    pairs = [(SameLabel if truth[i] == truth[i + 1] else DifferentLabel)(i, i + 1) for i in range(11)]
    knowledge = [ClassCount(1, count - 2, count + 1), case.true_count, *pairs, Candidates(0, [truth[0]])]
    value = 0
    for n in (1, 2, 7, len(knowledge)):
        solution = case.problem(*knowledge[:n]).solve()
        assert_safe(case, solution, [truth > 0])
        assert_tight(case, solution)
        assert solution.lower <= value
        value = solution.upper
    everything = case.problem().minimizer(truth > 0)
    assert value == pytest.approx(float(case.difference(everything, solution.baseline, truth > 0)), rel=1e-7)


def wdbc(shared, seed, loss):
    return sample(shared, "wdbc", seed, n_labeled=20, n_unlabeled=549, loss=loss)


@pytest.mark.parametrize(("loss", "tolerance", "least_improved"), [("logistic", 1e-6, 18), ("exponential", 1e-4, 1)])
def test_on_wdbc_the_class_count_frees_a_smooth_loss(shared, loss, tolerance, least_improved):
    phi, n_improved = {"logistic": lambda a: np.logaddexp(0, -a), "exponential": lambda a: np.exp(-a)}[loss], 0
    for seed in range(20):
        case = wdbc(shared, seed, loss)
        solution = case.problem(case.true_count).solve()
        X, y = np.vstack([case.X, case.unlabeled]), np.append(case.y, case.hidden)
        before, after = (
            math.fsum(phi(y * (X @ model.coef + model.intercept))) + model.coef @ model.coef
            for model in (solution.baseline, solution.model)
        )
        assert after - before <= solution.upper
        assert solution.gap <= tolerance * (1 + abs(solution.upper))
        n_improved += solution.improved
    assert n_improved >= least_improved


def test_on_wdbc_the_hinge_loss_solves_exactly(shared, tmp_path):
    case = wdbc(shared, 0, "hinge")
    problem = case.problem(case.true_count)
    solution = problem.solve(exact=True)
    assert solution.exact.responsibilities[:, 1].sum() == case.true_count.low
    assert_safe(case, solution, [case.hidden > 0])
    assert assert_verifies(problem, solution, tmp_path)["claim"]["exact"]


@pytest.mark.parametrize(
    ("n", "low", "high", "counts"),
    [
        (10, 0.3, 0.3, "exactly 3"),
        (9, 1 / 3, 1 / 3, "exactly 3"),
        (100, 0.07, 0.57, "between 7 and 57"),
        (10, 0.25, 0.25, "between 2 and 3"),
        (10, 0.3 - 1e-9, 0.3 + 1e-9, "between 2 and 4"),
        (7, 0, 1, "between 0 and 7"),
        (9, Fraction(2, 3), 1, "between 6 and 9"),
    ],
)
def test_shares_round_outward_to_the_counts_that_are_reported(n, low, high, counts):
    solution = generated(0, n_unlabeled=n).problem(ClassShare(1, low, high)).solve()
    assert f"{counts} of the {n} unlabeled rows have the label 1" in words(solution)


@pytest.mark.parametrize(("p", "confidence"), [(0.3, 0.95), (0.02, 0.99), (0.5, 0.5), (0, 0.95), (1, 0.95)])
def test_a_prevalence_holds_with_its_confidence(p, confidence, tmp_path):
    problem = generated(0, n_unlabeled=60).problem(ClassShare.from_prevalence(1, p, confidence))
    solution = problem.solve()
    (record,) = assert_verifies(problem, solution, tmp_path)["problem"]["knowledge"]
    chances = [math.comb(60, k) * p**k * (1 - p) ** (60 - k) for k in range(61)]
    assert sum(chances[record["low"] + 1 : record["high"]]) < confidence
    assert sum(chances[record["low"] : record["high"] + 1]) >= confidence
    assert f"{confidence:.0%} confidence" in words(solution)


def test_max_errors_is_about_a_supplied_baseline_and_labels_may_be_words():
    case, baseline = generated(0), cvxssl.LinearModel([0, 1])
    names = np.where(case.y > 0, "ill", "healthy")
    problem = cvxssl.Problem(case.X, names, case.unlabeled, knowledge=MaxErrors(0), baseline=baseline)
    labels = problem.audit(cvxssl.LinearModel([1, 1])).labels
    assert list(labels) == list(np.where(case.unlabeled[:, 1] > 0, "ill", "healthy"))


@pytest.mark.parametrize(
    ("conflict", "blamed"),
    [
        ([ClassCount(1, 0, 2), ClassCount(1, 3, 4)], [1, 2]),
        ([ClassCount(1, 7, 8), ClassShare(-1, 0.5, 1)], [1, 2]),
        ([Candidates(0, [1]), Candidates(1, [-1]), SameLabel(0, 1)], [1, 2, 3]),
        ([SameLabel(0, 1), DifferentLabel(1, 0)], [1, 2]),
        ([SameLabel(0, 1), SameLabel(5, 6), SameLabel(1, 2), DifferentLabel(0, 2)], [1, 3, 4]),
        ([DifferentLabel(0, 1), DifferentLabel(1, 2), DifferentLabel(0, 2)], [1, 2, 3]),
        ([lambda q: [q[0, 1] >= 2]], [1]),
        ([lambda q: [q[0, 1] <= 0.5], lambda q: [q[0, 1] >= 0.5 + 1e-12]], [1, 2]),
        ([LinearKnowledge(np.zeros((1, 24)), [-1])], [1]),
    ],
)
def test_a_conflict_names_its_statements_and_no_others(conflict, blamed):
    with pytest.raises(cvxssl.InputError, match="conflict") as error:
        generated(0).problem(SameLabel(10, 11), *conflict)
    assert [j for j in range(6) if f"knowledge[{j}]" in str(error.value)] == blamed


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (lambda: ClassCount("ill", 1, 2), "'ill' is not among the classes"),
        (lambda: Candidates(0, [1, 7]), "7 is not among the classes"),
        (lambda: Candidates(0, []), "one or more labels"),
        (lambda: Candidates(12, [1]), "row 12 is out of range"),
        (lambda: SameLabel(0, -1), "row -1 is out of range"),
        (lambda: SameLabel(0, 1.5), "whole number"),
        (lambda: DifferentLabel(3, 3), "twice"),
        (lambda: ClassCount(1, 0, 1, rows=[0, 99]), "row 99 is out of range"),
        (lambda: ClassCount(1, 0, 1, rows=[1, 1]), "twice"),
        (lambda: ClassCount(1, 0, 1, rows=np.ones(5, dtype=bool)), "mask"),
        (lambda: ClassCount(1, 13, 13), "only 12"),
        (lambda: ClassCount(1, 3, 2), "low <= high"),
        (lambda: ClassCount(1, 0.2, 0.4), "whole number"),
        (lambda: ClassShare(1, 20, 40), "<= 1"),
        (lambda: ClassShare(1, np.nan, 1), "finite"),
        (lambda: ClassShare.from_prevalence(1, 30), "between 0 and 1"),
        (lambda: ClassShare.from_prevalence(1, 0.3, 95), "between 0 and 1"),
        (lambda: MaxErrors(-1), "negative"),
        (lambda: LinearKnowledge(np.ones((1, 12)), [1]), "12 columns"),
        (lambda: LinearKnowledge(np.ones((2, 24)), [1]), "2 rows"),
        (lambda: LinearKnowledge(np.ones((1, 24)), [np.inf]), "infinite"),
        (lambda: lambda q: [cp.sum_squares(q) <= 1], "not linear"),
        (lambda: lambda q: [cp.sum(q) <= cp.Variable()], "no other unknown"),
        (lambda: lambda q: [q[99, 0] <= 1], "shape"),
        (lambda: lambda q: None, "not linear"),
        (lambda: "mostly healthy", "not knowledge"),
    ],
)
def test_a_bad_statement_gets_an_error_that_names_the_cause(statement, cause):
    with pytest.raises(cvxssl.InputError, match=cause):
        generated(0).problem(statement())


def test_an_audited_q_must_meet_the_knowledge():
    problem = generated(0).problem(ClassCount(1, 0, 2))
    with pytest.raises(cvxssl.InputError, match="do not meet"):
        problem.audit(problem.supervised(), np.ones(12))


def test_a_parameter_is_fixed_with_a_warning_and_needs_a_value():
    case, least = generated(0), cp.Parameter(name="least")

    def knowledge(q):
        return [cp.sum(q[:, 1]) >= least, cp.sum(q[:, 1]) <= least + 1]

    with pytest.raises(cvxssl.InputError, match="parameter least has no value"):
        case.problem(knowledge)
    least.value = 9
    with pytest.warns(cvxssl.CvxsslWarning, match="present value of .* least") as caught:
        problem = case.problem(knowledge)
    least.value = 2
    assert len(caught) == 1 and caught[0].filename.endswith("support.py")
    assert problem.solve().upper == pytest.approx(case.problem(ClassCount(1, 9, 10)).solve().upper)
