"""For each surrogate and kind of proof, the verdict flips where the format's formula says it does."""

from fractions import Fraction as F
from functools import cache

import pytest
from checker import reference
from checker.by_hand import (
    TINY,
    accepted,
    box,
    count,
    dual,
    exactly,
    falls,
    fit,
    interior,
    linear,
    located,
    membership,
    rejected,
)
from checker.reference import COSTS, Game, dot, identity, mix, short

SLACK = F(1, 10**25)
PIECEWISE = ["quadratic", "absolute", "huber", "hinge", "squared_hinge"]
CURVED = [
    ("binary", "quadratic"),
    ("binary", "huber"),
    ("binary", "logistic"),
    ("binary", "exponential"),
    ("one_vs_rest", "squared_hinge"),
    ("one_vs_one", "quadratic"),
    ("weston_watkins", "quadratic"),
    ("all_threshold", "exponential"),
    ("immediate_threshold", "quadratic"),
    ("costs", "quadratic"),
    ("cumulative_link", None),
    ("multinomial", None),
]
CENTRED, SEVERAL = [("lee_lin_wahba", "quadratic")], [("crammer_singer", "quadratic")]
KINKED = [("binary", "absolute"), ("binary", "hinge"), ("least_absolute_error", None)]
ALL = [*CURVED, *CENTRED, *SEVERAL, *KINKED, ("crammer_singer", "logistic")]


def game_of(surrogate, loss, **settings):
    return Game(COSTS if surrogate == "costs" else surrogate, loss, **settings)


def flips(pair, reason):
    accepted(pair[0])
    rejected(pair[1], reason)


@cache
def upper_pair(surrogate, loss, n=3):
    game = game_of(surrogate, loss, intercept=True, l1=0.25, l2=0.5, n=n)
    model, baseline = game.draw(1), game.draw(9)
    worst = game.risk(model) - game.risk(baseline)
    worst += sum(max(mix([1, -1], [game.costs(i, model), game.costs(i, baseline)])) for i in game.unlabeled)
    slack = 0 if loss in PIECEWISE or surrogate == "least_absolute_error" else SLACK
    return [fit(game.stated, game.weights(model), game.weights(baseline), worst + x) for x in (slack, -TINY)]


@pytest.mark.parametrize(("surrogate", "loss"), ALL)
def test_upper_bound(surrogate, loss):
    flips(upper_pair(surrogate, loss), "upper bound")


@pytest.mark.parametrize("surrogate", ["one_vs_one", "immediate_threshold", "all_threshold"])
def test_upper_bound_with_five_classes(surrogate):
    flips(upper_pair(surrogate, "huber", 5), "upper bound")


def test_the_reference_cumulative_link_is_the_likelihood():
    game = Game("cumulative_link", None, intercept=False)
    w = game.draw(1)
    below = [0, *(reference.sigmoid(theta - w[0] + w[1] / 2) for theta in w[2:]), 1]
    for k, cost in enumerate(game.options(0, w)):
        assert abs(cost + reference.ln(below[k + 1] - below[k])) < TINY


@cache
def lower_pair(surrogate, loss):
    game = game_of(surrogate, loss, intercept=False, l2=0.5)
    rows = range(len(game.omega))
    (w, mu), baseline = game.minimise(rows, 7 if loss not in PIECEWISE else 2), game.draw(1)
    shares = [game.shares(i) for i in rows]
    slopes = [[short(y, 100) for y in game.slopes(i, shares[i], w)] for i in rows]
    for row in slopes if game.softmax else ():
        row[0] -= sum(row)
    for j in range(game.n_coef, game.size):  # The thresholds' gradient must be exactly 0.
        t = next(t for t, nabla in enumerate(game.nabla[-1]) if nabla[j] and nabla[0])
        slopes[-1][t] -= sum(mix(slopes[i], game.nabla[i])[j] for i in rows) / game.nabla[-1][t][j]
    value = (
        game.penalty(w) + sum(game.omega[i] * dot(shares[i], game.options(i, w)) for i in rows) - game.risk(baseline)
    )
    value -= sum(dot(q, game.costs(i, baseline)) for q, i in zip(game.q, game.unlabeled, strict=True))
    at, proof = game.weights(baseline), {"lower": dual(shares, slopes, mu)}
    return [fit(game.stated, at, at, 0, proof, lower=value + x) for x in (-SLACK, TINY)]


@pytest.mark.parametrize(("surrogate", "loss"), CURVED + CENTRED + SEVERAL)
def test_lower_bound(surrogate, loss):
    flips(lower_pair(surrogate, loss), "lower bound")


@cache
def exact_pair(surrogate):
    game = game_of(surrogate, "quadratic", intercept=surrogate != "weston_watkins", l2=0.5)
    w, mu = game.minimise(game.labeled, 1, bits=None)
    shares, moved = [game.shares(i) for i in game.labeled], game.feasible([w[0] + TINY, *w[1:]])
    return [located(game.stated, exactly(game.weights(x), shares, constraints=mu)) for x in (w, moved)]


@pytest.mark.parametrize("surrogate", [name for name, loss in CURVED + CENTRED if loss == "quadratic"])
def test_exact_location(surrogate):
    flips(exact_pair(surrogate), "not stationary")


@cache
def enclosure(surrogate, loss, l2):
    """A game, a box with its invariants, and locations on both sides of the check 2‖Dg‖ < λ."""
    game = game_of(surrogate, loss, intercept=True, l2=l2)
    shifts = [range(game.n_coef, game.size)] + ([] if l2 else [range(j, game.n_coef, 2) for j in range(2)])
    shifts = shifts if surrogate in ("multinomial", "weston_watkins") else []
    invariant = [[shift[0], [int(j in shift) for j in range(game.size)]] for shift in shifts]
    fixed = [shift[0] for shift in shifts]
    free = [j for j in range(game.size) if j not in fixed]
    w, mu = game.minimise(game.labeled, 5 if loss not in PIECEWISE else 2, fixed, bits=32)
    radius = [F(2 + j % 3, 2**20) * (j in free) for j in range(game.size)]
    w = game.feasible([x + r / 2**10 for x, r in zip(w, radius, strict=True)])
    gradient = game.penalised(game.gradient({i: game.shares(i) for i in game.labeled}, w)[0], w)
    for multiplier, group in zip(mu, game.groups(), strict=False):
        for j in group:
            gradient[j] -= multiplier
    need = 2 * reference.sqrt(sum((r * g) ** 2 for r, g in zip(radius, gradient, strict=True)))
    hessian, locations = game.hessian(game.labeled, w, radius), []
    for margin in (need * (1 + SLACK), need * (1 - SLACK)):
        rest = [[radius[i] * hessian[i][j] * radius[j] - margin * (i == j) for j in free] for i in free]
        locations.append(box(game.weights(w), radius, reference.cholesky(rest), mu, invariant))
    return game, w, radius, free, locations


@pytest.mark.parametrize("l2", [0, 0.5])
@pytest.mark.parametrize(("surrogate", "loss"), CURVED + CENTRED)
def test_box(surrogate, loss, l2):
    game, *_, locations = enclosure(surrogate, loss, l2)
    flips([located(game.stated, location) for location in locations], "the box is not proved")


@cache
def interior_pair(surrogate, loss, about_model):
    # Without a penalty, the unlabeled rows with their q are a copy of the labeled ones.
    game, w, radius, free, (location, _) = enclosure(surrogate, loss, 0)
    rows, radius = (range(len(game.omega)), None) if about_model else (game.unlabeled, radius)
    residual, error = ([x[j] for j in free] for x in game.gradient({i: game.shares(i) for i in rows}, w, radius))
    moves, columns = [], []
    for _ in free:
        drawn = [[game.rng.randint(-3, 3) for _ in range(game.n - 1)] for _ in game.unlabeled]
        changes = [[*row, -sum(row)] for row in drawn]
        moves.append([[i, k, x] for i, row in enumerate(changes) for k, x in enumerate(row)])
        columns.append(game.gradient(dict(zip(game.unlabeled, changes, strict=True)), w, radius))
    jacobian, spread = ([[column[part][j] for column in columns] for j in free] for part in (0, 1))
    inverse = [
        [short(y, 14) for y in row]
        for row in reference.solve([[short(x, 30) for x in r] for r in jacobian], identity(len(free)))
    ]
    shape, least = [F(3 + m % 2) for m in range(len(free))], 0
    for y, unit, size in zip(inverse, identity(len(free)), shape, strict=True):
        sizes = list(map(abs, y))
        left = size - dot(map(abs, mix([1, -1], [unit, mix(y, jacobian)])), shape) - dot(mix(sizes, spread), shape)
        least = max(least, (abs(dot(y, residual)) + dot(sizes, error)) / left)
    penalty, model = ([0] * game.size, game.weights(w)) if about_model else (None, None)
    pair = []
    for scale in (least * (1 + SLACK * 10**4), least * (1 - SLACK * 10**4)):
        proof = interior(game.q, moves, [short(scale * x) for x in shape], inverse, penalty, location["invariant"])
        pair.append(
            membership(game.stated, True, {"membership": proof, "location": None if model else location}, model=model)
        )
    return pair


@pytest.mark.parametrize("about_model", [False, True])
@pytest.mark.parametrize(
    ("surrogate", "loss"), [pair for pair in CURVED if pair[0] not in ("one_vs_rest", "one_vs_one")]
)
def test_interior(surrogate, loss, about_model):
    flips(interior_pair(surrogate, loss, about_model), "the moves are not proved")


def rate(game, i, w, radius, direction):
    """The greatest derivative along the direction of each label's cost."""
    change = [dot(nabla, direction) for nabla in game.nabla[i]]
    ends = list(zip(*(game.derivatives(i, w, radius, side) for side in (-1, 1)), strict=True))
    if game.softmax:  # The dual of the largest mean, over probabilities between their bounds.
        mean = min(s + sum(max(p * (x - s) for p in end) for end, x in zip(ends, change, strict=True)) for s in change)
        return [game.omega[i] * (mean - x) for x in change]
    rates = [dot(row, [max(u * x for u in end) for end, x in zip(ends, change, strict=True)]) for row in game.m]
    ranked = list(zip(game.options(i, w), rates, strict=True))
    return [game.omega[i] * max(ranked[o : o + game.per_label])[1] for o in range(0, len(rates), game.per_label)]


@cache
def direction_pair(surrogate, loss, about_model):
    if about_model:
        game = game_of(surrogate, loss, intercept=True, l1=0.25, l2=0.5)
        w, radius, location = game.draw(2), [0] * game.size, None
    else:
        game, w, radius, _, (location, _) = enclosure(surrogate, loss, 0.5)
    # Every unlabeled row is known to have label 0.
    shares = {i: game.shares(i if i in game.labeled else 0) for i in range(len(game.omega))}
    gradient = game.penalised(game.gradient(shares, w)[0], w)
    for group in game.groups():
        mean = sum(gradient[j] for j in group) / len(group)
        gradient = [g - mean * (j in group) for j, g in enumerate(gradient)]
    direction = [-short(g, 20) for g in gradient]
    direction = game.feasible(direction) if game.centred else direction
    ends = [game.penalised([0] * game.size, mix([1, side], [w, radius])) for side in (-1, 1)]
    derivative = sum(max(a * v, b * v) for a, b, v in zip(*ends, direction, strict=True))
    derivative += sum(rate(game, i, w, radius, direction)[i % game.n] for i in game.labeled)
    derivative += sum(rate(game, i, w, radius, direction)[0] for i in game.unlabeled)
    # The multiplier of 0 ≤ 1 uses up the descent.
    stated = game.stated | {"knowledge": [count(0, 4, 4), linear(([], [], 1))]}
    model, proof = (
        game.weights(w) if about_model else None,
        {"location": location, "feasible": identity(game.n)[:1] * 4},
    )
    return [falls(stated, model, game.weights(direction), [10**6, 0, x - derivative], **proof) for x in (-SLACK, TINY)]


@pytest.mark.parametrize(("surrogate", "loss"), ALL)
def test_direction_at_a_point(surrogate, loss):
    flips(direction_pair(surrogate, loss, True), "not proved to fall")


@pytest.mark.parametrize(("surrogate", "loss"), CURVED + CENTRED)
def test_direction_over_a_box(surrogate, loss):
    flips(direction_pair(surrogate, loss, False), "not proved to fall")
