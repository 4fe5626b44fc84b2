"""The rules of disciplined convex programming (DCP), for one entry at a time.

An entry's DCP attributes are bits, one for each property that is proved. They hold wherever every atom below the entry
is inside its domain. RISING means that it never falls as a variable rises, and FALLING that it never rises.
"""

from collections.abc import Iterable

DCPAttributes = int

# The opposite of each property is the next bit.
CONVEX = 1
CONCAVE = 2
NONNEG = 4
NONPOS = 8
RISING = 16
FALLING = 32

UNKNOWN = 0
AFFINE = CONVEX | CONCAVE
SIGNS = NONNEG | NONPOS
CONSTANT = RISING | FALLING

VARIABLE = AFFINE | RISING
POSITIVE_CONSTANT = AFFINE | NONNEG | CONSTANT
ZERO_CONSTANT = AFFINE | SIGNS | CONSTANT


def has(attributes: DCPAttributes, wanted: DCPAttributes) -> bool:
    """Whether all the wanted properties are proved."""
    return attributes & wanted == wanted


def negated(attributes: DCPAttributes) -> DCPAttributes:
    """Each property changes places with its opposite."""
    firsts = attributes & (CONVEX | NONNEG | RISING)
    seconds = attributes & (CONCAVE | NONPOS | FALLING)
    return (firsts << 1) | (seconds >> 1)


def of_sum(terms: Iterable[DCPAttributes]) -> DCPAttributes:
    """A sum has the properties that all its terms have."""
    result = ZERO_CONSTANT
    for attributes in terms:
        result &= attributes
    return result


def of_composition(
    curvature: DCPAttributes, sign: DCPAttributes, monotonicity: list[DCPAttributes], arguments: list[DCPAttributes]
) -> DCPAttributes:
    """Of f(arguments), where f has that curvature and sign, and is RISING, FALLING or neither in each argument.

    It is convex if f is, and each argument is affine, or convex where f rises, or concave where f falls. It rises if
    each argument is constant, or rises where f rises, or falls where f falls. The same holds for the opposites.
    """
    result = curvature | CONSTANT
    for direction, argument in zip(monotonicity, arguments, strict=True):
        allowed = UNKNOWN
        if direction & RISING:
            allowed |= argument
        if direction & FALLING:
            allowed |= negated(argument)
        if has(argument, AFFINE):
            allowed |= AFFINE
        if has(argument, CONSTANT):
            allowed |= CONSTANT
        result &= allowed
    if has(result, CONSTANT):
        result |= AFFINE
    return result | sign
