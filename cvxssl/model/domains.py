"""Where CVXPY's atoms are defined. Outside that they may still have a value, so a domain counts as a constraint."""

import math
from typing import Any

from cvxssl.model.atoms import Expression


def own_domain(atom: Expression) -> list[Any]:
    """The constraints that this atom puts on its arguments.

    For power(x, 2.0) CVXPY lists x ≥ 0, though it evaluates and solves it as it does power(x, 2).
    """
    p = float(atom.p.value) if type(atom).__name__.lower().startswith("power") else 0.0
    if p >= 1 and math.frexp(p)[0] == 0.5:
        return []
    return atom._domain()


def domains(expression: Expression) -> list[Any]:
    """Those of all its atoms, without the variables' attributes."""
    if not expression.args or not expression.variables():
        return []
    return [*own_domain(expression), *(each for arg in expression.args for each in domains(arg))]
