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
    "expressions.loss": ["ExpressionLoss", "get_loss"],
    "api.game": ["Game"],
    "learn.estimators": ["PessimisticClassifier", "PessimisticOrdinalClassifier"],
    "learn.ranking": ["pairs"],
    "learn.splitting": ["LabeledKFold"],
    "api.linear_model": ["LinearModel", "load_model"],
    "model.class_table": ["ClassTable"],
    "model.knowledge": [
        "Candidates",
        "ClassCount",
        "ClassShare",
        "DifferentLabel",
        "LinearKnowledge",
        "MaxErrors",
        "SameLabel",
    ],
    "model.losses": ["PiecewiseLoss"],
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

# Type checkers and editors read the imports, in which "as" exports a name. Python runs the other branch.
# tests/test_typing.py holds the two to the same names.
if TYPE_CHECKING:
    from cvxssl import consistency as consistency
    from cvxssl import methods as methods
    from cvxssl import plots as plots
    from cvxssl.api.game import Game as Game
    from cvxssl.api.linear_model import LinearModel as LinearModel
    from cvxssl.api.linear_model import load_model as load_model
    from cvxssl.api.problem import Problem as Problem
    from cvxssl.api.verification import verify as verify
    from cvxssl.checker import Verdict as Verdict
    from cvxssl.errors import CvxsslError as CvxsslError
    from cvxssl.errors import CvxsslWarning as CvxsslWarning
    from cvxssl.errors import InputError as InputError
    from cvxssl.errors import SolverError as SolverError
    from cvxssl.expressions.loss import ExpressionLoss as ExpressionLoss
    from cvxssl.expressions.loss import get_loss as get_loss
    from cvxssl.learn.estimators import PessimisticClassifier as PessimisticClassifier
    from cvxssl.learn.estimators import PessimisticOrdinalClassifier as PessimisticOrdinalClassifier
    from cvxssl.learn.ranking import pairs as pairs
    from cvxssl.learn.splitting import LabeledKFold as LabeledKFold
    from cvxssl.model.class_table import ClassTable as ClassTable
    from cvxssl.model.knowledge import Candidates as Candidates
    from cvxssl.model.knowledge import ClassCount as ClassCount
    from cvxssl.model.knowledge import ClassShare as ClassShare
    from cvxssl.model.knowledge import DifferentLabel as DifferentLabel
    from cvxssl.model.knowledge import LinearKnowledge as LinearKnowledge
    from cvxssl.model.knowledge import MaxErrors as MaxErrors
    from cvxssl.model.knowledge import SameLabel as SameLabel
    from cvxssl.model.losses import PiecewiseLoss as PiecewiseLoss
    from cvxssl.model.penalties import L1 as L1
    from cvxssl.model.penalties import L2 as L2
    from cvxssl.model.surrogates import CostSensitive as CostSensitive
    from cvxssl.referee.bench.run import bench as bench
    from cvxssl.referee.compare.run import compare as compare
    from cvxssl.referee.sensitivity import gain_curve as gain_curve
    from cvxssl.solving.results import Audit as Audit
    from cvxssl.solving.results import Membership as Membership
    from cvxssl.solving.results import Solution as Solution
else:
    __all__ = sorted([*_HOME_OF, *_MODULES])

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"cvxssl.{name}")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'cvxssl' has no attribute {name!r}")
        return getattr(import_module(f"cvxssl.{_HOME_OF[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
