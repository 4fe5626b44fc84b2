"""Linear equations over the rationals, and the choice of columns that span."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy
from flint import fmpq_mat, nmod_mat

from cvxssl.arithmetic.lifting import PRIME, solve_regular
from cvxssl.arithmetic.rational import ZERO, Exact, approximate, objects
from cvxssl.errors import SolverError
from cvxssl.utils.clock import Clock

Equation = dict[int, Any]


def as_flint(matrix: np.ndarray) -> Any:
    return fmpq_mat(*matrix.shape, matrix.ravel().tolist())


def pivots(modular: Any) -> list[int]:
    """The first columns of a modular matrix that span the others."""
    echelon, rank = modular.rref()
    found, column = [], 0
    for row in range(rank):
        while not int(echelon[row, column]):
            column += 1
        found.append(column)
    return found


def independent_columns(matrix: np.ndarray) -> list[int]:
    """The first columns of a rational matrix that span the others."""
    if not matrix.size:
        return []
    entries = [int(x.numerator % PRIME) * pow(int(x.denominator % PRIME), -1, PRIME) if x else 0 for x in matrix.flat]
    return pivots(nmod_mat(*matrix.shape, [entry % PRIME for entry in entries], PRIME))


def require_true_rank(holds: Any) -> None:
    """Whatever rests on a rank checks its result exactly, and passes the outcome here."""
    if not holds:
        raise SolverError("An exact step failed, as a determinant is a multiple of its random prime. Run it again.")


def _basis(matrix: np.ndarray) -> tuple[list[int], list[int]]:
    """The rows and columns of a largest regular submatrix."""
    columns = independent_columns(matrix)
    rows = list(range(len(matrix))) if len(columns) == len(matrix) else independent_columns(matrix[:, columns].T)
    return rows, columns


def _times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Over one denominator, since long fractions are slow to add."""
    if not matrix.size:
        return np.full(len(matrix), ZERO, dtype=object)
    whole = Exact.of(vector)
    return objects((as_flint(matrix) * as_flint(whole.numerators[:, None]) / whole.denominator).entries())


def solve_any(matrix: np.ndarray, targets: np.ndarray, clock: Clock) -> np.ndarray | None:
    """Some solution of matrix @ x = targets, with zeros for dependent columns; else None."""
    rows, columns = _basis(matrix)
    solution = np.full(matrix.shape[1], ZERO, dtype=object)
    if columns:
        solution[columns] = solve_regular(matrix[np.ix_(rows, columns)], targets[rows], clock)
    others = sorted(set(range(len(matrix))) - set(rows))
    return solution if (_times(matrix[others], solution) == targets[others]).all() else None


def null_space(matrix: np.ndarray) -> dict[int, np.ndarray]:
    """For each dependent column, the null vector that is 1 there and 0 at the other dependent columns."""
    rows, columns = _basis(matrix)
    dependent = sorted(set(range(matrix.shape[1])) - set(columns))
    vectors = np.full((matrix.shape[1], len(dependent)), ZERO, dtype=object)
    if columns and dependent:
        found = as_flint(matrix[np.ix_(rows, columns)]).solve(as_flint(-matrix[np.ix_(rows, dependent)]))
        vectors[columns] = objects(found.entries(), (len(columns), -1))
    vectors[dependent, range(len(dependent))] += 1
    return {} if any((as_flint(matrix) * as_flint(vectors)).entries()) else dict(zip(dependent, vectors.T, strict=True))


def pivoted(columns: np.ndarray, tolerance: float = 0.0) -> tuple[np.ndarray, int]:
    """Float columns in the order of pivoted QR, with each row scaled to one size; and their rank."""
    if not columns.size:
        return np.arange(columns.shape[1]), 0
    columns = np.nan_to_num(columns)
    if len(columns) == 1:
        return np.argsort(-np.abs(columns[0]), kind="stable"), int(columns.any())
    sizes = np.abs(columns).max(1, keepdims=True)
    triangle, order = scipy.linalg.qr(
        columns / np.where(sizes > 0, sizes, 1), mode="r", pivoting=True, check_finite=False
    )
    diagonal = np.abs(triangle.diagonal())
    return order, int((diagonal > tolerance * diagonal[0]).sum())


def spanning(slack: np.ndarray, columns: Callable[[np.ndarray], np.ndarray], size: int) -> np.ndarray:
    """About twice ``size`` candidates with much slack whose columns span as much as those of all that have any."""
    n_candidates = np.count_nonzero(slack > 0)
    spread = n_candidates // (200 * size + 20_000) + 1  # Of very many, a part is likely to do.
    for step, count in ((spread, 20 * size + 100), (1, 4_000_000 // size)):
        pool = step * np.flatnonzero(slack[::step] > 0)
        sample = pool if len(pool) <= count else pool[np.argpartition(-slack[pool], count)[:count]]
        matrix = columns(sample) * slack[sample]
        order, rank = pivoted(matrix, 1e-9)
        if rank >= size or len(sample) == n_candidates:
            break
    rest = order[size:]
    return sample[np.concatenate([order[:size], rest[pivoted(matrix[:, rest])[0][: size + 2]]])]


def _magnitude(x: Any) -> int:
    return int(x.p.bit_length() - x.q.bit_length())


class Elimination:
    """A basis of sparse rational equations, factored.

    Equations that cause little fill are eliminated one by one, and flint takes the dense rest. ``slack`` is the
    base-2 logarithm of how far each variable can move; the basis prefers those that can. Without it, any will do.
    """

    def __init__(self, equations: Sequence[Equation], clock: Clock, slack: Sequence[float] | None = None) -> None:
        self._clock = clock
        rows = {e: dict(equation) for e, equation in enumerate(equations)}
        users: dict[int, set[int]] = defaultdict(set)
        for e, row in rows.items():
            for variable in row:
                users[variable].add(e)
        self._steps: list[tuple[int, int, Equation, list[tuple[int, Any]]]] = []
        self.dependent: list[int] = []
        queue, postponed = [(len(row), e) for e, row in rows.items()], []
        heapq.heapify(queue)
        while queue:
            clock.check("eliminating in rationals")
            _, e = heapq.heappop(queue)
            row = rows[e]
            if not row:
                self.dependent.append(e)
                del rows[e]
                continue
            scores = {v: 0.0 if slack is None else slack[v] + _magnitude(c) for v, c in row.items()}
            best = max(scores.values())
            pivot = min((v for v in row if scores[v] >= best - 8), key=lambda v: (len(users[v]), -scores[v]))
            if len(users[pivot]) > 3 and (len(row) - 1) * (len(users[pivot]) - 1) > 200 and len(row) > 4:
                postponed.append(e)
                continue
            self._eliminate(e, pivot, rows, users)
        self._factor_rest([(e, rows[e]) for e in postponed], slack)
        self.basic = [pivot for _, pivot, _, _ in self._steps] + self._columns

    def _eliminate(self, e: int, pivot: int, rows: dict[int, Equation], users: dict[int, set[int]]) -> None:
        row = rows.pop(e)
        for variable in row:
            users[variable].discard(e)
        updates = [(other, rows[other].pop(pivot) / row[pivot]) for other in sorted(users.pop(pivot))]
        for other, factor in updates:
            target = rows[other]
            for variable, coefficient in row.items():
                if variable == pivot:
                    continue
                if value := target.get(variable, ZERO) - factor * coefficient:
                    target[variable] = value
                    users[variable].add(other)
                else:
                    del target[variable]
                    users[variable].discard(other)
        self._steps.append((e, pivot, row, updates))

    def _factor_rest(self, rest: list[tuple[int, Equation]], slack: Sequence[float] | None) -> None:
        variables = sorted({variable for _, row in rest for variable in row})
        matrix = objects((row.get(v, ZERO) for _, row in rest for v in variables), (len(rest), len(variables)))
        if slack is not None and variables:
            floats = np.array([approximate(x) for x in matrix.flat]).reshape(matrix.shape)
            order = pivoted(floats * 2.0 ** np.array([slack[v] for v in variables]))[0]
            matrix, variables = matrix[:, order], [variables[j] for j in order]
        rows, columns = _basis(matrix)
        others = sorted(set(range(len(rest))) - set(rows))
        self._rows, self._columns = [rest[i][0] for i in rows], [variables[j] for j in columns]
        self._others = [rest[i][0] for i in others]
        self.dependent += self._others
        self._square, self._below = matrix[np.ix_(rows, columns)], matrix[np.ix_(others, columns)]

    def solve(self, targets: Mapping[int, Any]) -> tuple[Equation, Equation]:
        """The nonzero values of the basic variables, and what is then missing from each dependent equation."""
        rest = dict(targets)
        for e, _, _, updates in self._steps:
            if value := rest.get(e):
                for other, factor in updates:
                    rest[other] = rest.get(other, ZERO) - factor * value
        values: Equation = {}
        if self._columns:
            found = solve_regular(self._square, objects(rest.get(e, ZERO) for e in self._rows), self._clock)
            values = {v: x for v, x in zip(self._columns, found, strict=True) if x}
            for e, used in zip(self._others, _times(self._below, found), strict=True):
                rest[e] = rest.get(e, ZERO) - used
        for e, pivot, row, _ in reversed(self._steps):
            self._clock.check("eliminating in rationals")
            if value := rest.get(e, ZERO) - sum(c * values[v] for v, c in row.items() if v in values):
                values[pivot] = value / row[pivot]
        return values, {e: rest[e] for e in self.dependent if rest.get(e)}

    def solve_transposed(self, costs: Mapping[int, Any]) -> Equation:
        """The multiplier of each equation with which every basic variable's column adds up to its cost."""
        rest, multipliers = dict(costs), {}
        for e, pivot, row, _ in self._steps:
            if rest.get(pivot):
                multipliers[e] = rest[pivot] / row[pivot]
                for variable, coefficient in row.items():
                    rest[variable] = rest.get(variable, ZERO) - coefficient * multipliers[e]
        if self._columns:
            target = objects(rest.get(v, ZERO) for v in self._columns)
            multipliers.update(zip(self._rows, solve_regular(self._square.T, target, self._clock), strict=True))
        for e, _, _, updates in reversed(self._steps):
            multipliers[e] = multipliers.get(e, ZERO) - sum(f * multipliers.get(other, ZERO) for other, f in updates)
        return {e: value for e, value in multipliers.items() if value}
