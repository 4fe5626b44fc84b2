"""The problems that ship with the benchmark."""

import zlib
from dataclasses import dataclass
from functools import partial

import numpy as np

from cvxssl.api.problem import Problem
from cvxssl.model.penalties import L1, L2
from cvxssl.referee.bench import sources
from cvxssl.referee.bench.cases import ProblemListing
from cvxssl.referee.bench.instance import Instance, as_vector

_WITH_COUNT = "-count"


@dataclass(frozen=True)
class Family:
    """Rows that several problems share. The first ``n_labeled`` keep their labels.

    Attributes
    ----------
    gains, members : the losses under which a gain exists, and those under which none does. The ending "-count" adds
        the knowledge of the number of +1 among the unlabeled rows.
    slack : how nearly that number is known
    """

    name: str
    source: sources.Source
    n_labeled: int
    n_unlabeled: int
    gains: str = ""
    members: str = ""
    trait: str = "regular"
    l1: float = 0.0
    l2: float = 1.0
    slack: int = 0

    def rows(self) -> sources.LabeledRows:
        rng = np.random.RandomState(zlib.crc32(self.name.encode()))
        return self.source(rng, self.n_labeled + self.n_unlabeled)


@dataclass(frozen=True)
class Recipe:
    """``variant`` is one of the family's ``gains`` or ``members``. ``is_member`` is about the true w_sup."""

    family: Family
    variant: str
    is_member: bool

    @property
    def name(self) -> str:
        return f"{self.family.name}-{self.variant}"

    @property
    def loss(self) -> str:
        return self.variant.removesuffix(_WITH_COUNT)

    @property
    def kind(self) -> str:
        return "member" if self.is_member else "non-member"

    def describe(self) -> ProblemListing:
        family = self.family
        return ProblemListing(
            problem=self.name,
            loss=self.loss,
            kind=self.kind,
            trait=family.trait,
            l1=family.l1,
            l2=family.l2,
            n_labeled=family.n_labeled,
            n_unlabeled=family.n_unlabeled,
        )

    def instance(self) -> Instance:
        family = self.family
        rows, labels = family.rows()
        X, X_unlabeled = np.split(rows, [family.n_labeled])
        y, hidden = np.split(labels, [family.n_labeled])
        count = None
        if self.variant.endswith(_WITH_COUNT):
            n_positive = int((hidden > 0).sum())
            count = (n_positive - family.slack, n_positive + family.slack)
        fit = Problem(X, y, loss=self.loss, penalty=L1(family.l1) + L2(family.l2)).supervised()
        return Instance(
            name=self.name,
            X=X,
            y=y,
            X_unlabeled=X_unlabeled,
            loss=self.loss,
            l1=family.l1,
            l2=family.l2,
            count=count,
            baseline=as_vector(fit),
            sample_weight=np.ones(len(X)),
            unlabeled_weight=np.ones(len(X_unlabeled)),
        )


_RISING = "quadratic absolute huber"
_DECREASING = "hinge squared_hinge logistic exponential"
_ILL = "ill-conditioned"
_DEGENERATE = "degenerate"
_WDBC = partial(sources.bundled, name="breast_cancer", positive=[1])

_FAMILIES = [
    Family("apart", sources.gaussian, n_labeled=20, n_unlabeled=200, gains=_RISING, members=_DECREASING),
    Family("overlap", partial(sources.gaussian, shift=0.5), n_labeled=100, n_unlabeled=400, members=_RISING),
    Family(
        "tails",
        sources.heavy_tails,
        n_labeled=16,
        n_unlabeled=150,
        gains="quadratic hinge-count squared_hinge-count logistic-count exponential-count",
        slack=2,
    ),
    Family(
        "lasso",
        partial(sources.gaussian, d=20),
        n_labeled=30,
        n_unlabeled=200,
        gains="quadratic absolute",
        l1=1.0,
        l2=0.0,
    ),
    Family("large", partial(sources.gaussian, d=20), n_labeled=100, n_unlabeled=5000, gains="quadratic huber"),
    Family("crowd", partial(sources.gaussian, d=20, shift=0.5), n_labeled=100, n_unlabeled=3000, members="quadratic"),
    Family(
        "wdbc",
        _WDBC,
        n_labeled=20,
        n_unlabeled=549,
        gains="quadratic huber logistic-count hinge-count",
        members="logistic",
    ),
    Family(
        "wine",
        partial(sources.bundled, name="wine", positive=[1]),
        n_labeled=12,
        n_unlabeled=166,
        gains="quadratic",
        members="squared_hinge-count",
        l1=0.5,
        l2=0.5,
    ),
    Family(
        "iris",
        partial(sources.bundled, name="iris", positive=[2]),
        n_labeled=10,
        n_unlabeled=140,
        gains="quadratic-count exponential-count",
        members="hinge",
    ),
    Family(
        "digits",
        partial(sources.bundled, name="digits", positive=[1, 3, 5, 7, 9]),
        n_labeled=70,
        n_unlabeled=500,
        gains="quadratic",
        members="squared_hinge",
        trait=_DEGENERATE,
    ),
    Family(
        "raw_wdbc",
        partial(_WDBC, standardize=False),
        n_labeled=40,
        n_unlabeled=300,
        gains="quadratic absolute",
        trait=_ILL,
    ),
    Family("scaled", sources.badly_scaled, n_labeled=12, n_unlabeled=150, gains=_RISING, trait=_ILL, l2=0.0),
    Family(
        "collinear",
        sources.collinear,
        n_labeled=12,
        n_unlabeled=150,
        gains="quadratic",
        members="logistic",
        trait=_ILL,
        l2=2.0**-30,
    ),
    Family(
        "off_centre",
        sources.off_centre,
        n_labeled=12,
        n_unlabeled=150,
        gains="huber",
        members="exponential",
        trait=_ILL,
    ),
    Family(
        "grid",
        sources.grid,
        n_labeled=12,
        n_unlabeled=120,
        members="quadratic hinge absolute-count",
        trait=_DEGENERATE,
    ),
    Family(
        "rank",
        sources.rank_deficient,
        n_labeled=10,
        n_unlabeled=100,
        gains="absolute",
        members="quadratic",
        trait=_DEGENERATE,
        l2=0.0,
    ),
    Family(
        "wide",
        partial(sources.gaussian, d=40),
        n_labeled=10,
        n_unlabeled=20,
        gains="quadratic",
        members="hinge",
        trait=_DEGENERATE,
    ),
]


def _all_recipes() -> dict[str, Recipe]:
    recipes = []
    for family in _FAMILIES:
        recipes += [Recipe(family, variant, is_member=False) for variant in family.gains.split()]
        recipes += [Recipe(family, variant, is_member=True) for variant in family.members.split()]
    return {recipe.name: recipe for recipe in recipes}


RECIPES = _all_recipes()
