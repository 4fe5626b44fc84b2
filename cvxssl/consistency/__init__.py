"""When does minimising a convex surrogate also minimise the error that one cares about?

A surrogate is *inconsistent* at a distribution when some minimiser of its conditional risk, with ties broken in some
way, makes a prediction that is not Bayes-optimal. Every answer is computed from the surrogate's costs.
The names below are public. The modules that hold them are not.
"""

from cvxssl.consistency.calibration import is_calibrated
from cvxssl.consistency.labels import analyze, find_counterexample, regret
from cvxssl.consistency.linear import compare_linear
from cvxssl.consistency.preferences import analyze_ranking

__all__ = ["analyze", "analyze_ranking", "compare_linear", "find_counterexample", "is_calibrated", "regret"]
