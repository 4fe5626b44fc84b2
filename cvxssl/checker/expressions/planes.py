"""Tangent planes of a convex F and of the constraints: they confine {feasible w: F(w) ≤ L}, and bound min F.

With d = w − centre, plane j is c_j + g_j·d. It lies below F, or below a constraint's entry and so below 0.
"""

from typing import Any, NamedTuple

from .. import limits
from ..arithmetic import ZERO, Q, Vector
from ..limits import require, spend
from ..reading import fields, index, indices, items, matrix, nonnegative, read_simplex, vector
from . import intervals
from .dcp import CONCAVE, CONVEX
from .evaluation import Evaluation, Vectors
from .game import Game
from .intervals import NIL, ONE, Interval, absolute, add, div, dot, enclose, larger, mul, sub, total
from .matrices import Matrix


class Objective(NamedTuple):
    """F, as weights on the entries of nodes."""

    weights: Vectors
    supervised: bool  # The domains do not bind the risk alone.


class Plane(NamedTuple):
    constant: Interval  # a lower bound of c_j, at both ends
    slopes: list[Interval]  # at the free positions
    of_objective: bool


class Region(NamedTuple):
    centre: Vector
    radius: Vector


def risk_objective(game: Game) -> Objective:
    return Objective({game.risk: [ONE]}, True)


def loss_objective(game: Game, value: Any) -> Objective:
    """R_q, for a q that meets the knowledge."""
    q = read_simplex(value, game.n_rows, len(game.costs), "q")
    game.knowledge.check_labeling(q)
    weights = {game.risk: [ONE]}
    for label, k in enumerate(game.costs):
        column = [enclose(row[label]) for row in q]
        weights[k] = list(map(add, weights[k], column)) if k in weights else column
    return Objective(weights, False)


def read_constraint(game: Game, value: Any, supervised: bool) -> Vectors:
    c, entry, sign = items(value, 3, "a plane's constraint")
    binding = game.binding(supervised)
    k, is_equality = binding[index(c, len(binding), "a plane's constraint")]
    entry = index(entry, game.graph.nodes[k].size, "a plane's entry")
    require(type(sign) is int and (sign == 1 or (sign == -1 and is_equality)), "a plane's sign is wrong")
    require(game.traits[k][entry] & (CONVEX if sign == 1 else CONCAVE), "a plane's constraint is not proved convex")
    row = [intervals.ZERO] * game.graph.nodes[k].size
    row[entry] = enclose(Q(sign))
    return {k: row}


def read_planes(game: Game, value: Any, objective: Objective, centre: Vector, free: list[int]) -> list[Plane]:
    most = limits.MAX_PLANES
    require(len(items(value, None, "planes")) <= most, f"there are more planes than the limit of {most}")
    by_point: dict[tuple[tuple[int, int], ...], list[int]] = {}
    for j, plane in enumerate(value):
        point = game.point(fields(plane, "point constraint", "a plane")[0], "a plane's point")
        by_point.setdefault(tuple((x.n, x.d) for x in point), []).append(j)
    planes = {}
    for key, members in by_point.items():
        point = [Q(*x) for x in key]
        at = game.at(point, "a plane's point", bits=limits.MAX_SETTING_BITS)
        step = [enclose(a - b) for a, b in zip(centre, point, strict=True)]
        for j in members:
            listed = value[j]["constraint"]
            weights = objective.weights if listed is None else read_constraint(game, listed, objective.supervised)
            height, slopes = at.weighted_sum(weights), at.gradient(weights)
            constant = add(height, dot(slopes, step))[0]
            planes[j] = Plane((constant, constant), [slopes[i] for i in free], listed is None)
    return [planes[j] for j in range(len(value))]


def read_weights(value: Any, count: int, name: str) -> list[Interval]:
    return [enclose(x) for x in nonnegative(vector(value, count, name), f"an entry of {name}")]


def imbalance(planes: list[Plane], weights: list[Interval], radius: list[Interval]) -> Interval:
    """Σ_k |Σ_j weight_j g_jk|·radius_k."""
    return dot([absolute(dot(weights, [p.slopes[k] for p in planes])) for k in range(len(radius))], radius)


def slacks(planes: list[Plane], level: Interval) -> list[Interval]:
    """b ≥ 0, for which g·d ≤ b at every feasible w with F(w) ≤ level."""
    return [larger(sub(level if p.of_objective else intervals.ZERO, p.constant), intervals.ZERO) for p in planes]


def check_confinement(planes: list[Plane], value: dict[str, Any], level: Interval, radius: list[Interval]) -> None:
    """Every d with g_j·d ≤ b_j for all j has |d| ≤ radius.

    With slacks s = b − Gd ≥ 0 and E = I − Y·G_B, d = Y(b_B − s_B) + Ed, and Σ λ_j s_j = λ·b − r·d bounds the slacks.
    So |d| ≤ a + M|d| with a, M ≥ 0, and a + M·radius < radius leaves no room for max |d_i|/radius_i to pass 1.
    """
    n = len(radius)
    basis = indices(value["basis"], n, len(planes), "the basis")
    require(len(set(basis)) == n, "the basis lists a plane twice")
    weights = read_weights(value["confining"], len(planes), "confining")
    require(all(weights[j][0] > NIL for j in basis), "a plane of the basis has no confining weight")
    rows = matrix(value["inverse"], n, n, "the inverse", limits.MAX_SETTING_BITS)
    inverse = Matrix.dense(rows, n)
    product = [inverse.times([planes[j].slopes[k] for j in basis]) for k in range(n)]  # by columns
    b = slacks(planes, level)
    slack = add(dot(weights, b), imbalance(planes, weights, radius))
    for i, row in enumerate(rows):
        sizes = [enclose(abs(y)) for y in row]
        kappa = max(div(y, weights[j])[1] for y, j in zip(sizes, basis, strict=True))
        errors = [absolute(sub(ONE if k == i else intervals.ZERO, product[k][i])) for k in range(n)]
        reach = total([dot(sizes, [b[j] for j in basis]), mul((kappa, kappa), slack), dot(errors, radius)])
        require(reach[1] < radius[i][0], "the planes are not proved to confine the model")


def confine(
    game: Game, value: Any, objective: Objective, level: Interval, free: list[int]
) -> tuple[list[Plane], Region]:
    """Up to the invariants, the region holds every feasible w with F(w) ≤ level."""
    fields(value, "centre planes basis inverse confining bounding radius", "a set of planes")
    most = limits.MAX_BOX_WEIGHTS
    require(game.size <= most, f"planes are about more scalars than the limit of {most}")
    for k, row in objective.weights.items():
        convex = all(traits & CONVEX or not weight[1] for traits, weight in zip(game.traits[k], row, strict=True))
        require(convex, f"{'the risk' if k == game.risk else 'a cost'} is not proved convex")
    centre = game.point(value["centre"], "the centre")
    radius = nonnegative(game.point(value["radius"], "the radius"), "a radius")
    spend(len(items(value["planes"], None, "planes")) * 10 * len(game.outputs))
    planes = read_planes(game, value["planes"], objective, centre, free)
    check_confinement(planes, value, level, [enclose(radius[i]) for i in free])
    return planes, Region(centre, [r if i in free else ZERO for i, r in enumerate(radius)])


def check_gain(
    game: Game, value: Any, objective: Objective, baseline: Evaluation, gain: Q, free: list[int], name: str
) -> None:
    """min F ≥ L = F(baseline) − gain. A feasible w below L is in the region, where Λ·F(w) ≥ Σ μ_j (c_j + g_j·d)."""
    level = sub(baseline.weighted_sum(objective.weights), enclose(gain))
    planes, region = confine(game, value, objective, level, free)
    weights = read_weights(value["bounding"], len(planes), "bounding")
    share = total(weight for weight, p in zip(weights, planes, strict=True) if p.of_objective)
    require(share[0] > NIL, "no plane of the loss has a bounding weight")
    radius = [enclose(region.radius[i]) for i in free]
    least = sub(dot(weights, [p.constant for p in planes]), imbalance(planes, weights, radius))
    require(least[0] >= mul(share, level)[1], f"the planes do not prove {name}")


def check_location(game: Game, value: Any, free: list[int]) -> Evaluation:
    """A box that holds every minimiser of the risk, up to the invariants: none has more risk than the anchor."""
    listed, anchor, sides = fields(value, "planes anchor sides", "the location")
    objective = risk_objective(game)
    level = game.feasible(anchor, "the location's anchor", supervised=True).weighted_sum(objective.weights)
    planes, (centre, radius) = confine(game, listed, objective, level, free)
    if sides is not None:
        narrow = dict(zip(free, narrowed(planes, sides, level, [enclose(radius[i]) for i in free]), strict=True))
        radius = [min(r, narrow.get(i, r)) for i, r in enumerate(radius)]
    return game.at(centre, "the location's box", radius)


def narrowed(planes: list[Plane], sides: Any, level: Interval, radius: list[Interval]) -> Vector:
    """For weights λ ≥ 0 on the last planes, ±d_i = λ·G·d + (±e_i − λ·G)·d ≤ λ·b + |±e_i − λ·G|·radius."""
    n, b, reaches = len(radius), slacks(planes, level), []
    for side, row in enumerate(items(sides, 2 * n, "the sides")):
        first = len(planes) - len(items(row, None, "a side"))
        require(first >= 0, "a side has more weights than there are planes")
        used = {j: weight for j, weight in enumerate(read_weights(row, len(row), "a side"), first) if weight[1]}
        weights, aim = list(used.values()), [intervals.ZERO] * n
        aim[side % n] = enclose(Q(1 if side < n else -1))
        errors = [absolute(sub(aim[k], dot(weights, [planes[j].slopes[k] for j in used]))) for k in range(n)]
        reaches.append(add(dot(weights, [b[j] for j in used]), dot(errors, radius))[1])
    return [Q(*max(pair).as_integer_ratio()) for pair in zip(reaches[:n], reaches[n:], strict=True)]
