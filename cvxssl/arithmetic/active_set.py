"""The active-set method in rationals, for convex functions that are quadratic between their ties and knots.

A *tie* is a linear equation that holds at the current point: a tight constraint, an argument on a knot, or two equal
entries of a max. The points at which all of them hold are a *face*.

The method alternates: minimise on the face, stopping at each new tie; then ask an LP for subgradients that cancel, or
for a direction of descent. The value falls from one face's minimum to the next, and the faces are finitely many.
"""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np

from cvxssl.arithmetic.linear import require_true_rank, solve_any
from cvxssl.arithmetic.rational import ONE, rational_zeros
from cvxssl.errors import SolverError
from cvxssl.utils.clock import Clock

_MAX_STEPS = 20_000
#: What proves a point optimal.
Subgradients = TypeVar("Subgradients")


class ActiveSet(ABC, Generic[Subgradients]):
    """A function, and a point ``x`` that :meth:`minimise` moves. Vectors and matrices are arrays of rationals."""

    @abstractmethod
    def face(self) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The gradient, the Hessian, and the gradients of the ties that hold; None where those leave no freedom."""

    @abstractmethod
    def optimality(self) -> tuple[Subgradients | None, np.ndarray | None]:
        """At the minimum of a face: subgradients that cancel and None, or None and a direction of descent."""

    @abstractmethod
    def advance(self, direction: np.ndarray) -> bool:
        """Move to the minimum along it or, if that comes first, to the next tie. False if there is neither."""

    def minimise(self, clock: Clock, *, is_face_minimum: bool = False) -> Subgradients | None:
        """Move to a minimiser and return its subgradients; None if the function falls without end."""
        for _ in range(_MAX_STEPS):
            clock.tick("descending in rationals")
            direction = None
            if not is_face_minimum:
                direction = self._descent_on_face(clock)
            if direction is None:
                subgradients, direction = self.optimality()
                if direction is None:
                    return subgradients
            if not self.advance(direction):
                return None
            is_face_minimum = False
        raise SolverError(f"Exact mode did not finish in {_MAX_STEPS} steps. Solve without it for proven bounds.")

    def _descent_on_face(self, clock: Clock) -> np.ndarray | None:
        """None at the face's minimum."""
        face = self.face()
        if face is None:
            return None
        gradient, hessian, ties = face
        step, _ = face_step(gradient, hessian, ties, rational_zeros(len(ties)), clock)
        require_true_rank(step is not None)
        return step if gradient @ step else None


def face_step(
    gradient: np.ndarray, hessian: np.ndarray, ties: np.ndarray, targets: np.ndarray, clock: Clock
) -> tuple[np.ndarray | None, bool]:
    """Minimise g·step + ½·stepᵀ·H·step subject to ties·step = targets.

    Returns the minimiser and True. Where there is none, a ray with H·ray = 0, ties·ray = 0 and g·ray = −1, and False.
    """
    corner = rational_zeros((len(ties), len(ties)))
    conditions = np.block([[hessian, ties.T], [ties, corner]])
    solution = solve_any(conditions, np.concatenate([-gradient, targets]), clock)
    if solution is not None:
        return solution[: len(gradient)], True
    ray_conditions = np.vstack([hessian, ties, gradient])
    ray_targets = rational_zeros(len(ray_conditions))
    ray_targets[-1] = -ONE
    return solve_any(ray_conditions, ray_targets, clock), False
