"""Whether a margin loss is classification-calibrated."""

from fractions import Fraction

import numpy as np

from cvxssl.arithmetic.rational import ZERO, rational
from cvxssl.consistency.derivatives import Number, Undecided, expansion_at_zero
from cvxssl.errors import SolverError
from cvxssl.expressions.loss import ExpressionLoss, LossLike, get_loss, margin_graph
from cvxssl.model.atoms import Atom
from cvxssl.model.losses import atom_of
from cvxssl.model.piecewise import Piecewise, piece_slope


def is_calibrated(loss: LossLike) -> bool:
    """Whether φ is classification-calibrated: for a convex loss, whether φ′(0) exists and is negative.

    Then, with two classes, every minimiser of the conditional risk has the sign of the likelier class.

    Parameters
    ----------
    loss : a name, a ``PiecewiseLoss``, an ``ExpressionLoss`` or a function of the margins. Its floats are taken
        exactly as they are.

    Raises
    ------
    SolverError
        If an expression's answer cannot be proved, as where its slope is a difference of equal irrational numbers.

    Examples
    --------
    >>> cvxssl.consistency.is_calibrated("hinge")
    True
    >>> cvxssl.consistency.is_calibrated(lambda a: cp.pos(-a))  # the perceptron's loss has a kink at 0
    False
    """
    phi = get_loss(loss)
    try:
        if isinstance(phi, ExpressionLoss):
            slope, jump = _expression_slope(atom_of(phi))
        else:
            slope, jump = _built_in_slope(atom_of(phi))
        return _is_smooth_and_falling(slope, jump)
    except Undecided as cause:
        raise SolverError(
            f"It cannot be decided whether this loss is calibrated, since {cause}. Write it with fewer terms that "
            "cancel or tie at the margin 0, or with other atoms. A PiecewiseLoss is always decided."
        ) from cause


def _is_smooth_and_falling(slope: Number, jump: Number) -> bool:
    """From the slope just left of 0, and its jump there. A comparison holds only if it is proved."""
    if jump > 0 or slope + jump >= 0:
        return False
    if not slope < 0:
        raise Undecided("its slope at 0 cannot be told from 0")
    if not jump == 0:
        raise Undecided("its slopes on the two sides of 0 are not proved equal, nor different")
    return True


def _built_in_slope(atom: Atom) -> tuple[Number, Number]:
    """φ′ just left of 0, and its jump there."""
    if isinstance(atom, Piecewise):
        n_knots_before = sum(knot < 0 for knot in atom.knots)
        slope = piece_slope(atom.pieces[n_knots_before], Fraction(0))
        jump = dict(atom.kinks).get(Fraction(0), Fraction(0))
        return rational(slope), rational(jump)
    slopes, _ = atom.float_slopes(np.zeros(1))  # The smooth ones have −1/2 and −1, which floats hold.
    return rational(slopes.item()), ZERO


def _expression_slope(atom: Atom) -> tuple[Number, Number]:
    """The same, from the graph of a user's expression."""
    from cvxssl.expressions.graph.rules import NoRule  # It loads CVXPY.

    try:
        graph, root = margin_graph(atom)
    except NoRule as error:
        raise Undecided("the proofs have no rule for one of its atoms or constants") from error
    found = expansion_at_zero(graph, root)
    return found.slope, found.jump
