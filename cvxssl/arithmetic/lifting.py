"""Regular systems over the rationals.

The system is scaled to whole numbers first. Given rationals, flint would multiply the targets' denominators into the
matrix, and those have thousands of digits: 174 such equations took it 7.6 s, and 0.8 s after scaling.

flint then solves what takes a moment. It holds the interpreter until it is done, which is 0.8 s for 256 equations of
floats and grows with the fourth power of their number. So a longer solve is Dixon's p-adic lifting, written here, which
is within a tenth of flint's time and heeds the time limit and Ctrl-C after each digit.
"""

import secrets
from functools import reduce
from itertools import count

import numpy as np
from flint import fmpq, fmpz, fmpz_mat, nmod_mat

from cvxssl.arithmetic.rational import Exact, Integer, objects
from cvxssl.utils.clock import Clock

#: Ranks are taken modulo this prime too, and come out too low if it divides a determinant. Data can be made for any
#: fixed prime, and floats hit 2⁶¹ − 1 by themselves, so it is drawn. Results do not depend on which one it is.
PRIME = next(n for n in count(2**60 + secrets.randbits(59)) if fmpz(n).is_prime())
#: Up to so many digits × entries of the matrix × columns of targets, flint takes less than 0.2 s.
_BRIEF_WORK = 3_000_000
_EUCLID_STEPS_PER_CHECK = 1000
_DOING = "solving equations in rationals"


def solve_regular(matrix: np.ndarray, targets: np.ndarray, clock: Clock) -> np.ndarray:
    """The x with matrix @ x = targets, for a matrix that is regular modulo ``PRIME``.

    The targets are a vector, or a matrix with several as its columns.
    """
    # Each bit of an entry costs steps, so every row and every column becomes whole numbers with no common factor.
    rows = [Exact.of(row) for row in matrix]
    whole, row_factors = _without_factors(np.array([row.numerators for row in rows]))
    columns, column_factors = _without_factors(whole.T)
    row_denominators = objects(fmpq(row.denominator) for row in rows)
    row_scales = row_denominators / row_factors
    scaled_targets = Exact.of(targets.reshape(len(matrix), -1) * row_scales[:, None])

    found = _solve_whole(columns.T, scaled_targets.numerators, clock)
    denominator = found.denominator * scaled_targets.denominator
    solution = []
    for numerators, factor in zip(found.numerators, column_factors, strict=True):
        clock.check(_DOING)
        solution += [fmpq(numerator, denominator * factor) for numerator in numerators]
    return objects(solution, targets.shape)


def _without_factors(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row divided by its greatest common divisor, and those divisors."""
    factors = objects(reduce(fmpz.gcd, row) for row in rows)
    return rows // factors[:, None], factors


def _solve_whole(matrix: np.ndarray, targets: np.ndarray, clock: Clock) -> Exact:
    """By Cramer's rule and Hadamard's bound, enough digits of x in the base PRIME determine its fractions."""
    squares = matrix * matrix
    largest_denominator = min(squares.sum(0).prod(), squares.sum(1).prod()).isqrt() + 1
    largest_numerator = largest_denominator * abs(targets).sum(0).max()
    n_bits = (2 * largest_numerator * largest_denominator).bit_length()
    n_digits = n_bits // (PRIME.bit_length() - 1) + 1

    A = fmpz_mat(matrix.tolist())
    b = fmpz_mat(targets.tolist())
    if n_digits * len(matrix) * targets.size <= _BRIEF_WORK:
        numerators, denominator = A.solve(b).numer_denom()
        return Exact(objects(numerators.entries(), targets.shape), denominator)
    residues = _joined(_digits(A, b, n_digits, clock)).entries()
    x = _reconstructed(residues, fmpz(PRIME) ** n_digits, largest_numerator, clock)
    assert A * fmpz_mat(*targets.shape, x.numerators.tolist()) == b * x.denominator
    return Exact(x.numerators.reshape(targets.shape), x.denominator)


def _digits(A: fmpz_mat, b: fmpz_mat, n_digits: int, clock: Clock) -> list[fmpz_mat]:
    """The lowest digits of A⁻¹·b: each is A⁻¹·rest modulo PRIME, and leaves (rest − A·digit) / PRIME."""
    inverse = nmod_mat(A, PRIME).inv()
    rest = b
    digits = []
    for _ in range(n_digits):
        clock.check(_DOING)
        residues = (inverse * nmod_mat(rest, PRIME)).entries()
        digit = fmpz_mat(b.nrows(), b.ncols(), [int(residue) for residue in residues])
        digits.append(digit)
        rest = (rest - A * digit) / PRIME
    return digits


def _joined(digits: list[fmpz_mat]) -> fmpz_mat:
    """Σ digits[k]·PRIME^k, by halves."""
    if len(digits) == 1:
        return digits[0]
    half = len(digits) // 2
    return _joined(digits[:half]) + _joined(digits[half:]) * fmpz(PRIME) ** half


def _reconstructed(residues: list[Integer], modulus: Integer, largest_numerator: Integer, clock: Clock) -> Exact:
    """The fractions with these residues. They share most of their denominator, so only the first takes long."""
    denominator = fmpz(1)
    fractions = []
    for residue in residues:
        clock.check(_DOING)
        numerator, new_factor = _fraction_of(residue * denominator % modulus, modulus, largest_numerator, clock)
        denominator *= new_factor
        fractions.append((numerator, denominator))
    numerators = objects(numerator * (denominator // own) for numerator, own in fractions)
    return Exact(numerators, denominator)


def _fraction_of(
    residue: Integer, modulus: Integer, largest_numerator: Integer, clock: Clock
) -> tuple[Integer, Integer]:
    """The numerator and the denominator of the small fraction that has this residue, by Euclid's algorithm.

    Throughout, numerator ≡ denominator·residue.
    """
    last_numerator = modulus
    last_denominator = fmpz(0)
    numerator = residue
    denominator = fmpz(1)
    for step in count(1):
        if numerator <= largest_numerator:
            break
        if step % _EUCLID_STEPS_PER_CHECK == 0:
            clock.check(_DOING)
        quotient, remainder = divmod(last_numerator, numerator)
        next_denominator = last_denominator - quotient * denominator
        last_numerator = numerator
        last_denominator = denominator
        numerator = remainder
        denominator = next_denominator
    if denominator < 0:
        return -numerator, -denominator
    return numerator, denominator
