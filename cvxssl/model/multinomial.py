"""The multinomial cost logsumexp(z) − z_k, whose atom is a function of all of a row's terms together."""

from fractions import Fraction
from itertools import combinations

import numpy as np

from cvxssl.model.atoms import Atom, Expansion, Expression, Rigorous
from cvxssl.model.row_costs import RowCosts, combine_rows


class Minus(Atom):
    """−z. With the logsumexp beside it, the slope p − 1 of a term's cost is at least −1."""

    slope_range = (Fraction(-1), None)
    has_minimum = False

    def expression(self, z: Expression) -> Expression:
        return -z

    def expand(self, z: np.ndarray) -> Expansion:
        return -z, np.full(z.shape, -1.0), 0.0

    def value(self, z: Rigorous) -> Rigorous:
        return -z

    def slopes(self, z: Rigorous) -> tuple[Rigorous, Rigorous]:
        return z * 0 - 1, z * 0 - 1


def _softmax(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logsumexp of each column, and its gradient p."""
    top = z.max(0)
    parts = np.exp(z - top)
    total = parts.sum(0)
    return top + np.log(total), parts / total


def _enclosed_softmax(z: list[Rigorous]) -> list[Rigorous]:
    """p_k = e_k / (e_k + Σ_{j≠k} e_j) with e = exp(z − max z). It rises with e_k, and falls with the others."""
    top = np.max([x.high for x in z], axis=0)
    e = [(x - top).exp() for x in z]
    p = []
    for own, others in zip(e, combine_rows(1 - np.eye(len(z)), e), strict=True):
        least = own.of(own.low) * (own.of(own.low) + own.of(others.high)).inverse()
        largest = own.of(own.high) * (own.of(own.high) + own.of(others.low).clip(0, None)).inverse()
        p.append(least.hull(largest).clip(0, 1))
    return p


class Multinomial(RowCosts):
    """Term k is the score k, and every option's cost also has ln Σ_t e^(z_t), whose Hessian is diag(p) − p·pᵀ."""

    couples_terms = True
    is_balanced = True  # by q = p

    @property
    def effective_directions(self) -> np.ndarray:
        return self.directions[1:] - self.directions[0]

    def margins(self, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rivals, rows = np.nonzero(~allowed)
        labels = allowed.argmax(0)[rows]
        return rows, self.directions[labels] - self.directions[rivals]

    def common_expressions(self, z: list[Expression]) -> list[Expression]:
        import cvxpy as cp

        return [cp.log_sum_exp(cp.vstack(z), axis=0)]

    def option_values(self, z: np.ndarray, values: np.ndarray) -> np.ndarray:
        return values + _softmax(z)[0]

    def derivatives(
        self, z: np.ndarray, mass: np.ndarray, slopes: np.ndarray, curvatures: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The curvature is held as mass·p."""
        curvature = mass.sum(0) * _softmax(z)[1]
        return mass * slopes + curvature, curvature

    def hessian_row(self, curvature: np.ndarray, r: int) -> np.ndarray:
        p = curvature[r:] / np.maximum(curvature.sum(0), 1e-300)
        return curvature[r] * (np.eye(len(p), 1) - p)

    def hessian_diagonal(self, curvature: np.ndarray) -> np.ndarray:
        return curvature * (1 - curvature / np.maximum(curvature.sum(0), 1e-300))

    def hessian_times(self, curvature: np.ndarray, change: np.ndarray) -> np.ndarray:
        return curvature * (change - (curvature * change).sum(0) / np.maximum(curvature.sum(0), 1e-300))

    def balancing(self, z: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        return _softmax(z)[1]

    def option_costs(self, z: list[Rigorous]) -> list[Rigorous]:
        top = np.max([x.high for x in z], axis=0)
        total: Rigorous = sum((x - top).exp() for x in z)
        logsumexp = total.log() + top
        return [logsumexp - x for x in z]

    def option_rates(self, z: list[Rigorous], change: list[Rigorous]) -> list[Rigorous]:
        common: Rigorous = sum(p * dz for p, dz in zip(_enclosed_softmax(z), change, strict=True))
        return [common - dz for dz in change]

    def expected_slopes(self, z: list[Rigorous], q: list[Rigorous]) -> list[Rigorous]:
        return [p - part for p, part in zip(_enclosed_softmax(z), q, strict=True)]

    def least_curvatures(self, z: list[Rigorous], options: np.ndarray) -> list[tuple[np.ndarray, Rigorous]]:
        """diag(p) − p·pᵀ = Σ_{a<b} p_a·p_b·(e_a − e_b)·(e_a − e_b)ᵀ."""
        p = _enclosed_softmax(z)
        return [(self.directions[a] - self.directions[b], p[a] * p[b]) for a, b in combinations(range(len(p)), 2)]

    def dual_values(self, y: list[Rigorous], q: list[Rigorous], weight: np.ndarray) -> list[Rigorous]:
        """weight times the entropy of q + y / weight."""
        inverse = y[0].of(np.where(weight > 0, weight, 1)).inverse()
        return [-(part + slope * inverse).xlogx().weighted(weight) for part, slope in zip(q, y, strict=True)]
