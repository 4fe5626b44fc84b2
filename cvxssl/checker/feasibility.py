"""The model of a fit or an audit, which may break the constraints by a stated violation.

Floats seldom meet an equality exactly. The proof may then list an anchor: a point that does meet the constraints, and
for which the claim holds too.
"""

from .arithmetic import ONE, ZERO, Q, Vector
from .interface import Engine, W
from .limits import require
from .reading import number

NEAR = Q(1, 10**6)


def read_model(engine: Engine[W]) -> tuple[W, Q]:
    """The model, and the violation within which it is proved to meet the constraints."""
    problem = engine.problem
    violation = number(engine.claim.get("violation", 0), "violation")
    require(violation >= ZERO, "the violation is negative")
    model = problem.read_point(engine.claim["model"], "the model")
    require(problem.meets(model, violation), "the model is not proved to meet the constraints within the violation")
    return model, violation


def is_near(anchor: Vector, model: Vector) -> bool:
    """Whether ‖anchor − model‖∞ ≤ NEAR·(1 + ‖model‖∞)."""
    distance = max(abs(a - b) for a, b in zip(anchor, model, strict=True))
    largest = max(abs(x) for x in model)
    return distance <= NEAR * (ONE + largest)
