"""What a model was fitted to minimise, as its file states it."""

from dataclasses import dataclass
from typing import Any

from cvxssl.model.losses import LOSSES
from cvxssl.model.penalties import L1, L2, Penalty
from cvxssl.utils.arguments import as_number


@dataclass(frozen=True)
class Objective:
    """The default is that of weights that were not fitted here.

    Attributes
    ----------
    loss : the name of a built-in loss; None also where the surrogate has its own
    penalty : the L1 and L2 parts
    unstated : the parts of the problem that these two leave out, in words, such as "constraints"
    """

    loss: str | None = None
    penalty: Penalty | None = None
    unstated: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        penalty = None
        if self.penalty is not None:
            penalty = {"l1": self.penalty.l1, "l2": self.penalty.l2}
        return {"loss": self.loss, "penalty": penalty, "unstated": self.unstated}

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "Objective":
        """Raises KeyError, TypeError or ValueError for what ``as_json`` did not give."""
        loss = document["loss"]
        if loss is not None and loss not in LOSSES:
            raise ValueError(f"loss must be null or one of {', '.join(LOSSES)}.")
        penalty = document["penalty"]
        if penalty is not None:
            penalty = L1(as_number(penalty["l1"], "l1")) + L2(as_number(penalty["l2"], "l2"))
        unstated = document["unstated"]
        if not isinstance(unstated, list) or not all(isinstance(part, str) for part in unstated):
            raise ValueError("unstated must be a list of texts.")
        return cls(loss, penalty, tuple(unstated))
