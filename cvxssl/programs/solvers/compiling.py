"""A program as CVXPY is to compile it: how large it is, and a form of it about which CVXPY does not warn.

A filter could hide a warning only for the whole process, and not safely from several threads.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from cvxssl.model.atoms import Expression
from cvxssl.model.domains import parts_with_heights
from cvxssl.utils.matrices import is_sparse

if TYPE_CHECKING:
    import cvxpy as cp

#: Compiling one node of an expression takes about as long as so many entries of a matrix take in all.
_ENTRIES_PER_NODE = 100
#: The time and the memory of CVXPY's default backend grow with this product, by about 0.5 s and 1 GB up to here.
_MOST_PARTS_TIMES_SCALARS = 10**7
#: CVXPY states a power by second-order cones. If the solver has power cones, it warns where that takes more than so
#: many, or changes the exponent by more than so much.
_FEW_CONES = 4
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Prepared:
    """A program with the variables and the multipliers of the given one.

    Attributes
    ----------
    size : about the number of entries in the solver's matrix, and more for an expression of many nodes
    backend : CVXPY's ``canon_backend``
    next_id : CVXPY has given only smaller ids to its variables and constraints
    """

    objective: "cp.Minimize"
    constraints: list["cp.Constraint"]
    size: float
    backend: str | None
    next_id: int

    @classmethod
    def of(cls, problem: "cp.Problem", solver: str) -> "Prepared":
        from cvxpy.lin_ops.lin_utils import get_id

        roots = [problem.objective, *problem.constraints]
        parts = [part for part, _ in parts_with_heights(*roots)]
        size = sum(map(_entries, parts)) + _ENTRIES_PER_NODE * _count_nodes(roots, parts)
        n_scalars = sum(part.size for part in parts if type(part).__name__ == "Variable")
        backend = None
        if any(map(_needs_scipy, parts)) or len(parts) * n_scalars > _MOST_PARTS_TIMES_SCALARS:
            backend = "SCIPY"
        objective, *constraints = _with_power_cones(roots, parts, solver)
        return cls(objective, constraints, size, backend, get_id())

    def problem(self) -> "cp.Problem":
        import cvxpy as cp
        from cvxpy.lin_ops.lin_utils import ID_COUNTER

        if ID_COUNTER.count < self.next_id:  # In another process, compiling would use the program's ids again.
            ID_COUNTER.count = self.next_id
        return cp.Problem(self.objective, self.constraints)


def _needs_scipy(part: Expression) -> bool:
    """CVXPY compiles some expressions only with SciPy, and warns unless that is asked for."""
    return getattr(part, "ndim", 0) > 2 or type(part).__name__ in ("broadcast_to", "Concatenate")


def _entries(part: Expression) -> float:
    """A product A @ B has an entry for each entry of A and column of B. Any other part has one for each of its own."""
    if type(part).__name__ != "MulExpression" or not part.size:
        return _nonzeros(part)
    left, right = part.args
    inner = max(math.prod(right.shape[:1]), 1)
    return _nonzeros(left) * _nonzeros(right) / inner


def _nonzeros(part: Expression) -> int:
    """CVXPY drops the zeros of a dense constant too."""
    if type(part).__name__ == "Constant":
        return part.value.nnz if is_sparse(part.value) else int(np.count_nonzero(part.value))
    return math.prod(getattr(part, "shape", ()))


def _count_nodes(roots: list[Expression], parts: list[Expression]) -> int:
    """As CVXPY visits them: a shared part counts each time that it occurs. Each part comes after its arguments."""
    counts: dict[int, int] = {}
    for part in parts:
        counts[id(part)] = 1 + sum(counts[id(arg)] for arg in part.args)
    return sum(counts[id(root)] for root in roots)


def _with_power_cones(roots: list[Expression], parts: list[Expression], solver: str) -> list[Expression]:
    """The roots, with each power that CVXPY would warn about stated by a power cone. A constraint keeps its id."""
    copies: dict[int, Expression] = {}
    for part in parts:
        copy = part
        if any(id(arg) in copies for arg in part.args):
            copy = part.copy([copies.get(id(arg), arg) for arg in part.args])
        if _is_poorly_approximated(copy) and _has_cone_for(copy, solver):
            copy = _exact(copy)
        if copy is not part:
            copies[id(part)] = copy
    return [copies.get(id(root), root) for root in roots]


def _is_poorly_approximated(atom: Expression) -> bool:
    kind = type(atom).__name__
    if kind == "PnormApprox":
        weights = _weights_of_norm(Fraction(atom.p))
    elif kind in ("PowerApprox", "GeoMeanApprox") and atom.w:
        weights = atom.w
    else:
        return False
    return atom.approx_error > _ROUNDING or _count_cones(tuple(weights)) > _FEW_CONES


@lru_cache
def _count_cones(weights: tuple[Fraction, ...]) -> int:
    """CVXPY splits a geometric mean with these weights into means of two, and each of those is a cone."""
    from cvxpy.utilities.power_tools import decompose, dyad_completion

    means = decompose(dyad_completion(weights))
    return sum(1 not in mean for mean in means)


def _weights_of_norm(p: Fraction) -> tuple[Fraction, Fraction]:
    """Those of the geometric mean by which CVXPY states a p-norm."""
    if p < 0:
        first = -p / (1 - p)
    elif p < 1:
        first = p
    else:
        first = 1 / p
    return first, 1 - first


def _has_cone_for(atom: Expression, solver: str) -> bool:
    import cvxpy as cp
    from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC

    cone = cp.PowConeND if type(atom).__name__ == "GeoMeanApprox" else cp.PowCone3D
    return solver in SOLVER_MAP_CONIC and cone in SOLVER_MAP_CONIC[solver].SUPPORTED_CONSTRAINTS


def _exact(atom: Expression) -> Expression:
    """Each approximated atom is a subclass of the exact one, and takes the same arguments."""
    exact_class = type(atom).__bases__[0]
    return exact_class(*atom.args, *atom.get_data())
