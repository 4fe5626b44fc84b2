"""Linear and integer programs over the labelings that the knowledge allows."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy

from cvxssl.errors import SolverError
from cvxssl.model.labelings import Polytope
from cvxssl.programs.solvers.highs import run_highs
from cvxssl.utils.clock import Clock, OutOfTime
from cvxssl.utils.matrices import Matrix

_TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
#: The status of scipy.optimize.milp.
_INFEASIBLE = 2
#: HiGHS takes larger bounds for infinite.
_LARGEST_BOUND = 1e15
#: From so many rows on, the interior-point method is tried before the simplex method.
_MANY_ROWS = 5000
#: Soft labels that differ by less are tied.
_TIE = 1e-6


class NoHardLabeling(Exception):
    """A search in integers has shown that no hard labeling meets the knowledge."""


def _waited_for(
    solve: Callable[..., "scipy.optimize.OptimizeResult"], options: dict[str, float], G: Matrix
) -> "scipy.optimize.OptimizeResult":
    """HiGHS's answer on whether the knowledge can be met."""
    with Clock(interruptible=False) as clock:
        return run_highs(solve, options, G, clock, "checking the knowledge")


def _row_sums(n_rows: int, n_classes: int) -> Matrix:
    """The matrix that sums each row of q."""
    return scipy.sparse.kron(scipy.sparse.eye_array(n_rows), np.ones((1, n_classes)), format="csr")


def _scaled(knowledge: Polytope) -> tuple[Matrix, np.ndarray]:
    """G and h, with each row times its ``row_scale``."""
    scale = knowledge.row_scale
    return scipy.sparse.csr_array(knowledge.G * scale[:, None]), knowledge.h * scale


def _regrets(differences: np.ndarray) -> np.ndarray:
    """How far each label is below its row's largest difference."""
    return differences.max(1, keepdims=True) - differences


def _finite(differences: np.ndarray) -> np.ndarray:
    return np.nan_to_num(differences, posinf=1e300, neginf=-1e300)


class _RowGroups(NamedTuple):
    """Rows that neither G nor the costs tell apart are one unknown, so a count over a million is a tiny LP.

    Attributes
    ----------
    first, sizes : each group's first row, and its number of rows
    group : each row's group
    G : the first rows' columns of G
    """

    first: np.ndarray
    sizes: np.ndarray
    group: np.ndarray
    G: Matrix

    @classmethod
    def of(cls, G: Matrix, costs: np.ndarray) -> "_RowGroups":
        """Rows are compared by a random combination of their costs (U, K) and their columns of G."""
        rng = np.random.default_rng(0)
        n_classes = costs.shape[1]
        by_cell = (rng.random(G.shape[0]) @ G).reshape(costs.shape) + costs
        hashes = by_cell @ rng.random(n_classes)
        _, first, group, sizes = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
        cells = first[:, None] * n_classes + np.arange(n_classes)
        return cls(first, sizes, group, G[:, cells.ravel()])

    def labeling(self, counts: np.ndarray) -> np.ndarray:
        """The q (U, K) that gives each group these counts of the labels, with as few soft rows as can be."""
        group_starts = np.cumsum(self.sizes) - self.sizes
        place_in_group = np.empty(len(self.group))
        order = np.argsort(self.group, kind="stable")
        place_in_group[order] = np.arange(len(order)) - np.repeat(group_starts, self.sizes)
        cumulative_counts = np.cumsum(counts.reshape(len(self.first), -1).clip(0), axis=1)
        cumulative_q = np.clip(cumulative_counts[self.group] - place_in_group[:, None], 0, 1)
        cumulative_q[:, -1] = 1
        return np.diff(cumulative_q, axis=1, prepend=0)


def some_labeling(knowledge: Polytope, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The q of least t with Gq ≤ h + t; and multipliers ν that, if t > 0, mark the inequalities in conflict."""
    G, h = _scaled(knowledge)
    n_rows = G.shape[1] // n_classes
    if not n_rows:
        return np.zeros((0, n_classes)), np.eye(1, len(h), int(h.argmin()))[0]
    groups = _RowGroups.of(G, np.zeros((n_rows, n_classes)))
    n_groups = len(groups.first)
    solve = partial(
        scipy.optimize.linprog,
        np.append(np.zeros(n_groups * n_classes), 1),
        A_ub=scipy.sparse.hstack([groups.G, -np.ones((len(h), 1))]),
        b_ub=np.clip(h, -_LARGEST_BOUND, _LARGEST_BOUND),
        A_eq=scipy.sparse.hstack([_row_sums(n_groups, n_classes), np.zeros((n_groups, 1))]),
        b_eq=groups.sizes,
    )
    result = _waited_for(solve, _TIGHT, groups.G)
    if result.x is None:
        raise SolverError(f"The LP that checks the knowledge failed: {result.message}")
    multipliers = -result.ineqlin.marginals
    return groups.labeling(result.x[:-1]), np.where(multipliers > 1e-9, multipliers, 0) * knowledge.row_scale


def worst_labeling(
    differences: np.ndarray, knowledge: Polytope, clock: Clock | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The q (U, K) of largest Σ q·differences, and the multipliers ν of the knowledge.

    If the LP fails or the time runs out, they are those without the knowledge, which give a wider bound.
    """
    differences = _finite(differences)
    n_rows, n_classes = differences.shape
    hard = np.eye(n_classes)[differences.argmax(1)]
    if not len(knowledge) or (knowledge.G @ hard.ravel() <= knowledge.h).all():
        return hard, np.zeros(len(knowledge))

    G, h = _scaled(knowledge)
    regrets = _regrets(differences)
    unit = 1.0
    if regrets.any():
        unit = np.quantile(regrets[regrets > 0], 0.9) * 1e-2
    solve = partial(
        scipy.optimize.linprog,
        np.minimum(regrets / unit, 1e12).ravel(),
        A_ub=G,
        b_ub=np.minimum(h, _LARGEST_BOUND),
        A_eq=_row_sums(n_rows, n_classes),
        b_eq=np.ones(n_rows),
    )
    methods = ["highs-ds", "highs-ipm"]
    if n_rows >= _MANY_ROWS:
        methods.reverse()
    with suppress(OutOfTime), clock or Clock(interruptible=False) as waiting:
        for method in methods:
            result = run_highs(partial(solve, method=method), _TIGHT, G, waiting, "finding the worst labeling")
            if result.status == 0:
                q = np.where(result.x < 1e-11, 0, result.x).reshape(differences.shape)
                multipliers = np.maximum(-result.ineqlin.marginals, 0) * knowledge.row_scale * unit
                return q / q.sum(1, keepdims=True), multipliers
    return hard, np.zeros(len(knowledge))


def worst_multipliers(differences: np.ndarray, knowledge: Polytope, clock: Clock) -> np.ndarray:
    """The multipliers of :func:`worst_labeling`, found sooner where many rows have the same differences."""
    G, h = _scaled(knowledge)
    groups = _RowGroups.of(G, differences)
    G_of_groups = scipy.sparse.csr_array(groups.G * np.repeat(groups.sizes, differences.shape[1]))
    differences_of_groups = differences[groups.first] * groups.sizes[:, None]
    _, multipliers = worst_labeling(differences_of_groups, Polytope(G_of_groups, h), clock)
    return multipliers * knowledge.row_scale


def worst_hard_labeling(differences: np.ndarray, knowledge: Polytope, seconds: float) -> np.ndarray | None:
    """The hard q (U, K) of largest Σ q·differences that HiGHS finds in this time, if it finds one.

    It meets the knowledge to the solver's tolerance. Raises :class:`NoHardLabeling` if none does.
    """
    G, h = _scaled(knowledge)
    regrets = _regrets(_finite(differences))
    regrets /= regrets.max() or 1
    groups = _RowGroups.of(G, regrets)
    row_sums = _row_sums(len(groups.first), regrets.shape[1])
    constraints = [
        scipy.optimize.LinearConstraint(groups.G, ub=np.clip(h, -_LARGEST_BOUND, _LARGEST_BOUND)),
        scipy.optimize.LinearConstraint(row_sums, groups.sizes, groups.sizes),
    ]
    options = {"time_limit": seconds, "mip_rel_gap": 1e-9}
    costs = 1e6 * regrets[groups.first].ravel()  # HiGHS stops at an absolute gap of 1e-6.
    result = _waited_for(partial(scipy.optimize.milp, costs, constraints=constraints, integrality=1), options, groups.G)
    if result.status == _INFEASIBLE:
        raise NoHardLabeling
    if result.x is None:
        return None
    return groups.labeling(np.rint(result.x))


def least_mistakes(old: np.ndarray, knowledge: Polytope, clock: Clock) -> np.ndarray:
    """The labels that are best against the predictions ``old`` under the worst labeling, to the rounding of an LP.

    With p_i in the simplex as row i's label, the label k costs 1 − p_ik. The sum of maxes is then

        minimise    Σ_i t_i + h·ν
        subject to  t_i ≥ [old_i = k] − p_ik − (Gᵀν)_ik     for each label k, and ν ≥ 0.

    If the LP fails, the labels are ``old``.
    """
    G, h = _scaled(knowledge)
    n_classes = G.shape[1] // len(old)
    is_old = np.eye(n_classes)[old]
    groups = _RowGroups.of(G, is_old)
    is_old = is_old[groups.first]
    n_groups = len(is_old)
    sums = _row_sums(n_groups, n_classes)
    # Of equally good labels, those that change least. All changes together cost less than a tenth of a mistake.
    for_changes = (1 - is_old) * groups.sizes[:, None] * 0.1 / len(old)
    solve = partial(
        scipy.optimize.linprog,
        np.concatenate([for_changes.ravel(), np.minimum(h, _LARGEST_BOUND), groups.sizes]),  # for p, ν and t
        A_ub=-scipy.sparse.hstack([scipy.sparse.eye_array(is_old.size), groups.G.T, sums.T]),
        b_ub=-is_old.ravel(),
        A_eq=scipy.sparse.hstack([sums, scipy.sparse.csr_array((n_groups, len(h) + n_groups))]),
        b_eq=np.ones(n_groups),
        bounds=[(0, None)] * (is_old.size + len(h)) + [(None, None)] * n_groups,
        method="highs-ipm",
    )
    result = run_highs(solve, {}, groups.G, clock, "finding the labels with the least mistakes")
    if result.x is None:
        return old
    p = result.x[: is_old.size].reshape(is_old.shape)
    return (p + _TIE * is_old).argmax(1)[groups.group]


def least_conflict(contradicts: Callable[[list[int]], bool], kept: list[int], suspects: list[int]) -> list[int]:
    """Suspects that contradict together with the kept ones, none of which can be left out; found by halving."""
    if kept and contradicts(kept):
        return []
    if len(suspects) == 1:
        return suspects
    half = len(suspects) // 2
    first = suspects[:half]
    second = suspects[half:]
    late = least_conflict(contradicts, kept + first, second)
    return least_conflict(contradicts, kept + late, first) + late
