"""Copies of CVXPY expressions, in other variables and with the parameters fixed at their values."""

from typing import Any

import cvxpy as cp

from cvxssl.errors import InputError
from cvxssl.model.atoms import Expression
from cvxssl.programs.pessimistic import Costs


class Substitution:
    """``given`` has an expression for some variables, by their ids. Each other variable is replaced by a new one."""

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
            if original.id not in self._given:
                bounds = original.attributes["bounds"] and [self._number(end) for end in original.attributes["bounds"]]
                attributes = original.attributes | {"bounds": bounds}
                self._given[original.id] = cp.Variable(original.shape, original.name(), **attributes)
            return self._given[original.id]
        if isinstance(original, cp.Parameter):
            return cp.Constant(self._number(original), name=original.name())
        if isinstance(original, cp.Constant):
            return original
        # A perspective keeps its function beside its arguments, where a copy would not follow.
        is_perspective = type(original).__name__.lower().startswith("perspective")
        if is_perspective or not isinstance(original, cp.atoms.atom.Atom | cp.Constraint):
            raise InputError(
                f"A game cannot hold CVXPY's {type(original).__name__}. State it by atoms and constraints."
            )
        args, data = [self(arg) for arg in original.args], original.get_data() or []
        if any(isinstance(each, cp.Expression) and each.parameters() for each in data):  # such as Huber's M
            return type(original)(*args, *map(self._number, data))
        copy = original.copy(args)
        if isinstance(original, cp.Constraint):
            copy.label = original.label
        elif copy.shape != original.shape:  # Some releases of CVXPY forget a norm's keepdims.
            copy = cp.reshape(copy, original.shape, order="F")
        return copy

    def _number(self, value: Any) -> Any:
        if not isinstance(value, cp.Expression):
            return value
        if value.value is None:
            raise InputError(f"The parameter {value} has no value.")
        return value.value
