"""Other semi-supervised methods, to compare with.

SafeEnsemble, S4VM and PessimisticLDA play the pessimistic game with other costs, and each report says what is
guaranteed. The others come with no guarantee.
"""

from cvxssl.methods._ensemble.estimator import SafeEnsemble
from cvxssl.methods._intercept_shift import InterceptShift
from cvxssl.methods._lda.estimator import PessimisticLDA
from cvxssl.methods._projections import EuclideanProjection, ImplicitlyConstrained
from cvxssl.methods._s4vm import S4VM
from cvxssl.methods._self_learning import SelfLearning
from cvxssl.methods._transductive import TransductiveSVM

__all__ = [
    "S4VM",
    "EuclideanProjection",
    "ImplicitlyConstrained",
    "InterceptShift",
    "PessimisticLDA",
    "SafeEnsemble",
    "SelfLearning",
    "TransductiveSVM",
]
