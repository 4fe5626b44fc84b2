"""An exact feasibility LP, for repairing a point that is nearly feasible."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from flint import fmpz

from cvxssl.arithmetic.elimination import Elimination, Equation
from cvxssl.arithmetic.linear import require_true_rank
from cvxssl.arithmetic.rational import ONE, ZERO, Rational, approximate
from cvxssl.utils.clock import Clock

#: After this many pivots that gain nothing, Bland's rule takes over, which cannot cycle.
_PATIENCE = 20
#: In choosing the first basis, a bound further away than this is as good as none.
_FAR = 1e6


@dataclass(frozen=True)
class LPResult:
    """The nonzero ``moves`` of a solution; or else ``farkas``, a y with yᵀ·A·δ < yᵀ·b for every δ in bounds.

    Both are None if the pivots ran out.
    """

    moves: Equation | None = None
    farkas: dict[Hashable, Rational] | None = None


class FeasibilityLP:
    """Find δ with A·δ = b and low ≤ δ ≤ high, where the bounds hold 0. Equations have names of the caller's choice."""

    def __init__(self) -> None:
        self._names: dict[Hashable, int] = {}
        self.equations: list[Equation] = []
        self.columns: list[Equation] = []
        self._bounds: list[tuple[Rational | None, Rational | None]] = []
        self._targets: Equation = {}

    def _equation(self, name: Hashable) -> int:
        if name not in self._names:
            self._names[name] = len(self.equations)
            self.equations.append({})
        return self._names[name]

    def mentions(self, name: Hashable) -> bool:
        return name in self._names

    def require(self, name: Hashable, target: Rational) -> None:
        """Set an entry of b; the others are 0."""
        if target:
            self._targets[self._equation(name)] = target

    def add(self, column: Mapping[Any, Rational], low: Rational | None, high: Rational | None) -> int:
        """Add a variable, and return its number. A bound that is None is infinite."""
        variable = len(self.columns)
        entries = {self._equation(name): value for name, value in column.items() if value}
        self.columns.append(entries)
        self._bounds.append((low, high))
        for e, value in entries.items():
            self.equations[e][variable] = value
        return variable

    def basis(self, clock: Clock) -> Elimination:
        """A basis of the variables that are furthest from their bounds."""
        slack = []
        for bounds in self._bounds:
            near, far = sorted(map(_distance, bounds))
            slack.append(math.log2(near + 1e-20 * min(far, 1) + 1e-200))
        return Elimination(self.equations, clock, slack)

    def solve(self, clock: Clock, max_pivots: float = math.inf) -> LPResult:
        """The first phase of the simplex method: reduce the sum by which basic variables exceed their bounds."""
        factors = self.basis(clock)
        values, missing = factors.solve(self._targets)
        if not missing and not self._excess(values):
            return LPResult(values)

        basic = set(factors.basic)
        names = list(self._names)
        for e in factors.dependent:
            artificial = self.add({names[e]: ONE}, ZERO, ZERO)
            basic.add(artificial)
            values[artificial] = missing.get(e, ZERO)
        basis_changed = bool(factors.dependent)
        n_pivots = 0
        n_stalls = 0
        excess = self._excess(values)
        while excess:
            clock.tick("pivoting in rationals")
            n_pivots += 1
            if n_pivots > max_pivots:
                return LPResult()
            if basis_changed:
                factors = self._factored(basic, clock)
            multipliers = factors.solve_transposed(excess)
            entering, sign = self._entering(multipliers, basic, values, by_bland=n_stalls > _PATIENCE)
            if entering is None:
                return LPResult(farkas={names[e]: multiplier for e, multiplier in multipliers.items()})
            step, leaving = self._move(factors, values, entering, sign)
            n_stalls = 0 if step else n_stalls + 1
            basis_changed = leaving != entering
            basic = (basic | {entering}) - {leaving}
            excess = self._excess(values)
        return LPResult({variable: value for variable, value in values.items() if value})

    def _factored(self, basic: set[int], clock: Clock) -> Elimination:
        equations = []
        for equation in self.equations:
            equations.append({variable: entry for variable, entry in equation.items() if variable in basic})
        factors = Elimination(equations, clock)
        require_true_rank(not factors.dependent)
        return factors

    def _excess(self, values: Equation) -> Equation:
        """+1 for each variable above its bounds, −1 for each below."""
        excess = {}
        for variable, value in values.items():
            low, high = self._bounds[variable]
            if low is not None and value < low:
                excess[variable] = -ONE
            elif high is not None and value > high:
                excess[variable] = ONE
        return excess

    def _entering(
        self, multipliers: Equation, basic: set[int], values: Equation, by_bland: bool
    ) -> tuple[int | None, int]:
        """A variable outside the basis whose move reduces the excess, and the sign of that move."""
        common = reduce(fmpz.lcm, (multiplier.q for multiplier in multipliers.values()), fmpz(1))
        gains: Equation = defaultdict(int)
        for e, multiplier in multipliers.items():
            whole = multiplier * common
            for variable, coefficient in self.equations[e].items():
                if variable not in basic:
                    gains[variable] += coefficient * whole

        choices = []
        for variable, gain in gains.items():
            sign = 1 if gain > 0 else -1
            reach = self._reach(variable, values, sign * ONE)
            if reach is None:
                reach = ONE
            if gain and reach > 0:
                priority = 0 if by_bland else abs(gain) * min(reach, ONE)
                choices.append((priority, -variable, sign))
        if not choices:
            return None, 0
        _, negated_variable, sign = max(choices)
        return -negated_variable, sign

    def _move(self, factors: Elimination, values: Equation, entering: int, sign: int) -> tuple[Rational, int]:
        """Change the values until a variable meets a bound. Returns the step, and that variable."""
        followers, _ = factors.solve(self.columns[entering])
        rates = {variable: -sign * rate for variable, rate in followers.items()}
        rates[entering] = sign * ONE
        stops = []
        for variable, rate in rates.items():
            reach = self._reach(variable, values, rate)
            if reach is not None:
                stops.append((reach, variable))
        step, leaving = min(stops)
        for variable, rate in rates.items():
            values[variable] = values.get(variable, ZERO) + step * rate
        return step, leaving

    def _reach(self, variable: int, values: Equation, rate: Rational) -> Rational | None:
        """The step at which a variable meets the next bound on its way; None if there is none."""
        value = values.get(variable, ZERO)
        if rate > 0:
            behind, ahead = self._bounds[variable]
        else:
            ahead, behind = self._bounds[variable]
        if behind is not None:
            step = (behind - value) / rate
            if step > 0:
                return step
        if ahead is not None:
            step = (ahead - value) / rate
            if step >= 0:
                return step
        return None


def shifted_bound(bound: Rational | None, value: Rational) -> Rational | None:
    """The bound on a variable's change from this value. None is infinite."""
    return None if bound is None else bound - value


def _distance(bound: Rational | None) -> float:
    if bound is None:
        return _FAR
    return min(abs(approximate(bound)), _FAR)
