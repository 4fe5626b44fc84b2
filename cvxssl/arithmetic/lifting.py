"""Regular systems over the rationals, by Dixon's p-adic lifting.

flint's own solver cannot be stopped. It also multiplies the targets' denominators into the matrix, and here those
have thousands of digits while the matrix has the few of the data.
"""

import secrets
from functools import reduce
from itertools import count
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz, fmpz_mat, nmod_mat

from cvxssl.arithmetic.rational import Exact, objects
from cvxssl.utils.clock import Clock

#: Ranks are taken modulo this prime too, and come out too low if it divides a determinant. Data can be made for any
#: fixed prime, and floats hit 2⁶¹ − 1 by themselves, so it is drawn. Results do not depend on which one it is.
PRIME = next(n for n in count(2**60 + secrets.randbits(59)) if fmpz(n).is_prime())
#: Up to so many equations, flint's solver is done at once.
_FEW = 24
_DOING = "solving equations in rationals"


def solve_regular(matrix: np.ndarray, targets: np.ndarray, clock: Clock) -> np.ndarray:
    """The x with matrix @ x = targets, for a vector of targets and a matrix that is regular modulo ``PRIME``."""
    size = len(matrix)
    if size <= _FEW:
        return objects(fmpq_mat(matrix.tolist()).solve(fmpq_mat(size, 1, targets.tolist())).entries())
    # Each bit of an entry costs steps, so every row and every column becomes whole numbers with no common factor.
    rows = [Exact.of(row) for row in matrix]
    whole, row_factors = _without_factors(np.array([row.numerators for row in rows]))
    columns, column_factors = _without_factors(whole.T)
    scaled = Exact.of(targets * objects(fmpq(row.denominator) for row in rows) / row_factors)
    found, result = _solve_whole(columns.T, scaled.numerators, clock), []
    for numerator, factor in zip(found.numerators, column_factors, strict=True):
        clock.check(_DOING)
        result.append(fmpq(numerator, found.denominator * scaled.denominator * factor))
    return objects(result)


def _without_factors(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    factors = objects(reduce(fmpz.gcd, row) for row in rows)
    return rows // factors[:, None], factors


def _solve_whole(matrix: np.ndarray, targets: np.ndarray, clock: Clock) -> Exact:
    """By Cramer's rule and Hadamard's bound, enough digits of x in the base PRIME determine its fractions."""
    squares = matrix * matrix
    most_denominator = min(squares.sum(0).prod(), squares.sum(1).prod()).isqrt() + 1
    most_numerator = most_denominator * abs(targets).sum()
    n_digits = (2 * most_numerator * most_denominator).bit_length() // (PRIME.bit_length() - 1) + 1
    A, b = fmpz_mat(matrix.tolist()), fmpz_mat(len(targets), 1, targets.tolist())
    inverse, rest, digits = nmod_mat(A, PRIME).inv(), b, []
    for _ in range(n_digits):
        clock.check(_DOING)
        digits.append(fmpz_mat(len(targets), 1, [int(x) for x in (inverse * nmod_mat(rest, PRIME)).entries()]))
        rest = (rest - A * digits[-1]) / PRIME
    # The fractions share most of their denominator, so after the first one Euclid has little to do.
    modulus, denominator, found = fmpz(PRIME) ** n_digits, fmpz(1), []
    for residue in _joined(digits).entries():
        clock.check(_DOING)
        numerator, further = _fraction_of(residue * denominator % modulus, modulus, most_numerator, clock)
        denominator *= further
        found.append((numerator, denominator))
    numerators = [numerator * (denominator // own) for numerator, own in found]
    assert A * fmpz_mat(len(numerators), 1, numerators) == b * denominator
    return Exact(objects(numerators), denominator)


def _joined(digits: list[Any]) -> Any:
    """Σ digits[k]·PRIME^k, by halves."""
    if len(digits) == 1:
        return digits[0]
    half = len(digits) // 2
    return _joined(digits[:half]) + _joined(digits[half:]) * fmpz(PRIME) ** half


def _fraction_of(residue: Any, modulus: Any, most_numerator: Any, clock: Clock) -> tuple[Any, Any]:
    """The numerator and the denominator of the small fraction that has this residue, by Euclid's algorithm."""
    (a, s), (b, t), steps = (modulus, fmpz(0)), (residue, fmpz(1)), 0
    while b > most_numerator:
        if not (steps := steps + 1) % 1000:
            clock.check(_DOING)
        quotient, remainder = divmod(a, b)
        (a, s), (b, t) = (b, t), (remainder, s - quotient * t)
    return (b, t) if t > 0 else (-b, -t)
