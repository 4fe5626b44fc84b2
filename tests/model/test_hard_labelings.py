"""Knowledge is about real labelings, in which each row has one label."""

import itertools
import json
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import scipy
from sample_problems import both_positive
from support import fractions, generated, words

import cvxssl
from cvxssl import ClassCount, DifferentLabel, LinearKnowledge, SameLabel
from cvxssl.api.base import formulation_of
from cvxssl.model.inequalities import as_meant, has_hard_corners, rounded_inward
from cvxssl.model.labelings import Polytope

pytestmark = pytest.mark.filterwarnings("ignore:The labeled rows contradict")
ODD_CYCLE = [ClassCount(1, 0, 1, rows=rows) for rows in ([0, 1], [1, 2], [0, 2])]


def hard_labelings(n_rows, n_classes):
    return np.eye(n_classes, dtype=int)[list(itertools.product(range(n_classes), repeat=n_rows))].reshape(
        -1, n_rows * n_classes
    )


@pytest.mark.parametrize(
    "knowledge",
    [
        lambda q: [cp.mean(q[:, 1]) >= 0.75],
        lambda q: [cp.sum(q[:, 1]) / 3 >= 0.37],
        lambda q: [cp.sum(q[:, 1] - q[:, 0]) >= 0.5],
        LinearKnowledge([[6, 0, 6, 0]], [5]),
    ],
)
def test_rounding_inward_leaves_the_only_real_labeling(knowledge):
    problem = both_positive(knowledge)
    solution, counted = problem.solve(), both_positive(ClassCount(1, 2, 2)).solve()
    assert solution.improved and solution.upper == pytest.approx(counted.upper, rel=1e-9)
    assert problem.difference(solution.model, [1, 1]) == pytest.approx(solution.upper)
    assert problem.audit(solution.model).is_safe and problem.membership().is_member is False


@pytest.mark.parametrize("seed", range(40))
def test_rounding_inward_admits_the_same_hard_labelings(seed):
    rng = np.random.default_rng(seed)
    n_classes = 2 + seed % 2
    values = rng.integers(-3, 4, 3 * n_classes) * rng.choice([1, 6, 0.125, 2.0**-40, 0.1])
    bound = float(rng.uniform(-3, 3) * np.abs(values).max())
    cells = np.flatnonzero(values)
    rounded = rounded_inward(cells, values[cells], bound, n_classes)
    sums = hard_labelings(3, n_classes) @ fractions(values)
    assert rounded <= bound and list(sums <= Fraction(rounded)) == list(sums <= Fraction(bound))


def test_a_bound_that_rounding_put_just_below_a_count_loses_no_count():
    cells = 2 * np.arange(100)
    assert 0.29 * 100 < 29 and rounded_inward(cells, np.ones(100), 0.29 * 100, 2) == 0.29 * 100
    assert as_meant(np.full(100, 0.01), 0.29, 1.29)[1] == 29


def offset_counts(total, k, offset):
    """Ways to say that the total is k. In fractions each holds as written, or would if Python had not rounded."""
    return [
        0.1 * (total + offset) == 0.1 * cp.Constant(offset + k),
        (total + offset) / 2010 == (offset + k) / 2010,
        total + 0.1 * cp.Constant(10 * offset) == 0.1 * cp.Constant(10 * offset) + k,
        total + 0.3 * cp.Constant(offset + 1) == 0.3 * cp.Constant(offset) + 0.3 + k,
        (offset + 0.1) * total - offset * total == (cp.Constant(offset + 0.1) - offset) * k,
        sum([cp.Constant(0.1)] * 300, total) == 0.1 * cp.Constant(300) + k,
        total + np.full(2000, 0.7) @ cp.Constant(np.ones(2000)) == 0.7 * cp.Constant(2000) + k,
    ]


@pytest.mark.filterwarnings("ignore:.*subexpressions")
@pytest.mark.parametrize("offset", [1000, 3e5, 1e7, 1e8])
@pytest.mark.parametrize("k", [1, 2, 4])
def test_constants_that_cancel_lose_no_labeling_and_gain_none(offset, k):
    labelings = hard_labelings(5, 2)
    for way in range(7):

        def knowledge(q, way=way):
            return offset_counts(cp.sum(q[:, 1]), k, offset)[way]

        try:
            problem = cvxssl.Problem([[1], [-1]], [1, 0], np.ones((5, 1)), knowledge=knowledge)
        except cvxssl.InputError as error:
            assert way == 4 and offset == 1e8 and "Subtract them from both sides" in str(error)
            continue
        polytope = formulation_of(problem).engine.labelings.knowledge
        is_admitted = (labelings @ fractions(polytope.G.toarray().T) <= fractions(polytope.h)).all(1)
        assert list(is_admitted) == list(labelings[:, 1::2].sum(1) == k), way


def test_constants_that_cancel_are_refused():
    with pytest.raises(cvxssl.InputError, match="cancel"):
        both_positive(lambda q: [cp.sum(q[:, 1]) + 1e17 - 2 - 1e17 <= -1])


@pytest.mark.parametrize(
    "conflict",
    [
        [SameLabel(0, 1), ClassCount(1, 1, 1, rows=[0, 1])],
        [DifferentLabel(0, 1), DifferentLabel(1, 2), DifferentLabel(0, 2)],
        [ClassCount(1, 1, 1, rows=rows) for rows in ([0, 1], [1, 2], [0, 2])],
        [lambda q: [0.3 * q[0, 1] + 0.5 * q[1, 1] == 0.4]],
    ],
)
def test_knowledge_that_only_soft_labelings_meet_is_an_error(conflict):
    w = cp.Variable(12, name="w")
    statements = [ClassCount(1, 0, 1, rows=[10, 11]), *conflict]
    for state in (generated(0).problem, lambda *each: cvxssl.Game(cp.sum_squares(w), [w, -w], knowledge=each)):
        with pytest.raises(cvxssl.InputError, match="No labeling meets") as error:
            state(*statements)
        assert [f"knowledge[{j}]" in str(error.value) for j in range(len(statements))] == [False] + [True] * len(
            conflict
        )


@pytest.mark.parametrize("own", [{}, {"constraints": lambda coef, intercept: [coef <= 100]}], ids=["built in", "own"])
def test_not_safe_means_that_a_hard_labeling_loses(own):
    case = generated(0, n_unlabeled=3).but(unlabeled=np.full((3, 2), 2.0))
    problem, labelings = case.problem(*ODD_CYCLE, **own), case.labelings(lambda q: q.sum() <= 1)
    baseline, best = problem.supervised(), case.problem(ClassCount(1, 1, 1)).solve().model
    verdicts = []
    for step in np.linspace(0, 3, 13)[1:]:
        parts = (
            getattr(baseline, part) + step * (getattr(best, part) - getattr(baseline, part))
            for part in ("coef", "intercept")
        )
        model = cvxssl.LinearModel(*parts)
        audit = problem.audit(model)
        verdicts.append(audit.is_safe)
        loses = case.worst_case(model, baseline, labelings) > 0
        if own and step == 2:  # The parabola is back at 0 but for rounding, and intervals cannot tell the sign.
            assert audit.is_safe is None
        else:
            assert (audit.is_safe is False) == loses
        assert cvxssl.verify(audit.certificate, problem).is_safe is audit.is_safe
        if audit.is_safe is False:
            assert case.difference(model, baseline, audit.labels == 1) > 0
        if audit.is_safe is None:
            assert "under no hard one" in words(audit)
    assert {None, False} <= set(verdicts)


def test_the_checker_takes_no_soft_labeling_for_a_verdict(tmp_path):
    case = generated(0, n_unlabeled=3).but(unlabeled=np.ones((3, 2)))
    document = json.loads(case.problem(*ODD_CYCLE).audit(cvxssl.LinearModel([-1, -1])).certificate.text())
    document["proof"]["labeling"] = document["proof"]["feasible"] = [[0.5, 0.5]] * 3
    (tmp_path / "soft.json").write_text(json.dumps(document))
    check = cvxssl.verify(tmp_path / "soft.json")
    assert check.valid and check.is_safe is None and "No hard labeling is shown" in check.claim


def test_where_a_soft_labeling_may_bar_the_gain_the_sentence_says_so():
    problem = cvxssl.Problem(
        [[1], [-1]], [1, -1], [[-0.3]] * 3, loss="logistic", penalty=cvxssl.L2(1), knowledge=ODD_CYCLE
    )
    assert problem.replace(knowledge=ClassCount(1, 0, 1)).solve().improved  # the same hard labelings
    for answer in (problem.solve(), problem.membership()):
        assert "soft ones included" in words(answer) and "may still gain under every real labeling" in words(answer)
    assert "may still gain" not in words(problem.replace(knowledge=ClassCount(1, 1, 2)).solve())


@pytest.mark.parametrize("seed", range(30))
def test_corners_that_are_called_hard_are(seed):
    rng = np.random.default_rng(seed)
    G = (rng.random((3, 8)) < 0.3) * rng.choice([-2.0, 1.0], (3, 1))
    h = G @ hard_labelings(4, 2)[rng.integers(16)] + rng.choice([0, 0, 0, 0.5], 3)
    knowledge = Polytope(scipy.sparse.csr_array(G), h)
    for _ in range(10 if has_hard_corners(knowledge) else 0):
        corner = scipy.optimize.linprog(rng.standard_normal(8), G, h, np.kron(np.eye(4), [1, 1]), np.ones(4)).x
        assert corner == pytest.approx(np.rint(corner))
    assert has_hard_corners(Polytope(scipy.sparse.csr_array(G[:1]), np.zeros(1)))
