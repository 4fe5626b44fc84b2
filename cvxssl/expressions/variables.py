"""The variables of any model, and one vector of all their scalars."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.atoms import Expression
from cvxssl.utils.arguments import as_floats


def is_symmetric(variable: Expression) -> bool:
    """In its last two axes."""
    return any(variable.attributes[name] for name in ("symmetric", "PSD", "NSD"))


@dataclass(frozen=True, eq=False)
class Variables:
    """For each variable's name, where its entries lie in the vector of all scalars. A symmetric one uses them twice."""

    places: dict[str, np.ndarray]

    @classmethod
    def of(cls, variables: Sequence[Expression]) -> "Variables":
        places = {}
        start = 0
        for variable in variables:
            numbers = np.arange(variable.size).reshape(variable.shape)
            if is_symmetric(variable):
                _, distinct = np.unique(np.minimum(numbers, numbers.swapaxes(-1, -2)), return_inverse=True)
                numbers = distinct.reshape(variable.shape)
            places[variable.name()] = start + numbers
            start += int(numbers.max()) + 1
        return cls(places)

    @property
    def size(self) -> int:
        return 1 + max(int(part.max()) for part in self.places.values())

    def values(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """Read-only, since a bound is proved for these very floats."""
        values = {name: np.array(x[places]) for name, places in self.places.items()}
        for array in values.values():
            array.flags.writeable = False
        return values

    def vector(self, values: object, name: str) -> np.ndarray:
        if not isinstance(values, Mapping) or set(values) != set(self.places):
            found = list(values) if isinstance(values, Mapping) else f"a {type(values).__name__}"
            raise InputError(f"{name} must be a dict with the keys {list(self.places)}, not {found}.")
        x = np.zeros(self.size)
        for key, places in self.places.items():
            part = as_floats(values[key], f"{name}'s {key!r}")
            if part.shape != places.shape:
                raise InputError(f"{name}'s {key!r} has the shape {part.shape}, but the variable has {places.shape}.")
            x[places] = part
            if not np.array_equal(x[places], part):
                raise InputError(f"{name}'s {key!r} must be exactly symmetric, as the variable is.")
        return x
