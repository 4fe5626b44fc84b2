"""What an atom is, and the rules that several atoms share."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from ... import limits
from ...arithmetic import ZERO, Q, Vector
from ...limits import require
from ...reading import number
from ..dcp import FALLING, NONNEG, NONPOS, RISING, UNKNOWN, DCPAttributes
from ..intervals import Interval

Group = list[Interval]
OUT_OF_RANGE = "an exponent is outside its atom's range"


class Atom(ABC):
    """A function from a group u of ``width`` numbers to one number. A node applies one to each group of its input.

    Unless a subclass says otherwise, it takes no parameter, is defined everywhere, and has no sign or monotonicity.
    """

    least_width: ClassVar[int | None] = None  # None if the width is 1
    is_restricted: ClassVar[bool] = False  # whether it has a domain, which ``is_in_domain`` then tests
    is_rational = False  # whether ``exact_value`` gives its value at fractions
    curvature: DCPAttributes  # CONVEX, CONCAVE, AFFINE or UNKNOWN

    def __init__(self, parameter: Any, width: int) -> None:
        require(parameter is None, "an atom that takes no parameter has one")

    @classmethod
    def for_groups(cls, parameter: Any, width: int, count: int) -> list["Atom"]:
        """The atom of each group of a node."""
        return [cls(parameter, width)] * count

    @abstractmethod
    def value(self, u: Group) -> Interval:
        """Encloses the value at every point of u."""

    @abstractmethod
    def slopes(self, u: Group) -> Group:
        """Encloses a subgradient at every point of u. Where u holds a kink, it encloses all the slopes there."""

    def is_in_domain(self, u: Group) -> bool:
        """Whether every point of u is proved to be."""
        return True

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        """NONNEG, NONPOS, both or neither."""
        return UNKNOWN

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        """RISING, FALLING, both or neither, for each argument."""
        return [UNKNOWN] * len(u)

    def exact_value(self, u: Vector) -> Q:
        raise NotImplementedError

    def change(self, shift: Vector) -> Q | None:
        """f(u + shift) − f(u), if that is proved to be the same for all u."""
        if any(shift):
            return None
        return ZERO


def monotone_by_sign(u: list[DCPAttributes]) -> list[DCPAttributes]:
    """The monotonicity of a function that rises with |u_j|."""
    result = []
    for argument in u:
        direction = UNKNOWN
        if argument & NONNEG:
            direction |= RISING
        if argument & NONPOS:
            direction |= FALLING
        result.append(direction)
    return result


def read_exponent(value: Any) -> Q:
    p = number(value, "an exponent", limits.MAX_SETTING_BITS)
    require(abs(p) <= Q(limits.MAX_POWER), f"an exponent is larger than the limit of {limits.MAX_POWER}")
    return p
