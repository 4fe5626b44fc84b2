"""A loss that the user writes in CVXPY."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.errors import InputError
from cvxssl.expressions.graph.graph import Tree
from cvxssl.expressions.graph.structure import dependence
from cvxssl.model.atoms import Atom, Expansion, Expression
from cvxssl.model.domains import hidden_domains
from cvxssl.model.losses import Loss


class _Expression(Atom):
    """Its proofs come from the tree of the whole game, so it has none of the rules that the built-in atoms have."""

    is_built_in = False

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def expression(self, z: Expression) -> Expression:
        value = self._function(z)
        if getattr(value, "shape", None) != z.shape:
            raise InputError(f"The ExpressionLoss must give one entry for each of the {z.size} margins.")
        return value

    def expand(self, z: np.ndarray) -> Expansion:
        import cvxpy as cp

        values = np.array([self._function(cp.Constant(row)).value for row in np.atleast_2d(z)]).reshape(z.shape)
        return values, np.full(z.shape, np.nan), np.nan

    def value(self, z: Any) -> Any:
        raise InputError("This takes a built-in loss or a PiecewiseLoss, and not an ExpressionLoss.")

    slopes = least_curvature = value

    @np.errstate(all="ignore")
    def require_entrywise(self) -> None:
        """A trial, which catches a sum, a mean or a norm over the margins."""
        margins = np.array([-0.6, 0.2, 0.7, 0.9, 2.3])
        together, alone = self.expand(margins)[0], np.full(len(margins), np.inf)
        with suppress(Exception):  # It is the user's function, and may need several margins.
            alone = self.expand(margins[:, None])[0].ravel()
        if not np.allclose(together, alone, rtol=1e-9, atol=0, equal_nan=True):
            raise InputError(
                "An entry of this ExpressionLoss depends on other margins than its own. It must work entry by entry."
            )

    def _tree(self) -> tuple[Tree, int]:
        """φ of one margin."""
        import cvxpy as cp

        from cvxssl.expressions.graph.convert import Builder

        self.require_entrywise()
        builder = Builder([margin := cp.Variable(1)], [np.arange(1)])
        return builder.tree, builder.root(self.expression(margin))

    @property
    def is_decreasing(self) -> bool:
        with suppress(InputError):
            tree, root = self._tree()
            found = dependence(tree, 0, root)
            return found.is_entrywise and bool(found.falling.all())
        return False

    @np.errstate(all="ignore")
    def float_slopes(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tree, root = self._tree()
        values = tree.values(Interval.of(z[None]), [root])
        is_outside = np.isnan(values[root].low[0])
        slopes = tree.gradient(values, [(root, Interval.of(np.ones((1, 1))))])[0]
        # Without their last digits, the ends agree where there is no kink, and slopes that cancel do so exactly.
        fractions, exponents = np.frexp(np.where(is_outside, np.nan, [slopes.low, slopes.high]))
        left, right = np.where(exponents < -990, 0, np.ldexp(np.rint(fractions * 2**42), exponents - 42))
        return left, right


class ExpressionLoss(Loss):
    """φ(a) = function(a): a convex DCP expression of a vector of margins, entry by entry, and finite everywhere.

    ``is_decreasing`` is True where the DCP rules prove it.
    """

    def __init__(self, function: Callable[[Any], Any]) -> None:
        import cvxpy as cp

        from cvxssl.expressions import dcp

        try:
            value = dcp.convex(dcp.called(function, "it", cp.Variable(3, name="a")), "its value", (3,))
        except InputError as error:
            raise InputError(f"ExpressionLoss needs a convex function of each margin, but {error}") from error
        for atom, limit in hidden_domains(value)[:1]:
            raise InputError(
                f"A margin loss must be finite at every margin, but CVXPY defines {atom} only where {limit}. Put "
                "cp.pos or cp.abs around that argument, as in cp.power(cp.pos(1 - a), 3)."
            )
        self._function = function
        super().__init__("expression", "a user's expression", _Expression(function))

    def __repr__(self) -> str:
        return f"ExpressionLoss({self._function!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return ExpressionLoss, self._key()

    def _key(self) -> tuple[Any, ...]:
        return (self._function,)
