"""A game in any CVXPY expressions. They serve as a pattern only: each program gets variables of its own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import cvxpy as cp
import numpy as np

from cvxssl.expressions.substitution import Substitution
from cvxssl.expressions.variables import Variables
from cvxssl.model.atoms import Expression
from cvxssl.model.domains import domains, hidden_domains, is_power
from cvxssl.programs.pessimistic import Costs

#: An interior point is asked for this much slack in each inequality.
_SLACK = 1e-3
#: A solver leaves an argument about this near to the end of a domain that binds.
_ON_THE_EDGE = 1e-7


def with_domains(costs: Costs, of_costs: bool) -> Costs:
    """With the domains of the powers as constraints, which for some exponents CVXPY's cones leave out.

    The cones of the other atoms imply their domains. Those of the costs bind only if ``of_costs``.
    """
    parts = [costs.risk, *costs.constraints]
    if of_costs:
        parts += [*costs.common, *costs.by_label]
    limits = [limit for atom, limit in hidden_domains(*parts) if is_power(atom) and limit.is_dcp()]
    return costs._replace(constraints=[*costs.constraints, *limits])


def multipliers_of(costs: Costs, stated: Costs, unit: float) -> list[np.ndarray]:
    """After a solve in this unit: the dual values of the first constraints that the stated game has nodes for."""
    found = []
    for constraint in costs.constraints[: len(stated.constraints)]:
        if not isinstance(constraint, cp.constraints.Inequality | cp.constraints.Equality):
            break
        if constraint.dual_value is None:
            break
        found.append(unit * np.nan_to_num(np.ravel(constraint.dual_value, order="F"), posinf=0, neginf=0))
    return found


@dataclass(frozen=True, eq=False)
class ExpressionGame:
    """Three statements of one model, in the same variables and with no parameter.

    Attributes
    ----------
    stated : as it was written, and as the proofs read it; nothing is ``common``
    pessimistic, supervised : as the solvers get it, which may be with further variables
    centring : how a solver's variables give coef and the intercepts or thresholds, if they are not those themselves
    last_in_norm : of several minimisers, the baseline has the least norm of all other variables, and then of these
    """

    variables: list[cp.Variable]
    n_rows: int
    stated: Costs
    pessimistic: Costs
    supervised: Costs
    centring: Callable[[dict[str, Expression]], dict[str, Expression]] = dict
    last_in_norm: tuple[str, ...] = ()

    @cached_property
    def layout(self) -> Variables:
        return Variables.of(self.variables)

    @property
    def norms(self) -> list[np.ndarray]:
        """The weights of the scalars' squares in those norms. A symmetric variable holds most scalars twice."""
        first = np.zeros(self.layout.size)
        last = np.zeros(self.layout.size)
        for name, places in self.layout.places.items():
            np.add.at(last if name in self.last_in_norm else first, places, 1)
        return [weights for weights in (first, last) if weights.any()]

    def with_variables(self, costs: Costs, given: dict[str, Expression]) -> Costs:
        """With these expressions for the variables of these names, and new variables for the others."""
        substitution = Substitution({old.id: given[old.name()] for old in self.variables if old.name() in given})
        return substitution.costs(costs)

    def for_solver(self, costs: Costs) -> tuple[Costs, dict[str, Expression], Callable[[], np.ndarray | None]]:
        """A copy to solve; what stands for each variable in it; and a function that then gives all scalars."""
        own = list(map(Substitution({}), self.variables))
        given = self.centring({variable.name(): variable for variable in own})

        def solved() -> np.ndarray | None:
            is_solved = any(variable.value is not None for variable in own) or not costs.risk.variables()
            for variable in own:
                if variable.value is None:  # The program lacks it.
                    variable.save_value(np.zeros(variable.shape))
            w = np.zeros(self.layout.size)
            for name, part in given.items():
                w[self.layout.places[name]] = part.value
            return w if is_solved and np.isfinite(w).all() else None

        return self.with_variables(costs, given), given, solved

    def _at(self, w: np.ndarray) -> Substitution:
        return Substitution({v.id: cp.Constant(w[self.layout.places[v.name()]]) for v in self.variables})

    def float_risk(self, w: np.ndarray) -> float:
        return float(self._at(w)(self.stated.risk).value)

    def float_costs(self, w: np.ndarray) -> np.ndarray:
        """(U, K)."""
        return np.column_stack([np.zeros(self.n_rows) + cost.value for cost in map(self._at(w), self.stated.by_label)])

    def binding_atoms(self, w: np.ndarray) -> list[Expression]:
        """The atoms whose domains hold these weights back, though no stated constraint says so."""
        stated = self.stated
        at = self._at(w)
        found = hidden_domains(stated.risk, *stated.by_label, *stated.constraints)
        return [atom for atom, limit in found if np.max(at(limit.expr).value, initial=-np.inf) > -_ON_THE_EDGE]

    def labeled_as(self, q: np.ndarray) -> "ExpressionGame":
        """R_q: the costs that q (U, K) expects become part of the risk."""

        def expected(costs: Costs) -> Costs:
            parts = [*costs.common, *map(cp.multiply, q.T, costs.by_label)] if self.n_rows else []
            return Costs(sum(map(cp.sum, parts), costs.risk), [], [cp.Constant(0.0)] * q.shape[1], costs.constraints)

        program = expected(self.pessimistic)
        return replace(self, n_rows=0, stated=expected(self.stated), pessimistic=program, supervised=program)

    def labeled_as_one_of(self, labelings: np.ndarray) -> "ExpressionGame":
        """The game with one row, whose label t costs what the labeling t of (T, U, K) does on all rows."""

        def one_row(costs: Costs) -> Costs:
            totals = [sum(map(cp.sum, map(cp.multiply, q.T, costs.by_label))) for q in labelings]
            return costs._replace(by_label=[cp.reshape(total, (1,), order="F") for total in totals])

        return replace(self, n_rows=1, stated=one_row(self.stated), pessimistic=one_row(self.pessimistic))

    def limits(self, with_costs: bool) -> Iterator[tuple[str, cp.Constraint]]:
        """Each constraint by its name, and each that a variable's attributes or an atom's domain implies."""
        stated = self.stated
        for place, constraint in enumerate(stated.constraints):
            name = f"the constraint of {constraint.label}" if constraint.label else f"constraints[{place}]"
            yield name, constraint
            yield from ((f"the domain of {name}", each) for arg in constraint.args for each in domains(arg))
        for variable in self.variables:
            yield from ((f"the attributes of {variable.name()}", each) for each in variable.domain)
        yield from (("the domain of the risk", each) for each in domains(stated.risk))
        if with_costs:
            for k, cost in enumerate(stated.by_label):
                yield from ((f"the domain of costs[{k}]", each) for each in domains(cost))

    def most_broken(self, w: np.ndarray, with_costs: bool) -> tuple[float, str]:
        """By how much, in floats, these weights break one of the limits, and which."""
        at = self._at(w)
        most = 0.0, ""
        for name, limit in self.limits(with_costs):
            amount = float(np.abs(at(limit).residual).max(initial=0))  # In some releases of CVXPY it has a sign.
            if not np.isnan(amount):
                most = max(most, (amount, name))
        return most

    def interior_program(self, w: np.ndarray, with_costs: bool) -> tuple[cp.Problem, Callable[[], np.ndarray | None]]:
        """min ‖x − w‖² − Σ s, where each inequality holds with a slack 0 ≤ s ≤ _SLACK."""
        slacks = []
        limits = []
        for _, limit in self.limits(with_costs):
            if not limit.is_dcp():
                continue
            if isinstance(limit, cp.constraints.Inequality):  # small ≤ large
                small, large = limit.args
                slacks.append(cp.Variable(limit.shape, bounds=[0, _SLACK]))
                limit = limit.copy([small, large - slacks[-1]])
            elif isinstance(limit, cp.constraints.NonNeg | cp.SOC):  # Their first argument must be large.
                large, *others = limit.args
                slacks.append(cp.Variable(large.shape, bounds=[0, _SLACK]))
                limit = limit.copy([large - slacks[-1], *others])
            limits.append(limit)
        distances = [cp.sum_squares(v - w[self.layout.places[v.name()]]) for v in self.variables]
        costs, _, solved = self.for_solver(Costs(sum(distances) - sum(map(cp.sum, slacks)), [], [], limits))
        return cp.Problem(cp.Minimize(costs.risk), costs.constraints), solved
