"""Tangent planes of a convex F and of the constraints: they confine {feasible w: F(w) ≤ L}, and bound min F.

With d = w − centre, plane j is c_j + g_j·d. It lies below F, or below a constraint's entry and so below 0. G is the
matrix with the rows g_j, on the positions that the invariants leave free.
"""

from typing import Any, NamedTuple

from .. import limits
from ..arithmetic import ZERO, Q, Vector
from ..limits import require, spend
from ..reading import Document, fields, index, indices, items, matrix, nonnegative, vector
from . import intervals
from .dcp import CONCAVE, CONVEX, has
from .evaluation import Evaluation, Vectors
from .game import Game
from .intervals import ONE, Interval, absolute, add, div, dot, enclose, is_positive, larger, mul, sub, total, unit
from .matrices import Matrix
from .objective import Objective, check_convex, risk_objective


class Plane(NamedTuple):
    constant: Interval  # a lower bound of c_j, at both ends
    slopes: list[Interval]  # at the free positions
    of_objective: bool


class Region(NamedTuple):
    centre: Vector
    radius: Vector


def read_constraint(game: Game, value: Any, supervised: bool) -> Vectors:
    """One convex entry of a constraint, or minus a concave entry of an equality, as weights on its node."""
    c, entry, sign = items(value, 3, "a plane's constraint")
    binding = game.binding(supervised)
    k, is_equality = binding[index(c, len(binding), "a plane's constraint")]
    size = game.graph.nodes[k].size
    entry = index(entry, size, "a plane's entry")
    require(type(sign) is int and (sign == 1 or (sign == -1 and is_equality)), "a plane's sign is wrong")
    curvature = CONVEX if sign == 1 else CONCAVE
    require(has(game.attributes[k][entry], curvature), "a plane's constraint is not proved convex")
    row = [intervals.ZERO] * size
    row[entry] = enclose(Q(sign))
    return {k: row}


def read_planes(game: Game, value: Any, objective: Objective, centre: Vector, free: list[int]) -> list[Plane]:
    """The tangent of f at a point p has c = f(p) + g·(centre − p). Planes at one point share its evaluation."""
    most = limits.MAX_PLANES
    require(len(items(value, None, "planes")) <= most, f"there are more planes than the limit of {most}")
    by_point: dict[tuple[tuple[int, int], ...], list[int]] = {}
    for j, plane in enumerate(value):
        point, _ = fields(plane, "point constraint", "a plane")
        key = tuple((x.n, x.d) for x in game.point(point, "a plane's point"))
        by_point.setdefault(key, []).append(j)

    planes = {}
    for key, members in by_point.items():
        point = [Q(n, d) for n, d in key]
        at = game.at(point, "a plane's point", bits=limits.MAX_SETTING_BITS)
        step = [enclose(a - b) for a, b in zip(centre, point, strict=True)]
        for j in members:
            constraint = value[j]["constraint"]
            weights = objective.weights
            if constraint is not None:
                weights = read_constraint(game, constraint, objective.supervised)
            height = at.weighted_sum(weights)
            slopes = at.gradient(weights)
            constant, _ = add(height, dot(slopes, step))
            planes[j] = Plane((constant, constant), [slopes[i] for i in free], of_objective=constraint is None)
    return [planes[j] for j in range(len(value))]


def read_weights(value: Any, count: int, name: str) -> list[Interval]:
    weights = nonnegative(vector(value, count, name), f"an entry of {name}")
    return [enclose(x) for x in weights]


def combined_slopes(planes: list[Plane], weights: list[Interval], size: int) -> list[Interval]:
    """Σ_j weight_j·g_j."""
    return [dot(weights, [plane.slopes[k] for plane in planes]) for k in range(size)]


def imbalance(planes: list[Plane], weights: list[Interval], radius: list[Interval]) -> Interval:
    """|Σ_j weight_j·g_j|·radius."""
    slopes = combined_slopes(planes, weights, len(radius))
    return dot([absolute(slope) for slope in slopes], radius)


def right_sides(planes: list[Plane], level: Interval) -> list[Interval]:
    """b ≥ 0, for which G·d ≤ b at every feasible w with F(w) ≤ level."""
    result = []
    for plane in planes:
        ceiling = level if plane.of_objective else intervals.ZERO
        result.append(larger(sub(ceiling, plane.constant), intervals.ZERO))
    return result


def check_confinement(planes: list[Plane], value: Document, level: Interval, radius: list[Interval]) -> None:
    """Every d with G·d ≤ b has |d| ≤ radius.

    The proof lists a basis B of planes, an approximate inverse Y of G_B, and confining weights λ, with r = λ·G.
    With slacks s = b − Gd ≥ 0 and E = I − Y·G_B, d = Y(b_B − s_B) + Ed, and Σ λ_j s_j = λ·b − r·d bounds the slacks.
    So |d| ≤ a + M|d| with a, M ≥ 0, and a + M·radius < radius leaves no room for max |d_i|/radius_i to pass 1.
    """
    n = len(radius)
    basis = indices(value["basis"], n, len(planes), "the basis")
    require(len(set(basis)) == n, "the basis lists a plane twice")
    weights = read_weights(value["confining"], len(planes), "confining")
    require(all(is_positive(weights[j]) for j in basis), "a plane of the basis has no confining weight")
    rows = matrix(value["inverse"], n, n, "the inverse", limits.MAX_SETTING_BITS)
    inverse = Matrix.dense(rows, n)
    product = [inverse.times([planes[j].slopes[k] for j in basis]) for k in range(n)]  # Y·G_B, by columns
    b = right_sides(planes, level)
    b_basis = [b[j] for j in basis]
    weighted_slack = add(dot(weights, b), imbalance(planes, weights, radius))  # at least Σ λ_j s_j
    for i, row in enumerate(rows):
        sizes = [enclose(abs(y)) for y in row]
        # |Y_i·s_B| ≤ κ·Σ λ_j s_j, with κ = max_j |Y_ij| / λ_j.
        kappa = max(div(size, weights[j])[1] for size, j in zip(sizes, basis, strict=True))
        identity = unit(i, n)
        errors = [absolute(sub(identity[k], product[k][i])) for k in range(n)]  # |E_i|
        _, bound = total([dot(sizes, b_basis), mul((kappa, kappa), weighted_slack), dot(errors, radius)])
        require(bound < radius[i][0], "the planes are not proved to confine the model")


def confine(
    game: Game, value: Any, objective: Objective, level: Interval, free: list[int]
) -> tuple[list[Plane], Region]:
    """Up to the invariants, the region holds every feasible w with F(w) ≤ level."""
    fields(value, "centre planes basis inverse confining bounding radius", "a set of planes")
    most = limits.MAX_BOX_WEIGHTS
    require(game.size <= most, f"planes are about more scalars than the limit of {most}")
    check_convex(game, objective)
    centre = game.point(value["centre"], "the centre")
    listed_radius = nonnegative(game.point(value["radius"], "the radius"), "a radius")
    spend(len(items(value["planes"], None, "planes")) * 10 * len(game.outputs))
    planes = read_planes(game, value["planes"], objective, centre, free)
    check_confinement(planes, value, level, [enclose(listed_radius[i]) for i in free])
    radius = [ZERO] * game.size
    for i in free:
        radius[i] = listed_radius[i]
    return planes, Region(centre, radius)


def check_at_least(game: Game, value: Any, objective: Objective, level: Interval, free: list[int], name: str) -> None:
    """min F ≥ level. A feasible w below the level is in the region, where Λ·F(w) ≥ Σ μ_j (c_j + g_j·d).

    μ ≥ 0 are the bounding weights, and Λ is their sum over the planes of F.
    """
    planes, region = confine(game, value, objective, level, free)
    weights = read_weights(value["bounding"], len(planes), "bounding")
    objective_weight = total(weight for weight, plane in zip(weights, planes, strict=True) if plane.of_objective)
    require(is_positive(objective_weight), "no plane of the loss has a bounding weight")
    radius = [enclose(region.radius[i]) for i in free]
    at_centre = dot(weights, [plane.constant for plane in planes])
    least, _ = sub(at_centre, imbalance(planes, weights, radius))
    _, needed = mul(objective_weight, level)
    require(least >= needed, f"the planes do not prove {name}")


def check_location(game: Game, value: Any, free: list[int]) -> Evaluation:
    """A box that holds every minimiser of the risk, up to the invariants: none has more risk than the anchor."""
    listed, anchor, sides = fields(value, "planes anchor sides", "the location")
    objective = risk_objective(game)
    anchor = game.feasible(anchor, "the location's anchor", supervised=True)
    level = anchor.weighted_sum(objective.weights)
    planes, region = confine(game, listed, objective, level, free)
    radius = list(region.radius)
    if sides is not None:
        narrow = narrowed(planes, sides, level, [enclose(radius[i]) for i in free])
        for i, bound in zip(free, narrow, strict=True):
            radius[i] = min(radius[i], bound)
    return game.box(region.centre, radius, supervised=True)


def narrowed(planes: list[Plane], sides: Any, level: Interval, radius: list[Interval]) -> Vector:
    """For weights λ ≥ 0 on the last planes, ±d_i = λ·G·d + (±e_i − λ·G)·d ≤ λ·b + |±e_i − λ·G|·radius.

    ``sides`` lists λ for each +d_i, and then for each −d_i.
    """
    n = len(radius)
    b = right_sides(planes, level)
    bounds = []
    for side, row in enumerate(items(sides, 2 * n, "the sides")):
        first = len(planes) - len(items(row, None, "a side"))
        require(first >= 0, "a side has more weights than there are planes")
        listed = read_weights(row, len(row), "a side")
        used = {j: weight for j, weight in enumerate(listed, start=first) if weight[1]}
        weights = list(used.values())
        aim = [intervals.ZERO] * n
        aim[side % n] = ONE if side < n else intervals.neg(ONE)
        slopes = combined_slopes([planes[j] for j in used], weights, n)
        errors = [absolute(sub(wanted, slope)) for wanted, slope in zip(aim, slopes, strict=True)]
        _, bound = add(dot(weights, [b[j] for j in used]), dot(errors, radius))
        bounds.append(bound)
    widest = [max(above, below) for above, below in zip(bounds[:n], bounds[n:], strict=True)]
    return [Q(*bound.as_integer_ratio()) for bound in widest]
