"""The atoms of a positive definite matrix. They read the symmetric part S of the last n² entries of a group."""

import math
from contextlib import suppress

import numpy as np

from cvxssl.arithmetic.definite import Definite, transposed
from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.graph.atoms.base import AtomHessian, Flags, FloatExpansion, GraphAtom, Parameter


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


def _float_inverse(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """S⁻¹ (groups, n, n) and ln det S, in floats. Both are NaN where S is not positive definite."""
    n = math.isqrt(u.shape[1])
    matrices = u[:, -n * n :].reshape(-1, n, n)
    inverses = np.full(matrices.shape, np.nan)
    log_dets = np.full(len(u), np.nan)
    for group, matrix in enumerate(matrices):
        with suppress(np.linalg.LinAlgError):
            factor = np.linalg.cholesky((matrix + matrix.T) / 2)
            whitener = np.linalg.inv(factor)
            inverses[group] = whitener.T @ whitener
            log_dets[group] = 2 * np.log(factor.diagonal()).sum()
    return inverses, log_dets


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

    def expand(self, u: np.ndarray, parameter: Parameter) -> FloatExpansion:
        """Along a symmetric change E, the slopes change by −S⁻¹·E·S⁻¹."""
        inverses, log_dets = _float_inverse(u)
        products = np.einsum("gik,gjl->gijkl", inverses, inverses)
        block = -(products + products.swapaxes(3, 4)).reshape(*u.shape, -1) / 2
        curvature = AtomHessian(np.zeros(u.shape), block=np.nan_to_num(block))
        return FloatExpansion(log_dets, inverses.reshape(u.shape), curvature)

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

    def expand(self, u: np.ndarray, parameter: Parameter) -> FloatExpansion:
        """The Hessian is 2·Jᵀ·S⁻¹·J, where J is the derivative of x − S·y at a fixed y."""
        inverses, _ = _float_inverse(u)
        n = inverses.shape[1]
        x = u[:, :n]
        y = np.einsum("gij,gj->gi", inverses, x)
        slopes = np.hstack([2 * y, -np.einsum("gi,gj->gij", y, y).reshape(len(u), -1)])
        by_entry = np.einsum("ik,gl->gikl", np.eye(n), y)
        by_matrix = (by_entry + by_entry.swapaxes(2, 3)).reshape(len(u), n, -1) / 2
        J = np.concatenate([np.broadcast_to(np.eye(n), inverses.shape), -by_matrix], axis=2)
        block = 2 * J.swapaxes(1, 2) @ inverses @ J
        return FloatExpansion((x * y).sum(1), slopes, AtomHessian(np.zeros(u.shape), block=np.nan_to_num(block)))
