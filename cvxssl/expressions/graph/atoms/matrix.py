"""The atoms of a positive definite matrix. They read the symmetric part S of the last n² entries of a group."""

import math

import numpy as np

from cvxssl.arithmetic.definite import Definite, transposed
from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.graph.atoms.base import Flags, GraphAtom, Parameter


def _matrix(u: Interval) -> Definite:
    """S of each group at each point, (groups, points, n, n)."""
    n = math.isqrt(u.low.shape[1])
    entries = transposed(u)[..., -n * n :]
    return Definite.of(entries.each(lambda ends: ends.reshape(*ends.shape[:2], n, n)))


def _whitened_vector(u: Interval, matrix: Definite) -> Interval:
    """The n entries before the matrix."""
    return matrix.whitened(transposed(u)[..., : matrix.whitener.shape[-1], None])


def _as_entries(matrices: Interval) -> Interval:
    """Back to (groups, entries, points)."""
    return transposed(matrices.each(lambda ends: ends.reshape(*ends.shape[:2], -1)))


class _OfDefinite(GraphAtom):
    has_domain = True

    def contains(self, u: Interval, parameter: Parameter) -> np.ndarray:
        return np.isfinite(_matrix(u).radius)

    def monotone(self, nonneg: np.ndarray, nonpos: np.ndarray, parameter: Parameter) -> tuple[Flags, Flags]:
        return False, False


class LogDet(_OfDefinite):
    """ln det S, whose slopes are S⁻¹."""

    def value(self, u: Interval, parameter: Parameter) -> Interval:
        return _matrix(u).log_det

    def slopes(self, u: Interval, value: Interval, parameter: Parameter) -> Interval:
        matrix = _matrix(u)
        return _as_entries(matrix.solve(Interval.of(matrix.whitener)))  # The whitened identity is the whitener.

    def curvature(self, parameter: Parameter) -> int:
        return -1

    def sign(self, nonneg: np.ndarray, nonpos: np.ndarray) -> tuple[Flags, Flags]:
        return False, False


class MatrixFrac(_OfDefinite):
    """xᵀS⁻¹x. With y = S⁻¹x, its slopes are 2y and −y·yᵀ: the rows of (2, −y)·yᵀ."""

    def value(self, u: Interval, parameter: Parameter) -> Interval:
        matrix = _matrix(u)
        return matrix.inverse_form(_whitened_vector(u, matrix))[..., 0]

    def slopes(self, u: Interval, value: Interval, parameter: Parameter) -> Interval:
        matrix = _matrix(u)
        y = matrix.solve(_whitened_vector(u, matrix))
        factors = (-y).each(lambda ends: np.insert(ends, 0, 2.0, axis=-2))
        return _as_entries(factors * transposed(y))
