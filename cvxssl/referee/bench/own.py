"""A user's two-class problem as an instance that states exactly the same game."""

import numpy as np

from cvxssl import checker
from cvxssl.api.base import formulation_of
from cvxssl.api.problem import Problem, data_of
from cvxssl.errors import InputError, collected_warnings
from cvxssl.model.knowledge import LinearKnowledge
from cvxssl.model.losses import LOSSES, Loss
from cvxssl.model.surrogates import CostSensitive, Surrogate
from cvxssl.referee.bench.cases import ProblemListing, naming
from cvxssl.referee.bench.counts import as_one_count
from cvxssl.referee.bench.instance import Instance, as_vector
from cvxssl.referee.text import is_name
from cvxssl.utils.matrices import dense


class OwnProblem:
    """What the benchmark cannot take is refused here, before any bound is proved."""

    def __init__(self, name: str, problem: object) -> None:
        if not is_name(name):
            raise InputError(f"Each problem needs a name of printable text, and {name!r} is none.")
        with naming(name):
            if not isinstance(problem, Problem):
                raise InputError(f"it is a {type(problem).__name__}, and the benchmark takes a cvxssl.Problem.")
            if len(problem.classes) != 2:
                raise InputError(f"it has {len(problem.classes)} classes, and the benchmark takes two.")
            _require_small(problem)
            _require_unchanged_functions(problem)
        self.name = name
        self._problem = problem

    def describe(self) -> ProblemListing:
        data = data_of(self._problem)
        game = data.game
        return ProblemListing(
            problem=self.name,
            loss=(data.loss or data.surrogate).name,
            kind=None,
            trait="own",
            l1=game.penalty.l1,
            l2=game.penalty.l2,
            n_labeled=game.n_labeled,
            n_unlabeled=game.n_unlabeled,
        )

    @np.errstate(all="ignore")
    def instance(self) -> Instance:
        data = data_of(self._problem)
        game = data.game
        formulation = formulation_of(self._problem)
        baseline = formulation.names.model(formulation.engine.baseline())

        count = as_one_count(formulation.facts, game.n_unlabeled)
        knowledge = None
        if count is None:
            polytope = formulation.engine.labelings.knowledge
            knowledge = LinearKnowledge(polytope.G, polytope.h)
        elif count == (0, game.n_unlabeled):
            count = None

        return Instance(
            name=self.name,
            X=np.array(dense(game.supervised.X)),
            y=2.0 * game.supervised.labels - 1,
            X_unlabeled=np.array(dense(game.unlabeled.X)),
            loss=_loss_argument(data.loss),
            l1=game.penalty.l1,
            l2=game.penalty.l2,
            count=count,
            baseline=as_vector(baseline),
            sample_weight=np.array(game.supervised.weight),
            unlabeled_weight=np.array(game.unlabeled.weight),
            fit_intercept=game.layout.fit_intercept,
            penalties=game.penalty.functions,
            constraints=data.constraints,
            knowledge=knowledge,
            surrogate=_surrogate_argument(data.surrogate),
        )


def _require_small(problem: Problem) -> None:
    """Solvers get dense rows, and the bounds go through the checker."""
    game = data_of(problem).game
    n_features = game.layout.n_features
    if game.n_rows > checker.MAX_ROWS or game.n_rows * n_features > checker.MAX_CELLS:
        raise InputError(
            f"{game.n_rows:,} rows of {n_features:,} features are too large for a certificate of its "
            f"bounds, which holds {checker.MAX_ROWS:,} rows and {checker.MAX_CELLS:,} cells."
        )
    formulation_of(problem).certificate_problem.require_small()


def _require_unchanged_functions(problem: Problem) -> None:
    """An instance calls them anew. A lambda that was made in a loop then sees the loop's last value."""
    data = data_of(problem)
    if data.is_built_in:
        return
    with collected_warnings():  # They were given when it was stated.
        restated = problem.replace(constraints=data.constraints)
    if restated.fingerprint != problem.fingerprint:
        raise InputError(
            "its loss, penalty or constraints now give other expressions than when it was stated. "
            "Bind the values that they refer to, as in lambda coef, a=a: a * cp.norm2(coef)."
        )


def _loss_argument(loss: Loss | None) -> str | Loss | None:
    if loss is not None and loss.name in LOSSES:
        return loss.name
    return loss


def _surrogate_argument(surrogate: Surrogate) -> str | CostSensitive:
    record = surrogate.record()
    if isinstance(record, str):
        return record
    return CostSensitive(np.array(record["costs"]))
