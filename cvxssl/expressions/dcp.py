"""Checks of the expressions that users write, with errors that name the part at fault."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import cvxpy as cp
import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.atoms import Expression
from cvxssl.model.domains import parts_with_heights
from cvxssl.utils.arguments import as_floats
from cvxssl.utils.matrices import is_sparse

#: CVXPY works through an expression by recursion, for which Python's stack has room up to about this depth.
MAX_DEPTH = 200
#: CVXPY visits a shared part once for each use. Past so many visits, there may be only so many for each distinct part.
_FEW_VISITS = 10_000
_MAX_VISITS_PER_PART = 100
_NOT_CONVEX = "is integer or Boolean, so the model is not convex. Let it range over an interval"
_REFUSED = {
    "integer": _NOT_CONVEX,
    "boolean": _NOT_CONVEX,
    **dict.fromkeys(["complex", "imag", "hermitian"], "is complex. Give its real and imaginary parts a variable each"),
    **dict.fromkeys(["diag", "sparsity"], "is diagonal or sparse. Build it from a vector of its free entries"),
}


def _short(part: Any) -> str:
    return textwrap.shorten(str(part), 120, placeholder=" ...")


def _culprit(part: Any) -> Any:
    """The innermost part that breaks the rules."""
    return next((_culprit(arg) for arg in part.args if not arg.is_dcp()), part)


def _is_too_repetitive(expression: Any) -> bool:
    """Whether it is far larger when written out as a tree."""
    sizes: dict[int, int] = {}
    for part, _ in parts_with_heights(expression):
        sizes[id(part)] = 1 + sum(sizes[id(arg)] for arg in part.args)
    return sizes[id(expression)] > max(_FEW_VISITS, _MAX_VISITS_PER_PART * len(sizes))


def _require_usable(expression: Any, name: str) -> None:
    """This comes before any of CVXPY's own tests."""
    for part, height in parts_with_heights(expression):
        if height > MAX_DEPTH:
            raise InputError(
                f"{name} is nested more than {MAX_DEPTH} levels deep. Replace a loop by an atom of a vector, such as "
                "cp.max(cp.hstack(parts)), or multiply its matrices in NumPy."
            )
        if (
            isinstance(part, cp.Constant)
            and not np.isfinite(part.value.data if is_sparse(part.value) else part.value).all()
        ):
            raise InputError(f"{name} holds a NaN or an infinite constant.")
    if _is_too_repetitive(expression):
        raise InputError(
            f"{name} uses its parts more than {_MAX_VISITS_PER_PART} times each on average, and CVXPY works through "
            "every use. Multiply its matrices in NumPy: write (I - A) @ e for e - A @ e."
        )


def can_be_read(part: Any) -> bool:
    """Whether it is an expression or a constraint, and shallow and small enough for CVXPY's methods."""
    if not isinstance(part, cp.Expression | cp.Constraint):
        return False
    return all(height <= MAX_DEPTH for _, height in parts_with_heights(part)) and not _is_too_repetitive(part)


def called(function: Callable[..., Any], name: str, *arguments: Expression) -> Any:
    try:
        return function(*arguments)
    except InputError:
        raise
    except Exception as error:
        given = ", ".join(f"{argument.name()} of the shape {argument.shape}" for argument in arguments)
        raise InputError(f"{name} was called with {given}, and raised {type(error).__name__}: {error}") from error


def convex(part: Any, name: str, shape: tuple[int, ...] | None = None) -> Expression:
    """An expression that is convex by the DCP rules. Numbers become constants."""
    if not isinstance(part, cp.Expression):
        if not isinstance(part, int | float | np.number | np.ndarray) or np.asarray(part).dtype == object:
            raise InputError(f"{name} must be a CVXPY expression, not {type(part).__name__}.")
        part = cp.Constant(as_floats(part, name))
    _require_usable(part, name)
    if shape == () and part.size == 1 and part.shape:
        part = cp.sum(part)
    if shape is not None and part.shape != shape:
        wanted = f"have the shape {shape}" if shape else "be a scalar"
        raise InputError(f"{name} must {wanted}, but has the shape {part.shape}.")
    if part.is_complex():
        raise InputError(f"{name} must be real, but is complex.")
    if not part.is_convex():
        fault = "it is concave" if part.is_dcp() else f"they do not cover {_short(_culprit(part))}"
        unsigned = any(not (each.is_nonneg() or each.is_nonpos()) for each in part.parameters())
        hint = " A parameter that multiplies an atom needs nonneg=True." if unsigned else ""
        raise InputError(f"{name} is not convex by the DCP rules: {fault}.{hint}")
    return part


def constraint_list(constraints: Any) -> list[cp.Constraint]:
    """From one constraint or several."""
    listed = [constraints] if isinstance(constraints, cp.Constraint) else constraints
    if isinstance(listed, cp.Expression | str) or not isinstance(listed, Iterable):
        raise InputError(f"constraints must be a list of CVXPY constraints, not {type(constraints).__name__}.")
    listed = list(listed)
    for place, each in enumerate(listed):
        if not isinstance(each, cp.Constraint):
            raise InputError(f"constraints[{place}] must be a CVXPY constraint, not {type(each).__name__}.")
        _require_usable(each, f"constraints[{place}]")
        if isinstance(each, cp.FiniteSet):  # CVXPY calls it DCP, and solves it with integer variables.
            raise InputError(f"constraints[{place}] is a FiniteSet, so the model is not convex.")
        if not each.is_dcp():
            raise InputError(
                f"constraints[{place}] is not convex by the DCP rules: they do not cover {_short(_culprit(each))}."
            )
    return listed


def variables_of(parts: Iterable[Any]) -> list[cp.Variable]:
    """The variables of some expressions and constraints, in the order in which they appear."""
    variables = list({variable.id: variable for part in parts for variable in part.variables()}.values())
    for variable in variables:
        for attribute, fault in _REFUSED.items():
            if variable.attributes.get(attribute) not in (None, False):
                raise InputError(f"The variable {variable.name()} {fault}.")
    for name, count in Counter(variable.name() for variable in variables).items():
        if count > 1:
            raise InputError(f"{count} variables have the name {name!r}. Results list them by name, so rename them.")
    return variables
