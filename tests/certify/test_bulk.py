"""Sums in bulk hold what fractions say, and so do the bounds that rest on them."""

from fractions import Fraction

import numpy as np
import pytest
from support import PHI, PLQ, fractions

import cvxssl
from cvxssl.arithmetic.interval import Interval
from cvxssl.arithmetic.rational import exact_sums, fraction
from cvxssl.certify import bounds, dual
from cvxssl.certify.bulk import Bulk, BulkMatrix

THIRD = Fraction(1, 3)


def holds(bulk, truth):
    total = bulk.sum()
    distance = np.abs(fractions(bulk.centre) - truth).sum()
    return (
        distance <= bulk.error and np.abs(bulk.centre).max() <= bulk.size and total.lower <= truth.sum() <= total.upper
    )


FORMULAS = {
    "sum": (lambda a, b: a + b + THIRD, None),
    "difference": (lambda a, b: -a - b - THIRD, None),
    "product": (lambda a, b: a * b * THIRD, None),
    "square": (lambda a, b: (a - b).square(), lambda a, b: (a - b) ** 2),
    "maximum": (lambda a, b: a.maximum(b), np.maximum),
    "clip": (lambda a, _: a.clip(-THIRD, THIRD), None),
    "where": (lambda a, b: a.where(np.arange(50) % 3 == 0, b), lambda a, b: np.where(np.arange(50) % 3 == 0, a, b)),
}


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("scale", [1e-170, 1e-3, 1.0, 1e40])
@pytest.mark.parametrize("error", [0, 1e-3])
def test_each_operation_holds_the_fractions(name, scale, error):
    rng = np.random.default_rng(0)
    centres, (formula, in_fractions) = rng.standard_normal((2, 50)) * scale, FORMULAS[name]
    truths = fractions(centres)
    for truth in truths:  # All of the error sits where both entries are large.
        truth[np.abs(centres).min(0).argmax()] += Fraction(error * scale)
    assert holds(formula(*(Bulk(centre, error * scale) for centre in centres)), (in_fractions or formula)(*truths))


@pytest.mark.parametrize("scale", [1e-200, 1.0, 1e100])
@pytest.mark.parametrize("radius", [0, 1e-6])
def test_a_product_with_a_matrix_holds_throughout_a_box(scale, radius):
    rng = np.random.default_rng(1)
    units = 10.0 ** rng.uniform(-8, 8, 30)
    A, v = rng.standard_normal((200, 30)) * units * scale, rng.standard_normal(30) / units / scale
    box = Interval(v - radius * np.abs(v), v + radius * np.abs(v))
    for corner in (box.low, box.high):
        scores = BulkMatrix(A) @ box + box[:1]
        assert holds(scores, fractions(A) @ fractions(corner) + Fraction(corner[0]))


@pytest.mark.parametrize("spoiled", [np.nan, np.inf, 1e200])
def test_what_overflowed_bounds_nothing(spoiled):
    with np.errstate(all="ignore"):
        total = Bulk(np.array([1.0, spoiled]), 0.0).square().clip(0, 1).sum()
    assert (total.lower, total.upper) == (-np.inf, np.inf)


def test_sums_without_rounding():
    rng = np.random.default_rng(2)
    A = rng.standard_normal((3, 1024)) * 10.0 ** rng.uniform(-320, 300, (3, 1024))
    A[0], A[1, :4] = np.nextafter(1, 0), [5e-324, 0, -0.0, 1e300]
    assert [fraction(x) for x in exact_sums(A).rationals().ravel()] == fractions(A).sum(1).tolist()


@pytest.fixture
def in_bulk(monkeypatch):
    """Small games go the way of large ones. The list gets each sum that is taken in bulk."""
    sums, total = [], Bulk.sum
    monkeypatch.setattr(bounds, "_BULK_ROWS", 100)
    monkeypatch.setattr(Bulk, "sum", lambda self: sums.append(self) or total(self))
    return sums


def two_classes(n_rows=150):
    rng = np.random.default_rng(3)
    y = np.tile([-1, 1], n_rows // 2)
    X = rng.standard_normal((n_rows, 2)) + np.outer(y, [1.5, 0])
    return X[:20], y[:20], 2 * X[20:]


@pytest.mark.parametrize("loss", PLQ)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_checker_accepts_bounds_in_bulk_however_wide(in_bulk, monkeypatch, tmp_path, loss, weighted):
    monkeypatch.setattr(dual, "_BULK_WIDTH", np.inf)
    solution = cvxssl.Problem(
        *two_classes(),
        loss=loss,
        penalty=cvxssl.L2(3),
        unlabeled_weight=np.arange(130) % 3 if weighted else None,
        knowledge=[cvxssl.ClassCount(1, 30, 30)] * cvxssl.get_loss(loss).is_decreasing,
    ).solve()
    solution.certificate.save(tmp_path / "proof.json")
    assert in_bulk and solution.improved and 0 <= solution.gap < 1e-8
    assert cvxssl.verify(tmp_path / "proof.json").valid


@pytest.mark.parametrize("surrogate", ["one_vs_rest", "weston_watkins", "crammer_singer", "all_threshold"])
def test_the_checker_accepts_other_surrogates_in_bulk(in_bulk, tmp_path, surrogate):
    y = np.arange(150) % 3
    X = np.random.default_rng(0).standard_normal((150, 2)) + np.outer(y, [2, 0.5])
    problem = cvxssl.Problem(X[:30], y[:30], 3 * X[30:], loss="quadratic", surrogate=surrogate, penalty=cvxssl.L2(1))
    solution = problem.solve()
    solution.certificate.save(tmp_path / "proof.json")
    assert in_bulk and solution.improved and cvxssl.verify(tmp_path / "proof.json").valid


def test_an_outlier_does_not_widen_the_bound(in_bulk):
    X, y, X_unlabeled = two_classes()
    X_unlabeled[0] *= 1e9
    solution = cvxssl.Problem(
        X, y, X_unlabeled, unlabeled_weight=np.arange(130) > 0, loss="absolute", penalty=cvxssl.L2(1)
    ).solve()

    def costs(model, rows, labels):
        scores = fractions(rows) @ fractions(model.coef) + Fraction(model.intercept)
        return PHI["absolute"](scores * labels)

    new, old = solution.model, solution.baseline
    gains = [costs(new, X_unlabeled[1:], sign) - costs(old, X_unlabeled[1:], sign) for sign in (-1, 1)]
    penalty = (fractions(new.coef) ** 2 - fractions(old.coef) ** 2).sum()
    worst = np.maximum(*gains).sum() + (costs(new, X, y) - costs(old, X, y)).sum() + penalty
    assert in_bulk and solution.improved and worst <= solution.upper < worst + Fraction(1, 10**10)


def test_a_few_heavy_rows_leave_the_gap_as_narrow_as_intervals_do(monkeypatch):
    weight = np.where(np.arange(3980) < 5, 1e7, 1)
    problem = cvxssl.Problem(*two_classes(4000), unlabeled_weight=weight, penalty=cvxssl.L2(1))
    expected = problem.solve()
    monkeypatch.setattr(bounds, "_BULK_ROWS", 100)
    assert expected.improved and problem.solve().gap < 2 * expected.gap
