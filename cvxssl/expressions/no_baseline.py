"""Why a model may have no supervised fit: conflicting constraints, no minimum, or variables that nothing determines."""

from collections.abc import Callable

import cvxpy as cp
import numpy as np

from cvxssl.errors import InputError
from cvxssl.expressions.game import ExpressionGame
from cvxssl.expressions.model import ConvexModel
from cvxssl.expressions.substitution import Substitution
from cvxssl.expressions.variables import is_symmetric
from cvxssl.model.atoms import Expression
from cvxssl.model.domains import parts_with_heights
from cvxssl.programs.labelings import least_conflict
from cvxssl.programs.pessimistic import Costs, supervised_program
from cvxssl.programs.solvers import Solver

#: The ridges along whose minimisers one sees whether R has a minimiser itself.
_RIDGES = (1e-3, 1e-5, 1e-7, 1e-9)
#: Where R falls without bound, weaker ones would take the weights out of a solver's range.
_STRONG_RIDGES = (1e1, 1e-1, 1e-3)
#: A direction shows that R has no minimum if R stays down for so many steps along it.
_STEPS_ALONG = (0.0, *2.0 ** np.arange(11))
#: A ray from a solver's answers may break the constraints by this part of the weights' size.
_RAY_TOLERANCE = 1e-5
#: R is known to this part of its unit + |R|.
_PRECISION = 1e-10
_NO_MINIMUM = "The supervised fit has no minimum: the risk {}. Add a penalty or a constraint, or supply a baseline."

#: From a ridge to a solver's minimiser of R / unit + ridge·‖w‖², or None.
Ridged = Callable[[float], np.ndarray | None]


def require_bounded(game: ExpressionGame, ridged: Ridged) -> None:
    """For a risk that a solver has called unbounded."""
    if _falls_along(game, _path(ridged, _STRONG_RIDGES)):
        raise InputError(_NO_MINIMUM.format("falls without bound"))


def require_minimum(game: ExpressionGame, ridged: Ridged, unit: float) -> None:
    """Near a minimiser the risk settles faster than the ridge shrinks, and along an asymptote more slowly."""
    path = _path(ridged, _RIDGES)
    if len(path) < 3:
        return
    risks = [game.float_risk(w) for w in path[-3:]]
    earlier, last = -np.diff(risks)
    rounding = _PRECISION * (unit + abs(risks[-1]))
    if last > max(rounding, earlier * _RIDGES[1] / _RIDGES[0]) and _falls_along(game, path):
        raise InputError(_NO_MINIMUM.format("keeps falling as the weights grow, as on labeled rows that are separable"))


def _path(ridged: Ridged, ridges: tuple[float, ...]) -> list[np.ndarray]:
    return [w for w in map(ridged, ridges) if w is not None]


def _falls_along(game: ExpressionGame, path: list[np.ndarray]) -> bool:
    """Whether R fell in the last step of the path, and stays below where it was on the ray that continues it."""
    if len(path) < 2:
        return False
    before, last = path[-2:]
    level = game.float_risk(before)
    for steps in _STEPS_ALONG:
        w = last + steps * (last - before)
        if not (_is_feasible(game, w) and game.float_risk(w) < level):
            return False
    return True


def _is_feasible(game: ExpressionGame, w: np.ndarray) -> bool:
    amount, _ = game.most_broken(w, with_costs=False)
    return bool(amount <= _RAY_TOLERANCE * (1 + np.abs(w).max()))


def conflict(game: ExpressionGame) -> InputError:
    """The variables lose their attributes here, so that those can be left out and blamed like any constraint."""
    bare = Substitution({v.id: cp.Variable(v.shape, symmetric=is_symmetric(v)) for v in game.variables})
    limits = [(name, bare(each)) for name, each in game.limits(with_costs=False) if bare(each).is_dcp()]

    def contradicts(chosen: list[int]) -> bool:
        costs = Costs(cp.Constant(0.0), [], [], [limits[j][1] for j in chosen])
        return Solver().run(supervised_program(costs), "supervised").status.startswith("infeasible")

    everything = list(range(len(limits)))
    if not contradicts(everything):
        return InputError("The solver found no weights that meet the constraints. If there are some, rescale the data.")
    blamed = dict.fromkeys(limits[j][0] for j in sorted(least_conflict(contradicts, [], everything)))
    return InputError(f"No weights meet the constraints. The solver found this conflict: {'; '.join(blamed)}.")


def require_determined(model: ConvexModel, w: np.ndarray) -> None:
    """For a minimiser that is not unique. The costs need a value for each of their variables that the risk lacks.

    The constraints give it one only if they link it to the risk's variables, and keep it from growing without end.
    """
    game = model.game
    stated = game.stated
    in_risk = _names_in(stated.risk)
    linked = set(in_risk)
    by_constraint = [_names_in(constraint) for constraint in stated.constraints]
    for _ in by_constraint:
        linked = linked.union(*(names for names in by_constraint if names & linked))
    undetermined = []
    for name in sorted(_names_in(*stated.by_label) - in_risk):
        step = np.zeros(len(w))
        step[game.layout.places[name]] = 1
        if (
            model.has_rules
            and not (model.feasible(False).clipped(w + step) - model.feasible(False).clipped(w - step)).any()
        ):
            continue  # Its bounds fix it.
        far = 1e3 * (1 + np.abs(w).max()) * step
        if name not in linked or _is_feasible(game, w + far) or _is_feasible(game, w - far):
            undetermined.append(name)
    if undetermined:
        raise InputError(
            f"The costs use the variables {', '.join(undetermined)}, which the risk leaves undetermined, so the "
            "supervised fit gives them no value. Write the costs by atoms without them, such as cp.pos for a slack, or "
            "supply a baseline."
        )


def _names_in(*expressions: Expression) -> set[str]:
    return {part.name() for part, _ in parts_with_heights(*expressions) if isinstance(part, cp.Variable)}
