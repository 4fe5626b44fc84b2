"""A Problem is immutable, so its functions keep the values that their parameters had when it was stated."""

from collections.abc import Callable, Iterator
from typing import Any

from cvxssl.errors import warn


class Frozen:
    """A user's function of CVXPY expressions. In its results, each parameter has its value of the first call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._values: list[Any] | None = None

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "Frozen":
        return function if isinstance(function, Frozen) else cls(function)

    def __repr__(self) -> str:
        return repr(self.function)

    def __call__(self, *arguments: Any) -> Any:
        from cvxssl.expressions import dcp
        from cvxssl.expressions.substitution import Substitution

        result = self.function(*arguments)
        is_list = isinstance(result, list | tuple | Iterator)
        parts = list(result) if is_list else [result]
        if all(map(dcp.can_be_read, parts)):
            parameters = {each.id: each for part in parts for each in part.parameters()}
            if parameters:
                kept = {variable.id: variable for part in parts for variable in part.variables()}
                values = dict(zip(parameters, self._first_values(list(parameters.values())), strict=True))
                parts = list(map(Substitution(kept | values), parts))
        return parts if is_list else parts[0]

    def _first_values(self, parameters: list[Any]) -> list[Any]:
        from cvxssl.expressions.substitution import Substitution

        if self._values is None:
            self._values = list(map(Substitution({}), parameters))
            names = ", ".join(sorted(parameter.name() for parameter in parameters))
            warn(
                f"A Problem is immutable, so it has fixed the present values of the parameters {names}. "
                "To change them, state a new Problem, or a cvxssl.Game."
            )
        return self._values
