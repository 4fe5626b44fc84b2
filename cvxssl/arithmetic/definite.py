"""Symmetric matrices that are proved positive definite: their log-determinants and inverses, in intervals.

A triangular W from Cholesky's factor nearly whitens S, so W·S·Wᵀ = I + E. A Frobenius norm ‖E‖ ≤ ρ < 1/2 proves that
S is positive definite, and bounds what the series of ln(I + E) and (I + E)⁻¹ leave out.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.rational import Exact, ExactMatrix


def transposed(matrices: Interval) -> Interval:
    return matrices.each(lambda ends: ends.swapaxes(-1, -2))


def product(left: Interval, right: Interval) -> Interval:
    """left @ right, for two matrices or two stacks of them."""
    centre, radius = left.midpoint()
    spread = (IntervalMatrix(radius) @ abs(right).high).high
    return IntervalMatrix(centre) @ right + Interval(-spread, spread)


def _diagonal(matrices: Interval) -> Interval:
    return matrices.each(lambda ends: ends.diagonal(0, -2, -1))


def _whitener(matrices: np.ndarray) -> np.ndarray:
    """NaN for a matrix that has no Cholesky factor."""
    found = np.full(matrices.shape, np.nan)
    for place in np.ndindex(matrices.shape[:-2]):
        with suppress(np.linalg.LinAlgError):
            found[place] = np.tril(np.linalg.inv(np.linalg.cholesky(matrices[place])))
    return found


@dataclass(frozen=True, eq=False)
class Definite:
    """A matrix S, or a stack (..., n, n), by its W and E. Where S is not proved positive definite, results are NaN."""

    whitener: np.ndarray
    error: Interval

    @classmethod
    def of(cls, matrices: Interval) -> "Definite":
        """Of their symmetric parts."""
        symmetric = (matrices + transposed(matrices)) * 0.5
        whitener = IntervalMatrix(_whitener(symmetric.midpoint()[0]))
        whitened = whitener @ transposed(whitener @ symmetric)
        return cls(whitener.matrix, whitened - np.eye(symmetric.low.shape[-1]))

    @classmethod
    def of_floats(cls, symmetric: np.ndarray) -> "Definite":
        """Of one matrix. E is computed without rounding, so that a nearly singular matrix loses no digits."""
        whitener = _whitener(symmetric)
        if not np.isfinite(whitener).all():
            return cls(whitener, Interval.of(whitener))
        whitened = ExactMatrix(whitener) @ (ExactMatrix(symmetric) @ whitener.T)
        error = whitened - Exact.of(np.eye(len(symmetric)))
        return cls(whitener, error.interval().each(lambda ends: ends.reshape(symmetric.shape)))

    @cached_property
    def radius(self) -> np.ndarray:
        """ρ, an upper bound on the Frobenius norm of E."""
        norm = self.error.square().sum_over(-1).sum_over(-1).power(0.5).high
        return np.where(norm < 0.5, norm, np.nan)

    @property
    def log_scale(self) -> Interval:
        """ln det S − ln det(W·S·Wᵀ), which is −2·Σ ln |W_ii|."""
        return abs(_diagonal(Interval.of(self.whitener))).log().sum_over(-1) * -2

    @property
    def log_det(self) -> Interval:
        """ln det(I + E) is within ρ² of the trace of E."""
        rest = Interval.of(self.radius).square().high
        return self.log_scale + _diagonal(self.error).sum_over(-1) + Interval(-rest, rest)

    def whitened(self, columns: Interval) -> Interval:
        """z = W·x, for each column x of (..., n, m)."""
        return IntervalMatrix(self.whitener) @ columns

    def inverse_form(self, z: Interval) -> Interval:
        """xᵀS⁻¹x for each whitened column: zᵀ(I + E)⁻¹z is zᵀz − zᵀEz, plus at most 2ρ²·zᵀz."""
        square = z.square().sum_over(-2)
        rest = (square * Interval.of(self.radius[..., None]).square() * 2).high
        return square - (z * product(self.error, z)).sum_over(-2) + Interval(0 * rest, rest)

    def solve(self, z: Interval) -> Interval:
        """S⁻¹x for each whitened column: Wᵀ(I + E)⁻¹z, where (I + E)⁻¹z is within 2ρ·‖z‖ of z."""
        rest = (z.square().sum_over(-2).power(0.5) * self.radius[..., None] * 2).high[..., None, :]
        return IntervalMatrix(self.whitener.swapaxes(-1, -2)) @ (z + Interval(-rest, rest))
