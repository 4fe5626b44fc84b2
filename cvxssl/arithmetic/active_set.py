"""The active-set method in rationals, for convex functions that are quadratic between their ties and knots.

It alternates: minimise on the face of all ties that hold, stopping at each new one; then ask an LP for subgradients
that cancel, or for a way down. The value falls from one face's minimum to the next, and the faces are finitely many.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from cvxssl.arithmetic.linear import require_true_rank, solve_any
from cvxssl.arithmetic.rational import ONE, ZERO, objects
from cvxssl.errors import SolverError
from cvxssl.utils.clock import Clock

_MAX_STEPS = 20_000


class ActiveSet(ABC):
    """A function, and a point ``x`` that :meth:`minimise` moves. Vectors and matrices are arrays of rationals."""

    @abstractmethod
    def face(self) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The gradient, the Hessian, and the gradients of the ties that hold; None where those leave no freedom."""

    @abstractmethod
    def optimality(self) -> tuple[Any, np.ndarray | None]:
        """At the minimum of a face: subgradients that cancel and None, or None and a direction of descent."""

    @abstractmethod
    def advance(self, direction: np.ndarray) -> bool:
        """Move to the minimum along it or, if that comes first, to the next tie. False if there is neither."""

    def minimise(self, clock: Clock, *, is_face_minimum: bool = False) -> Any:
        """Move to a minimiser and return its subgradients; None if the function falls without end."""
        for _ in range(_MAX_STEPS):
            clock.tick("descending in rationals")
            direction = None
            if not is_face_minimum and (face := self.face()) is not None:
                step, _ = face_step(*face, np.full(len(face[2]), ZERO, dtype=object), clock)
                require_true_rank(step is not None)
                direction = step if face[0] @ step else None
            if direction is None:
                subgradients, direction = self.optimality()
                if direction is None:
                    return subgradients
            if not self.advance(direction):
                return None
            is_face_minimum = False
        raise SolverError(f"Exact mode did not finish in {_MAX_STEPS} steps. Solve without it for proven bounds.")


def face_step(
    gradient: np.ndarray, hessian: np.ndarray, ties: np.ndarray, targets: np.ndarray, clock: Clock
) -> tuple[Any, bool]:
    """The step to the quadratic's minimum with ties·step = targets, and True; or a ray on which it falls, and False."""
    corner = np.full((len(ties), len(ties)), ZERO, dtype=object)
    step = solve_any(np.block([[hessian, ties.T], [ties, corner]]), np.concatenate([-gradient, targets]), clock)
    if step is not None:
        return step[: len(gradient)], True
    ray = np.vstack([hessian, ties, gradient])
    return solve_any(ray, objects([ZERO] * (len(ray) - 1) + [-ONE]), clock), False
