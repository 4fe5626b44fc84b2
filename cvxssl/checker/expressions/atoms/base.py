"""What an atom is, and the rules that several atoms share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from ... import limits
from ...arithmetic import ZERO, Q, Vector
from ...limits import Invalid, require
from ...reading import number
from ..dcp import CONVEX, FALLING, NONNEG, NONPOS, RISING, UNKNOWN, DCPAttributes
from ..intervals import HALF, Interval, add, mul, neg, smaller, sub

Group = list[Interval]
NO_SUCH_STEP = "an atom has no step of that form"
ON_A_KINK = "a group on a kink has no listed slopes"
OUT_OF_RANGE = "an exponent is outside its atom's range"


class Atom(ABC):
    """A function from a group u of ``width`` numbers to one number. A node applies one to each group of its input.

    Unless a subclass says otherwise, it takes no parameter, is defined everywhere, and has no sign or monotonicity.
    """

    least_width: ClassVar[int | None] = None  # None if the width is 1
    is_restricted: ClassVar[bool] = False  # whether it has a domain, which ``is_in_domain`` then tests
    degree: int | None = None  # of its pieces, if they are polynomials; it then has an exact value and exact slopes
    is_quadratic = False  # whether it is one quadratic form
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

    def exact_slopes(self, u: Vector) -> Vector:
        """The gradient. A kink is refused."""
        raise NotImplementedError

    def is_above(self, slopes: Vector, mass: Q) -> bool:
        """Whether mass·f(u) ≥ slopes·u is proved for all u, where mass > 0. Only for atoms with f(t·u) = t·f(u)."""
        return False

    def gap_of_entry(self, u: Group, slopes: Group, j: int, size: Interval) -> Interval:
        """A lower bound on the distance of f from its tangent with these slopes, once u_j has moved by the size."""
        require(self.least_width is None, NO_SUCH_STEP)
        (x,) = u
        (slope,) = slopes

        def rise(probe: Interval) -> Interval:
            require(self.is_in_domain([probe]), "a step is not proved to stay inside its atom's domain")
            change = sub(self.slopes([probe])[0], slope)
            return change if self.curvature & CONVEX else neg(change)

        return gap_of_convex(rise, x, size)

    def gap_of_difference(self, u: Group, slopes: Group, j: int, k: int, size: Interval) -> Interval:
        """As ``gap_of_entry``, once u_j − u_k has moved by the size."""
        raise Invalid(NO_SUCH_STEP)

    def change(self, shift: Vector) -> Q | None:
        """f(u + shift) − f(u), if that is proved to be the same for all u."""
        if any(shift):
            return None
        return ZERO


def gap_of_convex(slope: Callable[[Interval], Interval], x: Interval, size: Interval) -> Interval:
    """A lower bound on a convex function ≥ 0 that has these slopes, from x ± size on: its tangent at x ± size/2."""
    half = mul(HALF, size)
    right = slope(add(x, half))
    left = neg(slope(sub(x, half)))
    return mul(half, smaller(left, right))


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


def nonneg_if_any(u: list[DCPAttributes]) -> DCPAttributes:
    if any(argument & NONNEG for argument in u):
        return NONNEG
    return UNKNOWN


def common_value(values: Vector) -> Q | None:
    """The value of all entries, if they are equal."""
    if all(x == values[0] for x in values):
        return values[0]
    return None
