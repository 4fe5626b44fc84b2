"""The game where one of a few proposed labelings is true. It has a single row, whose labels are the proposals."""

from dataclasses import dataclass, replace

import numpy as np

from cvxssl.api.linear_model import LinearModel
from cvxssl.api.problem_data import ProblemData
from cvxssl.expressions.engine import ExpressionEngine
from cvxssl.expressions.linear_models import expression_game
from cvxssl.solving import reports
from cvxssl.solving.formulation import Formulation, Names
from cvxssl.solving.mistakes import mistakes_added
from cvxssl.solving.results import ExactSolution, Solution
from cvxssl.solving.route import Options
from cvxssl.solving.solve import solve
from cvxssl.utils.clock import Clock


def solve_against(
    data: ProblemData, baseline: np.ndarray, proposals: dict[str, np.ndarray], options: Options
) -> Solution[LinearModel, ExactSolution]:
    """``proposals`` has the classes' positions (U,) by each proposer's name, and ``baseline`` is the supervised fit."""
    positions = np.array(list(proposals.values()))
    game = expression_game(data.game, None).labeled_as_one_of(np.eye(len(data.classes))[positions])
    plain = ExpressionEngine.of(game, list(proposals))
    engine = ProposalEngine(
        labelings=plain.labelings,
        supplied=baseline,
        supervised_fit=plain.supervised_fit,
        classes=plain.classes,
        positions=positions,
    )
    return solve(Formulation(engine, _ProposalNames(data, list(proposals))), options)


@dataclass(frozen=True, eq=False)
class _ProposalNames(Names[LinearModel]):
    data: ProblemData
    proposers: list[str]

    @property
    def classes(self) -> np.ndarray:
        return self.data.classes

    def reporter(self) -> reports.Reporter:
        assumption = f"one of the proposals ({', '.join(self.proposers)}) gives every unlabeled row its true label"
        return replace(self.data.reporter(), assumption=assumption, gives_advice=False)

    def model(self, w: np.ndarray) -> LinearModel:
        return self.data.model(w)

    def predictions(self, w: np.ndarray) -> np.ndarray:
        return self.data.predictions(w)


@dataclass(frozen=True, eq=False, kw_only=True)
class ProposalEngine(ExpressionEngine):
    """``positions`` (T, U) has each proposal's classes."""

    positions: np.ndarray

    def error_change(self, new: np.ndarray, old: np.ndarray, clock: Clock) -> tuple[int, int]:
        added = mistakes_added(new, old, self.positions)
        return int(added.min()), int(added.max())
