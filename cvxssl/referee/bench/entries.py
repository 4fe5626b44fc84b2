"""The solvers that ship with the benchmark. Each is an ordinary function of an instance, as an outside one is."""

from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from cvxssl.api.linear_model import LinearModel
from cvxssl.model.atoms import Expression
from cvxssl.model.losses import named_loss
from cvxssl.model.surrogates import get_surrogate
from cvxssl.referee.bench.extragradient import projected_gradient, with_intercept_column
from cvxssl.referee.bench.instance import Instance
from cvxssl.referee.bench.replies import NotApplicable, SolverFunction

if TYPE_CHECKING:
    import cvxpy as cp


def cvxssl_solve(instance: Instance) -> LinearModel:
    """``Problem.solve`` with its defaults. Its time includes the proof of its bounds."""
    return instance.problem().solve().model


def plain_program(solver: str, instance: Instance) -> np.ndarray | None:
    """The sum of maxes, under the settings that CVXPY gives the solver by default."""
    import cvxpy as cp

    if get_surrogate(instance.surrogate).sum_to_zero:
        raise NotApplicable("the scores must sum to exactly zero, and it meets constraints only to its tolerance")
    if instance.extras:
        program, weights = _exported_program(instance)
    else:
        program, weights = _written_program(instance)
    try:
        program.solve(solver=solver)
    except cp.SolverError:
        _require_cones(program, solver)
        raise
    return weights.value


def _written_program(instance: Instance) -> tuple["cp.Problem", Expression]:
    """The program as a user would write it, and its weights. The count's multiplier is λ:

    minimise  R(w) + Σ_i max(φ(f_i) − φ(s_i) − λ, φ(−f_i) − φ(−s_i)) + max(low·λ, high·λ)
    """
    import cvxpy as cp

    loss = named_loss(instance.loss)
    w = cp.Variable(len(instance.baseline))
    multiplier = 0
    support = 0
    if instance.count is not None:
        low, high = instance.count
        multiplier = cp.Variable()
        support = cp.maximum(low * multiplier, high * multiplier)

    unlabeled = with_intercept_column(instance, instance.X_unlabeled)
    f = unlabeled @ w
    s = unlabeled @ instance.baseline
    as_positive = loss.expression(f) - loss.value(s) - multiplier
    as_negative = loss.expression(-f) - loss.value(-s)

    penalty = 0
    if instance.l1:
        penalty += instance.l1 * cp.norm1(w[:-1])
    if instance.l2:
        penalty += instance.l2 * cp.sum_squares(w[:-1])
    margins = cp.multiply(instance.y, with_intercept_column(instance, instance.X) @ w)
    risk = cp.sum(loss.expression(margins)) + penalty
    return cp.Problem(cp.Minimize(risk + cp.sum(cp.maximum(as_positive, as_negative)) + support)), w


def _exported_program(instance: Instance) -> tuple["cp.Problem", Expression]:
    """``to_cvxpy`` states any problem. The weights leave out an intercept that the model lacks."""
    import cvxpy as cp

    program = instance.problem().to_cvxpy()
    variables = program.var_dict
    parts = [cp.vec(variables[name], order="C") for name in ("coef", "intercept", "thresholds") if name in variables]
    return program, cp.hstack(parts)


def _require_cones(program: "cp.Problem", solver: str) -> None:
    """CVXPY raises the same error for a solver that fails, and for one that lacks a cone of the program."""
    import cvxpy as cp

    try:
        program.get_problem_data(solver)
    except cp.SolverError as error:
        raise NotApplicable(f"{solver} lacks a kind of cone that the program needs") from error


ENTRIES: dict[str, SolverFunction] = {
    "cvxssl": cvxssl_solve,
    "clarabel": partial(plain_program, "CLARABEL"),
    "ecos": partial(plain_program, "ECOS"),
    "scs": partial(plain_program, "SCS"),
    "projected_gradient": projected_gradient,
}


def is_installed(name: str) -> bool:
    """ECOS has no wheels for some platforms."""
    return name != "ecos" or find_spec("ecos") is not None
