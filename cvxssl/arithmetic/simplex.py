"""An exact feasibility LP, for repairing a point that is nearly feasible."""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import reduce
from typing import Any

from flint import fmpz

from cvxssl.arithmetic.linear import Elimination, Equation, require_true_rank
from cvxssl.arithmetic.rational import ONE, ZERO, approximate
from cvxssl.utils.clock import Clock

#: After this many pivots that gain nothing, Bland's rule takes over, which cannot cycle.
_PATIENCE = 20


@dataclass(frozen=True)
class Outcome:
    """The nonzero ``moves`` of a solution; or else ``farkas``, a y with yᵀ·A·δ < yᵀ·b for every δ in bounds.

    Both are None if the pivots ran out.
    """

    moves: Equation | None = None
    farkas: dict[Any, Any] | None = None


class FeasibilityLP:
    """Find δ with A·δ = b and low ≤ δ ≤ high, where the bounds hold 0. Equations have names of the caller's choice."""

    def __init__(self) -> None:
        self._names: dict[Hashable, int] = {}
        self.equations: list[Equation] = []
        self.columns: list[Equation] = []
        self._bounds: list[tuple[Any, Any]] = []
        self._targets: Equation = {}

    def _equation(self, name: Hashable) -> int:
        if name not in self._names:
            self._names[name] = len(self.equations)
            self.equations.append({})
        return self._names[name]

    def mentions(self, name: Hashable) -> bool:
        return name in self._names

    def require(self, name: Hashable, target: Any) -> None:
        """Set an entry of b; the others are 0."""
        if target:
            self._targets[self._equation(name)] = target

    def add(self, column: dict[Any, Any], low: Any, high: Any) -> int:
        """Add a variable, and return its number. A bound that is None is infinite."""
        variable = len(self.columns)
        self.columns.append({self._equation(name): value for name, value in column.items() if value})
        self._bounds.append((low, high))
        for e, value in self.columns[-1].items():
            self.equations[e][variable] = value
        return variable

    def basis(self, clock: Clock) -> Elimination:
        """A basis of the variables that are furthest from their bounds."""
        slack = []
        for bounds in self._bounds:
            near, far = sorted(1e6 if end is None else min(abs(approximate(end)), 1e6) for end in bounds)
            slack.append(math.log2(near + 1e-20 * min(far, 1) + 1e-200))
        return Elimination(self.equations, clock, slack)

    def solve(self, clock: Clock, max_pivots: float = math.inf) -> Outcome:
        """The first phase of the simplex method: reduce the sum by which basic variables exceed their bounds."""
        factors = self.basis(clock)
        values, missing = factors.solve(self._targets)
        if not missing and not self._excess(values):
            return Outcome(values)
        basic, names = set(factors.basic), list(self._names)
        for e in factors.dependent:
            stand_in = self.add({names[e]: ONE}, ZERO, ZERO)
            basic.add(stand_in)
            values[stand_in] = missing.get(e, ZERO)
        stalls, count, changed = 0, 0, bool(factors.dependent)
        while excess := self._excess(values):
            clock.tick("pivoting in rationals")
            if (count := count + 1) > max_pivots:
                return Outcome()
            if changed:
                factors = Elimination([{v: c for v, c in row.items() if v in basic} for row in self.equations], clock)
                require_true_rank(not factors.dependent)
            multipliers = factors.solve_transposed(excess)
            entering, sign = self._entering(multipliers, basic, values, bland=stalls > _PATIENCE)
            if entering is None:
                return Outcome(farkas={names[e]: multiplier for e, multiplier in multipliers.items()})
            rates = {v: -sign * rate for v, rate in factors.solve(self.columns[entering])[0].items()}
            rates[entering] = sign * ONE
            step, leaving = min((s, v) for v in rates if (s := self._reach(v, values, rates[v])) is not None)
            for variable, rate in rates.items():
                values[variable] = values.get(variable, ZERO) + step * rate
            stalls, changed = 0 if step else stalls + 1, leaving != entering
            basic = (basic | {entering}) - {leaving}
        return Outcome({variable: value for variable, value in values.items() if value})

    def _excess(self, values: Equation) -> Equation:
        """+1 for each variable above its bounds, −1 for each below."""
        excess = {}
        for variable, value in values.items():
            low, high = self._bounds[variable]
            if (low is not None and value < low) or (high is not None and value > high):
                excess[variable] = ONE if value > 0 else -ONE
        return excess

    def _entering(
        self, multipliers: Equation, basic: set[int], values: Equation, bland: bool
    ) -> tuple[int | None, int]:
        common = reduce(fmpz.lcm, (multiplier.q for multiplier in multipliers.values()), fmpz(1))
        gains: dict[int, Any] = defaultdict(int)
        for e, multiplier in multipliers.items():
            whole = multiplier * common
            for variable, coefficient in self.equations[e].items():
                if variable not in basic:
                    gains[variable] += coefficient * whole
        choices = []
        for variable, gain in gains.items():
            reach = self._reach(variable, values, ONE if gain > 0 else -ONE)
            if gain and (reach is None or reach > 0):
                promise = 0 if bland else abs(gain) * (ONE if reach is None else min(reach, ONE))
                choices.append((promise, -variable, 1 if gain > 0 else -1))
        if not choices:
            return None, 0
        _, variable, sign = max(choices)
        return -variable, sign

    def _reach(self, variable: int, values: Equation, rate: Any) -> Any:
        """The step at which a variable meets the next bound on its way; None if there is none."""
        value, (behind, ahead) = values.get(variable, ZERO), self._bounds[variable][:: 1 if rate > 0 else -1]
        if behind is not None and (step := (behind - value) / rate) > 0:
            return step
        if ahead is not None and (step := (ahead - value) / rate) >= 0:
            return step
        return None
