"""A loss that the user writes in CVXPY, and the loss that any argument ``loss=`` stands for."""

from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.errors import InputError
from cvxssl.expressions.graph.graph import Graph
from cvxssl.expressions.graph.structure import dependence
from cvxssl.model.atoms import Atom, Expansion, Expression, Rigorous
from cvxssl.model.domains import hidden_domains
from cvxssl.model.losses import Loss, named_loss
from cvxssl.model.surrogates import Surrogate

#: From a CVXPY vector of margins to the loss of each.
LossFunction = Callable[[Expression], Expression]
LossLike = str | Loss | LossFunction

_TRIAL_MARGINS = np.array([-0.6, 0.2, 0.7, 0.9, 2.3])
#: The last bits of an enclosed slope are its rounding, so only this many are kept.
_SLOPE_BITS = 42
#: An enclosure of 0 has ends below 2 to this power.
_ZERO_EXPONENT = -990


class _ExpressionAtom(Atom):
    """Its proofs come from the graph of the whole game, so it has none of the rules that the built-in atoms have."""

    is_built_in = False

    def __init__(self, function: LossFunction) -> None:
        self._function = function

    def expression(self, z: Expression) -> Expression:
        value = self._function(z)
        if getattr(value, "shape", None) != z.shape:
            raise InputError(f"The ExpressionLoss must give one entry for each of the {z.size} margins.")
        return value

    def expand(self, z: np.ndarray) -> Expansion:
        """Only the values; the derivatives are NaN."""
        import cvxpy as cp

        rows = [self._function(cp.Constant(row)).value for row in np.atleast_2d(z)]
        return np.array(rows).reshape(z.shape), np.full(z.shape, np.nan), np.nan

    def value(self, z: Rigorous) -> NoReturn:
        raise InputError("This takes a built-in loss or a PiecewiseLoss, and not an ExpressionLoss.")

    slopes = value
    least_curvature = value

    @np.errstate(all="ignore")
    def require_entrywise(self) -> None:
        """A trial, which catches a sum, a mean or a norm over the margins."""
        together, _, _ = self.expand(_TRIAL_MARGINS)
        alone = np.full(len(_TRIAL_MARGINS), np.inf)
        with suppress(Exception):  # It is the user's function, and may need several margins.
            alone, _, _ = self.expand(_TRIAL_MARGINS[:, None])
        if not np.allclose(together, alone.ravel(), rtol=1e-9, atol=0, equal_nan=True):
            raise InputError(
                "An entry of this ExpressionLoss depends on other margins than its own. It must work entry by entry."
            )

    @property
    def is_decreasing(self) -> bool:
        try:
            graph, root = margin_graph(self)
        except InputError:
            return False
        (found,) = dependence(graph, 0, [root], graph.attributes)
        return found.is_entrywise and bool(found.falling.all())

    @np.errstate(all="ignore")
    def float_slopes(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        graph, root = margin_graph(self)
        values = graph.values(Interval.of(z[None]), [root])
        slopes = graph.gradient(values, [(root, Interval.of(np.ones((1, 1))))])[0]
        is_outside_domain = np.isnan(values[root].low[0])
        left, right = _without_last_bits(np.where(is_outside_domain, np.nan, [slopes.low, slopes.high]))
        return left, right


def _without_last_bits(ends: np.ndarray) -> np.ndarray:
    """An enclosure's ends then agree where there is no kink, and slopes that cancel do so exactly."""
    mantissas, exponents = np.frexp(ends)
    rounded = np.ldexp(np.rint(mantissas * 2**_SLOPE_BITS), exponents - _SLOPE_BITS)
    return np.where(exponents < _ZERO_EXPONENT, 0, rounded)


def margin_graph(atom: Atom) -> tuple[Graph, int]:
    """The graph of φ of one margin, which is its node 0; and the number of φ's node."""
    import cvxpy as cp

    from cvxssl.expressions.graph.convert import Builder

    atom.require_entrywise()
    margin = cp.Variable(1)
    builder = Builder([margin], [np.arange(1)])
    root = builder.root(atom.expression(margin))
    return builder.graph, root


class ExpressionLoss(Loss):
    """φ(a) = function(a): a convex DCP expression of a vector of margins, entry by entry, and finite everywhere.

    ``is_decreasing`` is True where the DCP rules prove it.

    Examples
    --------
    >>> cubed_hinge = cvxssl.ExpressionLoss(lambda a: cp.power(cp.pos(1 - a), 3))
    >>> cubed_hinge.value([-1, 0, 2])
    array([8., 1., 0.])
    >>> cubed_hinge.is_decreasing
    True
    """

    def __init__(self, function: LossFunction) -> None:
        _require_convex_and_finite(function)
        self._function = function
        super().__init__("expression", "a user's expression", _ExpressionAtom(function))

    def __repr__(self) -> str:
        return f"ExpressionLoss({self._function!r})"

    def __reduce__(self) -> tuple[object, ...]:
        return ExpressionLoss, self._arguments()

    def _arguments(self) -> tuple[object, ...]:
        return (self._function,)


def function_of(loss: ExpressionLoss) -> LossFunction:
    return loss._function


def _require_convex_and_finite(function: LossFunction) -> None:
    import cvxpy as cp

    from cvxssl.expressions import dcp

    margins = cp.Variable(3, name="a")
    try:
        value = dcp.convex(dcp.called(function, "it", margins), "its value", margins.shape)
    except InputError as error:
        raise InputError(f"ExpressionLoss needs a convex function of each margin, but {error}") from error
    restricted = hidden_domains(value)
    if restricted:
        atom, domain = restricted[0]
        raise InputError(
            f"A margin loss must be finite at every margin, but CVXPY defines {atom} only where {domain}. Put "
            "cp.pos or cp.abs around that argument, as in cp.power(cp.pos(1 - a), 3)."
        )


def get_loss(name: LossLike) -> Loss:
    """The loss of this name: quadratic, absolute, huber, hinge, squared_hinge, logistic or exponential.

    A function of the margins gives its ``ExpressionLoss``, and a loss gives itself.

    Examples
    --------
    >>> hinge = cvxssl.get_loss("hinge")
    >>> hinge.value([-1, 0.5, 2])
    array([2. , 0.5, 0. ])
    >>> cvxssl.get_loss(lambda a: cp.abs(1 - a)).is_decreasing
    False
    """
    if isinstance(name, Loss):
        return name
    if callable(name):
        return ExpressionLoss(name)
    return named_loss(name)


def loss_for(surrogate: Surrogate, loss: LossLike | None) -> Loss | None:
    """The loss that a user's argument means for this surrogate. It is None where the surrogate has its own."""
    if not surrogate.takes_loss:
        if loss is not None:
            raise InputError(f"The {surrogate.name} surrogate has its own loss. Leave the loss out.")
        return None
    if loss is None:
        return named_loss(surrogate.default_loss)
    return get_loss(loss)
