"""The parts of a CVXPY expression, and where its atoms are defined.

Outside its domain an atom may still have a value, so a domain counts as a constraint.
"""

import math
from collections.abc import Iterator
from typing import Any

from cvxssl.model.atoms import Expression


def parts_with_heights(*expressions: Expression) -> Iterator[tuple[Expression, int]]:
    """Each part once, after its arguments, with the number of levels below it. It takes any depth."""
    heights: dict[int, int] = {}
    pending = list(reversed(expressions))
    while pending:
        part = pending[-1]
        unseen = [arg for arg in reversed(part.args) if id(arg) not in heights]
        pending += unseen
        if not unseen and id(pending.pop()) not in heights:
            heights[id(part)] = max((heights[id(arg)] + 1 for arg in part.args), default=0)
            yield part, heights[id(part)]


def is_power(atom: Expression) -> bool:
    return type(atom).__name__ in ("Power", "PowerApprox")


def own_domain(atom: Expression) -> list[Any]:
    """The constraints that this atom puts on its arguments.

    For power(x, 2.0) CVXPY lists x ≥ 0, though it evaluates and solves it as it does power(x, 2).
    """
    if is_power(atom) and float(atom.p.value) >= 1 and math.frexp(float(atom.p.value))[0] == 0.5:
        return []
    return atom._domain()


def restricted_atoms(*expressions: Expression) -> list[Expression]:
    """The atoms of variables that have a domain."""
    atoms = (part for part, height in parts_with_heights(*expressions) if height and hasattr(part, "_domain"))
    return [atom for atom in atoms if own_domain(atom) and not atom.is_constant()]


def domains(expression: Expression) -> list[Any]:
    """Those of all its atoms, without the variables' attributes."""
    return [each for atom in restricted_atoms(expression) for each in own_domain(atom)]


def hidden_domains(*expressions: Expression) -> list[tuple[Expression, Any]]:
    """Each atom whose argument could be negative, with the constraint that it is not."""
    found = [(atom, each) for atom in restricted_atoms(*expressions) for each in own_domain(atom)]
    return [(atom, each) for atom, each in found if type(each).__name__ == "Inequality" and not each.expr.is_nonpos()]
