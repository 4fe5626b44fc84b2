"""Copies of CVXPY expressions, in other variables and with the parameters fixed at their values."""

import operator
from collections.abc import Iterable
from copy import deepcopy
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.atoms import Expression
from cvxssl.programs.pessimistic import Costs

#: CVXPY states a power by second-order cones, and warns where that takes many or rounds the exponent. Past this
#: denominator, it gets a power cone instead.
_FEW_CONES = 4


class Substitution:
    """``given`` has an expression for some variables and parameters, by their ids. Other variables become new ones."""

    def __init__(self, given: dict[int, Expression]) -> None:
        self._given = dict(given)
        self._copies: dict[int, tuple[Any, Any]] = {}  # the original is kept, so that its id is not used again

    def costs(self, costs: Costs) -> Costs:
        return Costs(self(costs.risk), *([self(each) for each in part] for part in costs[1:]))

    def __call__(self, original: Any) -> Any:
        """Of an expression or a constraint. Parts that were shared stay so."""
        if id(original) not in self._copies:
            self._copies[id(original)] = original, self._copy(original)
        return self._copies[id(original)][1]

    def _copy(self, original: Any) -> Any:
        if isinstance(original, cp.Variable):
            return self._variable(original)
        if isinstance(original, cp.Parameter):
            return self._given[original.id] if original.id in self._given else _fixed(original)
        if isinstance(original, cp.Constant):
            return original
        # A perspective keeps its function beside its arguments, where a copy would not follow.
        is_perspective = type(original).__name__.lower().startswith("perspective")
        if is_perspective or not isinstance(original, cp.atoms.atom.Atom | cp.Constraint):
            raise InputError(
                f"A game cannot hold CVXPY's {type(original).__name__}. State it by atoms and constraints."
            )
        args = [self(arg) for arg in original.args]
        data = original.get_data() or []
        if any(isinstance(each, cp.Expression) and each.parameters() for each in data):  # such as Huber's M
            return type(original)(*args, *map(self._any, data))
        if isinstance(original, cp.Constraint):
            copy = original.copy(args)
            copy.label = original.label
            return copy
        is_unchanged = all(map(operator.is_, args, original.args))
        copy = _for_solvers(original if is_unchanged else original.copy(args))
        if copy.shape != original.shape:  # A norm may have lost its keepdims.
            copy = cp.reshape(copy, original.shape, order="F")
        return copy

    def _variable(self, original: cp.Variable) -> Expression:
        if original.id not in self._given:
            bounds = original.attributes["bounds"] and [self._bound(end) for end in original.attributes["bounds"]]
            attributes = original.attributes | {"bounds": bounds}
            self._given[original.id] = cp.Variable(original.shape, original.name(), **attributes)
        return self._given[original.id]

    def _bound(self, end: Any) -> Any:
        fixed = self._any(end)
        if isinstance(fixed, cp.Constant):
            return fixed.value
        return fixed if isinstance(fixed, cp.Expression) else deepcopy(fixed)

    def _any(self, value: Any) -> Any:
        return self(value) if isinstance(value, cp.Expression) else value


def _fixed(parameter: cp.Parameter) -> cp.Constant:
    if parameter.value is None:
        raise InputError(f"The parameter {parameter} has no value.")
    constant = cp.Constant(deepcopy(parameter.value), name=parameter.name())
    # CVXPY lets a value miss its declared sign by a tolerance, but the DCP rules rest on that sign.
    if (parameter.is_nonneg() and not constant.is_nonneg()) or (parameter.is_nonpos() and not constant.is_nonpos()):
        raise InputError(f"The value of the parameter {parameter} lacks the sign that it was declared with.")
    return constant


def _for_solvers(atom: Expression) -> Expression:
    """The same function, in a form that CVXPY compiles without a failure and without a warning."""
    if atom.size and any(arg.size == 0 for arg in atom.args) and all(_is_empty_or_constant(arg) for arg in atom.args):
        return _of_nothing(atom)
    kind = type(atom).__name__
    if kind.startswith("Pnorm") and atom.p == 2 and atom.axis is None and atom.keepdims:
        return cp.pnorm(atom.args[0], 2)
    if kind == "PnormApprox" and (atom.approx_error > 1e-12 or _denominator([1 / Fraction(atom.p)]) > _FEW_CONES):
        return cp.pnorm(atom.args[0], atom.p, atom.axis, atom.keepdims, approx=False)
    if kind == "PowerApprox" and atom.w and (atom.approx_error > 1e-12 or _denominator(atom.w) > _FEW_CONES):
        return cp.power(atom.args[0], atom.p, approx=False)
    return atom


def _is_empty_or_constant(arg: Expression) -> bool:
    return arg.size == 0 or arg.is_constant()


def _denominator(weights: Iterable[Fraction]) -> int:
    return max(weight.denominator for weight in weights)


def _of_nothing(atom: Expression) -> Expression:
    """The value of an atom whose variables enter only through empty arguments."""
    try:
        value = atom.numeric([np.zeros(arg.shape) if arg.size == 0 else arg.value for arg in atom.args])
    except ValueError as error:
        raise InputError(f"The atom {type(atom).__name__} has an empty argument, and so has no value.") from error
    if all(arg.size == 0 or isinstance(arg, cp.Constant) for arg in atom.args):
        return cp.Constant(np.reshape(value, atom.shape))
    # Its value would round the other arguments.
    return atom.copy([cp.Constant(np.zeros(arg.shape)) if arg.size == 0 else arg for arg in atom.args])
