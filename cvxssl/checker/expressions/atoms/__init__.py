"""The atoms, by the names that a certificate gives them. ``base.Atom`` says what each must define."""

from .base import Atom
from .definite import LogDet, MatrixFrac
from .elementwise import AbsPower, Divide, Entr, Exp, Huber, Log, Logistic, Nonneg, Power
from .largest import Max, SumLargest
from .reductions import GeoMean, LogSumExp, Norm, QuadForm, QuadOverLin, RelEntr

ATOMS: dict[str, type[Atom]] = {
    "divide": Divide,
    "nonneg": Nonneg,
    "abs_power": AbsPower,
    "power": Power,
    "huber": Huber,
    "exp": Exp,
    "log": Log,
    "entr": Entr,
    "logistic": Logistic,
    "max": Max,
    "sum_largest": SumLargest,
    "log_sum_exp": LogSumExp,
    "norm": Norm,
    "quad_over_lin": QuadOverLin,
    "rel_entr": RelEntr,
    "geo_mean": GeoMean,
    "quad_form": QuadForm,
    "log_det": LogDet,
    "matrix_frac": MatrixFrac,
}
