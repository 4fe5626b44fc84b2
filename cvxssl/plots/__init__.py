"""Pictures. Each function draws on matplotlib axes, new ones by default, and returns them."""

from cvxssl.plots._losses import losses
from cvxssl.plots._rows import boundaries
from cvxssl.plots._weights import constraint_set

__all__ = ["boundaries", "constraint_set", "losses"]
