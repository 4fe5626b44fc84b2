"""The problems that ship with the benchmark."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cvxssl.api.problem import Problem
from cvxssl.model.penalties import L1, L2
from cvxssl.referee.bench.instance import Instance

#: All rows and their labels ±1. RandomState is used because NumPy promises never to change its streams.
Rows = tuple[np.ndarray, np.ndarray]
Source = Callable[[np.random.RandomState, int], Rows]


def _gaussian(rng: np.random.RandomState, n: int, *, d: int = 10, shift: float = 3.0) -> Rows:
    y, X = np.resize([-1.0, 1.0], n), rng.standard_normal((n, d))
    X[:, 0] += shift * y
    return X, y


def _heavy_tails(rng: np.random.RandomState, n: int) -> Rows:
    """Student's t. The classes are even in the first 16 rows, and four to one after them."""
    y = np.append(np.resize([-1.0, 1.0], 16), np.resize([-1.0, 1.0, 1.0, 1.0, 1.0], n - 16))
    X = rng.standard_normal((n, 5)) / np.sqrt(rng.chisquare(3, (n, 1)) / 3)
    X[:, 0] += y
    return X, y


def _badly_scaled(rng: np.random.RandomState, n: int) -> Rows:
    """The column that separates the classes is the smallest, ten orders of magnitude below the largest."""
    X, y = _gaussian(rng, n, d=6)
    return X * [1e-7, 1e-5, 1e-3, 1e-1, 1e1, 1e3], y


def _collinear(rng: np.random.RandomState, n: int) -> Rows:
    X, y = _gaussian(rng, n, d=6)
    return X[:, 1:2] + np.array([1e-4, 0, 1e-4, 1e-4, 1e-4, 1e-4]) * X, y


def _off_centre(rng: np.random.RandomState, n: int) -> Rows:
    X, y = _gaussian(rng, n, d=5)
    return X + 1e4, y


def _grid(rng: np.random.RandomState, n: int) -> Rows:
    """Few distinct values, so that duplicate rows, ties and rows on a kink are the rule."""
    X, y = _gaussian(rng, n, d=3, shift=1.5)
    return np.round(X), y


def _rank_deficient(rng: np.random.RandomState, n: int) -> Rows:
    """A repeated column, one of zeros and one that repeats the intercept."""
    X, y = _gaussian(rng, n, d=4)
    return np.column_stack([X, X[:, 0], np.zeros(n), np.ones(n)]), y


def _bundled(name: str, positive: list[int], rng: np.random.RandomState, n: int, *, standardize: bool = True) -> Rows:
    from sklearn import datasets

    X, target = getattr(datasets, f"load_{name}")(return_X_y=True)
    if standardize:
        X = (X - X.mean(0)) / np.where(X.std(0) > 0, X.std(0), 1)
    chosen = rng.permutation(len(X))[:n]
    return X[chosen], np.where(np.isin(target, positive), 1.0, -1.0)[chosen]


@dataclass(frozen=True)
class Family:
    """Rows that several problems share. The first ``n_labeled`` keep their labels.

    Where the count of +1 among the others is known, it is known to within ``slack``.
    """

    name: str
    source: Source
    n_labeled: int
    n_unlabeled: int
    trait: str = "regular"
    l1: float = 0.0
    l2: float = 1.0
    slack: int = 0

    def rows(self) -> Rows:
        return self.source(np.random.RandomState(zlib.crc32(self.name.encode())), self.n_labeled + self.n_unlabeled)


@dataclass(frozen=True)
class Recipe:
    """``is_member`` says whether the true w_sup is in C."""

    family: Family
    loss: str
    is_member: bool
    has_count: bool

    @property
    def name(self) -> str:
        return f"{self.family.name}-{self.loss}{'-count' * self.has_count}"

    @property
    def kind(self) -> str:
        return "member" if self.is_member else "non-member"

    def describe(self) -> dict[str, Any]:
        family = self.family
        return {
            "problem": self.name,
            "loss": self.loss,
            "kind": self.kind,
            "trait": family.trait,
            "l1": family.l1,
            "l2": family.l2,
            "n_labeled": family.n_labeled,
            "n_unlabeled": family.n_unlabeled,
        }

    def instance(self) -> Instance:
        family, n = self.family, self.family.n_labeled
        X, y = family.rows()
        known = int((y[n:] > 0).sum())
        count = (known - family.slack, known + family.slack) if self.has_count else None
        fit = Problem(X[:n], y[:n], loss=self.loss, penalty=L1(family.l1) + L2(family.l2)).supervised()
        baseline = np.append(fit.coef, fit.intercept)
        return Instance(self.name, X[:n], y[:n], X[n:], self.loss, family.l1, family.l2, count, baseline)


def _recipes(family: Family, *, gain: str = "", members: str = "") -> list[Recipe]:
    """The losses under which a gain exists, and those under which none does. "-count" adds the class count."""
    return [
        Recipe(family, name.removesuffix("-count"), is_member, name.endswith("-count"))
        for names, is_member in ((gain, False), (members, True))
        for name in names.split()
    ]


_WDBC, _WINE = partial(_bundled, "breast_cancer", [1]), partial(_bundled, "wine", [1])
_IRIS, _DIGITS = partial(_bundled, "iris", [2]), partial(_bundled, "digits", [1, 3, 5, 7, 9])
_ILL, _DEGENERATE = "ill-conditioned", "degenerate"
_RISING, _DECREASING = "quadratic absolute huber", "hinge squared_hinge logistic exponential"
_COUNTED = "hinge-count squared_hinge-count logistic-count exponential-count"

RECIPES = {
    recipe.name: recipe
    for group in (
        _recipes(Family("apart", _gaussian, 20, 200), gain=_RISING, members=_DECREASING),
        _recipes(Family("overlap", partial(_gaussian, shift=0.5), 100, 400), members=_RISING),
        _recipes(Family("tails", _heavy_tails, 16, 150, slack=2), gain=f"quadratic {_COUNTED}"),
        _recipes(Family("lasso", partial(_gaussian, d=20), 30, 200, l1=1.0, l2=0.0), gain="quadratic absolute"),
        _recipes(Family("large", partial(_gaussian, d=20), 100, 5000), gain="quadratic huber"),
        _recipes(Family("crowd", partial(_gaussian, d=20, shift=0.5), 100, 3000), members="quadratic"),
        _recipes(Family("wdbc", _WDBC, 20, 549), gain="quadratic huber logistic-count hinge-count", members="logistic"),
        _recipes(Family("wine", _WINE, 12, 166, l1=0.5, l2=0.5), gain="quadratic", members="squared_hinge-count"),
        _recipes(Family("iris", _IRIS, 10, 140), gain="quadratic-count exponential-count", members="hinge"),
        _recipes(Family("digits", _DIGITS, 70, 500, _DEGENERATE), gain="quadratic", members="squared_hinge"),
        _recipes(Family("raw_wdbc", partial(_WDBC, standardize=False), 40, 300, _ILL), gain="quadratic absolute"),
        _recipes(Family("scaled", _badly_scaled, 12, 150, _ILL, l2=0.0), gain=_RISING),
        _recipes(Family("collinear", _collinear, 12, 150, _ILL, l2=2.0**-30), gain="quadratic", members="logistic"),
        _recipes(Family("off_centre", _off_centre, 12, 150, _ILL), gain="huber", members="exponential"),
        _recipes(Family("grid", _grid, 12, 120, _DEGENERATE), members="quadratic hinge absolute-count"),
        _recipes(Family("rank", _rank_deficient, 10, 100, _DEGENERATE, l2=0.0), gain="absolute", members="quadratic"),
        _recipes(Family("wide", partial(_gaussian, d=40), 10, 20, _DEGENERATE), gain="quadratic", members="hinge"),
    )
    for recipe in group
}
