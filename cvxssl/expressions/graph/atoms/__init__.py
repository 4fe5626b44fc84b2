"""The atoms that proofs have rules for, by their names in a certificate.

CVXPY's atoms come down to these and to linear maps; :mod:`cvxssl.expressions.graph.rules` has that table.
"""

from cvxssl.expressions.graph.atoms import matrix, scalar, vector
from cvxssl.expressions.graph.atoms.base import GraphAtom

ATOMS: dict[str, GraphAtom] = {
    "divide": scalar.Divide(),
    "nonneg": scalar.Nonneg(),
    "abs_power": scalar.AbsPower(),
    "power": scalar.Power(),
    "huber": scalar.Huber(),
    "exp": scalar.Exp(),
    "log": scalar.Log(),
    "entr": scalar.Entropy(),
    "logistic": scalar.Softplus(),
    "max": vector.Max(),
    "sum_largest": vector.SumLargest(),
    "log_sum_exp": vector.LogSumExp(),
    "norm": vector.Norm(),
    "quad_over_lin": vector.QuadOverLin(),
    "rel_entr": vector.RelativeEntropy(),
    "geo_mean": vector.GeometricMean(),
    "quad_form": vector.QuadForm(),
    "log_det": matrix.LogDet(),
    "matrix_frac": matrix.MatrixFrac(),
}
