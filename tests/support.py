"""The two-class game written out plainly, in Fractions and with no code of cvxssl's, and rows to play it on."""

import functools
import itertools
import json
from dataclasses import dataclass, field, replace
from decimal import Decimal, localcontext
from fractions import Fraction
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import cvxssl


def _to_60_digits(formula):
    def phi(a):
        with localcontext(prec=60):
            return Fraction(formula(Decimal(a.numerator) / a.denominator))

    return phi


PHI = {
    "quadratic": lambda a: (1 - a) ** 2,
    "absolute": lambda a: abs(1 - a),
    "huber": lambda a: (1 - a) ** 2 if abs(1 - a) <= 1 else 2 * abs(1 - a) - 1,
    "hinge": lambda a: max(1 - a, 0),
    "squared_hinge": lambda a: max(1 - a, 0) ** 2,
    "logistic": _to_60_digits(lambda a: (1 + (-a).exp()).ln()),
    "exponential": _to_60_digits(lambda a: (-a).exp()),
}
LOSSES = list(PHI)
PLQ = ["quadratic", "absolute", "huber", "hinge", "squared_hinge"]
RISING = ["quadratic", "absolute", "huber"]
DECREASING = ["hinge", "squared_hinge", "logistic", "exponential"]
SOLVERS = [name for name in ("CLARABEL", "ECOS", "SCS", "HIGHS") if name != "ECOS" or find_spec("ecos")]
TWO_CLASS_SETS = [
    *("banknote", "haberman", "ionosphere", "mammography", "parkinsons"),
    *("sonar", "spambase", "transfusion", "wdbc"),
]


def solvers_for(loss):
    """The worst case of these two is no QP as it is written, and HiGHS has no cones."""
    return [name for name in SOLVERS if name != "HIGHS" or loss not in ("huber", "squared_hinge")]


def fractions(values):
    """The very floats, or Fractions, as an array of Fractions."""
    return np.vectorize(Fraction, otypes=[object])(np.asarray(values, dtype=object))


@dataclass(frozen=True)
class Case:
    """Rows with the labels ±1. A model is anything with ``coef`` and ``intercept``; a q is the share of +1."""

    X: np.ndarray
    y: np.ndarray
    unlabeled: np.ndarray
    hidden: np.ndarray = None
    loss: object = "quadratic"
    l2: float = 1.0
    l1: float = 0.0
    fit_intercept: bool = True
    sample_weight: object = 1.0
    unlabeled_weight: object = 1.0
    phi: object = field(default=None, repr=False)

    def but(self, **changes):
        return replace(self, **changes)

    def columns(self, change):
        return self.but(X=change(self.X), unlabeled=change(self.unlabeled))

    def problem(self, *knowledge, **options):
        settings = {
            name: getattr(self, name) for name in ("loss", "fit_intercept", "sample_weight", "unlabeled_weight")
        }
        settings |= {"penalty": cvxssl.L1(self.l1) + cvxssl.L2(self.l2), "classes": [-1, 1], "knowledge": knowledge}
        return cvxssl.Problem(self.X, self.y, self.unlabeled, **settings | options)

    @property
    def true_count(self):
        count = int((self.hidden > 0).sum())
        return cvxssl.ClassCount(1, count, count)

    @functools.cached_property
    def _exact(self):
        return [fractions(part) for part in (self.X, self.unlabeled, self.sample_weight, self.unlabeled_weight)]

    def _costs(self, margins):
        return np.array([(self.phi or PHI[self.loss])(a) for a in margins], dtype=object)

    def risk(self, model, q=None):
        """R, and with q the unlabeled rows' expected cost too."""
        coef, (X, _, weight, _) = fractions(model.coef), self._exact
        costs = self._costs(self.y.astype(int).astype(object) * (X @ coef + Fraction(model.intercept)))
        risk = sum(weight * costs) + Fraction(self.l2) * sum(coef**2) + Fraction(self.l1) * sum(abs(coef))
        return risk if q is None else risk + _expected(self.costs(model), q)

    def costs(self, model):
        """Each unlabeled row's cost as −1 and as +1, of the shape (2, U)."""
        _, unlabeled, _, weight = self._exact
        scores = unlabeled @ fractions(model.coef) + Fraction(model.intercept)
        return weight * np.array([self._costs(-scores), self._costs(scores)])

    def difference(self, model, baseline, q):
        return self.risk(model, q) - self.risk(baseline, q)

    def worst_case(self, model, baseline, labelings=None):
        """max D over these q, or with each row free to take its worse label."""
        deltas = self.costs(model) - self.costs(baseline)
        worst = sum(deltas.max(0)) if labelings is None else max(_expected(deltas, q) for q in labelings)
        return self.risk(model) - self.risk(baseline) + worst

    def labelings(self, admits=lambda q: True):
        """Every hard q that passes the test."""
        return [q for q in map(np.array, itertools.product((0, 1), repeat=len(self.unlabeled))) if admits(q)]


def _expected(costs, q):
    q = fractions(q)
    q = q[:, 1] if q.ndim == 2 else q
    return sum((1 - q) * costs[0] + q * costs[1])


@dataclass(frozen=True)
class Weights:
    coef: object
    intercept: object = 0


def generated(seed, n_labeled=8, n_unlabeled=12, n_features=2, spread=3.0, **settings):
    """Two Gaussian classes. Spreading the unlabeled rows puts them outside the margin, where gains come from."""
    rng, n = np.random.default_rng(seed), n_labeled + n_unlabeled
    y = np.append([-1, 1], rng.choice([-1, 1], n - 2))
    X = rng.standard_normal((n, n_features))
    X[:, 0] += y
    return Case(X[:n_labeled], y[:n_labeled], spread * X[n_labeled:], y[n_labeled:], **settings)


def on_a_grid(seed, n_labeled=5, n_unlabeled=6, n_features=2, **settings):
    """Few distinct values, so that duplicate rows, ties and rows on a kink are the rule."""
    rng = np.random.default_rng(seed)
    X, unlabeled = rng.integers(-2, 3, (n_labeled, n_features)), rng.integers(-4, 5, (n_unlabeled, n_features))
    y = np.append([-1, 1], rng.choice([-1, 1], n_labeled - 2))
    return Case(X / 2, y, unlabeled / 1, rng.choice([-1, 1], n_unlabeled), **settings)


@functools.cache
def table(path):
    return pd.read_csv(path)


def sample(shared, name, seed=0, n_labeled=20, n_unlabeled=60, standardise=True, **settings):
    """Seeded rows of a real data set, with both classes among the labeled ones."""
    frame, rng = table(shared / "data" / f"{name}.csv"), np.random.default_rng(seed)
    X, y = frame.drop(columns="label").to_numpy(float), np.where(frame["label"] == frame["label"].max(), 1, -1)
    if standardise:
        X = (X - X.mean(0)) / np.where(X.std(0) > 0, X.std(0), 1)
    order = rng.permutation(len(y))
    while len(set(y[order[:n_labeled]])) < 2:
        order = rng.permutation(len(y))
    labeled, rest = order[:n_labeled], order[n_labeled : n_labeled + n_unlabeled]
    return Case(X[labeled], y[labeled], X[rest], y[rest], **settings)


def same_weights(a, b):
    """Bit for bit."""
    return np.append(a.coef, a.intercept).tobytes() == np.append(b.coef, b.intercept).tobytes()


def near(model, other, tolerance=1e-7):
    ours, theirs = (np.append(m.coef, m.intercept).astype(float) for m in (model, other))
    return ours == pytest.approx(theirs, abs=tolerance * (1 + abs(theirs).max()))


def assert_safe(case, solution, labelings=None):
    """The solution's promises, rechecked for its very floats."""
    assert solution.lower <= solution.upper <= 0
    assert solution.improved == (solution.upper < 0) != same_weights(solution.model, solution.baseline)
    if solution.improved:
        worst = case.worst_case(solution.model, solution.baseline, labelings)
        assert worst <= solution.upper
        assert labelings is not None or solution.lower <= worst


def assert_tight(case, solution, tolerance=1e-8):
    assert solution.gap <= tolerance * (1 + abs(solution.upper) + float(case.risk(solution.baseline)))


def assert_verifies(problem, answer, folder):
    """The answer's certificate, as a document, once the checker has accepted it for this problem."""
    answer.certificate.save(folder / "certificate.json")
    check = cvxssl.verify(folder / "certificate.json")
    assert check.valid, check.reason
    assert check.fingerprint == problem.fingerprint
    return json.loads((folder / "certificate.json").read_text())


def words(answer):
    """A report without its line breaks."""
    return " ".join(str(answer).split())
