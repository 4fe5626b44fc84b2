"""Pictures. Each function draws on matplotlib axes, new ones by default, and returns them."""

from cvxssl.plots._losses import losses

__all__ = ["losses"]
