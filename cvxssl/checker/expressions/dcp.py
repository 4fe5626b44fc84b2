"""The rules of disciplined convex programming, for one entry at a time.

An entry's traits are bits. They hold wherever every atom below it is inside its domain. RISING means that it never
falls as a variable rises, and FALLING that it never rises.
"""

from collections.abc import Iterable

CONVEX, CONCAVE, NONNEG, NONPOS, RISING, FALLING = 1, 2, 4, 8, 16, 32
AFFINE, SIGNS, CONSTANT = CONVEX | CONCAVE, NONNEG | NONPOS, RISING | FALLING
VARIABLE, NOTHING, POSITIVE_CONSTANT = AFFINE | RISING, AFFINE | SIGNS | CONSTANT, AFFINE | NONNEG | CONSTANT


def has(traits: int, wanted: int) -> bool:
    return traits & wanted == wanted


def negated(traits: int) -> int:
    """Each trait changes places with its opposite."""
    return (traits & (CONVEX | NONNEG | RISING)) << 1 | (traits & (CONCAVE | NONPOS | FALLING)) >> 1


def of_sum(terms: Iterable[int]) -> int:
    result = NOTHING
    for traits in terms:
        result &= traits
    return result


def of_composition(curvature: int, sign: int, directions: list[int], arguments: list[int]) -> int:
    """The traits of an atom with that curvature and sign, which is RISING, FALLING or neither in each argument."""
    result = curvature | CONSTANT
    for direction, argument in zip(directions, arguments, strict=True):
        kept = (argument if direction & RISING else 0) | (negated(argument) if direction & FALLING else 0)
        result &= kept | sum(both for both in (AFFINE, CONSTANT) if has(argument, both))
    return result | sign | (AFFINE if has(result, CONSTANT) else 0)
