"""Linear and integer programs over the labelings that the knowledge allows."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import scipy

from cvxssl.errors import SolverError
from cvxssl.model.labelings import Polytope
from cvxssl.utils.clock import Clock, OutOfTime

_TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
#: The status of scipy.optimize.milp.
_INFEASIBLE = 2


class NoHardLabeling(Exception):
    """A search in integers has shown that no hard labeling meets the knowledge."""


def _checked(solve: Callable[..., Any], *arguments: Any, **settings: Any) -> Any:
    """HiGHS's answer on whether the knowledge can be met."""
    with Clock(interruptible=False) as clock:
        return clock.wait(partial(solve, *arguments, **settings), "checking the knowledge")


def _row_sums(n_rows: int, n_classes: int) -> Any:
    return scipy.sparse.kron(scipy.sparse.eye_array(n_rows), np.ones((1, n_classes)), format="csr")


def _scaled(knowledge: Polytope) -> tuple[Any, np.ndarray, np.ndarray]:
    scale = knowledge.row_scale
    return scipy.sparse.csr_array(knowledge.G * scale[:, None]), knowledge.h * scale, scale


def _alike(G: Any, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, Any]:
    """Rows that neither G nor the costs (U, K) tell apart are one unknown, so a count over a million is a tiny LP.

    Returns each group's first row, each row's group, the groups' sizes, and the first rows' columns of G.
    """
    rng, n_classes = np.random.default_rng(0), costs.shape[1]
    marks = ((rng.random(G.shape[0]) @ G).reshape(costs.shape) + costs) @ rng.random(n_classes)
    _, first, group, sizes = np.unique(marks, return_index=True, return_inverse=True, return_counts=True)
    return first, group, sizes, G[:, (first[:, None] * n_classes + np.arange(n_classes)).ravel()]


def some_labeling(knowledge: Polytope, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The q that violates the knowledge least; and multipliers ν that, if it does violate it, put the blame."""
    G, h, scale = _scaled(knowledge)
    n_rows = G.shape[1] // n_classes
    if not n_rows:
        return np.zeros((0, n_classes)), np.eye(1, len(h), int(h.argmin()))[0]
    first, group, sizes, columns = _alike(G, np.zeros((n_rows, n_classes)))
    result = _checked(
        scipy.optimize.linprog,
        np.append(np.zeros(columns.shape[1]), 1),
        A_ub=scipy.sparse.hstack([columns, -np.ones((len(h), 1))]),
        b_ub=np.clip(h, -1e15, 1e15),
        A_eq=scipy.sparse.hstack([_row_sums(len(first), n_classes), np.zeros((len(first), 1))]),
        b_eq=sizes,
        options=_TIGHT,
    )
    if result.x is None:
        raise SolverError(f"The LP that checks the knowledge failed: {result.message}")
    multipliers = np.where(result.ineqlin.marginals < -1e-9, -result.ineqlin.marginals, 0) * scale
    return _spread(result.x[:-1].reshape(-1, n_classes), group, sizes), multipliers


def _spread(counts: np.ndarray, group: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The q (U, K) that gives each group these counts of the labels, with as few soft rows as can be."""
    order = np.argsort(group, kind="stable")
    rank = np.empty(len(group))
    rank[order] = np.arange(len(group)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    filled = np.clip(np.cumsum(counts.clip(0), axis=1)[group] - rank[:, None], 0, 1)
    filled[:, -1] = 1
    return np.diff(filled, axis=1, prepend=0)


def worst_labeling(
    differences: np.ndarray, knowledge: Polytope, clock: Clock | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The q (U, K) of largest Σ q·differences, and the multipliers ν of the knowledge.

    If the LP fails or the time runs out, they are those without the knowledge, which give a wider bound.
    """
    differences = np.nan_to_num(differences, posinf=1e300, neginf=-1e300)
    hard = np.eye(differences.shape[1])[differences.argmax(1)]
    if not len(knowledge) or (knowledge.G @ hard.ravel() <= knowledge.h).all():
        return hard, np.zeros(len(knowledge))
    G, h, scale = _scaled(knowledge)
    regrets = differences.max(1, keepdims=True) - differences
    unit = np.quantile(regrets[regrets > 0], 0.9) * 1e-2 if regrets.any() else 1.0
    costs, sums = np.minimum(regrets / unit, 1e12).ravel(), _row_sums(*differences.shape)
    solve = partial(scipy.optimize.linprog, costs, G, np.minimum(h, 1e15), sums, np.ones(len(differences)))
    with suppress(OutOfTime), clock or Clock(interruptible=False) as waiting:
        for method in ("highs-ds", "highs-ipm")[:: 1 if len(differences) < 5000 else -1]:
            options = _TIGHT | {"time_limit": max(waiting.remaining, 0)}
            result = waiting.wait(partial(solve, method=method, options=options), "finding the worst labeling")
            if result.status == 0:
                q = np.where(result.x < 1e-11, 0, result.x).reshape(differences.shape)
                return q / q.sum(1, keepdims=True), np.maximum(-result.ineqlin.marginals, 0) * scale * unit
    return hard, np.zeros(len(knowledge))


def worst_multipliers(differences: np.ndarray, knowledge: Polytope, clock: Clock) -> np.ndarray:
    """The multipliers of :func:`worst_labeling`, found sooner where many rows have the same differences."""
    G, h, scale = _scaled(knowledge)
    first, _, sizes, columns = _alike(G, differences)
    of_groups = Polytope(scipy.sparse.csr_array(columns * np.repeat(sizes, differences.shape[1])), h)
    return worst_labeling(differences[first] * sizes[:, None], of_groups, clock)[1] * scale


def worst_hard_labeling(differences: np.ndarray, knowledge: Polytope, seconds: float) -> np.ndarray | None:
    """The hard q (U, K) of largest Σ q·differences that HiGHS finds in this time, if it finds one.

    It meets the knowledge to the solver's tolerance. Raises :class:`NoHardLabeling` if none does.
    """
    G, h, _ = _scaled(knowledge)
    differences = np.nan_to_num(differences, posinf=1e300, neginf=-1e300)
    regrets = differences.max(1, keepdims=True) - differences
    regrets /= regrets.max() or 1
    first, group, sizes, columns = _alike(G, regrets)
    constraints = [
        scipy.optimize.LinearConstraint(columns, ub=np.clip(h, -1e15, 1e15)),
        scipy.optimize.LinearConstraint(_row_sums(len(first), regrets.shape[1]), sizes, sizes),
    ]
    options = {"time_limit": seconds, "mip_rel_gap": 1e-9}
    costs = 1e6 * regrets[first].ravel()  # HiGHS stops at an absolute gap of 1e-6.
    result = _checked(scipy.optimize.milp, costs, constraints=constraints, integrality=1, options=options)
    if result.status == _INFEASIBLE:
        raise NoHardLabeling
    return None if result.x is None else _spread(np.rint(result.x).reshape(len(first), -1), group, sizes)


def least_conflict(contradicts: Callable[[list[int]], bool], kept: list[int], suspects: list[int]) -> list[int]:
    """Suspects that contradict together with the kept ones, none of which can be left out; found by halving."""
    if kept and contradicts(kept):
        return []
    if len(suspects) == 1:
        return suspects
    first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
    late = least_conflict(contradicts, kept + first, second)
    return least_conflict(contradicts, kept + late, first) + late
