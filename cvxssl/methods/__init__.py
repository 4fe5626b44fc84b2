"""Other semi-supervised methods, to compare with. Unlike the pessimistic one, they come with no guarantee."""

from cvxssl.methods._intercept_shift import InterceptShift
from cvxssl.methods._projections import EuclideanProjection, ImplicitlyConstrained
from cvxssl.methods._self_learning import SelfLearning
from cvxssl.methods._transductive import TransductiveSVM

__all__ = ["EuclideanProjection", "ImplicitlyConstrained", "InterceptShift", "SelfLearning", "TransductiveSVM"]
