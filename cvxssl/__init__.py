"""Safe semi-supervised learning by disciplined convex programming.

The names below, and their documented attributes, are the public interface. The modules that hold them are not.
They load on first use, so that the checker and ``--help`` need neither NumPy nor CVXPY.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

_HOMES = {
    "checker": ["Verdict"],
    "errors": ["CvxsslError", "CvxsslWarning", "InputError", "SolverError"],
    "expressions.loss": ["ExpressionLoss"],
    "api.game": ["Game"],
    "learn.estimators": ["PessimisticClassifier", "PessimisticOrdinalClassifier"],
    "learn.ranking": ["pairs"],
    "learn.splitting": ["LabeledKFold"],
    "api.linear_model": ["LinearModel", "load_model"],
    "model.knowledge": [
        "Candidates",
        "ClassCount",
        "ClassShare",
        "DifferentLabel",
        "LinearKnowledge",
        "MaxErrors",
        "SameLabel",
    ],
    "model.losses": ["PiecewiseLoss", "get_loss"],
    "model.penalties": ["L1", "L2"],
    "model.surrogates": ["CostSensitive"],
    "api.problem": ["Problem"],
    "referee.bench.run": ["bench"],
    "referee.compare.run": ["compare"],
    "referee.sensitivity": ["gain_curve"],
    "solving.results": ["Audit", "Membership", "Solution"],
    "api.verification": ["verify"],
}
_MODULES = ["consistency", "methods", "plots"]
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = [
    "L1",
    "L2",
    "Audit",
    "Candidates",
    "ClassCount",
    "ClassShare",
    "CostSensitive",
    "CvxsslError",
    "CvxsslWarning",
    "DifferentLabel",
    "ExpressionLoss",
    "Game",
    "InputError",
    "LabeledKFold",
    "LinearKnowledge",
    "LinearModel",
    "MaxErrors",
    "Membership",
    "PessimisticClassifier",
    "PessimisticOrdinalClassifier",
    "PiecewiseLoss",
    "Problem",
    "SameLabel",
    "Solution",
    "SolverError",
    "Verdict",
    "bench",
    "compare",
    "consistency",
    "gain_curve",
    "get_loss",
    "load_model",
    "methods",
    "pairs",
    "plots",
    "verify",
]

# Type checkers and editors read the imports, and Python runs __getattr__. A test holds the two to the same names.
if TYPE_CHECKING:
    from cvxssl import consistency, methods, plots
    from cvxssl.api.game import Game
    from cvxssl.api.linear_model import LinearModel, load_model
    from cvxssl.api.problem import Problem
    from cvxssl.api.verification import verify
    from cvxssl.checker import Verdict
    from cvxssl.errors import CvxsslError, CvxsslWarning, InputError, SolverError
    from cvxssl.expressions.loss import ExpressionLoss
    from cvxssl.learn.estimators import PessimisticClassifier, PessimisticOrdinalClassifier
    from cvxssl.learn.ranking import pairs
    from cvxssl.learn.splitting import LabeledKFold
    from cvxssl.model.knowledge import (
        Candidates,
        ClassCount,
        ClassShare,
        DifferentLabel,
        LinearKnowledge,
        MaxErrors,
        SameLabel,
    )
    from cvxssl.model.losses import PiecewiseLoss, get_loss
    from cvxssl.model.penalties import L1, L2
    from cvxssl.model.surrogates import CostSensitive
    from cvxssl.referee.bench.run import bench
    from cvxssl.referee.compare.run import compare
    from cvxssl.referee.sensitivity import gain_curve
    from cvxssl.solving.results import Audit, Membership, Solution
else:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"cvxssl.{name}")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'cvxssl' has no attribute {name!r}")
        return getattr(import_module(f"cvxssl.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
