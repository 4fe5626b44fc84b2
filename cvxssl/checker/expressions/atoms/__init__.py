"""The atoms, by the names that a certificate gives them. ``base.Atom`` says what each must define."""

from .base import Atom
from .definite import LogDet, MatrixFrac
from .elementwise import AbsPower, Divide, Entropy, Exp, Huber, Log, Nonneg, Power, Softplus
from .largest import Max, SumLargest
from .reductions import GeometricMean, LogSumExp, Norm, QuadForm, QuadOverLin, RelativeEntropy

ATOMS: dict[str, type[Atom]] = {
    "divide": Divide,
    "nonneg": Nonneg,
    "abs_power": AbsPower,
    "power": Power,
    "huber": Huber,
    "exp": Exp,
    "log": Log,
    "entr": Entropy,
    "logistic": Softplus,
    "max": Max,
    "sum_largest": SumLargest,
    "log_sum_exp": LogSumExp,
    "norm": Norm,
    "quad_over_lin": QuadOverLin,
    "rel_entr": RelativeEntropy,
    "geo_mean": GeometricMean,
    "quad_form": QuadForm,
    "log_det": LogDet,
    "matrix_frac": MatrixFrac,
}
