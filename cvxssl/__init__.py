"""Safe semi-supervised learning by disciplined convex programming.

The names below, and their documented attributes, are the public interface. The modules that hold them are not.
They load on first use, so that the checker and ``--help`` need neither NumPy nor CVXPY.
"""

from importlib import import_module
from typing import Any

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
__all__ = sorted([*_HOME_OF, *_MODULES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"cvxssl.{name}")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'cvxssl' has no attribute {name!r}")
    return getattr(import_module(f"cvxssl.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
