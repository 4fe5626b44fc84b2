"""The atoms, by the names that a certificate gives them. ``base.Atom`` says what each must define."""

from .base import Atom
from .definite import LogDet, MatrixFrac
from .elementwise import AbsPower, Divide, Entr, Exp, Huber, Log, Logistic, Nonneg, Power
from .reductions import LogSumExp, Max, Norm, QuadForm, QuadOverLin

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
    "log_sum_exp": LogSumExp,
    "norm": Norm,
    "quad_over_lin": QuadOverLin,
    "quad_form": QuadForm,
    "log_det": LogDet,
    "matrix_frac": MatrixFrac,
}
