"""Each rule that turns a CVXPY atom into a graph: against CVXPY's own value and gradient, and through a certificate."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse
from support import assert_verifies

import cvxssl
from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.atoms.base import GraphAtom
from cvxssl.expressions.graph.game_graph import ExpressionGraph
from cvxssl.expressions.graph.rules import RULES
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import dense

rng = np.random.default_rng(0)
A, B, C = (rng.standard_normal(shape) for shape in ((4, 2), (3, 5), (2, 3)))
SPARSE = scipy.sparse.csr_array([[0, 1.5], [0, 0], [-2, 0.25]])
LAPLACIAN = np.array([[1.0, -1, 0], [-1, 2, -1], [0, -1, 1]])

#: Functions of a 2 × 3 matrix with entries in (−1, 1).
AFFINE = {
    "sum of two": lambda M: M + 2 * M - C,
    "broadcast row": lambda M: M + M[0],
    "broadcast column": lambda M: M[:, :1] - M[:1],
    "broadcast scalar": lambda M: M[1, 2] + C,
    "broadcast constant": lambda M: M + C[0],
    "left product": lambda M: A @ M,
    "right product": lambda M: M @ B,
    "vector product": lambda M: C[0] @ M[1] + M[0] @ C[1],
    "sparse left": lambda M: SPARSE @ M,
    "sparse right": lambda M: M @ scipy.sparse.csc_matrix(SPARSE),
    "sparse offset": lambda M: M.T + SPARSE,
    "multiply": lambda M: cp.multiply(C, M) + cp.multiply(M, C[0]),
    "multiply outwards": lambda M: cp.multiply(M[0], C),
    "sparse multiply": lambda M: cp.multiply(SPARSE, M.T),
    "divide": lambda M: M / 3 + M / C + M / -1,
    "divide by a row": lambda M: M / C[0],
    "index": lambda M: M[::-1, 1:],
    "index by lists": lambda M: M[[0, 1, 1], [2, 0, 0]],
    "index by a mask": lambda M: M[C > 0],
    "reshape": lambda M: cp.reshape(M, (3, 2), order="C") + 2 * cp.reshape(M, (3, 2), order="F"),
    "vec": lambda M: cp.vec(M, order="C"),
    "sum": lambda M: cp.sum(M),
    "sum by axis": lambda M: cp.sum(M, axis=0) + cp.sum(M, axis=1, keepdims=True),
    "mean": lambda M: cp.mean(M, axis=1),
    "cumsum": lambda M: cp.cumsum(M, axis=1) + cp.cumsum(M, axis=0),
    "diff": lambda M: cp.diff(M, axis=1),
    "hstack": lambda M: cp.hstack([M, C, M[:, :1]]),
    "hstack of scalars": lambda M: cp.hstack([M[0, 0], 1.0, M[1]]),
    "vstack": lambda M: cp.vstack([M[1], C, M]),
    "bmat": lambda M: cp.bmat([[M, C], [C, -M]]),
    "concatenate": lambda M: cp.concatenate([M, C, M], axis=1),
    "diag": lambda M: cp.diag(M[0]) + cp.diag(M[:, 1:])[0],
    "trace": lambda M: cp.trace(M[:, :2]) + cp.trace(C.T @ M),
    "upper_tri": lambda M: cp.upper_tri(C.T @ M),
    "kron": lambda M: cp.kron(A, M) + cp.kron(M, A),
    "outer": lambda M: cp.outer(C[0], M[1]),
    "convolve": lambda M: cp.convolve(A[:, 0], M[0]),
    "three axes": lambda M: cp.sum(cp.reshape(cp.vstack([M, -2 * M]), (2, 3, 2), order="F"), axis=1),
}
CURVED = {
    "abs": cp.abs,
    "pos": cp.pos,
    "neg": cp.neg,
    "scalene": lambda M: cp.scalene(M, 2, 3),
    "maximum": lambda M: cp.maximum(M, 0.1, -M, C),
    "maximum of a row": lambda M: cp.maximum(M[0], C),
    "minimum": lambda M: -cp.minimum(M, M[0, 0] / 2, C),
    "square": cp.square,
    **{f"power {p}": lambda M, p=p: cp.power(M, p) for p in (0, 1, 2.0, 4)},
    **{f"power {p:.3}": lambda M, p=p: cp.power(M + 1, p) for p in (1.5, 3.0, 6.0, np.pi, -0.5, -2.0)},
    "power of a size": lambda M: cp.power(cp.abs(M), 1.5),
    "root": lambda M: -cp.power(M + 1, 1 / 3),
    "sqrt": lambda M: -cp.sqrt(M + 1),
    "inv_pos": lambda M: cp.inv_pos(M + 1),
    "huber": lambda M: cp.huber(M, 0.3) + cp.huber(3 * M),
    "exp": cp.exp,
    "log": lambda M: -cp.log(M + 1),
    "log1p": lambda M: -cp.log1p(M),
    "entr": lambda M: -cp.entr(M + 1),
    "logistic": lambda M: cp.logistic(5 * M),
    "norm fro": lambda M: cp.norm(M, "fro"),
    "norm 1 of a matrix": lambda M: cp.norm(M, 1),
    "norm inf of a matrix": lambda M: cp.norm(M, "inf"),
    **{f"norm {p:.3}": lambda M, p=p: cp.pnorm(M, p) for p in (1.5, 3.0, np.pi)},
    "mixed_norm": lambda M: cp.mixed_norm(M, 2, 1),
    "tv": lambda M: cp.tv(M[0]),
    "tv of a matrix": cp.tv,
    "sum_squares": cp.sum_squares,
    "quad_over_lin": lambda M: cp.quad_over_lin(M, 3) + cp.quad_over_lin(M[:, :2], M[0, 2] + 1),
    "quad_over_lin of a root": lambda M: cp.quad_over_lin(M[0], cp.sqrt(M[1, 0] + 1)),
    "quad_form": lambda M: cp.quad_form(M[0], B @ B.T),
    "singular quad_form": lambda M: cp.quad_form(M[1], LAPLACIAN),
    "sparse quad_form": lambda M: cp.quad_form(M[1], scipy.sparse.csr_array(LAPLACIAN + np.eye(3))),
    "concave quad_form": lambda M: -cp.quad_form(M[0], -B @ B.T),
    "wrapped quad_form": lambda M: cp.quad_form(M[0], cp.psd_wrap(B @ B.T)),
    "product as a quad_form": lambda M: (v := M[0]) @ (B @ B.T) @ v,
    "log_det": lambda M: -cp.log_det(M[:, :2] + 3 * np.eye(2)),
    "log_det of a diagonal": lambda M: -cp.log_det(cp.diag(M[0] + 1)),
    "matrix_frac": lambda M: cp.matrix_frac(M[:, 2], M[:, :2] + M[:, :2].T + 5 * np.eye(2)),
    "matrix_frac of columns": lambda M: cp.matrix_frac(M, cp.diag(M[:, 0] + 1)),
    "matrix_frac of a constant": lambda M: cp.matrix_frac(C[0], cp.diag(M[0] + 1)),
    "sum_largest": lambda M: cp.sum_largest(M, 4) + cp.sum_largest(cp.abs(M), 2.5),
    "sum_smallest": lambda M: -cp.sum_smallest(M, 2),
    "cvar": lambda M: cp.cvar(cp.vec(M, order="F"), 0.7),
    "dotsort": lambda M: cp.dotsort(M, [0.3, 2, -1]) + cp.dotsort(cp.abs(M[0]), [1, 0.1, 0.5]),
    "rel_entr": lambda M: cp.rel_entr(M + 1, M[0, 0] + 2),
    "kl_div": lambda M: cp.kl_div(M + 1, np.abs(C)) + cp.kl_div(0.5, M + 1),
    "kl_div of a zero count": lambda M: cp.kl_div(np.array([0, 2, 0.5]), M + 1),
    "geo_mean": lambda M: -cp.geo_mean(M[0] + 1) - cp.geo_mean(M[1] + 1, [1, 0, 2.5]),
    "nested": lambda M: cp.square(cp.pos(cp.log_sum_exp(cp.abs(A @ M), axis=1) - 1.5)),
}
WITH_AXIS = {
    "max": cp.max,
    "min": lambda M, **axis: -cp.min(M, **axis),
    "log_sum_exp": cp.log_sum_exp,
    "norm1": cp.norm1,
    "norm_inf": cp.norm_inf,
    "norm2": lambda M, **axis: cp.pnorm(M, 2, **axis),
}
EVERY = AFFINE | CURVED | WITH_AXIS
for name, atom in WITH_AXIS.items():
    EVERY[f"{name} by axis"] = lambda M, atom=atom: atom(M, axis=0) + 2 * atom(M, axis=1, keepdims=True)
#: CVXPY's own gradient is missing or wrong for these, or uses the exponent that it has rounded for the solver.
NO_GRADIENT = {"maximum of a row", "minimum", "power 1", "power 3.14", "sparse quad_form", "norm_inf", "log_det"}
NO_GRADIENT |= {"sum_largest", "cvar", "dotsort", "rel_entr", "kl_div", "kl_div of a zero count", "geo_mean"}


def gradient(expression, M, weights):
    """Central differences of CVXPY's values."""
    point, found = M.value, np.zeros(M.shape)
    for place in np.ndindex(M.shape):
        for sign in (1, -1):
            M.value = point + sign * 1e-6 * (np.arange(M.size).reshape(M.shape) == np.ravel_multi_index(place, M.shape))
            found[place] += sign * weights @ np.ravel(dense(expression.value), order="F") / 2e-6
    M.value = point
    return found


@pytest.mark.parametrize("name", EVERY)
def test_a_graph_has_the_value_and_the_gradient_of_its_expression(name):
    rng, M = np.random.default_rng(1), cp.Variable((2, 3))
    expression = EVERY[name](M)
    stated = ExpressionGraph.of([M], expression, [], [], 0, Clock())
    graph, root = stated.graph, stated.risk
    assert graph.attributes[root].convex.all()
    M.value, weights = rng.uniform(-0.9, 0.9, M.shape), rng.uniform(1, 2, expression.size)
    values = graph.values(Interval.of(M.value.reshape(-1, 1)), [root])
    slopes = graph.gradient(values, [(root, Interval.of(weights[:, None]))])
    for end in (values[root].low, values[root].high):
        assert end[:, 0] == pytest.approx(np.ravel(dense(expression.value), order="F"), rel=1e-12, abs=1e-12)
    for end in (slopes.low, slopes.high):
        assert end.reshape(M.shape) == pytest.approx(gradient(expression, M, weights), rel=1e-6, abs=1e-6)
    if name in CURVED | WITH_AXIS and name not in NO_GRADIENT:
        theirs = np.reshape(dense(expression.grad[M]), (M.size, -1)) @ weights
        assert slopes.low.reshape(M.shape).ravel(order="F") == pytest.approx(theirs, rel=1e-9, abs=1e-9)


def test_every_rule_is_tried():
    def kinds(expression):
        own = next((kind.__name__ for kind in type(expression).__mro__ if kind.__name__ in RULES), None)
        return {RULES.get(own)}.union(*map(kinds, expression.args))

    assert set().union(*(kinds(function(cp.Variable((2, 3)))) for function in EVERY.values())) >= set(RULES.values())


@pytest.mark.parametrize("names", list(np.array_split(list(EVERY), 16)), ids=", ".join)
def test_the_checker_accepts_both_bounds_of_a_game_with_these_atoms(names, tmp_path):
    M = cp.Variable((2, 3), name="M")
    parts = [EVERY[name](M) for name in names]
    risk = cp.sum_squares(M - C / 4) + sum(cp.sum(part) / part.size for part in parts) / (4 * len(parts))
    scores = cp.hstack([8 * M[0, 0] + 3, 6 * M[1, 2] - M[0, 1] - 4])
    game = cvxssl.Game(risk, [cp.square(1 + scores), cp.square(1 - scores)])
    solution = game.solve()
    assert solution.improved and solution.gap < 1e-5 * (1 - solution.upper)
    assert solution.supervised_excess < 1e-7
    assert_verifies(game, solution, tmp_path)


@pytest.mark.parametrize(("name", "width"), [("log_det", 9), ("matrix_frac", 12)])
def test_a_matrix_atom_expands_as_differences_of_its_proved_slopes_do(name, width):
    rng = np.random.default_rng(0)
    u = rng.normal(size=(2, width))
    u[:, -9:] += 5 * np.eye(3).ravel()
    closed = ATOMS[name].expand(u, None)
    differenced = GraphAtom.expand(ATOMS[name], u, None)
    assert np.allclose(closed.value, differenced.value)
    assert np.allclose(closed.slopes, differenced.slopes)
    assert np.allclose(closed.curvature.block, differenced.curvature.block, atol=1e-6)
    assert np.isnan(ATOMS[name].expand(-u, None).value).all()


@pytest.mark.parametrize("repeats", [14, 30])
def test_an_expression_that_doubles_with_each_step_is_refused(repeats):
    w = cp.Variable(2, name="w")
    e = w
    for _ in range(repeats):
        e = e - np.full((2, 2), 0.1) @ e
    with pytest.raises(cvxssl.InputError, match="Multiply its matrices in NumPy"):
        cvxssl.Game(risk=cp.sum_squares(e), costs=[cp.square(w - 1), cp.square(w + 1)])
